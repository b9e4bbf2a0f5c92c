//! `train` and `score`.

use farfield_client::proto;

use crate::inputs::{Inputs, Report};
use crate::output::Output;
use crate::remote::{Remote, Target};

#[derive(clap::Args)]
pub struct TrainArgs {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct ScoreArgs {
    /// How many of the best to show [default: the server's K]
    #[arg(long)]
    limit: Option<u32>,
    #[command(flatten)]
    frames: TrainArgs,
}

pub async fn train(TrainArgs { target, inputs, remote }: TrainArgs, out: Output) -> anyhow::Result<()> {
    let client = remote.client()?;
    let send = async |_: &_, frame| {
        let request = proto::TrainModelRequest {
            memory: target.memory.clone(),
            frame: Some(frame),
            method: target.method as i32,
            robot: target.robot.clone(),
            path_distance: target.path_distance(),
        };
        let reply = client.train_model(request).await?;
        Ok(Report { json: serde_json::to_value(&reply)?, text: reply.summary, notes: Vec::new() })
    };
    inputs.open()?.for_each(out, send).await
}

pub async fn score(ScoreArgs { limit, frames }: ScoreArgs, out: Output) -> anyhow::Result<()> {
    let (client, target) = (frames.remote.client()?, frames.target);
    let send = async |_: &_, frame| {
        let request = proto::ScoreModelsRequest {
            limit: limit.unwrap_or_default(),
            memory: target.memory.clone(),
            method: target.method as i32,
            path_distance: target.path_distance(),
            robot: target.robot.clone(),
            frame: Some(frame),
        };
        let reply = client.score_models(request).await?;
        let rows: String =
            reply.models.iter().map(|model| format!("\n  {}  {:.3}", model.id, model.score)).collect();
        Ok(Report { json: serde_json::to_value(&reply)?, text: reply.summary + &rows, notes: Vec::new() })
    };
    frames.inputs.open()?.for_each(out, send).await
}
