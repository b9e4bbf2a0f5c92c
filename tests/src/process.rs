use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_client::{Client, Options};
use tempfile::{NamedTempFile, TempDir};

/// Generous: only a broken test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// The binary that was built with this test, or `FARFIELD_BIN`, with no settings inherited.
pub fn farfield() -> Command {
    // Cargo does not promise how deep in the build's folder a test lies.
    let test = std::env::current_exe().unwrap();
    let built = || test.ancestors().map(|folder| folder.join("farfield")).find(|path| path.is_file());
    let binary = std::env::var_os("FARFIELD_BIN").map(PathBuf::from).or_else(built);
    let binary = binary.expect("the binary is missing: run tools/test");
    let mut command = Command::new(binary);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"FARFIELD"))
    {
        command.env_remove(name);
    }
    command.stdin(Stdio::null());
    command
}

/// `Err` holds standard error.
pub fn stdout_of(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run tools/test"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

pub async fn wait_until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// How to start a server. Clones share the data folder, so one can start it again.
#[derive(Clone)]
pub struct Launch {
    pub data_dir: PathBuf,
    pub listen: String,
    args: Vec<String>,
    env: Vec<(String, String)>,
    _scratch: Arc<TempDir>,
}

impl Default for Launch {
    fn default() -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        let (data_dir, listen) = (scratch.path().join("data"), "127.0.0.1:0".into());
        let launch = Self { data_dir, listen, args: Vec::new(), env: Vec::new(), _scratch: scratch };
        // So that a lesson's result does not depend on how busy the machine is.
        launch.set("limits.store_wait_ms", PATIENCE.as_millis())
    }
}

impl Launch {
    pub fn data_dir(self, data_dir: &Path) -> Self {
        Self { data_dir: data_dir.into(), ..self }
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(|&arg| arg.into()));
        self
    }

    /// A setting, by its dotted key.
    pub fn set(self, key: &str, value: impl ToString) -> Self {
        self.env(&variable(key), value)
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.into(), value.to_string()));
        self
    }

    /// Leaves a setting at the product's default.
    pub fn unset(mut self, key: &str) -> Self {
        self.env.retain(|(name, _)| *name != variable(key));
        self
    }

    /// Starts the process without waiting for it, so the server has no address yet.
    pub fn spawn(&self) -> Server {
        let log = NamedTempFile::new().unwrap();
        let mut command = farfield();
        command.args(["serve", "--listen", &self.listen, "--data-dir"]).arg(&self.data_dir).args(&self.args);
        let appending = File::options().append(true).open(log.path()).unwrap();
        let child = command.envs(self.env.clone()).stderr(appending).spawn().unwrap();
        Server { launch: self.clone(), url: String::new(), child, log }
    }

    /// `Err` holds the log of a server that exited instead.
    pub fn try_start(&self) -> Result<Server, String> {
        let (mut server, started) = (self.spawn(), Instant::now());
        loop {
            let (exited, log) = (server.child.try_wait().unwrap().is_some(), server.log());
            if let Some((url, _)) =
                log.split_once("listening on ").and_then(|(_, rest)| rest.split_once('\n'))
            {
                server.url = url.into();
                return Ok(server);
            }
            if exited {
                return Err(log);
            }
            assert!(started.elapsed() < PATIENCE, "the server did not start: {log}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn start(&self) -> Server {
        self.try_start().unwrap_or_else(|log| panic!("the server exited: {log}"))
    }
}

fn variable(key: &str) -> String {
    format!("FARFIELD__{}", key.replace('.', "__").to_uppercase())
}

/// Killed when dropped.
pub struct Server {
    pub launch: Launch,
    pub url: String,
    child: Child,
    log: NamedTempFile,
}

impl Server {
    /// With default settings and an empty data folder.
    pub fn start() -> Self {
        Launch::default().start()
    }

    /// As host:port.
    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn options(&self) -> Options {
        let ca = self.url.starts_with("https").then(|| self.launch.data_dir.join("access/cert.pem"));
        Options {
            server: self.url.clone(),
            ca,
            deadline: PATIENCE,
            reconnect_for: Duration::ZERO,
            token: None,
        }
    }

    /// On a connection of its own. It does not retry, so a test sees each failure.
    pub fn client(&self) -> Client {
        Client::new(self.options()).unwrap()
    }

    /// Runs a command of the CLI against this server.
    pub fn cli(&self, args: &[impl AsRef<OsStr>]) -> Result<String, String> {
        stdout_of(farfield().args(args).env("FARFIELD_SERVER", &self.url))
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    /// SIGTERM, and waits.
    pub fn terminate(&mut self) -> ExitStatus {
        stdout_of(Command::new("sh").args(["-c", &format!("kill -TERM {}", self.pid())])).unwrap();
        self.child.wait().unwrap()
    }

    /// Kills it, and starts it again on the same folder and address.
    pub fn restart(&mut self) {
        self.kill();
        *self = Launch { listen: self.address().into(), ..self.launch.clone() }.start();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
