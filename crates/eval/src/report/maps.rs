//! The report's sections on the map: the closed loop, and hindsight.

use farfield_raster::Rgb;
use maud::{Markup, html};

use super::summary::tile;
use super::{chart, picture};
use crate::driving::{self, Driven};
use crate::hindsight::SLACK_M;
use crate::results::figure;
use crate::{Driving, DrivingRow, Eye, HindsightRow, Measured};

/// The style sheet's series, in the order of [`Eye::ALL`].
const COLOURS: [Rgb; 3] = [[0x1f, 0x7f, 0xd0], [0xe0, 0x8a, 0x00], [0x8d, 0x94, 0x9e]];
const CHART_PX_PER_M: f32 = 6.0;

pub fn driving(Driving { courses }: &Driving) -> Markup {
    html! {
        p {
            "A simulated vehicle plans on each map in turn, from the ring to the target 100 m away, past hedges and bales. "
            "A step is a metre's drive or a turn on the spot. Range alone has Farfield's camera and map, but predicts nothing. "
            "Perfect sight is never wrong about what is in view."
        }
        (table(DrivingRow::HEADINGS, driving::rows("", courses).iter().map(DrivingRow::cells)))
        h3 { "Tracks" }
        (chart::legend(&Eye::ALL.map(Eye::name)))
        div.charts { @for driven in courses { (tracks(driven)) } }
    }
}

fn tracks(Driven { name, course, outcomes }: &Driven) -> Markup {
    let mut chart = course.chart(CHART_PX_PER_M);
    outcomes.iter().zip(COLOURS).rev().for_each(|(outcome, colour)| chart.track(&outcome.track, colour));
    let counts = Eye::ALL.iter().zip(outcomes).map(|(eye, outcome)| {
        let ending = if outcome.arrived { "" } else { " without arriving" };
        format!("{}: {} steps{ending}, {} collisions.", eye.name(), outcome.steps, outcome.collisions)
    });
    html! { div.pictures { (picture(&chart.image, &format!("{name}. {}", Vec::from_iter(counts).join(" ")), None)) } }
}

pub fn hindsight(rows: &[HindsightRow]) -> Markup {
    html! {
        p {
            "Hindsight compares what the map said of cells that range had not yet measured with what range measured there later. "
            "A cell is marked if its cost is 50 or more. An obstacle also counts as marked if such a cell was within " (SLACK_M) " m. "
            "What was hidden at the time is rightly unknown, but most planners will try a way through it."
        }
        @for rows in rows.chunk_by(|a, b| a.drive == b.drive) {
            h4 { (rows[0].drive) }
            @let [obstacles, ground] = [Measured::Obstacle, Measured::OpenGround].map(|kind| Vec::from_iter(rows.iter().filter(|row| row.measured == kind)));
            div.tiles {
                @for row in &obstacles {
                    @let [free, unknown] = [row.called_free, row.unknown].map(|share| figure(share, None));
                    (tile(row.marked, &format!("of obstacles were marked from {} away. {free}% were called free, and {unknown}% were unknown.", band(row))))
                }
            }
            div.mistakes {
                (chart::legend(&["Obstacles called free", "Open ground marked as an obstacle"]))
                @let bands = obstacles.iter().zip(ground).map(|(obstacles, ground)| (band(ground), vec![obstacles.called_free, ground.marked]));
                div.charts { (chart::bars("By distance", &Vec::from_iter(bands))) }
            }
            (table(HindsightRow::HEADINGS, rows.iter().map(HindsightRow::cells)))
        }
    }
}

fn band(row: &HindsightRow) -> String {
    format!("{} to {} m", row.from_m, row.to_m)
}

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Markup {
    html! {
        div.wide { table {
            tr { @for heading in headings { th { (heading) } } }
            @for cells in rows { tr { @for cell in cells { td { (cell) } } } }
        } }
    }
}
