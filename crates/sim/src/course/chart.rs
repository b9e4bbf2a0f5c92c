use farfield_raster::{Raster, Rgb};

use super::{Course, Place};
use crate::Material;

const GRASS: [f32; 3] = [196.0, 214.0, 168.0];
const HEDGE: Rgb = [44, 88, 48];
const BALE: Rgb = [206, 156, 48];
const MUD: Rgb = [124, 92, 66];
const TALL_GRASS: Rgb = [150, 170, 84];
const INK: Rgb = [30, 30, 30];
const PAPER: Rgb = [255; 3];

/// A course from above, with x to the right and y up. The start is a ring and the goal is a target.
#[derive(Clone, Debug)]
pub struct Chart {
    pub image: Raster<'static, Rgb>,
    px_per_m: f32,
}

impl Course {
    /// All of [`Self::BOUNDS_M`], with higher ground lighter.
    pub fn chart(&self, px_per_m: f32) -> Chart {
        let ([least, most], relief) = (Self::BOUNDS_M, &self.world.relief);
        let [width, height] = [0, 1].map(|axis| ((most[axis] - least[axis]) * px_per_m).ceil() as usize);
        let start_height_m = relief.height_m(self.start_m[0], self.start_m[1]);
        let image = Raster::from_fn(width, height, |x, y| {
            let [x_m, y_m] = [least[0] + x as f32 / px_per_m, most[1] - y as f32 / px_per_m];
            match self.world.underfoot([x_m, y_m]) {
                Material::Mud => MUD,
                Material::TallGrass => TALL_GRASS,
                _ => {
                    let rise_m = relief.height_m(x_m, y_m) - start_height_m;
                    GRASS.map(|level| (level + 12.0 * rise_m) as u8)
                }
            }
        });
        let mut chart = Chart { image, px_per_m };
        for thing in self.world.things.iter().filter(|thing| !thing.gives_way()) {
            let colour = if thing.material == Material::Bale { BALE } else { HEDGE };
            chart.dot(thing.centre.xy().into(), thing.footprint_m(), colour);
        }
        for place_m in [self.start_m, self.goal_m] {
            chart.dot(place_m, 1.8, INK);
            chart.dot(place_m, 1.4, PAPER);
        }
        chart.dot(self.goal_m, 0.9, INK);
        chart
    }
}

impl Chart {
    /// Where a place is in the image. Pixel centres have whole coordinates.
    pub fn pixel(&self, [x_m, y_m]: [f32; 2]) -> [f32; 2] {
        let [least, most] = Course::BOUNDS_M;
        [x_m - least[0], most[1] - y_m].map(|metres| metres * self.px_per_m - 0.5)
    }

    pub fn track(&mut self, track: &[[f32; 2]], colour: Rgb) {
        for leg in track.windows(2) {
            self.stroke(leg[0], leg[1], 0.3, colour);
        }
    }

    pub fn dot(&mut self, place_m: [f32; 2], radius_m: f32, colour: Rgb) {
        self.stroke(place_m, place_m, radius_m, colour);
    }

    /// A line with round ends and soft edges.
    fn stroke(&mut self, from_m: [f32; 2], to_m: [f32; 2], radius_m: f32, colour: Rgb) {
        let [from, to] = [from_m, to_m].map(|place_m| Place::from(self.pixel(place_m)));
        let (reach, (width, height)) = (radius_m * self.px_per_m + 0.5, self.image.size());
        let (least, most) = (from.inf(&to).add_scalar(-reach), from.sup(&to).add_scalar(reach + 1.0));
        for y in least.y as usize..height.min(most.y as usize) {
            for x in least.x as usize..width.min(most.x as usize) {
                let (offset, line) = (Place::new(x as f32, y as f32) - from, to - from);
                let along = (offset.dot(&line) / line.norm_squared().max(1e-6)).clamp(0.0, 1.0);
                let cover = (reach - (offset - line * along).norm()).clamp(0.0, 1.0);
                for (level, ink) in self.image.pixels_mut()[y * width + x].iter_mut().zip(colour) {
                    *level = (f32::from(*level) * (1.0 - cover) + f32::from(ink) * cover).round() as u8;
                }
            }
        }
    }
}
