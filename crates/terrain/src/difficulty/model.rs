use serde::{Deserialize, Serialize};

use super::metric::{Metric, SAME};
use crate::Space;
use crate::adaptive::cells::{LARGEST, SMALLEST};
use crate::adaptive::colour;

/// A prototype: one look, and how it felt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The median features of what was driven over.
    pub(super) look: Vec<f32>,
    /// As [`Features::std_devs`](super::Features::std_devs), which give a network's features their scale.
    pub(super) std_devs: Vec<f32>,
    pub difficulty: f32,
    /// How tall it stood. Zero for ground.
    pub height_m: f32,
    /// A model overrules those of the same look with a lower one. This is a Lamport clock, so nodes agree on
    /// which came later whatever their own clocks say, and deleting a revision brings back what it overruled.
    pub(super) revision: u32,
}

impl Model {
    /// Whether it changed what the memory held of a look.
    pub fn is_revision(&self) -> bool {
        self.revision > 0
    }

    pub(super) fn stands(&self) -> bool {
        self.height_m > 0.0
    }

    /// Of two that both stand or both lie. Grass of another height is another thing to drive through.
    pub(super) fn distance(&self, other: &Self, metric: &Metric) -> f32 {
        /// A third taller is about as unlike as the same look allows.
        const LOG_HEIGHT_TOLERANCE: f32 = 0.25;
        let taller = if self.stands() { (self.height_m / other.height_m).ln() } else { 0.0 };
        metric.between(&self.look, &other.look) + (taller / LOG_HEIGHT_TOLERANCE).powi(2)
    }
}

impl crate::Model for Model {
    fn check(&self, space: &Space) -> Result<(), String> {
        let colours = self.look.len().checked_sub(self.std_devs.len());
        if self.look.len() != space.depth as usize || !matches!(colours, Some(0 | colour::DEPTH)) {
            return Err(format!("it has {} features, in a space of {}", self.look.len(), space.depth));
        }
        let has_colour = space.features.is_none() || !space.settings.is_empty();
        let is_sound = has_colour == (colours == Some(colour::DEPTH))
            && self.look.iter().all(|value| value.abs() <= LARGEST)
            && self.std_devs.iter().all(|std_dev| (SMALLEST..=LARGEST).contains(std_dev))
            && (0.0..=1.0).contains(&self.difficulty)
            && (self.height_m == 0.0 || (0.01..=1000.0).contains(&self.height_m));
        is_sound.then_some(()).ok_or_else(|| "it holds a value that is out of range".into())
    }

    fn covers(&self, other: &Self) -> bool {
        self.revision >= other.revision
            && (self.difficulty - other.difficulty).abs() < 0.1
            && self.squared_distance(other) < SAME / 3.0
    }

    fn squared_distance(&self, other: &Self) -> f32 {
        match self.stands() == other.stands() {
            true => self.distance(other, &Metric::new(self.look.len(), &self.std_devs, self.stands())),
            false => f32::MAX,
        }
    }
}
