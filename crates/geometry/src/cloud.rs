//! A LiDAR's points: checked, sorted into a [`Scan`], and shown to the camera.

use std::borrow::Cow;

use farfield_check::{Invalid, within};
use farfield_parallel::Cpu;
use farfield_raster::{Raster, UNKNOWN};
use fearless_simd::dispatch;
use nalgebra::{Matrix3, Vector3};

use crate::polar::{turn, whole};
use crate::scan::{Quantum, Scan, Sensor};
use crate::site::Site;
use crate::{Footprint, Lens, Pose, kind};

#[derive(Clone, Debug)]
pub struct PointCloud<'a> {
    /// Each point starts with x, y and z in metres, as little-endian floats.
    pub data: Cow<'a, [u8]>,
    pub point_stride: usize,
    pub camera_from_cloud: Pose,
}

/// 0.45 degrees apart straight ahead, which is as fine as most LiDARs.
const COLUMNS: usize = 512;
/// Rows are this far apart in z / (|z| + distance on the level): a third of a degree at the horizon.
const ROW_STEP: f32 = 0.006;
/// From 28 degrees above the horizon to 70 below it.
const TOP: f32 = 0.35;
const ROWS: usize = 180;
/// Whatever is this close to a LiDAR, on the level, is its mast or its mount.
const MOUNT_M: f32 = 0.35;

