use farfield_proto::frame::NearField;
use farfield_proto::{ClassifyRequest, ClassifyResponse, Learning};
use farfield_terrain::geometry::{self, GridSpec};
use farfield_terrain::{Appearance, Confidence, Cpu, Observation, Raster, UNKNOWN};

use super::reply::{self, Output};
use super::{camera, enum_value};
use crate::error::Refusal;
use crate::settings::MAX_K;
use crate::view::Shot;

/// What a `ClassifyRequest` asks for, checked.
pub struct Options {
    pub k: Option<usize>,
    pub learning: Learning,
    output: Output,
    grid: Option<GridSpec>,
    /// The frame has what it takes to place its pixels on the ground.
    can_map: bool,
    near_labels: bool,
    overlay: bool,
}

impl Options {
    pub fn check(request: &ClassifyRequest) -> Result<Self, Refusal> {
        if request.k as usize > MAX_K {
            return Err(Refusal::invalid("k", format!("expected at most {MAX_K}, but found {}", request.k)));
        }
        let can_map = request.frame.as_ref().is_some_and(|frame| {
            let has_range = !matches!(frame.near_field, None | Some(NearField::Labels(_)));
            has_range
                || frame
                    .camera
                    .and_then(|camera| camera.mounting)
                    .is_some_and(|mounting| mounting.height_m != 0.0)
        });
        if request.cost_grid.is_some() && !can_map {
            let problem = "expected depth, stereo or frame.camera.mounting.height_m to place the ground, but found none";
            return Err(Refusal::invalid("cost_grid", problem));
        }
        Ok(Self {
            k: (request.k > 0).then_some(request.k as usize),
            learning: enum_value("learning", request.learning)?,
            output: Output::check(request.output)?,
            grid: request.cost_grid.map(camera::grid_spec).transpose()?,
            can_map,
            near_labels: request.return_near_labels,
            overlay: request.return_overlay,
        })
    }

    /// At most, for an appearance of this size.
    pub fn reply_bytes(&self, (width, height): (usize, usize)) -> usize {
        let confidences = if matches!(self.output, Output::Float32) { 8 } else { 2 };
        let cells = self.grid.map_or(0.0, |grid| grid.length_m * grid.width_m / grid.resolution_m.powi(2));
        width * height * (confidences + usize::from(self.near_labels) + 3 * usize::from(self.overlay))
            + cells as usize
    }

    /// Puts the confidences and whatever else was asked for in the reply. If the live view is
    /// `watching`, also returns its shot.
    pub fn draw(
        &self,
        reply: &mut ClassifyResponse,
        Observation { appearance, near }: &Observation,
        confidence: Confidence,
        watching: bool,
        cpu: Cpu,
    ) -> Option<Shot> {
        let grid = |spec, cpu| reply::cost_grid(geometry::cost_grid(near, &confidence, &spec, cpu));
        if self.overlay {
            let picture = reply::overlay(appearance, &confidence, cpu);
            (reply.overlay, reply.cost_grid) =
                cpu.join(|| Some(reply::png(&picture)), || self.grid.map(|spec| grid(spec, cpu.one_core())));
        } else {
            reply.cost_grid = self.grid.map(|spec| grid(spec, cpu));
        }
        let shot = watching.then(|| {
            let image = if let Appearance::Colour(image) = appearance { Some(image) } else { None };
            let grid =
                reply.cost_grid.clone().or_else(|| self.can_map.then(|| grid(GridSpec::default(), cpu)));
            Shot::new(image, &confidence, near.labels.as_ref(), grid)
        });
        reply.plane = near.plane.map(reply::plane);
        reply.near_labels = self.near_labels.then(|| {
            let (width, height) = appearance.size();
            Output::Mono8.image(near.labels.clone().unwrap_or_else(|| Raster::filled(width, height, UNKNOWN)))
        });
        let image = |levels| Some(self.output.image(levels));
        (reply.ground, reply.obstacle) = cpu.join(|| image(confidence.ground), || image(confidence.obstacle));
        shot
    }
}
