//! Marks each obstacle where it stands, and finds what it hides.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::feet::Foot;
use super::shadows::Shadows;
use super::sight::{CROSSABLE, HOLE, NOTHING, RAISED};
use super::{CostGrid, Placing};
use crate::geometry::NearField;
use crate::geometry::camera::nearest;
use crate::geometry::ground::Place;
use crate::geometry::near_field::{Measured, View};
use crate::{Cpu, Raster};

/// A measured obstacle is marked along its lower edge, and along this many rows of the image.
const MARKED_ROWS: usize = 48;

pub(super) fn mark(
    grid: &mut CostGrid,
    sight: &Raster<u8>,
    view: &View,
    near: &NearField,
    placing: &Placing,
    cpu: Cpu,
) -> Shadows {
    let focal_px = near.measured.as_ref().map_or(&view.pinhole, |it| &it.depth.pinhole).focal_px[0];
    let [ahead_m, left_m] = placing.camera_m.map(f32::abs);
    let furthest_m = (grid.width as f32 * grid.resolution_m + ahead_m).hypot(left_m - grid.origin_y_m)
        + view.ground.plane.camera_height_m;
    let survey = Survey { grid, sight, view, near, placing, focal_px, furthest_m };
    // Most of the work lies in a few rows near the horizon, so the bands are all thin.
    let rows = cpu.thin_band_rows(sight.height());
    let bands = (0..sight.height()).step_by(rows).map(|first| first..sight.height().min(first + rows));
    let bands = cpu.map(bands, |rows| survey.marks(rows, cpu));
    let mut shadows = Shadows::new(focal_px);
    bands.iter().for_each(|band| shadows.add(&band.shadows));
    shadows.blur();
    let raised = cpu.map(bands, |Marks { mut raised, feet, .. }| {
        // Other edges in shadow are an overhang, or the side of something seen by a rolled camera.
        let standing = feet.iter().filter(|foot| foot.stands_clear || !shadows.hides(foot.place));
        standing.for_each(|foot| survey.raise(&mut raised, foot.place, foot.cost));
        raised
    });
    for (cell, cost) in raised.into_iter().flatten() {
        grid.cells[cell] = grid.cells[cell].max(cost as i8);
    }
    shadows
}

struct Survey<'a> {
    grid: &'a CostGrid,
    sight: &'a Raster<'a, u8>,
    view: &'a View,
    near: &'a NearField<'a>,
    placing: &'a Placing,
    focal_px: f32,
    furthest_m: f32,
}

/// What a band of the image shows.
struct Marks {
    /// Cells, each with the least that it costs.
    raised: Vec<(usize, u8)>,
    feet: Vec<Foot>,
    shadows: Shadows,
}

impl Survey<'_> {
    #[inline]
    fn raise(&self, raised: &mut Vec<(usize, u8)>, place: Place, cost: u8) {
        let [x_m, y_m] = self.placing.in_robot(place);
        if let Some(cell) = self.grid.index(x_m, y_m).filter(|&cell| raised.last() != Some(&(cell, cost))) {
            raised.push((cell, cost));
        }
    }

    fn marks(&self, rows: Range<usize>, cpu: Cpu) -> Marks {
        let sight = self.sight;
        let mut marks = Marks { raised: Vec::new(), feet: Vec::new(), shadows: Shadows::new(self.focal_px) };
        let (mut columns, nothing) = (Vec::new(), vec![NOTHING; sight.width()]);
        for y in rows {
            let below = if y + 1 < sight.height() { sight.row(y + 1) } else { &nothing };
            let whole_row = y % sight.height().div_ceil(MARKED_ROWS) == 0;
            dispatch!(cpu.level, simd => find_marks(simd, sight.row(y), below, whole_row, &mut columns));
            columns.iter().for_each(|&x| self.mark_pixel(x, y, &mut marks));
        }
        marks.feet.iter().for_each(|foot| foot.cast(&mut marks.shadows));
        marks
    }

    #[inline]
    fn mark_pixel(&self, x: usize, y: usize, Marks { raised, feet, shadows }: &mut Marks) {
        let Self { sight, view, near, furthest_m, .. } = *self;
        let (ground, has_ground) = (&view.ground, !near.is_blocked());
        match (sight.at(x, y), &near.measured) {
            (seen @ (RAISED | CROSSABLE), Some(Measured { depth, headroom_m, .. })) => {
                let (width, height) = depth.pinhole.size;
                let (x, y) = (nearest(x, sight.width(), width), nearest(y, sight.height(), height));
                let point = depth.pinhole.ray(x as f32, y as f32) * depth.at(x, y);
                if ground.height_m(&point) > ground.plane.camera_height_m + headroom_m
                    || depth.is_mismatch(x, y)
                {
                    return;
                }
                if seen == RAISED {
                    self.raise(raised, ground.place(&point), HOLE);
                    shadows.cast(ground.place(&point));
                } else if has_ground {
                    self.raise(raised, ground.place(&point), 0);
                }
            }
            // A hole's mouth is where the ground should have been.
            (HOLE, _) => {
                let ray = view.pinhole.ray(x as f32, y as f32);
                if let Some(place) = ground.meets(&ray).map(|depth_m| ground.place(&(ray * depth_m))) {
                    self.raise(raised, place, HOLE);
                    shadows.cast(place);
                }
            }
            _ if has_ground => feet.extend(Foot::under((x, y), sight, near.image.as_ref(), view, furthest_m)),
            _ => {}
        }
    }
}

/// Lists the columns of a row that hold an obstacle's lower edge, or any part of a measured one.
#[inline(always)]
fn find_marks<S: Simd>(simd: S, row: &[u8], below: &[u8], whole_row: bool, columns: &mut Vec<usize>) {
    let lanes = S::u8s::LEN;
    columns.clear();
    for (chunk, (row, below)) in row.chunks(lanes).zip(below.chunks(lanes)).enumerate() {
        let (seen, below) = (load(simd, row), load(simd, below));
        let is_measured = seen.simd_eq(RAISED) | seen.simd_eq(HOLE) | seen.simd_eq(CROSSABLE);
        let is_edge = seen.simd_ne(below) | S::mask8s::splat(simd, whole_row);
        let on_obstacle = below.simd_gt(CROSSABLE) & below.simd_le(RAISED);
        let is_foot = seen.simd_gt(CROSSABLE) & seen.simd_lt(RAISED) & !on_obstacle;
        let mut marks = ((is_measured & is_edge) | is_foot).to_bitmask();
        while marks != 0 {
            columns.push(chunk * lanes + marks.trailing_zeros() as usize);
            marks &= marks - 1;
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, pixels: &[u8]) -> S::u8s {
    if pixels.len() == S::u8s::LEN {
        return S::u8s::from_slice(simd, pixels);
    }
    let mut padded = S::u8s::splat(simd, NOTHING);
    padded.as_mut_slice()[..pixels.len()].copy_from_slice(pixels);
    padded
}
