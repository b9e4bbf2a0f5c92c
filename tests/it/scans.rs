//! A LiDAR's drive, through the commands that read files.

use std::path::Path;

use farfield_files::{codec, read_colour};
use farfield_geometry::Pose;
use farfield_raster::{GROUND, OBSTACLE, Raster, picture};
use farfield_sim::{Lens, Lidar, Rig, Scan, Thing, World};
use farfield_tests::{Server, farfield, stdout_of};
use serde_json::Value;

use crate::cli::{json_lines, write};

const LENS: [f64; 4] = [0.05, -0.02, 0.0, 0.0];

pub fn camera_file(rig: &Rig) -> String {
    let (camera, Rig { focal_px, height_m, pitch_deg, .. }) = (rig.camera(), rig);
    format!(
        "focal_x_px = {focal_px}\nfocal_y_px = {focal_px}\ncentre_x_px = {}\ncentre_y_px = {}\n\
         [mounting]\nheight_m = {height_m}\npitch_deg = {pitch_deg}\n",
        camera.centre_x_px, camera.centre_y_px
    )
}

pub fn transform_file(scan: &Scan) -> String {
    let Pose { x_m, y_m, z_m, qx, qy, qz, qw } = scan.camera_from_cloud.into();
    format!("x_m = {x_m}\ny_m = {y_m}\nz_m = {z_m}\nqx = {qx}\nqy = {qy}\nqz = {qz}\nqw = {qw}\n")
}

pub fn kitti_bin(scan: &Scan) -> Vec<u8> {
    scan.points.iter().flat_map(|&[x, y, z]| [x, y, z, 0.5]).flat_map(f32::to_le_bytes).collect()
}

/// Three frames of one view through a fisheye, each in another format. Returns the view's truth.
fn write_drive(folder: &Path) -> Raster<'static, u8> {
    let rig = Rig { focal_px: 170.0, ..Rig::new(320, 240) };
    let bales = [[4.5, 3.0], [8.0, -1.5], [-6.0, 2.0]].map(|[x_m, y_m]| Thing::bale(x_m, y_m));
    let world = bales.into_iter().fold(World::open(1), World::with);
    let shot = world.shoot_through(&rig, &Lens::Equidistant(LENS));
    let scan = world.scan(&rig, &Lidar { body_m: Some([2.4, 1.6, 1.2]), ..Lidar::new(64) });
    let (count, bin) = (scan.points.len(), kitti_bin(&scan));
    let npy =
        format!("{:117}\n", format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({count}, 4)}}"));
    let pcd = format!(
        "VERSION .7\nFIELDS x y z i\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA binary\n"
    );
    write(folder, "velodyne/000000.bin", &bin);
    write(folder, "velodyne/000001.npy", [b"\x93NUMPY\x01\x00\x76\x00", npy.as_bytes(), &bin].concat());
    write(folder, "velodyne/000002.pcd", [pcd.as_bytes(), &bin].concat());
    for frame in 0..3 {
        write(folder, &format!("images/{frame}.png"), codec::encode_colour_png(&shot.left));
    }
    let tables = format!(
        "[distortion]\nmodel = 'equidistant'\ncoefficients = {LENS:?}\n[footprint]\nlength_m = 2.6\nwidth_m = 1.8"
    );
    write(folder, "camera.toml", camera_file(&rig) + &tables);
    write(folder, "camera_from_cloud.toml", transform_file(&scan));
    shot.truth()
}

/// The highest cost within half a metre of a place.
fn cost_near(grid: &Value, place_m: [f64; 2]) -> i64 {
    let number = |key: &str| grid[key].as_f64().unwrap();
    let [column, row] = [(place_m[0], "origin_x_m"), (place_m[1], "origin_y_m")]
        .map(|(metres, origin)| ((metres - number(origin)) / number("resolution_m")) as usize);
    let cells = (row - 2..row + 2).flat_map(|row| (column - 2..column + 2).map(move |column| (column, row)));
    cells
        .map(|(column, row)| grid["data"][row * number("width") as usize + column].as_i64().unwrap())
        .max()
        .unwrap()
}

