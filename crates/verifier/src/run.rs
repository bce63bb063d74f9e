//! A run's own folder, and the record that seals it.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use jiff::ZonedDateTime;
use simgate_jail::JailedPath;

use crate::digest::sha256_of_file;
use crate::finding::Finding;
use crate::gate::Gate;
use crate::judgement::Judgement;
use crate::quantity::{Quantity, Standing};
use crate::record::{Engine, RECORD_FILE, Record};

/// The longest label in a run's id.
const MAX_LABEL_CHARACTERS: usize = 36;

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
        self.seal_with_digests(engine, judgement, quantities, &BTreeMap::new())
    }

    /// Like [`Self::seal`], but does not read again the files in `known`, whose digests were taken
    /// while they were written.
    pub fn seal_with_digests(
        &self,
        engine: Engine,
        judgement: Judgement,
        quantities: Vec<Quantity>,
        known: &BTreeMap<String, String>,
    ) -> Result<Record> {
        let mut manifest = BTreeMap::new();
        for (name, file) in self.folder.list_files()? {
            if name != RECORD_FILE {
                let digest = known
                    .get(&name)
                    .cloned()
                    .map_or_else(|| sha256_of_file(&file.path), Ok)?;
                manifest.insert(name, digest);
            }
        }
        let record = Record::new(self.id(), engine, judgement, quantities, manifest);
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
            self.folder
                .join(name)
                .and_then(|file| sha256_of_file(&file))
                .is_ok_and(|found| found == digest)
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
