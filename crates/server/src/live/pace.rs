//! How fast a camera's frames come, and so how long a silence has to be to mean something.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const MOST_FRAMES: usize = 32;
/// The rate is taken over this long before the latest frame, and no shorter silence counts.
const WINDOW: Duration = Duration::from_secs(3);
/// A slow camera may miss one frame, and be late with the next.
const PATIENCE_IN_INTERVALS: f32 = 2.5;
const MOST_PATIENCE: Duration = Duration::from_secs(30);

/// When the latest frames came, newest first.
#[derive(Default)]
pub struct Pace(VecDeque<Instant>);

impl Pace {
    pub fn tick(&mut self, now: Instant) {
        self.0.push_front(now);
        self.0.truncate(MOST_FRAMES);
    }

    pub fn latest(&self) -> Option<Instant> {
        self.0.front().copied()
    }

    pub fn is_flowing(&self, now: Instant) -> bool {
        let patience = self.interval().unwrap_or_default().mul_f32(PATIENCE_IN_INTERVALS);
        self.latest().is_some_and(|latest| now - latest < patience.clamp(WINDOW, MOST_PATIENCE))
    }

    /// `None` once the frames have stopped, and until there are enough to tell.
    pub fn frames_per_s(&self, now: Instant) -> Option<f32> {
        Some(self.interval().filter(|_| self.is_flowing(now))?.as_secs_f32().recip())
    }

    fn interval(&self) -> Option<Duration> {
        let latest = self.latest()?;
        let intervals = self.0.iter().take_while(|&&at| latest - at <= WINDOW).count() - 1;
        if intervals > 0 {
            return Some((latest - self.0[intervals]) / intervals as u32);
        }
        // A long interval is a slow camera's if the one before was like it, and otherwise a gap.
        let last = latest - *self.0.get(1)?;
        let before = self.0.get(2).map_or(last, |&at| self.0[1] - at);
        (last < 2 * before).then_some(last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After frames at these times, as seen `later_s` after the last.
    fn rate(times_s: impl IntoIterator<Item = f32>, later_s: f32) -> Option<f32> {
        let (start, mut pace) = (Instant::now(), Pace::default());
        times_s.into_iter().for_each(|at_s| pace.tick(start + Duration::from_secs_f32(at_s)));
        let rate = pace.frames_per_s(pace.latest()? + Duration::from_secs_f32(later_s))?;
        Some((rate * 100.0).round() / 100.0)
    }

    fn steady(from_s: f32, hertz: f32, frames: u16) -> impl Iterator<Item = f32> {
        (0..frames).map(move |n| from_s + f32::from(n) / hertz)
    }

    #[test]
    fn any_steady_rate_holds_between_frames_and_ends_when_they_stop() {
        for hertz in [0.1, 0.2, 0.5, 2.0, 10.0, 60.0] {
            for frames in [2, 3, 100] {
                assert_eq!(rate(steady(0.0, hertz, frames), 1.0 / hertz), Some(hertz));
                assert_eq!(rate(steady(0.0, hertz, frames), 3.1 + 3.0 / hertz), None);
            }
        }
    }

    #[test]
    fn a_gap_is_no_part_of_the_rate_but_a_new_pace_is() {
        let after = |next| rate(steady(0.0, 10.0, 10).chain(next), 0.0);
        assert_eq!(after(steady(20.0, 10.0, 1)), None);
        assert_eq!(after(steady(20.0, 10.0, 2)), Some(10.0));
        assert_eq!(after(steady(6.0, 0.2, 2)), Some(0.2));
    }
}
