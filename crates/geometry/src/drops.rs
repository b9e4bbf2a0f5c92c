//! Finds ledges, pits and ditches: places where ground that was in plain view stops, and the next reading lies below it.

use farfield_raster::Raster;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, mask32x16, u32x16};
use nalgebra::Vector2;

use crate::Thresholds;
use crate::kind::{BANK, HOLE, LEVEL, RAISED, STEEP};
use crate::placed::{NOWHERE, Placed};
use crate::polar::BEARINGS;
use crate::scan::{Scan, Sensor};
use crate::strip::{Strip, lanes};
use crate::surface::Surface;

/// A crest turns away until the ray grazes it. Ground that ends while the sensor is still this share of its
/// own height above the ground's tangent has an edge.
const PLAIN_VIEW: f32 = 0.55;
/// A jump from one row to the next that is shorter than this hides no drop.
const LEAST_JUMP_M: f32 = 0.5;
/// Lower ground past such a jump is ground again, once this much beyond the edge has been marked.
const EDGE_M: f32 = 1.5;

/// A hole's mouth: where the ray to a reading should have met the ground.
pub struct Mouth {
    pub sample: usize,
    /// From the viewpoint.
    pub place_m: Vector2<f32>,
}

/// Marks the holes in `kinds`. `height_m` is the sensor's, above the ground.
pub fn find(
    scan: &Scan,
    placed: &Placed,
    surface: &Surface,
    kinds: &mut Raster<u8>,
    height_m: f32,
    thresholds: &Thresholds,
) -> Vec<Mouth> {
    let ((width, height), eye_m, kinds) = (scan.size(), placed.viewpoint_m.z, kinds.pixels_mut());
    // Where the ray to a reading meets the rim's tangent, if the reading is a hole.
    let mouth_m = |rim: usize, sample: usize, is_edge: bool, is_lying: bool| {
        let (rim_cell, rim_m, distance_m) =
            (placed.cells[rim] as usize, placed.distance_m[rim], placed.distance_m[sample]);
        let range_m = scan.range_m.pixels()[sample];
        // The filter's slope is bent by the rim itself, so it is read a little before.
        let slope = surface.patches[rim_cell.checked_sub(2 * BEARINGS).unwrap_or(rim_cell)].slope;
        let above_m = eye_m - (surface.z_at(rim_cell, rim_m) - slope * rim_m);
        let mouth_m = above_m / ((eye_m - placed.z_m[sample]) / distance_m + slope);
        let (below_m, is_far) = (above_m * (distance_m / mouth_m - 1.0), range_m > scan.near_range_m);
        // Beyond the near range, ground may have bent away and still be ground.
        let is_ground = is_lying
            || is_far && placed.cells[sample] != NOWHERE && {
                let cell = placed.cells[sample] as usize;
                surface.patches[cell].is_seen
                    && (placed.z_m[sample] - surface.z_at(cell, distance_m)).abs()
                        < thresholds.obstacle_at(range_m)
            };
        let is_sheer = !is_far && below_m > thresholds.ground_at(range_m) && placed.step_m[sample] > 0.0;
        let is_deep =
            below_m > thresholds.obstacle_at(range_m.min(scan.near_range_m)) * if is_far { 2.0 } else { 1.0 };
        let is_near = mouth_m > 0.0 && mouth_m / distance_m * range_m <= scan.near_range_m;
        // Past the top of a bump, the tangent climbs away from ground that has not dropped at all.
        let drop_m = placed.z_m[rim] - placed.z_m[sample];
        let is_hole = if is_ground {
            is_edge && is_deep && drop_m > thresholds.obstacle_at(rim_m) && mouth_m < rim_m + EDGE_M
        } else {
            is_deep && drop_m > thresholds.ground_m || is_sheer
        };
        (is_hole && is_near && above_m > PLAIN_VIEW * height_m).then_some(mouth_m)
    };
    let (mut mouths, least_jump_m) =
        (Vec::new(), if scan.sensor == Sensor::Sparse { f32::MAX } else { LEAST_JUMP_M });
    dispatch!(scan.cpu.level, simd => for strip in Strip::all(simd, width) {
        // Each column's rim is the row of its last ground. It is an edge if the very next row was a hole,
        // so that no ground can have bent away unseen.
        let (none, inside) = (mask32x16::splat(simd, false), strip.inside());
        let (mut rims, mut has_rim, mut has_edge) = (u32x16::splat(simd, 0), none, none);
        for y in (0..height).rev() {
            let has_reading = strip.read::<_, f32x16<_>>(scan.range_m.pixels(), y).simd_gt(0.0) & inside;
            if has_reading.all_false() {
                continue;
            }
            let (row, is_next) = (strip.kinds(kinds, y), rims.simd_eq(y as u32 + 1));
            let is_lying = row.are(LEVEL) | row.are(STEEP);
            has_rim &= !(row.are(BANK) | row.are(RAISED));
            let (here_m, under_m): (f32x16<_>, f32x16<_>) = (strip.read(&placed.distance_m, y), strip.read(&placed.distance_m, y + 1));
            let is_edge = has_edge | is_next & here_m.simd_gt(under_m + least_jump_m);
            let is_low = strip.read::<_, f32x16<_>>(&placed.z_m, y).simd_lt(eye_m);
            let (edge_bits, lying_bits, mut hole_bits) = (is_edge.to_bitmask(), is_lying.to_bitmask(), 0);
            for lane in lanes(has_rim & has_reading & is_low & (is_edge | !is_lying)) {
                let (rim, sample, bit) = (strip.sample(rims[lane] as usize, lane), strip.sample(y, lane), 1 << lane);
                if let Some(mouth_m) = mouth_m(rim, sample, edge_bits & bit != 0, lying_bits & bit != 0) {
                    (kinds[sample], hole_bits) = (HOLE, hole_bits | bit);
                    mouths.push(Mouth { sample, place_m: placed.place(sample) * (mouth_m / placed.distance_m[sample]) });
                }
            }
            let is_hole = mask32x16::from_bitmask(simd, hole_bits);
            let is_rim = is_lying & !is_hole;
            rims = is_rim.select(u32x16::splat(simd, y as u32), rims);
            (has_rim, has_edge) = (has_rim | is_rim, !is_rim & (has_edge | is_hole & is_next));
        }
    });
    mouths
}
