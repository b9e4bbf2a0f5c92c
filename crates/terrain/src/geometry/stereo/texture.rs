//! What is compared between the two images: gradients, compressed so that exposure matters little.

use super::{PADDING, Plan};
use crate::Raster;

/// Grey is held in eighths of a level, which keeps the detail that averaging finds in deep shade.
const GREY_PARTS: usize = 8;
/// At most this many rows and columns are averaged, so that their sum fits 16 bits.
const MOST_AVERAGED: usize = 9;
/// For the left and the right: unlike any gradient or each other, so nothing matches past an edge.
pub const OUTSIDE: [u8; 2] = [128, 255];
/// Room before each row, for the widest disparity.
pub const MARGIN: usize = 256;

/// Interleaved bytes, in colour or grey.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    bytes: &'a [u8],
    channels: usize,
    width: usize,
}

impl<'a> Picture<'a> {
    pub fn new<T: bytemuck::Pod>(image: &'a Raster<T>) -> Self {
        Self { bytes: bytemuck::cast_slice(image.pixels()), channels: size_of::<T>(), width: image.width() }
    }
}

pub struct Texture {
    /// Across and down. Each row starts [`MARGIN`] bytes early.
    gradients: [Raster<'static, u8>; 2],
    /// How much there is to match around each pixel.
    pub strength: Raster<'static, u8>,
}

impl Texture {
    #[inline(always)]
    pub(super) fn of(picture: Picture, outside: u8, plan: &Plan) -> Self {
        let grey = shrink(picture, plan);
        let (width, height, stride) = (plan.width, plan.height, MARGIN + plan.padded_width() + 2 * PADDING);
        let [mut across, mut down] = [(); 2].map(|()| Raster::filled(stride, height, outside));
        let mut strength = Raster::filled(width, height, 0);
        for y in 0..height {
            let rows = [y.saturating_sub(1), y, (y + 1).min(height - 1)].map(|y| grey.row(y));
            let across = &mut across.pixels_mut()[y * stride + MARGIN..][..width];
            let down = &mut down.pixels_mut()[y * stride + MARGIN..][..width];
            sobel(rows[0], rows[1], rows[2], across, down, &mut strength.pixels_mut()[y * width..][..width]);
        }
        Self { gradients: [across, down], strength }
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> [&[u8]; 2] {
        [self.gradients[0].row(y), self.gradients[1].row(y)]
    }
}

#[inline(always)]
fn sobel(
    above: &[i16],
    level: &[i16],
    below: &[i16],
    across: &mut [u8],
    down: &mut [u8],
    strength: &mut [u8],
) {
    let width = across.len();
    let (above, level, below) = (&above[..width + 2], &level[..width + 2], &below[..width + 2]);
    let (down, strength) = (&mut down[..width], &mut strength[..width]);
    // Steep for faint texture, flatter for strong, and level for edges.
    let compress = |gradient: i16| (16 + (gradient >> 5).clamp(-6, 6) + (gradient >> 6).clamp(-8, 8)) as u8;
    for x in 0..width {
        let rise = |row: &[i16]| row[x + 2] - row[x];
        let blur = |row: &[i16]| row[x] + 2 * row[x + 1] + row[x + 2];
        let gradient = rise(above) + 2 * rise(level) + rise(below);
        across[x] = compress(gradient);
        down[x] = compress(blur(below) - blur(above));
        strength[x] = (gradient.abs() >> 3).min(15) as u8;
    }
}

/// Grey at the working resolution, with the first and last columns repeated.
#[inline(always)]
fn shrink(picture: Picture, plan: &Plan) -> Raster<'static, i16> {
    let (row_bytes, averaged) = (picture.width * picture.channels, plan.step.min(MOST_AVERAGED));
    let (run, rows) = (averaged * picture.channels, picture.bytes.len() / row_bytes);
    let scale = ((GREY_PARTS << 12) / (averaged * run)) as u32;
    let (mut columns, mut blocks) = (vec![0_u16; row_bytes + run], vec![0_u16; row_bytes]);
    let mut grey = Raster::filled(plan.width + 2, plan.height, 0);
    for (y, grey) in grey.pixels_mut().chunks_exact_mut(plan.width + 2).enumerate() {
        columns.fill(0);
        for row in picture.bytes[y * rows / plan.height * row_bytes..].chunks_exact(row_bytes).take(averaged)
        {
            columns.iter_mut().zip(row).for_each(|(sum, &level)| *sum += u16::from(level));
        }
        // Summing at every offset wastes most of the sums, but it vectorises.
        blocks.copy_from_slice(&columns[..row_bytes]);
        for offset in 1..run {
            blocks.iter_mut().zip(&columns[offset..]).for_each(|(sum, &column)| *sum += column);
        }
        for (grey, block) in grey[1..].iter_mut().zip(blocks.chunks_exact(plan.step * picture.channels)) {
            *grey = ((u32::from(block[0]) * scale) >> 12) as i16;
        }
        (grey[0], grey[plan.width + 1]) = (grey[1], grey[plan.width]);
    }
    grey
}
