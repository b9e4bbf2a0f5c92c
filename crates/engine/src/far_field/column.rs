//! One bearing, read from the camera outward: open ground, and the contact points where things meet it.

use std::ops::Range;

use farfield_geometry::{Lens, cost, polar};
use nalgebra::Vector3;

use super::UNSEEN;
use super::fan::{BEARINGS, Fan};
use super::outline::Contact;
use super::pixels::{Pixels, Seen};

/// Something this many pixels tall stands up, however close it is.
const TALL_PX: f32 = 16.0;
/// The least that a standing thing costs. A planner then goes some tens of metres out of its way.
pub const LEAST_STANDING: i8 = 80;
/// What is under 0.6 of the camera's height may as well be a patch of odd ground, so it is worth only a few metres.
const LOW: i8 = 55;
/// A streak too thin to stand up is ground of doubtful colour.
const STREAK: i8 = 45;
/// Ground by its texture alone. It costs a planner about what the unknown does.
const LYING: i8 = 20;
/// A thing hides the ground out to at least this many times its distance, as its top may pass for ground.
const LEAST_HIDDEN: f32 = 1.5;
/// What gives way hides how deep it is. It is taken to be this deep, and the rest of its shadow is unknown.
const YIELDING_DEPTH_M: f32 = 4.0;
/// The methods place an outline to within about this many rows.
const OUTLINE_ROWS: usize = 6;
/// Colours closer than this, in levels, do not show an edge.
const LEAST_CONTRAST: f32 = 20.0;

pub struct Column<'a> {
    fan: &'a Fan,
    pixels: &'a Pixels<'a>,
    /// For each row.
    indices: Vec<u32>,
    seen: Vec<Seen>,
    /// The first row whose ground is appearance's to call free.
    first_far_row: usize,
    /// Those well within the near range.
    sure_near_rows: usize,
}

impl<'a> Column<'a> {
    pub fn new(fan: &'a Fan, pixels: &'a Pixels) -> Self {
        let rows = fan.nearness.len();
        Self {
            fan,
            pixels,
            indices: vec![0; rows],
            seen: vec![Seen::Nothing; rows],
            first_far_row: 0,
            sure_near_rows: 0,
        }
    }

    #[inline(always)]
    pub fn sample(&mut self, column: usize) {
        let (fan, Pixels { near, projection, .. }) = (self.fan, self.pixels);
        let (direction, foot) = fan.ray_parts(column);
        projection.lens.pixels_along(direction, foot, &fan.nearness, &mut self.indices);
        for (seen, &pixel) in self.seen.iter_mut().zip(&self.indices) {
            *seen = if pixel == Lens::OUTSIDE { Seen::Nothing } else { self.pixels.at(pixel as usize) };
        }
        let is_far = |&row: &usize| {
            let range = if projection.is_radial { 1.0 } else { direction.z + foot.z * fan.nearness[row] };
            // A little overlap, since the measured ground may end just short of where the expected ground would.
            range > 0.93 * projection.near_range_m * fan.nearness[row]
        };
        // Where range should have seen ground and saw nothing, there may be a ledge or something too close to measure.
        let bearing = fan.bearings[column] * polar::BEARINGS / BEARINGS;
        let is_accounted_for = near.measured.as_ref().is_none_or(|measured| {
            let relief = measured.relief();
            [polar::BEARINGS - 1, 0, 1]
                .iter()
                .any(|aside| relief.is_accounted_for[(bearing + aside) % polar::BEARINGS])
        });
        let rows = self.seen.len();
        self.sure_near_rows = fan.row(0.8 * projection.near_range_m) as usize;
        self.first_far_row =
            if is_accounted_for { (0..rows).rev().take_while(is_far).last().unwrap_or(rows) } else { rows };
    }

    /// Each row's, which may be outside the image.
    #[inline(always)]
    pub fn pixels(&self) -> impl Iterator<Item = usize> {
        self.indices.iter().map(|&pixel| pixel as usize)
    }

    /// The highest row of ground, streaks aside.
    pub fn top_of_ground(&self) -> Option<usize> {
        self.seen
            .windows(3)
            .rposition(|rows| rows.iter().all(|seen| matches!(seen, Seen::Ground(_))))
            .map(|row| row + 2)
    }

