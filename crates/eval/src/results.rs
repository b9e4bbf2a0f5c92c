//! Means and spreads over the runs.

use serde::Serialize;

use crate::plan::Entry;
use crate::reliability::{Bin, Reliability};
use crate::replay::{Replayed, Scores};
use crate::tally::Tally;
use crate::{Plan, Suite, Visit};

/// The `drive` of rows that are the mean over the drives. No folder has this name.
pub const OVERALL: &str = "all/mean";

pub struct Results {
    pub(crate) plan: Plan,
    pub(crate) entries: Vec<Entry>,
    pub(crate) drives: Vec<Replayed>,
}

/// Figures are percentages. Each `_sd` is the standard deviation over the runs, if there were several.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub drive: String,
    pub visit: Visit,
    pub suite: Suite,
    pub method: String,
    pub runs: usize,
    pub far_error: Option<f64>,
    pub far_error_sd: Option<f64>,
    pub obstacles_called_ground: Option<f64>,
    pub obstacles_called_ground_sd: Option<f64>,
    pub coverage: Option<f64>,
    pub coverage_sd: Option<f64>,
    pub accuracy: Option<f64>,
    pub accuracy_sd: Option<f64>,
    pub continuous_accuracy: Option<f64>,
    pub continuous_accuracy_sd: Option<f64>,
    pub ms_per_frame: Option<f64>,
    pub ms_per_frame_sd: Option<f64>,
    pub calibration_error: Option<f64>,
    pub calibration_error_sd: Option<f64>,
    pub ground_not_called_ground: Option<f64>,
    /// The reliability diagram. A CSV file has no place for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reliability: Vec<Bin>,
}

impl Row {
    /// The headings of [`Row::cells`].
    pub const HEADINGS: [&str; 8] = [
        "Method",
        "Far-field error %",
        "Obstacles called ground %",
        "Coverage %",
        "Accuracy %",
        "Continuous %",
        "ms a frame",
        "Calibration error %",
    ];

    pub fn cells(&self) -> [String; 8] {
        [
            self.method.clone(),
            figure(self.far_error, self.far_error_sd),
            figure(self.obstacles_called_ground, self.obstacles_called_ground_sd),
            figure(self.coverage, None),
            figure(self.accuracy, self.accuracy_sd),
            figure(self.continuous_accuracy, self.continuous_accuracy_sd),
            figure(self.ms_per_frame, None),
            figure(self.calibration_error, None),
        ]
    }
}

pub(crate) fn figure(mean: Option<f64>, sd: Option<f64>) -> String {
    match (mean, sd) {
        (None, _) => "-".into(),
        (Some(mean), None) => format!("{mean:.1}"),
        (Some(mean), Some(sd)) => format!("{mean:.1} ± {sd:.1}"),
    }
}

impl Results {
    /// For each visit: the [`OVERALL`] rows, then each drive's.
    pub fn rows(&self) -> Vec<Row> {
        let scopes = || [None].into_iter().chain((0..self.drives.len()).map(Some));
        let each = self.visits().flat_map(|visit| scopes().map(move |drive| (visit, drive)));
        each.flat_map(|(visit, drive)| {
            (0..self.entries.len()).map(move |entry| self.row(visit, drive, entry))
        })
        .collect()
    }

    pub fn csv(&self) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for mut row in self.rows() {
            row.reliability.clear();
            row.drive = farfield_files::printable(&row.drive);
            // A spreadsheet would run such a folder's name as a formula.
            if row.drive.starts_with(['=', '+', '-', '@']) {
                row.drive.insert(0, '\'');
            }
            writer.serialize(row).expect("rows are flat, and a Vec takes any write");
        }
        writer.into_inner().expect("a Vec takes any write")
    }

    pub(crate) fn visits(&self) -> impl Iterator<Item = Visit> + use<'_> {
        [Visit::First, Visit::Second].into_iter().filter(|visit| self.plan.visits.contains(visit))
    }

    /// The entry that the report leads with.
    pub(crate) fn leader(&self) -> usize {
        self.drives[0].visits[0].worst.shown[0]
    }

    pub(crate) fn scores(&self, visit: Visit, drive: usize) -> &Scores {
        self.drives[drive].visits.iter().find(|scores| scores.visit == visit).expect("a visit of the plan")
    }

    /// With no `drive`, every drive counts the same, as in the paper's Table II.
    pub(crate) fn row(&self, visit: Visit, drive: Option<usize>, entry: usize) -> Row {
        let drives = drive.map_or(0..self.drives.len(), |drive| drive..drive + 1);
        let tallies: Vec<&Vec<Tally>> =
            drives.map(|drive| &self.scores(visit, drive).by_run[entry]).collect();
        let runs = tallies.first().map_or(0, |runs| runs.len());
        let spread = |metric: fn(&Tally) -> Option<f64>| {
            let in_run =
                |run: usize| mean(&tallies.iter().filter_map(|runs| metric(&runs[run])).collect::<Vec<_>>());
            let values: Vec<f64> = (0..runs).filter_map(in_run).collect();
            let sd = |mean: f64| {
                (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64)
                    .sqrt()
            };
            [mean(&values), mean(&values).filter(|_| values.len() > 1).map(sd)]
                .map(|value| value.map(|value| (value * 1e3).round() / 1e3))
        };
        let [far_error, far_error_sd] = spread(Tally::far_error);
        let [obstacles_called_ground, obstacles_called_ground_sd] = spread(Tally::obstacles_called_ground);
        let [coverage, coverage_sd] = spread(Tally::coverage);
        let [accuracy, accuracy_sd] = spread(Tally::accuracy);
        let [continuous_accuracy, continuous_accuracy_sd] = spread(Tally::continuous_accuracy);
        let [ms_per_frame, ms_per_frame_sd] = spread(Tally::ms_per_frame);
        let [calibration_error, calibration_error_sd] = spread(|tally| tally.reliability.calibration_error());
        let reliability = Reliability::mean(tallies.iter().copied().flatten().map(|tally| tally.reliability));
        Row {
            drive: drive.map_or(OVERALL, |drive| &self.drives[drive].name).to_owned(),
            visit,
            suite: self.entries[entry].suite,
            method: self.entries[entry].name.clone(),
            runs,
            far_error,
            far_error_sd,
            obstacles_called_ground,
            obstacles_called_ground_sd,
            coverage,
            coverage_sd,
            accuracy,
            accuracy_sd,
            continuous_accuracy,
            continuous_accuracy_sd,
            ms_per_frame,
            ms_per_frame_sd,
            calibration_error,
            calibration_error_sd,
            ground_not_called_ground: spread(Tally::ground_not_called_ground)[0],
            reliability: reliability.bins(),
        }
    }
}

pub(crate) fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}
