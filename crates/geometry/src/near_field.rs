use std::sync::Arc;

use farfield_parallel::Cpu;
use farfield_raster::{Confidence, GROUND, OBSTACLE, Raster, UNKNOWN};
use fearless_simd::dispatch;

use crate::kind::{LABEL_BITS, NOT_GROUND};
use crate::site::{Incline, Site};
use crate::{Lens, Measured, Plane, Thresholds, polar};

/// What a frame's sensors say of the ground close by.
#[derive(Clone, Debug, Default)]
pub struct NearField<'a> {
    /// At the size of a colour image. `None` if the frame had neither range nor labels.
    pub labels: Option<Raster<'a, u8>>,
    /// The plane that fits the nearest ground, if there is a believable one.
    pub plane: Option<Plane>,
    /// Why this frame must teach nothing.
    pub fault: Option<String>,
    /// The [kinds](crate::kind) behind the labels, when the frame had range.
    pub kinds: Option<Raster<'a, u8>>,
    /// `None` if the frame had no range that could be used.
    pub measured: Option<Arc<Measured>>,
    /// `None` if pixels cannot be placed on the ground.
    pub projection: Option<Projection>,
    pub ignore: Option<Raster<'a, u8>>,
    /// Something other than ground fills the view.
    pub is_blocked: bool,
}

/// How the labels' pixels map onto the ground that range did not measure.
#[derive(Clone, Debug)]
pub struct Projection {
    pub lens: Lens,
    pub site: Site,
    /// How the ground is expected to go on.
    pub ground: Incline,
    /// How far the measured ground strays from one plane, on average.
    pub unevenness_m: f32,
    /// Up to here the ground is range's to measure. Zero with no range.
    pub near_range_m: f32,
    /// Whether that is a distance, as for a cloud, and not a depth.
    pub is_radial: bool,
    pub thresholds: Thresholds,
}

impl NearField<'_> {
    pub(crate) fn labels_of(kinds: &Raster<u8>, cpu: Cpu) -> Raster<'static, u8> {
        Raster::from_bands(kinds.width(), kinds.height(), cpu, |rows, labels| {
            labels.iter_mut().zip(kinds.rows(rows)).for_each(|(label, kind)| *label = kind & LABEL_BITS);
        })
    }

    /// The rows of the expected ground's horizon at the left and right edges, once the image has had these
    /// clockwise quarter turns. They are shares of its height: 0 at the top and 1 at the bottom.
    pub fn horizon(&self, quarter_turns: usize) -> Option<[f32; 2]> {
        let Projection { lens, site, ground, .. } = self.projection.as_ref().filter(|_| !self.is_blocked)?;
        let heading = polar::turn(site.rotation.m13, site.rotation.m23);
        let [left, right] = [0.03, -0.03].map(|aside| {
            let direction = polar::direction(heading + aside);
            let [x, y] =
                lens.project(&site.rotation.tr_mul(&direction.push(ground.slope.dot(&direction))))?;
            let shares = [(x + 0.5) / lens.size.0 as f32, (y + 0.5) / lens.size.1 as f32];
            Some((0..quarter_turns).fold(shares, |[x, y], _| [1.0 - y, x]))
        });
        let (left, right) = left.zip(right).filter(|(left, right)| left[0] < right[0])?;
        let rows = [0.0, 1.0].map(|x| left[1] + (x - left[0]) * (right[1] - left[1]) / (right[0] - left[0]));
        rows.iter().all(|row| row.is_finite()).then_some(rows)
    }

    /// Makes an answer follow geometry, and the caller's labels on top of it. When something other
    /// than ground fills the view, no pixel is left as ground on its looks alone.
    pub fn impose(&self, confidence: &mut Confidence, cpu: Cpu) {
        let Some(kinds) = &self.kinds else { return };
        let kinds = kinds.borrowed().resized_on(cpu, confidence.ground.size());
        let most_ground = if self.is_blocked { 0 } else { u8::MAX };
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
        /// For what is measured to stand, but is too low or too far to be labelled.
        const LIKELY: u8 = 192;
        let label = kind & (LABEL_BITS | NOT_GROUND);
        let only = |class: u8, level: u8| u8::from(label == class).wrapping_neg() & level;
        *ground = only(UNKNOWN, most_ground.min(*ground)) | only(GROUND, u8::MAX);
        *obstacle =
            only(UNKNOWN, *obstacle) | only(OBSTACLE, u8::MAX) | only(NOT_GROUND, LIKELY.max(*obstacle));
    }
}
