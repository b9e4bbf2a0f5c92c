//! A tile's layer of what its ground costs for how it feels, or looks as if it would.

use nalgebra::Vector2;

use super::tile::{CELLS, Layer, SIDE, closeness};
use crate::difficulty::DifficultyCosts;

/// The closeness of a cell that the robot has been on. No view overrules it.
const FELT: u8 = u8::MAX;
/// What is held loses this much of its closeness to each view, so that the map follows a memory that has changed.
const FADING: f32 = 0.93;
/// Keyframes that are judged again count as one view from this far, which is half of the usual near range.
const REAPPRAISED_M: f32 = 5.0;

pub struct Difficulty {
    pub costs: Layer<i8>,
    closeness: Layer<u8>,
}

impl Default for Difficulty {
    fn default() -> Self {
        Self { costs: [0; CELLS], closeness: [0; CELLS] }
    }
}

impl Difficulty {
    /// A running mean in which closer views count for far more. A tile has no layer until something in it costs.
    ///
    /// `first_m` is the first cell's middle in the site's frame, and the others are the steps to its neighbours.
    #[inline(always)]
    pub fn fuse(
        layer: &mut Option<Box<Self>>,
        seen: &DifficultyCosts,
        [first_m, across_m, down_m]: [Vector2<f32>; 3],
    ) {
        let mut costs = [0; SIDE];
        for row in 0..SIDE {
            let start_m = first_m + down_m * row as f32;
            seen.costs_along(start_m, across_m, &mut costs);
            if costs.iter().fold(-1, |most, &cost| most.max(cost)) < i8::from(layer.is_none()) {
                continue;
            }
            let layer = layer.get_or_insert_default();
            let held = layer.costs[row * SIDE..].iter_mut().zip(&mut layer.closeness[row * SIDE..]);
            for ((n, &seen), (cost, was_close)) in costs.iter().enumerate().zip(held) {
                if seen >= 0 && *was_close != FELT {
                    let place_m = start_m + across_m * n as f32;
                    let (close, was) = (closeness(place_m.x, place_m.y), f32::from(*was_close));
                    let share = close.powi(4) / (close.powi(4) + was.powi(4));
                    *cost = (f32::from(*cost) + share * f32::from(seen - *cost) + 0.4) as i8;
                    *was_close = (close.max(FADING * was) as u8).min(FELT - 1);
                }
            }
        }
    }

    /// By several views, of which some were close.
    pub fn raise(&mut self, cell: usize, cost: i8) {
        if self.closeness[cell] != FELT && self.costs[cell] < cost {
            (self.costs[cell], self.closeness[cell]) = (cost, closeness(REAPPRAISED_M, 0.0) as u8);
        }
    }

    pub fn feel(layer: &mut Option<Box<Self>>, cell: usize, cost: i8) {
        if cost > 0 || layer.is_some() {
            let layer = layer.get_or_insert_default();
            (layer.costs[cell], layer.closeness[cell]) = (cost, FELT);
        }
    }
}
