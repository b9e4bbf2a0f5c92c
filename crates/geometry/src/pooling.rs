//! From an image of depth to a [`Scan`] of a size that does not depend on the camera's, and back.
//!
//! Each block of pixels keeps its nearest reading, so that a rope or a wire survives.

use farfield_parallel::Cpu;
use farfield_raster::{Raster, UNKNOWN};
use fearless_simd::dispatch;

use crate::depth::Depth;
use crate::scan::{Scan, Sensor};

/// The most columns and rows of a scan. Rows are the more precious, as distance crowds them together.
const MOST_SAMPLES: [usize; 2] = [160, 240];
/// For a matcher's or a LiDAR's image, whose specks are told by counting readings.
const MOST_MATCHES: [usize; 2] = [320, 240];
/// Readings within this share of each other are on one surface. Noise is less, even at the near range.
const SAME_SURFACE: f32 = 0.06;
/// A pixel takes its block's kind if its own depth is within this share of the block's.
const SAME_BLOCK: f32 = 0.15;
/// An image with readings in less than this share of its pixels holds a LiDAR's returns.
const SPARSE: f32 = 0.25;

/// How an image was cut into blocks.
pub struct Pooling {
    block_px: [usize; 2],
    quarter_turns: usize,
}

impl Pooling {
    pub fn scan(depth: &Depth, ignore: Option<&Raster<u8>>, quarter_turns: usize, cpu: Cpu) -> (Self, Scan) {
        let (width, height) = depth.lens.size;
        let density = if depth.is_matched { 1.0 } else { dispatch!(cpu.level, _ => density(depth)) };
        let is_sparse = density < SPARSE;
        let (across, down) = (quarter_turns % 2, 1 - quarter_turns % 2);
        let most = if depth.is_matched || is_sparse { MOST_MATCHES } else { MOST_SAMPLES };
        let mut block_px = [width.div_ceil(most[across]), height.div_ceil(most[down])];
        if is_sparse {
            // Wide enough that a column has a reading every few rows.
            block_px[across] = (block_px[across] * (0.5 / density.sqrt()).ceil().min(16.0) as usize).max(2);
        }
        let size = (width.div_ceil(block_px[0]), height.div_ceil(block_px[1]));
        let ignore = ignore.map(|mask| mask.borrowed().resized_on(cpu, depth.lens.size));
        let range_m = Raster::from_bands(size.0, size.1, cpu, |rows, band: &mut [f32]| {
            dispatch!(cpu.level, _ => pool(depth, ignore.as_ref(), !is_sparse, block_px, rows.start, band));
        });

        let lens = depth.lens.scaled(block_px.map(|side| (side as f32).recip()), size);
        let [mut xs, mut ys, mut range_m] = [range_m.clone(), range_m.clone(), range_m];
        let ray_xs: Vec<f32> = (0..size.0).map(|x| lens.ray(x as f32, 0.0).x).collect();
        let rows = xs.pixels_mut().chunks_exact_mut(size.0).zip(ys.pixels_mut().chunks_exact_mut(size.0));
        dispatch!(cpu.level, _ => for (y, ((xs, ys), zs)) in rows.zip(range_m.pixels_mut().chunks_exact_mut(size.0)).enumerate() {
            if lens.is_pinhole() {
                let ray_y = lens.ray(0.0, y as f32).y;
                xs.iter_mut().zip(&ray_xs).for_each(|(x, ray_x)| *x *= ray_x);
                ys.iter_mut().for_each(|y| *y *= ray_y);
                continue;
            }
            for (x, z) in zs.iter_mut().enumerate().filter(|(_, z)| **z > 0.0) {
                let point = lens.ray(x as f32, y as f32) * *z;
                [xs[x], ys[x], *z] = if point.x.is_nan() { [0.0; 3] } else { point.into() };
            }
        });

        let [xs, ys, range_m] = [xs, ys, range_m].map(|plane| plane.turned(quarter_turns));
        let scan = Scan {
            points_m: [xs, ys, range_m.clone()],
            viewpoint_m: Default::default(),
            near_range_m: depth.near_range_m,
            step_rad: [across, down].map(|axis| lens.focal_px[axis].recip()),
            row_fill: if is_sparse { Scan::measure_row_fill(&range_m) } else { vec![1.0; range_m.height()] },
            sensor: [[Sensor::Depth, Sensor::Matcher][usize::from(depth.is_matched)], Sensor::Sparse]
                [usize::from(is_sparse)],
            quantum: depth.quantum,
            range_m,
            cpu,
        };
        (Self { block_px, quarter_turns }, scan)
    }

