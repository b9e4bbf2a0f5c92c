use std::fmt;

use farfield_check::{Invalid, within};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    pub distance: Distance,
    /// How much of the view is "the ground just ahead".
    pub patch_share: f32,
    /// The share of held-out path that the threshold lets in.
    pub recall: f32,
    /// A frame is learned when the best stored model scores less. An abstaining model scores 0.5.
    pub learn_below_score: f32,
}

impl Default for Params {
    fn default() -> Self {
        Self { distance: Distance::Polynomial4, patch_share: 0.1, recall: 0.95, learn_below_score: 0.75 }
    }
}

impl Params {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        within("patch_share", self.patch_share, 0.01..=0.5)?;
        within("recall", self.recall, 0.5..=1.0)?;
        within("learn_below_score", self.learn_below_score, 0.0..=1.0)
    }
}

/// The polynomial distances are Polynomial Mahalanobis, by order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Distance {
    Euclidean,
    Mahalanobis,
    #[serde(rename = "polynomial-2")]
    Polynomial2,
    #[serde(rename = "polynomial-4")]
    Polynomial4,
    #[serde(rename = "polynomial-8")]
    Polynomial8,
    #[serde(rename = "polynomial-16")]
    Polynomial16,
    #[serde(rename = "polynomial-32")]
    Polynomial32,
}

impl Distance {
    pub const ALL: [Self; 7] = [
        Self::Euclidean,
        Self::Mahalanobis,
        Self::Polynomial2,
        Self::Polynomial4,
        Self::Polynomial8,
        Self::Polynomial16,
        Self::Polynomial32,
    ];

    /// How many times the samples are decomposed. Each level after the first doubles the order.
    pub(super) fn levels(self) -> usize {
        self as usize
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.levels() {
            0 => f.write_str("euclidean"),
            1 => f.write_str("mahalanobis"),
            levels => write!(f, "polynomial-{}", 1 << (levels - 1)),
        }
    }
}
