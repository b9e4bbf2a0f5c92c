//! The ground's height in each cell of a polar grid.
//!
//! It grows outward from the robot a ring at a time. Along each bearing an alpha-beta filter follows the
//! readings that lie flat, and a gate keeps out the tops of things and the floors of pits. A bearing
//! with no ground in a ring borrows from its neighbours, so the surface goes on under obstacles.

use farfield_parallel::{at_least, at_most};
use fearless_simd::dispatch;
use nalgebra::{Matrix3, Vector2, Vector3};

use crate::Thresholds;
use crate::placed::{Placed, Row};
use crate::polar::{self, BEARINGS};
use crate::scan::Scan;
use crate::site::Incline;

/// A reading lies flat if its step is less than this share of the ground threshold.
const FLAT_SHARE: f32 = 0.4;
/// Or of this, so that the face of tall grass does not tilt the surface of a robot that can cross it.
const FLAT_UP_TO_M: f32 = 0.25;
/// The gate widens over unseen ground by what an error of slope and a tight bend could add.
const SLOPE_DOUBT: f32 = 0.07;
const BEND_DOUBT_PER_M: f32 = 0.04;
/// The first reading on a bearing is gated as if this much had gone unseen since the plane.
const FIRST_GAP_M: f32 = 1.5;
/// The share of a surprise in height that is believed at once. The rest is taken for noise.
const HEIGHT_GAIN: f32 = 0.8;
/// Slope is taken over this length: shorter than a hill's bend, longer than a rut. A robot that can cross
/// taller things is larger, so it grows in step with the obstacle threshold.
const SPAN_M: f32 = 0.6;
/// A slope that nothing confirms levels off over about this length.
const SLOPE_FADE_M: f32 = 4.0;
/// Ground this far to the side says half as much as the bearing's own.
const BORROWED_M: f32 = 1.5;

#[derive(Clone, Copy, Debug, Default)]
pub struct Patch {
    /// At the ring's middle.
    pub z_m: f32,
    /// Outward.
    pub slope: f32,
    /// Whether readings of ground lie in it.
    pub is_seen: bool,
}

pub struct Surface {
    /// Ring by ring.
    pub patches: Vec<Patch>,
    /// Those in view, in order around.
    pub bearings: Vec<usize>,
    pub ring_ranges_m: Vec<f32>,
    pub directions: Vec<Vector2<f32>>,
    span_m: f32,
}

/// The flat readings in a cell.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: f32,
    distance_m: f32,
    z_m: f32,
    /// Flat or not.
    readings: f32,
}

/// One bearing's filter.
#[derive(Clone, Copy)]
struct Track {
    z_m: f32,
    slope: f32,
    /// Since its last ground: the distance in all, and that in which there was no reading at all.
    gap_m: f32,
    unseen_m: f32,
    /// What the flat readings in this ring say, if there are any.
    measured_m: Option<f32>,
    is_ground: bool,
}

impl Surface {
    pub fn fit(
        scan: &Scan,
        placed: &Placed,
        plane: &Incline,
        thresholds: &Thresholds,
        steepest: f32,
    ) -> Self {
        let sums = sum_cells(scan, placed, thresholds);
        let rings = sums.len() / BEARINGS;
        let mut surface = Self {
            patches: vec![Patch::default(); sums.len()],
            bearings: in_view(&sums),
            ring_ranges_m: (0..rings).map(polar::ring_range_m).collect(),
            directions: (0..BEARINGS).map(polar::bearing_direction).collect(),
            span_m: SPAN_M * (thresholds.obstacle_m / Thresholds::default().obstacle_m).max(1.0),
        };
        let start = |&bearing: &usize| Track {
            z_m: plane.z_at(placed.viewpoint_m.xy()),
            slope: plane.slope.dot(&surface.directions[bearing]),
            gap_m: FIRST_GAP_M,
            unseen_m: FIRST_GAP_M,
            measured_m: None,
            is_ground: false,
        };
        let (mut tracks, mut last_m, mut has_begun) =
            (Vec::from_iter(surface.bearings.iter().map(start)), 0.0, false);
        for (ring, (sums, patches)) in sums
            .as_chunks::<BEARINGS>()
            .0
            .iter()
            .zip(surface.patches.as_chunks_mut::<BEARINGS>().0)
            .enumerate()
        {
            let range_m = surface.ring_ranges_m[ring];
            let ahead_m = range_m - std::mem::replace(&mut last_m, range_m);
            let ring = Ring {
                range_m,
                width_m: range_m * std::f32::consts::TAU / BEARINGS as f32,
                thresholds,
                steepest,
                span_m: surface.span_m,
            };
            for (track, &bearing) in tracks.iter_mut().zip(&surface.bearings) {
                track.advance(ahead_m, &sums[bearing], has_begun, &ring);
            }
            if tracks.iter().any(|track| track.is_ground) {
                has_begun = true;
                ring.grow_sideways(&mut tracks);
                ring.correct(&mut tracks);
                ring.borrow(&mut tracks, ahead_m);
            }
            for (track, &bearing) in tracks.iter().zip(&surface.bearings) {
                patches[bearing] = Patch { z_m: track.z_m, slope: track.slope, is_seen: track.is_ground };
            }
        }
        surface
    }

