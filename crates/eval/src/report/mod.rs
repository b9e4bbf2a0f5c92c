//! One HTML file that needs nothing else: no script, font or image is fetched.

mod calibration;
mod chart;
mod maps;
mod paper;

use base64::prelude::{BASE64_STANDARD, Engine};
use farfield_raster::{Raster, Rgb};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::drives::Truth;
use crate::results::figure;
use crate::{Driving, HindsightRow, Results, Row, Suite, Visit};

/// Whatever was evaluated.
#[derive(Default)]
pub struct Report<'a> {
    pub methods: Option<&'a Results>,
    pub driving: Option<&'a Driving>,
    pub hindsight: Option<&'a [HindsightRow]>,
}

impl Report<'_> {
    pub fn html(&self) -> String {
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
                    nav {
                        @if let Some(results) = self.methods {
                            @for visit in results.visits() { a href={ "#" (anchor(visit)) } { (heading(visit)) } }
                            a href="#reading" { "How to read this" }
                        }
                        @if self.driving.is_some() { a href="#driving" { "Driving" } }
                        @if self.hindsight.is_some() { a href="#hindsight" { "Hindsight" } }
                    }
                    @if let Some(results) = self.methods {
                        (drives(results))
                        @for visit in results.visits() { (visit_section(results, visit)) }
                        (glossary(results))
                    }
                    (self.driving.map(maps::driving).unwrap_or_default())
                    (self.hindsight.map(maps::hindsight).unwrap_or_default())
                }
            }
        };
        page.into_string()
    }
}

fn anchor(visit: Visit) -> String {
    format!("{visit:?}").to_lowercase()
}

fn heading(visit: Visit) -> String {
    format!("{visit:?} visit")
}

/// Each drive, then their mean if there are several.
fn scopes(results: &Results) -> Vec<(&str, Option<usize>)> {
    let drives = results.drives.iter().enumerate().map(|(n, drive)| (drive.name.as_str(), Some(n)));
    drives.chain((results.drives.len() > 1).then_some(("Mean", None))).collect()
}

fn drives(results: &Results) -> Markup {
    html! {
        div.wide { table.words {
            tr { th { "Drive" } th { "Frames" } th { "Far field" } }
            @for drive in &results.drives {
                tr {
                    td { (drive.name) }
                    td { (drive.frames) }
                    td { (match drive.truth {
                        Truth::LabelsByRow => "Its labels, in a band of rows",
                        Truth::LabelsBeyondRange => "Its labels, beyond what its range sensor labelled",
                        Truth::HeldOutRange => "It has no labels, so the far end of its sensor's range was held out",
                        Truth::Simulator => "The simulator's truth, beyond the range of its depth camera",
                    }) }
                }
            }
        } }
    }
}

fn visit_section(results: &Results, visit: Visit) -> Markup {
    let in_suite =
        |suite| (0..results.entries.len()).filter(|&n| results.entries[n].suite == suite).collect::<Vec<_>>();
    let suites = [
        (Suite::Methods, "The server's methods"),
        (Suite::Paper, "The paper's experiment"),
        (Suite::Alternatives, "The papers' alternatives"),
        (Suite::Ablations, "Ablations of the default method"),
    ];
    html! {
        h2 id=(anchor(visit)) { (heading(visit)) }
        p { (match visit {
            Visit::First => "Frames arrive in order, and each method starts from an empty memory.",
            Visit::Second => "A model of every frame is in memory from the start, as in the paper's experiments.",
        }) }
        @for (suite, title) in suites {
            @let entries = in_suite(suite);
            @if !entries.is_empty() {
                h3 { (title) }
                (comparison(results, visit, None, &entries))
                @if results.drives.len() > 1 {
                    details {
                        summary { "Each drive" }
                        @for (n, drive) in results.drives.iter().enumerate() {
                            h4 { (drive.name) }
                            (comparison(results, visit, Some(n), &entries))
                        }
                    }
                }
            }
        }
        (calibration::section(results, visit, &results.scores(visit, 0).worst.shown))
        (paper::section(results, visit).unwrap_or_default())
        h3 { "The worst frames" }
        p { "Those with the most far pixels wrong. Green is ground, red is obstacle and dark is unknown. The truth is bright in the far field, and dim where it is the near field's labels." }
        @for drive in 0..results.drives.len() { (worst_frames(results, visit, drive)) }
    }
}

fn comparison(results: &Results, visit: Visit, drive: Option<usize>, entries: &[usize]) -> Markup {
    let rows: Vec<Row> = entries.iter().map(|&entry| results.row(visit, drive, entry)).collect();
    let least = rows.iter().filter_map(|row| row.far_error).reduce(f64::min);
    html! {
        div.wide { table {
            tr { @for heading in Row::HEADINGS { th { (heading) } } }
            @for row in &rows {
                @let [method, error, rest @ ..] = row.cells();
                tr {
                    td { (method) }
                    td.meter.best[row.far_error == least] style={ "--share:" (row.far_error.unwrap_or(0.0)) "%" } { (error) }
                    @for cell in rest { td { (cell) } }
                }
            }
        } }
    }
}

fn worst_frames(results: &Results, visit: Visit, drive: usize) -> Markup {
    html! {
        @for frame in &results.scores(visit, drive).worst.frames {
            h4 { (results.drives[drive].name) ", " (frame.name) }
            div.pictures {
                (picture(&frame.image, "Image"))
                (picture(&frame.truth, "Truth"))
                @for (entry, tally, answer) in &frame.answers {
                    (picture(answer, &format!("{}: {}% error", results.entries[*entry].name, figure(tally.far_error(), None))))
                }
            }
        }
    }
}

fn picture(image: &Raster<Rgb>, caption: &str) -> Markup {
    let jpeg = farfield_files::codec::encode_jpeg(image, 70).unwrap_or_default();
    html! { figure { img src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) } alt=(caption); figcaption { (caption) } } }
}

fn glossary(results: &Results) -> Markup {
    let terms = [
        (
            "Far-field error",
            "The mean of two rates in the far field: ground not called ground, and obstacles called ground. Guessing scores 50%.",
        ),
        (
            "Obstacles called ground",
            "The second of those rates, and the mistake that a robot can least afford.",
        ),
        (
            "Coverage",
            "The share of the far field for which a method has any confidence. What it leaves unknown is not called ground.",
        ),
        (
            "Accuracy",
            "The paper's figure: the share of all labelled pixels, near and far, that are called rightly.",
        ),
        (
            "Continuous",
            "The paper's continuous accuracy: 100% when right with full confidence, and 50% when undecided.",
        ),
        (
            "Calibration error",
            "The mean gap between a far pixel's confidence in ground and the share of such pixels that are ground.",
        ),
        (
            "ms a frame",
            "On one core, with near-field labelling and learning, while the other cores were busy too.",
        ),
    ];
    html! {
        h2 #reading { "How to read this" }
        dl {
            @for (term, meaning) in terms { dt { (term) } dd { (meaning) } }
            dt { "±" }
            dd { "The standard deviation over " (results.plan.runs) " seeded runs, for methods that take a seed. In a mean, every drive counts the same." }
        }
        p { "The paper is Procopio, Mulligan and Grudic, " cite { "Long-Term Learning Using Multiple Models for Outdoor Autonomous Robot Navigation" } " (2007)." }
    }
}
