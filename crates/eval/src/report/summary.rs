//! What the report leads with: how often the leading method is wrong, how far away, and where.

use farfield_raster::{Raster, Rgb, picture};
use maud::{Markup, html};

use super::chart::{bars, legend};
use super::picture as figure_of;
use crate::drives::Truth;
use crate::mistakes::{HEIGHTS, Mistakes, RANGES_M, Rates};
use crate::results::{figure, mean};
use crate::worst::{CALLED_GROUND, grey};
use crate::{Results, Visit};

pub const MISTAKES: [&str; 2] = ["Obstacles called ground", "Ground not called ground"];
/// A band that holds less of a drive's pixels of one class gives no rate for it, since a few specks would decide it.
const LEAST_SHARE: f64 = 0.005;

pub fn section(results: &Results, visit: Visit) -> Markup {
    let (lead, drives) = (results.leader(), 0..results.drives.len());
    let (row, rows) = (
        results.row(visit, None, lead),
        Vec::from_iter(drives.clone().map(|n| results.row(visit, Some(n), lead))),
    );
    let mistakes = Vec::from_iter(drives.map(|drive| &results.scores(visit, drive).mistakes));
    let is_unlabelled = Vec::from_iter(results.drives.iter().map(|drive| drive.truth == Truth::HeldOutRange));
    let by_drive = rows
        .iter()
        .map(|row| (row.drive.clone(), vec![row.obstacles_called_ground, row.ground_not_called_ground]));
    let worst = rows
        .iter()
        .filter_map(|row| Some((row.obstacles_called_ground?, &row.drive)))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    html! {
        p {
            "These figures are for " b { (row.method) } " in the far field, the part of each image that is judged by its looks alone. "
            (super::visit_meaning(visit))
        }
        @if is_unlabelled.contains(&true) {
            p {
                b { "A drive with no labels is scored only as far as its sensor reaches. " }
                "The far end of the sensor's range is held out and taken for the truth, so its figures say nothing of what lies further away."
            }
        }
        div.tiles {
            (tile(row.obstacles_called_ground, "of obstacle pixels are called ground. A robot would plan a way through these."))
            (tile(row.ground_not_called_ground, "of ground pixels are called obstacle or unknown. A robot might go round these for nothing."))
            (tile(row.far_error, "is the far-field error, the mean of those two. Guessing scores 50%."))
            (tile(row.calibration_error, "is the mean gap between a pixel's confidence in ground and the share of such pixels that are ground."))
        }
        h3 { "How far away, and on which drives?" }
        @if let Some((rate, drive)) = worst.filter(|_| rows.len() > 1) {
            p { "The most obstacles are called ground on " bdi { (drive) } ": " (figure(Some(rate), None)) "%." }
        }
        div.mistakes {
            (legend(&MISTAKES))
            div.charts { (by_distance(&mistakes, &is_unlabelled)) @if rows.len() > 1 { (bars("By drive", &Vec::from_iter(by_drive))) } }
        }
        h3 { "Where in the image are obstacles called ground?" }
        p { "The stronger the colour, the more such pixels lay there over the whole drive. Behind them is the drive's first image." }
        div.pictures {
            @for (row, mistakes) in rows.iter().zip(&mistakes) {
                @if let Some(heat) = heat(mistakes) { (figure_of(&heat, &row.drive, None)) }
            }
        }
    }
}

pub fn tile(percent: Option<f64>, meaning: &str) -> Markup {
    html! { @if percent.is_some() { p { b { (figure(percent, None)) "%" } (meaning) } } }
}

/// In metres for the labelled drives whose camera is known, and by the image's rows for the others.
fn by_distance(drives: &[&Mistakes], is_unlabelled: &[bool]) -> Markup {
    // Held-out range does not show where an obstacle's foot is.
    let has_ranges =
        |&n: &usize| !is_unlabelled[n] && drives[n].by_range.iter().any(|rates| rates.pixels != [0; 2]);
    let (placed, unplaced): (Vec<_>, Vec<_>) = (0..drives.len()).partition(has_ranges);
    let ranges = RANGES_M.iter().enumerate().map(|(n, from_m)| match RANGES_M.get(n + 1) {
        Some(to_m) => format!("{from_m} to {to_m} m"),
        None => format!("Over {from_m} m"),
    });
    let ranges = mean_rates(ranges, &Vec::from_iter(placed.iter().map(|&n| &drives[n].by_range[..])));
    let heights = mean_rates(
        HEIGHTS.map(String::from),
        &Vec::from_iter(unplaced.iter().map(|&n| &drives[n].by_height[..])),
    );
    html! {
        @if !placed.is_empty() {
            div {
                (bars("By distance", &ranges))
                p.small { "Distances assume that the near ground goes on at the same slope. An obstacle is as far away as its foot." }
            }
        }
        @if !unplaced.is_empty() {
            div {
                (bars("By height in the far field", &heights))
                p.small { "Distances are known only for a drive with labels, range and a camera file. Ground that is higher in the image is further away." }
            }
        }
    }
}

/// For each band that has any, the rates of [`MISTAKES`]. Every drive counts the same.
fn mean_rates(
    names: impl IntoIterator<Item = String>,
    drives: &[&[Rates]],
) -> Vec<(String, Vec<Option<f64>>)> {
    let rate = |band: usize, class: usize| {
        let of_drive = |bands: &&[Rates]| {
            let all: u64 = bands.iter().map(|rates| rates.pixels[class]).sum();
            bands[band].wrong()[class]
                .filter(|_| bands[band].pixels[class] as f64 >= LEAST_SHARE * all as f64)
        };
        mean(&Vec::from_iter(drives.iter().filter_map(of_drive)))
    };
    let bands = names.into_iter().enumerate().map(|(band, name)| (name, vec![rate(band, 1), rate(band, 0)]));
    bands.filter(|(_, rates)| rates.iter().any(Option::is_some)).collect()
}

fn heat(Mistakes { heat, backdrop, .. }: &Mistakes) -> Option<Raster<'static, Rgb>> {
    let (backdrop, most) = (backdrop.as_ref()?, heat.pixels().iter().copied().max()?.max(1));
    let heat = heat.map(|count| (255 * count / most) as u8).resized(backdrop.width(), backdrop.height());
    let shade = |x, y| picture::mix(grey(backdrop.at(x, y)), CALLED_GROUND, heat.at(x, y));
    Some(Raster::from_fn(backdrop.width(), backdrop.height(), shade))
}
