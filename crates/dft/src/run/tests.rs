//! Migration, later rules and withdrawal, on the silicon run that version 1 stored.

use serde_json::{Value, json};
use simgate_testkit::{repository, unpack};
use simgate_verifier::{Audit, Judgement, Rules, Run, Standing, Verdict};
use tempfile::TempDir;

use super::*;
use crate::properties::bands::Bands;
use crate::properties::convergence::Convergence;
use crate::properties::relaxation::Relaxation;
use crate::settings::Settings;

const COMPUTED: &str = "20261226-093220_si_a9bb";
const IMPORTED: &str = "20261226-093305_silicon-relaxation-out_c990";

struct StoredRun {
    _workspace: TempDir,
    settings: Settings,
    run: Run,
    state: RunState,
}

impl StoredRun {
    fn open(id: &str) -> Self {
        let workspace = tempfile::tempdir().unwrap();
        let archive = repository().join("servers/matmcp/tests/fixtures/version_1.tar.gz");
        unpack(&archive, workspace.path()).unwrap();
        let settings = Settings::in_folder(workspace.path());
        let run = Run::open(settings.runs(), id).unwrap();
        Self {
            _workspace: workspace,
            state: RunState::load(&run).unwrap(),
            settings,
            run,
        }
    }

    fn publish(&mut self) {
        publish(&self.settings, &self.run, &mut self.state).unwrap();
        self.state = RunState::load(&self.run).unwrap();
    }

    fn report(&self) -> RunReport {
        RunReport::open(&self.settings, &self.run, self.state.clone()).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        self.run
            .folder()
            .child(name)
            .unwrap()
            .read_json(1 << 20)
            .unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.run.folder().join(name).unwrap().is_file()
    }

    fn is_intact(&self) -> bool {
        Audit::of(&self.run, recheck).unwrap().intact
    }
}

#[test]
fn a_migrated_run_publishes_what_version_1_did() {
    let computed_files = [
        "status.json",
        "fetch.json",
        "relax.json",
        "convergence.json",
        "summary.json",
        "attempts.json",
    ];
    for (id, names) in [
        (COMPUTED, &computed_files[..]),
        (IMPORTED, &["status.json", "import.json", "verify.json"]),
    ] {
        let mut stored = StoredRun::open(id);
        let files = |stored: &StoredRun| {
            Vec::from_iter(stored.run.record().unwrap().unwrap().manifest.into_keys())
        };
        let old_files = files(&stored);
        let old_contents = Vec::from_iter(names.iter().map(|name| stored.json(name)));
        stored.publish();
        for (name, old) in names.iter().zip(old_contents) {
            let mut new = stored.json(name);
            let fields = new.as_object_mut().unwrap();
            fields.remove("not_final");
            fields.remove("method_error");
            if old.get("method").is_none() {
                assert!(fields.remove("method").is_none_or(|method| method == "PBE"));
            }
            assert_eq!(new, old, "{name}");
        }
        assert_eq!(files(&stored), old_files);
        assert!(stored.is_intact());
    }
}

#[test]
fn only_quantities_with_a_gate_are_sealed_final() {
    let mut stored = StoredRun::open(COMPUTED);
    stored.publish();
    let quantities = stored.run.record().unwrap().unwrap().quantities;
    let quantity = |name: &str| {
        quantities
            .iter()
            .find(|quantity| quantity.name == name)
            .unwrap()
    };
    let (gap, energy) = (quantity("band_gap_ev"), quantity("total_energy_ev"));
    assert_eq!(
        (gap.standing, energy.standing),
        (Standing::Final, Standing::Final)
    );
    assert_eq!(
        gap.gate.checks(),
        ["convergence_gate", "relax_convergence", "band_edges"]
    );
    assert_eq!(
        energy.gate.checks(),
        ["convergence_gate", "relax_convergence"]
    );
    assert_eq!(quantity("fermi_ev").standing, Standing::Provisional);
    assert_eq!(
        stored.json("summary.json")["not_final"],
        json!(["fermi_ev"])
    );
}

