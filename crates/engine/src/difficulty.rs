//! What the memory's difficulty models say of one frame.

use farfield_geometry::{NearField, Relief, cost, kind};
use farfield_parallel::Cpu;
use farfield_raster::Raster;
use farfield_terrain::Memory;
use farfield_terrain::difficulty::{Crossable, EASY, Prototypes};
use nalgebra::Vector2;

use crate::Observation;
use crate::far_field::FarCosts;

/// Each is on a grid of cells, as the camera has it, and is `None` if no model has anything to say.
#[derive(Default)]
pub struct Recalled {
    /// If the cell is ground.
    difficulty: Option<Raster<'static, u8>>,
    pub crossable: Option<Crossable>,
}

impl Recalled {
    /// `crossable_m` is the robot's.
    pub fn of(observation: &Observation, memory: &Memory, crossable_m: f32) -> Self {
        let (space, cpu) = (observation.difficulty_space(), observation.cpu);
        let (prototypes, features) = (Prototypes::of(memory, &space), || observation.difficulty_features());
        let difficulty = prototypes.has_difficult().then(|| prototypes.difficulty(features(), cpu));
        let crossable = (crossable_m > 0.0 && prototypes.has_standing()).then(|| {
            let Crossable { up_to_m, difficulty, unlikeness } =
                prototypes.crossable(features(), crossable_m, cpu);
            Crossable {
                up_to_m: observation.as_the_camera_has_it(up_to_m),
                difficulty: observation.as_the_camera_has_it(difficulty),
                unlikeness: observation.as_the_camera_has_it(unlikeness),
            }
        });
        Self { difficulty: difficulty.map(|cells| observation.as_the_camera_has_it(cells)), crossable }
    }

    /// Each pixel's difficulty, with 255 for 1. It is zero on what range or the caller says is an obstacle.
    pub fn difficulty(
        &self,
        near: &NearField,
        size: (usize, usize),
        cpu: Cpu,
    ) -> Option<Raster<'static, u8>> {
        let standing = self.crossable.as_ref().map(|crossable| &crossable.difficulty);
        let lying = self.difficulty.clone().or_else(|| standing.map(|_| Raster::filled(1, 1, 0)))?;
        let mut levels = lying.resized_on(cpu, size);
        if let Some(kinds) = near.kinds.as_ref().or(near.labels.as_ref()) {
            levels.paint(kinds, cpu, |level, kind| {
                if kind::is_not_ground(kind) || kind == kind::YIELDING { 0 } else { level }
            });
            if let Some(standing) = standing {
                let mut through = standing.borrowed().resized_on(cpu, size);
                through.paint(kinds, cpu, |level, kind| if kind == kind::YIELDING { level } else { 0 });
                levels.paint(&through, cpu, u8::max);
            }
        }
        near.ignore.iter().for_each(|mask| levels.erase(mask, 0, cpu));
        Some(levels)
    }
}

/// From nothing for easy ground to the most that is not lethal, for ground that a robot would stick in.
pub fn cost_of(difficulty: f32) -> i8 {
    (f32::from(cost::MOST_GRADED) * (difficulty - EASY).max(0.0) / (1.0 - EASY)) as i8
}

/// The same, with 255 for 1.
pub fn cost_of_level(level: u8) -> i8 {
    const EASY_LEVEL: u8 = (255.0 * EASY) as u8;
    (u16::from(level.saturating_sub(EASY_LEVEL)) * cost::MOST_GRADED as u16 / u16::from(u8::MAX - EASY_LEVEL))
        as i8
}

/// Close by, a cell of the image is a few centimetres of ground, and a dark blotch in firm soil looks like mud.
/// So a place costs at most the mean of the square that reaches this far around it, which is about a robot's size.
const BLOTCH_M: f32 = 0.8;

/// What the ground in one view costs for its difficulty, seen from above.
pub struct DifficultyCosts<'a> {
    /// Laid out as the relief's own costs.
    pub near: Option<(&'a Relief, Vec<i8>)>,
    pub far: Option<FarCosts<'a>>,
}

impl DifficultyCosts<'_> {
    /// Along a line of places in the site's frame. A cost is unknown where no open ground is in view.
    #[inline(always)]
    pub fn costs_along(&self, start_m: Vector2<f32>, step_m: Vector2<f32>, out: &mut [i8]) {
        match &self.far {
            Some(far) => far.costs_along(start_m, step_m, out),
            None => out.fill(cost::UNKNOWN),
        }
        const RUN: usize = 32;
        let Some((relief, costs)) = &self.near else { return };
        for (first, out) in (0..).step_by(RUN).zip(out.chunks_mut(RUN)) {
            let (start_m, mut own) = (start_m + step_m * first as f32, [cost::UNKNOWN; RUN]);
            relief.look_up(costs, start_m, step_m, &mut own);
            if own.iter().all(|&cost| cost < 0) {
                continue;
            }
            let (mut sums, mut counts, mut beside) = ([0.0; RUN], [0.0; RUN], own);
            for n in 0..9 {
                let aside_m = BLOTCH_M * Vector2::new(n % 3 - 1, n / 3 - 1).cast::<f32>();
                relief.look_up(costs, start_m + aside_m, step_m, &mut beside);
                for ((sum, count), cost) in sums.iter_mut().zip(&mut counts).zip(beside) {
                    (*sum, *count) = (*sum + f32::from(cost.max(0)), *count + f32::from(cost >= 0));
                }
            }
            for (n, out) in out.iter_mut().enumerate().filter(|&(n, _)| own[n] >= 0) {
                *out = own[n].min((sums[n] / counts[n]) as i8);
            }
        }
    }
}
