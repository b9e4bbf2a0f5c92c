use std::sync::Mutex;

use fearless_simd::Level;

/// The share of the processor that one frame may use. Results never depend on `cores`.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub level: Level,
    pub cores: usize,
}

impl Cpu {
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

    /// How many rows each band gets. There are several bands for each core, so that a core which
    /// wakes late takes fewer.
    pub fn band_rows(self, rows: usize) -> usize {
        rows.div_ceil(if self.cores > 1 { 8 * self.cores } else { 1 }).max(1)
    }

    /// Runs `work` on each part, on this thread and on one more for each further core.
    ///
    /// Scoped threads rather than a pool: a pool's idle workers spin, on a robot's battery.
    pub fn in_parallel<Part: Send>(self, parts: impl IntoIterator<Item = Part>, work: impl Fn(Part) + Sync) {
        let parts: Vec<Part> = parts.into_iter().collect();
        let (threads, parts) = (self.cores.min(parts.len()), Mutex::new(parts.into_iter()));
        let take_parts = || std::iter::from_fn(|| parts.lock().ok()?.next()).for_each(&work);
        std::thread::scope(|scope| {
            for _ in 1..threads {
                scope.spawn(take_parts);
            }
            take_parts();
        });
    }
}
