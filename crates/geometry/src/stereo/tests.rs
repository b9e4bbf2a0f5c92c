use super::paths::{FALL, JUMP, MOST_COST, REACH, RISE};
use super::texture::MARGIN;
use super::*;

/// Smooth seeded texture, and the same seen `shift_px` further left by a dimmer camera.
fn pair(width: usize, height: usize, shift_px: f32) -> [Raster<'static, u8>; 2] {
    let mut random = fastrand::Rng::with_seed(3);
    let coarse = Raster::from_fn(width, height, |_, _| f32::from(random.u8(60..160)));
    [(0.0, 1.0), (shift_px, 0.8)].map(|(shift_px, gain)| {
        Raster::from_fn(width, height, |x, y| {
            let at = (x as f32 + shift_px) / 2.0;
            let [a, b] = [0, 1].map(|next| coarse.at((at as usize + next) % width, y / 2));
            (gain * (a + (b - a) * at.fract())) as u8
        })
    })
}

fn full_size(width: usize, height: usize, disparities: usize) -> MatchPlan {
    MatchPlan { step: 1, disparities, width, height }
}

/// The textbook recurrence, with no sharing of storage. Gives `[y][x][disparity]`.
fn plain_totals(left: &Texture, right: &Texture, plan: &MatchPlan) -> Vec<Vec<Vec<u8>>> {
    let MatchPlan { width, height, disparities, .. } = *plan;
    let cost = |x: usize, y: usize, disparity: usize| {
        let one = |at: usize| {
            let differs = |axis: usize| left.row(y)[axis][at].abs_diff(right.row(y)[axis][at - disparity]);
            differs(0).saturating_add(differs(1)).min(MOST_COST)
        };
        (MARGIN + x - REACH..=MARGIN + x + REACH).map(one).sum::<u8>()
    };
    let mut totals = vec![vec![vec![0_u8; disparities]; width]; height];
    for slant in [-1, 0, 1] {
        let mut below: Vec<Vec<u8>> = Vec::new();
        for y in (0..height).rev() {
            let value = |x: usize, d: usize| {
                let smoothing = below.get(x.wrapping_add_signed(slant)).map_or(0, |from| {
                    let floor = *from.iter().min().unwrap();
                    let via =
                        |d: usize, penalty: u8| from.get(d).map_or(JUMP, |value| value - floor + penalty);
                    via(d, 0).min(via(d.wrapping_sub(1), RISE)).min(via(d + 1, FALL)).min(JUMP)
                });
                cost(x, y, d) + smoothing
            };
            below = (0..width).map(|x| (0..disparities).map(|d| value(x, d)).collect()).collect();
            for (total, value) in totals[y].iter_mut().flatten().zip(below.iter().flatten()) {
                *total = total.saturating_add(*value);
            }
        }
    }
    totals
}

#[test]
fn each_simd_level_smooths_as_the_textbook_does_and_gives_one_answer() {
    for plan in [full_size(32, 8, 8), full_size(64, 70, 21), full_size(101, 13, 33)] {
        let [left, right] = pair(plan.width, plan.height, 4.5);
        let (left, right) = (Picture::new(&left), Picture::new(&right));
        let texture = |picture, outside| dispatch!(Cpu::best().level, simd => Texture::of(simd, picture, outside, &plan));
        let textures = [texture(left, OUTSIDE[0]), texture(right, OUTSIDE[1])];
        let expected = plain_totals(&textures[0], &textures[1], &plan);
        for (name, cpu) in Cpu::levels() {
            let mut paths = Paths::new(&plan);
            for y in (0..plan.height).rev() {
                dispatch!(cpu.level, simd => paths.advance(simd, textures[0].row(y), textures[1].row(y)));
                for (x, expected) in expected[y].iter().enumerate() {
                    let found = paths.totals[x..].iter().step_by(paths.stride).take(plan.disparities);
                    assert!(found.eq(expected), "{name}, {plan:?}, at ({x}, {y})");
                }
            }
            let found = disparity(left, right, &plan, Cpu { cores: 2, ..cpu });
            assert!(found == disparity(left, right, &plan, Cpu::best()), "{name}, {plan:?}");
        }
    }
}

#[test]
fn fractions_of_a_pixel_are_measured_despite_unequal_exposure() {
    let plan = full_size(160, 40, 32);
    for shift_px in [3.0, 7.25, 12.5, 20.75] {
        let [left, right] = pair(plan.width, plan.height, shift_px);
        let matches = disparity(Picture::new(&left), Picture::new(&right), &plan, Cpu::best());
        let inner: Vec<u16> = (0..40).flat_map(|y| matches.row(y)[32..150].to_vec()).collect();
        let close = inner.iter().filter(|&&found| (f32::from(found) * plan.scale() - shift_px).abs() < 0.22);
        assert!(close.count() > inner.len() * 9 / 10, "{shift_px}");
    }
}

#[test]
fn a_large_pair_shows_no_seam_between_its_strips() {
    let (whole, [left, right]) = (full_size(400, 240, 32), pair(400, 240, 7.25));
    // So noisy that a match needs the rows below it.
    let mut random = fastrand::Rng::with_seed(1);
    let right = right.map(|level| level + random.u8(..60));
    let enlarged = [&left, &right].map(|image| image.borrowed().resized(1600, 960));
    let (strips, cpu) = (MatchPlan { step: 4, ..whole }, Cpu { cores: 2, ..Cpu::best() });
    assert_eq!((whole.strip_rows(), strips.strip_rows()), (240, 120));
    let expected = disparity(Picture::new(&left), Picture::new(&right), &whole, Cpu::best());
    let found = disparity(Picture::new(&enlarged[0]), Picture::new(&enlarged[1]), &strips, cpu);
    let around_seam = found.rows(110..125).iter().zip(expected.rows(110..125));
    let differing = around_seam.filter(|(found, expected)| found.abs_diff(**expected) > 8).count();
    assert!(differing < 15 * 400 / 100, "{differing}");
}

#[test]
fn what_only_the_left_camera_sees_and_what_is_blank_get_no_match() {
    let (plan, matched) =
        (full_size(160, 40, 32), |row: &[u16]| row.iter().filter(|&&found| found > 0).count());
    let [left, right] = pair(plan.width, plan.height, 24.0);
    let matches = disparity(Picture::new(&left), Picture::new(&right), &plan, Cpu::best());
    assert!((0..40).map(|y| matched(&matches.row(y)[..22])).sum::<usize>() < 40 * 22 / 10);

    let blank = Raster::filled(160, 40, 200_u8);
    assert_eq!(
        matched(disparity(Picture::new(&blank), Picture::new(&blank), &plan, Cpu::best()).pixels()),
        0
    );
}
