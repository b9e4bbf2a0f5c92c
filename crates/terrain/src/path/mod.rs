//! Grudic's path labelling: a one-class model of the ground just ahead, which needs no obstacle.
//!
//! It marks what looks like that ground and says nothing of the rest, so its obstacle confidence is zero.

mod cells;
mod fit;
mod kernel;
mod model;
mod params;
mod patch;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use cells::{Block, Cells, LANES, STEP_PX, WINDOW_DEPTH, WINDOW_PX};
use farfield_check::Invalid;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence};
use kernel::Workspace;
pub use model::Model;
use nalgebra::DMatrix;
pub use params::{Distance, Params};
use patch::{Patch, thinned};

use crate::{Ensemble, MethodName, Scene, Space, Unteachable, Voter};

/// How many models answer unless a request says otherwise. Each costs as much as a frame of the paper's.
pub const DEFAULT_K: usize = 1;

const MIN_SAMPLES: usize = 24;
const MAX_SAMPLES: usize = 512;

/// The path method, with checked parameters.
#[derive(Clone, Debug)]
pub struct Path {
    params: Params,
}

pub struct Prepared<'a> {
    cells: Cells<'a>,
    patch: Patch,
    /// Blocks of path and of what is not, with how many cells each holds.
    scoring_set: OnceCell<[(Block, usize); 2]>,
    appearance: &'a Appearance<'a>,
    cpu: Cpu,
}

impl Path {
    pub fn new(params: Params) -> Result<Self, Invalid> {
        params.check()?;
        Ok(Self { params })
    }

    pub fn with_distance(&self, distance: Distance) -> Self {
        Self { params: Params { distance, ..self.params } }
    }

    /// The distance that lets in the wanted share of held-out path, or less if obstacles crowd in before it.
    fn threshold(&self, mut path: Vec<f32>, mut obstacles: Vec<f32>) -> f32 {
        path.sort_unstable_by(f32::total_cmp);
        obstacles.sort_unstable_by(f32::total_cmp);
        let merit = |&kept: &usize| {
            let let_in = obstacles.partition_point(|&distance| distance <= path[kept]);
            (kept * obstacles.len().max(1)) as i64 - (let_in * path.len()) as i64
        };
        let most = (self.params.recall * path.len() as f32).ceil() as usize;
        // A flat patch has no distances to speak of; 1 is a single standard deviation.
        (0..most).max_by_key(merit).map_or(1.0, |kept| path[kept].max(1.0))
    }
}

impl Prepared<'_> {
    /// Calls `visit` with each block of these cells, and how many it holds.
    fn for_each_block(cells: &Cells, chosen: &[usize], mut visit: impl FnMut(&Block, usize)) {
        let mut block = Block::new();
        for chosen in chosen.chunks(LANES) {
            cells.read(chosen, &mut block);
            visit(&block, chosen.len());
        }
    }

    fn distances(&self, model: &Model, chosen: &[usize]) -> Vec<f32> {
        let (mut workspace, mut distances) = (Workspace::default(), Vec::new());
        Self::for_each_block(&self.cells, &thinned(chosen, MAX_SAMPLES), |block, count| {
            distances.extend(&workspace.distances(self.cpu.level, model, block)[..count]);
        });
        distances
    }

    /// With no obstacle labelled, the upper half of the view stands in, or a model that takes
    /// everything for path would always score best.
    fn scoring_set(&self) -> &[(Block, usize); 2] {
        self.scoring_set.get_or_init(|| {
            let upper_half: Vec<usize> = (0..(self.cells.columns * self.cells.rows).div_ceil(2)).collect();
            let others = if self.patch.obstacles.is_empty() { &upper_half } else { &self.patch.obstacles };
            [&self.patch.path, others].map(|cells| {
                let (mut block, mut cells) = (Block::new(), cells.clone());
                // Even steps could all land in one column.
                fastrand::Rng::with_seed(0).shuffle(&mut cells);
                cells.truncate(LANES);
                self.cells.read(&cells, &mut block);
                (block, cells.len())
            })
        })
    }
}

impl Ensemble for Path {
    type Model = Model;
    type Prepared<'a> = Prepared<'a>;

    fn model_space(&self, appearance: &Appearance) -> Space {
        let distance = self.params.distance;
        let (features, depth, settings) = match appearance {
            Appearance::Colour(_) => {
                (None, WINDOW_DEPTH, format!("distance={distance} window={WINDOW_PX}x{WINDOW_PX}"))
            }
            Appearance::Features(grid) => {
                (Some(grid.space.clone()), grid.depth, format!("distance={distance}"))
            }
        };
        Space { method: MethodName::Path, features, depth: depth as u32, settings }
    }

