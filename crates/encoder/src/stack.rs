//! The three stages' outputs on one grid, that of the middle one.

use farfield_parallel::Cpu;
use farfield_raster::{FeatureImage, FeatureValues};
use fearless_simd::dispatch;

use crate::Activations;

pub fn stacked(space: &str, [fine, middle, coarse]: &[Activations; 3], cpu: Cpu) -> FeatureImage<'static> {
    let (width, height, depth) =
        (middle.width, middle.height, fine.channels + middle.channels + coarse.channels);
    let mut values = vec![[0; 4]; width * height * depth];
    // A strided convolution's cell `i` is centred on the finer cell `2 i`.
    let around = |at: usize, cells: usize| [at / 2, at.div_ceil(2).min(cells - 1)];
    dispatch!(cpu.level, _ => for (y, row) in values.chunks_exact_mut(width * depth).enumerate() {
        for (x, cell) in row.chunks_exact_mut(depth).enumerate() {
            let (first, rest) = cell.split_at_mut(fine.channels);
            let (second, third) = rest.split_at_mut(middle.channels);
            mean(fine, [2 * x, 2 * x + 1], [2 * y, 2 * y + 1], first);
            mean(middle, [x; 2], [y; 2], second);
            mean(coarse, around(x, coarse.width), around(y, coarse.height), third);
        }
    });
    FeatureImage { space: space.into(), width, height, depth, values: FeatureValues::Floats(values.into()) }
}

#[inline(always)]
fn mean(stage: &Activations, [left, right]: [usize; 2], [top, bottom]: [usize; 2], means: &mut [[u8; 4]]) {
    let above = stage.at(left, top).iter().zip(stage.at(right, top));
    let below = stage.at(left, bottom).iter().zip(stage.at(right, bottom));
    for (mean, ((a, b), (c, d))) in means.iter_mut().zip(above.zip(below)) {
        *mean = (0.25 * ((a + b) + (c + d))).to_le_bytes();
    }
}
