//! Colour and texture of each cell of an image, as logarithms, so that exposure moves only brightness.
//!
//! Stored models are written in these features, so the constants here are part of the stored format.

use farfield_parallel::Cpu;
use farfield_raster::{Raster, Rgb};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u16x8};

use super::lanes::{ln, update, update2};
use super::planes::Planes;

/// Brightness, red and blue against green, contrast, and two measures of the texture's direction.
pub const DEPTH: usize = 6;
pub const BRIGHTNESS: usize = 0;
/// High where the texture runs up and down, as that of upright things does, and low on foreshortened ground.
pub const UPRIGHTNESS: usize = 4;
/// For each of them, a difference that matters.
pub const UNITS: [f32; DEPTH] = [0.6, 0.08, 0.15, 0.6, 0.3, 0.3];
/// For each, how much one terrain may change with distance and light.
pub const LEAST_STD_DEVS: [f32; DEPTH] = [0.3, 0.016, 0.032, 0.3, 0.35, 0.25];
/// Added to means, in grey levels, so that sensor noise in the dark is not taken for colour or texture.
const BLACK: f32 = 2.0;
const FLAT: f32 = 0.5;
/// About this many cells, whatever the camera: a 22 by 16 pixel object in a VGA image still fills one.
const CELLS: f32 = 5600.0;

/// How an image is cut into cells. They are twice as wide as tall, as distance flattens the ground.
#[derive(Clone, Copy)]
struct Cut {
    columns: usize,
    rows: usize,
    /// Pixels between the samples of a cell.
    step: usize,
    samples_across: usize,
    samples_down: usize,
}

impl Cut {
    fn of((width, height): (usize, usize)) -> Self {
        let side = (((width * height) as f32 / (2.0 * CELLS)).sqrt().round() as usize).max(2);
        let (cell_width, cell_height) = ((2 * side).min(width), side.min(height));
        let step = (cell_height / 4).max(1);
        Self {
            columns: width / cell_width,
            rows: height / cell_height,
            step,
            // At most 16 by 7, so that a cell's sums fit 16 bits.
            samples_across: (cell_width / step).clamp(1, 16),
            samples_down: cell_height / step,
        }
    }
}

pub fn describe(image: &Raster<Rgb>, cpu: Cpu) -> Planes {
    let cut = Cut::of(image.size());
    let mut planes = Planes::zeros(cut.columns, cut.rows, DEPTH);
    cpu.for_each(cpu.bands_of_each(planes.iter_mut(), cut.columns), |(rows, mut planes)| {
        let mut sums = vec![[0; DEPTH]; rows.len() * cut.columns];
        dispatch!(cpu.level, simd => sum_cells(simd, image, cut, rows.start, &mut sums));
        dispatch!(cpu.level, _ => logarithms(&sums, cut, &mut planes));
    });
    planes
}

/// For each cell: red, green and blue, then the differences across, down, and between whole columns,
/// which only upright edges keep.
#[inline(always)]
fn sum_cells<S: Simd>(simd: S, image: &Raster<Rgb>, cut: Cut, first_row: usize, out: &mut [[u32; DEPTH]]) {
    let (width, height) = image.size();
    // The channels stay interleaved: a pixel's neighbour is then just a few lanes along.
    let shift = 3 * cut.step.min(width - 1);
    let add_difference = |sum: u16, a: u8, b: u8| sum + u16::from(a.abs_diff(b));
    let mut columns: [Vec<u16>; 4] = std::array::from_fn(|_| vec![0; 3 * width + 8]);
    for (row, out) in (first_row..).zip(out.chunks_exact_mut(cut.columns)) {
        columns[..3].iter_mut().for_each(|sums| sums.fill(0));
        let [colour, across, down, upright] = &mut columns;
        for y in (row * height / cut.rows..).step_by(cut.step).take(cut.samples_down) {
            let next = if y + cut.step < height { y + cut.step } else { y.saturating_sub(cut.step) };
            let here = image.row(y).as_flattened();
            update(colour, here, |sum, value| sum + u16::from(value));
            update2(across, here, &here[shift..], add_difference);
            update2(down, here, image.row(next).as_flattened(), add_difference);
        }
        update2(upright, colour, &colour[shift..3 * width], |_, a, b| a.abs_diff(b));
        // The last pixels have no right neighbour, and borrow the difference on their left.
        for sums in [across, upright] {
            sums.copy_within((3 * width).saturating_sub(2 * shift)..3 * width - shift, 3 * width - shift);
        }
        for (column, out) in out.iter_mut().enumerate() {
            let mut sums = [u16x8::splat(simd, 0); 4];
            let first = 3 * (column * width / cut.columns);
            for sample in 0..cut.samples_across {
                let at = first + 3 * cut.step * sample;
                for (sum, columns) in sums.iter_mut().zip(&columns) {
                    *sum += u16x8::from_slice(simd, &columns[at..at + 8]);
                }
            }
            let channel = |kind: usize, channel: usize| u32::from(sums[kind].as_slice()[channel]);
            let all = |kind: usize| channel(kind, 0) + channel(kind, 1) + channel(kind, 2);
            *out = [channel(0, 0), channel(0, 1), channel(0, 2), all(1), all(2), all(3)];
        }
    }
}

