//! Sharing through NATS, between real servers. The fleet crate's own tests go through the finer cases.

mod encoder;
mod full_disk;
#[path = "../../crates/fleet/tests/it/nats.rs"]
mod nats;
mod security;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use farfield_proto::{DeleteModelsRequest, GetFleetStatusResponse};
use farfield_sim::Course;
use farfield_tests::rover::Rover;
use farfield_tests::scenes::{Track, lesson, question};
use farfield_tests::{Launch, Server, wait_until};
use nats::{Nats, free_port};
use tonic::Code;

use crate::assert_refused;
use crate::durability::{held, teach};

fn node(url: &str) -> Launch {
    Launch::default().args(&["--fleet", url])
}

async fn status(server: &Server) -> GetFleetStatusResponse {
    server.client().get_fleet_status(Default::default()).await.unwrap()
}

/// Patient, since a cluster may need several elections.
async fn converge(nodes: &[&Server], models: &BTreeSet<String>) {
    let deadline = Instant::now() + Duration::from_secs(240);
    for node in nodes {
        loop {
            let status = status(node).await;
            if status.connected && status.lag + status.outbox == 0 && held(node).await == *models {
                break;
            }
            assert!(Instant::now() < deadline, "{status:?}: {}", node.log());
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

#[tokio::test]
async fn nodes_converge_after_an_outage_a_crash_and_the_loss_of_natss_disk() {
    let mut nats = Nats::stopped("");
    let (a, mut b) = (node(&nats.url()).start(), node(&nats.url()).start());
    let mut models = teach(&a, 0..3).await;
    wait_until("the outbox is counted", async || status(&a).await.outbox == 3).await;
    assert!(!status(&a).await.connected);
    nats.start();
    converge(&[&a, &b], &models).await;

    nats.kill();
    let doomed = teach(&a, 0..1).await;
    let request = DeleteModelsRequest { model_ids: doomed.iter().cloned().collect(), ..Default::default() };
    b.client().delete_models(request).await.unwrap();
    models = &models - &doomed;
    models.extend(teach(&a, 3..6).await);
    models.extend(teach(&b, 6..9).await);
    b.restart();
    std::fs::remove_dir_all(nats.disk()).unwrap();
    nats.start();
    let c = node(&nats.url()).start();
    converge(&[&a, &b, &c], &models).await;
    assert_refused(c.client().train_model(lesson(0)).await, Code::FailedPrecondition, &["deleted"]);

    // Whichever node a load balancer picks, the answer is the same.
    let answer = async |node: &Server| {
        let reply = node.client().classify(question(Track::small(99).frame())).await.unwrap();
        (reply.models, reply.ground, reply.obstacle)
    };
    assert!(answer(&a).await == answer(&b).await && answer(&b).await == answer(&c).await);
}

#[tokio::test]
async fn mud_that_slowed_one_robot_is_gone_round_by_another_on_its_own_node() {
    let nats = Nats::running("");
    let (a, mut b) = (node(&nats.url()).start(), node(&nats.url()).start());
    Rover::new(&a.client(), "scout").steer(&Course::muddy(1).world, 0, 30).await;
    converge(&[&a, &b], &held(&a).await).await;
    b.restart();

    let field = Course { goal_m: [50.0, 0.0], ..Course::muddy(2) };
    let outcome = Rover::new(&b.client(), "follower").drive(&field).await;
    let straight = (0..50).filter(|&x_m| field.world.underfoot([x_m as f32, 0.0]).difficulty() > 0.0).count();
    assert!(straight > 10 && outcome.in_mud == 0 && outcome.arrived && outcome.steps < 62, "{outcome:?}");
}

#[tokio::test]
async fn a_cluster_of_three_may_lose_any_one() {
    let ports = [(); 3].map(|()| free_port());
    let routes = ports.map(|port| format!("nats://127.0.0.1:{port}"));
    let mut cluster = ports.map(|port| {
        Nats::running(&format!(
            "server_name: n{port}\ncluster {{ name: test, listen: 127.0.0.1:{port}, routes: {routes:?} }}"
        ))
    });
    let all = cluster.each_ref().map(Nats::url).join(",");
    let (a, b) = (node(&all).start(), node(&all).start());
    let mut models = teach(&a, 0..2).await;
    converge(&[&a, &b], &models).await;

    for (round, server) in (1..).zip(&mut cluster) {
        server.kill();
        models.extend(teach(&a, round * 10..round * 10 + 2).await);
        models.extend(teach(&b, round * 10 + 2..round * 10 + 4).await);
        converge(&[&a, &b], &models).await;
        server.start();
    }
    drop((a, b));
    converge(&[&node(&all).start()], &models).await;
}
