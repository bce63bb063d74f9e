//! Jobs on a real Slurm: what the cluster does to them, and what the user is told.

use std::path::PathBuf;

use serde_json::{Value, json};
use simgate_testkit::{Client, Cluster, Launch, assert_contains, eventually, is_running};

use crate::Toy;
use crate::jobs::{
    START_PROCESS_TREE, WAIT_FOR_RELEASE, kill, parent_of, release, start, status, tree_pids,
};

/// A script that adds a byte to the file `starts`, and then runs until [`release`] is called.
const COUNT_STARTS: &str =
    "echo >> starts; until [ -e release ]; do sleep 0.05; done; echo released";

/// The ways in which a running job is ended from outside.
#[derive(Clone, Copy)]
enum Ending {
    CancelTool,
    Scancel,
    KillWorker,
    KillSupervisor,
}

fn launch_on(cluster: &Cluster, toy: &Toy) -> Launch {
    (cluster.attach(toy.launch.clone(), "TOY")).env("TOY_SLURM_POLL_S", "1")
}

/// Waits until the job has the `wanted` state, and fails if it ends in another.
fn wait_for(client: &mut Client, id: &str, wanted: &str) -> Value {
    eventually(|| {
        let now = status(client, id);
        let is_active = now["status"] == "queued" || now["status"] == "running";
        assert!(is_active || now["status"] == wanted, "{now}");
        now["status"] == wanted
    });
    status(client, id)
}

fn wait_for_starts(toy: &Toy, count: usize) {
    let starts = || std::fs::read(toy.folder().join("starts")).unwrap_or_default();
    eventually(|| starts().len() == count);
}

fn dispatcher_pids(toy: &Toy) -> Vec<u32> {
    // The workspace is the toy's folder or one inside it.
    let wanted = format!("dispatch-jobs\0--\0{}", toy.folder().display());
    let pid = |folder: PathBuf| {
        let command = std::fs::read_to_string(folder.join("cmdline")).ok()?;
        let pid = folder.file_name()?.to_str()?.parse().ok()?;
        command.contains(&wanted).then_some(pid)
    };
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes.filter_map(|entry| pid(entry.path())).collect()
}

