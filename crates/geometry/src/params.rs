use farfield_check::{Invalid, within};
use serde::{Deserialize, Serialize};

/// Distances above or below the ground. What lies between the two is left unlabelled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// Closer to the ground than this is ground.
    pub ground_m: f32,
    /// Further from it than this is an obstacle.
    pub obstacle_m: f32,
    /// Metres added to both for each metre of range, since noise grows with range.
    pub widening_per_m: f32,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { ground_m: 0.05, obstacle_m: 0.2, widening_per_m: 0.01 }
    }
}

impl Thresholds {
    pub fn check(&self) -> Result<(), Invalid> {
        within("ground_m", self.ground_m, 0.001..=10.0)?;
        within("obstacle_m", self.obstacle_m, self.ground_m..=10.0)?;
        within("widening_per_m", self.widening_per_m, 0.0..=1.0)
    }

    #[inline(always)]
    pub fn ground_at(&self, range_m: f32) -> f32 {
        self.ground_m + self.widening_per_m * range_m
    }

    /// A sheer face is a step from a third of the way between the two, which lets tufts and ruts pass.
    #[inline(always)]
    pub fn step_at(&self, range_m: f32) -> f32 {
        self.ground_at(range_m) + 0.3 * (self.obstacle_m - self.ground_m)
    }

    #[inline(always)]
    pub fn obstacle_at(&self, range_m: f32) -> f32 {
        self.obstacle_m + self.widening_per_m * range_m
    }
}

/// One robot's own thresholds, where they are not the server's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OwnThresholds {
    pub ground_m: Option<f32>,
    pub obstacle_m: Option<f32>,
    pub widening_per_m: Option<f32>,
    /// The robot can push through something this tall, if it gives way. The server has no default.
    pub crossable_m: Option<f32>,
}

impl OwnThresholds {
    pub fn over(self, defaults: Thresholds) -> Thresholds {
        Thresholds {
            ground_m: self.ground_m.unwrap_or(defaults.ground_m),
            obstacle_m: self.obstacle_m.unwrap_or(defaults.obstacle_m),
            widening_per_m: self.widening_per_m.unwrap_or(defaults.widening_per_m),
        }
    }
}

/// The robot seen from above, centred on its origin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Footprint {
    pub length_m: f32,
    pub width_m: f32,
}

impl Default for Footprint {
    /// A little more than the common four-wheeled research robots.
    fn default() -> Self {
        Self { length_m: 1.2, width_m: 0.8 }
    }
}

impl Footprint {
    /// Zero in a field takes the default's.
    pub fn over(self, defaults: Self) -> Self {
        let or = |own: f32, default: f32| if own == 0.0 { default } else { own };
        Self { length_m: or(self.length_m, defaults.length_m), width_m: or(self.width_m, defaults.width_m) }
    }

    pub fn check(&self) -> Result<(), Invalid> {
        within("length_m", self.length_m, 0.01..=30.0)?;
        within("width_m", self.width_m, 0.01..=30.0)
    }
}

/// The server's defaults.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// Readings are trusted up to here, for a camera that does not say.
    pub near_range_m: f32,
    /// Ground steeper than this is not free.
    pub max_ramp_deg: f32,
    /// Whatever is more than this far above the camera can be driven under.
    pub headroom_m: f32,
    /// For a frame that brings none.
    pub thresholds: Thresholds,
    pub footprint: Footprint,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            near_range_m: 10.0,
            max_ramp_deg: 17.0,
            headroom_m: 1.0,
            thresholds: Thresholds::default(),
            footprint: Footprint::default(),
        }
    }
}

impl Params {
    pub fn check(&self) -> Result<(), Invalid> {
        within("near_range_m", self.near_range_m, 0.1..=1000.0)?;
        within("max_ramp_deg", self.max_ramp_deg, 0.0..=40.0)?;
        within("headroom_m", self.headroom_m, 0.0..=100.0)?;
        self.footprint.check().map_err(|fault| fault.under("footprint"))?;
        self.thresholds.check().map_err(|fault| fault.under("thresholds"))
    }
}
