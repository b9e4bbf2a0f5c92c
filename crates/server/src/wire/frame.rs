use std::borrow::Cow;

use farfield_files::codec;
use farfield_proto::frame::{Appearance as SentAppearance, NearField};
use farfield_proto::{self as proto, Encoding};
use farfield_store::{MAX_NAME_BYTES, MemoryName};
use farfield_terrain::geometry::{Range, Readings, Samples, Sensors, Thresholds};
use farfield_terrain::{Appearance, FeatureImage, FeatureValues, Raster};

use super::pixels::{self, Field};
use super::{camera, enum_value};
use crate::error::Refusal;

/// A frame whose parts are whole and agree with each other.
pub struct Frame<'a> {
    pub appearance: Appearance<'a>,
    pub sensors: Sensors<'a>,
}

impl<'a> Frame<'a> {
    pub fn check(sent: Option<&'a proto::Frame>, default_thresholds: Thresholds) -> Result<Self, Refusal> {
        let Some((sent, Some(appearance))) = sent.map(|frame| (frame, &frame.appearance)) else {
            return Err(Refusal::invalid("frame.image", "expected an image or features, but found neither"));
        };
        if sent.frame_name.len() > MAX_NAME_BYTES {
            let problem =
                format!("expected at most {MAX_NAME_BYTES} bytes, but found {}", sent.frame_name.len());
            return Err(Refusal::invalid("frame.frame_name", problem));
        }
        let appearance = match appearance {
            SentAppearance::Image(image) => Appearance::Colour(Field::new("frame.image", image)?.colour()?),
            SentAppearance::Features(grid) => Appearance::Features(features(grid)?),
        };
        let layer = |name, image, read: fn(Field<'a>) -> Result<Raster<'a, u8>, Refusal>| {
            let raster = read(Field::new(name, image)?)?;
            require_cover(name, raster.size(), &appearance).map(|()| raster)
        };

        let mut sensors = Sensors::default();
        match (&sent.near_field, &sent.label_overrides) {
            (Some(NearField::Labels(_)), Some(_)) => {
                let problem = "expected depth, disparity or a right image to override, but found labels";
                return Err(Refusal::invalid("frame.label_overrides", problem));
            }
            (Some(NearField::Labels(image)), None) => {
                sensors.labels = Some(layer("frame.labels", image, Field::labels)?)
            }
            (_, Some(image)) => sensors.labels = Some(layer("frame.label_overrides", image, Field::labels)?),
            (_, None) => {}
        }
        sensors.ignore =
            sent.ignore.as_ref().map(|mask| layer("frame.ignore", mask, Field::mask)).transpose()?;
        sensors.range = match &sent.near_field {
            Some(NearField::Depth(range)) => Some(Range::Depth(readings(range, DEPTH, &appearance)?)),
            Some(NearField::Disparity(range)) => {
                Some(Range::Disparity(readings(range, DISPARITY, &appearance)?))
            }
            Some(NearField::Right(image)) => Some(right(image, &appearance)?),
            Some(NearField::Labels(_)) | None => None,
        };
        if sensors.range.is_some() && sent.camera.is_none() {
            return Err(Refusal::invalid(
                "frame.camera",
                "expected intrinsics with depth or stereo, but found none",
            ));
        }
        let needs_baseline = sensors.range.as_ref().is_some_and(|range| !matches!(range, Range::Depth(_)));
        let size = sensors.label_size(&appearance);
        sensors.camera =
            sent.camera.as_ref().map(|sent| camera::camera(sent, size, needs_baseline)).transpose()?;
        sensors.thresholds =
            Some(camera::thresholds(sent.thresholds.unwrap_or_default(), default_thresholds)?);
        Ok(Self { appearance, sensors })
    }
}

fn features(sent: &proto::FeatureImage) -> Result<FeatureImage<'_>, Refusal> {
    let bad = |part: &str, problem: String| Refusal::invalid(format!("frame.features.{part}"), problem);
    // A space is named by the same rules as a memory.
    super::name::<MemoryName>("frame.features.space", &sent.space)?;
    let (width, height) =
        codec::check_size(sent.width, sent.height).map_err(|e| bad("width and height", e.to_string()))?;
    if !(1..=FeatureImage::MAX_DEPTH).contains(&(sent.depth as usize)) {
        return Err(bad(
            "depth",
            format!("expected 1 to {}, but found {}", FeatureImage::MAX_DEPTH, sent.depth),
        ));
    }
    let (depth, encoding) = (sent.depth as usize, enum_value("frame.features.encoding", sent.encoding)?);
    let value_bytes = match encoding {
        Encoding::Mono8 => 1,
        Encoding::Float32 => 4,
        other => {
            return Err(bad(
                "encoding",
                format!("expected MONO8 or FLOAT32, but found {}", other.as_str_name()),
            ));
        }
    };
    let (expected, found) = ((width * height) as u64 * (depth * value_bytes) as u64, sent.data.len() as u64);
    if found != expected {
        let shape = format!("{width}x{height}x{depth} {}", encoding.as_str_name());
        return Err(bad("data", format!("expected {expected} bytes for {shape}, but found {found}")));
    }
    let values = if encoding == Encoding::Mono8 {
        FeatureValues::Bytes(Cow::Borrowed(&sent.data))
    } else {
        let floats: Cow<[f32]> = pixels::values(&sent.data);
        // The fold runs on vectors; the search is only for the message.
        if floats.iter().fold(false, |any, value| any | !value.is_finite())
            && let Some(at) = floats.iter().position(|value| !value.is_finite())
        {
            let (x, y) = (at / depth % width, at / depth / width);
            return Err(bad(
                "data",
                format!("expected finite values, but found {} at ({x}, {y})", floats[at]),
            ));
        }
        FeatureValues::Floats(floats)
    };
    Ok(FeatureImage { space: sent.space.clone(), width, height, depth, values })
}

