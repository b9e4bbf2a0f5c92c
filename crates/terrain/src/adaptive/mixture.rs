//! The labelled cells of one class, as one Gaussian and as a mixture of a few, by bisecting k-means.

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::gaussian::{DiagonalGaussian, thinned};
use super::lanes::update;
use super::params::Params;

/// A limit of the stored format.
pub const MOST_COMPONENTS: usize = 3;
/// Fewer cells give no usable standard deviation.
const LEAST_CELLS: usize = 8;
/// The first cut is along the widest dimension, so k-means starts close to its end.
const SPLIT_ROUNDS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mixture {
    pub whole: DiagonalGaussian,
    /// One Gaussian over both a red trail and green grass would also cover yellow straw.
    pub components: Box<[DiagonalGaussian]>,
}

impl Mixture {
    /// Of at least one cell.
    pub fn of(cells: &Cells, members: &[usize], params: &Params) -> Self {
        let cells = &cells.sample(&thinned(members));
        let members: Vec<usize> = (0..cells.planes.cells()).collect();
        let whole = DiagonalGaussian::of(cells, &members);
        let (mut open, mut components) = (vec![(members, whole.clone())], Vec::new());
        while let Some((members, gaussian)) = open.pop() {
            let has_room = open.len() + components.len() + 2 <= params.components;
            match has_room.then(|| split(cells, &members, &gaussian, params)).flatten() {
                Some(halves) => open.extend(halves),
                None => components.push(gaussian),
            }
            open.sort_by(|a, b| a.1.widest(cells).1.total_cmp(&b.1.widest(cells).1));
        }
        Self { whole, components: components.into() }
    }

    pub fn check(&self, depth: usize) -> Result<(), String> {
        if !(1..=MOST_COMPONENTS).contains(&self.components.len()) {
            return Err(format!(
                "a class has 1 to {MOST_COMPONENTS} components, not {}",
                self.components.len()
            ));
        }
        self.components.iter().chain([&self.whole]).try_for_each(|gaussian| gaussian.check(depth))
    }
}

/// Two-means, starting from a cut across the widest dimension.
fn split(
    cells: &Cells,
    members: &[usize],
    gaussian: &DiagonalGaussian,
    params: &Params,
) -> Option<[(Vec<usize>, DiagonalGaussian); 2]> {
    let (widest, _) = gaussian.widest(cells);
    let plane = cells.planes.iter().nth(widest)?;
    let mut sides: Vec<f32> = members.iter().map(|&cell| plane[cell] - gaussian.means()[widest]).collect();
    let halves = |sides: &[f32]| {
        let half = |upper: bool| {
            let on_side = members.iter().zip(sides).filter(|&(_, &side)| (side > 0.0) == upper);
            let half: Vec<usize> = on_side.map(|(&cell, _)| cell).collect();
            (half.len() >= LEAST_CELLS)
                .then(|| (DiagonalGaussian::of(cells, &half), half))
                .map(|(gaussian, half)| (half, gaussian))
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
    halves(&sides).filter(|[(_, lower), (_, upper)]| lower.distance(upper) > params.distinct_components)
}

/// The classes of one near field.
#[derive(Clone, Copy)]
pub struct Classes<'a> {
    pub ground: Option<&'a Mixture>,
    pub obstacle: Option<&'a Mixture>,
}

impl<'a> Classes<'a> {
    pub fn are_known_to(self, others: impl Iterator<Item = Self> + Clone, params: &Params) -> bool {
        let is_known = |class: fn(Self) -> Option<&'a Mixture>| {
            let known = || others.clone().filter_map(class).flat_map(|class| &class.components);
            let mut components = class(self).into_iter().flat_map(|class| &class.components);
            components
                .all(|component| known().any(|known| component.distance(known) < params.known_component))
        };
        is_known(|classes| classes.ground) && is_known(|classes| classes.obstacle)
    }
}
