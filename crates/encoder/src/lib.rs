//! The first stages of MobileNetV3-Small, pretrained on ImageNet, as features for the default method.
//!
//! ```
//! use farfield_encoder::MobileNet;
//! use farfield_parallel::Cpu;
//! use farfield_raster::{Encoder, Raster};
//!
//! let embedding = MobileNet::open("mobilenet")?.embed(&Raster::filled(640, 480, [90, 120, 40]), Cpu::best());
//! assert_eq!((embedding.width, embedding.height, embedding.depth), (64, 48, 80));
//! # Ok::<(), farfield_encoder::WeightsError>(())
//! ```

mod activations;
mod depthwise;
mod expansion;
mod hub;
mod input;
mod layers;
mod network;
mod stack;
mod vector;
mod weights;
mod workers;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use activations::Activations;
use farfield_parallel::Cpu;
use farfield_raster::{Encoder, FeatureImage, Raster, Rgb};
pub use input::input;
use network::Network;
pub use weights::WeightsError;
use workers::Workers;

/// The network, the start of its weights' hash, and the blocks whose outputs are used. Stored models carry
/// this name, so it must change if the features do.
const SPACE: &str = "mobilenetv3-small-46d2c063-blocks-1-3-6";

pub struct MobileNet {
    network: Arc<Network>,
    workers: Workers,
}

impl MobileNet {
    /// `source` is `mobilenet`, for the copy in the user's cache, fetched if need be; or else a file's path.
    pub fn open(source: &str) -> Result<Self, WeightsError> {
        let weights = if source == "mobilenet" { hub::cached()? } else { weights::read(Path::new(source))? };
        Ok(Self { network: Arc::new(Network::new(&weights)), workers: Workers::default() })
    }

    /// The network alone, on one core: its outputs at strides 4, 8 and 16.
    pub fn stages(&self, input: Activations, cpu: Cpu) -> [Activations; 3] {
        let network = self.network.clone();
        self.workers.run(move || network.run(&input, cpu.level))
    }
}

impl Encoder for MobileNet {
    fn space(&self) -> &str {
        SPACE
    }

    fn embed(&self, image: &Raster<Rgb>, cpu: Cpu) -> FeatureImage<'static> {
        stack::stacked(SPACE, &self.stages(input(image, cpu), cpu), cpu)
    }
}

impl fmt::Debug for MobileNet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(SPACE)
    }
}
