//! What is compared: every method, baseline and rule is one line of a table.

use farfield_terrain::MethodName;
use farfield_terrain::paper::{Combination, Rules};
use farfield_terrain::path::Distance;
use serde::Serialize;

use crate::Drive;
use crate::ablations::{self, Ablation};

/// The values of K in the paper's Figure 2.
pub(crate) const PAPER_KS: [usize; 7] = [1, 5, 10, 20, 40, 60, 80];
/// The K of the paper's Table II, at which its alternatives are tried too.
pub(crate) const PAPER_K: usize = 20;

#[derive(Clone, Debug)]
pub struct Plan {
    pub suites: Vec<Suite>,
    pub visits: Vec<Visit>,
    /// Run 0 draws the samples that the server draws.
    pub runs: u64,
    /// The server's settings.
    pub engine: farfield_engine::Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Suite {
    /// The server's methods, as it runs them, and the slides' and the image row's baselines.
    Methods,
    /// The paper's experiment: Best-K, Random-K and its two baselines.
    Paper,
    /// The papers' other rules of selection and combination, sparse models, and each path distance.
    Alternatives,
    /// The default method with one part taken away, or under a hard condition.
    Ablations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Visit {
    /// From an empty memory, learning on the way.
    First,
    /// The paper's protocol: a model of every frame is there from the start.
    Second,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub suite: Suite,
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A memory of its own, which learns as needed.
    Served(MethodName),
    /// The default method as a node with no encoder runs it.
    WithoutEncoder,
    Path(Distance),
    /// A memory of its own, with a sparse model of every frame.
    Sparse {
        kept_weights: usize,
    },
    /// The run's one memory of a model of every frame, under these rules.
    Shared(Pick, Rules, Prior),
    Ablation(Ablation),
    GaussianSvm,
    ImageRow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pick {
    Best(usize),
    Random(usize),
    /// The latest models up to this frame's own.
    Previous(usize),
    First,
}

/// A weight that comes from a model's history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Prior {
    Equal,
    Recency,
    Usefulness,
}

impl Kind {
    pub fn plain(pick: Pick) -> Self {
        Self::Shared(pick, Rules::default(), Prior::Equal)
    }

    pub fn combined(pick: Pick, combination: Combination) -> Self {
        Self::Shared(pick, Rules { combination, ..Rules::default() }, Prior::Equal)
    }

    pub fn svm_per_image() -> Self {
        Self::combined(Pick::Previous(1), Combination::SvmVote)
    }

    pub fn svm_per_drive() -> Self {
        Self::combined(Pick::First, Combination::SvmVote)
    }

    /// Whether another run could give another answer.
    pub fn is_seeded(&self) -> bool {
        !matches!(
            self,
            Self::Served(MethodName::Adaptive | MethodName::Path)
                | Self::WithoutEncoder
                | Self::Path(_)
                | Self::Ablation(_)
                | Self::ImageRow
        )
    }
}

impl Plan {
    /// How many times [`crate::evaluate`] reports a frame.
    pub fn steps(&self, drives: &[Drive]) -> usize {
        let passes = 1 + usize::from(self.visits.contains(&Visit::Second));
        passes * drives.iter().map(Drive::frames).sum::<usize>()
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for suite in [Suite::Methods, Suite::Paper, Suite::Alternatives, Suite::Ablations] {
            if self.suites.contains(&suite) {
                entries.extend(
                    suite.table(self.engine.encoder.is_some()).into_iter().map(|(name, kind)| Entry {
                        suite,
                        name,
                        kind,
                    }),
                );
            }
        }
        entries
    }
}

impl Suite {
    fn table(self, has_encoder: bool) -> Vec<(String, Kind)> {
        let best = Pick::Best(PAPER_K);
        let weighted = |prior| Kind::Shared(best, Rules::default(), prior);
        let above = |min| {
            Kind::Shared(Pick::Best(usize::MAX), Rules { min_score: min, ..Rules::default() }, Prior::Equal)
        };
        let mut table = Vec::new();
        let mut add = |name: &str, kind| table.push((name.to_owned(), kind));
        match self {
            Self::Methods => {
                add("Default method", Kind::Served(MethodName::Adaptive));
                if has_encoder {
                    add("Default method, without the encoder", Kind::WithoutEncoder);
                }
                add("Paper method", Kind::Served(MethodName::Paper));
                add("Path method", Kind::Served(MethodName::Path));
                add("Gaussian SVM per image", Kind::GaussianSvm);
                add("Image row alone", Kind::ImageRow);
            }
            Self::Ablations => {
                ablations::table().for_each(|(name, ablation)| add(&name, Kind::Ablation(ablation)))
            }
            Self::Paper => {
                add("One SVM per image", Kind::svm_per_image());
                add("One SVM per drive", Kind::svm_per_drive());
                PAPER_KS.iter().for_each(|&k| add(&format!("Best-{k}"), Kind::plain(Pick::Best(k))));
                PAPER_KS.iter().for_each(|&k| add(&format!("Random-{k}"), Kind::plain(Pick::Random(k))));
            }
            Self::Alternatives => {
                [5, PAPER_K]
                    .iter()
                    .for_each(|&k| add(&format!("Previous-{k}"), Kind::plain(Pick::Previous(k))));
                [0.6, 0.75].iter().for_each(|&min| add(&format!("Score over {min}"), above(min)));
                add("Maximum", Kind::combined(best, Combination::Maximum));
                add("Weighted by log-odds", Kind::combined(best, Combination::LogOdds));
                add("Weighted by score", Kind::combined(best, Combination::ByScore));
                add("Weighted by recency", weighted(Prior::Recency));
                add("Weighted by usefulness", weighted(Prior::Usefulness));
                add("Bayesian average", Kind::combined(best, Combination::Bayesian));
                add("SVM vote", Kind::combined(best, Combination::SvmVote));
                for kept_weights in [8, 4, 2] {
                    add(&format!("Sparse, {kept_weights} weights kept"), Kind::Sparse { kept_weights });
                }
                Distance::ALL
                    .iter()
                    .for_each(|&distance| add(&format!("Path, {distance}"), Kind::Path(distance)));
            }
        }
        table
    }
}
