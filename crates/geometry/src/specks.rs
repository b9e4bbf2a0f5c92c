//! Unlabels obstacles that are too small to believe, such as phantom near points in the sky.
//!
//! It works on square cells, which grow as readings get sparser, so that LiDAR's dots still join up.

use farfield_parallel::Cpu;
use farfield_raster::{OBSTACLE, Raster, UNKNOWN};
use fearless_simd::dispatch;

use super::Thresholds;
use super::depth::Depth;
use super::ground::Ground;

const CELLS_ACROSS: f32 = 70.0;
/// The least share of a frame's readings that makes an obstacle, on the ground and off it.
const LEAST_STANDING: f32 = 0.000_15;
const LEAST_FLOATING: f32 = 0.002;
/// A stereo matcher errs in patches the size of its window.
const LEAST_PIXELS: f32 = 40.0;
const LEAST_LABELLED: usize = 32;

/// Why the caller's own labels are too few to teach from, if they are.
pub(super) fn too_few(labels: Option<&Raster<u8>>) -> Option<String> {
    let pixels = labels?.pixels();
    let least = LEAST_LABELLED.min(pixels.len() / 100);
    let found = pixels.iter().rev().filter(|&&label| label != UNKNOWN).take(least).count();
    if found == 0 {
        return Some("nothing is labelled: every pixel of the labels is 0".into());
    }
    (found < least)
        .then(|| format!("the labels are only specks: {found} pixels, and at least {least} are needed"))
}

pub(super) fn remove(
    kinds: &mut Raster<u8>,
    depth: &Depth,
    ground: &Ground,
    thresholds: &Thresholds,
    density: f32,
    cpu: Cpu,
) {
    let (width, height) = kinds.size();
    let area = (width * height) as f32;
    let side = (area.sqrt() / CELLS_ACROSS).max((12.0 / density).sqrt()).round().min(255.0) as usize;
    let cells = Cells::count(kinds, side, cpu);
    // A line one pixel wide fills a cell enough; scattered points do not.
    let least_in_cell = (side as f32 * density).ceil() as u16;
    let least = |share: f32| ((share * area).max(LEAST_PIXELS) * density).max(3.0);
    let stands = |cell: usize| {
        let (columns, rows) = cells.pixels(cell, kinds.size());
        let mut pixels = rows.rev().flat_map(|y| columns.clone().map(move |x| (x, y)));
        pixels.find(|&(x, y)| kinds.at(x, y) & OBSTACLE != 0).is_some_and(|(x, y)| {
            let point = depth.pinhole.ray(x as f32, y as f32) * depth.at(x, y);
            ground.height_m(&point) < 2.0 * thresholds.obstacle_at(point.z)
        })
    };

    let (mut joined, mut kept) = (vec![false; cells.counts.len()], vec![false; cells.counts.len()]);
    let mut group = Vec::new();
    for first in 0..cells.counts.len() {
        let mut join =
            |cell: usize| cells.counts[cell] >= least_in_cell && !std::mem::replace(&mut joined[cell], true);
        if !join(first) {
            continue;
        }
        group.clear();
        group.push(first);
        let mut next = 0;
        while let Some(&cell) = group.get(next) {
            group.extend(cells.around(cell).into_iter().filter(|&other| join(other)));
            next += 1;
        }
        let readings = group.iter().map(|&cell| f32::from(cells.counts[cell])).sum::<f32>();
        if readings >= least(LEAST_FLOATING)
            || (readings >= least(LEAST_STANDING) && group.iter().any(|&cell| stands(cell)))
        {
            group.iter().for_each(|&cell| kept[cell] = true);
        }
    }

    // An obstacle's ragged edge spills into the cells around it.
    let spared = |cell: usize| kept[cell] || cells.around(cell).iter().any(|&other| kept[other]);
    for cell in (0..kept.len()).filter(|&cell| cells.counts[cell] > 0 && !spared(cell)) {
        let (columns, rows) = cells.pixels(cell, (width, height));
        for y in rows {
            for kind in &mut kinds.pixels_mut()[y * width..][columns.clone()] {
                *kind = if *kind & OBSTACLE != 0 { UNKNOWN } else { *kind };
            }
        }
    }
}

/// Obstacle pixels in each cell, inside a border of empty cells.
struct Cells {
    side: usize,
    across: usize,
    counts: Vec<u16>,
}

impl Cells {
    fn count(kinds: &Raster<u8>, side: usize, cpu: Cpu) -> Self {
        let (across, down) = (kinds.width().div_ceil(side) + 2, kinds.height().div_ceil(side));
        let mut counts = vec![0; across * (down + 2)];
        cpu.for_each(cpu.bands_of(&mut counts[across..][..across * down], across), |(rows, counts)| {
            let mut columns = vec![0_u8; kinds.width()];
            let pixels = kinds.pixels().chunks(side * kinds.width()).skip(rows.start);
            dispatch!(cpu.level, _ => for (counts, pixels) in counts.chunks_mut(across).zip(pixels) {
                columns.fill(0);
                for row in pixels.chunks(kinds.width()) {
                    for (column, kind) in columns.iter_mut().zip(row) {
                        *column += u8::from(kind & OBSTACLE != 0);
                    }
                }
                for (count, columns) in counts[1..].iter_mut().zip(columns.chunks(side)) {
                    *count = columns.iter().map(|&column| u16::from(column)).sum();
                }
            });
        });
        Self { side, across, counts }
    }

    fn around(&self, cell: usize) -> [usize; 8] {
        let (up, down) = (cell - self.across, cell + self.across);
        [up - 1, up, up + 1, cell - 1, cell + 1, down - 1, down, down + 1]
    }

    fn pixels(&self, cell: usize, size: (usize, usize)) -> (std::ops::Range<usize>, std::ops::Range<usize>) {
        let span = |at: usize, length: usize| (at - 1) * self.side..(at * self.side).min(length);
        (span(cell % self.across, size.0), span(cell / self.across, size.1))
    }
}
