//! The frames of a visit in which the leading method gets the most far pixels wrong, as pictures.

use farfield_raster::{Appearance, Confidence, Raster, Rgb, UNKNOWN, picture};

use crate::plan::{Entry, Kind, PAPER_K, Pick};
use crate::tally::Tally;
use crate::under_test::ObservedFrame;

const KEPT: usize = 3;
const MAX_WIDTH_PX: usize = 480;
/// Of bad frames this close together only the worst is kept, since they show one mistake.
const MIN_GAP_FRAMES: usize = 4;

pub(crate) struct Worst {
    /// The entries whose answers are drawn. The first one chooses the frames.
    pub shown: Vec<usize>,
    /// Worst first.
    pub frames: Vec<BadFrame>,
}

pub(crate) struct BadFrame {
    pub name: String,
    pub image: Raster<'static, Rgb>,
    /// The far field's truth in colour, and the near field's labels darker.
    pub truth: Raster<'static, Rgb>,
    pub answers: Vec<(usize, Tally, Raster<'static, Rgb>)>,
    index: usize,
    wrong: u64,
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
        let wrong = answers.first().map_or(0, |(_, tally, _)| tally.far_pixels_wrong());
        let is_close = |kept: &BadFrame| observed.index - kept.index < MIN_GAP_FRAMES;
        let worse = || self.frames.iter().filter(|kept| kept.wrong >= wrong);
        if wrong == 0 || worse().count() >= KEPT || worse().any(is_close) {
            return;
        }
        let frame = observed.frame;
        let width = frame.truth.width().min(MAX_WIDTH_PX);
        let height = (frame.truth.height() * width).div_ceil(frame.truth.width());
        let image = match frame.frame.appearance() {
            Appearance::Colour(image) => image.borrowed().resized(width, height).into_owned(),
            Appearance::Features(_) => Raster::filled(width, height, [128; 3]),
        };
        let far = frame.far.borrowed().resized(width, height);
        let near = observed
            .observation
            .near
            .labels
            .as_ref()
            .map(|near| picture::labels(&near.borrowed().resized(width, height)));
        let mut truth = picture::labels(&far);
        for (n, tint) in
            truth.pixels_mut().iter_mut().enumerate().filter(|(n, _)| far.pixels()[*n] == UNKNOWN)
        {
            *tint = near.as_ref().map_or(*tint, |near| near.pixels()[n].map(|channel| channel / 3));
        }
        let drawn = |(entry, tally, confidence)| {
            (entry, tally, picture::overlay(&image, picture::confidence(&confidence)))
        };
        let (truth, answers) = (picture::overlay(&image, truth), answers.into_iter().map(drawn).collect());

        self.frames.retain(|kept| !is_close(kept));
        self.frames.push(BadFrame {
            name: frame.name.clone(),
            image,
            truth,
            answers,
            index: observed.index,
            wrong,
        });
        self.frames.sort_by_key(|kept| std::cmp::Reverse(kept.wrong));
        self.frames.truncate(KEPT);
    }
}
