//! From an image of depth to a [`Scan`] of a size that does not depend on the camera's, and back.
//!
//! Each block of pixels keeps its nearest reading, so that a rope or a wire survives.

use farfield_parallel::{Cpu, pick};
use farfield_raster::{Raster, UNKNOWN, nearest};
use fearless_simd::dispatch;

use crate::depth::Depth;
use crate::reading::Reading;
use crate::scan::{Scan, Sensor};

/// The most columns and rows of a scan. Rows are the more precious, as distance crowds them together.
const MOST_SAMPLES: [usize; 2] = [160, 240];
/// For a matcher's or a LiDAR's image, whose specks are told by counting readings.
const MOST_MATCHES: [usize; 2] = [320, 240];
/// Readings within this many 32nds of each other are on one surface. Noise is less, even at the near range.
const SAME_SURFACE: u16 = 2;
/// A pixel takes its block's kind if its own depth is within this many 32nds of the block's.
const SAME_BLOCK: u16 = 5;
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
            match depth.whole_unit_m() {
                Some(_) => {
                    dispatch!(cpu.level, _ => pool::<u16>(depth, ignore.as_ref(), !is_sparse, block_px, rows.start, band))
                }
                None => {
                    dispatch!(cpu.level, _ => pool::<f32>(depth, ignore.as_ref(), !is_sparse, block_px, rows.start, band))
                }
            }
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

    /// The kind of each pixel of a picture of `size`. One with no reading, or another than its block's, has none.
    pub fn spread(
        &self,
        kinds: &Raster<u8>,
        scan: &Scan,
        depth: &Depth,
        size: (usize, usize),
    ) -> Raster<'static, u8> {
        let coarser = (size.0.min(depth.lens.size.0), size.1.min(depth.lens.size.1));
        match depth.whole_unit_m() {
            Some(_) => self.spread_as::<u16>(kinds, scan, depth, coarser),
            None => self.spread_as::<f32>(kinds, scan, depth, coarser),
        }
        .resized_on(scan.cpu, size)
    }

    fn spread_as<T: Reading>(
        &self,
        kinds: &Raster<u8>,
        scan: &Scan,
        depth: &Depth,
        size: (usize, usize),
    ) -> Raster<'static, u8> {
        let unit_m = depth.whole_unit_m().unwrap_or(1.0);
        let ((width, height), [across, down], back) =
            (depth.lens.size, self.block_px, 4 - self.quarter_turns);
        let (kinds, range_m) = (kinds.borrowed().turned(back), scan.range_m.borrowed().turned(back));
        let columns = Vec::from_iter((0..size.0).map(|x| nearest(x, size.0, width)));
        Raster::from_bands(size.0, size.1, scan.cpu, |rows, band: &mut [u8]| {
            let [mut own, mut blocks, mut kept] =
                [width, width + across + RUN, range_m.width()].map(|n| vec![T::default(); n]);
            let (mut block_kinds, mut line, mut held) = (vec![0; blocks.len()], vec![0; width], None);
            dispatch!(scan.cpu.level, _ => for (y, out) in rows.zip(band.chunks_exact_mut(size.0)) {
                let y = nearest(y, size.1, height);
                if kinds.row(y / down).iter().fold(0, |any, kind| any | kind) == UNKNOWN {
                    continue;
                }
                if held.replace(y / down) != Some(y / down) {
                    repeat(kinds.row(y / down), across, &mut block_kinds);
                    for (kept, &range_m) in kept.iter_mut().zip(range_m.row(y / down)) {
                        *kept = T::from_metres(range_m, unit_m);
                    }
                    repeat(&kept, across, &mut blocks);
                }
                T::read(depth, y, &mut own);
                for (((out, &kind), &own), &block) in line.iter_mut().zip(&block_kinds).zip(&own).zip(&blocks) {
                    *out = pick((own > T::default()) & block.is_within(SAME_BLOCK, own), kind, UNKNOWN);
                }
                match size.0 == width {
                    true => out.copy_from_slice(&line),
                    false => out.iter_mut().zip(&columns).for_each(|(out, &x)| *out = line[x]),
                }
            });
        })
    }
}

/// Values that [`repeat`] writes at once.
const RUN: usize = 16;

/// Each value overwrites what was too much of the last, so `out` needs a [`RUN`] to spare.
#[inline(always)]
fn repeat<T: Copy>(values: &[T], times: usize, out: &mut [T]) {
    if times == 1 {
        return out[..values.len()].copy_from_slice(values);
    }
    for offset in (0..times).step_by(RUN).rev() {
        for (n, &value) in values.iter().enumerate() {
            out[n * times + offset..][..RUN].copy_from_slice(&[value; RUN]);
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
fn pool<T: Reading>(
    depth: &Depth,
    ignore: Option<&Raster<u8>>,
    drop_strays: bool,
    [across, down]: [usize; 2],
    first: usize,
    out: &mut [f32],
) {
    let ((width, height), none, unit_m) =
        (depth.lens.size, T::default(), depth.whole_unit_m().unwrap_or(1.0));
    let [mut above, mut here, mut below] = [(); 3].map(|()| vec![none; width + 2]);
    read_padded(depth, (first * down).wrapping_sub(1), &mut here);
    read_padded(depth, first * down, &mut below);
    let (mut nearest, unmasked) = (vec![none; width.next_multiple_of(across)], vec![0; width]);
    let mut least = nearest.clone();
    for (block, out) in (first..).zip(out.chunks_exact_mut(width.div_ceil(across))) {
        let mut has_readings = false;
        for y in block * down..height.min((block + 1) * down) {
            (above, here, below) = (here, below, above);
            read_padded(depth, y + 1, &mut below);
            let (left, middle, right) = (&here[..width], &here[1..=width], &here[2..width + 2]);
            if middle.iter().fold(none, |nearest, &z| nearest.nearer(z)) == none {
                continue;
            }
            has_readings = true;
            let mask = &ignore.map_or(&unmasked[..], |mask| mask.row(y))[..width];
            let (up, under, nearest) = (&above[1..=width], &below[1..=width], &mut nearest[..width]);
            for x in 0..width {
                let (z, left, right) = (middle[x], left[x], right[x]);
                let has_flank = z.is_within(SAME_SURFACE, left) | z.is_within(SAME_SURFACE, right);
                let flies = ((left < z) != (right < z)) & (left > none) & (right > none);
                let has_column = z.is_within(SAME_SURFACE, up[x]) | z.is_within(SAME_SURFACE, under[x]);
                let counts = (has_flank | (has_column & !flies) | !drop_strays) & (mask[x] == 0);
                nearest[x] = nearest[x].nearer(pick(counts, z, none));
            }
        }
        if !has_readings {
            continue;
        }
        // The least at every offset wastes most of them, but it vectorises.
        least.copy_from_slice(&nearest);
        for offset in 1..across {
            least.iter_mut().zip(&nearest[offset..]).for_each(|(least, &other)| *least = least.nearer(other));
        }
        out.iter_mut()
            .zip(least.chunks_exact(across))
            .for_each(|(out, block)| *out = block[0].metres(unit_m));
        nearest.fill(none);
    }
}

/// The image has a border of missing readings.
#[inline(always)]
fn read_padded<T: Reading>(depth: &Depth, y: usize, row: &mut [T]) {
    let (width, height) = depth.lens.size;
    if y < height { T::read(depth, y, &mut row[1..=width]) } else { row.fill(T::default()) }
}
