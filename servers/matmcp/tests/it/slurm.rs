//! Runs and batches through a real Slurm.

use std::path::{Path, PathBuf};

use serde_json::json;
use simgate_testkit::{Cluster, Launch, eventually};

use crate::setup::python;
use crate::{Workspace, assert_contains, assert_near, builtin, finish};

fn on(cluster: &Cluster, workspace: &Workspace) -> Launch {
    (cluster.attach(workspace.launch.clone(), "MATMCP")).env("MATMCP_SLURM_POLL_S", "1")
}

#[test]
fn silicon_outlives_a_restart_and_a_node_failure_and_gives_the_local_gap() {
    let (cluster, workspace) = (Cluster::start().unwrap(), Workspace::new());
    let launch = on(&cluster, &workspace).env("MATMCP_SLURM_PARTITION", "held");
    let mut client = launch.start().unwrap();
    let mut request = json!({ "query": "Si", "use_builtin": true, "npoints": 0, "max_wait_s": 0 });
    let id = client
        .call("run_verified_workflow", request.clone())
        .unwrap()["run_id"]
        .take();
    let now = json!({ "run_id": id, "max_wait_s": 0 });
    let queued = json!({ "job_id": 1, "state": "PENDING", "reason": "PartitionDown" });
    eventually(|| client.call("get_run_status", now.clone()).unwrap()["slurm"] == queued);
    client.kill().unwrap();

    cluster.open_held().unwrap();
    eventually(|| !workspace.ground_states(&id).is_empty());
    let written = |answer: &PathBuf| answer.metadata().unwrap().modified().unwrap();
    let finished = workspace.ground_states(&id);
    let times: Vec<_> = finished.iter().map(written).collect();
    cluster.fail_node().unwrap();

    let remote = finish(&mut launch.start().unwrap(), "get_run_status", now);
    assert_eq!(
        remote["slurm"]["resubmitted_after"],
        json!(["NODE_FAIL"]),
        "{remote:#}"
    );
    assert_eq!(finished.iter().map(written).collect::<Vec<_>>(), times);
    // PBE at the measured lattice constant, as in the second code of `simulaciones/dft-reference-gaps`.
    assert_near(&remote["band_gap_ev"], 0.56, 0.03);

    request["max_wait_s"].take();
    let local = finish(
        &mut Workspace::new().client(),
        "run_verified_workflow",
        request,
    );
    assert_near(
        &remote["band_gap_ev"],
        local["band_gap_ev"].as_f64().unwrap(),
        1e-3,
    );
    for field in ["status", "gap_type", "final_params", "n_attempts"] {
        assert_eq!(remote[field], local[field]);
    }
}

#[test]
fn each_engine_runs_on_two_ranks_and_a_launcher_of_another_mpi_is_caught() {
    let cluster = Cluster::start().unwrap();
    let relax = |engine: &str, launcher: &str| {
        let workspace = Workspace::new();
        let mut client = on(&cluster, &workspace)
            .env("MATMCP_SLURM_CORES", "2")
            .env("MATMCP_SLURM_LAUNCHER", launcher)
            .start()
            .unwrap();
        let id = builtin(&mut client, "Si");
        let request = json!({ "run_id": id, "engine": engine, "ecut": 150, "kpts_density": 4, "max_wait_s": 3600 });
        client.call("relax_structure", request)?;
        let log = if engine == "qe" { "pw.out" } else { "gpaw.txt" };
        anyhow::Ok(std::fs::read_to_string(
            workspace.ground_states(&id)[0].with_file_name(log),
        )?)
    };
    let mpirun = Path::new(&python(&Workspace::new().launch)).with_file_name("mpirun");
    let mpirun = format!(
        "{} --allow-run-as-root --oversubscribe --mca btl ^tcp -np {{cores}}",
        mpirun.display()
    );
    let words = |log: String| log.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(words(relax("gpaw", "").unwrap()), "cores: 2");
    assert_contains(
        words(relax("qe", &mpirun).unwrap()),
        "Number of MPI processes: 2",
    );

    // It starts two copies that know nothing of each other, as the `mpirun` of another MPI does.
    let folder = tempfile::tempdir().unwrap();
    let stranger = folder.path().join("launch");
    simgate_testkit::write_program(&stranger, "\"$@\"; \"$@\"").unwrap();
    for engine in ["gpaw", "qe"] {
        let error = relax(engine, stranger.to_str().unwrap()).unwrap_err();
        assert_contains(format!("{error:#}"), "correct `MATMCP_SLURM_LAUNCHER`");
    }
}

#[test]
fn a_batch_is_one_job_for_each_material_up_to_the_cap() {
    let (cluster, workspace) = (Cluster::start().unwrap(), Workspace::new());
    let mut client = on(&cluster, &workspace)
        .env("MATMCP_SLURM_PARTITION", "held")
        .env("MATMCP_SLURM_MAX_QUEUED", "2")
        .start()
        .unwrap();
    let request = json!({
        "queries": ["LiH", "Si", "C"], "use_builtin": true, "ecut": 100, "kpts_density": 1, "max_retries": 0, "max_wait_s": 0,
    });
    let id = client.call("run_batch", request.clone()).unwrap()["batch_id"].take();
    eventually(|| {
        let status = client.call(
            "get_batch_status",
            json!({ "batch_id": id, "max_wait_s": 0 }),
        );
        (status.unwrap()["message"].to_string()).contains("2 PENDING (PartitionDown), 1 queued")
    });
    assert_eq!(
        client.call("run_batch", request).unwrap()["counts"],
        json!({ "running": 3 })
    );
    assert_eq!(cluster.states().unwrap(), ["PENDING"; 2]);

    let cancelled = client
        .call("cancel_batch", json!({ "batch_id": id }))
        .unwrap();
    assert_eq!(cancelled["status"], "incomplete");
    assert_eq!(cancelled["counts"], json!({ "cancelled": 3 }));
    assert_eq!(cluster.states().unwrap(), ["CANCELLED"; 2]);
}
