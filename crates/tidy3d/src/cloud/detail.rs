//! What the service says about a task, reduced to the fields that may be passed on.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// The service's many status words, grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    Draft,
    Queued,
    Running,
    Stopping,
    Succeeded,
    Diverged,
    Aborted,
    Failed,
    Unknown,
}

impl Stage {
    fn of(status: &str) -> Self {
        match status {
            "draft" | "created" | "validating" | "validate" => Self::Draft,
            _ if is_validated(status) => Self::Draft,
            "queued" | "queued_solver" | "preprocess" => Self::Queued,
            "running" | "preprocess_success" | "postprocess" | "run_success" => Self::Running,
            "aborting" => Self::Stopping,
            "success" | "visualize" | "completed" | "processed" | "postprocess_success" => {
                Self::Succeeded
            }
            "diverge" | "diverged" => Self::Diverged,
            "aborted" | "deleted" => Self::Aborted,
            "error" | "errored" | "validate_error" | "preprocess_error" | "run_error"
            | "postprocess_error" | "blocked" => Self::Failed,
            _ => Self::Unknown,
        }
    }

    pub(super) fn has_result(self) -> bool {
        matches!(self, Self::Succeeded | Self::Diverged)
    }

    pub(super) fn has_ended(self) -> bool {
        self.has_result() || matches!(self, Self::Aborted | Self::Failed)
    }

    /// True if a task can reach this stage only by being submitted.
    pub(super) fn proves_submission(self) -> bool {
        self.has_result() || matches!(self, Self::Queued | Self::Running)
    }
}

fn is_validated(status: &str) -> bool {
    matches!(status, "validate_success" | "validate_warn" | "warning")
}

/// The state of the service's cost estimate for a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pricing {
    Pending,
    Rejected,
    /// Pricing has finished. The value is the maximum cost in FlexCredits, if the service gave one.
    Done(Option<f64>),
}

impl Pricing {
    pub(super) fn flexcredits(self) -> Option<f64> {
        match self {
            Self::Done(flexcredits) => flexcredits,
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct TaskDetail {
    pub(super) name: Option<String>,
    pub(super) task_type: Option<String>,
    pub(super) status: String,
    pub(super) stage: Stage,
    pub(super) pricing: Pricing,
    pub(super) billed_flexcredits: Option<f64>,
    pub(super) solver_version: Option<String>,
}

impl TaskDetail {
    /// True if an abort could change nothing. A blocked task may yet be let through.
    pub(super) fn is_over(&self) -> bool {
        self.stage.has_ended() && self.status != "blocked"
    }

    /// `quote` makes the service's text safe to show.
    pub(super) fn read(reply: &Value, quote: impl Fn(&str) -> String) -> Self {
        let text = |name: &str| reply[name].as_str().map(&quote);
        // A price that is not known yet may read as 0.
        let price = |name: &str| reply[name].as_f64().filter(|price| *price > 0.0);
        let status = text("status").unwrap_or("unknown".to_owned());
        let pricing_status = text("metadataStatus").unwrap_or_default();
        let pricing = match Stage::of(&pricing_status) {
            Stage::Failed | Stage::Aborted => Pricing::Rejected,
            Stage::Running | Stage::Succeeded | Stage::Diverged => {
                Pricing::Done(price("estFlexUnit"))
            }
            _ if is_validated(&pricing_status) => Pricing::Done(price("estFlexUnit")),
            _ => Pricing::Pending,
        };
        let stage = Stage::of(&status);
        let charge_type = reply["taskBlockInfo"]["chargeType"]
            .as_str()
            .unwrap_or_default();
        let was_free = stage.has_ended() && charge_type.eq_ignore_ascii_case("free");
        Self {
            name: text("taskName"),
            task_type: text("taskType"),
            stage,
            status,
            pricing,
            billed_flexcredits: price("realFlexUnit").or(was_free.then_some(0.0)),
            solver_version: text("solverVersion"),
        }
    }
}
