//! The few vector operations that the kernels need and `fearless_simd` lacks.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32};

use super::model::Table;

/// Returns `$intrinsic(a, b)` from the enclosing function at each x86-64 level that has one.
macro_rules! return_on_x86 {
    ($simd:ident, $a:ident, $b:ident, $($as_level:ident $Level:ident $Bytes:ident $intrinsic:ident),+) => {$(
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = $simd.level().$as_level() {
            use fearless_simd::{$Bytes, x86::$Level};
            fearless_simd::kernel!(
                #[inline(always)]
                fn apply(token: $Level, a: $Bytes<$Level>, b: $Bytes<$Level>) -> $Bytes<$Level> {
                    std::arch::x86_64::$intrinsic(a.into(), b.into()).simd_into(token)
                }
            );
            let a = $Bytes::from_slice(token, $a.to_bytes().as_slice());
            let b = $Bytes::from_slice(token, $b.to_bytes().as_slice());
            return S::u8s::from_slice($simd, apply(token, a, b).as_slice()).bitcast();
        }
    )+};
}

/// Each lane's two unsigned bytes times its two signed bytes, summed. The sum must fit a lane.
#[inline(always)]
pub fn dot_bytes<S: Simd>(_simd: S, unsigned: S::u16s, signed: S::i16s) -> S::i16s {
    return_on_x86!(_simd, unsigned, signed,
        as_avx512 Avx512 u8x64 _mm512_maddubs_epi16,
        as_avx2 Avx2 u8x32 _mm256_maddubs_epi16,
        as_sse4_2 Sse4_2 u8x16 _mm_maddubs_epi16);
    (unsigned & 0xff).cast_signed() * ((signed << 8) >> 8) + (unsigned >> 8).cast_signed() * (signed >> 8)
}

/// `a * b / 65536`, rounded down.
#[inline(always)]
pub fn mul_high<S: Simd>(_simd: S, a: S::i16s, b: S::i16s) -> S::i16s {
    return_on_x86!(_simd, a, b,
        as_avx512 Avx512 u8x64 _mm512_mulhi_epi16,
        as_avx2 Avx2 u8x32 _mm256_mulhi_epi16,
        as_sse4_2 Sse4_2 u8x16 _mm_mulhi_epi16);
    let (low, high) = a.widening_mul(b);
    (low >> 16).narrow(high >> 16)
}

/// The table's entry for each slot, -16 to 15, without touching memory by index.
#[inline(always)]
pub fn look_up<S: Simd>(simd: S, table: &Table, slots: S::i8s) -> S::u8s {
    // AVX-512 shuffles across the whole table at once. Narrower vectors take each half in turn.
    if S::u8s::LEN == 2 * table.len() {
        let whole = u8x32::from_slice(simd, table);
        return S::u8s::from_slice(simd, whole.combine(whole).as_slice())
            .swizzle_dyn((slots + 16).cast_unsigned());
    }
    let within_half = slots.cast_unsigned() & 15;
    let below = S::u8s::block_splat(u8x16::from_slice(simd, &table[..16]));
    let above = S::u8s::block_splat(u8x16::from_slice(simd, &table[16..]));
    slots
        .simd_lt(0)
        .select(below.swizzle_dyn_within_blocks(within_half), above.swizzle_dyn_within_blocks(within_half))
}

/// The vector at `index`, counted in whole vectors.
#[inline(always)]
pub fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element], index: usize) -> V {
    V::from_slice(simd, &values[index * V::LEN..][..V::LEN])
}

#[inline(always)]
pub fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], index: usize) {
    vector.store_slice(&mut values[index * V::LEN..][..V::LEN]);
}
