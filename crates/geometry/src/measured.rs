//! Where in the image the measured ground and the things on it appear, for whoever learns from their looks.

use std::sync::OnceLock;

use nalgebra::Vector2;

use crate::kind::{LEVEL, ROUGH, STEEP};
use crate::polar::BEARINGS;
use crate::scan::Scan;
use crate::segmentation::Segmentation;
use crate::{Lens, Params, Relief, Thresholds, cost, kind};

/// All that range measured in one frame.
pub struct Measured {
    pub(crate) scan: Scan,
    pub(crate) ground: Segmentation,
    pub(crate) thresholds: Thresholds,
    pub(crate) params: Params,
    pub(crate) relief: OnceLock<Relief>,
}

/// A reading that the camera sees.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// Row by row.
    pub pixel: usize,
    /// In the site's frame.
    pub place_m: Vector2<f32>,
    /// Above the ground. Zero if it is ground.
    pub height_m: f32,
}

impl Measured {
    /// Made when it is first read, since only a grid or a map needs it.
    pub fn relief(&self) -> &Relief {
        self.relief.get_or_init(|| self.ground.relief(&self.scan, &self.thresholds, &self.params))
    }

    /// Why the nearest ground was taken from the mounting, and not measured, if it was.
    pub fn hidden_by(&self) -> Option<&str> {
        self.ground.hidden_by.as_deref()
    }

    /// Those in the near range that are ground or stand on it. Of a dense image's, a few thousand.
    pub fn readings(&self, lens: &Lens) -> impl Iterator<Item = Reading> {
        let Segmentation { kinds, placed, heights_m, .. } = &self.ground;
        // An odd step takes other columns in each row.
        let step = if self.scan.density() > 0.5 { 3 } else { 1 };
        kinds.pixels().iter().enumerate().step_by(step).filter_map(move |(sample, &kind)| {
            let height_m = match kind {
                LEVEL | ROUGH | STEEP => 0.0,
                kind::RAISED | kind::STEP | kind::YIELDING | kind::CROSSABLE => {
                    heights_m[sample].max(placed.step_m[sample]).max(0.01)
                }
                _ => return None,
            };
            let place_m = placed.viewpoint_m.xy() + placed.place(sample);
            Some(Reading { pixel: lens.pixel_of(&self.scan.point(sample))?, place_m, height_m })
        })
    }

    /// For each cell of the [relief](Relief::costs), the pixel that shows it, if it is free ground in view.
    pub fn ground_pixels(&self, lens: &Lens) -> impl Iterator<Item = Option<usize>> {
        let (Segmentation { site, surface, .. }, relief) = (&self.ground, self.relief());
        relief.costs.iter().enumerate().map(move |(cell, &held)| {
            let surface = surface.as_ref().filter(|_| held != cost::UNKNOWN)?;
            let place_m = relief.centre_m
                + surface.directions[cell % BEARINGS] * surface.ring_ranges_m[cell / BEARINGS];
            lens.pixel_of(&site.rotation.tr_mul(&(place_m.push(surface.patches[cell].z_m) - site.camera_m)))
        })
    }
}

impl std::fmt::Debug for Measured {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a scan of {:?} readings", self.scan.size())
    }
}
