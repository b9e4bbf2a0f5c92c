//! The evaluation on drives written to disk as users write them.

use std::fs;
use std::path::Path;

use farfield_eval::{Drive, Error, OVERALL, Overrides, Plan, Report, Results, Row, Suite, Visit, evaluate};
use farfield_files::codec::{encode_colour_png, encode_grey_png};
use farfield_raster::{GROUND, OBSTACLE, Raster, Rgb, UNKNOWN, picture};
use farfield_sim::{Rig, Thing, World};

const SIZE: (usize, usize) = (96, 60);
const ROWS: &str = "far_top_row = 6\nnear_top_row = 30\n";

fn plan(suites: &[Suite]) -> Plan {
    Plan {
        suites: suites.into(),
        visits: vec![Visit::First, Visit::Second],
        runs: 2,
        engine: Default::default(),
    }
}

fn run(folder: &Path, suites: &[Suite]) -> Result<Results, Error> {
    evaluate(&Drive::all_in(folder, &Overrides::default())?, &plan(suites), &|| ())
}

fn row(results: &Results, visit: Visit, method: &str) -> Row {
    results
        .rows()
        .into_iter()
        .find(|row| row.drive == OVERALL && row.visit == visit && row.method == method)
        .unwrap()
}

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Green ground with a red hedge on the left. The first two frames have the hedge only in the far field.
fn scene(frame: usize) -> (Raster<'static, Rgb>, Raster<'static, u8>) {
    let mut rng = fastrand::Rng::with_seed(frame as u64);
    let label = |x, y| {
        if y < 6 {
            UNKNOWN
        } else if x < 24 && (y < 30 || frame >= 2) {
            OBSTACLE
        } else {
            GROUND
        }
    };
    let labels = Raster::from_fn(SIZE.0, SIZE.1, label);
    let look = |label| if label == OBSTACLE { [150, 40, 40] } else { [50, 130, 40] };
    (labels.map(|label| look(label).map(|value: u8| value + rng.u8(..70))), labels)
}

fn write_drive(folder: &Path) {
    for frame in 0..4 {
        let (image, labels) = scene(frame);
        write(folder, &format!("images/{frame:04}.png"), encode_colour_png(&image));
        write(folder, &format!("labels/{frame:04}.png"), encode_grey_png(&labels));
    }
    write(folder, "sequence.toml", ROWS);
}

fn drive() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_drive(folder.path());
    folder
}

#[test]
fn a_first_visit_knows_only_the_past_and_a_second_the_whole_drive() {
    let results = run(drive().path(), &[Suite::Methods, Suite::Paper, Suite::Alternatives]).unwrap();
    // Half of the frames come before any lesson, and are unknown.
    let first = row(&results, Visit::First, "Best-20");
    assert!(
        (40.0..=50.0).contains(&first.coverage.unwrap()) && (25.0..32.0).contains(&first.far_error.unwrap()),
        "{first:?}"
    );
    for row in results.rows().iter().filter(|row| row.visit == Visit::Second) {
        let expected = match row.method.as_str() {
            "Image row alone" => 50.0..50.1,
            "One SVM per image" | "Gaussian SVM per image" | "Previous-5" | "Previous-20" => 25.0..32.0,
            name if name.starts_with("Path") => 0.0..30.0,
            _ => 0.0..12.0,
        };
        assert!(expected.contains(&row.far_error.unwrap()), "{row:?}");
    }
}

#[test]
fn unpadded_numbers_capitals_and_coloured_labels_give_the_same_figures() {
    let folder = tempfile::tempdir().unwrap();
    for frame in 0..4 {
        let (image, labels) = scene(frame);
        write(folder.path(), &format!("Images/F{}.PNG", frame + 8), encode_colour_png(&image));
        write(
            folder.path(),
            &format!("LABELS/f{:03}.png", frame + 8),
            encode_colour_png(&picture::labels(&labels)),
        );
    }
    let [ground, obstacle] =
        [GROUND, OBSTACLE].map(|label| picture::labels(&Raster::filled(1, 1, label)).at(0, 0));
    write(folder.path(), "classes.toml", format!("ground = [{ground:?}]\r\nobstacle = [{obstacle:?}]\r\n"));
    write(folder.path(), "sequence.toml", ROWS);
    let figures = |folder: &Path| {
        let rows = run(folder, &[Suite::Paper]).unwrap().rows();
        rows.into_iter()
            .map(|row| (row.far_error, row.far_error_sd, row.continuous_accuracy))
            .collect::<Vec<_>>()
    };
    assert_eq!(figures(folder.path()), figures(drive().path()));
}

