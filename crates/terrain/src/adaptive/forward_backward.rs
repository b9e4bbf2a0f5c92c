//! The forward-backward algorithm, on a hidden Markov model whose state is a column's boundary row.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;

use super::lanes::{at_least, exp, update, update2};

/// The chance that the boundary leaps to any row at all, as at the side of a post.
const LEAP: f32 = 1e-6;

/// The probability that each cell lies below its column's boundary, summed exactly over all boundaries.
///
/// `evidence` is each cell's log odds of being ground, `edges` the log odds that a boundary runs along
/// its top, and `carry` the factor that each row of movement between columns costs.
#[inline(always)]
pub fn forward_backward<S: Simd>(
    simd: S,
    evidence: &[f32],
    edges: &[f32],
    width: usize,
    carry: f32,
) -> Vec<f32> {
    // A boundary is the first row of ground, so there is one more of them than there are rows.
    let places = evidence.len() / width + 1;
    let (mut fits, mut below, mut best) = (vec![0.0; places * width], vec![0.0; width], vec![0.0; width]);
    let rows = evidence.chunks_exact(width).zip(edges.chunks_exact(width));
    for (fits, (evidence, edges)) in fits.chunks_exact_mut(width).zip(rows).rev() {
        update(&mut below, evidence, |sum, evidence| sum + evidence);
        update2(fits, &below, edges, |_, below, edge| below + edge);
        update(&mut best, fits, at_least);
    }
    for fits in fits.chunks_exact_mut(width) {
        update(fits, &best, |fit, best| exp(fit - best));
    }
    let mut columns = vec![0.0; places * width];
    transpose(&fits, width, &mut columns);

    // The two sweeps are independent, so running them together hides each one's latency.
    let mut messages = vec![[1.0; 2]; places * width];
    let [mut beliefs, mut scratch] = [(); 2].map(|()| vec![[0.0; 2]; places]);
    for x in 0..width - 1 {
        let (done, next) = messages[x * places..].split_at_mut(places);
        let (left, right) = (&columns[x * places..], &columns[(width - 1 - x) * places..]);
        update2(&mut beliefs, left, right, |_, left, right| [left, right]);
        update(&mut beliefs, done, |fit, message| [fit[0] * message[0], fit[1] * message[1]]);
        transition(simd, &beliefs, carry, &mut scratch, &mut next[..places]);
    }

    for (x, column) in columns.chunks_exact_mut(places).enumerate() {
        let (from_left, from_right) = (&messages[x * places..], &messages[(width - 1 - x) * places..]);
        update2(column, from_left, from_right, |fit, left, right| fit * left[0] * right[1]);
    }
    let (mut posterior, mut totals) = (fits, vec![0.0; width]);
    transpose(&columns, places, &mut posterior);
    for row in posterior.chunks_exact_mut(width) {
        update(&mut totals, row, |total, share| total + share);
        row.copy_from_slice(&totals);
    }
    totals.iter_mut().for_each(|total| *total = 1.0 / *total);
    posterior.truncate(evidence.len());
    for row in posterior.chunks_exact_mut(width) {
        update(row, &totals, |sum, scale| sum * scale);
    }
    posterior
}

#[inline(always)]
fn transpose(rows: &[f32], width: usize, columns: &mut [f32]) {
    for (x, column) in columns.chunks_exact_mut(rows.len() / width).enumerate() {
        column.iter_mut().zip(rows.chunks_exact(width)).for_each(|(out, row)| *out = row[x]);
    }
}

/// What two columns' beliefs say of their neighbours' boundaries.
#[inline(always)]
fn transition<S: Simd>(
    simd: S,
    beliefs: &[[f32; 2]],
    carry: f32,
    from_below: &mut [[f32; 2]],
    out: &mut [[f32; 2]],
) {
    // One vector holds both columns, going down and going up, which again hides latency.
    let (mut carried, mut total) = (f32x4::splat(simd, 0.0), f32x4::splat(simd, 0.0));
    let up = from_below.iter_mut().zip(beliefs).rev();
    for ((out, upper), (from_below, lower)) in out.iter_mut().zip(beliefs).zip(up) {
        let (beliefs, before) =
            (f32x4::from_slice(simd, &[upper[0], upper[1], lower[0], lower[1]]), carried * carry);
        (carried, total) = (before + beliefs, total + beliefs);
        (*out, *from_below) = ([carried[0], carried[1]], [before[2], before[3]]);
    }
    let scale = [total[0], total[1]].map(|total| (1.0 - carry) / (1.0 + carry) / total);
    let leap = LEAP / out.len() as f32;
    update(out, from_below, |above, below| {
        [0, 1].map(|side| (above[side] + below[side]) * scale[side] + leap)
    });
}

#[cfg(test)]
mod tests {
    use farfield_parallel::Cpu;
    use fearless_simd::dispatch;

    use super::*;

    /// Lists every combination of boundaries.
    fn enumerated(evidence: &[f32], edges: &[f32], width: usize, carry: f32) -> Vec<f32> {
        let height = evidence.len() / width;
        let (mut posterior, mut total) = (vec![0.0; evidence.len()], 0.0);
        for choice in 0..(height + 1).pow(width as u32) {
            let tops: Vec<usize> =
                (0..width).map(|x| choice / (height + 1).pow(x as u32) % (height + 1)).collect();
            let ground = || (0..evidence.len()).filter(|cell| cell / width >= tops[cell % width]);
            let on_edges: f32 = (0..width).filter_map(|x| edges.get(tops[x] * width + x)).sum();
            let moved: usize = tops.windows(2).map(|pair| pair[0].abs_diff(pair[1])).sum();
            let weight = (ground().map(|cell| evidence[cell]).sum::<f32>() + on_edges).exp()
                * carry.powi(moved as i32);
            ground().for_each(|cell| posterior[cell] += weight);
            total += weight;
        }
        posterior.iter().map(|share| share / total).collect()
    }

    #[test]
    fn the_posterior_matches_a_sum_over_every_boundary_at_each_level() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (width, height) in [(1, 1), (1, 6), (5, 1), (4, 5), (9, 2)] {
            let mut noise = || (0..width * height).map(|_| 3.0 * rng.f32() - 1.5).collect::<Vec<_>>();
            let (evidence, edges) = (noise(), noise());
            let plain = enumerated(&evidence, &edges, width, 0.4);
            for (name, cpu) in Cpu::levels() {
                let fast =
                    dispatch!(cpu.level, simd => forward_backward(simd, &evidence, &edges, width, 0.4));
                assert!(
                    fast.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 5e-3),
                    "{name}: {fast:?} {plain:?}"
                );
            }
        }
    }
}
