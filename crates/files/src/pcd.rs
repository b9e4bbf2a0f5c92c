//! The Point Cloud Library's files: ASCII, binary and compressed.

use pcd_rs::{DataKind, DynReader, DynRecord, Field, PcdMeta};

use crate::cloud::require_count;

/// Room for any LiDAR's fields. It bounds what a damaged header can make the reader allocate.
const MAX_POINT_BYTES: u64 = 1024;

/// The fields named x, y and z, wherever they are in a point.
pub fn points(file: &[u8]) -> Result<Vec<[f32; 3]>, String> {
    let meta = checked_header(file)?;
    // A record leaves out PCL's padding.
    let names: Vec<&str> =
        meta.field_defs.iter().map(|field| field.name.as_str()).filter(|&name| name != "_").collect();
    let [Some(x), Some(y), Some(z)] =
        ["x", "y", "z"].map(|axis| names.iter().position(|name| name.eq_ignore_ascii_case(axis)))
    else {
        return Err(format!("expected fields named x, y and z, but found {}", names.join(", ")));
    };
    let point = |(index, record): (usize, pcd_rs::Result<DynRecord>)| {
        let DynRecord(fields) = record.map_err(|error| {
            format!("point {} of {} is missing or damaged: {error}", index + 1, meta.num_points)
        })?;
        let metres = |axis: usize| match &fields[axis] {
            Field::F32(values) => Ok(values[0]),
            Field::F64(values) => Ok(values[0] as f32),
            _ => Err(format!("expected floats in metres, but {} holds integers", names[axis])),
        };
        Ok([metres(x)?, metres(y)?, metres(z)?])
    };
    DynReader::from_bytes(file).map_err(unreadable)?.enumerate().map(point).collect()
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
