//! Any range sensor's readings as one organised point cloud, which is all that the later steps know.

use farfield_parallel::Cpu;
use farfield_raster::Raster;
use nalgebra::Vector3;

use crate::polar::BEARINGS;

/// Readings count for something out to this many near ranges: a standing thing is then not ground.
pub const REACH: f32 = 1.5;

/// Each column lies on about one bearing from the sensor, with its highest ray in row 0.
pub struct Scan {
    /// What the near range is compared with: depth for an image, and distance for a cloud. Zero is no reading.
    pub range_m: Raster<'static, f32>,
    /// In the camera's frame, and zero where there is no reading.
    pub points_m: [Raster<'static, f32>; 3],
    /// Where the rays start, in the camera's frame.
    pub viewpoint_m: Vector3<f32>,
    pub near_range_m: f32,
    /// The angles between columns and between rows, in the middle.
    pub step_rad: [f32; 2],
    /// The share of each row that has readings when nothing has gone wrong.
    pub row_fill: Vec<f32>,
    pub sensor: Sensor,
    pub quantum: Quantum,
    pub cpu: Cpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensor {
    /// Dense depth or disparity.
    Depth,
    /// Farfield's own stereo matcher.
    Matcher,
    /// A LiDAR's returns, as a cloud or in an image.
    Sparse,
}

/// The step between ranges that whole-numbered samples can tell apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantum {
    pub fixed_m: f32,
    /// For each square metre of range, as with disparity.
    pub per_m: f32,
}

impl Quantum {
    #[inline(always)]
    pub fn at(self, range_m: f32) -> f32 {
        self.fixed_m + self.per_m * range_m * range_m
    }
}

impl Scan {
    pub fn size(&self) -> (usize, usize) {
        self.range_m.size()
    }

    #[inline(always)]
    pub fn point(&self, sample: usize) -> Vector3<f32> {
        self.points_m.each_ref().map(|plane| plane.pixels()[sample]).into()
    }

    /// A dense image has several columns on each polar bearing, so the ground needs only some of them.
    pub fn column_step(&self) -> usize {
        let has_several = match self.sensor {
            // So has a cloud that goes all the way round, if its columns are full enough to stand alone.
            Sensor::Sparse => self.size().0 >= 2 * BEARINGS && self.density() > 0.35,
            Sensor::Depth | Sensor::Matcher => self.step_rad[0] <= 0.006,
        };
        1 + usize::from(has_several)
    }

    /// The share of samples that have a reading, where the sensor sees anything.
    pub fn density(&self) -> f32 {
        let has_readings = |fill: &f32| *fill > 0.0;
        let rows =
            self.row_fill.iter().position(has_readings).zip(self.row_fill.iter().rposition(has_readings));
        rows.map_or(1.0, |(first, last)| self.row_fill.iter().sum::<f32>() / (last + 1 - first) as f32)
    }

    /// For a sparse sensor, whose empty rows are the gaps between its lines.
    pub fn measure_row_fill(range_m: &Raster<f32>) -> Vec<f32> {
        let width = range_m.width();
        let mut is_used = vec![false; width];
        let count = |row: &[f32]| {
            is_used.iter_mut().zip(row).for_each(|(is_used, &range_m)| *is_used |= range_m > 0.0);
            row.iter().filter(|&&range_m| range_m > 0.0).count()
        };
        let counts: Vec<usize> = range_m.pixels().chunks_exact(width).map(count).collect();
        let columns = is_used.iter().filter(|&&is_used| is_used).count().max(1);
        counts.iter().map(|&count| count as f32 / columns as f32).collect()
    }
}

#[cfg(test)]
impl Scan {
    /// Bumps, pits and missing readings, seen from a metre up.
    pub fn of_rough_ground(
        (width, height): (usize, usize),
        random: &mut fastrand::Rng,
    ) -> (Self, crate::placed::Placed) {
        let step_rad = [1.0 / width as f32, 0.5 / height as f32];
        let down = |y: usize| 0.05 + y as f32 * step_rad[1];
        let range_m = Raster::from_fn(width, height, |_, y| {
            [0.0, 0.0, 0.85, 1.4].get(random.usize(..30)).unwrap_or(&1.0) * (1.0 + 0.02 * random.f32())
                / down(y)
        });
        let xs = Raster::from_fn(width, height, |x, y| range_m.at(x, y) * (x as f32 * step_rad[0] - 0.5));
        let ys = Raster::from_fn(width, height, |x, y| range_m.at(x, y) * down(y));
        let scan = Self {
            points_m: [xs, ys, range_m.clone()],
            range_m,
            viewpoint_m: Vector3::zeros(),
            near_range_m: 10.0,
            step_rad,
            row_fill: vec![1.0; height],
            sensor: Sensor::Depth,
            quantum: Quantum { fixed_m: 0.001, per_m: 0.0005 },
            cpu: Cpu::best(),
        };
        let site = crate::Site::new(&crate::Plane::LEVEL, &Default::default(), None);
        let placed = crate::placed::Placed::new(&scan, &site, 0.5);
        (scan, placed)
    }
}
