//! Many models' confidences into one (Procopio et al., II-C, steps 4 and 5).

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::block::BLOCK;
use super::lanes::{load, look_up, store};
use super::model::Table;
use super::project::Slots;

/// One voter's part in a [`Fold::WeightedMean`]. Its weight at a point is `weight * trust`.
pub(super) struct Say {
    pub weight: f32,
    pub trust: [Table; 2],
}

pub(super) enum Fold {
    /// Mean confidence of the models that recognise a point (II-E).
    ///
    /// Zero is an abstention. Counting it would let a shelf of desert models drown out the one model
    /// that has seen woodland.
    NonZeroMean,
    Maximum,
    WeightedMean(Vec<Say>),
}

impl Fold {
    /// The ground and obstacle confidences of a block, from each voter's densities and slots.
    pub fn apply(&self, level: Level, densities: &[[Table; 2]], slots: &[Slots]) -> [[u8; BLOCK]; 2] {
        dispatch!(level, simd => self.apply_with(simd, densities, slots))
    }

    #[inline(always)]
    fn apply_with<S: Simd>(&self, simd: S, densities: &[[Table; 2]], slots: &[Slots]) -> [[u8; BLOCK]; 2] {
        let mut out = [[0; BLOCK]; 2];
        for n in 0..BLOCK / S::u8s::LEN {
            let [ground, obstacle] = match self {
                Self::NonZeroMean => non_zero_mean(simd, densities, slots, n),
                Self::Maximum => maximum(simd, densities, slots, n),
                Self::WeightedMean(says) => [
                    weighted_mean(simd, says, densities, slots, n, 0),
                    weighted_mean(simd, says, densities, slots, n, 1),
                ],
            };
            store(ground, &mut out[0], n);
            store(obstacle, &mut out[1], n);
        }
        out
    }
}

#[inline(always)]
fn non_zero_mean<S: Simd>(simd: S, densities: &[[Table; 2]], slots: &[Slots], n: usize) -> [S::u8s; 2] {
    let mut means = [Mean::new(simd); 2];
    // This many voters can be counted in a byte, and summed in two.
    for (densities, slots) in densities.chunks(255).zip(slots.chunks(255)) {
        let mut voting = [S::u8s::splat(simd, densities.len() as u8); 2];
        // Pairs of bytes are added as they lie; what the odd ones carried in is taken out afterwards.
        let (mut pairs, mut odd) = ([S::u16s::splat(simd, 0); 2], [S::u16s::splat(simd, 0); 2]);
        for (densities, slots) in densities.iter().zip(slots) {
            let slots = load(simd, &slots.0, n);
            for class in 0..2 {
                let density = look_up(simd, &densities[class], slots);
                voting[class] += density.simd_eq(0).to_vector().cast_unsigned();
                pairs[class] += density.bitcast::<S::u16s>();
                odd[class] += density.bitcast::<S::u16s>() >> 8;
            }
        }
        for class in 0..2 {
            let even: S::u32s = (pairs[class] - (odd[class] << 8)).bitcast();
            let odd: S::u32s = odd[class].bitcast();
            for (byte, sum) in [even & 0xffff, odd & 0xffff, even >> 16, odd >> 16].into_iter().enumerate() {
                means[class].sums[byte] += sum.cast_signed().to_float::<S::f32s>();
                means[class].weights[byte] += every_fourth::<S>(voting[class], byte);
            }
        }
    }
    [means[0].rounded(simd), means[1].rounded(simd)]
}

#[inline(always)]
fn maximum<S: Simd>(simd: S, densities: &[[Table; 2]], slots: &[Slots], n: usize) -> [S::u8s; 2] {
    let mut most = [S::u8s::splat(simd, 0); 2];
    for (densities, slots) in densities.iter().zip(slots) {
        for class in 0..2 {
            most[class] = most[class].max(look_up(simd, &densities[class], load(simd, &slots.0, n)));
        }
    }
    most
}

#[inline(always)]
fn weighted_mean<S: Simd>(
    simd: S,
    says: &[Say],
    densities: &[[Table; 2]],
    slots: &[Slots],
    n: usize,
    class: usize,
) -> S::u8s {
    let mut mean = Mean::new(simd);
    for ((say, densities), slots) in says.iter().zip(densities).zip(slots) {
        let slots = load(simd, &slots.0, n);
        let (density, trust) =
            (look_up(simd, &densities[class], slots), look_up(simd, &say.trust[class], slots));
        for byte in 0..4 {
            let weight = every_fourth::<S>(trust, byte) * say.weight;
            mean.sums[byte] += every_fourth::<S>(density, byte) * weight;
            mean.weights[byte] += weight;
        }
    }
    mean.rounded(simd)
}

/// Bytes `first`, `first + 4` and so on: a widening that moves nothing between lanes.
#[inline(always)]
fn every_fourth<S: Simd>(bytes: S::u8s, first: usize) -> S::f32s {
    ((bytes.bitcast::<S::u32s>() >> (8 * first as u32)) & 0xff).cast_signed().to_float()
}

/// The running means of one vector of bytes, in the order of [`every_fourth`].
#[derive(Clone, Copy)]
struct Mean<S: Simd> {
    sums: [S::f32s; 4],
    weights: [S::f32s; 4],
}

impl<S: Simd> Mean<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        // The tiny weight makes a mean of nothing zero, and is lost in any other.
        Self { sums: [S::f32s::splat(simd, 0.0); 4], weights: [S::f32s::splat(simd, f32::MIN_POSITIVE); 4] }
    }

    #[inline(always)]
    fn rounded(self, simd: S) -> S::u8s {
        let mut bytes = S::i32s::splat(simd, 0);
        for byte in 0..4 {
            bytes |= (self.sums[byte] / self.weights[byte] + 0.5).to_int::<S::i32s>() << (8 * byte as u32);
        }
        bytes.bitcast()
    }
}
