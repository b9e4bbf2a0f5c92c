//! Whether a scene adds a model to the memory. The model is returned, and is the caller's to store.

use std::sync::Arc;

use crate::selection::{DEFAULT_K, Scorer, admit, select, typed};
use crate::{Job, Model, ModelId, Ranked, Selection, Space, StoredModel};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Learning {
    /// When the memory does not explain the scene.
    #[default]
    AsNeeded,
    Always,
    Never,
}

/// A model that has just been learned, and the bytes to store.
#[derive(Clone, Debug)]
pub struct Learned {
    pub known: Arc<StoredModel>,
    pub bytes: Vec<u8>,
}

impl Learned {
    pub(crate) fn new(space: Space, model: impl Model) -> Result<Self, Unteachable> {
        // Whatever is stored must load again, so it takes the loader's check now.
        model.check(&space).map_err(Unteachable)?;
        let (known, bytes) = StoredModel::encode(space, model);
        Ok(Self { known, bytes })
    }
}

/// What a scene asks of the memory.
#[derive(Clone, Debug)]
pub enum MemoryUpdate {
    Learned(Learned),
    /// It taught a model that has a tombstone in this memory, and so stays deleted.
    Deleted(ModelId),
    /// The memory already explains it.
    NotNeeded,
    NotAsked,
    Unteachable(Unteachable),
}

/// Why a frame cannot teach a model, in words for the robot's operator.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Unteachable(pub String);

/// A new model also competes for a place among the voters.
pub(crate) fn learn_if_needed<S: Scorer>(
    scorer: &S,
    space: Space,
    job: &Job,
    voters: &mut Vec<Ranked>,
    learn: impl FnOnce() -> Result<S::Model, Unteachable>,
) -> MemoryUpdate {
    let mut held = match (job.learning, job.selection) {
        (Learning::Never, _) => return MemoryUpdate::NotAsked,
        (Learning::Always, _) => Vec::new(),
        (Learning::AsNeeded, Selection::Best { k: DEFAULT_K.., .. }) => voters.clone(),
        // Few voters, or those that the caller named, say little of what else the memory holds.
        (Learning::AsNeeded, _) => select(scorer, &space, &Job::new(job.memory, DEFAULT_K, job.cpu)),
    };
    // A model of another space in the family lacks something that this scene can teach.
    held.retain(|voter| voter.known.space == space);
    if scorer.is_explained_by(&typed(&held)) {
        return MemoryUpdate::NotNeeded;
    }
    let new = match learn().and_then(|model| Learned::new(space, model)) {
        Ok(new) if job.memory.is_deleted(new.known.id) => return MemoryUpdate::Deleted(new.known.id),
        Ok(new) => new,
        Err(reason) => return MemoryUpdate::Unteachable(reason),
    };
    // A scene that even its own model scores badly would otherwise teach for as long as the robot is parked.
    if held.iter().any(|voter| voter.known.covers(&new.known)) || is_outscored(scorer, &new, &held) {
        return MemoryUpdate::NotNeeded;
    }
    if let Selection::Best { k, .. } = job.selection
        && job.memory.get(new.known.id).is_none()
    {
        admit(scorer, &new.known, voters, k);
    }
    MemoryUpdate::Learned(new)
}

/// Whether a full set of voters already does about as well on the scene as its own model.
fn is_outscored<S: Scorer>(scorer: &S, new: &Learned, held: &[Ranked]) -> bool {
    /// Scores come from about a hundred points, so a smaller gain is a point or two that fell well.
    const LEAST_GAIN: f32 = 0.02;
    let own = new.known.model().and_then(|model| scorer.score(&[model]));
    let last = held.get(DEFAULT_K - 1).and_then(|voter| voter.score);
    own.zip(last).is_some_and(|(own, last)| own[0] <= last + LEAST_GAIN)
}
