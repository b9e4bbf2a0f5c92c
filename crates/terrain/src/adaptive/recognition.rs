//! Which cells look like something that was really labelled, now or in the voters' frames.

use std::sync::LazyLock;

use fearless_simd::dispatch;

use super::class::{Class, Classes};
use super::lanes::{at_most, update};
use super::look::Look;
use super::planes::Planes;
use super::strangeness::{BLOCK, Group, measure};
use crate::{Cpu, GROUND, UNKNOWN};

/// A cell stranger than this to a look is not that terrain.
pub const NOVEL: f32 = 1.9;
/// One less strange than this is typical of it.
pub const TYPICAL: f32 = 0.7;
/// A look that lies this near to one of the other class was taught as both.
const CONTESTED: f32 = 0.008;
/// Looks nearer than this recognise the same cells.
const REPEAT: f32 = 0.1;
/// How much less strange to ground than to any obstacle a cell must be to stand in for a label.
const CLEAR_LEAD: f32 = 0.3;

/// Each cell's strangeness to the nearest look of each kind.
pub struct Recognition {
    pub ground: Vec<f32>,
    pub obstacle: Vec<f32>,
    pub contested: Vec<f32>,
    /// The same as `ground`, if none is near.
    pub near_ground: Vec<f32>,
    pub near_obstacle: Vec<f32>,
}

impl Recognition {
    /// This thread first runs `meanwhile`, as further cores begin.
    pub fn new(
        planes: &Planes,
        near: Classes,
        remembered: &[Classes],
        cpu: Cpu,
        meanwhile: impl FnOnce(),
    ) -> Self {
        let groups = LazyLock::new(|| groups(near, remembered));
        let mut nearest = [(); 5].map(|()| vec![0.0; planes.cells()]);
        let bands = cpu.bands_of_each(nearest.iter_mut().map(Vec::as_mut_slice), BLOCK);
        cpu.beside(meanwhile, bands, |(blocks, mut out)| {
            let cells = BLOCK * blocks.start..planes.cells().min(BLOCK * blocks.end);
            dispatch!(cpu.level, simd => measure(simd, planes, cells, &*groups, &mut out));
        });
        let [near_ground, mut ground, near_obstacle, mut obstacle, contested] = nearest;
        update(&mut ground, &near_ground, at_most);
        update(&mut obstacle, &near_obstacle, at_most);
        let near_ground = if near.ground.is_none() { ground.clone() } else { near_ground };
        Self { ground, obstacle, contested, near_ground, near_obstacle }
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

    pub fn is_clearly_ground(&self, cell: usize) -> bool {
        self.ground[cell] < (self.obstacle[cell] - CLEAR_LEAD).min(NOVEL)
    }
}

/// The near ground and the remembered, the same for obstacles, and what was taught as both.
fn groups(near: Classes, remembered: &[Classes]) -> [Group; 5] {
    let all = || [&near].into_iter().chain(remembered);
    let grounds = || all().filter_map(|classes| classes.ground);
    let obstacles = || all().filter_map(|classes| classes.obstacle);
    let is_contested =
        |ground: &&Class| obstacles().any(|obstacle| ground.whole.distance(&obstacle.whole) < CONTESTED);
    // Where a trail meets grass, cells hold some of each.
    let kinds = near.ground.map_or(&[][..], |class| &class.kinds);
    let pairs = (0..kinds.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let blends: Vec<Look> = pairs.map(|(a, b)| kinds[a].halfway_to(&kinds[b])).collect();
    let mut near_obstacles = distinct(obstacles());
    let remembered_obstacles = near_obstacles.split_off(distinct(near.obstacle).len());
    [
        Group::of(kinds.iter().chain(&blends)),
        Group::of(distinct(remembered.iter().filter_map(|classes| classes.ground))),
        Group::of(near_obstacles),
        Group::of(remembered_obstacles),
        Group::of(distinct(grounds().filter(is_contested))),
    ]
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
