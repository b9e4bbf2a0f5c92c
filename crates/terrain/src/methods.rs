//! The one place that lists every method.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::pipeline::Pipeline;
use crate::{BadModel, Known, MethodName, ModelId, Space, adaptive, paper, path};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MethodParams {
    pub paper: paper::Params,
    pub path: path::Params,
}

/// Every method, with checked parameters.
pub struct Methods {
    paper: paper::Paper,
    path: path::Path,
    /// In the order of [`path::Distance::ALL`].
    paths: [path::Path; path::Distance::ALL.len()],
}

impl Methods {
    /// The error names the parameter.
    pub fn new(params: MethodParams) -> Result<Self, String> {
        let paper = paper::Paper::new(params.paper).map_err(|problem| format!("methods.paper.{problem}"))?;
        let path = path::Path::new(params.path).map_err(|problem| format!("methods.path.{problem}"))?;
        Ok(Self { paper, paths: path::Distance::ALL.map(|distance| path.with_distance(distance)), path })
    }

    pub fn get(&self, name: MethodName) -> &dyn Pipeline {
        match name {
            MethodName::Adaptive => &adaptive::Adaptive,
            MethodName::Paper => &self.paper,
            MethodName::Path => &self.path,
        }
    }

    /// The path method, with another distance than its parameters give.
    pub fn path_with(&self, distance: path::Distance) -> &dyn Pipeline {
        &self.paths[distance as usize]
    }
}

pub(crate) fn decode(id: ModelId, space: Space, body: &[u8]) -> Result<Arc<Known>, BadModel> {
    match space.method {
        MethodName::Paper => Known::decode_as::<paper::Model>(id, space, body),
        MethodName::Path => Known::decode_as::<path::Model>(id, space, body),
        MethodName::Adaptive => Known::decode_as::<adaptive::Model>(id, space, body),
    }
}
