//! How the ground felt at each of a drive's frames, from a file beside its poses.

use std::path::{Path, PathBuf};

use super::table::{cells, lines, seconds, value};

/// A frame takes the nearest report within this time.
const NEAREST_S: f64 = 0.5;

/// A time in seconds, and a difficulty.
type Row = (Option<f64>, Option<f32>);

/// The file that goes with a file of poses, if there is one.
pub fn beside(poses: &Path) -> Option<PathBuf> {
    ["difficulty.txt", "difficulty.csv"]
        .into_iter()
        .map(|name| poses.with_file_name(name))
        .find(|path| path.exists())
}

/// One for each frame. A row is a difficulty, perhaps after its time, and `nan` says that none is known.
///
/// Rows are paired with frames by time if both have one, and otherwise in order.
pub fn of_frames(file: &[u8], frames_s: &[Option<f64>]) -> Result<Vec<Option<f32>>, String> {
    let rows = rows(file)?;
    let timed: Option<Vec<_>> = rows.iter().map(|&(at_s, felt)| Some((at_s?, felt))).collect();
    match timed.filter(|_| frames_s.iter().any(Option::is_some)) {
        Some(mut timed) => {
            timed.sort_by(|a, b| a.0.total_cmp(&b.0));
            let nearest = |&frame_s: &Option<f64>| {
                let frame_s = frame_s?;
                let next = timed.partition_point(|row| row.0 < frame_s);
                let around = timed.iter().skip(next.saturating_sub(1)).take(2);
                let off = around.map(|&(at_s, felt)| ((at_s - frame_s).abs(), felt));
                off.filter(|row| row.0 <= NEAREST_S).min_by(|a, b| a.0.total_cmp(&b.0))
            };
            let paired = Vec::from_iter(frames_s.iter().map(nearest));
            match paired.iter().any(Option::is_some) {
                true => Ok(paired.into_iter().map(|row| row?.1).collect()),
                false => Err(format!("none of its {} rows is within {NEAREST_S} s of a frame", rows.len())),
            }
        }
        None if rows.len() == frames_s.len() => Ok(rows.into_iter().map(|(_, felt)| felt).collect()),
        None => Err(format!(
            "holds {} rows for {} frames: give one for each, or else times in this file and in the poses",
            rows.len(),
            frames_s.len()
        )),
    }
}

fn rows(file: &[u8]) -> Result<Vec<Row>, String> {
    let mut rows: Vec<Row> = Vec::new();
    for (line, number) in lines(file).iter().zip(1..) {
        let cells = cells(line.split('#').next().unwrap_or_default(), 2);
        let is_number = |cell: &str| cell.replace(',', ".").parse::<f64>().is_ok();
        if cells.first().is_none_or(|first| rows.is_empty() && !is_number(first)) {
            continue;
        }
        let row = row(&cells).and_then(|row| match (rows.last().map(|last| last.0), row.0) {
            (Some(last), at_s) if last.is_some() != at_s.is_some() => {
                Err("expected a time in every row or in none".into())
            }
            // One column with decimal commas would otherwise pass for times of 0 and 1.
            (Some(Some(last)), Some(at_s)) if last == at_s => {
                Err(format!("the time {at_s} comes twice; if that comma is a decimal mark, write a point"))
            }
            _ => Ok(row),
        });
        rows.push(row.map_err(|problem| format!("line {number}: {problem}"))?);
    }
    Ok(rows)
}

fn row(cells: &[&str]) -> Result<Row, String> {
    let (at_s, felt) = match *cells {
        [felt] => (None, felt),
        [time, felt] => (Some(seconds(value(time)?)), felt),
        _ => {
            return Err(format!(
                "expected a difficulty, perhaps after its time, but found {} values",
                cells.len()
            ));
        }
    };
    if felt.eq_ignore_ascii_case("nan") {
        return Ok((at_s, None));
    }
    match value(felt)? {
        felt @ 0.0..=1.0 => Ok((at_s, Some(felt as f32))),
        felt => Err(format!("difficulty: expected 0 to 1, but found {felt}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_meet_frames_by_time_or_in_order_and_faults_are_named() {
        let timed = [Some(1.0), Some(2.0), Some(3.0), None];
        let csv = b"time,difficulty\r\n2.1,NaN\r\n0.7,0.2\r\n1.1,0.9\r\n";
        assert_eq!(of_frames(csv, &timed), Ok(vec![Some(0.9), None, None, None]));
        assert_eq!(of_frames(b"# felt\n0\nnan\n1\n", &[None; 3]), Ok(vec![Some(0.0), None, Some(1.0)]));
        for file in ["Drive 3\nt;felt\n1,1;0,9\n;\n", "\"1,1\",\"0,9\"\n", "1.1\t0.9", "1.1, 0.9"] {
            assert_eq!(of_frames(file.as_bytes(), &timed[..1]), Ok(vec![Some(0.9)]), "{file}");
        }
        for (file, cause) in [
            ("0\n1.5\n", "line 2: difficulty: expected 0 to 1"),
            ("0\nmud\n", "line 2: expected a number"),
            ("1 2 3\n", "3 values"),
            ("0\n1\n", "2 rows for 4 frames"),
            ("0,1\n0,0\n", "line 2: the time 0 comes twice"),
            ("1 0.5\n1\n", "line 2: expected a time in every row"),
            ("70 1\n", "within 0.5 s"),
        ] {
            let refusal = of_frames(file.as_bytes(), &timed).unwrap_err();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