    /// A raster of the image's size, as the scan has it: each block takes the pixel whose reading it kept.
    pub fn sampled(&self, raster: &Raster<u8>, scan: &Scan, depth: &Depth) -> Raster<'static, u8> {
        let ((width, height), [across, down]) = (depth.lens.size, self.block_px);
        let (raster, range_m) = (
            raster.borrowed().resized(width, height),
            scan.range_m.borrowed().turned(4 - self.quarter_turns),
        );
        let (mut blocks, mut depths_m) = (range_m.map(|_| UNKNOWN), vec![0.0; width]);
        for y in 0..height {
            depth.read(y, &mut depths_m);
            let pixels = depths_m.chunks(across).zip(raster.row(y).chunks(across));
            let row = blocks.pixels_mut()[y / down * range_m.width()..].iter_mut().zip(range_m.row(y / down));
            for ((block, kept_m), (depths_m, values)) in row.zip(pixels) {
                *block = depths_m.iter().position(|own_m| own_m == kept_m).map_or(*block, |x| values[x]);
            }
        }
        blocks.turned(self.quarter_turns)
    }

    /// Each pixel's kind. One with no reading, or another than its block's, has none.
    pub fn spread(&self, kinds: &Raster<u8>, scan: &Scan, depth: &Depth) -> Raster<'static, u8> {
        let ((width, height), [across, down], back) =
            (depth.lens.size, self.block_px, 4 - self.quarter_turns);
        let (kinds, range_m) = (kinds.borrowed().turned(back), scan.range_m.borrowed().turned(back));
        Raster::from_bands(width, height, scan.cpu, |rows, band: &mut [u8]| {
            let (mut depths_m, mut block_m, mut block_kinds, mut held) =
                (vec![0.0; width], vec![0.0; width], vec![0; width], None);
            dispatch!(scan.cpu.level, _ => for (y, out) in rows.zip(band.chunks_exact_mut(width)) {
                if kinds.row(y / down).iter().fold(0, |any, kind| any | kind) == UNKNOWN {
                    continue;
                }
                if held.replace(y / down) != Some(y / down) {
                    repeat(kinds.row(y / down), across, &mut block_kinds);
                    repeat(range_m.row(y / down), across, &mut block_m);
                }
                depth.read(y, &mut depths_m);
                for (((out, &kind), &own_m), &block_m) in out.iter_mut().zip(&block_kinds).zip(&depths_m).zip(&block_m) {
                    *out = if (own_m - block_m).abs() < SAME_BLOCK * block_m { kind } else { UNKNOWN };
                }
            });
        })
    }
}

#[inline(always)]
fn repeat<T: Copy>(values: &[T], times: usize, out: &mut [T]) {
    match times {
        1 => out.copy_from_slice(values),
        4 if out.len().is_multiple_of(4) => {
            out.as_chunks_mut().0.iter_mut().zip(values).for_each(|(out, &value)| *out = [value; 4])
        }
        _ => {
            // Each pass has one stride, which is quicker than filling many short runs.
            for first in 0..times.min(out.len()) {
                out[first..].iter_mut().step_by(times).zip(values).for_each(|(out, &value)| *out = value);
            }
        }
    }
}

