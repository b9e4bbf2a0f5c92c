//! The points that a path model judges: a robot's own grid, or windows of normalised colour.

use farfield_parallel::Cpu;
use farfield_raster::{Appearance, FeatureImage, FeatureValues, Raster, Rgb};
use fearless_simd::{Level, dispatch};

use crate::samples::read_feature_rows;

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

impl AsMut<[f32]> for Row {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

pub(super) struct Cells<'a> {
    pub columns: usize,
    pub rows: usize,
    source: Source<'a>,
    level: Level,
}

enum Source<'a> {
    Grid(&'a FeatureImage<'a>),
    /// Each step of rows is split into a line for each axis and each place within a step, so that one
    /// feature of neighbouring cells lies side by side. There is a spare step, and a line has a spare column.
    Windows(Vec<Vec<f32>>),
}

impl<'a> Cells<'a> {
    pub fn new(appearance: &'a Appearance<'a>, cpu: Cpu) -> Self {
        let (level, (width, height)) = (cpu.level, appearance.size());
        match appearance {
            Appearance::Features(grid) => {
                Self { columns: width, rows: height, source: Source::Grid(grid), level }
            }
            Appearance::Colour(image) => {
                let (columns, rows) = (width.div_ceil(STEP_PX), height.div_ceil(STEP_PX));
                let steps =
                    cpu.map(0..=rows, |step| dispatch!(level, _ => split_step(image, step, columns + 1)));
                Self { columns, rows, source: Source::Windows(steps), level }
            }
        }
    }

    pub fn depth(&self) -> usize {
        match &self.source {
            Source::Grid(grid) => grid.depth,
            Source::Windows(_) => WINDOW_DEPTH,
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
                    let cells = run[0]..run[0] + run.len();
                    dispatch!(self.level, simd => read_feature_rows(simd, grid, cells, &mut scratch, block, lane));
                }
                Source::Windows(steps) => {
                    let (column, row, stride) =
                        (run[0] % self.columns, run[0] / self.columns, self.columns + 1);
                    for (y, features) in block.as_chunks_mut::<{ 2 * WINDOW_PX }>().0.iter_mut().enumerate() {
                        let lines = &steps[row + y / STEP_PX][column..];
                        for (feature, out) in features.iter_mut().enumerate() {
                            let (x, axis) = (feature / 2, feature % 2);
                            let line = &lines[line(x % STEP_PX, y % STEP_PX, axis) * stride + x / STEP_PX..];
                            match run.len() {
                                // A copy of a known length needs no call.
                                LANES => out.0.copy_from_slice(&line[..LANES]),
                                count => out.0[lane..][..count].copy_from_slice(&line[..count]),
                            }
                        }
                    }
                }
            }
            lane += run.len();
        }
    }
}

fn line(x: usize, y: usize, axis: usize) -> usize {
    (y * STEP_PX + x) * 2 + axis
}

#[inline(always)]
fn split_step(image: &Raster<Rgb>, step: usize, stride: usize) -> Vec<f32> {
    let margin = (WINDOW_PX - STEP_PX) / 2;
    let mut lines = vec![0.0; line(0, STEP_PX, 0) * stride];
    let mut axes = [(); 2].map(|()| vec![0.0; stride * STEP_PX]);
    for y in 0..STEP_PX {
        let row = image.row((step * STEP_PX + y).saturating_sub(margin).min(image.height() - 1));
        let [across, along] = &mut axes;
        for ((across, along), &pixel) in across[margin..].iter_mut().zip(&mut along[margin..]).zip(row) {
            (*across, *along) = chroma(pixel);
        }
        for (axis, values) in axes.iter_mut().enumerate() {
            let (first, last) = (values[margin], values[margin + row.len() - 1]);
            values[..margin].fill(first);
            values[margin + row.len()..].fill(last);
            for x in 0..STEP_PX {
                let out = &mut lines[line(x, y, axis) * stride..][..stride];
                out.iter_mut().zip(values.as_chunks::<STEP_PX>().0).for_each(|(out, step)| *out = step[x]);
            }
        }
    }
    lines
}

/// Normalised RGB on two orthonormal axes of its plane. One is added to each channel, so black is grey.
#[inline(always)]
fn chroma([red, green, blue]: Rgb) -> (f32, f32) {
    let (red, green, blue) = (f32::from(red), f32::from(green), f32::from(blue));
    let share = 1.0 / (red + green + blue + 3.0);
    ((red - green) * share * 0.5f32.sqrt(), (red + green - 2.0 * blue) * share * 6f32.recip().sqrt())
}
