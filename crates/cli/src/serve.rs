//! Commands that work on a data folder: `serve`, `secure` and `revoke`.

use std::io::IsTerminal;
use std::path::PathBuf;

use farfield_server::{AccessFolder, Flags, Grants, RobotName, Server, Settings};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{EnvFilter, LevelFilter};

use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Home {
    /// A settings file; `farfield config` prints one. FARFIELD__SECTION__KEY variables, then flags, override it
    #[arg(long, env = "FARFIELD_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where models, tokens and the node's identity live [default: farfield in the user's data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct EncoderChoice {
    /// Add a pretrained network's features to the colour features: `mobilenet`, which is fetched once
    /// (10 MB), or the path of a copy of its weights
    #[arg(long, value_name = "mobilenet|PATH")]
    pub encoder: Option<String>,
}

#[derive(clap::Args)]
pub struct Args {
    /// The address for gRPC, the live view and metrics [default: 127.0.0.1:50051]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Also serve on this Unix socket, which clients reach as unix:PATH
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Share memories through this NATS server, as nats://HOST:PORT; may be repeated
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    fleet: Vec<String>,
    #[command(flatten)]
    encoder: EncoderChoice,
    #[command(flatten)]
    home: Home,
}

#[derive(clap::Args)]
pub struct SecureArgs {
    /// Whose token this is; recorded as the teacher of its models
    #[arg(long)]
    robot: RobotName,
    /// A name or address at which robots will reach this node; may be repeated
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<String>,
    /// May classify with this memory ('*' for all); repeat the flag for each memory
    #[arg(long, value_name = "MEMORY")]
    read: Vec<String>,
    /// May also add models to it [default, if no right is given: '*']
    #[arg(long, value_name = "MEMORY")]
    teach: Vec<String>,
    /// May also delete, prune, pause, export and import
    #[arg(long, value_name = "MEMORY")]
    admin: Vec<String>,
    #[command(flatten)]
    home: Home,
}

#[derive(clap::Args)]
pub struct RevokeArgs {
    /// Whose tokens to withdraw
    #[arg(long)]
    robot: RobotName,
    #[command(flatten)]
    home: Home,
}

impl Home {
    fn settings(self, flags: Flags) -> anyhow::Result<Settings> {
        Ok(Settings::load(self.config.as_deref(), Flags { data_dir: self.data_dir, ..flags })?)
    }

    fn access_folder(self) -> anyhow::Result<AccessFolder> {
        Ok(AccessFolder::of(&self.settings(Flags::default())?.data_dir()?))
    }
}

pub async fn run(Args { listen, socket, fleet, encoder, home }: Args) -> anyhow::Result<()> {
    let settings =
        home.settings(Flags { listen, socket, fleet, encoder: encoder.encoder, data_dir: None })?;
    // The filter would take a mistyped level for a module's name, and log nothing at all.
    for level in settings.log.split(',').filter(|directive| !directive.contains('=')) {
        level.trim().parse::<LevelFilter>().map_err(|error| anyhow::anyhow!("log: {level:?}: {error}"))?;
    }
    let filter = EnvFilter::try_new(&settings.log).map_err(|error| anyhow::anyhow!("log: {error}"))?;
    let colours = std::io::stderr().is_terminal();
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(colours);
    // Reporting a failed write of the log would panic, and the log may share the full disk.
    logs.log_internal_errors(false).init();
    let mut stop = std::pin::pin!(stop_signal()?);
    let server = tokio::select! {
        server = Server::start(settings) => server?,
        () = &mut stop => return Ok(()),
    };
    Ok(server.run(stop).await?)
}

/// Listens from this call on, and resolves at SIGTERM or Ctrl-C.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

pub fn secure(
    SecureArgs { robot, hosts, read, teach, admin, home }: SecureArgs,
    out: Output,
) -> anyhow::Result<()> {
    for name in [&read, &teach, &admin].into_iter().flatten().filter(|name| name.contains(',')) {
        output::note(format_args!("{name:?} is one memory's name. For several memories, repeat the flag."));
    }
    let grants = Some(Grants { read, teach, admin }).filter(|grants| *grants != Grants::default());
    let folder = home.access_folder()?;
    let first = !folder.exists()?;
    let token = folder.issue(&hosts, robot, grants.unwrap_or_else(Grants::teach_everywhere))?;
    let certificate = folder.certificate_path();
    output::note(format_args!(
        "Give the robot this token as FARFIELD_TOKEN, and a copy of {} as FARFIELD_CA.",
        certificate.display()
    ));
    output::note(format_args!(
        "The token is not shown again.{}",
        if first { " Restart the server, if it is running." } else { "" }
    ));
    out.print(&json!({"token": token, "certificate": certificate}), &token)
}

pub fn revoke(RevokeArgs { robot, home }: RevokeArgs, out: Output) -> anyhow::Result<()> {
    let revoked = home.access_folder()?.revoke(&robot)?;
    out.print(&json!({"revoked": revoked}), format!("tokens revoked: {revoked}"))
}
