//! Step 5: one class-balanced ridge regression over the exemplars of the frame and of all its voters.
//!
//! An average of the voters' weights knows what most of them know. This also knows what only one has met.

use fearless_simd::dispatch;

use super::colour::BRIGHTNESS;
use super::design_matrix::{SMOOTHED, products, saturated};
use super::embedding::Embedding;
use super::exemplars::Exemplars;
use super::planes::Planes;
use super::ridge::{self, ridge_for};
use super::survey::Survey;

/// One frame's part in the pool.
pub struct Share<'a> {
    pub exemplars: &'a Exemplars,
    /// The means of that frame's ground.
    pub ground: &'a [f32],
    pub vote: f32,
}

/// Each cell's score, about 1 for ground and -1 for the rest; `None` unless the pool holds both.
/// With an `embedding`, every share must hold one from the same network.
pub fn scores(survey: &Survey, embedding: Option<&Embedding>, shares: &[Share]) -> Option<Vec<f32>> {
    let (design, params, cpu) = (&survey.design, &survey.frame.near.params, survey.frame.near.cpu);
    let (targets, sample_weights) = balanced(shares, params.rarest_class)?;
    let mut terms = dispatch!(cpu.level, _ => plain_terms(survey, shares));
    let plain = terms.len();
    // An embedding weighs the same against colour, however deep it is.
    let scale = params.embedding_weight / (embedding.map_or(1, Embedding::depth) as f32).sqrt();
    if let Some(embedding) = embedding {
        dispatch!(cpu.level, _ => add_embedded_terms(embedding, shares, scale, &mut terms));
    }
    let (terms, ridge) = (Planes::new(targets.len(), 1, terms), ridge_for(plain, params.pool_ridge));
    let mut weights = ridge::fit(terms, &targets, &sample_weights, ridge, cpu.level);

    let embedded = Vec::from_iter(weights.drain(plain..weights.len() - 1).map(|weight| scale * weight));
    let mut scores = design.scores(&design.without_columns(weights));
    embedding.inspect(|embedding| embedding.add_scores(&embedded, &mut scores, cpu));
    Some(scores)
}

/// Each exemplar's target and weight. A rare class is lifted nearly to the other's weight.
fn balanced<'a>(shares: &[Share<'a>], rarest_class: f32) -> Option<(Vec<f32>, Vec<f32>)> {
    let each = || {
        let votes = |share: &Share<'a>| {
            let vote = share.vote;
            share.exemplars.is_ground.iter().map(move |&is_ground| (usize::from(is_ground), vote))
        };
        shares.iter().flat_map(votes)
    };
    let mut totals = [0.0f32; 2];
    each().for_each(|(class, weight)| totals[class] += weight);
    let all = totals[0] + totals[1];
    let scales = totals.map(|total| 1.0 / (total + rarest_class * all));
    (totals[0].min(totals[1]) > 1e-6)
        .then(|| each().map(|(class, weight)| ([-1.0, 1.0][class], weight * scales[class])).unzip())
}

/// The exemplars' terms, as the design matrix would make them in this frame.
#[inline(always)]
fn plain_terms(Survey { frame, reference, .. }: &Survey, shares: &[Share]) -> Vec<Vec<f32>> {
    let (cells, depth, mut terms) = (frame.cells, reference.means.len(), Vec::new());
    for stored in 0..depth + depth.min(SMOOTHED) {
        // Exposure moves brightness alone, so only that is taken against each frame's own ground.
        let dimension = stored % depth;
        let is_exposed = cells.is_colour && dimension == BRIGHTNESS;
        let origin = |share: &Share| if is_exposed { share.ground } else { &reference.means }[dimension];
        terms.push(deviations(shares, stored, origin, cells.units[dimension], 1.0));
    }
    terms.extend(products(&terms[depth..]));
    terms
}

#[inline(always)]
fn add_embedded_terms(embedding: &Embedding, shares: &[Share], scale: f32, terms: &mut Vec<Vec<f32>>) {
    let (grid, first) = (&embedding.grid, shares[0].exemplars.depth() - embedding.depth());
    for (stored, (&mean, &unit)) in (first..).zip(grid.means.iter().zip(&grid.units)) {
        terms.push(deviations(shares, stored, |_| mean, unit, scale));
    }
}

/// Of every exemplar, in one of the dimensions that they store.
#[inline(always)]
fn deviations(
    shares: &[Share],
    stored: usize,
    origin: impl Fn(&Share) -> f32,
    unit: f32,
    scale: f32,
) -> Vec<f32> {
    let mut values = vec![0.0; shares.iter().map(|share| share.exemplars.len()).sum()];
    let (mut first, per_unit) = (0, 1.0 / unit);
    for share in shares {
        share.exemplars.read(stored, origin(share), &mut values[first..]);
        first += share.exemplars.len();
    }
    for value in &mut values {
        *value = scale * saturated(*value * per_unit);
    }
    values
}
