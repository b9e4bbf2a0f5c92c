//! Turns the contact points of single bearings into outlines that are smooth and have no holes.

use farfield_geometry::cost;

use super::column::LEAST_STANDING;
use super::fan::Fan;

/// Contact points are on one outline if the further is within this many times the nearer's distance.
const ONE_OUTLINE: f32 = 1.4;
/// Each takes the median distance over this many bearings on each side, since one row is metres of ground.
const SMOOTHED: usize = 4;
/// An outline is continued behind something nearer for this far, and across open ground that no robot fits through.
const HIDDEN_GAP_M: f32 = 5.0;
const OPEN_GAP_M: f32 = 1.2;

#[derive(Clone, Copy, Debug)]
pub struct Contact {
    pub distance_m: f32,
    pub cost: i8,
    /// Where the ray over its top meets the ground.
    pub hides_to_m: f32,
}

impl Contact {
    fn is_like(&self, other: &Self) -> bool {
        (self.distance_m / ONE_OUTLINE..self.distance_m * ONE_OUTLINE).contains(&other.distance_m)
    }
}

/// `contacts` has each column's. `ground` loses what a closed outline now hides.
pub fn trace(contacts: &[Vec<Contact>], ground: &mut [i8], fan: &Fan) -> Vec<Vec<Contact>> {
    // A ray that grazes a thing's edge meets it above its foot, and would put it too far away.
    let feet = each(contacts, |column, own| {
        let grazes =
            |other: &Contact| (ONE_OUTLINE * other.distance_m..other.hides_to_m).contains(&own.distance_m);
        (!around(contacts, column, 1).any(grazes)).then_some(own)
    });
    let smooth = each(&feet, |column, own| {
        let like = around(&feet, column, SMOOTHED).filter(|other| own.is_like(other));
        let mut distances_m = Vec::from_iter(like.map(|other| other.distance_m));
        let middle = distances_m.len() / 2;
        let median_m =
            if middle > 0 { *distances_m.select_nth_unstable_by(middle, f32::total_cmp).1 } else { 0.0 };
        Some(Contact { distance_m: own.distance_m.max(median_m), ..own })
    });
    close(&smooth, ground, fan)
}

fn close(contacts: &[Vec<Contact>], ground: &mut [i8], fan: &Fan) -> Vec<Vec<Contact>> {
    let (mut closed, rows) = (contacts.to_vec(), fan.nearness.len());
    let is_tall = |contact: &&Contact| contact.cost >= LEAST_STANDING;
    for (first, own) in
        contacts.iter().enumerate().flat_map(|(n, own)| own.iter().filter(is_tall).map(move |own| (n, own)))
    {
        let columns = |width_m: f32| Fan::columns_across(width_m, own.distance_m);
        let mut later = contacts.iter().enumerate().skip(first + 1).take(columns(HIDDEN_GAP_M));
        let next = later.find_map(|(n, others)| Some((n, others.iter().find(|other| own.is_like(other))?)));
        let Some((last, other)) = next.filter(|(_, other)| is_tall(other)) else { continue };
        let row = fan.row_at(own.distance_m.max(other.distance_m));
        if (first + 1..last).filter(|n| ground[n * rows + row] >= 0).count() > columns(OPEN_GAP_M) {
            continue;
        }
        for n in first + 1..last {
            let distance_m = own.distance_m
                + (other.distance_m - own.distance_m) * (n - first) as f32 / (last - first) as f32;
            closed[n].push(Contact { distance_m, ..*own });
            ground[n * rows..][fan.row_at(distance_m)..rows]
                .iter_mut()
                .for_each(|held| *held = cost::UNKNOWN.min(*held));
        }
    }
    closed
}

pub fn around(contacts: &[Vec<Contact>], column: usize, reach: usize) -> impl Iterator<Item = &Contact> {
    contacts[column.saturating_sub(reach)..contacts.len().min(column + reach + 1)].iter().flatten()
}

fn each(contacts: &[Vec<Contact>], change: impl Fn(usize, Contact) -> Option<Contact>) -> Vec<Vec<Contact>> {
    contacts
        .iter()
        .enumerate()
        .map(|(n, own)| own.iter().filter_map(|&own| change(n, own)).collect())
        .collect()
}
