//! Who is calling, and what they may do.
//!
//! A node is open, on loopback only, until its data folder has an `access` folder. From then on it
//! wants TLS and tokens.

mod folder;
mod tokens;

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use farfield_store::{MemoryName, RobotName};
pub use folder::{AccessError, AccessFolder};
use parking_lot::RwLock;
pub use tokens::Grants;
use tokens::{TokenHash, Tokens};

use crate::error::Refusal;
pub use crate::right::Right;

#[derive(Clone)]
pub struct Access {
    /// `None` for an open node.
    tokens: Option<Arc<RwLock<Tokens>>>,
}

/// Rights are looked up at each use, so revoking a token also stops its open streams.
#[derive(Clone)]
pub struct Caller {
    access: Access,
    token: Option<(TokenHash, RobotName)>,
}

impl Access {
    pub fn open() -> Self {
        Self { tokens: None }
    }

    pub fn with_tokens_of(folder: &AccessFolder) -> Result<Self, AccessError> {
        Ok(Self { tokens: Some(Arc::new(RwLock::new(folder.tokens()?))) })
    }

    pub fn is_open(&self) -> bool {
        self.tokens.is_none()
    }

    /// On an error the tokens stay as they were, so a slip in an editor locks no robot out.
    pub fn reload(&self, folder: &AccessFolder) -> Result<(), AccessError> {
        if let Some(tokens) = &self.tokens {
            let fresh = folder.tokens()?;
            *tokens.write() = fresh;
        }
        Ok(())
    }

    pub fn authenticate(&self, headers: &HeaderMap) -> Result<Caller, Refusal> {
        let Some(tokens) = &self.tokens else { return Ok(Caller { access: self.clone(), token: None }) };
        let header =
            headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) =
            header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(Refusal::NoToken)?;
        let hash = TokenHash::of(token.trim());
        let robot = tokens.read().get(&hash).ok_or(Refusal::UnknownToken)?.robot.clone();
        Ok(Caller { access: self.clone(), token: Some((hash, robot)) })
    }
}

impl Caller {
    pub fn authenticated_robot(&self) -> Option<&RobotName> {
        self.token.as_ref().map(|(_, robot)| robot)
    }

    /// `None` asks for the right on every memory, present and future.
    pub fn require(&self, right: Right, memory: Option<&MemoryName>) -> Result<(), Refusal> {
        let (Some(tokens), Some((hash, robot))) = (&self.access.tokens, &self.token) else { return Ok(()) };
        let allowed = tokens.read().get(hash).ok_or(Refusal::UnknownToken)?.grants.allow(right, memory);
        allowed.then_some(()).ok_or_else(|| Refusal::Denied {
            robot: robot.clone(),
            right,
            memory: memory.cloned(),
        })
    }

    pub fn may_read(&self, memory: &MemoryName) -> bool {
        self.require(Right::Read, Some(memory)).is_ok()
    }
}
