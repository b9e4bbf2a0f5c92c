//! A tile's marks that have only ever been seen off the ground, such as a gate's bar or a branch.

use std::collections::BTreeMap;

use farfield_geometry::Mark;

use super::tile::Layer;

/// A sparse LiDAR's lowest reading on something that stands on the ground may be nearly this high.
const HANGING_M: f32 = 0.4;
/// A bar right above one of a LiDAR's rings lifts the ground's surface, and so seems half as high in that frame.
/// So only a reading below this shows that it stands.
const STANDING_M: f32 = HANGING_M / 2.0;
/// Nor does such a frame count as further from the mean than this.
const MOST_RESIDUAL_M: f32 = 0.1;

#[derive(Default)]
pub struct Overhangs(BTreeMap<usize, Overhang>);

struct Overhang {
    /// The means, over the frames that showed it, of its cell's lowest and highest reading.
    heights_m: [f32; 2],
    frames: f32,
}

impl Overhangs {
    /// `sightings` are the tile's, from before these marks.
    pub fn update(&mut self, marks: &[(usize, Mark)], sightings: &Layer<u8>) {
        self.0.retain(|&cell, _| sightings[cell] > 0);
        let mut seen = BTreeMap::new();
        for &(cell, Mark { heights_m, .. }) in marks {
            if sightings[cell] == 0 || self.0.contains_key(&cell) {
                let [low_m, high_m] = seen.entry(cell).or_insert(heights_m);
                (*low_m, *high_m) = (heights_m[0].min(*low_m), heights_m[1].max(*high_m));
            }
        }
        for (cell, heights_m) in seen {
            if heights_m[0] < STANDING_M {
                self.0.remove(&cell);
            } else if let Some(held) = self.0.get_mut(&cell) {
                held.frames += 1.0;
                for (mean_m, height_m) in held.heights_m.iter_mut().zip(heights_m) {
                    *mean_m += (height_m - *mean_m).clamp(-MOST_RESIDUAL_M, MOST_RESIDUAL_M) / held.frames;
                }
            } else if heights_m[0] >= HANGING_M {
                self.0.insert(cell, Overhang { heights_m, frames: 1.0 });
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, [f32; 2])> {
        self.0.iter().map(|(&cell, overhang)| (cell, overhang.heights_m))
    }
}
