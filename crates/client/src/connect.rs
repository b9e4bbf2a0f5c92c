use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use farfield_proto::model_memory_client::ModelMemoryClient;
use tonic::metadata::{Ascii, MetadataValue};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use crate::Error;
use crate::loopback::PinningVerifier;

/// Large frames and windows: with HTTP/2's defaults, a camera frame takes four times as long.
const HTTP2_FRAME_BYTES: u32 = 1 << 20;
const HTTP2_WINDOW_BYTES: u32 = 8 << 20;
const KEEPALIVE: Duration = Duration::from_secs(10);

/// The generated client, for what [`Client`](crate::Client) does not wrap.
pub type Stub = ModelMemoryClient<Authorised>;

pub type Authorised = InterceptedService<Channel, Bearer>;

#[derive(Clone)]
pub struct Options {
    /// `host:port`, `http://host:port`, `https://host:port`, or `unix:PATH` for a socket, which has no TLS.
    pub server: String,
    pub token: Option<String>,
    /// A PEM certificate to trust in place of the system's. Giving one turns TLS on. On loopback it
    /// may be the server's own, whatever name it was issued for.
    pub ca: Option<PathBuf>,
    /// For one call, with its retries.
    pub deadline: Duration,
    /// How long a call keeps trying a server that cannot be reached, within its deadline.
    pub reconnect_for: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let deadline = Duration::from_secs(30);
        Self {
            server: "127.0.0.1:50051".into(),
            token: None,
            ca: None,
            deadline,
            reconnect_for: Duration::MAX,
        }
    }
}

impl Options {
    /// The defaults, under `FARFIELD_SERVER`, `FARFIELD_TOKEN` and `FARFIELD_CA`.
    pub fn from_env() -> Self {
        let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let defaults = Self::default();
        Self {
            server: set("FARFIELD_SERVER").unwrap_or(defaults.server),
            token: set("FARFIELD_TOKEN"),
            ca: set("FARFIELD_CA").map(PathBuf::from),
            ..defaults
        }
    }

    pub(crate) fn uses_tls(&self) -> bool {
        self.socket().is_none() && (self.ca.is_some() || self.server.starts_with("https://"))
    }

    pub(crate) fn socket(&self) -> Option<&str> {
        self.server.strip_prefix("unix:").filter(|path| !path.is_empty())
    }

    /// A channel that connects on first use, and again whenever the link has broken.
    pub(crate) fn channel(&self) -> Result<Channel, Error> {
        let bad_address = || {
            Error::Options(format!(
                "expected a server as host:port or unix:PATH, but found {:?}",
                self.server
            ))
        };
        if self.socket().is_some() {
            return Ok(
                tuned(Endpoint::from_shared(self.server.clone()).map_err(|_| bad_address())?).connect_lazy()
            );
        }
        let (tls, authority) = match self.server.split_once("://") {
            None => (self.uses_tls(), self.server.as_str()),
            Some(("http" | "https", authority)) => (self.uses_tls(), authority),
            Some(_) => return Err(bad_address()),
        };
        let mut endpoint = Endpoint::from_shared(format!("http{}://{authority}", if tls { "s" } else { "" }))
            .map_err(|_| bad_address())?;
        let host = endpoint.uri().host().ok_or_else(bad_address)?.trim_matches(['[', ']']).to_owned();
        if tls {
            endpoint = self.with_tls(endpoint, &host)?;
        } else if self.token.is_some() && !is_loopback(&host) {
            return Err(Error::Options(format!(
                "a token is not sent to {host} in clear: give the server's certificate, or an https:// address"
            )));
        }
        Ok(tuned(endpoint).connect_lazy())
    }

    fn with_tls(&self, endpoint: Endpoint, host: &str) -> Result<Endpoint, Error> {
        let config = ClientTlsConfig::new().domain_name(host);
        let unusable = |error| Error::Options(format!("TLS: {error:?}"));
        let Some(path) = &self.ca else {
            return endpoint.tls_config(config.with_native_roots()).map_err(unusable);
        };
        let pem =
            std::fs::read(path).map_err(|error| Error::Options(format!("{}: {error}", path.display())))?;
        if !String::from_utf8_lossy(&pem).contains("BEGIN CERTIFICATE") {
            return Err(Error::Options(format!("{} holds no PEM certificate", path.display())));
        }
        if !is_loopback(host) {
            return endpoint.tls_config(config.ca_certificate(Certificate::from_pem(pem))).map_err(unusable);
        }
        let verifier = PinningVerifier::new(&pem)
            .map_err(|error| Error::Options(format!("{}: {error}", path.display())))?;
        endpoint.tls_config_with_verifier(config, Arc::new(verifier)).map_err(unusable)
    }

    pub(crate) fn authorised(&self, channel: Channel) -> Result<Authorised, Error> {
        let header = self.token.as_ref().map(|token| format!("Bearer {}", token.trim()).parse());
        let mut header: Option<MetadataValue<Ascii>> =
            header.transpose().map_err(|_| Error::Options("the token holds a control character".into()))?;
        header.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(InterceptedService::new(channel, Bearer(header)))
    }
}

fn tuned(endpoint: Endpoint) -> Endpoint {
    endpoint
        .max_frame_size(HTTP2_FRAME_BYTES)
        .initial_stream_window_size(HTTP2_WINDOW_BYTES)
        .initial_connection_window_size(2 * HTTP2_WINDOW_BYTES)
        .connect_timeout(KEEPALIVE)
        .http2_keep_alive_interval(KEEPALIVE)
        .keep_alive_timeout(2 * KEEPALIVE)
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Adds the token to each call.
#[derive(Clone)]
pub struct Bearer(Option<MetadataValue<Ascii>>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_token_goes_in_clear_only_to_loopback() {
        // Channels are lazy, so nothing is dialled.
        let to =
            |server: &str| Options { server: server.into(), token: Some("t".into()), ..Options::default() };
        assert!(
            ["127.0.0.1:1", "[::1]:1", "http://localhost:1"]
                .iter()
                .all(|server| to(server).channel().is_ok())
        );
        assert!(to("robot.invalid:1").channel().unwrap_err().to_string().contains("in clear"));
    }
}
