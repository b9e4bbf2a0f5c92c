//! A polar grid about a sensor. Its cells grow with range, as the sensor's noise and the gaps between its readings do.

use nalgebra::Vector2;

/// A bearing as a share of a whole turn, from 0 straight behind, through a half straight ahead, to 1.
///
/// It is measured along the diamond |x| + |y| = 1, which needs no arc tangent.
#[inline(always)]
pub fn turn(x: f32, y: f32) -> f32 {
    let side = y / (x.abs() + y.abs() + f32::MIN_POSITIVE);
    0.5 + 0.25 * if x < 0.0 { 2.0_f32.copysign(y) - side } else { side }
}

/// The unit vector at a [`turn`].
pub fn direction(turn: f32) -> Vector2<f32> {
    let quarters = 4.0 * turn.rem_euclid(1.0) - 2.0;
    let y = if quarters.abs() > 1.0 { 2.0_f32.copysign(quarters) - quarters } else { quarters };
    Vector2::new(1.0 - quarters.abs(), y).normalize()
}

/// The whole part of a value from 0 to 4 million. Unlike `as`, this vectorises.
#[inline(always)]
pub fn whole(value: f32) -> u32 {
    ((value - 0.499_9) + 12_582_912.0).to_bits() & 0x3f_ffff
}

/// 0.9 degrees apart straight ahead: 16 cm at 10 m.
pub const BEARINGS: usize = 256;
/// Rings are a ninth of the root of their range apart: 11 cm at 1 m, and 35 cm at 10 m.
pub(crate) const RINGS_PER_ROOT_M: f32 = 18.0;

/// A ring's number is the whole part of this.
#[inline(always)]
pub fn ring(range_m: f32) -> f32 {
    RINGS_PER_ROOT_M * range_m.sqrt()
}

/// Of a ring's middle.
#[inline(always)]
pub fn ring_range_m(ring: usize) -> f32 {
    ((ring as f32 + 0.5) / RINGS_PER_ROOT_M).powi(2)
}

#[inline(always)]
pub fn bearing(x: f32, y: f32) -> u32 {
    whole(turn(x, y) * BEARINGS as f32) % BEARINGS as u32
}

/// The index of a place's cell, ring by ring.
#[inline(always)]
pub fn cell(x: f32, y: f32, range_m: f32) -> u32 {
    whole(ring(range_m)) * BEARINGS as u32 + bearing(x, y)
}

pub fn bearing_direction(bearing: usize) -> Vector2<f32> {
    direction((bearing as f32 + 0.5) / BEARINGS as f32)
}

/// Fills `out` from a table, for a line of places. `index` gets each one's x, y and distance, and may miss the table.
#[inline(always)]
pub fn look_up<T: Copy>(
    table: &[T],
    start: Vector2<f32>,
    step: Vector2<f32>,
    out: &mut [T],
    missed: T,
    index: impl Fn(f32, f32, f32) -> u32,
) {
    const RUN: usize = 32;
    for (run, out) in out.chunks_mut(RUN).enumerate() {
        let mut indices = [0; RUN];
        // The arithmetic runs on vectors. Only the reading of the table cannot.
        for (n, slot) in (0..RUN as i32).zip(&mut indices) {
            let along = ((run * RUN) as i32 + n) as f32;
            let (x, y) = (start.x + along * step.x, start.y + along * step.y);
            *slot = index(x, y, (x * x + y * y).sqrt());
        }
        match indices.iter().fold(u32::MAX, |least, &index| least.min(index)) as usize >= table.len() {
            true => out.fill(missed),
            false => out
                .iter_mut()
                .zip(indices)
                .for_each(|(out, index)| *out = table.get(index as usize).copied().unwrap_or(missed)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cells_middle_lies_in_that_cell() {
        for (ring, bearing) in (0..200 * BEARINGS).step_by(7).map(|n| (n / BEARINGS, n % BEARINGS)) {
            let place = bearing_direction(bearing) * ring_range_m(ring);
            assert_eq!(cell(place.x, place.y, place.norm()) as usize, ring * BEARINGS + bearing);
        }
        assert_eq!([0.0, 0.9, 1.0, 1.1, 2.0, 3.0, 700.99].map(whole), [0, 0, 1, 1, 2, 3, 700]);
    }
}
