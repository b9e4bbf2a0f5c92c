//! Which cells look like something that was really labelled, now or in the voters' frames.

use fearless_simd::{Level, dispatch};

use super::lanes::{at_most, update};
use super::look::{Look, Looks};
use super::planes::Planes;
use crate::{GROUND, UNKNOWN};

/// A cell stranger than this to a look is not that terrain.
pub const NOVEL: f32 = 1.9;
/// One less strange than this is typical of it.
pub const TYPICAL: f32 = 0.7;
/// A look that lies this near to one of the other class was taught as both.
const CONTESTED: f32 = 0.008;
const NEVER_SEEN: f32 = 100.0;
/// In strangeness.
const CLEAR_LEAD: f32 = 0.2;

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

    /// Labels the ground that only the memory knows: unlike the near ground and unlike any obstacle.
    ///
    /// It must rise unbroken from `first_row` or below, or remembered snow would make the sky ground.
    pub fn recall_ground(&self, labels: &mut [u8], width: usize, first_row: usize) {
        let mut is_rooted = vec![true; width];
        for (y, row) in labels.chunks_exact_mut(width).enumerate().rev() {
            for ((cell, label), is_rooted) in (y * width..).zip(row).zip(&mut is_rooted) {
                let is_recalled =
                    self.ground[cell] < TYPICAL && self.near_ground[cell].min(self.obstacle[cell]) > NOVEL;
                *is_rooted = is_recalled && (*is_rooted || y >= first_row);
                if *is_rooted && *label == UNKNOWN {
                    *label = GROUND;
                }
            }
        }
    }

    /// The cells from `first` on that are clearly more like known ground than like anything else.
    pub fn likely_ground(&self, first: usize) -> Vec<usize> {
        let is_likely = |&cell: &usize| self.ground[cell] < (self.obstacle[cell] - CLEAR_LEAD).min(NOVEL);
        (first..self.ground.len()).filter(is_likely).collect()
    }
}
