//! The map is worth having: the closed loop, the demo, and hindsight, through the binary.

use std::path::Path;

use farfield_files::codec;
use farfield_geometry::Pose;
use farfield_sim::{Rig, Thing, World};
use farfield_tests::{farfield, stdout_of};
use serde_json::Value;

use crate::cli::{json_lines, write};
use crate::scans::camera_file;

fn run(folder: &Path, args: &[&str]) -> Result<Vec<Value>, String> {
    stdout_of(farfield().current_dir(folder).args(args).arg("--json")).map(|printed| json_lines(&printed))
}

fn assert_sooner_and_unharmed(farfield: &Value, range_alone: &Value) {
    let steps = |row: &Value| row["steps"].as_f64().unwrap();
    assert!(
        farfield["collisions"] == 0 && steps(farfield) < 0.9 * steps(range_alone),
        "{farfield} {range_alone}"
    );
}

#[test]
fn the_map_gets_a_vehicle_to_its_goal_sooner_than_range_alone() {
    let folder = tempfile::tempdir().unwrap();
    let rows = run(folder.path(), &["eval", "--compare", "driving", "--runs", "1"]).unwrap();
    let [farfield, range_alone, perfect] = ["farfield", "range_alone", "perfect_sight"]
        .map(|eye| rows.iter().find(|row| row["eye"] == eye).unwrap());
    assert!(rows.iter().all(|row| row["arrived"] == 1), "{rows:?}");
    assert_sooner_and_unharmed(farfield, range_alone);
    assert_eq!(perfect["times_perfect_sight"], 1.0);
    let report = std::fs::read_to_string(folder.path().join("farfield-eval.html")).unwrap();
    assert!(report.contains("course-1. Farfield: ") && report.contains("data:image/jpeg"));
}

#[test]
fn by_nav2s_rules_the_shipped_configuration_goes_round_the_dead_ends() {
    let folder = tempfile::tempdir().unwrap();
    let eval = |yaml: &str| {
        write(folder.path(), "nav2.yaml", yaml);
        run(folder.path(), &["eval", "--compare", "driving", "--runs", "1", "--nav2", "nav2.yaml"])
    };
    let shipped = include_str!("../../deploy/ros2/config/nav2_costmap.yaml");
    let rows = eval(shipped).unwrap();
    assert!(rows.iter().all(|row| row["arrived"] == 1), "{rows:?}");
    assert_sooner_and_unharmed(&rows[0], &rows[1]);
    let refusal = eval(&shipped.replace("SmacPlanner2D", "SmacPlannerHybrid")).unwrap_err();
    assert!(refusal.contains("nav2.yaml") && refusal.contains("SmacPlannerHybrid"), "{refusal}");
}

#[test]
fn in_the_demo_the_robot_with_farfield_arrives_first() {
    let folder = tempfile::tempdir().unwrap();
    let scores =
        run(folder.path(), &["demo", "--out", "out", "--seed", "1", "--keep-driving", "false"]).unwrap();
    assert!(
        scores[1]["robot"] == "farfield" && scores.iter().all(|score| score["arrived"] == true),
        "{scores:?}"
    );
    assert_sooner_and_unharmed(&scores[1], &scores[0]);
    let story = std::fs::read_to_string(folder.path().join("out/story.svg")).unwrap();
    assert!(scores[..2].iter().all(|score| story.contains(&format!(">{} steps<", score["steps"]))));

    let [scout, follower] = [&scores[2], &scores[3]].map(|score| score["in_mud"].as_u64().unwrap());
    assert!(scout > 5 && follower == 0, "{scores:?}");
    assert!(std::fs::read_to_string(folder.path().join("out/mud.svg")).unwrap().contains(", 0 in mud<"));

    // Range alone predicts nothing, so it maps far less, though it drives further.
    let known = |robot: &str| {
        let map =
            farfield_files::read_colour(&folder.path().join("out").join(robot).join("map.pgm")).unwrap();
        map.pixels().iter().filter(|level| level[0] <= 100).count()
    };
    assert!(
        known("farfield") > 3 * known("range-alone") / 2,
        "{} {}",
        known("farfield"),
        known("range-alone")
    );
}

/// Twelve frames, 2 m apart, at UTM coordinates. `world` may change on the way.
pub fn write_drive(folder: &Path, world: impl Fn(usize) -> World) {
    let mut poses = String::new();
    for frame in 0..12 {
        let rig = Rig { x_m: 2.0 * frame as f32, ..Rig::new(240, 160) };
        let (world, name) = (world(frame), format!("{frame:02}"));
        let shot = world.shoot_left(&rig).with_stereo_noise(0.0, 0);
        let millimetres =
            shot.depth_m.pixels().iter().flat_map(|metres| ((1000.0 * metres) as u16).to_be_bytes());
        write(
            folder,
            &format!("depth/{name}.pgm"),
            Vec::from_iter(b"P5 240 160 65535\n".iter().copied().chain(millimetres)),
        );
        write(folder, &format!("images/{name}.png"), codec::encode_colour_png(&shot.left));
        write(
            folder,
            "camera.toml",
            format!("depth_scale = 0.001\nnear_range_m = 10.0\n{}", camera_file(&rig)),
        );
        let Pose { x_m, y_m, z_m, qx, qy, qz, qw } = world.pose(&rig).into();
        poses += &format!("{frame}.5 {} {} {z_m} {qx} {qy} {qz} {qw}\n", x_m + 457_000.0, y_m + 5_428_000.0);
    }
    write(folder, "poses.txt", poses);
}

#[test]
fn hindsight_credits_a_bale_seen_from_afar_and_blames_one_that_was_not() {
    let folder = tempfile::tempdir().unwrap();
    let taught = World::open(1).with(Thing::bale(7.0, 2.5));
    let far = taught.clone().with(Thing::bale(29.0, -2.0));
    write_drive(&folder.path().join("seen"), |_| far.clone());
    write_drive(&folder.path().join("sudden"), |frame| if frame < 9 { taught.clone() } else { far.clone() });

    let rows = run(folder.path(), &["eval", ".", "--compare", "hindsight"]).unwrap();
    let share = |drive: &str, measured: &str, call: &str| {
        let is_wanted =
            |row: &&Value| row["drive"] == drive && row["measured"] == measured && row["from_m"] == 15.0;
        rows.iter().find(is_wanted).unwrap()[call].as_f64().unwrap()
    };
    assert!(share("seen", "obstacle", "marked") > 70.0, "{rows:?}");
    assert!(share("seen", "open_ground", "called_free") > 70.0, "{rows:?}");
    assert!(share("sudden", "obstacle", "called_free") > 90.0, "{rows:?}");
    let whole: f64 =
        ["called_free", "marked", "unknown"].iter().map(|call| share("seen", "open_ground", call)).sum();
    assert!((whole - 100.0).abs() < 0.01, "{whole}");

    for (args, cause) in [
        (&["seen", "--compare", "hindsight", "--no-poses"][..], "seen: hindsight needs range, a poses.txt"),
        (&["seen", "--compare", "hindsight", "--csv", "out.csv"], "use --json"),
        (&["seen", "--compare", "driving"], "use --compare hindsight"),
    ] {
        let refusal = run(folder.path(), &[&["eval"], args].concat()).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
