//! One frame's terms, and the two steps that teach each other: weigh the cells, then find the boundary.

use fearless_simd::dispatch;

use super::boundary::ground_chances;
use super::cells::Cells;
use super::extent::{Band, Extent};
use super::fit::Regression;
use super::lanes::{at_most, exp, sigmoid, update, update2, within};
use super::look::{Look, thinned};
use super::planes::Planes;
use super::terms::{self, LEADING, SMOOTHED};
use crate::{Cpu, GROUND, UNKNOWN};

/// Evidence is in log odds for a cell of a grid this tall, and scaled for any other.
const ROWS: f32 = 72.0;
const LABEL_EVIDENCE: f32 = 3.0;
/// For each unit of the classifier's sum, up to the largest.
const LOOK_EVIDENCE: f32 = 0.7;
const LARGEST_SUM: f32 = 1.5;
const EDGE_EVIDENCE: f32 = 0.3;
/// Against ground, for each unit of rise above the expected middle. The unit is the ground's height below it.
const RISE_EVIDENCE: f32 = 1.4;
/// Lying low in the image never outweighs looking like an obstacle.
const MOST_FOR_LYING_LOW: f32 = 0.35;
/// Nothing that rises above this is ground.
const CEILING: f32 = 0.33;
/// Cells above the ceiling teach little: sky is easy, and there is much of it.
const CEILING_WEIGHT: f32 = 0.15;
/// Labelled cells count less the farther they lie below the far field, which they resemble less.
const NEAR_FADE: f32 = 0.2;
/// For each row that the boundary moves between columns, on a grid 64 wide.
const CLIMB_COST: f32 = 0.9;
/// The dimensions that are searched for the end of the ground.
const SEARCHED_DEPTH: usize = 64;

pub struct Study {
    /// By this frame alone.
    pub extent: Extent,
    /// Everything just above the near field, in a band as tall as it.
    pub backdrop: Look,
    terms: Planes,
    edges: Vec<f32>,
    cpu: Cpu,
}

impl Study {
    /// `ground` lists the near ground's cells in order, and `reference` is their look.
    pub fn new(
        cells: &Cells,
        reference: &Look,
        ground: &[usize],
        near: Band,
        horizon: Option<f32>,
        cpu: Cpu,
    ) -> Self {
        let depth = cells.planes.depth();
        let terms = terms::expand(cells, reference.means(), ground, cpu);
        let extent = || {
            let smooth = terms.iter().skip(depth).take(depth.min(SMOOTHED));
            let deeper = terms.iter().take(depth.min(SEARCHED_DEPTH)).skip(SMOOTHED);
            Extent::of(&smooth.chain(deeper).collect::<Vec<_>>(), terms.width, near, horizon)
        };
        let edges_and_backdrop = || {
            let cell = |row: f32| (row * terms.cells() as f32) as usize;
            let first = cell(near.top - (near.bottom - near.top)).min(terms.cells() - 1);
            let above: Vec<usize> = (first..cell(near.top).max(first + 1)).collect();
            (dispatch!(cpu.level, _ => edges(&terms, depth.min(LEADING))), Look::of(cells, &thinned(&above)))
        };
        let (extent, (edges, backdrop)) = cpu.join(extent, edges_and_backdrop);
        Self { extent, backdrop, terms, edges, cpu }
    }

    /// Learns from the labels and from the far field, which it labels itself: at first by height alone,
    /// then by the boundary that those weights give. A third round gains nothing.
    pub fn teach(&self, labels: &[u8]) -> Box<[f32]> {
        let (regression, by_height) = self.cpu.join(
            || Regression::new(&self.terms, &self.cell_weights(labels), self.cpu.level),
            || self.chances(None, labels, self.extent),
        );
        let mut weights: Box<[f32]> = vec![0.0; self.terms.depth() + 1].into();
        regression.refine(&mut weights, &by_height);
        let by_weights = self.chances(Some(&self.sums(&weights)), labels, self.extent);
        regression.refine(&mut weights, &by_weights);
        weights
    }

    pub fn sums(&self, weights: &[f32]) -> Vec<f32> {
        let mut sums = vec![0.0; self.terms.cells()];
        dispatch!(self.cpu.level, _ => self.terms.weigh(weights, weights[weights.len() - 1], &mut sums));
        sums
    }

    /// Each cell's chance of being ground.
    pub fn chances(&self, sums: Option<&[f32]>, labels: &[u8], extent: Extent) -> Vec<f32> {
        let (width, height) = (self.terms.width, self.terms.height);
        let (scale, blank) = (ROWS / height as f32, vec![0.0; labels.len()]);
        let (mut values, edges) = sums.map_or((blank.clone(), &blank), |sums| (sums.to_vec(), &self.edges));
        let labelled = |value: f32, label: u8, ground: f32, obstacle: f32| match label {
            UNKNOWN => value,
            GROUND => ground,
            _ => obstacle,
        };
        dispatch!(self.cpu.level, _ => {
            if let Some(middle) = extent.middle() {
                for (y, (row, labels)) in values.chunks_exact_mut(width).zip(labels.chunks_exact(width)).enumerate() {
                    let rise = (middle - (y as f32 + 0.5) / height as f32) / (extent.near.bottom - middle);
                    let (prior, trust) = match rise < CEILING {
                        true => (at_most(-RISE_EVIDENCE * rise, MOST_FOR_LYING_LOW), LOOK_EVIDENCE),
                        false => (-LABEL_EVIDENCE, 0.0),
                    };
                    update(row, labels, |sum, label| {
                        scale * labelled(prior + trust * within(sum, LARGEST_SUM), label, LABEL_EVIDENCE, -LABEL_EVIDENCE)
                    });
                }
                let carry = exp(-CLIMB_COST * at_most(scale * width as f32 / 64.0, 4.0));
                values = ground_chances(&values, edges, width, carry);
            } else {
                values.iter_mut().for_each(|sum| *sum = sigmoid(4.0 * *sum));
            }
            update(&mut values, labels, |chance, label| labelled(chance, label, 1.0, 0.0));
        });
        values
    }

    fn cell_weights(&self, labels: &[u8]) -> Vec<f32> {
        let (width, height, extent) = (self.terms.width, self.terms.height, self.extent);
        let mut weights = vec![0.0; labels.len()];
        for (y, (weights, labels)) in
            weights.chunks_exact_mut(width).zip(labels.chunks_exact(width)).enumerate()
        {
            let row = (y as f32 + 0.5) / height as f32;
            let (labelled, unlabelled) = extent.middle().map_or((1.0, 0.0), |middle| {
                let unit = extent.near.bottom - middle;
                match row > extent.near.top {
                    true => (exp((extent.near.top - row) / (NEAR_FADE * unit)), 0.0),
                    false => (1.0, if middle - row < CEILING * unit { 1.0 } else { CEILING_WEIGHT }),
                }
            });
            update(weights, labels, |_, label| if label == UNKNOWN { unlabelled } else { labelled });
        }
        weights
    }
}

/// How much the leading terms change across the top of each cell.
#[inline(always)]
fn edges(terms: &Planes, leading: usize) -> Vec<f32> {
    let (width, mut edges) = (terms.width, vec![0.0; terms.cells()]);
    if terms.height > 3 {
        let mut through = vec![0.0; terms.cells() - 2 * width];
        for plane in terms.iter().take(leading) {
            update2(&mut through, plane, &plane[2 * width..], |sum, above, below| {
                sum + (above - below).abs()
            });
        }
        update2(&mut edges[2 * width..], &through, &through[width..], |_, a, b| EDGE_EVIDENCE * (a + b));
    }
    edges
}
