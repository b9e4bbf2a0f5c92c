use nalgebra::Rotation3;

use crate::{Hills, Hit, Material, Ray, Vector};

/// The shape of the ground. Those with an `x_m` are level, at z = 0, up to there.
#[derive(Clone, Copy, Debug)]
pub enum Relief {
    Level,
    /// A slope, up or down, and then level ground again.
    Ramp {
        x_m: f32,
        length_m: f32,
        slope_deg: f32,
    },
    /// A pit across the middle of the trail.
    Hole {
        x_m: f32,
        length_m: f32,
        width_m: f32,
        depth_m: f32,
    },
    DropOff {
        x_m: f32,
        depth_m: f32,
    },
    /// See [`Self::rolling`].
    Rolling(Hills),
}

impl Relief {
    /// Crests, dips and side slopes, with crests about `wavelength_m` apart. Slopes reach
    /// `steepest_deg` in a few places, and are typically under half of that.
    ///
    /// A robot tilts with this ground. On the other kinds it stays level.
    pub fn rolling(seed: u64, steepest_deg: f32, wavelength_m: f32) -> Self {
        Self::Rolling(Hills::new(seed, steepest_deg, wavelength_m))
    }

    /// The true height of the ground.
    pub fn height_m(&self, at_x_m: f32, at_y_m: f32) -> f32 {
        match *self {
            Self::Hole { x_m, length_m, width_m, depth_m }
                if (x_m..=x_m + length_m).contains(&at_x_m) && at_y_m.abs() <= width_m / 2.0 =>
            {
                -depth_m
            }
            _ => self.standing_m(at_x_m, at_y_m),
        }
    }

    /// The height at which things stand. They bridge a hole.
    pub(crate) fn standing_m(&self, at_x_m: f32, at_y_m: f32) -> f32 {
        match *self {
            Self::Rolling(hills) => hills.at(Vector::new(at_x_m, at_y_m, 0.0)).0,
            Self::Ramp { x_m, length_m, slope_deg } => {
                (at_x_m - x_m).clamp(0.0, length_m) * slope_deg.to_radians().tan()
            }
            Self::DropOff { x_m, depth_m } if at_x_m > x_m => -depth_m,
            _ => 0.0,
        }
    }

    /// The axes of a robot that stands here, and faces `heading_deg` as seen from above.
    pub(crate) fn attitude(&self, x_m: f32, y_m: f32, heading_deg: f32) -> Rotation3<f32> {
        let up = match self {
            Self::Rolling(hills) => hills.at(Vector::new(x_m, y_m, 0.0)).1,
            _ => Vector::z(),
        };
        let (sin, cos) = heading_deg.to_radians().sin_cos();
        let forward = Vector::new(-sin, cos, 0.0).cross(&up).normalize();
        Rotation3::from_basis_unchecked(&[forward, up.cross(&forward), up])
    }

    pub(crate) fn hits(&self, rays: &[Ray]) -> Vec<Option<Hit>> {
        match self {
            Self::Rolling(hills) => hills.hits(rays),
            _ => rays.iter().map(|ray| self.hit(ray)).collect(),
        }
    }

    fn hit(&self, ray: &Ray) -> Option<Hit> {
        let plane = |through: Vector, normal: Vector, material| {
            let closing = -ray.direction.dot(&normal);
            let distance_m = (ray.origin - through).dot(&normal) / closing;
            (closing > 1e-4 && distance_m > 0.0).then_some(Hit { distance_m, normal, material })
        };
        let level = |z_m: f32, material| plane(Vector::z() * z_m, Vector::z(), material);
        let nearest = |a: Hit, b: Hit| if a.distance_m < b.distance_m { a } else { b };
        let top = level(0.0, Material::Grass);
        match *self {
            Self::Level => top,
            Self::Rolling(hills) => hills.hits(&[*ray])[0],
            Self::Ramp { x_m, length_m, slope_deg } => {
                let (sin, cos) = slope_deg.to_radians().sin_cos();
                let slope = plane(Vector::x() * x_m, Vector::new(-sin, 0.0, cos), Material::Grass);
                let hits = [top, slope, level(self.height_m(x_m + length_m, 0.0), Material::Grass)]
                    .into_iter()
                    .flatten();
                let on_ground = |point: Vector| (point.z - self.height_m(point.x, point.y)).abs() < 0.005;
                hits.filter(|hit| on_ground(ray.at(hit.distance_m))).reduce(nearest)
            }
            Self::DropOff { x_m, depth_m } if ray.at(top?.distance_m).x > x_m => {
                level(-depth_m, Material::Pit)
            }
            Self::DropOff { .. } => top,
            Self::Hole { x_m, length_m, width_m, depth_m } => {
                let mouth = ray.at(top?.distance_m);
                if mouth.x < x_m || mouth.x > x_m + length_m || mouth.y.abs() > width_m / 2.0 {
                    return top;
                }
                let side = Vector::y() * ray.direction.y.signum();
                let far_wall = plane(Vector::x() * (x_m + length_m), -Vector::x(), Material::Pit);
                let walls = [
                    far_wall,
                    plane(side * width_m / 2.0, -side, Material::Pit),
                    level(-depth_m, Material::Pit),
                ];
                walls.into_iter().flatten().reduce(nearest)
            }
        }
    }
}