/// The share of pixels with a reading, in the tiles of the image that have any.
#[inline(always)]
fn density(depth: &Depth) -> f32 {
    const TILES: usize = 8;
    const ROWS_A_TILE: usize = 7;
    let (width, height) = depth.lens.size;
    let (mut row, mut counts) = (vec![0.0; width], [[0; TILES]; TILES]);
    let mut random = fastrand::Rng::with_seed(0);
    for probe in 0..TILES * ROWS_A_TILE {
        // At uneven steps, which cannot keep time with a LiDAR's lines.
        depth.read((probe * height + random.u32(..height as u32) as usize) / (TILES * ROWS_A_TILE), &mut row);
        for (count, part) in counts[probe / ROWS_A_TILE].iter_mut().zip(row.chunks(width.div_ceil(TILES))) {
            *count += part.iter().filter(|&&depth_m| depth_m > 0.0).count();
        }
    }
    let mut counts: Vec<usize> = counts.as_flattened().iter().copied().filter(|&count| count > 0).collect();
    counts.sort_unstable();
    counts
        .get(counts.len() * 3 / 4)
        .map_or(1.0, |&count| count as f32 / (ROWS_A_TILE * width.div_ceil(TILES)) as f32)
}

/// With `drop_strays`, a reading counts only if a neighbour agrees with it, and it does not fly between two surfaces.
#[inline(always)]
fn pool(
    depth: &Depth,
    ignore: Option<&Raster<u8>>,
    drop_strays: bool,
    [across, down]: [usize; 2],
    first: usize,
    out: &mut [f32],
) {
    let (width, height) = depth.lens.size;
    let [mut above, mut here, mut below] = [(); 3].map(|()| vec![0.0; width + 2]);
    let read = |y: usize, row: &mut [f32]| match y < height {
        true => depth.read(y, &mut row[1..=width]),
        false => row.fill(0.0),
    };
    read((first * down).wrapping_sub(1), &mut here);
    read(first * down, &mut below);
    let (mut nearest_m, unmasked) = (vec![0.0; width.next_multiple_of(across)], vec![0; width]);
    let mut least_m = nearest_m.clone();
    for (block, out) in (first..).zip(out.chunks_exact_mut(width.div_ceil(across))) {
        nearest_m.fill(f32::INFINITY);
        for y in block * down..height.min((block + 1) * down) {
            (above, here, below) = (here, below, above);
            match y + 1 < height {
                true => depth.read(y + 1, &mut below[1..=width]),
                false => below.fill(0.0),
            }
            let mask = &ignore.map_or(&unmasked[..], |mask| mask.row(y))[..width];
            let (left, middle, right) = (&here[..width], &here[1..=width], &here[2..width + 2]);
            let (up, under, nearest_m) = (&above[1..=width], &below[1..=width], &mut nearest_m[..width]);
            for x in 0..width {
                let (z, close) = (middle[x], SAME_SURFACE * middle[x]);
                let (to_left, to_right) = (z - left[x], z - right[x]);
                let has_flank = (to_left.abs() < close) | (to_right.abs() < close);
                let flies = (to_left * to_right < 0.0) & (left[x] * right[x] > 0.0);
                let has_column = ((z - up[x]).abs() < close) | ((z - under[x]).abs() < close);
                let counts = (has_flank | (has_column & !flies) | !drop_strays) & (z > 0.0) & (mask[x] == 0);
                nearest_m[x] = least(nearest_m[x], if counts { z } else { f32::INFINITY });
            }
        }
        // The least at every offset wastes most of them, but it vectorises.
        least_m.copy_from_slice(&nearest_m);
        for offset in 1..across {
            for (least_m, &other_m) in least_m.iter_mut().zip(&nearest_m[offset..]) {
                *least_m = least(*least_m, other_m);
            }
        }
        for (out, block) in out.iter_mut().zip(least_m.chunks_exact(across)) {
            *out = if block[0] < f32::INFINITY { block[0] } else { 0.0 };
        }
    }
}

/// Of two positive values. Compared as floats, it would compile to a masked store, which is slow on AMD.
#[inline(always)]
fn least(a: f32, b: f32) -> f32 {
    f32::from_bits(a.to_bits().min(b.to_bits()))
}
