//! Making a draft of a valid simulation. A draft costs nothing.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_verifier::Finding;

use super::Cloud;
use super::records::TaskRecord;
use super::service::Service;
use crate::simulation::Simulation;

const MAX_NAME_CHARACTERS: usize = 100;

/// A draft on the service, or its upload's progress.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Upload {
    /// Null while the upload is running.
    pub(crate) task_id: Option<String>,
    task_name: String,
    /// `draft`: nothing runs until `start_simulation`. Or `running`: repeat the call to keep waiting.
    status: &'static str,
    /// The digest from `validate_simulation`.
    digest: String,
    review_flags: Vec<Finding>,
    not_checked: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    next_step: &'static str,
}

impl Upload {
    /// The answer while `simulation` is on its way. Fails if the name is not usable.
    pub fn running(simulation: &Simulation, task_name: &str) -> Result<Self> {
        let task_name = task_name.trim();
        ensure!(
            (1..=MAX_NAME_CHARACTERS).contains(&task_name.chars().count())
                && !task_name.contains(char::is_control),
            "`task_name` must be one line of 1 to {MAX_NAME_CHARACTERS} characters"
        );
        let validation = simulation.validation();
        Ok(Self {
            task_id: None,
            task_name: task_name.to_owned(),
            status: "running",
            digest: validation.digest.clone(),
            review_flags: validation.review_flags.clone(),
            not_checked: validation.not_checked.clone(),
            warnings: Vec::new(),
            next_step: "the upload goes on; repeat this call with the same arguments, which makes no second draft",
        })
    }

    /// A text that is the same for every repeat of this upload.
    pub fn identity(&self) -> String {
        format!("{} {}", self.digest, self.task_name)
    }
}

impl Cloud {
    /// Uploads a draft. Nothing is sent unless the name and the simulation are valid.
    pub fn upload(&self, simulation: &Simulation, task_name: &str) -> Result<Upload> {
        let upload = Upload::running(simulation, task_name)?;
        let task_name = &upload.task_name;
        let packed = simulation.packed()?;
        let validation = simulation.validation();

        let service = Service::new()?;
        let task = service.create_task(task_name)?;
        ensure!(
            !self.records.contains(&task)?,
            "the Tidy3D service gave the id of an earlier task, `{task}`, so nothing was uploaded; try again"
        );
        let flags = validation.review_flags.iter();
        let record = TaskRecord {
            task_id: task.to_string(),
            task_name: task_name.to_owned(),
            digest: validation.digest.clone(),
            endpoint: service.endpoint().to_owned(),
            uploaded_at: jiff::Timestamp::now(),
            review_flags: flags.clone().map(|flag| flag.check.clone()).collect(),
            review_details: flags.map(|flag| flag.detail.clone()).collect(),
        };
        service
            .file(&task, "simulation.hdf5.gz")
            .and_then(|file| file.put_gzip(packed))
            .and_then(|()| self.records.add(&task, &record))
            .with_context(|| {
                format!("the upload failed and left the draft `{task}`, which costs nothing and cannot be started here")
            })?;
        Ok(Upload {
            task_id: Some(record.task_id),
            status: "draft",
            warnings: service.warnings(),
            next_step: "call `estimate_task_cost`, and tell the user the cost and any review flags",
            ..upload
        })
    }
}