#[inline(always)]
fn logarithms(sums: &[[u32; DEPTH]], cut: Cut, planes: &mut [&mut [f32]]) {
    let per_sample = 1.0 / (cut.samples_across * cut.samples_down) as f32;
    for (kind, plane) in planes.iter_mut().enumerate() {
        let (scale, least) = if kind < 3 { (per_sample, BLACK) } else { (per_sample / 3.0, FLAT) };
        update(plane, sums, |_, sums| sums[kind] as i32 as f32);
        for sum in &mut **plane {
            *sum = ln(*sum * scale + least);
        }
    }
    let mut each = planes.iter_mut();
    let mut next = || each.next().expect("there are six planes");
    let (red, green, blue, n) = (next(), next(), next(), sums.len());
    let (red, green, blue) = (&mut red[..n], &mut green[..n], &mut blue[..n]);
    let (across, down, upright) = (&mut next()[..n], &mut next()[..n], &mut next()[..n]);
    for i in 0..n {
        let brightness = (red[i] + 2.0 * green[i] + blue[i]) / 4.0;
        let contrast = (across[i] + down[i]) / 2.0 - brightness;
        [red[i], green[i], blue[i], across[i], down[i], upright[i]] = [
            brightness,
            red[i] - green[i],
            blue[i] - green[i],
            contrast,
            across[i] - down[i],
            upright[i] - across[i],
        ];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_sums(image: &Raster<Rgb>, cut: Cut, column: usize, row: usize) -> [u32; DEPTH] {
        let (width, height) = image.size();
        let shift = cut.step.min(width - 1);
        let rows = || (0..cut.samples_down).map(|n| row * height / cut.rows + n * cut.step);
        let mut sums = [0; DEPTH];
        for x in (0..cut.samples_across).map(|n| column * width / cut.columns + n * cut.step) {
            let left = if x + shift < width { x } else { x - shift };
            for channel in 0..3 {
                let at = |x: usize, y: usize| u32::from(image.at(x, y)[channel]);
                for y in rows() {
                    let next = if y + cut.step < height { y + cut.step } else { y.saturating_sub(cut.step) };
                    sums[channel] += at(x, y);
                    sums[3] += at(left, y).abs_diff(at(left + shift, y));
                    sums[4] += at(x, y).abs_diff(at(x, next));
                }
                let whole = |x: usize| rows().map(|y| at(x, y)).sum::<u32>();
                sums[5] += whole(left).abs_diff(whole(left + shift));
            }
        }
        sums
    }

    #[test]
    fn sums_match_a_plain_count_at_each_level() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (width, height) in [(1, 1), (2, 9), (37, 1), (321, 243), (1000, 731)] {
            let image = Raster::from_fn(width, height, |_, _| [(); 3].map(|()| rng.u8(..)));
            let cut = Cut::of(image.size());
            let cells = 0..cut.columns * cut.rows;
            let plain: Vec<_> =
                cells.map(|n| plain_sums(&image, cut, n % cut.columns, n / cut.columns)).collect();
            for (name, cpu) in Cpu::levels() {
                let mut fast = vec![[0; DEPTH]; plain.len()];
                dispatch!(cpu.level, simd => sum_cells(simd, &image, cut, 0, &mut fast));
                assert!(fast == plain, "{name} at {width}x{height}");
            }
        }
    }
}
