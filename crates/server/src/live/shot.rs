use std::time::Instant;

use farfield_engine::Observation;
use farfield_raster::{Confidence, Raster, Rgb, picture};
use serde::{Deserialize, Serialize};

use super::FromAbove;

const SHOT_SIDE_PX: usize = 640;

/// A frame's results, shrunk. Pictures are drawn from it only when a page asks.
pub struct Shot {
    pub taken: Instant,
    image: Option<Raster<'static, Rgb>>,
    confidence: Confidence,
    difficulty: Option<Raster<'static, u8>>,
    labels: Option<Raster<'static, u8>>,
    pub grid: Option<FromAbove>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Overlay,
    Labels,
    Grid,
    Map,
}

impl Shot {
    pub fn new(
        observation: &Observation,
        image: Option<&Raster<Rgb>>,
        confidence: &Confidence,
        grid: Option<FromAbove>,
    ) -> Self {
        let confidence =
            Confidence { ground: shrunk(&confidence.ground), obstacle: shrunk(&confidence.obstacle) };
        let (difficulty, labels) =
            (observation.difficulty(&confidence), observation.near.labels.as_ref().map(shrunk));
        Self { taken: Instant::now(), image: image.map(shrunk), confidence, difficulty, labels, grid }
    }

    pub fn kinds(&self) -> Vec<Kind> {
        let (labels, grid) =
            (self.labels.as_ref().map(|_| Kind::Labels), self.grid.as_ref().map(|_| Kind::Grid));
        [Some(Kind::Overlay), labels, grid].into_iter().flatten().collect()
    }

    pub fn overlay(&self) -> Raster<'static, Rgb> {
        let mut tint = picture::confidence(&self.confidence);
        self.difficulty.iter().for_each(|levels| picture::mark_difficulty(&mut tint, levels));
        self.over_image(tint)
    }

    pub fn labels(&self) -> Option<Raster<'static, Rgb>> {
        Some(self.over_image(picture::labels(self.labels.as_ref()?)))
    }

    fn over_image(&self, tint: Raster<'static, Rgb>) -> Raster<'static, Rgb> {
        match &self.image {
            Some(image) => picture::overlay(image, tint),
            None => {
                let zoom = SHOT_SIDE_PX / tint.width().max(tint.height());
                tint.borrowed().resized(tint.width() * zoom, tint.height() * zoom).into_owned()
            }
        }
    }
}

fn shrunk<T: bytemuck::Pod + Send + Sync>(raster: &Raster<T>) -> Raster<'static, T> {
    raster.shrunk(SHOT_SIDE_PX).into_owned()
}
