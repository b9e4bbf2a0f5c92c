//! Feature vectors a block at a time, each feature in a row of its own, as the kernels take them.

use std::ops::Range;

use farfield_raster::{Appearance, FeatureImage};
use fearless_simd::{Level, dispatch};

use super::windows::{SLACK, Slider, Window};
use crate::samples::{Point, read_feature_rows, read_features};

/// Points in a block: enough to keep the multipliers busy, and few enough for the first-level cache.
pub(super) const BLOCK: usize = 128;

#[derive(Clone)]
#[repr(align(64))]
pub(super) struct PairRow(pub [u16; BLOCK + SLACK]);

/// Padded, or the rows that a transpose writes would all compete for a few sets of the cache.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct FloatRow(pub [f32; BLOCK + 16]);

impl AsMut<[f32]> for FloatRow {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

/// Lanes past the last point hold anything.
pub(super) enum Block {
    Colour(Vec<PairRow>),
    Features(Vec<FloatRow>),
}

impl Block {
    /// The features of at most [`BLOCK`] scattered points.
    pub fn gather(appearance: &Appearance, window: Window, points: &[Point]) -> Self {
        match appearance {
            Appearance::Colour(image) => {
                let mut rows = pair_rows(window);
                for (lane, point) in points.iter().enumerate() {
                    for (row, pair) in rows.iter_mut().zip(window.pairs_at(image, point.index)) {
                        row.0[lane] = u16::from_le_bytes(pair);
                    }
                }
                Self::Colour(rows)
            }
            Appearance::Features(grid) => {
                let (mut rows, mut scratch) = (float_rows(grid), Vec::new());
                for (lane, point) in points.iter().enumerate() {
                    let values = read_features(grid, point.index..point.index + 1, &mut scratch);
                    rows.iter_mut().zip(values).for_each(|(row, &value)| row.0[lane] = value);
                }
                Self::Features(rows)
            }
        }
    }

    /// Shows `visit` each block of these rows in turn, with its place among their points.
    pub fn for_each(
        level: Level,
        appearance: &Appearance,
        window: Window,
        rows: Range<usize>,
        mut visit: impl FnMut(&Self, Range<usize>),
    ) {
        let width = appearance.size().0;
        let (first, points) = (rows.start * width, rows.len() * width);
        let places = (0..points).step_by(BLOCK).map(|start| start..points.min(start + BLOCK));
        match appearance {
            Appearance::Colour(image) => {
                let (mut slider, mut block) =
                    (Slider::new(level, image, window, rows), Self::Colour(pair_rows(window)));
                for place in places {
                    if let Self::Colour(rows) = &mut block {
                        slider.next_block(level, rows);
                    }
                    visit(&block, place);
                }
            }
            Appearance::Features(grid) => {
                let (mut scratch, mut block) = (Vec::new(), Self::Features(float_rows(grid)));
                for place in places {
                    if let Self::Features(rows) = &mut block {
                        let cells = first + place.start..first + place.end;
                        dispatch!(level, simd => read_feature_rows(simd, grid, cells, &mut scratch, rows, 0));
                    }
                    visit(&block, place);
                }
            }
        }
    }
}

fn pair_rows(window: Window) -> Vec<PairRow> {
    vec![PairRow([0; _]); window.pairs()]
}

fn float_rows(grid: &FeatureImage) -> Vec<FloatRow> {
    vec![FloatRow([0.0; _]); grid.depth]
}
