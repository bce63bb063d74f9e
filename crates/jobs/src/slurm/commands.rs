//! Calls to Slurm's programs. Each is started directly, never through a shell.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::environment::{command, own_command};
use crate::slurm::state::REVOKED;
use crate::slurm_settings::SlurmSettings;

/// A job's number, which is unique only within its cluster. `None` is the local cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct JobId {
    pub(crate) number: u64,
    pub(crate) cluster: Option<String>,
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.number)?;
        (self.cluster.iter()).try_for_each(|cluster| write!(formatter, " on {cluster}"))
    }
}

/// A job as `squeue` lists it.
#[derive(Clone, Debug)]
pub(crate) struct QueueRow {
    pub(crate) id: JobId,
    pub(crate) state: String,
    pub(crate) reason: String,
}

pub(crate) fn ensure_installed(prefix: &str) -> Result<()> {
    for program in ["sbatch", "squeue", "scancel"] {
        ensure!(
            which::which(program).is_ok(),
            "`{program}` is not on PATH; start the server on a login node, or unset `{prefix}_SCHEDULER`"
        );
    }
    Ok(())
}

/// Asks Slurm whether it would accept a job with these settings, without submitting one.
pub(crate) fn test_submission(settings: &SlurmSettings, prefix: &str) -> Result<String> {
    ensure_installed(prefix)?;
    let mut sbatch = own_command("sbatch");
    sbatch
        .args(&settings.options)
        .arg(format!("--ntasks={}", settings.cores))
        .args(["--test-only", "--wrap=true"]);
    run(&mut sbatch).with_context(|| refusal_advice(prefix))?;
    Ok(format!(
        "Slurm would accept a job; cores: {}, jobs queued at once: {}",
        settings.cores, settings.max_queued
    ))
}

pub(super) fn refusal_advice(prefix: &str) -> String {
    format!("Slurm refuses the job; the operator must correct `{prefix}_SLURM_*`")
}

/// Runs a prepared `sbatch --parsable`, and returns the job's id.
pub(super) fn submit(sbatch: &mut Command) -> Result<JobId> {
    let output = run(sbatch)?;
    // A site may print a banner first, and one with several clusters adds `;<cluster>` to the id.
    let id = |line: &str| {
        let mut fields = line.split(';').map(str::trim);
        Some(JobId {
            number: fields.next()?.parse().ok()?,
            cluster: fields.next().map(str::to_owned),
        })
    };
    (output.lines().rev().find_map(id))
        .with_context(|| format!("`sbatch` printed no job id: {output:?}"))
}

/// The user's jobs on `clusters` by name, including those that ended in the last few minutes.
pub(crate) fn queue(clusters: &BTreeSet<Option<String>>) -> Result<HashMap<String, QueueRow>> {
    let mut rows = HashMap::new();
    for cluster in clusters {
        let output = run(query("squeue", cluster.as_deref())
            .args(["--me", "--all", "--noheader", "--states=all"])
            .arg("--format=%i|%T|%r|%j"))?;
        let parse = |line: &str| {
            let mut fields = line.trim().splitn(4, '|').map(str::to_owned);
            let row = QueueRow {
                id: JobId {
                    number: fields.next()?.parse().ok()?,
                    cluster: cluster.clone(),
                },
                state: fields.next()?,
                reason: fields.next()?,
            };
            Some((fields.next()?, row))
        };
        for (name, row) in output.lines().filter_map(parse) {
            if row.state != REVOKED || !rows.contains_key(&name) {
                rows.insert(name, row);
            }
        }
    }
    Ok(rows)
}

/// The states, from `sacct`, of jobs that have left the queue. The map is empty on a cluster
/// without accounting.
pub(crate) fn history(ids: &[JobId]) -> HashMap<JobId, String> {
    let mut states = HashMap::new();
    for (cluster, numbers) in numbers_by_cluster(ids) {
        let output = run(query("sacct", cluster)
            .args(["--allocations", "--noheader", "--parsable2"])
            .args(["--format=JobID,State", "--jobs", &numbers.join(",")]));
        let parse = |line: &str| {
            let (number, state) = line.split_once('|')?;
            let id = JobId {
                number: number.parse().ok()?,
                cluster: cluster.map(str::to_owned),
            };
            // More words may follow the state, as in `CANCELLED by 1000`.
            Some((id, state.split_whitespace().next()?.to_owned()))
        };
        states.extend(output.unwrap_or_default().lines().filter_map(parse));
    }
    states
}

/// A failure is ignored, since a job's supervisor also finds the request in its folder.
pub(crate) fn cancel(ids: &[JobId]) {
    for (cluster, numbers) in numbers_by_cluster(ids) {
        let option = cluster.map(|name| format!("--clusters={name}"));
        let _ = run(command("scancel").args(option).args(numbers));
    }
}

fn numbers_by_cluster(ids: &[JobId]) -> BTreeMap<Option<&str>, Vec<String>> {
    let mut numbers = BTreeMap::<_, Vec<_>>::new();
    for id in ids {
        let of_cluster = numbers.entry(id.cluster.as_deref()).or_default();
        of_cluster.push(id.number.to_string());
    }
    numbers
}

/// A command that asks one cluster, or else the local one and any that are federated with it.
fn query(program: &str, cluster: Option<&str>) -> Command {
    let mut query = command(program);
    query.arg(cluster.map_or("--federation".to_owned(), |name| {
        format!("--clusters={name}")
    }));
    query
}

fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = (command.stdin(Stdio::null()).output())
        .with_context(|| format!("cannot start `{name}`"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        errors.trim().replace('\n', "; ")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
