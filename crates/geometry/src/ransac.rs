//! Finds the plane that the robot stands on by RANSAC, or says why there is none.
//!
//! On a plane, inverse depth is linear in the ray, and so is a stereo camera's noise. Fits are
//! judged by heights relative to the camera's own, so they succeed in any unit, and the height that
//! comes out then shows whether the unit was right.

use std::ops::RangeInclusive;

use farfield_parallel::at_least;
use nalgebra::{Matrix3, Vector3};

use super::{Mounting, Plane, Thresholds};
use crate::sampled_points::{self, Pair, quantile};
use crate::scan::Scan;

/// The plane only starts the surface off, so it need not be the very best.
const TRIALS: usize = 64;
const REFITS: usize = 4;
const PAIRS_A_TRIAL: usize = 192;
pub(super) const LEAST_PAIRS: usize = 16;
/// Of all the near pairs, the share that must lie on the plane.
const LEAST_SHARE: f32 = 0.04;
/// Each step up the image counts this much less, so the ledge under the robot outvotes a wider
/// view of the ground below it.
const WEIGHT_PER_RANK: f32 = 0.8;

/// With no mounting, a camera is taken to be within this tilt of looking ten degrees down.
const UNMOUNTED_TILT_DEG: f32 = 35.0;
const UNMOUNTED_HEIGHT_M: RangeInclusive<f32> = 0.1..=5.0;
const MOUNTED_TILT_DEG: f32 = 28.0;
const LIKELY_DEPTH_M: RangeInclusive<f32> = 0.1..=200.0;

pub(super) enum NoPlane {
    /// The readings are sound, and show something other than ground.
    Blocked(String),
    /// The readings show nothing.
    Unusable(String),
}

pub(super) fn floor(scan: &Scan, mounting: &Mounting, thresholds: &Thresholds) -> Result<Plane, NoPlane> {
    let all = sampled_points::pairs(scan);
    check_readings(&all).map_err(NoPlane::Unusable)?;
    let mounted = mounting.plane();
    let expected = expected(mounting);
    let max_tilt_deg = if mounted.is_some() { MOUNTED_TILT_DEG } else { UNMOUNTED_TILT_DEG };
    let level = |plane: &Plane| plane.tilt_deg(&expected) <= max_tilt_deg;
    let believable = |plane: &Plane| level(plane) && height_is_believable(plane, mounted.as_ref());
    let fit = |pairs: &[Pair], accept: &dyn Fn(&Plane) -> bool| {
        let lying: Vec<Pair> = pairs.iter().filter(|pair| !is_upright(pair, &expected)).copied().collect();
        let plane = best_plane(&lying, thresholds, accept)?;
        let support = lying.iter().filter(|pair| lies_on(pair, &plane, thresholds)).count();
        (support >= LEAST_PAIRS && support as f32 >= LEAST_SHARE * pairs.len() as f32).then_some(plane)
    };

    let near: Vec<Pair> = all.iter().filter(|p| p.range_m[1] <= scan.near_range_m).copied().collect();
    // Height is judged after the search: a search among believable heights alone would find a
    // slice of anything, and hide a wrong unit.
    let plane = fit(&near, &level);
    if let Some(plane) = plane.filter(believable) {
        return Ok(plane);
    }
    if let Some(plane) = mounted.and_then(|_| fit(&near, &believable)) {
        return Ok(plane);
    }
    let distant = plane.or_else(|| fit(&all, &level));
    let near_wall = 4 * near.len() > all.len() && is_wall(&near, &expected);
    Err(match distant {
        Some(plane) if !believable(&plane) => wrong_height(&plane, mounted.as_ref()),
        _ if near_wall || (distant.is_none() && is_wall(&all, &expected)) => NoPlane::Blocked(format!(
            "no believable ground plane: what fills the view is not within {max_tilt_deg} degrees of level; \
             a camera that looks steeply down needs its mounting"
        )),
        Some(_) => NoPlane::Unusable(format!(
            "no believable ground plane within the near range of {} m; check the range image's unit and scale",
            scan.near_range_m
        )),
        None => NoPlane::Unusable(format!(
            "no believable ground plane: too few readings lie on any plane within {max_tilt_deg} degrees of level"
        )),
    })
}

