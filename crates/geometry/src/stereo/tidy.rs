//! Removes lone mismatches, closes pinholes and averages away noise, without blurring edges.

use farfield_parallel::Cpu;
use farfield_raster::Raster;
use fearless_simd::dispatch;

use super::SUBPIXELS;
use super::paths::REACH;

/// Neighbours within this of each other are on one surface.
const SAME_SURFACE: u16 = (1.5 * SUBPIXELS) as u16;

/// Two of the windows that are matched, so a bridge claims little more than the matches at its ends do.
const LONGEST_GAP: usize = 2 * (2 * REACH + 1);

/// Smoothing finds a match even in noise, as on sky or a blank wall. A true one fits its surroundings far
/// better than some other disparity does, and `leads` says by how much for each pixel.
#[inline(always)]
pub fn drop_chance_matches(matches: &mut Raster<u16>, leads: &Raster<i8>) {
    /// Over 7 by 7 pixels, noise of two grey levels leads by less than this, and faint snow by more.
    const LEAST_LEAD: i16 = 350;
    let (width, height) = matches.size();
    let (mut columns, mut sums) = (vec![0_i16; width + 2 * REACH], vec![0; width]);
    for (y, row) in matches.pixels_mut().chunks_exact_mut(width).enumerate() {
        columns.fill(0);
        for y in y.saturating_sub(REACH)..height.min(y + REACH + 1) {
            columns[REACH..].iter_mut().zip(leads.row(y)).for_each(|(sum, &lead)| *sum += i16::from(lead));
        }
        sums.fill(0);
        for offset in 0..=2 * REACH {
            sums.iter_mut().zip(&columns[offset..]).for_each(|(sum, column)| *sum += column);
        }
        row.iter_mut().zip(&sums).for_each(|(found, &sum)| *found *= u16::from(sum > LEAST_LEAD));
    }
}

/// Each match becomes the mean of those of its nine neighbours that are close to their median.
pub fn tidy(matches: &Raster<u16>, cpu: Cpu) -> Raster<'static, u16> {
    let (width, height) = matches.size();
    Raster::from_bands(width, height, cpu, |rows, band| {
        for (y, row) in rows.zip(band.chunks_exact_mut(width)) {
            let around = [y.saturating_sub(1), y, (y + 1).min(height - 1)].map(|y| matches.row(y));
            dispatch!(cpu.level, _ => average(around, &mut row[1..width - 1]));
            row[width - 1] = row[width - 2];
            bridge(row);
        }
    })
}

#[inline(always)]
fn average([above, level, below]: [&[u16]; 3], row: &mut [u16]) {
    let inner = row.len();
    let (above, level, below) = (&above[..inner + 2], &level[..inner + 2], &below[..inner + 2]);
    for x in 0..inner {
        let three = |row: &[u16]| [row[x], row[x + 1], row[x + 2]];
        let nine = [three(above), three(level), three(below)];
        let middle = median([median(nine[0]), median(nine[1]), median(nine[2])]);
        let (mut sum, mut count) = (0_i16, 0_i16);
        for &other in nine.as_flattened() {
            let close = i16::from((other.abs_diff(middle) <= SAME_SURFACE) & (other != 0));
            sum += -close & other.wrapping_sub(middle) as i16;
            count += close;
        }
        let mean = f32::from(middle) + f32::from(sum) / f32::from(count.max(1));
        row[x] = if (middle != 0) & (count >= 4) { super::rounded(mean) } else { 0 };
    }
}

/// Fills each short gap in a row that has the same surface on both sides.
fn bridge(row: &mut [u16]) {
    let mut start = 0;
    while let Some(matched) = row[start..].iter().position(|&found| found == 0) {
        start += matched;
        let Some(length) = row[start..].iter().position(|&found| found != 0) else { return };
        let (before, after) = (row[start.saturating_sub(1)], row[start + length]);
        if before != 0 && length <= LONGEST_GAP && before.abs_diff(after) <= SAME_SURFACE {
            row[start..start + length].fill(before.midpoint(after));
        }
        start += length;
    }
}

#[inline(always)]
fn median([a, b, c]: [u16; 3]) -> u16 {
    a.min(b).max(a.max(b).min(c))
}
