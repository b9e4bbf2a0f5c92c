use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use farfield_files::FileError;
use farfield_store::RobotName;
use serde::{Deserialize, Serialize};

use super::tokens::{Grants, Holder, TokenHash, Tokens};

const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub type AccessError = FileError;

/// `DATA_DIR/access`: `cert.pem`, `key.pem` and `tokens.toml`.
#[derive(Clone)]
pub struct AccessFolder(PathBuf);

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct TokensFile {
    /// Those of the certificate that was made here; empty for one that the user brought.
    certificate_hosts: Vec<String>,
    token: Vec<Holder>,
}

impl AccessFolder {
    pub fn of(data_dir: &Path) -> Self {
        Self(data_dir.join("access"))
    }

    /// An error, not `false`, if that cannot be told: doubt must not open a node.
    pub fn exists(&self) -> Result<bool, AccessError> {
        self.0.try_exists().map_err(|error| FileError::new(&self.0, error))
    }

    pub fn certificate_path(&self) -> PathBuf {
        self.0.join("cert.pem")
    }

    fn key_path(&self) -> PathBuf {
        self.0.join("key.pem")
    }

    fn tokens_path(&self) -> PathBuf {
        self.0.join("tokens.toml")
    }

    /// The certificate and the key, as PEM.
    pub(crate) fn identity(&self) -> Result<(Vec<u8>, Vec<u8>), AccessError> {
        let read = |path: PathBuf| std::fs::read(&path).map_err(|error| FileError::new(&path, error));
        Ok((read(self.certificate_path())?, read(self.key_path())?))
    }

    pub(super) fn tokens(&self) -> Result<Tokens, AccessError> {
        let file: TokensFile = farfield_files::read_toml(&self.tokens_path())?;
        Ok(file.token.into_iter().map(|holder| (holder.blake3.clone(), holder)).collect())
    }

    /// Makes the certificate if there is none, and a new token. The token is not kept.
    pub fn issue(&self, hosts: &[String], robot: RobotName, grants: Grants) -> Result<String, AccessError> {
        // Before the folder is made, since from then on the node will not start without a certificate.
        if let Some(host) = hosts.iter().find(|host| !is_host(host)) {
            let problem = format!("expected a host's name or address, with no port, but found {host:?}");
            return Err(FileError::new(&self.certificate_path(), problem));
        }
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| FileError::new(&self.0, error))?;
        let token = format!("ff_{}", hex::encode(secret));
        self.create().map_err(|error| FileError::new(&self.0, error))?;
        self.edit(|file| {
            self.certify(hosts, &mut file.certificate_hosts)?;
            file.token.push(Holder { robot, grants, blake3: TokenHash::of(&token) });
            Ok(token)
        })
    }

    /// Removes a robot's tokens, and returns how many it had.
    pub fn revoke(&self, robot: &RobotName) -> Result<usize, AccessError> {
        self.edit(|file| match file.token.extract_if(.., |holder| holder.robot == *robot).count() {
            0 => Err(FileError::new(&self.tokens_path(), format!("holds no token for {:?}", robot.as_str()))),
            removed => Ok(removed),
        })
    }

    fn create(&self) -> std::io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        self.give_to_owner(&File::open(&self.0)?)
    }

    /// So that `sudo farfield secure` leaves files that the service's own user can read.
    fn give_to_owner(&self, file: &File) -> std::io::Result<()> {
        let data_dir = self.0.join("..").metadata()?;
        if file.metadata()?.uid() != 0 {
            return Ok(());
        }
        std::os::unix::fs::fchown(file, Some(data_dir.uid()), Some(data_dir.gid()))
    }

    fn edit<T>(
        &self,
        change: impl FnOnce(&mut TokensFile) -> Result<T, AccessError>,
    ) -> Result<T, AccessError> {
        let lock = File::open(&self.0).and_then(|folder| folder.lock().map(|()| folder));
        let _lock = lock.map_err(|error| FileError::new(&self.0, error))?;
        let path = self.tokens_path();
        let mut file = if path.exists() { farfield_files::read_toml(&path)? } else { TokensFile::default() };
        let result = change(&mut file)?;
        self.replace(&path, &toml::to_string(&file).map_err(|error| FileError::new(&path, error))?)?;
        Ok(result)
    }

    fn certify(&self, hosts: &[String], certified: &mut Vec<String>) -> Result<(), AccessError> {
        let path = self.certificate_path();
        if path.exists() {
            return match hosts.iter().find(|host| !certified.is_empty() && !certified.contains(host)) {
                None => Ok(()),
                Some(host) => Err(FileError::new(
                    &path,
                    format!(
                        "is for {}, not {host}. To replace it, delete it, give every --host again, restart the \
                         server and copy the new one to each robot",
                        certified.join(", ")
                    ),
                )),
            };
        }
        *certified = hosts.iter().cloned().chain(LOOPBACK_HOSTS.map(String::from)).collect();
        let (certificate, key) =
            self_signed(certified.clone()).map_err(|error| FileError::new(&path, error))?;
        self.replace(&self.key_path(), &key)?;
        self.replace(&path, &certificate)
    }

    /// Whole or not at all, through a power cut, and readable by its owner alone.
    fn replace(&self, path: &Path, text: &str) -> Result<(), AccessError> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(text.as_bytes())?;
            self.give_to_owner(file.as_file())?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            File::open(&self.0)?.sync_all()
        };
        write().map_err(|error: std::io::Error| FileError::new(path, error))
    }
}

fn is_host(text: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_*".contains(c))
    };
    text.parse::<std::net::IpAddr>().is_ok() || text.split('.').all(is_label)
}

fn self_signed(hosts: Vec<String>) -> Result<(String, String), rcgen::Error> {
    let key = rcgen::KeyPair::generate()?;
    let mut params = rcgen::CertificateParams::new(hosts)?;
    // A robot that boots with its clock at zero must still get in.
    params.not_before = rcgen::date_time_ymd(1970, 1, 1);
    // Distinct names, so that one file can hold the certificates of several nodes.
    let name = format!("Farfield {}", &blake3::hash(key.public_key_raw()).to_hex()[..16]);
    params.distinguished_name.push(rcgen::DnType::CommonName, name);
    Ok((params.self_signed(&key)?.pem(), key.serialize_pem()))
}
