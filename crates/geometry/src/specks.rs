//! Unlabels what is too small to believe, such as snowflakes and phantom near points in the sky.
//!
//! It finds connected components among tiles of the scan, which grow as readings get sparser, so that a
//! LiDAR's dots and a half-seen fence still join up.

use farfield_raster::{Raster, UNKNOWN};

use crate::Thresholds;
use crate::kind::is_not_ground;
use crate::scan::{Scan, Sensor};

/// Of a dense scan, in samples.
const TILE: usize = 4;
/// The least length of something that stands on the ground, and of something that floats clear of it.
const LEAST_STANDING_M: f32 = 0.1;
const LEAST_FLOATING_M: f32 = 0.3;
const LEAST_LABELLED: usize = 32;

/// Why the caller's own labels are too few to teach from, if they are.
pub fn too_few(labels: Option<&Raster<u8>>) -> Option<String> {
    let pixels = labels?.pixels();
    let least = LEAST_LABELLED.min(pixels.len() / 100);
    let found = pixels.iter().rev().filter(|&&label| label != UNKNOWN).take(least).count();
    if found == 0 {
        return Some("nothing is labelled: every pixel of the labels is 0".into());
    }
    (found < least)
        .then(|| format!("the labels are only specks: {found} pixels, and at least {least} are needed"))
}

/// The samples of one tile that are not ground.
#[derive(Clone, Copy)]
struct Tile {
    count: u32,
    nearest_m: f32,
    lowest_m: f32,
    /// The least and the greatest column and row.
    bounds: [u16; 4],
    is_joined: bool,
    is_speck: bool,
}

impl Tile {
    const EMPTY: Self = Self {
        count: 0,
        nearest_m: f32::MAX,
        lowest_m: f32::MAX,
        bounds: [u16::MAX, u16::MAX, 0, 0],
        is_joined: false,
        is_speck: false,
    };

    #[inline(always)]
    fn add(&mut self, count: u32, nearest_m: f32, lowest_m: f32, [left, top, right, bottom]: [u16; 4]) {
        self.count += count;
        self.nearest_m = if nearest_m < self.nearest_m { nearest_m } else { self.nearest_m };
        self.lowest_m = if lowest_m < self.lowest_m { lowest_m } else { self.lowest_m };
        self.bounds = [
            self.bounds[0].min(left),
            self.bounds[1].min(top),
            self.bounds[2].max(right),
            self.bounds[3].max(bottom),
        ];
    }
}

/// Generous, since a wall seen along its length recedes quickly.
fn is_one_thing(a_m: f32, b_m: f32) -> bool {
    (a_m - b_m).abs() < 0.1 + 0.1 * a_m.min(b_m)
}

pub fn remove(kinds: &mut Raster<u8>, scan: &Scan, heights_m: &[f32], thresholds: &Thresholds) {
    let ((width, height), range_m) = (scan.size(), scan.range_m.pixels());
    let rows = (TILE as f32 / 2.0 / scan.density()).clamp(TILE as f32, 32.0) as usize;
    // With a border of empty tiles.
    let across = width.div_ceil(TILE) + 2;
    let tile_of = |x: usize, y: usize| (y / rows + 1) * across + x / TILE + 1;
    let mut tiles = vec![Tile::EMPTY; across * (height.div_ceil(rows) + 2)];
    for y in (0..height).filter(|&y| is_not_ground(kinds.row(y).iter().fold(0, |any, kind| any | kind))) {
        let first = tile_of(0, y);
        for (x, _) in kinds.row(y).iter().enumerate().filter(|(_, kind)| is_not_ground(**kind)) {
            tiles[first + x / TILE].add(
                1,
                range_m[y * width + x],
                heights_m[y * width + x],
                [x, y, x, y].map(|at| at as u16),
            );
        }
    }

    let (mut group, mut specks) = (Vec::new(), Vec::new());
    for first in 0..tiles.len() {
        if tiles[first].count == 0 || std::mem::replace(&mut tiles[first].is_joined, true) {
            continue;
        }
        let (mut whole, mut next) = (Tile::EMPTY, 0);
        group.clear();
        group.push(first);
        while let Some(&at) = group.get(next) {
            let Tile { count, nearest_m, lowest_m, bounds, .. } = tiles[at];
            whole.add(count, nearest_m, lowest_m, bounds);
            for other in [at - across, at, at + across].into_iter().flat_map(|middle| middle - 1..=middle + 1)
            {
                let tile = &mut tiles[other];
                if tile.count > 0 && !tile.is_joined && is_one_thing(nearest_m, tile.nearest_m) {
                    tile.is_joined = true;
                    group.push(other);
                }
            }
            next += 1;
        }
        if !is_believable(&whole, scan, thresholds) {
            group.iter().for_each(|&at| tiles[at].is_speck = true);
            specks.extend_from_slice(&group);
        }
    }

    for at in specks {
        let Tile { nearest_m, bounds, .. } = tiles[at];
        let [left, top, right, bottom] = bounds.map(usize::from);
        // What lies behind a speck stays if it continues a neighbouring tile.
        let around = [at - across, at - 1, at + 1, at + across].map(|other| tiles[other]);
        for sample in (top..=bottom).flat_map(|y| y * width + left..=y * width + right) {
            let continues = |tile: &Tile| {
                tile.count > 0 && !tile.is_speck && is_one_thing(tile.nearest_m, range_m[sample])
            };
            let kind = &mut kinds.pixels_mut()[sample];
            if is_not_ground(*kind)
                && (is_one_thing(nearest_m, range_m[sample]) || !around.iter().any(continues))
            {
                *kind = UNKNOWN;
            }
        }
    }
}

fn is_believable(
    &Tile { count, nearest_m, lowest_m, bounds, .. }: &Tile,
    scan: &Scan,
    thresholds: &Thresholds,
) -> bool {
    let stands = lowest_m < 2.0 * thresholds.obstacle_at(nearest_m);
    let [left, top, right, bottom] = bounds.map(f32::from);
    let length_m =
        nearest_m * ((right + 1.0 - left) * scan.step_rad[0]).max((bottom + 1.0 - top) * scan.step_rad[1]);
    // A stereo matcher errs in patches the size of its window, and a LiDAR in single returns.
    let least = match scan.sensor {
        Sensor::Sparse => [3, 2],
        Sensor::Depth => [30, 10],
        Sensor::Matcher => [120, 24],
    };
    count >= least[usize::from(stands)]
        && length_m >= if stands { LEAST_STANDING_M } else { LEAST_FLOATING_M }
}
