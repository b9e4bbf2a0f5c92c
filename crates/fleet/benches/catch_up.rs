//! How long a new node takes to catch up, and what a fleet sends to refill an empty NATS.

#[path = "../tests/it/nats.rs"]
mod nats;
#[path = "../tests/it/node.rs"]
mod node;
#[path = "../../store/tests/it/samples.rs"]
mod samples;

use std::io::{Read, Write};
use std::time::Instant;

use nats::{Nats, free_port};
use node::{Node, settings, until};
use samples::{SMALL, lessons};
use tempfile::TempDir;

#[tokio::main]
async fn main() {
    catch_up(100_000).await;
    refill(30, 5_000).await;
}

async fn catch_up(models: u32) {
    let (nats, folders) = (Nats::running(""), [(); 2].map(|()| TempDir::new().unwrap()));
    let (author, start) = (Node::start(&folders[0], &settings(&nats)), Instant::now());
    author.store.merge(lessons("farm", 0..models, SMALL)).unwrap();
    until(&[&author], |_| true).await;
    println!("{models} models stored and sent in {:.1?}", start.elapsed());
    author.stop().await;

    let (newcomer, start) = (Node::start(&folders[1], &settings(&nats)), Instant::now());
    until(&[&newcomer], |node| node.count("farm") == models as usize).await;
    println!("a new node caught up in {:.1?}", start.elapsed());
    newcomer.stop().await;
}

async fn refill(nodes: usize, models: u32) {
    let monitor_port = free_port();
    let mut nats = Nats::running(&format!("http: 127.0.0.1:{monitor_port}"));
    let folders: Vec<_> = (0..nodes).map(|_| TempDir::new().unwrap()).collect();
    let fleet: Vec<_> = folders.iter().map(|folder| Node::start(folder, &settings(&nats))).collect();
    let fleet: Vec<_> = fleet.iter().collect();
    fleet[0].store.merge(lessons("farm", 0..models, SMALL)).unwrap();
    until(&fleet, |node| node.count("farm") == models as usize).await;

    nats.kill();
    std::fs::remove_dir_all(nats.disk()).unwrap();
    nats.start();
    let start = Instant::now();
    let newcomer_folder = TempDir::new().unwrap();
    let newcomer = Node::start(&newcomer_folder, &settings(&nats));
    until(&[&fleet[..], &[&newcomer]].concat(), |node| node.count("farm") == models as usize).await;
    let copies = messages_received(monitor_port) as f64 / f64::from(models);
    println!(
        "{nodes} nodes refilled {models} models in {:.1?}, with {copies:.2} messages a model",
        start.elapsed()
    );
}

/// From clients, by the server's own count.
fn messages_received(monitor_port: u16) -> u64 {
    let (mut monitor, mut reply) =
        (std::net::TcpStream::connect(("127.0.0.1", monitor_port)).unwrap(), String::new());
    monitor.write_all(b"GET /connz HTTP/1.0\r\n\r\n").unwrap();
    monitor.read_to_string(&mut reply).unwrap();
    let counts = reply.lines().filter_map(|line| line.trim().strip_prefix("\"in_msgs\": "));
    counts.map(|count| count.trim_end_matches(',').parse::<u64>().unwrap()).sum()
}
