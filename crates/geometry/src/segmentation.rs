//! Ground segmentation: from a scan to the ground's surface, each reading's kind, and the relief.

use farfield_raster::Raster;
use nalgebra::Vector2;

use crate::beneath::ground_beneath;
use crate::canopy::Canopy;
use crate::placed::{NOWHERE, Placed, Row};
use crate::polar::BEARINGS;
use crate::ransac::{self, NoPlane};
use crate::relief::{Relief, Sorted, cost};
use crate::scan::Scan;
use crate::site::{Incline, Site};
use crate::surface::Surface;
use crate::{Lens, Mounting, Params, Plane, Pose, Priors, Thresholds, drops, labels, specks};

/// With no gravity, the robot may itself be tilted the other way, so a slope is lethal only this far past its limit.
const TILT_DOUBT_DEG: f32 = 8.0;
/// Steps are measured against a slope of at least this, or a cautious robot would find them on every hillside.
const LEAST_STEEPEST_DEG: f32 = 25.0;

/// The robot and its limits, for one frame.
pub struct Setting<'a> {
    pub mounting: Mounting,
    pub pose: Option<&'a Pose>,
    pub thresholds: Thresholds,
    pub params: &'a Params,
    pub lens: &'a Lens,
    /// Whether its wheels can be taken to be on the ground, whatever the readings suggest.
    pub is_on_the_ground: bool,
    pub priors: Priors<'a>,
}

pub struct Segmentation {
    pub site: Site,
    /// The plane nearest the robot, or why something other than ground fills the view.
    pub plane: Result<Plane, String>,
    /// How the ground is expected to go on, in the camera's view.
    pub beyond: Incline,
    /// How far the measured ground strays from one plane.
    pub unevenness_m: f32,
    pub kinds: Raster<'static, u8>,
    /// What hides the nearest ground, so that the plane is the wheels' and was not measured.
    pub hidden_by: Option<String>,
    pub placed: Placed,
    pub heights_m: Vec<f32>,
    /// `None` with no plane.
    pub surface: Option<Surface>,
    slope_costs: Vec<i8>,
    mouths: Vec<drops::Mouth>,
}

impl Segmentation {
    /// The error says why the readings are of no use.
    pub fn of(scan: &Scan, setting: &Setting) -> Result<Self, String> {
        let Setting { mounting, thresholds, params, .. } = setting;
        let floor = ransac::floor(scan, mounting, thresholds);
        let beneath = ground_beneath(scan, setting, floor.is_ok());
        let hidden_by = beneath
            .as_ref()
            .filter(|beneath| beneath.is_hidden)
            .map(|_| "something level, such as tall grass, hides the nearest ground".into());
        let plane = match beneath.map_or(floor, |beneath| Ok(beneath.plane)) {
            Ok(plane) => Ok(plane),
            Err(NoPlane::Blocked(reason)) => Err(reason),
            Err(NoPlane::Unusable(reason)) => return Err(reason),
        };
        let assumed = plane.clone().unwrap_or(mounting.plane().unwrap_or(Plane::LEVEL));
        let site = Site::new(&assumed, mounting, setting.pose);
        let nearest = site.incline(&assumed);
        let steepest = (params.max_ramp_deg + TILT_DOUBT_DEG).max(LEAST_STEEPEST_DEG).to_radians().tan();
        let mut placed = Placed::new(scan, &site, steepest);
        let centre_m = placed.viewpoint_m.xy();

        if plane.is_err() {
            let height_m = |sample: usize| placed.z_m[sample] - nearest.z_at(centre_m + placed.place(sample));
            let (heights_m, mut kinds) =
                (Vec::from_iter((0..placed.z_m.len()).map(height_m)), labels::all_raised(scan));
            specks::remove(&mut kinds, scan, &heights_m, thresholds);
            let (slope_costs, mouths) = Default::default();
            return Ok(Self {
                site,
                plane,
                beyond: nearest,
                unevenness_m: 0.0,
                kinds,
                hidden_by,
                placed,
                heights_m,
                surface: None,
                slope_costs,
                mouths,
            });
        }

        let canopy = Canopy::find(scan, &mut placed, &nearest, setting);
        let surface = Surface::fit(scan, &placed, &nearest, thresholds, steepest);
        let heights_m = heights(&placed, &surface);
        let slope_costs = slope_costs(&surface, params.max_ramp_deg, site.has_gravity);
        let mut kinds = labels::by_height(scan, &placed, &heights_m, thresholds);
        labels::by_slope(&mut kinds, &placed, &slope_costs, &nearest, thresholds);
        let mouths = drops::find(
            scan,
            &placed,
            &surface,
            &mut kinds,
            sensor_height_m(&placed, &assumed, &site),
            thresholds,
        );
        canopy.relabel(&mut kinds, scan);
        specks::remove(&mut kinds, scan, &heights_m, thresholds);

        let (beyond, unevenness_m) =
            beyond(&surface, centre_m, &nearest, scan.near_range_m, &site, setting.lens);
        let surface = Some(surface);
        Ok(Self {
            site,
            plane,
            beyond,
            unevenness_m,
            kinds,
            hidden_by,
            placed,
            heights_m,
            surface,
            slope_costs,
            mouths,
        })
    }

