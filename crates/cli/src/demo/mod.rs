//! Two simulated robots, one goal: the one with Farfield goes round the dead ends that the other drives into.

mod robot;
mod story;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use farfield_client::{Client, Options};
use farfield_eval::Eye;
use farfield_server::{Server, Settings};
use farfield_sim::Course;
use robot::{Robot, Score};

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
    let data_dir = tempfile::tempdir()?;
    let settings = Settings {
        listen: "127.0.0.1:0".into(),
        data_dir: Some(data_dir.path().into()),
        encoder: args.encoder.encoder.clone(),
        ..Settings::default()
    };
    let server = Server::start(settings).await?;
    let url = server.url();
    let client = Client::new(Options { server: url.clone(), ..Options::default() })?;
    output::note(format_args!("Live view: {url}\nTwo robots are driving to one goal, 100 m away."));
    let course = Course::new(args.seed);

    let driving = async {
        tell_story(&client, &race(&client, &course, None).await?, &args.out, out).await?;
        if args.keep_driving.unwrap_or_else(|| std::io::stdout().is_terminal()) {
            output::note(format_args!("\nThe robots race again. Watch them at {url}, and stop with Ctrl-C."));
            loop {
                race(&client, &course, Some(WATCHED_STEP)).await?;
            }
        }
        Ok(())
    };
    tokio::select! {
        driven = driving => driven,
        served = server.run(crate::serve::stop_signal()?) => Ok(served?),
    }
}

/// With no `pace`, as fast as it can.
async fn race<'a>(
    client: &Client,
    course: &'a Course,
    pace: Option<Duration>,
) -> anyhow::Result<[Robot<'a>; 2]> {
    let mut robots = [
        Robot::start(Eye::RangeAlone, client, course).await?,
        Robot::start(Eye::Farfield, client, course).await?,
    ];
    while robots.iter().any(|robot| !robot.run.is_over()) {
        let due = tokio::time::Instant::now() + pace.unwrap_or_default();
        for robot in robots.iter_mut().filter(|robot| !robot.run.is_over()) {
            robot.step().await?;
        }
        tokio::time::sleep_until(due).await;
    }
    Ok(robots)
}

async fn tell_story(
    client: &Client,
    robots: &[Robot<'_>; 2],
    folder: &Path,
    out: Output,
) -> anyhow::Result<()> {
    for robot in robots {
        robot.write_map(client, folder).await?;
    }
    let path = folder.join("story.svg");
    std::fs::write(&path, story::draw(robots)?).with_context(|| path.display().to_string())?;
    output::note("");
    out.table(&robots.each_ref().map(Robot::score), Score::HEADINGS, Score::cells)?;
    output::note(format_args!("\nThe picture is {}, and each robot's map is beside it.", path.display()));
    Ok(())
}
