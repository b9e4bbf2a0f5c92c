//! A plain, seeded scene: a sandy track, with a dark hedge down each side.

use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::{ClassifyRequest, ClassifyResponse, Frame, Image, Learning, Method, TrainModelRequest};
use farfield_raster::{GROUND, OBSTACLE, Raster, Rgb, UNKNOWN};

pub struct Track {
    pub image: Raster<'static, Rgb>,
    pub truth: Raster<'static, u8>,
    /// The lower half of the truth.
    pub labels: Raster<'static, u8>,
}

impl Track {
    /// Each seed has noise of its own, and so teaches a model of its own.
    pub fn new(seed: u64, width: usize, height: usize) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let on_track = |x| (width / 4..width * 3 / 4).contains(&x);
        let truth = Raster::from_fn(width, height, |x, _| if on_track(x) { GROUND } else { OBSTACLE });
        let image = truth.map(|class| {
            let (colour, shade) = (if class == GROUND { [170, 140, 95] } else { [25, 70, 25] }, rng.u8(..40));
            colour.map(|level| level + shade + rng.u8(..8))
        });
        let labels =
            Raster::from_fn(width, height, |x, y| if y >= height / 2 { truth.at(x, y) } else { UNKNOWN });
        Self { image, truth, labels }
    }

    pub fn small(seed: u64) -> Self {
        Self::new(seed, 160, 120)
    }

    pub fn frame(&self) -> Frame {
        Frame { near_field: Some(NearField::Labels(mono8(&self.labels))), ..self.blind_frame() }
    }

    /// With no near field.
    pub fn blind_frame(&self) -> Frame {
        Frame { appearance: Some(Appearance::Image(rgb8(&self.image))), ..Frame::default() }
    }

    /// The share of pixels, in the rows just above the labels, that a MONO8 reply gets wrong.
    pub fn far_error(&self, reply: &ClassifyResponse) -> f64 {
        let (width, height) = self.truth.size();
        let (far, called) = (width * (height * 3 / 8)..width * (height / 2), called_ground(reply));
        far.clone().filter(|&i| called[i] != (self.truth.pixels()[i] == GROUND)).count() as f64
            / far.len() as f64
    }
}

pub fn rgb8(image: &Raster<Rgb>) -> Image {
    Image::rgb8(image.width(), image.height(), image.pixels().as_flattened().to_vec())
}

pub fn mono8(image: &Raster<u8>) -> Image {
    Image::mono8(image.width(), image.height(), image.pixels().to_vec())
}

/// Teaches the paper's method the small track of this seed, in the default memory.
pub fn lesson(seed: u64) -> TrainModelRequest {
    TrainModelRequest {
        frame: Some(Track::small(seed).frame()),
        method: Method::Paper.into(),
        ..Default::default()
    }
}

/// Asks the paper's method about a frame, without learning from it.
pub fn question(frame: Frame) -> ClassifyRequest {
    let (method, learning) = (Method::Paper.into(), Learning::Never.into());
    ClassifyRequest { frame: Some(frame), method, learning, ..Default::default() }
}

/// For each pixel of a MONO8 reply.
pub fn called_ground(reply: &ClassifyResponse) -> Vec<bool> {
    let (ground, obstacle) = (reply.ground.as_ref().unwrap(), reply.obstacle.as_ref().unwrap());
    ground.data.iter().zip(&obstacle.data).map(|(ground, obstacle)| ground > obstacle).collect()
}
