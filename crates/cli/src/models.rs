use anyhow::{Context, ensure};
use clap::ValueEnum;
use farfield_client::proto;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::output::{self, Output};
use crate::remote::{Method, Remote};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List models, with who taught them and when
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        place: Place,
    },
    /// Show one model
    Get {
        id: String,
        #[command(flatten)]
        place: Place,
    },
    /// Delete models for good, on every node; a filter finds those that this node holds now
    Delete {
        #[arg(value_name = "ID", conflicts_with = "Filter")]
        ids: Vec<String>,
        /// Only say what would be deleted
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        place: Place,
    },
    /// Delete the models that others make redundant
    Prune {
        /// Only say what would be deleted
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(clap::Args)]
pub struct Place {
    /// The memory that holds the models
    #[arg(long, default_value = "default")]
    memory: String,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct Filter {
    /// Taught by this robot
    #[arg(long)]
    robot: Option<String>,
    /// Taught at or after this time, such as 2027-03-01 or "2027-03-01 14:30"; local unless it ends in Z or an offset
    #[arg(long, value_parser = unix_ms, value_name = "TIME")]
    from: Option<i64>,
    /// Taught before this time
    #[arg(long, value_parser = unix_ms, value_name = "TIME")]
    before: Option<i64>,
    /// Of this method
    #[arg(long, value_enum)]
    method: Option<Method>,
    /// Of this feature space; '' for colour images
    #[arg(long)]
    space: Option<String>,
}

impl From<Filter> for proto::ModelFilter {
    fn from(filter: Filter) -> Self {
        Self {
            robot: filter.robot,
            taught_from_unix_ms: filter.from,
            taught_before_unix_ms: filter.before,
            method: filter.method.map(|method| method as i32),
            feature_space: filter.space,
        }
    }
}

fn unix_ms(text: &str) -> anyhow::Result<i64> {
    let local = |_| {
        text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(TimeZone::system()).map(|at| at.timestamp())
    };
    let time = text.parse::<Timestamp>().or_else(local);
    Ok(time.context("expected a time such as 2027-03-01 or \"2027-03-01 14:30\"")?.as_millisecond())
}

pub async fn run(command: Command, out: Output) -> anyhow::Result<()> {
    match command {
        Command::List { filter, place: Place { memory, remote } } => {
            let request = proto::ListModelsRequest {
                memory,
                filter: Some(filter.into()),
                page_size: u32::MAX,
                ..Default::default()
            };
            list(remote.client()?.all_models(request).await?, out)
        }
        Command::Get { id, place: Place { memory, remote } } => {
            let reply = remote.client()?.get_model(proto::GetModelRequest { memory, model_id: id }).await?;
            list(vec![reply.model.context("the reply lacks the model")?], out)
        }
        Command::Delete { ids, dry_run, filter, place: Place { memory, remote } } => {
            let filter = Some(filter.into()).filter(|filter| *filter != proto::ModelFilter::default());
            ensure!(
                filter.is_some() || !ids.is_empty(),
                "give ids, or --robot, --from, --before, --method or --space"
            );
            let request = proto::DeleteModelsRequest { memory, model_ids: ids, filter, dry_run };
            let reply = remote.client()?.delete_models(request).await?;
            out.print(&reply, deletions(&reply.model_ids, dry_run))
        }
        Command::Prune { dry_run, place: Place { memory, remote } } => {
            let (request, bar) = (proto::PruneModelsRequest { memory, dry_run }, output::progress(0));
            let show = move |progress: &proto::PruneModelsProgress| {
                bar.set_length(progress.models);
                bar.set_position(progress.examined);
            };
            let reply = remote.client()?.prune_models_stream(request, show).await?;
            out.print(&reply, format!("{}, keeping {}", deletions(&reply.model_ids, dry_run), reply.kept))
        }
    }
}

fn deletions(ids: &[String], dry_run: bool) -> String {
    let lines: String = ids.iter().map(|id| format!("{id}\n")).collect();
    let (verb, plural) =
        (if dry_run { "would delete" } else { "deleted" }, if ids.len() == 1 { "" } else { "s" });
    format!("{lines}{verb} {} model{plural}", ids.len())
}

#[derive(serde::Serialize)]
struct Row {
    id: String,
    method: String,
    feature_space: String,
    depth: u32,
    settings: String,
    robot: String,
    taught_at: String,
    size_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    difficulty: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    height_m: Option<f32>,
}

fn list(models: Vec<proto::ModelInfo>, out: Output) -> anyhow::Result<()> {
    let zone = TimeZone::system();
    let row = |model: proto::ModelInfo| {
        let method = Method::value_variants().iter().find(|&&method| method as i32 == model.method);
        let taught_at = Timestamp::from_millisecond(model.taught_at_unix_ms);
        Row {
            method: method
                .and_then(Method::to_possible_value)
                .map_or("?".into(), |name| name.get_name().into()),
            taught_at: taught_at
                .map_or("?".into(), |at| format!("{:.3}", at.display_with_offset(zone.to_offset(at)))),
            id: model.id,
            feature_space: model.feature_space,
            depth: model.depth,
            settings: model.settings,
            robot: model.robot,
            size_bytes: model.size_bytes,
            difficulty: model.difficulty,
            height_m: model.height_m,
        }
    };
    let rows: Vec<Row> = models.into_iter().map(row).collect();
    out.table(&rows, ["ID", "METHOD", "FEATURES", "ROBOT", "TAUGHT", "BYTES"], |row| {
        let features = if row.feature_space.is_empty() { "(colour)" } else { &row.feature_space };
        let features = match row.difficulty.zip(row.height_m) {
            Some((difficulty, 0.0)) => format!("{features}, felt {difficulty:.2}"),
            Some((difficulty, height_m)) => format!("{features}, felt {difficulty:.2}, {height_m:.2} m tall"),
            None => features.into(),
        };
        [&row.id, &row.method, &features, &row.robot, &row.taught_at, &row.size_bytes.to_string()]
            .map(String::from)
    })
}
