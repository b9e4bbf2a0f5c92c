//! A colour image or a robot's features, as one kind of grid.

use super::colour;
use super::lanes::{update, within};
use super::planes::Planes;
use crate::samples::read_features;
use crate::{Appearance, Cpu, FeatureImage};

/// Larger feature images are averaged down to these.
const MAX_CELLS: usize = 1 << 15;
const MAX_VALUES: usize = 1 << 23;
/// Any two values have a finite difference, and any spread a finite inverse.
pub const LARGEST: f32 = 1e37;
pub const SMALLEST: f32 = 1e-30;

/// Of a robot's features, in units.
const LEAST_SPREAD: f32 = 0.3;

pub struct Cells {
    pub planes: Planes,
    /// For each dimension, a difference that matters.
    pub units: Vec<f32>,
    /// For each dimension, how much one terrain may change with distance and light, however even it is here.
    pub least_spreads: Vec<f32>,
    /// Uniform, black or blown out.
    pub blank: bool,
}

impl Cells {
    pub fn of(appearance: &Appearance, cpu: Cpu) -> Self {
        match appearance {
            Appearance::Colour(image) => {
                let planes = colour::describe(image, cpu);
                Self {
                    blank: is_uniform(&planes) || colour::is_clipped(&planes),
                    units: colour::UNITS.into(),
                    least_spreads: colour::LEAST_SPREADS.into(),
                    planes,
                }
            }
            Appearance::Features(grid) => {
                let planes = pooled(grid);
                let units: Vec<f32> = planes.iter().map(unit).collect();
                let least_spreads = units.iter().map(|unit| (LEAST_SPREAD * unit).max(SMALLEST)).collect();
                Self { blank: is_uniform(&planes), planes, units, least_spreads }
            }
        }
    }
}

fn is_uniform(planes: &Planes) -> bool {
    planes.iter().all(|plane| plane.iter().all(|&value| value == plane[0]))
}

fn unit(plane: &[f32]) -> f32 {
    let (mean, spread) = mean_and_spread(plane.iter().copied());
    spread.max(1e-4 * mean.abs()).max(SMALLEST)
}

/// Of at least one value. In f64, as a robot's features come at any scale.
pub fn mean_and_spread(values: impl Iterator<Item = f32>) -> (f32, f32) {
    let (count, sum, squares) =
        values.map(f64::from).fold((0.0, 0.0, 0.0), |(count, sum, squares), value| {
            (count + 1.0, sum + value, squares + value * value)
        });
    let mean = sum / count;
    (mean as f32, (squares / count - mean * mean).max(0.0).sqrt() as f32)
}

fn pooled(grid: &FeatureImage) -> Planes {
    let most_cells = MAX_CELLS.min(MAX_VALUES / grid.depth);
    let size = |side: usize| (grid.width.div_ceil(side), grid.height.div_ceil(side));
    let (width, height) = (1..).map(size).find(|(w, h)| w * h <= most_cells).unwrap_or((1, 1));
    let span = |cell: usize, cells: usize, all: usize| cell * all / cells..(cell + 1) * all / cells;
    let mut planes = Planes::zeros(width, height, grid.depth);
    let (mut scratch, mut means) = (Vec::new(), vec![0.0; width * grid.depth]);
    for y in 0..height {
        means.fill(0.0);
        let rows = span(y, height, grid.height);
        for row in rows.clone() {
            let values = read_features(grid, row * grid.width..(row + 1) * grid.width, &mut scratch);
            for (x, means) in means.chunks_exact_mut(grid.depth).enumerate() {
                let columns = span(x, width, grid.width);
                let share = 1.0 / (rows.len() * columns.len()) as f32;
                for cell in
                    values[columns.start * grid.depth..columns.end * grid.depth].chunks_exact(grid.depth)
                {
                    update(means, cell, |mean, value| mean + share * within(value, LARGEST / 2.0));
                }
            }
        }
        for (dimension, plane) in planes.iter_mut().enumerate() {
            for (x, out) in plane[y * width..][..width].iter_mut().enumerate() {
                *out = means[x * grid.depth + dimension];
            }
        }
    }
    planes
}