#[test]
fn what_is_missing_or_mismatched_is_named() {
    let blank = |width, height| Some(encode_grey_png(&Raster::filled(width, height, 0)));
    for (file, contents, expected) in [
        ("labels/0002.png", None, "labels holds no file of this name"),
        (
            "labels/0002.png",
            blank(60, 96),
            "0002.png: expected 96x60 or another size of that aspect ratio, but found 60x96",
        ),
        (
            "labels/0003.png",
            Some(encode_grey_png(&Raster::filled(96, 60, 7))),
            "0003.png: expected 0 (unknown)",
        ),
        ("images/0001.png", Some(b"text".to_vec()), "0001.png: not a whole picture"),
        ("sequence.toml", None, "--near-top-row"),
        ("sequence.toml", Some(b"near_top_row = 60".to_vec()), "near_top_row is 60, but it has 60 rows"),
        ("sequence.toml", Some(b"near_top_row = 9\nfar_top_row = 30".to_vec()), "less than near_top_row"),
        ("sequence.toml", Some(b"near_top_row = 5".to_vec()), "nothing to score"),
        ("depth/0000.png", blank(96, 60), "need a camera.toml"),
    ] {
        let folder = drive();
        match contents {
            Some(bytes) => write(folder.path(), file, bytes),
            None => fs::remove_file(folder.path().join(file)).unwrap(),
        }
        let error = run(folder.path(), &[Suite::Methods]).err().unwrap().to_string();
        assert!(error.contains(expected), "{file}: {error}");
    }
}

#[test]
fn depth_and_stereo_drives_are_scored_with_labels_or_without() {
    let rig = Rig::new(240, 180);
    let world =
        World::open(1).with(Thing::bale(4.5, 1.2)).with(Thing::bale(8.5, -1.5)).with(Thing::bale(14.0, 0.0));
    let (shot, camera) = (world.shoot(&rig), rig.camera());
    let settings = format!(
        "focal_x_px = {0}\nfocal_y_px = {0}\ncentre_x_px = {1}\ncentre_y_px = {2}\nbaseline_m = {3}\ndepth_scale = 0.04",
        camera.focal_x_px, camera.centre_x_px, camera.centre_y_px, camera.baseline_m
    );
    let depth = encode_grey_png(
        &shot.depth_m.map(|metres| if metres < 10.2 { (metres / 0.04).round() as u8 } else { 0 }),
    );
    for (name, range) in [("depth/0.png", depth), ("right/0.png", encode_colour_png(&shot.right))] {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), "left/0.png", encode_colour_png(&shot.left));
        write(folder.path(), name, range);
        write(folder.path(), "camera.toml", &settings);
        for has_labels in [false, true] {
            if has_labels {
                write(folder.path(), "labels/0.png", encode_grey_png(&shot.truth()));
            }
            let drives = Drive::all_in(folder.path(), &Overrides::default()).unwrap();
            assert_eq!(drives[0].caveat().is_none(), has_labels);
            let row = row(&run(folder.path(), &[Suite::Paper]).unwrap(), Visit::First, "One SVM per image");
            assert!(
                row.far_error.unwrap() < 25.0 && row.obstacles_called_ground.is_some(),
                "{name}, {has_labels}: {row:?}"
            );
        }
        write(folder.path(), "camera.toml", settings.replace("focal_y_px = ", "focal_y_px = -"));
        assert!(
            run(folder.path(), &[Suite::Paper])
                .err()
                .unwrap()
                .to_string()
                .contains("camera.toml: focal_y_px: expected")
        );
    }
}

#[test]
fn feature_images_are_scored_at_their_labels_size_and_must_keep_their_depth() {
    let folder = drive();
    let write_features = |frame: usize, depth: usize| {
        let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': (30, 48, {depth})}}");
        let cells = scene(frame).0.resized(48, 30).into_pixels();
        let values: Vec<u8> = cells.iter().flat_map(|cell| cell[..depth].to_vec()).collect();
        let file = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), &values].concat();
        write(folder.path(), &format!("images/{frame}.npy"), file);
    };
    fs::remove_dir_all(folder.path().join("images")).unwrap();
    (0..4).for_each(|frame| write_features(frame, 3));
    let results = run(folder.path(), &[Suite::Methods]).unwrap();
    assert!(row(&results, Visit::Second, "Paper method").far_error.unwrap() < 5.0);
    assert!(row(&results, Visit::Second, "Gaussian SVM per image").far_error.unwrap() < 30.0);

    write_features(3, 2);
    let error = run(folder.path(), &[Suite::Methods]).err().unwrap().to_string();
    assert!(
        error.ends_with("3.npy: expected 3 features like the first frame, but found 2 features"),
        "{error}"
    );
}

#[test]
fn the_report_stands_alone_and_a_drives_name_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    ["=1+1", "<script>x"].iter().for_each(|name| write_drive(&folder.path().join(name)));
    let results = run(folder.path(), &[Suite::Paper]).unwrap();
    let (page, csv) = (
        Report { methods: Some(&results), ..Report::default() }.html(),
        String::from_utf8(results.csv()).unwrap(),
    );
    for part in ["Table II", "Figure 2", "Figures 3 to 5", "Figure 6", "data:image/jpeg", "&lt;script&gt;x"] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!["<script", "http:", "https:", "NaN,"].iter().any(|part| page.contains(part)));
    assert!(
        csv.starts_with("drive,visit,suite,method,runs,far_error,")
            && csv.contains("\n'=1+1,first,paper,Best-20,2,")
    );
    assert_eq!(csv.lines().count(), 1 + results.rows().len());
}