impl PointCloud<'_> {
    /// Sixteen scans of a 128-line LiDAR.
    pub const MAX_POINTS: usize = 1 << 22;

    pub fn check(&self) -> Result<(), Invalid> {
        let (bytes, stride) = (self.data.len(), self.point_stride);
        within("point_stride", stride, 12..=1024)?;
        if bytes % stride != 0 {
            return Err(Invalid::new(
                "point_stride",
                format!("expected a divisor of the {bytes} bytes of data, but found {stride}"),
            ));
        }
        if bytes / stride > Self::MAX_POINTS {
            return Err(Invalid::new(
                "data",
                format!("expected at most {} points, but found {}", Self::MAX_POINTS, bytes / stride),
            ));
        }
        self.camera_from_cloud.check(100.0).map_err(|fault| fault.under("camera_from_cloud"))
    }

    pub fn len(&self) -> usize {
        self.data.len() / self.point_stride
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    #[inline(always)]
    fn point(&self, index: usize) -> Vector3<f32> {
        read(&self.data[index * self.point_stride..]).into()
    }

    /// Names a fault that the numbers themselves show.
    fn diagnose(&self) -> Result<(), String> {
        let mut random = fastrand::Rng::with_seed(0);
        let probes = (0..self.len().min(2048)).map(|_| self.point(random.u32(..self.len() as u32) as usize));
        let probes: Vec<_> =
            probes.filter(|point| point.sum().is_finite() && *point != Vector3::zeros()).collect();
        if probes.is_empty() {
            return Err(format!(
                "none of the cloud's {} points is a reading: they are NaN, infinite or zero",
                self.len()
            ));
        }
        let is_absurd = |value: &f32| *value != 0.0 && !(1e-20..1e7).contains(&value.abs());
        let absurd = probes.iter().filter(|point| point.iter().any(is_absurd)).count();
        // Outdoors, a scan is far wider than it is tall. A wrong stride deals each axis the same mixture.
        let sizes =
            probes.iter().map(|point| point.abs().map(|value| (value + 0.1).ln())).sum::<Vector3<f32>>()
                / probes.len() as f32;
        if 10 * absurd > probes.len() || (probes.len() > 1000 && sizes.max() - sizes.min() < 0.15) {
            return Err(format!(
                "the points are not x, y and z as 32-bit floats every {} bytes; check point_stride",
                self.point_stride
            ));
        }
        Ok(())
    }

    /// `site` is where the ground is expected. It gives the scan its upright, and places the robot's body.
    pub(crate) fn scan(
        &self,
        site: &Site,
        footprint: &Footprint,
        near_range_m: f32,
        cpu: Cpu,
    ) -> Result<Scan, String> {
        self.diagnose()?;
        let camera_from_cloud = self.camera_from_cloud.isometry().cast::<f32>();
        let (turning, mut viewpoint_m) =
            (*camera_from_cloud.rotation.to_rotation_matrix().matrix(), camera_from_cloud.translation.vector);
        let (site_from_cloud, origin_m) = (site.rotation * turning, site.point(&viewpoint_m));
        // A cloud that was moved into the robot's frame has its origin on the ground, from where nothing is seen.
        if origin_m.z < 0.2 * site.camera_m.z {
            viewpoint_m = Vector3::zeros();
        }
        // A LiDAR's lines are level in its own frame, which keeps each in a row of its own.
        let upright = if site_from_cloud.m33 > 0.9 { Matrix3::identity() } else { site_from_cloud };
        let offset_m = upright * turning.transpose() * (camera_from_cloud.translation.vector - viewpoint_m);
        let (half_length_m, half_width_m) = (footprint.length_m / 2.0, footprint.width_m / 2.0);

        const BATCH: usize = 256;
        // Each sample's least squared distance above its point's index, so that keeping the nearest needs no branch.
        let mut nearest = vec![u64::MAX; ROWS * COLUMNS + 1];
        let ([mut xs, mut ys, mut zs, mut squares], mut samples) = ([[0.0_f32; BATCH]; 4], [0; BATCH]);
        dispatch!(cpu.level, _ => for first in (0..self.len()).step_by(BATCH) {
            let count = BATCH.min(self.len() - first);
            for (n, bytes) in (0..BATCH).zip(self.data[first * self.point_stride..].chunks_exact(self.point_stride)) {
                [xs[n], ys[n], zs[n]] = read(bytes);
            }
            for n in 0..BATCH {
                let along = |turn: &Matrix3<f32>, shift: &Vector3<f32>, axis: usize| {
                    turn[(axis, 0)] * xs[n] + turn[(axis, 1)] * ys[n] + turn[(axis, 2)] * zs[n] + shift[axis]
                };
                let (x, y, z) = (along(&upright, &offset_m, 0), along(&upright, &offset_m, 1), along(&upright, &offset_m, 2));
                let level_m = (x * x + y * y).sqrt();
                let row = (TOP - z / (z.abs() + level_m)) * (1.0 / ROW_STEP);
                let is_body = (along(&site_from_cloud, &origin_m, 0).abs() < half_length_m)
                    & (along(&site_from_cloud, &origin_m, 1).abs() < half_width_m);
                let is_zero = (xs[n] == 0.0) & (ys[n] == 0.0) & (zs[n] == 0.0);
                // A NaN fails each comparison.
                let counts = (level_m > MOUNT_M) & (level_m < 1e9) & (row >= 0.0) & (row < ROWS as f32 - 0.01) & !is_body & !is_zero;
                let sample = whole(row).wrapping_mul(COLUMNS as u32).wrapping_add(whole(turn(x, y) * COLUMNS as f32) % COLUMNS as u32);
                (samples[n], squares[n]) = (if counts { sample } else { (ROWS * COLUMNS) as u32 }, level_m * level_m + z * z);
            }
            for (index, (&sample, &square)) in (first as u32..).zip(samples[..count].iter().zip(&squares)) {
                let held = &mut nearest[sample as usize];
                *held = (*held).min(u64::from(square.to_bits()) << 32 | u64::from(index));
            }
        });

        let has_readings = |row: &[u64; COLUMNS]| row.iter().any(|&held| held != u64::MAX);
        let rows = || nearest.as_chunks::<COLUMNS>().0.iter();
        let (first, last) = rows().position(has_readings).zip(rows().rposition(has_readings)).ok_or(
            "every point of the cloud lies on the robot itself; check its unit, camera_from_cloud and the footprint",
        )?;
        let [mut range_m, mut xs, mut ys, mut zs] = [(); 4].map(|()| vec![0.0; (last + 1 - first) * COLUMNS]);
        for (n, &held) in nearest[first * COLUMNS..(last + 1) * COLUMNS].iter().enumerate() {
            let (square, index) = (f32::from_bits((held >> 32) as u32), held as u32);
            if held != u64::MAX {
                range_m[n] = square.sqrt();
                [xs[n], ys[n], zs[n]] =
                    (turning * self.point(index as usize) + camera_from_cloud.translation.vector).into();
            }
        }
        let [range_m, xs, ys, zs] =
            [range_m, xs, ys, zs].map(|plane| Raster::new(COLUMNS, last + 1 - first, plane));
        Ok(Scan {
            row_fill: Scan::measure_row_fill(&range_m),
            range_m,
            points_m: [xs, ys, zs],
            viewpoint_m,
            near_range_m,
            step_rad: [std::f32::consts::TAU / COLUMNS as f32, ROW_STEP],
            sensor: Sensor::Sparse,
            quantum: Quantum::default(),
            cpu,
        })
    }
}

