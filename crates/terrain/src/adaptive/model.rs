use serde::{Deserialize, Serialize};

use super::class::{Class, Classes};
use super::extent::Extent;
use super::lanes::exp;
use super::look::Look;
use super::terms;
use crate::Space;

/// A frame on which some model scores this well has nothing to teach.
pub const EXPLAINED: f32 = 0.91;
/// How much a model's obstacles count in its score, beside its ground.
const OBSTACLE_SHARE: f32 = 0.2;
/// The distance given to a model that never saw an obstacle, on a frame that shows one.
const NO_OBSTACLE: f32 = 1.0;
/// The same on a frame that shows none, so that models which know obstacles are not crowded out.
const GROUND_ONLY: f32 = 0.2;
/// Looks nearer than this are taken for the same terrain.
const SAME_TERRAIN: f32 = 0.5;
const LARGEST_WEIGHT: f32 = 1e4;

/// What one frame taught.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(super) ground: Class,
    pub(super) obstacle: Option<Class>,
    /// Everything just above the near field, whatever its class.
    pub(super) backdrop: Look,
    /// A weight for each of the [`terms`], then an offset: ground sums to 1, and the rest to -1.
    pub(super) weights: Box<[f32]>,
    pub(super) extent: Extent,
}

impl Model {
    #[inline(always)]
    pub(super) fn classes(&self) -> Classes<'_> {
        Classes { ground: Some(&self.ground), obstacle: self.obstacle.as_ref() }
    }

    /// How alike this model's near field was: nearly 1 for the very same.
    #[inline(always)]
    pub(super) fn score(&self, near: Classes) -> f32 {
        let obstacles_apart = match (near.obstacle, &self.obstacle) {
            (Some(seen), Some(known)) => seen.whole.distance(&known.whole).min(NO_OBSTACLE),
            (Some(_), None) => NO_OBSTACLE,
            (None, Some(_)) => 0.0,
            (None, None) => GROUND_ONLY,
        };
        let apart = match near.ground {
            Some(ground) => ground.whole.distance(&self.ground.whole) + OBSTACLE_SHARE * obstacles_apart,
            None => obstacles_apart,
        };
        exp(-apart).min(1.0)
    }

    /// Whether this model knows the near field's ground as an obstacle, or its obstacles as ground.
    pub(super) fn contradicts(&self, near: Classes) -> bool {
        let mistakes = |seen: Option<&Class>, right: Option<&Class>, wrong: Option<&Class>| {
            let distance = |known: Option<&Class>| Some(seen?.whole.distance(&known?.whole));
            distance(wrong).is_some_and(|wrong| wrong < distance(right).unwrap_or(f32::MAX).min(SAME_TERRAIN))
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
        let (expected, found) = (terms::count(depth) + 1, self.weights.len());
        if found != expected {
            return Err(format!("a model of depth {depth} needs {expected} weights, but has {found}"));
        }
        if !self.weights.iter().all(|weight| weight.abs() <= LARGEST_WEIGHT) {
            return Err(format!("weights must be numbers no larger than {LARGEST_WEIGHT}"));
        }
        self.extent.check()
    }

    fn covers(&self, other: &Self) -> bool {
        self.score(other.classes()) >= EXPLAINED && other.classes().are_known_to([self.classes()].into_iter())
    }
}
