use std::path::{Path, PathBuf};
use std::sync::Arc;

use config::{Config, ConfigError, Environment, File, FileFormat};
use farfield_encoder::{MobileNet, WeightsError};
use farfield_terrain::MethodParams;
use serde::{Deserialize, Serialize};

/// Every setting, commented, at its default.
pub const DEFAULT_CONFIG: &str = include_str!("../../../deploy/farfield.toml");

pub const MAX_K: usize = 1000;

/// [`DEFAULT_CONFIG`] documents each field.
#[derive(Clone, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub listen: String,
    pub socket: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
    pub log: String,
    pub k: usize,
    pub encoder: Option<String>,
    pub cores: Option<usize>,
    pub simd: Option<String>,
    pub limits: Limits,
    pub store: farfield_store::Settings,
    pub fleet: farfield_fleet::Settings,
    pub geometry: farfield_geometry::Params,
    pub methods: MethodParams,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub message_mib: usize,
    pub calls_in_flight: usize,
    pub mib_in_flight: usize,
    pub keepalive_s: u64,
    pub store_wait_ms: u64,
}

/// The settings that have command-line flags.
#[derive(Default)]
pub struct Flags {
    pub listen: Option<String>,
    pub socket: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
    pub fleet: Vec<String>,
    pub encoder: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:50051".into(),
            socket: None,
            data_dir: None,
            log: "info,async_nats=warn,sled=warn".into(),
            k: farfield_engine::Settings::default().k,
            encoder: None,
            cores: None,
            simd: None,
            limits: Limits::default(),
            store: Default::default(),
            fleet: Default::default(),
            geometry: Default::default(),
            methods: Default::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_mib: 64,
            calls_in_flight: 512,
            mib_in_flight: 1024,
            keepalive_s: 10,
            store_wait_ms: 10,
        }
    }
}

impl Limits {
    pub fn message_bytes(self) -> usize {
        self.message_mib << 20
    }

    pub fn bytes_in_flight(self) -> usize {
        self.mib_in_flight << 20
    }
}

impl Settings {
    /// The defaults, then the file, then `FARFIELD__SECTION__KEY` variables, then the flags.
    pub fn load(file: Option<&Path>, flags: Flags) -> Result<Self, ConfigError> {
        let mut sources = Config::builder();
        if let Some(path) = file {
            sources = sources.add_source(File::from(path).format(FileFormat::Toml));
        }
        // Values stay text, so that a password of digits keeps its zeros.
        let mut variables: config::Map<String, String> = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let mut list = |name| variables.remove(name).filter(|text| !text.is_empty()).map(parse_list);
        let (urls, memories) = (list("FARFIELD__FLEET__URLS"), list("FARFIELD__FLEET__MEMORIES"));
        let environment = Environment::with_prefix("FARFIELD").separator("__").ignore_empty(true);
        sources = sources
            .add_source(environment.source(Some(variables)))
            .set_override_option("fleet.memories", memories)?
            .set_override_option("listen", flags.listen)?
            .set_override_option("encoder", flags.encoder)?
            .set_override_option("fleet.urls", Some(flags.fleet).filter(|urls| !urls.is_empty()).or(urls))?;
        let mut settings: Self = sources.build()?.try_deserialize()?;
        settings.data_dir = flags.data_dir.or(settings.data_dir);
        settings.socket = flags.socket.or(settings.socket);
        settings.check()?;
        Ok(settings)
    }

    /// Loads the encoder, and first fetches its weights if need be.
    pub fn engine(&self) -> Result<farfield_engine::Settings, WeightsError> {
        let encoder =
            self.encoder.as_deref().map(MobileNet::open).transpose()?.map(|network| Arc::new(network) as _);
        Ok(farfield_engine::Settings {
            k: self.k,
            methods: self.methods.clone(),
            geometry: self.geometry,
            encoder,
        })
    }

    pub fn data_dir(&self) -> Result<PathBuf, ConfigError> {
        let chosen = self.data_dir.clone().or_else(|| Some(dirs::data_dir()?.join("farfield")));
        chosen.ok_or_else(|| ConfigError::Message("this user has no data folder: give --data-dir".into()))
    }

    fn check(&self) -> Result<(), ConfigError> {
        let Limits { message_mib, calls_in_flight, mib_in_flight, keepalive_s, store_wait_ms } = self.limits;
        for (key, found, range) in [
            ("k", self.k, 1..=MAX_K),
            ("cores", self.cores.unwrap_or(1), 1..=1024),
            ("limits.message_mib", message_mib, 1..=1024),
            ("limits.calls_in_flight", calls_in_flight, 2..=100_000),
            // One caller may hold half.
            ("limits.mib_in_flight", mib_in_flight, message_mib.saturating_mul(2)..=1 << 20),
            ("limits.keepalive_s", keepalive_s as usize, 1..=3600),
            ("limits.store_wait_ms", store_wait_ms as usize, 0..=60_000),
        ] {
            farfield_check::within(key, found, range)
                .map_err(|fault| ConfigError::Message(fault.to_string()))?;
        }
        Ok(())
    }
}

/// Commas part the items, unless they are written as a TOML array, whose items may hold commas.
fn parse_list(text: String) -> Vec<String> {
    let array = text.parse::<toml::Value>().ok().and_then(|value| value.try_into().ok());
    array.unwrap_or_else(|| text.split(',').map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_in_the_environment_can_hold_any_name() {
        assert_eq!(parse_list(r#"["B,north field", "007"]"#.into()), ["B,north field", "007"]);
        assert_eq!(parse_list("[old],yard".into()), ["[old]", "yard"]);
        assert_eq!(parse_list("2027".into()), ["2027"]);
    }

    #[test]
    fn the_commented_file_states_every_default() {
        let stated: toml::Table = DEFAULT_CONFIG.parse().unwrap();
        let defaults: toml::Table = toml::to_string(&Settings::default()).unwrap().parse().unwrap();
        assert_eq!(stated, defaults);
    }

    #[test]
    fn the_settings_that_it_leaves_commented_out_load_too() {
        let is_setting = |line: &&str| line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '));
        let lines: Vec<_> = DEFAULT_CONFIG
            .lines()
            .map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line))
            .collect();
        let settings: Settings = toml::from_str(&lines.join("\n")).unwrap();
        assert!(settings.data_dir.is_some() && settings.simd.is_some());
    }
}
