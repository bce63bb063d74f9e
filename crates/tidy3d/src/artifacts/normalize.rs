//! Turns a solver's file into a sealed artifact. A failure leaves no partial artifact.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_jail::JailedPath;
use simgate_report::{Picture, record};
use simgate_text::listed;
use simgate_verifier::{Engine, FileRole, Finding, Quantity, Record, Run, Verdict, sha256_of_file};

use super::artifact::{RESULT_FILE, SETUP_FILE};
use super::columns::TABLE_FILE;
use super::judge::{DEFAULT_SHUTOFF, LOG_FILE, judge};
use super::metadata::{self, Metadata, Source};
use super::{picture, quoting, subject, table, touchstone};
use crate::dataset::{ResultFile, log};
use crate::hdf5::{self, Container};
use crate::quantities::{self, Evidence, InputWave, PowerBalance, RunCheck};
use crate::simulation::{Simulation, Validation};

pub(super) const LIST_TITLE: &str = "Tidy3D artifacts";
/// Artifacts are built here and moved out when they are sealed.
const STAGING_FOLDER: &str = "_incoming";
/// A staging entry of this age was left by a server that was killed, and is removed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);
/// The maximum number of monitors, and of quantities, in a reply.
const MAX_IN_REPLY: usize = 12;
const MAX_LISTED_FLAGS: usize = 3;
/// The endings that a file's name loses in an id, from the last to the first.
const EXTENSIONS: [&str; 3] = [".gz", ".hdf5", ".h5"];

/// Where a result file came from.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Workspace,
    Task {
        id: &'a str,
        /// True if the service reports divergence, which counts even if the file does not.
        diverged: bool,
    },
}

/// An artifact that is sealed, and not yet moved out of the staging folder.
struct Sealed {
    metadata: Metadata,
    record: Record,
    pictures: Vec<Picture>,
    /// `None` for the result of a mode solver.
    simulation: Option<Simulation>,
}

/// A new artifact and its judgement.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Normalized {
    pub artifact_id: String,
    pub verdict: Verdict,
    pub checks: Vec<Finding>,
    pub notice: &'static str,
    /// The first main quantities, at each monitor's middle frequency.
    pub provisional: Vec<Quantity>,
    pub monitor_count: usize,
    /// The first monitors.
    monitors: Vec<MonitorSummary>,
    /// The folder of `metadata.json`, `observables.csv` and `record.json`.
    pub folder: String,
    /// The artifact's page, for a browser. Null if it could not be written.
    record_html: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct MonitorSummary {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    quantities: Vec<String>,
}

/// Makes an artifact under `artifacts` from a `.hdf5` or `.hdf5.gz` file, which stays where it is.
pub fn from_file(artifacts: &JailedPath, path: &JailedPath) -> Result<Normalized> {
    let handle = path.open()?;
    let unusable = || format!("cannot use `{path}`");
    let file = Container::open(handle)
        .and_then(|container| quantities::read_and_derive(&container))
        .with_context(unusable)?;
    let label = EXTENSIONS.iter().fold(path.name(), |name, extension| {
        name.strip_suffix(extension).unwrap_or(name)
    });
    build(artifacts, label, |run| {
        seal(run, &file, path, Origin::Workspace)
    })
}

/// Makes an artifact from a task's result file, gzipped or not, and keeps the file in it.
///
/// `diverged` is true if the service reports divergence, which counts even if the file does not.
pub fn from_download(
    artifacts: &JailedPath,
    task_id: &str,
    diverged: bool,
    stream: impl Read,
) -> Result<Normalized> {
    build(artifacts, task_id, |run| {
        let path = run.folder().child(RESULT_FILE)?;
        path.write_with(|file| hdf5::unpack(stream, file))?;
        let file = quantities::read_and_derive(&Container::open(path.open()?)?)?;
        seal(
            run,
            &file,
            &path,
            Origin::Task {
                id: task_id,
                diverged,
            },
        )
    })
}

