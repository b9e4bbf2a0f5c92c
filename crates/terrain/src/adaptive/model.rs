use serde::{Deserialize, Serialize};

use super::design_matrix;
use super::gaussian::DiagonalGaussian;
use super::lanes::exp;
use super::mixture::{Classes, Mixture};
use super::params::Params;
use super::prior::BoundaryPrior;
use crate::Space;

/// The distance of a model that never saw an obstacle, on a frame that shows one: no overlap at all.
const NO_OBSTACLE: f32 = 1.0;
const LARGEST_WEIGHT: f32 = 1e4;

/// What one frame taught.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(super) ground: Mixture,
    pub(super) obstacle: Option<Mixture>,
    /// Everything just above the near field, whatever its class.
    pub(super) backdrop: DiagonalGaussian,
    /// A weight for each term of the [design matrix](design_matrix), then an offset: ground scores 1, and the rest -1.
    pub(super) weights: Box<[f32]>,
    pub(super) prior: BoundaryPrior,
}

impl Model {
    pub(super) fn new(
        ground: &Mixture,
        obstacle: Option<&Mixture>,
        backdrop: &DiagonalGaussian,
        prior: BoundaryPrior,
        weights: Box<[f32]>,
    ) -> Self {
        Self {
            ground: ground.clone(),
            obstacle: obstacle.cloned(),
            backdrop: backdrop.clone(),
            weights,
            prior,
        }
    }

    #[inline(always)]
    pub(super) fn classes(&self) -> Classes<'_> {
        Classes { ground: Some(&self.ground), obstacle: self.obstacle.as_ref() }
    }

    /// How alike this model's near field was: nearly 1 for the very same.
    #[inline(always)]
    pub(super) fn score(&self, near: Classes, params: &Params) -> f32 {
        let obstacles_apart = match (near.obstacle, &self.obstacle) {
            (Some(seen), Some(known)) => seen.whole.distance(&known.whole).min(NO_OBSTACLE),
            (Some(_), None) => NO_OBSTACLE,
            (None, Some(_)) => 0.0,
            (None, None) => params.ground_only_distance,
        };
        let apart = match near.ground {
            Some(ground) => {
                ground.whole.distance(&self.ground.whole) + params.obstacle_share * obstacles_apart
            }
            None => obstacles_apart,
        };
        exp(-apart).min(1.0)
    }

    /// Whether this model knows the near field's ground as an obstacle, or its obstacles as ground.
    pub(super) fn contradicts(&self, near: Classes, params: &Params) -> bool {
        let mistakes = |seen: Option<&Mixture>, right: Option<&Mixture>, wrong: Option<&Mixture>| {
            let distance = |known: Option<&Mixture>| Some(seen?.whole.distance(&known?.whole));
            distance(wrong)
                .is_some_and(|wrong| wrong < distance(right).unwrap_or(f32::MAX).min(params.same_terrain))
        };
        let known = self.classes();
        mistakes(near.ground, known.ground, known.obstacle)
            || mistakes(near.obstacle, known.obstacle, known.ground)
    }
}

impl crate::Model for Model {
    fn check(&self, space: &Space) -> Result<(), String> {
        let depth = space.depth as usize;
        self.ground.check(depth)?;
        self.backdrop.check(depth)?;
        self.obstacle.iter().try_for_each(|class| class.check(depth))?;
        let (expected, found) = (design_matrix::terms(depth) + 1, self.weights.len());
        if found != expected {
            return Err(format!("a model of depth {depth} needs {expected} weights, but has {found}"));
        }
        if !self.weights.iter().all(|weight| weight.abs() <= LARGEST_WEIGHT) {
            return Err(format!("weights must be numbers no larger than {LARGEST_WEIGHT}"));
        }
        self.prior.check()
    }

    fn covers(&self, other: &Self) -> bool {
        let params = &Params::TUNED;
        self.score(other.classes(), params) >= params.explained_score
            && other.classes().are_known_to([self.classes()].into_iter(), params)
    }

    fn squared_distance(&self, other: &Self) -> f32 {
        let obstacles = self.obstacle.as_ref().zip(other.obstacle.as_ref());
        let obstacles_apart = obstacles.map_or(0.0, |(own, theirs)| own.whole.distance(&theirs.whole));
        self.ground.whole.distance(&other.ground.whole) + Params::TUNED.obstacle_share * obstacles_apart
    }
}
