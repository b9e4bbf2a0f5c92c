//! Ground runs up each column to one boundary, which moves little from one column to the next.

use farfield_parallel::Cpu;
use farfield_raster::{GROUND, Raster, UNKNOWN};
use fearless_simd::dispatch;

use super::cells::Cells;
use super::design_matrix::DesignMatrix;
use super::forward_backward::forward_backward;
use super::lanes::{at_most, exp, sigmoid, update, update2, within};
use super::mahalanobis::{Group, mahalanobis_squared};
use super::near::NearLabels;
use super::params::Params;
use super::prior::BoundaryPrior;

/// Evidence is in log odds for a cell of a grid this tall, and scaled for any other.
const ROWS: f32 = 72.0;

pub struct Boundary<'a> {
    /// The log odds that it runs along the top of each cell.
    edges: Vec<f32>,
    /// The log odds of ground that each cell earns by looking like the near ground.
    likeness: Vec<f32>,
    shear: Vec<f32>,
    params: &'a Params,
    cpu: Cpu,
}

impl<'a> Boundary<'a> {
    pub fn new(cells: &Cells, design: &DesignMatrix, near: &NearLabels<'a>) -> Self {
        let (params, cpu, mut likeness) = (near.params, near.cpu, vec![0.0; cells.planes.cells()]);
        if let Some(ground) = near.classes().ground.filter(|_| params.likeness_evidence > 0.0) {
            let (group, likeness_evidence) = ([Group::of(&ground.components)], params.likeness_evidence);
            dispatch!(cpu.level, simd => mahalanobis_squared(simd, &cells.planes, 0..likeness.len(), &group, &mut [&mut likeness]));
            likeness
                .iter_mut()
                .for_each(|distance| *distance = likeness_evidence * within(1.0 - *distance, 1.0));
        }
        Self {
            edges: dispatch!(cpu.level, _ => edges(design, params.edge_evidence)),
            likeness,
            shear: near.shear(),
            params,
            cpu,
        }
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
                for (y, row) in values.chunks_exact_mut(width).enumerate() {
                    let cells = labels[y * width..].iter().zip(&self.likeness[y * width..]).zip(&self.shear);
                    for (value, ((&label, likeness), shear)) in row.iter_mut().zip(cells) {
                        let rise = (middle - ((y as f32 + 0.5) / height as f32 + shear)) / (prior.near.bottom - middle);
                        let by_all = -params.rise_evidence * rise + params.score_evidence * within(*value, largest_score) + likeness;
                        let evidence = if rise < params.ceiling { by_all } else { -label_evidence };
                        *value = scale * labelled(evidence, label, label_evidence, -params.obstacle_evidence);
                    }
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
