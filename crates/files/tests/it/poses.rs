use farfield_files::Drive;
use farfield_geometry::Pose;
use nalgebra::{Isometry3, Quaternion, UnitQuaternion, Vector3};

use crate::Folder;

const CAMERA: &str = "focal_x_px = 1\nfocal_y_px = 1\ncentre_x_px = 0\ncentre_y_px = 0
[mounting]\nheight_m = 1.5\nforward_m = 1\npitch_deg = 10
[camera_from_cloud]\nz_m = -0.5\nqx = 0.5\nqy = -0.5\nqz = 0.5\nqw = 0.5\n";
const FRAMES: [&str; 3] = ["0", "1", "2"];

/// A robot that turns left as it drives.
fn robot(step: f64) -> Isometry3<f64> {
    Isometry3::new(Vector3::new(2.5 * step, 0.25 * step, 0.0), Vector3::z() * 0.1 * step)
}

fn camera_from_cloud() -> Isometry3<f64> {
    Isometry3::translation(0.0, 0.0, -0.5)
        * UnitQuaternion::new_normalize(Quaternion::new(0.5, 0.5, -0.5, 0.5))
}

fn robot_from_camera() -> Isometry3<f64> {
    Isometry3::new(Vector3::new(1.0, 0.0, 1.5), Vector3::y() * 10_f64.to_radians())
        * camera_from_cloud().rotation.inverse()
}

fn tum(poses: impl Fn(f64) -> Isometry3<f64>) -> String {
    let line = |step: f64| {
        let Pose { x_m, y_m, z_m, qx, qy, qz, qw } = poses(step).into();
        [1.7e9 + 0.5 * step, x_m, y_m, z_m, qx, qy, qz, qw].map(|value| format!("{value:.9}")).join(" ")
            + "\n"
    };
    [0.0, 1.0, 2.0].map(line).concat()
}

fn kitti(poses: impl Fn(f64) -> Isometry3<f64>) -> String {
    let line = |step: f64| {
        let by_row = poses(step).to_homogeneous().transpose();
        by_row.iter().take(12).map(|value| format!("{value:e} ")).collect::<String>() + "\n"
    };
    [0.0, 1.0, 2.0].map(line).concat()
}

fn open(names: &[&str], camera: &str, poses: impl AsRef<[u8]>) -> Result<Drive, String> {
    let folder = Folder::new();
    names.iter().for_each(|name| drop(folder.write(&format!("images/{name}.png"), "")));
    folder.write("camera.toml", camera);
    folder.write("poses.txt", poses);
    let mut drive = Drive::open(&folder.path(""), None).unwrap().unwrap();
    drive.read_poses(None).map_err(|error| error.to_string())?;
    Ok(drive)
}

#[track_caller]
fn assert_track(drive: Result<Drive, String>, expected: [Isometry3<f64>; 3]) {
    let drive = drive.unwrap();
    for (image, expected) in drive.images.iter().zip(expected) {
        let found = drive.poses[image].pose.isometry();
        assert!((found.to_homogeneous() - expected.to_homogeneous()).norm() < 1e-5, "{found} for {expected}");
    }
}

fn track() -> [Isometry3<f64>; 3] {
    [0.0, 1.0, 2.0].map(robot)
}

#[test]
fn poses_as_people_save_them_give_the_clean_files_track() {
    for clean in [tum(robot), kitti(robot)] {
        let quoted = |line: &str| {
            line.split_whitespace().map(|cell| format!("\"{cell}\"")).collect::<Vec<_>>().join(",")
        };
        for saved in [
            clean.clone(),
            clean.replace(' ', ","),
            clean.replace(' ', ", "),
            clean.replace(' ', "\t").replace('\n', "\r"),
            clean.replace(' ', ";").replace('.', ",").replace('\n', "\r\n;;;\r\n"),
            clean.replace('.', ",").lines().map(quoted).collect::<Vec<_>>().join("\n"),
            format!("\u{feff}Drive 13, run 2\n\n# first lap\n{}", clean.replace('\n', "  # good\n\n")),
        ] {
            assert_track(open(&FRAMES, CAMERA, saved), track());
        }
        let utf_16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_track(open(&FRAMES, CAMERA, utf_16), track());
    }
}

