//! Fetching the weights from the Hugging Face hub, once, into the cache that the hub's own tools use.
//!
//! The hub's Rust client needs either OpenSSL or AWS-LC to trust the system's certificates, so this uses ureq.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ureq::tls::{RootCerts, TlsConfig};

use crate::weights::{self, BYTES, FILE, REPOSITORY, REVISION, Weights, WeightsError};

const ANSWER_WITHIN: Duration = Duration::from_secs(30);
/// Enough at 50 kbit/s.
const FINISH_WITHIN: Duration = Duration::from_secs(30 * 60);

pub fn cached() -> Result<Weights, WeightsError> {
    let folder = cache().join(format!("models--{}/snapshots/{REVISION}", REPOSITORY.replace('/', "--")));
    let path = folder.join(FILE);
    if path.exists() {
        tracing::info!("reading the encoder's weights from {}", path.display());
        return weights::read(&path).map_err(|error| match error {
            WeightsError::Wrong { place, found } => WeightsError::Wrong {
                place,
                found: format!("{found}. Delete it, and it will be fetched again"),
            },
            error => error,
        });
    }
    let cannot_keep = |source| WeightsError::Cache { folder: folder.clone(), source };
    std::fs::create_dir_all(&folder).map_err(cannot_keep)?;

    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    let url = format!("{}/{REPOSITORY}/resolve/{REVISION}/{FILE}", endpoint.trim_end_matches('/'));
    tracing::info!("fetching the encoder's weights (10 MB) from {url} to {}", path.display());
    let bytes = download(&url).map_err(|source| WeightsError::Fetch { url: url.clone(), source })?;
    let weights = Weights::checked(bytes, url)?;

    // The name appears only once the file is whole, so nodes that start together, or lose power, leave no half.
    let keep = || {
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(&folder)?;
        file.write_all(weights.bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(&path)?)
    };
    keep().map(|_| weights).map_err(cannot_keep)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn cache() -> PathBuf {
    let home = || {
        variable("HF_HOME")
            .map_or_else(|| dirs::cache_dir().unwrap_or_default().join("huggingface"), PathBuf::from)
    };
    variable("HF_HUB_CACHE").map_or_else(|| home().join("hub"), PathBuf::from)
}

/// ureq takes a proxy from the usual variables.
fn download(url: &str) -> io::Result<Vec<u8>> {
    #[allow(deprecated, reason = "ring is the cryptography that the server links already")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(ANSWER_WITHIN))
        .timeout_recv_response(Some(ANSWER_WITHIN))
        .timeout_recv_body(Some(FINISH_WITHIN));
    let response = agent.build().new_agent().get(url).call().map_err(ureq::Error::into_io)?;
    let style = ProgressStyle::with_template(
        "encoder's weights {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}",
    );
    let progress = ProgressBar::new(BYTES).with_style(style.expect("the template is fixed"));
    weights::read_bounded(
        progress.with_finish(ProgressFinish::AndClear).wrap_read(response.into_body().into_reader()),
    )
}
