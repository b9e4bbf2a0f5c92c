use farfield_engine::map::MapSpec;
use farfield_engine::{CostGrid, Frame, GridSpec, Observation};
use farfield_proto::{self as proto, ClassifyRequest, ClassifyResponse};
use farfield_raster::{Confidence, Raster, UNKNOWN, picture};
use farfield_terrain::{Learning, Ranked};

use super::enum_value;
use super::reply::{self, Output};
use crate::error::Refusal;
use crate::settings::MAX_K;

/// What a `ClassifyRequest` asks for, checked.
pub struct Asked {
    pub k: Option<usize>,
    pub learning: Learning,
    pub grid: Option<GridSpec>,
    pub map: Option<MapSpec>,
    output: Output,
    confidences: bool,
    near_labels: bool,
    /// Its longest side, at most.
    overlay: Option<usize>,
    difficulty: bool,
}

impl Asked {
    pub fn check(request: &ClassifyRequest, frame: &Frame) -> Result<Self, Refusal> {
        if request.k as usize > MAX_K {
            return Err(Refusal::invalid("k", format!("expected at most {MAX_K}, but found {}", request.k)));
        }
        if request.cost_grid.is_some() && !frame.can_place_ground() {
            let problem = "expected depth, stereo, points or frame.camera.mounting.height_m to place the ground, but found none";
            return Err(Refusal::invalid("cost_grid", problem));
        }
        if request.map.is_some() && frame.sensors().pose.is_none() {
            return Err(Refusal::invalid(
                "frame.pose",
                "expected one, since a map is asked for, but found none",
            ));
        }
        Ok(Self {
            k: (request.k > 0).then_some(request.k as usize),
            learning: match enum_value("learning", request.learning)? {
                proto::Learning::Unspecified => Learning::AsNeeded,
                proto::Learning::Always => Learning::Always,
                proto::Learning::Never => Learning::Never,
            },
            output: Output::check(request.output)?,
            confidences: !request.omit_confidences,
            grid: request.cost_grid.map(grid_spec).transpose()?,
            map: request.map.map(map_spec).transpose()?,
            near_labels: request.return_near_labels,
            overlay: request.return_overlay.then_some(match request.overlay_max_side_px {
                0 => usize::MAX,
                side_px => side_px as usize,
            }),
            difficulty: request.return_difficulty,
        })
    }

    /// Whether the reply holds anything that is laid out as the frame's image is.
    pub fn wants_pixels(&self) -> bool {
        self.confidences || self.near_labels || self.overlay.is_some() || self.difficulty
    }

    /// At most, for an appearance of this size.
    pub fn reply_bytes(&self, (width, height): (usize, usize)) -> usize {
        let confidences = (2 * usize::from(self.confidences) + usize::from(self.difficulty))
            * if matches!(self.output, Output::Float32) { 4 } else { 1 };
        let cells: usize =
            self.grid.into_iter().chain(self.map.map(|map| map.grid())).map(|grid| grid.cell_count()).sum();
        width
            * height
            * (confidences + usize::from(self.near_labels) + 3 * usize::from(self.overlay.is_some()))
            + cells
    }

    /// Adds the answer, and whatever else was asked for, to `rest`.
    pub fn reply(
        &self,
        observation @ &Observation { appearance, ref near, cpu, .. }: &Observation,
        confidence: Confidence,
        voters: &[Ranked],
        grid: Option<CostGrid>,
        rest: ClassifyResponse,
    ) -> ClassifyResponse {
        let summary = reply::summary(&confidence, voters, near.plane);
        let (width, height) = appearance.size();
        let difficulty = (self.overlay.is_some() || self.difficulty)
            .then(|| observation.difficulty(&confidence))
            .flatten();
        let overlay = self.overlay.map(|side_px| {
            let mut overlay = reply::overlay(appearance, &confidence, side_px, cpu);
            difficulty
                .iter()
                .for_each(|levels| picture::mark_difficulty(&mut overlay, &levels.shrunk(side_px)));
            reply::png(&overlay)
        });
        let difficulty = self
            .difficulty
            .then(|| self.output.image(difficulty.unwrap_or_else(|| Raster::filled(width, height, 0))));
        let near_labels = self.near_labels.then(|| {
            Output::Mono8.image(near.labels.clone().unwrap_or_else(|| Raster::filled(width, height, UNKNOWN)))
        });
        let image = |levels| self.confidences.then(|| self.output.image(levels));
        let cpu =
            if !self.confidences || matches!(self.output, Output::Mono8) { cpu.one_core() } else { cpu };
        let (ground, obstacle) = cpu.join(|| image(confidence.ground), || image(confidence.obstacle));
        let (models, plane, cost_grid) =
            (reply::scored(voters), near.plane.map(reply::plane), grid.map(reply::cost_grid));
        ClassifyResponse {
            ground,
            obstacle,
            models,
            near_labels,
            summary,
            plane,
            cost_grid,
            overlay,
            difficulty,
            ..rest
        }
    }
}

fn grid_spec(sent: proto::CostGridSpec) -> Result<GridSpec, Refusal> {
    let defaults = GridSpec::default();
    let spec = GridSpec {
        resolution_m: or(sent.resolution_m, defaults.resolution_m),
        length_m: or(sent.length_m, defaults.length_m),
        width_m: or(sent.width_m, defaults.width_m),
        origin_m: [sent.origin_x_m, sent.origin_y_m],
    };
    Ok(spec.check().map(|()| spec).map_err(|fault| fault.under("cost_grid"))?)
}

pub fn map_spec(sent: proto::MapSpec) -> Result<MapSpec, Refusal> {
    let defaults = MapSpec::default();
    let spec = MapSpec {
        resolution_m: or(sent.resolution_m, defaults.resolution_m),
        size_m: or(sent.size_m, defaults.size_m),
    };
    Ok(spec.check().map(|()| spec).map_err(|fault| fault.under("map"))?)
}

fn or(sent: f32, default: f32) -> f32 {
    if sent == 0.0 { default } else { sent }
}