/// Where the ground should be, before any reading is looked at.
pub(super) fn expected(mounting: &Mounting) -> Plane {
    mounting.plane().unwrap_or(Plane::from_pose(1.0, 10.0, 0.0))
}

fn check_readings(pairs: &[Pair]) -> Result<(), String> {
    let depths_m = || pairs.iter().map(|pair| pair.range_m[0]).collect();
    let (Some(nearest_m), Some(furthest_m)) = (quantile(depths_m(), 0.1), quantile(depths_m(), 0.9)) else {
        return Err("no believable ground plane: there are no range readings, or only specks".into());
    };
    if pairs.len() < LEAST_PAIRS {
        Err("no believable ground plane: the range readings are only specks".into())
    } else if nearest_m > *LIKELY_DEPTH_M.end() || furthest_m < *LIKELY_DEPTH_M.start() {
        Err(format!(
            "range seems to be in the wrong unit, such as millimetres: it runs from {nearest_m} to {furthest_m} m; check its scale"
        ))
    } else {
        Ok(())
    }
}

fn height_is_believable(plane: &Plane, mounted: Option<&Plane>) -> bool {
    mounted.map_or(UNMOUNTED_HEIGHT_M.contains(&plane.camera_height_m), |mounted| {
        // A ramp that starts two camera heights ahead passes this much further from the camera.
        let slack = 0.25 + 2.0 * plane.tilt_deg(mounted).to_radians().sin();
        (plane.camera_height_m / mounted.camera_height_m - 1.0).abs() <= slack.min(0.75)
    })
}

fn wrong_height(plane: &Plane, mounted: Option<&Plane>) -> NoPlane {
    let found_m = plane.camera_height_m;
    let expected = mounted
        .map_or(format!("{} to {} m", UNMOUNTED_HEIGHT_M.start(), UNMOUNTED_HEIGHT_M.end()), |mounted| {
            format!("the mounting's {} m", mounted.camera_height_m)
        });
    let reason = format!(
        "no believable ground plane: it lies {found_m:.3} m below the camera, not {expected}; \
         depth may be in the wrong unit, so check its scale"
    );
    // No two units are this close, so it is the foot of a drop or the top of an obstacle.
    match mounted.map(|mounted| found_m / mounted.camera_height_m) {
        Some(0.33..3.0) => NoPlane::Blocked(reason),
        _ => NoPlane::Unusable(reason),
    }
}

pub(super) fn is_upright(pair: &Pair, level: &Plane) -> bool {
    let step = pair.upper - pair.lower;
    2.0 * step.dot(&level.down).powi(2) > step.norm_squared()
}

/// By depth rather than by slope, which noise would hide on a wall that is close.
fn is_wall(pairs: &[Pair], level: &Plane) -> bool {
    let sheer =
        |pair: &&Pair| is_upright(pair, level) || (pair.range_m[1] / pair.range_m[0] - 1.0).abs() < 0.05;
    pairs.len() >= LEAST_PAIRS && 2 * pairs.iter().filter(sheer).count() > pairs.len()
}

/// How far from the plane a reading may lie and still count for it.
fn tolerance_m(plane: &Plane, thresholds: &Thresholds) -> f32 {
    (0.7 * thresholds.ground_m).min(0.12 * plane.camera_height_m).max(0.03 * plane.camera_height_m)
}

fn miss_m(pair: &Pair, plane: &Plane) -> f32 {
    at_least(plane.height_m(&pair.lower).abs(), plane.height_m(&pair.upper).abs())
}

fn lies_on(pair: &Pair, plane: &Plane, thresholds: &Thresholds) -> bool {
    miss_m(pair, plane) < tolerance_m(plane, thresholds)
}

