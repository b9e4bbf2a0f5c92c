//! The Farfield server, as a library.
//!
//! A request passes the `gate` (token and admission), then `rpc` (a turn on a core), and is served by the
//! `node`. To follow a frame from the wire to the grid, read `Node::classify`.
//!
//! ```
//! use farfield_server::{Server, Settings};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let data_dir = tempfile::tempdir()?;
//! let settings = Settings { listen: "127.0.0.1:0".into(), data_dir: Some(data_dir.path().into()), ..Settings::default() };
//! let server = Server::start(settings).await?;
//! println!("listening on {}", server.url());
//! server.run(async { /* Until this ends. */ }).await?;
//! # Ok(())
//! # }
//! ```

mod access;
mod admission;
mod call;
mod error;
mod gate;
mod live;
mod metrics;
mod node;
mod reply_body;
mod right;
mod robots;
mod rpc;
mod serve;
mod settings;
mod socket;
mod tls;
mod usage;
mod view;
mod wire;

pub use access::{AccessFolder, Grants};
pub use farfield_store::RobotName;
pub use serve::{Server, StartError};
pub use settings::{DEFAULT_CONFIG, Flags, Settings};
