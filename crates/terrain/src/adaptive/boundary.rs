//! Ground runs up each column to one boundary, which moves little from one column to the next.

use farfield_parallel::{Cpu, pick};
use farfield_raster::{GROUND, OBSTACLE, Raster, UNKNOWN};
use fearless_simd::dispatch;

use super::colour::UPRIGHTNESS;
use super::design_matrix::DesignMatrix;
use super::forward_backward::forward_backward;
use super::frame::Frame;
use super::lanes::{at_most, exp, sigmoid, update, update2, within};
use super::mahalanobis::{Group, mahalanobis_squared};
use super::params::Params;
use super::prior::Expectation;

/// Evidence is in log odds for a cell of a grid this tall, and scaled for any other.
const ROWS: f32 = 72.0;

pub struct Boundary<'a> {
    /// The log odds that it runs along the top of each cell.
    edges: Vec<f32>,
    /// Each cell's log odds of ground before any score. `None` if ground fills the view.
    prior: Option<Vec<f32>>,
    params: &'a Params,
    cpu: Cpu,
}

impl<'a> Boundary<'a> {
    pub fn new(frame: &'a Frame, design: &DesignMatrix, expected: Option<Expectation>) -> Self {
        let (params, cpu) = (&frame.near.params, frame.near.cpu);
        let edges = dispatch!(cpu.level, _ => edges(design, params.edge_evidence));
        Self { edges, prior: expected.map(|expected| prior(frame, design, expected)), params, cpu }
    }

    /// Each cell's probability of being ground. With no `scores`, by the prior and the edges alone.
    pub fn posterior(&self, scores: Option<&[f32]>, labels: &Raster<u8>) -> Vec<f32> {
        let (params, (width, height), labels) = (*self.params, labels.size(), labels.pixels());
        let (scale, mut values) =
            (ROWS / height as f32, scores.map_or_else(|| vec![0.0; labels.len()], Vec::from));
        let labelled = |value: f32, label: u8, ground: f32, obstacle: f32| {
            pick(label == UNKNOWN, value, pick(label == GROUND, ground, obstacle))
        };
        dispatch!(self.cpu.level, simd => {
            if let Some(prior) = &self.prior {
                update2(&mut values, prior, labels, |score, prior, label| {
                    let by_all = prior + params.score_evidence * within(score, params.largest_score);
                    scale * labelled(by_all, label, params.label_evidence, -params.obstacle_evidence)
                });
                let carry = exp(-params.climb_cost * at_most(scale * width as f32 / 64.0, 4.0));
                values = forward_backward(simd, &values, &self.edges, width, carry);
            } else {
                values.iter_mut().for_each(|score| *score = sigmoid(4.0 * *score));
            }
            update(&mut values, labels, |share, label| labelled(share, label, 1.0, 0.0));
        });
        values
    }
}

fn prior(Frame { cells, near, .. }: &Frame, design: &DesignMatrix, expected: Expectation) -> Vec<f32> {
    let (params, (width, height)) = (near.params, near.labels.size());
    let (mut prior, shear, blocked) = (vec![0.0; width * height], near.shear(), blocked(&near.labels));
    dispatch!(near.cpu.level, simd => {
        if let Some(ground) = near.classes().ground.filter(|_| params.likeness_evidence > 0.0) {
            let group = [Group::of(&ground.components)];
            mahalanobis_squared(simd, &cells.planes, 0..prior.len(), &group, &mut [&mut prior]);
            prior.iter_mut().for_each(|distance| *distance = params.likeness_evidence * within(1.0 - *distance, 1.0));
        }
        if let Some(uprightness) = design.smoothed().nth(UPRIGHTNESS).filter(|_| cells.is_colour) {
            update(&mut prior, uprightness, |sum, uprightness| sum - params.upright_evidence * uprightness);
        }
        let per_row = 1.0 / expected.unit;
        for (y, row) in prior.chunks_exact_mut(width).enumerate() {
            let above_middle = expected.middle - (y as f32 + 0.5) / height as f32;
            update2(row, &shear, &blocked, |looks, shear, blocked| {
                let rise = (above_middle - shear) * per_row;
                let by_all = looks - params.rise_evidence * rise - params.blocked_evidence * blocked;
                pick(rise < params.ceiling, by_all, -params.label_evidence)
            });
        }
    });
    prior
}

/// For each column, the share of the fifth of the image around it in which the farthest label is an obstacle.
fn blocked(labels: &Raster<u8>) -> Vec<f32> {
    let (width, mut farthest) = (labels.width(), vec![UNKNOWN; labels.width()]);
    for row in labels.pixels().chunks_exact(width) {
        update(&mut farthest, row, |found, label| pick(found == UNKNOWN, label, found));
    }
    let reach = width / 10;
    let share = |x: usize| {
        let around = &farthest[x.saturating_sub(reach)..(x + reach + 1).min(width)];
        around.iter().filter(|&&label| label == OBSTACLE).count() as f32 / around.len() as f32
    };
    (0..width).map(share).collect()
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
