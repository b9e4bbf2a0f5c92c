//! What stands on the ground differs from the ground on both sides of it.

use super::design_matrix::DesignMatrix;
use super::lanes::{at_least, at_most, update, update2};
use super::params::Params;
use super::survey::Survey;

/// Cells from a thing's middle to the ground around it: more than a post's or a stone's half width.
const AROUND: usize = 4;
/// Of the squared differences in brightness, the two colour ratios and texture. A far thing differs most in the first.
const CONTRAST_WEIGHTS: [f32; 4] = [2.4, 0.5, 0.5, 0.5];
/// In cells: a bush or a car in the far field.
const WIDEST_DIP: usize = 12;
/// Ground that scores more is no surer to be ground, so a dip is measured from this at most.
const HIGHEST_RIM: f32 = 0.05;

/// By how much each cell passes for part of the ground around it.
#[inline(always)]
pub fn margins(Survey { frame, design, .. }: &Survey, scores: &[f32]) -> Vec<f32> {
    let Params { most_contrast, deepest_dip, .. } = frame.near.params;
    let mut margins = closing(scores, design.terms.width);
    update(&mut margins, scores, |rim, score| deepest_dip + score - at_most(rim, HIGHEST_RIM));
    if frame.cells.is_colour {
        update2(&mut margins, scores, &contrasts(design), |margin, score, contrast| {
            at_most(margin, most_contrast + at_most(score, 1.0) - contrast)
        });
    }
    margins
}

/// Each cell's least distance from the cells a little to its left, to its right and before it. Zero at the edges.
#[inline(always)]
fn contrasts(design: &DesignMatrix) -> Vec<f32> {
    let (width, cells) = (design.terms.width, design.terms.cells());
    let (below, mut contrasts) = (AROUND * width, vec![0.0; cells]);
    if width > 2 * AROUND && cells > below {
        let (sideways, downward) = (squares(design, AROUND), squares(design, below));
        for (y, row) in contrasts[..cells - below].chunks_exact_mut(width).enumerate() {
            let (first, row) = (y * width + AROUND, &mut row[AROUND..width - AROUND]);
            update2(row, &sideways[first - AROUND..], &sideways[first..], |_, left, right| {
                at_most(left, right)
            });
            update(row, &downward[first..], |sideways, downward| at_most(sideways, downward).sqrt());
        }
    }
    contrasts
}

/// Each cell's squared distance from the one `offset` after it.
#[inline(always)]
fn squares(design: &DesignMatrix, offset: usize) -> Vec<f32> {
    let mut squares = vec![0.0; design.terms.cells() - offset];
    for (plane, weight) in design.leading().zip(CONTRAST_WEIGHTS) {
        update2(&mut squares, plane, &plane[offset..], |sum, here, there| {
            sum + weight * (here - there) * (here - there)
        });
    }
    squares
}

/// The morphological closing of each row: the scores, with every dip up to the widest filled in.
#[inline(always)]
fn closing(scores: &[f32], width: usize) -> Vec<f32> {
    // Rows lie end to end with a gap between them, so that each shift is one long loop.
    let stride = width + WIDEST_DIP;
    let mut spaced = vec![f32::MIN; scores.len() / width * stride + WIDEST_DIP];
    for (out, row) in spaced[WIDEST_DIP..].chunks_exact_mut(stride).zip(scores.chunks_exact(width)) {
        out[..width].copy_from_slice(row);
    }
    let closed = running(running(spaced, at_least), at_most);
    Vec::from_iter(closed.chunks_exact(stride).map(|row| &row[..width])).concat()
}

/// The extreme of each value and the `WIDEST_DIP` after it, by doubling the window.
#[inline(always)]
fn running(mut values: Vec<f32>, extreme: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let (mut window, mut widened) = (1, values.clone());
    while window <= WIDEST_DIP {
        let shift = window.min(WIDEST_DIP + 1 - window);
        update2(&mut widened, &values, &values[shift..], |_, a, b| extreme(a, b));
        std::mem::swap(&mut values, &mut widened);
        window += shift;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_matches_its_definition() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (width, height) in [(1, 1), (1, 5), (9, 3), (40, 4)] {
            let scores = Vec::from_iter((0..width * height).map(|_| rng.f32()));
            let plain = |row: &[f32], x: usize| {
                let highest = |last: usize| {
                    row[last.saturating_sub(WIDEST_DIP)..width.min(last + 1)]
                        .iter()
                        .copied()
                        .fold(0.0, f32::max)
                };
                (x..=x + WIDEST_DIP).map(highest).fold(1.0, f32::min)
            };
            let expected = scores.chunks(width).flat_map(|row| (0..width).map(move |x| plain(row, x)));
            assert_eq!(closing(&scores, width), Vec::from_iter(expected));
        }
    }
}
