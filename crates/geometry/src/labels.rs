//! Sorts each reading by its height above the ground.
//!
//! Rows are taken from the top down, so that each column can remember two things. One is the
//! obstacle just above: what continues it downward is its foot, however low. The other is the last
//! level ground: what falls sheer from that is the far side of a hole, of which a camera sees little.

use farfield_parallel::Cpu;
use farfield_raster::{GROUND, Raster, UNKNOWN};
use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::Thresholds;
use super::depth::Depth;
use super::ground::Ground;
use super::kind::{HOLE, RAISED, ROUGH};

/// Readings belong to one upright face if their depths differ by less than this, plus a share.
const FACE_M: f32 = 0.1;
const FACE_SHARE: f32 = 0.04;
/// Within this share of the ground threshold, a reading is level ground whatever is above it.
const LEVEL_SHARE: f32 = 0.33;

/// Columns are shared among cores in multiples of this: a cache line of kinds.
const STRIP: usize = 64;

pub(super) fn by_height(
    kinds: &mut Raster<u8>,
    depth: &Depth,
    ground: &Ground,
    thresholds: &Thresholds,
    cpu: Cpu,
) {
    let width = kinds.width();
    // Few and wide, since narrow strips are slow to read.
    let strip = width.div_ceil(cpu.cores).next_multiple_of(STRIP);
    let mut strips: Vec<Vec<&mut [u8]>> = (0..width.div_ceil(strip)).map(|_| Vec::new()).collect();
    for row in kinds.pixels_mut().chunks_exact_mut(width) {
        strips.iter_mut().zip(row.chunks_mut(strip)).for_each(|(rows, row)| rows.push(row));
    }
    cpu.for_each((0..).step_by(strip).zip(strips), |(first_x, rows)| {
        dispatch!(cpu.level, simd => sort_strip(simd, first_x, rows, depth, ground, thresholds));
    });
}

/// For a view with no ground in it.
pub(super) fn all_raised(depth: &Depth) -> Raster<'static, u8> {
    let (width, height) = depth.pinhole.size;
    let near = |depth_m: f32| depth_m > 0.0 && depth_m <= depth.near_range_m;
    Raster::from_fn(width, height, |x, y| if near(depth.at(x, y)) { RAISED } else { UNKNOWN })
}

#[inline(always)]
fn sort_strip<S: Simd>(
    simd: S,
    first_x: usize,
    rows: Vec<&mut [u8]>,
    depth: &Depth,
    ground: &Ground,
    thresholds: &Thresholds,
) {
    let lanes = S::f32s::LEN;
    let padded = rows[0].len().next_multiple_of(lanes);
    let ray_x: Vec<f32> = (first_x..first_x + padded).map(|x| depth.pinhole.ray(x as f32, 0.0).x).collect();
    let [mut depths_m, mut faces_m, mut rims_m] = [(); 3].map(|()| vec![0.0_f32; padded]);
    let mut row = vec![0_u32; padded];
    let (near_m, near_descent) = (depth.near_range_m, ground.plane.camera_height_m / depth.near_range_m);
    let [zero, camera_height_m] =
        [0.0, ground.plane.camera_height_m].map(|value| S::f32s::splat(simd, value));
    let [unknown, flat, rough, raised, hole] =
        [UNKNOWN, GROUND, ROUGH, RAISED, HOLE].map(|kind| S::u32s::splat(simd, kind.into()));

    for (y, kinds) in rows.into_iter().enumerate() {
        depth.read(first_x, y, &mut depths_m);
        let middle = nalgebra::Vector3::new(0.0, depth.pinhole.ray(0.0, y as f32).y, 1.0);
        let [down, ahead, left] =
            [ground.plane.down, ground.ahead, ground.left].map(|axis| (axis.x, axis.dot(&middle)));
        let inputs = depths_m.chunks_exact(lanes).zip(ray_x.chunks_exact(lanes));
        let memory = faces_m.chunks_exact_mut(lanes).zip(rims_m.chunks_exact_mut(lanes));
        for (((z, ray_x), (face_m, rim_m)), out) in inputs.zip(memory).zip(row.chunks_exact_mut(lanes)) {
            let (z, ray_x) = (S::f32s::from_slice(simd, z), S::f32s::from_slice(simd, ray_x));
            let (face, rim) = (S::f32s::from_slice(simd, face_m), S::f32s::from_slice(simd, rim_m));
            let descent = ray_x * down.0 + down.1;
            let (seen, near) = (z.simd_gt(0.0), z.simd_le(near_m));
            // A reading from beyond the near range still shows that the ground within it is missing.
            let matters = seen & (near | descent.simd_gt(near_descent));
            if matters.all_false() {
                unknown.store_slice(out);
                seen.select(zero, face).store_slice(face_m);
                continue;
            }

            let mut height_m = camera_height_m - z * descent;
            if let Some(ramp) = &ground.ramp {
                height_m -= ramp.rises_m::<S>(z * (ray_x * ahead.0 + ahead.1), z * (ray_x * left.0 + left.1));
            }
            let widening_m = z.min(near_m) * thresholds.widening_per_m;
            let (ground_m, obstacle_m) =
                (widening_m + thresholds.ground_m, widening_m + thresholds.obstacle_m);
            let is_level = matters & height_m.abs().simd_lt(ground_m * LEVEL_SHARE);
            is_level.select(z, rim).store_slice(rim_m);
            if (is_level & near).all_true() {
                flat.store_slice(out);
                zero.store_slice(face_m);
                continue;
            }

            let (is_flat, is_high) =
                (height_m.abs().simd_lt(ground_m), matters & height_m.simd_gt(obstacle_m));
            let on_face = (z - face).abs().simd_lt(face * FACE_SHARE + FACE_M);
            let on_face = matters & on_face & height_m.simd_ge(ground_m * LEVEL_SHARE);
            let below_m = zero - height_m;
            let is_sheer = below_m.simd_gt(ground_m) & (z - rim).abs().simd_lt(below_m);
            let kind = (is_flat & !on_face).select(flat, rough);
            let kind = (is_high | (on_face & !is_flat)).select(raised, kind);
            let kind = (seen & near).select(is_sheer.select(hole, kind), unknown);
            (matters & below_m.simd_gt(obstacle_m)).select(hole, kind).store_slice(out);
            is_high.select(z, (on_face | !seen).select(face, zero)).store_slice(face_m);
        }
        kinds.iter_mut().zip(&row).for_each(|(out, &kind)| *out = kind as u8);
    }
}

