//! The difficulty models of one space that are in force.

use std::cmp::Reverse;

use super::metric::{Metric, SAME};
use super::{EASY, Model};
use crate::adaptive::cells::SMALLEST;
use crate::{Memory, Space};

pub struct Prototypes<'a> {
    pub(super) memory: &'a Memory,
    pub(super) space: &'a Space,
    pub(super) lying: Vec<&'a Model>,
    pub(super) standing: Vec<&'a Model>,
    /// The mean of the models' own, so that all are compared on one scale. `None` if there is no model.
    std_devs: Option<Vec<f32>>,
}

impl<'a> Prototypes<'a> {
    /// The same for any order in which the models arrived.
    pub fn of(memory: &'a Memory, space: &'a Space) -> Self {
        let mut all: Vec<(_, &Model)> =
            memory.models_in(space).filter_map(|stored| Some((stored.id, stored.model()?))).collect();
        all.sort_unstable_by_key(|&(id, model)| (Reverse(model.revision), id));
        let mean = |n: usize| {
            let sum: f64 = all.iter().map(|(_, model)| f64::from(model.std_devs[n])).sum();
            ((sum / all.len() as f64) as f32).max(SMALLEST)
        };
        let std_devs = all.first().map(|(_, first)| (0..first.std_devs.len()).map(mean).collect());
        let mut prototypes = Self { memory, space, lying: Vec::new(), standing: Vec::new(), std_devs };
        let metrics = [false, true].map(|stands| prototypes.metric(stands, &[]));
        for (_, model) in all {
            let kept = if model.stands() { &mut prototypes.standing } else { &mut prototypes.lying };
            let mut later = kept.iter().take_while(|other| other.revision > model.revision);
            if !later.any(|other| other.distance(model, &metrics[usize::from(model.stands())]) < SAME) {
                kept.push(model);
            }
        }
        prototypes
    }

    /// Whether any ground can cost more for its looks.
    pub fn has_difficult(&self) -> bool {
        self.lying.iter().any(|model| model.difficulty > EASY)
    }

    /// Whether a robot has driven through anything.
    pub fn has_standing(&self) -> bool {
        !self.standing.is_empty()
    }

    /// `first_std_devs` give the scale until there is a model.
    pub(super) fn metric(&self, stands: bool, first_std_devs: &[f32]) -> Metric {
        Metric::new(self.space.depth as usize, self.std_devs.as_deref().unwrap_or(first_std_devs), stands)
    }
}
