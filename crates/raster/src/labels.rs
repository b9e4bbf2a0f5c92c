//! What a pixel is known to be, and what it is thought to be.

use std::ops::Range;

use farfield_parallel::Cpu;

use crate::Raster;

pub const UNKNOWN: u8 = 0;
pub const GROUND: u8 = 1;
pub const OBSTACLE: u8 = 2;

/// Per pixel, with 255 standing for 1. Both are zero where nothing is known.
#[derive(Clone, Debug, PartialEq)]
pub struct Confidence {
    pub ground: Raster<'static, u8>,
    pub obstacle: Raster<'static, u8>,
}

impl Confidence {
    pub fn unknown((width, height): (usize, usize)) -> Self {
        Self { ground: Raster::filled(width, height, 0), obstacle: Raster::filled(width, height, 0) }
    }

    /// Each band's rows, and its ground and obstacle pixels.
    pub fn bands(&mut self, cpu: Cpu) -> impl Iterator<Item = (Range<usize>, [&mut [u8]; 2])> + Send {
        let width = self.ground.width();
        let [ground, obstacle] =
            [&mut self.ground, &mut self.obstacle].map(|plane| cpu.bands_of(plane.pixels_mut(), width));
        ground.zip(obstacle).map(|((rows, ground), (_, obstacle))| (rows, [ground, obstacle]))
    }
}
