use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use farfield_proto::{ListMemoriesResponse, MemoryInfo};
use farfield_store::{Filter, ModelRecord, RobotName};
use serde_json::{Value, json};

use crate::call::Call;
use crate::error::Refusal;
use crate::node::Node;
use crate::wire;

const MODELS_SHOWN: usize = 50;
const TEACHERS_SHOWN: usize = 20;

/// Each readable memory: who taught it, and the models that have voted most.
pub fn describe(node: &Node, call: &Call) -> Result<Vec<Value>, Refusal> {
    let ListMemoriesResponse { memories, paused_robots } = node.list_memories(call);
    let paused = BTreeSet::from_iter(paused_robots);
    let describe_one = |info: MemoryInfo| {
        let name = wire::name("memory", &info.name)?;
        let (mut models, votes) =
            (node.store.list(&name, &Filter::default(), None, usize::MAX).models, node.usage.votes(&name));
        let votes_of = |model: &ModelRecord| votes.by_model.get(&model.known.id).copied().unwrap_or_default();

        let mut taught = BTreeMap::<_, u64>::new();
        models.iter().for_each(|model| *taught.entry(&model.teacher.robot).or_default() += 1);
        let is_paused =
            |robot: &Option<RobotName>| robot.as_ref().is_some_and(|robot| paused.contains(robot.as_str()));
        let mut teachers =
            Vec::from_iter(taught.into_iter().map(|(robot, count)| (is_paused(robot), count, robot)));
        // A paused teacher is the one that somebody is looking for, however little it taught.
        teachers.sort_by_key(|&(is_paused, count, _)| Reverse((is_paused, count)));
        let teacher_count = teachers.len();
        let teachers = teachers.into_iter().take(TEACHERS_SHOWN);
        let teachers = Vec::from_iter(
            teachers.map(|(paused, models, name)| json!({"name": name, "models": models, "paused": paused})),
        );

        models.sort_by_cached_key(|model| Reverse((votes_of(model), model.teacher.taught_at_unix_ms)));
        let row = |model: &ModelRecord| {
            let method = model.known.space.method;
            json!({
                "id": model.known.id.to_string(),
                "method": model.known.space.features.as_ref().map_or(method.to_string(), |space| format!("{method}, {space}")),
                "robot": model.teacher.robot,
                "taught_at_unix_ms": model.teacher.taught_at_unix_ms,
                "votes": votes_of(model),
            })
        };
        let rows: Vec<_> = models.iter().take(MODELS_SHOWN).map(|model| row(model)).collect();
        Ok(json!({
            "info": info,
            "frames": votes.frames,
            "teachers": teachers,
            "teacher_count": teacher_count,
            "models": rows,
        }))
    };
    memories.into_iter().map(describe_one).collect()
}
