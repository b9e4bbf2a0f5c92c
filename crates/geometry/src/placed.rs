//! A scan's readings in the site's frame, with the height of the step that each stands on.

use std::ops::Range;

use farfield_parallel::{at_least, at_most, pick, replace_if};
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
    rows: Vec<Row>,
}

/// The part of a row outside which it has no readings. The sky often leaves half of a scan empty.
#[derive(Clone)]
pub struct Row {
    pub columns: Range<usize>,
    pub samples: Range<usize>,
}

impl Row {
    #[inline(always)]
    fn of(y: usize, ranges_m: &[f32]) -> Option<Self> {
        /// A whole number of vectors.
        const RUN: usize = 16;
        let has_any = |run: &[f32]| run.iter().fold(0, |any, range_m| any | range_m.to_bits()) != 0;
        let (first, last) =
            (ranges_m.chunks(RUN).position(has_any)?, ranges_m.chunks(RUN).rposition(has_any)?);
        let (columns, start) = (first * RUN..ranges_m.len().min((last + 1) * RUN), y * ranges_m.len());
        Some(Self { samples: start + columns.start..start + columns.end, columns })
    }
}

/// For no reading, or one out of reach.
pub const NOWHERE: u32 = u32::MAX;

impl Placed {
    /// `steepest` is in metres of rise for each metre.
    pub fn new(scan: &Scan, site: &Site, steepest: f32) -> Self {
        let (samples, viewpoint_m) = (scan.range_m.pixels().len(), site.point(&scan.viewpoint_m));
        let [x_m, y_m, distance_m, z_m, step_m] = [(); 5].map(|()| vec![0.0; samples]);
        let rows = scan
            .range_m
            .pixels()
            .chunks_exact(scan.size().0)
            .enumerate()
            .filter_map(|(y, row)| Row::of(y, row))
            .collect();
        let mut placed =
            Self { viewpoint_m, x_m, y_m, distance_m, z_m, step_m, cells: vec![NOWHERE; samples], rows };
        dispatch!(scan.cpu.level, _ => {
            placed.transform(scan, site);
            placed.measure_steps(scan, steepest);
        });
        placed
    }

    /// From the top down.
    #[inline(always)]
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = Row> {
        self.rows.iter().cloned()
    }

    #[inline(always)]
    pub fn place(&self, sample: usize) -> Vector2<f32> {
        Vector2::new(self.x_m[sample], self.y_m[sample])
    }

    #[inline(always)]
    fn transform(&mut self, scan: &Scan, site: &Site) {
        let (turn, reach_m) = (site.rotation, REACH * scan.near_range_m);
        let shift = site.camera_m - self.viewpoint_m.xy().push(0.0);
        for Row { samples, .. } in &self.rows {
            let [xs, ys, zs] = scan.points_m.each_ref().map(|plane| &plane.pixels()[samples.clone()]);
            for (axis, out) in [&mut self.x_m, &mut self.y_m, &mut self.z_m].into_iter().enumerate() {
                let (a, b, c, d) = (turn[(axis, 0)], turn[(axis, 1)], turn[(axis, 2)], shift[axis]);
                for (out, ((x, y), z)) in out[samples.clone()].iter_mut().zip(xs.iter().zip(ys).zip(zs)) {
                    *out = a * x + b * y + c * z + d;
                }
            }
            let [xs, ys, ranges_m] =
                [&self.x_m, &self.y_m, scan.range_m.pixels()].map(|plane| &plane[samples.clone()]);
            let out = self.cells[samples.clone()].iter_mut().zip(&mut self.distance_m[samples.clone()]);
            for ((cell, distance_m), ((&x, &y), &range_m)) in out.zip(xs.iter().zip(ys).zip(ranges_m)) {
                *distance_m = (x * x + y * y).sqrt();
                let in_reach = (range_m > 0.0) & (range_m <= reach_m) & (*distance_m < FURTHEST_M);
                *cell = pick(in_reach, polar::cell(x, y, at_most(*distance_m, FURTHEST_M)), NOWHERE);
            }
        }
    }

    /// Each column, from the bottom up, keeps the last reading that lay flat, and a cone that rises from it.
    #[inline(always)]
    fn measure_steps(&mut self, scan: &Scan, steepest: f32) {
        let (width, eye_m, quantum) = (scan.size().0, self.viewpoint_m.z, scan.quantum);
        let [mut last_x, mut last_y, mut last_distance, mut last_z] =
            [0.0, 0.0, 0.0, f32::MAX].map(|value| vec![value; width]);
        for Row { columns, samples } in self.rows.iter().rev() {
            let n = samples.len();
            let [xs, ys, distances, zs] =
                [&self.x_m, &self.y_m, &self.distance_m, &self.z_m].map(|plane| &plane[samples.start..][..n]);
            let (cells, steps) = (&self.cells[samples.start..][..n], &mut self.step_m[samples.start..][..n]);
            let (last_x, last_y) = (&mut last_x[columns.start..][..n], &mut last_y[columns.start..][..n]);
            let (last_distance, last_z) =
                (&mut last_distance[columns.start..][..n], &mut last_z[columns.start..][..n]);
            for x in 0..n {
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
                steps[x] = at_least(step, 0.0);
                replace_if(lies, &mut last_x[x], xs[x]);
                replace_if(lies, &mut last_y[x], ys[x]);
                replace_if(lies, &mut last_distance[x], distances[x]);
                replace_if(lies, &mut last_z[x], zs[x]);
            }
        }
    }
}
