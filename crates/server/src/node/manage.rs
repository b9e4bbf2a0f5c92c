//! Looking after memories, and reporting on the node.

use std::sync::Arc;

use farfield_files::codec;
use farfield_proto::*;
use farfield_store::{Filter, MemoryName, Scope, StoredModel};
use farfield_terrain::ModelId;

use super::Node;
use crate::access::Right;
use crate::call::Call;
use crate::error::Refusal;
use crate::settings::MAX_K;
use crate::wire;

const DEFAULT_PAGE_SIZE: u32 = 100;
const MAX_PAGE_SIZE: u32 = 10_000;

impl Node {
    pub fn list_models(
        &self,
        call: &Call,
        request: ListModelsRequest,
    ) -> Result<ListModelsResponse, Refusal> {
        let memory = call.memory(&request.memory, Right::Read)?;
        let filter = wire::filter(request.filter)?;
        let from = wire::optional_name("page_token", &request.page_token)?;
        let size =
            if request.page_size == 0 { DEFAULT_PAGE_SIZE } else { request.page_size.min(MAX_PAGE_SIZE) };
        let page = self.store.list(&memory, &filter, from, size as usize);
        Ok(ListModelsResponse {
            models: page.models.iter().map(|model| wire::model_info(model)).collect(),
            next_page_token: page.next.map(|token| token.to_string()).unwrap_or_default(),
        })
    }

    pub fn get_model(&self, call: &Call, request: GetModelRequest) -> Result<GetModelResponse, Refusal> {
        let memory = call.memory(&request.memory, Right::Read)?;
        let model = self.stored(&memory, wire::model_id("model_id", &request.model_id)?)?;
        Ok(GetModelResponse { model: Some(wire::model_info(&model)), data: model.known.to_bytes().into() })
    }

    /// A mistyped name must not pass for a deletion, a pause or a backup.
    pub fn require_memory(&self, memory: &MemoryName) -> Result<(), Refusal> {
        let exists = self.store.memories().iter().any(|info| info.name == *memory);
        exists.then_some(()).ok_or_else(|| Refusal::NoSuchMemory(memory.clone()))
    }

    pub fn stored(&self, memory: &MemoryName, id: ModelId) -> Result<Arc<StoredModel>, Refusal> {
        self.store.get(memory, id).ok_or_else(|| match self.store.snapshot(memory).is_deleted(id) {
            true => Refusal::ModelDeleted { memory: memory.clone(), id },
            false => Refusal::NoSuchModel { memory: memory.clone(), id },
        })
    }

    pub fn delete_models(
        &self,
        call: &Call,
        request: DeleteModelsRequest,
    ) -> Result<DeleteModelsResponse, Refusal> {
        let memory = call.memory(&request.memory, Right::Admin)?;
        self.require_memory(&memory)?;
        let filter = wire::filter(request.filter)?;
        let mut ids = match (request.model_ids.is_empty(), filter == Filter::default()) {
            (true, false) => self.store.ids(&memory, &filter),
            (false, true) => wire::model_ids(&request.model_ids)?,
            (neither, _) => return Err(not_just_one("model_ids and filter", !neither)),
        };
        // Deleting twice is no error, so that a request can be repeated.
        let snapshot = self.store.snapshot(&memory);
        ids.retain(|&id| !snapshot.is_deleted(id));
        if let Some(&id) = ids.iter().find(|&&id| snapshot.get(id).is_none()) {
            return Err(Refusal::NoSuchModel { memory, id });
        }
        Ok(DeleteModelsResponse { model_ids: self.delete(call, &memory, &ids, request.dry_run)? })
    }

    pub fn prune_models(
        &self,
        call: &Call,
        request: PruneModelsRequest,
    ) -> Result<PruneModelsResponse, Refusal> {
        let memory = call.memory(&request.memory, Right::Admin)?;
        self.require_memory(&memory)?;
        let snapshot = self.store.snapshot(&memory);
        let ids = snapshot.redundant();
        let kept = (snapshot.len() - ids.len()) as u64;
        Ok(PruneModelsResponse { model_ids: self.delete(call, &memory, &ids, request.dry_run)?, kept })
    }

    fn delete(
        &self,
        call: &Call,
        memory: &MemoryName,
        ids: &[ModelId],
        dry_run: bool,
    ) -> Result<Vec<String>, Refusal> {
        if !dry_run && !ids.is_empty() {
            let models = self.store.delete(memory, ids)?;
            let by = call.caller.authenticated_robot().map(|robot| robot.as_str());
            tracing::info!(memory = memory.as_str(), models, by, "deleted");
        }
        Ok(ids.iter().map(ModelId::to_string).collect())
    }

    pub fn set_learning_paused(
        &self,
        call: &Call,
        request: SetLearningPausedRequest,
    ) -> Result<SetLearningPausedResponse, Refusal> {
        let memory: Option<MemoryName> = wire::optional_name("memory", &request.memory)?;
        call.caller.require(Right::Admin, memory.as_ref())?;
        let scope = match (memory, wire::optional_name("robot", &request.robot)?) {
            (Some(memory), None) => self.require_memory(&memory).map(|()| Scope::Memory(memory))?,
            (None, Some(robot)) => Scope::Robot(robot),
            (memory, _) => return Err(not_just_one("memory and robot", memory.is_some())),
        };
        self.store.set_paused(scope.clone(), request.paused)?;
        tracing::info!("learning {} for {scope}", if request.paused { "paused" } else { "resumed" });
        Ok(SetLearningPausedResponse {})
    }

    pub fn memories(&self, call: &Call) -> ListMemoriesResponse {
        let readable = self.store.memories().into_iter().filter(|memory| call.caller.may_read(&memory.name));
        let info = |memory: farfield_store::MemoryInfo| MemoryInfo {
            name: memory.name.into(),
            models: memory.models as u64,
            deleted_models: memory.deleted as u64,
            full: memory.models >= self.settings.store.max_models_per_memory,
            paused: memory.paused,
        };
        let robot = |scope| if let Scope::Robot(robot) = scope { Some(robot.into()) } else { None };
        let paused_robots = self.store.pauses().into_iter().filter_map(robot).collect();
        ListMemoriesResponse { memories: readable.map(info).collect(), paused_robots }
    }

    pub fn info(&self) -> GetServerInfoResponse {
        let (settings, health) = (&self.settings, self.store.health());
        let problems = [
            health.disk_full.then(|| farfield_store::StoreError::DiskFull.to_string()),
            health.write_failure.map(|failure| format!("the last write failed: {failure}")),
            (health.set_aside_records > 0).then(|| {
                format!("records set aside, as damaged or of a newer release: {}", health.set_aside_records)
            }),
        ];
        GetServerInfoResponse {
            version: env!("CARGO_PKG_VERSION").into(),
            node_id: self.store.node_id().into(),
            simd: self.simd.into(),
            workers: self.cpu.cores as u32,
            default_k: settings.k as u32,
            problems: problems.into_iter().flatten().collect(),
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

fn not_just_one(fields: &str, both: bool) -> Refusal {
    Refusal::invalid(
        fields,
        format!("expected one of them, but found {}", if both { "both" } else { "neither" }),
    )
}