    /// Writes the open ground's costs, tells `hide` of the rows in each obstacle's shadow, and returns the contacts.
    #[inline(always)]
    pub fn read(&self, ground: &mut [i8], mut hide: impl FnMut(Range<usize>)) -> Vec<Contact> {
        let (fan, rows) = (self.fan, self.seen.len());
        let (mut contacts, mut row, mut open_rows) = (Vec::new(), 0, 0);
        let shadow_end =
            |end: usize, distance_m: f32| end.max(fan.row(LEAST_HIDDEN * distance_m) as usize).min(rows);
        for (ground, seen) in ground.iter_mut().zip(&self.seen).take(self.sure_near_rows) {
            *ground = if *seen == Seen::Nothing { cost::UNKNOWN } else { UNSEEN };
        }
        while row < rows {
            let run_end = |is_like: fn(&Seen) -> bool| {
                row + self.seen[row..].iter().take_while(|seen| is_like(seen)).count()
            };
            match self.seen[row] {
                Seen::Ground(cost) if row >= self.first_far_row => {
                    (ground[row], open_rows) = (cost, open_rows + 1)
                }
                Seen::LabelledGround => (ground[row], open_rows) = (0, open_rows + 1),
                Seen::Ground(_) => open_rows += 1,
                // What is cut off by the edge of the image is no further than that edge.
                Seen::Nothing => open_rows = 2,
                Seen::Measured => {
                    let end = run_end(|seen| *seen == Seen::Measured);
                    hide(row..end);
                    (row, open_rows) = (end - 1, 0);
                }
                Seen::Thing(_) => {
                    let end = run_end(|seen| matches!(seen, Seen::Thing(_)));
                    if let Some(top) = self.yielding_end(row..end) {
                        let back = (fan.row_at(fan.distance_m(row) + YIELDING_DEPTH_M) + 1).clamp(row, top);
                        ground[row.max(self.first_far_row).min(back)..back].fill(cost::YIELDING);
                        (row, open_rows) = (top, open_rows + top - row);
                        continue;
                    }
                    // A method that knows nothing of the ground either says nothing by not knowing what is on it.
                    let is_judged = self.seen[row..end].iter().any(|seen| *seen != Seen::Thing(0))
                        || row > 0 && self.pixels.is_recognised_as_ground(self.indices[row - 1] as usize);
                    let foot = if is_judged { self.lying_end(row..end) } else { row };
                    ground[row.max(self.first_far_row).min(foot)..foot].fill(LYING);
                    open_rows += foot - row;
                    if is_judged && !self.stands_up(foot..end) {
                        ground[foot.max(self.first_far_row).min(end)..end].fill(STREAK);
                    } else if is_judged && open_rows >= 2 && !self.is_sky(foot..end) {
                        let (cost, foot) = (self.standing_cost(foot..end), self.outline(foot..end));
                        let distance_m = fan.distance_m(foot);
                        contacts.push(Contact { distance_m, cost, hides_to_m: fan.distance_m(end) });
                        hide(foot..shadow_end(end, distance_m));
                        open_rows = 0;
                    } else {
                        hide(foot..end);
                        open_rows = 0;
                    }
                    row = end - 1;
                }
            }
            row += 1;
        }
        contacts
    }

    /// Where the lowest rows of a thing stop looking like what gives way, if they do and it is lower than the camera.
    #[inline(always)]
    fn yielding_end(&self, rows: Range<usize>) -> Option<usize> {
        /// What lies behind it, such as a hedge, may look somewhat like it too. So it ends at the first row that is
        /// this much less like than its face is.
        const LESS_LIKE: f32 = 2.0;
        let unlikeness =
            |row: usize| Some((row, self.pixels.unlikeness_to_yielding(self.indices[row] as usize)?));
        let (first, _) = rows.clone().take(OUTLINE_ROWS).find_map(unlikeness)?;
        let lowest = (first..rows.end).take(OUTLINE_ROWS + 2).map_while(unlikeness);
        let (face, least) = lowest.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let like = (face..rows.end).map_while(unlikeness).take_while(|&(_, own)| own < least + LESS_LIKE);
        Some(face + like.count())
            .filter(|&top| top > face && self.fan.nearness.get(top).is_some_and(|&nearness| nearness > 0.0))
    }

