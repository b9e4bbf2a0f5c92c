//! Step 1: a colour image or a robot's features, as one kind of grid.

use farfield_parallel::Cpu;
use farfield_raster::{Appearance, FeatureImage};
use fearless_simd::dispatch;

use super::lanes::mean_and_std_dev;
use super::planes::Planes;
use super::{colour, features};

/// Any two values have a finite difference, and any standard deviation a finite inverse.
pub const LARGEST: f32 = 1e37;
pub const SMALLEST: f32 = 1e-30;

/// Of a robot's features, in units.
const LEAST_STD_DEV: f32 = 0.3;

#[derive(Clone, Debug)]
pub struct Cells {
    pub planes: Planes,
    /// For each dimension, a difference that matters.
    pub units: Vec<f32>,
    /// For each dimension, how much one terrain may change with distance and light, however even it is here.
    pub least_std_devs: Vec<f32>,
    /// For each dimension of a network's features, its mean over the frame.
    pub means: Vec<f32>,
    /// Whether the dimensions are those of [`colour`], whose meanings are known.
    pub is_colour: bool,
}

impl Cells {
    pub fn of(appearance: &Appearance, cpu: Cpu) -> Self {
        match appearance {
            Appearance::Colour(image) => {
                let (units, least_std_devs) = (colour::UNITS.into(), colour::LEAST_STD_DEVS.into());
                let planes = colour::describe(image, cpu);
                Self { planes, units, least_std_devs, means: Vec::new(), is_colour: true }
            }
            Appearance::Features(grid) => Self::of_features(grid, cpu),
        }
    }

    pub fn of_features(grid: &FeatureImage, cpu: Cpu) -> Self {
        let mut planes = features::describe(grid, cpu);
        let measured =
            cpu.map(planes.iter_mut(), |plane| dispatch!(cpu.level, _ => bound_and_measure(plane)));
        let (means, units): (Vec<f32>, Vec<f32>) = measured.into_iter().unzip();
        let least_std_devs = units.iter().map(|unit| (LEAST_STD_DEV * unit).max(SMALLEST)).collect();
        Self { planes, units, least_std_devs, means, is_colour: false }
    }

    /// A class in fewer cells than this, one in 500, is a speck and teaches nothing.
    pub fn least_in_a_class(&self) -> usize {
        self.planes.cells().div_ceil(500)
    }

    /// These cells alone, as one row.
    pub fn sample(&self, cells: &[usize]) -> Self {
        let (units, least_std_devs) = (self.units.clone(), self.least_std_devs.clone());
        Self { planes: self.planes.sample(cells), units, least_std_devs, means: self.means.clone(), ..*self }
    }
}

/// Returns the plane's mean and unit.
#[inline(always)]
fn bound_and_measure(plane: &mut [f32]) -> (f32, f32) {
    plane.iter_mut().for_each(|value| *value = features::bounded(*value));
    let (mean, std_dev) = mean_and_std_dev(plane);
    (mean, std_dev.max(1e-4 * mean.abs()).max(SMALLEST))
}
