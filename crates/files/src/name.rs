//! What a file's name says about its frame: its place in the order, and when it was taken.

use std::path::Path;
use std::time::Duration;

/// A file's stem without case or padding, so that `Frame_007.JPG` equals `frame_7.png`.
/// Numbers are ordered by value: `2` before `10`, and `1.125` before `1.5`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameName(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Number(Number),
    Text(String),
}

/// Kept as digits, so that no number is too long. The fields are in the order that they compare in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Number {
    whole_digits: usize,
    whole: String,
    fraction: Option<String>,
}

/// When a frame was taken. Two stamps can be compared if the other numbers in their names agree.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    other_numbers: Vec<Number>,
    time: Duration,
}

impl FrameName {
    pub fn of(path: &Path) -> Self {
        let stem: Vec<char> =
            path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().chars().collect();
        let runs: Vec<String> =
            stem.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter).collect();
        let (mut parts, mut at) = (Vec::new(), 0);
        while let Some(run) = runs.get(at) {
            let fraction = starts_decimal(&runs, at).then(|| runs[at + 2].clone());
            at += if fraction.is_some() { 3 } else { 1 };
            let whole = run.trim_start_matches('0').to_owned();
            parts.push(match is_number(run) {
                true => Part::Number(Number { whole_digits: whole.len(), whole, fraction }),
                false => Part::Text(run.clone()),
            });
        }
        Self(parts)
    }

    /// The first number that reads as a time. A frame counter is none, or neighbours would be paired.
    pub fn stamp(&self) -> Option<Stamp> {
        let number = |part: &Part| if let Part::Number(number) = part { Some(number.clone()) } else { None };
        let mut other_numbers: Vec<Number> = self.0.iter().filter_map(number).collect();
        let at = other_numbers.iter().position(|number| number.time().is_some())?;
        let time = other_numbers.remove(at).time()?;
        Some(Stamp { other_numbers, time })
    }
}

impl Number {
    /// Seconds with a fraction, or whole milli-, micro- or nanoseconds since 1970.
    fn time(&self) -> Option<Duration> {
        let whole: u64 = format!("0{}", self.whole).parse().ok()?;
        match (&self.fraction, self.whole_digits) {
            (Some(fraction), _) => Some(Duration::new(whole, format!("{fraction:0<9.9}").parse().ok()?)),
            (None, 13) => Some(Duration::from_millis(whole)),
            (None, 16) => Some(Duration::from_micros(whole)),
            (None, 19) => Some(Duration::from_nanos(whole)),
            (None, _) => None,
        }
    }
}

impl Stamp {
    pub fn seconds(&self) -> f64 {
        self.time.as_secs_f64()
    }

    pub fn gap_to(&self, other: &Self) -> Option<Duration> {
        (self.other_numbers == other.other_numbers).then(|| self.time.abs_diff(other.time))
    }
}

fn is_number(run: &str) -> bool {
    run.starts_with(|c: char| c.is_ascii_digit())
}

/// `1.10` is a decimal, but not within the date `2024.1.10`, nor after a camera's number in `cam1.10`.
fn starts_decimal(runs: &[String], at: usize) -> bool {
    let point_after = |at: usize| runs.get(at + 2).is_some() && runs[at + 1] == ".";
    let in_chain = point_after(at + 2) || (at >= 2 && point_after(at - 2));
    let ends_a_word = at >= 1 && runs[at - 1].ends_with(char::is_alphabetic) && runs[at].len() <= 2;
    point_after(at) && !in_chain && !ends_a_word
}
