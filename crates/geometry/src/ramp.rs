//! Finds ground that leaves the plane: a gentle slope that meets it without a step.

use farfield_parallel::Cpu;

use super::ground::{Ground, Ramp};
use super::ransac::{LEAST_PAIRS, best_plane, lies_on};
use super::sampled_points::{Pair, SampledPoints, quantile};
use super::{Params, Plane, Thresholds};

/// Of the gentle slopes where a ramp would be, this share must lie on it.
const LEAST_SHARE: f32 = 0.5;

pub(super) fn find(
    sampled: &SampledPoints,
    ground: &Ground,
    thresholds: &Thresholds,
    params: &Params,
    cpu: Cpu,
) -> Option<Ramp> {
    let floor = &ground.plane;
    // A slope that falls away matters wherever the plane would have been in range.
    let in_range = |pair: &&Pair| {
        let descent = floor.down.dot(&pair.lower) / pair.lower.z;
        pair.lower.z <= sampled.near_range_m || descent * sampled.near_range_m >= floor.camera_height_m
    };
    let steepest = (params.max_ramp_deg + 10.0).to_radians().sin();
    let gentle = |pair: &&Pair| {
        let step = pair.upper - pair.lower;
        step.dot(&floor.down).abs() < steepest * step.norm()
    };
    let pairs = sampled.pairs.iter().filter(in_range).filter(gentle);
    let (on_floor, off_floor): (Vec<Pair>, Vec<Pair>) =
        pairs.partition(|pair| lies_on(pair, floor, thresholds));

    // A bank beside the path is no ramp, so the slope must be mostly ahead.
    let drivable = |plane: &Plane| {
        let sideways = plane.down.dot(&ground.left).abs();
        plane.tilt_deg(floor) <= params.max_ramp_deg && sideways < plane.down.dot(&ground.ahead).abs()
    };
    let plane = best_plane(&off_floor, 1.0, thresholds, &drivable, cpu)?;
    let on_ramp: Vec<&Pair> = off_floor.iter().filter(|pair| lies_on(pair, &plane, thresholds)).collect();
    let rises = quantile(on_ramp.iter().map(|pair| floor.height_m(&pair.upper)).collect(), 0.5)? > 0.0;
    let sign = if rises { 1.0 } else { -1.0 };

    let upright = plane.down.dot(&floor.down);
    let mut ramp = Ramp {
        slope: [ground.ahead, ground.left].map(|axis| plane.down.dot(&axis) / upright),
        rise_at_camera_m: floor.camera_height_m - plane.camera_height_m / upright,
        rise_m: if rises { [0.0, f32::MAX] } else { [f32::MIN, 0.0] },
        left_m: [f32::MIN, f32::MAX],
    };

    // It is as wide as the gap in the level ground beside it.
    let left_m = |pair: &Pair| ground.place(&pair.lower)[1];
    let middle_m = quantile(on_ramp.iter().map(|pair| left_m(pair)).collect(), 0.5)?;
    let beside =
        on_floor.iter().filter(|pair| ramp.rise_m(ground.place(&pair.lower)).abs() > thresholds.obstacle_m);
    let (right, left): (Vec<f32>, Vec<f32>) = beside.map(left_m).partition(|&left_m| left_m < middle_m);
    let [right_m, left_edge_m] =
        [right.into_iter().fold(f32::MIN, f32::max), left.into_iter().fold(f32::MAX, f32::min)];
    let on_ramp = on_ramp.into_iter().filter(|pair| (right_m..left_edge_m).contains(&left_m(pair)));
    ramp.left_m = [right_m, left_edge_m];

    // It is as long as it can be followed from the plane without a step.
    let mut stretches: Vec<([f32; 2], f32)> = on_ramp
        .map(|pair| {
            let [a, b] = [pair.lower, pair.upper].map(|point| sign * floor.height_m(&point));
            ([a.min(b), a.max(b)], pair.upper.z)
        })
        .collect();
    stretches.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    let (mut end_m, mut reach_m, mut support) = (0.0_f32, 0.0_f32, 0);
    for ([from_m, to_m], range_m) in stretches {
        if from_m > end_m + thresholds.ground_m {
            break;
        }
        (end_m, reach_m, support) = (end_m.max(to_m), reach_m.max(range_m), support + 1);
    }
    if reach_m < 0.9 * sampled.near_range_m {
        ramp.rise_m = ramp.rise_m.map(|rise_m| rise_m.clamp(-end_m, end_m));
    }

    // A slanting slice through undergrowth also passes those tests, but most of what is there misses it.
    let covered = off_floor.iter().filter(|pair| {
        let rise_m = ramp.rise_m(ground.place(&pair.lower)).abs();
        rise_m > thresholds.ground_m && rise_m < end_m
    });
    let hits: Vec<bool> = covered.map(|pair| lies_on(pair, &plane, thresholds)).collect();
    let is_smooth = hits.iter().filter(|&&hit| hit).count() as f32 >= LEAST_SHARE * hits.len() as f32;
    (is_smooth && support >= 2 * LEAST_PAIRS && end_m > thresholds.ground_at(reach_m)).then_some(ramp)
}
