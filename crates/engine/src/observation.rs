use std::sync::OnceLock;

use farfield_geometry::NearField;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence, Encoder, FeatureImage, Raster};
use farfield_terrain::adaptive::Description;
use farfield_terrain::{Horizon, Learned, Method, Scene, Space, Unteachable, difficulty};

use crate::Evidence;
use crate::difficulty::Recalled;

/// A frame whose near field has been labelled: all that is known of it before a method is asked.
pub struct Observation<'a> {
    pub appearance: &'a Appearance<'a>,
    pub near: NearField<'a>,
    /// Why no method may learn from it.
    pub unteachable: Option<Unteachable>,
    pub cpu: Cpu,
    upright: Option<Upright<'a>>,
    /// As the camera has it.
    own_embedding: Option<&'a FeatureImage<'a>>,
    encoder: Option<&'a dyn Encoder>,
    /// Made when it is first read.
    upright_embedding: OnceLock<FeatureImage<'static>>,
    description: OnceLock<Description>,
    difficulty_features: OnceLock<difficulty::Features>,
    pub(crate) recalled: Recalled,
}

/// The frame of a camera that is on its side or upside down, as the methods expect it.
struct Upright<'a> {
    quarter_turns: usize,
    appearance: Appearance<'a>,
    labels: Option<Raster<'a, u8>>,
}

impl<'a> Observation<'a> {
    /// `quarter_turns` bring the image upright.
    pub fn new(
        appearance: &'a Appearance,
        near: NearField<'a>,
        unteachable: Option<Unteachable>,
        quarter_turns: usize,
        cpu: Cpu,
    ) -> Self {
        let upright = (quarter_turns != 0).then(|| Upright {
            quarter_turns,
            appearance: appearance.turned(quarter_turns),
            labels: None,
        });
        Self {
            appearance,
            near: NearField::default(),
            unteachable: None,
            cpu,
            upright,
            own_embedding: None,
            encoder: None,
            upright_embedding: OnceLock::new(),
            description: OnceLock::new(),
            difficulty_features: OnceLock::new(),
            recalled: Recalled::default(),
        }
        .measured(near, unteachable, Recalled::default())
    }

    /// With another near field.
    pub(crate) fn measured(
        mut self,
        near: NearField<'a>,
        unteachable: Option<Unteachable>,
        recalled: Recalled,
    ) -> Self {
        if let Some(upright) = &mut self.upright {
            upright.labels = near.labels.clone().map(|labels| labels.turned(upright.quarter_turns));
        }
        Self { near, unteachable, recalled, ..self }
    }

    /// The frame's own embedding comes before the encoder's.
    pub(crate) fn with_embedding(
        self,
        own: Option<&'a FeatureImage>,
        encoder: Option<&'a dyn Encoder>,
    ) -> Self {
        Self { own_embedding: own, encoder, ..self }
    }

    /// Upright, and with an embedding only if `method` would use it.
    pub fn scene(&self, method: &dyn Method) -> Scene<'_> {
        let (quarter_turns, appearance, labels) = match &self.upright {
            Some(Upright { quarter_turns, appearance, labels }) => (*quarter_turns, appearance, labels),
            None => (0, self.appearance, &self.near.labels),
        };
        let horizon = self.near.horizon(quarter_turns).zip(self.near.projection.as_ref());
        let horizon = horizon.map(|([left, right], projection)| Horizon {
            row: left.midpoint(right),
            tilt: right - left,
            unevenness: projection.unevenness_m / projection.site.camera_m.z.max(0.05),
        });
        let description = method.reads_description().then(|| self.description());
        let embedding = description.and_then(|_| self.embedding_of(appearance));
        Scene { appearance, embedding, labels: labels.as_ref(), horizon, description }
    }

    fn description(&self) -> &Description {
        let upright = self.upright_appearance();
        self.description.get_or_init(|| Description::of(upright, self.embedding_of(upright), self.cpu))
    }

    fn embedding_of(&self, upright: &Appearance) -> Option<&FeatureImage<'_>> {
        let made = &self.upright_embedding;
        match (self.own_embedding, &self.upright) {
            (Some(own), None) => Some(own),
            (Some(own), Some(upright)) => Some(made.get_or_init(|| own.turned(upright.quarter_turns))),
            (None, _) => {
                let (encoder, image) = self.encoder.zip(upright.colour())?;
                Some(made.get_or_init(|| encoder.embed(image, self.cpu)))
            }
        }
    }

    /// An answer to the [scene](Self::scene), as the camera has it.
    pub fn turned_back(&self, Confidence { ground, obstacle }: Confidence) -> Confidence {
        Confidence {
            ground: self.as_the_camera_has_it(ground),
            obstacle: self.as_the_camera_has_it(obstacle),
        }
    }

    pub(crate) fn as_the_camera_has_it<T: Copy>(&self, upright: Raster<'static, T>) -> Raster<'static, T> {
        upright.turned(self.upright.as_ref().map_or(0, |upright| 4 - upright.quarter_turns))
    }

    fn upright_appearance(&self) -> &Appearance<'_> {
        self.upright.as_ref().map_or(self.appearance, |upright| &upright.appearance)
    }

    pub(crate) fn difficulty_space(&self) -> Space {
        difficulty::space(self.upright_appearance(), self.embedding_of(self.upright_appearance()))
    }

    /// Upright, and made when they are first read.
    pub(crate) fn difficulty_features(&self) -> &difficulty::Features {
        self.difficulty_features
            .get_or_init(|| difficulty::Features::of(self.difficulty_space(), self.description()))
    }

    /// What robots felt on ground that looks like each pixel, with 255 for 1. `None` if that is zero everywhere.
    pub fn difficulty(&self, Confidence { ground, obstacle }: &Confidence) -> Option<Raster<'static, u8>> {
        let mut levels = self.recalled.difficulty(&self.near, ground.size(), self.cpu)?;
        for (level, (ground, obstacle)) in
            levels.pixels_mut().iter_mut().zip(ground.pixels().iter().zip(obstacle.pixels()))
        {
            *level = if obstacle > ground { 0 } else { *level };
        }
        Some(levels)
    }

    pub fn train(&self, method: &dyn Method) -> Result<Learned, Unteachable> {
        self.unteachable.clone().map_or_else(|| method.train(&self.scene(method), self.cpu), Err)
    }

    pub fn evidence<'b>(&'b self, confidence: &'b Confidence) -> Evidence<'b> {
        Evidence::new(self, confidence)
    }
}
