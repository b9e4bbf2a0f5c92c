use std::f32::consts::TAU;

use farfield_geometry::Mounting;
use nalgebra::Isometry3;

use crate::noise::gaussian;
use crate::rig::robot_from_sensor;
use crate::stage::Stage;
use crate::{Material, Ray, Rig, Thing, Vector, World};

/// Neighbours on a line that are cast together.
const BUNDLE: usize = 32;

/// A spinning LiDAR. Its frame has x forward, y left and z up.
#[derive(Clone, Copy, Debug)]
pub struct Lidar {
    pub lines: usize,
    /// Readings in one turn of a line.
    pub columns: usize,
    /// Of the lowest and the highest line. Positive looks up.
    pub elevation_deg: [f32; 2],
    pub mounting: Mounting,
    /// The standard deviation of a range.
    pub noise_m: f32,
    pub max_range_m: f32,
    /// The length, width and height of a box on the robot's origin, which only the LiDAR sees.
    pub body_m: Option<[f32; 3]>,
}

/// The returns of one turn, line by line from the lowest. A beam that meets nothing is left out.
#[derive(Clone, Debug)]
pub struct Scan {
    /// In the LiDAR's frame, in metres.
    pub points: Vec<[f32; 3]>,
    /// What each point is on.
    pub materials: Vec<Material>,
    /// Into the left camera's optical frame: x right, y down, z forward.
    pub camera_from_cloud: Isometry3<f64>,
    pub world_from_cloud: Isometry3<f64>,
}

impl Lidar {
    /// A body that the lowest lines of [`Self::new`] strike.
    pub const BODY_M: [f32; 3] = [1.6, 1.0, 1.45];

    /// Above, behind and to the left of the camera of [`Rig::new`].
    pub fn new(lines: usize) -> Self {
        Self {
            lines,
            columns: 1024,
            elevation_deg: [-25.0, 5.0],
            mounting: Mounting { height_m: 1.8, forward_m: -0.3, left_m: 0.1, ..Mounting::default() },
            noise_m: 0.02,
            max_range_m: 80.0,
            body_m: None,
        }
    }

    fn beams(&self) -> impl Iterator<Item = Vector> {
        let [lowest, highest] = self.elevation_deg.map(f32::to_radians);
        (0..self.lines).flat_map(move |line| {
            let (up, out) =
                (lowest + (highest - lowest) * line as f32 / (self.lines - 1).max(1) as f32).sin_cos();
            (0..self.columns).map(move |column| {
                let (sin, cos) = (TAU * column as f32 / self.columns as f32).sin_cos();
                Vector::new(out * cos, out * sin, up)
            })
        })
    }
}

impl World {
    /// One turn of a LiDAR on the robot that carries `rig`.
    pub fn scan(&self, rig: &Rig, lidar: &Lidar) -> Scan {
        let robot_from_cloud = robot_from_sensor(&lidar.mounting);
        let mut scan = Scan {
            points: Vec::new(),
            materials: Vec::new(),
            camera_from_cloud: rig.robot_from_camera().inverse() * robot_from_cloud,
            world_from_cloud: self.pose(rig) * robot_from_cloud,
        };
        let [in_robot, in_world] = [robot_from_cloud, scan.world_from_cloud].map(|pose| {
            let pose = pose.cast::<f32>();
            move |beam: &Vector| Ray { origin: pose.translation.vector, direction: pose * beam }
        });
        let body = lidar.body_m.map(|size_m| Thing::block(Material::Body, -size_m[0] / 2.0, 0.0, size_m));
        let (stage, mut random) = (Stage::new(self), fastrand::Rng::with_seed(self.seed ^ rig.seed()));
        for beams in lidar.beams().collect::<Vec<_>>().chunks(BUNDLE) {
            let rays: Vec<Ray> = beams.iter().map(in_world).collect();
            for (beam, hit) in beams.iter().zip(stage.cast(&rays)) {
                let hit = body.and_then(|body| body.hit(&in_robot(beam), &self.noise)).or(hit);
                if let Some(hit) = hit.filter(|hit| hit.distance_m <= lidar.max_range_m) {
                    scan.points
                        .push((beam * (hit.distance_m + lidar.noise_m * gaussian(&mut random))).into());
                    scan.materials.push(hit.material);
                }
            }
        }
        scan
    }
}
