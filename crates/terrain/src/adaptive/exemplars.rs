//! A few of a frame's cells, kept in its model so that later frames can learn from them again.

use serde::{Deserialize, Serialize};

use super::cells::LARGEST;
use super::lanes::update;

/// A limit of the stored format.
const MOST: usize = 1024;

/// Each value is one byte, on a scale from its dimension's least value to its greatest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exemplars {
    pub is_ground: Box<[bool]>,
    /// For each dimension, the least value and the step from one level to the next.
    scales: Box<[[f32; 2]]>,
    /// One dimension after another.
    levels: Box<[u8]>,
}

impl Exemplars {
    /// Each of `dimensions` has a value for each exemplar.
    pub fn new(is_ground: Vec<bool>, dimensions: impl Iterator<Item = Vec<f32>>) -> Self {
        let (mut scales, mut levels) = (Vec::new(), Vec::new());
        for values in dimensions {
            let [least, most] =
                [f32::min, f32::max].map(|end| values.iter().copied().reduce(end).unwrap_or(0.0));
            let step = (most - least) / 255.0;
            levels.extend(values.iter().map(|value| ((value - least) / step + 0.5) as u8));
            scales.push([least, step]);
        }
        Self { is_ground: is_ground.into(), scales: scales.into(), levels: levels.into() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.is_ground.len()
    }

    pub fn depth(&self) -> usize {
        self.scales.len()
    }

    /// Sets `values` to each exemplar's in this dimension, less `origin`.
    #[inline(always)]
    pub fn read(&self, dimension: usize, origin: f32, values: &mut [f32]) {
        let ([least, step], count) = (self.scales[dimension], self.len());
        update(values, &self.levels[dimension * count..][..count], |_, level| {
            (least - origin) + step * f32::from(level)
        });
    }

    pub fn check(&self, least_depth: usize) -> Result<(), String> {
        let (count, depth, values) = (self.len(), self.depth(), self.levels.len());
        if count > MOST || depth < least_depth || values != count * depth {
            return Err(format!(
                "expected at most {MOST} exemplars of {least_depth} or more values each, \
                 but found {count} of depth {depth}, with {values} values in all"
            ));
        }
        let usable =
            |&[least, step]: &[f32; 2]| least.abs() <= LARGEST && (0.0..=LARGEST / 128.0).contains(&step);
        self.scales.iter().all(usable).then_some(()).ok_or_else(|| "exemplars need finite values".into())
    }
}
