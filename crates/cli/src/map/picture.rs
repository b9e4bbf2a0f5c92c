//! A map from above, with x to the right and y up: its costs, robots' tracks, a scale and a legend.

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_9X15;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle, Rectangle};
use embedded_graphics::text::{Baseline, Text};
use farfield_raster::{Raster, Rgb, picture, span};

use super::{Map, UNKNOWN};

/// The longer side is brought as near to this as whole pixels to a cell allow, or shrunk to twice this.
const SIDE_PX: usize = 1000;
/// Room for the legend's longest line.
const LEAST_WIDTH_PX: usize = 600;
const LINE_PX: i32 = 26;
const MARGIN_PX: i32 = 12;
const PANEL: Rgb = [34, 37, 43];
const INK: Rgb888 = Rgb888::new(232, 234, 238);

pub struct Track<'a> {
    /// For the legend.
    pub name: &'a str,
    pub colour: Rgb,
    /// In the map's frame. A dot marks the last.
    pub places_m: &'a [[f64; 2]],
}

pub fn draw(map: &Map, tracks: &[Track]) -> Raster<'static, Rgb> {
    let longer = map.cells.width().max(map.cells.height());
    let px_per_cell =
        (SIDE_PX as f64 / longer as f64).round().max(1.0).min(2.0 * SIDE_PX as f64 / longer as f64);
    let costs = colours(&scaled(&map.cells, px_per_cell));
    let (width, px_per_m) = (costs.width().max(LEAST_WIDTH_PX), px_per_cell / map.resolution_m);
    let (left, top) = ((width - costs.width()) / 2, costs.height() as i32 + MARGIN_PX);
    let height = top + LINE_PX * (2 + tracks.len() as i32);
    let mut canvas = Canvas(Raster::from_fn(width, height as usize, |x, y| {
        let is_map = (left..left + costs.width()).contains(&x) && y < costs.height();
        if is_map { costs.at(x - left, y) } else { PANEL }
    }));

    let frame =
        Rectangle::new(Point::new(left as i32, 0), Size::new(costs.width() as u32, costs.height() as u32));
    for (track, line) in tracks.iter().zip(2..) {
        let pixel = |place_m: &[f64; 2]| {
            // Clamped, since the part of a track that is far outside the picture would overflow.
            let [x, y] =
                [0, 1].map(|axis| ((place_m[axis] - map.origin_m[axis]) * px_per_m).clamp(-1e4, 1e4) as i32);
            Point::new(left as i32 + x, costs.height() as i32 - 1 - y)
        };
        let mut points: Vec<Point> = track.places_m.iter().map(pixel).collect();
        points.dedup();
        stroke(&mut canvas.clipped(&frame), &points, track.colour);
        let at = Point::new(MARGIN_PX, top + line * LINE_PX);
        stroke(&mut canvas, &[at + Point::new(0, 7), at + Point::new(30, 7)], track.colour);
        canvas.label(track.name, at + Point::new(44, 0));
    }
    canvas.scale(Point::new(MARGIN_PX, top), px_per_m, map.resolution_m);
    canvas.legend(Point::new(MARGIN_PX, top + LINE_PX));
    canvas.0
}

/// A pixel takes the highest cost under it, so that shrinking loses no obstacle.
fn scaled(cells: &Raster<i8>, px_per_cell: f64) -> Raster<'static, i8> {
    let [width, height] =
        [cells.width(), cells.height()].map(|side| (side as f64 * px_per_cell).ceil() as usize);
    let columns: Vec<_> = (0..width).map(|x| span(x, width, cells.width())).collect();
    Raster::from_fn(width, height, |x, y| {
        let under = span(y, height, cells.height()).flat_map(|row| &cells.row(row)[columns[x].clone()]);
        under.fold(UNKNOWN, |most, &cost| most.max(cost))
    })
}

fn colours(cells: &Raster<i8>) -> Raster<'static, Rgb> {
    picture::cost_grid(cells.pixels(), cells.width()).turned(1)
}

