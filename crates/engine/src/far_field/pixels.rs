//! What each pixel of a frame shows, by range where there is any, and otherwise by its looks.

use farfield_geometry::{NearField, Projection, cost, kind};
use farfield_raster::{Confidence, GROUND, OBSTACLE, Raster, Rgb, UNKNOWN, nearest};

use crate::Observation;

/// Under this confidence in both classes, no model recognises the pixel.
const RECOGNISED: u8 = 16;

/// What one sample shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    /// By its looks or by range, with its cost.
    Ground(i8),
    /// By the caller's word, which holds even where range saw nothing.
    LabelledGround,
    /// Not ground by its looks, with its cost. Zero if no model recognises it.
    Thing(i8),
    /// Something that range has already placed.
    Measured,
    /// Out of view, or the robot's own body.
    Nothing,
}

/// A frame's rasters, read by the pixels of its lens.
pub struct Pixels<'a> {
    pub near: &'a NearField<'a>,
    pub projection: &'a Projection,
    pub image: Option<&'a [Rgb]>,
    levels: [Raster<'a, u8>; 2],
    kinds: Option<&'a [u8]>,
    ignore: Option<Raster<'a, u8>>,
    /// On a grid of cells: how unlike what gives way each is.
    unlikeness: Option<&'a Raster<'a, f32>>,
}

impl<'a> Pixels<'a> {
    pub fn new(
        Observation { appearance, near, recalled, cpu, .. }: &'a Observation,
        projection: &'a Projection,
        confidence: &'a Confidence,
    ) -> Self {
        let (image, cpu) = (appearance.colour(), *cpu);
        let resized = |raster: &'a Raster<u8>| raster.borrowed().resized_on(cpu, projection.lens.size);
        Self {
            near,
            projection,
            image: image.map(Raster::pixels),
            levels: [&confidence.ground, &confidence.obstacle].map(resized),
            kinds: near.kinds.as_ref().or(near.labels.as_ref()).map(Raster::pixels),
            ignore: near.ignore.as_ref().map(resized),
            unlikeness: recalled.crossable.as_ref().map(|crossable| &crossable.unlikeness),
        }
    }

    #[inline(always)]
    pub fn at(&self, pixel: usize) -> Seen {
        match self.kinds.map_or(UNKNOWN, |kinds| kinds[pixel]) {
            kind::LEVEL | kind::ROUGH | kind::STEEP => Seen::Ground(0),
            GROUND => Seen::LabelledGround,
            OBSTACLE => Seen::Thing(cost::MOST_GRADED),
            UNKNOWN if self.ignore.as_ref().is_some_and(|mask| mask.pixels()[pixel] != 0) => Seen::Nothing,
            UNKNOWN => {
                let [ground, obstacle] = self.levels.each_ref().map(|levels| levels.pixels()[pixel]);
                // From 0 when surely ground, through 50 at a tie, to 98.
                let cost = ((((256 + u32::from(obstacle) - u32::from(ground)) * 100) >> 9) as i8)
                    .min(cost::MOST_GRADED);
                match (ground.max(obstacle) >= RECOGNISED, ground > obstacle) {
                    // Squared, so that likely ground costs a planner less than the unknown does.
                    (true, true) => Seen::Ground((i16::from(cost) * i16::from(cost) / 50) as i8),
                    (true, false) => Seen::Thing(cost),
                    (false, _) => Seen::Thing(0),
                }
            }
            _ => Seen::Measured,
        }
    }

    /// `None` unless something low with this pixel's looks would give way. Zero for the very same look.
    #[inline(always)]
    pub fn unlikeness_to_yielding(&self, pixel: usize) -> Option<f32> {
        let (cells, (width, height)) = (self.unlikeness?, self.projection.lens.size);
        let (x, y) = (pixel % width, Some(pixel / width).filter(|&y| y < height)?);
        Some(cells.at(nearest(x, width, cells.width()), nearest(y, height, cells.height())))
            .filter(|own| own.is_finite())
    }

    pub fn is_recognised_as_ground(&self, pixel: usize) -> bool {
        self.levels[0].pixels().get(pixel).is_some_and(|&level| level >= RECOGNISED)
    }

    /// The sums of the image's gradients up and across, along a short level line. `None` at its edge.
    #[inline(always)]
    pub fn gradients(&self, pixel: usize) -> Option<[f32; 2]> {
        let Projection { lens, site, .. } = self.projection;
        // A long lens is read more coarsely, as its finest detail is mostly noise.
        let step = (lens.focal_px[1] / 600.0).round().clamp(1.0, 16.0) as usize;
        let is_on_its_side = site.rotation.m31.abs() > site.rotation.m32.abs();
        let [up, across] =
            if is_on_its_side { [step, step * lens.size.0] } else { [step * lens.size.0, step] };
        let reach = up + 9 * across;
        let around = self.image?.get(pixel.checked_sub(reach)?..=pixel.checked_add(reach)?)?;
        let level = |at: usize| around[at].iter().map(|&level| i32::from(level)).sum::<i32>();
        let line = || (0..5).map(|n| up + (1 + 4 * n) * across);
        Some(
            [up, across]
                .map(|way| line().map(|at| (level(at - way) - level(at + way)).abs()).sum::<i32>() as f32),
        )
    }
}
