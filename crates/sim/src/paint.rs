//! The colours of things, in linear light.

use farfield_raster::{GROUND, OBSTACLE, UNKNOWN};

use crate::noise::Noise;
use crate::{Hit, Ray, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Material {
    Sky,
    /// The meadow, and the trail through it.
    Grass,
    TallGrass,
    Mud,
    Shrub,
    Bark,
    Bale,
    Stone,
    /// An obstacle painted exactly as the ground is.
    Turf,
    /// The inside of a hole, or the ground below a drop-off.
    Pit,
    /// The robot itself, as its LiDAR sees it.
    Body,
}

impl Material {
    pub fn truth(self) -> u8 {
        match self {
            Self::Sky | Self::Body => UNKNOWN,
            Self::Grass | Self::TallGrass | Self::Mud => GROUND,
            _ => OBSTACLE,
        }
    }

    /// The share of its speed that a vehicle loses in it.
    pub fn difficulty(self) -> f32 {
        match self {
            Self::Mud => 0.75,
            Self::TallGrass => 0.1,
            _ => 0.0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Light {
    /// 1 is well exposed.
    pub exposure: f32,
    /// From -1, a blue cast, to 1, evening.
    pub warmth: f32,
    /// Where the sun is, to the left of the trail's direction.
    pub sun_bearing_deg: f32,
}

impl Default for Light {
    fn default() -> Self {
        Self { exposure: 1.0, warmth: 0.0, sun_bearing_deg: 125.0 }
    }
}

const HAZE: Vector = Vector::new(0.62, 0.72, 0.84);
const SKYLIGHT: Vector = Vector::new(0.42, 0.48, 0.6);
const SUNLIGHT: Vector = Vector::new(1.2, 1.1, 0.9);

impl Light {
    pub(crate) fn sun(&self) -> Vector {
        let (sin, cos) = self.sun_bearing_deg.to_radians().sin_cos();
        Vector::new(cos, sin, 0.95).normalize()
    }

    /// What a sensor records of this much light.
    pub(crate) fn expose(&self, colour: Vector) -> Vector {
        let cast = Vector::new(1.0 + 0.25 * self.warmth, 1.0, 1.0 - 0.3 * self.warmth);
        (colour.component_mul(&cast) * self.exposure).map(|level| 255.0 * level.max(0.0).sqrt())
    }
}

fn step(from: f32, to: f32, at: f32) -> f32 {
    let share = ((at - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

pub(crate) fn sky(ray: &Ray, noise: &Noise) -> Vector {
    let up = ray.direction.z.max(0.0);
    let overhead = ray.direction.xy().push(0.0) / (up + 0.12);
    let [banks, puffs, wisps] = noise.at([overhead * 1.1, overhead * 3.1, overhead * 8.3]);
    let cloud = 0.55 * banks + 0.28 * puffs + 0.12 * wisps;
    let clear = HAZE.lerp(&Vector::new(0.13, 0.3, 0.72), step(-0.15, 0.5, up));
    clear.lerp(&Vector::repeat(0.88), step(0.0, 0.45, cloud) * step(0.0, 0.12, up))
}

/// `sunshine` is the sun's share of its full strength on this surface.
pub(crate) fn surface(ray: &Ray, hit: &Hit, sunshine: f32, pixel_rad: f32, noise: &Noise) -> Vector {
    let point = ray.at(hit.distance_m);
    let slant = ray.direction.dot(&hit.normal).abs().max(0.02);
    let pixel_m = hit.distance_m * pixel_rad / slant.sqrt();
    let grainy = |colour: [f32; 3], stretch_z: f32, size_m: f32, contrast: f32| {
        let point = Vector::new(point.x, point.y, point.z * stretch_z);
        Vector::from(colour) * (contrast * noise.grain(point, size_m, pixel_m)).exp()
    };
    let albedo = match hit.material {
        Material::Grass | Material::Turf | Material::Sky => meadow(point, pixel_m, noise),
        Material::TallGrass => grainy([0.2, 0.26, 0.06], 0.12, 0.1, 0.4),
        Material::Mud => grainy([0.085, 0.052, 0.03], 1.0, 0.9, 0.16),
        Material::Shrub => grainy([0.035 + 0.018 * noise.at([point / 5.0])[0], 0.075, 0.022], 1.0, 0.7, 0.6),
        Material::Bark => grainy([0.08, 0.055, 0.035], 0.2, 0.15, 0.4),
        Material::Bale => grainy([0.62, 0.42, 0.1], 3.0, 0.35, 0.24),
        Material::Stone | Material::Body => grainy([0.3, 0.29, 0.28], 1.5, 0.6, 0.28),
        Material::Pit => grainy([0.11, 0.075, 0.045], 1.0, 0.4, 0.35),
    };
    let light = SKYLIGHT * (0.8 + 0.2 * hit.normal.z) + SUNLIGHT * sunshine;
    HAZE.lerp(&albedo.component_mul(&light), (-hit.distance_m / 1400.0).exp())
}

fn meadow(point: Vector, pixel_m: f32, noise: &Noise) -> Vector {
    let grain = noise.grain(point, 0.5, pixel_m);
    let [patches, tufts] = noise.at([point / 7.0, point / 1.7]);
    let dryness = 0.6 * patches + 0.4 * tufts + 0.15 * grain;
    let grass = Vector::new(0.1, 0.19, 0.04).lerp(&Vector::new(0.2, 0.235, 0.065), step(-0.6, 0.7, dryness));
    // Two ruts, with a thin line of grass between them.
    let off_trail_m = (point.y - 0.7 * (point.x / 13.0).sin()).abs();
    let worn = 1.0 - step(0.3, 0.7, (off_trail_m - 0.62).abs() + 0.13 * grain + 0.2 * dryness);
    grass.lerp(&Vector::new(0.29, 0.235, 0.165), worn) * ((0.27 - 0.1 * worn) * grain).exp()
}
