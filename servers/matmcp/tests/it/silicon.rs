//! The main job, under MPI, and its repetition from memory.

use serde_json::{Value, json};
use simgate_testkit::{Era, memory_kib};

use crate::{Workspace, assert_contains, assert_near, check, finish, integral};

#[test]
fn silicon_has_its_indirect_gap_with_plots_and_evidence() {
    let workspace = Workspace::new();
    let mut client = workspace
        .launch
        .clone()
        .env("SIMGATE_CORES", "2")
        .start()
        .unwrap();
    let request = json!({ "query": "Si", "use_builtin": true });
    let result = finish(&mut client, "run_verified_workflow", request.clone());
    assert_eq!(result["status"], "pass", "{result}");
    // PBE at a = 5.4305 Å (github.com/MaxGrossmann/mbpt_benchmark). The SCF grid alone gives 0.58 to 0.70.
    assert_near(&result["band_gap_ev"], 0.56, 0.03);
    assert_near(&result["gap_uncertainty_ev"], 0.005, 0.0049);
    assert_eq!(
        (&result["gap_type"], &result["character_certain"]),
        (&json!("indirect"), &json!(true))
    );
    // The valley lies at 0.85 of Γ-X, and PBE's gap at Γ is 2.56 eV.
    assert_eq!(result["vbm"]["label"], "Γ");
    assert_contains(&result["cbm"]["label"], "of Γ-X");
    assert_near(&result["cbm"]["k"][0], 0.425, 0.01);
    assert_near(&result["direct_gap_ev"], 2.56, 0.03);
    assert_contains(
        &check(&result, "band_gap_vs_mp")["detail"],
        "not agreement with experiment",
    );
    assert_eq!(check(&result, "evidence_intact")["status"], "pass");
    assert!(result.to_string().len() < 8000);

    let lowest = workspace
        .column(&result["bands_csv"], "band_4_ev")
        .into_iter()
        .fold(f64::MAX, f64::min);
    assert_near(&result["band_gap_ev"], lowest, 0.02);
    let run = json!({ "run_id": result["run_id"] });
    assert!(
        client
            .picture("show_plot", run.clone())
            .unwrap()
            .0
            .starts_with(b"\x89PNG")
    );

    // Two of the four valence bands, with two electrons each, lie within 4.5 eV of the top.
    let [axis, total] =
        ["energy_ev", "total_per_ev"].map(|name| workspace.column(&result["dos_csv"], name));
    assert_near(&integral(&axis, &total, -4.5, 0.3), 4.0, 0.45);
    let projected = finish(&mut client, "calc_pdos", run.clone());
    let [axis, s, p] = ["energy_ev", "Si-s_per_ev", "Si-p_per_ev"]
        .map(|name| workspace.column(&projected["pdos_csv"], name));
    let [s, p] = [s, p].map(|curve| integral(&axis, &curve, -2.0, 0.0).as_f64().unwrap());
    assert!(
        p > 10.0 * s && s > 0.0,
        "the valence top is p-like: {s}, {p}"
    );
    assert_eq!(projected["d_band_center"], Value::Null);

    let folder = workspace.run_folder(&result["run_id"]);
    for name in "structure.cif relaxed.cif fetch.json relax.json convergence.json attempts.json summary.json \
        verify.json workflow_result.json pdos.json bands.png dos.png pdos.png convergence.png".split_whitespace()
    {
        assert!(folder.join(name).is_file(), "{name}");
    }
    let read = |name: &str| {
        serde_json::from_slice::<Value>(&std::fs::read(folder.join(name)).unwrap()).unwrap()
    };
    for quantity in read("record.json")["quantities"].as_array().unwrap() {
        assert_eq!(quantity["standing"], "final");
    }
    assert_eq!(workspace.launch.audit(&folder).unwrap()["intact"], true);
    assert_eq!(workspace.ground_states(&result["run_id"]).len(), 3);
    assert!(memory_kib(client.pid(), "VmHWM").unwrap() < 100 << 10);

    // The official client holds real results against the output schemas.
    let mut again = request;
    again["max_wait_s"] = json!(3600);
    let calls = [
        ("run_verified_workflow", again),
        ("get_run_status", run),
        ("list_runs", json!({})),
        (
            "verify_claims",
            json!({ "run_id": result["run_id"], "claims": [
            { "quantity": "band gap", "value": 1.12, "unit": "eV" },
            { "quantity": "vbm", "label": "Gamma" },
            { "quantity": "mobility", "value": 1400 },
        ] }),
        ),
    ];
    let replies = workspace
        .launch
        .clone()
        .era(Era::Stateless)
        .call_with_official_client(&calls)
        .unwrap();
    assert_eq!(replies[0]["band_gap_ev"], result["band_gap_ev"]);
    assert_eq!(replies[1]["projections"], json!(["Si-p", "Si-s"]));
    assert_eq!(replies[2]["runs"][1]["gap_type"], "indirect");
    let answers = replies[3]["claims"].as_array().unwrap();
    let statuses: Vec<_> = answers.iter().map(|answer| &answer["status"]).collect();
    assert_eq!(statuses, ["contradicted", "supported", "no_evidence"]);
    assert_eq!(answers[0]["true_value"], result["band_gap_ev"]);
    // A log holds its start time, so an equal one is a copy.
    for answer in workspace.ground_states(&replies[0]["run_id"]) {
        let log = answer.with_file_name("gpaw.txt");
        let first = folder.join(
            log.strip_prefix(workspace.run_folder(&replies[0]["run_id"]))
                .unwrap(),
        );
        assert_eq!(std::fs::read(log).unwrap(), std::fs::read(first).unwrap());
    }

    // Here the skill's examples find their calculations done.
    let examples = client
        .run_examples("skills/matmcp/SKILL.md", |_, _| {})
        .unwrap();
    let claims = examples
        .iter()
        .find(|result| result["claims"].is_array())
        .unwrap();
    assert_eq!(claims["all_supported"], true, "{claims}");
}
