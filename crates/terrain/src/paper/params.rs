use farfield_check::{Invalid, within};
use serde::{Deserialize, Serialize};

use super::Combination;

pub(super) const MAX_BINS: usize = 16;

/// The paper's Table I, and what it leaves open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// b: bins for each colour channel.
    pub bins: usize,
    /// c_w: odd.
    pub window_width_px: usize,
    /// c_h: odd.
    pub window_height_px: usize,
    /// n: points of each class that the SVM is trained on. A frame needs twice as many to teach.
    pub examples_per_class: usize,
    /// L: labelled points that each stored model is scored on.
    pub scored_points: usize,
    /// The SVM's C, for features between 0 and 1.
    pub svm_c: f64,
    /// A frame is learned when the best stored model scores less. An abstaining model scores 0.5.
    pub learn_below_score: f32,
    /// Chosen models that score less have no say, unless all do; then the best answers alone.
    pub min_voter_score: f32,
    pub combination: Combination,
    /// Picks the random samples. Only an evaluation needs more than one.
    #[serde(skip)]
    pub seed: u64,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            bins: 5,
            window_width_px: 7,
            window_height_px: 7,
            examples_per_class: 100,
            scored_points: 100,
            svm_c: 1.0,
            learn_below_score: 0.8,
            min_voter_score: 0.0,
            combination: Combination::NonZeroMean,
            seed: 0,
        }
    }
}

impl Params {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        within("bins", self.bins, 2..=MAX_BINS)?;
        for (name, side) in
            [("window_width_px", self.window_width_px), ("window_height_px", self.window_height_px)]
        {
            // A window's counts must fit in a byte.
            within(name, side, 1..=15)?;
            if side.is_multiple_of(2) {
                return Err(Invalid::new(name, format!("expected an odd number, but found {side}")));
            }
        }
        // A fit cannot be cancelled, and its time grows with both the examples and C.
        within("examples_per_class", self.examples_per_class, 8..=1000)?;
        within("svm_c", self.svm_c, 0.001..=100.0)?;
        within("scored_points", self.scored_points, 1..=10_000)?;
        within("min_voter_score", self.min_voter_score, 0.0..=1.0)?;
        within("learn_below_score", self.learn_below_score, 0.0..=1.0)
    }
}
