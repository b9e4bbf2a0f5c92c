//! Joins the frame's own lesson with the voters'.

use fearless_simd::dispatch;

use super::extent::Extent;
use super::lanes::update;
use super::look::Look;
use super::model::Model;
use super::recognition::Recognition;
use super::study::Study;
use super::verdict::Verdict;
use super::view::{View, least_cells};
use crate::Voter;

/// More voters than this change nothing but the cost.
const MOST_VOTERS: usize = 64;
/// The frame's own lesson counts as this many perfect voters.
const OWN_VOTES: f32 = 3.0;
/// The share of the final weights that comes from fitting this frame once more.
const REFIT_SHARE: f32 = 0.5;
const USE_CONTRA: f32 = 1.0;

/// There must be a voter.
pub fn answer(view: &View, voters: &[Voter<Model>]) -> Verdict {
    let (level, voters) = (view.cpu.level, &voters[..voters.len().min(MOST_VOTERS)]);
    let trusted: Vec<_> =
        voters.iter().filter(|voter| USE_CONTRA == 0.0 || !voter.model.contradicts(view.near())).collect();
    let looks: Vec<_> = trusted.iter().map(|voter| voter.model.looks()).collect();
    let known = Recognition::new(&view.cells.planes, view.near(), &looks, level);
    let votes = trusted.iter().map(|voter| (&*voter.model.weights, voter.score.unwrap_or(1.0)));
    let extents = || voters.iter().map(|voter| voter.model.extent);
    let labels = known.with_recalled_ground(&view.labels);

    let remembered;
    let (study, extent, weights) = match view.lesson() {
        Some(own) => {
            let extent = own.extent.steadied(extents());
            let mut weights = weighted_mean(votes.chain([(&*own.weights, OWN_VOTES)]), own.weights.len());
            let mut refitted = own.weights.clone();
            let chances = own.study.chances(Some(&own.study.sums(&weights)), &labels, extent);
            own.regression.refine(&mut refitted, &chances);
            update(&mut weights, &refitted, |pooled, own| pooled + REFIT_SHARE * (own - pooled));
            (&own.study, extent, weights)
        }
        None => {
            let best = voters[0].model;
            let extent =
                Extent { horizon: view.horizon.or(best.extent.horizon), ..best.extent }.steadied(extents());
            remembered = study_from_memory(view, &known, best);
            (&remembered, extent, weighted_mean(votes, best.weights.len()))
        }
    };
    let sums = study.sums(&weights);
    let chances = study.chances(Some(&sums), &labels, extent);
    dispatch!(level, _ => Verdict::new(&chances, &sums, &known, &study.terms, view.cells.planes.depth()))
}

/// With no labelled ground, what memory recognises where the near field used to be stands in for it.
fn study_from_memory(view: &View, known: &Recognition, best: &Model) -> Study {
    let planes = &view.cells.planes;
    let ground = known.likely_ground((best.extent.near_top * planes.height as f32) as usize * planes.width);
    let look = (ground.len() >= least_cells(&view.cells)).then(|| Look::of(&view.cells, &ground));
    Study::new(&view.cells, look.as_ref().unwrap_or(&best.ground).means(), &ground, view.cpu.level)
}

fn weighted_mean<'a>(votes: impl Iterator<Item = (&'a [f32], f32)>, length: usize) -> Vec<f32> {
    let (mut sums, mut total) = (vec![0.0; length], f32::MIN_POSITIVE);
    for (weights, vote) in votes {
        update(&mut sums, weights, |sum, weight| sum + vote * weight);
        total += vote;
    }
    sums.iter().map(|sum| sum / total).collect()
}
