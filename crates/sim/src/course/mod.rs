//! The closed loop: a course with dead ends, a vehicle, a planner, and eyes to compare.

mod chart;
mod cost_map;
mod nav2;
mod planner;
mod pricing;
mod run;
mod sight;

pub use chart::Chart;
pub use cost_map::CostMap;
pub use nav2::{Nav2, nav2_map};
pub use pricing::Pricing;
pub use run::{Outcome, Run};
pub use sight::PerfectSight;

use crate::{Material, Relief, Rig, Thing, World};

type Place = nalgebra::Vector2<f32>;

/// Shrubs this close together leave no gap to see through.
const HEDGE_SPACING_M: f32 = 1.3;
const BALES: usize = 24;

/// A start and a goal 100 m apart on gently rolling ground, with bales and two hedged dead ends between.
///
/// ```
/// use farfield_sim::{Course, PerfectSight};
///
/// let course = Course::new(1);
/// let (mut run, mut eye) = (course.run(), PerfectSight::new(&course, 60.0));
/// while !run.is_over() {
///     run.step(eye.look(&run.rig()));
/// }
/// assert!(run.outcome().arrived);
/// ```
#[derive(Clone, Debug)]
pub struct Course {
    /// Whatever stands in it is an obstacle, but for tall grass.
    pub world: World,
    /// The vehicle's camera. A run sets its place and heading.
    pub rig: Rig,
    pub start_m: [f32; 2],
    pub goal_m: [f32; 2],
}

impl Course {
    /// The least and the greatest corner of the ground that the vehicle may use.
    pub const BOUNDS_M: [[f32; 2]; 2] = [[-10.0, -40.0], [110.0, 40.0]];
    pub const VEHICLE_RADIUS_M: f32 = 0.5;

    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut between = |least: f32, most: f32| least + (most - least) * random.f32();
        let goal_m = [100.0, between(-4.0, 4.0)];
        let mut world = World::open(seed).on(Relief::rolling(seed, 4.0, 70.0));

        // The second is wider, so that it also catches a vehicle that has gone round the first.
        for (mouth_m, half_width_m) in
            [(between(20.0, 24.0), between(7.0, 9.0)), (between(62.0, 66.0), between(11.0, 13.0))]
        {
            let (back_m, middle_m) = (mouth_m + between(15.0, 18.0), between(-2.0, 2.0));
            let (left_m, right_m) = (middle_m + half_width_m, middle_m - half_width_m);
            let corners =
                [[mouth_m, left_m], [back_m, left_m], [back_m, right_m], [mouth_m, right_m]].map(Place::from);
            for side in corners.windows(2) {
                let shrubs = ((side[1] - side[0]).norm() / HEDGE_SPACING_M).ceil();
                for shrub in 0..shrubs as usize {
                    let place = side[0].lerp(&side[1], shrub as f32 / shrubs);
                    world.things.push(Thing::shrub(place.x, place.y, between(1.9, 2.4)));
                }
            }
        }

        // One of each kind within range of the start, since a robot knows from afar only what it has seen near.
        let side = between(-1.0, 1.0).signum();
        world.things.extend([Thing::shrub(8.0, 4.5 * side, 2.0), Thing::bale(7.0, -4.0 * side)]);

        let wanted = world.things.len() + BALES;
        while world.things.len() < wanted {
            let place = Place::new(between(12.0, 95.0), between(-32.0, 32.0));
            // Far enough from all else for the vehicle to pass between.
            if clearance_m(&world, place) > 4.5 {
                world.things.push(Thing::bale(place.x, place.y));
            }
        }
        Self::across(world, goal_m)
    }

    /// Four patches of mud lie across the way, and nothing stands in it.
    pub fn muddy(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let patch = |world: World, x_m: f32| {
            let [x, y, width] = [(); 3].map(|()| random.f32() - 0.5);
            world.with_mud([x_m + 4.0 * x, 3.0 * y], [3.5, 5.5 + 2.0 * width])
        };
        let open = World::open(seed).on(Relief::rolling(seed, 3.0, 70.0));
        Self::across([18.0, 40.0, 61.0, 82.0].into_iter().fold(open, patch), [100.0, 0.0])
    }

    /// A belt of grass, 0.5 m tall and 60 m long, lies across the way. Beyond it are stones as low, in a row.
    pub fn overgrown(seed: u64) -> Self {
        let mut world =
            World::open(seed).with(Thing::block(Material::TallGrass, 14.0, 0.0, [6.0, 60.0, 0.5]));
        world
            .things
            .extend((-3..=3).map(|y_m| Thing::block(Material::Stone, 30.0, y_m as f32, [1.0, 1.0, 0.5])));
        Self::across(world, [42.0, 0.0])
    }

    /// From the origin.
    fn across(world: World, goal_m: [f32; 2]) -> Self {
        let start_m = [0.0; 2];
        // 75 degrees across, so that the vehicle has seen wherever it may steer.
        Self { world, rig: Rig { focal_px: 208.0, pitch_deg: 10.0, ..Rig::new(320, 180) }, start_m, goal_m }
    }

    /// How far a place is from the nearest obstacle. It is negative inside one.
    pub fn clearance_m(&self, place_m: [f32; 2]) -> f32 {
        clearance_m(&self.world, place_m.into())
    }
}

fn clearance_m(world: &World, place: Place) -> f32 {
    footprints(world)
        .map(|(centre, radius_m)| (centre - place).norm() - radius_m)
        .fold(f32::INFINITY, f32::min)
}

/// The centre and radius of each obstacle, seen from above.
fn footprints(world: &World) -> impl Iterator<Item = (Place, f32)> {
    world
        .things
        .iter()
        .filter(|thing| !thing.gives_way())
        .map(|thing| (thing.centre.xy(), thing.footprint_m()))
}
