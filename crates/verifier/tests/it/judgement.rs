//! Verdicts, and when a value is released.

use simgate_verifier::Status::{Fail, Info, Pass, Skip, Warn};
use simgate_verifier::{Finding, Judgement, Verdict};

#[test]
fn only_a_passed_gate_with_no_failure_releases() {
    for (gate, other, verdict, released) in [
        (Pass, Pass, Verdict::Pass, true),
        (Pass, Skip, Verdict::Pass, true),
        (Pass, Warn, Verdict::PassWithWarnings, true),
        (Pass, Fail, Verdict::Fail, false),
        (Warn, Pass, Verdict::PassWithWarnings, false),
        (Skip, Pass, Verdict::Pass, false),
        (Skip, Info, Verdict::PassWithWarnings, false),
        (Fail, Pass, Verdict::Fail, false),
    ] {
        let judgement = Judgement::new(
            vec![
                Finding::new("gate", gate, ""),
                Finding::new("other", other, ""),
            ],
            &["gate"],
        );
        assert_eq!(judgement.verdict(), verdict, "{gate} {other}");
        assert_eq!(
            judgement.release(1.5).as_deref(),
            released.then_some(&1.5),
            "{gate} {other}"
        );
    }
}

#[test]
fn an_absent_gate_releases_nothing() {
    for gate in [&[][..], &["never_run"]] {
        assert!(!Judgement::new(vec![Finding::pass("other", "")], gate).releases());
    }
}