    #[inline(always)]
    pub fn z_at(&self, cell: usize, distance_m: f32) -> f32 {
        let patch = &self.patches[cell];
        patch.z_m + patch.slope * (distance_m - self.ring_ranges_m[cell / BEARINGS])
    }

    /// Each seen patch's cell, and its steepness over a robot's length.
    pub fn for_each_steepness(&self, mut report: impl FnMut(usize, f32)) {
        let rings = self.patches.as_chunks::<BEARINGS>().0;
        for (ring, (patches, &range_m)) in rings.iter().zip(&self.ring_ranges_m).enumerate() {
            let out = ((polar::ring(range_m + self.span_m) - ring as f32) as usize).max(1);
            let aside = ((self.span_m * 50.0 / range_m) as usize).clamp(1, BEARINGS / 16);
            let [inner, outer] = [ring.wrapping_sub(out), ring + out]
                .map(|other| Some((rings.get(other)?, (self.ring_ranges_m[other] - range_m).abs())));
            for &bearing in self.bearings.iter().filter(|&&bearing| patches[bearing].is_seen) {
                let here = &patches[bearing];
                let rise = |there: &Patch, run_m: f32| there.is_seen.then(|| (there.z_m - here.z_m) / run_m);
                let along = |other: Option<(&[Patch; BEARINGS], f32)>| {
                    other.and_then(|(patches, run_m)| rise(&patches[bearing], run_m))
                };
                let across = |other: usize| {
                    rise(
                        &patches[other],
                        range_m * (self.directions[other] - self.directions[bearing]).norm(),
                    )
                };
                let outward = gentler(along(inner), along(outer)).unwrap_or(0.7 * here.slope);
                let sideways = gentler(
                    across((bearing + BEARINGS - aside) % BEARINGS),
                    across((bearing + aside) % BEARINGS),
                );
                report(ring * BEARINGS + bearing, Vector2::new(outward, sideways.unwrap_or(0.0)).norm());
            }
        }
    }

    /// The plane through the seen patches that `counts` passes, by least squares, leaning on `prior` where they are few.
    pub fn plane(
        &self,
        centre_m: Vector2<f32>,
        prior: &Incline,
        counts: impl Fn(Vector2<f32>, f32) -> f32,
    ) -> Incline {
        let (mut normal, mut target) =
            (Matrix3::from_diagonal(&Vector3::new(3.0, 3.0, 0.1)), Vector3::zeros());
        for (patches, &range_m) in self.patches.as_chunks::<BEARINGS>().0.iter().zip(&self.ring_ranges_m) {
            for &bearing in self.bearings.iter().step_by(2).filter(|&&bearing| patches[bearing].is_seen) {
                let place_m = centre_m + self.directions[bearing] * range_m;
                let (terms, area) = (place_m.push(1.0), range_m * range_m.sqrt() / 180.0);
                let weight = area * counts(place_m, patches[bearing].z_m);
                normal += terms * weight * terms.transpose();
                target += terms * (weight * (patches[bearing].z_m - prior.z_at(place_m)));
            }
        }
        let change = normal.try_inverse().map_or(Vector3::zeros(), |inverse| inverse * target);
        Incline { slope: prior.slope + change.xy(), z_m: prior.z_m + change.z }
    }
}

