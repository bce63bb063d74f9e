//! The command line that every server has.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{FromArgMatches, Subcommand};
use serde_json::json;
use simgate_jail::JailedPath;
use simgate_verifier::{Audit, Finding, Run, Verdict};

use crate::clean::Clean;
use crate::config::Config;
use crate::mcp;
use crate::server::{Server, Session};
use crate::terminal::print;
use crate::tool::Tool;

/// The subcommands of a server that has none of its own.
#[derive(Debug, Subcommand)]
pub enum NoCommands {}

#[derive(Subcommand)]
enum Command<Own: Subcommand> {
    /// Call one tool, wait until it is done and print its result as JSON
    Call {
        /// The tool's name
        tool: String,
        /// Its arguments as a JSON object, or `-` to read that from standard input
        #[arg(default_value = "{}", value_name = "JSON")]
        arguments: String,
    },
    /// Run the main job on a built-in example
    Demo,
    /// Show what is installed, what is missing and how to get it
    Doctor,
    /// Print this server's entry for an MCP client
    Config(Config),
    /// Print the tools as JSON, with the whole schemas of their results
    Tools,
    /// Show what caches, dumps and oversized replies take, or remove them
    Clean(Clean),
    /// Check a run's files against its record, and derive its verdict again, offline
    Audit {
        /// The run's folder, which holds `record.json`
        folder: PathBuf,
    },
    #[command(flatten)]
    Job(simgate_jobs::Subcommand),
    #[command(flatten)]
    Own(Own),
}

/// Runs the server or one of its subcommands. A server's `main` only calls this.
pub fn run<S: Server>() -> ExitCode {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(tracing::Level::WARN)
        .init();
    let matches = Command::<S::Command>::augment_subcommands(clap::Command::new(S::NAME))
        .version(S::VERSION)
        .about(S::ABOUT)
        .long_about(None)
        .after_help("With no command, it serves MCP on standard input and output.")
        .get_matches();
    let outcome = match matches.subcommand() {
        None => Session::<S>::open().and_then(mcp::serve),
        Some(_) => {
            execute::<S>(Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()))
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "{}: {error:#}", S::NAME);
            ExitCode::FAILURE
        }
    }
}

fn execute<S: Server>(command: Command<S::Command>) -> Result<()> {
    match command {
        Command::Call { tool, arguments } => call(&Session::<S>::open()?, &tool, arguments),
        Command::Demo => S::demo(&Session::open()?).map(|result| print(format_args!("{result:#}"))),
        Command::Doctor => doctor(&Session::<S>::open()?),
        Command::Config(config) => config.print(&Session::<S>::open()?),
        Command::Tools => Session::<S>::open().map(|session| {
            let tools = Vec::from_iter(session.tools().iter().map(Tool::definition));
            print(format_args!("{:#}", json!(tools)));
        }),
        Command::Clean(clean) => clean.run(&Session::<S>::open()?),
        Command::Audit { folder } => audit::<S>(&folder),
        Command::Job(command) => command.run(S::work),
        Command::Own(command) => S::command(command),
    }
}

fn call<S: Server>(session: &Session<S>, tool: &str, arguments: String) -> Result<()> {
    let text = if arguments == "-" {
        std::io::read_to_string(std::io::stdin())?
    } else {
        arguments
    };
    let outcome = serde_json::from_str(&text)
        .context(
            "the arguments are not JSON; check the shell's quoting, or pass `-` and pipe them in",
        )
        .and_then(|arguments| session.call(tool, arguments));
    match &outcome {
        Ok(result) => print(format_args!("{result:#}")),
        Err(error) => print(format_args!(
            "{:#}",
            json!({ "ok": false, "error": format!("{error:#}") })
        )),
    }
    outcome.map(drop)
}

fn doctor<S: Server>(session: &Session<S>) -> Result<()> {
    let mut findings = session.server().doctor();
    if let Some(scheduler) = session.server().scheduler() {
        findings.push(match scheduler.check() {
            Ok(found) => Finding::pass("scheduler", found),
            Err(error) => Finding::fail("scheduler", format!("{error:#}")),
        });
    }
    let secrets = session.secrets();
    for finding in &findings {
        let fix = finding
            .fix
            .as_ref()
            .map_or_else(String::new, |fix| format!("\n      {fix}"));
        let line = format!(
            "{:<5} {}: {}{fix}",
            finding.status.to_string(),
            finding.check,
            finding.detail
        );
        print(secrets.remove_from_text(&line));
    }
    ensure!(
        Verdict::of(&findings) != Verdict::Fail,
        "something is missing; see the lines marked `fail`"
    );
    Ok(())
}

fn audit<S: Server>(folder: &Path) -> Result<()> {
    let audit = Audit::of(&Run::at(JailedPath::root(folder)?), S::recheck)?;
    print(format_args!("{:#}", json!(audit)));
    ensure!(
        audit.intact,
        "the files do not match the record; see the checks that fail"
    );
    Ok(())
}
