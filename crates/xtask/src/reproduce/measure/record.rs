//! What a run's `record.json` says about its quantities.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Measurement {
    /// The numbers that the run released as final.
    finals: Vec<(String, Reading)>,
    /// The checks that warned or failed, or the error that stopped the run.
    objections: String,
    pub(crate) seconds: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Reading {
    pub(crate) value: f64,
    pub(crate) uncertainty: Option<f64>,
}

#[derive(Deserialize)]
struct Record {
    checks: Vec<Finding>,
    quantities: Vec<Quantity>,
}

#[derive(Deserialize)]
struct Finding {
    check: String,
    status: String,
    detail: String,
}

#[derive(Deserialize)]
struct Quantity {
    name: String,
    value: Value,
    uncertainty: Option<f64>,
    standing: String,
}

impl Measurement {
    /// Reads the record of the run whose folder under `runs` is named by `id`, a field of a reply.
    pub(super) fn of_run(runs: &Path, id: &Value) -> Result<Self> {
        let id = id.as_str().context("the reply names no run")?;
        let file = runs.join(id).join("record.json");
        let bytes = fs::read(&file).with_context(|| format!("cannot read `{}`", file.display()))?;
        let record: Record = serde_json::from_slice(&bytes)?;
        let finals = (record.quantities.into_iter())
            .filter(|quantity| quantity.standing == "final")
            .filter_map(|quantity| {
                let reading = Reading {
                    value: quantity.value.as_f64()?,
                    uncertainty: quantity.uncertainty,
                };
                Some((quantity.name, reading))
            });
        let objections: Vec<_> = (record.checks.iter())
            .filter(|finding| finding.status == "warn" || finding.status == "fail")
            .map(|finding| format!("{}: {}", finding.check, finding.detail))
            .collect();
        Ok(Self {
            finals: finals.collect(),
            objections: objections.join(" | "),
            seconds: 0.0,
        })
    }

    pub(super) fn of_error(error: &anyhow::Error) -> Self {
        Self {
            finals: Vec::new(),
            objections: format!("{error:#}"),
            seconds: 0.0,
        }
    }

    /// The likely reason why a quantity is not final.
    pub(crate) fn cause(&self) -> String {
        match self.objections.as_str() {
            "" => "no check objects, but the record has no final quantity of this name".to_owned(),
            objections => objections.to_owned(),
        }
    }

    /// The quantity, if it is final. Its name may leave out a monitor in front of it, and the
    /// frequency of a far field behind it.
    pub(crate) fn final_reading(&self, quantity: &str) -> Option<Reading> {
        let (after_monitor, before_frequency) = (format!(": {quantity}"), format!("{quantity}@"));
        (self.finals.iter())
            .find(|(name, _)| {
                name == quantity
                    || name.ends_with(&after_monitor)
                    || name.starts_with(&before_frequency)
            })
            .map(|&(_, reading)| reading)
    }
}
