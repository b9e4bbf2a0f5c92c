//! A scan's readings in the site's frame, with the height of the step that each stands on.

use fearless_simd::dispatch;
use nalgebra::{Vector2, Vector3};

use crate::polar;
use crate::scan::{REACH, Scan};
use crate::site::Site;

/// No reading further than this is placed. It bounds the polar grid.
pub const FURTHEST_M: f32 = 150.0;

/// No face comes back toward the sensor by more than this share of its distance.
const OVERHANG: f32 = 0.15;

/// Planes of the scan's size.
pub struct Placed {
    /// Where the rays start.
    pub viewpoint_m: Vector3<f32>,
    /// From the viewpoint.
    pub x_m: Vec<f32>,
    pub y_m: Vec<f32>,
    pub distance_m: Vec<f32>,
    pub z_m: Vec<f32>,
    /// How far a reading stands above the steepest slope that could lead to it from those before it in its column.
    pub step_m: Vec<f32>,
    /// Its polar cell, or [`NOWHERE`].
    pub cells: Vec<u32>,
}

/// For no reading, or one out of reach.
pub const NOWHERE: u32 = u32::MAX;

impl Placed {
    /// `steepest` is in metres of rise for each metre.
    pub fn new(scan: &Scan, site: &Site, steepest: f32) -> Self {
        let (samples, viewpoint_m) = (scan.range_m.pixels().len(), site.point(&scan.viewpoint_m));
        let [x_m, y_m, distance_m, z_m, step_m] = [(); 5].map(|()| vec![0.0; samples]);
        let mut placed = Self { viewpoint_m, x_m, y_m, distance_m, z_m, step_m, cells: vec![0; samples] };
        dispatch!(scan.cpu.level, _ => {
            placed.transform(scan, site);
            placed.measure_steps(scan, steepest);
        });
        placed
    }

    #[inline(always)]
    pub fn place(&self, sample: usize) -> Vector2<f32> {
        Vector2::new(self.x_m[sample], self.y_m[sample])
    }

    #[inline(always)]
    fn transform(&mut self, scan: &Scan, site: &Site) {
        let (n, turn, reach_m) = (self.cells.len(), site.rotation, REACH * scan.near_range_m);
        let shift = site.camera_m - self.viewpoint_m.xy().push(0.0);
        let [xs, ys, zs] = scan.points_m.each_ref().map(|plane| &plane.pixels()[..n]);
        for (axis, out) in [&mut self.x_m, &mut self.y_m, &mut self.z_m].into_iter().enumerate() {
            let (a, b, c, d) = (turn[(axis, 0)], turn[(axis, 1)], turn[(axis, 2)], shift[axis]);
            for (out, ((x, y), z)) in out.iter_mut().zip(xs.iter().zip(ys).zip(zs)) {
                *out = a * x + b * y + c * z + d;
            }
        }
        let places = self.x_m.iter().zip(&self.y_m).zip(scan.range_m.pixels());
        for ((cell, distance_m), ((&x, &y), &range_m)) in
            self.cells.iter_mut().zip(&mut self.distance_m).zip(places)
        {
            *distance_m = (x * x + y * y).sqrt();
            let in_reach = (range_m > 0.0) & (range_m <= reach_m) & (*distance_m < FURTHEST_M);
            *cell = if in_reach { polar::cell(x, y, (*distance_m).min(FURTHEST_M)) } else { NOWHERE };
        }
    }

    /// Each column, from the bottom up, keeps the last reading that lay flat, and a cone that rises from it.
    #[inline(always)]
    fn measure_steps(&mut self, scan: &Scan, steepest: f32) {
        let ((width, height), eye_m, quantum) = (scan.size(), self.viewpoint_m.z, scan.quantum);
        let [mut last_x, mut last_y, mut last_distance, mut last_z] =
            [0.0, 0.0, 0.0, f32::MAX].map(|value| vec![value; width]);
        for row in (0..height).rev().map(|y| y * width..(y + 1) * width) {
            let [xs, ys, distances, zs] =
                [&self.x_m, &self.y_m, &self.distance_m, &self.z_m].map(|plane| &plane[row.clone()][..width]);
            let (cells, steps) = (&self.cells[row.clone()][..width], &mut self.step_m[row][..width]);
            let (last_x, last_y) = (&mut last_x[..width], &mut last_y[..width]);
            let (last_distance, last_z) = (&mut last_distance[..width], &mut last_z[..width]);
            for x in 0..width {
                let (dx, dy, outward) =
                    (xs[x] - last_x[x], ys[x] - last_y[x], distances[x] - last_distance[x]);
                // Noise moves a wall's readings in and out, so only moving out earns a rise, unless the ray is steep.
                // A longer way back than any overhang shows that the cone stood on a stray reading.
                let inward = if (outward < 0.0) & (distances[x] > eye_m - zs[x]) { -outward } else { 0.0 };
                let inward = if inward < OVERHANG * distances[x] { inward } else { 0.0 };
                let run = (dx * dx + dy * dy - inward * inward).abs().sqrt() + quantum.at(distances[x]);
                let rise = zs[x] - last_z[x];
                let step = rise - steepest * run;
                let lies = (rise <= steepest * (run - quantum.at(distances[x]))) & (cells[x] != NOWHERE);
                steps[x] = if step > 0.0 { step } else { 0.0 };
                last_x[x] = if lies { xs[x] } else { last_x[x] };
                last_y[x] = if lies { ys[x] } else { last_y[x] };
                last_distance[x] = if lies { distances[x] } else { last_distance[x] };
                last_z[x] = if lies { zs[x] } else { last_z[x] };
            }
        }
    }
}
