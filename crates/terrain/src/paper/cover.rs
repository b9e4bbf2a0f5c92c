//! Whether one model makes another redundant.

use super::model::{ColourProjection, FeatureProjection, Model, Projection, SLOTS, Table};

/// The least cosine between two colour planes that count as parallel.
const MIN_COSINE: f32 = 0.8;
/// The most that two feature planes' weights may differ, on average, as a share of their size.
const MAX_WEIGHT_CHANGE: f32 = 0.25;
/// The most of a class's histogram that may lie where the other model does not give the same answer.
const MAX_LOST_SHARE: f32 = 0.15;

/// Places a model's output on another's axis, if their planes are parallel: `bins * scale + shift`.
struct Alignment {
    scale: f32,
    shift: f32,
}

pub(super) fn answers_alike(model: &Model, other: &Model) -> bool {
    let alignment = match (&model.plane, &other.plane) {
        (Projection::Colour(own), Projection::Colour(theirs)) => colour_scale(own, theirs)
            .map(|scale| Alignment { scale, shift: other.boundary - model.boundary * scale }),
        (Projection::Features(own), Projection::Features(theirs)) => align_features(own, theirs),
        _ => None,
    };
    let Some(Alignment { scale, shift }) = alignment else { return false };
    let verdict = |[ground, obstacle]: &[Table; 2], slot: usize| ground[slot].cmp(&obstacle[slot]);
    let first = f32::from(*SLOTS.start());
    model.densities.iter().all(|table| {
        let (mut lost, mut total) = (0.0, 0.0);
        for (slot, &density) in table.iter().enumerate() {
            let their_slot = ((slot as f32 + first + 0.5) * scale + shift - first) as usize;
            let agrees =
                verdict(&model.densities, slot) == verdict(&other.densities, their_slot.min(table.len() - 1));
            total += f32::from(density);
            lost += if agrees { 0.0 } else { f32::from(density) };
        }
        lost <= MAX_LOST_SHARE * total
    })
}

/// How far the planes are from parallel, plus how much the histograms differ. Each part is 0 to about 1.
pub(super) fn squared_distance(model: &Model, other: &Model) -> f32 {
    let planes = match (&model.plane, &other.plane) {
        (Projection::Colour(own), Projection::Colour(theirs)) => {
            1.0 - dot(own, theirs) / (dot(own, own) * dot(theirs, theirs)).sqrt().max(1.0)
        }
        (Projection::Features(own), Projection::Features(theirs)) => weight_change(own, theirs).powi(2),
        _ => 1.0,
    };
    let densities = model.densities.as_flattened().iter().zip(other.densities.as_flattened());
    let histograms: u32 = densities.map(|(a, b)| u32::from(a.abs_diff(*b)).pow(2)).sum();
    planes + histograms as f32 / (255 * 255 * size_of::<[Table; 2]>()) as f32
}

fn dot(a: &ColourProjection, b: &ColourProjection) -> f32 {
    let pairs = a.weights.as_flattened().iter().zip(b.weights.as_flattened());
    pairs.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>() as f32
}

fn colour_scale(own: &ColourProjection, theirs: &ColourProjection) -> Option<f32> {
    let (shared, own_square) = (dot(own, theirs), dot(own, own));
    let parallel = shared > MIN_COSINE * (own_square * dot(theirs, theirs)).sqrt();
    parallel.then(|| shared / own_square * f32::from(theirs.gain) / f32::from(own.gain))
}

/// Weight by weight, since features may differ in unit and a cosine would see only the smallest.
fn weight_change(own: &FeatureProjection, theirs: &FeatureProjection) -> f32 {
    let change = |(a, b): (f64, f64)| (a - b).abs() / (a.abs() + b.abs()).max(f64::MIN_POSITIVE);
    (weights(own).zip(weights(theirs)).map(change).sum::<f64>() / own.terms.len() as f64) as f32
}

fn weights(plane: &FeatureProjection) -> impl Iterator<Item = f64> {
    plane.terms.iter().map(|term| f64::from(term.weight) * f64::from(plane.gain))
}

fn align_features(own: &FeatureProjection, theirs: &FeatureProjection) -> Option<Alignment> {
    (weight_change(own, theirs) <= MAX_WEIGHT_CHANGE).then(|| {
        let moves =
            own.terms.iter().zip(&theirs.terms).map(|(a, b)| f64::from(a.centre) - f64::from(b.centre));
        let moved: f64 = weights(theirs).zip(moves).map(|(weight, moved)| weight * moved).sum();
        Alignment { scale: 1.0, shift: (f64::from(theirs.offset - own.offset) + moved) as f32 }
    })
}
