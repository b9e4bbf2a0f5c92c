use crate::{Hit, Material, Ray, Vector};

/// The shape of the ground. It is level, at z = 0, up to `x_m`.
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
}

impl Relief {
    /// The height at which things stand.
    pub(crate) fn height_m(&self, at_x_m: f32) -> f32 {
        match *self {
            Self::Ramp { x_m, length_m, slope_deg } => {
                (at_x_m - x_m).clamp(0.0, length_m) * slope_deg.to_radians().tan()
            }
            Self::DropOff { x_m, depth_m } if at_x_m > x_m => -depth_m,
            _ => 0.0,
        }
    }

    pub(crate) fn hit(&self, ray: &Ray) -> Option<Hit> {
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
            Self::Ramp { x_m, length_m, slope_deg } => {
                let (sin, cos) = slope_deg.to_radians().sin_cos();
                let slope = plane(Vector::x() * x_m, Vector::new(-sin, 0.0, cos), Material::Grass);
                let hits =
                    [top, slope, level(self.height_m(x_m + length_m), Material::Grass)].into_iter().flatten();
                let on_ground = |point: Vector| (point.z - self.height_m(point.x)).abs() < 0.005;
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
