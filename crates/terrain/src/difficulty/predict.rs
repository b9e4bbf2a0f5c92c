//! What the prototypes say of each cell of a frame.

use farfield_parallel::Cpu;
use farfield_raster::Raster;
use fearless_simd::dispatch;

use super::metric::{FAMILIAR, Metric};
use super::{Features, Model, Prototypes};
use crate::adaptive::lanes::exp;

/// A frame meets at most this many prototypes, so its time does not grow with the memory.
const MOST_VOTERS: usize = 48;
/// They are those nearest to any of about this many of its cells.
const PROBES: usize = 256;
/// Cells are taken this many at a time, so that their features stay in the cache for every voter.
const RUN: usize = 256;
/// What was harder than this to push through is best gone round.
const MOST_CROSSABLE: f32 = 0.6;
/// Something may be this many times as tall as its like that was driven through, and no more.
const MOST_TALLER: f32 = 1.6;
/// Heights are measured roughly, so a prototype may be this many times what the robot can cross.
const HEIGHT_DOUBT: f32 = 1.2;

/// For each cell, what it would be to drive through it, if it stands.
pub struct Crossable {
    /// It gives way if it is no taller than this. Zero if it looks like nothing that does.
    pub up_to_m: Raster<'static, f32>,
    /// With 255 for 1.
    pub difficulty: Raster<'static, u8>,
    /// The squared distance from its own look to the nearest prototype's. Infinite if it does not give way.
    pub unlikeness: Raster<'static, f32>,
}

impl Prototypes<'_> {
    /// Each cell's difficulty if it is ground, with 255 for 1.
    pub fn difficulty(&self, features: &Features, cpu: Cpu) -> Raster<'static, u8> {
        let metric = self.metric(false, &features.std_devs);
        let voters = shortlist(self.lying.clone(), &metric, features);
        Raster::from_bands(features.width, features.height, cpu, |rows, band: &mut [u8]| {
            let runs = (rows.start * features.width..).step_by(RUN).zip(band.chunks_mut(RUN));
            dispatch!(cpu.level, _ => for (first, out) in runs {
                let felt = vote(&voters, &metric, &features.planes, first, out.len());
                out.iter_mut().zip(felt).for_each(|(out, felt)| *out = level(felt));
            });
        })
    }

    /// For a robot that can push through something `crossable_m` tall. Each cell follows its nearest prototype.
    pub fn crossable(&self, features: &Features, crossable_m: f32, cpu: Cpu) -> Crossable {
        let (metric, &Features { width, height, .. }) = (self.metric(true, &features.std_devs), features);
        // What is much taller was passed under, or moved away before the robot got there.
        let low = self.standing.iter().copied().filter(|model| model.height_m <= HEIGHT_DOUBT * crossable_m);
        let voters = shortlist(low.collect(), &metric, features);
        // The distance, the height that gives way, and the difficulty.
        let (mut nearest, mut distances) =
            (vec![(f32::MAX, 0.0, 0); width * height], vec![0.0; width * height]);
        for model in voters {
            dispatch!(cpu.level, _ => metric.to_cells(&model.look, &features.planes, 0, &mut distances));
            let gives_way = model.difficulty <= MOST_CROSSABLE;
            let up_to_m = if gives_way { crossable_m.min(MOST_TALLER * model.height_m) } else { 0.0 };
            for (nearest, &distance) in
                nearest.iter_mut().zip(&distances).filter(|(held, new)| **new < held.0)
            {
                // Where low and tall grass look alike, the tall has shown what can be done.
                let is_alike = gives_way && nearest.0 < distance + 1.0;
                *nearest = (
                    distance,
                    if is_alike { up_to_m.max(nearest.1) } else { up_to_m },
                    level(model.difficulty),
                );
            }
        }
        // A cell on the top or the foot of a patch is partly something else, and follows the one below or above.
        // One that is only a little odd follows those beside it. Otherwise specks would be left to bar the way.
        let judged = Raster::from_fn(width, height, |x, y| {
            let at = |x: usize, y: usize| nearest[y.min(height - 1) * width + x.min(width - 1)];
            let upright = [at(x, y), at(x, y + 1), at(x, y.saturating_sub(1))];
            let beside = [at(x + 1, y), at(x.saturating_sub(1), y)];
            let beside = beside.into_iter().filter(|_| at(x, y).0 < 2.0 * FAMILIAR);
            upright.into_iter().chain(beside).find(|cell| cell.0 < FAMILIAR).unwrap_or_default()
        });
        let own = |x, y| if judged.at(x, y).1 > 0.0 { nearest[y * width + x].0 } else { f32::INFINITY };
        Crossable {
            up_to_m: judged.map(|cell| cell.1),
            difficulty: judged.map(|cell| cell.2),
            unlikeness: Raster::from_fn(width, height, own),
        }
    }
}

#[inline(always)]
fn level(difficulty: f32) -> u8 {
    (255.0 * difficulty + 0.5) as u8
}

/// Nadaraya-Watson regression with a Gaussian kernel, for `count` cells. The unknown votes too, for no difficulty,
/// so that a look which is like nothing driven on is left to range.
#[inline(always)]
pub(super) fn vote(
    voters: &[&Model],
    metric: &Metric,
    planes: &[Vec<f32>],
    first: usize,
    count: usize,
) -> [f32; RUN] {
    let (mut weights, mut sums, mut distances) = ([exp(-metric.reach); RUN], [0.0; RUN], [0.0; RUN]);
    for model in voters {
        metric.to_cells(&model.look, planes, first, &mut distances[..count]);
        for ((weights, sum), distance) in weights.iter_mut().zip(&mut sums).zip(&distances) {
            let weight = exp(-distance);
            (*weights, *sum) = (*weights + weight, *sum + weight * model.difficulty);
        }
    }
    sums.iter_mut().zip(weights).for_each(|(sum, weights)| *sum /= weights);
    sums
}

fn shortlist<'a>(mut models: Vec<&'a Model>, metric: &Metric, features: &Features) -> Vec<&'a Model> {
    if models.len() > MOST_VOTERS {
        // An odd step does not keep time with the columns.
        let step = (features.width * features.height / PROBES) | 1;
        let probes: Vec<Vec<f32>> =
            features.planes.iter().map(|plane| plane.iter().step_by(step).copied().collect()).collect();
        let mut distances = vec![0.0; probes[0].len()];
        models.sort_by_cached_key(|model| {
            metric.to_cells(&model.look, &probes, 0, &mut distances);
            distances.iter().map(|distance| distance.to_bits()).min()
        });
        models.truncate(MOST_VOTERS);
    }
    models
}
