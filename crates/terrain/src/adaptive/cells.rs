//! A colour image or a robot's features, as one kind of grid.

use fearless_simd::dispatch;

use super::lanes::mean_and_spread;
use super::planes::Planes;
use super::{colour, features};
use crate::{Appearance, Cpu};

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
    /// The columns and rows that [`Self::of`] will give.
    pub fn size(appearance: &Appearance) -> (usize, usize) {
        match appearance {
            Appearance::Colour(image) => colour::cells(image.size()),
            Appearance::Features(grid) => features::cells(grid),
        }
    }

    /// This thread first runs `meanwhile`, as further cores begin.
    pub fn of<R>(appearance: &Appearance, cpu: Cpu, meanwhile: impl FnOnce() -> R) -> (Self, R) {
        match appearance {
            Appearance::Colour(image) => {
                let (planes, result) = colour::describe(image, cpu, meanwhile);
                let blank = is_uniform(&planes) || colour::is_clipped(&planes);
                let (units, least_spreads) = (colour::UNITS.into(), colour::LEAST_SPREADS.into());
                (Self { blank, units, least_spreads, planes }, result)
            }
            Appearance::Features(grid) => {
                let (mut planes, result) = features::describe(grid, cpu, meanwhile);
                let units =
                    cpu.map(planes.iter_mut(), |plane| dispatch!(cpu.level, _ => bound_and_measure(plane)));
                let least_spreads = units.iter().map(|unit| (LEAST_SPREAD * unit).max(SMALLEST)).collect();
                (Self { blank: is_uniform(&planes), planes, units, least_spreads }, result)
            }
        }
    }

    /// These cells alone, as one row.
    pub fn sample(&self, cells: &[usize]) -> Self {
        let (units, least_spreads) = (self.units.clone(), self.least_spreads.clone());
        Self { planes: self.planes.sample(cells), units, least_spreads, blank: self.blank }
    }
}

fn is_uniform(planes: &Planes) -> bool {
    planes.iter().all(|plane| plane.iter().all(|&value| value == plane[0]))
}

/// Returns the plane's unit.
#[inline(always)]
fn bound_and_measure(plane: &mut [f32]) -> f32 {
    plane.iter_mut().for_each(|value| *value = features::bounded(*value));
    let (mean, spread) = mean_and_spread(plane);
    spread.max(1e-4 * mean.abs()).max(SMALLEST)
}
