//! A real `nats-server` on loopback. The benchmark and the tests of the binary use this file too.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub struct Nats {
    folder: TempDir,
    port: u16,
    process: Option<Child>,
}

/// Below the ports that the system hands out, so that nothing takes it while its server is down.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000));
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

impl Nats {
    /// `extra` is added to the server's configuration file.
    pub fn stopped(extra: &str) -> Self {
        let nats = Self { folder: TempDir::new().unwrap(), port: free_port(), process: None };
        let (port, disk) = (nats.port, nats.disk());
        let config = format!("listen: 127.0.0.1:{port}\njetstream {{ store_dir: {disk:?} }}\n{extra}\n");
        std::fs::write(nats.folder.path().join("nats.conf"), config).unwrap();
        nats
    }

    pub fn running(extra: &str) -> Self {
        let mut nats = Self::stopped(extra);
        nats.start();
        nats
    }

    pub fn start(&mut self) {
        // Debian puts it in /usr/sbin, which is not on an ordinary user's PATH.
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let mut command = Command::new("nats-server");
        command
            .env("PATH", path)
            .arg("--config")
            .arg(self.folder.path().join("nats.conf"))
            .stderr(Stdio::null());
        self.process =
            Some(command.spawn().expect("these tests need nats-server: apt-get install nats-server"));
        let deadline = Instant::now() + Duration::from_secs(30);
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            assert!(Instant::now() < deadline, "nats-server did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub fn disk(&self) -> PathBuf {
        self.folder.path().join("disk")
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.kill();
    }
}
