//! The labelled cells of one class, as a whole and as the few kinds of terrain among them.

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::lanes::update;
use super::look::{Look, thinned};

const MOST_KINDS: usize = 3;
const LEAST_CELLS: usize = 8;
const SPLIT_ROUNDS: usize = 3;
/// Halves nearer than this are one kind.
const DISTINCT: f32 = 0.2;

/// A kind this near to a remembered one is nothing new.
const KNOWN: f32 = 1.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub whole: Look,
    /// One look over both a red trail and green grass would also cover yellow straw.
    pub kinds: Box<[Look]>,
}

impl Class {
    /// Of at least one cell.
    pub fn of(cells: &Cells, members: &[usize]) -> Self {
        let cells = &cells.sample(&thinned(members));
        let members: Vec<usize> = (0..cells.planes.cells()).collect();
        let whole = Look::of(cells, &members);
        let (mut open, mut kinds) = (vec![(members, whole.clone())], Vec::new());
        while let Some((members, look)) = open.pop() {
            let has_room = open.len() + kinds.len() + 2 <= MOST_KINDS;
            match has_room.then(|| split(cells, &members, &look)).flatten() {
                Some(halves) => open.extend(halves),
                None => kinds.push(look),
            }
            open.sort_by(|a, b| a.1.widest(cells).1.total_cmp(&b.1.widest(cells).1));
        }
        Self { whole, kinds: kinds.into() }
    }

    pub fn check(&self, depth: usize) -> Result<(), String> {
        if !(1..=MOST_KINDS).contains(&self.kinds.len()) {
            return Err(format!("a class has 1 to {MOST_KINDS} kinds, not {}", self.kinds.len()));
        }
        self.kinds.iter().chain([&self.whole]).try_for_each(|look| look.check(depth))
    }
}

/// Two-means, starting from a cut across the widest dimension.
fn split(cells: &Cells, members: &[usize], look: &Look) -> Option<[(Vec<usize>, Look); 2]> {
    let (widest, _) = look.widest(cells);
    let plane = cells.planes.iter().nth(widest)?;
    let mut sides: Vec<f32> = members.iter().map(|&cell| plane[cell] - look.means()[widest]).collect();
    let halves = |sides: &[f32]| {
        let half = |upper: bool| {
            let on_side = members.iter().zip(sides).filter(|&(_, &side)| (side > 0.0) == upper);
            let half: Vec<usize> = on_side.map(|(&cell, _)| cell).collect();
            (half.len() >= LEAST_CELLS)
                .then(|| (Look::of(cells, &half), half))
                .map(|(look, half)| (half, look))
        };
        Some([half(false)?, half(true)?])
    };
    for _ in 1..SPLIT_ROUNDS {
        let [(_, lower), (_, upper)] = halves(&sides)?;
        sides.fill(0.0);
        for (dimension, plane) in cells.planes.iter().enumerate() {
            let (lower, upper, scale) =
                (lower.means()[dimension], upper.means()[dimension], 1.0 / cells.units[dimension]);
            let (middle, direction) = ((lower + upper) / 2.0, (upper - lower) * scale);
            update(&mut sides, members, |side, cell| side + (plane[cell] - middle) * scale * direction);
        }
    }
    halves(&sides).filter(|[(_, lower), (_, upper)]| lower.distance(upper) > DISTINCT)
}

/// The classes of one near field.
#[derive(Clone, Copy)]
pub struct Classes<'a> {
    pub ground: Option<&'a Class>,
    pub obstacle: Option<&'a Class>,
}

impl<'a> Classes<'a> {
    pub fn are_known_to(self, others: impl Iterator<Item = Self> + Clone) -> bool {
        let is_known = |class: fn(Self) -> Option<&'a Class>| {
            let known = || others.clone().filter_map(class).flat_map(|class| &class.kinds);
            let mut kinds = class(self).into_iter().flat_map(|class| &class.kinds);
            kinds.all(|kind| known().any(|known| kind.distance(known) < KNOWN))
        };
        is_known(|classes| classes.ground) && is_known(|classes| classes.obstacle)
    }
}
