use std::fmt::Display;

use farfield_store::StoreError;

/// No variant ever holds a URL, a password or a token.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FleetError {
    #[error("fleet.{key}: {fault}")]
    Setting { key: &'static str, fault: String },
    #[error("cannot {doing}: {cause}")]
    Nats { doing: &'static str, cause: String },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl FleetError {
    pub(crate) fn setting(key: &'static str, fault: impl Display) -> Self {
        Self::Setting { key, fault: fault.to_string() }
    }

    pub(crate) fn nats(doing: &'static str, cause: impl Display) -> Self {
        Self::Nats { doing, cause: cause.to_string() }
    }
}

/// For `map_err`.
pub fn cannot<E: Display>(doing: &'static str) -> impl Fn(E) -> FleetError {
    move |cause| FleetError::nats(doing, cause)
}

/// Runs work that may wait for the disk off the async threads.
pub async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, FleetError> {
    Ok(tokio::task::spawn_blocking(work).await.unwrap_or(Err(StoreError::Closed))?)
}