/// Of the rises to a patch's two sides the gentler counts, so a step is no slope.
#[inline(always)]
fn gentler(before: Option<f32>, after: Option<f32>) -> Option<f32> {
    let (before, after) = before.zip(after)?;
    Some(f32::from(before * after < 0.0) * at_most(before.abs(), after.abs()))
}

fn sum_cells(scan: &Scan, placed: &Placed, thresholds: &Thresholds) -> Vec<Sums> {
    let last = dispatch!(scan.cpu.level, _ => placed.cells.iter().fold(0, |last: u32, cell| last.max(cell.wrapping_add(1))));
    let mut sums = vec![Sums::default(); (last as usize).next_multiple_of(BEARINGS)];
    let (thresholds, column_step) = (*thresholds, scan.column_step());
    for Row { samples, .. } in placed.rows() {
        let cells = &placed.cells[samples.clone()];
        let [distances_m, steps_m, zs_m] = [&placed.distance_m, &placed.step_m, &placed.z_m]
            .map(|plane| &plane[samples.start..][..cells.len()]);
        for x in (0..cells.len()).step_by(column_step) {
            let Some(sums) = sums.get_mut(cells[x] as usize) else { continue };
            let share = f32::from(
                steps_m[x] < FLAT_SHARE * at_most(thresholds.ground_at(distances_m[x]), FLAT_UP_TO_M),
            );
            *sums = Sums {
                count: sums.count + share,
                distance_m: sums.distance_m + share * distances_m[x],
                z_m: sums.z_m + share * zs_m[x],
                readings: sums.readings + 1.0,
            };
        }
    }
    sums
}

/// The bearings from one side of the view to the other, and a margin: all but the widest run with no reading.
fn in_view(sums: &[Sums]) -> Vec<usize> {
    let mut is_used = [false; BEARINGS];
    for ring in sums.as_chunks::<BEARINGS>().0 {
        is_used.iter_mut().zip(ring).for_each(|(is_used, sums)| *is_used |= sums.readings > 0.0);
    }
    let unused_from = |first: usize| (0..BEARINGS).take_while(|n| !is_used[(first + n) % BEARINGS]).count();
    let starts = (0..BEARINGS).filter(|&first| is_used[(first + BEARINGS - 1) % BEARINGS]);
    let (unused, first) = starts.map(|first| (unused_from(first), first)).max().unwrap_or((BEARINGS, 0));
    let unused = unused.saturating_sub(2);
    (unused..BEARINGS).map(|n| (first + 1 + n) % BEARINGS).collect()
}

impl Track {
    fn advance(&mut self, ahead_m: f32, sums: &Sums, has_begun: bool, ring: &Ring) {
        self.z_m += self.slope * ahead_m;
        if has_begun {
            self.gap_m += ahead_m;
            self.unseen_m += if sums.readings > 0.0 { 0.0 } else { ahead_m };
            self.slope *= if self.is_ground { 1.0 } else { 1.0 - (ahead_m / SLOPE_FADE_M).min(1.0) };
        }
        self.measured_m = (sums.count > 0.0)
            .then(|| sums.z_m / sums.count + self.slope * (ring.range_m - sums.distance_m / sums.count));
        self.is_ground = self.measured_m.is_some_and(|z_m| (z_m - self.z_m).abs() < self.gate_m(ring));
    }

    /// Past a kerb it opens until the pavement is ground. Only unseen ground opens it as wide as an obstacle.
    fn gate_m(&self, Ring { range_m, thresholds, .. }: &Ring) -> f32 {
        let doubt_m = |gap_m: f32| gap_m * (SLOPE_DOUBT + BEND_DOUBT_PER_M * at_most(gap_m, 4.0));
        let past_a_step_m =
            at_most(doubt_m(at_least(self.gap_m - 0.3, 0.0)), thresholds.obstacle_m - thresholds.ground_m);
        thresholds.ground_at(*range_m) + at_least(past_a_step_m, doubt_m(self.unseen_m))
    }
}