#[test]
fn a_heading_may_put_the_columns_in_another_order() {
    let reorder = |line: &str| {
        let cells: Vec<&str> = line.split(' ').collect();
        [7, 4, 5, 6, 1, 2, 3, 0].map(|column| cells[column]).join(",") + ",good\n"
    };
    let rows: String = tum(robot).lines().map(reorder).collect();
    assert_track(open(&FRAMES, CAMERA, format!("q_w,q_x,q_y,q_z,tx,ty,tz,Timestamp,fix\n{rows}")), track());
}

#[test]
fn a_sensors_poses_become_the_robots_once_the_camera_file_says_whose_they_are() {
    for (whose, sensor) in
        [("camera", robot_from_camera()), ("cloud", robot_from_camera() * camera_from_cloud())]
    {
        let camera = format!("poses_of = '{whose}'\n{CAMERA}");
        assert_track(open(&FRAMES, &camera, kitti(|step| sensor.inverse() * robot(step) * sensor)), track());
        assert_track(open(&FRAMES, &camera, tum(|step| robot(step) * sensor)), track());
    }
    let camera = robot_from_camera();
    for poses in [kitti(|step| camera.inverse() * robot(step) * camera), tum(|step| robot(step) * camera)] {
        assert!(open(&FRAMES, CAMERA, poses).err().unwrap().contains("poses_of = \"camera\""));
    }
}

#[test]
fn frames_named_by_time_take_the_pose_of_their_moment() {
    let names = ["1700000000.25", "1700000000.5", "1700000001.01", "1700000003.0"];
    let in_utm = |step| Isometry3::translation(500_000.0, 5_400_000.0, 0.0) * robot(step);
    let drive = open(&names, CAMERA, tum(in_utm)).unwrap();
    assert!(drive.poses.len() == 3 && drive.left_out[0].contains("1 of the 4 frames"));
    assert_eq!(drive.poses[&drive.images[1]].stamp_ns / 1000, 1_700_000_000_500_000);
    assert_track(Ok(drive), [0.5, 1.0, 2.0].map(in_utm));
}

#[test]
fn what_is_wrong_with_poses_is_named() {
    let clean = tum(robot);
    for (names, poses, cause) in [
        (&FRAMES[..2], clean.clone(), "3 poses for 2 frames"),
        (&["5.5"][..], clean.clone(), "meet none of the frames"),
        (&FRAMES, "# nothing\n".into(), "holds no poses"),
        (&FRAMES, clean.replace("2.500000000", "nan"), "line 2: expected a number"),
        (&FRAMES, clean.replace("2.500000000", ""), "line 2: expected 8 numbers like the first row"),
        (&FRAMES, clean.replace(" 1.000000000", " 2"), "line 1: qx, qy, qz and qw: expected a unit"),
        (&FRAMES, format!("t x y z qw qx qy qz fix\n{clean}"), "line 2: expected the heading's 9 columns"),
        (&FRAMES, "1 2 3 4 5 6 7".into(), "line 1: expected 8 numbers (TUM's"),
        (&FRAMES, "1 2 3 4 5 6 7 8 9 10 11 12".into(), "not a rotation"),
    ] {
        let error = open(names, CAMERA, poses).err().unwrap();
        assert!(error.contains("poses.txt") && error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_drive_with_no_mounting_goes_on_without_its_poses() {
    let drive = open(&FRAMES, &CAMERA.replace("height_m = 1.5", ""), "anything").unwrap();
    assert!(drive.poses.is_empty() && drive.left_out[0].contains("height_m"));
}
