use std::time::Instant;

use farfield_files::codec;
use farfield_raster::{Confidence, Raster, Rgb, picture};
use serde::{Deserialize, Serialize};

use super::FromAbove;

const SHOT_SIDE_PX: usize = 640;

/// A frame's results, shrunk. Pictures are drawn from it only when a page asks.
pub struct Shot {
    pub taken: Instant,
    image: Option<Raster<'static, Rgb>>,
    confidence: Confidence,
    labels: Option<Raster<'static, u8>>,
    above: Option<FromAbove>,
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
        image: Option<&Raster<Rgb>>,
        confidence: &Confidence,
        labels: Option<&Raster<u8>>,
        above: Option<FromAbove>,
    ) -> Self {
        let confidence =
            Confidence { ground: shrunk(&confidence.ground), obstacle: shrunk(&confidence.obstacle) };
        Self {
            taken: Instant::now(),
            image: image.map(shrunk),
            confidence,
            labels: labels.map(shrunk),
            above,
        }
    }

    pub fn kinds(&self) -> Vec<Kind> {
        let (labels, above) =
            (self.labels.as_ref().map(|_| Kind::Labels), self.above.as_ref().map(FromAbove::kind));
        [Some(Kind::Overlay), labels, above].into_iter().flatten().collect()
    }

    pub fn grid_length_m(&self) -> Option<f32> {
        self.above.as_ref().map(FromAbove::length_m)
    }

    /// A content type and a file.
    pub fn draw(&self, kind: Kind) -> Option<(&'static str, Vec<u8>)> {
        let tint = match kind {
            Kind::Overlay => picture::confidence(&self.confidence),
            Kind::Labels => picture::labels(self.labels.as_ref()?),
            Kind::Grid | Kind::Map => {
                let drawn = self.above.as_ref().filter(|above| above.kind() == kind)?.draw();
                return Some(("image/png", codec::encode_colour_png(&drawn)));
            }
        };
        Some(("image/jpeg", codec::encode_jpeg(&self.over_image(tint), 85).ok()?))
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
    let step = raster.width().max(raster.height()).div_ceil(SHOT_SIDE_PX);
    raster.borrowed().resized(raster.width().div_ceil(step), raster.height().div_ceil(step)).into_owned()
}
