//! Colour histograms of the window around each pixel (Procopio et al., II-B), a block at a time.
//!
//! A channel's histogram is held as its cumulative counts: how many of the window's values reach each
//! bin but the first. They say the same, in one number fewer, and each costs one comparison. Counts are
//! bytes, two to a 16-bit lane, as the multiplier takes them. The image's edge is repeated outwards.

use std::ops::Range;

use farfield_raster::{Raster, Rgb};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Params;
use super::block::{BLOCK, PairRow};
use super::lanes::{load, store};

/// The lanes of the widest vector, which a loop may run past its end by.
pub(super) const SLACK: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub bins: usize,
    pub width: usize,
    pub height: usize,
}

impl Window {
    pub fn of(params: &Params) -> Self {
        Self { bins: params.bins, width: params.window_width_px, height: params.window_height_px }
    }

    pub fn area(self) -> usize {
        self.width * self.height
    }

    pub fn pairs_per_channel(self) -> usize {
        self.bins / 2
    }

    pub fn pairs(self) -> usize {
        3 * self.pairs_per_channel()
    }

    /// The greatest values that a channel's pair does not count. Past the last bin nothing counts.
    fn limits(self, pair: usize) -> [u8; 2] {
        [1, 2].map(|step| (((2 * pair + step) * 256).div_ceil(self.bins) - 1) as u8)
    }

    /// The pairs of counts at one pixel, for when only a few are wanted.
    pub fn pairs_at(self, image: &Raster<Rgb>, index: usize) -> impl Iterator<Item = [u8; 2]> + use<> {
        let (x, y) = (index % image.width(), index / image.width());
        // A byte for each bin. A value adds one to all the bins that it reaches.
        let mut reached = [[0u8; 16]; 3];
        let mut add = |pixel: Rgb| {
            for (counts, value) in reached.iter_mut().zip(pixel) {
                let ones = &ONES_BELOW[(usize::from(value) * self.bins) >> 8 & 15];
                *counts = std::array::from_fn(|bin| counts[bin].wrapping_add(ones[bin]));
            }
        };
        let margin = self.width / 2;
        for y in y..y + self.height {
            let row = image.row(y.saturating_sub(self.height / 2).min(image.height() - 1));
            match x.checked_sub(margin).and_then(|left| row.get(left..left + self.width)) {
                Some(within) => within.iter().for_each(|&pixel| add(pixel)),
                None => {
                    (x..x + self.width).for_each(|x| add(row[x.saturating_sub(margin).min(row.len() - 1)]))
                }
            }
        }
        reached.into_iter().flat_map(move |counts| {
            (0..self.pairs_per_channel()).map(move |pair| [counts[2 * pair], counts[2 * pair + 1]])
        })
    }
}

/// Entry n starts with n ones.
static ONES_BELOW: [[u8; 16]; 16] = {
    let (mut ones, mut n) = ([[0; 16]; 16], 0);
    while n < 256 {
        ones[n / 16][n % 16] = (n % 16 < n / 16) as u8;
        n += 1;
    }
    ones
};

/// Slides the window along some rows of an image. Its working set stays in the cache.
pub(super) struct Slider<'a> {
    image: &'a Raster<'a, Rgb>,
    window: Window,
    limits: Vec<u16>,
    /// The next pixel.
    x: usize,
    rows: Range<usize>,
    /// For each pair, the counts in each column of the windows of this row, with margins.
    columns: Vec<u16>,
    /// The channels of the row that enters the windows, then of the row that leaves them.
    channels: [Vec<u16>; 2],
}

impl<'a> Slider<'a> {
    pub fn new(level: Level, image: &'a Raster<Rgb>, window: Window, rows: Range<usize>) -> Self {
        let stride = (image.width() + window.width + SLACK).next_multiple_of(SLACK);
        let limits =
            (0..window.pairs_per_channel()).map(|pair| u16::from_le_bytes(window.limits(pair))).collect();
        let (columns, channels) =
            (vec![0; stride * window.pairs()], [(); 2].map(|()| vec![SIGNS; 3 * stride]));
        let mut slider = Self { image, window, limits, x: 0, rows, columns, channels };
        // What leaves is black, which no count includes.
        for y in slider.rows.start..slider.rows.start + window.height {
            slider.exchange(level, y, None);
        }
        slider
    }

