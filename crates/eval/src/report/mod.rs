//! One HTML file that needs nothing else: no script, font or image is fetched.

mod chart;
mod glossary;
mod maps;
mod methods;
mod paper;
mod summary;

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use farfield_raster::{Raster, Rgb};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::tally::Tally;
use crate::{Driving, HindsightRow, Results, Visit};

/// A longer drive is drawn in groups of frames, which one could not tell apart anyway.
const MAX_POINTS: usize = 110;

/// Whatever was evaluated.
#[derive(Default)]
pub struct Report<'a> {
    pub methods: Option<&'a Results>,
    pub driving: Option<&'a Driving>,
    pub hindsight: Option<&'a [HindsightRow]>,
}

impl Report<'_> {
    pub fn html(&self) -> String {
        let sections = self.sections();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "Farfield evaluation" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { "Farfield evaluation" }
                    nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                    @for (id, title, body) in &sections { section id=(id) { h2 { (title) } (body) } }
                }
            }
        };
        page.into_string()
    }

    /// Each has an anchor, a title and a body. What a team must know comes before the comparisons.
    fn sections(&self) -> Vec<(&'static str, &'static str, Markup)> {
        let mut sections = Vec::new();
        sections.extend(
            self.hindsight
                .map(|rows| ("hindsight", "How far can the map be trusted?", maps::hindsight(rows))),
        );
        if let Some((results, visit)) =
            self.methods.and_then(|results| Some((results, results.visits().next()?)))
        {
            let body = html! {
                (summary::section(results, visit))
                @if self.hindsight.is_none() {
                    p.small { "These figures count pixels. On a drive with poses, " code { "--compare hindsight" } " scores the map's own cells." }
                }
            };
            sections.push(("summary", "How far can the answers be trusted?", body));
        }
        sections.extend(self.driving.map(|driving| ("driving", "Driving", maps::driving(driving))));
        if let Some(results) = self.methods {
            sections.extend(results.visits().map(|visit| match visit {
                Visit::First => ("first", "First visit", methods::section(results, visit)),
                Visit::Second => ("second", "Second visit", methods::section(results, visit)),
            }));
            sections.push(("reading", "How to read this", glossary::section(results)));
        }
        sections
    }
}

fn visit_meaning(visit: Visit) -> &'static str {
    match visit {
        Visit::First => "On a first visit, frames arrive in order and the memory starts empty.",
        Visit::Second => {
            "On a second visit, a model of every frame is in memory from the start, as in the paper."
        }
    }
}

/// A chart for each drive, with a line for each entry.
fn by_frame(results: &Results, visit: Visit, entries: &[usize], metric: fn(&Tally) -> Option<f64>) -> Markup {
    let line = |frames: &[Tally], group: usize| {
        let point = |(n, frames): (usize, &[Tally])| {
            let mut pooled = Tally::default();
            frames.iter().for_each(|&frame| pooled += frame);
            Some(((n * group) as f64, metric(&pooled)?))
        };
        frames.chunks(group).enumerate().filter_map(point).collect()
    };
    html! {
        (chart::legend(&Vec::from_iter(entries.iter().map(|&entry| results.entries[entry].name.as_str()))))
        div.charts {
            @for (drive, replayed) in results.drives.iter().enumerate() {
                @let (group, frames) = (replayed.frames.div_ceil(MAX_POINTS), &results.scores(visit, drive).by_frame);
                @let x_name = if group > 1 { format!("frame, in groups of {group}") } else { "frame".into() };
                (chart::lines(&replayed.name, &x_name, &Vec::from_iter(entries.iter().map(|&entry| line(&frames[entry], group)))))
            }
        }
    }
}

/// `band` is outlined. Its ends are shares of the height.
fn picture(image: &Raster<Rgb>, caption: &str, band: Option<&Range<f64>>) -> Markup {
    let jpeg = farfield_files::codec::encode_jpeg(image, 70).unwrap_or_default();
    html! {
        figure {
            div.image {
                img src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) } alt=(caption);
                @if let Some(band) = band {
                    div.band style=(format!("top:{:.1}%;bottom:{:.1}%", 100.0 * band.start, 100.0 * (1.0 - band.end))) {}
                }
            }
            figcaption { (caption) }
        }
    }
}
