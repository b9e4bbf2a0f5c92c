//! The rows of a file of poses, in TUM's layout or KITTI's, as people and spreadsheets save them.

use farfield_geometry::Pose;
use nalgebra::Isometry3;

use crate::transform::from_matrix;

const LAYOUTS: &str =
    "8 numbers (TUM's layout: seconds x y z qx qy qz qw) or 12 (KITTI's: a matrix of 3 x 4)";
const TUM_COLUMNS: usize = 8;
/// Beyond any map projection's coordinates.
const REACH_M: f64 = 1e8;

#[derive(Clone, Copy)]
pub struct Row {
    /// KITTI's layout has no times.
    pub seconds: Option<f64>,
    pub pose: Isometry3<f64>,
}

/// In order of time. There is at least one.
pub fn rows(file: &[u8]) -> Result<Vec<Row>, String> {
    let (mut rows, mut named, mut width) = (Vec::new(), None, None);
    for (line, number) in lines(file).iter().zip(1..) {
        let cells = cells(line.split('#').next().unwrap_or_default(), TUM_COLUMNS);
        let numbers = cells.iter().filter(|cell| value(cell).is_ok()).count();
        if rows.is_empty() && (numbers < 4 || 2 * numbers <= cells.len()) {
            named = named_columns(line).or(named);
        } else if !cells.is_empty() {
            let first = *width.get_or_insert(cells.len());
            let row = match cells.len() {
                found if found == first => row(&cells, named),
                found => Err(format!("expected {first} numbers like the first row, but found {found}")),
            };
            rows.push(row.map_err(|problem| format!("line {number}: {problem}"))?);
        }
    }
    if rows.is_empty() {
        return Err(format!("holds no poses: expected rows of {LAYOUTS}"));
    }
    rows.sort_by(|a, b| a.seconds.unwrap_or(0.0).total_cmp(&b.seconds.unwrap_or(0.0)));
    Ok(rows)
}

/// Whatever their endings and the file's byte order mark.
pub fn lines(file: &[u8]) -> Vec<String> {
    encoding_rs::UTF_8.decode(file).0.replace("\r\n", "\n").split(['\n', '\r']).map(String::from).collect()
}

/// A comma separates cells, unless something else already parts the line into `columns`: then it is a decimal mark.
pub fn cells(line: &str, columns: usize) -> Vec<&str> {
    let split = |also: &[char]| -> Vec<&str> {
        let parts = line.split(|c: char| c.is_whitespace() || ";|\"".contains(c) || also.contains(&c));
        parts.filter(|part| !part.is_empty()).collect()
    };
    let parts = split(&[]);
    let commas_separate =
        parts.len() < columns || parts.iter().any(|part| part.starts_with(',') || part.ends_with(','));
    if !commas_separate {
        return parts;
    }
    // Within quotes, a comma is the cell's own.
    let quoted = parts.len() > 1 && line.contains('"');
    if quoted { quoted_cells(line) } else { split(&[',']) }
}

fn quoted_cells(line: &str) -> Vec<&str> {
    let mut is_inside = false;
    let parts = line.split(|c: char| {
        is_inside ^= c == '"';
        c == ',' && !is_inside
    });
    parts.map(|part| part.trim().trim_matches('"')).filter(|part| !part.is_empty()).collect()
}

pub fn value(cell: &str) -> Result<f64, String> {
    let parsed = cell.replace(',', ".").parse().ok().filter(|value: &f64| value.is_finite());
    parsed.ok_or_else(|| format!("expected a number, but found {cell:?}"))
}

/// Where a heading puts TUM's eight columns, if it names them all, and how many columns it has.
fn named_columns(line: &str) -> Option<([usize; 8], usize)> {
    let letters = |cell: &&str| cell.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
    let names: Vec<String> =
        cells(line.trim_start_matches(['#', '%', ' ']), TUM_COLUMNS).iter().map(letters).collect();
    let place = |axis: &str| {
        let spellings = [axis.to_owned(), format!("t{axis}"), format!("p{axis}"), format!("{axis}m")];
        names.iter().position(|name| spellings.contains(name))
    };
    let time = names
        .iter()
        .position(|name| name == "t" || ["time", "stamp", "sec"].iter().any(|word| name.contains(word)));
    let places = [time].into_iter().chain(["x", "y", "z", "qx", "qy", "qz", "qw"].map(place));
    Some((places.collect::<Option<Vec<_>>>()?.try_into().ok()?, names.len()))
}

fn row(cells: &[&str], named: Option<([usize; 8], usize)>) -> Result<Row, String> {
    let values: Result<Vec<f64>, _> = match named {
        Some((places, count)) if count == cells.len() => {
            places.iter().map(|&place| value(cells[place])).collect()
        }
        Some((places, count)) if !places.is_sorted() => {
            return Err(format!("expected the heading's {count} columns, but found {}", cells.len()));
        }
        _ => cells.iter().map(|cell| value(cell)).collect(),
    };
    let (seconds, pose) = match values?[..] {
        [time, x_m, y_m, z_m, qx, qy, qz, qw] => {
            (Some(seconds(time)), Pose { x_m, y_m, z_m, qx, qy, qz, qw })
        }
        ref matrix if matches!(matrix.len(), 12 | 16) => (None, from_matrix(matrix)?.into()),
        ref other => return Err(format!("expected {LAYOUTS}, but found {}", other.len())),
    };
    pose.check(REACH_M).map_err(|fault| fault.to_string())?;
    Ok(Row { seconds, pose: pose.isometry() })
}

/// A time too large to be seconds is milli-, micro- or nanoseconds since 1970.
pub fn seconds(time: f64) -> f64 {
    [1e9, 1e6, 1e3].into_iter().find(|&unit| time > 1e8 * unit).map_or(time, |unit| time / unit)
}
