//! Drives the real binary, as robots and their operators do. One test binary, so that it links once.

mod access;
mod bad_input;
mod cameras;
mod certificates;
mod cli;
mod cores;
mod drive_maps;
mod driving;
mod durability;
mod encoder;
mod encodings;
mod experience;
mod fleet;
mod golden;
mod grass;
mod large_frames;
mod lifecycle;
mod manual;
mod maps;
mod memory;
mod names;
mod operations;
mod pruning;
mod robots;
mod scans;
mod socket;
mod streams;

/// Asserts that a call was refused with this code, in a message that holds each of these words.
#[track_caller]
fn assert_refused<T>(result: Result<T, farfield_client::Error>, code: tonic::Code, words: &[&str]) {
    let Err(error) = result else { panic!("accepted, but expected {code:?} about {words:?}") };
    assert!(
        error.code() == code && words.iter().all(|word| error.to_string().contains(word)),
        "{words:?}: {error}"
    );
}
