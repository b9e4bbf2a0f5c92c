use std::f32::consts::FRAC_1_SQRT_2;

use farfield_geometry::{Camera, Range, Readings, Samples, Sensors};
use farfield_raster::{Confidence, GROUND, OBSTACLE, Raster, Rgb, UNKNOWN};

use crate::Material;
use crate::noise::gaussian;

/// Stereo gives readings a little beyond the range that it is trusted to.
const STEREO_REACH: f32 = 1.2;
/// Neighbours share a matching window, and so half of their error's variance.
const STEREO_WINDOW_PX: usize = 4;

/// One moment of a [`Rig`](crate::Rig). All but `right` are from the left camera.
#[derive(Clone, Debug)]
pub struct Shot {
    pub left: Raster<'static, Rgb>,
    pub right: Raster<'static, Rgb>,
    /// Exact at any range, unless noise has been added. Zero in the sky.
    pub depth_m: Raster<'static, f32>,
    pub materials: Raster<'static, Material>,
    pub camera: Camera,
}

impl Shot {
    /// The whole image's labels. The sky is unknown.
    pub fn truth(&self) -> Raster<'static, u8> {
        self.materials.map(Material::truth)
    }

    /// The answer of a method that is never wrong.
    pub fn true_confidence(&self) -> Confidence {
        let sure_of =
            |class| self.materials.map(|material| if material.truth() == class { u8::MAX } else { 0 });
        Confidence { ground: sure_of(GROUND), obstacle: sure_of(OBSTACLE) }
    }

    /// What a perfect depth camera would send.
    pub fn depth_sensors(&self) -> Sensors<'_> {
        let readings =
            Readings { samples: Samples::F32(self.depth_m.borrowed()), scale: 1.0, from_jpeg: false };
        Sensors { range: Some(Range::Depth(readings)), camera: Some(self.camera), ..Sensors::default() }
    }

    /// With depth as a stereo camera gives it: `noise_px` is the standard deviation of its disparity, so
    /// error grows with the square of depth. Beyond 1.2 times the near range it is zero.
    ///
    /// The truths that go by range follow this depth, so take them first.
    pub fn with_stereo_noise(self, noise_px: f32, seed: u64) -> Self {
        let (mut random, (width, height)) = (fastrand::Rng::with_seed(seed), self.depth_m.size());
        let [columns, rows] = [width, height].map(|pixels| pixels.div_ceil(STEREO_WINDOW_PX));
        let shared = Raster::from_fn(columns, rows, |_, _| gaussian(&mut random));
        let reach_m = self.camera.near_range_m.map_or(f32::MAX, |near_m| STEREO_REACH * near_m);
        let product = self.camera.focal_x_px * self.camera.baseline_m;
        let depth_m = Raster::from_fn(width, height, |x, y| {
            let error = shared.at(x / STEREO_WINDOW_PX, y / STEREO_WINDOW_PX) + gaussian(&mut random);
            let depth_m = product / (product / self.depth_m.at(x, y) + noise_px * FRAC_1_SQRT_2 * error);
            if (0.0..=reach_m).contains(&depth_m) { depth_m } else { 0.0 }
        });
        Self { depth_m, ..self }
    }

    /// The truth within the near range, as perfect geometry would label it.
    pub fn near_truth(&self) -> Raster<'static, u8> {
        self.by_range(|material, is_far| if is_far { UNKNOWN } else { material.truth() })
    }

    /// The truth beyond the near range.
    pub fn far_truth(&self) -> Raster<'static, u8> {
        self.by_range(|material, is_far| if is_far { material.truth() } else { UNKNOWN })
    }

    /// [`OBSTACLE`] on the bales beyond the near range, and unknown elsewhere.
    pub fn far_bales(&self) -> Raster<'static, u8> {
        self.by_range(
            |material, is_far| if is_far && material == Material::Bale { OBSTACLE } else { UNKNOWN },
        )
    }

    fn by_range(&self, label: impl Fn(Material, bool) -> u8) -> Raster<'static, u8> {
        let is_far = |depth_m: f32| self.camera.near_range_m.is_some_and(|near_m| depth_m > near_m);
        let (width, height) = self.materials.size();
        Raster::from_fn(width, height, |x, y| label(self.materials.at(x, y), is_far(self.depth_m.at(x, y))))
    }
}
