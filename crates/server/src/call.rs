use std::sync::Arc;

use farfield_store::{MemoryName, RobotName};

use crate::access::{Caller, Right};
use crate::admission::Ticket;
use crate::error::Refusal;
use crate::wire;

/// An authenticated, admitted request.
#[derive(Clone)]
pub struct Call {
    pub caller: Caller,
    /// The token's robot or, on an open node, the connection.
    pub source: Arc<str>,
    pub ticket: Ticket,
}

impl Call {
    /// The robot that this call counts as: its token's, or else the one that it names.
    pub fn robot(&self, named: &str) -> Result<Option<RobotName>, Refusal> {
        match self.caller.authenticated_robot() {
            Some(robot) => Ok(Some(robot.clone())),
            None => wire::optional_name("robot", named),
        }
    }

    /// The memory that a request names, if the caller has this right on it.
    pub fn memory(&self, named: &str, right: Right) -> Result<MemoryName, Refusal> {
        let memory = wire::optional_name("memory", named)?.unwrap_or_default();
        self.caller.require(right, Some(&memory))?;
        Ok(memory)
    }

    /// Whose share of the processor, and whose state, this call uses.
    pub fn robot_key(&self, named: &str) -> Arc<str> {
        self.robot(named).ok().flatten().map_or_else(|| self.source.clone(), |robot| robot.as_str().into())
    }
}
