//! Spots a range image that went through JPEG before it was sent raw.
//!
//! JPEG zeroes the fine cosine components of each 8x8 block. So its blocks have more zeros than
//! blocks that straddle them (the idea of ZERO, by Nikoukhah et al., 2019).

use nalgebra::SMatrix;

use super::Samples;

type Block = SMatrix<f32, 8, 8>;

const BLOCKS: usize = 1024;
/// Standard deviations by which JPEG's own blocks must lead.
const CERTAINTY: f32 = 5.0;

pub(super) fn has_been_through(samples: &Samples) -> bool {
    let (width, height) = samples.size();
    let (across, down) = (width.saturating_sub(4) / 8, height.saturating_sub(4) / 8);
    let blocks = BLOCKS.min(across * down);
    let corners = (0..blocks).map(|block| block * across * down / blocks);
    let corners = corners.map(|block| (block % across * 8, block / across * 8));
    let Some(level) = eight_bit_step(
        corners.clone().step_by(blocks / 256 + 1).map(|(x, y)| samples.at(x + y / 8 % 8, y + x / 8 % 8)),
    ) else {
        return false;
    };

    let cosines = Block::from_fn(|wave, at| {
        let scale = if wave == 0 { 0.125_f32.sqrt() } else { 0.5 };
        scale * (((2 * at + 1) * wave) as f32 * std::f32::consts::PI / 16.0).cos()
    });
    let zeros = |x: usize, y: usize| {
        let block = Block::from_fn(|row, column| samples.at(x + column, y + row));
        let waves = cosines * block * cosines.transpose();
        // Steps of one level are what rounding leaves of any smooth surface.
        (block.max() - block.min() > 1.5 * level)
            .then(|| waves.iter().filter(|wave| wave.abs() < level).count())
    };
    let (mut ahead, mut behind) = (0.0_f32, 0.0);
    for (own, straddling) in corners.filter_map(|(x, y)| zeros(x, y).zip(zeros(x + 4, y + 4))) {
        ahead += f32::from(own > straddling + 1);
        behind += f32::from(straddling > own + 1);
    }
    ahead > 3.0 * behind && ahead - behind > CERTAINTY * (ahead + behind).sqrt()
}

/// The step between levels, if there are no more of them than JPEG can hold.
fn eight_bit_step(samples: impl Iterator<Item = f32>) -> Option<f32> {
    let mut levels: Vec<f32> = samples.filter(|sample| sample.is_finite()).collect();
    levels.sort_unstable_by(f32::total_cmp);
    let step = levels.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step > 0.0).reduce(f32::min)?;
    (levels.last()? - levels.first()? < 260.0 * step).then_some(step)
}
