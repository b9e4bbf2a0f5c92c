use std::ops::Range;

use crate::{Appearance, Cpu, Model, Raster, Scene, Space};

/// A way to learn, score and evaluate models. The [pipeline](crate::pipeline) joins the steps.
pub trait Method {
    type Model: Model;
    /// Whatever the steps share about one frame, such as its features or sampled points.
    type View<'a>;

    /// The models that can meet this appearance under the current settings.
    fn space(&self, appearance: &Appearance) -> Space;

    fn view<'a>(&self, scene: &Scene<'a>, cpu: Cpu) -> Self::View<'a>;

    /// Each model's score, 0 to 1, on the near field; `None` if nothing in it is labelled.
    fn score(&self, view: &Self::View<'_>, models: &[&Self::Model]) -> Option<Vec<f32>>;

    /// Whether these voters, best first, make a new model of this frame unnecessary.
    fn explains(&self, view: &Self::View<'_>, voters: &[Voter<Self::Model>]) -> bool;

    /// Depends on the frame alone, so that a retried request learns the very same model.
    fn learn(&self, view: &Self::View<'_>) -> Result<Self::Model, Unteachable>;

    /// Combines the voters, best first and possibly none, at the appearance's size.
    fn evaluate(&self, view: &Self::View<'_>, voters: &[Voter<Self::Model>]) -> Confidence;
}

/// A model chosen to answer a frame.
#[derive(Debug)]
pub struct Voter<'a, M> {
    pub model: &'a M,
    /// `None` when the frame has no near field to score on.
    pub score: Option<f32>,
}

/// Per pixel, with 255 standing for 1. Both are zero where nothing is known.
#[derive(Clone, Debug, PartialEq)]
pub struct Confidence {
    pub ground: Raster<'static, u8>,
    pub obstacle: Raster<'static, u8>,
}

impl Confidence {
    pub fn unknown(width: usize, height: usize) -> Self {
        Self { ground: Raster::filled(width, height, 0), obstacle: Raster::filled(width, height, 0) }
    }

    /// Further cores clear it while this one runs `task`.
    pub(crate) fn unknown_beside<R>(task: impl FnOnce() -> R, size: (usize, usize), cpu: Cpu) -> (R, Self) {
        let ((result, ground), obstacle) =
            Raster::zeros_beside(|| Raster::zeros_beside(task, size, cpu), size, cpu);
        (result, Self { ground, obstacle })
    }

    /// Each band's rows, and its ground and obstacle pixels.
    pub(crate) fn bands(&mut self, cpu: Cpu) -> impl Iterator<Item = (Range<usize>, [&mut [u8]; 2])> + Send {
        let width = self.ground.width();
        let [ground, obstacle] =
            [&mut self.ground, &mut self.obstacle].map(|plane| cpu.bands_of(plane.pixels_mut(), width));
        ground.zip(obstacle).map(|((rows, ground), (_, obstacle))| (rows, [ground, obstacle]))
    }
}

/// Why a frame cannot teach a model, in words for the robot's operator.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Unteachable(pub String);
