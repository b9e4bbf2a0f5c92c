use bytes::Bytes;
use farfield_engine::CostGrid;
use farfield_files::codec;
use farfield_geometry::Plane;
use farfield_parallel::Cpu;
use farfield_proto::{self as proto, ClassifyResponse, Encoding, Image};
use farfield_raster::{Appearance, Confidence, Raster, Rgb, picture};
use farfield_store::MAX_NAME_BYTES;
use farfield_terrain::Ranked;

use super::enum_value;
use crate::error::Refusal;

/// How confidences are sent.
#[derive(Clone, Copy)]
pub enum Output {
    Mono8,
    Float32,
    Png,
}

impl Output {
    pub fn check(sent: i32) -> Result<Self, Refusal> {
        match enum_value("output", sent)? {
            Encoding::Unspecified | Encoding::Mono8 => Ok(Self::Mono8),
            Encoding::Float32 => Ok(Self::Float32),
            Encoding::Png => Ok(Self::Png),
            other => Err(Refusal::invalid(
                "output",
                format!("expected MONO8, FLOAT32 or PNG, but found {}", other.as_str_name()),
            )),
        }
    }

    pub fn image(self, levels: Raster<u8>) -> Image {
        let (width, height) = levels.size();
        let (encoding, data) = match self {
            Self::Mono8 => (Encoding::Mono8, levels.into_pixels().into()),
            Self::Png => (Encoding::Png, codec::encode_grey_png(&levels).into()),
            Self::Float32 => {
                let floats = levels.map(|level| (f32::from(level) / 255.0).to_le_bytes());
                (Encoding::Float32, Bytes::from(floats.into_pixels().into_flattened()))
            }
        };
        Image::raw(width, height, encoding, data)
    }
}

/// A reply that holds only what is echoed from its frame.
pub fn echo(frame: Option<&proto::Frame>) -> ClassifyResponse {
    let Some(proto::Frame { id, stamp_ns, frame_name, .. }) = frame else {
        return ClassifyResponse::default();
    };
    let frame_name = frame_name[..frame_name.floor_char_boundary(MAX_NAME_BYTES)].into();
    ClassifyResponse { frame_id: *id, stamp_ns: *stamp_ns, frame_name, ..ClassifyResponse::default() }
}

pub fn scored(ranked: &[Ranked]) -> Vec<proto::ScoredModel> {
    let message = |model: &Ranked| proto::ScoredModel {
        id: model.known.id.to_string(),
        score: model.score.unwrap_or(0.0),
    };
    ranked.iter().map(message).collect()
}

pub fn plane(plane: Plane) -> proto::GroundPlane {
    proto::GroundPlane {
        camera_height_m: plane.camera_height_m,
        pitch_deg: plane.pitch_deg(),
        roll_deg: plane.roll_deg(),
    }
}

pub fn cost_grid(grid: CostGrid) -> proto::CostGrid {
    proto::CostGrid {
        width: grid.width as u32,
        height: grid.height as u32,
        resolution_m: grid.resolution_m,
        origin_x_m: grid.origin_x_m,
        origin_y_m: grid.origin_y_m,
        data: bytemuck::cast_vec::<_, u8>(grid.cells).into(),
    }
}

pub fn overlay(
    appearance: &Appearance,
    confidence: &Confidence,
    max_side_px: usize,
    cpu: Cpu,
) -> Raster<'static, Rgb> {
    let (width, height) = appearance.size();
    let shrunk = |levels: &Raster<u8>| levels.shrunk(max_side_px).into_owned();
    let confidence = match width.max(height) > max_side_px {
        true => &Confidence { ground: shrunk(&confidence.ground), obstacle: shrunk(&confidence.obstacle) },
        false => confidence,
    };
    match appearance {
        Appearance::Colour(image) => picture::confidence_over(&image.shrunk(max_side_px), confidence, cpu),
        Appearance::Features(_) => picture::confidence(confidence),
    }
}

pub fn png(picture: &Raster<Rgb>) -> Image {
    Image::raw(picture.width(), picture.height(), Encoding::Png, codec::encode_colour_png(picture))
}

/// Such as "61% ground, 30% obstacle, 9% unknown; 20 models voted, the best scoring 0.84".
pub fn summary(confidence: &Confidence, voters: &[Ranked], plane: Option<Plane>) -> String {
    /// Enough for whole percentages.
    const ROWS_COUNTED: usize = 64;
    /// A smaller lead is all but black in the picture.
    const CLEAR_LEAD: u8 = 16;
    let (width, height) = confidence.ground.size();
    let step = height.div_ceil(ROWS_COUNTED);
    let counted: Vec<usize> = (step / 2..height).step_by(step).collect();
    let leads = |[winner, loser]: [&Raster<u8>; 2]| {
        let leads_in = |&y: &usize| {
            let pairs = winner.row(y).iter().zip(loser.row(y));
            // A row's count fits 16 bits, which keeps the vectors wide.
            pairs
                .fold(0, |count: u16, (w, l)| count.wrapping_add((w.saturating_sub(*l) >= CLEAR_LEAD).into()))
        };
        counted.iter().map(leads_in).map(usize::from).sum::<usize>()
    };
    let (Confidence { ground, obstacle }, all) = (confidence, counted.len() * width);
    let (ground, obstacle) = (leads([ground, obstacle]), leads([obstacle, ground]));
    let [ground, obstacle, unknown] =
        [ground, obstacle, all - ground - obstacle].map(|n| (100 * n + all / 2) / all);
    let count = if voters.len() == 1 { "1 model".into() } else { format!("{} models", voters.len()) };
    let votes = match voters.first().map(|best| best.score) {
        None => "no stored model voted".into(),
        Some(None) => format!("{count} voted, with no near field to score on"),
        Some(Some(score)) => format!("{count} voted, the best scoring {score:.2}"),
    };
    // A wrong scale or baseline shows here at a glance.
    let height = plane.map_or(String::new(), |plane| format!("; camera {:.2} m up", plane.camera_height_m));
    format!("{ground}% ground, {obstacle}% obstacle, {unknown}% unknown; {votes}{height}")
}
