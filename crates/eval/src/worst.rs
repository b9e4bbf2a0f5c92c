//! The frames of a visit in which the leading method calls the most obstacle pixels ground, as pictures.

use std::ops::Range;

use farfield_raster::{Appearance, Confidence, OBSTACLE, Raster, Rgb, UNKNOWN, picture};

use crate::drives::LabelledFrame;
use crate::plan::{Entry, Kind, PAPER_K, Pick};
use crate::tally::{Tally, is_wrong};
use crate::under_test::ObservedFrame;

const KEPT: usize = 3;
const MAX_WIDTH_PX: usize = 480;
/// Of bad frames this close together only the worst is kept, since they show one mistake.
const MIN_GAP_FRAMES: usize = 4;
/// The report's legends have the same two.
pub const CALLED_GROUND: Rgb = [0xe8, 0x2a, 0xa0];
const NOT_CALLED_GROUND: Rgb = [0x1f, 0x9f, 0xf0];

pub(crate) struct Worst {
    /// The entries whose answers are drawn. The first one leads the report, and chooses the frames.
    pub shown: Vec<usize>,
    /// Worst first.
    pub frames: Vec<BadFrame>,
}

pub(crate) struct BadFrame {
    pub name: String,
    pub image: Raster<'static, Rgb>,
    /// The far field's truth in colour, and the near field's labels darker.
    pub truth: Raster<'static, Rgb>,
    /// The leading method's.
    pub answer: Raster<'static, Rgb>,
    /// Each shown entry's wrong pixels.
    pub mistakes: Vec<(usize, Tally, Raster<'static, Rgb>)>,
    /// The rows that were scored, as shares of the height.
    pub band: Range<f64>,
    /// What frames are ranked by: the obstacle pixels called ground, and then all wrong far pixels.
    pub wrong: [u64; 2],
    index: usize,
}

impl Worst {
    pub fn new(entries: &[Entry]) -> Self {
        let matching = |wanted: fn(&Kind) -> bool| {
            (0..entries.len()).filter(|&n| wanted(&entries[n].kind)).collect::<Vec<_>>()
        };
        let choices = [
            matching(|kind| matches!(kind, Kind::Served(_))),
            matching(|kind| *kind == Kind::plain(Pick::Best(PAPER_K))),
            vec![0],
        ];
        Self {
            shown: choices.into_iter().find(|shown| !shown.is_empty()).unwrap_or_default(),
            frames: Vec::new(),
        }
    }

    pub fn shows(&self, entry: usize) -> bool {
        self.shown.contains(&entry)
    }

    pub fn offer(&mut self, observed: &ObservedFrame, answers: Vec<(usize, Tally, Confidence)>) {
        let wrong = answers.first().map_or([0; 2], |(_, tally, _)| {
            [tally.obstacle_pixels_called_ground(), tally.far_pixels_wrong()]
        });
        let is_close = |kept: &BadFrame| observed.index - kept.index < MIN_GAP_FRAMES;
        let worse = || self.frames.iter().filter(|kept| kept.wrong >= wrong);
        if wrong == [0; 2] || worse().count() >= KEPT || worse().any(is_close) {
            return;
        }
        let (frame, image) = (observed.frame, thumbnail(observed.frame));
        let share = |row: usize| row as f64 / frame.truth.height() as f64;
        let marked = |(entry, tally, answer): &(_, _, _)| (*entry, *tally, marked(&image, frame, answer));
        self.frames.retain(|kept| !is_close(kept));
        self.frames.push(BadFrame {
            name: frame.name.clone(),
            truth: truth(&image, observed),
            answer: picture::overlay(&image, picture::confidence(&answers[0].2)),
            mistakes: answers.iter().map(marked).collect(),
            image,
            band: share(frame.far_rows.start)..share(frame.far_rows.end),
            wrong,
            index: observed.index,
        });
        self.frames.sort_by_key(|kept| std::cmp::Reverse(kept.wrong));
        self.frames.truncate(KEPT);
    }
}

pub fn thumbnail(frame: &LabelledFrame) -> Raster<'static, Rgb> {
    let width = frame.truth.width().min(MAX_WIDTH_PX);
    let height = (frame.truth.height() * width).div_ceil(frame.truth.width());
    match frame.frame.appearance() {
        Appearance::Colour(image) => image.borrowed().resized(width, height).into_owned(),
        Appearance::Features(_) => Raster::filled(width, height, [128; 3]),
    }
}

/// So that marks are the only colour.
pub fn grey(colour: Rgb) -> Rgb {
    [(colour.map(u16::from).iter().sum::<u16>() / 3) as u8; 3]
}

fn truth(
    image: &Raster<Rgb>,
    ObservedFrame { frame, observation, .. }: &ObservedFrame,
) -> Raster<'static, Rgb> {
    let fitted = |labels: &Raster<u8>| labels.borrowed().resized(image.width(), image.height()).into_owned();
    let (far, near) =
        (fitted(&frame.far), observation.near.labels.as_ref().map(|near| picture::labels(&fitted(near))));
    let mut truth = picture::labels(&far);
    for (n, tint) in truth.pixels_mut().iter_mut().enumerate().filter(|(n, _)| far.pixels()[*n] == UNKNOWN) {
        *tint = near.as_ref().map_or(*tint, |near| near.pixels()[n].map(|channel| channel / 3));
    }
    picture::overlay(image, truth)
}

/// Wrong pixels in colour, right ones in grey, and those that were not scored darker.
fn marked(image: &Raster<Rgb>, frame: &LabelledFrame, answer: &Confidence) -> Raster<'static, Rgb> {
    let [far, ground, obstacle] = [&frame.far, &answer.ground, &answer.obstacle]
        .map(|levels| levels.borrowed().resized(image.width(), image.height()));
    Raster::from_fn(image.width(), image.height(), |x, y| match (far.at(x, y), grey(image.at(x, y))) {
        (UNKNOWN, seen) => seen.map(|level| level / 3),
        (label, seen) if !is_wrong(label, ground.at(x, y), obstacle.at(x, y)) => seen,
        (OBSTACLE, seen) => picture::mix(seen, CALLED_GROUND, 200),
        (_, seen) => picture::mix(seen, NOT_CALLED_GROUND, 200),
    })
}
