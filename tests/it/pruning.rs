//! Pruning a memory too large to compare every pair of its models.

use farfield_proto::*;
use farfield_terrain::MethodName;
use farfield_tests::{crowd, wait_until};

const SCENES: usize = 8000;

#[tokio::test]
async fn a_prune_finds_every_copy_reports_progress_and_deletes_nothing_if_cancelled() {
    let server = crowd::stored(&crowd::models(MethodName::Adaptive, SCENES, 5)).start();
    let client = server.client();
    let held = async || client.list_memories(ListMemoriesRequest {}).await.unwrap().memories[0].models;
    let logged = async |words: &str, times: usize| {
        wait_until(words, async || server.log().matches(words).count() == times).await
    };
    let models = held().await;

    tokio::select! {
        _ = client.prune_models(PruneModelsRequest::default()) => panic!("done before it could be cancelled"),
        () = logged("pruning", 1) => {}
    }
    logged("cancelled", 1).await;
    tokio::select! {
        _ = client.prune_models_stream(PruneModelsRequest::default(), |_| ()) => panic!("done too soon"),
        () = logged("pruning", 2) => {}
    }
    logged("cancelled", 2).await;
    assert_eq!(held().await, models);

    let mut reports = Vec::new();
    let record = |report: &PruneModelsProgress| reports.push((report.examined, report.redundant));
    let pruned = client.prune_models_stream(PruneModelsRequest::default(), record).await.unwrap();
    assert!(reports.is_sorted() && reports.last() == Some(&(models, pruned.model_ids.len() as u64)));
    // A few copies differ enough to be kept, and a few scenes are alike by chance.
    assert!((pruned.kept as usize).abs_diff(SCENES) < SCENES / 200, "{} kept", pruned.kept);
    assert_eq!(held().await, pruned.kept);
    let again = server.cli(&["models", "prune"]).unwrap();
    assert_eq!(again.trim(), format!("deleted 0 models, keeping {}", pruned.kept));
}
