//! Any number of distinct, valid models, made without training. The fleet's tests and the benchmark
//! use this file too.

use farfield_store::{Change, MemoryName, Teacher};
use farfield_terrain::{Learned, MethodName, Space, StoredModel};

/// Gives a model of some 200 bytes, like the paper's on a colour image.
pub const SMALL: u32 = 14;

/// A paper model in its stored layout. It takes eight bytes for each unit of `depth`.
pub fn model(number: u32, depth: u32) -> Learned {
    let space =
        Space { method: MethodName::Paper, features: Some("test".into()), depth, settings: String::new() };
    let terms: Vec<_> = (0..depth).map(|term| (term as f32, number as f32)).collect();
    let (plane, densities, boundary) = ((1_u8, 0_f32, 1_f32, terms), [[0_u8; 32]; 2], 0_f32);
    let bytes = postcard::to_vec(&(space, plane, densities, boundary)).unwrap();
    Learned { known: StoredModel::decode(&bytes).unwrap(), bytes }
}

pub fn name(memory: &str) -> MemoryName {
    memory.parse().unwrap()
}

pub fn teacher(robot: &str, taught_at_unix_ms: i64) -> Teacher {
    Teacher { robot: robot.parse().ok(), taught_at_unix_ms }
}

pub fn lessons(memory: &str, numbers: std::ops::Range<u32>, depth: u32) -> Vec<Change> {
    let lesson = |n| Change::Taught {
        memory: name(memory),
        teacher: teacher("rover", n as i64),
        model: model(n, depth),
    };
    numbers.map(lesson).collect()
}
