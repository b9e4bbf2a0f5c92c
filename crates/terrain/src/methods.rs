//! The one place that lists every method.

use std::sync::Arc;

use farfield_check::Invalid;
use serde::{Deserialize, Serialize};

use crate::{BadModel, Method, MethodName, ModelId, Space, StoredModel, adaptive, difficulty, paper, path};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MethodParams {
    pub paper: paper::Params,
    pub path: path::Params,
}

/// Every method, with checked parameters.
pub struct Methods {
    adaptive: adaptive::Adaptive,
    paper: paper::Paper,
    path: path::Path,
    /// In the order of [`path::Distance::ALL`].
    paths: [path::Path; path::Distance::ALL.len()],
}

impl Methods {
    pub fn new(params: MethodParams) -> Result<Self, Invalid> {
        let paper = paper::Paper::new(params.paper).map_err(|fault| fault.under("paper"))?;
        let path = path::Path::new(params.path).map_err(|fault| fault.under("path"))?;
        let paths = path::Distance::ALL.map(|distance| path.with_distance(distance));
        Ok(Self { adaptive: adaptive::Adaptive::default(), paper, path, paths })
    }

    /// # Panics
    /// For [`MethodName::Difficulty`], which classifies nothing.
    pub fn get(&self, name: MethodName) -> &dyn Method {
        match name {
            MethodName::Adaptive => &self.adaptive,
            MethodName::Paper => &self.paper,
            MethodName::Path => &self.path,
            MethodName::Difficulty => panic!("difficulty is not a method that classifies"),
        }
    }

    /// The path method, with another distance than its parameters give.
    pub fn path_with(&self, distance: path::Distance) -> &dyn Method {
        &self.paths[distance as usize]
    }
}

pub(crate) fn decode(id: ModelId, space: Space, body: &[u8]) -> Result<Arc<StoredModel>, BadModel> {
    match space.method {
        MethodName::Paper => StoredModel::decode_as::<paper::Model>(id, space, body),
        MethodName::Path => StoredModel::decode_as::<path::Model>(id, space, body),
        MethodName::Difficulty => StoredModel::decode_as::<difficulty::Model>(id, space, body),
        MethodName::Adaptive => StoredModel::decode_as::<adaptive::Model>(id, space, body),
    }
}
