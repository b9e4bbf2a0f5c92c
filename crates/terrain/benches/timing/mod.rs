use std::hint::black_box;
use std::time::Instant;

/// The fastest of twenty tries, which other work on the machine disturbs least.
pub fn best_ms<T>(mut work: impl FnMut() -> T) -> f64 {
    let once = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..20).map(once).fold(f64::INFINITY, f64::min)
}
