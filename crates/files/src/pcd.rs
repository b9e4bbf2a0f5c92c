//! The Point Cloud Library's files: ASCII, binary and compressed.

use std::io::BufRead;

use pcd_rs::{DataKind, DynRecord, Field, FieldDef, PcdDeserialize, PcdMeta, Reader, Schema, ValueKind};

use crate::cloud::require_count;

/// Room for any LiDAR's fields. It bounds what a damaged header can make the reader allocate.
const MAX_POINT_BYTES: u64 = 1024;

/// The fields named x, y and z, wherever they are in a point.
pub fn points(file: &[u8]) -> Result<Vec<[f32; 3]>, String> {
    let meta = checked_header(file)?;
    for axis in 0..3 {
        let Some(field) = meta.field_defs.iter().find(|field| axis_of(field) == Some(axis)) else {
            let names: Vec<&str> = meta.field_defs.iter().map(|field| field.name.as_str()).collect();
            return Err(format!("expected fields named x, y and z, but found {}", names.join(", ")));
        };
        if !matches!(field.kind, ValueKind::F32 | ValueKind::F64) {
            return Err(format!("expected floats in metres, but {} holds integers", field.name));
        }
    }
    let point = |(record, number): (pcd_rs::Result<Point>, u64)| match record {
        Ok(Point(place_m)) => Ok(place_m),
        Err(error) => Err(format!("point {number} of {} is missing or damaged: {error}", meta.num_points)),
    };
    Reader::from_bytes(file).map_err(unreadable)?.zip(1..).map(point).collect()
}

fn axis_of(field: &FieldDef) -> Option<usize> {
    match field.name.as_bytes() {
        [letter @ (b'x'..=b'z' | b'X'..=b'Z')] => Some(usize::from(letter.to_ascii_lowercase() - b'x')),
        _ => None,
    }
}

/// The library's own record allocates for every field, which takes longer than the server's whole frame.
struct Point([f32; 3]);

impl PcdDeserialize for Point {
    fn is_dynamic() -> bool {
        true
    }

    fn read_spec() -> Vec<(Option<String>, ValueKind, Option<usize>)> {
        Vec::new()
    }

    fn read_chunk<R: BufRead>(reader: &mut R, fields: &Schema) -> pcd_rs::Result<Self> {
        let size = |field: &FieldDef| field.kind.byte_size() * field.count as usize;
        let (mut buffer, mut place_m) = ([0; MAX_POINT_BYTES as usize], [0.0; 3]);
        reader.read_exact(&mut buffer[..fields.iter().map(size).sum()])?;
        let mut rest = &buffer[..];
        for field in fields.iter() {
            match (axis_of(field), field.kind) {
                (Some(axis), ValueKind::F32) => place_m[axis] = f32::from_le_bytes(rest.as_chunks().0[0]),
                (Some(axis), ValueKind::F64) => {
                    place_m[axis] = f64::from_le_bytes(rest.as_chunks().0[0]) as f32
                }
                _ => {}
            }
            rest = &rest[size(field)..];
        }
        Ok(Self(place_m))
    }

    fn read_line<R: BufRead>(reader: &mut R, fields: &Schema) -> pcd_rs::Result<Self> {
        let (DynRecord(values), mut place_m) = (DynRecord::read_line(reader, fields)?, [0.0; 3]);
        for (field, values) in fields.iter().filter(|field| !field.is_padding()).zip(values) {
            match (axis_of(field), values) {
                (Some(axis), Field::F32(values)) => place_m[axis] = values[0],
                (Some(axis), Field::F64(values)) => place_m[axis] = values[0] as f32,
                _ => {}
            }
        }
        Ok(Self(place_m))
    }
}

/// The library panics on compressed points that the header miscounts, so they are counted here first.
fn checked_header(file: &[u8]) -> Result<PcdMeta, String> {
    let mut data = file;
    let meta = PcdMeta::from_reader(&mut data).map_err(unreadable)?;
    require_count(meta.num_points)?;
    let sizes = meta.field_defs.iter().map(|field| field.count.saturating_mul(field.kind.byte_size() as u64));
    let point_bytes = sizes.fold(0, u64::saturating_add);
    if point_bytes > MAX_POINT_BYTES {
        return Err(format!("expected at most {MAX_POINT_BYTES} bytes a point, but found {point_bytes}"));
    }
    if meta.data == DataKind::BinaryCompressed {
        let sizes = data.as_chunks().0.iter().map(|&size| u64::from(u32::from_le_bytes(size)));
        let is_whole = matches!(sizes.take(2).collect::<Vec<_>>()[..], [packed, unpacked]
            if packed + 8 <= data.len() as u64 && unpacked == point_bytes * meta.num_points);
        if !is_whole {
            return Err(format!(
                "its compressed data does not hold the {} points that it names",
                meta.num_points
            ));
        }
    }
    Ok(meta)
}

fn unreadable(error: pcd_rs::Error) -> String {
    format!("not a whole PCD file: {error}")
}
