//! What a tool can do with the caller while it runs.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use simgate_gate::Admission;
use simgate_jobs::{Job, JobStatus};

/// Under the 60 s after which the least patient clients give up.
const DEFAULT_WAIT_S: f64 = 45.0;
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// The other end of a call: an MCP client or a terminal.
pub(crate) trait Caller {
    fn progress(&self, fraction: f64, message: &str);
    /// Whether nobody wants the answer any more.
    fn has_left(&self) -> bool;
    /// Whether the caller waits for a job however long it takes.
    fn is_patient(&self) -> bool;
    fn ask(&self, question: &str) -> Answer;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Yes,
    No,
    /// The client has no way to reach the human.
    CannotAsk,
    /// The client will ask, and repeat the call with the answer.
    Later,
}

/// A call that has passed the gate.
pub struct Call<'a> {
    caller: &'a dyn Caller,
    admission: Admission,
}

impl<'a> Call<'a> {
    pub(crate) fn new(caller: &'a dyn Caller, admission: Admission) -> Self {
        Self { caller, admission }
    }

    /// The source of a permit to spend.
    pub fn admission(&self) -> &Admission {
        &self.admission
    }

    /// Tells the caller how far the work is, from 0 to 1.
    pub fn progress(&self, fraction: f64, message: &str) {
        self.caller.progress(fraction, message);
    }

    /// Whether the client has cancelled the call or gone away.
    pub fn is_cancelled(&self) -> bool {
        self.caller.has_left()
    }

    /// Checks a `max_wait_s` argument. Call it before starting the job, so that a refusal starts nothing.
    pub fn max_wait(&self, max_wait_s: Option<f64>) -> Result<Duration> {
        let seconds = max_wait_s.unwrap_or(DEFAULT_WAIT_S);
        ensure!(
            seconds >= 0.0,
            "`max_wait_s` must be 0 or more seconds, but it is: {seconds}"
        );
        let endless = self.caller.is_patient();
        Ok(Duration::try_from_secs_f64(seconds)
            .ok()
            .filter(|_| !endless)
            .unwrap_or(Duration::MAX))
    }

    /// Passes the job's progress on until it ends, `max_wait` is over or the caller leaves.
    /// The job goes on in any case.
    pub fn wait(&self, job: &Job, max_wait: Duration) -> Result<JobStatus> {
        self.wait_until(max_wait, || {
            let status = job.status()?;
            let unfinished =
                (!status.state.has_ended()).then_some((status.progress, status.message));
            Ok(unfinished)
        })?;
        job.status()
    }

    /// Like [`Self::wait`], for work whose `progress` is a fraction and a message until it has ended.
    pub fn wait_until(
        &self,
        max_wait: Duration,
        mut progress: impl FnMut() -> Result<Option<(f64, String)>>,
    ) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < max_wait && !self.is_cancelled() {
            let asked = Instant::now();
            let Some((fraction, message)) = progress()? else {
                break;
            };
            self.progress(fraction, &message);
            // Asking costs a shared file system something, so long or large work is asked less often.
            let pause = (started.elapsed() / 200).max(4 * asked.elapsed());
            let pause = pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            std::thread::sleep(pause.min(max_wait.saturating_sub(started.elapsed())));
        }
        Ok(())
    }

    /// Puts a yes-or-no question to the human, where the client can, and fails unless they agree.
    ///
    /// A stateless client answers by repeating the call. So pass the error on, change nothing
    /// before asking, and word the same situation the same way: an answer counts for one question.
    pub fn ask_human(&self, question: &str) -> Result<()> {
        match self.caller.ask(question) {
            Answer::Yes | Answer::CannotAsk => Ok(()),
            Answer::No => bail!(
                "the user did not agree, so nothing was done; do not try again unless they ask"
            ),
            Answer::Later => bail!("waiting for the user's answer to: {question}"),
        }
    }
}
