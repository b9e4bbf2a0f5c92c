//! The points that a path model judges: a robot's own grid, or windows of normalised colour.

use fearless_simd::{Level, dispatch};

use crate::samples::read_features;
use crate::{Appearance, FeatureImage, FeatureValues, Raster, Rgb};

/// The slides' window.
pub(super) const WINDOW_PX: usize = 10;
/// A window is judged at every half of its width, and answers for the pixels at its centre.
pub(super) const STEP_PX: usize = WINDOW_PX / 2;
/// Normalised red, green and blue sum to one, so two coordinates in that plane keep every distance.
pub(super) const WINDOW_DEPTH: usize = 2 * WINDOW_PX * WINDOW_PX;
/// Cells judged at once.
pub(super) const LANES: usize = 32;

/// One feature of [`LANES`] cells.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Row(pub [f32; LANES]);

pub(super) type Block = Vec<Row>;

impl From<[f32; LANES]> for Row {
    fn from(values: [f32; LANES]) -> Self {
        Self(values)
    }
}

pub(super) struct Cells<'a> {
    pub columns: usize,
    pub rows: usize,
    source: Source<'a>,
}

enum Source<'a> {
    Grid(&'a FeatureImage<'a>),
    /// The image is split into a small plane for each place within a step, so that one feature of
    /// neighbouring cells lies side by side. A plane has a spare row and column, and starts at `starts[feature]`.
    Windows {
        planes: Vec<f32>,
        starts: Vec<usize>,
    },
}

impl<'a> Cells<'a> {
    pub fn new(level: Level, appearance: &'a Appearance<'a>) -> Self {
        match appearance {
            Appearance::Features(grid) => {
                Self { columns: grid.width, rows: grid.height, source: Source::Grid(grid) }
            }
            Appearance::Colour(image) => dispatch!(level, _ => Self::windows(image)),
        }
    }

    #[inline(always)]
    fn windows(image: &Raster<Rgb>) -> Self {
        let (columns, rows) = (image.width().div_ceil(STEP_PX), image.height().div_ceil(STEP_PX));
        let (stride, margin) = (columns + 1, (WINDOW_PX - STEP_PX) / 2);
        let plane = |x: usize, y: usize, axis: usize| ((y * STEP_PX + x) * 2 + axis) * stride * (rows + 1);
        let mut planes = vec![0.0; plane(0, STEP_PX, 0)];
        let mut lines = [(); 2].map(|()| vec![0.0; stride * STEP_PX]);
        for y in 0..(rows + 1) * STEP_PX {
            let row = image.row(y.saturating_sub(margin).min(image.height() - 1));
            let [across, along] = &mut lines;
            for ((across, along), &pixel) in across[margin..].iter_mut().zip(&mut along[margin..]).zip(row) {
                (*across, *along) = chroma(pixel);
            }
            for (axis, line) in lines.iter_mut().enumerate() {
                let (first, last) = (line[margin], line[margin + row.len() - 1]);
                line[..margin].fill(first);
                line[margin + row.len()..].fill(last);
                for x in 0..STEP_PX {
                    let out = &mut planes[plane(x, y % STEP_PX, axis) + y / STEP_PX * stride..][..stride];
                    out.iter_mut().zip(line.as_chunks::<STEP_PX>().0).for_each(|(out, step)| *out = step[x]);
                }
            }
        }
        let start = |feature: usize| {
            let (x, y) = (feature / 2 % WINDOW_PX, feature / 2 / WINDOW_PX);
            plane(x % STEP_PX, y % STEP_PX, feature % 2) + y / STEP_PX * stride + x / STEP_PX
        };
        Self {
            columns,
            rows,
            source: Source::Windows { planes, starts: (0..WINDOW_DEPTH).map(start).collect() },
        }
    }

    pub fn depth(&self) -> usize {
        match &self.source {
            Source::Grid(grid) => grid.depth,
            Source::Windows { .. } => WINDOW_DEPTH,
        }
    }

    /// About the least change that a feature can show. No patch is taken to be flatter than this.
    pub fn resolution(&self) -> f64 {
        match &self.source {
            Source::Grid(FeatureImage { values: FeatureValues::Floats(_), .. }) => 0.0,
            _ => 0.5 / 255.0,
        }
    }

    /// Puts the features of at most [`LANES`] row-major cells in `block`. Further lanes keep what they held.
    pub fn read(&self, cells: &[usize], block: &mut Block) {
        block.resize(self.depth(), Row([0.0; LANES]));
        let (mut lane, mut scratch) = (0, Vec::new());
        for run in cells.chunk_by(|&a, &b| a + 1 == b && !b.is_multiple_of(self.columns)) {
            match &self.source {
                Source::Grid(grid) => {
                    let values = read_features(grid, run[0]..run[0] + run.len(), &mut scratch);
                    for (n, cell) in values.chunks_exact(grid.depth).enumerate() {
                        block.iter_mut().zip(cell).for_each(|(row, &value)| row.0[lane + n] = value);
                    }
                }
                Source::Windows { planes, starts } => {
                    let place = run[0] + run[0] / self.columns;
                    for (row, start) in block.iter_mut().zip(starts) {
                        row.0[lane..][..run.len()].copy_from_slice(&planes[start + place..][..run.len()]);
                    }
                }
            }
            lane += run.len();
        }
    }
}

/// Normalised RGB on two orthonormal axes of its plane. One is added to each channel, so black is grey.
#[inline(always)]
fn chroma([red, green, blue]: Rgb) -> (f32, f32) {
    let (red, green, blue) = (f32::from(red), f32::from(green), f32::from(blue));
    let share = 1.0 / (red + green + blue + 3.0);
    ((red - green) * share * 0.5f32.sqrt(), (red + green - 2.0 * blue) * share * 6f32.recip().sqrt())
}
