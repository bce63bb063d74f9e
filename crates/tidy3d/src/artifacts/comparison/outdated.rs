//! Whether a comparison that earlier rules judged would still stand.

use anyhow::{Context, Result};
use serde::Deserialize;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Record, Run};

use super::check::are_first_rules;
use super::series::Series;
use super::study::Study;
use super::watched::Selection;
use super::{FILE, FORMAT_VERSION};
use crate::artifacts::artifact::Artifact;
use crate::artifacts::metadata::MAX_JSON_BYTES;
use crate::artifacts::outdated::CHECK;
use crate::artifacts::quoting;
use crate::folders::Folders;

/// An error bar that grows by less than this factor is the same estimate.
const SAME_ERROR: f64 = 1.1;

/// The parts of `comparison.json` from which it can be judged again.
#[derive(Deserialize)]
struct Stored {
    runs: Vec<StoredRun>,
    watched: Vec<StoredQuantity>,
}

#[derive(Deserialize)]
struct StoredRun {
    artifact_id: String,
}

#[derive(Deserialize)]
struct StoredQuantity {
    name: String,
    unit: String,
    largest_magnitude: f64,
    tolerance: f64,
}

/// A warning if the present rules would not release the comparison's final values as they are.
pub(crate) fn method_warning(folders: &Folders, run: &Run) -> Option<Finding> {
    let record = run.record().ok()??;
    if !are_first_rules(record.judgement.rules()) {
        return None;
    }
    record.final_quantities().next()?;
    let objection = match objection(folders, run.folder(), &record) {
        Ok(objection) => objection?,
        Err(error) => format!("it cannot be judged again, since {error:#}"),
    };
    let detail = format!(
        "an earlier release judged this, which could miss an unrefined axis, a chance agreement or a drift: {objection}"
    );
    let fix = "normalize or download the results again, and run `compare_results` again";
    Some(Finding::warn(CHECK, detail).with_fix(fix))
}

fn objection(folders: &Folders, folder: &JailedPath, record: &Record) -> Result<Option<String>> {
    let stored: Stored = folder
        .child(FILE)?
        .read_stored(MAX_JSON_BYTES, FORMAT_VERSION)?;
    let open = |run: &StoredRun| Artifact::open(&folders.private, &run.artifact_id);
    let series = Series::of(stored.runs.iter().map(open).collect::<Result<_>>()?)?;
    for watched in &stored.watched {
        let (monitor, quantity) = watched
            .name
            .rsplit_once(": ")
            .context("its file is damaged")?;
        let scale = match watched.unit.as_str() {
            "" | "dB" => 1.0,
            _ => watched.largest_magnitude,
        };
        let selection = Selection {
            monitor: Some(monitor),
            quantity: Some(quantity),
            tolerance: Some(watched.tolerance / scale),
        };
        let study = Study::of(&series, &selection, &folders.workspace)?;
        let finals = record.final_quantities();
        for earlier in finals.filter(|it| quoting::is_of_series(it, &watched.name)) {
            let Some(now) = study.values.iter().find(|it| it.field == earlier.field) else {
                return Ok(Some(format!("`{}` would not be released", earlier.name)));
            };
            if !study.judgement.passes(&now.gate) {
                let unmet = study.judgement.unmet(&now.gate);
                let checks = study.judgement.checks().iter();
                let mut causes = checks.filter(|it| unmet.contains(&it.check.as_str()));
                let cause = causes.next().map_or("a check fails", |it| &it.detail);
                return Ok(Some(format!(
                    "`{}` would not be final, as {cause}",
                    earlier.name
                )));
            }
            let widened = now.uncertainty.zip(earlier.uncertainty);
            if let Some((error, _)) = widened.filter(|(now, earlier)| *now > SAME_ERROR * earlier) {
                return Ok(Some(format!(
                    "`{}` may be off by {error:.2e}",
                    earlier.name
                )));
            }
        }
    }
    Ok(None)
}
