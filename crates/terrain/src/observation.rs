use crate::geometry::{self, NearField, Sensors};
use crate::pipeline::{Job, Learned, Learning, Outcome, Pipeline, Stage};
use crate::{Appearance, Cpu, MethodName, Scene, Unteachable};

/// A frame whose near field has been labelled: where geometry and a method meet.
pub struct Observation<'a> {
    pub appearance: &'a Appearance<'a>,
    pub near: NearField<'a>,
}

impl<'a> Observation<'a> {
    pub fn new(
        appearance: &'a Appearance,
        sensors: &'a Sensors,
        params: &geometry::Params,
        cpu: Cpu,
    ) -> Self {
        Self { appearance, near: geometry::survey(appearance, sensors, params, cpu) }
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene { appearance: self.appearance, labels: self.near.labels.as_ref(), horizon: self.near.horizon() }
    }

    pub fn train(&self, method: &dyn Pipeline, cpu: Cpu) -> Result<Learned, Unteachable> {
        self.near.unteachable.clone().map_or_else(|| method.train(&self.scene(), cpu), Err)
    }

    pub fn classify(&self, method: &dyn Pipeline, mut job: Job, on_stage: &mut dyn FnMut(Stage)) -> Outcome {
        if let Some(reason) = &self.near.unteachable {
            job.learning = Learning::Never(reason.clone());
        }
        let cpu = job.cpu;
        let mut outcome = method.classify(&self.scene(), job, on_stage);
        // The published methods stay as published: they answer from appearance alone.
        if method.space_of(self.appearance).method == MethodName::Adaptive {
            self.near.impose(&mut outcome.confidence, cpu);
        }
        self.near.blank_ignored(&mut outcome.confidence, cpu);
        outcome
    }
}
