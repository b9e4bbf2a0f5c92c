use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;

use farfield_store::MemoryName;
use serde::{Deserialize, Serialize};

/// Each memory that is named costs a consumer in NATS. Following them all costs one.
pub const MAX_FOLLOWED_MEMORIES: usize = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// NATS servers, such as `nats://base:4222` or `tls://base:4222`. None: this node is alone.
    pub urls: Vec<String>,
    /// Fleets of different names can use one NATS without meeting.
    pub name: String,
    /// The memories to send and receive. None: all of them.
    pub memories: Vec<MemoryName>,
    /// Copies of the stream, if this node is the one to create it. Unset: three in a cluster, else one.
    pub replicas: Option<usize>,
    /// The stream's size limit, if this node is the one to create it. Unset: none, or 256 where the
    /// NATS account requires one.
    pub stream_mib: Option<NonZeroU32>,
    /// A NATS `.creds` file.
    pub credentials_file: Option<PathBuf>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    /// Trusted in place of the system's authorities. Setting any TLS file makes TLS required.
    pub tls_ca_file: Option<PathBuf>,
    /// This node's own certificate, for a NATS that asks for one.
    pub tls_cert_file: Option<PathBuf>,
    pub tls_key_file: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            urls: Vec::new(),
            name: "default".into(),
            memories: Vec::new(),
            replicas: None,
            stream_mib: None,
            credentials_file: None,
            user: None,
            password: None,
            token: None,
            tls_ca_file: None,
            tls_cert_file: None,
            tls_key_file: None,
        }
    }
}

/// Leaves out the secrets, and the URLs, which may hold some.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Settings")
            .field("name", &self.name)
            .field("memories", &self.memories)
            .finish_non_exhaustive()
    }
}
