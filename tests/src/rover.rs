//! A simulated robot that sends its pose and how the ground feels.

use farfield_client::Client;
use farfield_geometry::Pose;
use farfield_proto::{ClassifyRequest, ClassifyResponse, CostGrid, Frame, MapSpec, Thresholds};
use farfield_sim::{CostMap, Course, Outcome, Rig, Shot, World};

use crate::shots::depth_frame;

pub struct Rover {
    client: Client,
    /// Sent with each frame.
    pub request: ClassifyRequest,
    pub crossable_m: Option<f32>,
    pub has_range: bool,
    pub rig: Rig,
    frames: i64,
}

impl Rover {
    pub fn new(client: &Client, name: &str) -> Self {
        let request =
            ClassifyRequest { robot: name.into(), map: Some(MapSpec::default()), ..Default::default() };
        let rig = Rig { focal_px: 156.0, pitch_deg: 10.0, ..Rig::new(240, 136) };
        Self { client: client.clone(), request, crossable_m: None, has_range: true, rig, frames: 0 }
    }

    /// From a place on the world's x axis.
    pub async fn look(&mut self, world: &World, x_m: f32, difficulty: Option<f32>) -> ClassifyResponse {
        let rig = Rig { x_m, ..self.rig };
        let mut shot = world.shoot_left(&rig).with_stereo_noise(0.05, self.frames as u64);
        shot.camera.mounting = Some(rig.mounting());
        self.send(&shot, world.pose(&rig).into(), difficulty).await
    }

    /// Along the x axis a metre at a time, whatever its map says. Returns the last reply.
    pub async fn steer(&mut self, world: &World, from_m: i32, to_m: i32) -> ClassifyResponse {
        let mut reply = ClassifyResponse::default();
        for x_m in (from_m..=to_m).map(|x_m| x_m as f32) {
            reply = self.look(world, x_m, Some(world.underfoot([x_m, 0.0]).difficulty())).await;
        }
        reply
    }

    /// To the goal, planning on its map.
    pub async fn drive(&mut self, course: &Course) -> Outcome {
        let mut run = course.run();
        run.max_steps = 250;
        while !run.is_over() {
            let reply = self.send(&run.shot(), run.pose().into(), Some(run.difficulty())).await;
            run.step(&costs(&reply.map));
        }
        run.outcome().clone()
    }

    pub async fn send(&mut self, shot: &Shot, pose: Pose, difficulty: Option<f32>) -> ClassifyResponse {
        self.frames += 1;
        let mut frame = Frame {
            camera: Some(shot.camera.into()),
            thresholds: Some(Thresholds { crossable_m: self.crossable_m, ..Default::default() }),
            stamp_ns: self.frames * 1_000_000_000,
            pose: Some(pose.into()),
            difficulty,
            ..depth_frame(shot)
        };
        frame.near_field.take_if(|_| !self.has_range);
        self.client.classify(ClassifyRequest { frame: Some(frame), ..self.request.clone() }).await.unwrap()
    }
}

pub fn costs(grid: &Option<CostGrid>) -> CostMap {
    let grid = grid.as_ref().unwrap();
    CostMap {
        origin_m: [grid.origin_x_m, grid.origin_y_m].map(f64::from),
        resolution_m: grid.resolution_m,
        width: grid.width as usize,
        height: grid.height as usize,
        cells: bytemuck::cast_slice(&grid.data).to_vec(),
    }
}
