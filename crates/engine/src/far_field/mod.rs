//! What appearance says of the ground that range did not measure: where it is open, and where things stand on it.

mod column;
mod costs;
mod fan;
mod outline;
mod pixels;

use column::Column;
pub use costs::FarCosts;
use fan::Fan;
use farfield_geometry::{Projection, cost};
use farfield_raster::{Confidence, Raster};
use fearless_simd::dispatch;
use outline::Contact;
use pixels::Pixels;

use crate::Observation;

/// An obstacle's shadow is widened by this many bearings on each side, as the methods blur its outline.
const BLUR: usize = 2;

// Kinds of unknown, which a map tells apart.
/// In plain view within the near range, and so range's alone to call free.
pub const UNSEEN: i8 = -2;
/// Behind an outline.
pub const BEHIND: i8 = -3;
/// It looks like ground, but the outline beyond it may really be this near.
pub const BEFORE: i8 = -4;

pub struct FarField {
    fan: Fan,
    /// Column by column: the cost of open ground, or unknown.
    ground: Vec<i8>,
    /// Likewise: the cost for its difficulty, if it is ground. Empty if nothing has any.
    difficulty: Vec<i8>,
    /// Each column's.
    contacts: Vec<Vec<Contact>>,
}

impl FarField {
    /// `difficulty` has a cost for each of the lens's pixels.
    pub fn new(
        observation: &Observation,
        projection: &Projection,
        confidence: &Confidence,
        difficulty: Option<&Raster<i8>>,
    ) -> Self {
        let (mut fan, pixels) = (Fan::new(projection), Pixels::new(observation, projection, confidence));
        let (rows, columns) = (fan.nearness.len(), fan.bearings.len());
        let (mut ground, mut shadows, mut contacts) =
            (vec![cost::UNKNOWN; rows * columns], Vec::new(), Vec::new());
        let mut difficult = Vec::new();
        dispatch!(observation.cpu.level, _ => {
            let (mut column, mut tops) = (Column::new(&fan, &pixels), Vec::new());
            for n in (0..columns).step_by(8) {
                column.sample(n);
                tops.extend(column.top_of_ground());
            }
            fan.bend_to(tops);
            let mut column = Column::new(&fan, &pixels);
            for (n, ground) in ground.chunks_exact_mut(rows).enumerate() {
                column.sample(n);
                contacts.push(column.read(ground, |rows| shadows.push((n, rows))));
                if let Some(costs) = difficulty {
                    difficult.extend(column.pixels().map(|pixel| costs.pixels().get(pixel).copied().unwrap_or(0)));
                }
            }
        });
        for (n, hidden) in shadows {
            for ground in ground.chunks_exact_mut(rows).take(n + BLUR + 1).skip(n.saturating_sub(BLUR)) {
                ground[hidden.clone()].iter_mut().for_each(|held| *held = cost::UNKNOWN.min(*held));
            }
        }
        let contacts = outline::trace(&contacts, &mut ground, &fan);
        Self { fan, ground, difficulty: difficult, contacts }
    }
}
