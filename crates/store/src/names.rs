use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The longest name of a memory or a robot, in bytes of UTF-8.
pub const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BadName {
    #[error("expected a name of 1 to {MAX_NAME_BYTES} bytes, found {0}")]
    Length(usize),
    #[error("expected a name without control characters, found {0:?}")]
    Control(String),
}

fn checked(text: &str) -> Result<Arc<str>, BadName> {
    if !(1..=MAX_NAME_BYTES).contains(&text.len()) {
        Err(BadName::Length(text.len()))
    } else if text.contains(char::is_control) {
        Err(BadName::Control(text.into()))
    } else {
        Ok(text.into())
    }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = BadName;

            fn from_str(text: &str) -> Result<Self, BadName> {
                checked(text).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadName;

            fn try_from(text: String) -> Result<Self, BadName> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(name: $name) -> Self {
                name.as_str().into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

name! {
    /// Robots that name the same memory share its models.
    MemoryName
}

name! {
    /// Who taught a model.
    RobotName
}

impl Default for MemoryName {
    fn default() -> Self {
        Self("default".into())
    }
}
