//! Sorts each reading by its height above the ground.
//!
//! Rows are taken from the top down, so that each column can remember two things. One is the
//! obstacle just above: what continues it downward is its foot, however low. The other is the last
//! level ground: what falls sheer from that is the far side of a hole, of which a camera sees little.

use fearless_simd::{dispatch, prelude::*};

use super::Thresholds;
use super::depth::Depth;
use super::ground::Ground;
use super::kind::{HOLE, RAISED, ROUGH};
use crate::{Cpu, GROUND, Raster, UNKNOWN};

/// Readings belong to one upright face if their depths differ by less than this, plus a share.
const FACE_M: f32 = 0.1;
const FACE_SHARE: f32 = 0.04;
/// Within this share of the ground threshold, a reading is level ground whatever is above it.
const LEVEL_SHARE: f32 = 0.33;

pub(super) fn by_height(
    depth: &Depth,
    ground: &Ground,
    thresholds: &Thresholds,
    cpu: Cpu,
) -> Raster<'static, u8> {
    dispatch!(cpu.level, simd => sort_rows(simd, depth, ground, thresholds))
}

/// For a view with no ground in it.
pub(super) fn all_raised(depth: &Depth) -> Raster<'static, u8> {
    let (width, height) = depth.pinhole.size;
    let near = |depth_m: f32| depth_m > 0.0 && depth_m <= depth.near_range_m;
    Raster::from_fn(width, height, |x, y| if near(depth.at(x, y)) { RAISED } else { UNKNOWN })
}

#[inline(always)]
fn sort_rows<S: Simd>(
    simd: S,
    depth: &Depth,
    ground: &Ground,
    thresholds: &Thresholds,
) -> Raster<'static, u8> {
    let ((width, height), lanes) = (depth.pinhole.size, S::f32s::LEN);
    let padded = width.next_multiple_of(lanes);
    let ray_x: Vec<f32> = (0..padded).map(|x| depth.pinhole.ray(x as f32, 0.0).x).collect();
    let [mut depths_m, mut faces_m, mut rims_m] = [(); 3].map(|()| vec![0.0_f32; padded]);
    let (mut row, mut kinds) = (vec![0_u32; padded], Vec::with_capacity(width * height));
    let (camera_height_m, near_m) = (ground.plane.camera_height_m, depth.near_range_m);
    let zero = S::f32s::splat(simd, 0.0);
    let [unknown, flat, rough, raised, hole] = [UNKNOWN, GROUND, ROUGH, RAISED, HOLE].map(u32::from);

    for y in 0..height {
        depth.read(0, y, &mut depths_m);
        let middle = nalgebra::Vector3::new(0.0, depth.pinhole.ray(0.0, y as f32).y, 1.0);
        let [down, ahead, left] =
            [ground.plane.down, ground.ahead, ground.left].map(|axis| (axis.x, axis.dot(&middle)));
        let inputs = depths_m.chunks_exact(lanes).zip(ray_x.chunks_exact(lanes));
        let memory = faces_m.chunks_exact_mut(lanes).zip(rims_m.chunks_exact_mut(lanes));
        for (((z, ray_x), (face_m, rim_m)), out) in inputs.zip(memory).zip(row.chunks_exact_mut(lanes)) {
            let (z, ray_x) = (S::f32s::from_slice(simd, z), S::f32s::from_slice(simd, ray_x));
            let descent = ray_x * down.0 + down.1;
            let mut height_m = zero + camera_height_m - z * descent;
            if let Some(ramp) = &ground.ramp {
                let (ahead_m, left_m) = (z * (ray_x * ahead.0 + ahead.1), z * (ray_x * left.0 + left.1));
                height_m -= ramp.rises_m::<S>(ahead_m, left_m);
            }
            let (seen, near) = (z.simd_gt(0.0), z.simd_le(near_m));
            let widening_m = z.min(near_m) * thresholds.widening_per_m;
            let (ground_m, obstacle_m) =
                (widening_m + thresholds.ground_m, widening_m + thresholds.obstacle_m);
            let (face, rim) = (S::f32s::from_slice(simd, face_m), S::f32s::from_slice(simd, rim_m));

            let is_level = height_m.abs().simd_lt(ground_m * LEVEL_SHARE);
            let is_flat = height_m.abs().simd_lt(ground_m);
            let is_high = height_m.simd_gt(obstacle_m);
            let on_face =
                (z - face).abs().simd_lt(face * FACE_SHARE + FACE_M) & height_m.simd_gt(0.0) & !is_level;
            let is_sheer = height_m.simd_lt(zero - ground_m) & (z - rim).abs().simd_lt(zero - height_m);
            // A reading from beyond the near range still shows that the ground within it is missing.
            let should_be_near = (descent * near_m).simd_gt(camera_height_m);
            let is_deep = height_m.simd_lt(zero - obstacle_m) & (near | should_be_near);

            let kind = (is_flat & !on_face).select(S::u32s::splat(simd, flat), S::u32s::splat(simd, rough));
            let kind = (is_high | (on_face & !is_flat)).select(S::u32s::splat(simd, raised), kind);
            let kind = (is_deep | is_sheer).select(S::u32s::splat(simd, hole), kind);
            (seen & (near | is_deep)).select(kind, S::u32s::splat(simd, unknown)).store_slice(out);
            (seen & is_high).select(z, (on_face | !seen).select(face, zero)).store_slice(face_m);
            (seen & is_level).select(z, rim).store_slice(rim_m);
        }
        kinds.extend(row[..width].iter().map(|&kind| kind as u8));
    }
    Raster::new(width, height, kinds)
}
