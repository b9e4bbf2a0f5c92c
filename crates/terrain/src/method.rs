use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence, FeatureImage, Raster};

use crate::adaptive::Description;
use crate::{Learned, Learning, Memory, MemoryUpdate, Ranked, Selection, Space, Unteachable};

/// A way to classify a scene, and to learn from it.
pub trait Method: Send + Sync {
    /// The models that can meet this scene under the current settings.
    fn space(&self, scene: &Scene) -> Space;

    /// Whether it answers a view alike at any resolution. The published methods' windows are measured in pixels.
    fn is_scale_free(&self) -> bool {
        false
    }

    /// Whether it reads [`Scene::embedding`] and [`Scene::description`], which take time to make.
    fn reads_description(&self) -> bool {
        false
    }

    /// Depends on the scene alone, so that a retried request learns the very same model.
    fn train(&self, scene: &Scene, cpu: Cpu) -> Result<Learned, Unteachable>;

    /// The `limit` best models, best first; with no near field, the newest, unscored.
    fn rank(&self, scene: &Scene, memory: &Memory, limit: usize, cpu: Cpu) -> Vec<Ranked>;

    fn classify(&self, scene: &Scene, job: Job, on_stage: &mut dyn FnMut(Stage)) -> Outcome;
}

/// What a method is shown of a frame.
#[derive(Clone, Debug)]
pub struct Scene<'a> {
    pub appearance: &'a Appearance<'a>,
    /// A network's features of a colour image, on a grid of any size over the same view.
    pub embedding: Option<&'a FeatureImage<'a>>,
    /// Unknown, ground or obstacle. For a colour image these have its size; for a feature image they
    /// cover the same view at any resolution, often a finer one.
    pub labels: Option<&'a Raster<'a, u8>>,
    /// `None` if geometry does not say.
    pub horizon: Option<Horizon>,
    /// Of `appearance` and `embedding`, if the caller has made it already.
    pub description: Option<&'a Description>,
}

impl<'a> Scene<'a> {
    pub fn new(appearance: &'a Appearance, labels: Option<&'a Raster<u8>>) -> Self {
        Self { appearance, embedding: None, labels, horizon: None, description: None }
    }
}

/// Where the measured ground would vanish, if it went on as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Horizon {
    /// In the middle column, from 0 at the top of the image to 1 at its bottom, or outside that.
    pub row: f32,
    /// How much lower it is at the right edge than at the left.
    pub tilt: f32,
    /// How far that ground strays from a plane, as a share of the camera's height. Hills may rise above the horizon.
    pub unevenness: f32,
}

/// How one scene is to be classified.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub memory: &'a Memory,
    pub selection: Selection<'a>,
    pub learning: Learning,
    pub cpu: Cpu,
}

impl<'a> Job<'a> {
    /// The `k` best vote, and the scene is learned if need be.
    pub fn new(memory: &'a Memory, k: usize, cpu: Cpu) -> Self {
        Self { memory, selection: Selection::Best { k, last_voters: &[] }, learning: Learning::AsNeeded, cpu }
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// At the appearance's size.
    pub confidence: Confidence,
    /// Best first.
    pub voters: Vec<Ranked>,
    pub update: MemoryUpdate,
}

/// Reported as each ends, so that a caller with a clock can time them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Features,
    Score,
    Learn,
    Evaluate,
}