/// The acceptable plane that the most pairs lie on, by seeded RANSAC and then least squares.
fn best_plane(pairs: &[Pair], thresholds: &Thresholds, accept: &dyn Fn(&Plane) -> bool) -> Option<Plane> {
    if pairs.len() < LEAST_PAIRS {
        return None;
    }
    let jury = Jury::of(pairs);
    let mut random = fastrand::Rng::with_seed(0);
    let trials = (0..TRIALS).filter_map(|trial| {
        // Some trials draw from the bottom of the image alone, however little of it is ground.
        let among = (pairs.len() >> (trial % 4)).max(LEAST_PAIRS) as u32;
        let [a, b, c] = [(); 3].map(|()| &pairs[random.u32(..among) as usize]);
        let gradient = Matrix3::from_columns(&[a.lower, b.upper, c.lower]).transpose().try_inverse()?;
        Some(Plane::from_gradient(gradient.column_sum())).filter(accept)
    });
    let scored = trials.map(|plane| (jury.score(&plane, tolerance_m(&plane, thresholds)), plane));
    let (_, mut plane) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    // This also unmasks a level slice through a wall, which it turns into the wall.
    for left in (0..REFITS).rev() {
        // The early steps need only come close.
        let stride = if left == 0 { 1 } else { pairs.len().div_ceil(PAIRS_A_TRIAL) };
        plane = refit(pairs, stride, &plane, thresholds).filter(accept)?;
    }
    Some(plane)
}

/// The pairs that judge each trial, laid out for vectors.
struct Jury {
    /// Of the lower and of the upper readings, along each axis.
    points: [[[f32; PAIRS_A_TRIAL]; 3]; 2],
    weights: [f32; PAIRS_A_TRIAL],
}

impl Jury {
    fn of(pairs: &[Pair]) -> Self {
        let mut jury = Self { points: [[[0.0; PAIRS_A_TRIAL]; 3]; 2], weights: [0.0; PAIRS_A_TRIAL] };
        for (n, pair) in pairs.iter().step_by(pairs.len().div_ceil(PAIRS_A_TRIAL)).enumerate() {
            for (axes, point) in jury.points.iter_mut().zip([pair.lower, pair.upper]) {
                axes.iter_mut().zip(&point).for_each(|(axis, &along)| axis[n] = along);
            }
            jury.weights[n] = WEIGHT_PER_RANK.powi(pair.rank as i32);
        }
        jury
    }

    fn score(&self, plane: &Plane, tolerance_m: f32) -> f32 {
        let (mut votes, per_m) = (self.weights, tolerance_m.recip());
        for (n, vote) in votes.iter_mut().enumerate() {
            let off_m =
                |[x, y, z]: &[[f32; PAIRS_A_TRIAL]; 3]| plane.height_m(&Vector3::new(x[n], y[n], z[n])).abs();
            *vote *= at_least(1.0 - at_least(off_m(&self.points[0]), off_m(&self.points[1])) * per_m, 0.0);
        }
        let add = |sums: [f32; 8], votes: &[f32; 8]| std::array::from_fn(|lane| sums[lane] + votes[lane]);
        votes.as_chunks().0.iter().fold([0.0; 8], add).iter().sum()
    }
}

/// One step of least squares, with Tukey's weights. What lies nearest counts the most.
fn refit(pairs: &[Pair], stride: usize, plane: &Plane, thresholds: &Thresholds) -> Option<Plane> {
    let (mut normal, mut target) = (Matrix3::<f64>::zeros(), Vector3::<f64>::zeros());
    let tolerance_m = tolerance_m(plane, thresholds);
    for pair in pairs.iter().step_by(stride) {
        let reach_m = 2.0 * tolerance_m + thresholds.widening_per_m * pair.range_m[0];
        let closeness = 1.0 - (miss_m(pair, plane) / reach_m).powi(2);
        if closeness > 0.0 {
            let away = 0.2 * pair.range_m[0] / plane.camera_height_m;
            let weight = f64::from(closeness * closeness / (1.0 + away * away));
            for (point, range_m) in [pair.lower, pair.upper].into_iter().zip(pair.range_m) {
                let ray = (point / range_m).cast::<f64>();
                normal += ray * weight * ray.transpose();
                target += ray * (weight * f64::from(range_m.recip()));
            }
        }
    }
    Some(Plane::from_gradient((normal.try_inverse()? * target).cast()))
}
