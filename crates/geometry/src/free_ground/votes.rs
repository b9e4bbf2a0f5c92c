//! What the columns that cross each polar cell say of it.

use crate::cost;
use crate::polar::BEARINGS;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Cell {
    seen: u32,
    cost: u32,
    hidden: u8,
    /// A reading lies in it, or close by.
    is_direct: bool,
}

/// Rings are given as the first and the end of a run, along the bearing of a reading's `cell`.
#[derive(Debug, PartialEq)]
pub struct Votes(Vec<Cell>);

impl Votes {
    pub fn new(cells: usize) -> Self {
        Self(vec![Cell::default(); cells])
    }

    #[inline(always)]
    pub fn show(&mut self, cell: u32, rings: [u32; 2], cost: u32) {
        // A view with no ground in it has no cells.
        let Some(own) = self.0.get_mut(cell as usize) else { return };
        own.is_direct = true;
        self.along(cell, rings, |cell| {
            (cell.seen, cell.cost) = (cell.seen + 1, cell.cost + cost);
            cell.is_direct |= rings[1] - rings[0] <= 1;
        });
    }

    pub fn hide(&mut self, cell: u32, rings: [u32; 2]) {
        self.along(cell, rings, |cell| cell.hidden = cell.hidden.saturating_add(1));
    }

    pub fn costs(&self, slope_costs: &[i8]) -> Vec<i8> {
        let cost = |(cell, &by_slope): (&Cell, &i8)| match cell.seen > u32::from(cell.hidden) {
            true => {
                let cost = by_slope.min(cost::MOST_GRADED).max((cell.cost / cell.seen) as i8);
                if cell.is_direct { cost } else { cost::inferred(cost) }
            }
            false => cost::UNKNOWN,
        };
        self.0.iter().zip(slope_costs).map(cost).collect()
    }

    #[inline(always)]
    fn along(&mut self, cell: u32, [first, end]: [u32; 2], change: impl Fn(&mut Cell)) {
        for ring in first..end {
            self.0.get_mut(ring as usize * BEARINGS + cell as usize % BEARINGS).map(&change);
        }
    }
}
