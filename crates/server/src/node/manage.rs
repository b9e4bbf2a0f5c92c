//! Looking after memories.

use std::sync::Arc;

use farfield_proto::*;
use farfield_store::{Filter, MemoryName, ModelRecord, Scope};
use farfield_terrain::ModelId;
use tokio::sync::watch;

use super::Node;
use crate::access::Right;
use crate::call::Call;
use crate::error::Refusal;
use crate::wire;

const DEFAULT_PAGE_SIZE: u32 = 100;
const MAX_PAGE_SIZE: u32 = 10_000;

/// A model that a reply has named may not be on disk yet. This is within a client's usual deadline.
const PENDING_PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);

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
        self.store.wait_for_pending(&memory, PENDING_PATIENCE);
        let model = self.stored(&memory, wire::model_id("model_id", &request.model_id)?)?;
        Ok(GetModelResponse { model: Some(wire::model_info(&model)), data: model.known.to_bytes().into() })
    }

    /// A mistyped name must not pass for a deletion, a pause or a backup.
    pub fn require_memory(&self, memory: &MemoryName) -> Result<(), Refusal> {
        let exists = self.store.memories().iter().any(|info| info.name == *memory);
        exists.then_some(()).ok_or_else(|| Refusal::NoSuchMemory(memory.clone()))
    }

    pub fn stored(&self, memory: &MemoryName, id: ModelId) -> Result<Arc<ModelRecord>, Refusal> {
        self.store.get(memory, id).ok_or_else(|| self.missing(memory, id))
    }

    pub fn missing(&self, memory: &MemoryName, id: ModelId) -> Refusal {
        match self.store.snapshot(memory).is_deleted(id) {
            true => Refusal::ModelDeleted { memory: memory.clone(), id },
            false => Refusal::NoSuchModel { memory: memory.clone(), id },
        }
    }

    pub fn delete_models(
        &self,
        call: &Call,
        request: DeleteModelsRequest,
    ) -> Result<DeleteModelsResponse, Refusal> {
        let memory = call.memory(&request.memory, Right::Admin)?;
        self.store.wait_for_pending(&memory, PENDING_PATIENCE);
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

    /// Stops, having deleted nothing, once nobody is watching `progress`.
    pub fn prune_models(
        &self,
        call: &Call,
        request: &PruneModelsRequest,
        progress: &watch::Sender<PruneModelsProgress>,
    ) -> Result<PruneModelsResponse, Refusal> {
        let memory = call.memory(&request.memory, Right::Admin)?;
        self.require_memory(&memory)?;
        let (before, mut covered) = (self.store.snapshot(&memory), Vec::new());
        let models = before.len() as u64;
        tracing::info!(memory = memory.as_str(), models, dry_run = request.dry_run, "pruning");
        for (examined, (id, cover)) in (1..).zip(before.redundancies()) {
            covered.extend(cover.map(|cover| (id, cover)));
            let report =
                PruneModelsProgress { examined, models, redundant: covered.len() as u64, result: None };
            if progress.send(report).is_err() || self.stopping.is_cancelled() {
                tracing::info!(memory = memory.as_str(), "the prune was cancelled, and deleted nothing");
                return Err(if self.stopping.is_cancelled() {
                    Refusal::Stopping
                } else {
                    Refusal::Cancelled
                });
            }
        }
        // The search may have taken a while, in which rights can be lost and covers deleted.
        call.caller.require(Right::Admin, Some(&memory))?;
        let now = self.store.snapshot(&memory);
        covered.retain(|&(id, cover)| !now.is_deleted(id) && !now.is_deleted(cover));
        let ids: Vec<_> = covered.into_iter().map(|(id, _)| id).collect();
        let kept = (now.len() - ids.len()) as u64;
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
}

fn not_just_one(fields: &str, both: bool) -> Refusal {
    Refusal::invalid(
        fields,
        format!("expected one of them, but found {}", if both { "both" } else { "neither" }),
    )
}
