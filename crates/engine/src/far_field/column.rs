//! One bearing, read from the camera outward: open ground, and the contact points where things meet it.

use std::ops::Range;

use farfield_geometry::{NearField, Projection, cost, kind, polar};
use farfield_parallel::Cpu;
use farfield_raster::{Confidence, GROUND, OBSTACLE, Raster, Rgb, UNKNOWN};
use nalgebra::Vector3;

use super::UNSEEN;
use super::fan::{BEARINGS, Fan};

/// Under this confidence in both classes, no model recognises the pixel.
const RECOGNISED: u8 = 16;
/// Something this many pixels tall stands up, however close it is.
const TALL_PX: f32 = 16.0;
/// The least that a standing thing costs. A planner then goes some tens of metres out of its way.
const LEAST_STANDING: i8 = 80;
/// A streak too thin to stand up is ground of doubtful colour.
const STREAK: i8 = 45;
/// A thing hides the ground out to at least this many times its distance, as its top may pass for ground.
const LEAST_HIDDEN: f32 = 1.5;
/// The methods place an outline to within about this many rows.
const OUTLINE_ROWS: usize = 6;
/// Colours closer than this, in levels, do not show an edge.
const LEAST_CONTRAST: f32 = 20.0;

#[derive(Clone, Copy, Debug)]
pub struct Contact {
    pub distance_m: f32,
    pub cost: i8,
    /// Where the ray over its top meets the ground.
    pub hides_to_m: f32,
}

/// What one sample shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seen {
    /// By its looks or by range, with its cost.
    Ground(i8),
    /// By the caller's word, which holds even where range saw nothing.
    LabelledGround,
    /// Not ground by its looks, with its cost. Zero if no model recognises it.
    Thing(i8),
    /// Something that range has already placed.
    Measured,
    /// Out of view, or the robot's own body.
    Nothing,
}

/// A frame's rasters, all at the size of its lens.
pub struct Pixels<'a> {
    near: &'a NearField<'a>,
    projection: &'a Projection,
    image: Option<&'a [Rgb]>,
    levels: [Raster<'a, u8>; 2],
    kinds: Option<&'a [u8]>,
    ignore: Option<Raster<'a, u8>>,
}

impl<'a> Pixels<'a> {
    pub fn new(
        near: &'a NearField,
        projection: &'a Projection,
        image: Option<&'a Raster<Rgb>>,
        confidence: &'a Confidence,
        cpu: Cpu,
    ) -> Self {
        let resized = |raster: &'a Raster<u8>| raster.borrowed().resized_on(cpu, projection.lens.size);
        Self {
            near,
            projection,
            image: image.map(Raster::pixels),
            levels: [&confidence.ground, &confidence.obstacle].map(resized),
            kinds: near.kinds.as_ref().or(near.labels.as_ref()).map(Raster::pixels),
            ignore: near.ignore.as_ref().map(resized),
        }
    }

    #[inline(always)]
    fn at(&self, pixel: usize) -> Seen {
        match self.kinds.map_or(UNKNOWN, |kinds| kinds[pixel]) {
            kind::LEVEL | kind::ROUGH | kind::STEEP => Seen::Ground(0),
            GROUND => Seen::LabelledGround,
            OBSTACLE => Seen::Thing(cost::MOST_GRADED),
            UNKNOWN if self.ignore.as_ref().is_some_and(|mask| mask.pixels()[pixel] != 0) => Seen::Nothing,
            UNKNOWN => {
                let [ground, obstacle] = self.levels.each_ref().map(|levels| levels.pixels()[pixel]);
                // From 0 when surely ground, through 50 at a tie, to 98.
                let cost = ((((256 + u32::from(obstacle) - u32::from(ground)) * 100) >> 9) as i8)
                    .min(cost::MOST_GRADED);
                match (ground.max(obstacle) >= RECOGNISED, ground > obstacle) {
                    (true, true) => Seen::Ground(cost),
                    (true, false) => Seen::Thing(cost),
                    (false, _) => Seen::Thing(0),
                }
            }
            _ => Seen::Measured,
        }
    }
}

pub struct Column<'a> {
    fan: &'a Fan,
    pixels: &'a Pixels<'a>,
    /// For each row.
    indices: Vec<usize>,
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
        for (row, (index, seen)) in self.indices.iter_mut().zip(&mut self.seen).enumerate() {
            let pixel = projection.lens.pixel_of(&fan.ray(column, row));
            (*index, *seen) =
                pixel.map_or((usize::MAX, Seen::Nothing), |pixel| (pixel, self.pixels.at(pixel)));
        }
        let is_far = |&row: &usize| {
            let range = if projection.is_radial { 1.0 } else { fan.ray(column, row).z };
            // A little overlap, since the measured ground may end just short of where the expected ground would.
            range > 0.93 * projection.near_range_m * fan.nearness[row]
        };
        // Where range should have seen ground and saw nothing, there may be a ledge or something too close to measure.
        let bearing = fan.bearings[column] * polar::BEARINGS / BEARINGS;
        let is_accounted_for = near.relief.as_ref().is_none_or(|relief| {
            [polar::BEARINGS - 1, 0, 1]
                .iter()
                .any(|aside| relief.is_accounted_for[(bearing + aside) % polar::BEARINGS])
        });
        let rows = self.seen.len();
        self.sure_near_rows = fan.row(0.8 * projection.near_range_m) as usize;
        self.first_far_row =
            if is_accounted_for { (0..rows).rev().take_while(is_far).last().unwrap_or(rows) } else { rows };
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
                    let costs = self.seen[row..end]
                        .iter()
                        .take(2 * OUTLINE_ROWS)
                        .map(|seen| if let Seen::Thing(cost) = seen { *cost } else { 0 });
                    let cost = costs.max().unwrap_or(0);
                    if !self.stands_up(row..end) {
                        ground[row.max(self.first_far_row).min(end)..end].fill(STREAK);
                    } else if open_rows >= 2 && (cost > 0 || self.is_recognised(row - 1)) {
                        let foot = self.outline(row..end);
                        let distance_m = fan.distance_m(foot);
                        contacts.push(Contact {
                            distance_m,
                            cost: cost.max(LEAST_STANDING),
                            hides_to_m: fan.distance_m(end),
                        });
                        hide(foot..shadow_end(end, distance_m));
                        open_rows = 0;
                    } else {
                        hide(row..end);
                        open_rows = 0;
                    }
                    row = end - 1;
                }
            }
            row += 1;
        }
        contacts
    }

    /// A method that knows nothing of the ground either says nothing by not knowing what stands on it.
    fn is_recognised(&self, row: usize) -> bool {
        self.pixels.levels[0].pixels().get(self.indices[row]).is_some_and(|&level| level >= RECOGNISED)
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
        let around = self.indices.get(outside..=inside).filter(|around| !around.contains(&usize::MAX));
        if around.is_none() || foot < self.fan.first_fine_row {
            return foot;
        }
        let colour = |row: usize| Vector3::from(image[self.indices[row]].map(f32::from));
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