#[test]
fn a_rule_newer_than_the_run_only_warns() {
    // The run fails the comparison with its reference, but is sealed as if that rule did not exist.
    let mut stored = StoredRun::open(COMPUTED);
    let record = stored.run.record().unwrap().unwrap();
    stored.state.computed_mut().unwrap().data.gap_tolerance_ev = Some(0.0);
    stored.state.save(&stored.run).unwrap();
    let mut findings = record.judgement.checks().to_vec();
    findings.retain(|finding| !finding.is_of("band_gap_vs_mp"));
    let judgement = Judgement::new(findings, Rules::default());
    stored
        .run
        .seal(record.engine, judgement, record.quantities)
        .unwrap();
    assert_eq!(recheck(&stored.run).unwrap().verdict(), Verdict::Fail);

    let report = stored.report();
    assert_eq!(
        (report.status(), report.standing()),
        (RunStatus::PassWithWarnings, Some(Standing::Final))
    );
    assert!(
        report
            .findings()
            .last()
            .unwrap()
            .detail
            .contains("newer than this run")
    );
    assert!(stored.is_intact());
}

#[test]
fn a_stale_reference_gap_only_warns() {
    let mut stored = StoredRun::open(COMPUTED);
    let data = &mut stored.state.computed_mut().unwrap().data;
    data.material.reference.as_mut().unwrap().gap_ev = 1.5;
    stored.publish();
    let report = stored.report();
    assert_eq!(
        (report.status(), report.standing()),
        (RunStatus::PassWithWarnings, Some(Standing::Final))
    );
    let mut findings = report.findings().into_iter();
    let comparison = findings.find(|finding| finding.is_of("band_gap_vs_mp"));
    assert!(
        comparison
            .unwrap()
            .detail
            .contains("the reference may be at fault")
    );
}

#[test]
fn a_convergence_check_does_not_cover_bands_from_other_data_or_another_revision() {
    let changes: [fn(&mut Bands); 2] = [
        |bands| {
            drop(
                bands
                    .conditions
                    .data_digests
                    .insert("Si".to_owned(), "new".to_owned()),
            )
        },
        |bands| bands.conditions.method_revision += 1,
    ];
    for change in changes {
        let mut stored = StoredRun::open(COMPUTED);
        let data = &mut stored.state.computed_mut().unwrap().data;
        let mut bands = data.get::<Bands>().unwrap().clone();
        change(&mut bands);
        data.store(bands);
        stored.publish();
        assert_eq!(stored.report().standing(), Some(Standing::Withheld));
    }
}

#[test]
fn a_workflow_that_broke_down_has_no_passing_verdict() {
    let mut stored = StoredRun::open(COMPUTED);
    let computed = stored.state.computed_mut().unwrap();
    computed.data.remove::<Bands>();
    computed.data.remove::<Convergence>();
    computed.activity = Activity::Failed("the engine crashed".to_owned());
    stored.publish();
    assert_eq!(stored.report().verdict(), Verdict::Fail);
    assert!(stored.is_intact());
}

#[test]
fn an_invalidated_result_loses_its_files_and_the_users_files_stay() {
    let mut stored = StoredRun::open(COMPUTED);
    stored
        .run
        .folder()
        .child("notes.txt")
        .unwrap()
        .write("mine")
        .unwrap();
    let data = &mut stored.state.computed_mut().unwrap().data;
    let mut relaxation = data.get::<Relaxation>().unwrap().clone();
    data.store(relaxation.clone());
    assert!(data.get::<Bands>().is_some());

    relaxation.conditions.structure.sites[1].position[0] += 0.01;
    data.store(relaxation);
    assert!(data.get::<Bands>().is_none() && data.get::<Convergence>().is_some());
    stored.publish();
    for name in [
        "summary.json",
        "bands.png",
        "bands.csv",
        "dos.png",
        "dos.csv",
    ] {
        assert!(!stored.has(name), "{name}");
    }
    assert!(stored.has("notes.txt") && stored.has("convergence.png"));
    assert_eq!(stored.report().standing(), Some(Standing::Withheld));
}
