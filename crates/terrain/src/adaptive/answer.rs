//! Joins the frame's own lesson with the voters'.

use fearless_simd::dispatch;

use super::lanes::{exp, update};
use super::look::{Look, thinned};
use super::model::Model;
use super::recognition::Recognition;
use super::study::Study;
use super::verdict::Verdict;
use super::view::{Lesson, View, least_cells};
use crate::{GROUND, UNKNOWN, Voter};

/// More voters than this change nothing but the cost.
const MOST_VOTERS: usize = 64;
/// The frame's own lesson counts as this many perfect voters.
const OWN_VOTES: f32 = 2.0;
/// Like ground can lie before woods or before bare hills, and weights from one mislead on the other.
const BACKDROP_WEIGHT: f32 = 8.0;
/// The share of the final weights that comes from fitting this frame to the voters' boundary.
const REFIT_SHARE: f32 = 0.5;
/// Remembered ground may begin this share of the image's height above the expected middle.
const RECALL_MARGIN: f32 = 0.05;

/// There must be a voter.
pub fn answer(view: &View, voters: &[Voter<Model>]) -> Verdict {
    let (planes, level) = (&view.cells.planes, view.cpu.level);
    let is_trusted = |voter: &&Voter<Model>| !voter.model.contradicts(view.near());
    let trusted: Vec<_> = voters.iter().filter(is_trusted).take(MOST_VOTERS).collect();
    let classes: Vec<_> = trusted.iter().map(|voter| voter.model.classes()).collect();
    let known = Recognition::new(planes, view.near(), &classes, level);

    let stand_in;
    let (lesson, own_votes) = match view.lesson() {
        Some(own) => (own, OWN_VOTES),
        None => {
            stand_in = lesson_from_memory(view, &known, trusted.first().unwrap_or(&&voters[0]).model);
            (&stand_in, f32::MIN_POSITIVE)
        }
    };
    let extent = lesson.extent.steadied(trusted.iter().map(|voter| voter.model.extent));
    let mut labels = view.labels.clone();
    let first_row = (extent.middle().unwrap_or(0.0) - RECALL_MARGIN) * planes.height as f32;
    known.recall_ground(&mut labels, planes.width, first_row as usize);

    let vote = |voter: &Voter<Model>| {
        voter.score.unwrap_or(1.0) * exp(-BACKDROP_WEIGHT * lesson.backdrop.distance(&voter.model.backdrop))
    };
    let votes = trusted.iter().map(|voter| (&*voter.model.weights, vote(voter)));
    let mut weights = weighted_mean(votes.chain([(&*lesson.weights, own_votes)]), lesson.weights.len());
    let (study, mut refitted) = (&lesson.study, lesson.weights.clone());
    lesson.regression.refine(&mut refitted, &study.chances(Some(&study.sums(&weights)), &labels, extent));
    update(&mut weights, &refitted, |pooled, own| pooled + REFIT_SHARE * (own - pooled));

    let sums = study.sums(&weights);
    let chances = study.chances(Some(&sums), &labels, extent);
    dispatch!(level, _ => Verdict::new(&chances, &sums, &known, planes.width))
}

/// With no labelled ground, what memory recognises where the near field used to be stands in for it.
fn lesson_from_memory(view: &View, known: &Recognition, best: &Model) -> Lesson {
    let (planes, near) = (&view.cells.planes, best.extent.near);
    let mut labels = view.labels.clone();
    let first = (near.top * planes.height as f32) as usize * planes.width;
    for (cell, label) in labels.iter_mut().enumerate().skip(first).filter(|(_, label)| **label == UNKNOWN) {
        *label = known.guess(cell);
    }
    let ground: Vec<usize> = (0..labels.len()).filter(|&cell| labels[cell] == GROUND).collect();
    let look = (ground.len() >= least_cells(&view.cells)).then(|| Look::of(&view.cells, &thinned(&ground)));
    let study =
        Study::new(&view.cells, look.as_ref().unwrap_or(&best.ground.whole).means(), &ground, view.cpu.level);

    Lesson::new(&view.cells, study, &labels, near, view.horizon.or(best.extent.horizon))
}

fn weighted_mean<'a>(votes: impl Iterator<Item = (&'a [f32], f32)>, length: usize) -> Vec<f32> {
    let (mut sums, mut total) = (vec![0.0; length], 0.0);
    for (weights, vote) in votes {
        update(&mut sums, weights, |sum, weight| sum + vote * weight);
        total += vote;
    }
    sums.iter().map(|sum| sum / total).collect()
}
