//! A run's own folder, and the record that seals it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use jiff::ZonedDateTime;
use simgate_jail::{JailedPath, is_not_found};

use crate::digest::sha256_of_file;
use crate::finding::Finding;
use crate::gate::Gate;
use crate::judgement::Judgement;
use crate::quantity::{Quantity, Standing};
use crate::record::{Engine, RECORD_FILE, Record};

/// The longest label in a run's id.
const MAX_LABEL_CHARACTERS: usize = 36;

/// What a file in a run's folder is to its record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileRole {
    Evidence,
    /// Evidence whose SHA-256 was taken while it was written, so it is not read again.
    Digested(String),
    /// See [`Record::caches`].
    Cache,
    /// A file that somebody else put there, which the record leaves out.
    Foreign,
}

/// The folder of one run. Its name is the run's id.
#[derive(Clone, Debug)]
pub struct Run {
    folder: JailedPath,
    /// See [`Self::with_unchecked`].
    unchecked: Vec<String>,
}

impl Run {
    /// Makes a folder under `parent` that no other run has: `YYYYMMDD-HHMMSS_<label>_<4 hex>`.
    pub fn create(parent: &JailedPath, label: &str) -> Result<Self> {
        let label: String = label
            .chars()
            .take(MAX_LABEL_CHARACTERS)
            .map(|character| {
                if character.is_ascii_alphanumeric() {
                    character.to_ascii_lowercase()
                } else {
                    '-'
                }
            })
            .collect();
        loop {
            let time = ZonedDateTime::now().strftime("%Y%m%d-%H%M%S").to_string();
            let folder = parent.child(&format!("{time}_{label}_{:04x}", fastrand::u16(..)))?;
            if folder.claim_folder()? {
                return Ok(Self::at(folder));
            }
        }
    }

    /// True if `name` has the form of the ids that [`Self::create`] makes.
    pub fn is_id(name: &str) -> bool {
        let time = name.split_once('_').map_or("", |(time, _)| time);
        jiff::civil::DateTime::strptime("%Y%m%d-%H%M%S", time).is_ok()
    }

    /// The existing run under `parent` with a caller's `id`.
    pub fn open(parent: &JailedPath, id: &str) -> Result<Self> {
        let folder = parent.child(id)?;
        ensure!(
            folder.is_folder(),
            "there is no such id in `{parent}`; use one that a tool returned: {id:?}"
        );
        Ok(Self::at(folder))
    }

    /// The run in `folder`, wherever that has been moved or copied to.
    pub fn at(folder: JailedPath) -> Self {
        Self {
            folder,
            unchecked: Vec::new(),
        }
    }

    pub fn id(&self) -> &str {
        self.folder.name()
    }

    pub fn folder(&self) -> &JailedPath {
        &self.folder
    }

    /// Writes the record, with a digest of every file now in the folder.
    ///
    /// A quantity is final only if `judgement` passes its gate.
    pub fn seal(
        &self,
        engine: Engine,
        judgement: Judgement,
        quantities: Vec<Quantity>,
    ) -> Result<Record> {
        self.seal_by_role(engine, judgement, quantities, |_| FileRole::Evidence)
    }

    /// Like [`Self::seal`], with the `role` of each file by its path in the folder.
    pub fn seal_by_role(
        &self,
        engine: Engine,
        judgement: Judgement,
        quantities: Vec<Quantity>,
        role: impl Fn(&str) -> FileRole,
    ) -> Result<Record> {
        let (mut manifest, mut caches) = (BTreeMap::new(), BTreeSet::new());
        for (name, file) in self.folder.list_files()? {
            if name == RECORD_FILE || is_of_file_manager(file.path.name()) {
                continue;
            }
            let digest = match role(&name) {
                FileRole::Foreign => continue,
                FileRole::Digested(digest) => digest,
                FileRole::Evidence => sha256_of_file(&file.path)?,
                FileRole::Cache => {
                    caches.insert(name.clone());
                    sha256_of_file(&file.path)?
                }
            };
            manifest.insert(name, digest);
        }
        let mut record = Record::new(self.id(), engine, judgement, quantities, manifest);
        record.caches = caches;
        record.write(&self.folder.child(RECORD_FILE)?)?;
        Ok(record)
    }

    pub fn is_sealed(&self) -> bool {
        self.folder
            .child(RECORD_FILE)
            .is_ok_and(|file| file.is_file())
    }

    /// The record, or `None` while the run is not sealed.
    pub fn record(&self) -> Result<Option<Record>> {
        let file = self.folder.child(RECORD_FILE)?;
        if !file.is_file() {
            return Ok(None);
        }
        let mut record = Record::read(&file)?;
        for quantity in &mut record.quantities {
            if quantity.standing == Standing::Final && self.unchecked.contains(&quantity.name) {
                quantity.standing = Standing::Provisional;
                quantity.gate = Gate::default();
            }
        }
        Ok(Some(record))
    }

    /// This run, with its record read as if the quantities `names` had never been final. That is
    /// for quantities which an earlier release sealed as final although nothing checked them.
    #[must_use]
    pub fn with_unchecked(self, names: Vec<String>) -> Self {
        Self {
            unchecked: names,
            ..self
        }
    }

    /// Checks that the record, and every file in its manifest, is still as it was sealed.
    pub fn check_evidence(&self, record: &Record) -> Finding {
        let intact = |name: &str, digest: &str| {
            let file = self.folder.join(name);
            match file.and_then(|file| sha256_of_file(&file)) {
                Ok(found) if found == digest => true,
                Err(error) if is_not_found(&error) && record.caches.contains(name) => true,
                // Earlier releases sealed such files too.
                _ => name.rsplit('/').next().is_some_and(is_of_file_manager),
            }
        };
        let altered: Vec<_> = record
            .manifest
            .iter()
            .filter(|(name, digest)| !intact(name, digest))
            .map(|(name, _)| name.as_str())
            .chain(record.is_altered.then_some(RECORD_FILE))
            .collect();
        if altered.is_empty() {
            Finding::pass(
                "evidence_intact",
                format!("all {} files match their digests", record.manifest.len()),
            )
        } else {
            Finding::fail(
                "evidence_intact",
                format!("changed or missing since the run: {}", altered.join(", ")),
            )
            .with_fix("restore these files, or run again")
        }
    }
}

/// True for a file that Finder or Explorer leaves in a folder that it has shown.
fn is_of_file_manager(name: &str) -> bool {
    name.starts_with("._") || [".DS_Store", "Thumbs.db", "desktop.ini"].contains(&name)
}
