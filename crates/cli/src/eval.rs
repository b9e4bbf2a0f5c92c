use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use farfield_eval::{
    Drive, Driving, DrivingRow, Eye, HindsightRow, OVERALL, Overrides, Plan, Report, Results, Row, Suite,
    Visit,
};
use farfield_server::{Flags, Settings};
use farfield_sim::Pricing;

use crate::inputs::SensorChoice;
use crate::output::{self, Output};
use crate::serve::EncoderChoice;

#[derive(clap::Args)]
pub struct Args {
    /// A drive (a folder with images/ in it), or a folder of drives. Without it, simulated drives
    dir: Option<PathBuf>,
    /// What to compare
    #[arg(long, value_delimiter = ',', default_value = "methods,paper", ignore_case = true)]
    compare: Vec<Compare>,
    /// The first visit starts from an empty memory; the second has a model of every frame
    #[arg(long, default_value = "both", ignore_case = true)]
    visit: Visits,
    /// Seeded runs to take the mean and spread of, or courses to drive. The paper uses 16
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..=256))]
    runs: u64,
    /// Where to write the HTML report
    #[arg(long, value_name = "FILE", default_value = "farfield-eval.html")]
    report: PathBuf,
    /// Also write the methods' figures on every drive here
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// A server's settings, for its k, encoder, methods and geometry
    #[arg(long, value_name = "FILE", env = "FARFIELD_CONFIG")]
    config: Option<PathBuf>,
    /// For driving: price and inflate cells as Nav2 would with this parameter file
    #[arg(long, value_name = "FILE")]
    nav2: Option<PathBuf>,
    #[command(flatten)]
    encoder: EncoderChoice,
    #[command(flatten)]
    files: Files,
}

