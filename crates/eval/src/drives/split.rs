//! The three ways to find a recorded frame's far field. Each fills in `far`, `far_rows` and what the robot knows.

use std::ops::Range;

use farfield_files::Rows;
use farfield_terrain::geometry::{self, Params};
use farfield_terrain::samples::Labelled;
use farfield_terrain::{Cpu, GROUND, Raster, UNKNOWN};

use super::Frame;

/// With no labels, a method is taught from this share of the trusted range and scored on the rest.
const TAUGHT_SHARE_OF_RANGE: f32 = 0.6;

impl Frame {
    /// Rows stand in for range. A frame that has no range is handed its near rows' truth.
    pub(super) fn split_by_rows(&mut self, Rows { far_top_row, near_top_row }: Rows) {
        self.far_rows = far_top_row..near_top_row;
        self.far = only(&self.truth, self.far_rows.clone());
        if self.sensors.range.is_none() {
            self.sensors.labels = Some(only(&self.truth, near_top_row..self.truth.height()));
        }
    }

    /// The far field is what geometry leaves unlabelled above the near ground.
    pub(super) fn split_by_range(&mut self, params: &Params) {
        let near = self.surveyed(params);
        let ground = Labelled::new(near.map(|label| if label == GROUND { GROUND } else { UNKNOWN }));
        let top = if ground.rows().is_empty() { near.height() } else { ground.rows().start };
        self.far = only(&self.truth, 0..top);
        self.leave_out(&near);
    }

    /// Geometry's own labels are the truth, and the far end of its range is kept from the methods.
    pub(super) fn hold_out_range(&mut self, params: &Params) {
        self.truth = self.surveyed(params);
        if let Some(camera) = &mut self.sensors.camera {
            camera.near_range_m =
                Some(TAUGHT_SHARE_OF_RANGE * camera.near_range_m.unwrap_or(params.near_range_m));
        }
        self.split_by_range(params);
    }

    fn surveyed(&self, params: &Params) -> Raster<'static, u8> {
        let (width, height) = self.truth.size();
        let labels = geometry::survey(&self.appearance, &self.sensors, params, Cpu::best()).labels;
        labels.map_or_else(
            || Raster::filled(width, height, UNKNOWN),
            |labels| labels.resized(width, height).into_owned(),
        )
    }

    fn leave_out(&mut self, near: &Raster<u8>) {
        blank(&mut self.far, near);
        self.far_rows = labelled_rows(&self.far);
    }
}

/// Makes `labels` unknown wherever `mask`, of the same size, is not zero.
pub(super) fn blank(labels: &mut Raster<u8>, mask: &Raster<u8>) {
    for (label, &masked) in labels.pixels_mut().iter_mut().zip(mask.pixels()) {
        *label = if masked == 0 { *label } else { UNKNOWN };
    }
}

pub(super) fn labelled_rows(labels: &Raster<u8>) -> Range<usize> {
    Labelled::new(labels.borrowed()).rows()
}

fn only(labels: &Raster<u8>, rows: Range<usize>) -> Raster<'static, u8> {
    let mut kept = Raster::filled(labels.width(), labels.height(), UNKNOWN);
    let pixels = rows.start * labels.width()..rows.end * labels.width();
    kept.pixels_mut()[pixels.clone()].copy_from_slice(&labels.pixels()[pixels]);
    kept
}
