//! One visit's comparison of the methods, and its worst frames.

use maud::{Markup, html};

use super::chart::{self, bars, legend};
use super::summary::MISTAKES;
use super::{paper, picture};
use crate::results::figure;
use crate::tally::Tally;
use crate::worst::BadFrame;
use crate::{Results, Row, Suite, Visit};

const SUITES: [(Suite, &str); 4] = [
    (Suite::Methods, "The server's methods and two baselines"),
    (Suite::Paper, "The paper's experiment"),
    (Suite::Alternatives, "The papers' alternatives"),
    (Suite::Ablations, "Ablations of the default method"),
];

pub fn section(results: &Results, visit: Visit) -> Markup {
    let shown = &results.scores(visit, 0).worst.shown;
    html! {
        p { (super::visit_meaning(visit)) }
        @for (suite, title) in SUITES { (comparison(results, visit, suite, title)) }
        h3 { "Obstacles called ground, frame by frame" }
        (super::by_frame(results, visit, shown, Tally::obstacles_called_ground))
        (calibration(results, visit, shown))
        (paper::section(results, visit).unwrap_or_default())
        h3 { "The worst frames" }
        p {
            "These are the frames in which " (results.entries[results.leader()].name) " called the most obstacle pixels ground. "
            "The scored band lies between the dashed lines. In the truth and the answer, green is ground, red is obstacle "
            "and dark is unknown; dim colours in the truth are the near-field labels that the methods were given. "
            "In the pictures of mistakes, correct pixels are grey and unscored ones are dark."
        }
        div.mistakes { (legend(&MISTAKES)) }
        @for (n, drive) in results.drives.iter().enumerate() {
            details open[n == 0] {
                summary { (drive.name) }
                @for frame in &results.scores(visit, n).worst.frames { (bad_frame(results, frame)) }
            }
        }
    }
}

fn comparison(results: &Results, visit: Visit, suite: Suite, title: &str) -> Markup {
    let entries = || (0..results.entries.len()).filter(|&n| results.entries[n].suite == suite);
    let rows = |drive| Vec::from_iter(entries().map(|entry| results.row(visit, drive, entry)));
    let overall = rows(None);
    let chart = |title, metric: fn(&Row) -> Option<f64>| {
        bars(title, &Vec::from_iter(overall.iter().map(|row| (row.method.clone(), vec![metric(row)]))))
    };
    html! {
        @if !overall.is_empty() {
            h3 { (title) }
            @if suite == Suite::Methods {
                div.charts {
                    (chart("Far-field error (lower is better)", |row| row.far_error))
                    (chart("Obstacles called ground (lower is better)", |row| row.obstacles_called_ground))
                }
            }
            (table(&overall))
            p.small { "Bold type marks the least far-field error. " a href="#reading" { "The methods and columns are explained below." } }
            @if results.drives.len() > 1 {
                details {
                    summary { "Each drive" }
                    @for (n, drive) in results.drives.iter().enumerate() { h4 { (drive.name) } (table(&rows(Some(n)))) }
                }
            }
        }
    }
}

fn table(rows: &[Row]) -> Markup {
    let least = rows.iter().filter_map(|row| row.far_error).reduce(f64::min);
    html! {
        div.wide { table {
            tr { @for heading in Row::HEADINGS { th { (heading) } } }
            @for row in rows {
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

fn calibration(results: &Results, visit: Visit, entries: &[usize]) -> Markup {
    html! {
        h3 { "Does a confidence mean what it says?" }
        p {
            "In these reliability diagrams, far pixels are grouped by their confidence in ground. A dot's height is the share "
            "of its group that really is ground, and its size shows how many pixels the group has. "
            "On the diagonal, confidence is honest. Below it, the method is too sure of ground."
        }
        div.charts {
            @for &entry in entries {
                @let row = results.row(visit, None, entry);
                @if let Some(error) = row.calibration_error {
                    (chart::reliability(&format!("{}: calibration error {error:.1}%", row.method), &row.reliability))
                }
            }
        }
    }
}

fn bad_frame(results: &Results, frame: &BadFrame) -> Markup {
    let (band, leader) = (Some(&frame.band), &results.entries[results.leader()].name);
    html! {
        h4 { bdi { (frame.name) } ": " (frame.wrong[0]) " obstacle pixels called ground, of " (frame.wrong[1]) " far pixels wrong" }
        div.pictures {
            (picture(&frame.image, "Image", band))
            (picture(&frame.truth, "Truth", band))
            (picture(&frame.answer, &format!("{leader}: its answer"), band))
            @for (entry, tally, marked) in &frame.mistakes {
                @let (name, error) = (&results.entries[*entry].name, figure(tally.far_error(), None));
                (picture(marked, &format!("{name}: {} pixels wrong, {error}% error", tally.far_pixels_wrong()), band))
            }
        }
    }
}
