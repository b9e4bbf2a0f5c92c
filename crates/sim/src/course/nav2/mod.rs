//! Prices by Nav2's rules: a rolling costmap's static and inflation layers, then Smac 2D's or NavFn's cost of a cell.
//!
//! The search and the vehicle are the simulator's own.

mod parameters;
mod topic;

pub use topic::nav2_map;

use super::{CostMap, Place};

// Nav2's costs.
const MAX_NON_OBSTACLE: u8 = 252;
const INSCRIBED: u8 = 253;
const LETHAL: u8 = 254;
const NO_INFORMATION: u8 = 255;

/// What a parameter file says of the global costmap and the planner. The names are Nav2's.
#[derive(Clone, Debug)]
pub struct Nav2 {
    /// The node's `nav2_margin_m` if the static layer reads `nav2_map`, and `None` if it reads `map`.
    margin_m: Option<f32>,
    costmap: parameters::Costmap,
    inflation: Option<parameters::Inflation>,
    planner: parameters::Planner,
}

impl Nav2 {
    /// The planner's cells, and the price of a metre in each. `bumps` stand for the robot's own obstacle layer.
    pub(super) fn prices(&self, map: &CostMap, bumps: &[Place], robot: Place) -> (CostMap, Vec<f32>) {
        let published = self.margin_m.map(|margin_m| nav2_map(map, margin_m));
        let map = published.as_ref().unwrap_or(map);
        let master = CostMap::unknown(self.costmap.resolution);
        let mut costs: Vec<u8> = (0..master.cells.len())
            .map(|index| self.interpret(map.at(master.centre(index).into())))
            .collect();
        bumps.iter().filter_map(|&bump| master.index(bump)).for_each(|index| costs[index] = LETHAL);
        self.inflate(&master, &mut costs);

        // Smac's downsampler keeps the highest cost.
        let factor = self.planner.downsampling();
        let cells = CostMap::unknown(master.resolution_m * factor as f32);
        let mut pooled = vec![0; cells.cells.len()];
        for (y, row) in costs.chunks(master.width).enumerate() {
            for (most, costs) in pooled[y / factor * cells.width..].iter_mut().zip(row.chunks(factor)) {
                *most = costs.iter().copied().fold(*most, u8::max);
            }
        }
        let window = Place::new(self.costmap.width, self.costmap.height) / 2.0;
        let price = |(index, cost)| match (cells.centre(index) - robot).abs() <= window {
            true => self.price(cost),
            false => f32::INFINITY,
        };
        let prices = pooled.into_iter().enumerate().map(price).collect();
        (cells, prices)
    }

    /// `StaticLayer::interpretValue`.
    fn interpret(&self, value: i8) -> u8 {
        let costmap = &self.costmap;
        match value {
            ..0 if costmap.track_unknown_space => NO_INFORMATION,
            ..0 => 0,
            _ if value >= costmap.lethal_cost_threshold => LETHAL,
            _ if costmap.trinary_costmap => 0,
            _ => (f32::from(value) / f32::from(costmap.lethal_cost_threshold) * f32::from(LETHAL)) as u8,
        }
    }

    /// `InflationLayer`: only lethal cells spread, and into unknown ones only as far as the robot's radius.
    fn inflate(&self, master: &CostMap, costs: &mut [u8]) {
        let Some(inflation) = &self.inflation else { return };
        let reach = (inflation.inflation_radius / master.resolution_m).ceil() as isize;
        let cost_at = |cells: f32| match cells * master.resolution_m - self.costmap.robot_radius {
            ..=0.0 => INSCRIBED,
            past_m => (f32::from(MAX_NON_OBSTACLE) * (-inflation.cost_scaling_factor * past_m).exp()) as u8,
        };
        let kernel: Vec<([isize; 2], u8)> = (-reach..=reach)
            .flat_map(|y| (-reach..=reach).map(move |x| [x, y]))
            .filter(|[x, y]| x * x + y * y <= reach * reach)
            .map(|[x, y]| ([x, y], cost_at((x as f32).hypot(y as f32))))
            .collect();
        for index in Vec::from_iter((0..costs.len()).filter(|&index| costs[index] == LETHAL)) {
            for &(offset, cost) in &kernel {
                if let Some(near) = master.neighbour([index % master.width, index / master.width], offset) {
                    let is_revealed = costs[near] == NO_INFORMATION && cost == INSCRIBED;
                    costs[near] = if is_revealed { cost } else { costs[near].max(cost) };
                }
            }
        }
    }

    /// `Node2D::getTraversalCost` or `NavFn::setCostmap`, with 1 for free ground.
    fn price(&self, cost: u8) -> f32 {
        let planner = &self.planner;
        match (cost, planner.plugin) {
            (INSCRIBED | LETHAL, _) => f32::INFINITY,
            (NO_INFORMATION, _) if !planner.allow_unknown => f32::INFINITY,
            (_, parameters::Plugin::Smac2d) => {
                1.0 + planner.cost_travel_multiplier * f32::from(cost) / f32::from(MAX_NON_OBSTACLE)
            }
            (_, parameters::Plugin::NavFn) => (50.0 + 0.8 * f32::from(cost)).floor().min(253.0) / 50.0,
        }
    }
}
