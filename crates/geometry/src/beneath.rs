//! The ground's plane for a robot that stands in a [canopy](crate::canopy), or just before one.
//!
//! A search for one plane would take the canopy for the ground, or run a slope through the two.

use nalgebra::{Matrix4, Vector3, Vector4};

use crate::canopy::up_to_m;
use crate::sampled_points::{Pair, pairs, quantile};
use crate::scan::Scan;
use crate::segmentation::Setting;
use crate::{Plane, ransac};

/// A canopy is about parallel to the wheels. A steeper plane is a ramp or a bank.
const MOST_TILT_DEG: f32 = 6.0;
/// Higher than this share of the camera's height, a canopy is seen too nearly edge on to be measured.
const MOST_HEIGHT_SHARE: f32 = 0.85;
/// Across less of the view than this, a canopy is outvoted by the ground, as any obstacle is.
const LEAST_WIDTH_SHARE: f32 = 0.2;
/// The share of the readings that lie flat which the two planes must account for.
const LEAST_FITTED_SHARE: f32 = 0.6;
/// Readings must spread over more than this to overrule the tilt of the wheels.
const LEAST_SPREAD_M: f32 = 0.7;
const REFITS: usize = 5;

pub struct Beneath {
    pub plane: Plane,
    /// No ground was seen, so its height rests on the mounting alone.
    pub is_hidden: bool,
}

/// `has_floor` says whether the readings gave a plane by themselves. Only a robot that reports on its driving
/// vouches that its wheels are on the ground.
pub fn ground_beneath(scan: &Scan, setting: &Setting, has_floor: bool) -> Option<Beneath> {
    let wheels = setting.mounting.plane().filter(|_| setting.is_on_the_ground)?;
    let ((width, height), obstacle_m) = (scan.size(), setting.thresholds.obstacle_m);
    let has_reading = |sample: &usize| scan.range_m.pixels()[*sample] > 0.0;
    let lowest =
        (0..width).step_by(4).filter_map(|x| (0..height).rev().map(|y| y * width + x).find(has_reading));
    let lowest = Vec::from_iter(lowest);
    let top_among = |points: Vec<Vector3<f32>>| {
        let believable_m = obstacle_m..MOST_HEIGHT_SHARE * wheels.camera_height_m;
        let raised_m = Vec::from_iter(
            points
                .iter()
                .map(|point| wheels.height_m(point))
                .filter(|height_m| believable_m.contains(height_m)),
        );
        let is_wide = raised_m.len() as f32 >= LEAST_WIDTH_SHARE * points.len() as f32;
        quantile(raised_m, 0.5).filter(|_| is_wide)
    };
    let lowest_top_m = top_among(lowest.iter().map(|&sample| scan.point(sample)).collect());
    if has_floor && lowest_top_m.is_none() {
        return None;
    }
    let mut lying = pairs(scan);
    lying.retain(|pair| pair.range_m[0] <= scan.near_range_m && !ransac::is_upright(pair, &wheels));
    // The view may begin at the foot of the canopy's face.
    let top_m = lowest_top_m.or_else(|| top_among(lying.iter().map(|pair| pair.lower).collect()))?;
    let measured = measure(&lying, &wheels, top_m, obstacle_m);
    if measured.as_ref().is_some_and(|beneath| !beneath.is_hidden) {
        return measured;
    }

    // With no ground in view, flat ground under a mounting that is stated too high looks just like a canopy.
    let is_height_confirmed = setting
        .priors
        .usual_height_m
        .is_some_and(|usual_m| (usual_m - wheels.camera_height_m).abs() < obstacle_m / 2.0);
    let gives_way =
        2 * lowest.iter().filter(|&&sample| up_to_m(scan, setting, sample) > top_m).count() > lowest.len();
    // A canopy may be too ragged for any plane.
    let unmeasured = (!has_floor && gives_way).then_some(Beneath { plane: wheels, is_hidden: true });
    measured.filter(|_| is_height_confirmed || gives_way).or(unmeasured)
}

/// The ground's plane, if it and a canopy near `top_m` account for the readings that lie flat.
fn measure(lying: &[Pair], wheels: &Plane, top_m: f32, obstacle_m: f32) -> Option<Beneath> {
    let layers = (0..REFITS)
        .try_fold(Layers { ground: *wheels, top_m }, |layers, _| layers.refit(lying, wheels, obstacle_m))
        .filter(|layers| layers.top_m >= obstacle_m && layers.ground.tilt_deg(wheels) < MOST_TILT_DEG)?;
    let fitted = lying
        .iter()
        .map(|pair| layers.nearer(&pair.lower))
        .filter(|(_, miss_m)| miss_m.abs() < obstacle_m / 2.0);
    let (on_top, on_ground): (Vec<_>, Vec<_>) = fitted.partition(|&(is_top, _)| is_top);
    let needed = ransac::LEAST_PAIRS.max((LEAST_FITTED_SHARE * lying.len() as f32) as usize);
    (on_top.len() + on_ground.len() >= needed)
        .then_some(Beneath { plane: layers.ground, is_hidden: on_ground.len() < ransac::LEAST_PAIRS })
}

/// Two parallel planes, of which the lower passes under the wheels.
struct Layers {
    ground: Plane,
    top_m: f32,
}

impl Layers {
    /// Whether the top is the nearer to a point, and the point's height above the nearer.
    fn nearer(&self, point: &Vector3<f32>) -> (bool, f32) {
        let height_m = self.ground.height_m(point);
        let is_top = height_m > self.top_m / 2.0;
        (is_top, height_m - f32::from(is_top) * self.top_m)
    }

    /// One step of ridge regression for the tilt and the top's height, with Tukey's weights out to `reach_m`.
    fn refit(&self, pairs: &[Pair], wheels: &Plane, reach_m: f32) -> Option<Self> {
        let (mut normal, mut target, mut total) = (Matrix4::zeros(), Vector4::zeros(), 0.0);
        for Pair { lower: point, .. } in pairs {
            let (is_top, miss_m) = self.nearer(point);
            let weight = (1.0 - (miss_m / reach_m).powi(2)).max(0.0).powi(2);
            let terms = (point - wheels.down * wheels.down.dot(point)).push(f32::from(is_top));
            normal += terms * weight * terms.transpose();
            target += terms * weight * wheels.height_m(point);
            total += weight;
        }
        let ridge = Matrix4::from_diagonal(&Vector3::repeat(total * LEAST_SPREAD_M.powi(2)).push(1.0));
        let fit = (normal + ridge).try_inverse()? * (target + Vector4::w() * self.top_m);
        Some(Self { ground: Plane { down: (wheels.down + fit.xyz()).normalize(), ..*wheels }, top_m: fit.w })
    }
}