/// A `PATH` on which the program `name` is this script.
fn path_with(toy: &Toy, name: &str, script: &str) -> String {
    let folder = toy.folder().join("bin");
    std::fs::create_dir_all(&folder).unwrap();
    simgate_testkit::write_program(&folder.join(name), script).unwrap();
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

#[test]
fn the_operators_settings_reach_slurm_and_no_shell_interprets_the_callers_text() {
    let (cluster, toy) = (Cluster::start().unwrap(), Toy::new());
    let workspace = toy.folder().join("100%j `touch x` $(touch x) 'a\"");
    let launch = launch_on(&cluster, &toy)
        .env("TOY_WORKSPACE", &workspace)
        .env("MP_API_KEY", "hidden-1")
        .env("ODDLY_NAMED", "hidden-2")
        .env("TOY_SLURM_PARTITION", "urgent")
        .env("TOY_SLURM_ACCOUNT", "optics")
        .env("TOY_SLURM_TIME", "1:30:00")
        .env("TOY_SLURM_OPTIONS", "--comment=given")
        .env(
            "TOY_SLURM_MODULES",
            "export OMP_FIRST=one\nexport OMP_SECOND=$OMP_FIRST-two",
        );
    let id = "$(touch x); `touch x`|--x\"'";
    let request =
        json!({ "id": id, "script": "echo $OMP_SECOND $SLURM_JOB_ID", "max_wait_s": 600 });
    let report = launch.start().unwrap().call("start", request).unwrap();
    assert_eq!(report["output"], "one-two 1\n", "{report}");
    let format = ["-h", "-t", "all", "-o", "%P %a %l %k"];
    assert_eq!(
        cluster.run("squeue", &format).unwrap(),
        "urgent optics 1:30:00 given"
    );

    eventually(|| dispatcher_pids(&toy).is_empty());
    let files = simgate_jail::JailedPath::root(toy.folder()).unwrap();
    for (name, file) in files.list_files().unwrap() {
        assert_ne!(file.path.name(), "x");
        assert!(
            !file.path.read_text(1 << 20).unwrap().contains("hidden"),
            "{name}"
        );
    }
}

#[test]
fn queued_jobs_are_capped_and_outlive_the_server_and_the_dispatcher() {
    let (cluster, toy) = (Cluster::start().unwrap(), Toy::new());
    let launch = launch_on(&cluster, &toy)
        .env("TOY_SLURM_PARTITION", "held")
        .env("TOY_SLURM_MAX_QUEUED", "2");
    let mut first = launch.clone().env("OMP_ORIGIN", "first").start().unwrap();
    let ids = ["a", "b", "c", "dropped"];
    for id in ids {
        start(&mut first, id, "echo $OMP_ORIGIN");
    }
    eventually(|| status(&mut first, "b")["message"] == "Slurm job 2 is PENDING (PartitionDown)");
    assert_eq!(
        status(&mut first, "c")["message"],
        "waiting to be handed to Slurm"
    );
    assert_eq!(cluster.states().unwrap(), ["PENDING", "PENDING"]);
    first.kill().unwrap();
    assert_eq!(dispatcher_pids(&toy).len(), 1);
    kill(&dispatcher_pids(&toy));

    let mut second = launch.env("OMP_ORIGIN", "second").start().unwrap();
    let again = second.refusal("start", json!({ "id": "a", "script": "true" }));
    assert_contains(again.unwrap(), "still running");
    for id in ["dropped", "b"] {
        let report = second.call("cancel", json!({ "id": id })).unwrap();
        assert_eq!(report["status"], "cancelled");
    }
    cluster.open_held().unwrap();
    for id in ["a", "c"] {
        assert_eq!(wait_for(&mut second, id, "finished")["output"], "first\n");
    }
    eventually(|| cluster.states().unwrap() == ["COMPLETED", "CANCELLED", "COMPLETED"]);
    eventually(|| dispatcher_pids(&toy).is_empty());
}

#[test]
fn a_cancelled_or_killed_job_reports_the_cause_and_leaves_no_process() {
    let cluster = Cluster::start().unwrap();
    for (ending, wanted, cause) in [
        (Ending::CancelTool, "cancelled", "the job was cancelled"),
        (
            Ending::Scancel,
            "cancelled",
            "cancelled outside this server",
        ),
        (Ending::KillWorker, "failed", "the worker died"),
        (Ending::KillSupervisor, "failed", "ended as FAILED"),
    ] {
        let toy = Toy::new();
        let mut client = launch_on(&cluster, &toy).start().unwrap();
        start(&mut client, "a", START_PROCESS_TREE);
        let [child, orphan, child_without_environment] = tree_pids(&toy);
        let worker = wait_for(&mut client, "a", "running")["pid"]
            .as_u64()
            .unwrap() as u32;
        match ending {
            Ending::CancelTool => drop(client.call("cancel", json!({ "id": "a" })).unwrap()),
            Ending::Scancel => drop(cluster.run("scancel", &["--me"]).unwrap()),
            Ending::KillWorker => kill(&[worker]),
            Ending::KillSupervisor => kill(&[parent_of(worker)]),
        }
        assert_contains(&wait_for(&mut client, "a", wanted)["error"], cause);
        eventually(|| !is_running(child) && !is_running(child_without_environment));
        match ending {
            Ending::KillWorker | Ending::KillSupervisor => eventually(|| !is_running(orphan)),
            // Slurm's `linuxproc` tracking, unlike a cluster's cgroups, misses an orphan.
            Ending::CancelTool | Ending::Scancel => kill(&[orphan]),
        }
    }
    assert_eq!(cluster.states().unwrap().len(), 4);
}

#[test]
fn an_interrupted_job_is_resubmitted_a_bounded_number_of_times() {
    let (cluster, toy) = (Cluster::start().unwrap(), Toy::new());
    let mut client = launch_on(&cluster, &toy).start().unwrap();
    start(&mut client, "a", COUNT_STARTS);
    wait_for_starts(&toy, 1);
    cluster.fail_node().unwrap();

    wait_for_starts(&toy, 2);
    assert_contains(
        &status(&mut client, "a")["message"],
        "Slurm job 2 is RUNNING, resubmitted after NODE_FAIL",
    );
    let urgent = ["--partition=urgent", "--ntasks=2", "--wrap=true"];
    cluster.run("sbatch", &urgent).unwrap();

    wait_for_starts(&toy, 3);
    // Slurm's shortest time limit is a minute, but a job's end can be brought forward.
    let end = ["update", "JobId=4", "EndTime=now+1"];
    cluster.run("scontrol", &end).unwrap();
    assert_contains(
        &wait_for(&mut client, "a", "failed")["error"],
        "(NODE_FAIL, PREEMPTED, TIMEOUT), and no resubmission is left",
    );

    release(&toy);
    start(&mut client, "a", COUNT_STARTS);
    assert_eq!(
        wait_for(&mut client, "a", "finished")["output"],
        "released\n"
    );
}

#[test]
fn a_job_that_cannot_start_is_reported() {
    let cluster = Cluster::start().unwrap();
    let waits = [
        ("TOY_SLURM_PARTITION", "held"),
        ("TOY_SLURM_MAX_PENDING_S", "2"),
    ];
    for (settings, cause) in [
        (
            &[("TOY_SLURM_PARTITION", "nowhere")][..],
            "invalid partition specified: nowhere",
        ),
        (&[("TOY_SLURM_TIME", "soon")], "correct `TOY_SLURM_*`"),
        (&[("TOY_SLURM_TIME", "601")], "can never start (Partition"),
        (
            &[("TOY_SLURM_OPTIONS", "--ntasks=64")],
            "can never start (Partition",
        ),
        (
            &[("TOY_SLURM_MODULES", "module-that-is-missing\ntrue")],
            "module-that-is-missing: command not found",
        ),
        (&waits, "did not start within 2 s (PartitionDown)"),
    ] {
        let toy = Toy::new();
        let set = |launch: Launch, (name, value): &(&str, &str)| launch.env(name, value);
        let mut client = settings
            .iter()
            .fold(launch_on(&cluster, &toy), set)
            .start()
            .unwrap();
        start(&mut client, "a", "true");
        assert_contains(&wait_for(&mut client, "a", "failed")["error"], cause);
    }
    eventually(|| cluster.run("squeue", &["-h"]).unwrap().is_empty());

    let toy = Toy::new();
    let doctor = |launch: Launch| {
        let output = launch.command().arg("doctor").output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let launch = launch_on(&cluster, &toy);
    assert_contains(
        doctor(launch.clone()),
        "pass  scheduler: Slurm would accept",
    );
    for (name, value, cause) in [
        (
            "TOY_SLURM_PARTITION",
            "nowhere",
            "fail  scheduler: Slurm refuses",
        ),
        ("PATH", "", "`sbatch` is not on PATH"),
        ("TOY_SCHEDULER", "pbs", "must be `local` or `slurm`"),
        ("TOY_SLURM_MAX_QUEUED", "0", "a whole number from 1"),
    ] {
        assert_contains(doctor(launch.clone().env(name, value)), cause);
    }
    let config = launch.command().arg("config").output().unwrap();
    let config: Value = serde_json::from_slice(&config.stdout).unwrap();
    assert_eq!(config["mcpServers"]["toy"]["env"]["TOY_SCHEDULER"], "slurm");
}

#[test]
fn a_job_that_slurm_has_forgotten_is_looked_up_or_resubmitted() {
    let mut cluster = Cluster::start().unwrap();
    let (without, with) = (Toy::new(), Toy::new());
    let held = |toy| launch_on(&cluster, toy).env("TOY_SLURM_PARTITION", "held");
    // This cluster has no accounting, so the real `sacct` fails. The script stands in for a site's.
    let sacct = path_with(&with, "sacct", "echo '2|CANCELLED by 1000'");
    let mut clients =
        [held(&without), held(&with).env("PATH", sacct)].map(|it| it.start().unwrap());
    for client in &mut clients {
        start(client, "a", WAIT_FOR_RELEASE);
        eventually(|| {
            status(client, "a")["message"]
                .to_string()
                .contains("PartitionDown")
        });
    }
    cluster.stop_controller().unwrap();
    let [without_sacct, with_sacct] = &mut clients;
    eventually(|| {
        status(without_sacct, "a")["message"]
            .to_string()
            .contains("Slurm does not answer")
    });
    cluster.start_controller().unwrap();
    cluster.open_held().unwrap();

    wait_for(with_sacct, "a", "cancelled");
    assert_contains(
        &wait_for(without_sacct, "a", "running")["message"],
        "resubmitted after LOST",
    );
    release(&without);
    wait_for(without_sacct, "a", "finished");
}

#[test]
fn a_submission_whose_answer_is_lost_is_found_and_not_repeated() {
    let (cluster, toy) = (Cluster::start().unwrap(), Toy::new());
    let loses_answer = "/usr/bin/sbatch \"$@\" > /dev/null\necho 'Socket timed out on send/recv operation' >&2\nexit 1";
    let launch = launch_on(&cluster, &toy).env("PATH", path_with(&toy, "sbatch", loses_answer));
    let mut client = launch.env("TOY_SLURM_PARTITION", "held").start().unwrap();
    start(&mut client, "a", "echo once");
    eventually(|| status(&mut client, "a")["message"] == "Slurm job 1 is PENDING (PartitionDown)");
    cluster.open_held().unwrap();
    assert_eq!(wait_for(&mut client, "a", "finished")["output"], "once\n");
    assert_eq!(cluster.states().unwrap().len(), 1);
}

/// The one cluster stands for a remote one: the wrappers hide its jobs from a command that does
/// not name it.
#[test]
fn a_job_on_another_cluster_is_followed_and_cancelled_there() {
    let (cluster, toy) = (Cluster::start().unwrap(), Toy::new());
    let remote_only = |program: &str| {
        format!(
            r#"[ "$1" = --clusters=far ] || exit 0; shift; echo 'CLUSTER: far'; exec /usr/bin/{program} "$@""#
        )
    };
    path_with(&toy, "squeue", &remote_only("squeue"));
    path_with(&toy, "scancel", &remote_only("scancel"));
    let path = path_with(&toy, "sbatch", r#"echo "$(/usr/bin/sbatch "$@");far""#);
    let launch = launch_on(&cluster, &toy)
        .env("PATH", path)
        .env("TOY_SLURM_PARTITION", "held");
    let mut client = launch.start().unwrap();
    start(&mut client, "a", WAIT_FOR_RELEASE);
    eventually(|| {
        status(&mut client, "a")
            .to_string()
            .contains("PartitionDown")
    });
    client.call("cancel", json!({ "id": "a" })).unwrap();
    eventually(|| cluster.states().unwrap() == ["CANCELLED"]);
}

#[test]
fn doctor_tries_a_submission_with_the_account_of_the_shell() {
    let (cluster, toy) = (Cluster::start().unwrap(), Toy::new());
    let path = path_with(
        &toy,
        "sbatch",
        r#"echo "no such account: $SBATCH_ACCOUNT" >&2; exit 1"#,
    );
    let launch = launch_on(&cluster, &toy)
        .env("PATH", path)
        .env("SBATCH_ACCOUNT", "optics");
    let report = launch.command().arg("doctor").output().unwrap().stdout;
    assert_contains(
        String::from_utf8(report).unwrap(),
        "no such account: optics",
    );
}
