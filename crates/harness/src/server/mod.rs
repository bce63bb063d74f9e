//! The trait that each server implements, and the session that runs its tools.

mod session;

use anyhow::{Result, bail};
use serde_json::{Map, Value};
use simgate_gate::Modes;
use simgate_jail::JailedPath;
use simgate_jobs::{Scheduler, Worker};
use simgate_variables::Variable;
use simgate_verifier::{Finding, Judgement, Rules, Run};

use crate::tool::Tool;
pub(crate) use session::Failure;
pub use session::Session;

/// The parts that differ from one server to another.
pub trait Server: Sized + Send + Sync + 'static {
    /// The name of the binary.
    const NAME: &'static str;
    const VERSION: &'static str;
    /// The one-line description in `--help`.
    const ABOUT: &'static str;
    /// The key of the server's entry in `mcpServers`.
    const CONFIG_KEY: &'static str = Self::NAME;
    const MODES: Option<Modes> = None;
    /// The server's own variables, from which `config` makes the client's entry.
    const VARIABLES: &'static [Variable] = &[];

    /// The server's own subcommands, or `NoCommands`.
    type Command: clap::Subcommand;

    /// Reads the operator's settings. It must be quick, so it probes no engine and writes nothing.
    fn open(mode: &'static str) -> Result<Self>;

    /// The tools of all modes, in the order in which they are listed.
    fn tools() -> Vec<Tool<Self>>;

    /// Advice for the model on how to use the tools. Clients cut it at 2 KB.
    fn instructions(&self) -> String;

    /// The folder of the call log.
    fn log_folder(&self) -> Result<JailedPath>;

    /// The variables that `config` always writes, with the values that hold. None may be a secret.
    fn variables(&self) -> Vec<(&'static str, String)>;

    /// What `clean` may remove. It must leave out what a running job uses.
    fn disposable(&self) -> Result<Vec<Disposable>> {
        Ok(Vec::new())
    }

    /// Checks what is installed. A failed finding makes `doctor` exit with an error.
    fn doctor(&self) -> Vec<Finding>;

    /// For `audit`: repeats, by the current rules, the checks that a sealed run's files allow.
    fn recheck(_run: &Run) -> Result<Judgement> {
        Ok(Judgement::new(Vec::new(), Rules::default()))
    }

    /// Runs the main job on a built-in example through [`Session::call`]. The result is printed.
    fn demo(session: &Session<Self>) -> Result<Value>;

    /// Runs one of the server's own subcommands.
    fn command(command: Self::Command) -> Result<()>;

    /// Does a job's work, in the worker process.
    fn work(_worker: &Worker) -> Result<Value> {
        bail!("`{}` has no background jobs", Self::NAME)
    }

    /// The scheduler that runs the server's jobs, which `doctor` checks and `config` writes out.
    fn scheduler(&self) -> Option<&Scheduler> {
        None
    }

    /// Secrets that are not in the environment, such as a key from a file. They are asked for after
    /// each call, and removed from its result and from the log.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }

    /// The `participant` field of the call log.
    fn participant(&self) -> &str {
        ""
    }

    /// The `project` field of the call log, for a call that has just been made with these
    /// arguments.
    fn project(&self, _arguments: &Map<String, Value>) -> Option<String> {
        None
    }

    /// The prompts that the user can pick in the client.
    fn prompts(&self) -> Vec<Prompt> {
        Vec::new()
    }
}

/// Files or folders of one kind, which hold neither evidence nor anything that a user wrote.
#[derive(Debug)]
pub struct Disposable {
    /// What they are, and what their removal costs.
    pub description: &'static str,
    pub paths: Vec<JailedPath>,
}

/// A fixed text that the user can insert into a conversation.
#[derive(Clone, Debug)]
pub struct Prompt {
    pub name: String,
    pub description: String,
    pub text: String,
}