struct Ring<'a> {
    range_m: f32,
    /// Of one cell.
    width_m: f32,
    thresholds: &'a Thresholds,
    steepest: f32,
    span_m: f32,
}

impl Ring<'_> {
    /// Flat readings that continue a neighbour's ground are ground, whatever their own bearing expected.
    fn grow_sideways(&self, tracks: &mut [Track]) {
        let gate_m = 0.7 * self.steepest * self.width_m + 0.2 * self.thresholds.ground_at(self.range_m);
        let rightward = (1..tracks.len()).map(|n| (n - 1, n));
        for (from, to) in rightward.clone().chain(rightward.rev().map(|(left, right)| (right, left))) {
            if tracks[to].is_ground {
                continue;
            }
            let (beside, track) = (tracks[from], &mut tracks[to]);
            if let (true, Some(beside_m), Some(own_m)) =
                (beside.is_ground, beside.measured_m, track.measured_m)
                && (own_m - beside_m).abs() < gate_m
            {
                *track = Track { z_m: own_m + beside.z_m - beside_m, measured_m: track.measured_m, ..beside };
            }
        }
    }

    fn correct(&self, tracks: &mut [Track]) {
        for track in tracks.iter_mut().filter(|track| track.is_ground) {
            let surprise_m = track.measured_m.unwrap_or(track.z_m) - track.z_m;
            // A surprise after readings that were turned away is a step, and says little of the slope.
            let run_m = track.gap_m + self.span_m + 4.0 * (track.gap_m - track.unseen_m - 0.4).max(0.0);
            track.z_m += surprise_m * (HEIGHT_GAIN + 0.2 * track.unseen_m).min(1.0);
            track.slope = (track.slope + surprise_m / run_m).clamp(-self.steepest, self.steepest);
            (track.gap_m, track.unseen_m) = (0.0, 0.0);
        }
        // Slopes are far noisier than the ground bends from one bearing to the next.
        let mut before = None;
        for n in 0..tracks.len() {
            let (own, after) =
                (tracks[n], tracks.get(n + 1).filter(|track| track.is_ground).map(|track| track.slope));
            if own.is_ground {
                tracks[n].slope =
                    (before.unwrap_or(own.slope) + own.slope + after.unwrap_or(own.slope)) / 3.0;
            }
            before = own.is_ground.then_some(own.slope);
        }
    }

    /// Draws each run of bearings with no ground toward the line between the ground on its two sides.
    fn borrow(&self, tracks: &mut [Track], ahead_m: f32) {
        let mut first = 0;
        while let Some(start) = tracks[first..].iter().position(|track| !track.is_ground).map(|n| first + n) {
            let end =
                tracks[start..].iter().position(|track| track.is_ground).map_or(tracks.len(), |n| start + n);
            let (left, right) = (start.checked_sub(1).map(|n| tracks[n]), tracks.get(end).copied());
            for (n, track) in tracks.iter_mut().enumerate().take(end).skip(start) {
                let (to_left, to_right) = ((n + 1 - start) as f32, (end - n) as f32);
                let (z_m, slope, cells, trust) = match (left, right) {
                    (Some(left), Some(right)) => {
                        let between = |left: f32, right: f32| {
                            (left * to_right + right * to_left) / (to_left + to_right)
                        };
                        (
                            between(left.z_m, right.z_m),
                            between(left.slope, right.slope),
                            to_left.min(to_right),
                            1.0,
                        )
                    }
                    // One side alone cannot show a slope across, so its height counts for less.
                    (Some(side), None) => (side.z_m, side.slope, to_left, 0.15),
                    (None, Some(side)) => (side.z_m, side.slope, to_right, 0.15),
                    (None, None) => continue,
                };
                let share = (2.0 * ahead_m).min(1.0) / (1.0 + (cells * self.width_m / BORROWED_M).powi(2));
                track.z_m += trust * share * (z_m - track.z_m);
                track.slope += share * (slope - track.slope);
            }
            first = end;
        }
    }
}