    /// Made last, since the caller's labels may change the kinds.
    pub fn relief(&self, scan: &Scan, thresholds: &Thresholds, params: &Params) -> Relief {
        let Self { placed, kinds, heights_m, site, .. } = self;
        let height_m =
            self.plane.as_ref().map_or(site.camera_m.z, |plane| sensor_height_m(placed, plane, site));
        let sorted = Sorted { scan, placed, kinds, heights_m, thresholds, height_m };
        Relief::new(&sorted, &self.slope_costs, &self.mouths, site.camera_m.z + params.headroom_m)
    }
}

fn sensor_height_m(placed: &Placed, plane: &Plane, site: &Site) -> f32 {
    placed.viewpoint_m.z - site.incline(plane).z_at(placed.viewpoint_m.xy())
}

fn heights(placed: &Placed, surface: &Surface) -> Vec<f32> {
    let mut heights_m = vec![0.0; placed.cells.len()];
    for Row { samples, .. } in placed.rows() {
        let readings = placed.cells[samples.clone()].iter().zip(&placed.distance_m[samples.clone()]);
        for ((height_m, z_m), (&cell, &distance_m)) in
            heights_m[samples.clone()].iter_mut().zip(&placed.z_m[samples]).zip(readings)
        {
            if cell != NOWHERE {
                *height_m = z_m - surface.z_at(cell as usize, distance_m);
            }
        }
    }
    heights_m
}

/// Nothing up to half of the limit, doubtful at the limit, and then lethal.
fn slope_costs(surface: &Surface, limit_deg: f32, has_gravity: bool) -> Vec<i8> {
    // Two degrees is about the noise of a measured slope.
    let lethal_deg = limit_deg + if has_gravity { 2.0 } else { TILT_DOUBT_DEG };
    let [easy, limit, lethal] =
        [limit_deg / 2.0, limit_deg, lethal_deg].map(|degrees| degrees.max(2.0).to_radians().tan());
    let mut costs = vec![0; surface.patches.len()];
    surface.for_each_steepness(|cell, slope| {
        costs[cell] = match slope {
            slope if slope <= easy => 0,
            slope if slope <= limit => (49.0 * (slope - easy) / (limit - easy)) as i8,
            slope if slope <= lethal => cost::DOUBTFUL + (48.0 * (slope - limit) / (lethal - limit)) as i8,
            _ => cost::LETHAL,
        };
    });
    costs
}

/// The plane through the outer part of the ground that the camera sees, and how far all of it strays from one plane.
fn beyond(
    surface: &Surface,
    centre_m: Vector2<f32>,
    nearest: &Incline,
    near_range_m: f32,
    site: &Site,
    lens: &Lens,
) -> (Incline, f32) {
    let depth_m = |place_m: Vector2<f32>, z_m: f32| {
        let point = site.rotation.tr_mul(&(place_m.push(z_m) - site.camera_m));
        lens.pixel_of(&point).map(|_| point.z).filter(|&depth_m| depth_m <= near_range_m)
    };
    let outer = surface.plane(centre_m, nearest, |place_m, z_m| {
        depth_m(place_m, z_m).map_or(0.0, |depth_m| f32::from(depth_m > 0.45 * near_range_m))
    });
    let (mut sum, mut count) = (0.0, 1.0);
    for (patches, &range_m) in
        surface.patches.as_chunks::<BEARINGS>().0.iter().zip(&surface.ring_ranges_m).step_by(2)
    {
        for &bearing in surface.bearings.iter().step_by(2).filter(|&&bearing| patches[bearing].is_seen) {
            let (place_m, z_m) = (centre_m + surface.directions[bearing] * range_m, patches[bearing].z_m);
            if depth_m(place_m, z_m).is_some() {
                (sum, count) = (sum + (z_m - outer.z_at(place_m)).abs(), count + 1.0);
            }
        }
    }
    // A slight slope is most often a swell that soon levels off, while a steep one is a hillside that goes on.
    let levelling =
        if site.has_gravity { (0.7 * outer.slope).cap_magnitude(0.025) } else { Vector2::zeros() };
    let pivot_m = centre_m + site.rotation.column(2).xy() * near_range_m;
    let slope = outer.slope - levelling;
    (Incline { slope, z_m: outer.z_at(pivot_m) - slope.dot(&pivot_m) }, sum / count)
}
