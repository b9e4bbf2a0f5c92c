//! Step 7: a boundary passes over small things, so each cell below it must also pass some tests to be ground.

use fearless_simd::dispatch;

use super::distances::ClassDistances;
use super::lanes::{at_least, at_most, update, within};
use super::standing;
use super::survey::Survey;

/// The least by which each cell passes.
pub fn margins(
    survey: &Survey,
    scores: &[f32],
    pooled: Option<&[f32]>,
    distances: &ClassDistances,
) -> Vec<f32> {
    let (params, n) = (survey.frame.near.params, scores.len());
    let (ground, obstacle) = (&distances.ground[..n], &distances.obstacle[..n]);
    let (near_ground, near_obstacle) = (&distances.near_ground[..n], &distances.near_obstacle[..n]);
    dispatch!(survey.frame.near.cpu.level, _ => {
        let mut margins = standing::margins(survey, scores);
        for (i, margin) in margins[..n].iter_mut().enumerate() {
            let by_class =
                at_most(params.novelty_exception - ground[i], params.remembered_lead + obstacle[i] - ground[i]);
            let by_near = scores[i] + within(near_obstacle[i] - near_ground[i], 1.0) - params.least_lead;
            *margin = at_most(*margin, at_most(by_class, by_near));
        }
        update(&mut margins, pooled.unwrap_or(&[]), |margin, score| at_most(margin, score - params.least_pooled));
        forgive_streaks(&mut margins, distances.width, params.severe);
        margins
    })
}

/// A failure stands only if it is two cells tall or `severe`: streaks of colour lie flat, and each
/// one taken for an obstacle would hide the ground behind it.
#[inline(always)]
fn forgive_streaks(margins: &mut [f32], width: usize, severe: f32) {
    // For each cell and the one below it, the better margin; then for each cell, its worse pair.
    let mut pairs = margins.to_vec();
    update(&mut pairs, &margins[width..], at_least);
    let mut tall = pairs.clone();
    update(&mut tall[width..], &pairs, at_most);
    update(margins, &tall, |own, tall| at_most(own + severe, tall));
}
