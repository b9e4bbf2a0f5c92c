use farfield_parallel::Cpu;
use farfield_raster::{Confidence, GROUND, OBSTACLE, Raster, UNKNOWN};
use fearless_simd::dispatch;

use super::camera::Pinhole;
use super::depth::Depth;
use super::ground::Ground;
use super::kind::{self, LABEL_BITS};
use super::{Mounting, Plane, Sensors, Thresholds};

/// What a frame's sensors say of the ground close by.
#[derive(Clone, Debug)]
pub struct NearField<'a> {
    /// At the size of a colour image. `None` if the frame had neither range nor labels.
    pub labels: Option<Raster<'a, u8>>,
    /// The plane fitted to the range readings, if there is a believable one.
    pub plane: Option<Plane>,
    /// Why this frame must teach nothing.
    pub fault: Option<String>,
    /// The [kinds](kind) behind the labels, when the frame had range.
    pub kinds: Option<Raster<'a, u8>>,
    pub measured: Option<Measured<'a>>,
    /// `None` if pixels cannot be placed on the ground.
    pub projection: Option<Projection>,
    pub ignore: Option<Raster<'a, u8>>,
}

#[derive(Clone, Debug)]
pub struct Measured<'a> {
    pub depth: Depth<'a>,
    pub headroom_m: f32,
    /// Something other than ground fills the view, and the view's plane is only assumed.
    pub blocked: bool,
}

/// How the labels' pixels map onto the ground.
#[derive(Clone, Copy, Debug)]
pub struct Projection {
    pub pinhole: Pinhole,
    pub ground: Ground,
    pub mounting: Mounting,
    pub thresholds: Thresholds,
}

impl<'a> NearField<'a> {
    /// For a frame with no range, or with range that is of no use.
    pub(crate) fn unmeasured(
        sensors: &'a Sensors,
        size: (usize, usize),
        thresholds: Thresholds,
        fault: Option<String>,
        cpu: Cpu,
    ) -> Self {
        let ignore = sensors.ignore.as_ref().map(Raster::borrowed);
        let mut labels = sensors.labels.as_ref().map(|labels| labels.borrowed().resized_on(cpu, size));
        let has_range = sensors.range.is_some();
        if has_range {
            labels.get_or_insert_with(|| Raster::filled(size.0, size.1, UNKNOWN));
        }
        if let (Some(labels), Some(ignore)) = (&mut labels, &ignore) {
            labels.erase(ignore, UNKNOWN, cpu);
        }
        let projection = sensors.camera.filter(|_| !has_range).and_then(|camera| {
            let mounting = camera.mounting?;
            let ground = Ground::new(mounting.plane()?, &mounting);
            Some(Projection { pinhole: Pinhole::new(&camera, size), ground, mounting, thresholds })
        });
        let kinds = if has_range { labels.clone() } else { None };
        Self { labels, plane: None, fault, kinds, measured: None, projection, ignore }
    }

    pub(crate) fn measured(
        sensors: &'a Sensors,
        mut kinds: Raster<'a, u8>,
        ground: Ground,
        measured: Measured<'a>,
        thresholds: Thresholds,
        fault: Option<String>,
        cpu: Cpu,
    ) -> Self {
        if let Some(labels) = &sensors.labels {
            kinds.paint(labels, cpu, kind::overridden);
        }
        if let Some(ignore) = &sensors.ignore {
            kinds.erase(ignore, UNKNOWN, cpu);
        }
        let pinhole = measured.depth.pinhole.resized(kinds.size());
        let mounting = sensors.camera.and_then(|camera| camera.mounting).unwrap_or_default();
        let labels = Raster::from_bands(kinds.width(), kinds.height(), cpu, |rows, labels| {
            labels.iter_mut().zip(kinds.rows(rows)).for_each(|(label, kind)| *label = kind & LABEL_BITS);
        });
        Self {
            labels: Some(labels),
            plane: (!measured.blocked).then_some(ground.plane),
            fault,
            kinds: Some(kinds),
            measured: Some(measured),
            projection: Some(Projection { pinhole, ground, mounting, thresholds }),
            ignore: sensors.ignore.as_ref().map(Raster::borrowed),
        }
    }

    /// The highest row that the ground's horizon reaches, as a share of the image's height: 0 at
    /// the top and 1 at the bottom. From the fitted plane, or with no range from the mounting.
    pub fn horizon(&self) -> Option<f32> {
        let Projection { pinhole, ground, .. } = self.projection.filter(|_| !self.is_blocked())?;
        let (down, (width, height)) = (ground.plane.down, pinhole.size);
        let ray_y = |x: usize| -(down.x * pinhole.ray(x as f32, 0.0).x + down.z) / down.y;
        let ray_y = ray_y(0).min(ray_y(width - 1));
        let share = (ray_y * pinhole.focal_px[1] + pinhole.centre_px[1] + 0.5) / height as f32;
        (share.is_finite() && down.y > 0.0).then_some(share)
    }

    pub fn is_blocked(&self) -> bool {
        self.measured.as_ref().is_some_and(|measured| measured.blocked)
    }

    /// Makes an answer follow geometry, and the caller's labels on top of it. When something other
    /// than ground fills the view, no pixel is left as ground on its looks alone.
    pub fn impose(&self, confidence: &mut Confidence, cpu: Cpu) {
        let Some(kinds) = &self.kinds else { return };
        let kinds = kinds.borrowed().resized_on(cpu, confidence.ground.size());
        let most_ground = if self.is_blocked() { 0 } else { u8::MAX };
        cpu.for_each(confidence.bands(cpu), |(rows, [ground, obstacle])| {
            dispatch!(cpu.level, _ => follow(kinds.rows(rows), most_ground, ground, obstacle));
        });
    }

    /// Makes the ignored pixels unknown. Every method's answer needs this.
    pub fn blank_ignored(&self, confidence: &mut Confidence, cpu: Cpu) {
        if let Some(ignore) = &self.ignore {
            for levels in [&mut confidence.ground, &mut confidence.obstacle] {
                levels.erase(ignore, 0, cpu);
            }
        }
    }
}

#[inline(always)]
fn follow(kinds: &[u8], most_ground: u8, ground: &mut [u8], obstacle: &mut [u8]) {
    for ((ground, obstacle), kind) in ground.iter_mut().zip(obstacle).zip(kinds) {
        let label = kind & LABEL_BITS;
        let only = |class: u8, level: u8| u8::from(label == class).wrapping_neg() & level;
        *ground = only(UNKNOWN, most_ground.min(*ground)) | only(GROUND, u8::MAX);
        *obstacle = only(UNKNOWN, *obstacle) | only(OBSTACLE, u8::MAX);
    }
}
