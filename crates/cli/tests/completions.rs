//! Being this package's test, it also makes `cargo test` build the binary that `tests/` drives.

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let run =
            std::process::Command::new(env!("CARGO_BIN_EXE_farfield")).args(["completions", shell]).output();
        assert!(String::from_utf8(run.unwrap().stdout).unwrap().contains("classify"), "{shell}");
    }
}
