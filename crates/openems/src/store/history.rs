//! Every version that a project's `model.json` has had, so that any change can be undone.
//!
//! Version `n` is the file `.history/<n>.json`, byte for byte. `<n>.txt` says how it came about.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use simgate_jail::{Entry, JailedPath};

use super::project::{MAX_MODEL_BYTES, MODEL_FILE, Project};

const FOLDER: &str = ".history";
const VERSIONS_PER_PAGE: usize = 30;
const MAX_CHANGE_CHARACTERS: usize = 200;
const OUTSIDE_CHANGE: &str = "as it was found, written outside this server";

/// A page of a model's history.
#[derive(Debug, Serialize, JsonSchema)]
pub struct History {
    project: String,
    /// The number of versions. The highest is the present model.
    total: usize,
    /// Newest first.
    versions: Vec<Version>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Version {
    version: u64,
    /// When it was stored, in UTC.
    time: String,
    /// What made this version out of the one before.
    change: String,
}

impl Project {
    /// The versions after the newest `offset`.
    pub fn history(&self, offset: usize) -> Result<History> {
        self.keep_model()?;
        let all = self.versions()?;
        let page = all.iter().rev().skip(offset).take(VERSIONS_PER_PAGE);
        let describe = |(version, file): &(u64, Entry)| {
            let change = self
                .version_file(*version, "txt")?
                .read_text(MAX_MODEL_BYTES);
            Ok(Version {
                version: *version,
                time: format!("{:.0}", Timestamp::try_from(file.modified)?),
                change: change.unwrap_or_default(),
            })
        };
        Ok(History {
            project: self.name().to_owned(),
            total: all.len(),
            versions: page.map(describe).collect::<Result<_>>()?,
        })
    }

    /// Makes an earlier version the model. That is a change like any other, and can be undone.
    pub fn restore(&self, version: u64) -> Result<()> {
        let _lock = self.lock()?;
        let file = self.version_file(version, "json")?;
        ensure!(
            file.is_file(),
            "there is no version {version}; call this without `restore` to list them"
        );
        self.replace_model(
            &file.read(MAX_MODEL_BYTES)?,
            &format!("restored version {version}"),
        )
    }

    /// Adds `model.json` to the history if it was edited by hand.
    pub(crate) fn keep_model(&self) -> Result<()> {
        let _lock = self.lock()?;
        self.keep_outside_change()
    }

    /// The only way in which `model.json` is written. The caller holds the project's lock.
    pub(super) fn replace_model(&self, content: &[u8], change: &str) -> Result<()> {
        self.keep_outside_change()?;
        self.folder().child(MODEL_FILE)?.write(content)?;
        self.add_version(content, change)
    }

    fn keep_outside_change(&self) -> Result<()> {
        if !self.has_model() {
            return Ok(());
        }
        let content = self.folder().child(MODEL_FILE)?.read(MAX_MODEL_BYTES)?;
        let latest = self.versions()?.pop();
        let latest = latest.and_then(|(_, file)| file.path.read(MAX_MODEL_BYTES).ok());
        if latest.as_ref() != Some(&content) {
            self.add_version(&content, OUTSIDE_CHANGE)?;
        }
        Ok(())
    }

    fn add_version(&self, content: &[u8], change: &str) -> Result<()> {
        let version = self.versions()?.last().map_or(1, |(latest, _)| latest + 1);
        let change = format!("{change:.MAX_CHANGE_CHARACTERS$}");
        self.version_file(version, "txt")?.write(change)?;
        (self.version_file(version, "json")?.write(content))
            .context("cannot keep the model's history")
    }

    /// Each version's number and file, oldest first.
    fn versions(&self) -> Result<Vec<(u64, Entry)>> {
        let numbered = |file: Entry| {
            let number: u32 = file.path.name().strip_suffix(".json")?.parse().ok()?;
            Some((number.into(), file))
        };
        let files = self.folder().child(FOLDER)?.list()?;
        let mut versions = Vec::from_iter(files.into_iter().filter_map(numbered));
        versions.sort_by_key(|(number, _)| *number);
        Ok(versions)
    }

    fn version_file(&self, version: u64, extension: &str) -> Result<JailedPath> {
        self.folder()
            .child(FOLDER)?
            .child(&format!("{version}.{extension}"))
    }
}
