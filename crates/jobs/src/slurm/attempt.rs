//! One submission of a job to Slurm.
//!
//! Whoever creates an attempt's folder submits it. Creating a folder is atomic on network file
//! systems too, so several login nodes need no lock between them.

use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;

use super::{Slurm, commands};
use crate::Subcommand;
use crate::backlog::Dispatch;
use crate::store::{MAX_FILE_BYTES, Store};

const RECORD: &str = "slurm.json";
const SCRIPT: &str = "job.sh";
const OUTPUT: &str = "slurm.out";
const SHOWN_OUTPUT_LINES: usize = 3;

/// A job as Slurm last showed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SlurmJob {
    pub job_id: Option<u64>,
    /// Such as `PENDING` or `RUNNING`.
    pub state: String,
    /// Why it waits, such as `Priority`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How each earlier submission ended, such as `TIMEOUT`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resubmitted_after: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub(super) number: u32,
    folder: JailedPath,
}

/// What came of handing a job to `sbatch`.
pub(crate) enum Launch {
    /// Also if another login node was first.
    Submitted,
    /// Slurm did not answer, and may or may not have the job.
    Uncertain,
    /// The site allows this user no further job. The attempt was not used up.
    OverLimit(anyhow::Error),
}

impl Attempt {
    pub(crate) fn latest(store: &Store, dispatch: &Dispatch) -> Result<Option<Self>> {
        let Some(number) = dispatch.latest_attempt(store)? else {
            return Ok(None);
        };
        let folder = store.attempt(number)?;
        Ok(Some(Self { number, folder }))
    }

    /// Submits attempt `number`. An error is a refusal that waiting will not cure.
    pub(crate) fn launch(
        store: &Store,
        dispatch: &Dispatch,
        settings: &Slurm,
        number: u32,
        resubmitted_after: Vec<String>,
    ) -> Result<Launch> {
        let folder = store.attempt(number)?;
        if !folder.claim_folder()? {
            return Ok(Launch::Submitted);
        }
        let attempt = Self { number, folder };
        let mut job = SlurmJob {
            state: "PENDING".to_owned(),
            resubmitted_after,
            ..SlurmJob::default()
        };
        if !job.resubmitted_after.is_empty() {
            store.queue_again()?;
            attempt.save(&job)?;
        }
        let error = match commands::submit(&mut attempt.sbatch(store, dispatch, settings)?) {
            Ok(id) => {
                job.job_id = Some(id);
                return attempt.save(&job).map(|()| Launch::Submitted);
            }
            Err(error) => error,
        };
        let says = |parts: &[&str]| parts.iter().any(|part| error.to_string().contains(part));
        if says(&[
            "timed out",
            "Unable to contact",
            "temporarily",
            "Zero Bytes",
        ]) {
            job.reason = Some(format!("Slurm does not answer: {error}"));
            return attempt.save(&job).map(|()| Launch::Uncertain);
        }
        let is_over_limit = says(&["MaxSubmitJob", "GrpSubmitJob"]);
        let error = error.context(commands::refusal_advice(&dispatch.origin.prefix));
        if is_over_limit {
            attempt.folder.remove()?;
            return Ok(Launch::OverLimit(error));
        }
        Err(error)
    }

    pub(crate) fn job(&self) -> Option<SlurmJob> {
        let file = self.folder.child(RECORD).ok()?;
        file.read_json(MAX_FILE_BYTES).ok()
    }

    pub(super) fn save(&self, job: &SlurmJob) -> Result<()> {
        self.folder.child(RECORD)?.write_json(job)
    }

    /// Unlike an id, it is known before the submission and is never used again.
    pub(super) fn name(&self, store: &Store, dispatch: &Dispatch) -> String {
        let is_plain =
            |character: &char| character.is_ascii_alphanumeric() || "-_".contains(*character);
        let id: String = store.folder.name().chars().filter(is_plain).collect();
        format!("{id:.64}.{}.{}", dispatch.token, self.number)
    }

    /// Ends the sentence that says how the attempt failed.
    pub(super) fn last_words(&self) -> String {
        let Ok(file) = self.folder.child(OUTPUT) else {
            return String::new();
        };
        let text = file.read_text(MAX_FILE_BYTES).unwrap_or_default();
        let lines: Vec<_> = text.trim().lines().collect();
        let last = lines[lines.len().saturating_sub(SHOWN_OUTPUT_LINES)..].join("; ");
        let words = format!("see `{}`: {last:.500}", file.absolute().display());
        words.trim_end_matches([':', ' ']).to_owned()
    }

    pub(super) fn pending_s(&self, store: &Store) -> Result<f64> {
        let folder = self.folder.list()?;
        let script = folder.iter().find(|entry| entry.path.name() == SCRIPT);
        let since = match script {
            Some(script) => Timestamp::try_from(script.modified)?,
            None => store.status()?.submitted,
        };
        Ok(Timestamp::now().duration_since(since).as_secs_f64())
    }

    fn sbatch(
        &self,
        store: &Store,
        dispatch: &Dispatch,
        settings: &Slurm,
    ) -> Result<std::process::Command> {
        // `module` is a function that only a login shell is sure to have.
        let script = self.folder.child(SCRIPT)?;
        script.write(match &settings.module_lines {
            Some(lines) => format!("#!/bin/bash -l\nset -e\n{lines}\nexec \"$@\"\n"),
            None => "#!/bin/sh\nexec \"$@\"\n".to_owned(),
        })?;
        let request = store.request()?;
        let cores = request.cores;
        let shape = match (request.uses_mpi, settings.launcher.is_empty()) {
            (true, false) => format!("--ntasks={cores}"),
            // The engine's own `mpirun` stays on one node.
            (true, true) => format!("--nodes=1 --ntasks={cores}"),
            (false, _) => format!("--nodes=1 --ntasks=1 --cpus-per-task={cores}"),
        };
        // Slurm expands patterns such as `%j` in the whole path, the working folder included.
        let output = self.folder.child(OUTPUT)?.absolute();
        let output = output.to_string_lossy().replace('%', "%%");
        let mut sbatch = dispatch.origin.command("sbatch");
        sbatch
            .current_dir(self.folder.absolute())
            .args(shape.split(' '))
            .args(&settings.options)
            // Resubmitting is our job, since Slurm's own requeueing has no bound.
            .args(["--parsable", "--no-requeue", "--export=ALL"])
            .arg(format!("--job-name={}", self.name(store, dispatch)))
            .arg(format!("--output={output}"))
            .arg(SCRIPT)
            .arg(&dispatch.origin.program)
            .args(store.arguments(Subcommand::ATTEMPT))
            .arg(self.number.to_string());
        Ok(sbatch)
    }
}

impl fmt::Display for SlurmJob {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.job_id {
            Some(id) => write!(formatter, "Slurm job {id} is {}", self.state)?,
            None => write!(formatter, "on its way to Slurm")?,
        }
        if let Some(reason) = &self.reason {
            write!(formatter, " ({reason})")?;
        }
        if !self.resubmitted_after.is_empty() {
            let causes = self.resubmitted_after.join(", ");
            write!(formatter, ", resubmitted after {causes}")?;
        }
        Ok(())
    }
}
