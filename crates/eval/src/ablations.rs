//! What each part of the default method gains, and how the whole stands up to hard conditions.

use std::ops::Range;

use farfield_engine::{Engine, Observation};
use farfield_geometry::Sensors;
use farfield_raster::{Appearance, GROUND, OBSTACLE, Raster, Rgb, UNKNOWN};
use farfield_terrain::adaptive::Part;
use fastrand::Rng;

use crate::drives::{LabelledFrame, labelled_rows};

/// A 30 cm stone at 10 m, as a VGA camera sees it.
const PATCH_PX: (usize, usize) = (22, 16);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ablation {
    pub without: Option<Part>,
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Condition {
    AsRecorded,
    NoMemory,
    Exposure,
    Shadow,
    Grey,
    HalfBand,
    /// Four frames in five have no near field, and only those are scored.
    Blind,
    /// Every fifth frame's labels are swapped. It teaches, and is not scored.
    SwappedLabels,
    /// On far ground. Only the patch is scored.
    PaintedPatch,
    StripedPatch,
    ObstaclePatch,
}

pub(crate) fn table() -> impl Iterator<Item = (String, Ablation)> {
    use Condition::*;
    let conditions = [
        (
            AsRecorded,
            "As recorded",
            &[
                (Part::PseudoLabels, "pseudo-labels"),
                (Part::Pool, "the pool of exemplars"),
                (Part::FarExemplars, "far exemplars"),
                (Part::ScoreEvidence, "scores as evidence"),
                (Part::HeightEvidence, "height as evidence"),
                (Part::EdgeEvidence, "edges as evidence"),
                (Part::Smoothness, "a smooth boundary"),
                (Part::Mixtures, "mixtures"),
                (Part::Products, "products of terms"),
                (Part::ColumnDistance, "distance from the column's ground"),
                (Part::UprightEvidence, "upright texture as evidence"),
                (Part::BlockedEvidence, "nearby obstacles as evidence"),
                (Part::RememberedException, "the remembered-obstacle exception"),
                (Part::StreakFilter, "the streak filter"),
                (Part::StandingException, "the standing exception"),
                (Part::CeilingWeight, "less weight on the sky"),
                (Part::NearFade, "less weight on the foreground"),
            ][..],
        ),
        (NoMemory, "No memory", &[]),
        (Exposure, "Jumping exposure", &[]),
        (Shadow, "Deep shadow", &[]),
        (Grey, "Grey images", &[]),
        (HalfBand, "Half of the labelled band", &[(Part::ChangePoint, "the change point")]),
        (Blind, "No near field", &[(Part::Pool, "the pool of exemplars")]),
        (
            SwappedLabels,
            "A fifth of labels swapped",
            &[(Part::Contradiction, "ignoring contradicting voters")],
        ),
        (PaintedPatch, "Painted patch", &[(Part::NoveltyException, "the novelty exception")]),
        (StripedPatch, "Striped patch", &[(Part::NoveltyException, "the novelty exception")]),
        (ObstaclePatch, "Patch of a near obstacle", &[(Part::NearException, "the near-obstacle exception")]),
    ];
    conditions.into_iter().flat_map(|(condition, name, parts)| {
        let without = move |&(part, words): &(Part, &str)| {
            (format!("{name}, without {words}"), Ablation { without: Some(part), condition })
        };
        [(name.to_owned(), Ablation { without: None, condition })]
            .into_iter()
            .chain(parts.iter().map(without))
    })
}

impl Condition {
    /// The frame under this condition, or `None` if that is the frame as it is. Only pictures can be altered.
    pub fn alter(
        self,
        index: usize,
        frame: &LabelledFrame,
        observation: &Observation,
        engine: &Engine,
    ) -> Option<LabelledFrame> {
        if matches!(self, Self::AsRecorded | Self::NoMemory) {
            return None;
        }
        let mut image = observation.appearance.colour()?.clone().into_owned();
        let mut labels = observation.near.labels.clone()?.into_owned();
        let (mut far, mut rng) = (frame.far.clone(), Rng::with_seed(index as u64));
        let (width, unscored) = (image.width(), frame.far.map(|_| UNKNOWN));
        let lit = |pixel: Rgb, gains: [f32; 3]| [0, 1, 2].map(|c| (f32::from(pixel[c]) * gains[c]) as u8);
        let recorded = frame.frame.sensors();
        let mut sensors = None;
        let labelled = |labels| Some(Sensors { labels, range: None, ..recorded.clone() });
        match self {
            Self::Exposure => image = image.map(|pixel| lit(pixel, [[1.0, 0.5, 1.5][index % 3]; 3])),
            Self::Shadow => {
                let columns = index % 3 * width / 3..(index % 3 + 1) * width / 3;
                paint(&mut image, &(columns, 0..labels.height()), |_, _, pixel| {
                    lit(pixel, [0.3, 0.34, 0.45])
                });
            }
            Self::Grey => {
                image = image.map(|pixel| [(pixel.map(u16::from).iter().sum::<u16>() / 3) as u8; 3])
            }
            Self::HalfBand => {
                let rows = labelled_rows(&labels);
                labels.pixels_mut()[..rows.start.midpoint(rows.end) * width].fill(UNKNOWN);
                sensors = labelled(Some(labels));
            }
            Self::Blind if index.is_multiple_of(5) => far = unscored,
            Self::Blind => sensors = labelled(None),
            Self::SwappedLabels if index % 5 == 4 => {
                (far, sensors) = (
                    unscored,
                    labelled(Some(labels.map(|label| [UNKNOWN, OBSTACLE, GROUND][usize::from(label)]))),
                );
            }
            Self::PaintedPatch | Self::StripedPatch | Self::ObstaclePatch => {
                let (spot, source, colour) = (
                    room(&far, GROUND, &mut rng),
                    room(&labels, OBSTACLE, &mut rng),
                    [(); 3].map(|()| rng.u8(..)),
                );
                let seen = image.clone();
                far = unscored;
                if let Some(spot) = spot.filter(|_| self != Self::ObstaclePatch || source.is_some()) {
                    paint(&mut image, &spot, |x, y, pixel| match (self, &source) {
                        (Self::ObstaclePatch, Some((columns, rows))) => {
                            seen.at(columns.start + x, rows.start + y)
                        }
                        (Self::StripedPatch, _) => lit(pixel, [if x / 3 % 2 == 0 { 0.4 } else { 1.6 }; 3]),
                        _ => colour,
                    });
                    // No method of this resolution is right to the very edge.
                    let inset = |span: Range<usize>| span.start + 4..span.end - 4;
                    paint(&mut far, &(inset(spot.0), inset(spot.1)), |_, _, _| OBSTACLE);
                }
            }
            _ => return None,
        }
        let altered =
            engine.check(Appearance::Colour(image), sensors.unwrap_or_else(|| recorded.clone())).ok()?;
        Some(LabelledFrame { frame: altered, far, ..frame.clone() })
    }
}

type Area = (Range<usize>, Range<usize>);

/// `pixel` gets places within the area.
fn paint<T: Copy>(raster: &mut Raster<T>, (columns, rows): &Area, pixel: impl Fn(usize, usize, T) -> T) {
    for (y, row) in rows.clone().enumerate() {
        let start = row * raster.width();
        for (x, value) in raster.pixels_mut()[start..][columns.clone()].iter_mut().enumerate() {
            *value = pixel(x, y, *value);
        }
    }
}

/// A patch's worth of pixels that all have this label, if a few hundred tries find one.
fn room(labels: &Raster<u8>, label: u8, rng: &mut Rng) -> Option<Area> {
    let rows = labelled_rows(labels);
    let (last_x, last_y) = (labels.width().checked_sub(PATCH_PX.0)?, rows.len().checked_sub(PATCH_PX.1)?);
    let corners = (0..300).map(|_| (rng.usize(..=last_x), rows.start + rng.usize(..=last_y)));
    corners.map(|(x, y)| (x..x + PATCH_PX.0, y..y + PATCH_PX.1)).find(|(columns, rows)| {
        rows.clone().all(|y| labels.row(y)[columns.clone()].iter().all(|&found| found == label))
    })
}
