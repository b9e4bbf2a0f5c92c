//! Reading and resetting a robot's map.

use std::sync::Arc;

use farfield_engine::RobotState;
use farfield_proto::{GetMapRequest, GetMapResponse, ResetMapRequest, ResetMapResponse};
use farfield_store::{MemoryName, RobotName};
use parking_lot::Mutex;

use super::Node;
use crate::access::Right;
use crate::call::Call;
use crate::error::Refusal;
use crate::wire;

impl Node {
    pub fn get_map(&self, call: &Call, request: GetMapRequest) -> Result<GetMapResponse, Refusal> {
        let (memory, robot) = (call.memory(&request.memory, Right::Read)?, whose(call, &request.robot)?);
        let spec = wire::map_spec(request.map.unwrap_or_default())?;
        call.ticket.make_room_for_reply(spec.grid().cell_count())?;
        let read = |state: Arc<Mutex<RobotState>>| {
            let map = &state.lock().map;
            map.costs(&spec).zip(map.latest())
        };
        let found = self.state_of(&memory, &robot).and_then(read);
        let (map, (pose, stamp_ns)) = found.ok_or(Refusal::NoSuchMap { memory, robot })?;
        Ok(GetMapResponse { map: Some(wire::cost_grid(map)), pose: Some(pose.into()), stamp_ns })
    }

    pub fn reset_map(&self, call: &Call, request: ResetMapRequest) -> Result<ResetMapResponse, Refusal> {
        let robot = whose(call, &request.robot)?;
        let right =
            if call.caller.authenticated_robot() == Some(&robot) { Right::Read } else { Right::Admin };
        if let Some(state) = self.state_of(&call.memory(&request.memory, right)?, &robot) {
            state.lock().map = Default::default();
        }
        Ok(ResetMapResponse {})
    }

    fn state_of(&self, memory: &MemoryName, robot: &RobotName) -> Option<Arc<Mutex<RobotState>>> {
        self.robots.find(memory, robot.as_str().into())
    }
}

/// The robot that is named, or else the token's.
fn whose(call: &Call, named: &str) -> Result<RobotName, Refusal> {
    let robot = wire::optional_name("robot", named)?.or_else(|| call.caller.authenticated_robot().cloned());
    robot.ok_or_else(|| {
        Refusal::invalid("robot", "expected the name of the robot whose map it is, but found none")
    })
}
