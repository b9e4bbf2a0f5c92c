use std::ops::Range;

use farfield_raster::{GROUND, OBSTACLE, Raster};
use fastrand::Rng;

/// Labels are counted in runs this long: short enough to count in a byte, and to search one by one.
const RUN: usize = 128;

/// A labelled pixel or cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// Row-major.
    pub index: usize,
    /// [`GROUND`] or [`OBSTACLE`].
    pub label: u8,
}

/// Labels, counted once so that points can be drawn without listing them all.
pub struct Labelled<'a> {
    labels: Raster<'a, u8>,
    /// The ground and obstacle labels before each run, and after the last.
    before: Vec<[u32; 2]>,
}

impl<'a> Labelled<'a> {
    pub fn new(labels: Raster<'a, u8>) -> Self {
        let mut total = [0; 2];
        let mut before = Vec::with_capacity(labels.pixels().len() / RUN + 2);
        before.push(total);
        for run in labels.pixels().chunks(RUN) {
            total[0] += count(run, GROUND);
            total[1] += count(run, OBSTACLE);
            before.push(total);
        }
        Self { labels, before }
    }

    pub fn labels(&self) -> &Raster<'a, u8> {
        &self.labels
    }

    /// How many points have this label, [`GROUND`] or [`OBSTACLE`].
    pub fn count(&self, label: u8) -> usize {
        self.before[self.before.len() - 1][column(label)] as usize
    }

    /// Rows that hold every labelled point.
    pub fn rows(&self) -> Range<usize> {
        let total = self.before[self.before.len() - 1];
        let first = (self.before.partition_point(|&n| n == [0, 0]) - 1) * RUN;
        let end = self.before.partition_point(|&n| n != total) * RUN;
        let end_row = end.div_ceil(self.labels.width()).min(self.labels.height());
        (first / self.labels.width()).min(end_row)..end_row
    }

    /// `wanted` different points with this label, or all of them if there are fewer, in row order.
    pub fn sample_of(&self, label: u8, wanted: usize, rng: &mut Rng) -> Vec<Point> {
        distinct(self.count(label), wanted, rng).into_iter().map(|rank| self.nth(label, rank)).collect()
    }

    /// `wanted` different labelled points, each as likely as any other, ground first.
    pub fn sample(&self, wanted: usize, rng: &mut Rng) -> Vec<Point> {
        let ground = self.count(GROUND);
        let point = |rank: usize| match rank.checked_sub(ground) {
            None => self.nth(GROUND, rank),
            Some(rank) => self.nth(OBSTACLE, rank),
        };
        distinct(ground + self.count(OBSTACLE), wanted, rng).into_iter().map(point).collect()
    }

    fn nth(&self, label: u8, rank: usize) -> Point {
        let run = self.before.partition_point(|n| n[column(label)] as usize <= rank) - 1;
        let mut to_pass = rank - self.before[run][column(label)] as usize + 1;
        let within = self.labels.pixels()[run * RUN..].iter().position(|&found| {
            to_pass -= usize::from(found == label);
            to_pass == 0
        });
        Point { index: run * RUN + within.expect("the run was counted"), label }
    }
}

fn column(label: u8) -> usize {
    usize::from(label == OBSTACLE)
}

fn count(run: &[u8], label: u8) -> u32 {
    run.iter().fold(0u8, |n, &found| n.wrapping_add(u8::from(found == label))).into()
}

/// Up to `wanted` different numbers below `limit`, ascending, by Floyd's algorithm.
fn distinct(limit: usize, wanted: usize, rng: &mut Rng) -> Vec<usize> {
    let mut chosen = Vec::with_capacity(wanted.min(limit));
    for top in limit.saturating_sub(wanted)..limit {
        // Drawn as u32, which gives the same numbers on every platform.
        let drawn = rng.u32(..=top as u32) as usize;
        match chosen.binary_search(&drawn) {
            Ok(_) => chosen.push(top),
            Err(place) => chosen.insert(place, drawn),
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_distinct_rightly_labelled_and_within_the_rows() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..200 {
            let (width, height, top) = (rng.usize(1..90), rng.usize(1..30), rng.usize(..30));
            let labels = Raster::from_fn(width, height, |_, y| if y < top { 0 } else { rng.u8(..3) });
            let total = labels.pixels().iter().filter(|&&label| label != 0).count();
            let (labelled, wanted) = (Labelled::new(labels.borrowed()), rng.usize(..300));
            let points = labelled.sample(wanted, &mut rng);
            assert_eq!(points.len(), wanted.min(total));
            assert!(points.is_sorted_by(|a, b| (a.label, a.index) < (b.label, b.index)));
            for point in points {
                assert_eq!(labels.pixels()[point.index], point.label);
                assert!(labelled.rows().contains(&(point.index / width)));
            }
        }
    }

    #[test]
    fn every_point_is_equally_likely() {
        let (mut rng, mut drawn) = (Rng::with_seed(2), [0; 10]);
        (0..10_000).flat_map(|_| distinct(10, 3, &mut rng)).for_each(|n| drawn[n] += 1);
        assert!(drawn.iter().all(|times| (2800..3200).contains(times)), "{drawn:?}");
    }
}
