//! From messages to checked types and back. Whatever is wrong is refused here, by field name.

pub mod cores;

mod asked;
mod frame;
mod pixels;
mod reply;
mod sensors;

use std::fmt::Display;
use std::str::FromStr;

pub use asked::{Asked, map_spec};
use farfield_proto as proto;
use farfield_store::{Filter, ModelRecord};
use farfield_terrain::path::Distance;
use farfield_terrain::{Method, MethodName, Methods, ModelId};
pub use frame::frame;
pub use reply::{cost_grid, echo, scored};

use crate::error::Refusal;

pub fn enum_value<E: TryFrom<i32>>(field: impl Display, value: i32) -> Result<E, Refusal> {
    E::try_from(value).map_err(|_| {
        Refusal::invalid(field, format!("expected a value that this release knows, but found {value}"))
    })
}

pub fn name<T: FromStr<Err: Display>>(field: &str, text: &str) -> Result<T, Refusal> {
    text.parse().map_err(|problem| Refusal::invalid(field, problem))
}

/// `None` for the empty string, which is how proto3 spells absence.
pub fn optional_name<T: FromStr<Err: Display>>(field: &str, text: &str) -> Result<Option<T>, Refusal> {
    (!text.is_empty()).then(|| name(field, text)).transpose()
}

pub fn model_id(field: &str, text: &str) -> Result<ModelId, Refusal> {
    text.parse()
        .map_err(|_| Refusal::invalid(field, format!("expected 32 hexadecimal digits, but found {text:?}")))
}

/// Sorted, and each once.
pub fn model_ids(texts: &[String]) -> Result<Vec<ModelId>, Refusal> {
    let mut ids: Vec<_> = texts.iter().map(|text| model_id("model_ids", text)).collect::<Result<_, _>>()?;
    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
}

fn method_name(field: &str, value: i32) -> Result<MethodName, Refusal> {
    Ok(match enum_value(field, value)? {
        proto::Method::Unspecified => MethodName::Adaptive,
        proto::Method::Paper => MethodName::Paper,
        proto::Method::Path => MethodName::Path,
        proto::Method::Difficulty => MethodName::Difficulty,
    })
}

pub fn method(methods: &Methods, method: i32, path_distance: i32) -> Result<&dyn Method, Refusal> {
    let name = method_name("method", method)?;
    let distance: proto::PathDistance = enum_value("path_distance", path_distance)?;
    match (name, (distance as usize).checked_sub(1)) {
        (MethodName::Difficulty, _) => Err(Refusal::invalid(
            "method",
            "expected a method that classifies, but found METHOD_DIFFICULTY, which only frame.difficulty teaches",
        )),
        (name, None) => Ok(methods.get(name)),
        (MethodName::Path, Some(position)) => Ok(methods.path_with(Distance::ALL[position])),
        (name, Some(_)) => Err(Refusal::invalid(
            "path_distance",
            format!("expected the path method with it, but found the {name} method"),
        )),
    }
}

pub fn filter(filter: Option<proto::ModelFilter>) -> Result<Filter, Refusal> {
    let filter = filter.unwrap_or_default();
    if filter
        .taught_from_unix_ms
        .zip(filter.taught_before_unix_ms)
        .is_some_and(|(from, before)| from > before)
    {
        let problem = "expected a time after taught_from_unix_ms, but found an earlier one";
        return Err(Refusal::invalid("filter.taught_before_unix_ms", problem));
    }
    Ok(Filter {
        robot: filter.robot.map(|robot| name("filter.robot", &robot)).transpose()?,
        taught_from_unix_ms: filter.taught_from_unix_ms,
        taught_before_unix_ms: filter.taught_before_unix_ms,
        method: filter.method.map(|method| method_name("filter.method", method)).transpose()?,
        feature_space: filter.feature_space,
    })
}

pub fn model_info(model: &ModelRecord) -> proto::ModelInfo {
    let space = &model.known.space;
    let method = match space.method {
        MethodName::Adaptive => proto::Method::Unspecified,
        MethodName::Paper => proto::Method::Paper,
        MethodName::Path => proto::Method::Path,
        MethodName::Difficulty => proto::Method::Difficulty,
    };
    let felt = model.known.model::<farfield_terrain::difficulty::Model>();
    proto::ModelInfo {
        id: model.known.id.to_string(),
        method: method.into(),
        feature_space: space.features.clone().unwrap_or_default(),
        depth: space.depth,
        settings: space.settings.clone(),
        robot: model.teacher.robot.clone().map(String::from).unwrap_or_default(),
        taught_at_unix_ms: model.teacher.taught_at_unix_ms,
        size_bytes: model.size_bytes as u64,
        difficulty: felt.map(|felt| felt.difficulty),
        height_m: felt.map(|felt| felt.height_m),
    }
}
