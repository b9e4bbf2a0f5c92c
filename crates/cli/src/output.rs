use std::fmt::Display;
use std::io::Write;

use farfield_files::printable;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

/// Results go to standard output, as text or JSON. Progress and errors go to standard error.
/// Names come from files and from other robots, so everything is made [`printable`] on its way out.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

/// Standard output was closed, as by `head`. There is nobody left to tell.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ReaderLeft;

impl Output {
    pub fn print(self, value: &impl Serialize, text: impl Display) -> anyhow::Result<()> {
        if self.json { line(serde_json::to_string(value)?) } else { line(text) }
    }

    /// One JSON object for each value, or aligned columns under `header`.
    pub fn table<T: Serialize, const N: usize>(
        self,
        values: &[T],
        header: [&str; N],
        cells: impl Fn(&T) -> [String; N],
    ) -> anyhow::Result<()> {
        if self.json {
            return values.iter().try_for_each(|value| self.print(value, ""));
        }
        let body = values.iter().map(|value| cells(value).map(printable));
        let rows: Vec<_> = [header.map(String::from)].into_iter().chain(body).collect();
        let widths: [_; N] =
            std::array::from_fn(|c| rows.iter().fold(0, |w, row| row[c].chars().count().max(w)));
        rows.iter().try_for_each(|row| {
            let padded: String =
                row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            line(padded.trim_end())
        })
    }
}

pub fn line(text: impl Display) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{}", printable_lines(text)) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        written => Ok(written?),
    }
}

/// A line for standard error. If that is closed, there is nobody to tell.
pub fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable_lines(text));
}

fn printable_lines(text: impl Display) -> String {
    text.to_string().split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

pub fn progress(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len}, {eta} left").expect("a fixed template");
    ProgressBar::new(steps as u64).with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
}
