use std::collections::HashMap;

use farfield_store::{MemoryName, RobotName};
use serde::{Deserialize, Serialize};

use crate::right::Right;

const EVERY_MEMORY: &str = "*";

/// The memories on which a token has each right. `*` is every memory.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub read: Vec<String>,
    pub teach: Vec<String>,
    pub admin: Vec<String>,
}

impl Grants {
    /// What an ordinary robot needs.
    pub fn teach_everywhere() -> Self {
        Self { teach: vec![EVERY_MEMORY.into()], ..Self::default() }
    }

    pub(super) fn allow(&self, wanted: Right, memory: Option<&MemoryName>) -> bool {
        let covers =
            |name: &String| name == EVERY_MEMORY || memory.is_some_and(|memory| memory.as_str() == name);
        let lists = [(Right::Read, &self.read), (Right::Teach, &self.teach), (Right::Admin, &self.admin)];
        lists.iter().any(|(right, names)| *right >= wanted && names.iter().any(covers))
    }
}

/// Only hashes are kept, on disk and in memory. A token is 256 random bits, so it needs no salt.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct TokenHash(String);

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(blake3::hash(token.as_bytes()).to_string())
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Holder {
    pub robot: RobotName,
    pub grants: Grants,
    pub blake3: TokenHash,
}

pub type Tokens = HashMap<TokenHash, Holder>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_right_includes_lesser_ones_on_its_own_memory_only() {
        let grants = Grants { read: vec!["*".into()], admin: vec!["yard".into()], ..Grants::default() };
        let (yard, field) = ("yard".parse().unwrap(), "field".parse().unwrap());
        assert!(grants.allow(Right::Teach, Some(&yard)) && grants.allow(Right::Read, Some(&field)));
        assert!(!grants.allow(Right::Teach, Some(&field)) && !grants.allow(Right::Admin, None));
    }
}
