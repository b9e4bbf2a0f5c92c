//! A frame's features, made once and shared, since they need no labels.

use farfield_parallel::Cpu;
use farfield_raster::{Appearance, FeatureImage};

use super::cells::Cells;
use super::embedding::Embedding;

/// The features of each cell of an upright frame. The default method and difficulty both read them.
#[derive(Clone, Debug)]
pub struct Description {
    pub(crate) cells: Cells,
    pub(crate) embedding: Option<Embedding>,
}

impl Description {
    pub fn of(appearance: &Appearance, embedding: Option<&FeatureImage>, cpu: Cpu) -> Self {
        let cells = Cells::of(appearance, cpu);
        let size = (cells.planes.width, cells.planes.height);
        Self { cells, embedding: embedding.map(|grid| Embedding::new(grid, size, cpu)) }
    }
}
