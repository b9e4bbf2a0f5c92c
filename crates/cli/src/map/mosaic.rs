//! A whole drive's map, pieced together from the rolling ones that its frames bring back.

use std::ops::Range;

use farfield_raster::Raster;

use super::{Map, UNKNOWN};

pub struct Mosaic {
    whole: Map,
    /// The last map, and the cell of the whole at its corner.
    last: Option<(Map, [i64; 2])>,
    /// The track did not fit, so only its end is kept.
    pub is_cut_short: bool,
}

impl Mosaic {
    /// 2 km of the default cells, and at most 64 MiB.
    pub const MAX_SIDE: usize = 8192;

    /// Blank, with room for a map like `first` at each place of the track.
    pub fn along(track_m: &[[f64; 2]], first: &Map) -> Self {
        let Map { resolution_m, origin_m, .. } = *first;
        let margin = first.cells.width().max(first.cells.height()) as i64 / 2 + 1;
        let mut is_cut_short = false;
        let spans = [0, 1].map(|axis| {
            let cells =
                || track_m.iter().map(|place_m| ((place_m[axis] - origin_m[axis]) / resolution_m) as i64);
            let [least, most, last] =
                [cells().min(), cells().max(), cells().next_back()].map(Option::unwrap_or_default);
            let (start, end, side) = (least - margin, most + margin, Self::MAX_SIDE as i64);
            is_cut_short |= end - start > side;
            let start = (last - side / 2).min(end - side).max(start);
            start..end.min(start + side)
        });
        let [width, height] = spans.each_ref().map(|span| (span.end - span.start) as usize);
        let origin_m = [0, 1].map(|axis| origin_m[axis] + spans[axis].start as f64 * resolution_m);
        let whole = Map { cells: Raster::filled(width, height, UNKNOWN), resolution_m, origin_m };
        Self { whole, last: None, is_cut_short }
    }

    /// What a map knows replaces what was known. What the last map knew and this one does not has been
    /// withdrawn, unless this one `is_new`. What has merely rolled out of the map stays.
    pub fn add(&mut self, map: Map, is_new: bool) {
        let Map { cells, resolution_m, origin_m } = &mut self.whole;
        let corner =
            [0, 1].map(|axis| ((map.origin_m[axis] - origin_m[axis]) / *resolution_m).round() as i64);
        let (whole, size) = (area([0; 2], cells.size()), map.cells.size());
        if let Some((last, last_corner)) = self.last.take().filter(|_| !is_new) {
            paste(cells, &last.cells, last_corner, [&whole, &area(corner, size)], |_| UNKNOWN);
        }
        paste(cells, &map.cells, corner, [&whole; 2], |cost| cost);
        self.last = Some((map, corner));
    }

    /// Cropped to what is known.
    pub fn finish(self) -> Map {
        let Map { cells, resolution_m, origin_m } = &self.whole;
        let is_known = |cost: &i8| *cost != UNKNOWN;
        let rows = (0..cells.height()).filter_map(|y| {
            Some([cells.row(y).iter().position(is_known)?, y, cells.row(y).iter().rposition(is_known)?, y])
        });
        let widen = |a: [usize; 4], b: [usize; 4]| [a[0].min(b[0]), a[1], a[2].max(b[2]), b[3]];
        let Some([left, bottom, right, top]) = rows.reduce(widen) else { return self.whole };
        Map {
            cells: Raster::from_fn(right + 1 - left, top + 1 - bottom, |x, y| cells.at(left + x, bottom + y)),
            resolution_m: *resolution_m,
            origin_m: [origin_m[0] + left as f64 * resolution_m, origin_m[1] + bottom as f64 * resolution_m],
        }
    }
}

/// Columns and rows of the whole.
type Area = [Range<i64>; 2];

fn area([x, y]: [i64; 2], (width, height): (usize, usize)) -> Area {
    [x..x + width as i64, y..y + height as i64]
}

/// Writes `value` of each known cell of `part` that lies in both `limits`.
fn paste(
    whole: &mut Raster<i8>,
    part: &Raster<i8>,
    corner: [i64; 2],
    limits: [&Area; 2],
    value: impl Fn(i8) -> i8,
) {
    let own = area(corner, part.size());
    let [columns, rows] = [0, 1].map(|axis| {
        limits.iter().fold(own[axis].clone(), |span, limit| {
            span.start.max(limit[axis].start)..span.end.min(limit[axis].end)
        })
    });
    let width = whole.width();
    for y in rows.filter(|_| !columns.is_empty()) {
        let from = &part.row((y - corner[1]) as usize)[(columns.start - corner[0]) as usize..];
        let to = &mut whole.pixels_mut()[y as usize * width..][columns.start as usize..columns.end as usize];
        for (cell, &cost) in to.iter_mut().zip(from) {
            *cell = if cost == UNKNOWN { *cell } else { value(cost) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strip(x_m: f64, cells: [i8; 4]) -> Map {
        Map { cells: Raster::new(4, 1, cells.to_vec()), resolution_m: 1.0, origin_m: [x_m, 0.0] }
    }

    #[test]
    fn what_rolls_away_stays_and_what_is_withdrawn_goes() {
        let mut mosaic = Mosaic::along(&[[2.0, 0.5], [4.0, 0.5]], &strip(0.0, [0; 4]));
        mosaic.add(strip(0.0, [100, 0, 50, 60]), true);
        mosaic.add(strip(2.0, [-1, 0, 7, -1]), false);
        mosaic.add(strip(0.0, [-1, -1, -1, 0]), false);
        mosaic.add(strip(2.0, [-1; 4]), true);
        let map = mosaic.finish();
        assert_eq!((map.cells.pixels(), map.origin_m), (&[100, 0, -1, 0, 7][..], [0.0, 0.0]));
    }

    #[test]
    fn of_too_long_a_drive_the_end_is_kept() {
        let mut mosaic = Mosaic::along(&[[2.0, 0.5], [-1e6, 0.5]], &strip(0.0, [0; 4]));
        mosaic.add(strip(0.0, [100; 4]), true);
        mosaic.add(strip(-1e6 - 2.0, [0; 4]), false);
        assert!(mosaic.is_cut_short && mosaic.whole.cells.width() == Mosaic::MAX_SIDE);
        assert_eq!(mosaic.finish().cells.pixels(), [0; 4]);
    }
}
