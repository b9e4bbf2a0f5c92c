//! The commands that read and write files.

use std::path::Path;

use farfield_files::{ClassMap, codec};
use farfield_raster::{GROUND, OBSTACLE};
use farfield_tests::Server;
use farfield_tests::scenes::Track;
use serde_json::Value;

pub fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> String {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path.display().to_string()
}

pub fn json_lines(printed: &str) -> Vec<Value> {
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_drive_with_a_users_own_names_and_colours_is_classified() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let (drive, out) = (folder.path().join("drive"), folder.path().join("out"));
    for n in [2, 10] {
        let track = Track::small(n);
        write(&drive, &format!("images/{n}.JPG"), codec::encode_jpeg(&track.image, 95).unwrap());
        let painted = track.truth.map(|class| if class == GROUND { [0, 255, 0] } else { [255, 0, 0] });
        write(&drive, &format!("Labels/{n:04}.png"), codec::encode_colour_png(&painted));
    }
    write(&drive, "classes.toml", "ground = ['#00ff00']\r\nobstacle = ['#FF0000']\r\n");
    write(&drive, "sequence.toml", "near_top_row = 60");

    let args =
        ["classify", drive.to_str().unwrap(), "--out", out.to_str().unwrap(), "--near-labels", "--json"];
    let replies = json_lines(&server.cli(&args).unwrap());
    assert!(replies[0]["image"].as_str().unwrap().ends_with("2.JPG") && replies.len() == 2);
    assert_eq!(replies[0]["lesson"]["result"], "learned");

    let picture = farfield_files::read_colour(&out.join("10.terrain.png")).unwrap();
    let ([red, green, _], [hedge_red, hedge_green, _]) = (picture.at(80, 55), picture.at(10, 55));
    assert!(green > red && hedge_red > hedge_green);
    assert_eq!(farfield_files::read_colour(&out.join("10.near.png")).unwrap().at(80, 55), [0; 3]);
    let level = |name: &str| farfield_files::read_colour(&out.join(name)).unwrap().at(80, 55)[0];
    assert!(level("10.ground.png") > level("10.obstacle.png"));
}

#[test]
fn one_bad_file_is_named_and_the_rest_are_done() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let png = codec::encode_colour_png(&Track::small(1).image);
    write(folder.path(), "in/a.png", &png[..100]);
    write(folder.path(), "in/b.png", &png);
    let (input, out) = (folder.path().join("in"), folder.path().join("out"));
    let error = server.cli(&["classify", input.to_str().unwrap(), "-o", out.to_str().unwrap()]).unwrap_err();
    assert!(
        error.contains("a.png") && error.contains("1 of 2") && out.join("b.terrain.png").exists(),
        "{error}"
    );
}

#[test]
fn models_are_trained_scored_listed_and_deleted() {
    let (server, folder, track) = (Server::start(), tempfile::tempdir().unwrap(), Track::small(1));
    let image = write(folder.path(), "image.png", codec::encode_colour_png(&track.image));
    let labels = write(folder.path(), "labels.png", codec::encode_grey_png(&track.labels));
    assert_eq!(
        farfield_files::read_labels(labels.as_ref(), &ClassMap::default()).unwrap().at(0, 119),
        OBSTACLE
    );
    let frame = [&image, "--labels", &labels, "--method", "paper", "--robot", "husky", "--json"];

    let id = json_lines(&server.cli(&[&["train"], &frame[..]].concat()).unwrap())[0]["model_id"].clone();
    assert_eq!(
        json_lines(&server.cli(&[&["score"], &frame[..]].concat()).unwrap())[0]["models"][0]["id"],
        id
    );
    let listed = json_lines(&server.cli(&["models", "list", "--json", "--from", "2020-01-01"]).unwrap());
    assert_eq!((&listed[0]["id"], &listed[0]["robot"]), (&id, &"husky".into()));
    assert_eq!(server.cli(&["models", "list", "--json", "--before", "2020-01-01T00:00Z"]).unwrap(), "");
    let id = id.as_str().unwrap();
    assert!(server.cli(&["models", "get", id]).unwrap().contains("paper"));
    assert!(server.cli(&["models", "delete", id]).unwrap().ends_with("deleted 1 model\n"));
    assert!(server.cli(&["models", "get", id]).unwrap_err().contains("was deleted"));
}

#[test]
fn a_fortran_ordered_feature_file_teaches_the_same_model() {
    let (server, folder, track) = (Server::start(), tempfile::tempdir().unwrap(), Track::small(1));
    let labels = write(folder.path(), "labels.png", codec::encode_grey_png(&track.labels));
    let by_column = (0..3 * 160 * 120).map(|i| track.image.at(i / 120 % 160, i % 120)[i / 19200]).collect();
    let ids = [("False", track.image.pixels().as_flattened().to_vec()), ("True", by_column)].map(
        |(fortran, values)| {
            let header = format!(
                "{:117}\n",
                format!("{{'descr': '|u1', 'fortran_order': {fortran}, 'shape': (120, 160, 3), }}")
            );
            let file = write(
                folder.path(),
                "f.npy",
                [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &values].concat(),
            );
            json_lines(
                &server.cli(&["train", &file, "--labels", &labels, "--space", "rgb", "--json"]).unwrap(),
            )[0]["model_id"]
                .clone()
        },
    );
    assert_eq!(ids[0], ids[1]);
}

#[test]
fn the_load_generator_accounts_for_every_frame() {
    let server = Server::start();
    let printed =
        server.cli(&["bench", "--robots", "3", "--size", "160x120", "--seconds", "1", "--json"]).unwrap();
    let report = &json_lines(&printed)[0];
    let count = |key: &str| report[key].as_u64().unwrap();
    assert!(
        count("answered") >= 3 && count("sent") == count("answered") + count("dropped") + count("refused"),
        "{report}"
    );
}
