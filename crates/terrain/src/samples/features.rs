//! Reading a robot's own features.

use std::ops::Range;

use farfield_raster::{FeatureImage, FeatureValues};
use fearless_simd::f32x4;
use fearless_simd::prelude::*;

/// Cells that are turned together: they fill one cache line of each row.
const TILE: usize = 16;

/// The feature vectors of consecutive cells, end to end. Bytes are read as 0 to 1.
#[inline(always)]
pub fn read_features<'a>(
    grid: &'a FeatureImage,
    cells: Range<usize>,
    scratch: &'a mut Vec<f32>,
) -> &'a [f32] {
    let values = cells.start * grid.depth..cells.end * grid.depth;
    #[inline(always)]
    fn convert<'a, T: Copy>(from: &[T], scratch: &'a mut Vec<f32>, value: impl Fn(T) -> f32) -> &'a [f32] {
        scratch.resize(from.len(), 0.0);
        scratch.iter_mut().zip(from).for_each(|(out, &from)| *out = value(from));
        scratch
    }
    match &grid.values {
        FeatureValues::Floats(floats) => match bytemuck::try_cast_slice(&floats[values.clone()]) {
            Ok(aligned) => aligned,
            Err(_) => convert(&floats[values], scratch, f32::from_le_bytes),
        },
        FeatureValues::Bytes(bytes) => {
            convert(&bytes[values], scratch, |byte| f32::from(byte) * (1.0 / 255.0))
        }
    }
}

/// Writes each feature of consecutive cells to a row of its own, from `first_lane` on.
#[inline(always)]
pub fn read_feature_rows<S: Simd>(
    simd: S,
    grid: &FeatureImage,
    cells: Range<usize>,
    scratch: &mut Vec<f32>,
    rows: &mut [impl AsMut<[f32]>],
    first_lane: usize,
) {
    for start in cells.clone().step_by(TILE) {
        let values = read_features(grid, start..cells.end.min(start + TILE), scratch);
        transpose(simd, values, rows, first_lane + start - cells.start);
    }
}

#[inline(always)]
fn transpose<S: Simd>(simd: S, values: &[f32], rows: &mut [impl AsMut<[f32]>], lane: usize) {
    let depth = rows.len();
    let turned = if values.len() == TILE * depth { depth / 4 * 4 } else { 0 };
    for (fours, [a, b, c, d]) in rows[..turned].as_chunks_mut().0.iter_mut().enumerate() {
        let (to_a, to_b) = (&mut a.as_mut()[lane..][..TILE], &mut b.as_mut()[lane..][..TILE]);
        let (to_c, to_d) = (&mut c.as_mut()[lane..][..TILE], &mut d.as_mut()[lane..][..TILE]);
        for cell in (0..TILE).step_by(4) {
            let corner = &values[cell * depth + 4 * fours..][..3 * depth + 4];
            let (a, b) =
                (f32x4::from_slice(simd, &corner[..4]), f32x4::from_slice(simd, &corner[depth..][..4]));
            let (ac_low, ac_high) = a.interleave(f32x4::from_slice(simd, &corner[2 * depth..][..4]));
            let (bd_low, bd_high) = b.interleave(f32x4::from_slice(simd, &corner[3 * depth..][..4]));
            let ((a, b), (c, d)) = (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
            a.store_slice(&mut to_a[cell..cell + 4]);
            b.store_slice(&mut to_b[cell..cell + 4]);
            c.store_slice(&mut to_c[cell..cell + 4]);
            d.store_slice(&mut to_d[cell..cell + 4]);
        }
    }
    for (feature, row) in rows.iter_mut().enumerate().skip(turned) {
        for (value, cell) in row.as_mut()[lane..].iter_mut().zip(values.chunks_exact(depth)) {
            *value = cell[feature];
        }
    }
}

#[cfg(test)]
mod tests {
    use farfield_parallel::Cpu;
    use fearless_simd::dispatch;

    use super::*;

    #[test]
    fn rows_hold_each_feature_whatever_the_bytes_alignment() {
        for (depth, offset) in [(1, 0), (4, 1), (7, 2), (18, 3), (18, 0)] {
            let floats = (0..50 * depth).flat_map(|n| (n as f32).to_le_bytes());
            let bytes: Vec<u8> = std::iter::repeat_n(0, offset).chain(floats).collect();
            let values = FeatureValues::Floats(bytes[offset..].as_chunks().0.into());
            let grid = FeatureImage { space: "test".into(), width: 10, height: 5, depth, values };
            for (name, cpu) in Cpu::levels() {
                let mut rows = vec![[0.0; 42]; depth];
                dispatch!(cpu.level, simd => read_feature_rows(simd, &grid, 3..43, &mut Vec::new(), &mut rows, 2));
                for (feature, row) in rows.iter().enumerate() {
                    assert!((3..43).all(|cell| row[cell - 1] == (cell * depth + feature) as f32), "{name}");
                }
            }
        }
    }
}
