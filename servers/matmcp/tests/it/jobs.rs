//! Cancelling, resuming, and engines that fail.

use std::time::Duration;

use serde_json::json;
use simgate_testkit::write_program;

use crate::setup::python;
use crate::{Workspace, assert_contains, builtin, finish};

#[test]
fn a_run_outlives_its_server_and_resumes_after_a_cancel() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let request = json!({ "query": "LiH", "use_builtin": true, "ecut": 200, "kpts_density": 1, "max_wait_s": 0 });
    let started = client.call("run_verified_workflow", request).unwrap();
    assert_eq!(started["status"], "running");
    let (id, run) = (&started["run_id"], json!({ "run_id": started["run_id"] }));
    client.kill().unwrap();

    let mut client = workspace.client();
    assert_contains(
        client.refusal("relax_structure", run.clone()).unwrap(),
        "still computing",
    );
    let wait_for_ground_states = |client: &mut simgate_testkit::Client, count: usize| {
        while workspace.ground_states(id).len() < count {
            let status = client
                .call("get_run_status", json!({ "run_id": id, "max_wait_s": 0 }))
                .unwrap();
            assert_eq!(status["status"], "running", "{status}");
            std::thread::sleep(Duration::from_millis(200));
        }
        assert_eq!(
            client.call("cancel_run", run.clone()).unwrap()["status"],
            "cancelled"
        );
    };
    wait_for_ground_states(&mut client, 1);
    let written = |answer: &std::path::PathBuf| answer.metadata().unwrap().modified().unwrap();
    let finished = workspace.ground_states(id);
    let times: Vec<_> = finished.iter().map(written).collect();
    assert_eq!(
        client.call("list_runs", json!({})).unwrap()["runs"][0]["status"],
        "cancelled"
    );

    client
        .call(
            "run_verified_workflow",
            json!({ "run_id": id, "max_wait_s": 0 }),
        )
        .unwrap();
    wait_for_ground_states(&mut client, finished.len() + 1);
    assert_eq!(finished.iter().map(written).collect::<Vec<_>>(), times);
    // The request's own poor settings were kept, so the default 7×7×7 grid never came up.
    assert!(!format!("{:?}", workspace.ground_states(id)[0]).contains("7x7x7"));
}

/// The real GPAW, cut to two iterations unless the Python condition `spared` holds of its arguments.
fn with_impatient_gpaw(workspace: &Workspace, spared: &str) -> simgate_testkit::Client {
    let prelude = format!(
        "import gpaw\nreal = gpaw.GPAW\ngpaw.GPAW = lambda *files, **given: \
         real(*files, **(given if files or {spared} else dict(given, maxiter=2)))\n"
    );
    let wrapper = workspace.folder.path().join("python");
    write_program(
        &wrapper,
        &format!("exec '{}' -I -c \"{prelude}$3\"", python(&workspace.launch)),
    )
    .unwrap();
    workspace
        .launch
        .clone()
        .env("MATMCP_PYTHON", wrapper)
        .start()
        .unwrap()
}

#[test]
fn an_scf_that_fails_is_retried_gently_and_at_most_twice() {
    let workspace = Workspace::new();
    let mut client = with_impatient_gpaw(&workspace, "False");
    let request = json!({ "query": "LiH", "use_builtin": true, "ecut": 150, "kpts_density": 1 });
    let result = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(
        (&result["status"], &result["ok"], &result["n_attempts"]),
        (&json!("error"), &json!(false), &json!(3))
    );
    assert_contains(
        &result["root_cause"],
        "self-consistent loop did not converge",
    );
    assert_contains(&result["attempts"][1]["note"], "gentler mixing");
    assert!(result["band_gap_ev"].is_null());
    let calculations =
        std::fs::read_dir(workspace.run_folder(&result["run_id"]).join("calculations")).unwrap();
    assert_eq!(
        calculations
            .filter(|entry| entry
                .as_ref()
                .unwrap()
                .path()
                .join("ground/gpaw.txt")
                .is_file())
            .count(),
        3
    );

    let mut client = with_impatient_gpaw(&workspace, "'mixer' in given");
    let request = json!({ "run_id": builtin(&mut client, "LiH"), "ecut": 150, "kpts_density": 1 });
    assert_eq!(
        finish(&mut client, "relax_structure", request)["converged"],
        true
    );
}

#[test]
fn a_job_past_its_time_limit_is_an_error_of_the_run() {
    let workspace = Workspace::new();
    let mut client = workspace
        .launch
        .clone()
        .env("MATMCP_TIME_LIMIT_S", "0")
        .start()
        .unwrap();
    let result = finish(
        &mut client,
        "run_verified_workflow",
        json!({ "query": "Si", "use_builtin": true }),
    );
    assert_eq!(result["status"], "error");
    assert_contains(&result["root_cause"], "time limit");
}
