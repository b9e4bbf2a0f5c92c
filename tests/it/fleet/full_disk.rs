//! A node whose disk is full stays in the fleet.

use farfield_proto::DeleteModelsRequest;
use farfield_tests::{Server, wait_until};

use super::nats::Nats;
use super::{converge, node, status};
use crate::durability::disk::Disk;
use crate::durability::{held, teach};

async fn delete(server: &Server, id: &str) {
    let request = DeleteModelsRequest { model_ids: vec![id.into()], ..Default::default() };
    server.client().delete_models(request).await.unwrap();
}

#[tokio::test]
async fn it_takes_deletions_and_pauses_sends_its_own_and_gets_the_rest_later() {
    for restart in [false, true] {
        let (mut nats, disk) = (Nats::running(""), Disk::new(64));
        let (base, mut robot) = (node(&nats.url()).start(), node(&nats.url()).data_dir(&disk.path()).start());
        let mut shared = teach(&base, 0..3).await;
        converge(&[&base, &robot], &shared).await;

        nats.kill();
        let own = teach(&robot, 3..5).await;
        let filler = disk.fill();
        let skipped = teach(&base, 5..8).await;
        delete(&base, &shared.pop_first().unwrap()).await;
        base.cli(&["pause", "--robot", "retired"]).unwrap();
        delete(&robot, &shared.pop_first().unwrap()).await;
        nats.start();
        let all = &(&shared | &own) | &skipped;
        converge(&[&base], &all).await;
        let paused = async || robot.client().list_memories(Default::default()).await.unwrap().paused_robots;
        wait_until("the pause has come", async || paused().await == ["retired"]).await;
        assert_eq!(held(&robot).await, &shared | &own);
        wait_until("it says what it lacks", async || {
            let status = status(&robot).await;
            status.connected && status.lag == 3 && status.last_error.contains("is full")
        })
        .await;

        if restart {
            assert!(robot.terminate().success());
        }
        std::fs::remove_file(filler).unwrap();
        if restart {
            robot = robot.launch.start();
        }
        converge(&[&robot], &all).await;
        assert_eq!(status(&robot).await.last_error, "");
    }
}
