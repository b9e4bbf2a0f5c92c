//! TLS for gRPC and HTTP/1.1 alike. tonic's own offers only HTTP/2, which many scrapers do not speak.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tonic::codegen::StdError;
use tonic::transport::server::TcpIncoming;

/// Long enough for a poor radio link.
const HANDSHAKE_WITHIN: Duration = Duration::from_secs(10);

pub fn acceptor(certificates_pem: &[u8], key_pem: &[u8]) -> Result<TlsAcceptor, StdError> {
    let chain = CertificateDer::pem_slice_iter(certificates_pem).collect::<Result<_, _>>()?;
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but is what tonic and NATS link too")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key_pem)?)?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

/// Handshakes run side by side, so a slow one holds up nobody else.
pub fn accept(
    incoming: TcpIncoming,
    acceptor: TlsAcceptor,
) -> impl Stream<Item = io::Result<TlsStream<TcpStream>>> {
    let handshake = move |link: io::Result<TcpStream>| {
        let accepting = link.map(|link| tokio::time::timeout(HANDSHAKE_WITHIN, acceptor.accept(link)));
        async { tokio::spawn(accepting?).await?? }
    };
    incoming.map(handshake).buffer_unordered(usize::MAX).filter_map(async |link| {
        link.inspect_err(|error| tracing::debug!(%error, "no TLS handshake")).ok().map(Ok)
    })
}
