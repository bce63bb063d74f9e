//! The command line that every server has.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{FromArgMatches, Subcommand};
use serde_json::{Map, Value, json};
use simgate_jobs::Scheduler;
use simgate_verifier::{Finding, Verdict};

use crate::{Server, Session, mcp, print};

/// For a server with no subcommands of its own.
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
    /// Print the `mcpServers` entry for an MCP client
    Config,
    #[command(flatten)]
    Job(simgate_jobs::Subcommand),
    #[command(flatten)]
    Own(Own),
}

/// The whole of a server's `main`.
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
        Command::Config => config(Session::<S>::open()?.server()),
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
    findings.extend(session.server().scheduler().map(|it| match it.check() {
        Ok(found) => Finding::pass("scheduler", found),
        Err(error) => Finding::fail("scheduler", format!("{error:#}")),
    }));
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

fn config<S: Server>(server: &S) -> Result<()> {
    let program = std::env::current_exe().context("cannot find the server's own program")?;
    let variables: Map<String, Value> = server
        .variables()
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .chain(
            server
                .scheduler()
                .map_or(&[][..], Scheduler::variables)
                .to_vec(),
        )
        .map(|(name, value)| (name, value.into()))
        .collect();
    let entry = json!({ "command": program.to_string_lossy(), "args": [], "env": variables });
    print(format_args!(
        "{:#}",
        json!({ "mcpServers": { S::CONFIG_KEY: entry } })
    ));
    Ok(())
}
