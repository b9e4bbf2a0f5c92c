//! Shares one frame's work among cores, on rayon, and names the SIMD level that it runs at.
//!
//! Work is cut into bands that share no sum, so no result depends on the number of cores.
//!
//! ```
//! use farfield_parallel::Cpu;
//!
//! let (cpu, mut pixels) = (Cpu { cores: 2, ..Cpu::best() }, vec![0; 4 * 3]);
//! cpu.for_each(cpu.bands_of(&mut pixels, 4), |(_rows, band)| band.fill(7));
//! assert_eq!(pixels, [7; 12]);
//! ```

mod lanes;

use std::ops::Range;

use fearless_simd::Level;
pub use lanes::{at_least, at_most, pick, replace_if};
use parking_lot::Mutex;

/// The share of the processor that one frame may use. Results never depend on `cores`.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub level: Level,
    pub cores: usize,
}

impl Cpu {
    /// A core is worth sharing a frame with if it gets this many pixels.
    pub const PIXELS_PER_CORE: usize = 700_000;

    /// One core, at the best SIMD level that it has.
    pub fn best() -> Self {
        Self { level: Level::new(), cores: 1 }
    }

    /// One core at each SIMD level that this machine has, by name, best first.
    pub fn levels() -> Vec<(&'static str, Self)> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels = [
            ("avx512", best.as_avx512().map(Level::Avx512)),
            ("avx2", best.as_avx2().map(Level::Avx2)),
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
            ("sse2", best.as_sse2().map(Level::Sse2)),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
        levels
            .into_iter()
            .filter_map(|(name, level)| Some((name, Self { level: level?, cores: 1 })))
            .collect()
    }

    /// For work inside a part, which has one core whichever takes it.
    pub fn one_core(self) -> Self {
        Self { cores: 1, ..self }
    }

    /// Cuts `0..rows` into bands. They shrink, so that the cores finish together however late one starts:
    /// each is half of a core's share of what is left, down to a sixteenth of the first.
    pub fn bands(self, rows: usize) -> impl Iterator<Item = Range<usize>> + Send {
        let (share, mut done) = (if self.cores > 1 { 2 * self.cores } else { 1 }, 0);
        std::iter::from_fn(move || {
            let length = (rows - done).div_ceil(share).max(rows / (16 * share));
            let band = done..rows.min(done + length);
            done = band.end;
            (!band.is_empty()).then_some(band)
        })
    }

    /// The rows in each of many equal bands, for work that is uneven or should stay in a core's cache.
    pub fn thin_band_rows(self, rows: usize) -> usize {
        rows.div_ceil(if self.cores > 1 { 16 * self.cores } else { 1 })
    }

    /// Each of the [bands](Self::bands) of row-major values, with its rows' numbers.
    pub fn bands_of<T: Send>(
        self,
        mut values: &mut [T],
        row_length: usize,
    ) -> impl Iterator<Item = (Range<usize>, &mut [T])> + Send {
        self.bands(values.len().div_ceil(row_length)).map(move |rows| {
            let length = values.len().min(rows.len() * row_length);
            (rows, values.split_off_mut(..length).unwrap_or_default())
        })
    }

    /// The same for several planes of one size: each band of them all.
    pub fn bands_of_each<'a, T: Send + 'a>(
        self,
        planes: impl IntoIterator<Item = &'a mut [T]>,
        row_length: usize,
    ) -> impl Iterator<Item = (Range<usize>, Vec<&'a mut [T]>)> + Send {
        let mut planes: Vec<_> = planes.into_iter().map(|plane| self.bands_of(plane, row_length)).collect();
        std::iter::from_fn(move || {
            let (mut rows, bands): (Vec<_>, _) = planes.iter_mut().filter_map(Iterator::next).unzip();
            Some((rows.pop()?, bands))
        })
    }

    /// Each core takes the next part as it comes free.
    ///
    /// The caller works too, and outside the pool, so it never takes up another robot's frame while it waits.
    pub fn for_each<Part>(
        self,
        parts: impl IntoIterator<Item = Part, IntoIter: Send>,
        work: impl Fn(Part) + Sync,
    ) {
        if self.cores == 1 {
            return parts.into_iter().for_each(work);
        }
        let parts = Mutex::new(parts.into_iter().fuse());
        let take_parts = || std::iter::from_fn(|| parts.lock().next()).for_each(&work);
        rayon::in_place_scope(|scope| {
            (1..self.cores).for_each(|_| scope.spawn(|_| take_parts()));
            take_parts();
        });
    }

    /// The results are in the order of the parts.
    pub fn map<Part: Send, R: Send>(
        self,
        parts: impl IntoIterator<Item = Part>,
        work: impl Fn(Part) -> R + Sync,
    ) -> Vec<R> {
        let parts: Vec<Part> = parts.into_iter().collect();
        let mut results: Vec<Option<R>> = parts.iter().map(|_| None).collect();
        self.for_each(parts.into_iter().zip(&mut results), |(part, result)| *result = Some(work(part)));
        results.into_iter().flatten().collect()
    }

    /// `here` stays on this thread, so it should be the longer. It may share its own work.
    pub fn join<A, B: Send>(self, here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
        if self.cores == 1 {
            return (here(), there());
        }
        let mut other = None;
        let own = rayon::in_place_scope(|scope| {
            scope.spawn(|_| other = Some(there()));
            here()
        });
        (own, other.expect("the scope waits for its task"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_in_one_band_that_knows_its_rows() {
        for (cores, length) in [1, 2, 5].into_iter().flat_map(|cores| (0..700).map(move |n| (cores, n))) {
            let (cpu, mut values) = (Cpu { cores, ..Cpu::best() }, vec![0; length]);
            cpu.for_each(cpu.bands_of(&mut values, 3), |(rows, band)| {
                band.iter_mut().zip(3 * rows.start..3 * rows.end).for_each(|(value, at)| *value += at + 1);
            });
            assert!(values.into_iter().eq(1..=length), "{length} values on {cores} cores");
        }
    }

    #[test]
    fn results_keep_their_order_and_joined_tasks_run_side_by_side() {
        let cpu = Cpu { cores: 3, ..Cpu::best() };
        assert!(cpu.map(0..1000, |n| 2 * n).into_iter().eq((0..2000).step_by(2)));
        let (sender, receiver) = std::sync::mpsc::channel();
        assert_eq!(cpu.join(|| receiver.recv(), || sender.send(7)), (Ok(7), Ok(())));
    }
}
