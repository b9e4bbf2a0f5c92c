//! Finds ledges, pits and ditches: places where ground that was in plain view stops, and the next reading lies below it.

use farfield_raster::Raster;
use nalgebra::Vector2;

use crate::Thresholds;
use crate::kind::{HOLE, LEVEL, RAISED};
use crate::placed::{NOWHERE, Placed};
use crate::polar::BEARINGS;
use crate::scan::Scan;
use crate::surface::Surface;

/// A crest turns away until the ray grazes it. Ground that ends while the sensor is still this share of its
/// own height above the ground's tangent has an edge.
const PLAIN_VIEW: f32 = 0.55;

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
    let (mut mouths, mut rims) = (Vec::new(), vec![None::<usize>; width]);
    for y in (0..height).rev() {
        for (sample, rim) in (y * width..).zip(&mut rims) {
            let (kind, range_m) = (kinds[sample], scan.range_m.pixels()[sample]);
            if kind == LEVEL || kind == RAISED {
                *rim = (kind == LEVEL).then_some(sample);
                continue;
            }
            let Some(rim) = rim.filter(|_| range_m > 0.0 && placed.z_m[sample] < eye_m) else { continue };
            let (rim_cell, rim_m, distance_m) =
                (placed.cells[rim] as usize, placed.distance_m[rim], placed.distance_m[sample]);
            // The filter's slope is bent by the rim itself, so it is read a little before.
            let slope = surface.patches[rim_cell.checked_sub(2 * BEARINGS).unwrap_or(rim_cell)].slope;
            let above_m = eye_m - (surface.z_at(rim_cell, rim_m) - slope * rim_m);
            let mouth_m = above_m / ((eye_m - placed.z_m[sample]) / distance_m + slope);
            let below_m = above_m * (distance_m / mouth_m - 1.0);
            let is_far = range_m > scan.near_range_m;
            // Beyond the near range, ground may have bent away and still be ground.
            let is_ground = is_far && placed.cells[sample] != NOWHERE && {
                let cell = placed.cells[sample] as usize;
                surface.patches[cell].is_seen
                    && (placed.z_m[sample] - surface.z_at(cell, distance_m)).abs()
                        < thresholds.obstacle_at(range_m)
            };
            let is_sheer = !is_far && below_m > thresholds.ground_at(range_m) && placed.step_m[sample] > 0.0;
            let is_deep = below_m
                > thresholds.obstacle_at(range_m.min(scan.near_range_m)) * if is_far { 2.0 } else { 1.0 };
            let is_near = mouth_m > 0.0 && mouth_m / distance_m * range_m <= scan.near_range_m;
            if (is_deep || is_sheer) && is_near && !is_ground && above_m > PLAIN_VIEW * height_m {
                kinds[sample] = HOLE;
                mouths.push(Mouth { sample, place_m: placed.place(sample) * (mouth_m / distance_m) });
            }
        }
    }
    mouths
}
