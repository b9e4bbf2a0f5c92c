//! Which cells look like something that was really labelled, now or in the voters' frames.

use fearless_simd::{Level, dispatch};

use super::class::{Class, Classes};
use super::lanes::{at_most, update};
use super::look::Look;
use super::planes::Planes;
use crate::{GROUND, UNKNOWN};

/// A cell stranger than this to a look is not that terrain.
pub const NOVEL: f32 = 1.9;
/// One less strange than this is typical of it.
pub const TYPICAL: f32 = 0.7;
/// A look that lies this near to one of the other class was taught as both.
const CONTESTED: f32 = 0.008;
/// Looks nearer than this recognise the same cells.
const REPEAT: f32 = 0.1;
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
    pub fn new(planes: &Planes, near: Classes, remembered: &[Classes], level: Level) -> Self {
        let all = || [&near].into_iter().chain(remembered);
        let grounds = distinct(all().filter_map(|classes| classes.ground));
        let obstacles = distinct(all().filter_map(|classes| classes.obstacle));
        let is_contested = |ground: &&Class| {
            let mut obstacles = all().filter_map(|classes| classes.obstacle);
            obstacles.any(|obstacle| ground.whole.distance(&obstacle.whole) < CONTESTED)
        };
        let contested = distinct(all().filter_map(|classes| classes.ground).filter(is_contested));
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
            near_ground: nearest(&distinct(near.ground)),
            near_obstacle: nearest(&distinct(near.obstacle)),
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

/// The kinds of these classes, without near repeats.
fn distinct<'a>(classes: impl IntoIterator<Item = &'a Class>) -> Vec<&'a Look> {
    let mut kept: Vec<&Look> = Vec::new();
    for kind in classes.into_iter().flat_map(|class| &class.kinds) {
        if kept.iter().all(|other| kind.distance(other) > REPEAT) {
            kept.push(kind);
        }
    }
    kept
}
