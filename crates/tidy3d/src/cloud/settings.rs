//! The key and the endpoints, from the places where the official client keeps them.
//!
//! Later layers win: the built-in profile, `config.toml`, the profile's file, the environment.
//! No message here quotes a file's content or a setting's value, since either may hold the key.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::Url;
use secrecy::SecretString;
use simgate_variables::tidy3d as variables;
use simgate_variables::{Variable, look_up};
use toml::{Table, Value};

use super::payment::{Payment, parse_boolean};

/// The variables that can name the profile, in order of precedence.
const PROFILE_VARIABLES: [Variable; 3] = [
    variables::CONFIG_PROFILE,
    variables::PROFILE,
    variables::ENV,
];
/// A variable named by one of these prefixes and a setting's name overrides that setting.
const SECTION_PREFIXES: [Variable; 2] = [variables::AUTH_PREFIX, variables::WEB_PREFIX];
const STORAGE_SETTING: &str = "env_vars.aws_endpoint_url_s3";

const PUBLIC_ENDPOINT: &str = "https://tidy3d-api.simulation.cloud";
const PUBLIC_REGION: &str = "us-gov-west-1";
/// The settings of the profile for the vendor's on-premises product.
const NEXUS_SETTINGS: [(&str, &str); 5] = [
    ("api_endpoint", "http://127.0.0.1:5000"),
    (STORAGE_SETTING, "http://127.0.0.1:9000"),
    ("s3_region", "us-east-1"),
    ("ssl_verify", "false"),
    ("enable_caching", "false"),
];
/// The vendor's internal profiles. Their endpoints are built into the official client, but not here.
const VENDOR_PROFILES: [&str; 4] = ["dev", "uat", "pre", "test"];
/// The time-out of a request: short enough for a stall to be reported before an MCP client gives up.
const DEFAULT_TIMEOUT_S: u16 = 30;

/// A function that gives a variable's value, or `None` if it is unset or blank.
type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug)]
pub(super) struct Settings {
    key: Option<SecretString>,
    pub(super) api_endpoint: Url,
    /// The S3 endpoint, or `None` for Amazon's.
    pub(super) storage_endpoint: Option<Url>,
    pub(super) region: String,
    pub(super) verify_certificates: bool,
    pub(super) needs_tls_1_3: bool,
    pub(super) enable_caching: bool,
    pub(super) payment: Payment,
    pub(super) timeout: Duration,
    /// The path of `config.toml`, which may not exist.
    pub(super) file: PathBuf,
}

impl Settings {
    /// Reads the settings afresh on each call, so that `tidy3d configure` needs no restart.
    pub(super) fn read() -> Result<Self> {
        Self::read_from(&variable)
    }

    /// The keys in `config.toml` and in the profile's file, whether or not they are in use.
    pub(super) fn keys() -> Vec<String> {
        let Ok(folder) = folder(&variable) else {
            return Vec::new();
        };
        let base = ConfigFile::read(&folder.join("config.toml")).ok().flatten();
        let profile = profile_name(&variable, base.as_ref());
        let profile_config = ConfigFile::read(&profile_file(&folder, &profile))
            .ok()
            .flatten();
        let files = base.into_iter().chain(profile_config);
        files
            .filter_map(|mut file| file.settings.remove("apikey"))
            .collect()
    }

    pub(super) fn key(&self) -> Result<&SecretString> {
        self.key.as_ref().with_context(|| {
            format!(
                "there is no Tidy3D key; the operator can set `{}` in the server's environment, or run `tidy3d configure`, which writes `{}`. Never paste a key into the conversation",
                variables::API_KEY,
                self.file.display()
            )
        })
    }

    fn read_from(variable: Environment<'_>) -> Result<Self> {
        let folder = folder(variable)?;
        let layers = Layers::read(&folder, variable)?;
        let key = variable(variables::API_KEY.name).or_else(|| layers.get("apikey"));
        ensure!(
            key.iter()
                .all(|key| key.bytes().all(|byte| byte.is_ascii_graphic())),
            "the Tidy3D key holds a space or a special character; copy it again from the account's page"
        );
        let api_endpoint = layers.get("api_endpoint");
        let storage_endpoint = layers
            .get(STORAGE_SETTING)
            .or_else(|| variable(variables::AWS_ENDPOINT_URL_S3.name))
            .or_else(|| variable(variables::AWS_ENDPOINT_URL.name));
        let region = layers.get("s3_region").unwrap_or(PUBLIC_REGION.to_owned());
        ensure!(
            super::is_plain_name(&region),
            "the Tidy3D setting `s3_region` must be a region's name, such as `{PUBLIC_REGION}`"
        );
        let timeout_s = match layers.get("timeout").map(|text| text.parse()) {
            None | Some(Ok(0)) => DEFAULT_TIMEOUT_S,
            Some(Ok(seconds)) => seconds,
            Some(Err(_)) => bail!("the Tidy3D setting `timeout` must be a whole number of seconds"),
        };
        Ok(Self {
            key: key.map(SecretString::from),
            api_endpoint: endpoint(
                "api_endpoint",
                api_endpoint.as_deref().unwrap_or(PUBLIC_ENDPOINT),
            )?,
            storage_endpoint: storage_endpoint
                .map(|text| endpoint(variables::AWS_ENDPOINT_URL_S3.name, &text))
                .transpose()?,
            region,
            verify_certificates: layers.is_on("ssl_verify")?,
            needs_tls_1_3: layers.get("ssl_version").as_deref() == Some("TLSv1_3"),
            enable_caching: layers.is_on("enable_caching")?,
            payment: Payment::read(|name| layers.get_in_section(name))?,
            timeout: Duration::from_secs(timeout_s.into()),
            file: folder.join("config.toml"),
        })
    }
}

