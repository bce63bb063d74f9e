//! A small server that uses every part of the harness. The harness's tests run it.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_gate::{Effect, Modes, Policy};
use simgate_harness::{Call, NoArguments, NoCommands, Picture, Prompt, Server, Session, Tool};
use simgate_jail::JailedPath;
use simgate_jobs::{Job, JobState, Jobs, Limits, Scheduler, Worker};
use simgate_verifier::Finding;

fn main() -> ExitCode {
    simgate_harness::run::<Toy>()
}

struct Toy {
    workspace: JailedPath,
    jobs: Jobs,
}

impl Server for Toy {
    const NAME: &'static str = "toy";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    const ABOUT: &'static str = "An example server";
    const MODES: Option<Modes> = Some(Modes {
        variable: "TOY_MODE",
        names: &["full", "look"],
    });

    type Command = NoCommands;

    fn open(_mode: &'static str) -> Result<Self> {
        let workspace =
            JailedPath::root(std::env::var_os("TOY_WORKSPACE").unwrap_or_else(|| "toy".into()))?;
        let scheduler = Scheduler::read("TOY", |name| std::env::var(name).ok())?;
        Ok(Self {
            jobs: Jobs::new(workspace.child("jobs")?, scheduler)?,
            workspace,
        })
    }

    fn tools() -> Vec<Tool<Self>> {
        let reads = Policy::new(Effect::Reads);
        let spends = Policy::new(Effect::Spends)
            .behind_switch("TOY_ALLOW_SPENDING")
            .confirmed()
            .capped_by("max_credits");
        vec![
            Tool::new(
                "echo",
                "Returns its arguments.",
                reads,
                |_, _, arguments: Echo| Ok(arguments),
            ),
            Tool::new("crash", "Indexes past the end of a list.", reads, crash),
            Tool::picture("show", "Shows the signature of a PNG.", reads, show),
            Tool::new("buy", "Spends 2 credits.", spends, buy),
            Tool::new(
                "start",
                "Runs a shell script as a job.",
                Policy::new(Effect::Creates).only_in(&["full"]),
                start,
            ),
            Tool::new(
                "status",
                "Says where a job stands.",
                reads,
                |toy, _, JobId { id }| report(&toy.job(&id)?),
            ),
            Tool::new(
                "cancel",
                "Stops a job.",
                Policy::new(Effect::Destroys),
                cancel,
            ),
        ]
    }

    fn instructions(&self) -> String {
        "Call `echo`.".to_owned()
    }

    fn log_folder(&self) -> Result<JailedPath> {
        self.workspace.child("_logs")
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("TOY_WORKSPACE", self.workspace.to_string())]
    }

    fn doctor(&self) -> Vec<Finding> {
        if self.workspace.is_folder() {
            vec![Finding::pass("workspace", "it exists")]
        } else {
            vec![Finding::fail("workspace", "it is missing").with_fix("call any tool")]
        }
    }

    fn demo(session: &Session<Self>) -> Result<Value> {
        session.call("start", json!({ "id": "demo", "script": "echo hello" }))
    }

    fn command(command: NoCommands) -> Result<()> {
        match command {}
    }

    fn work(worker: &Worker) -> Result<Value> {
        worker.progress(0.5, "running the script");
        let output = simgate_jobs::command("sh")
            .args(["-c", &worker.task::<String>()?])
            .current_dir(worker.workspace()?.absolute())
            .output()?;
        if !output.status.success() {
            bail!("the script ended with {}", output.status);
        }
        Ok(String::from_utf8(output.stdout)?.into())
    }

    fn scheduler(&self) -> Option<&Scheduler> {
        Some(self.jobs.scheduler())
    }

    fn prompts(&self) -> Vec<Prompt> {
        vec![Prompt {
            name: "greet".into(),
            description: "A greeting".into(),
            text: "Say hello.".into(),
        }]
    }
}

impl Toy {
    fn job(&self, id: &str) -> Result<Job> {
        self.jobs
            .find(id)?
            .ok_or_else(|| anyhow::anyhow!("there is no such job: {id:?}"))
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Echo {
    /// Any text.
    text: Option<String>,
    /// A whole number.
    count: Option<u32>,
    /// Points in a plane.
    #[serde(default)]
    points: Vec<[f64; 2]>,
    /// A colour.
    colour: Option<Colour>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Colour {
    /// Like blood.
    Red,
    Green,
}

fn crash(_: &Toy, _: &Call<'_>, _: NoArguments) -> Result<Echo> {
    Ok(Vec::new().remove(0))
}

fn show(_: &Toy, _: &Call<'_>, _: NoArguments) -> Result<Picture> {
    Ok(Picture {
        png: b"\x89PNG".to_vec(),
        details: json!({ "shows": "nothing" }),
    })
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the policy's guards read these fields")]
struct Order {
    /// The most that this may cost.
    max_credits: f64,
    /// Whether the user agreed.
    confirm: bool,
}

#[derive(Serialize, JsonSchema)]
struct Receipt {
    credits: f64,
}

fn buy(_: &Toy, call: &Call<'_>, _: Order) -> Result<Receipt> {
    let permit = call.admission().permit(Some(2.0))?;
    call.require_consent("Spend 2 credits?")?;
    Ok(Receipt {
        credits: permit.amount(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Start {
    /// A name for the job.
    id: String,
    /// The script that `sh` runs.
    script: String,
    /// Scripts that run as jobs of their own. `script` runs when all have ended.
    #[serde(default)]
    parts: Vec<String>,
    /// Seconds to wait before answering (default 45).
    max_wait_s: Option<f64>,
    /// Seconds after which the job is stopped (default 600).
    time_limit_s: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct JobId {
    /// The job's name.
    id: String,
}

#[derive(Serialize, JsonSchema)]
struct Report {
    status: String,
    output: Option<String>,
    error: Option<String>,
    message: String,
    pid: Option<u32>,
}

fn start(toy: &Toy, call: &Call<'_>, start: Start) -> Result<Report> {
    let deadline = call.deadline(start.max_wait_s)?;
    let limits = Limits::time(Duration::from_secs(start.time_limit_s.unwrap_or(600))).with_cores(1);
    let job = if start.parts.is_empty() {
        toy.jobs.submit(&start.id, &start.script, limits)?
    } else {
        toy.jobs
            .submit_in_parts(&start.id, &start.parts, &start.script, limits)?
    };
    call.wait(&job, deadline)?;
    report(&job)
}

fn cancel(toy: &Toy, _: &Call<'_>, JobId { id }: JobId) -> Result<Report> {
    let job = toy.job(&id)?;
    job.cancel()?;
    report(&job)
}

fn report(job: &Job) -> Result<Report> {
    let status = job.status()?;
    let output = (status.state == JobState::Finished)
        .then(|| job.result())
        .transpose()?;
    Ok(Report {
        status: format!("{:?}", status.state).to_lowercase(),
        output,
        error: status.error,
        message: status.message,
        pid: status.pid,
    })
}