    fn prepare<'a>(&self, scene: &Scene<'a>, cpu: Cpu) -> Prepared<'a> {
        let cells = Cells::new(scene.appearance, cpu);
        let patch = Patch::ahead(&cells, scene.labels, self.params.patch_share, cpu);
        Prepared { cells, patch, scoring_set: OnceCell::new(), appearance: scene.appearance, cpu }
    }

    /// The mean of two shares: of the path that a model lets in, and of the rest that it keeps out.
    fn score(&self, prepared: &Prepared, models: &[&Model]) -> Option<Vec<f32>> {
        let mut workspace = Workspace::default();
        let score = |model: &&Model| {
            let [path, others] = prepared.scoring_set().each_ref().map(|(block, count)| {
                let distances = workspace.distances(prepared.cpu.level, model, block);
                distances[..*count].iter().filter(|&&distance| distance <= model.threshold).count() as f32
                    / *count as f32
            });
            path.midpoint(1.0 - others)
        };
        (!prepared.patch.path.is_empty()).then(|| models.iter().map(score).collect())
    }

    fn learn_below_score(&self) -> f32 {
        self.params.learn_below_score
    }

    fn learn(&self, prepared: &Prepared) -> Result<Model, Unteachable> {
        let found = prepared.patch.path.len();
        if found < MIN_SAMPLES {
            let unit = match prepared.appearance {
                Appearance::Colour(_) => format!("squares of {STEP_PX}x{STEP_PX} pixels"),
                Appearance::Features(_) => "cells".into(),
            };
            return Err(Unteachable(format!(
                "learning a path needs {MIN_SAMPLES} {unit} of ground, but there are {found}"
            )));
        }
        let (fitted, held_out) = prepared.patch.split();
        let fitted = thinned(&fitted, MAX_SAMPLES);
        let (mut samples, mut first) = (DMatrix::zeros(fitted.len(), prepared.cells.depth()), 0);
        Prepared::for_each_block(&prepared.cells, &fitted, |block, count| {
            samples
                .rows_mut(first, count)
                .copy_from(&DMatrix::from_fn(count, block.len(), |lane, row| block[row].0[lane].into()));
            first += count;
        });
        let mut model = fit::fit(samples, self.params.distance, prepared.cells.resolution());
        model.threshold = self.threshold(
            prepared.distances(&model, &held_out),
            prepared.distances(&model, &prepared.patch.obstacles),
        );
        match model.threshold.is_finite() {
            true => Ok(model),
            false => Err(Unteachable("the ground just ahead is too varied to be one path".into())),
        }
    }

    /// Confidence falls from 1 at the patch's mean to a half at the threshold. The surest voter decides.
    fn evaluate(&self, prepared: &Prepared, voters: &[Voter<Model>]) -> Confidence {
        let (cells, cpu, (width, height)) = (&prepared.cells, prepared.cpu, prepared.appearance.size());
        let step = if matches!(prepared.appearance, Appearance::Colour(_)) { STEP_PX } else { 1 };
        let mut confidence = Confidence::unknown((width, height));
        cpu.for_each(cpu.bands_of(confidence.ground.pixels_mut(), step * width), |(rows, pixels)| {
            let chosen: Vec<usize> = (rows.start * cells.columns..rows.end * cells.columns).collect();
            let (mut workspace, mut ground) = (Workspace::default(), Vec::with_capacity(chosen.len()));
            Prepared::for_each_block(cells, &chosen, |block, count| {
                let mut answers = [0; LANES];
                for Voter { model, .. } in voters {
                    for (answer, distance) in
                        answers.iter_mut().zip(workspace.distances(cpu.level, model, block))
                    {
                        let share = distance / model.threshold;
                        *answer = (*answer).max(if share <= 1.0 { (255.0 - 127.0 * share) as u8 } else { 0 });
                    }
                }
                ground.extend(&answers[..count]);
            });
            for (pixels, ground) in pixels.chunks_mut(step * width).zip(ground.chunks(cells.columns)) {
                let (first, rest) = pixels.split_at_mut(width);
                first.chunks_mut(step).zip(ground).for_each(|(pixels, &answer)| pixels.fill(answer));
                rest.chunks_exact_mut(width).for_each(|row| row.copy_from_slice(first));
            }
        });
        confidence
    }
}
