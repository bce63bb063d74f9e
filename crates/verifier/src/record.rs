//! The content of `record.json`, and the migration of its older versions.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_jail::JailedPath;

use crate::digest::sha256;
use crate::finding::{Finding, Verdict};
use crate::gate::Gate;
use crate::judgement::Judgement;
use crate::quantity::{Quantity, Standing};
use crate::rules::Rules;

pub(crate) const RECORD_FILE: &str = "record.json";
/// The field that holds the digest of the record's other fields, as JSON with no spacing.
const DIGEST_FIELD: &str = "record_sha256";
const FORMAT_VERSION: u32 = 2;
const MAX_RECORD_BYTES: u64 = 64 << 20;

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
    /// The version in which the record was written.
    pub format_version: u32,
    pub run_id: String,
    pub sealed: Timestamp,
    pub engine: Engine,
    pub verdict: Verdict,
    /// The checks that must pass before anything is final: those common to the quantities' gates.
    gate: Gate,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub quantities: Vec<Quantity>,
    /// The SHA-256 of every other file that the server wrote, by its path in the run's folder.
    pub manifest: BTreeMap<String, String>,
    /// The files of the manifest that only save time. They may be deleted, but not changed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub caches: BTreeSet<String>,
    /// True if the file does not match its own digest.
    #[serde(skip)]
    pub is_altered: bool,
}

impl Record {
    /// Gives each quantity the standing that follows from its gate.
    pub(crate) fn new(
        run_id: &str,
        engine: Engine,
        judgement: Judgement,
        mut quantities: Vec<Quantity>,
        manifest: BTreeMap<String, String>,
    ) -> Self {
        for quantity in &mut quantities {
            // A record lists a failed run's numbers for diagnosis, so none of them is `withheld`.
            quantity.standing = if judgement.passes(&quantity.gate) {
                Standing::Final
            } else {
                Standing::Provisional
            };
        }
        Self {
            format_version: FORMAT_VERSION,
            run_id: run_id.to_owned(),
            sealed: Timestamp::now(),
            engine,
            verdict: judgement.verdict(),
            gate: Gate::common_to(quantities.iter().map(|quantity| &quantity.gate)),
            judgement,
            quantities,
            manifest,
            caches: BTreeSet::new(),
            is_altered: false,
        }
    }

    /// The quantities that are marked final and whose gates the recorded findings pass.
    pub fn final_quantities(&self) -> impl Iterator<Item = &Quantity> {
        self.quantities
            .iter()
            .filter(|quantity| self.is_final(quantity))
    }

    pub(crate) fn is_final(&self, quantity: &Quantity) -> bool {
        quantity.standing == Standing::Final && self.judgement.passes(&quantity.gate)
    }

    pub(crate) fn write(&self, file: &JailedPath) -> Result<()> {
        let mut stored = serde_json::to_value(self)?;
        stored[DIGEST_FIELD] = sha256(stored.to_string()).into();
        file.write_json(&stored)
    }

    /// Reads any released version. The digest is checked on the stored fields, before migration.
    pub(crate) fn read(file: &JailedPath) -> Result<Self> {
        let not_a_record = || format!("`{file}` is not a run's record; restore it");
        let mut stored: Value = file.read_stored(MAX_RECORD_BYTES, FORMAT_VERSION)?;
        let fields = stored.as_object_mut().with_context(not_a_record)?;
        let digest = fields.shift_remove(DIGEST_FIELD);
        let is_altered = digest != Some(sha256(stored.to_string()).into());
        if stored["format_version"] == 1 {
            migrate_version_1(&mut stored).with_context(not_a_record)?;
        }
        let record = Self::deserialize(&stored).with_context(not_a_record)?;
        Ok(Self {
            is_altered,
            ..record
        })
    }
}

/// Version 1 has one gate for all quantities, and its findings are the only trace of its rules.
fn migrate_version_1(stored: &mut Value) -> Result<()> {
    let checks = Vec::<Finding>::deserialize(&stored["checks"])?;
    stored["rules"] = json!(Rules::of(checks.iter().map(|finding| &finding.check)));
    let gate = stored["gate"].clone();
    let quantities = stored["quantities"].as_array_mut().into_iter().flatten();
    for quantity in quantities.filter_map(Value::as_object_mut) {
        quantity.insert("gate".to_owned(), gate.clone());
    }
    Ok(())
}