    /// Where the lowest rows of a thing stop looking as if they lay flat, by a cumulative sum test.
    ///
    /// Far ground is so foreshortened that its texture runs in level streaks, whatever its colour. That
    /// tells a shadow or a patch of dirt from what stands up.
    fn lying_end(&self, rows: Range<usize>) -> usize {
        /// Lying ground's gradient up is more than this many times that across. Foliage's is about the same.
        const STREAKED: f32 = 1.35;
        /// Keeps noise on a blank thing, and one strong edge, from counting for much.
        const NOISE: f32 = 20.0;
        const MOST_FOR_A_ROW: f32 = 0.3;
        /// The sum that shows lying ground, and the fall that ends the search.
        const ENOUGH: f32 = 1.0;
        const FALL: f32 = 2.5;
        let (mut sum, mut best) = (0.0, (ENOUGH, rows.start));
        for row in rows.clone() {
            let Some([up, across]) =
                self.pixels.gradients(self.indices[row] as usize).filter(|_| sum >= best.0 - FALL)
            else {
                break;
            };
            sum += ((up - STREAKED * across) / (up + across + NOISE)).clamp(-1.0, MOST_FOR_A_ROW);
            best = if sum > best.0 { (sum, row + 1) } else { best };
        }
        // Streaks that go on well above the horizon are planks or bricks.
        let is_below_horizon =
            self.fan.nearness.get(best.1).is_some_and(|top| top * self.fan.scale_px_m > -6.0);
        if is_below_horizon { best.1 } else { rows.start }
    }

    fn standing_cost(&self, rows: Range<usize>) -> i8 {
        if self.fan.nearness.get(rows.end).is_some_and(|&top| top > 0.4 * self.fan.nearness[rows.start]) {
            return LOW;
        }
        let lowest = self.seen[rows].iter().take(2 * OUTLINE_ROWS);
        lowest.map(|seen| if let Seen::Thing(cost) = seen { *cost } else { 0 }).fold(LEAST_STANDING, i8::max)
    }

    /// Whether the ground ends at a bare crest: all above it is smooth, bright, and no redder than it is blue.
    fn is_sky(&self, rows: Range<usize>) -> bool {
        /// Nearly twice what a camera's noise gives.
        const SMOOTH: f32 = 70.0;
        let looks_like_sky = |row: usize| {
            let pixel = self.indices[row] as usize;
            let colour = self.pixels.image.and_then(|image| image.get(pixel));
            colour.is_some_and(|&[red, _, blue]| blue >= 140 && blue >= red)
                && self.pixels.gradients(pixel).is_some_and(|[up, across]| up + across < SMOOTH)
        };
        let mut above = rows.clone().skip(OUTLINE_ROWS - 1).step_by(2).take(3);
        rows.end == self.seen.len() && rows.len() >= OUTLINE_ROWS && above.all(looks_like_sky)
    }

    fn stands_up(&self, rows: Range<usize>) -> bool {
        let Fan { nearness, scale_px_m, height_m, .. } = self.fan;
        let Some(after) = nearness.get(rows.end) else { return true };
        let tall_px =
            self.pixels.projection.thresholds.obstacle_m / height_m * scale_px_m * nearness[rows.start];
        (nearness[rows.start] - after) * scale_px_m >= tall_px.clamp(2.0, TALL_PX)
    }

    /// A thing's lowest row, moved to where the image's own colour changes. Far away, one row is metres of ground.
    fn outline(&self, rows: Range<usize>) -> usize {
        let (foot, inside) = (rows.start, rows.start + (rows.len() / 2).clamp(1, OUTLINE_ROWS));
        let (Some(image), Some(outside)) = (self.pixels.image, foot.checked_sub(OUTLINE_ROWS + 2)) else {
            return foot;
        };
        let around = self.indices.get(outside..=inside).filter(|around| !around.contains(&Lens::OUTSIDE));
        if around.is_none() || foot < self.fan.first_fine_row {
            return foot;
        }
        let colour = |row: usize| Vector3::from(image[self.indices[row] as usize].map(f32::from));
        let (thing, ground) =
            ((colour(inside) + colour(inside - 1)) / 2.0, (colour(outside) + colour(outside + 1)) / 2.0);
        let (contrast, middle) = (thing - ground, (thing + ground) / 2.0);
        if contrast.norm_squared() < LEAST_CONTRAST * LEAST_CONTRAST {
            return foot;
        }
        // The split that leaves the most of the thing's colour above it.
        let (mut sum, mut best) = (0.0, (f32::MIN, foot));
        for row in (outside + 2..=inside).rev() {
            sum += (colour(row) - middle).dot(&contrast);
            best = if sum > best.0 { (sum, row) } else { best };
        }
        best.1
    }
}
