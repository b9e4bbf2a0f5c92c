//! Where the weights come from, and what is said when they are not right.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use farfield_tests::Launch;

use super::with_encoder;
use crate::cli::write;

/// Where a node's log says that it keeps them.
fn cached_at(launch: &Launch) -> String {
    drop(with_encoder(launch.clone()));
    let log = with_encoder(launch.clone()).log();
    log.split_once("weights from ").unwrap().1.lines().next().unwrap().into()
}

fn real_weights() -> Vec<u8> {
    std::fs::read(cached_at(&Launch::default())).unwrap()
}

fn with_one_bit_changed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes[5_000_000] ^= 1;
    bytes
}

/// A hub on loopback that answers once, and returns the request's first line.
fn hub(status: &'static str, promised: usize, body: Vec<u8>) -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let answer = move || {
        let (mut link, _) = listener.accept().unwrap();
        let lines = BufReader::new(&link).lines().map(Result::unwrap);
        let mut head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        write!(link, "HTTP/1.1 {status}\r\ncontent-length: {promised}\r\n\r\n").unwrap();
        link.write_all(&body).unwrap();
        head.swap_remove(0)
    };
    (url, std::thread::spawn(answer))
}

#[test]
fn the_encoder_reads_a_copy_of_its_weights_and_refuses_any_other_file() {
    let (folder, real) = (tempfile::tempdir().unwrap(), real_weights());
    let start = |path: &str| Launch::default().set("encoder", path).try_start();
    assert!(
        start(&write(folder.path(), "copy", &real)).unwrap().log().contains("the encoder is mobilenetv3")
    );
    for (path, cause) in [
        ("mobilnet".into(), "No such file"),
        (folder.path().display().to_string(), "Is a directory"),
        (write(folder.path(), "cut", &real[..1000]), "found 1000 bytes"),
        (write(folder.path(), "longer", [&real[..], b"!"].concat()), "found more bytes"),
        (write(folder.path(), "changed", with_one_bit_changed(real.clone())), "found SHA-256"),
    ] {
        let log = start(&path).err().unwrap();
        assert!(log.contains(&path) && log.contains(cause), "{log}");
    }
}

#[test]
fn the_encoder_fetches_its_weights_once_and_keeps_only_the_right_ones() {
    let (home, real) = (tempfile::tempdir().unwrap(), real_weights());
    let node = |url: &str| {
        let launch = Launch::default().env("HF_HUB_CACHE", "").env("HF_HOME", home.path().display());
        launch.env("HF_ENDPOINT", url).env("NO_PROXY", "127.0.0.1")
    };
    let refusal = |url: &str| node(url).set("encoder", "mobilenet").try_start().err().unwrap();
    for ((url, _), cause) in [
        (hub("404 Not Found", 0, Vec::new()), "404"),
        (hub("200 OK", real.len(), real[..1000].to_vec()), "cannot fetch"),
        (hub("200 OK", real.len(), with_one_bit_changed(real.clone())), "found SHA-256"),
    ] {
        let log = refusal(&url);
        assert!(log.contains(&url) && log.contains(cause), "{log}");
    }

    // The second start finds this hub gone.
    let (url, asked) = hub("200 OK", real.len(), real.clone());
    let path = cached_at(&node(&url));
    assert!(asked.join().unwrap().starts_with("GET /timm/mobilenetv3_small_100.lamb_in1k/resolve/76b303ec"));
    assert!(path.starts_with(home.path().to_str().unwrap()) && std::fs::read(&path).unwrap() == real);

    std::fs::write(&path, with_one_bit_changed(real)).unwrap();
    let log = refusal(&url);
    assert!(log.contains("is damaged") && log.contains("Delete it"), "{log}");
}
