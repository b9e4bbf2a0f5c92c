//! Who is calling, and what they may do.
//!
//! A node is open, on loopback only, until its data folder has an `access` folder. From then on it
//! wants TLS and tokens.

mod folder;
mod tokens;

use std::collections::BTreeSet;

use axum::http::{HeaderMap, header};
use farfield_store::{MemoryName, RobotName};
pub use folder::{AccessError, AccessFolder};
pub use tokens::Grants;
use tokens::{TokenHash, Tokens};
use tokio::sync::watch;

use crate::error::Refusal;
pub use crate::right::Right;

#[derive(Clone)]
pub struct Access {
    /// `None` for an open node.
    tokens: Option<watch::Sender<Tokens>>,
}

/// Rights are looked up at each use, so a change to a token reaches its open calls.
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
        Ok(Self { tokens: Some(watch::Sender::new(folder.tokens()?)) })
    }

    pub fn is_open(&self) -> bool {
        self.tokens.is_none()
    }

    /// On an error the tokens stay as they were, so a slip in an editor locks no robot out.
    pub fn reload(&self, folder: &AccessFolder) -> Result<(), AccessError> {
        if let Some(tokens) = &self.tokens {
            let fresh = folder.tokens()?;
            tokens.send_if_modified(|held| std::mem::replace(held, fresh) != *held);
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
        let robot = tokens.borrow().get(&hash).ok_or(Refusal::UnknownToken)?.robot.clone();
        Ok(Caller { access: self.clone(), token: Some((hash, robot)) })
    }
}

impl Caller {
    pub fn authenticated_robot(&self) -> Option<&RobotName> {
        self.token.as_ref().map(|(_, robot)| robot)
    }

    /// The token's robot, and the memories that it may read. `*` is every memory.
    pub fn holder(&self) -> Option<(&RobotName, BTreeSet<String>)> {
        let ((hash, robot), tokens) = (self.token.as_ref()?, self.access.tokens.as_ref()?.borrow());
        let Grants { read, teach, admin } = &tokens.get(hash)?.grants;
        Some((robot, [read, teach, admin].into_iter().flatten().cloned().collect()))
    }

    /// `None` asks for the right on every memory, present and future.
    pub fn require(&self, right: Right, memory: Option<&MemoryName>) -> Result<(), Refusal> {
        let (Some(tokens), Some((hash, robot))) = (&self.access.tokens, &self.token) else { return Ok(()) };
        let allowed = tokens.borrow().get(hash).ok_or(Refusal::UnknownToken)?.grants.allow(right, memory);
        allowed.then_some(()).ok_or_else(|| Refusal::Denied {
            robot: robot.clone(),
            right,
            memory: memory.cloned(),
        })
    }

    /// Resolves once the caller's token is withdrawn, which on an open node is never.
    pub async fn revoked(&self) -> Refusal {
        let (Some(tokens), Some((hash, _))) = (&self.access.tokens, &self.token) else {
            return std::future::pending().await;
        };
        // It cannot fail, as `tokens` keeps the channel open.
        let _ = tokens.subscribe().wait_for(|tokens| !tokens.contains_key(hash)).await;
        Refusal::UnknownToken
    }

    pub fn may_read(&self, memory: &MemoryName) -> bool {
        self.require(Right::Read, Some(memory)).is_ok()
    }
}
