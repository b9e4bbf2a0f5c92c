mod archive;
mod damage;
mod merge;
mod mutation;
mod pending;
mod samples;
mod teaching;

use farfield_store::{Filter, Settings, Store};
use tempfile::TempDir;

fn open(folder: &TempDir) -> Store {
    Store::open(folder, Settings::default()).unwrap()
}

fn fresh() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    (folder, store)
}

/// All that two stores must agree on.
fn contents(store: &Store) -> String {
    let models = |name| {
        let page = store.list(name, &Filter::default(), None, usize::MAX);
        assert!(page.models.iter().all(|model| store.snapshot(name).get(model.known.id).is_some()));
        page.models.iter().map(|model| (model.known.id, model.teacher.clone())).collect::<Vec<_>>()
    };
    let memories = store.memories();
    let memories: Vec<_> = memories.iter().map(|info| (info, models(&info.name))).collect();
    format!("{memories:?} {:?}", store.pauses())
}
