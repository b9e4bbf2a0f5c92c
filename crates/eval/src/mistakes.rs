//! Where one method's mistakes lie: how far away, and in which part of the image.

use farfield_geometry::{NearField, Projection};
use farfield_raster::{Confidence, GROUND, OBSTACLE, Raster, Rgb};

use crate::tally::{is_wrong, percent};
use crate::under_test::ObservedFrame;
use crate::worst::thumbnail;

/// Where each band of distance starts. The last has no end.
pub const RANGES_M: [f32; 6] = [0.0, 10.0, 15.0, 20.0, 30.0, 50.0];
/// The far field's rows, from the bottom up, for frames with no camera to give distances.
pub const HEIGHTS: [&str; 5] =
    ["Lowest fifth", "Second fifth", "Middle fifth", "Fourth fifth", "Highest fifth"];
const HEAT_SIZE: (usize, usize) = (48, 27);

pub(crate) struct Mistakes {
    pub by_range: [Rates; RANGES_M.len()],
    pub by_height: [Rates; HEIGHTS.len()],
    /// The obstacle pixels that were called ground, in each part of the image.
    pub heat: Raster<'static, u64>,
    /// One of the drive's images, to show that against.
    pub backdrop: Option<Raster<'static, Rgb>>,
}

/// Arrays hold ground, then obstacle.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rates {
    pub pixels: [u64; 2],
    wrong: [u64; 2],
}

impl Rates {
    /// The percentages of ground not called ground, and of obstacles called ground.
    pub fn wrong(&self) -> [Option<f64>; 2] {
        [0, 1].map(|class| percent(self.wrong[class], self.pixels[class]))
    }

    fn count(&mut self, label: u8, is_wrong: bool) {
        let class = usize::from(label == OBSTACLE);
        self.pixels[class] += 1;
        self.wrong[class] += u64::from(is_wrong);
    }
}

impl Default for Mistakes {
    fn default() -> Self {
        let heat = Raster::filled(HEAT_SIZE.0, HEAT_SIZE.1, 0);
        Self { by_range: Default::default(), by_height: Default::default(), heat, backdrop: None }
    }
}

impl Mistakes {
    /// The confidences have the truth's size.
    pub fn add(&mut self, ObservedFrame { frame, observation, .. }: &ObservedFrame, answer: &Confidence) {
        let ((width, height), rows) = (frame.truth.size(), &frame.far_rows);
        self.backdrop.get_or_insert_with(|| thumbnail(frame));
        let range_m = range_finder(&observation.near, (width, height));
        for x in 0..width {
            // An obstacle is as far away as the ground at its foot.
            let mut foot = None;
            for y in (rows.start..height).rev() {
                foot = match frame.truth.at(x, y) {
                    GROUND => None,
                    OBSTACLE => foot.or(Some(y)),
                    _ => foot,
                };
                let label = frame.far.at(x, y);
                if ![GROUND, OBSTACLE].contains(&label) || y >= rows.end {
                    continue;
                }
                let is_wrong = is_wrong(label, answer.ground.at(x, y), answer.obstacle.at(x, y));
                self.by_height[(rows.end - 1 - y) * HEIGHTS.len() / rows.len()].count(label, is_wrong);
                if let Some(range_m) = range_m.as_ref().map(|range_m| range_m(x, foot.unwrap_or(y))) {
                    self.by_range[RANGES_M[1..].partition_point(|&from_m| from_m <= range_m)]
                        .count(label, is_wrong);
                }
                let cell = y * HEAT_SIZE.1 / height * HEAT_SIZE.0 + x * HEAT_SIZE.0 / width;
                self.heat.pixels_mut()[cell] += u64::from(is_wrong && label == OBSTACLE);
            }
        }
    }
}

/// How far away a pixel's ray meets the ground, if that goes on as it does near by. `None` unless the camera is
/// known and upright.
fn range_finder(near: &NearField, size: (usize, usize)) -> Option<impl Fn(usize, usize) -> f32> {
    let Projection { lens, site, ground, .. } = near.horizon(0).and(near.projection.as_ref())?;
    let (lens, above_m) = (lens.resized(size), site.camera_m.z - ground.z_at(site.camera_m.xy()));
    Some(move |x: usize, y: usize| {
        let ray = site.rotation * lens.ray(x as f32, y as f32);
        let fall = ground.slope.dot(&ray.xy()) - ray.z;
        if fall > 0.0 { above_m / fall * ray.xy().norm() } else { f32::INFINITY }
    })
}
