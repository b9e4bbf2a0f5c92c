//! A disk that the store itself has filled.

use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use farfield_proto::{DeleteModelsRequest, ModelFilter};
use farfield_store::{Filter, MemoryName, Scope, Store, StoreError};
use farfield_terrain::ModelId;
use farfield_tests::{Launch, wait_until};
use fastrand::Rng;

use super::disk::Disk;
use super::samples::{SMALL, lessons, model, teacher};
use super::{Ids, held, open, problems, rounds, run, teach};

/// Teaches the default memory from model number `first` on, until the disk is full.
fn fill(store: &Store, first: u32, depth: u32) {
    let batch = (20_000 / depth).max(1);
    let mut starts = (first..).step_by(batch as usize);
    starts.find(|&n| store.merge(lessons("default", n..n + batch, depth)).unwrap().skipped > 0);
    assert!(store.health().disk_full);
}

/// In order of arrival.
fn ids(store: &Store) -> Vec<ModelId> {
    store.ids(&MemoryName::default(), &Filter::default())
}

fn export(store: &Store) -> Vec<u8> {
    let mut file = Vec::new();
    store.export(&[], &mut file).unwrap();
    file
}

/// Leaves a folder as a crash would, just after a compaction has begun, and returns the models in it.
fn interrupt_a_compaction(launch: &Launch, rng: &mut Rng) -> Ids {
    let store = open(&launch.data_dir);
    fill(&store, rng.u32(..1 << 23), 180);
    let (kept, doomed): (Vec<_>, Vec<_>) = ids(&store).into_iter().partition(|_| rng.u8(..3) == 0);
    // A file in the way of the new database stops the compaction once it has its plan.
    let obstacle = launch.data_dir.join("sled.new");
    std::fs::write(&obstacle, "").unwrap();
    store.delete(&MemoryName::default(), &doomed).unwrap();
    store.close();
    std::fs::remove_file(obstacle).unwrap();
    // Or a power cut would bring it back.
    std::fs::File::open(&launch.data_dir).unwrap().sync_all().unwrap();
    assert!(is_compacting(&launch.data_dir));
    kept.iter().map(ModelId::to_string).collect()
}

fn is_compacting(folder: &Path) -> bool {
    folder.join("sled/compaction-plan").exists() || folder.join("sled.old").exists()
}

#[tokio::test]
async fn deleting_every_model_brings_learning_back() {
    for restart in [false, true] {
        let disk = Disk::new(32);
        let launch = Launch::default().data_dir(&disk.path().join("data"));
        fill(&open(&launch.data_dir), 0, SMALL);
        let mut server = launch.start();
        assert!(server.log().contains("is full") && problems(&server).await.contains("is full"));

        let filter = Some(ModelFilter { robot: Some("rover".into()), ..Default::default() });
        server.client().delete_models(DeleteModelsRequest { filter, ..Default::default() }).await.unwrap();
        if restart {
            server.restart();
        }
        let taught = teach(&server, 0..5).await;
        assert_eq!(problems(&server).await, "");
        server.restart();
        assert_eq!((held(&server).await, &*problems(&server).await), (taught, ""));
    }
}

#[test]
fn deleting_half_makes_room_time_after_time_and_keeps_all_else() {
    let (memory, mut rng) = (MemoryName::default(), Rng::with_seed(4));
    for depth in [SMALL, 180, 500, 30_000] {
        let disk = Disk::new(rounds(48, 256) as u64);
        let store = open(disk.path());
        store.set_paused(Scope::Robot("idle".parse().unwrap()), true).unwrap();
        store.set_bookmark("place", vec![7]).unwrap();
        for round in 0..3 {
            fill(&store, round << 20, depth);
            let mut doomed = ids(&store);
            rng.shuffle(&mut doomed);
            doomed.truncate(doomed.len().div_ceil(2));
            store.delete(&memory, &doomed).unwrap();
            let taught = store.teach(&memory, &model((1 << 23) + round, depth), teacher("rover", 0));
            assert!(taught.is_ok() && !store.health().disk_full, "{depth}, {round}: {taught:?}");
        }
        let before = (export(&store), store.log_end());
        drop(store);
        let store = open(disk.path());
        assert!((export(&store), store.log_end()) == before && store.pauses().len() == 1);
        assert_eq!((store.bookmark("place"), store.health()), (Ok(Some(vec![7])), Default::default()));
    }
}

