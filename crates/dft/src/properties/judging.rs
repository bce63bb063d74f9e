//! Judges a computed run by the rules of this release.

use simgate_verifier::{Finding, Gate, Judgement, Rules};

use super::{METHOD_REVISION_CHECK, PROPERTIES, RunData, caveats, earlier_faults, magnetism};

/// Judges `run`. `evidence` is the finding on whether its files are unchanged since sealing.
pub(crate) fn judge(run: &RunData, evidence: Option<Finding>) -> Judgement {
    let gates: Vec<_> = run
        .properties()
        .filter_map(|property| property.gate())
        .collect();
    let mut rules = magnetism::add_rules(caveats::add_rules(Rules::of([METHOD_REVISION_CHECK])));
    let mut findings = Vec::new();
    for property in PROPERTIES {
        rules = property.add_rules(rules);
        let applies =
            |finding: &Finding| run.has(*property) || applies_to_missing_property(finding, &gates);
        findings.extend(property.findings(run).into_iter().filter(applies));
    }
    findings.extend(caveats::findings(run));
    findings.extend(magnetism::finding(run));
    findings.extend(earlier_faults::finding(run));
    findings.extend(evidence);

    let without_remarks = Judgement::new(findings.clone(), rules.clone());
    for property in run.properties() {
        if property
            .gate()
            .is_some_and(|gate| without_remarks.passes(&gate))
        {
            findings.extend(property.remarks(run));
        }
    }
    Judgement::new(findings, rules)
}

/// True if a finding about a missing property applies to a run whose results rest on `gates`.
///
/// A missing relaxation, for example, must not fail a result that does not rest on one. A run with
/// no gated result yet gets every such finding.
fn applies_to_missing_property(finding: &Finding, gates: &[Gate]) -> bool {
    !finding.is_problem()
        || gates.is_empty()
        || gates
            .iter()
            .any(|gate| gate.checks().contains(&finding.check))
}
