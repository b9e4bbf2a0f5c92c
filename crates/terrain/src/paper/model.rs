//! What is stored of a frame (Procopio et al., II-B): a hyperplane and two density histograms.

use serde::{Deserialize, Serialize};

use super::params::MAX_BINS;
use crate::Space;

/// Bins of a density histogram. With an empty slot at each end, a table is two byte shuffles.
pub(super) const DENSITY_BINS: usize = 30;
/// Outputs are measured in bins from the histograms' middle. One out of range lands in an end slot.
pub(super) const SLOTS: std::ops::RangeInclusive<i8> = -16..=15;
pub(super) const MAX_PAIRS: usize = 3 * MAX_BINS / 2;

/// A value for each of [`SLOTS`], with 255 standing for 1.
pub(super) type Table = [u8; DENSITY_BINS + 2];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(super) plane: Projection,
    /// Ground, then obstacle.
    pub(super) densities: [Table; 2],
    /// Where the SVM itself turns from ground to obstacle, in bins.
    pub(super) boundary: f32,
}

/// Maps a feature vector straight to its slot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Projection {
    Colour(ColourProjection),
    Features(Box<FeatureProjection>),
}

/// The slot is `(weights . counts + offset) * gain / 65536`, in integers, so exact on every processor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ColourProjection {
    pub offset: i16,
    pub gain: i16,
    /// For the pairs of cumulative counts that [`super::windows`] makes. Held in place, since scoring
    /// a large memory is bound by cache misses.
    pub weights: [[i8; 2]; MAX_PAIRS],
}

/// The slot is `weights . (features - centre) * gain + offset`.
///
/// The centre keeps a huge offset from swamping a small spread. Weights and gain share the scale
/// between them, so that neither overflows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FeatureProjection {
    pub offset: f32,
    pub gain: f32,
    pub terms: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Term {
    pub centre: f32,
    pub weight: f32,
}

impl Model {
    /// The bare SVM: full confidence in whichever side of the hyperplane a point is on.
    pub(super) fn as_svm(&self) -> Self {
        let mut plane = self.plane.clone();
        match &mut plane {
            Projection::Colour(plane) => {
                let shift = (self.boundary * 65536.0 / f32::from(plane.gain)).round();
                plane.offset = plane.offset.wrapping_sub(shift as i16);
            }
            Projection::Features(plane) => plane.offset -= self.boundary,
        }
        let side = |obstacle: bool| std::array::from_fn(|slot| 255 * u8::from((slot >= 16) == obstacle));
        Self { plane, densities: [side(false), side(true)], boundary: 0.0 }
    }
}

impl crate::Model for Model {
    fn check(&self, space: &Space) -> Result<(), String> {
        let finite = match (&self.plane, &space.features) {
            (Projection::Colour(_), None) => true,
            (Projection::Features(plane), Some(_)) if plane.terms.len() == space.depth as usize => {
                let terms = plane.terms.iter().flat_map(|term| [term.centre, term.weight]);
                terms.chain([plane.offset, plane.gain]).all(f32::is_finite)
            }
            _ => return Err(format!("its weights are not for its space of {} features", space.depth)),
        };
        if !finite || !self.boundary.is_finite() {
            return Err("its hyperplane is not finite".into());
        }
        if self.densities.iter().any(|table| table[0] != 0 || table[DENSITY_BINS + 1] != 0) {
            return Err("it claims to know features outside its histograms".into());
        }
        Ok(())
    }

    fn covers(&self, other: &Self) -> bool {
        super::cover::answers_alike(other, self)
    }

    fn squared_distance(&self, other: &Self) -> f32 {
        super::cover::squared_distance(self, other)
    }

    fn small_copy(&self) -> Option<Self> {
        matches!(self.plane, Projection::Colour(_)).then(|| self.clone())
    }
}
