//! One image of depth, whether a sensor measured it or two cameras were matched.

use farfield_parallel::{Cpu, pick};
use farfield_raster::Raster;

use crate::scan::Quantum;
use crate::stereo::{self, MatchPlan, Picture};
use crate::{Camera, Lens, Readings, Samples, jpeg};

/// Depth in metres, converted as it is read. Zero is no reading.
pub struct Depth<'a> {
    samples: Samples<'a>,
    unit: Unit,
    pub lens: Lens,
    pub near_range_m: f32,
    pub quantum: Quantum,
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
        // Many drivers send the largest 16-bit value for no reading.
        pick((depth_m > 0.0) & (depth_m < f32::INFINITY) & (sample != 65_535.0), depth_m, 0.0)
    }
}

impl<'a> Depth<'a> {
    /// `view` is the lens at any size.
    pub fn measured(
        readings: &'a Readings,
        unit: Unit,
        view: &Lens,
        near_range_m: f32,
    ) -> Result<Self, String> {
        if readings.from_jpeg || jpeg::has_been_through(&readings.samples) {
            return Err(
                "the range image has been through JPEG, whose ripples pass for relief; send it raw or as PNG"
                    .into(),
            );
        }
        let samples = match &readings.samples {
            Samples::U16(samples) => Samples::U16(samples.borrowed()),
            Samples::F32(samples) => Samples::F32(samples.borrowed()),
        };
        let (width, height) = samples.size();
        // A prime number of probes, so that they do not line up in a few columns.
        let probes =
            (0..1021).map(|n| n * width * height / 1021).map(|at| samples.at(at % width, at / width));
        let probes: Vec<f32> = probes.filter(|sample| sample.is_finite() && *sample != 0.0).collect();
        // Some matchers write -1 for no match, so one negative value says nothing.
        let negative: Vec<f32> = probes.iter().copied().filter(|&sample| sample < 0.0).collect();
        if 10 * negative.len() > 9 * probes.len() && negative.iter().any(|&sample| sample != negative[0]) {
            return Err("the range readings are negative; flip their sign".into());
        }
        let quantum = match (probes.iter().all(|sample| sample.fract() == 0.0), unit) {
            (false, _) => Quantum::default(),
            (true, Unit::Times(scale)) => Quantum { fixed_m: scale.min(0.25), per_m: 0.0 },
            (true, Unit::Over(product)) => Quantum { fixed_m: 0.0, per_m: product.recip() },
        };
        Ok(Self {
            lens: view.resized(samples.size()),
            samples,
            unit,
            near_range_m,
            quantum,
            is_matched: false,
        })
    }

    pub fn matched(
        [left, right]: [Picture; 2],
        ignore: Option<&Raster<u8>>,
        camera: &Camera,
        view: &Lens,
        near_range_m: f32,
        cpu: Cpu,
    ) -> Result<Self, String> {
        let plan = MatchPlan::new(camera, near_range_m, view.size)
            .ok_or("the stereo images are too small or narrow to match")?;
        let mut matches = stereo::disparity(left, right, &plan, cpu);
        if let Some(ignore) = ignore {
            stereo::drop_around(&mut matches, ignore);
        }
        let focal_times_baseline = camera.focal_x_px * camera.baseline_m;
        Ok(Self {
            lens: view.resized(matches.size()),
            samples: Samples::U16(matches),
            unit: Unit::Over(focal_times_baseline / plan.scale()),
            near_range_m: near_range_m.min(focal_times_baseline / plan.least_px()),
            quantum: Quantum::default(),
            is_matched: true,
        })
    }

    /// How many readings there are within twenty near ranges, and beyond.
    pub fn count_near_and_far(&self) -> [usize; 2] {
        let (mut counts, mut row) = ([0; 2], vec![0.0; self.lens.size.0]);
        for y in 0..self.lens.size.1 {
            self.read(y, &mut row);
            row.iter()
                .filter(|&&depth_m| depth_m > 0.0)
                .for_each(|&depth_m| counts[usize::from(depth_m > 20.0 * self.near_range_m)] += 1);
        }
        counts
    }

    /// What one stands for, if the samples are whole numbers in proportion to depth.
    pub fn whole_unit_m(&self) -> Option<f32> {
        match (&self.samples, self.unit) {
            (Samples::U16(_), Unit::Times(scale)) if (scale * 65_535.0).is_normal() && scale > 0.0 => {
                Some(scale)
            }
            _ => None,
        }
    }

    /// Row `y` of such samples.
    #[inline(always)]
    pub fn read_whole(&self, y: usize, out: &mut [u16]) {
        if let Samples::U16(samples) = &self.samples {
            out.iter_mut()
                .zip(samples.row(y))
                .for_each(|(out, &sample)| *out = pick(sample == u16::MAX, 0, sample));
        }
    }

    /// Fills `depths_m` with row `y`.
    #[inline(always)]
    pub fn read(&self, y: usize, depths_m: &mut [f32]) {
        #[inline(always)]
        fn convert<T: Copy + Into<f32>>(samples: &[T], unit: Unit, depths_m: &mut [f32]) {
            let pixels = depths_m.iter_mut().zip(samples);
            // Two loops, or every pixel would pay for the division.
            match unit {
                Unit::Times(_) => pixels.for_each(|(depth_m, &sample)| *depth_m = unit.metres(sample.into())),
                Unit::Over(_) => pixels.for_each(|(depth_m, &sample)| *depth_m = unit.metres(sample.into())),
            }
        }
        match &self.samples {
            Samples::U16(samples) => convert(samples.row(y), self.unit, depths_m),
            Samples::F32(samples) => convert(samples.row(y), self.unit, depths_m),
        }
    }
}
