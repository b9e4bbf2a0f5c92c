use farfield_files::{CameraFile, read_cloud, read_toml};
use farfield_geometry::{DistortionModel, Pose};

use crate::Folder;
use crate::arrays::npy;

const POINTS: [[f32; 3]; 2] = [[4.0, -1.5, 0.25], [8.0, 2.0, -1.0]];
const CAMERA: &str = "focal_x_px = 1\nfocal_y_px = 1\ncentre_x_px = 0\ncentre_y_px = 0\n";

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn pcd(fields: &str, points: u64, kind: &str, data: &[u8]) -> Vec<u8> {
    let header = format!(
        "# .PCD v0.7\nVERSION 0.7\n{fields}\nWIDTH {points}\nHEIGHT 1\nPOINTS {points}\nDATA {kind}\n"
    );
    [header.as_bytes(), data].concat()
}

const XYZ: &str = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F";

/// The sizes, and then one run of LZF's literals: every x, every y and every z.
fn compressed() -> Vec<u8> {
    [&25_u32.to_le_bytes()[..], &24_u32.to_le_bytes(), &[23], &floats(&[4.0, 8.0, -1.5, 2.0, 0.25, -1.0])]
        .concat()
}

fn read(name: &str, bytes: &[u8]) -> Result<Vec<[f32; 3]>, String> {
    let cloud =
        read_cloud(&Folder::new().write(name, bytes), Pose::default()).map_err(|error| error.to_string())?;
    let point = |bytes: &[u8]| [0, 1, 2].map(|axis| f32::from_le_bytes(bytes.as_chunks().0[axis]));
    Ok(cloud.data.chunks(cloud.point_stride).map(point).collect())
}

#[test]
fn every_format_gives_the_same_points() {
    let with_intensity = floats(&POINTS.map(|[x, y, z]| [x, y, z, 0.5]).concat());
    let doubles: Vec<u8> = POINTS.concat().iter().flat_map(|&value| f64::from(value).to_be_bytes()).collect();
    let padded = POINTS.map(|point| [&[9, 0, 0, 0][..], &floats(&point)].concat()).concat();
    for (name, bytes) in [
        ("a.bin", with_intensity.clone()),
        ("a.NPY", npy("<f4", "False", "(2, 4)", &with_intensity)),
        ("organised.npy", npy(">f8", "False", "(1, 2, 3)", &doubles)),
        (
            "text.pcd",
            pcd("FIELDS i z y x\nSIZE 1 8 4 4\nTYPE U F F F", 2, "ascii", b"7 .25 -1.5 4\r\n7 -1 2 8"),
        ),
        (
            "padded.pcd",
            pcd("FIELDS ring _ x y z\nSIZE 2 1 4 4 4\nTYPE U U F F F\nCOUNT 1 2 1 1 1", 2, "binary", &padded),
        ),
        ("packed.pcd", pcd(XYZ, 2, "binary_compressed", &compressed())),
    ] {
        assert_eq!(read(name, &bytes), Ok(POINTS.into()), "{name}");
    }
}

#[test]
fn a_bad_cloud_is_refused_by_name_and_cause() {
    let plain = floats(&POINTS.concat());
    for (name, bytes, cause) in [
        ("a.bin", plain.clone(), "24 bytes are not a whole number of points"),
        ("a.bin", Vec::new(), "but found 0"),
        ("a.ply", plain.clone(), ".npy, .bin or .pcd"),
        ("a.npy", npy("<f4", "False", "(3, 100)", &[0; 1200]), "found shape [3, 100]"),
        ("a.npy", npy("<f4", "False", "(3, 2)", &plain), "found shape [3, 2]"),
        ("a.npy", npy("<i4", "False", "(2, 3)", &plain), "found integers"),
        ("a.pcd", plain.clone(), "not a whole PCD file"),
        ("a.pcd", pcd(XYZ, 3, "binary", &plain), "point 3 of 3 is missing"),
        ("a.pcd", pcd(XYZ, 3, "binary_compressed", &compressed()), "does not hold the 3 points"),
        ("a.pcd", pcd(XYZ, 1 << 40, "binary", &plain), "expected 1 to 4194304 points"),
        ("a.pcd", pcd(&XYZ.replace('z', "range"), 2, "binary", &plain), "found x, y, range"),
        ("a.pcd", pcd(&XYZ.replace("F F F", "I I I"), 2, "binary", &plain), "x holds integers"),
    ] {
        let error = read(name, &bytes).unwrap_err();
        assert!(error.contains(name) && error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_damaged_pcd_file_never_gives_more_points_or_a_panic() {
    let (mut random, whole) = (fastrand::Rng::with_seed(1), pcd(XYZ, 2, "binary_compressed", &compressed()));
    for _ in 0..500 {
        let mut damaged = whole.clone();
        damaged[random.usize(..whole.len())] = random.u8(..);
        assert!(read("a.pcd", &damaged).unwrap_or_default().len() <= 2);
    }
}

fn camera(tables: &str) -> Result<CameraFile, String> {
    read_toml(&Folder::new().write("camera.toml", format!("{CAMERA}{tables}")))
        .map_err(|error| error.to_string())
}

#[test]
fn a_transform_is_a_quaternion_or_a_matrix() {
    let transform = |table: &str| {
        camera(&format!("[camera_from_cloud]\n{table}"))
            .map(|file| file.camera_from_cloud.unwrap().0.isometry())
    };
    let rows = "[0, -1, 0, 0.1], [0, 0, -1, 0], [1, 0, 0, 0]";
    let expected = transform("x_m = 0.1\nqx = 0.5\nqy = -0.5\nqz = 0.5\nqw = 0.5").unwrap();
    for matrix in [rows.into(), format!("{rows}, [0, 0, 0, 1]")] {
        let found = transform(&format!("matrix = [{matrix}]")).unwrap();
        assert!((found.to_homogeneous() - expected.to_homogeneous()).norm() < 1e-9);
    }
    for (table, cause) in [
        ("x_m = 0.1".to_owned(), "unit quaternion"),
        ("x = 0.1\nqw = 1".to_owned(), "unknown field `x`"),
        ("x_m = 270\nqw = 1".to_owned(), "x_m"),
        (format!("matrix = [{}]", rows.replace("[1,", "[-1,")), "not a rotation"),
        (format!("matrix = [{rows}, [0.1, 0, 0, 1]]"), "0, 0, 0, 1"),
    ] {
        let error = transform(&table).unwrap_err();
        assert!(error.contains("camera.toml") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_distortion_is_named_as_ros_names_it() {
    let lens = |model: &str, count: usize| {
        let table = format!("[distortion]\nmodel = '{model}'\ncoefficients = {:?}", vec![0.1; count]);
        camera(&table).map(|file| file.camera().distortion.unwrap().model())
    };
    assert_eq!(lens("plumb_bob", 5), Ok(DistortionModel::PlumbBob));
    assert_eq!(lens("rational_polynomial", 8), Ok(DistortionModel::Rational));
    assert_eq!(lens("equidistant", 4), Ok(DistortionModel::Equidistant));
    assert!(lens("equidistant", 5).unwrap_err().contains("expected 4"));
    assert!(lens("barrel", 4).unwrap_err().contains("plumb_bob"));
}
