mod limits;
mod loss;
mod messages;
#[path = "../../../store/tests/it/mutation.rs"]
mod mutation;
mod nats;
mod node;
mod radio;
#[path = "../../../store/tests/it/samples.rs"]
mod samples;
mod sharing;

use std::path::Path;

use async_nats::jetstream::stream::Stream;
use async_nats::jetstream::{self};
use tempfile::TempDir;

fn folders<const N: usize>() -> [TempDir; N] {
    std::array::from_fn(|_| TempDir::new().unwrap())
}

/// Follows the memories "0", "1" and so on, each in a lane of its own.
fn following(nats: &nats::Nats, memories: usize) -> farfield_fleet::Settings {
    let memories = (0..memories).map(|number| samples::name(&number.to_string())).collect();
    farfield_fleet::Settings { memories, ..node::settings(nats) }
}

fn copy_folder(from: &Path, to: &Path) {
    assert!(std::process::Command::new("cp").arg("-rT").args([from, to]).status().unwrap().success());
}

/// The fleet's stream, as its operator sees it.
async fn stream(nats: &nats::Nats) -> Stream {
    jetstream::new(async_nats::connect(nats.url()).await.unwrap())
        .get_stream("farfield-default")
        .await
        .unwrap()
}

async fn messages_in(nats: &nats::Nats) -> u64 {
    stream(nats).await.cached_info().state.messages
}
