//! The expected ground as a fan of bearings from the camera, each sampled about once a pixel.
//!
//! Working along bearings, and not columns of the image, makes roll and distortion no concern of what follows.

use farfield_geometry::{Projection, polar};
use nalgebra::{Vector2, Vector3};

/// Bearings in a whole turn: 0.45 degrees apart straight ahead, which is 30 cm at 40 m, and finer than the methods see.
pub const BEARINGS: usize = 512;
/// A longer lens is sampled as if it were this one. The methods resolve no more.
const MOST_FOCAL_PX: f32 = 600.0;
/// Close by, a pixel is so little ground that samples are this far apart instead.
const NEAR_STEP_M: f32 = 0.125;
/// Rows go on this far above the horizon, to show how tall a far thing is.
const ROWS_ABOVE: usize = 24;

pub struct Fan {
    /// Under the camera, in the site's frame.
    pub centre_m: Vector2<f32>,
    /// Those in view, in order around.
    pub bearings: Vec<usize>,
    /// One over each row's distance, nearest first. It is negative above the horizon.
    pub nearness: Vec<f32>,
    /// Pixels for each unit of nearness.
    pub scale_px_m: f32,
    /// Of the camera, above the expected ground.
    pub height_m: f32,
    /// From here on, a row is a pixel.
    pub first_fine_row: usize,
    /// The far ground's bend: what is added to nearness at the horizon, and the distance from which it grows.
    bend: f32,
    bend_from_m: f32,
    /// In the camera's frame: the ground beneath it, and each column's direction along the ground.
    foot: Vector3<f32>,
    directions: Vec<Vector3<f32>>,
}

impl Fan {
    pub fn new(Projection { lens, site, ground, near_range_m, .. }: &Projection) -> Self {
        let centre_m = site.camera_m.xy();
        // Ground that falls away may pass above the camera when it is drawn back to it.
        let height_m =
            (site.camera_m.z - ground.z_at(centre_m)).max(0.3 * site.camera_m.z).clamp(0.05, 100.0);
        let scale_px_m = lens.focal_px[1].clamp(20.0, MOST_FOCAL_PX) * height_m.min(3.0);
        let first_fine_row = ((scale_px_m / NEAR_STEP_M).sqrt() as usize).max(1);
        let fine_rows = (scale_px_m / (first_fine_row as f32 * NEAR_STEP_M)).round() as usize;
        let coarse = (0..first_fine_row).map(|row| ((row as f32 + 0.5) * NEAR_STEP_M).recip());
        let fine = (0..fine_rows + ROWS_ABOVE).map(|row| (fine_rows as f32 - row as f32 - 0.5) / scale_px_m);
        let nearness: Vec<f32> = coarse.chain(fine).collect();

        let foot = site.rotation.tr_mul(&Vector3::new(0.0, 0.0, -height_m));
        let direction = |bearing: usize| {
            let level = polar::direction((bearing as f32 + 0.5) / BEARINGS as f32);
            site.rotation.tr_mul(&level.push(ground.slope.dot(&level)))
        };
        let is_in_view = |bearing: usize| {
            let direction = direction(bearing);
            nearness
                .iter()
                .step_by(12)
                .any(|&nearness| lens.pixel_of(&(direction + foot * nearness)).is_some())
        };
        // Eight at a time, starting behind the camera so that the view is in one piece.
        let behind =
            ((polar::turn(-site.rotation.m13, -site.rotation.m23) * BEARINGS as f32) as usize).min(BEARINGS);
        let edges: Vec<bool> = (0..=BEARINGS / 8).map(|n| is_in_view((behind + 8 * n) % BEARINGS)).collect();
        let (first, last) =
            edges.iter().position(|&seen| seen).zip(edges.iter().rposition(|&seen| seen)).unwrap_or_default();
        let bearings: Vec<usize> = (8 * first.saturating_sub(1)..BEARINGS.min(8 * last + 8))
            .map(|n| (behind + n) % BEARINGS)
            .collect();
        let directions = bearings.iter().map(|&bearing| direction(bearing)).collect();
        Self {
            centre_m,
            bearings,
            nearness,
            scale_px_m,
            height_m,
            first_fine_row,
            bend: 0.0,
            bend_from_m: near_range_m.max(first_fine_row as f32 * NEAR_STEP_M),
            foot,
            directions,
        }
    }

    /// Bends the far ground toward where it is seen to end. `tops` are the highest rows of ground on some bearings.
    pub fn bend_to(&mut self, mut tops: Vec<usize>) {
        /// The most open bearings are taken to show ground for at least this far.
        const OPEN_M: f32 = 100.0;
        /// Ground above the horizon must have risen. Ground that ends below it may have fallen away, or
        /// be walled in, so only this share of the bend is believed, and only this much.
        const FALLEN_SHARE: f32 = 0.4;
        const MOST_FALLEN: f32 = 0.005;
        tops.sort_unstable();
        let Some(&top) = tops.get(tops.len() * 85 / 100) else { return };
        let (risen, fallen) = (-self.nearness[top], FALLEN_SHARE * (self.nearness[top] - OPEN_M.recip()));
        self.bend = risen.max(0.0) - fallen.clamp(0.0, MOST_FALLEN).min(0.5 / self.bend_from_m);
    }

    /// About how many columns a width covers.
    pub fn columns_across(width_m: f32, distance_m: f32) -> usize {
        (width_m / distance_m * BEARINGS as f32 / 4.2) as usize
    }

    pub fn row_at(&self, distance_m: f32) -> usize {
        (self.row(distance_m) as usize).min(self.nearness.len() - 1)
    }

    /// In the camera's frame, the ray to a sample is the first plus the second times its row's nearness.
    pub fn ray_parts(&self, column: usize) -> (Vector3<f32>, Vector3<f32>) {
        (self.directions[column], self.foot)
    }

    /// Of the near edge of a row.
    pub fn distance_m(&self, row: usize) -> f32 {
        match row <= self.first_fine_row {
            true => row as f32 * NEAR_STEP_M,
            false => {
                let on_plane = self.nearness[row.min(self.nearness.len() - 1)] + 0.5 / self.scale_px_m;
                let bent = (on_plane + self.bend) / (1.0 + self.bend * self.bend_from_m);
                if on_plane * self.bend_from_m < 1.0 { bent } else { on_plane }.max(1e-4).recip()
            }
        }
    }

    /// The row at a distance is the whole part of this.
    #[inline(always)]
    pub fn row(&self, distance_m: f32) -> f32 {
        let horizon = (self.nearness.len() - ROWS_ABOVE) as f32;
        let (nearness, from_m) = (distance_m.recip(), self.bend_from_m);
        let on_plane =
            nearness - if distance_m > from_m { self.bend * (1.0 - from_m * nearness) } else { 0.0 };
        let (coarse, fine) = (distance_m * (1.0 / NEAR_STEP_M), horizon - self.scale_px_m * on_plane);
        if coarse < self.first_fine_row as f32 {
            coarse
        } else if fine > self.first_fine_row as f32 {
            fine
        } else {
            self.first_fine_row as f32
        }
    }
}
