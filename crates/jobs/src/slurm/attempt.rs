//! One submission of a job to Slurm.
//!
//! The process that creates an attempt's folder is the one that submits it. Creating a folder is
//! atomic on network file systems too, so several login nodes need no lock between them.

use anyhow::Result;
use jiff::Timestamp;
use simgate_jail::JailedPath;

use super::{commands, state};
use crate::invocation;
use crate::slurm_settings::SlurmSettings;
use crate::status::SlurmJob;
use crate::store::{Dispatch, MAX_FILE_BYTES, Store};

const RECORD: &str = "slurm.json";
const SCRIPT: &str = "job.sh";
const OUTPUT: &str = "slurm.out";
const SHOWN_OUTPUT_LINES: usize = 3;
const SHOWN_OUTPUT_CHARACTERS: usize = 500;
/// How much of a job's id goes into its name in Slurm.
const MAX_ID_CHARACTERS: usize = 64;
/// Parts of the errors by which `sbatch` says that the controller did not answer.
const NO_ANSWER_ERRORS: [&str; 4] = [
    "timed out",
    "Unable to contact",
    "temporarily",
    "Zero Bytes",
];
/// Parts of the errors by which `sbatch` says that the user has too many jobs.
const OVER_LIMIT_ERRORS: [&str; 2] = ["MaxSubmitJob", "GrpSubmitJob"];

#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub(crate) number: u32,
    folder: JailedPath,
}

/// The outcome of handing a job to `sbatch`.
pub(crate) enum Submission {
    /// Slurm has the job, or another login node has claimed the attempt.
    Accepted,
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

    /// Submits attempt `number`. An error means that Slurm refused it and would do so again.
    pub(crate) fn submit(
        store: &Store,
        dispatch: &Dispatch,
        settings: &SlurmSettings,
        number: u32,
        resubmitted_after: Vec<String>,
    ) -> Result<Submission> {
        let folder = store.attempt(number)?;
        if !folder.claim_folder()? {
            return Ok(Submission::Accepted);
        }
        let attempt = Self { number, folder };
        let mut job = SlurmJob {
            state: state::PENDING.to_owned(),
            resubmitted_after,
            ..SlurmJob::default()
        };
        if !job.resubmitted_after.is_empty() {
            store.requeue()?;
            attempt.save(&job)?;
        }
        let error = match commands::submit(&mut attempt.sbatch(store, dispatch, settings)?) {
            Ok(id) => {
                job.job_id = Some(id.number);
                job.cluster = id.cluster;
                return attempt.save(&job).map(|()| Submission::Accepted);
            }
            Err(error) => error,
        };
        let message = error.to_string();
        let mentions = |parts: &[&str]| parts.iter().any(|part| message.contains(part));
        if mentions(&NO_ANSWER_ERRORS) {
            job.reason = Some(format!("Slurm does not answer: {error}"));
            return attempt.save(&job).map(|()| Submission::Uncertain);
        }
        let error = error.context(commands::refusal_advice(&dispatch.origin.prefix));
        if mentions(&OVER_LIMIT_ERRORS) {
            attempt.folder.remove()?;
            return Ok(Submission::OverLimit(error));
        }
        Err(error)
    }

    /// What was last recorded of this attempt, if anything.
    pub(crate) fn slurm_job(&self) -> Option<SlurmJob> {
        let file = self.folder.child(RECORD).ok()?;
        file.read_json(MAX_FILE_BYTES).ok()
    }

    pub(crate) fn save(&self, job: &SlurmJob) -> Result<()> {
        self.folder.child(RECORD)?.write_json(job)
    }

    /// The attempt's job name in Slurm. Unlike a job id, it is known before the submission and is
    /// never used again.
    pub(crate) fn name(&self, store: &Store, dispatch: &Dispatch) -> String {
        let is_plain =
            |character: &char| character.is_ascii_alphanumeric() || "-_".contains(*character);
        let id: String = store.folder.name().chars().filter(is_plain).collect();
        format!(
            "{id:.MAX_ID_CHARACTERS$}.{}.{}",
            dispatch.token, self.number
        )
    }

    /// A clause for an error message, which names the attempt's output file and quotes its end.
    pub(crate) fn output_advice(&self) -> String {
        let Ok(file) = self.folder.child(OUTPUT) else {
            return String::new();
        };
        let text = file.read_text(MAX_FILE_BYTES).unwrap_or_default();
        let lines: Vec<_> = text.trim().lines().collect();
        let last = lines[lines.len().saturating_sub(SHOWN_OUTPUT_LINES)..].join("; ");
        let advice = format!(
            "see `{}`: {last:.SHOWN_OUTPUT_CHARACTERS$}",
            file.absolute().display()
        );
        advice.trim_end_matches([':', ' ']).to_owned()
    }

    /// The seconds since this attempt was submitted, which is when its script was written.
    pub(crate) fn pending_s(&self, store: &Store) -> Result<f64> {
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
        settings: &SlurmSettings,
    ) -> Result<std::process::Command> {
        // `module` is a shell function that only a login shell is sure to have.
        let script = self.folder.child(SCRIPT)?;
        script.write(match &settings.module_lines {
            Some(lines) => format!("#!/bin/bash -l\nset -e\n{lines}\nexec \"$@\"\n"),
            None => "#!/bin/sh\nexec \"$@\"\n".to_owned(),
        })?;
        let request = store.request()?;
        let cores = request.cores;
        let resources = if !request.uses_mpi {
            format!("--nodes=1 --ntasks=1 --cpus-per-task={cores}")
        } else if settings.launcher.is_empty() {
            // Without a launcher the engine runs its own `mpirun`, which stays on one node.
            format!("--nodes=1 --ntasks={cores}")
        } else {
            format!("--ntasks={cores}")
        };
        // Slurm expands patterns such as `%j` in the whole path, the working folder included.
        let output = self.folder.child(OUTPUT)?.absolute();
        let output = output.to_string_lossy().replace('%', "%%");
        let mut sbatch = dispatch.origin.command("sbatch");
        sbatch
            .current_dir(self.folder.absolute())
            .args(resources.split(' '))
            .args(&settings.options)
            // The dispatcher resubmits, since Slurm's own requeueing has no limit.
            .args(["--parsable", "--no-requeue", "--export=ALL"])
            .arg(format!("--job-name={}", self.name(store, dispatch)))
            .arg(format!("--output={output}"))
            .arg(SCRIPT)
            .arg(&dispatch.origin.program)
            .args(invocation::arguments(
                invocation::SUPERVISE_ON_SLURM,
                &store.folder,
            ))
            .arg(self.number.to_string());
        Ok(sbatch)
    }
}
