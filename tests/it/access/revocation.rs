//! Revoking a token ends the calls that it has open.

use farfield_proto::*;
use farfield_terrain::MethodName;
use farfield_tests::scenes::lesson;
use farfield_tests::{Launch, Server, crowd, wait_until};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Code;

use super::{holding, run};

fn admin(launch: &Launch, robot: &str) -> String {
    run(launch, &["secure", "--robot", robot, "--admin", "*"]).unwrap()
}

async fn revoke(server: &Server, robot: &str, token: &str) {
    run(&server.launch, &["revoke", "--robot", robot]).unwrap();
    let client = holding(server, token);
    wait_until("it is shut out", async || client.list_memories(ListMemoriesRequest {}).await.is_err()).await;
}

#[tokio::test]
async fn an_idle_stream_and_an_import_end_and_no_deletion_is_applied() {
    let (source, launch, mut file) = (Server::start(), Launch::default(), Vec::new());
    source.client().train_model(lesson(1)).await.unwrap();
    source.cli(&["models", "delete", "--method", "paper"]).unwrap();
    source.client().export_models(ExportModelsRequest::default(), &mut file).await.unwrap();
    let (token, keeper) = (admin(&launch, "leaver"), admin(&launch, "keeper"));
    let server = launch.start();
    let (leaver, keeper) = (holding(&server, &token), holding(&server, &keeper));
    keeper.train_model(lesson(1)).await.unwrap();

    // The deletion arrives in time, but the file's end does not.
    let (pieces, outbox) = tokio::sync::mpsc::channel(1);
    let data = file[..file.len() - 1].to_vec().into();
    pieces.send(ImportModelsRequest { data, ..Default::default() }).await.unwrap();
    let mut stub = leaver.stub();
    let import = tokio::spawn(async move { stub.import_models(ReceiverStream::new(outbox)).await });
    let (_frames, mut replies) = crate::streams::open(&leaver).await.unwrap();
    revoke(&server, "leaver", &token).await;

    assert_eq!(replies.message().await.unwrap_err().code(), Code::Unauthenticated);
    assert_eq!(import.await.unwrap().unwrap_err().code(), Code::Unauthenticated);
    // Writes are taken in order, so any deletion would come before this.
    keeper.train_model(lesson(2)).await.unwrap();
    assert_eq!(keeper.all_models(ListModelsRequest::default()).await.unwrap().len(), 2);
}

#[tokio::test]
async fn an_export_gets_no_further_than_what_was_already_sent() {
    let models = crowd::models(MethodName::Adaptive, 40_000, 1);
    let launch = crowd::stored(&models);
    let token = admin(&launch, "leaver");
    let server = launch.start();
    let export = holding(&server, &token).stub().export_models(ExportModelsRequest::default()).await;
    let (mut pieces, mut received) = (export.unwrap().into_inner(), 0);
    revoke(&server, "leaver", &token).await;
    let status = loop {
        match pieces.message().await {
            Ok(piece) => received += piece.expect("the export finished").data.len(),
            Err(status) => break status,
        }
    };
    assert_eq!(status.code(), Code::Unauthenticated);
    assert!(received < models.iter().map(|model| model.bytes.len()).sum());
}
