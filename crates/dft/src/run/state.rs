//! A run's stored state, in `calculations/state.json`. Its result files are derived from it.

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Judgement, Run, Status, Verdict};

use super::{WorkflowRequest, migration};
use crate::cache::{CALCULATIONS_FOLDER, Parameters};
use crate::engine::EngineKind;
use crate::import::ImportedCalculation;
use crate::properties::bands::Bands;
use crate::properties::{self, RunData};

const FORMAT_VERSION: u32 = 2;
const MAX_STATE_BYTES: u64 = 256 << 20;
const WORKFLOW_COMPLETE: &str = "workflow_complete";
const CANNOT_CONTINUE_IMPORT: &str =
    "an imported run cannot be carried on; give its `structure.cif` as the `query` of a new run";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunState {
    pub(crate) query: String,
    /// Empty until an engine has started.
    pub(crate) engine_version: String,
    /// The files that were last published, by their paths in the run's folder. The next
    /// publication removes exactly these first.
    pub(super) published_files: Vec<String>,
    pub(crate) origin: Origin,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    Computed(Box<ComputedRun>),
    Imported(Box<ImportedCalculation>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ComputedRun {
    pub(crate) data: RunData,
    /// The task of the latest job.
    pub(crate) task: Option<Task>,
    pub(crate) activity: Activity,
    pub(crate) attempts: Vec<Attempt>,
    /// The batch that last started the run. The run's job updates that batch's table.
    pub(crate) batch_id: Option<String>,
    /// True once a tool other than a batch has computed on the run, perhaps with other settings.
    #[serde(default)]
    pub(crate) is_continued_by_hand: bool,
    /// Why the results of the latest job were dropped in favour of earlier, verified ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) discarded_attempt: Option<String>,
}

/// Work that runs as a background job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    Workflow(WorkflowRequest),
    Property { name: String, request: Value },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Activity {
    Idle,
    Running,
    Cancelled,
    Failed(String),
}

/// One try at a set of parameters.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Attempt {
    pub(crate) attempt: usize,
    #[serde(flatten)]
    pub(crate) parameters: Parameters,
    pub(crate) relax_converged: bool,
    pub(crate) params_converged: bool,
    pub(crate) recommended: Option<Parameters>,
    /// Why it was not enough, and what was changed for the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
}

impl RunState {
    pub(crate) fn new(query: &str, origin: Origin) -> Self {
        Self {
            query: query.to_owned(),
            engine_version: String::new(),
            published_files: Vec::new(),
            origin,
        }
    }

    /// True if `folder` is that of a run, even of one that has lost its state.
    pub(crate) fn is_run(folder: &JailedPath) -> bool {
        Run::is_id(folder.name()) || state_file(folder).is_ok_and(|file| file.is_file())
    }

    pub(crate) fn load(run: &Run) -> Result<Self> {
        let file = state_file(run.folder())?;
        ensure!(
            file.is_file() || !Run::is_id(run.id()),
            "`{}` has no `{CALCULATIONS_FOLDER}/state.json`: its structure is still being fetched, or that was interrupted, or the file was deleted",
            run.id()
        );
        ensure!(
            file.is_file(),
            "`{}` is not a run of this server; `list_runs` names them",
            run.id()
        );
        let mut stored: Value = file.read_stored(MAX_STATE_BYTES, FORMAT_VERSION)?;
        let damaged = || format!("`{file}` is not a run's state; restore it");
        if stored["format_version"] == 1 {
            stored = migration::from_version_1(stored).with_context(damaged)?;
        }
        serde_json::from_value(stored).with_context(damaged)
    }

    pub(crate) fn save(&self, run: &Run) -> Result<()> {
        state_file(run.folder())?.write_stored(FORMAT_VERSION, self)
    }

    /// The computed part of the state. An imported run has none, and gives an error.
    pub(crate) fn computed(&self) -> Result<&ComputedRun> {
        match &self.origin {
            Origin::Computed(computed) => Ok(computed),
            Origin::Imported(_) => bail!(CANNOT_CONTINUE_IMPORT),
        }
    }

    pub(crate) fn computed_mut(&mut self) -> Result<&mut ComputedRun> {
        match &mut self.origin {
            Origin::Computed(computed) => Ok(computed),
            Origin::Imported(_) => bail!(CANNOT_CONTINUE_IMPORT),
        }
    }

    pub(crate) fn activity(&self) -> &Activity {
        match &self.origin {
            Origin::Computed(computed) => &computed.activity,
            Origin::Imported(_) => &Activity::Idle,
        }
    }

    pub(crate) fn is_running(&self) -> bool {
        *self.activity() == Activity::Running
    }

    pub(super) fn engine(&self) -> EngineKind {
        match &self.origin {
            Origin::Computed(computed) => computed.data.engine,
            Origin::Imported(imported) => imported.engine,
        }
    }

    pub(super) fn formula(&self) -> String {
        match &self.origin {
            Origin::Computed(computed) => computed.data.structure().formula(),
            Origin::Imported(imported) => imported.formula(),
        }
    }

    pub(super) fn ran_workflow(&self) -> bool {
        self.computed()
            .is_ok_and(|computed| matches!(computed.task, Some(Task::Workflow(_))))
    }

    /// True once a convergence check, a workflow or a verification has been asked for.
    pub(super) fn is_verified(&self) -> bool {
        match &self.origin {
            Origin::Computed(computed) => {
                let data = &computed.data;
                self.ran_workflow()
                    || data.gap_tolerance_ev.is_some()
                    || data
                        .properties()
                        .any(|property| property.convergence_check().is_some())
            }
            Origin::Imported(_) => true,
        }
    }

    /// True if the run has been verified, and its latest job neither runs nor was stopped short of
    /// a result.
    pub(super) fn has_verdict(&self) -> bool {
        let has_bands = (self.computed()).is_ok_and(|run| run.data.get::<Bands>().is_some());
        self.is_verified()
            && match self.activity() {
                Activity::Running => false,
                Activity::Cancelled => has_bands,
                Activity::Idle | Activity::Failed(_) => true,
            }
    }

    /// The quantities that this release would not seal as final, whatever an earlier one did.
    pub(crate) fn unchecked_quantities(&self) -> Result<Vec<String>> {
        let Origin::Computed(computed) = &self.origin else {
            return Ok(Vec::new());
        };
        let judgement = self.judge(None);
        let never_ran = |check: &String| {
            let mut findings = judgement.checks().iter();
            findings.all(|finding| finding.check != *check || finding.status == Status::Skip)
        };
        let mut names = Vec::new();
        for property in computed.data.properties() {
            for quantity in property.quantities(&computed.data)? {
                if quantity.gate.is_empty() || quantity.gate.checks().iter().any(never_ran) {
                    names.push(quantity.name.to_owned());
                }
            }
        }
        Ok(names)
    }

    /// Judges the run by the rules of this release.
    pub(super) fn judge(&self, evidence: Option<Finding>) -> Judgement {
        match &self.origin {
            Origin::Computed(computed) => {
                let judgement = properties::judge(&computed.data, evidence);
                let mut findings = judgement.checks().to_vec();
                // Without this, the steps before the error could leave a passing verdict.
                if let Activity::Failed(error) = &computed.activity
                    && self.ran_workflow()
                    && computed.data.get::<Bands>().is_none()
                    && judgement.verdict() != Verdict::Fail
                {
                    findings.push(Finding::fail(WORKFLOW_COMPLETE, error));
                }
                Judgement::new(
                    findings,
                    judgement.rules().clone().including([WORKFLOW_COMPLETE]),
                )
            }
            Origin::Imported(imported) => imported.judge(evidence),
        }
    }
}

impl Origin {
    /// A run for which nothing has been computed yet.
    pub(crate) fn fetched(data: RunData) -> Self {
        Self::Computed(Box::new(ComputedRun {
            data,
            task: None,
            activity: Activity::Idle,
            attempts: Vec::new(),
            batch_id: None,
            is_continued_by_hand: false,
            discarded_attempt: None,
        }))
    }
}

impl ComputedRun {
    /// A new attempt, with nothing converged yet.
    pub(crate) fn next_attempt(&self, parameters: Parameters) -> Attempt {
        Attempt {
            attempt: self.attempts.len() + 1,
            parameters,
            relax_converged: false,
            params_converged: false,
            recommended: None,
            note: None,
            error: None,
        }
    }
}

pub(crate) fn state_file(run_folder: &JailedPath) -> Result<JailedPath> {
    run_folder.child(CALCULATIONS_FOLDER)?.child("state.json")
}
