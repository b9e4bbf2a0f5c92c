//! A seeded outdoor world that renders stereo, depth, LiDAR and truth, for the demo and the tests.
//! A [`Course`] adds a vehicle and a planner, to show whether a map gets a robot to its goal.
//!
//! The world's frame has x along the trail, y to its left and z up, in metres.
//!
//! ```
//! use farfield_sim::{Material, Rig, Thing, World};
//!
//! let world = World::open(7).with(Thing::bale(20.0, -1.0));
//! let shot = world.shoot(&Rig { pitch_deg: 10.0, ..Rig::new(160, 120) });
//! assert!(shot.materials.pixels().contains(&Material::Bale));
//! ```

mod course;
mod drive;
mod hills;
mod lens;
mod lidar;
mod mud;
mod noise;
mod paint;
mod relief;
mod render;
mod rig;
mod shot;
mod stage;
mod thing;
mod world;

pub use course::{Chart, CostMap, Course, Nav2, Outcome, PerfectSight, Pricing, Run, nav2_map};
pub use drive::Drive;
pub use hills::Hills;
pub use lens::Lens;
pub use lidar::{Lidar, Scan};
pub use mud::Mud;
/// Poses are of this type.
pub use nalgebra::Isometry3;
pub use paint::{Light, Material};
pub use relief::Relief;
pub use rig::Rig;
pub use shot::Shot;
pub use thing::Thing;
pub use world::World;

/// Adding this rounds an `f32` to a whole number, where `round` would call the C library.
const WHOLE: f32 = 12_582_912.0;

type Vector = nalgebra::Vector3<f32>;

/// `direction` has unit length.
#[derive(Clone, Copy)]
struct Ray {
    origin: Vector,
    direction: Vector,
}

impl Ray {
    fn at(&self, distance_m: f32) -> Vector {
        self.origin + self.direction * distance_m
    }
}

#[derive(Clone, Copy)]
struct Hit {
    distance_m: f32,
    normal: Vector,
    material: Material,
}
