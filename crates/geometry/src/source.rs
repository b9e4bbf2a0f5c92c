//! Each kind of range sensor, to a [`Scan`] and back to the camera's pixels.

use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Raster};

use crate::depth::{Depth, Unit};
use crate::pooling::Pooling;
use crate::scan::Scan;
use crate::segmentation::Setting;
use crate::site::Site;
use crate::stereo::Picture;
use crate::{Lens, Range, Sensors, cloud, kind, ransac};

pub enum Source<'a> {
    Image(Depth<'a>, Pooling),
    Cloud,
}

impl<'a> Source<'a> {
    pub fn scan(
        appearance: &Appearance,
        sensors: &Sensors,
        range: &'a Range,
        setting: &Setting,
        cpu: Cpu,
    ) -> Result<(Self, Scan), String> {
        let (camera, mounting) = (sensors.camera.unwrap_or_default(), &setting.mounting);
        let near_range_m = camera.near_range_m.unwrap_or(setting.params.near_range_m);
        let measured = |readings, unit| Depth::measured(readings, unit, setting.lens, near_range_m);
        let depth = match range {
            Range::Points(cloud) => {
                let site = Site::new(&ransac::expected(mounting), mounting, None);
                return Ok((
                    Self::Cloud,
                    cloud.scan(&site, &sensors.footprint(setting.params), near_range_m, cpu)?,
                ));
            }
            Range::Depth(readings) => measured(readings, Unit::Times(readings.scale))?,
            Range::Disparity(readings) => {
                measured(readings, Unit::Over(camera.focal_x_px * camera.baseline_m / readings.scale))?
            }
            Range::Right(_) | Range::RightGrey(_) => {
                let pair =
                    pair(appearance, range).ok_or("a right image needs a left image of the same size")?;
                Depth::matched(pair, sensors.ignore.as_ref(), &camera, setting.lens, near_range_m, cpu)?
            }
        };
        let (pooling, scan) = Pooling::scan(&depth, sensors.ignore.as_ref(), mounting.quarter_turns(), cpu);
        Ok((Self::Image(depth, pooling), scan))
    }

    /// The kinds at the lens's size, and a fault if the camera sees none of the scan. Then lets the caller's
    /// `labels` override the scan's own kinds.
    pub fn spread(
        &self,
        kinds: &mut Raster<u8>,
        scan: &Scan,
        labels: Option<&Raster<u8>>,
        lens: &Lens,
    ) -> (Raster<'static, u8>, Option<String>) {
        match self {
            Self::Image(depth, pooling) => {
                let image = pooling.spread(kinds, scan, depth, lens.size);
                labels.iter().for_each(|labels| {
                    kinds.paint(&pooling.sampled(labels, scan, depth), scan.cpu, kind::overridden)
                });
                (image, None)
            }
            Self::Cloud => {
                let visible = cloud::visible(scan, kinds, lens);
                let image = cloud::spread(&visible, scan, kinds, lens);
                if let Some(labels) = labels.map(|labels| labels.borrowed().resized_on(scan.cpu, lens.size)) {
                    let kinds = kinds.pixels_mut();
                    visible.iter().for_each(|&(sample, pixel)| {
                        kinds[sample] = kind::overridden(kinds[sample], labels.pixels()[pixel])
                    });
                }
                let fault = "none of the cloud's points is in the camera's view; check camera_from_cloud";
                (image, visible.is_empty().then(|| fault.into()))
            }
        }
    }

    /// Why a stereo pair showed no ground, if the fault is in how it was sent. It costs a second matching.
    pub fn stereo_fault(
        &self,
        appearance: &Appearance,
        sensors: &Sensors,
        range: &Range,
        setting: &Setting,
        cpu: Cpu,
    ) -> Option<String> {
        let (Self::Image(depth, _), [left, right]) = (self, pair(appearance, range)?) else { return None };
        let [near, far] = depth.count_near_and_far();
        if 50 * near < far && 2 * far > depth.lens.size.0 * depth.lens.size.1 / 2 {
            return Some(
                "the right image shows no disparity: it seems to be the left image, sent twice".into(),
            );
        }
        let swapped =
            Depth::matched([right, left], None, &sensors.camera?, setting.lens, depth.near_range_m, cpu)
                .ok()?;
        let matches = |[near, far]: [usize; 2]| near + far;
        (2 * matches(swapped.count_near_and_far()) > 3 * matches([near, far])).then(|| {
            "the left and right images seem to be swapped: they match far better the other way round".into()
        })
    }
}

/// The depth that a frame's stereo pair is matched to, at the matcher's resolution. `None` if it has no pair to match.
pub fn stereo_depth_m(
    appearance: &Appearance,
    sensors: &Sensors,
    near_range_m: f32,
    cpu: Cpu,
) -> Option<Raster<'static, f32>> {
    let (pair, camera) = (pair(appearance, sensors.range.as_ref()?)?, sensors.camera?);
    let lens = Lens::new(&camera, appearance.size());
    let depth = Depth::matched(pair, sensors.ignore.as_ref(), &camera, &lens, near_range_m, cpu).ok()?;
    let (width, height) = depth.lens.size;
    let mut depths_m = vec![0.0; width * height];
    depths_m.chunks_exact_mut(width).enumerate().for_each(|(y, row)| depth.read(y, row));
    Some(Raster::new(width, height, depths_m))
}

fn pair<'a>(appearance: &'a Appearance, range: &'a Range) -> Option<[Picture<'a>; 2]> {
    let left = Picture::new(appearance.colour().filter(|left| Some(left.size()) == range.size())?);
    match range {
        Range::Right(right) => Some([left, Picture::new(right)]),
        Range::RightGrey(right) => Some([left, Picture::new(right)]),
        _ => None,
    }
}
