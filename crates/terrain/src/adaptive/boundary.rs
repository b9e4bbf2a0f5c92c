//! Ground runs up each column to one boundary, which moves little from one column to the next.

use farfield_parallel::Cpu;
use farfield_raster::{GROUND, Raster, UNKNOWN};
use fearless_simd::dispatch;

use super::design_matrix::DesignMatrix;
use super::forward_backward::forward_backward;
use super::lanes::{at_most, exp, sigmoid, update, update2, within};
use super::params::Params;
use super::prior::BoundaryPrior;

/// Evidence is in log odds for a cell of a grid this tall, and scaled for any other.
const ROWS: f32 = 72.0;

pub struct Boundary<'a> {
    /// The log odds that it runs along the top of each cell.
    edges: Vec<f32>,
    params: &'a Params,
    cpu: Cpu,
}

impl<'a> Boundary<'a> {
    pub fn new(design: &DesignMatrix, params: &'a Params, cpu: Cpu) -> Self {
        Self { edges: dispatch!(cpu.level, _ => edges(design, params.edge_evidence)), params, cpu }
    }

    /// Each cell's probability of being ground. With no `scores`, by its height in the image alone.
    pub fn posterior(&self, scores: Option<&[f32]>, labels: &Raster<u8>, prior: BoundaryPrior) -> Vec<f32> {
        let (params, (width, height), labels) = (*self.params, labels.size(), labels.pixels());
        let (scale, blank) = (ROWS / height as f32, vec![0.0; labels.len()]);
        let (mut values, edges) =
            scores.map_or((blank.clone(), &blank), |scores| (scores.to_vec(), &self.edges));
        let labelled = |value: f32, label: u8, ground: f32, obstacle: f32| match label {
            UNKNOWN => value,
            GROUND => ground,
            _ => obstacle,
        };
        let Params { label_evidence, largest_score, .. } = params;
        dispatch!(self.cpu.level, _ => {
            if let Some(middle) = prior.middle(&params) {
                for (y, (row, labels)) in values.chunks_exact_mut(width).zip(labels.chunks_exact(width)).enumerate() {
                    let rise = (middle - (y as f32 + 0.5) / height as f32) / (prior.near.bottom - middle);
                    let (by_height, trust) = match rise < params.ceiling {
                        true => (-params.rise_evidence * rise, params.score_evidence),
                        false => (-label_evidence, 0.0),
                    };
                    update(row, labels, move |score, label| {
                        scale * labelled(by_height + trust * within(score, largest_score), label, label_evidence, -label_evidence)
                    });
                }
                let carry = exp(-params.climb_cost * at_most(scale * width as f32 / 64.0, 4.0));
                values = forward_backward(&values, edges, width, carry);
            } else {
                values.iter_mut().for_each(|score| *score = sigmoid(4.0 * *score));
            }
            update(&mut values, labels, |share, label| labelled(share, label, 1.0, 0.0));
        });
        values
    }
}

/// How much the leading terms change across the top of each cell.
#[inline(always)]
fn edges(design: &DesignMatrix, evidence: f32) -> Vec<f32> {
    let terms = &design.terms;
    let (width, mut edges) = (terms.width, vec![0.0; terms.cells()]);
    if terms.height > 3 {
        let mut through = vec![0.0; terms.cells() - 2 * width];
        for plane in design.leading() {
            update2(&mut through, plane, &plane[2 * width..], |sum, above, below| {
                sum + (above - below).abs()
            });
        }
        update2(&mut edges[2 * width..], &through, &through[width..], |_, a, b| evidence * (a + b));
    }
    edges
}