fn stroke(
    target: &mut impl DrawTarget<Color = Rgb888, Error = Infallible>,
    points: &[Point],
    [r, g, b]: Rgb,
) {
    let colour = Rgb888::new(r, g, b);
    for leg in points.windows(2) {
        let Ok(()) =
            Line::new(leg[0], leg[1]).into_styled(PrimitiveStyle::with_stroke(colour, 3)).draw(target);
    }
    if let Some(&end) = points.last() {
        let Ok(()) = Circle::with_center(end, 13).into_styled(PrimitiveStyle::with_fill(colour)).draw(target);
    }
}

struct Canvas(Raster<'static, Rgb>);

impl Canvas {
    /// Returns where the next thing on its line goes.
    fn label(&mut self, text: &str, at: Point) -> Point {
        let Ok(end) =
            Text::with_baseline(text, at, MonoTextStyle::new(&FONT_9X15, INK), Baseline::Top).draw(self);
        end + Point::new(20, 0)
    }

    /// The longest bar of 1, 2 or 5 times a power of ten that is at most 200 pixels.
    fn scale(&mut self, at: Point, px_per_m: f64, resolution_m: f64) {
        let most_m = 200.0 / px_per_m;
        let power = 10_f64.powf(most_m.log10().floor());
        let length_m = [5.0, 2.0]
            .into_iter()
            .map(|times| times * power)
            .find(|&length_m| length_m <= most_m)
            .unwrap_or(power);
        let length_px = (length_m * px_per_m).round() as i32;
        let Ok(()) =
            self.fill_solid(&Rectangle::new(at + Point::new(0, 5), Size::new(length_px as u32, 5)), INK);
        let at = self.label(&format!("{} m", length_m as f32), at + Point::new(length_px + 8, 0));
        self.label(&format!("x right, y up; {resolution_m} m cells"), at);
    }

    fn legend(&mut self, mut at: Point) {
        for (name, costs) in [
            ("free", 0..=0),
            ("cost 1 to 98", 1..=98),
            ("obstacle", 100..=100),
            ("unknown", UNKNOWN..=UNKNOWN),
        ] {
            let costs: Vec<i8> = costs.collect();
            let width = if costs.len() == 1 { 15 } else { 60 };
            let swatch = colours(&Raster::from_fn(width, 15, |x, _| costs[x * costs.len() / width]));
            let place = Rectangle::new(at, Size::new(width as u32, 15));
            let Ok(()) =
                self.fill_contiguous(&place, swatch.pixels().iter().map(|&[r, g, b]| Rgb888::new(r, g, b)));
            at = self.label(name, at + Point::new(width as i32 + 8, 0));
        }
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.0.width() as u32, self.0.height() as u32)
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let (frame, width) = (self.bounding_box(), self.0.width());
        for Pixel(at, colour) in pixels.into_iter().filter(|pixel| frame.contains(pixel.0)) {
            self.0.pixels_mut()[at.y as usize * width + at.x as usize] = [colour.r(), colour.g(), colour.b()];
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_obstacle_and_a_track_are_where_they_belong_at_any_size() {
        let red = colours(&Raster::filled(1, 1, 100)).at(0, 0);
        for (side, side_px) in [(100, 1000), (4000, 2000)] {
            let cells = Raster::from_fn(side, side / 2, |x, y| if (x, y) == (side - 1, 0) { 100 } else { 0 });
            let map = Map { cells, resolution_m: 100.0 / side as f64, origin_m: [500_000.0, -20.0] };
            let places_m = &[[0.0, 20.0], [500_010.0, 20.0]];
            let drawn = draw(&map, &[Track { name: "rover", colour: [1, 2, 3], places_m }]);
            assert_eq!(drawn.at(side_px - 1, side_px / 2 - 1), red);
            assert_eq!(drawn.at(side_px / 10, side_px / 10), [1, 2, 3]);
        }
    }
}
