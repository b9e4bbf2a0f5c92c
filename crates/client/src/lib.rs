//! The Farfield client that a robot links.
//!
//! A [`Client`] has a method for each RPC, and [`Client::stream`] opens a [`FrameStream`] for one
//! camera. [`Options`] say where the server is, and give its token and certificate. Each call has a
//! deadline, within which a server that cannot be reached is tried again, so a robot's loop outlives
//! a restart. The messages are in [`proto`]. No perception or storage code is linked.
//!
//! ```no_run
//! use farfield_client::{Client, Options, proto};
//!
//! # async fn drive(rgb: Vec<u8>, labels: Vec<u8>) -> Result<(), farfield_client::Error> {
//! let mut camera = Client::new(Options::from_env())?.stream();
//! let frame = proto::Frame {
//!     appearance: Some(proto::frame::Appearance::Image(proto::Image::rgb8(640, 480, rgb))),
//!     near_field: Some(proto::frame::NearField::Labels(proto::Image::mono8(640, 480, labels))),
//!     ..Default::default()
//! };
//! let reply = camera.classify(proto::ClassifyRequest { frame: Some(frame), ..Default::default() }).await?;
//! println!("{}", reply.summary);
//! # Ok(())
//! # }
//! ```
//!
//! A LiDAR's scan goes as the driver gave it, if each point starts with x, y and z as `f32`. A raw image
//! needs its lens's distortion, and a grid can be placed all round the robot.
//!
//! ```
//! use farfield_client::proto::{self, distortion::Model, frame::NearField};
//!
//! # let (scan, intrinsics, frame) = (vec![0_u8; 16], proto::Camera::default(), proto::Frame::default());
//! let camera_from_cloud = proto::Pose { y_m: -0.3, qx: 0.5, qy: -0.5, qz: 0.5, qw: 0.5, ..Default::default() };
//! let cloud = proto::PointCloud { data: scan.into(), point_stride: 16, camera_from_cloud: Some(camera_from_cloud) };
//! let lens = proto::Distortion { model: Model::PlumbBob.into(), coefficients: vec![-0.3, 0.1, 0.0, 0.0, 0.0] };
//! let frame = proto::Frame {
//!     near_field: Some(NearField::Points(cloud)),
//!     camera: Some(proto::Camera { distortion: Some(lens), ..intrinsics }),
//!     footprint: Some(proto::Footprint { length_m: 1.6, width_m: 1.0 }),
//!     ..frame
//! };
//! let grid = proto::CostGridSpec { origin_x_m: Some(-25.0), ..Default::default() };
//! let request = proto::ClassifyRequest { frame: Some(frame), cost_grid: Some(grid), ..Default::default() };
//! ```
//!
//! A frame with a pose and a mounting joins its robot's map, which any such frame can ask for.
//!
//! ```no_run
//! # use farfield_client::{Client, proto};
//! # async fn drive(client: Client, frame: proto::Frame, odometry: proto::Pose) -> Result<(), farfield_client::Error> {
//! let request = proto::ClassifyRequest {
//!     robot: "rover-1".into(),
//!     frame: Some(proto::Frame { pose: Some(odometry), ..frame }),
//!     map: Some(proto::MapSpec::default()),
//!     ..Default::default()
//! };
//! let reply = client.classify(request).await?;
//! if !reply.map_started.is_empty() {
//!     println!("a new map: {}", reply.map_started);
//! }
//! let later = client.get_map(proto::GetMapRequest { robot: "rover-1".into(), ..Default::default() }).await?;
//! # Ok(())
//! # }
//! ```
//!
//! Such a frame may also say how the ground felt, from 0 to 1, and how tall a grass the robot can push through.
//!
//! ```
//! # use farfield_client::proto;
//! # let (frame, commanded_mps, measured_mps) = (proto::Frame::default(), 1.0_f32, 0.4);
//! let frame = proto::Frame {
//!     difficulty: (commanded_mps > 0.1).then(|| (1.0 - measured_mps / commanded_mps).clamp(0.0, 1.0)),
//!     thresholds: Some(proto::Thresholds { crossable_m: Some(0.6), ..Default::default() }),
//!     ..frame
//! };
//! ```

mod calls;
mod connect;
mod error;
mod loopback;
mod pieces;
mod retry;
mod stream;

pub use calls::Client;
pub use connect::{Options, Stub};
pub use error::Error;
pub use farfield_proto as proto;
pub use stream::FrameStream;
pub use tonic::Code;
