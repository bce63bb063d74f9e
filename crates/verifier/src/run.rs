//! A run's own folder, and the record that seals it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simgate_jail::JailedPath;

use crate::{Finding, Judgement, Quantity, Standing, Verdict, sha256, sha256_of_file};

pub(crate) const RECORD_FILE: &str = "record.json";
/// The digest of the record's other fields, as JSON with no spacing.
const OWN_DIGEST: &str = "record_sha256";
const FORMAT_VERSION: u32 = 1;
const MAX_RECORD_BYTES: u64 = 64 << 20;
/// As in the original matmcp's run ids.
const MAX_LABEL_CHARACTERS: usize = 36;

/// The folder of one run. Its name is the run's id.
#[derive(Clone, Debug)]
pub struct Run {
    folder: JailedPath,
}

/// The program that computed a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Engine {
    pub name: String,
    pub version: String,
}

/// What `record.json` holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    pub format_version: u32,
    pub run_id: String,
    pub sealed: Timestamp,
    pub engine: Engine,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub quantities: Vec<Quantity>,
    /// The SHA-256 of every other file of the run, by its path in the folder.
    pub manifest: BTreeMap<String, String>,
    /// Whether the file no longer matches its own digest.
    #[serde(skip)]
    is_altered: bool,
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
                return Ok(Self { folder });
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
        Ok(Self { folder })
    }

    /// The run in `folder`, wherever that has been moved or copied to.
    pub fn at(folder: JailedPath) -> Self {
        Self { folder }
    }

    pub fn id(&self) -> &str {
        self.folder.name()
    }

    pub fn folder(&self) -> &JailedPath {
        &self.folder
    }

    /// Writes the record, with a digest of every file now in the folder.
    ///
    /// The judgement alone decides whether the quantities are final.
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
        mut quantities: Vec<Quantity>,
        known: &BTreeMap<String, String>,
    ) -> Result<Record> {
        let standing = if judgement.releases() {
            Standing::Final
        } else {
            Standing::Provisional
        };
        for quantity in &mut quantities {
            quantity.standing = standing;
        }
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
        let record = Record {
            format_version: FORMAT_VERSION,
            run_id: self.id().to_owned(),
            sealed: Timestamp::now(),
            engine,
            verdict: judgement.verdict(),
            judgement,
            quantities,
            manifest,
            is_altered: false,
        };
        let mut stored = serde_json::to_value(&record)?;
        stored[OWN_DIGEST] = sha256(stored.to_string()).into();
        self.folder.child(RECORD_FILE)?.write_json(&stored)?;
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
        let mut stored: Value = file.read_stored(MAX_RECORD_BYTES, FORMAT_VERSION)?;
        let digest = (stored.as_object_mut()).and_then(|fields| fields.shift_remove(OWN_DIGEST));
        let record = Record::deserialize(&stored)
            .with_context(|| format!("`{file}` is not a run's record; restore it"))?;
        Ok(Some(Record {
            is_altered: digest != Some(sha256(stored.to_string()).into()),
            ..record
        }))
    }

    /// Whether the record, and every file in its manifest, is still as it was sealed.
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