    /// Fills `block` with the next pixels, across rows' ends.
    pub fn next_block(&mut self, level: Level, block: &mut [PairRow]) {
        let mut filled = 0;
        while filled < BLOCK && !self.rows.is_empty() {
            let run = (BLOCK - filled).min(self.image.width() - self.x);
            dispatch!(level, simd => match self.window.width {
                // A constant width unrolls the sum, so the paper's gets its own copy.
                7 => self.sum_columns(simd, 7, block, filled, run),
                width => self.sum_columns(simd, width, block, filled, run),
            });
            (filled, self.x) = (filled + run, self.x + run);
            if self.x == self.image.width() {
                self.exchange(level, self.rows.start + self.window.height, Some(self.rows.start));
                (self.x, self.rows.start) = (0, self.rows.start + 1);
            }
        }
    }

    fn stride(&self) -> usize {
        self.channels[0].len() / 3
    }

    #[inline(always)]
    fn sum_columns<S: Simd>(&self, simd: S, width: usize, block: &mut [PairRow], at: usize, run: usize) {
        let (lanes, stride) = (S::u16s::LEN, self.stride());
        for (pair, sums) in block.iter_mut().enumerate() {
            let mut columns = &self.columns[pair * stride + self.x..];
            for sums in sums.0[at..at + run.next_multiple_of(lanes)].chunks_exact_mut(lanes) {
                let reach = &columns[..lanes + width - 1];
                let mut sum: S::u16s = load(simd, reach, 0);
                for shift in 1..width {
                    sum += load::<S, S::u16s>(simd, &reach[shift..], 0);
                }
                sum.store_slice(sums);
                columns = &columns[lanes..];
            }
        }
    }

    /// Adds one row to the columns and takes another away. Rows are counted from the top margin.
    fn exchange(&mut self, level: Level, entering: usize, leaving: Option<usize>) {
        let (image, stride, margin) = (self.image, self.stride(), self.window.width / 2);
        let row = |y: usize| image.row(y.saturating_sub(self.window.height / 2).min(image.height() - 1));
        let (entering, leaving) = (row(entering), leaving.map(row));
        let [new, old] = &mut self.channels;
        dispatch!(level, simd => {
            split_channels(entering, margin, new);
            if let Some(leaving) = leaving {
                split_channels(leaving, margin, old);
            }
            let mut columns = self.columns.chunks_exact_mut(stride);
            for (new, old) in new.chunks_exact(stride).zip(old.chunks_exact(stride)) {
                for (&limits, columns) in self.limits.iter().zip(&mut columns) {
                    count_changes(simd, limits, new, old, columns);
                }
            }
        });
    }
}

/// Flips the top bit of both bytes, since x86 compares only signed ones.
const SIGNS: u16 = 0x8080;

/// Writes each channel as a padded row of lanes that hold the value, as signed, in both bytes.
#[inline(always)]
fn split_channels(row: &[Rgb], margin: usize, channels: &mut [u16]) {
    let (stride, width) = (channels.len() / 3, row.len());
    let (red, rest) = channels.split_at_mut(stride);
    let (green, blue) = rest.split_at_mut(stride);
    let (r, g, b) =
        (&mut red[margin..][..width], &mut green[margin..][..width], &mut blue[margin..][..width]);
    for x in 0..width {
        r[x] = (u16::from(row[x][0]) * 0x101) ^ SIGNS;
        g[x] = (u16::from(row[x][1]) * 0x101) ^ SIGNS;
        b[x] = (u16::from(row[x][2]) * 0x101) ^ SIGNS;
    }
    for channel in [red, green, blue] {
        let (first, last) = (channel[margin], channel[margin + width - 1]);
        channel[..margin].fill(first);
        channel[margin + width..][..margin].fill(last);
    }
}

#[inline(always)]
fn count_changes<S: Simd>(simd: S, limits: u16, new: &[u16], old: &[u16], columns: &mut [u16]) {
    let lanes = S::u16s::LEN;
    let limits: S::i8s = S::u16s::splat(simd, limits ^ SIGNS).bitcast();
    let values = new.chunks_exact(lanes).zip(old.chunks_exact(lanes));
    for (columns, (new, old)) in columns.chunks_exact_mut(lanes).zip(values) {
        let new: S::i8s = S::u16s::from_slice(simd, new).bitcast();
        let old: S::i8s = S::u16s::from_slice(simd, old).bitcast();
        // A true lane is -1.
        let change = old.simd_gt(limits).to_vector() - new.simd_gt(limits).to_vector();
        let counts: S::i8s = S::u16s::from_slice(simd, columns).bitcast();
        store((counts + change).bitcast::<S::u16s>(), columns, 0);
    }
}
