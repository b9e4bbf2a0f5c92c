//! A drive with poses, through `classify`, `map` and the Rust client.

use std::path::Path;

use farfield_client::proto;
use farfield_files::{codec, read_colour};
use farfield_geometry::Pose;
use farfield_raster::Raster;
use farfield_sim::{Lidar, Relief, Rig, Thing, World};
use farfield_tests::Server;
use tonic::Code;

use crate::assert_refused;
use crate::cli::{json_lines, write};
use crate::scans::{camera_file, kitti_bin, transform_file};

/// Where the world's origin is in the poses' frame, as UTM might have it.
const OFFSET_M: [f64; 2] = [457_000.0, 5_428_000.0];
const BALE_M: [f32; 2] = [6.0, 3.5];
/// Far enough for the start to roll out of the server's map.
const FRAMES: usize = 40;

/// Two metres a frame over gentle hills.
fn write_drive(folder: &Path) -> String {
    let world = World::open(3).on(Relief::rolling(3, 4.0, 60.0)).with(Thing::bale(BALE_M[0], BALE_M[1]));
    let mut poses = String::from("# seconds x y z qx qy qz qw\n");
    for frame in 0..FRAMES {
        let rig = Rig { x_m: 2.0 * frame as f32, ..Rig::new(160, 120) };
        let scan = world.scan(&rig, &Lidar { columns: 512, ..Lidar::new(32) });
        write(folder, &format!("images/{frame}.png"), codec::encode_colour_png(&world.shoot_left(&rig).left));
        write(folder, &format!("points/{frame}.bin"), kitti_bin(&scan));
        write(folder, "camera.toml", camera_file(&rig) + "[camera_from_cloud]\n" + &transform_file(&scan));
        let Pose { x_m, y_m, z_m, qx, qy, qz, qw } = world.pose(&rig).into();
        poses +=
            &format!("{frame}.5 {} {} {z_m} {qx} {qy} {qz} {qw}\n", x_m + OFFSET_M[0], y_m + OFFSET_M[1]);
    }
    write(folder, "poses.txt", poses);
    folder.display().to_string()
}

/// As Nav2's map server reads the raw mode.
struct Served {
    cells: Raster<'static, i8>,
    resolution_m: f64,
    origin_m: Vec<f64>,
}

impl Served {
    fn from(folder: &Path) -> Self {
        let yaml = std::fs::read_to_string(folder.join("map.yaml")).unwrap();
        let value = |key: &str| yaml.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        assert_eq!([value("mode: "), value("negate: ")], ["raw", "0"]);
        let image = read_colour(&folder.join(value("image: "))).unwrap();
        let cost = |x, y| Some(image.at(x, image.height() - 1 - y)[0]).filter(|&level| level <= 100);
        Self {
            cells: Raster::from_fn(image.width(), image.height(), |x, y| {
                cost(x, y).map_or(-1, |cost| cost as i8)
            }),
            resolution_m: value("resolution: ").parse().unwrap(),
            origin_m: serde_json::from_str(value("origin: ")).unwrap(),
        }
    }

    /// The highest cost within two cells of a place in the world.
    fn near(&self, place_m: [f32; 2]) -> i8 {
        let cell = |axis: usize| {
            (f64::from(place_m[axis]) + OFFSET_M[axis] - self.origin_m[axis]) / self.resolution_m
        };
        let [x, y] = [cell(0) as usize, cell(1) as usize];
        *(y - 2..=y + 2).flat_map(|y| &self.cells.row(y)[x - 2..=x + 2]).max().unwrap()
    }
}

#[test]
fn classify_maps_the_whole_drive_for_nav2_and_for_people() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let (drive, out) = (write_drive(&folder.path().join("drive")), folder.path().join("out"));
    let classify = ["classify", &drive, "-o", out.to_str().unwrap(), "--json"];
    server.cli(&[&classify[..], &["--no-poses"]].concat()).unwrap();
    assert!(!out.join("map.png").exists());

    let replies = json_lines(&server.cli(&classify).unwrap());
    let starts: Vec<bool> = replies.iter().map(|reply| reply["map_started"] != "").collect();
    assert!(starts[0] && !starts[1..].contains(&true), "{starts:?}");
    let map = Served::from(&out);
    assert_eq!([BALE_M, [BALE_M[0], -BALE_M[1]], [70.0, 0.0]].map(|place_m| map.near(place_m)), [100, 0, 0]);
    assert!(map.cells.pixels().contains(&-1));
    let track = read_colour(&out.join("map.png"))
        .unwrap()
        .pixels()
        .iter()
        .filter(|&&pixel| pixel == [255; 3])
        .count();
    assert!(track > 500, "{track}");

    write(drive.as_ref(), "poses.txt", "0 0 0 0 0 0 0 1");
    assert!(server.cli(&classify).unwrap_err().contains("poses.txt: holds 1 poses for 40 frames"));
}

#[tokio::test]
async fn a_named_robots_map_is_got_cell_for_cell_and_reset() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let (drive, out) = (write_drive(&folder.path().join("drive")), folder.path().join("out"));
    let whose = ["--robot", "rover", "--memory", "yard"];
    let run = |args: &[&str]| server.cli(&[args, &whose].concat());
    let get = ["map", "get", "-o", out.to_str().unwrap(), "--resolution", "0.5", "--size", "60", "--json"];
    run(&["classify", &drive, "-o", out.to_str().unwrap()]).unwrap();
    let printed = &json_lines(&run(&get).unwrap())[0];
    assert_eq!(printed["stamp_ns"], 39_500_000_000_i64);
    assert_eq!(printed["pose"]["x_m"], OFFSET_M[0] + 78.0);

    let spec = Some(proto::MapSpec { resolution_m: 0.5, size_m: 60.0 });
    let request = proto::GetMapRequest { memory: "yard".into(), robot: "rover".into(), map: spec };
    let (sent, served) =
        (server.client().get_map(request.clone()).await.unwrap().map.unwrap(), Served::from(&out));
    assert_eq!(served.cells.pixels(), bytemuck::cast_slice::<u8, i8>(&sent.data));
    assert_eq!(served.origin_m, [sent.origin_x_m.into(), sent.origin_y_m.into(), 0.0]);
    assert_eq!(served.near([76.0, 0.0]), 0);

    run(&["map", "reset"]).unwrap();
    assert!(run(&get).unwrap_err().contains("rover"));
    assert_refused(server.client().get_map(request).await, Code::NotFound, &["rover"]);
}

#[tokio::test]
async fn the_load_generators_robots_make_maps() {
    let server = Server::start();
    let args = [
        "bench",
        "--map",
        "--sensor",
        "depth",
        "--robots",
        "1",
        "--size",
        "160x120",
        "--seconds",
        "1",
        "--json",
    ];
    assert_eq!(json_lines(&server.cli(&args).unwrap())[0]["refused"], 0);
    let request = proto::GetMapRequest { memory: "bench".into(), robot: "bench-0".into(), map: None };
    assert!(server.client().get_map(request).await.unwrap().map.unwrap().data.contains(&0));
}
