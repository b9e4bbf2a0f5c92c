//! A thousand or so readings that stand for a whole range image.

use std::ops::Range;

use farfield_parallel::Cpu;
use farfield_raster::{Raster, nearest};
use fearless_simd::dispatch;
use nalgebra::Vector3;

use super::depth::Depth;

const CELLS_A_SIDE: usize = 40;

/// Two readings, one above the other in the image, which together show a surface's slope.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub lower: Vector3<f32>,
    pub upper: Vector3<f32>,
    /// How many pairs lie below this one in its column.
    pub rank: usize,
}

pub(super) struct SampledPoints {
    /// Lowest rank first.
    pub pairs: Vec<Pair>,
    /// The share of pixels that have a reading, in the parts of the image that have any.
    pub density: f32,
    pub near_range_m: f32,
}

type Cell = (Range<usize>, Range<usize>);

impl SampledPoints {
    pub fn of(depth: &Depth, ignore: Option<&Raster<u8>>, cpu: Cpu) -> Self {
        let (width, height) = depth.pinhole.size;
        let spans = |length: usize| {
            let cells = CELLS_A_SIDE.min(length);
            (0..cells).map(move |cell| cell * length / cells..(cell + 1) * length / cells)
        };
        let ignored = |x, y| {
            ignore.is_some_and(|mask| {
                mask.at(nearest(x, width, mask.width()), nearest(y, height, mask.height())) != 0
            })
        };
        let readings = cpu.map(spans(height).rev(), |rows| {
            let mut row = vec![0.0; width];
            let find = |columns: Range<usize>| {
                let (row, cell) = (&mut row[..columns.len()], (columns, rows.clone()));
                let reading = dispatch!(cpu.level, _ => any_reading(depth, &cell, row));
                Some((reading.filter(|&(x, y)| !ignored(x, y))?, cell))
            };
            spans(width).map(find).collect::<Vec<_>>()
        });
        let (mut pairs, mut densities) = (Vec::new(), Vec::new());
        let mut below: Vec<Option<(Vector3<f32>, usize)>> = vec![None; CELLS_A_SIDE];
        for readings in readings {
            for (reading, below) in readings.into_iter().zip(&mut below) {
                let Some(((x, y), cell)) = reading else { continue };
                let upper = depth.pinhole.ray(x as f32, y as f32) * depth.at(x, y);
                if let Some((lower, rank)) = *below {
                    pairs.push(Pair { lower, upper, rank });
                    if rank < 16 && pairs.len() % 23 == 1 {
                        densities.push(density(depth, &cell));
                    }
                }
                *below = Some((upper, below.map_or(0, |(_, rank)| rank + 1)));
            }
        }
        pairs.sort_by_key(|pair| pair.rank);
        Self { pairs, density: quantile(densities, 0.5).unwrap_or(1.0), near_range_m: depth.near_range_m }
    }
}

/// The cell's middle if that has a reading, since even spacing shows slopes best.
#[inline(always)]
fn any_reading(depth: &Depth, (columns, rows): &Cell, row: &mut [f32]) -> Option<(usize, usize)> {
    let (x, y) = (columns.start.midpoint(columns.end), rows.start.midpoint(rows.end));
    if depth.at(x, y) > 0.0 {
        return Some((x, y));
    }
    for y in rows.clone() {
        depth.read(columns.start, y, row);
        if row.iter().fold(0, |any, depth_m| any | depth_m.to_bits()) != 0 {
            return Some((columns.start + row.iter().take_while(|&&depth_m| depth_m == 0.0).count(), y));
        }
    }
    None
}

fn density(depth: &Depth, (columns, rows): &Cell) -> f32 {
    let row = &mut vec![0.0; columns.len()];
    let readings = rows.clone().map(|y| {
        depth.read(columns.start, y, row);
        row.iter().filter(|&&depth_m| depth_m > 0.0).count()
    });
    readings.sum::<usize>() as f32 / (columns.len() * rows.len()) as f32
}

pub(super) fn quantile(mut values: Vec<f32>, share: f32) -> Option<f32> {
    let at = (values.len().checked_sub(1)? as f32 * share) as usize;
    Some(*values.select_nth_unstable_by(at, f32::total_cmp).1)
}
