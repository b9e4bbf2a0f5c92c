//! Answers against the truth. As in the paper, a tie is not ground.

use std::ops::AddAssign;

use farfield_parallel::Cpu;
use farfield_raster::{Confidence, GROUND, OBSTACLE};

use crate::drives::LabelledFrame;
use crate::reliability::Reliability;

/// Pixel counts, pooled over frames.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    whole: Counts,
    far: Counts,
    /// Of the far field.
    pub reliability: Reliability,
    pub frames: u64,
    pub seconds: f64,
}

/// Arrays hold ground, then obstacle.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counts {
    truth: [u64; 2],
    wrong: [u64; 2],
    answered: u64,
    /// The sum of the paper's |y + q|, with 255 standing for 1.
    agreement: u64,
}

impl Tally {
    /// The confidences have the truth's size.
    pub fn of(confidence: &Confidence, frame: &LabelledFrame, seconds: f64) -> Self {
        let (ground, obstacle) = (confidence.ground.pixels(), confidence.obstacle.pixels());
        let far = frame.far_rows.start * frame.far.width()..frame.far_rows.end * frame.far.width();
        let far = [frame.far.pixels(), ground, obstacle].map(|pixels| &pixels[far.clone()]);
        let reliability = Reliability::of(far[0], far[1], far[2]);
        let (whole, far) = fearless_simd::dispatch!(Cpu::best().level, _ => (
            count(frame.truth.pixels(), ground, obstacle),
            count(far[0], far[1], far[2]),
        ));
        Self { whole, far, reliability, frames: 1, seconds }
    }

    /// The paper's binary accuracy, over the whole image.
    pub fn accuracy(&self) -> Option<f64> {
        percent(total(self.whole.truth) - total(self.whole.wrong), total(self.whole.truth))
    }

    pub fn continuous_accuracy(&self) -> Option<f64> {
        percent(self.whole.agreement, 2 * 255 * total(self.whole.truth))
    }

    /// The mean of the two classes' error rates, or the one rate if only one class is there.
    pub fn far_error(&self) -> Option<f64> {
        match [0, 1].map(|class| percent(self.far.wrong[class], self.far.truth[class])) {
            [Some(ground), Some(obstacle)] => Some(ground.midpoint(obstacle)),
            [ground, obstacle] => ground.or(obstacle),
        }
    }

    pub fn obstacles_called_ground(&self) -> Option<f64> {
        percent(self.far.wrong[1], self.far.truth[1])
    }

    pub fn obstacle_pixels_called_ground(&self) -> u64 {
        self.far.wrong[1]
    }

    pub fn ground_not_called_ground(&self) -> Option<f64> {
        percent(self.far.wrong[0], self.far.truth[0])
    }

    /// The share of the far field for which either confidence is not zero.
    pub fn coverage(&self) -> Option<f64> {
        percent(self.far.answered, total(self.far.truth))
    }

    pub fn ms_per_frame(&self) -> Option<f64> {
        (self.frames > 0).then(|| 1000.0 * self.seconds / self.frames as f64)
    }

    pub fn far_pixels_wrong(&self) -> u64 {
        total(self.far.wrong)
    }
}

fn total([ground, obstacle]: [u64; 2]) -> u64 {
    ground + obstacle
}

/// For a pixel whose truth is ground or obstacle.
pub fn is_wrong(truth: u8, ground: u8, obstacle: u8) -> bool {
    (truth == GROUND) != (ground > obstacle)
}

pub fn percent(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}

/// Runs are short enough to count in 16 bits, which doubles the lanes.
#[inline(always)]
fn count(truth: &[u8], ground: &[u8], obstacle: &[u8]) -> Counts {
    const RUN: usize = 16_384;
    let mut counts = Counts::default();
    for ((truth, ground), obstacle) in truth.chunks(RUN).zip(ground.chunks(RUN)).zip(obstacle.chunks(RUN)) {
        let (mut is, mut wrong, mut answered, mut agreement) = ([0u16; 2], [0u16; 2], 0u16, 0u32);
        for ((&truth, &ground), &obstacle) in truth.iter().zip(ground).zip(obstacle) {
            let (is_ground, is_obstacle, called_ground) =
                (u16::from(truth == GROUND), u16::from(truth == OBSTACLE), u16::from(ground > obstacle));
            let (ground, obstacle) = (u16::from(ground), u16::from(obstacle));
            is = [is[0] + is_ground, is[1] + is_obstacle];
            wrong = [wrong[0] + (is_ground & !called_ground), wrong[1] + (is_obstacle & called_ground)];
            answered += (is_ground | is_obstacle) & u16::from(ground | obstacle != 0);
            agreement +=
                u32::from(is_ground * (255 + ground - obstacle) + is_obstacle * (255 + obstacle - ground));
        }
        counts += Counts {
            truth: is.map(u64::from),
            wrong: wrong.map(u64::from),
            answered: answered.into(),
            agreement: agreement.into(),
        };
    }
    counts
}

impl AddAssign for Counts {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        for class in 0..2 {
            self.truth[class] += other.truth[class];
            self.wrong[class] += other.wrong[class];
        }
        self.answered += other.answered;
        self.agreement += other.agreement;
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.whole += other.whole;
        self.far += other.far;
        self.reliability += other.reliability;
        self.frames += other.frames;
        self.seconds += other.seconds;
    }
}

#[cfg(test)]
mod tests {
    use farfield_engine::Engine;
    use farfield_raster::{Appearance, Raster};

    use super::*;

    #[test]
    fn each_figure_is_what_a_count_by_hand_gives() {
        let raster = |pixels: [u8; 8]| Raster::new(4, 2, pixels.to_vec());
        let frame = LabelledFrame {
            name: String::new(),
            frame: Engine::new(Default::default())
                .unwrap()
                .check(Appearance::Colour(Raster::filled(4, 2, [0; 3])), Default::default())
                .unwrap(),
            truth: raster([1, 1, 1, 2, 0, 1, 2, 0]),
            far: raster([1, 1, 1, 2, 0, 0, 0, 0]),
            far_rows: 0..1,
        };
        // In the far row: right, an abstention, a tie, and an obstacle called ground.
        let confidence = Confidence {
            ground: raster([255, 0, 9, 255, 9, 255, 0, 0]),
            obstacle: raster([0, 0, 9, 0, 0, 0, 255, 9]),
        };
        let tally = Tally::of(&confidence, &frame, 0.002);
        let figures = [
            Tally::accuracy,
            Tally::continuous_accuracy,
            Tally::far_error,
            Tally::obstacles_called_ground,
            Tally::coverage,
            Tally::ms_per_frame,
        ];
        assert_eq!(
            figures.map(|figure| figure(&tally).unwrap().round()),
            [50.0, 67.0, 83.0, 100.0, 75.0, 2.0]
        );
    }
}
