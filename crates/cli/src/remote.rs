use std::path::PathBuf;
use std::time::Duration;

use farfield_client::{Client, Options, proto};

/// Long enough for a server to restart; short enough for a person who mistyped its address.
const RECONNECT_FOR: Duration = Duration::from_secs(3);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Remote {
    /// The server, as host:port, https://host:port or unix:PATH
    #[arg(long, env = "FARFIELD_SERVER", default_value = "127.0.0.1:50051")]
    server: String,
    /// The token from `farfield secure`; the environment keeps it out of `ps`
    #[arg(long, env = "FARFIELD_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The server's certificate; turns TLS on
    #[arg(long, env = "FARFIELD_CA", value_name = "PEM")]
    ca: Option<PathBuf>,
    /// Seconds to wait for each answer
    #[arg(long, default_value_t = 30, value_name = "SECONDS")]
    timeout: u32,
}

impl Remote {
    /// Each client has a connection of its own.
    pub fn client(&self) -> Result<Client, farfield_client::Error> {
        Client::new(Options {
            server: self.server.clone(),
            token: self.token.clone().filter(|token| !token.is_empty()),
            ca: self.ca.clone(),
            deadline: Duration::from_secs(self.timeout.into()),
            reconnect_for: RECONNECT_FOR,
        })
    }
}

#[derive(Clone, Copy, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The most accurate real-time method
    Default = proto::Method::Unspecified as isize,
    /// Procopio, Mulligan and Grudic (2007), as published
    Paper = proto::Method::Paper as isize,
    /// Grudic's one-class model of the ground just ahead
    Path = proto::Method::Path as isize,
    /// What driving taught; only for listing and deleting models
    Difficulty = proto::Method::Difficulty as isize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Learning {
    /// When the memory does not explain the frame
    AsNeeded = proto::Learning::Unspecified as isize,
    Always = proto::Learning::Always as isize,
    Never = proto::Learning::Never as isize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Distance {
    Euclidean = proto::PathDistance::Euclidean as isize,
    Mahalanobis = proto::PathDistance::Mahalanobis as isize,
    #[value(name = "polynomial-2")]
    Polynomial2 = proto::PathDistance::Polynomial2 as isize,
    #[value(name = "polynomial-4")]
    Polynomial4 = proto::PathDistance::Polynomial4 as isize,
    #[value(name = "polynomial-8")]
    Polynomial8 = proto::PathDistance::Polynomial8 as isize,
    #[value(name = "polynomial-16")]
    Polynomial16 = proto::PathDistance::Polynomial16 as isize,
    #[value(name = "polynomial-32")]
    Polynomial32 = proto::PathDistance::Polynomial32 as isize,
}

/// Which models a frame meets, and on whose behalf.
#[derive(clap::Args)]
pub struct Target {
    /// Robots that name the same memory share its models
    #[arg(long, default_value = "default")]
    pub memory: String,
    /// How to learn and classify
    #[arg(long, value_enum, default_value_t = Method::Default)]
    pub method: Method,
    /// The path method's distance [default: the server's]
    #[arg(long, value_enum)]
    distance: Option<Distance>,
    /// Recorded as the teacher of new models
    #[arg(long, default_value = "", hide_default_value = true)]
    pub robot: String,
}

impl Target {
    pub fn path_distance(&self) -> i32 {
        self.distance.map_or(0, |distance| distance as i32)
    }
}