/// The settings of all layers.
struct Layers<'a> {
    /// The settings of the built-in profile and of the files, merged.
    files: BTreeMap<String, String>,
    variable: Environment<'a>,
}

impl<'a> Layers<'a> {
    fn read(folder: &Path, variable: Environment<'a>) -> Result<Self> {
        let base = ConfigFile::read(&folder.join("config.toml"))?;
        let profile = profile_name(variable, base.as_ref());
        let mut files = BTreeMap::new();
        if profile == "nexus" {
            files.extend(NEXUS_SETTINGS.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        files.extend(base.into_iter().flat_map(|file| file.settings));
        let mut layers = Self { files, variable };
        if matches!(profile.as_str(), "default" | "prod") {
            return Ok(layers);
        }
        // Falling back to the public service would send it a key that was meant for another.
        let path = profile_file(folder, &profile);
        let profile_config = ConfigFile::read(&path)?;
        let is_user_profile =
            profile_config.is_some() && !VENDOR_PROFILES.contains(&profile.as_str());
        layers
            .files
            .extend(profile_config.into_iter().flat_map(|file| file.settings));
        ensure!(
            is_user_profile || layers.get("api_endpoint").is_some(),
            "the chosen Tidy3D profile names no endpoint; set `api_endpoint` under `[web]` in `{}`, or choose another profile",
            path.display()
        );
        Ok(layers)
    }

    fn get(&self, name: &str) -> Option<String> {
        let suffix = name.replace('.', "__").to_uppercase();
        SECTION_PREFIXES
            .iter()
            .find_map(|prefix| (self.variable)(&format!("{prefix}{suffix}")))
            .or_else(|| self.files.get(name).cloned())
    }

    /// Reads a Boolean setting whose default is true.
    fn is_on(&self, name: &str) -> Result<bool> {
        self.get(name)
            .map_or(Ok(true), |text| parse_boolean(name, &text))
    }

    /// A setting outside `[web]`, such as `run.pay_type`.
    fn get_in_section(&self, name: &str) -> Option<String> {
        let variable = format!("TIDY3D_{}", name.replace('.', "__").to_uppercase());
        (self.variable)(&variable).or_else(|| self.files.get(name).cloned())
    }
}

/// One configuration file.
struct ConfigFile {
    default_profile: Option<String>,
    /// The `[web]` settings as text, like the environment's values. A setting of an inner table, or
    /// of `[run]` or `[vgpu]`, is named `table.setting`.
    settings: BTreeMap<String, String>,
}

impl ConfigFile {
    fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.with_context(|| format!("cannot read `{}`", path.display()))?,
        };
        let text = simgate_text::decode(&bytes);
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            anyhow!(
                "line {} of `{}` is not valid TOML; mend it, or run `tidy3d configure` again",
                1 + before.filter(|byte| *byte == b'\n').count(),
                path.display()
            )
        })?;
        let mut settings = BTreeMap::new();
        for (name, prefix) in [("web", ""), ("run", "run."), ("vgpu", "vgpu.")] {
            if let Some(Value::Table(section)) = table.get(name) {
                flatten(prefix, section, &mut settings);
            }
        }
        let default_profile = table.get("default_profile").and_then(Value::as_str);
        Ok(Some(Self {
            default_profile: default_profile.and_then(non_blank),
            settings,
        }))
    }
}