#[derive(clap::Args)]
#[command(next_help_heading = "In place of each drive's own files")]
struct Files {
    /// The name of the folder that holds the truth [default: labels]
    #[arg(long, value_name = "NAME", requires = "dir")]
    labels: Option<PathBuf>,
    /// A TOML file that lists the labels' own `ground` and `obstacle` codes
    #[arg(long, value_name = "FILE", requires = "dir")]
    classes: Option<PathBuf>,
    /// The far field ends, and the near field starts, at this row
    #[arg(long, value_name = "ROW", requires = "dir")]
    near_top_row: Option<usize>,
    /// The far field starts at this row
    #[arg(long, value_name = "ROW", requires = "dir")]
    far_top_row: Option<usize>,
    /// Metres (depth) or pixels (disparity) for each unit of a sample
    #[arg(long, requires = "dir")]
    scale: Option<f32>,
    /// Which range to use, in drives that have several [default: the first that each has]
    #[arg(long, requires = "dir", ignore_case = true)]
    sensor: Option<SensorChoice>,
    /// Leave out the drives' poses
    #[arg(long, requires = "dir")]
    no_poses: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Compare {
    /// The server's three methods, a Gaussian SVM and the image row alone
    Methods,
    /// The paper's experiment: Best-K and Random-K for K from 1 to 80, and its two baselines
    Paper,
    /// The papers' other ways to select and combine, sparse models, and every path distance
    Alternatives,
    /// The default method without each of its parts, and under hard conditions
    Ablations,
    /// Methods, paper and alternatives
    All,
    /// The map, by a simulated vehicle's steps and collisions, against range alone and perfect sight
    Driving,
    /// The map, by what it said of far ground against what range measured there later. Needs poses
    Hindsight,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Visits {
    First,
    Second,
    Both,
}

pub fn run(args: Args, out: Output) -> anyhow::Result<()> {
    // Now, and not after minutes of work.
    [&args.report].into_iter().chain(&args.csv).try_for_each(|path| require_place(path))?;
    let engine =
        Settings::load(args.config.as_deref(), Flags { encoder: args.encoder.encoder, ..Flags::default() })?
            .engine()?;
    let suites = args.compare.iter().flat_map(|compare| match compare {
        Compare::Methods => vec![Suite::Methods],
        Compare::Paper => vec![Suite::Paper],
        Compare::Alternatives => vec![Suite::Alternatives],
        Compare::Ablations => vec![Suite::Ablations],
        Compare::All => vec![Suite::Methods, Suite::Paper, Suite::Alternatives],
        Compare::Driving | Compare::Hindsight => vec![],
    });
    let visits = match args.visit {
        Visits::First => vec![Visit::First],
        Visits::Second => vec![Visit::Second],
        Visits::Both => vec![Visit::First, Visit::Second],
    };
    let plan = Plan { suites: suites.collect(), visits, runs: args.runs, engine };
    let has_methods = !plan.suites.is_empty();
    let [has_driving, has_hindsight] =
        [Compare::Driving, Compare::Hindsight].map(|one| args.compare.contains(&one));
    ensure!(has_methods || args.csv.is_none(), "--csv holds the methods' figures: for the map's, use --json");
    ensure!(
        has_methods || has_hindsight || args.dir.is_none(),
        "driving needs the simulator: to score the map on a recorded drive, use --compare hindsight"
    );
    ensure!(has_driving || args.nav2.is_none(), "--nav2 needs --compare driving");
    let pricing = args.nav2.as_deref().map_or(Ok(Pricing::Plain), nav2_pricing)?;
    let Files { labels, classes, near_top_row, far_top_row, scale, sensor, no_poses } = args.files;
    let sensor = sensor.map(Into::into);
    let overrides = Overrides { labels, classes, near_top_row, far_top_row, scale, sensor, no_poses };
    let drives = match &args.dir {
        Some(dir) => Drive::all_in(dir, &overrides)?,
        None => Drive::simulated(),
    };

    drives.iter().flat_map(Drive::left_out).for_each(output::note);
    drives.iter().filter_map(Drive::caveat).filter(|_| has_methods).for_each(output::note);
    // Hindsight is first, since it refuses a drive that has no poses.
    let hindsight = with_progress(has_hindsight, drives.iter().map(Drive::frames).sum(), |tick| {
        farfield_eval::hindsight(&drives, &plan.engine, tick)
    })?;
    let methods = with_progress(has_methods, plan.steps(&drives), |tick| {
        farfield_eval::evaluate(&drives, &plan, tick)
    })?;
    let driving = with_progress(has_driving, Eye::ALL.len() * plan.runs as usize, |tick| {
        Driving::run(plan.runs, &plan.engine, &pricing, tick)
    })?;

    let report =
        Report { methods: methods.as_ref(), driving: driving.as_ref(), hindsight: hindsight.as_deref() };
    let write =
        |path: &Path, bytes: &[u8]| std::fs::write(path, bytes).with_context(|| path.display().to_string());
    let csv = args.csv.zip(report.methods);
    let written = write(&args.report, report.html().as_bytes())
        .and(csv.map_or(Ok(()), |(path, results)| write(&path, &results.csv())));
    report.methods.map_or(Ok(()), |results| print_methods(results, drives.len(), out))?;
    report.driving.map_or(Ok(()), |driving| print_driving(driving, out))?;
    for rows in report.hindsight.unwrap_or_default().chunk_by(|a, b| a.drive == b.drive) {
        heading(format_args!("Hindsight on {}", farfield_files::printable(&rows[0].drive)), out)?;
        out.table(rows, HindsightRow::HEADINGS, HindsightRow::cells)?;
    }
    written.map(|()| output::note(format_args!("\nThe whole report is {}", args.report.display())))
}

fn nav2_pricing(path: &Path) -> anyhow::Result<Pricing> {
    let read = || std::fs::read_to_string(path)?.parse().map_err(anyhow::Error::msg);
    read().map(Pricing::Nav2).with_context(|| path.display().to_string())
}

fn with_progress<T>(
    is_wanted: bool,
    steps: usize,
    work: impl FnOnce(&(dyn Fn() + Sync)) -> Result<T, farfield_eval::Error>,
) -> Result<Option<T>, farfield_eval::Error> {
    let progress = is_wanted.then(|| output::progress(steps));
    progress.map(|progress| work(&|| progress.inc(1))).transpose()
}

fn heading(text: std::fmt::Arguments, out: Output) -> anyhow::Result<()> {
    if out.json { Ok(()) } else { output::line(format_args!("\n{text}")) }
}

fn print_methods(results: &Results, drives: usize, out: Output) -> anyhow::Result<()> {
    let over = if drives > 1 { format!(", mean of {drives} drives") } else { String::new() };
    for rows in results.rows().chunk_by(|a, b| (a.visit, &a.drive) == (b.visit, &b.drive)) {
        if out.json || rows[0].drive == OVERALL {
            heading(format_args!("{:?} visit{over}", rows[0].visit), out)?;
            out.table(rows, Row::HEADINGS, Row::cells)?;
        }
    }
    Ok(())
}

fn print_driving(driving: &Driving, out: Output) -> anyhow::Result<()> {
    let mut rows = driving.rows();
    rows.retain(|row| out.json || row.course == OVERALL);
    heading(format_args!("Driving on the simulator's courses"), out)?;
    out.table(&rows, DrivingRow::HEADINGS, DrivingRow::cells)
}

fn require_place(path: &Path) -> anyhow::Result<()> {
    let has_folder = std::path::absolute(path)?.parent().is_some_and(Path::is_dir);
    ensure!(
        has_folder && !path.is_dir(),
        "{}: expected a file's name in a folder that exists",
        path.display()
    );
    Ok(())
}
