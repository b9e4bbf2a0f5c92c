//! What each pixel means to a planner, in one byte: a cost, with the top bit set if the pixel shows
//! something that stands in front of the ground rather than the ground itself.

use farfield_geometry::{NearField, Projection, kind};
use farfield_parallel::Cpu;
use farfield_raster::{Confidence, GROUND, OBSTACLE, Raster};
use fearless_simd::dispatch;

use super::CostGrid;

pub const STANDS: u8 = 0x80;
pub const CROSSABLE: u8 = STANDS;
pub const HOLE: u8 = CostGrid::LETHAL as u8;
pub const RAISED: u8 = STANDS | HOLE;
pub const NOTHING: u8 = 0xff;
const DOUBTFUL: u8 = CostGrid::DOUBTFUL as u8;

/// Under this confidence in both classes, no model recognises the pixel.
const RECOGNISED: u8 = 16;

pub(super) fn of(
    near: &NearField,
    projection: &Projection,
    confidence: &Confidence,
    cpu: Cpu,
) -> Raster<'static, u8> {
    let Confidence { ground, obstacle } = confidence;
    let costs = Raster::from_bands(ground.width(), ground.height(), cpu, |rows, costs| {
        let levels = ground.rows(rows.clone()).iter().zip(obstacle.rows(rows));
        dispatch!(cpu.level, _ => for (costs, (&ground, &obstacle)) in costs.iter_mut().zip(levels) {
            *costs = by_looks(ground, obstacle);
        });
    });
    let mut costs = costs.resized_on(cpu, projection.pinhole.size);
    if let Some(kinds) = near.kinds.as_ref().or(near.labels.as_ref()) {
        costs.paint(kinds, cpu, by_kind);
    }
    if let Some(ignore) = &near.ignore {
        costs.erase(ignore, NOTHING, cpu);
    }
    costs
}

#[inline(always)]
fn by_looks(ground: u8, obstacle: u8) -> u8 {
    // From 0 when surely ground, through 50 at a tie, to 99.
    let cost = (((256 + u16::from(obstacle) - u16::from(ground)) * 100) >> 9) as u8;
    let costs = if cost >= DOUBTFUL { STANDS | cost } else { cost };
    if ground.max(obstacle) < RECOGNISED { NOTHING } else { costs }
}

/// Selects rather than a `match`, whose jump table would stop this from vectorising.
#[inline(always)]
fn by_kind(looks: u8, kind: u8) -> u8 {
    let only = |wanted: u8, costs: u8| u8::from(kind == wanted).wrapping_neg() & costs;
    let rough = if looks == NOTHING { DOUBTFUL } else { (looks & !STANDS).max(DOUBTFUL) };
    only(farfield_raster::UNKNOWN, looks)
        | only(GROUND, 0)
        | only(OBSTACLE, RAISED - 1)
        | only(kind::RAISED, RAISED)
        | only(kind::HOLE, HOLE)
        | only(kind::ROUGH, rough)
        | only(kind::CROSSABLE, CROSSABLE)
}
