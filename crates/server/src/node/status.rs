//! Reporting on the node, as far as the caller may know.

use farfield_files::codec;
use farfield_proto::*;
use farfield_store::{Filter, Health, RobotName, Scope, StoreError};

use super::Node;
use crate::access::Right;
use crate::call::Call;
use crate::settings::MAX_K;

impl Node {
    /// Those that the caller may read.
    pub fn memories(&self, call: &Call) -> Vec<MemoryInfo> {
        let readable = self.store.memories().into_iter().filter(|memory| call.caller.may_read(&memory.name));
        let info = |memory: farfield_store::MemoryInfo| MemoryInfo {
            name: memory.name.into(),
            models: memory.models as u64,
            deleted_models: memory.deleted as u64,
            full: memory.models >= self.settings.store.max_models_per_memory,
            paused: memory.paused,
        };
        readable.map(info).collect()
    }

    pub fn list_memories(&self, call: &Call) -> ListMemoriesResponse {
        let robot = |scope| if let Scope::Robot(robot) = scope { Some(robot) } else { None };
        let paused = self.store.pauses().into_iter().filter_map(robot);
        let paused_robots = paused.filter(|robot| self.may_know_of(call, robot)).map(Into::into).collect();
        ListMemoriesResponse { memories: self.memories(call), paused_robots }
    }

    /// A pause belongs to no memory, so it is shown to those who could already see the robot's name.
    fn may_know_of(&self, call: &Call, robot: &RobotName) -> bool {
        let taught = Filter { robot: Some(robot.clone()), ..Filter::default() };
        call.caller.require(Right::Read, None).is_ok()
            || call.caller.authenticated_robot() == Some(robot)
            || self.store.memories().iter().any(|memory| {
                call.caller.may_read(&memory.name)
                    && !self.store.list(&memory.name, &taught, None, 1).models.is_empty()
            })
    }

    pub fn problems(&self, call: &Call, health: &Health) -> Vec<String> {
        let Health { set_aside_records, disk_full, full_memories, stalled_for, write_failure } = health;
        let limit = self.settings.store.max_models_per_memory;
        let (named, unnamed): (Vec<_>, Vec<_>) =
            full_memories.iter().cloned().partition(|memory| call.caller.may_read(memory));
        let of_the_node = [
            disk_full.then(|| StoreError::DiskFull.to_string()),
            stalled_for
                .map(|waited| format!("the disk is stalled: a write has waited {} s", waited.as_secs())),
            write_failure.as_ref().map(|failure| format!("the last write failed: {failure}")),
            (*set_aside_records > 0)
                .then(|| format!("records set aside, as damaged or of a newer release: {set_aside_records}")),
            (!unnamed.is_empty()).then(|| "a memory that this token may not read is full".into()),
        ];
        let of_memories =
            named.into_iter().map(|memory| StoreError::MemoryFull { memory, limit }.to_string());
        of_the_node.into_iter().flatten().chain(of_memories).collect()
    }

    pub fn info(&self, call: &Call) -> GetServerInfoResponse {
        let settings = &self.settings;
        GetServerInfoResponse {
            version: env!("CARGO_PKG_VERSION").into(),
            node_id: self.store.node_id().into(),
            simd: self.simd.into(),
            encoder: self.engine.settings().encoder.as_ref().map_or("", |encoder| encoder.space()).into(),
            workers: self.cpu.cores as u32,
            default_k: settings.k as u32,
            problems: self.problems(call, &self.store.health()),
            limits: Some(Limits {
                message_bytes: settings.limits.message_bytes() as u64,
                image_pixels: codec::MAX_PIXELS,
                image_side_px: codec::MAX_SIDE_PX,
                feature_depth: farfield_raster::FeatureImage::MAX_DEPTH as u32,
                k: MAX_K as u32,
                cost_grid_cells: farfield_engine::GridSpec::MAX_CELLS as u64,
                models_per_memory: settings.store.max_models_per_memory as u64,
                memories: settings.store.max_memories as u64,
                name_bytes: farfield_store::MAX_NAME_BYTES as u32,
                calls_in_flight: settings.limits.calls_in_flight as u32,
                bytes_in_flight: settings.limits.bytes_in_flight() as u64,
            }),
        }
    }

    pub fn fleet_status(&self) -> GetFleetStatusResponse {
        let Some(status) = self.fleet.as_ref().map(|fleet| fleet.status()) else { return Default::default() };
        GetFleetStatusResponse {
            enabled: true,
            connected: status.connected,
            lag: status.lag,
            outbox: status.outbox,
            set_aside: status.set_aside,
            last_error: status.last_error.unwrap_or_default(),
        }
    }
}
