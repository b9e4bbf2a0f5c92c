//! A thousand or so readings that stand for a whole scan.

use std::ops::Range;

use farfield_raster::span;
use nalgebra::Vector3;

use crate::scan::Scan;

const CELLS_A_SIDE: usize = 40;

/// Two readings, one above the other in the scan, which together show a surface's slope.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub lower: Vector3<f32>,
    pub upper: Vector3<f32>,
    /// Of each, in that order.
    pub range_m: [f32; 2],
    /// How many pairs lie below this one in its column.
    pub rank: usize,
}

/// Lowest rank first.
pub fn pairs(scan: &Scan) -> Vec<Pair> {
    let ((width, height), range_m) = (scan.size(), scan.range_m.pixels());
    let (across, down) = (CELLS_A_SIDE.min(width), CELLS_A_SIDE.min(height));
    let (mut pairs, mut below) = (Vec::with_capacity(across * down), vec![None; across]);
    let spans = Vec::from_iter((0..across).map(|cell| span(cell, across, width)));
    let has_readings = |rows: &Range<usize>| {
        scan.range_m.rows(rows.clone()).iter().fold(0, |any, range_m| any | range_m.to_bits()) != 0
    };
    for rows in (0..down).rev().map(|cell| span(cell, down, height)).filter(has_readings) {
        for (columns, below) in spans.iter().zip(&mut below) {
            // The cell's middle if that has a reading, since even spacing shows slopes best.
            let middle = rows.start.midpoint(rows.end) * width + columns.start.midpoint(columns.end);
            let others = rows.clone().flat_map(|y| y * width + columns.start..y * width + columns.end);
            let Some(upper) = [middle].into_iter().chain(others).find(|&sample| range_m[sample] > 0.0) else {
                continue;
            };
            if let Some((lower, rank)) = *below {
                pairs.push(Pair {
                    lower: scan.point(lower),
                    upper: scan.point(upper),
                    range_m: [range_m[lower], range_m[upper]],
                    rank,
                });
            }
            *below = Some((upper, below.map_or(0, |(_, rank)| rank + 1)));
        }
    }
    pairs.sort_by_key(|pair| pair.rank);
    pairs
}

pub fn quantile(mut values: Vec<f32>, share: f32) -> Option<f32> {
    let at = (values.len().checked_sub(1)? as f32 * share) as usize;
    Some(*values.select_nth_unstable_by(at, f32::total_cmp).1)
}
