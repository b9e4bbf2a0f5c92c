//! What is kept of a frame until the robot has driven over its ground: cells' features, and where each lies.

use farfield_geometry::{NearField, Projection, Reading};
use farfield_parallel::Cpu;
use farfield_raster::{OBSTACLE, Raster, nearest};
use farfield_terrain::Space;
use farfield_terrain::difficulty::{Features, Prototypes};
use nalgebra::{Isometry2, Point2, Vector2};

use super::track::Driven;
use crate::{Observation, blank};

/// A keyframe holds at most this many values. Deep features are kept for fewer cells.
const MOST_VALUES: usize = 1 << 16;
/// With no range, ground is placed by the camera's mounting, out to this many times its height. A degree of pitch
/// then moves it by a tenth of its distance.
const REACH_HEIGHTS: f32 = 6.0;

pub struct Keyframe {
    pub camera: String,
    pub fixed_from_site: Isometry2<f64>,
    pub space: Space,
    pub std_devs: Vec<f32>,
    /// For each cell that is kept.
    readings: Vec<Reading>,
    features: Vec<f32>,
}

/// A cell that showed part of a stretch.
pub struct Spot<'a> {
    /// From -1 to 1, along the stretch and across it.
    pub place: Vector2<f32>,
    /// Zero for ground.
    pub height_m: f32,
    pub features: &'a [f32],
}

impl Keyframe {
    /// `None` if the frame shows nothing that can be placed.
    pub fn new(camera: &str, fixed_from_site: Isometry2<f64>, observation: &Observation) -> Option<Self> {
        let near = &observation.near;
        let projection = near.projection.as_ref().filter(|_| !near.is_blocked)?;
        if blank::reason(observation.appearance).is_some() {
            return None;
        }
        let (features, (width, height)) = (observation.difficulty_features(), projection.lens.size);
        let cells = Raster::from_fn(features.width, features.height, |x, y| y * features.width + x);
        let cells = observation.as_the_camera_has_it(cells);
        let mut by_cell = vec![None; cells.pixels().len()];
        let keep = |reading: Reading| {
            let (x, y) = (reading.pixel % width, reading.pixel / width);
            by_cell[cells.at(nearest(x, width, cells.width()), nearest(y, height, cells.height()))] =
                Some(reading);
        };
        match &near.measured {
            Some(measured) => measured.readings(&projection.lens).for_each(keep),
            None => assumed(near, projection, cells.size()).for_each(keep),
        }
        let all = Vec::from_iter(
            by_cell.into_iter().enumerate().filter_map(|(cell, reading)| Some((cell, reading?))),
        );
        if all.is_empty() {
            return None;
        }
        let kept =
            all.iter().step_by((all.len() * features.space.depth as usize).div_ceil(MOST_VALUES).max(1));
        Some(Self {
            camera: camera.into(),
            fixed_from_site,
            space: features.space.clone(),
            std_devs: features.std_devs.clone(),
            readings: kept.clone().map(|&(_, reading)| reading).collect(),
            features: kept.flat_map(|&(cell, _)| features.of_cell(cell)).collect(),
        })
    }

    /// Each cell of ground's place in the fixed frame, and its difficulty with 255 for 1.
    pub fn ground_difficulty(
        &self,
        prototypes: &Prototypes,
        cpu: Cpu,
    ) -> impl Iterator<Item = (Point2<f64>, u8)> {
        let levels =
            prototypes.difficulty(&Features::of_row(&self.space, &self.std_devs, &self.features), cpu);
        let ground =
            self.readings.iter().zip(levels.into_pixels()).filter(|(reading, _)| reading.height_m == 0.0);
        ground.map(|(reading, level)| (self.fixed_from_site * Point2::from(reading.place_m.cast()), level))
    }

    pub fn spots(&self, driven: &Driven) -> Vec<Spot<'_>> {
        let driven_from_site = driven.pose.inv_mul(&self.fixed_from_site).cast::<f32>();
        let cells = self.readings.iter().zip(self.features.chunks_exact(self.space.depth as usize));
        let spots = cells.map(|(reading, features)| Spot {
            place: (driven_from_site * Point2::from(reading.place_m))
                .coords
                .component_div(&driven.half_size_m),
            height_m: reading.height_m,
            features,
        });
        spots.filter(|spot| spot.place.x.abs() < 1.0 && spot.place.y.abs() < 1.0).collect()
    }
}

/// The middle of each cell that is not known to be anything else, as if it showed level ground.
fn assumed(
    near: &NearField,
    projection: &Projection,
    (across, down): (usize, usize),
) -> impl Iterator<Item = Reading> {
    let (Projection { lens, site, ground, .. }, (width, height)) = (projection, projection.lens.size);
    let camera_m = site.camera_m.z - ground.z_at(site.camera_m.xy());
    (0..across * down).filter_map(move |cell| {
        let (x, y) = (nearest(cell % across, across, width), nearest(cell / across, down, height));
        let at =
            |mask: &Raster<u8>| mask.at(nearest(x, width, mask.width()), nearest(y, height, mask.height()));
        let ray = site.rotation * lens.ray(x as f32, y as f32);
        let fall = ground.slope.dot(&ray.xy()) - ray.z;
        let is_ground = REACH_HEIGHTS * fall > ray.xy().norm()
            && near.labels.as_ref().is_none_or(|labels| at(labels) != OBSTACLE)
            && near.ignore.as_ref().is_none_or(|mask| at(mask) == 0);
        let place_m = site.camera_m.xy() + ray.xy() * (camera_m / fall);
        is_ground.then_some(Reading { pixel: y * width + x, place_m, height_m: 0.0 })
    })
}
