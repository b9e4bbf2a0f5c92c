use std::borrow::Cow;
use std::ops::Range;

use farfield_engine::{Engine, Frame};
use farfield_files::codec;
use farfield_parallel::Cpu;
use farfield_proto::frame::Appearance as SentAppearance;
use farfield_proto::{self as proto, Encoding};
use farfield_raster::{Appearance, FeatureImage, FeatureValues};
use farfield_store::{MAX_NAME_BYTES, MemoryName};

use super::pixels::{Field, is_file};
use super::{enum_value, sensors};
use crate::error::Refusal;

/// Decodes each part, borrowing its pixels where it can, and has the engine check that they agree.
pub fn frame<'a>(sent: Option<&'a proto::Frame>, engine: &Engine, cpu: Cpu) -> Result<Frame<'a>, Refusal> {
    let Some((sent, Some(sent_appearance))) = sent.map(|frame| (frame, &frame.appearance)) else {
        return Err(Refusal::invalid("frame.image", "expected an image or features, but found neither"));
    };
    if sent.frame_name.len() > MAX_NAME_BYTES {
        let problem = format!("expected at most {MAX_NAME_BYTES} bytes, but found {}", sent.frame_name.len());
        return Err(Refusal::invalid("frame.frame_name", problem));
    }
    if let (SentAppearance::Image(image), Some(_)) = (sent_appearance, &sent.camera) {
        Field::new("frame.image", image, cpu)?.require_unturned()?;
    }
    let (appearance, sensors) = match sent_appearance {
        // A file is decoded on one core, so the others take the rest.
        SentAppearance::Image(image) if is_file(image) => {
            cpu.join(|| appearance(sent_appearance, cpu.one_core()), || sensors::decode(sent, cpu.one_core()))
        }
        _ => (appearance(sent_appearance, cpu), sensors::decode(sent, cpu)),
    };
    let frame = engine.check(appearance?, sensors?).map_err(|error| sensors::refusal(sent, error))?;
    let Some(embedding) = &sent.embedding else { return Ok(frame) };
    let field = "frame.embedding";
    frame.with_embedding(features(field, embedding, cpu)?).map_err(|problem| Refusal::invalid(field, problem))
}

fn appearance(sent: &SentAppearance, cpu: Cpu) -> Result<Appearance<'_>, Refusal> {
    Ok(match sent {
        SentAppearance::Image(image) => Appearance::Colour(Field::new("frame.image", image, cpu)?.colour()?),
        SentAppearance::Features(grid) => Appearance::Features(features("frame.features", grid, cpu)?),
    })
}

fn features<'a>(field: &str, sent: &'a proto::FeatureImage, cpu: Cpu) -> Result<FeatureImage<'a>, Refusal> {
    let bad = |part: &str, problem: String| Refusal::invalid(format!("{field}.{part}"), problem);
    // A space is named by the same rules as a memory.
    super::name::<MemoryName>(&format!("{field}.space"), &sent.space)?;
    let (width, height) =
        codec::check_size(sent.width, sent.height).map_err(|e| bad("width and height", e.to_string()))?;
    if !(1..=FeatureImage::MAX_DEPTH).contains(&(sent.depth as usize)) {
        return Err(bad(
            "depth",
            format!("expected 1 to {}, but found {}", FeatureImage::MAX_DEPTH, sent.depth),
        ));
    }
    let (depth, encoding) = (sent.depth as usize, enum_value(format!("{field}.encoding"), sent.encoding)?);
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
        let floats = sent.data.as_chunks().0;
        let is_wild = |bytes: &[u8; 4]| !f32::from_le_bytes(*bytes).is_finite();
        // The fold runs on vectors; the search is only for the message.
        let has_wild = |band: Range<usize>| {
            floats[band].iter().fold(0, |any, bytes| any | u32::from(is_wild(bytes))) != 0
        };
        if cpu.map(cpu.bands(floats.len()), has_wild).contains(&true)
            && let Some(at) = floats.iter().position(is_wild)
        {
            let (x, y) = (at / depth % width, at / depth / width);
            return Err(bad(
                "data",
                format!("expected finite values, but found {} at ({x}, {y})", f32::from_le_bytes(floats[at])),
            ));
        }
        FeatureValues::Floats(floats.into())
    };
    Ok(FeatureImage { space: sent.space.clone(), width, height, depth, values })
}
