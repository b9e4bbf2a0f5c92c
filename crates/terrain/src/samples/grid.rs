use std::ops::Range;

use farfield_parallel::Cpu;
use farfield_raster::{GROUND, OBSTACLE, Raster, UNKNOWN, span};
use fearless_simd::dispatch;

/// Labels of any resolution as one label for each cell of a grid over the same view.
///
/// Unlabelled pixels have no say, so that sparse range readings count. A cell is an obstacle when half
/// of its labels are, and ground only when nearly all are.
pub fn labels_on_grid<'a>(labels: &'a Raster<u8>, size: (usize, usize), cpu: Cpu) -> Raster<'a, u8> {
    if labels.size() == size {
        return labels.borrowed();
    }
    counts_on_grid(labels, size, cpu).map(majority)
}

/// The same, less the cells on an obstacle's outline that have under three quarters of the labels of a neighbour.
///
/// They may show only what lies behind it, and a few are enough to teach that the far ground is an obstacle.
/// Trimming at a half lets a range sensor that is half a degree out do so.
pub fn trimmed_labels_on_grid(
    labels: &Raster<u8>,
    (width, height): (usize, usize),
    cpu: Cpu,
) -> Raster<'static, u8> {
    let counts = counts_on_grid(labels, (width, height), cpu);
    let mut cells = counts.map(majority);
    for (n, cell) in cells.pixels_mut().iter_mut().enumerate().filter(|(_, cell)| **cell == OBSTACLE) {
        let (x, y) = (n % width, n / width);
        let around =
            [(x.max(1) - 1, y), (x, y.max(1) - 1), ((x + 1).min(width - 1), y), (x, (y + 1).min(height - 1))];
        let labelled: u32 = counts.at(x, y).iter().sum();
        if around.iter().any(|&(x, y)| 3 * counts.at(x, y)[1] > 4 * labelled) {
            *cell = UNKNOWN;
        }
    }
    cells
}

fn majority([ground, obstacle]: [u32; 2]) -> u8 {
    match (ground, obstacle) {
        (0, 0) => UNKNOWN,
        _ if obstacle >= ground => OBSTACLE,
        _ if obstacle <= ground / 8 => GROUND,
        _ => UNKNOWN,
    }
}

fn counts_on_grid(
    labels: &Raster<u8>,
    (width, height): (usize, usize),
    cpu: Cpu,
) -> Raster<'static, [u32; 2]> {
    let spans: Vec<_> = (0..width).map(|x| span(x, width, labels.width())).collect();
    Raster::from_bands(width, height, cpu, |rows, counts| {
        let mut columns = [(); 2].map(|()| vec![0; labels.width()]);
        dispatch!(cpu.level, _ => for (y, counts) in rows.zip(counts.chunks_exact_mut(width)) {
            count(labels, span(y, height, labels.height()), &spans, &mut columns, counts);
        });
    })
}

/// Adds the ground and obstacle labels in each span of these rows.
#[inline(always)]
fn count(
    labels: &Raster<u8>,
    rows: Range<usize>,
    spans: &[Range<usize>],
    columns: &mut [Vec<u8>; 2],
    counts: &mut [[u32; 2]],
) {
    // Columns are counted in bytes, which have the most lanes, so at most 255 rows at a time.
    for first in rows.clone().step_by(255) {
        let [ground, obstacle] = &mut *columns;
        ground.fill(0);
        obstacle.fill(0);
        for row in first..rows.end.min(first + 255) {
            for ((ground, obstacle), &label) in ground.iter_mut().zip(&mut *obstacle).zip(labels.row(row)) {
                *ground += u8::from(label == GROUND);
                *obstacle += u8::from(label == OBSTACLE);
            }
        }
        for (class, columns) in columns.iter().enumerate() {
            // Most rows lack a class or both.
            if columns.iter().fold(0, |any, &n| any | n) != 0 {
                for (counts, span) in counts.iter_mut().zip(spans) {
                    counts[class] += columns[span.clone()].iter().map(|&n| u32::from(n)).sum::<u32>();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_ground_only_when_nearly_all_of_its_labels_are() {
        let obstacles_in_cell = [0, 1, 4, 8];
        let labels = Raster::from_fn(16, 4, |x, y| match y * 4 + x % 4 < obstacles_in_cell[x / 4] {
            true => OBSTACLE,
            false => GROUND,
        });
        assert_eq!(
            labels_on_grid(&labels, (4, 1), Cpu::best()).pixels(),
            [GROUND, GROUND, UNKNOWN, OBSTACLE]
        );
    }

    #[test]
    fn trimming_takes_the_fringe_of_a_wide_obstacle_and_leaves_a_thin_one() {
        let labels =
            Raster::from_fn(24, 8, |x, _| if (3..11).contains(&x) || x == 21 { OBSTACLE } else { UNKNOWN });
        assert_eq!(
            trimmed_labels_on_grid(&labels, (6, 2), Cpu::best()).row(0),
            [UNKNOWN, OBSTACLE, OBSTACLE, UNKNOWN, UNKNOWN, OBSTACLE]
        );
    }

    #[test]
    fn a_cell_may_be_taller_than_a_byte_can_count() {
        let labels = Raster::from_fn(1, 600, |_, y| if y < 512 { OBSTACLE } else { GROUND });
        assert_eq!(labels_on_grid(&labels, (1, 1), Cpu::best()).pixels(), [OBSTACLE]);
    }

    #[test]
    fn sparse_and_coarse_labels_reach_their_cells() {
        let sparse = Raster::from_fn(20, 10, |x, y| if (x, y) == (13, 7) { GROUND } else { UNKNOWN });
        assert_eq!(labels_on_grid(&sparse, (2, 1), Cpu::best()).pixels(), [UNKNOWN, GROUND]);
        let coarse = Raster::new(2, 1, vec![GROUND, OBSTACLE]);
        assert_eq!(labels_on_grid(&coarse, (4, 2), Cpu::best()).row(1), [GROUND, GROUND, OBSTACLE, OBSTACLE]);
    }
}
