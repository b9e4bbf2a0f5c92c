use crate::noise::Noise;
use crate::{Hit, Material, Ray, Relief, Vector};

/// The share of its radius that a bush's outline lacks, on average.
const BUSH_RAGGEDNESS: f32 = 0.13;

/// Something that stands on the ground.
#[derive(Clone, Copy, Debug)]
pub struct Thing {
    shape: Shape,
    pub(crate) centre: Vector,
    half_size: Vector,
    pub(crate) material: Material,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Block,
    /// An upright cylinder.
    Drum,
    /// An ellipsoid with a ragged outline.
    Bush,
}

impl Thing {
    pub const BALE_RADIUS_M: f32 = 0.8;

    fn standing(shape: Shape, material: Material, [x_m, y_m]: [f32; 2], size_m: [f32; 3]) -> Self {
        let half_size = Vector::from(size_m) / 2.0;
        Self { shape, centre: Vector::new(x_m, y_m, half_size.z), half_size, material }
    }

    /// A round hay bale on its end, 1.3 m tall, with its middle at this place.
    pub fn bale(x_m: f32, y_m: f32) -> Self {
        let across_m = 2.0 * Self::BALE_RADIUS_M;
        Self::standing(Shape::Drum, Material::Bale, [x_m, y_m], [across_m, across_m, 1.3])
    }

    pub fn shrub(x_m: f32, y_m: f32, height_m: f32) -> Self {
        let size_m = [1.4 * height_m, 1.5 * height_m, 1.6 * height_m];
        Self::standing(Shape::Bush, Material::Shrub, [x_m, y_m], size_m).raised(-0.6 * height_m)
    }

    /// A trunk and a crown.
    pub fn tree(x_m: f32, y_m: f32, height_m: f32) -> [Self; 2] {
        let part = |shape, material, size: [f32; 3]| {
            Self::standing(shape, material, [x_m, y_m], size.map(|share| share * height_m))
        };
        let crown = part(Shape::Bush, Material::Shrub, [0.7, 0.7, 0.8]).raised(0.2 * height_m);
        [part(Shape::Drum, Material::Bark, [0.06, 0.06, 0.4]), crown]
    }

    /// A box with its near face at `x_m`, and its size along x, y and z.
    pub fn block(material: Material, x_m: f32, y_m: f32, size_m: [f32; 3]) -> Self {
        Self::standing(Shape::Block, material, [x_m + size_m[0] / 2.0, y_m], size_m)
    }

    /// Across the trail, and too wide and tall to see past.
    pub fn wall(x_m: f32) -> Self {
        Self::block(Material::Stone, x_m, 0.0, [0.5, 200.0, 40.0])
    }

    /// A patch 3 m wide and 0.6 m tall, which geometry takes for an obstacle.
    pub fn tall_grass(x_m: f32, y_m: f32) -> Self {
        Self::block(Material::TallGrass, x_m, y_m, [1.5, 3.0, 0.6])
    }

    pub fn raised(mut self, by_m: f32) -> Self {
        self.centre.z += by_m;
        self
    }

    /// Lifted to the ground's height. On hills its foot goes into the ground, so that no side floats.
    pub(crate) fn on(mut self, relief: &Relief) -> Self {
        if let Relief::Rolling(hills) = relief
            && self.centre.z == self.half_size.z
        {
            let sunk_m = hills.steepest * self.half_size.xy().norm();
            self.half_size.z += sunk_m / 2.0;
            self.centre.z -= sunk_m / 2.0;
        }
        self.raised(relief.standing_m(self.centre.x, self.centre.y))
    }

    /// Whether a vehicle can drive through it.
    pub(crate) fn gives_way(&self) -> bool {
        self.material == Material::TallGrass
    }

    /// Whether a place is within the box around it, seen from above.
    pub(crate) fn is_over(&self, place_m: [f32; 2]) -> bool {
        (0..2).all(|axis| (place_m[axis] - self.centre[axis]).abs() < self.half_size[axis])
    }

    /// The radius of the circle that it fills, seen from above.
    pub(crate) fn footprint_m(&self) -> f32 {
        match self.shape {
            Shape::Block => self.half_size.xy().norm(),
            Shape::Drum => self.half_size.x,
            Shape::Bush => (1.0 - BUSH_RAGGEDNESS) * self.half_size.y,
        }
    }

    /// Of a sphere that holds all of it.
    pub(crate) fn radius_m(&self) -> f32 {
        match self.shape {
            Shape::Block => self.half_size.norm(),
            Shape::Drum => self.half_size.xz().norm(),
            Shape::Bush => self.half_size.max(),
        }
    }

    pub(crate) fn hit(&self, ray: &Ray, noise: &Noise) -> Option<Hit> {
        // In these units each shape runs from -1 to 1.
        let origin = (ray.origin - self.centre).component_div(&self.half_size);
        let direction = ray.direction.component_div(&self.half_size);
        let slab = |axis: usize| {
            let [a, b] = [-1.0, 1.0].map(|side| (side - origin[axis]) / direction[axis]);
            (a.min(b), a.max(b), Vector::ith(axis, -direction[axis].signum()))
        };
        let round = |origin: Vector, direction: Vector, ragged: f32| {
            let closest = -origin.dot(&direction) / direction.norm_squared();
            let miss = (origin + direction * closest).norm_squared();
            if miss > 1.0 {
                return None;
            }
            let [lumps, leaves] =
                noise.at([0.35, 0.1].map(|size| ray.at(closest) / (size * self.half_size.x)));
            let radius = 1.0 - ragged * (1.0 + 0.7 * lumps + 0.5 * leaves).max(0.0);
            let half = ((radius * radius - miss) / direction.norm_squared()).sqrt();
            (half > 0.0).then(|| (closest - half, closest + half, origin + direction * (closest - half)))
        };
        let overlap = |a: (f32, f32, Vector), b: (f32, f32, Vector)| {
            (a.0.max(b.0), a.1.min(b.1), if a.0 > b.0 { a.2 } else { b.2 })
        };
        let flat = |vector: Vector| Vector::new(vector.x, vector.y, 0.0);
        let (enter_m, leave_m, normal) = match self.shape {
            Shape::Block => overlap(overlap(slab(0), slab(1)), slab(2)),
            Shape::Drum => overlap(round(flat(origin), flat(direction), 0.015)?, slab(2)),
            Shape::Bush => round(origin, direction, BUSH_RAGGEDNESS)?,
        };
        (enter_m > 0.0 && enter_m < leave_m).then(|| Hit {
            distance_m: enter_m,
            normal: normal.component_div(&self.half_size).normalize(),
            material: self.material,
        })
    }
}
