//! Names that hold more than text.

use farfield_files::codec;
use farfield_tests::scenes::Track;
use farfield_tests::{Server, farfield};

use crate::cli::{json_lines, write};

/// Clears the screen by both of ANSI's spellings, then reverses the text after it.
const STEERING: &str = "a\x1b[2J\u{9b}2J\u{202e}b";
const SPELLED: &str = r"a\u001b[2J\u009b2J\u202eb";

#[test]
fn escape_codes_and_direction_marks_in_names_are_spelled_out() {
    let (server, folder, track) = (Server::start(), tempfile::tempdir().unwrap(), Track::small(1));
    let drive = folder.path().join(STEERING);
    write(&drive, &format!("images/{STEERING}.png"), codec::encode_colour_png(&track.image));
    write(&drive, &format!("images/{STEERING}.txt"), "");
    write(&drive, &format!("labels/{STEERING}.png"), codec::encode_grey_png(&track.truth));
    write(&drive, "sequence.toml", "near_top_row = 60");
    let run = |args: &[&str]| {
        let mut command = farfield();
        let done = command.args(args).current_dir(folder.path()).env("FARFIELD_SERVER", &server.url).output();
        done.map(|done| [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap())).unwrap()
    };
    let assert_spelled = |text: &str, spelled: &str| {
        assert!(text.contains(spelled) && !text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{text:?}");
    };

    let eval = ["eval", STEERING, "--compare", "methods", "--runs", "1", "--csv", "out.csv", "--json"];
    for args in [&["classify", STEERING, "-o", "out"][..], &["classify", &STEERING.repeat(2)], &eval] {
        assert_spelled(&run(args).concat(), SPELLED);
    }
    assert_spelled(&std::fs::read_to_string(folder.path().join("out.csv")).unwrap(), SPELLED);

    // The server refuses control characters in its own names, but direction marks are text to it.
    let name = "x\u{202e}y";
    let [json, notes] = run(&["train", STEERING, "--memory", name, "--robot", name, "--json"]);
    assert!(json_lines(&json)[0]["image"].as_str().unwrap().starts_with(STEERING), "{json}");
    assert_spelled(&notes, &format!("{SPELLED}.txt"));
    for args in [&["memories"][..], &["models", "list", "--memory", name], &["pause", "--robot", name]] {
        assert_spelled(&run(args).concat(), r"x\u202ey");
        assert_spelled(&run(&[args, &["--json"]].concat()).concat(), r"x\u202ey");
    }
}
