//! The three ways to find a recorded frame's far field. Each fills in `far`, `far_rows` and what the robot knows.

use std::ops::Range;

use farfield_engine::Engine;
use farfield_files::Rows;
use farfield_geometry::{Range as RangeImage, Sensors};
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, GROUND, OBSTACLE, Raster, UNKNOWN};
use farfield_terrain::samples::Labelled;

use super::{LabelledFrame, held_out};

/// With no labels, a method is taught from this share of the trusted range and scored on the rest.
const TAUGHT_SHARE_OF_RANGE: f32 = 0.6;
/// Even a sparse scan has about this many points across the image.
const POINTS_ACROSS: usize = 100;

impl LabelledFrame {
    /// Rows stand in for range. A frame that has no range is handed its near rows' truth.
    pub(super) fn split_by_rows(&mut self, Rows { far_top_row, near_top_row }: Rows, engine: &Engine) {
        self.far_rows = far_top_row..near_top_row;
        self.far = only(&self.truth, self.far_rows.clone());
        if self.frame.sensors().range.is_none() {
            let labels = only(&self.truth, near_top_row..self.truth.height());
            self.change_sensors(engine, |_, sensors| sensors.labels = Some(labels));
        }
    }

    /// The far field is what geometry leaves unlabelled above the near ground.
    pub(super) fn split_by_range(&mut self, engine: &Engine) {
        let near = self.near_labels(engine);
        let ground = Labelled::new(near.map(|label| if label == GROUND { GROUND } else { UNKNOWN }));
        let top = if ground.rows().is_empty() { near.height() } else { ground.rows().start };
        self.far = only(&self.truth, 0..top);
        if matches!(self.frame.sensors().range, Some(RangeImage::Points(_))) {
            self.leave_out_scanned_obstacles(&near);
        }
        self.leave_out(&near);
    }

    /// Geometry's own labels are the truth, and the far end of its range is kept from the methods.
    pub(super) fn hold_out_range(&mut self, engine: &Engine) {
        self.truth = self.near_labels(engine);
        let near_range_m = self.frame.sensors().camera.and_then(|camera| camera.near_range_m);
        let near_range_m = near_range_m.unwrap_or(engine.settings().geometry.near_range_m);
        let taught_m = TAUGHT_SHARE_OF_RANGE * near_range_m;
        self.change_sensors(engine, |appearance, sensors| {
            held_out::erase_readings_beyond(appearance, sensors, taught_m, near_range_m);
            sensors.camera.iter_mut().for_each(|camera| camera.near_range_m = Some(taught_m.max(0.1)));
        });
        self.split_by_range(engine);
    }

    fn near_labels(&self, engine: &Engine) -> Raster<'static, u8> {
        let (width, height) = self.truth.size();
        let labels = engine.observe(&self.frame, Cpu::best()).near.labels;
        labels.map_or_else(
            || Raster::filled(width, height, UNKNOWN),
            |labels| labels.resized(width, height).into_owned(),
        )
    }

    fn change_sensors(&mut self, engine: &Engine, change: impl FnOnce(&Appearance, &mut Sensors<'static>)) {
        let (appearance, mut sensors) = self.frame.clone().into_parts();
        change(&appearance, &mut sensors);
        self.frame = engine.check(appearance, sensors).expect("a split keeps a frame's parts in agreement");
    }

    /// A LiDAR labels only the pixels that its points fall on, but the whole of an obstacle that it reached is near.
    fn leave_out_scanned_obstacles(&mut self, near: &Raster<u8>) {
        let (width, height) = self.truth.size();
        let between_points = width.div_ceil(POINTS_ACROSS);
        for x in 0..width {
            let (beside, mut is_near) =
                (x.saturating_sub(between_points)..width.min(x + between_points + 1), false);
            for y in (0..height).rev() {
                is_near = self.truth.at(x, y) == OBSTACLE
                    && (is_near || near.row(y)[beside.clone()].contains(&OBSTACLE));
                if is_near {
                    self.far.pixels_mut()[y * width + x] = UNKNOWN;
                }
            }
        }
    }

    fn leave_out(&mut self, near: &Raster<u8>) {
        self.far.erase(near, UNKNOWN, Cpu::best());
        self.far_rows = labelled_rows(&self.far);
    }
}

pub(crate) fn labelled_rows(labels: &Raster<u8>) -> Range<usize> {
    Labelled::new(labels.borrowed()).rows()
}

fn only(labels: &Raster<u8>, rows: Range<usize>) -> Raster<'static, u8> {
    let mut kept = Raster::filled(labels.width(), labels.height(), UNKNOWN);
    let pixels = rows.start * labels.width()..rows.end * labels.width();
    kept.pixels_mut()[pixels.clone()].copy_from_slice(&labels.pixels()[pixels]);
    kept
}
