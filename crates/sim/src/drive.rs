use crate::{Isometry3, Lidar, Light, Rig, Scan, Shot, Thing, World};

/// A drive down the trail, on a rocking robot, as the light changes.
///
/// It passes close to a bale and some shrubs. From [`Self::FIRST_FAR_FRAME`] on there is nothing
/// near but ground, and another bale stands in the far field, where only memory can know it.
#[derive(Clone, Debug)]
pub struct Drive {
    world: World,
    rig: Rig,
}

impl Drive {
    pub const FRAMES: usize = 24;
    /// From one frame to the next.
    pub const STEP_M: f32 = 1.5;
    pub const FIRST_FAR_FRAME: usize = 14;
    /// The middle of the second bale, in the world.
    pub const FAR_BALE_M: [f32; 2] = [50.0, -2.5];

    pub fn new(seed: u64, width: usize, height: usize) -> Self {
        let world = World::meadow(seed)
            .with(Thing::shrub(8.5, -3.2, 1.2))
            .with(Thing::bale(12.0, 2.6))
            .with(Thing::shrub(17.0, -2.9, 1.5))
            .with(Thing::bale(Self::FAR_BALE_M[0], Self::FAR_BALE_M[1]));
        Self { world, rig: Rig::new(width, height) }
    }

    pub fn rig(&self, frame: usize) -> Rig {
        let time = frame as f32;
        let pitch_deg = self.rig.pitch_deg + 1.5 * (0.9 * time).sin();
        Rig { x_m: Self::STEP_M * time, pitch_deg, roll_deg: 2.0 * (0.6 * time).sin(), ..self.rig }
    }

    pub fn pose(&self, frame: usize) -> Isometry3<f64> {
        self.world.pose(&self.rig(frame))
    }

    pub fn shot(&self, frame: usize) -> Shot {
        let time = frame as f32;
        let light =
            Light { exposure: 1.0 + 0.2 * (0.4 * time).sin(), warmth: 0.012 * time, ..Light::default() };
        self.world.clone().lit(light).shoot(&self.rig(frame))
    }

    pub fn scan(&self, frame: usize, lidar: &Lidar) -> Scan {
        self.world.scan(&self.rig(frame), lidar)
    }

    pub fn shots(&self) -> impl Iterator<Item = Shot> {
        (0..Self::FRAMES).map(|frame| self.shot(frame))
    }
}
