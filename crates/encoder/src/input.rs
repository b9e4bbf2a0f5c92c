//! An image of any size as the network's input.

use farfield_parallel::Cpu;
use farfield_raster::{Raster, Rgb};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x4};

use crate::Activations;

/// Larger images are shrunk to this area, which leaves a frame of any size time for the rest of its work.
const MOST_PIXELS: f64 = 512.0 * 384.0;
/// The stride of the last stage.
const SIDE_MULTIPLE: usize = 16;
/// ImageNet's, of colours from 0 to 1.
const MEANS: [f32; 4] = [0.485, 0.456, 0.406, 0.0];
const STD_DEVS: [f32; 4] = [0.229, 0.224, 0.225, 1.0];

/// Each pixel is the mean of the area that it covers, so fine texture does not alias.
pub fn input(image: &Raster<Rgb>, cpu: Cpu) -> Activations {
    let scale = (MOST_PIXELS / image.pixels().len() as f64).sqrt().min(1.0);
    let side = |pixels: usize| {
        ((pixels as f64 * scale / SIDE_MULTIPLE as f64).round() as usize).max(1) * SIDE_MULTIPLE
    };
    let (width, height) = (side(image.width()), side(image.height()));
    let (across, down) = (Coverage::new(image.width(), width), Coverage::new(image.height(), height));
    let rows = Raster::from_bands(3 * width, height, cpu, |rows, band: &mut [f32]| {
        // The last pixels' taps, and the fourth lane of each, reach past the row's end.
        let mut sums = vec![0.0; 3 * (image.width() + across.taps) + 1];
        dispatch!(cpu.level, simd => for (y, row) in rows.zip(band.chunks_exact_mut(3 * width)) {
            sum_rows(image, &down, y, &mut sums);
            sum_columns(simd, &sums, &across, row.as_chunks_mut().0);
        });
    });
    Activations { width, height, channels: 3, values: rows.into_pixels() }
}

/// Along one side: the first of the image's pixels under each of the input's, and the shares of `taps` from it on.
struct Coverage {
    taps: usize,
    firsts: Vec<usize>,
    shares: Vec<f32>,
}

impl Coverage {
    fn new(from: usize, to: usize) -> Self {
        let firsts: Vec<usize> = (0..to).map(|at| at * from / to).collect();
        let taps = (0..to).map(|at| ((at + 1) * from).div_ceil(to) - firsts[at]).max().unwrap_or(1);
        let share = |at: usize, pixel: usize| {
            let overlap = ((at + 1) * from).min((pixel + 1) * to).saturating_sub((at * from).max(pixel * to));
            overlap as f32 / from as f32
        };
        let shares = (0..to * taps).map(|tap| share(tap / taps, firsts[tap / taps] + tap % taps)).collect();
        Self { taps, firsts, shares }
    }
}

#[inline(always)]
fn sum_rows(image: &Raster<Rgb>, down: &Coverage, y: usize, sums: &mut [f32]) {
    sums.fill(0.0);
    for (row, &share) in (down.firsts[y]..).zip(&down.shares[y * down.taps..][..down.taps]) {
        if share > 0.0 {
            for (sum, &level) in sums.iter_mut().zip(image.row(row).as_flattened()) {
                *sum += share * f32::from(level);
            }
        }
    }
}

#[inline(always)]
fn sum_columns<S: Simd>(simd: S, sums: &[f32], across: &Coverage, row: &mut [[f32; 3]]) {
    let std_devs = f32x4::from_slice(simd, &STD_DEVS);
    let (gain, offset) =
        (f32x4::splat(simd, 1.0 / 255.0) / std_devs, f32x4::from_slice(simd, &MEANS) / std_devs);
    for ((pixel, first), shares) in
        row.iter_mut().zip(&across.firsts).zip(across.shares.chunks_exact(across.taps))
    {
        let mut sum = f32x4::splat(simd, 0.0);
        for (column, &share) in (*first..).zip(shares) {
            sum = f32x4::from_slice(simd, &sums[3 * column..][..4]).mul_add(share, sum);
        }
        pixel.copy_from_slice(&(sum * gain - offset).as_slice()[..3]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_image_becomes_a_bounded_input_with_its_mean_colour() {
        for (width, height) in [(1, 1), (17, 900), (160, 120), (641, 479), (1920, 1080), (16_384, 3)] {
            let image =
                Raster::from_fn(width, height, |x, y| [(x * 7 % 256) as u8, (y * 13 % 256) as u8, 200]);
            let input = input(&image, Cpu { cores: 2, ..Cpu::best() });
            let pixels = input.width * input.height;
            assert!(pixels <= 1 << 18 && input.width % 16 + input.height % 16 == 0, "{width}x{height}");
            for channel in 0..3 {
                let sent: f64 = image.pixels().iter().map(|pixel| f64::from(pixel[channel]) / 255.0).sum();
                let levels = input.values[channel..].iter().step_by(3);
                let kept: f64 =
                    levels.map(|value| f64::from(value * STD_DEVS[channel] + MEANS[channel])).sum();
                assert!(
                    (sent / (width * height) as f64 - kept / pixels as f64).abs() < 1e-4,
                    "{width}x{height}"
                );
            }
        }
    }
}
