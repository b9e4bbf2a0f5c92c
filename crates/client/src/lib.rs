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

mod calls;
mod connect;
mod error;
mod loopback;
mod retry;
mod stream;

pub use calls::Client;
pub use connect::{Options, Stub};
pub use error::Error;
pub use farfield_proto as proto;
pub use stream::FrameStream;
pub use tonic::Code;
