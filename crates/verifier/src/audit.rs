//! Checks a sealed run with nothing but its folder.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::run::RECORD_FILE;
use crate::source::Sources;
use crate::{Finding, Record, Run, Standing, Status, Verdict};

/// The most names that one finding lists.
const NAMED: usize = 10;

/// Whether a run's folder still bears out its record.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    pub run_id: String,
    /// No check of the audit failed. A run that failed can be intact too.
    pub intact: bool,
    pub recorded_verdict: Verdict,
    /// `None` if the evidence has changed, since nothing follows from it then.
    pub derived_verdict: Option<Verdict>,
    pub checks: Vec<Finding>,
}

impl Run {
    /// `judge_again` makes those of the run's checks anew that its files allow. Each replaces the
    /// recorded findings of its name.
    pub fn audit(&self, judge_again: impl FnOnce(&Self) -> Result<Vec<Finding>>) -> Result<Audit> {
        let record = self.record()?.with_context(|| {
            format!(
                "`{}` has no `{RECORD_FILE}`; give the folder of one run that has ended",
                self.folder()
            )
        })?;
        let mut checks = vec![self.check_evidence(&record)];
        let mut derived_verdict = None;
        if checks[0].status == Status::Pass {
            let renewed = judge_again(self)
                .context("this server cannot judge the run; use the one that made it")?;
            let (verdict, finding) = derive(&record, renewed);
            derived_verdict = Some(verdict);
            checks.extend([finding, self.check_quantities(&record)]);
        }
        let files = self
            .folder()
            .list_files()?
            .into_iter()
            .map(|(name, _)| name);
        let added = files.filter(|name| name != RECORD_FILE && !record.manifest.contains_key(name));
        checks.extend(listed(added).map(|names| {
            Finding::warn(
                "added_files",
                format!("these came later, and are no evidence: {names}"),
            )
        }));
        Ok(Audit {
            intact: Verdict::of(&checks) != Verdict::Fail,
            run_id: record.run_id,
            recorded_verdict: record.verdict,
            derived_verdict,
            checks,
        })
    }

    fn check_quantities(&self, record: &Record) -> Finding {
        const CHECK: &str = "quantities";
        let mut sources = Sources::new(self.folder());
        let unfounded = record.quantities.iter().filter(|quantity| {
            let is_allowed = quantity.standing != Standing::Final || record.judgement.releases();
            !(is_allowed
                && record.manifest.contains_key(&quantity.file)
                && sources.confirm(quantity))
        });
        match listed(unfounded.map(|quantity| quantity.name.clone())) {
            Some(names) => Finding::fail(
                CHECK,
                format!("the files or the gate do not bear these out: {names}"),
            ),
            None => Finding::pass(
                CHECK,
                format!(
                    "all {} stand in the fields that they cite",
                    record.quantities.len()
                ),
            ),
        }
    }
}

fn derive(record: &Record, mut checks: Vec<Finding>) -> (Verdict, Finding) {
    const CHECK: &str = "verdict";
    let renewed = checks.len();
    let mut kept = record.judgement.checks().to_vec();
    kept.retain(|old| checks.iter().all(|new| new.check != old.check));
    checks.extend(kept);
    let verdict = Verdict::of(&checks);
    let detail = format!(
        "`{verdict}` follows from {} findings, of which {renewed} were made anew from the files",
        checks.len()
    );
    let finding = if verdict == record.verdict {
        Finding::pass(CHECK, detail)
    } else {
        Finding::fail(
            CHECK,
            format!("{detail}, but the record says `{}`", record.verdict),
        )
        .with_fix("run it again; the record was rewritten, or this release judges differently")
    };
    (verdict, finding)
}

/// `None` if there are no names.
fn listed(mut names: impl Iterator<Item = String>) -> Option<String> {
    let shown = Vec::from_iter(names.by_ref().take(NAMED)).join(", ");
    match names.count() {
        0 => Some(shown).filter(|shown| !shown.is_empty()),
        more => Some(format!("{shown} and {more} more")),
    }
}
