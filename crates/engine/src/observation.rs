use farfield_geometry::NearField;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence};
use farfield_terrain::{Learned, Method, Scene, Unteachable};

use crate::grid::{self, CostGrid, GridSpec};

/// A frame whose near field has been labelled: all that is known of it before memory is asked.
pub struct Observation<'a> {
    pub appearance: &'a Appearance<'a>,
    pub near: NearField<'a>,
    /// Why no method may learn from it.
    pub unteachable: Option<Unteachable>,
    pub cpu: Cpu,
}

impl Observation<'_> {
    pub fn scene(&self) -> Scene<'_> {
        Scene { appearance: self.appearance, labels: self.near.labels.as_ref(), horizon: self.near.horizon() }
    }

    pub fn train(&self, method: &dyn Method) -> Result<Learned, Unteachable> {
        self.unteachable.clone().map_or_else(|| method.train(&self.scene(), self.cpu), Err)
    }

    /// With no believable ground, no cell is free. `spec` must have passed its check.
    pub fn cost_grid(&self, confidence: &Confidence, spec: &GridSpec) -> CostGrid {
        grid::cost_grid(&self.near, self.appearance.colour(), confidence, spec, self.cpu)
    }
}
