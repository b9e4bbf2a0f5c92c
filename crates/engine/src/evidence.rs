use std::cell::OnceCell;

use farfield_geometry::{Projection, Rays, Relief, cost};
use farfield_parallel::Cpu;
use farfield_raster::{Confidence, Raster};
use fearless_simd::dispatch;
use nalgebra::Vector2;

use crate::difficulty::{DifficultyCosts, cost_of_level};
use crate::far_field::FarField;
use crate::{CostGrid, GridSpec, Observation};

/// All that one frame says of the ground, seen from above. What was measured is kept apart from what is predicted.
pub struct Evidence<'a> {
    pub(crate) measured: Option<&'a Relief>,
    pub(crate) cpu: Cpu,
    pub(crate) observation: &'a Observation<'a>,
    /// The cost of each of the lens's pixels for its difficulty. `None` if no model gives any a cost.
    difficulty: Option<Raster<'static, i8>>,
    confidence: &'a Confidence,
    predicted: OnceCell<FarField>,
}

impl<'a> Evidence<'a> {
    pub(crate) fn new(
        observation @ Observation { near, recalled, cpu, .. }: &'a Observation,
        confidence: &'a Confidence,
    ) -> Self {
        let measured = near.measured.as_ref().map(|measured| measured.relief());
        let levels = near
            .projection
            .as_ref()
            .and_then(|projection| recalled.difficulty(near, projection.lens.size, *cpu));
        let difficulty = levels.map(|levels| levels.map(cost_of_level));
        Self { measured, cpu: *cpu, observation, difficulty, confidence, predicted: OnceCell::new() }
    }

    /// Made when it is first read. With no believable ground, nothing is predicted.
    pub(crate) fn predicted(&self) -> Option<&FarField> {
        let projection = self.projection()?;
        Some(self.predicted.get_or_init(|| {
            FarField::new(self.observation, projection, self.confidence, self.difficulty.as_ref())
        }))
    }

    /// From the robot's heading, if anything can be predicted.
    pub(crate) fn camera_yaw_rad(&self) -> Option<f32> {
        self.projection().map(|Projection { site, .. }| site.rotation.m23.atan2(site.rotation.m13))
    }

    fn projection(&self) -> Option<&Projection> {
        self.observation.near.projection.as_ref().filter(|_| !self.observation.near.is_blocked)
    }

    pub(crate) fn rays(&self) -> Option<Rays<'_>> {
        Some(Rays::new(self.observation.near.measured.as_ref()?, &self.projection()?.lens))
    }

    pub(crate) fn has_difficulty(&self) -> bool {
        self.difficulty.is_some()
    }

    /// Of the ground that range measured and the camera sees, and of the open ground in `far`.
    pub(crate) fn difficulty_costs<'b>(&'b self, far: Option<&'b FarField>) -> DifficultyCosts<'b> {
        let cost = |pixel: usize| self.difficulty.as_ref().map_or(0, |costs| costs.pixels()[pixel]);
        let near =
            self.observation.near.measured.as_ref().zip(self.projection()).map(|(measured, projection)| {
                let pixels = measured.ground_pixels(&projection.lens);
                (measured.relief(), pixels.map(|pixel| pixel.map_or(cost::UNKNOWN, cost)).collect())
            });
        DifficultyCosts { near, far: far.map(FarField::difficulty_costs) }
    }

    /// Measurement wins wherever there is any. `spec` must have passed its check.
    pub fn cost_grid(&self, spec: &GridSpec) -> CostGrid {
        self.lay_out(spec, self.measured, self.predicted(), self.has_difficulty())
    }

    /// Only what the ground costs for its difficulty.
    pub fn difficulty_grid(&self, spec: &GridSpec) -> CostGrid {
        self.lay_out(spec, None, None, self.has_difficulty())
    }

    /// Only what range has measured.
    pub fn measured_grid(&self, spec: &GridSpec) -> CostGrid {
        self.lay_out(spec, self.measured, None, false)
    }

    fn lay_out(
        &self,
        spec: &GridSpec,
        relief: Option<&Relief>,
        far: Option<&FarField>,
        is_felt: bool,
    ) -> CostGrid {
        let (mut grid, cpu) = (spec.blank(), self.cpu);
        let (width, cell_m, predicted) =
            (grid.width, grid.resolution_m, far.map(|far| far.costs(spec.resolution_m)));
        let (corner_m, step_m) = (Vector2::new(grid.origin_x_m, grid.origin_y_m), Vector2::new(cell_m, 0.0));
        let difficulty = is_felt.then(|| self.difficulty_costs(self.predicted()));
        cpu.for_each(cpu.bands_of(&mut grid.cells, width), |(rows, cells)| {
            let [mut measured, mut felt] = [(); 2].map(|()| vec![cost::UNKNOWN; width]);
            dispatch!(cpu.level, _ => for (row, cells) in rows.zip(cells.chunks_exact_mut(width)) {
                let start_m = corner_m + Vector2::new(0.5, row as f32 + 0.5) * cell_m;
                if let Some(predicted) = &predicted {
                    predicted.costs_along(start_m, step_m, cells);
                }
                if let Some(relief) = relief {
                    relief.costs_along(start_m, step_m, &mut measured);
                }
                for (cell, &measured) in cells.iter_mut().zip(&measured) {
                    *cell = if measured == cost::UNKNOWN { cost::UNKNOWN.max(*cell) } else { cost::of_ground(measured) };
                }
                if let Some(difficulty) = &difficulty {
                    difficulty.costs_along(start_m, step_m, &mut felt);
                    for (cell, &cost) in cells.iter_mut().zip(&felt) {
                        *cell = if cost > 0 { cost.max(*cell) } else { *cell };
                    }
                }
            });
        });
        for (relief, mark) in
            relief.iter().flat_map(|relief| relief.marks.iter().map(move |mark| (relief, mark)))
        {
            // In fine cells a mark is a short line, so that a wall has no holes.
            let ray_m = mark.place_m - relief.centre_m;
            let across_m = 1.5 * relief.mark_rad * Vector2::new(-ray_m.y, ray_m.x);
            let points = ((1.2 * across_m.norm() / cell_m) as usize).min(32) + 1;
            for place_m in
                (0..points).map(|n| mark.place_m + across_m * ((n as f32 + 0.5) / points as f32 - 0.5))
            {
                if let Some(cell) = grid.index(place_m.x, place_m.y) {
                    grid.cells[cell] = grid.cells[cell].max(mark.cost);
                }
            }
        }
        grid
    }

    /// What to tell a caller whose grid is empty only because of where it lies.
    pub fn misses(&self, grid: &CostGrid) -> Option<&'static str> {
        let around =
            GridSpec { resolution_m: 0.5, length_m: 60.0, width_m: 60.0, origin_m: [Some(-30.0); 2] };
        let is_blank = |grid: &CostGrid| {
            grid.cells.iter().fold(cost::UNKNOWN, |most, &cost| most.max(cost)) == cost::UNKNOWN
        };
        (is_blank(grid) && !is_blank(&self.cost_grid(&around)))
            .then_some("all that this frame shows lies outside the cost grid; place the grid with origin_x_m and origin_y_m")
    }
}
