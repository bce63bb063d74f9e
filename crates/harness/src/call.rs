//! A running tool call: its progress, its waiting, and its questions to the user.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use simgate_gate::Admission;
use simgate_jobs::{Job, JobStatus};

/// The default is under the 60 s after which some clients give up on a call.
const DEFAULT_WAIT_S: f64 = 45.0;
/// A year, which stands for no limit.
const LONGEST_WAIT_S: f64 = 365.0 * 24.0 * 3600.0;
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The pause between polls of a job is at least the time waited so far divided by this, and at
/// least this many times as long as a poll takes. Long or large work then loads a shared file
/// system less.
const WAITED_TIME_PER_PAUSE: u32 = 200;
const PAUSE_PER_POLLING_TIME: u32 = 4;

/// Whoever made the call: an MCP client or a terminal.
pub(crate) trait Caller {
    fn progress(&self, fraction: f64, message: &str);
    /// True if the caller has cancelled the call or disconnected.
    fn has_cancelled(&self) -> bool;
    /// When the call arrived, or `None` if the caller waits for a job however long it takes.
    fn waiting_since(&self) -> Option<Instant>;
    /// Lets the calls that were sent after this one begin.
    fn end_turn(&self);
    fn can_ask(&self) -> bool;
    fn ask(&self, question: &str) -> Answer;
}

/// The outcome of a yes-or-no question to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Yes,
    No,
    /// The caller has no way to ask the user.
    CannotAsk,
    /// The client will ask the user, and repeat the call with the answer.
    Later,
}

/// A call that has met its tool's policy.
pub struct Call<'a> {
    caller: &'a dyn Caller,
    admission: Admission,
}

impl<'a> Call<'a> {
    pub(crate) fn new(caller: &'a dyn Caller, admission: Admission) -> Self {
        Self { caller, admission }
    }

    /// The proof that the call met the policy, from which a tool gets a permit to spend.
    pub fn admission(&self) -> &Admission {
        &self.admission
    }

    /// Tells the caller the fraction of the work that is done, from 0 to 1.
    pub fn progress(&self, fraction: f64, message: &str) {
        self.caller.progress(fraction, message);
    }

    /// True if the client has cancelled the call or disconnected.
    pub fn is_cancelled(&self) -> bool {
        self.caller.has_cancelled()
    }

    /// Checks a `max_wait_s` argument, and returns when the answer is due. The time counts from the
    /// call's arrival. Call this before starting the job, so that a refused call starts nothing.
    pub fn deadline(&self, max_wait_s: Option<f64>) -> Result<Instant> {
        let seconds = max_wait_s.unwrap_or(DEFAULT_WAIT_S);
        ensure!(
            seconds >= 0.0,
            "`max_wait_s` must be 0 or more seconds, but it is: {seconds}"
        );
        let (since, seconds) = match self.caller.waiting_since() {
            Some(since) => (since, seconds.min(LONGEST_WAIT_S)),
            None => (Instant::now(), LONGEST_WAIT_S),
        };
        Ok(since + Duration::from_secs_f64(seconds))
    }

    /// Lets later calls begin. A tool calls this before slow work that no later call can disturb.
    pub fn end_turn(&self) {
        self.caller.end_turn();
    }

    /// Reports the job's progress until it ends, `deadline` passes or the call is cancelled. The
    /// job keeps running in any case, and later calls may begin.
    pub fn wait(&self, job: &Job, deadline: Instant) -> Result<JobStatus> {
        self.wait_until(deadline, || {
            let status = job.status()?;
            let unfinished =
                (!status.state.has_ended()).then_some((status.progress, status.message));
            Ok(unfinished)
        })?;
        job.status()
    }

    /// Like [`Self::wait`], for any work. `progress` returns a fraction and a message, or `None`
    /// once the work has ended.
    pub fn wait_until(
        &self,
        deadline: Instant,
        mut progress: impl FnMut() -> Result<Option<(f64, String)>>,
    ) -> Result<()> {
        self.end_turn();
        let started = Instant::now();
        while Instant::now() < deadline && !self.is_cancelled() {
            let poll_began = Instant::now();
            let Some((fraction, message)) = progress()? else {
                break;
            };
            self.progress(fraction, &message);
            let pause = (started.elapsed() / WAITED_TIME_PER_PAUSE)
                .max(PAUSE_PER_POLLING_TIME * poll_began.elapsed());
            let pause = pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            // Background work ends the pause as soon as it is done.
            std::thread::park_timeout(
                pause.min(deadline.saturating_duration_since(Instant::now())),
            );
        }
        Ok(())
    }

    /// True if [`Self::require_consent`] reaches the user.
    pub fn can_ask_user(&self) -> bool {
        self.caller.can_ask()
    }

    /// Asks the user a yes-or-no question, and fails unless they agree. If the client cannot ask,
    /// it succeeds, so a tool that spends must also check [`Self::can_ask_user`].
    ///
    /// A stateless client answers by repeating the whole call. A tool must therefore return this
    /// error, change nothing before it asks, and word the question the same way on the repeat.
    pub fn require_consent(&self, question: &str) -> Result<()> {
        match self.caller.ask(question) {
            Answer::Yes | Answer::CannotAsk => Ok(()),
            Answer::No => bail!(
                "the user did not agree, so nothing was done; do not try again unless they ask"
            ),
            Answer::Later => bail!("waiting for the user's answer to: {question}"),
        }
    }
}
