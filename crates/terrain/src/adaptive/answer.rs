//! Joins the frame's own lesson with the voters'.

use fearless_simd::dispatch;

use super::enlarge::enlarge;
use super::lanes::{exp, update};
use super::look::{Look, thinned};
use super::model::Model;
use super::recognition::Recognition;
use super::study::Study;
use super::verdict::Verdict;
use super::view::{View, least_cells};
use crate::{Confidence, OBSTACLE, Voter};

/// More voters than this change nothing but the cost.
const MOST_VOTERS: usize = 64;
/// The frame's own lesson counts as this many perfect voters.
const OWN_VOTES: f32 = 2.0;
/// Like ground can lie before woods or before bare hills, and weights from one mislead on the other.
const BACKDROP_WEIGHT: f32 = 12.0;
/// Remembered ground may begin this share of the image's height above the expected middle.
const RECALL_MARGIN: f32 = 0.05;

/// There must be a voter.
pub fn answer(view: &View, voters: &[Voter<Model>]) -> Confidence {
    let (verdict, mut confidence) = Confidence::unknown_beside(|| verdict(view, voters), view.size, view.cpu);
    enlarge(&verdict, &mut confidence, view.cpu);
    confidence
}

fn verdict(view: &View, voters: &[Voter<Model>]) -> Verdict {
    let (planes, best) = (&view.cells.planes, voters[0].model);
    let is_trusted = |voter: &&Voter<Model>| !voter.model.contradicts(view.near());
    let trusted: Vec<_> = voters.iter().filter(is_trusted).take(MOST_VOTERS).collect();
    let classes: Vec<_> = trusted.iter().map(|voter| voter.model.classes()).collect();
    let known = &Recognition::new(planes, view.near(), &classes, view.cpu, || _ = view.lesson());

    let stand_in;
    let study = match view.lesson() {
        Some(own) => &own.study,
        None => {
            stand_in = study_from_memory(view, known, trusted.first().map_or(best, |voter| voter.model));
            &stand_in
        }
    };
    let extent = study.extent.steadied(trusted.iter().map(|voter| voter.model.extent));
    let mut labels = view.labels.clone();
    let recall = || {
        let first_row = (extent.middle().unwrap_or(0.0) - RECALL_MARGIN) * planes.height as f32;
        known.recall_ground(&mut labels, planes.width, first_row as usize);
    };

    let votes = trusted.iter().map(|Voter { model, score }| {
        let likeness = exp(-BACKDROP_WEIGHT * study.backdrop.distance(&model.backdrop));
        (&*model.weights, score.unwrap_or(1.0) * likeness)
    });
    let own_vote = view.lesson().map(|own| (&*own.weights, OWN_VOTES));
    let weights = weighted_mean(votes.chain(own_vote), best.weights.len());
    let (sums, ()) = view.cpu.join(|| study.sums(&weights), recall);
    let chances = study.chances(Some(&sums), &labels, extent);
    dispatch!(view.cpu.level, _ => Verdict::new(&chances, &sums, known, planes.width))
}

/// With no labelled ground, what memory recognises where the near field used to be stands in for it.
fn study_from_memory(view: &View, known: &Recognition, best: &Model) -> Study {
    let (cells, near) = (&view.cells, best.extent.near);
    let first = (near.top * cells.planes.height as f32) as usize * cells.planes.width;
    let is_ground = |&cell: &usize| view.labels[cell] != OBSTACLE && known.is_clearly_ground(cell);
    let ground: Vec<usize> = (first..view.labels.len()).filter(is_ground).collect();
    let look = (ground.len() >= least_cells(cells)).then(|| Look::of(cells, &thinned(&ground)));
    let horizon = view.horizon.or(best.extent.horizon);
    Study::new(cells, look.as_ref().unwrap_or(&best.ground.whole), &ground, near, horizon, view.cpu)
}

/// All zeros if there are no votes.
fn weighted_mean<'a>(votes: impl Iterator<Item = (&'a [f32], f32)>, length: usize) -> Vec<f32> {
    let (mut sums, mut total) = (vec![0.0; length], f32::MIN_POSITIVE);
    for (weights, vote) in votes {
        update(&mut sums, weights, |sum, weight| sum + vote * weight);
        total += vote;
    }
    sums.iter().map(|sum| sum / total).collect()
}
