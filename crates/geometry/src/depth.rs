//! One reading of depth, whatever the sensor.

use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Raster};

use super::camera::Pinhole;
use super::stereo::{self, MatchPlan, Picture};
use super::{Camera, Params, Range, Readings, Samples, jpeg};

/// Depth in metres, converted as it is read. Zero is no reading.
#[derive(Clone, Debug)]
pub struct Depth<'a> {
    pub samples: Samples<'a>,
    pub unit: Unit,
    pub pinhole: Pinhole,
    pub near_range_m: f32,
    /// From our own stereo matcher.
    pub is_matched: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Unit {
    /// Metres are a sample times this.
    Times(f32),
    /// Metres are this over a sample.
    Over(f32),
}

impl Unit {
    #[inline(always)]
    fn metres(self, sample: f32) -> f32 {
        let depth_m = match self {
            Self::Times(scale) => scale * sample,
            Self::Over(product) => product / sample,
        };
        if depth_m > 0.0 && depth_m < f32::INFINITY { depth_m } else { 0.0 }
    }
}

impl<'a> Depth<'a> {
    pub fn of(
        range: &'a Range,
        appearance: &Appearance,
        ignore: Option<&Raster<u8>>,
        camera: &Camera,
        params: &Params,
        cpu: Cpu,
    ) -> Result<Self, String> {
        let near_range_m = camera.near_range_m.unwrap_or(params.near_range_m);
        let view = match appearance {
            Appearance::Colour(image) => Pinhole::new(camera, image.size()),
            Appearance::Features(_) => Pinhole::new(camera, range.size()),
        };
        let borrowed = |readings: &'a Readings, unit| {
            if readings.from_jpeg || jpeg::has_been_through(&readings.samples) {
                return Err("the range image has been through JPEG, whose ripples pass for relief; send it raw or as PNG"
                        .into());
            }
            let samples = match &readings.samples {
                Samples::U16(samples) => Samples::U16(samples.borrowed()),
                Samples::F32(samples) => Samples::F32(samples.borrowed()),
            };
            Ok(Self { pinhole: view.resized(samples.size()), samples, unit, near_range_m, is_matched: false })
        };
        let focal_times_baseline = camera.focal_x_px * camera.baseline_m;
        let matched = |right: Picture| {
            let left = match appearance {
                Appearance::Colour(left) if left.size() == range.size() => Picture::new(left),
                _ => return Err("a right image needs a left image of the same size".into()),
            };
            let plan = MatchPlan::new(camera, near_range_m, range.size())
                .ok_or("the stereo images are too small or narrow to match")?;
            let mut matches = stereo::disparity(left, right, &plan, cpu);
            if let Some(ignore) = ignore {
                stereo::drop_around(&mut matches, ignore);
            }
            Ok(Self {
                pinhole: view.resized(matches.size()),
                samples: Samples::U16(matches),
                unit: Unit::Over(focal_times_baseline / plan.scale()),
                near_range_m: near_range_m.min(focal_times_baseline / plan.least_px()),
                is_matched: true,
            })
        };
        match range {
            Range::Depth(readings) => borrowed(readings, Unit::Times(readings.scale)),
            Range::Disparity(readings) => {
                borrowed(readings, Unit::Over(focal_times_baseline / readings.scale))
            }
            Range::Right(right) => matched(Picture::new(right)),
            Range::RightGrey(right) => matched(Picture::new(right)),
        }
    }

    #[inline]
    pub fn at(&self, x: usize, y: usize) -> f32 {
        self.unit.metres(self.samples.at(x, y))
    }

    /// Whether this pixel is in one of the matcher's mistakes: a patch that seems close, but is too
    /// small for anything that close, since its surface goes on in no direction.
    pub fn is_mismatch(&self, x: usize, y: usize) -> bool {
        const LEAST_SIZE_M: f32 = 0.12;
        if !self.is_matched {
            return false;
        }
        let (depth_m, (width, height)) = (self.at(x, y), self.pinhole.size);
        let step = (LEAST_SIZE_M * self.pinhole.focal_px[0] / depth_m).min(height as f32 / 8.0) as usize;
        let around = [(x.wrapping_sub(step), y), (x + step, y), (x, y.wrapping_sub(step)), (x, y + step)];
        !around
            .iter()
            .any(|&(x, y)| x < width && y < height && (self.at(x, y) - depth_m).abs() < 0.1 * depth_m)
    }

    /// Fills `depths_m` from pixel (`x`, `y`) on, as far as the row's end.
    #[inline(always)]
    pub fn read(&self, x: usize, y: usize, depths_m: &mut [f32]) {
        #[inline(always)]
        fn convert<T: Copy + Into<f32>>(samples: &[T], unit: Unit, depths_m: &mut [f32]) {
            for (depth_m, &sample) in depths_m.iter_mut().zip(samples) {
                *depth_m = unit.metres(sample.into());
            }
        }
        match &self.samples {
            Samples::U16(samples) => convert(&samples.row(y)[x..], self.unit, depths_m),
            Samples::F32(samples) => convert(&samples.row(y)[x..], self.unit, depths_m),
        }
    }
}
