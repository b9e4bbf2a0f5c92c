//! The connection to NATS.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;
use tokio::sync::watch;

use crate::error::cannot;
use crate::status::StatusBoard;
use crate::{FleetError, Settings};

/// Checked settings, with any credentials moved out of the URLs.
pub struct Connector {
    servers: Vec<ServerAddr>,
    settings: Settings,
}

/// A client, which reconnects by itself.
pub struct Connection {
    pub client: Client,
    /// Changes at every connection and disconnection, and holds whether the link is up.
    pub up: watch::Receiver<bool>,
}

/// Random, so that a fleet does not return to NATS all at once.
pub fn retry_delay() -> Duration {
    Duration::from_millis(fastrand::u64(200..1000))
}

impl Connector {
    pub fn new(settings: &Settings) -> Result<Self, FleetError> {
        let mut connector = Self { servers: Vec::new(), settings: settings.clone() };
        let urls = settings.urls.iter().flat_map(|list| list.split(',')).map(str::trim);
        for (index, url) in urls.filter(|url| !url.is_empty()).enumerate() {
            connector.add_server(url).ok_or_else(|| {
                let fault =
                    format!("expected nats://HOST:PORT or tls://HOST:PORT, but URL {} is neither", index + 1);
                FleetError::setting("urls", fault)
            })?;
        }
        connector.check()?;
        Ok(connector)
    }

    fn add_server(&mut self, url: &str) -> Option<()> {
        let server = url.parse::<ServerAddr>().ok().filter(|s| !s.is_websocket() && !s.host().is_empty())?;
        let plain = |text: &str| Some(percent_decode_str(text).decode_utf8_lossy().into_owned());
        match (server.username(), server.password()) {
            (Some(user), Some(password)) => {
                (self.settings.user, self.settings.password) = (plain(user), plain(password));
            }
            (Some(token), None) => self.settings.token = plain(token),
            (None, _) => {}
        }
        let mut url = server.into_inner();
        url.set_password(None).and(url.set_username("")).ok()?;
        self.servers.push(ServerAddr::from_url(url).ok()?);
        Some(())
    }

    fn check(&self) -> Result<(), FleetError> {
        let settings = &self.settings;
        if self.servers.is_empty() {
            return Err(FleetError::setting("urls", "expected at least one, such as nats://HOST:4222"));
        }
        if settings.user.is_some() != settings.password.is_some() {
            return Err(FleetError::setting("user", "set both user and password, or neither"));
        }
        if settings.tls_cert_file.is_some() != settings.tls_key_file.is_some() {
            return Err(FleetError::setting(
                "tls_cert_file",
                "set both tls_cert_file and tls_key_file, or neither",
            ));
        }
        if let Some(found) = settings.replicas.filter(|replicas| !(1..=5).contains(replicas)) {
            return Err(FleetError::setting("replicas", format!("expected 1 to 5, found {found}")));
        }
        check_readable("credentials_file", &settings.credentials_file)?;
        check_readable("tls_ca_file", &settings.tls_ca_file)?;
        check_readable("tls_cert_file", &settings.tls_cert_file)?;
        check_readable("tls_key_file", &settings.tls_key_file)
    }

    /// Keeps trying until a server lets it in.
    pub async fn connect(&self, node_id: &str, board: &StatusBoard) -> Connection {
        loop {
            match self.try_once(node_id, board.clone()).await {
                Ok(link) => return link,
                Err(error) => board.fail(error),
            }
            tokio::time::sleep(retry_delay()).await;
        }
    }

    async fn try_once(&self, node_id: &str, board: StatusBoard) -> Result<Connection, FleetError> {
        let (set_up, up) = watch::channel(true);
        let options = self.secured().await?.name(format!("farfield-{node_id}"));
        let options = options
            .ping_interval(Duration::from_secs(5))
            .reconnect_delay_callback(|attempt| if attempt <= 1 { Duration::ZERO } else { retry_delay() })
            .event_callback(move |event| {
                match event {
                    Event::Connected => drop(set_up.send_if_modified(|up| !std::mem::replace(up, true))),
                    Event::Disconnected => drop(set_up.send_replace(false)),
                    Event::ServerError(error) => board.fail(FleetError::nats("use NATS", error)),
                    Event::ClientError(error) => board.fail(FleetError::nats("connect to NATS", error)),
                    _ => {}
                }
                std::future::ready(())
            });
        let client = options.connect(&self.servers[..]).await.map_err(cannot("connect to NATS"))?;
        Ok(Connection { client, up })
    }

    async fn secured(&self) -> Result<ConnectOptions, FleetError> {
        let (settings, mut options) = (self.settings.clone(), ConnectOptions::new());
        if let Some(file) = settings.credentials_file {
            let bad_file = |error| FleetError::setting("credentials_file", error);
            options = options.credentials_file(file).await.map_err(bad_file)?;
        }
        if let Some((user, password)) = settings.user.zip(settings.password) {
            options = options.user_and_password(user, password);
        }
        if let Some(token) = settings.token {
            options = options.token(token);
        }
        if let Some(authority) = settings.tls_ca_file {
            options = options.add_root_certificates(authority).require_tls(true);
        }
        if let Some((certificate, key)) = settings.tls_cert_file.zip(settings.tls_key_file) {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        Ok(options)
    }
}

fn check_readable(key: &'static str, file: &Option<PathBuf>) -> Result<(), FleetError> {
    let Some(path) = file else { return Ok(()) };
    let unreadable = |error| FleetError::setting(key, format!("cannot read {}: {error}", path.display()));
    std::fs::read(path).map(drop).map_err(unreadable)
}