/// Builds an artifact from a solver's file, and writes its page.
fn build(
    artifacts: &JailedPath,
    label: &str,
    fill: impl FnOnce(&Run) -> Result<Sealed>,
) -> Result<Normalized> {
    let (run, sealed) = staged(artifacts, label, fill)?;
    let subject = subject::of_run(&sealed.metadata, sealed.simulation.as_ref());
    // A failure to write the page is ignored: the artifact is complete, and an error would hide its
    // id from the caller.
    let page = record::publish(&run, label, LIST_TITLE, subject, sealed.pictures);
    let page = page.ok().map(|page| page.absolute().display().to_string());
    Ok(summarize(
        sealed.metadata,
        sealed.record,
        run.folder(),
        page,
    ))
}

/// Lets `fill` build an artifact in the staging folder, then moves it into `artifacts`.
pub(super) fn staged<T>(
    artifacts: &JailedPath,
    label: &str,
    fill: impl FnOnce(&Run) -> Result<T>,
) -> Result<(Run, T)> {
    abandoned(artifacts)?
        .iter()
        .try_for_each(JailedPath::remove)?;
    let run = Run::create(&artifacts.child(STAGING_FOLDER)?, label)?;
    let outcome = fill(&run).and_then(|sealed| {
        let folder = artifacts.child(run.id())?;
        run.folder().rename_to(&folder)?;
        Ok((Run::at(folder), sealed))
    });
    if outcome.is_err() {
        // The first error is the one that the caller can act on.
        let _ = run.folder().remove();
    }
    outcome
}

/// The unfinished artifacts that killed servers have left.
pub fn abandoned(artifacts: &JailedPath) -> Result<Vec<JailedPath>> {
    let mut entries = artifacts.child(STAGING_FOLDER)?.list()?;
    entries.retain(|entry| {
        entry
            .modified
            .elapsed()
            .is_ok_and(|age| age > ABANDONED_AFTER)
    });
    Ok(entries.into_iter().map(|entry| entry.path).collect())
}

impl Origin<'_> {
    fn source(self, path: &JailedPath, sha256: String) -> Source {
        match self {
            Self::Workspace => Source {
                task_id: None,
                relative_path: Some(path.relative()),
                sha256,
            },
            Self::Task { id, .. } => Source {
                task_id: Some(id.to_owned()),
                relative_path: None,
                sha256,
            },
        }
    }
}