fn flatten(prefix: &str, table: &Table, settings: &mut BTreeMap<String, String>) {
    for (name, value) in table {
        let name = format!("{prefix}{}", name.to_lowercase());
        match value {
            Value::Table(inner) => flatten(&format!("{name}."), inner, settings),
            Value::String(text) => settings.extend(non_blank(text).map(|text| (name, text))),
            other => settings.extend([(name, other.to_string())]),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    non_blank(&look_up(name)?)
}

fn non_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The official client's configuration folder, which it finds in the same way on every system.
fn folder(variable: Environment<'_>) -> Result<PathBuf> {
    let folder = if let Some(base) = variable(variables::BASE_DIR.name) {
        Path::new(&base).join("config")
    } else {
        let config_home = variable(variables::XDG_CONFIG_HOME.name);
        Path::new(config_home.as_deref().unwrap_or("~/.config")).join("tidy3d")
    };
    match folder.strip_prefix("~") {
        Ok(rest) => dirs::home_dir()
            .map(|home| home.join(rest))
            .with_context(|| format!("there is no home folder; set `{}`", variables::BASE_DIR)),
        Err(_) => Ok(folder),
    }
}

/// The name of the chosen profile. Built-in names match in any case, and are given in lower case.
fn profile_name(variable: Environment<'_>, base: Option<&ConfigFile>) -> String {
    let name = PROFILE_VARIABLES
        .into_iter()
        .find_map(|candidate| variable(candidate.name))
        .or_else(|| base?.default_profile.clone())
        .unwrap_or("default".to_owned());
    let mut built_in = ["default", "prod", "nexus"].iter().chain(&VENDOR_PROFILES);
    built_in
        .find(|known| known.eq_ignore_ascii_case(&name))
        .map_or(name, |known| (*known).to_owned())
}

fn profile_file(folder: &Path, profile: &str) -> PathBuf {
    folder.join("profiles").join(format!("{profile}.toml"))
}

/// Parses an endpoint and gives it a final slash, so that paths can be joined to it.
fn endpoint(name: &str, text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url.query().or(url.fragment()).is_none()
    };
    Url::parse(&format!("{}/", text.trim_end_matches('/')))
        .ok()
        .filter(is_plain)
        .with_context(|| {
            format!("the Tidy3D setting `{name}` must be an `https://` or `http://` address with no login or query")
        })
}

/// These tests read settings and send nothing, so they can cover the built-in endpoints too.
#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn read(files: &[(&str, &str)], variables: &[(&str, &str)]) -> Result<Settings> {
        let home = tempfile::tempdir()?;
        std::fs::create_dir_all(home.path().join("tidy3d/profiles"))?;
        for (name, text) in files {
            std::fs::write(home.path().join("tidy3d").join(name), text)?;
        }
        let home = [("XDG_CONFIG_HOME", home.path().to_str().unwrap())];
        Settings::read_from(&|name| {
            let mut all = variables.iter().chain(&home);
            non_blank(all.find(|(known, _)| *known == name)?.1)
        })
    }

    #[test]
    fn later_layers_win() {
        let files = [
            (
                "config.toml",
                "default_profile = 'lab'\n[web]\napikey = 'base'",
            ),
            ("profiles/lab.toml", "[web]\napikey = 'lab'"),
        ];
        let section = ("TIDY3D_AUTH__APIKEY", "section");
        for (variables, key) in [
            (vec![("TIDY3D_PROFILE", "Prod")], "base"),
            (vec![(variables::API_KEY.name, "")], "lab"),
            (vec![section], "section"),
            (vec![section, (variables::API_KEY.name, "own\n")], "own"),
        ] {
            let settings = read(&files, &variables).unwrap();
            assert_eq!(settings.key().unwrap().expose_secret(), key);
        }
    }

    #[test]
    fn built_in_profiles_give_the_official_endpoints() {
        let public = read(&[], &[]).unwrap();
        assert_eq!(
            public.api_endpoint.as_str(),
            "https://tidy3d-api.simulation.cloud/"
        );
        assert!(public.verify_certificates && public.storage_endpoint.is_none());
        let nexus = read(&[], &[("TIDY3D_ENV", "NEXUS")]).unwrap();
        assert_eq!(nexus.storage_endpoint.unwrap().port(), Some(9000));
        assert!(!nexus.enable_caching);
    }

    #[test]
    fn an_invalid_setting_never_falls_back_to_the_public_service() {
        for (variable, cause) in [
            (("TIDY3D_PROFILE", "misspelt"), "names no endpoint"),
            (("TIDY3D_PROFILE", "dev"), "names no endpoint"),
            (("TIDY3D_WEB__API_ENDPOINT", "lab:5000"), "`api_endpoint`"),
            (("TIDY3D_WEB__API_ENDPOINT", "http://a:b@lab"), "no login"),
            (("TIDY3D_WEB__S3_REGION", "lab/"), "`s3_region`"),
            (("TIDY3D_WEB__SSL_VERIFY", "maybe"), "`ssl_verify`"),
            ((variables::API_KEY.name, "two words"), "copy it again"),
        ] {
            let files = [("profiles/dev.toml", "[web]\napikey = 'dev'")];
            let error = read(&files, &[variable]).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