#[test]
fn an_export_that_a_compaction_overlaps_is_whole() {
    let (disk, memory) = (Disk::new(32), MemoryName::default());
    let store = open(disk.path());
    fill(&store, 0, 500);
    let ((mut reader, writer), exporter) = (std::io::pipe().unwrap(), store.clone());
    let (expected, mut file) = (export(&store), vec![0]);
    std::thread::spawn(move || exporter.export(&[], writer).unwrap());
    reader.read_exact(&mut file).unwrap();

    store.delete(&memory, &ids(&store)).unwrap();
    store.teach(&memory, &model(0, SMALL), teacher("rover", 0)).unwrap();
    assert!(disk.path().join("sled/dropped").exists());
    reader.read_to_end(&mut file).unwrap();
    assert!(file == expected);
}

#[test]
fn damage_after_a_compaction_loses_no_model() {
    for (file, is_reported) in [("sled/conf", false), ("sled/dropped", true)] {
        let disk = Disk::new(32);
        let launch = Launch::default().data_dir(&disk.path().join("data"));
        let kept = interrupt_a_compaction(&launch, &mut Rng::with_seed(7));
        drop(open(&launch.data_dir));
        // A rebuild needs room for a second database.
        let roomy = tempfile::tempdir().unwrap();
        run(Command::new("cp").arg("-rT").args([&launch.data_dir, roomy.path()]));
        let mut bytes = std::fs::read(roomy.path().join(file)).unwrap();
        bytes[5] ^= 0xFF;
        std::fs::write(roomy.path().join(file), bytes).unwrap();
        let store = open(&roomy);
        assert_eq!(Ids::from_iter(ids(&store).iter().map(ModelId::to_string)), kept);
        assert_eq!(store.health().set_aside_records > 0, is_reported);
        assert!(roomy.path().join("damaged-1").exists(), "{file}");
    }
}

#[test]
fn a_model_too_large_for_what_is_left_shows_as_a_full_disk() {
    let disk = Disk::new(32);
    let (store, memory) = (open(disk.path()), MemoryName::default());
    assert_eq!(store.teach(&memory, &model(0, 600_000), teacher("", 0)), Err(StoreError::DiskFull));
    assert!(store.health().disk_full);
    store.teach(&memory, &model(0, SMALL), teacher("", 0)).unwrap();
    assert!(!store.health().disk_full);
}

#[tokio::test]
async fn no_model_is_lost_to_kills_or_power_cuts_during_compaction() {
    let (mut rng, mut interrupted) = (Rng::with_seed(5), 0);
    for _ in 0..rounds(2, 25) {
        let mut disk = Disk::new(48);
        let launch = Launch::default().data_dir(&disk.path().join("data"));
        let kept = interrupt_a_compaction(&launch, &mut rng);
        // Each try lasts longer than the one before, so that every step is cut short in some run.
        let mut lifetime = Duration::from_millis(10);
        while is_compacting(&launch.data_dir) {
            let mut server = launch.spawn();
            std::thread::sleep(lifetime);
            server.kill();
            if rng.bool() {
                disk.cut_power();
            }
            lifetime = lifetime.mul_f64(1.0 + rng.f64() / 2.0);
            assert!(lifetime < Duration::from_secs(60), "{}", server.log());
            interrupted += 1;
        }
        let server = launch.start();
        assert_eq!((held(&server).await, &*problems(&server).await), (kept, ""));
        assert!(!launch.data_dir.join("damaged-1").exists());
    }
    println!("{} compactions, {interrupted} kills, half with a power cut", rounds(2, 25));
}

#[tokio::test]
async fn a_compaction_whose_space_is_taken_answers_and_finishes_later() {
    let disk = Disk::new(32);
    let launch = Launch::default().data_dir(&disk.path().join("data"));
    let kept = interrupt_a_compaction(&launch, &mut Rng::with_seed(6));
    let filler = disk.fill();
    let server = launch.start();
    assert_eq!(held(&server).await, kept);
    assert!(problems(&server).await.contains("is full"));

    std::fs::remove_file(filler).unwrap();
    wait_until("it has finished", async || problems(&server).await.is_empty()).await;
    let taught = teach(&server, 0..2).await;
    assert_eq!(held(&server).await, &kept | &taught);
}

#[tokio::test]
async fn a_disk_that_fills_and_a_memory_that_fills_are_logged_once_and_unasked() {
    let disk = Disk::new(32);
    let launch = Launch::default().data_dir(&disk.path().join("data"));
    let server = launch.set("store.max_models_per_memory", 2).start();
    teach(&server, 0..2).await;
    disk.fill();
    wait_until("it is logged", async || server.log().contains("data folder is full")).await;
    problems(&server).await;
    for words in ["data folder is full", r#"memory "default" is at its limit of 2"#] {
        assert_eq!(server.log().matches(words).count(), 1, "{}", server.log());
    }
}
