//! Learning by driving. The ground under a robot left its view a moment ago, so its track is labelled in keyframes.

mod keyframe;
mod reappraisal;
mod track;

use std::collections::{BTreeSet, VecDeque};

use farfield_terrain::difficulty::{EASY, Model, Prototypes, Stretch};
use farfield_terrain::{Memory, MemoryUpdate, Space, Unteachable};
use keyframe::{Keyframe, Spot};
use nalgebra::Isometry2;
use track::{Driven, Track};

use crate::Observation;
use crate::map::{Map, Visit};

/// A camera's frame is a keyframe once it has moved or turned this much.
const APART_M: f64 = 0.75;
const APART_DEG: f64 = 20.0;
/// For all of a robot's cameras. One camera's reach back twice the usual near range.
const MOST_KEYFRAMES: usize = 32;
/// Fewer cells than this say too little of a stretch.
const LEAST_SPOTS: usize = 8;
/// A stretch stood, or was ground, if this share of its cells agree.
const MAJORITY: f32 = 0.6;
/// What is lower than this is rough ground, and no robot has driven through it.
const LEAST_STANDING_M: f32 = 0.1;
/// A robot may revise this many looks at once, and then one more in each such distance. Otherwise ground whose
/// looks say nothing of how it feels would add a model every few metres.
const MOST_REVISIONS: f32 = 12.0;
const REVISION_M: f32 = 50.0;

/// What one robot has lately seen and felt.
#[derive(Default)]
pub struct Experience {
    /// Latest first.
    keyframes: VecDeque<Keyframe>,
    track: Track,
    /// Until a robot has sent a difficulty, nothing is kept for it.
    has_reported: bool,
    /// Those that distance has yet to make up for.
    revisions: f32,
}

impl Experience {
    /// Adds a frame, and returns what its difficulty asks of `memory`: one update or more, if it has a difficulty.
    /// What it learns of hard ground goes into `map` at once.
    pub fn integrate(
        &mut self,
        visit: &Visit,
        observation: &Observation,
        memory: &Memory,
        map: &mut Map,
    ) -> Vec<MemoryUpdate> {
        self.has_reported |= visit.difficulty.is_some();
        if !self.has_reported {
            return Vec::new();
        }
        let pose = visit.fixed_from_site();
        if self.is_new_view(visit.camera, &pose)
            && let Some(keyframe) = Keyframe::new(visit.camera, pose, observation)
        {
            self.keyframes.truncate(MOST_KEYFRAMES - 1);
            self.keyframes.push_front(keyframe);
        }
        let Some(difficulty) = visit.difficulty else { return Vec::new() };
        let Some(driven) = self.track.push(pose, difficulty, &visit.footprint) else {
            return vec![unteachable("the robot has yet to finish a stretch of ground that feels alike")];
        };
        let updates = self.learn(&driven, memory);
        if driven.difficulty > EASY {
            for (middle_m, cost) in
                reappraisal::reappraise(&self.keyframes, memory, &updates, observation.cpu)
            {
                map.raise_difficulty(middle_m, reappraisal::SQUARE_M, cost);
            }
        }
        updates
    }

    fn is_new_view(&self, camera: &str, pose: &Isometry2<f64>) -> bool {
        self.keyframes.iter().find(|last| last.camera == camera).is_none_or(|last| {
            let moved = last.fixed_from_site.inv_mul(pose);
            moved.translation.vector.norm() >= APART_M
                || moved.rotation.angle().abs() >= APART_DEG.to_radians()
        })
    }

    fn learn(&mut self, driven: &Driven, memory: &Memory) -> Vec<MemoryUpdate> {
        self.revisions = (self.revisions - 2.0 * driven.half_size_m.x / REVISION_M).max(0.0);
        let spaces: BTreeSet<&Space> = self.keyframes.iter().map(|keyframe| &keyframe.space).collect();
        let lessons = spaces.into_iter().filter_map(|space| {
            let keyframes = Vec::from_iter(self.keyframes.iter().filter(|keyframe| keyframe.space == *space));
            Some(
                Prototypes::of(memory, space)
                    .learn(&as_seen(driven, &keyframes)?, self.revisions < MOST_REVISIONS),
            )
        });
        let Some(updates) = lessons.reduce(|all, more| [all, more].concat()) else {
            return vec![unteachable(
                "no camera had a clear view of the ground that the robot has driven over",
            )];
        };
        let is_revision = |update: &&MemoryUpdate| matches!(update, MemoryUpdate::Learned(new) if new.known.model().is_some_and(Model::is_revision));
        self.revisions += updates.iter().filter(is_revision).count() as f32;
        if updates.is_empty() { vec![MemoryUpdate::NotNeeded] } else { updates }
    }
}

impl std::fmt::Debug for Experience {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} keyframes", self.keyframes.len())
    }
}

fn unteachable(reason: &str) -> MemoryUpdate {
    MemoryUpdate::Unteachable(Unteachable(reason.into()))
}

/// `None` unless the keyframes, latest first, show that the stretch either was ground or stood.
fn as_seen<'a>(driven: &Driven, keyframes: &[&'a Keyframe]) -> Option<Stretch<'a>> {
    let views = Vec::from_iter(keyframes.iter().map(|keyframe| keyframe.spots(driven)));
    let (standing, lying): (Vec<&Spot>, Vec<&Spot>) =
        views.iter().flatten().partition(|spot| spot.height_m > 0.0);
    let (spots, height_m) = if was_driven_through(&views) {
        // A face has cells at every height, so the top is an upper quartile.
        let mut heights_m = Vec::from_iter(standing.iter().map(|spot| spot.height_m));
        let top_m = *heights_m.select_nth_unstable_by(standing.len() * 3 / 4, f32::total_cmp).1;
        // A cell at the foot shows the ground as much as what stands on it.
        let upper = standing.into_iter().filter(|spot| spot.height_m >= top_m / 2.0).collect();
        (upper, Some(top_m.min(100.0)).filter(|&top_m| top_m >= LEAST_STANDING_M)?)
    } else if lying.len() as f32 >= MAJORITY * (lying.len() + standing.len()) as f32 {
        (lying, 0.0)
    } else {
        return None;
    };
    let (cells, std_devs) =
        (Vec::from_iter(spots.iter().map(|spot| spot.features)), &keyframes.first()?.std_devs);
    (cells.len() >= LEAST_SPOTS).then_some(Stretch {
        cells,
        std_devs,
        difficulty: driven.difficulty,
        height_m,
    })
}

/// Something must have stood in each half of the stretch, on its left, in its middle and on its right, and still
/// have been there when it was last seen. A wall that the robot brushed or bumped, or a gate that opened, did not.
fn was_driven_through(views: &[Vec<Spot>]) -> bool {
    fn stood<'a>(spots: impl Iterator<Item = &'a Spot<'a>>) -> bool {
        let (standing, all) = spots
            .fold((0.0, 0.0), |(standing, all), spot| (standing + f32::from(spot.height_m > 0.0), all + 1.0));
        standing > MAJORITY * all
    }
    let part = |spot: &Spot| usize::from(spot.place.x > 0.0) + 2 * (1.5 * (spot.place.y + 1.0)) as usize;
    (0..6).all(|n| stood(views.iter().flatten().filter(|spot| part(spot) == n)))
        && views.iter().find(|spots| spots.len() >= LEAST_SPOTS).is_some_and(|latest| stood(latest.iter()))
}
