//! Commands that look after a running node.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use farfield_client::proto;
use serde_json::json;

use crate::output::{self, Output};
use crate::remote::Remote;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("scope").required(true))]
pub struct PauseArgs {
    /// This memory, for every robot
    #[arg(long, group = "scope")]
    memory: Option<String>,
    /// This robot, in every memory
    #[arg(long, group = "scope")]
    robot: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct ExportArgs {
    /// Written only once the export is whole
    file: PathBuf,
    /// Only this memory; may be repeated [default: all]
    #[arg(long = "memory", value_name = "MEMORY")]
    memories: Vec<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct ImportArgs {
    /// A file from `farfield export`
    file: PathBuf,
    /// Put the models in this memory, not their own: the way to undo a delete
    #[arg(long, value_name = "MEMORY")]
    into: Option<String>,
    /// Take only this one of the file's memories
    #[arg(long, value_name = "MEMORY")]
    from: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

pub async fn memories(remote: Remote, out: Output) -> anyhow::Result<()> {
    let reply = remote.client()?.list_memories(proto::ListMemoriesRequest {}).await?;
    if out.json {
        return out.print(&reply, "");
    }
    out.table(&reply.memories, ["MEMORY", "MODELS", "DELETED", "LEARNING"], |memory| {
        let learning = if memory.full {
            "no: full"
        } else if memory.paused {
            "paused"
        } else {
            "yes"
        };
        [memory.name.clone(), memory.models.to_string(), memory.deleted_models.to_string(), learning.into()]
    })?;
    reply
        .paused_robots
        .iter()
        .try_for_each(|robot| output::line(format_args!("learning is paused for robot {robot:?}")))
}

pub async fn set_paused(
    PauseArgs { memory, robot, remote }: PauseArgs,
    paused: bool,
    out: Output,
) -> anyhow::Result<()> {
    let report = json!({"memory": memory, "robot": robot, "paused": paused});
    let (memory, robot) = (memory.unwrap_or_default(), robot.unwrap_or_default());
    let text = format!("{} learning for {memory}{robot}", if paused { "paused" } else { "resumed" });
    remote.client()?.set_learning_paused(proto::SetLearningPausedRequest { memory, robot, paused }).await?;
    out.print(&report, text)
}

pub async fn export(ExportArgs { file, memories, remote }: ExportArgs, out: Output) -> anyhow::Result<()> {
    let name = file.display().to_string();
    ensure!(file.is_file() || !file.exists(), "{name} is not an ordinary file");
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // An export that fails must not cost the previous backup.
    let partial = tempfile::NamedTempFile::new_in(folder).context(name.clone())?;
    let writer = tokio::fs::File::from_std(partial.reopen()?);
    let client = remote.client()?;
    let bytes = tokio::select! {
        bytes = client.export_models(proto::ExportModelsRequest { memories }, writer) => bytes?,
        () = crate::serve::stop_signal()? => anyhow::bail!("stopped, and {name} is as it was"),
    };
    if file.exists() {
        let (old, new) = (first_bytes(&file)?, first_bytes(partial.path())?);
        ensure!(old.is_empty() || old == new, "{name} exists and is not an export, so it is left alone");
    }
    partial.as_file().sync_all().context(name.clone())?;
    partial.persist(&file).context(name.clone())?;
    std::fs::File::open(folder)?.sync_all()?;
    out.print(&json!({"file": name, "bytes": bytes}), format!("wrote {bytes} bytes to {name}"))
}

fn first_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(8).read_to_end(&mut bytes).map(|_| bytes)
}

pub async fn import(ImportArgs { file, into, from, remote }: ImportArgs, out: Output) -> anyhow::Result<()> {
    let name = file.display().to_string();
    let reader = tokio::fs::File::open(&file).await.context(name.clone())?;
    let (into_memory, from_memory) = (into.unwrap_or_default(), from.unwrap_or_default());
    let names = proto::ImportModelsRequest { into_memory, from_memory, ..Default::default() };
    let reply = remote.client()?.import_models(names, reader).await.context(name)?;
    let proto::ImportModelsResponse { added, already_known, still_deleted, deletions } = reply;
    let hint = if still_deleted > 0 { " (--into a new memory brings those back)" } else { "" };
    let counts =
        format!("models added {added}, already known {already_known}, still deleted {still_deleted}");
    out.print(&reply, format!("{counts}{hint}; removed by the file's deletions {deletions}"))
}

pub async fn info(remote: Remote, out: Output) -> anyhow::Result<()> {
    let info = remote.client()?.get_server_info(proto::GetServerInfoRequest {}).await?;
    out.print(&info, toml::to_string(&info)?.trim_end())
}

pub async fn fleet(remote: Remote, out: Output) -> anyhow::Result<()> {
    let status = remote.client()?.get_fleet_status(proto::GetFleetStatusRequest {}).await?;
    out.print(&status, toml::to_string(&status)?.trim_end())
}

pub async fn health(remote: Remote, out: Output) -> anyhow::Result<()> {
    ensure!(remote.client()?.is_serving().await?, "the server is stopping");
    out.print(&json!({"serving": true}), "serving")
}
