//! What the planner makes of a cost map.

use super::{CostMap, Course, Nav2, Place};

#[derive(Clone, Debug, Default)]
pub enum Pricing {
    /// Price grows with the square of a graded cost, and spreads by the vehicle's size.
    #[default]
    Plain,
    Nav2(Nav2),
}

impl Pricing {
    /// The planner's cells, and for each the price of a metre with the vehicle's middle there. Free ground
    /// is 1, and an infinite price bars the cell.
    pub fn prices(&self, map: &CostMap, bumps: &[Place], vehicle: Place) -> (CostMap, Vec<f32>) {
        if let Self::Nav2(nav2) = self {
            return nav2.prices(map, bumps, vehicle);
        }
        let mut map = map.resampled(PLANNER_CELL_M);
        for &bump in bumps {
            if let Some(index) = map.index(bump) {
                map.cells[index] = CostMap::LETHAL;
            }
        }
        let prices = inflated_prices(&map);
        (map, prices)
    }
}

const PLANNER_CELL_M: f32 = 0.5;
/// Barely more than free ground, or the planner would never leave what it has seen.
pub(super) const UNKNOWN_PRICE: f32 = 1.05;
/// High enough that crossing a hedge is worse than any way round, yet finite, so that a vehicle
/// which finds itself beside an obstacle can leave.
const TOUCHING_PRICE: f32 = 200.0;
/// Added at a cost of 100. A likely hedge is then worth a detour of about 100 m.
const GRADED_PRICE: f32 = 30.0;
/// Half a metre more than the vehicle, for the cells' coarseness and the corners that it cuts.
const TOUCHING_M: f32 = Course::VEHICLE_RADIUS_M + 0.5;
/// Within this of a lethal cell the price is doubled, so that the vehicle keeps off where it can.
const CLOSE_M: f32 = TOUCHING_M + 0.5;

fn inflated_prices(map: &CostMap) -> Vec<f32> {
    let reach = (CLOSE_M / map.resolution_m) as isize;
    let around: Vec<([isize; 2], f32)> = (-reach..=reach)
        .flat_map(|y| (-reach..=reach).map(move |x| ([x, y], (x as f32).hypot(y as f32) * map.resolution_m)))
        .filter(|&(_, distance_m)| distance_m <= CLOSE_M)
        .collect();
    let mut prices: Vec<f32> =
        map.cells.iter().map(|&cost| if cost < 0 { UNKNOWN_PRICE } else { 1.0 }).collect();
    for (index, &cost) in map.cells.iter().enumerate().filter(|&(_, &cost)| cost > 0) {
        for &(offset, distance_m) in &around {
            if let Some(near) = map.neighbour([index % map.width, index / map.width], offset) {
                prices[near] = prices[near].max(price(cost, distance_m));
            }
        }
    }
    prices
}

/// The price of being `distance_m` from a cell of this cost.
fn price(cost: i8, distance_m: f32) -> f32 {
    match (cost >= CostMap::LETHAL, distance_m <= TOUCHING_M) {
        (true, _) if distance_m == 0.0 => f32::INFINITY,
        (true, true) => TOUCHING_PRICE,
        (true, false) => 2.0,
        (false, true) => 1.0 + GRADED_PRICE * (f32::from(cost) / 100.0).powi(2),
        (false, false) => 1.0,
    }
}
