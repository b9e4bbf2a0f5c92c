//! The ROS node's `nav2_map`. Its Python is held to the same fixture as this is.

use crate::CostMap;

/// The highest cost that no release of Nav2 takes for impassable.
const MOST_GRADED: f32 = 98.0;

/// Graded costs in proportion to their price, and spread over a square that reaches `margin_m` each way.
pub fn nav2_map(map: &CostMap, margin_m: f32) -> CostMap {
    // The fourth power, as in the price that docs/map.md advises, keeps doubtful ground cheap.
    let curve: [i8; 99] =
        std::array::from_fn(|cost| (MOST_GRADED * (cost as f32 / MOST_GRADED).powi(4)).round() as i8);
    let reach = (margin_m / map.resolution_m).round() as usize;
    let around = |at: usize, cells: usize| at.saturating_sub(reach)..cells.min(at + reach + 1);
    let mut cells = Vec::from_iter(
        map.cells.iter().map(|&cost| if cost == CostMap::LETHAL { cost } else { cost.min(0) }),
    );
    for (index, &cost) in map.cells.iter().enumerate() {
        if let Some(&graded @ 1..) = curve.get(cost as usize) {
            for y in around(index / map.width, map.height) {
                let row = &mut cells[y * map.width..][around(index % map.width, map.width)];
                row.iter_mut().for_each(|cell| *cell = graded.max(*cell));
            }
        }
    }
    CostMap { cells, ..*map }
}
