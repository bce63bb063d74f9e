//! Runs and sweeps through a real Slurm.

use serde_json::json;
use simgate_testkit::{Cluster, eventually};

use crate::{Bench, assert_finding};

fn on(cluster: &Cluster, partition: &str) -> Bench {
    let mut bench = Bench::with_rough_patch();
    bench.launch = (cluster.attach(bench.launch, "OPENEMS_MCP"))
        .env("OPENEMS_MCP_SLURM_PARTITION", partition)
        .env("OPENEMS_MCP_SLURM_POLL_S", "1");
    restart(&mut bench);
    bench
}

fn restart(bench: &mut Bench) {
    let new = bench.launch.start().unwrap();
    std::mem::replace(&mut bench.client, new).kill().unwrap();
    bench.call("oems_open_project", json!({ "name": "p" }));
}

#[test]
fn a_sweep_fans_out_survives_a_restart_and_gives_the_local_table() {
    let cluster = Cluster::start().unwrap();
    let mut bench = on(&cluster, "held");
    let sweep = json!({ "name": "L", "values": [26.5, 10, 29, 26.5] });
    let wait_in_queue = |bench: &mut Bench| {
        assert_eq!(
            bench.call("oems_sweep_parameter", sweep.clone())["status"],
            "running"
        );
        eventually(|| {
            let status = bench.call("oems_simulation_status", json!({}));
            status["message"]
                .to_string()
                .contains("3 PENDING (PartitionDown)")
        });
    };
    wait_in_queue(&mut bench);
    assert_eq!(
        bench.call("oems_stop_simulation", json!({}))["status"],
        "stopped"
    );
    assert_eq!(cluster.states().unwrap(), ["CANCELLED"; 3]);

    wait_in_queue(&mut bench);
    restart(&mut bench);
    cluster.open_held().unwrap();
    let remote = bench.finish("oems_simulation_status", json!({}));
    eventually(|| cluster.states().unwrap()[3..] == ["COMPLETED"; 3]);
    assert_finding(
        &remote,
        "point",
        "warn",
        "L = 10: port 1 is an open circuit",
    );

    let mut here = Bench::with_rough_patch();
    here.call("oems_sweep_parameter", sweep);
    let local = here.finish("oems_simulation_status", json!({}));
    assert!(local["rows"][3]["f_res_ghz"].is_number());
    assert_eq!(remote["rows"], local["rows"]);
    let table = "results/sweep_L.csv";
    assert_eq!(bench.text(table), here.text(table));

    let run = bench.run();
    assert_eq!(run["slurm"], json!({ "job_id": 7, "state": "COMPLETED" }));
    assert_eq!(run["f_res_ghz"], here.run()["f_res_ghz"]);
}

#[test]
fn a_bad_partition_is_the_error_of_a_run_and_of_a_sweep() {
    let cluster = Cluster::start().unwrap();
    let mut bench = on(&cluster, "nowhere");
    let cause = "correct `OPENEMS_MCP_SLURM_*`: sbatch: error: invalid partition";
    bench.assert_refused("oems_run_simulation", json!({ "max_wait_s": 600 }), cause);
    let sweep = json!({ "name": "L", "values": [27, 29], "wait": true, "max_wait_s": 600 });
    bench.assert_refused("oems_sweep_parameter", sweep, cause);
}
