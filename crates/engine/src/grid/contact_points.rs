//! Where something that only looks like an obstacle meets the ground.
//!
//! Far away, one row of pixels is metres of ground, and a method's windows blur an outline by
//! several. So each foot is moved to where the image's own colour changes.

use farfield_geometry::{Place, Projection};
use farfield_raster::{Raster, Rgb};
use nalgebra::Vector3;

use super::occlusion::Occlusion;
use super::pixel_costs::{CROSSABLE, RAISED, STANDS};

/// Something seen this many pixels tall hides what is behind it, however close it is.
const TALL_PX: usize = 16;
/// An outline is taken to be right to within one part in this many of the image's width.
const OUTLINE_PARTS: usize = 100;
const MOST_MOVED_PX: usize = 24;
/// Colours closer than this, in levels, do not show an edge.
const LEAST_CONTRAST: f32 = 20.0;

pub(super) struct ContactPoint {
    pub place: Place,
    pub cost: u8,
    /// It is tall, with open ground below on both sides, so it is not the side of something nearer.
    pub stands_clear: bool,
    /// The two ends of what it hides, if it is tall enough to hide anything.
    hides: Option<[Place; 2]>,
}

impl ContactPoint {
    /// `None` if the edge at (`x`, `y`) is in the sky, or deeper than `furthest_m`.
    pub fn under(
        (x, y): (usize, usize),
        costs: &Raster<u8>,
        image: Option<&Raster<Rgb>>,
        projection: &Projection,
        furthest_m: f32,
    ) -> Option<Self> {
        let on_ground = |x: usize, y: usize| {
            let ray = projection.pinhole.ray(x as f32, y as f32 + 0.5);
            projection.ground.meets(&ray).map(|depth_m| ray * depth_m)
        };
        let reach = (costs.width() / OUTLINE_PARTS).clamp(2, MOST_MOVED_PX);
        on_ground(x, y + reach).filter(|point| point.z < furthest_m)?;

        // An edge is where a model is least sure, so the cost comes from a little way up.
        let above = (0..=y).rev().take(TALL_PX.max(2 * reach)).map(|y| costs.at(x, y));
        let above = above.take_while(|&seen| seen > CROSSABLE && seen < RAISED);
        let (height_px, cost) =
            above.fold((0, 0), |(rows, cost), seen| (rows + 1, (seen & !STANDS).max(cost)));

        let is_open = |x: usize| x < costs.width() && y + 2 < costs.height() && costs.at(x, y + 2) < STANDS;
        let is_open = is_open(x.wrapping_sub(3)) && is_open(x + 3);

        let edge = image.and_then(|image| Edge::find(image, x, y, height_px, reach));
        let Edge { y, columns } = edge.unwrap_or(Edge { y, columns: [x, x] });
        let point = on_ground(x, y)?;
        let tall_px =
            (projection.thresholds.obstacle_m * projection.pinhole.focal_px[1] / point.z).ceil() as usize;
        let beside = |end: usize| {
            let aside_m = (end as f32 - x as f32) * point.z / projection.pinhole.focal_px[0];
            projection.ground.place(&(point + Vector3::x() * aside_m))
        };
        let hides = (height_px >= tall_px.clamp(2, TALL_PX)).then(|| columns.map(beside));
        Some(Self {
            place: projection.ground.place(&point),
            cost,
            stands_clear: is_open && hides.is_some(),
            hides,
        })
    }

    pub fn cast(&self, occlusion: &mut Occlusion) {
        if let Some([left, right]) = self.hides {
            occlusion.cast_between(left, right);
        }
    }
}

/// An obstacle's lowest row, and the first and last columns that its colour reaches.
struct Edge {
    y: usize,
    columns: [usize; 2],
}

impl Edge {
    fn find(image: &Raster<Rgb>, x: usize, y: usize, height_px: usize, reach: usize) -> Option<Self> {
        if height_px < 2 || y + reach + 2 >= image.height() {
            return None;
        }
        let colour = |x: usize, y: usize| Vector3::from(image.at(x, y).map(f32::from));
        let inside = y + 1 - (height_px / 2 + 1).min(reach);
        let obstacle = (colour(x, inside) + colour(x, inside + 1)) / 2.0;
        let ground = (colour(x, y + reach + 1) + colour(x, y + reach + 2)) / 2.0;
        let (contrast, middle) = (obstacle - ground, (obstacle + ground) / 2.0);
        if contrast.norm_squared() < LEAST_CONTRAST * LEAST_CONTRAST {
            return None;
        }
        let likeness = |x: usize, y: usize| (colour(x, y) - middle).dot(&contrast);

        // The split that leaves the most of the obstacle's colour above it.
        let (mut sum, mut best) = (0.0, (f32::MIN, y));
        for y in inside..=y + reach {
            sum += likeness(x, y);
            best = if sum > best.0 { (sum, y) } else { best };
        }
        let is_like = |x: &usize| likeness(*x, inside) > 0.0;
        let left = (x.saturating_sub(2 * reach)..x).rev().take_while(is_like).last();
        let right = (x + 1..image.width()).take(2 * reach).take_while(is_like).last();
        Some(Self { y: best.1, columns: [left.unwrap_or(x), right.unwrap_or(x)] })
    }
}
