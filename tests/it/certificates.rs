//! A certificate of the user's own, in place of the one that `farfield secure` makes.

use std::path::Path;
use std::process::Command;

use farfield_tests::{Launch, farfield, stdout_of};

/// Writes NAME.pem and NAME.key.
fn certify(folder: &Path, name: &str, more: &str) {
    let common = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    let arguments = format!("{common} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
    stdout_of(Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder)).unwrap();
}

#[test]
fn the_containers_health_check_passes_with_any_certificate_of_the_nodes_own() {
    let folder = tempfile::tempdir().unwrap();
    let issued =
        "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName";
    certify(folder.path(), "authority", "");
    certify(folder.path(), "self-signed", "");
    certify(folder.path(), "public", &format!("{issued}=DNS:rover.invalid"));
    certify(folder.path(), "local", &format!("{issued}=IP:127.0.0.1"));
    let file = |name: &str, extension| folder.path().join(name).with_extension(extension);

    for name in ["self-signed", "public", "local"] {
        let launch = Launch::default();
        stdout_of(farfield().args(["secure", "--robot", "husky", "--data-dir"]).arg(&launch.data_dir))
            .unwrap();
        let (own, replaced) = (launch.data_dir.join("access/cert.pem"), file("replaced", "pem"));
        std::fs::rename(&own, &replaced).unwrap();
        std::fs::copy(file(name, "pem"), &own).unwrap();
        std::fs::copy(file(name, "key"), own.with_file_name("key.pem")).unwrap();
        let server = launch.start();
        let health = |ca: &Path| {
            stdout_of(
                farfield().arg("health").env("FARFIELD_SERVER", server.address()).env("FARFIELD_CA", ca),
            )
        };
        assert_eq!(health(&own).as_deref(), Ok("serving\n"), "{name}");
        assert!(health(&replaced).unwrap_err().contains("certificate"), "{name}");
        // An authority vouches only for the names that it put in the certificate.
        assert_eq!(health(&file("authority", "pem")).is_ok(), name == "local", "{name}");
    }
}
