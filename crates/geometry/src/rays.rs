//! Where a frame's rays went above the ground. Seeing the ground under a bar does not show that the bar has gone.

use std::cell::OnceCell;

use nalgebra::Vector2;

use crate::scan::Sensor;
use crate::segmentation::Segmentation;
use crate::{Lens, Measured, polar};

/// About the noise of a measured height.
const LEAST_TOLERANCE_M: f32 = 0.03;

pub struct Rays<'a> {
    measured: &'a Measured,
    lens: &'a Lens,
    lines: OnceCell<Lines>,
}

/// Of a sparse scan, each taken from one reading.
struct Lines {
    column_bearings: Vec<Option<u32>>,
    row_slopes: Vec<Option<f32>>,
}

impl<'a> Rays<'a> {
    pub fn new(measured: &'a Measured, lens: &'a Lens) -> Self {
        Self { measured, lens, lines: OnceCell::new() }
    }

    /// Whether one would have struck something that spans these heights above a place in the site's frame.
    pub fn pass_through(&self, place_m: Vector2<f32>, [low_m, high_m]: [f32; 2]) -> bool {
        let Segmentation { site, placed, surface, .. } = &self.measured.ground;
        let ray_m = place_m - placed.viewpoint_m.xy();
        let (distance_m, scan) = (ray_m.norm(), &self.measured.scan);
        let cell = polar::cell(ray_m.x, ray_m.y, distance_m) as usize;
        let Some(surface) = surface.as_ref().filter(|surface| cell < surface.patches.len()) else {
            return false;
        };
        let z_m = surface.z_at(cell, distance_m) + low_m.midpoint(high_m);
        if scan.sensor != Sensor::Sparse {
            return self.lens.pixel_of(&site.rotation.tr_mul(&(place_m.push(z_m) - site.camera_m))).is_some();
        }

        // Only the middle half counts, since a ray that grazes an edge may miss it.
        let tolerance_m = LEAST_TOLERANCE_M.max((high_m - low_m) / 4.0);
        let is_through = |slope: f32| (placed.viewpoint_m.z + slope * distance_m - z_m).abs() < tolerance_m;
        let (lines, width) = (self.lines.get_or_init(|| self.find_lines()), scan.size().0);
        let bearing = Some(polar::bearing(ray_m.x, ray_m.y));
        (0..width).filter(|&x| lines.column_bearings[x] == bearing).any(|x| {
            (x..).step_by(width).zip(&lines.row_slopes).any(|(sample, row_slope)| match self.slope(sample) {
                Some(slope) => placed.distance_m[sample] > distance_m && is_through(slope),
                // A ray into the sky gives no reading, but the rest of its row shows where it went.
                None => row_slope.is_some_and(|slope| slope > 0.0 && is_through(slope)),
            })
        })
    }

    /// `None` for no reading.
    fn slope(&self, sample: usize) -> Option<f32> {
        let placed = &self.measured.ground.placed;
        (self.measured.scan.range_m.pixels()[sample] > 0.0)
            .then(|| (placed.z_m[sample] - placed.viewpoint_m.z) / placed.distance_m[sample])
    }

    fn find_lines(&self) -> Lines {
        let ((width, height), placed) = (self.measured.scan.size(), &self.measured.ground.placed);
        let bearing = |x: usize| {
            let sample = (0..height).map(|y| y * width + x).find(|&sample| self.slope(sample).is_some())?;
            Some(polar::bearing(placed.x_m[sample], placed.y_m[sample]))
        };
        let slope = |y: usize| (y * width..(y + 1) * width).find_map(|sample| self.slope(sample));
        Lines {
            column_bearings: (0..width).map(bearing).collect(),
            row_slopes: (0..height).map(slope).collect(),
        }
    }
}
