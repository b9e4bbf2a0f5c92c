//! What a frame's labels show, cell by cell.

use farfield_parallel::Cpu;
use farfield_raster::{GROUND, OBSTACLE, Raster, UNKNOWN};
use fearless_simd::dispatch;

use super::cells::Cells;
use super::mixture::{Classes, Mixture};
use super::model::Model;
use super::params::Params;
use super::prior::Band;
use crate::block::KeyPlane;
use crate::samples::{labels_on_grid, trimmed_labels_on_grid};
use crate::selection::Scorer;
use crate::{Scene, Unteachable, Voter};

pub struct NearLabels {
    pub labels: Raster<'static, u8>,
    /// As they apply to this frame.
    pub params: Params,
    pub cpu: Cpu,
    pub ground_cells: Vec<usize>,
    pub obstacle_cells: Vec<usize>,
    ground: Result<Mixture, Unteachable>,
    obstacle: Option<Mixture>,
    /// `None` if the frame came with no near field.
    pub band: Option<Band>,
    pub horizon: Option<f32>,
    /// Rows are measured along lines that fall by this much from the left edge to the right.
    pub tilt: f32,
}

impl NearLabels {
    pub fn of(scene: &Scene, cells: &Cells, params: &Params, cpu: Cpu) -> Self {
        let (columns, rows, needed) = (cells.planes.width, cells.planes.height, cells.least_in_a_class());
        let labels = match scene.labels {
            // Labels that come with geometry are most likely from range, which never quite lines up with the image.
            Some(labels) if scene.horizon.is_some() => trimmed_labels_on_grid(labels, (columns, rows), cpu),
            Some(labels) => labels_on_grid(labels, (columns, rows), cpu).into_owned(),
            None => Raster::filled(columns, rows, UNKNOWN),
        };
        let members =
            |class: u8| Vec::from_iter((0..columns * rows).filter(|&cell| labels.pixels()[cell] == class));
        let mixture =
            |members: &[usize]| (members.len() >= needed).then(|| Mixture::of(cells, members, params));
        let (ground_cells, obstacle_cells) = (members(GROUND), members(OBSTACLE));
        let obstacle = mixture(&obstacle_cells);
        let ground = mixture(&ground_cells).ok_or_else(|| {
            let (found, all) = (ground_cells.len(), columns * rows);
            Unteachable(match scene.labels {
                None => "the frame has no near field".into(),
                Some(_) => format!("too little ground is labelled: {found} of the frame's {all} cells, and {needed} are needed"),
            })
        });
        let tilt = scene.horizon.map_or(0.0, |horizon| horizon.tilt.clamp(-2.0, 2.0));
        let band = scene.labels.map(|labels| dispatch!(cpu.level, _ => Band::of(labels, tilt)));
        let params = params.under(scene.horizon);
        Self {
            labels,
            params: if ground.is_ok() { params } else { params.with_no_ground() },
            cpu,
            ground_cells,
            obstacle_cells,
            ground,
            obstacle,
            band,
            horizon: scene.horizon.map(|horizon| horizon.row),
            tilt,
        }
    }

    /// What to add to a row, in each column, to measure it along the horizon.
    pub fn shear(&self) -> Vec<f32> {
        let width = self.labels.width();
        (0..width).map(|x| self.tilt * (0.5 - (x as f32 + 0.5) / width as f32)).collect()
    }

    pub fn ground(&self) -> Result<&Mixture, Unteachable> {
        self.ground.as_ref().map_err(Clone::clone)
    }

    /// Whether neither class is labelled in more than a speck.
    pub fn is_empty(&self) -> bool {
        self.ground.is_err() && self.obstacle.is_none()
    }

    pub fn classes(&self) -> Classes<'_> {
        Classes { ground: self.ground.as_ref().ok(), obstacle: self.obstacle.as_ref() }
    }
}

impl Scorer for NearLabels {
    type Model = Model;

    fn score(&self, models: &[&Model]) -> Option<Vec<f32>> {
        let near = self.classes();
        near.ground.or(near.obstacle)?;
        let mut scores = vec![0.0; models.len()];
        dispatch!(self.cpu.level, _ => for (score, model) in scores.iter_mut().zip(models) {
            *score = model.score(near, &self.params);
        });
        Some(scores)
    }

    fn score_keys(&self, keys: &[KeyPlane]) -> Option<KeyPlane> {
        dispatch!(self.cpu.level, _ => Model::scores(keys, self.classes(), &self.params))
    }

    /// When some voter met a like near field, and every component of this one is known as its class.
    fn is_explained_by(&self, voters: &[Voter<Model>]) -> bool {
        voters.iter().any(|voter| voter.score.is_some_and(|score| score >= self.params.explained_score))
            && self.classes().are_known_to(voters.iter().map(|voter| voter.model.classes()), &self.params)
    }
}
