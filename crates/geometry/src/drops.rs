//! Finds ledges, pits and ditches: places where ground that was in plain view stops, and the next reading lies below it.

use farfield_raster::Raster;
use nalgebra::Vector2;

use crate::Thresholds;
use crate::kind::{BANK, HOLE, LEVEL, RAISED, STEEP};
use crate::placed::{NOWHERE, Placed};
use crate::polar::BEARINGS;
use crate::scan::{Scan, Sensor};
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

/// A column's last ground.
#[derive(Clone, Copy)]
struct Rim {
    sample: usize,
    /// The very next row was a hole, so no ground can have bent away unseen.
    is_edge: bool,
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
    let mouth_m = |Rim { sample: rim, is_edge }: Rim, sample: usize, is_lying: bool| {
        let (rim_cell, rim_m, distance_m) =
            (placed.cells[rim] as usize, placed.distance_m[rim], placed.distance_m[sample]);
        let is_edge = is_edge
            || rim == sample + width && scan.sensor != Sensor::Sparse && distance_m > rim_m + LEAST_JUMP_M;
        let range_m = scan.range_m.pixels()[sample];
        if is_lying && !is_edge || range_m == 0.0 || placed.z_m[sample] >= eye_m {
            return None;
        }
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
    let (mut mouths, mut rims) = (Vec::new(), vec![None::<Rim>; width]);
    for y in (0..height).rev() {
        for (sample, rim) in (y * width..).zip(&mut rims) {
            let is_lying = matches!(kinds[sample], LEVEL | STEEP);
            if matches!(kinds[sample], BANK | RAISED) {
                *rim = None;
            } else if let Some(rim) = rim
                && let Some(mouth_m) = mouth_m(*rim, sample, is_lying)
            {
                (kinds[sample], rim.is_edge) = (HOLE, rim.is_edge || rim.sample == sample + width);
                mouths.push(Mouth {
                    sample,
                    place_m: placed.place(sample) * (mouth_m / placed.distance_m[sample]),
                });
            } else if is_lying {
                *rim = Some(Rim { sample, is_edge: false });
            }
        }
    }
    mouths
}
