//! The operator's settings: the workspace, and the variables that name programs and keys.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use simgate_jail::JailedPath;
use simgate_jobs::Scheduler;
use simgate_variables::Variable;
use simgate_variables::matmcp::{MP_API_KEY, PMG_MAPI_KEY, PMG_VASP_PSP_DIR, REPO, RUNS};

/// A file of `KEY=VALUE` lines, relative to the home folder. Environment variables override it.
const KEY_FILE: &str = ".config/matmcp/env";
/// pymatgen's settings, in its own order of preference. They give way to the key file.
const PYMATGEN_FILES: [&str; 2] = [".config/.pmgrc.yaml", ".pmgrc.yaml"];
/// The length of a key for the Materials Project's retired API, which old settings still hold.
const RETIRED_KEY_LENGTH: usize = 16;

/// Where matmcp reads and writes.
#[derive(Clone)]
pub struct Settings {
    repository: JailedPath,
    runs: JailedPath,
    key_file: BTreeMap<String, String>,
    /// The command that precedes an MPI program in a cluster job, such as `srun`. It may be empty.
    pub(crate) launcher: Vec<String>,
}

impl Settings {
    /// Reads the environment and the key file. It starts no program and creates no folder.
    pub fn from_environment() -> Result<Self> {
        let in_home = |name: &str| Some(dirs::home_dir()?.join(name)).filter(|file| file.is_file());
        let mut key_file = BTreeMap::new();
        if let Some(file) = PYMATGEN_FILES.into_iter().find_map(in_home) {
            key_file = read_entries(&file, ':')?;
            key_file.retain(|name, _| {
                [PMG_MAPI_KEY.name, PMG_VASP_PSP_DIR.name].contains(&name.as_str())
            });
        }
        if let Some(file) = in_home(KEY_FILE) {
            key_file.extend(read_entries(&file, '=')?);
        }
        let base = match look_up(REPO.name, &key_file) {
            Some(folder) => folder.into(),
            None => std::env::current_dir()
                .with_context(|| format!("there is no current folder; set `{REPO}`"))?,
        };
        let runs = base.join(look_up(RUNS.name, &key_file).as_deref().unwrap_or("runs"));
        Ok(Self {
            repository: JailedPath::root(base)?,
            runs: JailedPath::root(runs)?,
            key_file,
            launcher: Vec::new(),
        })
    }

    /// An operator's variable; a blank one counts as unset.
    pub(crate) fn variable(&self, variable: Variable) -> Option<String> {
        look_up(variable.name, &self.key_file)
    }

    /// The key for the Materials Project, if the operator has one.
    pub(crate) fn api_key(&self) -> Option<String> {
        let of_pymatgen = self.variable(PMG_MAPI_KEY);
        (self.variable(MP_API_KEY)).or(of_pymatgen.filter(|key| key.len() != RETIRED_KEY_LENGTH))
    }

    /// The scheduler that runs the jobs.
    pub(crate) fn scheduler(&self) -> Result<Scheduler> {
        Scheduler::read("MATMCP", |name| look_up(name, &self.key_file))
    }

    /// The values in the key file that must not appear in a result or log.
    pub fn secrets(&self) -> Vec<String> {
        let keys = [MP_API_KEY, PMG_MAPI_KEY].into_iter();
        keys.filter_map(|key| self.key_file.get(key.name).cloned())
            .collect()
    }

    /// The folder under which a caller may name structure files.
    pub fn repository(&self) -> &JailedPath {
        &self.repository
    }

    /// The folder that holds every run.
    pub fn runs(&self) -> &JailedPath {
        &self.runs
    }

    /// A path as replies show it: relative to the repository if it lies inside, otherwise absolute.
    pub(crate) fn display_path(&self, path: &JailedPath) -> String {
        let path = path.absolute();
        path.strip_prefix(self.repository().root_folder())
            .unwrap_or(&path)
            .display()
            .to_string()
    }
}

#[cfg(test)]
impl Settings {
    pub(crate) fn in_folder(folder: &Path) -> Self {
        Self {
            repository: JailedPath::root(folder).unwrap(),
            runs: JailedPath::root(folder.join("runs")).unwrap(),
            key_file: BTreeMap::new(),
            launcher: Vec::new(),
        }
    }
}

fn look_up(name: &str, key_file: &BTreeMap<String, String>) -> Option<String> {
    let values = [
        simgate_variables::look_up(name),
        key_file.get(name).cloned(),
    ];
    values
        .into_iter()
        .flatten()
        .find_map(|value| simgate_variables::as_meant(&value))
}

/// Reads lines of a name, the `separator` and a value, with any `export`, quotes and comments.
fn read_entries(file: &Path, separator: char) -> Result<BTreeMap<String, String>> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read `{}`", file.display()))?;
    let entry = |line: &str| {
        let (name, value) = line
            .trim()
            .trim_start_matches("export ")
            .split_once(separator)?;
        let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
        let is_comment = name.starts_with('#');
        (!is_comment).then(|| (name.trim().to_owned(), value.to_owned()))
    };
    Ok(simgate_text::decode(&bytes)
        .lines()
        .filter_map(entry)
        .collect())
}
