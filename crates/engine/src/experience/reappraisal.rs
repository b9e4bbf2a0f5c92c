//! Judges the keyframes again with a model that has just been learned.
//!
//! A robot learns of mud when it is in it, and the ground around it has left its view. Its map would go on calling
//! that ground cheap, and the robot would turn one way and another to try it.

use std::collections::{HashMap, VecDeque};

use farfield_parallel::Cpu;
use farfield_terrain::difficulty::Prototypes;
use farfield_terrain::{Memory, MemoryUpdate};
use nalgebra::Point2;

use super::keyframe::Keyframe;
use crate::difficulty::cost_of_level;

/// Large enough that a keyframe's cells leave no square out, and that a dark blotch is outvoted.
pub const SQUARE_M: f64 = 0.5;

/// The middle and the cost of each square of ground that now costs anything. Empty if nothing was learned.
pub fn reappraise(
    keyframes: &VecDeque<Keyframe>,
    memory: &Memory,
    updates: &[MemoryUpdate],
    cpu: Cpu,
) -> Vec<(Point2<f64>, i8)> {
    let (mut memory, mut spaces) = (memory.clone(), Vec::new());
    for update in updates {
        if let MemoryUpdate::Learned(new) = update {
            memory.insert(new.known.clone());
            spaces.push(&new.known.space);
        }
    }
    spaces.dedup();
    let mut squares = HashMap::<Point2<i64>, (usize, usize)>::new();
    for space in spaces {
        let prototypes = Prototypes::of(&memory, space);
        for keyframe in keyframes.iter().filter(|keyframe| keyframe.space == *space) {
            for (place_m, level) in keyframe.ground_difficulty(&prototypes, cpu) {
                let (sum, count) =
                    squares.entry(place_m.map(|at_m| (at_m / SQUARE_M).floor() as i64)).or_default();
                (*sum, *count) = (*sum + usize::from(level), *count + 1);
            }
        }
    }
    let costs = squares.into_iter().map(|(square, (sum, count))| {
        (square.map(|n| (n as f64 + 0.5) * SQUARE_M), cost_of_level((sum / count) as u8))
    });
    costs.filter(|&(_, cost)| cost > 0).collect()
}
