//! Cancelling, resuming, time limits, and engines that fail.

use serde_json::json;
use simgate_testkit::{assert_contains, write_program};

use crate::support::{Workspace, finish};

#[test]
fn a_job_past_its_time_limit_is_an_error_of_the_run() {
    let workspace = Workspace::new();
    let never_answers = workspace.folder.path().join("python");
    write_program(&never_answers, "while read -r request; do :; done").unwrap();
    let launch = workspace.launch.clone().env("MATMCP_PYTHON", never_answers);
    let mut client = launch.env("MATMCP_TIME_LIMIT_S", "0").start().unwrap();
    let request = json!({ "query": "Si", "use_builtin": true });
    let result = finish(&mut client, "run_verified_workflow", request);
    assert_eq!(result["status"], "error");
    assert_contains(&result["root_cause"], "time limit");
}

mod needs_engine {
    use simgate_testkit::Client;

    use super::*;
    use crate::support::{builtin, gpaw_python, lih_workflow, merged};

    #[test]
    fn a_run_outlives_its_server_and_resumes_after_a_cancel() {
        let workspace = Workspace::with_shared_gpaw();
        let mut client = workspace.client();
        workspace.pause_gpaw_after(0);
        let request = merged(lih_workflow(), json!({ "max_wait_s": 0 }));
        let started = client.call("run_verified_workflow", request).unwrap();
        assert_eq!(started["status"], "running");
        let run = json!({ "run_id": started["run_id"] });
        let without_waiting = merged(run.clone(), json!({ "max_wait_s": 0 }));
        client.kill().unwrap();

        let mut client = workspace.client();
        let refusal = client.refusal("relax_structure", run.clone()).unwrap();
        assert_contains(refusal, "still computing");
        let cancel_during_ground_state = |client: &mut Client, number: usize| {
            workspace.pause_gpaw_after(number - 1);
            workspace.wait_for_ground_state_requests(number);
            let status = client.call("get_run_status", without_waiting.clone());
            assert_eq!(status.unwrap()["status"], "running");
            let cancelled = client.call("cancel_run", run.clone()).unwrap();
            assert_eq!(cancelled["status"], "cancelled");
        };
        cancel_during_ground_state(&mut client, 2);
        let listing = client.call("list_runs", json!({})).unwrap();
        assert_eq!(listing["runs"][0]["status"], "cancelled");

        client
            .call("run_verified_workflow", without_waiting.clone())
            .unwrap();
        cancel_during_ground_state(&mut client, 4);
        // Only the interrupted ground state is repeated, and the first call's settings are kept.
        assert_eq!(
            workspace.requested_ground_states(),
            [
                "200 eV, 1x1x1",
                "300 eV, 1x1x1",
                "300 eV, 1x1x1",
                "400 eV, 1x1x1"
            ]
        );
    }

    /// Starts a server whose real GPAW may take only two iterations, unless the Python expression
    /// `is_exempt` is true of its keyword arguments `given`.
    fn with_two_iterations(workspace: &Workspace, is_exempt: &str) -> Client {
        let patch = format!(
            "import gpaw\nreal = gpaw.GPAW\ngpaw.GPAW = lambda *files, **given: \
             real(*files, **(given if files or {is_exempt} else dict(given, maxiter=2)))\n"
        );
        // The server passes `-c SCRIPT`, so `$2` is its bridge script.
        let command = format!("exec '{}' -I -c \"{patch}$2\"", gpaw_python().display());
        let program = workspace.folder.path().join("python");
        write_program(&program, &command).unwrap();
        workspace.client_with("MATMCP_PYTHON", program)
    }

    #[test]
    fn an_scf_that_keeps_failing_is_retried_twice() {
        let workspace = Workspace::with_engines();
        let mut client = with_two_iterations(&workspace, "False");
        let result = finish(&mut client, "run_verified_workflow", lih_workflow());
        assert_eq!(result["status"], "error");
        assert_eq!(result["ok"], false);
        assert_eq!(result["n_attempts"], 3);
        assert_contains(
            &result["root_cause"],
            "self-consistent loop did not converge",
        );
        assert_contains(&result["attempts"][1]["note"], "gentler mixing");
        assert!(result["band_gap_ev"].is_null());
        assert_eq!(workspace.ground_state_logs(&result["run_id"]).len(), 3);
    }

    #[test]
    fn an_scf_that_fails_is_retried_with_gentler_mixing() {
        let workspace = Workspace::with_engines();
        let mut client = with_two_iterations(&workspace, "'mixer' in given");
        let id = builtin(&mut client, "LiH");
        let request = json!({ "run_id": id, "ecut": 150, "kpts_density": 1 });
        let relaxed = finish(&mut client, "relax_structure", request);
        assert_eq!(relaxed["converged"], true);
        assert_eq!(workspace.ground_state_logs(&id).len(), 2);
    }
}
