//! The reliability diagrams.

use maud::{Markup, html};

use super::chart::reliability;
use crate::results::figure;
use crate::{Results, Visit};

pub fn section(results: &Results, visit: Visit, entries: &[usize]) -> Markup {
    html! {
        h3 { "Does a confidence mean what it says?" }
        p {
            "Far pixels are grouped by their confidence in ground. Each dot shows how many of a group really are ground, "
            "and its size shows how many pixels the group has. On the diagonal, confidence is honest. "
            "Below it, the method is too sure of ground."
        }
        div.charts {
            @for &entry in entries {
                @let row = results.row(visit, None, entry);
                (reliability(&format!("{}: calibration error {}%", row.method, figure(row.calibration_error, None)), &row.reliability))
            }
        }
    }
}