#[test]
fn scans_in_every_format_fill_a_grid_all_round_the_robot() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let (drive, out) = (folder.path().join("drive"), folder.path().join("out"));
    let truth = write_drive(&drive);
    let place = ["--cost-grid", "--grid-origin-x", "-10", "--grid-origin-y", "-5", "--near-labels"];
    server
        .cli(&[&["classify", drive.to_str().unwrap(), "-o", out.to_str().unwrap()], &place[..]].concat())
        .unwrap();

    let near = ["0", "1", "2"].map(|frame| read_colour(&out.join(format!("{frame}.near.png"))).unwrap());
    assert!(near[0] == near[1] && near[0] == near[2]);
    for class in [GROUND, OBSTACLE] {
        let colour = picture::labels(&Raster::filled(1, 1, class)).at(0, 0);
        let labelled = || near[0].pixels().iter().zip(truth.pixels()).filter(|(found, _)| **found == colour);
        let right = labelled().filter(|(_, truth)| **truth == class).count();
        assert!(
            right > 100 && 10 * right > 9 * labelled().count(),
            "{class}: {right} of {}",
            labelled().count()
        );
    }
    let grid: Value = serde_json::from_slice(&std::fs::read(out.join("2.grid.json")).unwrap()).unwrap();
    assert_eq!([cost_near(&grid, [-5.5, 2.0]), cost_near(&grid, [-8.0, -3.0])], [100, 0]);
    assert!(cost_near(&grid, [0.9, 0.0]) < 100, "the robot's own body is an obstacle");
    // The robot is 40 m from the front edge, and 45 m from the left one.
    assert_eq!(read_colour(&out.join("2.grid.png")).unwrap().at(180, 163), [255; 3]);
}

#[test]
fn a_warning_is_printed_once_and_a_bad_scan_is_named() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    write_drive(folder.path());
    write(folder.path(), "velodyne/000001.npy", "text");
    let mut command = farfield();
    command.current_dir(&folder).env("FARFIELD_SERVER", &server.url);
    command.args(["classify", "images", "--points", "velodyne", "--camera", "camera.toml"]);
    let printed = stdout_of(command.args(["--cost-grid", "--grid-origin-x", "-500"])).unwrap_err();
    assert_eq!(printed.matches("warning: ").count(), 1, "{printed}");
    assert!(printed.contains("000001.npy") && printed.contains("1 of 3 frames failed"), "{printed}");

    std::fs::remove_file(folder.path().join("camera_from_cloud.toml")).unwrap();
    assert!(stdout_of(&mut command).unwrap_err().contains("points need a [camera_from_cloud]"));
}

#[test]
fn scans_train_models_and_are_evaluated_and_load_a_server() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    write_drive(folder.path());
    // Stereo would come first, and this is no pair.
    write(folder.path(), "right/0.png", "");
    let run = |args: &[&str]| {
        let mut command = farfield();
        command.current_dir(&folder).env("FARFIELD_SERVER", &server.url);
        json_lines(&stdout_of(command.args(args).args(["--sensor", "points", "--json"])).unwrap())
    };
    let taught = run(&["train", "."]);
    assert!(taught.len() == 3 && taught[0]["model_id"] == taught[2]["model_id"]);
    let rows = run(&["eval", ".", "--compare", "methods", "--runs", "1", "--visit", "first"]);
    assert!(rows[0]["far_error"].as_f64().unwrap() < 25.0, "{}", rows[0]);
    let load = &run(&["bench", "--robots", "1", "--size", "160x120", "--seconds", "1"])[0];
    assert!(load["answered"].as_u64() > Some(0) && load["refused"] == 0, "{load}");
}
