//! Two simulated robots, one goal: the one with Farfield goes round the dead ends that the other drives into.
//! Then one robot is slowed by mud, and another, on its own node, goes round.

mod robot;
mod story;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use farfield_client::{Client, Options};
use farfield_server::{Server, Settings};
use farfield_sim::Course;
use robot::{Robot, Role, Score};

use crate::output::{self, Output};
use crate::serve::EncoderChoice;

/// As often as the live view takes a picture.
const WATCHED_STEP: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the pictures
    #[arg(long, short, default_value = "demo-output", value_name = "DIR")]
    out: PathBuf,
    /// Picks the world
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Keep driving, for the live view, until Ctrl-C [default: only in a terminal]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    keep_driving: Option<bool>,
    #[command(flatten)]
    encoder: EncoderChoice,
}

pub async fn run(args: Args, out: Output) -> anyhow::Result<()> {
    std::fs::create_dir_all(&args.out).with_context(|| args.out.display().to_string())?;
    let data_dirs = [tempfile::tempdir()?, tempfile::tempdir()?];
    let ((server, node), (other_server, other_node)) =
        (start(data_dirs[0].path(), &args.encoder).await?, start(data_dirs[1].path(), &args.encoder).await?);
    let (url, hedged, muddy) = (server.url(), Course::new(args.seed), Course::muddy(args.seed));

    let driving = async {
        output::note(format_args!(
            "Live view: {url}\nTwo robots are driving to one goal, 100 m away, past dead ends."
        ));
        let race = [
            Robot::drive(Role::RangeAlone, &node, &hedged).await?,
            Robot::drive(Role::Farfield, &node, &hedged).await?,
        ];
        output::note(
            "A scout drives into mud. Then a robot on another node follows, with the scout's models.",
        );
        let scout = Robot::drive(Role::Scout, &other_node, &muddy).await?;
        share(&other_node, &node).await?;
        let relay = [scout, Robot::drive(Role::Follower, &node, &muddy).await?];
        tell_story([&race, &relay], &args.out, out).await?;

        if args.keep_driving.unwrap_or_else(|| std::io::stdout().is_terminal()) {
            output::note(format_args!(
                "\nThe robots drive again. Watch them at {url}, and stop with Ctrl-C."
            ));
            let ([range_alone, farfield], [_, follower]) = (race, relay);
            let mut robots = [range_alone, farfield, follower];
            loop {
                let due = tokio::time::Instant::now() + WATCHED_STEP;
                for robot in &mut robots {
                    robot.step_for_ever().await?;
                }
                tokio::time::sleep_until(due).await;
            }
        }
        Ok(())
    };
    tokio::select! {
        driven = driving => driven,
        served = server.run(crate::serve::stop_signal()?) => Ok(served?),
        served = other_server.run(std::future::pending()) => Ok(served?),
    }
}

async fn start(data_dir: &Path, choice: &EncoderChoice) -> anyhow::Result<(Server, Client)> {
    let settings = Settings {
        listen: "127.0.0.1:0".into(),
        data_dir: Some(data_dir.into()),
        encoder: choice.encoder.clone(),
        ..Settings::default()
    };
    let server = Server::start(settings).await?;
    let client = Client::new(Options { server: server.url(), ..Options::default() })?;
    Ok((server, client))
}

/// A fleet does this through NATS as it drives. An export carries the same models, and needs no other program.
async fn share(from: &Client, to: &Client) -> anyhow::Result<()> {
    let mut file = Vec::new();
    from.export_models(Default::default(), &mut file).await?;
    to.import_models(Default::default(), &file[..]).await?;
    Ok(())
}

async fn tell_story(acts: [&[Robot<'_>; 2]; 2], folder: &Path, out: Output) -> anyhow::Result<()> {
    let paths = ["story.svg", "mud.svg"].map(|name| folder.join(name));
    for (robots, path) in acts.into_iter().zip(&paths) {
        for robot in robots {
            robot.write_map(folder).await?;
        }
        std::fs::write(path, story::draw(robots)?).with_context(|| path.display().to_string())?;
    }
    output::note("");
    out.table(&Vec::from_iter(acts.into_iter().flatten().map(Robot::score)), Score::HEADINGS, Score::cells)?;
    let [race, relay] = paths.each_ref().map(|path| path.display());
    output::note(format_args!("\nThe pictures are {race} and {relay}, and each robot's map is beside them."));
    Ok(())
}
