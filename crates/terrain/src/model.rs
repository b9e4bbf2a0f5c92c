use std::any::Any;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What a method learns. Its serde layout is stored data: a change needs a new [`MethodName`].
pub trait Model: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Judges a model that came from outside. One that passes holds no NaN, and cannot make its
    /// method panic on any frame of `space`.
    fn check(&self, space: &Space) -> Result<(), String>;

    /// Whether `other`, of the same space, answers so like this model that pruning may delete it.
    fn covers(&self, other: &Self) -> bool;

    /// How unlike `other` is, in the things that [`Model::covers`] looks at. Pruning looks for a
    /// model's cover among those near it, so only the order of distances matters, not their scale.
    fn squared_distance(&self, other: &Self) -> f32;

    /// The few numbers that its score depends on, so that a large memory is scored without fetching each model.
    /// Empty if there are no such few.
    fn key(&self) -> Vec<f32> {
        Vec::new()
    }

    /// To the same end, a copy of a model whose score depends on all of it, if it is small and in one piece.
    fn small_copy(&self) -> Option<Self> {
        None
    }
}

/// Stored by position: add variants only at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum MethodName {
    Paper,
    Adaptive,
    Path,
    /// Not a method that classifies: the models of [`crate::difficulty`].
    Difficulty,
}

/// As users know it.
impl fmt::Display for MethodName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Paper => "paper",
            Self::Adaptive => "default",
            Self::Path => "path",
            Self::Difficulty => "difficulty",
        })
    }
}

/// A model meets only the frames of its space's [family](Self::family), and the models of its own space.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Space {
    pub method: MethodName,
    /// The robot's name for its own features; `None` for the method's features of a colour image.
    pub features: Option<String>,
    /// Values in one feature vector.
    pub depth: u32,
    /// Any other setting that changes what a feature means, such as `bins=5 window=7x7`.
    pub settings: String,
}

impl Space {
    /// The spaces whose models vote together share this one. The default method's settings say only what
    /// else a model holds beside its features.
    pub fn family(&self) -> Self {
        let is_member =
            self.method == MethodName::Adaptive && self.settings.starts_with(crate::adaptive::EXEMPLARS);
        let settings = if is_member { "" } else { &self.settings };
        Self { features: self.features.clone(), settings: settings.into(), ..*self }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let features =
            self.features.as_ref().map_or("colour images".into(), |name| format!("features {name:?}"));
        let details = format!("depth={} {}", self.depth, self.settings);
        write!(f, "the {} method on {features} ({})", self.method, details.trim_end())
    }
}

/// A hash of a model's bytes, so every node gives one model one name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModelId(pub [u8; 16]);

impl ModelId {
    pub fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self(std::array::from_fn(|i| hash.as_bytes()[i]))
    }

    /// Its first bytes, as a number that sorts as ids do.
    pub(crate) fn prefix(self) -> u32 {
        u32::from_be_bytes(std::array::from_fn(|i| self.0[i]))
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for ModelId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for ModelId {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BadModel {
    #[error("the model does not decode, and may come from a newer release: {0}")]
    Undecodable(#[from] postcard::DeserializerError<postcard::UnexpectedEnd, std::convert::Infallible>),
    #[error("the model is unusable: {0}")]
    Unusable(String),
}

/// A [`Model`] with its type hidden.
pub trait AnyModel: Any + Send + Sync {
    fn bytes_in(&self, space: &Space) -> Vec<u8>;
    fn covers_any(&self, other: &dyn Any) -> bool;
    fn squared_distance_any(&self, other: &dyn Any) -> f32;
}

impl<M: Model> AnyModel for M {
    fn bytes_in(&self, space: &Space) -> Vec<u8> {
        postcard::to_vec(&(space, self)).expect("models hold only plain data")
    }

    fn covers_any(&self, other: &dyn Any) -> bool {
        other.downcast_ref().is_some_and(|other| self.covers(other))
    }

    fn squared_distance_any(&self, other: &dyn Any) -> f32 {
        other.downcast_ref().map_or(f32::MAX, |other| self.squared_distance(other))
    }
}

/// An immutable model of any method, with its name and space.
pub struct StoredModel<M: ?Sized = dyn AnyModel> {
    pub id: ModelId,
    pub space: Space,
    model: M,
}

impl StoredModel {
    /// The model, and the bytes that [`StoredModel::decode`] reads and its id is the hash of.
    pub fn encode<M: Model>(space: Space, model: M) -> (Arc<Self>, Vec<u8>) {
        let bytes = model.bytes_in(&space);
        (Arc::new(StoredModel { id: ModelId::of(&bytes), space, model }), bytes)
    }

    /// Reads and checks bytes from a disk, a file or another node.
    pub fn decode(bytes: &[u8]) -> Result<Arc<Self>, BadModel> {
        let (space, body) = postcard::take_from_bytes(bytes)?;
        crate::methods::decode(ModelId::of(bytes), space, body)
    }

    pub(crate) fn decode_as<M: Model>(id: ModelId, space: Space, body: &[u8]) -> Result<Arc<Self>, BadModel> {
        let model: M = postcard::from_bytes(body)?;
        model.check(&space).map_err(BadModel::Unusable)?;
        Ok(Arc::new(StoredModel { id, space, model }))
    }

    /// `None` if another method made it.
    pub fn model<M: Model>(&self) -> Option<&M> {
        (&self.model as &dyn Any).downcast_ref()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.model.bytes_in(&self.space)
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.model.covers_any(&other.model)
    }

    pub(crate) fn squared_distance(&self, other: &Self) -> f32 {
        self.model.squared_distance_any(&other.model)
    }
}

impl fmt::Debug for StoredModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in {:?}", self.id, self.space)
    }
}
