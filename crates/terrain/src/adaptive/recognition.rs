//! Which cells look like something that was really labelled, now or in the voters' frames.

use fearless_simd::{Level, dispatch};

use super::lanes::{at_most, update};
use super::look::{Look, Looks};
use super::planes::Planes;
use crate::{GROUND, UNKNOWN};

/// A cell stranger than this to a look is not that terrain.
pub const NOVEL: f32 = 2.0;
/// One less strange than this is typical of it.
pub const TYPICAL: f32 = 0.7;
/// A look that lies this near to one of the other class was taught as both.
const CONTESTED: f32 = 0.03;
const NEVER_SEEN: f32 = 100.0;
const RECALL: f32 = 0.7;

/// Each cell's strangeness to the nearest look of each kind.
pub struct Recognition {
    pub ground: Vec<f32>,
    pub obstacle: Vec<f32>,
    pub contested: Vec<f32>,
    pub near_ground: Vec<f32>,
    pub near_obstacle: Vec<f32>,
}

impl Recognition {
    pub fn new(planes: &Planes, near: Looks, remembered: &[Looks], level: Level) -> Self {
        let all = || remembered.iter().chain([&near]);
        let grounds: Vec<&Look> = all().filter_map(|looks| looks.ground).collect();
        let obstacles: Vec<&Look> = all().filter_map(|looks| looks.obstacle).collect();
        let is_contested = |ground: &&Look| obstacles.iter().any(|other| ground.distance(other) < CONTESTED);
        let contested: Vec<&Look> = grounds.iter().copied().filter(is_contested).collect();
        let nearest = |looks: &[&Look]| {
            let (mut least, mut one) = (vec![NEVER_SEEN; planes.cells()], vec![0.0; planes.cells()]);
            dispatch!(level, _ => for look in looks {
                look.strangeness(planes, &mut one);
                update(&mut least, &one, at_most);
            });
            least
        };
        Self {
            ground: nearest(&grounds),
            obstacle: nearest(&obstacles),
            contested: nearest(&contested),
            near_ground: nearest(near.ground.as_slice()),
            near_obstacle: nearest(near.obstacle.as_slice()),
        }
    }

    /// The labels, plus ground that only the memory knows: unlike the near ground, and unlike any obstacle.
    pub fn with_recalled_ground(&self, labels: &[u8]) -> Vec<u8> {
        let recalled = |cell: usize| {
            self.ground[cell] < RECALL && self.near_ground[cell].min(self.obstacle[cell]) > NOVEL
        };
        let label = |(cell, &label)| if label == UNKNOWN && recalled(cell) { GROUND } else { label };
        labels.iter().enumerate().map(label).collect()
    }

    /// The cells from `first` on that are more like known ground than like anything else.
    pub fn likely_ground(&self, first: usize) -> Vec<usize> {
        (first..self.ground.len())
            .filter(|&cell| self.ground[cell] < self.obstacle[cell].min(NOVEL))
            .collect()
    }
}
