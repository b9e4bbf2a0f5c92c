//! The counterparts of the paper's Table II and Figures 2 to 6.

use maud::{Markup, html};

use super::chart::{bars, legend, lines};
use crate::plan::{Kind, PAPER_K, PAPER_KS, Pick};
use crate::results::figure;
use crate::tally::Tally;
use crate::{Results, Row, Visit};

/// `None` if the paper's experiment was not run.
pub fn section(results: &Results, visit: Visit) -> Option<Markup> {
    let entry = |kind: Kind| results.entries.iter().position(|entry| entry.kind == kind);
    let compared = [
        entry(Kind::plain(Pick::Best(PAPER_K)))?,
        entry(Kind::svm_per_image())?,
        entry(Kind::svm_per_drive())?,
    ];
    let names = compared.map(|entry| results.entries[entry].name.as_str());
    let drives = results.drives.iter().enumerate().map(|(n, drive)| (drive.name.as_str(), Some(n)));
    let scopes = Vec::from_iter(drives.chain((results.drives.len() > 1).then_some(("Mean", None))));
    let by_k = |drive: Option<usize>, metric: fn(Row) -> Option<f64>| {
        [Pick::Best, Pick::Random].map(|pick| {
            let point = |&k: &usize| {
                Some((k as f64, metric(results.row(visit, drive, entry(Kind::plain(pick(k)))?))?))
            };
            PAPER_KS.iter().filter_map(point).collect()
        })
    };
    let overall = |metric: fn(Row) -> Option<f64>| {
        let values = |drive| compared.iter().map(|&entry| metric(results.row(visit, drive, entry))).collect();
        scopes.iter().map(|&(name, drive)| (name.to_owned(), values(drive))).collect::<Vec<_>>()
    };
    Some(html! {
        h3 { "The paper's Table II: accuracy over the whole image, in percent" }
        p { "This table and the next charts repeat the paper's own, on these drives. Bold type marks each drive's highest accuracy." }
        div.wide { table {
            tr { th { "Method" } @for (name, _) in &scopes { th.name { (name) } } }
            @for (entry, name) in compared.into_iter().zip(names) {
                tr {
                    td { (name) }
                    @for &(_, drive) in &scopes {
                        @let row = results.row(visit, drive, entry);
                        @let beaten = compared.iter().any(|&other| results.row(visit, drive, other).accuracy > row.accuracy);
                        td.best[!beaten] { (figure(row.accuracy, row.accuracy_sd)) }
                    }
                }
            }
        } }

        h3 { "Figure 2: choosing models by score, against choosing at random" }
        p { "K is the number of stored models that vote on each frame." }
        (legend(&["Best-K", "Random-K"]))
        div.charts {
            @for &(name, drive) in &scopes { (lines(&format!("Accuracy: {name}"), "K", &by_k(drive, |row| row.accuracy))) }
            (lines("Far-field error (lower is better)", "K", &by_k(None, |row| row.far_error)))
        }

        h3 { "Figures 3 to 5: accuracy frame by frame" }
        (super::by_frame(results, visit, &compared, Tally::accuracy))

        h3 { "Figure 6: overall" }
        (legend(&names))
        div.charts {
            (bars("Accuracy", &overall(|row| row.accuracy)))
            (bars("Far-field error (lower is better)", &overall(|row| row.far_error)))
        }
    })
}
