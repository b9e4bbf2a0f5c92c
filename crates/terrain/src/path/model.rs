use farfield_parallel::Cpu;
use serde::{Deserialize, Serialize};

use super::Distance;
use super::cells::{Block, LANES};
use super::kernel::Workspace;
use crate::Space;

/// Axes are stored, and projected on, this many at a time.
pub(super) const GROUP: usize = 4;
/// Features up to this deep keep every axis.
pub(super) const MAX_AXES: usize = 64;
/// Only the leading axes are multiplied together: with all of them, 15 features become 3,569 in two levels.
pub(super) const EXPANDED_AXES: usize = 8;
pub(super) const MAX_TERMS: usize = EXPANDED_AXES * (EXPANDED_AXES + 3) / 2;

/// A distance from a patch of path, and how far is still path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(super) mean: Vec<f32>,
    /// Brings centred features to about 1.
    pub(super) gain: f32,
    pub(super) levels: Vec<Level>,
    /// On the sum of the levels' squared distances.
    pub(super) threshold: f32,
}

/// One Mahalanobis distance, and the recipe for the next level's features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Level {
    /// Orthonormal, the longest first. The last group is padded with zeros.
    pub axes: Vec<Axes>,
    /// One over the variance in any direction that the axes leave out.
    pub residual_weight: f32,
    /// Brings the patch's projections within -1 to 1.
    pub gain: f32,
    /// The next features: products of two projections, or one alone where the second is [`EXPANDED_AXES`].
    pub terms: Vec<[u8; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Axes {
    /// For each feature, its part in each axis.
    pub parts: Vec<[f32; GROUP]>,
    /// One over the variance along each axis.
    pub weights: [f32; GROUP],
}

impl Level {
    fn check(&self, depth: usize) -> Result<(), String> {
        let expanded = (self.axes.len() * GROUP).min(EXPANDED_AXES);
        let is_axis = |axis: u8| usize::from(axis) < expanded;
        let shaped = self.axes.len() * GROUP <= MAX_AXES
            && self.axes.iter().all(|axes| axes.parts.len() == depth)
            && self.terms.len() <= MAX_TERMS
            && self.terms.iter().all(|&[a, b]| is_axis(a) && (is_axis(b) || usize::from(b) == EXPANDED_AXES));
        let mut weights =
            self.axes.iter().flat_map(|axes| axes.weights).chain([self.residual_weight, self.gain]);
        let finite = weights.all(|weight| weight.is_finite() && weight >= 0.0)
            && self.axes.iter().flat_map(|axes| axes.parts.as_flattened()).all(|part| part.is_finite());
        match (shaped, finite) {
            (true, true) => Ok(()),
            (false, _) => Err(format!("one of its levels does not fit the {depth} features before it")),
            (_, false) => Err("its axes are not finite".into()),
        }
    }
}

impl Model {
    /// The mean, and one and a half standard deviations each way along the longest axes.
    fn landmarks(&self) -> Block {
        let mut block: Block = self.mean.iter().map(|&mean| [mean; LANES].into()).collect();
        for (lane, axes) in (0..).step_by(2 * GROUP).zip(self.levels[0].axes.iter().take(2)) {
            for (row, parts) in block.iter_mut().zip(&axes.parts) {
                for axis in (0..GROUP).filter(|&axis| axes.weights[axis] > 0.0) {
                    let step = 1.5 * parts[axis] / axes.weights[axis].sqrt() / self.gain;
                    row.0[lane + 2 * axis] += step;
                    row.0[lane + 2 * axis + 1] -= step;
                }
            }
        }
        block
    }
}

impl crate::Model for Model {
    fn check(&self, space: &Space) -> Result<(), String> {
        let mut depth = space.depth as usize;
        if self.mean.len() != depth || !(1..=Distance::Polynomial32.levels()).contains(&self.levels.len()) {
            return Err(format!("it is not a path model of {depth} features"));
        }
        if !(self.mean.iter().all(|mean| mean.is_finite())
            && self.gain.is_normal()
            && self.threshold.is_normal()
            && self.threshold > 0.0)
        {
            return Err("its mean, scale or threshold is not a usable number".into());
        }
        for level in &self.levels {
            level.check(depth)?;
            depth = level.terms.len();
        }
        Ok(())
    }

    /// Each must take the other's landmarks for path, so that a loose model never replaces a tight one.
    fn covers(&self, other: &Self) -> bool {
        let accepts = |model: &Self, landmarks: &Block| {
            let distances = Workspace::default().distances(Cpu::best().level, model, landmarks);
            distances.iter().all(|&distance| distance <= model.threshold)
        };
        // Means further apart than the patch is wide settle it without a projection.
        self.squared_distance(other) <= self.mean.len() as f32
            && accepts(self, &other.landmarks())
            && accepts(other, &self.landmarks())
    }

    fn squared_distance(&self, other: &Self) -> f32 {
        self.mean.iter().zip(&other.mean).map(|(a, b)| ((a - b) * self.gain).powi(2)).sum()
    }
}
