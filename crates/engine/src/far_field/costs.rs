//! The far field as costs on the fan, ready to be looked up from any grid.

use farfield_geometry::{cost, polar};
use nalgebra::Vector2;

use super::fan::{BEARINGS, Fan};
use super::outline::{Contact, around};
use super::{BEFORE, BEHIND, FarField};

/// An outline's band reaches a neighbouring contact point that is within this many times its distance.
const JOINED: f32 = 1.22;
/// And at least this many times, as a foot is more often put too near than too far.
const THICKNESS: f32 = 1.03;
/// The doubt in one over a contact's distance: the tilt of a degree that unseen ground may have, for a
/// camera this high. At 30 m, the thing may be 9 m nearer.
const DOUBT_PER_M: f32 = 0.014;
const DOUBT_HEIGHT_M: f32 = 1.2;
/// A thing that is put too far away is seldom at more than this many times its distance.
const MOST_BEHIND: f32 = 3.0;
/// In a map, an outline has its full cost up to the first, and is as likely ground at the second. Most
/// that seem to be so far are really much further, with their feet hidden by a crest.
const FADING_M: [f32; 2] = [15.0, 45.0];

/// A cost for each sample of the fan.
pub struct FarCosts<'a> {
    fan: &'a Fan,
    costs: Vec<i8>,
}

impl FarField {
    /// The open ground, and each outline as a band that cells of this size cannot slip through.
    pub fn costs(&self, cell_m: f32) -> FarCosts<'_> {
        self.with_bands(self.ground.clone(), cell_m, |contact| contact.cost)
    }

    /// The same for a map, with the stretch of each ray in which its outline may really lie.
    pub fn doubted_costs(&self, cell_m: f32) -> FarCosts<'_> {
        let (fan, mut costs, [full_m, even_m]) = (&self.fan, self.ground.clone(), FADING_M);
        let doubt_per_m = DOUBT_PER_M * DOUBT_HEIGHT_M / fan.height_m.max(0.5);
        for (costs, contacts) in costs.chunks_exact_mut(fan.nearness.len()).zip(&self.contacts) {
            for &Contact { distance_m, .. } in contacts {
                let [nearest, own, furthest] =
                    [distance_m / (1.0 + doubt_per_m * distance_m), distance_m, MOST_BEHIND * distance_m]
                        .map(|at_m| fan.row_at(at_m));
                costs[nearest.min(own)..own]
                    .iter_mut()
                    .filter(|held| **held >= 0)
                    .for_each(|held| *held = BEFORE);
                costs[own..furthest.max(own)]
                    .iter_mut()
                    .filter(|held| **held == cost::UNKNOWN)
                    .for_each(|held| *held = BEHIND);
            }
        }
        self.with_bands(costs, cell_m, |contact| {
            let faded = ((contact.distance_m - full_m) / (even_m - full_m)).max(0.0);
            (f32::from(contact.cost) - faded * f32::from(contact.cost - cost::DOUBTFUL)).max(0.0) as i8
        })
    }

    /// What the open ground costs for its difficulty alone.
    pub fn difficulty_costs(&self) -> FarCosts<'_> {
        let mut costs =
            Vec::from_iter(self.ground.iter().map(|&held| if held < 0 { cost::UNKNOWN } else { 0 }));
        costs
            .iter_mut()
            .zip(&self.difficulty)
            .for_each(|(held, &cost)| *held = if *held < 0 { *held } else { cost });
        FarCosts { fan: &self.fan, costs }
    }

    fn with_bands(&self, mut costs: Vec<i8>, cell_m: f32, cost: impl Fn(&Contact) -> i8) -> FarCosts<'_> {
        let (Self { fan, contacts, .. }, rows) = (self, self.fan.nearness.len());
        for (column, own) in contacts.iter().enumerate() {
            for contact @ &Contact { distance_m, .. } in own {
                let beside_m = around(contacts, column, 1).map(|other| other.distance_m);
                let far_m = beside_m
                    .filter(|&other_m| other_m < JOINED * distance_m)
                    .fold(THICKNESS * distance_m + 1.5 * cell_m, f32::max);
                let (band, cost) = (fan.row_at(1.001 * distance_m)..fan.row_at(far_m) + 1, cost(contact));
                let aside = Fan::columns_across(cell_m, distance_m).midpoint(1).min(BEARINGS / 16);
                for costs in
                    costs.chunks_exact_mut(rows).take(column + aside + 1).skip(column.saturating_sub(aside))
                {
                    costs
                        .get_mut(band.clone())
                        .into_iter()
                        .flatten()
                        .for_each(|held| *held = cost.max(*held));
                }
            }
        }
        FarCosts { fan, costs }
    }
}

impl FarCosts<'_> {
    /// Beyond this, a row of pixels is too much ground for a map.
    pub const REACH_M: f32 = 48.0;

    /// Whether a disc in the site's frame may be in view and in reach.
    pub fn may_reach(&self, middle_m: Vector2<f32>, radius_m: f32) -> bool {
        let (Fan { centre_m, bearings, .. }, whole) = (self.fan, BEARINGS as f32);
        let (to_m, first) = (middle_m - centre_m, bearings.first().map_or(0.0, |&first| first as f32));
        // A bearing is at least a 128th of a radian wide.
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
            column * rows + polar::whole(fan.row(distance_m)).min(rows - 1)
        });
    }
}
