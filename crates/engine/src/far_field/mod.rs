//! What appearance says of the ground that range did not measure: where it is open, and where things stand on it.

mod column;
mod fan;

use column::{Column, Contact, Pixels};
use fan::{BEARINGS, Fan};
use farfield_geometry::{NearField, Projection, cost, polar};
use farfield_parallel::Cpu;
use farfield_raster::{Confidence, Raster, Rgb};
use fearless_simd::dispatch;
use nalgebra::Vector2;

/// Neighbouring contact points are on one outline if the further is within this many times the nearer's distance.
const ONE_OUTLINE: f32 = 1.3;
/// An obstacle's shadow is widened by this many bearings on each side, as the methods blur its outline.
const BLUR: usize = 3;

/// In place of a cost: ground in plain view within the near range, which is range's alone to call free.
pub const UNSEEN: i8 = -2;

pub struct FarField {
    fan: Fan,
    /// Column by column: the cost of open ground, or unknown.
    ground: Vec<i8>,
    /// Each column's, nearest first.
    contacts: Vec<Vec<Contact>>,
}

/// A cost for each sample of the fan.
pub struct FarCosts<'a> {
    fan: &'a Fan,
    costs: Vec<i8>,
}

impl FarField {
    pub fn new(
        near: &NearField,
        projection: &Projection,
        image: Option<&Raster<Rgb>>,
        confidence: &Confidence,
        cpu: Cpu,
    ) -> Self {
        let (fan, pixels) = (Fan::new(projection), Pixels::new(near, projection, image, confidence, cpu));
        let (rows, columns) = (fan.nearness.len(), fan.bearings.len());
        let (mut ground, mut shadows) = (vec![cost::UNKNOWN; rows * columns], Vec::new());
        let mut column = Column::new(&fan, &pixels);
        let mut contacts = dispatch!(cpu.level, _ => {
            let mut contacts = Vec::with_capacity(columns);
            for (n, ground) in ground.chunks_exact_mut(rows).enumerate() {
                column.sample(n);
                contacts.push(column.read(ground, |rows| shadows.push((n, rows))));
            }
            contacts
        });
        for (n, hidden) in shadows {
            for ground in ground.chunks_exact_mut(rows).take(n + BLUR + 1).skip(n.saturating_sub(BLUR)) {
                ground[hidden.clone()].iter_mut().for_each(|held| *held = cost::UNKNOWN.min(*held));
            }
        }
        // A ray that grazes a thing's edge meets it above its foot, and would put it too far away.
        let found = contacts.clone();
        for (n, own) in contacts.iter_mut().enumerate() {
            let beside = || found[n.saturating_sub(BLUR)..columns.min(n + BLUR + 1)].iter().flatten();
            own.retain(|own| {
                !beside()
                    .any(|other| (ONE_OUTLINE * other.distance_m..other.hides_to_m).contains(&own.distance_m))
            });
        }
        Self { fan, ground, contacts }
    }

    /// The open ground, and each outline as a band that cells of this size cannot slip through.
    pub fn costs(&self, cell_m: f32) -> FarCosts<'_> {
        self.banded(cell_m, [0.0; 2])
    }

    /// The same, with each band spread along the ray by the uncertainty of its range.
    pub fn spread_costs(&self, cell_m: f32) -> FarCosts<'_> {
        use farfield_check::knob;
        self.banded(cell_m, [knob("SN", 0.0), knob("SF", 0.004)])
    }

    fn banded(&self, cell_m: f32, doubt: [f32; 2]) -> FarCosts<'_> {
        let Self { fan, contacts, .. } = self;
        let outline = farfield_check::knob("OUTLINE", ONE_OUTLINE);
        let (rows, mut costs) = (fan.nearness.len(), self.ground.clone());
        for (column, own) in contacts.iter().enumerate() {
            for &Contact { distance_m, cost, .. } in own {
                let beside =
                    contacts[column.saturating_sub(1)..contacts.len().min(column + 2)].iter().flatten();
                let joined = beside
                    .map(|other| other.distance_m)
                    .filter(|other_m| (distance_m..outline * distance_m).contains(other_m));
                let far_m = joined.fold(distance_m + 1.5 * cell_m, f32::max);
                let far_m = far_m * (1.0 + doubt[1] * far_m);
                let band = fan.row(1.001 * distance_m / (1.0 + doubt[0] * distance_m)) as usize
                    ..rows.min(fan.row(far_m) as usize + 1);
                // A bearing is at least this wide, straight ahead.
                let aside = ((0.5 * cell_m / (distance_m * 4.0 / BEARINGS as f32)).round() as usize)
                    .min(BEARINGS / 16);
                for costs in
                    costs.chunks_exact_mut(rows).take(column + aside + 1).skip(column.saturating_sub(aside))
                {
                    costs[band.clone()].iter_mut().for_each(|held| *held = cost.max(*held));
                }
            }
        }
        FarCosts { fan, costs }
    }
}

impl FarCosts<'_> {
    /// Beyond this, a row of pixels is too much ground for a map.
    pub const REACH_M: f32 = 64.0;

    /// Whether a disc in the site's frame may be in view and in reach.
    pub fn may_reach(&self, middle_m: Vector2<f32>, radius_m: f32) -> bool {
        let (Fan { centre_m, bearings, .. }, whole) = (self.fan, BEARINGS as f32);
        let (to_m, first) = (middle_m - centre_m, bearings.first().map_or(0.0, |&first| first as f32));
        // A bearing is at least a 256th of a radian wide.
        let margin = (radius_m / to_m.norm()).min(1.0).asin() * whole / 4.0;
        let from_first = (polar::turn(to_m.x, to_m.y) * whole - first + margin).rem_euclid(whole);
        to_m.norm() < radius_m
            || to_m.norm() < Self::REACH_M && from_first < bearings.len() as f32 + 2.0 * margin
    }

    /// Along a line of places in the site's frame.
    #[inline(always)]
    pub fn costs_along(&self, start_m: Vector2<f32>, step_m: Vector2<f32>, out: &mut [i8]) {
        let Self { fan, costs } = self;
        let (first, rows) =
            (fan.bearings.first().map_or(0, |&first| first as u32), fan.nearness.len() as u32);
        polar::look_up(costs, start_m - fan.centre_m, step_m, out, cost::UNKNOWN, |x, y, distance_m| {
            let column = (polar::whole(polar::turn(x, y) * BEARINGS as f32) + BEARINGS as u32 - first)
                % BEARINGS as u32;
            column * rows + polar::whole(fan.row(distance_m))
        });
    }
}
