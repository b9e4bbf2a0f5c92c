//! Which cells look like something that was really labelled, now or in the voters' frames.

use farfield_raster::{GROUND, Raster, UNKNOWN};
use fearless_simd::dispatch;

use super::cells::Cells;
use super::gaussian::DiagonalGaussian;
use super::lanes::{at_most, update};
use super::mahalanobis::{BLOCK, Group, mahalanobis_squared};
use super::mixture::{Classes, Mixture};
use super::near::NearLabels;
use super::params::Params;
use super::votes::Vote;

/// A Gaussian this near to one of the other class differs only by sampling, so was taught as both.
const CONTESTED: f32 = 0.008;
/// Gaussians nearer than this recognise the same cells, so one of them is enough.
const REPEAT: f32 = 0.1;
/// How much nearer to ground than to any obstacle a cell must be to stand in for a label.
const CLEAR_LEAD: f32 = 0.3;
/// Remembered ground may begin this share of the image's height above the expected middle.
const RECALL_MARGIN: f32 = 0.05;

/// Each cell's [squared Mahalanobis distance](super::mahalanobis) from the nearest Gaussian of each group.
pub struct ClassDistances {
    pub width: usize,
    pub ground: Vec<f32>,
    pub obstacle: Vec<f32>,
    pub contested: Vec<f32>,
    /// The same as `ground`, if none is near.
    pub near_ground: Vec<f32>,
    pub near_obstacle: Vec<f32>,
}

impl ClassDistances {
    pub fn new(Cells { planes, .. }: &Cells, near: &NearLabels, votes: &[Vote]) -> Self {
        let remembered: Vec<_> = votes.iter().map(|vote| vote.model.classes()).collect();
        let (groups, cpu) = (groups(near.classes(), &remembered), near.cpu);
        let mut nearest = [(); 5].map(|()| vec![0.0; planes.cells()]);
        cpu.for_each(
            cpu.bands_of_each(nearest.iter_mut().map(Vec::as_mut_slice), BLOCK),
            |(blocks, mut out)| {
                let cells = BLOCK * blocks.start..planes.cells().min(BLOCK * blocks.end);
                dispatch!(cpu.level, simd => mahalanobis_squared(simd, planes, cells, &groups, &mut out));
            },
        );
        let [near_ground, mut ground, near_obstacle, mut obstacle, contested] = nearest;
        update(&mut ground, &near_ground, at_most);
        update(&mut obstacle, &near_obstacle, at_most);
        let near_ground = if near.classes().ground.is_none() { ground.clone() } else { near_ground };
        Self { width: planes.width, ground, obstacle, contested, near_ground, near_obstacle }
    }

    /// The labels, with the ground that only the memory knows: unlike the near ground and unlike any obstacle.
    ///
    /// It must rise unbroken from where ground is expected, or remembered snow would make the sky ground.
    pub fn with_recalled_ground(&self, near: &NearLabels, middle: Option<f32>) -> Raster<'static, u8> {
        let (mut labels, params, mut is_rooted) = (near.labels.clone(), &near.params, vec![true; self.width]);
        let first_row = ((middle.unwrap_or(0.0) - RECALL_MARGIN) * labels.height() as f32) as usize;
        for (y, row) in labels.pixels_mut().chunks_exact_mut(self.width).enumerate().rev() {
            for ((cell, label), is_rooted) in (y * self.width..).zip(row).zip(&mut is_rooted) {
                let is_recalled = self.ground[cell] < params.typical
                    && self.near_ground[cell].min(self.obstacle[cell]) > params.novel;
                *is_rooted = is_recalled && (*is_rooted || y >= first_row);
                if *is_rooted && *label == UNKNOWN {
                    *label = GROUND;
                }
            }
        }
        labels
    }

    pub fn is_clearly_ground(&self, cell: usize, params: &Params) -> bool {
        self.ground[cell] < (self.obstacle[cell] - CLEAR_LEAD).min(params.novel)
    }
}

/// The near ground and the remembered, the same for obstacles, and what was taught as both.
fn groups(near: Classes, remembered: &[Classes]) -> [Group; 5] {
    let all = || [&near].into_iter().chain(remembered);
    let grounds = || all().filter_map(|classes| classes.ground);
    let obstacles = || all().filter_map(|classes| classes.obstacle);
    let is_contested =
        |ground: &&Mixture| obstacles().any(|obstacle| ground.whole.distance(&obstacle.whole) < CONTESTED);
    // Where a trail meets grass, cells hold some of each.
    let components = near.ground.map_or(&[][..], |class| &class.components);
    let pairs = (0..components.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let blends: Vec<DiagonalGaussian> =
        pairs.map(|(a, b)| components[a].halfway_to(&components[b])).collect();
    let mut near_obstacles = distinct(obstacles());
    let remembered_obstacles = near_obstacles.split_off(distinct(near.obstacle).len());
    [
        Group::of(components.iter().chain(&blends)),
        Group::of(distinct(remembered.iter().filter_map(|classes| classes.ground))),
        Group::of(near_obstacles),
        Group::of(remembered_obstacles),
        Group::of(distinct(grounds().filter(is_contested))),
    ]
}

/// The components of these classes, without near repeats.
fn distinct<'a>(classes: impl IntoIterator<Item = &'a Mixture>) -> Vec<&'a DiagonalGaussian> {
    let mut kept: Vec<&DiagonalGaussian> = Vec::new();
    for component in classes.into_iter().flat_map(|class| &class.components) {
        if kept.iter().all(|other| component.distance(other) > REPEAT) {
            kept.push(component);
        }
    }
    kept
}