/// Writes the artifact's files into `run`, judges the result and seals the run.
fn seal(run: &Run, file: &ResultFile, path: &JailedPath, origin: Origin<'_>) -> Result<Sealed> {
    let folder = run.folder();
    // The digest takes as long as all the rest, so it gets a thread of its own.
    let (contents, pictures, sha256) = std::thread::scope(|scope| {
        let digest = scope.spawn(|| sha256_of_file(path));
        let contents = folder
            .child(TABLE_FILE)
            .and_then(|table| table.write_with(|output| table::write(&file.monitors, output)));
        (contents, picture::overview(file), digest.join())
    });
    let mut contents = contents?;
    let sha256 = sha256.map_err(|_| anyhow!("cannot take the digest of `{path}`"))??;
    touchstone::write(&file.monitors, &mut contents.monitors, folder)?;
    folder.child(SETUP_FILE)?.write_json(&file.setup_json)?;
    if let Some(log) = &file.log {
        folder.child(LOG_FILE)?.write(log)?;
    }

    let simulation = file
        .is_time_domain()
        .then(|| Simulation::from_json(&file.setup_json.to_string()));
    let validation = simulation.as_ref().map(Simulation::validation);
    let summary = validation.and_then(|validation| validation.summary.as_ref());
    let computed_grid_shape = summary.map(|summary| summary.grid_shape.map(|cells| cells as u64));
    let input = InputWave::of(file)?;
    let balance = file
        .is_time_domain()
        .then(|| PowerBalance::of_file(file, input.as_ref()))
        .transpose()?;
    let metadata = Metadata {
        method_revision: quantities::METHOD_REVISION,
        source: origin.source(path, sha256.clone()),
        result_type: file.kind.to_string(),
        tidy3d_version: file
            .setup
            .version
            .as_ref()
            .map(|version| format!("{version:.40}")),
        grid_shape: file.grid_shape().or(computed_grid_shape),
        mode_cells_um: file
            .monitors
            .first()
            .and_then(|monitor| monitor.modes.cells),
        diverged: file.diverged || matches!(origin, Origin::Task { diverged: true, .. }),
        final_field_decay: file.log.as_deref().and_then(log::final_decay),
        shutoff: file
            .is_time_domain()
            .then(|| file.setup.shutoff.unwrap_or(DEFAULT_SHUTOFF)),
        normalization: file.is_time_domain().then(|| file.excitation.describe()),
        excess_power: balance.as_ref().and_then(|balance| balance.excess),
        rows: contents.rows,
        thinning: contents.thinning,
        monitors: contents.monitors,
    };
    metadata.write(&folder.child(metadata::FILE)?)?;
    let engine = Engine {
        name: "Tidy3D".to_owned(),
        version: metadata
            .tidy3d_version
            .clone()
            .unwrap_or_else(|| "unknown".to_owned()),
    };
    let role = |name: &str| match name {
        RESULT_FILE => FileRole::Digested(sha256.clone()),
        _ => FileRole::Evidence,
    };
    let evidence = Evidence {
        file,
        measured: contents.measured,
    };
    let balance = balance.map(|balance| balance.finding);
    let judgement = judge(&evidence, &metadata, balance, validation.map(setup_review))?;
    let input = input.as_ref().map(|input| input.monitor.as_str());
    let quoted = quoting::with_headlines_first(&file.monitors, contents.quoted, input);
    let record = run.seal_by_role(engine, judgement, quoted, role)?;
    Ok(Sealed {
        metadata,
        record,
        pictures,
        simulation,
    })
}

/// What validation would have said about the simulation that was run.
fn setup_review(validation: &Validation) -> Finding {
    const CHECK: RunCheck = RunCheck::SetupReview;
    let flags: Vec<String> = validation
        .review_flags
        .iter()
        .map(|flag| format!("{} ({:.200})", flag.check, flag.detail))
        .collect();
    if !flags.is_empty() {
        let detail = format!(
            "the simulation draws review flags: {}",
            listed(flags, MAX_LISTED_FLAGS)
        );
        Finding::warn(CHECK, detail)
            .with_fix("give the simulation to `validate_simulation` for the remedies")
    } else if let Some(error) = validation.errors.first() {
        let detail = format!("the simulation cannot be reviewed: {:.200}", error.message);
        Finding::skip(CHECK, detail)
    } else {
        Finding::pass(CHECK, "the simulation draws no review flag")
    }
}

fn summarize(
    metadata: Metadata,
    record: Record,
    folder: &JailedPath,
    record_html: Option<String>,
) -> Normalized {
    let (monitor_count, notice) = (metadata.monitors.len(), metadata.notice(record.verdict));
    let monitors = metadata
        .monitors
        .into_iter()
        .take(MAX_IN_REPLY)
        .map(|monitor| MonitorSummary {
            name: monitor.name,
            kind: monitor.kind,
            quantities: monitor
                .quantities
                .into_iter()
                .map(|quantity| quantity.name)
                .collect(),
        });
    Normalized {
        artifact_id: record.run_id,
        verdict: record.verdict,
        checks: record.judgement.checks().to_vec(),
        notice,
        provisional: record.quantities.into_iter().take(MAX_IN_REPLY).collect(),
        monitor_count,
        monitors: monitors.collect(),
        folder: folder.absolute().display().to_string(),
        record_html,
    }
}