#[inline(always)]
fn read(point: &[u8]) -> [f32; 3] {
    let bytes = point[..12].as_chunks().0;
    [0, 1, 2].map(|axis| f32::from_le_bytes(bytes[axis]))
}

/// Each sample that the camera can see, with its pixel. A LiDAR that sits elsewhere sees behind things.
pub(crate) fn visible(scan: &Scan, kinds: &Raster<u8>, lens: &Lens) -> Vec<(usize, usize)> {
    let samples = scan.range_m.pixels().iter().enumerate().filter(|(_, range_m)| **range_m > 0.0);
    let mut in_view: Vec<_> =
        samples.filter_map(|(sample, _)| Some((sample, lens.pixel_of(&scan.point(sample))?))).collect();

    // A coarse depth buffer, in which each point of an obstacle fills the gap to its neighbours.
    let side_px = (lens.focal_px[0] * scan.step_rad[0] / 2.0).clamp(1.0, 64.0) as usize;
    let gap_rad = [scan.step_rad[0], scan.step_rad[1] / scan.density()];
    let reach =
        [0, 1].map(|axis| (gap_rad[axis] * lens.focal_px[axis] / side_px as f32).clamp(1.0, 12.0) as usize);
    let (columns, rows) = (lens.size.0.div_ceil(side_px), lens.size.1.div_ceil(side_px));
    let place = |pixel: usize| (pixel % lens.size.0 / side_px, pixel / lens.size.0 / side_px);
    let (mut nearest_m, depths_m) = (vec![f32::INFINITY; columns * rows], scan.points_m[2].pixels());
    for &(sample, pixel) in in_view.iter().filter(|(sample, _)| kind::is_not_ground(kinds.pixels()[*sample]))
    {
        let (x, y) = place(pixel);
        for y in y.saturating_sub(reach[1])..rows.min(y + reach[1] + 1) {
            let around =
                &mut nearest_m[y * columns..][x.saturating_sub(reach[0])..columns.min(x + reach[0] + 1)];
            around.iter_mut().for_each(|nearest_m| *nearest_m = nearest_m.min(depths_m[sample]));
        }
    }
    in_view.retain(|&(sample, pixel)| {
        let (x, y) = place(pixel);
        depths_m[sample] < 1.1 * nearest_m[y * columns + x] + 0.2
    });
    in_view
}

/// The kinds of the visible samples, each over the pixels that its own step of the scan covers.
pub(crate) fn spread(
    visible: &[(usize, usize)],
    scan: &Scan,
    kinds: &Raster<u8>,
    lens: &Lens,
) -> Raster<'static, u8> {
    let (width, height) = lens.size;
    let reach = [0, 1].map(|axis| (0.5 * scan.step_rad[axis] * lens.focal_px[axis]).min(16.0) as usize);
    let mut image = vec![UNKNOWN; width * height];
    for &(sample, pixel) in visible.iter().filter(|(sample, _)| kinds.pixels()[*sample] != UNKNOWN) {
        let (x, y) = (pixel % width, pixel / width);
        for y in y.saturating_sub(reach[1])..height.min(y + reach[1] + 1) {
            image[y * width..][x.saturating_sub(reach[0])..width.min(x + reach[0] + 1)]
                .fill(kinds.pixels()[sample]);
        }
    }
    Raster::new(width, height, image)
}
