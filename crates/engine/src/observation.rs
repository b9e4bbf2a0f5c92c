use farfield_geometry::NearField;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence, Raster};
use farfield_terrain::{Horizon, Learned, Method, Scene, Unteachable};

use crate::Evidence;
use crate::far_field::FarField;

/// A frame whose near field has been labelled: all that is known of it before memory is asked.
pub struct Observation<'a> {
    pub appearance: &'a Appearance<'a>,
    pub near: NearField<'a>,
    /// Why no method may learn from it.
    pub unteachable: Option<Unteachable>,
    pub cpu: Cpu,
    upright: Option<Upright<'a>>,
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
            labels: near.labels.clone().map(|labels| labels.turned(quarter_turns)),
        });
        Self { appearance, near, unteachable, cpu, upright }
    }

    /// Upright.
    pub fn scene(&self) -> Scene<'_> {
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
        Scene { appearance, labels: labels.as_ref(), horizon }
    }

    /// An answer to the [scene](Self::scene), as the camera has it.
    pub fn turned_back(&self, Confidence { ground, obstacle }: Confidence) -> Confidence {
        let back = self.upright.as_ref().map_or(0, |upright| 4 - upright.quarter_turns);
        Confidence { ground: ground.turned(back), obstacle: obstacle.turned(back) }
    }

    pub fn train(&self, method: &dyn Method) -> Result<Learned, Unteachable> {
        self.unteachable.clone().map_or_else(|| method.train(&self.scene(), self.cpu), Err)
    }

    /// With no believable ground, nothing is predicted.
    pub fn evidence(&self, confidence: &Confidence) -> Evidence<'_> {
        let Self { appearance, near, cpu, .. } = self;
        let projection = near.projection.as_ref().filter(|_| !near.is_blocked);
        let predicted = projection
            .map(|projection| FarField::new(near, projection, appearance.colour(), confidence, *cpu));
        Evidence { measured: near.relief.as_deref().map(|relief| &**relief), predicted, cpu: *cpu }
    }
}
