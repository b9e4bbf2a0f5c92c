use super::{CostMap, Course, Outcome, Place, Run, footprints};
use crate::Rig;

const CELL_M: f32 = 0.25;

/// The eye that others are measured against. It is never wrong and never forgets, and sees across
/// the camera's view as far as its range or the first obstacle. Hills hide nothing from it.
#[derive(Clone, Debug)]
pub struct PerfectSight<'a> {
    course: &'a Course,
    range_m: f32,
    map: CostMap,
}

impl<'a> PerfectSight<'a> {
    pub fn new(course: &'a Course, range_m: f32) -> Self {
        Self { course, range_m, map: CostMap::unknown(CELL_M) }
    }

    /// Adds what `rig` sees to the map.
    pub fn look(&mut self, rig: &Rig) -> &CostMap {
        let eye = self.course.world.pose(rig) * rig.robot_from_camera();
        let from: Place = eye.translation.vector.xy().cast();
        let obstacles: Vec<(Place, f32)> = footprints(&self.course.world).collect();
        let mut is_seen = vec![false; obstacles.len()];
        let half_view_rad = (rig.width as f32 / 2.0).atan2(rig.focal_px);
        // At full range, neighbouring rays are a cell apart.
        let rays = (half_view_rad * self.range_m / CELL_M).ceil() as i32;
        for ray in -rays..=rays {
            let off_axis_rad = half_view_rad * ray as f32 / rays as f32;
            let (sin, cos) = ((rig.heading_deg + rig.yaw_deg).to_radians() + off_axis_rad).sin_cos();
            let direction = Place::new(cos, sin);
            let struck = obstacles.iter().enumerate().filter_map(|(index, &(centre, radius_m))| {
                let (along_m, aside_m) = (direction.dot(&(centre - from)), direction.perp(&(centre - from)));
                (along_m > 0.0 && aside_m.abs() < radius_m)
                    .then(|| (index, along_m - (radius_m * radius_m - aside_m * aside_m).sqrt()))
            });
            let first = struck.filter(|&(_, at_m)| at_m <= self.range_m).min_by(|a, b| a.1.total_cmp(&b.1));
            if let Some((index, _)) = first {
                is_seen[index] = true;
            }
            let clear_m = first.map_or(self.range_m, |(_, at_m)| at_m);
            for cell in 0..(clear_m / CELL_M) as usize {
                if let Some(index) = self.map.index(from + direction * (cell as f32 * CELL_M)) {
                    self.map.cells[index] = self.map.cells[index].max(CostMap::FREE);
                }
            }
        }
        for ((centre, radius_m), _) in obstacles.into_iter().zip(is_seen).filter(|&(_, is_seen)| is_seen) {
            for index in self.map.disc(centre, radius_m) {
                if (self.map.centre(index) - from).norm() <= self.range_m {
                    self.map.cells[index] = CostMap::LETHAL;
                }
            }
        }
        &self.map
    }
}

impl Course {
    /// A whole run with [`PerfectSight`]. A range of 60 m stands for perfect sight, and 10 m for range alone.
    pub fn drive_by_sight(&self, range_m: f32) -> Outcome {
        self.run().by_sight(range_m)
    }
}

impl Run<'_> {
    /// The rest of this run, with [`PerfectSight`].
    pub fn by_sight(mut self, range_m: f32) -> Outcome {
        let mut eye = PerfectSight::new(self.course, range_m);
        while !self.is_over() {
            self.step(eye.look(&self.rig()));
        }
        self.outcome().clone()
    }
}
