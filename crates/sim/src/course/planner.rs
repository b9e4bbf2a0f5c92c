//! A* over a map's cells.

use pathfinding::directed::astar::astar;

use super::pricing::UNKNOWN_PRICE;
use super::{CostMap, Place};

/// With a knight's moves a path is at most 3% longer than a straight line. Without them it is 8%.
const MOVES: [[isize; 2]; 8] = [[1, 0], [2, 1], [1, 1], [1, 2], [0, 1], [-1, 2], [-1, 1], [-2, 1]];
/// A* needs whole numbers. This is the price of one cell of free ground.
const UNIT: f32 = 1000.0;

/// The centres of the cells on a cheap path, from `from`'s to `to`'s.
pub fn plan(map: &CostMap, prices: &[f32], from: Place, to: Place) -> Option<Vec<Place>> {
    let (start, goal) = (map.index(from)?, map.index(to)?);
    let moves: Vec<([isize; 2], f32)> = MOVES
        .into_iter()
        .flat_map(|[x, y]| [[x, y], [-x, -y]].map(|by| (by, UNIT * (x as f32).hypot(y as f32))))
        .collect();
    let successors = |&index: &usize| {
        let cell = [index % map.width, index / map.width];
        moves.iter().filter_map(move |&([x, y], length)| {
            // A knight's move pays for the dearer of the cell that it passes and the one that it reaches.
            let next = map.neighbour(cell, [x, y])?;
            let passed = if x.abs() + y.abs() == 3 { map.neighbour(cell, [x / 2, y / 2])? } else { next };
            let price = prices[next].max(prices[passed]);
            price.is_finite().then_some((next, (price * length) as u64))
        })
    };
    // Most of the way ahead is unknown. Pricing it so searches far fewer cells, for a path at most 5% dearer.
    let (target, price_per_m) = (map.centre(goal), UNKNOWN_PRICE * UNIT / map.resolution_m);
    let still_to_pay = |&index: &usize| ((map.centre(index) - target).norm() * price_per_m) as u64;
    let (path, _) = astar(&start, successors, still_to_pay, |&index| index == goal)?;
    Some(path.into_iter().map(|index| map.centre(index)).collect())
}
