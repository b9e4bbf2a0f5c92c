//! Painted scenes and a robot to show them to.

mod embeddings;
mod inputs;
mod knowing;
mod remembering;

use std::ops::Range;

use farfield_parallel::Cpu;
use farfield_raster::*;
use fastrand::Rng;

use super::Adaptive;
use crate::*;

const WIDTH: usize = 320;
const HEIGHT: usize = 240;
/// Labels start at this row.
const NEAR: usize = 160;

#[derive(Clone, Copy)]
struct Surface {
    colour: [f32; 3],
    /// The share by which brightness changes from pixel to pixel.
    grain: f32,
    label: u8,
}

const SKY: Surface = Surface { colour: [190.0, 210.0, 240.0], grain: 0.01, label: UNKNOWN };
const GRASS: Surface = Surface { colour: [95.0, 135.0, 60.0], grain: 0.15, label: GROUND };
const SAND: Surface = Surface { colour: [165.0, 145.0, 105.0], grain: 0.06, label: GROUND };
const BLUE: Surface = Surface { colour: [40.0, 70.0, 170.0], grain: 0.1, label: GROUND };
const HEDGE: Surface = Surface { colour: [45.0, 60.0, 40.0], grain: 0.4, label: OBSTACLE };
const ROCK: Surface = Surface { colour: [120.0, 105.0, 100.0], grain: 0.3, label: OBSTACLE };

type Area = (Range<usize>, Range<usize>);
const FAR_GROUND: Area = (100..300, 136..NEAR);
const FAR_HEDGE: Area = (100..300, 70..110);
const NEAR_THING: Area = (0..60, 100..200);
const SMALL_THING: Area = (200..220, 138..154);
const SMALL_THING_CORE: Area = (205..215, 142..150);

/// Surfaces painted in order.
#[derive(Clone)]
struct Landscape(Vec<(Area, Surface)>);

impl Landscape {
    /// Sky, a distant hedge, and ground.
    fn of(ground: Surface) -> Self {
        let across = |rows, surface| ((0..WIDTH, rows), surface);
        Self(vec![across(0..60, SKY), across(60..120, HEDGE), across(120..HEIGHT, ground)])
    }

    fn with(mut self, area: Area, surface: Surface) -> Self {
        self.0.push((area, surface));
        self
    }

    fn at(&self, x: usize, y: usize) -> Surface {
        self.0.iter().rfind(|((xs, ys), _)| xs.contains(&x) && ys.contains(&y)).unwrap().1
    }

    fn shot(&self, seed: u64) -> Shot {
        self.lit(seed, |_, _| 1.0)
    }

    fn lit(&self, seed: u64, light: impl Fn(usize, usize) -> f32) -> Shot {
        let at = |x, y| self.at(x, y);
        let mut rng = Rng::with_seed(seed);
        let image = Raster::from_fn(WIDTH, HEIGHT, |x, y| {
            let gain = light(x, y) * (1.0 + at(x, y).grain * (2.0 * rng.f32() - 1.0));
            at(x, y).colour.map(|level| (level * gain) as u8)
        });
        let labels = Raster::from_fn(WIDTH, HEIGHT, |x, y| if y < NEAR { UNKNOWN } else { at(x, y).label });
        Shot { appearance: Appearance::Colour(image), labels: Some(labels) }
    }
}

struct Shot {
    appearance: Appearance<'static>,
    labels: Option<Raster<'static, u8>>,
}

impl Shot {
    fn scene(&self) -> Scene<'_> {
        Scene::new(&self.appearance, self.labels.as_ref())
    }

    fn unlabelled(self) -> Self {
        Self { labels: None, ..self }
    }

    fn swapped(self) -> Self {
        let swap = |label: u8| [UNKNOWN, OBSTACLE, GROUND][usize::from(label)];
        Self { labels: self.labels.map(|labels| labels.map(swap)), ..self }
    }
}

#[derive(Default)]
struct Robot {
    memory: Memory,
}

impl Robot {
    fn taught(shots: impl IntoIterator<Item = Shot>) -> Self {
        let mut memory = Memory::default();
        for shot in shots {
            memory.insert(Adaptive::default().train(&shot.scene(), Cpu::best()).unwrap().known);
        }
        Self { memory }
    }

    fn classify(&self, shot: &Shot, learning: Learning, cpu: Cpu) -> Outcome {
        let selection = Selection::Best { k: 20, last_voters: &[] };
        Adaptive::default().classify(
            &shot.scene(),
            Job { memory: &self.memory, selection, learning, cpu },
            &mut |_| (),
        )
    }

    fn drive(&mut self, shot: &Shot) -> Confidence {
        let outcome = self.classify(shot, Learning::AsNeeded, Cpu::best());
        if let MemoryUpdate::Learned(new) = outcome.update {
            self.memory.insert(new.known);
        }
        outcome.confidence
    }

    fn look(&self, shot: &Shot) -> Confidence {
        self.classify(shot, Learning::Never, Cpu::best()).confidence
    }
}

fn mean((xs, ys): Area, value: impl Fn(usize, usize) -> f32) -> f32 {
    let count = xs.len() * ys.len();
    ys.flat_map(|y| xs.clone().map(move |x| (x, y))).map(|(x, y)| value(x, y)).sum::<f32>() / count as f32
}

fn called_ground(answer: &Confidence, area: Area) -> f32 {
    mean(area, |x, y| f32::from(answer.ground.at(x, y) > answer.obstacle.at(x, y)))
}

/// The mean confidences of ground and of obstacle, 0 to 1.
fn confidences(answer: &Confidence, area: Area) -> [f32; 2] {
    [&answer.ground, &answer.obstacle]
        .map(|plane| mean(area.clone(), |x, y| f32::from(plane.at(x, y)) / 255.0))
}

#[track_caller]
fn assert_reads_the_far_field(answer: &Confidence) {
    let (ground, hedge) = (called_ground(answer, FAR_GROUND), called_ground(answer, FAR_HEDGE));
    assert!(ground > 0.95 && hedge < 0.01, "called ground: {ground} of the ground, {hedge} of the hedge");
}
