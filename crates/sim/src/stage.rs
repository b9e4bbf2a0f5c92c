//! Casts rays a bundle at a time, so that each meets only the few things near its bundle.

use crate::noise::Noise;
use crate::{Hit, Ray, Thing, Vector, World};

/// A world with its things put on the ground.
pub struct Stage<'a> {
    world: &'a World,
    things: Vec<Placed>,
}

#[derive(Clone, Copy)]
pub struct Placed {
    thing: Thing,
    radius_m: f32,
    /// Its place in the world's list. Of two things at one distance, the first is seen.
    order: usize,
}

impl Placed {
    /// Most rays are turned away by the thing's sphere, which is far cheaper than its shape.
    #[inline]
    pub fn hit(&self, ray: &Ray, noise: &Noise) -> Option<Hit> {
        let aside = (self.thing.centre - ray.origin).cross(&ray.direction);
        if aside.norm_squared() > self.radius_m * self.radius_m { None } else { self.thing.hit(ray, noise) }
    }
}

impl<'a> Stage<'a> {
    pub fn new(world: &'a World) -> Self {
        // The spare centimetre covers rounding.
        let place =
            |(order, thing): (usize, Thing)| Placed { thing, radius_m: thing.radius_m() + 0.01, order };
        Self {
            world,
            things: world.things.iter().map(|thing| thing.on(&world.relief)).enumerate().map(place).collect(),
        }
    }

    /// What each ray meets first. The rays start at one place, and are quickest if they stay close.
    pub fn cast(&self, rays: &[Ray]) -> Vec<Option<Hit>> {
        let Some(axis) = rays.get(rays.len() / 2) else { return Vec::new() };
        let least_cos = rays.iter().map(|ray| ray.direction.dot(&axis.direction)).fold(1.0, f32::min);
        let least_m = |placed: &Placed| (placed.thing.centre - axis.origin).norm() - placed.radius_m;
        let mut near: Vec<_> =
            self.along(axis, 0.0, least_cos).into_iter().map(|placed| (least_m(placed), placed)).collect();
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut hits = self.world.relief.hits(rays);
        for (ray, nearest) in rays.iter().zip(&mut hits) {
            let mut best = (nearest.map_or(f32::INFINITY, |hit| hit.distance_m), usize::MAX);
            for &(least_m, placed) in &near {
                if least_m > best.0 {
                    break;
                }
                if let Some(hit) = placed.hit(ray, &self.world.noise)
                    && (hit.distance_m, placed.order) < best
                {
                    (best, *nearest) = ((hit.distance_m, placed.order), Some(hit));
                }
            }
        }
        hits
    }

    /// The things that may shade any of `points` from the sun.
    pub fn shading(&self, mut points: impl Iterator<Item = Vector>, sun: Vector) -> Vec<&Placed> {
        let Some(origin) = points.next() else { return Vec::new() };
        let spread_m = points.map(|point| (point - origin).norm_squared()).fold(0.0, f32::max).sqrt();
        self.along(&Ray { origin, direction: sun }, spread_m, 1.0)
    }

    /// The things that may touch a cone about `axis`, `radius_m` wide at its start, and with a half
    /// angle whose cosine is `cos`.
    fn along(&self, axis: &Ray, radius_m: f32, cos: f32) -> Vec<&Placed> {
        // A little wider, since a cosine near 1 is coarsely rounded.
        let cos = (cos - 1e-6).max(1e-3);
        let (secant, tan) = (cos.recip(), (1.0 - cos * cos).sqrt() / cos);
        let touches = |placed: &&Placed| {
            let offset = placed.thing.centre - axis.origin;
            let distance_m = offset.dot(&axis.direction).max(0.0);
            (offset - axis.direction * distance_m).norm_squared()
                < ((placed.radius_m + radius_m) * secant + tan * distance_m).powi(2)
        };
        self.things.iter().filter(touches).collect()
    }
}
