//! Marks each obstacle where it stands, and finds what it hides.

use std::ops::Range;

use farfield_geometry::{Measured, NearField, Place, Projection};
use farfield_parallel::Cpu;
use farfield_raster::{Raster, Rgb, nearest};
use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::contact_points::ContactPoint;
use super::occlusion::Occlusion;
use super::pixel_costs::{CROSSABLE, HOLE, NOTHING, RAISED};
use super::{CostGrid, Placing};

/// A measured obstacle is marked along its lower edge, and along this many rows of the image.
const MARKED_ROWS: usize = 48;

pub(super) fn mark(
    grid: &mut CostGrid,
    costs: &Raster<u8>,
    projection: &Projection,
    near: &NearField,
    image: Option<&Raster<Rgb>>,
    placing: &Placing,
    cpu: Cpu,
) -> Occlusion {
    let focal_px = near.measured.as_ref().map_or(&projection.pinhole, |it| &it.depth.pinhole).focal_px[0];
    let [ahead_m, left_m] = placing.camera_m.map(f32::abs);
    let furthest_m = (grid.width as f32 * grid.resolution_m + ahead_m).hypot(left_m - grid.origin_y_m)
        + projection.ground.plane.camera_height_m;
    let marker = Marker { grid, costs, projection, near, image, placing, focal_px, furthest_m };
    // Most of the work lies in a few rows near the horizon, so the bands are all thin.
    let rows = cpu.thin_band_rows(costs.height());
    let bands = (0..costs.height()).step_by(rows).map(|first| first..costs.height().min(first + rows));
    let bands = cpu.map(bands, |rows| marker.marks(rows, cpu));
    let mut occlusion = Occlusion::new(focal_px);
    bands.iter().for_each(|band| occlusion.add(&band.occlusion));
    occlusion.blur();
    let raised = cpu.map(bands, |Marks { mut raised, contact_points, .. }| {
        // Other edges in shadow are an overhang, or the side of something seen by a rolled camera.
        let standing =
            contact_points.iter().filter(|contact| contact.stands_clear || !occlusion.hides(contact.place));
        standing.for_each(|contact| marker.raise(&mut raised, contact.place, contact.cost));
        raised
    });
    for (cell, cost) in raised.into_iter().flatten() {
        grid.cells[cell] = grid.cells[cell].max(cost as i8);
    }
    occlusion
}

struct Marker<'a> {
    grid: &'a CostGrid,
    costs: &'a Raster<'a, u8>,
    projection: &'a Projection,
    near: &'a NearField<'a>,
    /// Shows exactly where an outline lies.
    image: Option<&'a Raster<'a, Rgb>>,
    placing: &'a Placing,
    focal_px: f32,
    furthest_m: f32,
}

/// What a band of the image shows.
struct Marks {
    /// Cells, each with the least that it costs.
    raised: Vec<(usize, u8)>,
    contact_points: Vec<ContactPoint>,
    occlusion: Occlusion,
}

impl Marker<'_> {
    #[inline]
    fn raise(&self, raised: &mut Vec<(usize, u8)>, place: Place, cost: u8) {
        let [x_m, y_m] = self.placing.in_robot(place);
        if let Some(cell) = self.grid.index(x_m, y_m).filter(|&cell| raised.last() != Some(&(cell, cost))) {
            raised.push((cell, cost));
        }
    }

    fn marks(&self, rows: Range<usize>, cpu: Cpu) -> Marks {
        let costs = self.costs;
        let mut marks = Marks {
            raised: Vec::new(),
            contact_points: Vec::new(),
            occlusion: Occlusion::new(self.focal_px),
        };
        let (mut columns, nothing) = (Vec::new(), vec![NOTHING; costs.width()]);
        for y in rows {
            let below = if y + 1 < costs.height() { costs.row(y + 1) } else { &nothing };
            let whole_row = y % costs.height().div_ceil(MARKED_ROWS) == 0;
            dispatch!(cpu.level, simd => find_marks(simd, costs.row(y), below, whole_row, &mut columns));
            columns.iter().for_each(|&x| self.mark_pixel(x, y, &mut marks));
        }
        marks.contact_points.iter().for_each(|contact| contact.cast(&mut marks.occlusion));
        marks
    }

    #[inline]
    fn mark_pixel(&self, x: usize, y: usize, Marks { raised, contact_points, occlusion }: &mut Marks) {
        let Self { costs, projection, near, furthest_m, .. } = *self;
        let (ground, has_ground) = (&projection.ground, !near.is_blocked());
        match (costs.at(x, y), &near.measured) {
            (seen @ (RAISED | CROSSABLE), Some(Measured { depth, headroom_m, .. })) => {
                let (width, height) = depth.pinhole.size;
                let (x, y) = (nearest(x, costs.width(), width), nearest(y, costs.height(), height));
                let point = depth.pinhole.ray(x as f32, y as f32) * depth.at(x, y);
                if ground.height_m(&point) > ground.plane.camera_height_m + headroom_m
                    || depth.is_mismatch(x, y)
                {
                    return;
                }
                if seen == RAISED {
                    self.raise(raised, ground.place(&point), HOLE);
                    occlusion.cast(ground.place(&point));
                } else if has_ground {
                    self.raise(raised, ground.place(&point), 0);
                }
            }
            // A hole's mouth is where the ground should have been.
            (HOLE, _) => {
                let ray = projection.pinhole.ray(x as f32, y as f32);
                if let Some(place) = ground.meets(&ray).map(|depth_m| ground.place(&(ray * depth_m))) {
                    self.raise(raised, place, HOLE);
                    occlusion.cast(place);
                }
            }
            _ if has_ground => {
                contact_points.extend(ContactPoint::under((x, y), costs, self.image, projection, furthest_m))
            }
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
        let is_contact = seen.simd_gt(CROSSABLE) & seen.simd_lt(RAISED) & !on_obstacle;
        let mut marks = ((is_measured & is_edge) | is_contact).to_bitmask();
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
