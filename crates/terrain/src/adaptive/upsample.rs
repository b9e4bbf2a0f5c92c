//! Bilinear upsampling of the cells' confidences to the image's size.

use farfield_parallel::Cpu;
use farfield_raster::Confidence;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i16x16};

use super::confidence::{CellConfidence, EVEN};

/// Fractions have seven bits, so that one times a byte fits a lane.
const BITS: u32 = 7;
const LANES: usize = 16;

pub fn upsample(coarse: &CellConfidence, (width, height): (usize, usize), cpu: Cpu) -> Confidence {
    let mut confidence = Confidence::unknown((width, height));
    let across = Across::new(coarse.width, width);
    cpu.for_each(confidence.bands(cpu), |(band, [ground, obstacle])| {
        let rows = coarse.lean.len() / coarse.width;
        let [mut above, mut below] = [(); 2].map(|()| [(); 3].map(|()| vec![0; width + LANES]));
        let mut held = None;
        let out = ground.chunks_exact_mut(width).zip(obstacle.chunks_exact_mut(width));
        dispatch!(cpu.level, simd => for (y, (ground, obstacle)) in band.zip(out) {
            let (row, fraction) = place(y, height, rows);
            if held != Some(row) {
                match held.is_some_and(|held| held + 1 == row) {
                    true => std::mem::swap(&mut above, &mut below),
                    false => across.stretch(simd, coarse, row, &mut above),
                }
                across.stretch(simd, coarse, (row + 1).min(rows - 1), &mut below);
                held = Some(row);
            }
            blend(&above, &below, fraction, ground, obstacle);
        });
    });
    confidence
}

/// The last cell whose centre is not past this pixel's, and how far on toward the next the pixel lies.
fn place(pixel: usize, pixels: usize, cells: usize) -> (usize, i16) {
    let at = ((((2 * pixel + 1) * cells).saturating_sub(pixels) as u64) << BITS) / (2 * pixels) as u64;
    ((at >> BITS) as usize, (at % (1 << BITS)) as i16)
}

/// Runs of at most a vector's pixels that lie between the same two cells.
struct Across {
    /// The first pixel and the left cell of each.
    runs: Vec<(usize, usize)>,
    fractions: Vec<i16>,
}

impl Across {
    fn new(cells: usize, pixels: usize) -> Self {
        let (mut runs, mut fractions) = (Vec::<(usize, usize)>::new(), vec![0; pixels + LANES]);
        for (x, out) in fractions[..pixels].iter_mut().enumerate() {
            let cell;
            (cell, *out) = place(x, pixels, cells);
            if runs.last().is_none_or(|&(first, left)| left != cell || x == first + LANES) {
                runs.push((x, cell));
            }
        }
        Self { runs, fractions }
    }

    /// Each run writes a whole vector, and the next overwrites what was too much.
    #[inline(always)]
    fn stretch<S: Simd>(&self, simd: S, coarse: &CellConfidence, row: usize, out: &mut [Vec<i16>; 3]) {
        for (plane, out) in [&coarse.lean, &coarse.winner, &coarse.loser].into_iter().zip(out) {
            let cells = &plane[row * coarse.width..][..coarse.width];
            for &(x, cell) in &self.runs {
                let (left, right) = (cells[cell], cells[(cell + 1).min(cells.len() - 1)]);
                let fractions = i16x16::from_slice(simd, &self.fractions[x..x + LANES]);
                (((fractions * (right - left)) >> BITS) + left).store_slice(&mut out[x..x + LANES]);
            }
        }
    }
}

#[inline(always)]
fn blend(
    above: &[Vec<i16>; 3],
    below: &[Vec<i16>; 3],
    fraction: i16,
    ground: &mut [u8],
    obstacle: &mut [u8],
) {
    let n = ground.len();
    let rows = |plane: usize| (&above[plane][..n], &below[plane][..n]);
    let (lean, winner, loser, obstacle) = (rows(0), rows(1), rows(2), &mut obstacle[..n]);
    let between =
        |(above, below): (&[i16], &[i16]), x: usize| above[x] + (((below[x] - above[x]) * fraction) >> BITS);
    for x in 0..n {
        let (winner, loser) = (between(winner, x), between(loser, x));
        let is_ground = between(lean, x) > EVEN;
        ground[x] = if is_ground { winner } else { loser } as u8;
        obstacle[x] = if is_ground { loser } else { winner } as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(plane: &[i16], columns: usize, (width, height): (usize, usize), x: usize, y: usize) -> f32 {
        let around = |pixel: usize, pixels: usize, cells: usize| {
            let at = ((pixel as f32 + 0.5) * cells as f32 / pixels as f32 - 0.5).max(0.0);
            [(at as usize, 1.0 - at.fract()), ((at as usize + 1).min(cells - 1), at.fract())]
        };
        let row =
            |y: usize| around(x, width, columns).map(|(x, share)| share * f32::from(plane[y * columns + x]));
        around(y, height, plane.len() / columns)
            .iter()
            .map(|&(y, share)| share * row(y).iter().sum::<f32>())
            .sum()
    }

    #[test]
    fn matches_plain_interpolation_at_each_level() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (columns, rows, size) in [(1, 1, (1, 1)), (7, 5, (7, 5)), (9, 11, (75, 46)), (3, 2, (170, 61))] {
            let [lean, winner, loser] =
                [(); 3].map(|()| (0..columns * rows).map(|_| rng.i16(0..256)).collect());
            let coarse = CellConfidence { width: columns, lean, winner, loser };
            for (name, cpu) in Cpu::levels() {
                let fast = upsample(&coarse, size, cpu);
                for (x, y) in (0..size.0 * size.1).map(|n| (n % size.0, n / size.0)) {
                    let [lean, winner, loser] = [&coarse.lean, &coarse.winner, &coarse.loser]
                        .map(|plane| plain(plane, columns, size, x, y));
                    let ground = if lean > f32::from(EVEN) { winner } else { loser };
                    let found = [fast.ground.at(x, y), fast.obstacle.at(x, y)].map(f32::from);
                    let is_close =
                        (found[0] - ground).abs().max((found[1] - (winner + loser - ground)).abs()) < 6.0;
                    assert!(
                        is_close || (lean - f32::from(EVEN)).abs() < 6.0,
                        "{name} at {x}, {y} of {size:?}"
                    );
                }
            }
        }
    }
}
