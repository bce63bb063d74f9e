//! What a declaration holds, and how its value is read.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

/// How people and bundles write the home folder. A client's settings pass through no shell.
const HOME_SPELLINGS: [&str; 4] = ["~", "${HOME}", "$HOME", "%USERPROFILE%"];
/// A bundle's setting that the user left empty can arrive as its placeholder.
const BUNDLE_PLACEHOLDER: &str = "${user_config.";

/// An environment variable. It is displayed as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: &'static str,
    pub kind: Kind,
    /// One or two sentences of Markdown for the manual.
    pub meaning: &'static str,
    /// What holds while the variable is unset, in Markdown.
    pub default: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The operator's choice, which `config` copies into a client's entry.
    Setting,
    /// A setting that names a folder. `config` makes it absolute, since a client starts the server
    /// somewhere else.
    Folder,
    /// A setting that names a program, by its path or by its name on `PATH`.
    Program,
    /// A key, which is never written anywhere.
    Secret,
    /// A fact of the user's session or of another program, which `config` does not copy.
    Ambient,
    /// A mark that a server sets on its own child processes.
    Internal,
}

impl Variable {
    /// The value without spaces at its ends, and with a leading `~` replaced by the home folder. A
    /// blank value counts as unset.
    pub fn text(self) -> Option<String> {
        as_meant(&look_up(self.name)?)
    }

    /// Like [`Self::text`], for a path, which need not be UTF-8.
    pub fn path(self) -> Option<PathBuf> {
        match std::env::var_os(self.name)?.into_string() {
            Ok(_) => self.text().map(PathBuf::from),
            Err(path) => Some(path.into()),
        }
    }

    /// True if this stands for every variable whose name begins with its own.
    pub fn is_prefix(self) -> bool {
        self.name.ends_with("__")
    }

    /// The value as it must be given to a server that starts in another folder.
    fn setting(self) -> Option<String> {
        let value = self.text()?;
        let has_folder = Path::new(&value).components().count() > 1;
        match self.kind {
            Kind::Program if !has_folder => Some(value),
            Kind::Folder | Kind::Program => {
                Some(std::path::absolute(value).ok()?.display().to_string())
            }
            Kind::Setting => Some(value),
            Kind::Secret | Kind::Ambient | Kind::Internal => None,
        }
    }
}

/// A setting's value as [`Variable::text`] gives it, wherever it was written.
pub fn as_meant(value: &str) -> Option<String> {
    let value = value.trim();
    let is_set = !value.is_empty() && !value.starts_with(BUNDLE_PLACEHOLDER);
    is_set.then(|| expand_home(value))
}

/// Replaces a leading `~`, `$HOME` or the like by the home folder.
pub fn expand_home(path: &str) -> String {
    let rest = HOME_SPELLINGS
        .iter()
        .filter_map(|spelling| path.strip_prefix(spelling))
        .find(|rest| rest.is_empty() || rest.starts_with(['/', '\\']));
    match (std::env::home_dir(), rest) {
        (Some(home), Some(rest)) => format!("{}{rest}", home.display()),
        _ => path.to_owned(),
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// The value as it was set, for a name that is built at run time from a declared prefix or ending.
pub fn look_up(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// The whole environment, for filtering what a child process inherits and for finding secrets.
pub fn environment() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os()
}

/// The name and value of each of `variables` that is a setting and is set. A value may hold a
/// password; see [`has_login`].
pub fn given_settings(variables: &[Variable]) -> Vec<(&'static str, String)> {
    variables
        .iter()
        .filter_map(|variable| Some((variable.name, variable.setting()?)))
        .collect()
}

/// True if the variable's value looks like an address with a user name or password in it.
pub fn has_login(name: &str, value: &str) -> bool {
    // A proxy's address may be written without its scheme.
    let is_address = value.contains("://") || name.to_lowercase().ends_with("_proxy");
    is_address && value.contains('@')
}