/// The names of a range image's two fields.
struct RangeFields {
    image: &'static str,
    scale: &'static str,
}

const DEPTH: RangeFields = RangeFields { image: "frame.depth.image", scale: "frame.depth.scale" };
const DISPARITY: RangeFields = RangeFields { image: "frame.disparity.image", scale: "frame.disparity.scale" };

fn readings<'a>(
    sent: &'a proto::RangeImage,
    names: RangeFields,
    appearance: &Appearance,
) -> Result<Readings<'a>, Refusal> {
    let image = sent
        .image
        .as_ref()
        .ok_or_else(|| Refusal::invalid(names.image, "expected an image, but found none"))?;
    let field = Field::new(names.image, image)?;
    // JPEG depth is a camera's mistake, not a malformed frame: it teaches nothing, and memory answers.
    let from_jpeg = field.is_jpeg();
    let samples = if from_jpeg {
        Samples::U16(field.colour()?.map(|[level, ..]| level.into()))
    } else {
        field.samples()?
    };
    require_cover(names.image, samples.size(), appearance)?;
    let scale = match (&samples, sent.scale) {
        (Samples::F32(_), 0.0) => 1.0,
        (_, scale) if scale.is_finite() && scale > 0.0 => scale,
        (_, found) => {
            let problem =
                format!("expected a positive number, such as 0.001 for millimetres, but found {found}");
            return Err(Refusal::invalid(names.scale, problem));
        }
    };
    Ok(Readings { samples, scale, from_jpeg })
}

fn right<'a>(sent: &'a proto::Image, appearance: &Appearance) -> Result<Range<'a>, Refusal> {
    let Appearance::Colour(left) = appearance else {
        return Err(Refusal::invalid(
            "frame.right",
            "expected a left image to match it with, but found features",
        ));
    };
    let field = Field::new("frame.right", sent)?;
    let right = if field.encoding() == Encoding::Mono8 {
        Range::RightGrey(field.mono8()?)
    } else {
        Range::Right(field.colour()?)
    };
    if right.size() != left.size() {
        let problem =
            format!("expected the left image's {}, but found {}", shown(left.size()), shown(right.size()));
        return Err(Refusal::invalid("frame.right", problem));
    }
    Ok(right)
}

fn require_cover(field: &str, found: (usize, usize), appearance: &Appearance) -> Result<(), Refusal> {
    appearance.require_covered_by(found).map_err(|problem| Refusal::invalid(field, problem))
}

fn shown((width, height): (usize, usize)) -> String {
    format!("{width}x{height}")
}
