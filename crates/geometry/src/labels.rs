//! Sorts each reading by its height above the surface, and by the step that it stands on.
//!
//! Rows are taken from the top down, so that each column can remember the face just above: what
//! continues it downward is its foot, however low.

use farfield_parallel::{at_least, pick, replace_if};
use farfield_raster::{Raster, UNKNOWN};
use fearless_simd::dispatch;

use crate::kind::{BANK, BEYOND, LEVEL, RAISED, ROUGH, STEEP, STEP};
use crate::placed::{NOWHERE, Placed, Row};
use crate::scan::Scan;
use crate::{Incline, Thresholds, cost};

/// Readings belong to one upright face if their distances differ by less than this, plus a share.
const FACE_M: f32 = 0.1;
const FACE_SHARE: f32 = 0.03;
/// Within this share of the ground threshold, a reading is level ground whatever is above it.
const LEVEL_SHARE: f32 = 0.33;
/// Beyond the near range a thing must be this many times as tall as an obstacle, since readings are noisier.
const BEYOND_TALLER: f32 = 1.5;

/// A slope's cost from which its ground may be a bank that was measured a little low.
const NEARLY_TOO_STEEP: i8 = 40;

/// `heights_m` are above the surface. Holes are left as [`ROUGH`], for the walk along each column to find.
pub fn by_height(
    scan: &Scan,
    placed: &Placed,
    heights_m: &[f32],
    thresholds: &Thresholds,
) -> Raster<'static, u8> {
    let ((width, height), thresholds, near_m) = (scan.size(), *thresholds, scan.near_range_m);
    let mut kinds = vec![UNKNOWN; width * height];
    let (mut faces_m, mut face_kinds) = (vec![0.0_f32; width], vec![0_u8; width]);
    dispatch!(scan.cpu.level, _ => for Row { columns, samples } in placed.rows() {
        let n = samples.len();
        let [ranges, distances, heights, steps] =
            [scan.range_m.pixels(), &placed.distance_m, heights_m, &placed.step_m].map(|plane| &plane[samples.start..][..n]);
        let (cells, kinds) = (&placed.cells[samples.start..][..n], &mut kinds[samples.start..][..n]);
        let (faces_m, face_kinds) = (&mut faces_m[columns.start..][..n], &mut face_kinds[columns.start..][..n]);
        for x in 0..n {
            let reading = Reading { range_m: ranges[x], distance_m: distances[x], height_m: heights[x], step_m: steps[x] };
            let (kind, face_m, face_kind) = reading.sort(faces_m[x], face_kinds[x].into(), near_m, &thresholds);
            let is_placed = cells[x] != NOWHERE;
            kinds[x] = pick(is_placed, kind as u8, UNKNOWN);
            replace_if(is_placed, &mut faces_m[x], face_m);
            face_kinds[x] = pick(is_placed, face_kind as u8, face_kinds[x]);
        }
    });
    Raster::new(width, height, kinds)
}

struct Reading {
    range_m: f32,
    distance_m: f32,
    height_m: f32,
    step_m: f32,
}

impl Reading {
    /// Its kind, and the distance and kind of the face that the reading below it may continue.
    ///
    /// Selects rather than branches, so that a row is sorted on vectors.
    #[inline(always)]
    fn sort(&self, face_m: f32, face_kind: u32, near_m: f32, thresholds: &Thresholds) -> (u32, f32, u32) {
        let [unknown, level, rough, step, raised, beyond] =
            [UNKNOWN, LEVEL, ROUGH, STEP, RAISED, BEYOND].map(u32::from);
        let Self { range_m, distance_m, height_m, step_m } = *self;
        let (ground_m, obstacle_m, is_near) =
            (thresholds.ground_at(range_m), thresholds.obstacle_at(range_m), range_m <= near_m);
        let tall_m = at_least(height_m, step_m);
        // What rises from a pit's floor is its far wall, and is judged by its height alone.
        let is_high =
            (tall_m > if is_near { obstacle_m } else { BEYOND_TALLER * obstacle_m }) & (height_m > ground_m);
        let is_step = step_m > thresholds.step_at(range_m);
        let on_face = ((distance_m - face_m).abs() < FACE_M + FACE_SHARE * face_m)
            & (tall_m >= LEVEL_SHARE * ground_m)
            & (face_kind != 0);
        let face_kind = pick(is_high, raised, pick(on_face, face_kind, pick(is_step, step, 0)));

        let lying = pick(height_m.abs() < ground_m, level, rough);
        let standing = pick((face_kind == raised) & (tall_m >= ground_m), raised, step);
        let far = pick(face_kind == raised, beyond, unknown);
        let kind = pick(is_near, pick(face_kind != 0, standing, lying), far);
        (kind, pick(is_high | !on_face, distance_m, face_m), face_kind)
    }
}

/// Ground that is too steep is an obstacle. Ground that is nearly so teaches nothing, and nor does high
/// ground that is seen only past something steep, since it may be that thing's top.
pub fn by_slope(
    kinds: &mut Raster<u8>,
    placed: &Placed,
    slope_costs: &[i8],
    nearest: &Incline,
    thresholds: &Thresholds,
) {
    // For each column: whether it has passed anything steep, and how far away its last bank was.
    let mut passed = vec![(false, f32::MIN); kinds.width()];
    for Row { columns, samples } in placed.rows().rev() {
        let row = kinds.pixels_mut()[samples.clone()].iter_mut().zip(&placed.cells[samples.clone()]);
        for ((kind, &cell), (sample, (is_past_steep, bank_m))) in row.zip(samples.zip(&mut passed[columns])) {
            let cost = slope_costs.get(cell as usize).copied().unwrap_or(0);
            // Nearly every reading is one of these.
            if *kind == UNKNOWN || (*kind == LEVEL) & (cost < NEARLY_TOO_STEEP) & !*is_past_steep {
                continue;
            }
            let distance_m = placed.distance_m[sample];
            if matches!(*kind, LEVEL | ROUGH) {
                let is_high = *is_past_steep
                    && placed.z_m[sample] - nearest.z_at(placed.viewpoint_m.xy() + placed.place(sample))
                        > thresholds.obstacle_at(distance_m);
                *kind = match cost {
                    cost::LETHAL => RAISED,
                    cost::DOUBTFUL.. => BANK,
                    _ if is_high && distance_m < 1.1 * *bank_m => BANK,
                    _ if *kind == LEVEL && (is_high || cost >= NEARLY_TOO_STEEP) => STEEP,
                    _ => *kind,
                };
            }
            *is_past_steep |= matches!(*kind, RAISED | BANK | STEEP | STEP);
            *bank_m = if *kind == BANK { distance_m } else { *bank_m };
        }
    }
}

/// For a view with no ground in it.
pub fn all_raised(scan: &Scan) -> Raster<'static, u8> {
    scan.range_m.map(|range_m| if range_m > 0.0 && range_m <= scan.near_range_m { RAISED } else { UNKNOWN })
}
