//! Cuts a robot's track into short stretches that each felt alike.

use farfield_geometry::Footprint;
use nalgebra::{Isometry2, Vector2};

/// Reports are averaged into steps, so that neither the frame rate nor one jolt matters. A step ends after this
/// distance or this many frames.
const STEP_M: f64 = 0.4;
const STEP_FRAMES: usize = 8;
/// Long enough that a report which lags, or a pose that is a little out, labels mostly the right ground.
const STRETCH_M: f64 = 1.9;
/// A robot that has come less far than this in a step is standing still.
const STILL_M: f64 = 0.15;
/// One that circles never gets a stretch's length away, and starts afresh after this many steps.
const MOST_STEPS: usize = 32;
/// A step that differs by more than this from its stretch is on other ground.
const ALIKE: f32 = 0.3;
/// A stretch that is harder than this is worth knowing of at once, however short it is.
const HARD: f32 = 0.3;
/// Hard ground teaches once in this distance, however long a robot is stuck on it.
const ONE_PLACE_M: f64 = 1.5;

#[derive(Clone, Copy, Debug)]
struct Step {
    pose: Isometry2<f64>,
    difficulty: f32,
}

/// A rectangle of ground that a robot drove over.
#[derive(Clone, Copy, Debug)]
pub struct Driven {
    /// Of its middle, with x along it.
    pub pose: Isometry2<f64>,
    pub half_size_m: Vector2<f32>,
    pub difficulty: f32,
}

#[derive(Debug, Default)]
pub struct Track {
    /// Since the last step.
    reports: Vec<f32>,
    steps: Vec<Step>,
    /// Whether the ground that these steps are on has given a stretch already.
    is_continued: bool,
    last_hard: Option<Step>,
}

impl Track {
    /// Returns a stretch when one is complete.
    pub fn push(&mut self, pose: Isometry2<f64>, difficulty: f32, footprint: &Footprint) -> Option<Driven> {
        self.reports.push(difficulty);
        let moved_m = self.steps.last().map_or(f64::MAX, |last| apart_m(&last.pose, &pose));
        if moved_m < STEP_M && self.reports.len() < STEP_FRAMES {
            return None;
        }
        let step = Step { pose, difficulty: mean(self.reports.drain(..)) };
        let (count, felt) = (self.steps.len(), mean(self.steps.iter().map(|step| step.difficulty)));
        let is_news = felt > HARD
            && !self.is_continued
            && count >= 2
            && self
                .last_hard
                .is_none_or(|last| apart_m(&last.pose, &self.steps[count - 1].pose) > ONE_PLACE_M);
        let goes_on = (step.difficulty - felt).abs() <= ALIKE && count < MOST_STEPS;
        // The newest step only shows that the ground went on, since a robot feels a change late.
        let is_long = goes_on && apart_m(&self.steps[0].pose, &pose) >= STRETCH_M;
        if goes_on && !is_long && !is_news {
            self.steps.extend((moved_m >= STILL_M || count < 2).then_some(step));
            return None;
        }
        let steps = std::mem::replace(&mut self.steps, vec![step]);
        self.is_continued = goes_on;
        if !is_long && !is_news {
            return None;
        }
        self.last_hard = if felt > HARD { steps.last().copied() } else { self.last_hard };
        rectangle(&steps, felt, footprint)
    }
}

/// `None` if the track bends too much to fill one.
fn rectangle(steps: &[Step], difficulty: f32, footprint: &Footprint) -> Option<Driven> {
    let [first, last] = [steps.first()?, steps.last()?].map(|step| step.pose.translation.vector);
    let way = last - first;
    let heading_rad = if way.norm() > STEP_M { way.y.atan2(way.x) } else { steps[0].pose.rotation.angle() };
    let pose = Isometry2::new((first + last) / 2.0, heading_rad);
    let aside_m = |step: &Step| pose.inv_mul(&step.pose).translation.y.abs() as f32;
    // Any wheel may be the one that sticks, but only the middle has surely been over ground that is easy.
    let beyond_m = footprint.length_m * if difficulty > HARD { 0.5 } else { 0.2 };
    let half_size_m = Vector2::new(way.norm() as f32 / 2.0 + beyond_m, footprint.width_m / 2.0);
    let is_straight = steps.iter().all(|step| aside_m(step) < (footprint.width_m / 3.0).max(STILL_M as f32));
    is_straight.then_some(Driven { pose, half_size_m, difficulty })
}

fn apart_m(a: &Isometry2<f64>, b: &Isometry2<f64>) -> f64 {
    (a.translation.vector - b.translation.vector).norm()
}

/// NaN, which is like nothing, if there are none.
fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The middle and the difficulty of each stretch, for reports along the x axis.
    fn stretches(reports: impl IntoIterator<Item = (f64, f32)>) -> Vec<(f64, f32)> {
        let mut track = Track::default();
        let push = |(x_m, felt)| track.push(Isometry2::translation(x_m, 0.0), felt, &Footprint::default());
        reports
            .into_iter()
            .filter_map(push)
            .map(|driven| (driven.pose.translation.x, driven.difficulty))
            .collect()
    }

    #[test]
    fn a_patch_is_found_at_any_frame_rate_and_a_late_report_blames_nothing_beyond_it() {
        for frame_m in [0.02, 0.1, 0.35, 1.0] {
            let places_m = (0..(20.0 / frame_m) as usize).map(|frame| frame as f64 * frame_m);
            let found = stretches(places_m.map(|x_m| (x_m, f32::from((8.5..12.5).contains(&x_m)))));
            assert!(found.iter().any(|&(_, felt)| felt > 0.8), "{frame_m}: {found:?}");
            let is_right = |&(x_m, felt): &(f64, f32)| (felt > 0.5) == (8.0..12.0).contains(&x_m);
            assert!(found.iter().all(is_right), "{frame_m}: {found:?}");
        }
    }

    #[test]
    fn an_hour_stuck_is_one_stretch_and_parking_or_a_jolt_is_no_hard_one() {
        let mut random = fastrand::Rng::with_seed(1);
        assert_eq!(stretches((0..36_000).map(|_| (0.3 * random.f64(), 0.4 + 0.6 * random.f32()))).len(), 1);
        assert_eq!(stretches((0..1000).map(|_| (0.0, 0.0))), []);
        let jolted = stretches((0..200).map(|frame| (0.1 * f64::from(frame), f32::from(frame == 90))));
        assert!(jolted.len() > 6 && jolted.iter().all(|&(_, felt)| felt < 0.15), "{jolted:?}");
    }
}
