//! Gives each cell the cost of the pixel that shows its middle.

use farfield_geometry::Projection;
use farfield_parallel::Cpu;
use farfield_raster::Raster;
use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::occlusion::Occlusion;
use super::{CostGrid, Placing};

pub(super) fn fill(
    grid: &mut CostGrid,
    costs: &Raster<u8>,
    occlusion: &Occlusion,
    projection: &Projection,
    placing: &Placing,
    cpu: Cpu,
) {
    let (width, step_m) = (grid.width, grid.resolution_m);
    let first_m = [grid.origin_x_m + 0.5 * step_m, grid.origin_y_m + 0.5 * step_m];
    let step = [placing.cos_yaw * step_m, -placing.sin_yaw * step_m];
    cpu.for_each(cpu.bands_of(&mut grid.cells, width), |(rows, cells)| {
        for (row, cells) in rows.zip(cells.chunks_mut(width)) {
            let start = placing.place(first_m[0], first_m[1] + row as f32 * step_m);
            dispatch!(cpu.level, simd => fill_row(simd, cells, [start, step], costs, occlusion, projection));
        }
    });
}

#[inline(always)]
fn fill_row<S: Simd>(
    simd: S,
    cells: &mut [i8],
    [start, step]: [[f32; 2]; 2],
    costs: &Raster<u8>,
    occlusion: &Occlusion,
    Projection { ground, pinhole, .. }: &Projection,
) {
    let (lanes, pixels) = (S::f32s::LEN, costs.pixels());
    let lane = S::f32s::from_fn(simd, |lane| lane as f32);
    let (ahead, left, down) = (ground.ahead, ground.left, ground.plane.down);
    for (chunk, cells) in cells.chunks_mut(lanes).enumerate() {
        let column = lane + (chunk * lanes) as f32;
        let (ahead_m, left_m) = (column * step[0] + start[0], column * step[1] + start[1]);
        let mut down_m = S::f32s::splat(simd, ground.plane.camera_height_m);
        if let Some(ramp) = &ground.ramp {
            down_m -= ramp.rises_m::<S>(ahead_m, left_m);
        }
        let x_m = ahead_m * ahead.x + left_m * left.x + down_m * down.x;
        let y_m = ahead_m * ahead.y + left_m * left.y + down_m * down.y;
        let z_m = ahead_m * ahead.z + left_m * left.z + down_m * down.z;
        let x = x_m / z_m * pinhole.focal_px[0] + (pinhole.centre_px[0] + 0.5);
        let y = y_m / z_m * pinhole.focal_px[1] + (pinhole.centre_px[1] + 0.5);
        let across = x.simd_ge(0.0) & x.simd_lt(costs.width() as f32);
        let in_view = z_m.simd_gt(0.0) & across & y.simd_ge(0.0) & y.simd_lt(costs.height() as f32);
        if in_view.all_false() {
            continue;
        }
        let pixel = y.to_int::<S::i32s>() * costs.width() as i32 + x.to_int::<S::i32s>();
        let pixel = in_view.select(pixel, S::i32s::splat(simd, -1));
        let (bearing, distance_m) = occlusion.locate_all::<S>(ahead_m, left_m);
        let lookups = pixel.as_slice().iter().zip(bearing.as_slice()).zip(distance_m.as_slice());
        for (cell, ((&pixel, &bearing), &distance_m)) in cells.iter_mut().zip(lookups) {
            // What stands in front of the ground reads as negative, and so leaves the cell as it is.
            let cost = pixels.get(pixel as usize).map_or(CostGrid::UNKNOWN, |&costs| costs as i8);
            if distance_m < occlusion.reach_m(bearing) || cost == CostGrid::LETHAL {
                *cell = cost.max(*cell);
            }
        }
    }
}
