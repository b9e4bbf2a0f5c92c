use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use farfield_check::Invalid;
use farfield_store::{MemoryName, RobotName, StoreError};
use farfield_terrain::{ModelId, Unteachable};
use tonic::{Code, Status};

use crate::right::Right;

/// Statuses travel in headers, which clients cap at 8 KiB after escaping, and may quote a caller's text.
const MAX_MESSAGE_CHARS: usize = 600;

/// Why a request was not served. It becomes a status here and nowhere else.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("memory \"{memory}\" holds no model {id}")]
    NoSuchModel { memory: MemoryName, id: ModelId },
    #[error("model {id} was deleted from memory \"{memory}\"")]
    ModelDeleted { memory: MemoryName, id: ModelId },
    #[error("there is no memory \"{0}\"")]
    NoSuchMemory(MemoryName),
    #[error(
        "robot \"{robot}\" has no map in memory \"{memory}\" on this node; a frame with a pose starts one"
    )]
    NoSuchMap { memory: MemoryName, robot: farfield_store::RobotName },
    #[error("this frame cannot teach a model: {0}")]
    Unteachable(#[from] Unteachable),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the server is full: too many {0} in flight; try again shortly")]
    Busy(&'static str),
    #[error("this server needs a token, as `authorization: Bearer TOKEN`")]
    NoToken,
    #[error("this server does not know that token")]
    UnknownToken,
    #[error("the token of \"{robot}\" lacks the {right} right on {}", memory.as_ref().map_or("every memory".into(), |name| format!("memory \"{name}\"")))]
    Denied { robot: RobotName, right: Right, memory: Option<MemoryName> },
    #[error("the live view answers only its own page and, without tokens, only at a loopback address")]
    ForeignSite,
    #[error("the call was cancelled")]
    Cancelled,
    #[error("the server is stopping")]
    Stopping,
    #[error("a fault in the server: {0}")]
    Internal(String),
}

impl Refusal {
    pub fn invalid(field: impl Display, problem: impl Display) -> Self {
        Invalid::new(field, problem).into()
    }

    pub fn message(&self) -> String {
        self.to_string().chars().take(MAX_MESSAGE_CHARS).collect()
    }

    pub fn code(&self) -> Code {
        match self {
            Self::Invalid(_) => Code::InvalidArgument,
            Self::NoSuchModel { .. }
            | Self::ModelDeleted { .. }
            | Self::NoSuchMemory(_)
            | Self::NoSuchMap { .. } => Code::NotFound,
            Self::Unteachable(_) => Code::FailedPrecondition,
            Self::Busy(_) => Code::ResourceExhausted,
            Self::NoToken | Self::UnknownToken => Code::Unauthenticated,
            Self::Denied { .. } | Self::ForeignSite => Code::PermissionDenied,
            Self::Cancelled => Code::Cancelled,
            Self::Stopping => Code::Unavailable,
            Self::Internal(_) => Code::Internal,
            Self::Store(error) => match error {
                StoreError::Deleted { .. } | StoreError::Paused(_) => Code::FailedPrecondition,
                StoreError::MemoryFull { .. }
                | StoreError::TooManyMemories { .. }
                | StoreError::TooLarge { .. }
                | StoreError::QueueFull { .. }
                | StoreError::DiskFull => Code::ResourceExhausted,
                StoreError::BadArchive(_) | StoreError::NewerFormat { .. } => Code::InvalidArgument,
                StoreError::Damaged(_) => Code::DataLoss,
                StoreError::Closed => Code::Unavailable,
                _ => Code::Internal,
            },
        }
    }
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.code(), refusal.message())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.code() {
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::ResourceExhausted | Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.to_string()).into_response()
    }
}
