//! What teaching costs, and the time and memory that it takes to open a large store.

#[path = "../tests/it/samples.rs"]
mod samples;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use farfield_store::{Settings, Store};
use samples::{SMALL, lessons, model, name, teacher};

const FOLDER_VARIABLE: &str = "FARFIELD_BENCH_OPEN";

fn main() {
    match std::env::var_os(FOLDER_VARIABLE) {
        Some(folder) => time_opening(folder.as_ref()),
        None => {
            time_teaching();
            for (models, depth) in [(1_000, SMALL), (100_000, SMALL), (100_000, 180)] {
                fill_and_open(models, depth);
            }
        }
    }
}

fn time_teaching() {
    const MODELS: u32 = 1_000;
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder, Settings::default()).unwrap();
    let models: Vec<_> = (0..MODELS).map(|number| model(number, SMALL)).collect();
    let (start, start_s) = (Instant::now(), processor_s());
    for model in &models {
        store.teach(&name("farm"), model, teacher("rover", 0)).unwrap();
    }
    let processor_us = (processor_s() - start_s) * 1e6 / f64::from(MODELS);
    println!("teach: {:.2?} a model, with {processor_us:.0} µs of processor time", start.elapsed() / MODELS);
}

fn fill_and_open(models: u32, depth: u32) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder, Settings::default()).unwrap();
    let start = Instant::now();
    for first in (0..models).step_by(1_000) {
        store.merge(lessons("farm", first..first + 1_000, depth)).unwrap();
    }
    let (bytes, filled) = (model(0, depth).bytes.len(), start.elapsed());
    drop(store);
    let disk_mb = folder.path().join("sled/db").metadata().unwrap().len() / 1_000_000;
    println!("{models} models of {bytes} bytes: filled in {filled:.2?}, {disk_mb} MB on disk");
    // A new process shows the memory of opening alone. The first also replays sled's own log.
    for _ in 0..2 {
        let mut opener = Command::new(std::env::current_exe().unwrap());
        assert!(opener.env(FOLDER_VARIABLE, folder.path()).status().unwrap().success());
    }
}

fn time_opening(folder: &Path) {
    let start = Instant::now();
    let _store = Store::open(folder, Settings::default()).unwrap();
    let (opened, status) = (start.elapsed(), std::fs::read_to_string("/proc/self/status").unwrap());
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim();
    println!("  opened in {opened:.2?}, with {:.2} s of processor time and a peak of {peak}", processor_s());
}

/// Of all this process's threads.
fn processor_s() -> f64 {
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let stats =
        threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap()).sum::<f64>() / 1e9
}
