//! The images that come with a frame's appearance: labels, a mask, and range.

use farfield_check::Invalid;
use farfield_engine::FrameError;
use farfield_geometry::{PointCloud, Range, Readings, Samples, Sensors};
use farfield_parallel::Cpu;
use farfield_proto::frame::NearField;
use farfield_proto::{self as proto, Encoding};

use super::pixels::Field;
use crate::error::Refusal;

const IGNORE: &str = "frame.ignore";
const RIGHT: &str = "frame.right";

/// The names of a range image's two fields.
struct RangeFields {
    image: &'static str,
    scale: &'static str,
}

const DEPTH: RangeFields = RangeFields { image: "frame.depth.image", scale: "frame.depth.scale" };
const DISPARITY: RangeFields = RangeFields { image: "frame.disparity.image", scale: "frame.disparity.scale" };

/// Each is whole, but is yet to be compared with the appearance.
pub fn decode(sent: &proto::Frame, cpu: Cpu) -> Result<Sensors<'_>, Refusal> {
    let labels = match (&sent.near_field, &sent.label_overrides) {
        (Some(NearField::Labels(_)), Some(_)) => {
            let problem = "expected range to override, but found labels";
            return Err(Refusal::invalid("frame.label_overrides", problem));
        }
        (Some(NearField::Labels(image)), _) | (_, Some(image)) => {
            Some(Field::new(labels_name(sent), image, cpu)?.labels()?)
        }
        (_, None) => None,
    };
    let ignore = sent.ignore.as_ref().map(|mask| Field::new(IGNORE, mask, cpu)?.mask()).transpose()?;
    let range = match &sent.near_field {
        Some(NearField::Depth(range)) => Some(Range::Depth(readings(range, DEPTH, cpu)?)),
        Some(NearField::Disparity(range)) => Some(Range::Disparity(readings(range, DISPARITY, cpu)?)),
        Some(NearField::Right(image)) => Some(match Field::new(RIGHT, image, cpu)? {
            field if field.encoding() == Encoding::Mono8 => Range::RightGrey(field.mono8()?),
            field => Range::Right(field.require_unturned().and_then(|()| field.colour())?),
        }),
        Some(NearField::Points(cloud)) => Some(Range::Points(points(cloud)?)),
        Some(NearField::Labels(_)) | None => None,
    };
    let camera = sent.camera.as_ref().map(TryInto::try_into).transpose();
    Ok(Sensors {
        range,
        camera: camera.map_err(|fault: Invalid| fault.under("frame.camera"))?,
        labels,
        ignore,
        thresholds: sent.thresholds.unwrap_or_default().into(),
        footprint: sent.footprint.map(Into::into),
        pose: sent.pose.map(Into::into),
        difficulty: sent.difficulty,
    })
}

fn points(sent: &proto::PointCloud) -> Result<PointCloud<'_>, Refusal> {
    let pose = sent.camera_from_cloud.ok_or_else(|| {
        Refusal::invalid("frame.points.camera_from_cloud", "expected a pose, but found none")
    })?;
    let point_stride = if sent.point_stride == 0 { 12 } else { sent.point_stride as usize };
    Ok(PointCloud { data: sent.data[..].into(), point_stride, camera_from_cloud: pose.into() })
}

/// Names the field that the part at fault came in.
pub fn refusal(sent: &proto::Frame, error: FrameError) -> Refusal {
    let field = match (&error, &sent.near_field) {
        (FrameError::Camera(fault), _) => return fault.clone().under("frame.camera").into(),
        (FrameError::Thresholds(fault), _) => return fault.clone().under("frame.thresholds").into(),
        (FrameError::Points(fault), _) => return fault.clone().under("frame.points").into(),
        (FrameError::Footprint(fault), _) => return fault.clone().under("frame.footprint").into(),
        (FrameError::Pose(fault), _) => return fault.clone().under("frame.pose").into(),
        (FrameError::NoMounting, _) => "frame.camera.mounting",
        (FrameError::Difficulty(_), _) => "frame.difficulty",
        (FrameError::NoCamera, _) => "frame.camera",
        (FrameError::Labels(_), _) => labels_name(sent),
        (FrameError::Ignore(_), _) => IGNORE,
        (FrameError::Range(_), Some(NearField::Depth(_))) => DEPTH.image,
        (FrameError::Range(_), Some(NearField::Disparity(_))) => DISPARITY.image,
        (FrameError::Range(_), _) => RIGHT,
    };
    Refusal::invalid(field, error)
}

fn labels_name(sent: &proto::Frame) -> &'static str {
    if sent.label_overrides.is_some() { "frame.label_overrides" } else { "frame.labels" }
}

fn readings(sent: &proto::RangeImage, names: RangeFields, cpu: Cpu) -> Result<Readings<'_>, Refusal> {
    let image = sent
        .image
        .as_ref()
        .ok_or_else(|| Refusal::invalid(names.image, "expected an image, but found none"))?;
    let field = Field::new(names.image, image, cpu)?;
    // JPEG depth is a camera's mistake, not a malformed frame: it teaches nothing, and memory answers.
    let from_jpeg = field.is_jpeg();
    let samples = if from_jpeg {
        Samples::U16(field.colour()?.map(|[level, ..]| level.into()))
    } else {
        field.samples()?
    };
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
