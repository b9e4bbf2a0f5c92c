//! Seeded damage, for fuzzing decoders. `FARFIELD_FUZZ_ROUNDS` makes a run longer.

pub fn rounds(usual: u64) -> u64 {
    std::env::var("FARFIELD_FUZZ_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

pub fn mutated(bytes: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(1..10));
        match rng.u8(..6) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => drop(bytes.splice(start..start, (0..rng.usize(1..10)).map(|_| rng.u8(..)))),
            3 => bytes[start..end].fill(rng.choice([0, 0x7F, 0x80, 0xFF]).unwrap()),
            _ => bytes[start..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << rng.u8(..8)),
        }
    }
    bytes
}

/// Damages a record, and then mends its checksum so that the damage reaches the decoder.
pub fn mutated_record(record: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    sealed(mutated(&record[..record.len() - 4], rng))
}

pub fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}
