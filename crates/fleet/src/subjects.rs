//! A fleet's names within NATS.

use farfield_store::{Change, MemoryName};

use crate::{FleetError, MAX_FOLLOWED_MEMORIES};

#[derive(Clone)]
pub struct Subjects {
    fleet: String,
}

impl Subjects {
    pub fn new(fleet: &str) -> Result<Self, FleetError> {
        let plain = fleet.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !plain || !(1..=64).contains(&fleet.len()) {
            let fault = format!("expected 1 to 64 ASCII letters, digits, - or _, found {fleet:?}");
            return Err(FleetError::setting("name", fault));
        }
        Ok(Self { fleet: fleet.into() })
    }

    pub fn stream(&self) -> String {
        format!("farfield-{}", self.fleet)
    }

    pub fn everything(&self) -> String {
        self.subject(">")
    }

    /// Where the pieces of a large record go. No lane reads it; they are fetched by number.
    pub fn parts(&self) -> String {
        self.subject("parts")
    }

    pub fn of_change(&self, change: &Change) -> String {
        self.of_memory(change.memory())
    }

    /// One filter for each lane that is needed to follow these memories.
    pub fn filters(&self, memories: &[MemoryName]) -> Result<Vec<String>, FleetError> {
        if memories.len() > MAX_FOLLOWED_MEMORIES {
            let fault = format!("expected at most {MAX_FOLLOWED_MEMORIES} names, found {}", memories.len());
            return Err(FleetError::setting("memories", fault));
        }
        if memories.is_empty() {
            return Ok(vec![self.subject("changes.*")]);
        }
        let mut filters: Vec<_> =
            memories.iter().map(Some).chain([None]).map(|m| self.of_memory(m)).collect();
        filters.sort();
        filters.dedup();
        Ok(filters)
    }

    /// A name is hashed, so no dot, space or wildcard in it can reach a subject.
    fn of_memory(&self, memory: Option<&MemoryName>) -> String {
        let hash = memory.map(|name| blake3::hash(name.as_str().as_bytes()).to_hex());
        self.subject(&format!("changes.{}", hash.as_ref().map_or("robots", |hash| &hash[..32])))
    }

    fn subject(&self, tail: &str) -> String {
        format!("farfield.{}.{tail}", self.fleet)
    }
}

pub fn matches(filter: &str, subject: &str) -> bool {
    filter.ends_with('*') || filter == subject
}
