use farfield_files::{Companions, frames_in, left_out_of};

use crate::Folder;

fn assert_order(names: &[impl AsRef<str>]) {
    let folder = Folder::new();
    let expected: Vec<_> = names.iter().map(|name| folder.write(name.as_ref(), "")).collect();
    assert_eq!(frames_in(&folder.path("")).unwrap(), expected);
}

/// The name of the depth file that goes with the first image, or why none does.
fn paired(images: &[&str], depth: &[&str]) -> String {
    let folder = Folder::new();
    let images: Vec<_> = images.iter().map(|name| folder.write(&format!("rgb/{name}"), "")).collect();
    for name in depth {
        folder.write(&format!("depth/{name}"), "");
    }
    match Companions::open(&folder.path("depth")).unwrap().of(&images[0]) {
        Ok(path) => path.file_name().unwrap().display().to_string(),
        Err(error) => error.problem,
    }
}

#[test]
fn frames_are_in_the_order_of_their_numbers() {
    assert_order(&["000.png", "2.bmp", "10.PNG", "11.webp", "99999999999999999999999.tif"]);
    assert_order(&["9.png", "9.05.png", "9.125.png", "9.5.png", "10.0.png"]);
    assert_order(&["t1700000000.05_left.png", "t1700000000.125_left.png", "t1700000000.5_left.png"]);
    assert_order(&["frame.9.png", "frame.10.png"]);
    assert_order(&["cam1.9.png", "cam1.10.png"]);
    assert_order(&["2024.1.9.png", "2024.1.10.png", "2024.10.1.png"]);
}

#[test]
fn any_timestamps_sort_by_value() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut stamp = || f64::from(rng.u32(..12_000)) / 10f64.powi(rng.i32(0..5));
    let mut stamps: Vec<f64> = (0..300).map(|_| stamp()).collect();
    stamps.sort_by(f64::total_cmp);
    stamps.dedup();
    assert_order(&stamps.iter().map(|stamp| format!("{stamp}.png")).collect::<Vec<_>>());
}

#[test]
fn files_are_paired_by_name_or_else_by_nearest_timestamp() {
    let tum = ["1305031102.160407.png", "1305031102.194330.png", "1305031102.226738.png"];
    for (images, depth, expected) in [
        (&["0010.jpg"][..], &["10.PNG", "100.png"][..], "10.PNG"),
        (&["1305031102.175304.png"], &tum, tum[0]),
        (&["1305031102.211214.png"], &tum, tum[2]),
        (&["rgb_7.995.png"], &["depth_7.9.npy", "depth_8.001.npy"], "depth_8.001.npy"),
        (&["1403636579763555584.png"], &["1403636579768555520.png"], "1403636579768555520.png"),
        (&["1305031102.5.png"], &tum, "the nearest, 1305031102.226738.png, is 273ms away"),
        (&["11.png"], &["10.png", "12.png"], "no file of this name"),
        (&["cam0_7.001.png"], &["cam1_7.002.png"], "no file of this name"),
        (&["12.001.jpg", "12.002.jpg"], &["12.002.png"], "no file of this name"),
        (&["7.001.png"], &["7.002.npy", "7.002.png"], "match it"),
    ] {
        let found = paired(images, depth);
        assert!(found.ends_with(expected), "{images:?}: {found}");
    }
}

#[test]
fn whatever_is_not_a_frame_is_named_unless_it_is_hidden() {
    let folder = Folder::new();
    let frames = ["._1.png", "1.png"].map(|name| folder.write(name, ""));
    assert_eq!(left_out_of(&folder.path("")).unwrap(), None);
    for name in ["2.heic", "3.avif", "more/4.png"] {
        folder.write(name, "");
    }
    assert_eq!(frames_in(&folder.path("")).unwrap(), frames[1..]);
    assert!(left_out_of(&folder.path("")).unwrap().unwrap().ends_with(": 2.heic, 3.avif, more"));
}
