//! Holds the statements that an agent is about to make against a run's record.

mod names;
mod statement;
mod units;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::statement::Claim;
use self::statement::Statement;
use crate::run::RECORD_FILE;
use crate::source::Sources;
use crate::{
    Finding, Quantity, QuantityValue, Record, Run, Standing, Status, Verdict, sha256_of_file,
};

const MAX_CLAIMS: usize = 50;
const MAX_LISTED_NAMES: usize = 40;
/// Every record has it, and it may be stated whatever became of the run.
const VERDICT: &str = "verdict";

/// An answer to each claim, in their order.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ClaimsReport {
    run_id: String,
    all_supported: bool,
    claims: Vec<Answer>,
    /// With the warnings that have come up since. Null while the run has not ended, or if its
    /// evidence has changed.
    verdict: Option<Verdict>,
    /// Whether the evidence is intact, and every warning that goes with the numbers.
    checks: Vec<Finding>,
    /// Some that the run has, if a claim named none of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    quantities: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Answer {
    quantity: String,
    status: Support,
    detail: String,
    #[serde(flatten)]
    evidence: Option<Evidence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Support {
    Supported,
    Contradicted,
    NoEvidence,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Evidence {
    true_value: QuantityValue,
    unit: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    uncertainty: Option<f64>,
    /// In the run's folder.
    file: String,
    field: String,
    sha256: String,
}

impl Run {
    /// `doubts` are warnings about the run that have come up since it was sealed.
    pub fn verify_claims(&self, claims: &[Claim], doubts: Vec<Finding>) -> Result<ClaimsReport> {
        ensure!(
            (1..=MAX_CLAIMS).contains(&claims.len()),
            "`claims` must hold from 1 to {MAX_CLAIMS} statements, but it holds {}",
            claims.len()
        );
        let read = |(index, claim): (usize, &Claim)| {
            Statement::read(claim).with_context(|| format!("cannot use `claims[{index}]`"))
        };
        let statements: Vec<_> = claims.iter().enumerate().map(read).collect::<Result<_>>()?;
        let record = self.record()?;
        let evidence = record.as_ref().map_or_else(
            || {
                Finding::skip(
                    "evidence_intact",
                    "the run has not ended, so it has no record",
                )
            },
            |record| self.check_evidence(record),
        );
        let mut report = ClaimsReport {
            run_id: self.id().to_owned(),
            all_supported: false,
            claims: Vec::new(),
            verdict: None,
            checks: vec![evidence.clone()],
            quantities: Vec::new(),
        };
        let Some(record) = record.filter(|_| evidence.status == Status::Pass) else {
            let unfounded = |claim: &Claim| Answer::none(&claim.quantity, &evidence.detail);
            report.claims = claims.iter().map(unfounded).collect();
            return Ok(report);
        };

        let standing_verdict = Verdict::of(&[record.judgement.checks(), &doubts].concat());
        let field = if standing_verdict == record.verdict {
            "/verdict"
        } else {
            "/verdict, and the later warnings in `checks`"
        };
        let mut verdict =
            Quantity::label(VERDICT, standing_verdict.to_string()).found_in(RECORD_FILE, field);
        verdict.standing = Standing::Final;
        let known: Vec<_> = record.quantities.iter().chain([&verdict]).collect();
        let mut sources = Sources::new(self.folder());
        for (claim, statement) in claims.iter().zip(statements) {
            let answer = match names::find(&claim.quantity, &known)[..] {
                [quantity] => self.answer(&statement, quantity, &record, &mut sources)?,
                _ if record.verdict == Verdict::Fail => Answer::none(&claim.quantity, FAILED),
                [] => {
                    report.quantities = names::closest(&claim.quantity, &known, MAX_LISTED_NAMES);
                    Answer::none(
                        &claim.quantity,
                        "the run has no quantity of this name; see `quantities`",
                    )
                }
                ref several => {
                    report.quantities = names::closest(&claim.quantity, several, MAX_LISTED_NAMES);
                    let detail = format!(
                        "the name fits {} quantities; choose one from `quantities`",
                        several.len()
                    );
                    Answer::none(&claim.quantity, &detail)
                }
            };
            report.claims.push(answer);
        }
        let is_alarm = |finding: &&Finding| matches!(finding.status, Status::Warn | Status::Fail);
        let alarms = record.judgement.checks().iter().filter(is_alarm);
        report.checks.extend(alarms.cloned().chain(doubts));
        report.verdict = Some(standing_verdict);
        report.all_supported =
            (report.claims.iter()).all(|answer| answer.status == Support::Supported);
        Ok(report)
    }

    fn answer(
        &self,
        statement: &Statement,
        quantity: &Quantity,
        record: &Record,
        sources: &mut Sources<'_>,
    ) -> Result<Answer> {
        let name = &quantity.name;
        let is_verdict = quantity.file == RECORD_FILE;
        if !is_verdict && record.verdict == Verdict::Fail {
            return Ok(Answer::none(name, FAILED));
        }
        if quantity.standing != Standing::Final || !(is_verdict || record.judgement.releases()) {
            return Ok(Answer::none(
                name,
                "the run has passed no gate, so its number is only provisional",
            ));
        }
        let sha256 = match record.manifest.get(&quantity.file) {
            _ if is_verdict => Some(sha256_of_file(&self.folder().child(RECORD_FILE)?)?),
            digest => digest.cloned(),
        };
        let Some(sha256) = sha256.filter(|_| is_verdict || sources.confirm(quantity)) else {
            return Ok(Answer::none(
                name,
                "the file that the record cites does not hold its value",
            ));
        };
        let (status, detail) = match statement.objection(quantity) {
            None => (Support::Supported, "the evidence says so".to_owned()),
            Some(objection) => (Support::Contradicted, objection),
        };
        Ok(Answer {
            quantity: name.clone(),
            status,
            detail,
            evidence: Some(Evidence {
                true_value: quantity.value.clone(),
                unit: quantity.unit.clone(),
                uncertainty: quantity.uncertainty,
                file: quantity.file.clone(),
                field: quantity.field.clone(),
                sha256,
            }),
        })
    }
}

const FAILED: &str = "the run failed its checks, so it has no result";

impl Answer {
    fn none(quantity: &str, detail: &str) -> Self {
        Self {
            quantity: quantity.to_owned(),
            status: Support::NoEvidence,
            detail: detail.to_owned(),
            evidence: None,
        }
    }
}
