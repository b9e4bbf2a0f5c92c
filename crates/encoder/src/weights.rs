//! The one file of weights that the network takes, known by its hash.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use safetensors::SafeTensors;
use sha2::{Digest, Sha256};

pub const REPOSITORY: &str = "timm/mobilenetv3_small_100.lamb_in1k";
pub const REVISION: &str = "76b303ec28c466e9df37f4745dfb7aef20ab87ae";
pub const FILE: &str = "model.safetensors";
pub const BYTES: u64 = 10_241_912;
const SHA256: &str = "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697";

#[derive(Debug, thiserror::Error)]
pub enum WeightsError {
    #[error("encoder: expected `mobilenet` or the path of its weights, but cannot read {path:?}")]
    Unreadable { path: PathBuf, source: io::Error },
    #[error(
        "encoder: {place} is damaged, or is another file: expected {FILE} of {REPOSITORY}, with {BYTES} bytes \
         and SHA-256 {SHA256}, but found {found}"
    )]
    Wrong { place: String, found: String },
    #[error(
        "encoder: cannot fetch {url}; with no internet, copy that file here and give its path as the encoder"
    )]
    Fetch { url: String, source: io::Error },
    #[error(
        "encoder: cannot keep the weights in {folder:?}; set HF_HOME to a folder that this user can write"
    )]
    Cache { folder: PathBuf, source: io::Error },
}

/// Bytes with the right hash, which therefore hold every tensor that the network names.
pub struct Weights(Vec<u8>);

impl Weights {
    /// `place` says where the bytes came from.
    pub fn checked(bytes: Vec<u8>, place: String) -> Result<Self, WeightsError> {
        let (length, hash) = (bytes.len() as u64, hex::encode(Sha256::digest(&bytes)));
        let found = match length {
            BYTES if hash == SHA256 => return Ok(Self(bytes)),
            BYTES => format!("SHA-256 {hash}"),
            ..BYTES => format!("{length} bytes"),
            _ => "more bytes".into(),
        };
        Err(WeightsError::Wrong { place, found })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn tensors(&self) -> SafeTensors<'_> {
        SafeTensors::deserialize(&self.0).expect("the hash is that of a sound file")
    }
}

pub fn read(path: &Path) -> Result<Weights, WeightsError> {
    let bytes = File::open(path).and_then(read_bounded);
    let bytes = bytes.map_err(|source| WeightsError::Unreadable { path: path.into(), source })?;
    Weights::checked(bytes, format!("{path:?}"))
}

/// Stops as soon as there are too many bytes.
pub fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
}
