//! The one place that lists every method.

use std::sync::Arc;

use crate::{BadModel, Known, ModelId, Space};

pub(crate) fn decode(_id: ModelId, space: Space, _body: &[u8]) -> Result<Arc<Known>, BadModel> {
    Err(BadModel::Unusable(format!("this release has no {:?} method", space.method)))
}