#[cfg(test)]
mod tests {
    use super::super::camera::Pinhole;
    use super::super::depth::Unit;
    use super::super::ground::Ramp;
    use super::super::{Mounting, Plane, Samples};
    use super::*;

    fn sort_column(depth: &Depth, ground: &Ground, thresholds: &Thresholds, x: usize) -> Vec<u8> {
        let (mut face_m, mut rim_m) = (0.0, 0.0);
        let sort = |y| {
            let (z, ray) = (depth.at(x, y), depth.pinhole.ray(x as f32, y as f32));
            let is_near = z <= depth.near_range_m;
            if z == 0.0 {
                return UNKNOWN;
            }
            if !is_near && ground.plane.height_m(&(ray * depth.near_range_m)) >= 0.0 {
                face_m = 0.0;
                return UNKNOWN;
            }
            let (height_m, range_m) = (ground.height_m(&(ray * z)), z.min(depth.near_range_m));
            let (ground_m, obstacle_m) = (thresholds.ground_at(range_m), thresholds.obstacle_at(range_m));
            let on_face =
                (z - face_m).abs() < FACE_M + FACE_SHARE * face_m && height_m >= LEVEL_SHARE * ground_m;
            let kind = match height_m {
                _ if height_m < -obstacle_m => HOLE,
                _ if !is_near => UNKNOWN,
                _ if height_m < -ground_m && (z - rim_m).abs() < -height_m => HOLE,
                _ if height_m > obstacle_m || (on_face && height_m >= ground_m) => RAISED,
                _ if on_face || height_m.abs() >= ground_m => ROUGH,
                _ => GROUND,
            };
            if height_m > obstacle_m {
                face_m = z;
            } else if !on_face {
                face_m = 0.0;
            }
            if height_m.abs() < LEVEL_SHARE * ground_m {
                rim_m = z;
            }
            kind
        };
        (0..depth.pinhole.size.1).map(sort).collect()
    }

    #[test]
    fn each_simd_level_sorts_as_the_plain_rules_do() {
        let slope =
            Ramp { slope: [0.1, 0.0], rise_at_camera_m: -0.4, rise_m: [0.0, 0.3], left_m: [-1.0, 9.0] };
        let mut seen = std::collections::BTreeSet::new();
        for (size, ramp) in [((1, 1), None), ((7, 90), None), ((67, 80), None), ((99, 70), Some(slope))] {
            let ground =
                Ground { ramp, ..Ground::new(Plane::from_pose(1.0, 15.0, 5.0), &Mounting::default()) };
            let pinhole = Pinhole { size, focal_px: [90.0; 2], centre_px: [30.0, 35.0] };
            let (mut random, mut above) = (fastrand::Rng::with_seed(1), vec![5.0; size.0]);
            let samples = Raster::from_fn(size.0, size.1, |x, y| {
                let on_ground = ground.meets(&pinhole.ray(x as f32, y as f32)).unwrap_or(30.0);
                above[x] = match if y % 16 < 4 { 0 } else { random.u8(..12) } {
                    0..3 => on_ground,
                    3 => on_ground * (0.5 + random.f32()),
                    4 => f32::NAN,
                    _ => above[x],
                };
                above[x]
            });
            let depth = Depth {
                samples: Samples::F32(samples),
                unit: Unit::Times(1.0),
                pinhole,
                near_range_m: 8.0,
                is_matched: false,
            };
            let thresholds = Thresholds::default();
            let columns: Vec<_> = (0..size.0).map(|x| sort_column(&depth, &ground, &thresholds, x)).collect();
            let expected = Raster::from_fn(size.0, size.1, |x, y| columns[x][y]);
            seen.extend(columns.into_iter().flatten());
            for (name, cpu) in Cpu::levels() {
                let mut kinds = Raster::filled(size.0, size.1, UNKNOWN);
                by_height(&mut kinds, &depth, &ground, &thresholds, Cpu { cores: 2, ..cpu });
                assert!(kinds == expected, "{name} at {size:?}");
            }
        }
        assert_eq!(seen, [UNKNOWN, GROUND, ROUGH, RAISED, HOLE].into());
    }
}
