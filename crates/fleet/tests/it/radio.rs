//! A weak link between a node and NATS.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use farfield_fleet::Settings;

use crate::folders;
use crate::nats::Nats;
use crate::node::{Node, settings, until};
use crate::samples::{SMALL, lessons};

const BYTES_PER_SECOND: f64 = 20_000.0;

fn trickle(mut from: TcpStream, mut to: TcpStream) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        thread::sleep(Duration::from_secs_f64(length as f64 / BYTES_PER_SECOND));
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
}

/// Carries one connection only, so a node that gave up on it would never finish.
fn weak_link(nats: &Nats) -> Settings {
    let (listener, url) = (TcpListener::bind("127.0.0.1:0").unwrap(), nats.url());
    let urls = vec![listener.local_addr().unwrap().to_string()];
    thread::spawn(move || {
        let node = listener.accept().unwrap().0;
        let server = TcpStream::connect(url.trim_start_matches("nats://")).unwrap();
        let back = (server.try_clone().unwrap(), node.try_clone().unwrap());
        thread::spawn(move || trickle(back.0, back.1));
        trickle(node, server);
    });
    Settings { urls, ..Settings::default() }
}

#[tokio::test]
async fn a_backlog_crosses_a_weak_radio_without_a_timeout() {
    let (nats, [a, b]) = (Nats::running(""), folders());
    let base = Node::start(&a, &settings(&nats));
    base.store.merge([lessons("farm", 0..600, SMALL), lessons("farm", 0..1, 4_000)].concat()).unwrap();
    until(&[&base], |_| true).await;

    let robot = Node::start(&b, &weak_link(&nats));
    robot.store.merge(lessons("farm", 600..700, SMALL)).unwrap();
    until(&[&robot, &base], |node| {
        assert_eq!(node.fleet.status().last_error, None);
        node.count("farm") == 701
    })
    .await;
}
