use serde::{Deserialize, Serialize};

/// Limits on what this node is taught. Nothing is ever evicted to meet them, and they do not apply
/// to what the fleet sends, or nodes could never agree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub max_models_per_memory: usize,
    /// Counts the memories that hold a model.
    pub max_memories: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_models_per_memory: 250_000, max_memories: 1_000 }
    }
}
