use farfield_parallel::Cpu;
use farfield_raster::Raster;

use super::*;
use crate::kind::STEP;
use crate::placed::Placed;
use crate::scan::Scan;
use crate::{Thresholds, polar};

/// One column at a time, and one reading at a time.
fn plain(sorted: &Sorted, slope_costs: &[i8]) -> (Vec<i8>, Vec<bool>) {
    let Sorted {
        scan, placed: Placed { distance_m, z_m, step_m, cells, viewpoint_m, .. }, thresholds, ..
    } = sorted;
    let ((width, height), kinds, near_m) = (scan.size(), sorted.kinds.pixels(), scan.near_range_m);
    let rings =
        |a_m: f32, b_m: f32| [a_m.min(b_m), a_m.max(b_m)].map(|at_m| (polar::ring(at_m) + 0.5) as u32);
    let is_above = |near: usize, far: usize, share: f32| {
        let slope = (z_m[far] - z_m[near]) / (distance_m[far] - distance_m[near]);
        viewpoint_m.z - z_m[near] + slope * distance_m[near] > share * sorted.height_m
    };
    let (mut votes, mut is_accounted_for) = (Votes::new(slope_costs.len()), vec![false; BEARINGS]);
    for x in (0..width).step_by(scan.column_step()) {
        let mut last = None::<usize>;
        for at in (0..height).rev().map(|y| y * width + x).filter(|&at| cells[at] != NOWHERE) {
            let (cell, kind, far_m, range_m) =
                (cells[at], kinds[at], distance_m[at], scan.range_m.pixels()[at]);
            let (is_far, ground_m) = (range_m > near_m, thresholds.ground_at(range_m));
            let is_lying = matches!(kind, LEVEL | ROUGH | STEEP | BANK | CROSSABLE | YIELDING);
            is_accounted_for[cell as usize % BEARINGS] |=
                matches!(kind, RAISED | YIELDING) || is_lying && range_m > 0.6 * near_m;
            if !(is_lying || is_far && kind == UNKNOWN && sorted.heights_m[at].abs() < ground_m) {
                last = last.filter(|_| kind == UNKNOWN && !is_far);
                continue;
            }
            let (under, short_m) = (at + FLYING_ROWS * width, SHORT_GAP_M + SHORT_GAP_PER_M * far_m * far_m);
            if kinds.get(under).is_some_and(|kind| kind & MEASURED != 0)
                && far_m - distance_m[under] > short_m + scan.quantum.at(far_m)
                && !is_above(under, at, FLYING)
            {
                votes.hide(cell, rings(distance_m[under], far_m));
            }
            let before = std::mem::replace(&mut last, (!is_far).then_some(at)).filter(|&before| {
                let (gap_m, missing) = ((far_m - distance_m[before]).abs(), (before - at) / width - 1);
                gap_m < SHORT_GAP_M + scan.quantum.at(far_m)
                    || missing as f32 <= MOST_MISSING && (gap_m < short_m || is_above(before, at, IN_VIEW))
            });
            let bump = (step_m[at] - ground_m) / (thresholds.step_at(range_m) - ground_m);
            let cost = match kind {
                ROUGH | BANK => cost::ROUGH as u32,
                YIELDING => cost::YIELDING as u32,
                _ => (49.0 * bump.min(1.0)) as u32,
            };
            let shown = before.map(|before| rings(distance_m[before], far_m * (near_m / range_m).min(1.0)));
            if kind == CROSSABLE {
                votes.show(cell, [0, 1].map(|n| cell / BEARINGS as u32 + n), 0);
            } else if let Some(rings) = shown.filter(|[first, end]| first != end) {
                votes.show(cell, rings, cost);
            }
        }
    }
    (votes.costs(slope_costs), is_accounted_for)
}

#[test]
fn free_ground_matches_a_plain_walk_at_each_level() {
    let mut random = fastrand::Rng::with_seed(1);
    for size in [(1, 30), (16, 40), (45, 61), (200, 50)] {
        let (mut scan, placed) = Scan::of_rough_ground(size, &mut random);
        let odd = [ROUGH, STEEP, BANK, CROSSABLE, YIELDING, RAISED, STEP, UNKNOWN, UNKNOWN];
        let kinds: Raster<u8> =
            scan.range_m.map(|range_m| match range_m > 0.0 && range_m <= scan.near_range_m {
                true => odd.get(random.usize(..50)).copied().unwrap_or(LEVEL),
                false => UNKNOWN,
            });
        let (slope_costs, thresholds) = (vec![3; 80 * BEARINGS], &Thresholds::default());
        for (name, cpu) in Cpu::levels() {
            scan.cpu = cpu;
            let sorted = Sorted {
                scan: &scan,
                placed: &placed,
                kinds: &kinds,
                heights_m: &placed.z_m,
                thresholds,
                height_m: 1.0,
            };
            let found = sorted.free_ground(&slope_costs);
            assert!(found.0.contains(&3) && found == plain(&sorted, &slope_costs), "{name} at {size:?}");
        }
    }
}
