use std::path::PathBuf;

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto/farfield");
    // protox, so that building needs no system protoc.
    let descriptors = protox::compile(["farfield/v1/service.proto"], ["../../proto"])?;
    std::fs::write(
        PathBuf::from(std::env::var("OUT_DIR")?).join("descriptors.bin"),
        descriptors.encode_to_vec(),
    )?;

    let mut builder = tonic_prost_build::configure().bytes(".");
    // What the CLI prints with --json.
    for message in [
        "ScoredModel",
        "TrainModelResponse",
        "ScoreModelsResponse",
        "Timings",
        "GroundPlane",
        "DeleteModelsResponse",
        "PruneModelsResponse",
        "MemoryInfo",
        "ListMemoriesResponse",
        "ImportModelsResponse",
        "Limits",
        "GetServerInfoResponse",
        "GetFleetStatusResponse",
    ] {
        builder = builder.message_attribute(format!(".farfield.v1.{message}"), "#[derive(serde::Serialize)]");
    }
    Ok(builder.compile_fds(descriptors)?)
}
