//! From labelled examples to a hyperplane in the form that the kernels take.

use farfield_raster::{FeatureImage, Raster, Rgb};
use ndarray::Array2;

use super::model::{ColourProjection, DENSITY_BINS, FeatureProjection, MAX_PAIRS, Projection, Term};
use super::svm::Hyperplane;
use super::windows::Window;
use crate::Unteachable;
use crate::samples::{Point, read_features};

/// A plane with no offset or gain yet, and the weighted sum at which the SVM changes its mind.
pub(super) type Unplaced = (Projection, f64);

pub(super) fn histograms(image: &Raster<Rgb>, window: Window, pixels: &[usize]) -> Array2<f64> {
    let (mut shares, area) = (Vec::new(), window.area() as f64);
    for &pixel in pixels {
        let counts: Vec<u8> = window.pairs_at(image, pixel).flatten().collect();
        for channel in counts.chunks(2 * window.pairs_per_channel()) {
            let reaching =
                |bin: usize| if bin == 0 { area } else { channel.get(bin - 1).map_or(0.0, |&n| n.into()) };
            shares.extend((0..window.bins).map(|bin| (reaching(bin) - reaching(bin + 1)) / area));
        }
    }
    Array2::from_shape_vec((pixels.len(), 3 * window.bins), shares).expect("a row for each pixel")
}

/// Stands in when every example has the same histogram, as in deep shade. The densities then record
/// that such a look can be either class.
pub(super) fn brightness(window: Window) -> Hyperplane {
    Hyperplane { weights: (0..3 * window.bins).map(|n| (n % window.bins) as f64).collect(), offset: 0.0 }
}

/// Rounds a plane over [`histograms`] to byte weights on cumulative counts.
///
/// The densities are measured through the rounded plane, so rounding only tilts it, by under a degree.
pub(super) fn colour_plane(svm: &Hyperplane, window: Window) -> Unplaced {
    let area = window.area() as f64;
    let channels = || svm.weights.chunks(window.bins);
    let steepest =
        channels().flat_map(|bins| bins.windows(2)).map(|w| (w[1] - w[0]).abs()).fold(0.0, f64::max);
    let widest: f64 = channels().map(|bins| extent(bins.iter().copied())).map(|(low, high)| high - low).sum();
    // A weight must fit in a byte, and both a pair's product and the difference of any two sums in
    // 16 bits, with room for rounding.
    let room = f64::from(i16::MAX) / area;
    let scale = ((127f64.min(room / 2.0) - 1.0) / steepest).min((room - 3.0) / widest);

    let mut weights = [[0; 2]; MAX_PAIRS];
    for (bins, pairs) in channels().zip(weights.chunks_mut(window.pairs_per_channel())) {
        let rounded = |weight: f64| ((weight - bins[0]) * scale).round();
        for (step, bins) in pairs.as_flattened_mut().iter_mut().zip(bins.windows(2)) {
            *step = (rounded(bins[1]) - rounded(bins[0])) as i8;
        }
    }
    let output_when_black = svm.offset + channels().map(|bins| bins[0]).sum::<f64>();
    (Projection::Colour(ColourProjection { offset: 0, gain: 0, weights }), -output_when_black * scale * area)
}

/// A robot's features, each brought to the scale of the paper's, whatever its unit.
pub(super) struct Scaled {
    pub examples: Array2<f64>,
    centres: Vec<f32>,
    scales: Vec<f64>,
}

impl Scaled {
    pub fn new(grid: &FeatureImage, points: &[Point]) -> Self {
        let (mut examples, mut scratch) = (Array2::zeros((points.len(), grid.depth)), Vec::new());
        for (mut row, point) in examples.rows_mut().into_iter().zip(points) {
            let values = read_features(grid, point.index..point.index + 1, &mut scratch);
            row.iter_mut().zip(values).for_each(|(example, &value)| *example = f64::from(value));
        }
        // The SVM's time grows with the examples' length, so deep ones are shortened.
        let shortening = (64.0 / grid.depth as f64).sqrt().min(1.0);
        let (mut centres, mut scales) = (Vec::new(), Vec::new());
        for mut column in examples.columns_mut() {
            let (low, high) = extent(column.iter().copied());
            let (centre, scale) =
                (low.midpoint(high) as f32, if high > low { shortening / (high - low) } else { 0.0 });
            column.mapv_inplace(|value| (value - f64::from(centre)) * scale);
            centres.push(centre);
            scales.push(scale);
        }
        Self { examples, centres, scales }
    }

    /// Undoes the scaling of a plane over the examples.
    pub fn plane(&self, svm: &Hyperplane) -> Unplaced {
        let weights = || svm.weights.iter().zip(&self.scales).map(|(weight, scale)| weight * scale);
        let shrink = weights().map(f64::abs).fold(0.0, f64::max).sqrt();
        let term = |(weight, &centre): (f64, &f32)| Term { centre, weight: (weight / shrink) as f32 };
        let terms = weights().zip(&self.centres).map(term).collect();
        (
            Projection::Features(Box::new(FeatureProjection { offset: 0.0, gain: 0.0, terms })),
            -svm.offset / shrink,
        )
    }
}

impl Projection {
    /// Sets the offset and gain so that sums from `low` to `high` fill the histograms.
    pub(super) fn place(&mut self, low: f32, high: f32) -> Result<(), Unteachable> {
        let half = DENSITY_BINS as f32 / 2.0;
        match self {
            Self::Colour(plane) => {
                let middle = low.midpoint(high).ceil();
                plane.offset = -middle as i16;
                plane.gain = (half * 65536.0 / (middle - low + 1.0)) as i16;
            }
            Self::Features(_) if high <= low => return Err(super::svm::look_alike()),
            Self::Features(plane) => {
                // A little room at the ends, so that no rounding can push an example out.
                plane.gain = (half - 0.05) / (high / 2.0 - low / 2.0);
                plane.offset = -low.midpoint(high) * plane.gain;
            }
        }
        Ok(())
    }

    /// The offset and gain, such that a weighted sum lies at `sum * gain + offset` bins.
    pub(super) fn placement(&self) -> (f32, f32) {
        match self {
            Self::Colour(plane) => {
                let gain = f32::from(plane.gain) / 65536.0;
                (f32::from(plane.offset) * gain, gain)
            }
            Self::Features(plane) => (plane.offset, plane.gain),
        }
    }
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}
