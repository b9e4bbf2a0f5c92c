use farfield_raster::Raster;
use nalgebra::{Isometry3, UnitQuaternion};

use crate::noise::Noise;
use crate::render::{Pixel, render};
use crate::{Lens, Light, Material, Mud, Relief, Rig, Shot, Thing};

#[derive(Clone, Debug)]
pub struct World {
    pub light: Light,
    pub relief: Relief,
    pub things: Vec<Thing>,
    pub mud: Vec<Mud>,
    pub(crate) seed: u64,
    pub(crate) noise: Noise,
}

impl World {
    /// Grass, a trail and the sky.
    pub fn open(seed: u64) -> Self {
        Self {
            light: Light::default(),
            relief: Relief::Level,
            things: Vec::new(),
            mud: Vec::new(),
            seed,
            noise: Noise::new(seed),
        }
    }

    /// The same, between hedges and woods that keep 9 m or more from the trail.
    pub fn meadow(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut between = |least: f32, most: f32| least + (most - least) * random.f32();
        let mut world = Self::open(seed);
        for step in 0..60 {
            let (x_m, side) = (2.3 * step as f32, if step % 2 == 0 { 1.0 } else { -1.0 });
            world.things.push(Thing::shrub(
                x_m + between(0.0, 3.0),
                side * between(11.5, 19.0),
                between(1.0, 2.8),
            ));
            world.things.extend(Thing::tree(
                x_m + between(5.0, 9.0),
                side * between(21.0, 40.0),
                between(6.0, 12.0),
            ));
            let y_m = 3.0 * step as f32 - 90.0;
            world.things.push(Thing::shrub(between(135.0, 145.0), y_m, between(3.0, 6.0)));
            world.things.extend(Thing::tree(between(145.0, 175.0), y_m, between(8.0, 15.0)));
        }
        world
    }

    pub fn with(mut self, thing: Thing) -> Self {
        self.things.push(thing);
        self
    }

    pub fn with_mud(mut self, centre_m: [f32; 2], radii_m: [f32; 2]) -> Self {
        self.mud.push(Mud { centre_m, radii_m });
        self
    }

    /// What a robot there has under its wheels: mud, tall grass, or else the meadow.
    pub fn underfoot(&self, place_m: [f32; 2]) -> Material {
        if self.is_muddy(place_m) {
            Material::Mud
        } else if self.things.iter().any(|thing| thing.gives_way() && thing.is_over(place_m)) {
            Material::TallGrass
        } else {
            Material::Grass
        }
    }

    pub(crate) fn is_muddy(&self, place_m: [f32; 2]) -> bool {
        self.mud.iter().any(|mud| mud.holds(place_m))
    }

    pub fn on(self, relief: Relief) -> Self {
        Self { relief, ..self }
    }

    pub fn lit(self, light: Light) -> Self {
        Self { light, ..self }
    }

    /// The true frame of the robot that carries `rig`, in the world's. It agrees with [`Rig::mounting`].
    pub fn pose(&self, rig: &Rig) -> Isometry3<f64> {
        let (origin, attitude) = rig.stance(&self.relief);
        let turn = UnitQuaternion::from_rotation_matrix(&attitude.cast());
        Isometry3::from_parts(origin.cast().into(), UnitQuaternion::new_normalize(turn.into_inner()))
    }

    pub fn shoot(&self, rig: &Rig) -> Shot {
        let right = render(self, rig, None, rig.baseline_m).map(|pixel| pixel.colour);
        Shot { right, ..self.shoot_left(rig) }
    }

    /// In half the time, with one black pixel for the right image.
    pub fn shoot_left(&self, rig: &Rig) -> Shot {
        left_shot(&render(self, rig, None, 0.0), rig)
    }

    /// As [`Self::shoot_left`], but distorted. A pixel that the lens gives no ray is black sky.
    pub fn shoot_through(&self, rig: &Rig, lens: &Lens) -> Shot {
        left_shot(&render(self, rig, Some(lens), 0.0), rig)
    }
}

fn left_shot(left: &Raster<Pixel>, rig: &Rig) -> Shot {
    Shot {
        left: left.map(|pixel| pixel.colour),
        right: Raster::filled(1, 1, [0; 3]),
        depth_m: left.map(|pixel| pixel.depth_m),
        materials: left.map(|pixel| pixel.material),
        camera: rig.camera(),
    }
}
