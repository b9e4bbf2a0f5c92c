use farfield_parallel::pick;
use serde::{Deserialize, Deserializer, Serialize};

use super::colour;
use super::design_matrix::{self, SMOOTHED};
use super::exemplars::Exemplars;
use super::gaussian::DiagonalGaussian;
use super::lanes::{at_most, exp};
use super::mixture::{Classes, Mixture};
use super::params::Params;
use super::prior::BoundaryPrior;
use crate::Space;
use crate::block::KeyPlane;

/// The distance of a model that never saw an obstacle, on a frame that shows one: no overlap at all.
const NO_OBSTACLE: f32 = 1.0;
const LARGEST_WEIGHT: f32 = 1e4;

/// What one frame taught.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(super) ground: Mixture,
    pub(super) obstacle: Option<Mixture>,
    /// The lower half of the image, whatever its class. In format 1 it is another band, which nothing reads.
    pub(super) foreground: DiagonalGaussian,
    /// A weight for each term of the [design matrix](design_matrix), then an offset: ground scores 1, and the rest -1.
    pub(super) weights: Box<[f32]>,
    pub(super) prior: BoundaryPrior,
    /// A model of format 1 ends before this.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_any")]
    pub(super) sample: Option<Box<Sample>>,
}

/// What a model keeps of its frame, beside what it made of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sample {
    /// The row that the ground reached; `None` if it filled the view.
    pub middle: Option<f32>,
    pub exemplars: Exemplars,
}

/// The encoding cannot tell a missing sample from a damaged one. `check` can, by the model's space.
fn if_any<'de, D: Deserializer<'de>>(rest: D) -> Result<Option<Box<Sample>>, D::Error> {
    Ok(Option::deserialize(rest).unwrap_or(None))
}

impl Model {
    #[inline(always)]
    pub(super) fn foreground(&self) -> &DiagonalGaussian {
        if self.sample.is_some() { &self.foreground } else { &self.ground.whole }
    }

    pub(super) fn middle(&self) -> Option<f32> {
        let expected = || Some(self.prior.expectation(None, &Params::TUNED)?.middle);
        self.sample.as_ref().map_or_else(expected, |sample| sample.middle)
    }

    #[inline(always)]
    pub(super) fn classes(&self) -> Classes<'_> {
        Classes { ground: Some(&self.ground), obstacle: self.obstacle.as_ref() }
    }

    /// How alike this model's near field was: nearly 1 for the very same.
    #[inline(always)]
    pub(super) fn score(&self, near: Classes, params: &Params) -> f32 {
        let apart =
            |seen: Option<&Mixture>, known: Option<&Mixture>| Some(seen?.whole.distance(&known?.whole));
        let obstacles =
            near.obstacle.map(|_| apart(near.obstacle, self.obstacle.as_ref()).unwrap_or(NO_OBSTACLE));
        score_of(apart(near.ground, Some(&self.ground)), obstacles, self.obstacle.is_some(), params)
    }

    /// A block's [keys](crate::Model::key), for each of their three Gaussians. `None` if they have none.
    #[inline(always)]
    pub(super) fn gaussians(keys: &[KeyPlane]) -> Option<&[[KeyPlane; 2 * colour::DEPTH]; 3]> {
        keys.as_chunks().0.first_chunk()
    }

    /// The scores of a block of models, from their keys.
    #[inline(always)]
    pub(super) fn scores(keys: &[KeyPlane], near: Classes, params: &Params) -> Option<KeyPlane> {
        let [known_ground, known_obstacle, _] = Self::gaussians(keys)?;
        let [mut ground, mut obstacles, mut scores] = [[0.0; _]; 3];
        if let Some(seen) = near.ground {
            ground = seen.whole.distances(known_ground);
        }
        if let Some(seen) = near.obstacle {
            obstacles = seen.whole.distances(known_obstacle);
        }
        for (n, (score, &std_dev)) in scores.iter_mut().zip(known_obstacle.last()?).enumerate() {
            *score = score_of(
                near.ground.and(Some(ground[n])),
                near.obstacle.and(Some(obstacles[n])),
                std_dev > 0.0,
                params,
            );
        }
        Some(scores)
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

/// From the distance to each class that the near field has.
#[inline(always)]
fn score_of(ground: Option<f32>, obstacles: Option<f32>, knows_obstacle: bool, params: &Params) -> f32 {
    let obstacles = match obstacles {
        Some(apart) => pick(knows_obstacle, at_most(apart, NO_OBSTACLE), NO_OBSTACLE),
        None => pick(knows_obstacle, 0.0, params.ground_only_distance),
    };
    at_most(exp(-ground.map_or(obstacles, |ground| ground + params.obstacle_share * obstacles)), 1.0)
}

impl crate::Model for Model {
    fn check(&self, space: &Space) -> Result<(), String> {
        let depth = space.depth as usize;
        self.ground.check(depth)?;
        self.foreground.check(depth)?;
        self.obstacle.iter().try_for_each(|class| class.check(depth))?;
        let (expected, found) = (design_matrix::terms(depth) + 1, self.weights.len());
        if found != expected {
            return Err(format!("a model of depth {depth} needs {expected} weights, but has {found}"));
        }
        if !self.weights.iter().all(|weight| weight.abs() <= LARGEST_WEIGHT) {
            return Err(format!("weights must be numbers no larger than {LARGEST_WEIGHT}"));
        }
        self.prior.check()?;
        match (&self.sample, space.settings.is_empty()) {
            (None, true) => Ok(()),
            (Some(sample), false) if sample.middle.is_none_or(|row| (0.0..=1.0).contains(&row)) => {
                sample.exemplars.check(depth + depth.min(SMOOTHED))
            }
            _ => Err("its sample of the frame is damaged, or does not suit its space".into()),
        }
    }

    /// The ground's Gaussian, the obstacles' or zeros, and the foreground's. A robot's own features are too many to gain from it.
    fn key(&self) -> Vec<f32> {
        let DiagonalGaussian::Colour(ground) = &self.ground.whole else { return Vec::new() };
        let obstacle =
            self.obstacle.as_ref().map_or(&[0.0; 2 * colour::DEPTH][..], |class| class.whole.values());
        [ground, obstacle, self.foreground().values()].concat()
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
