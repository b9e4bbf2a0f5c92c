use std::time::Duration;

use tonic::{Code, Status};

use crate::Options;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The [`Options`](crate::Options) cannot work.
    #[error("{0}")]
    Options(String),
    /// The server answered, and said no.
    #[error("{message} ({code:?})")]
    Refused { code: Code, message: String },
    #[error("cannot reach a Farfield server at {server}: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("{server} did not answer within {deadline:?}")]
    Deadline { server: String, deadline: Duration },
    /// Reading an import or writing an export failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    /// The nearest gRPC status code.
    pub fn code(&self) -> Code {
        match self {
            Self::Options(_) => Code::InvalidArgument,
            Self::Refused { code, .. } => *code,
            Self::Unreachable { .. } => Code::Unavailable,
            Self::Deadline { .. } => Code::DeadlineExceeded,
            Self::Io(_) => Code::Unknown,
        }
    }

    pub(crate) fn from_status(status: &Status, options: &Options) -> Self {
        // Only a status made on this side, from a failed connection, has a cause.
        let Some(cause) = causes(status).last().map(ToString::to_string) else {
            return Self::Refused { code: status.code(), message: status.message().into() };
        };
        let never_connected = causes(status).any(|cause| cause.is::<tonic::ConnectError>());
        let hint = match options.uses_tls() {
            false if !never_connected && options.socket().is_none() => {
                " (if it uses TLS, give its certificate as FARFIELD_CA)"
            }
            true if cause.contains("corrupt message") => {
                " (it does not seem to use TLS: is FARFIELD_CA set?)"
            }
            _ => "",
        };
        Self::Unreachable { server: options.server.clone(), cause: cause + hint }
    }
}

fn causes(status: &Status) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(std::error::Error::source(status), |cause| cause.source())
}

/// A broken link may mend. A certificate that is not trusted, which rustls reports as invalid data, will not.
pub(crate) fn may_pass(status: &Status) -> bool {
    let mut io_errors = causes(status).filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    let untrusted = io_errors.any(|error| error.kind() == std::io::ErrorKind::InvalidData);
    !untrusted && (status.code() == Code::Unavailable || causes(status).next().is_some())
}
