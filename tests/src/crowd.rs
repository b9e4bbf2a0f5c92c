//! Large memories of real models, learned from tiny made-up scenes.

use farfield_parallel::Cpu;
use farfield_raster::{Appearance, GROUND, OBSTACLE, Raster};
use farfield_store::{Change, Store, Teacher};
use farfield_terrain::{Learned, MethodName, MethodParams, Methods, Scene};

use crate::Launch;

/// Each scene has colours and a roughness of its own, and its copies differ in a few pixels.
pub fn models(method: MethodName, scenes: usize, copies: usize) -> Vec<Learned> {
    let (methods, mut rng) = (Methods::new(MethodParams::default()).unwrap(), fastrand::Rng::with_seed(1));
    let labels = Raster::from_fn(48, 32, |_, y| if y < 16 { OBSTACLE } else { GROUND });
    let mut models = Vec::new();
    for _ in 0..scenes {
        let terrains = [(); 2].map(|()| ([(); 3].map(|()| rng.u8(..220)), rng.u8(4..36)));
        let image = labels.map(|label| {
            let (colour, roughness) = terrains[usize::from(label == GROUND)];
            colour.map(|level| level + rng.u8(..roughness))
        });
        for _ in 0..copies {
            let mut image = image.clone();
            (0..30).for_each(|_| image.pixels_mut()[rng.usize(..48 * 32)][rng.usize(..3)] ^= 3);
            let image = Appearance::Colour(image);
            let scene = Scene::new(&image, Some(&labels));
            models.extend(methods.get(method).train(&scene, Cpu::best()).ok());
        }
    }
    models
}

/// A data folder whose default memory holds these.
pub fn stored(models: &[Learned]) -> Launch {
    let (launch, teacher) = (Launch::default(), Teacher { robot: None, taught_at_unix_ms: 0 });
    let store = Store::open(&launch.data_dir, Default::default()).unwrap();
    let taught = |model: &Learned| Change::Taught {
        memory: Default::default(),
        teacher: teacher.clone(),
        model: model.clone(),
    };
    for batch in models.chunks(1000) {
        store.merge(batch.iter().map(taught).collect()).unwrap();
    }
    launch
}
