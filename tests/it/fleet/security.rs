//! NATS credentials and TLS.

use std::path::Path;
use std::process::Command;

use farfield_tests::{Launch, stdout_of, wait_until};

use super::nats::Nats;
use super::{converge, node, status};
use crate::durability::teach;

async fn assert_shares(first: Launch, second: Launch) {
    let (first, second) = (first.set("log", "debug").start(), second.start());
    converge(&[&second], &teach(&first, 0..1).await).await;
    assert!(!first.log().contains("s3cret"));
}

/// A node that is kept out says why, keeps its secret, and still learns.
async fn assert_kept_out(launch: Launch, reason: &str) {
    let server = launch.set("log", "debug").start();
    wait_until(reason, async || status(&server).await.last_error.to_lowercase().contains(reason)).await;
    teach(&server, 0..1).await;
    let status = status(&server).await;
    assert!(!status.connected && !(status.last_error + &server.log()).contains("s3cret"));
}

#[tokio::test]
async fn a_password_or_token_comes_from_the_settings_or_the_url() {
    let nats = Nats::running(r#"authorization { user: robot, password: "s3cret/@" }"#);
    let with = |login: &str| node(&nats.url().replace("//", &format!("//{login}@")));
    let by_setting = node(&nats.url()).set("fleet.user", "robot").set("fleet.password", "s3cret/@");
    assert_shares(with("robot:s3cret%2F%40"), by_setting).await;
    assert_kept_out(with("robot:s3cret"), "authorization").await;

    let nats = Nats::running("authorization { token: s3cret }");
    assert_shares(
        node(&nats.url()).set("fleet.token", "s3cret"),
        node(&nats.url().replace("//", "//s3cret@")),
    )
    .await;
    assert_kept_out(node(&nats.url()), "authorization").await;
}

/// Makes `NAME.pem` and `NAME.key`: an authority's, or with an issuer, those of a host on loopback.
fn certify(folder: &Path, name: &str, issuer: Option<&str>) {
    let mut arguments = format!(
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} -keyout {name}.key -out {name}.pem"
    );
    if let Some(issuer) = issuer {
        arguments += &format!(" -CA {issuer}.pem -CAkey {issuer}.key");
        arguments += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    }
    stdout_of(Command::new("openssl").args(arguments.split(' ')).current_dir(folder)).unwrap();
}

#[tokio::test]
async fn tls_is_checked_both_ways_and_never_dropped() {
    let folder = tempfile::tempdir().unwrap();
    for (name, issuer) in [("ca", None), ("stranger", None), ("nats", Some("ca")), ("robot", Some("ca"))] {
        certify(folder.path(), name, issuer);
    }
    let file = |name| folder.path().join(name).display().to_string();
    let (certificate, key, authority) = (file("nats.pem"), file("nats.key"), file("ca.pem"));
    let nats = Nats::running(&format!(
        "tls {{ cert_file: {certificate:?}, key_file: {key:?}, ca_file: {authority:?}, verify: true }}"
    ));
    let trusting = |url: &str, authority| {
        let launch = node(url).set("fleet.tls_ca_file", file(authority));
        launch.set("fleet.tls_cert_file", file("robot.pem")).set("fleet.tls_key_file", file("robot.key"))
    };
    assert_shares(trusting(&nats.url(), "ca.pem"), trusting(&nats.url().replace("nats:", "tls:"), "ca.pem"))
        .await;
    assert_kept_out(trusting(&nats.url(), "stranger.pem"), "certificate").await;
    let plain = Nats::running("");
    assert_kept_out(trusting(&plain.url(), "ca.pem"), "tls").await;
}
