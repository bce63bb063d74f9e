//! What `study.json` holds, and the study's folder.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use simgate_jail::{JailedPath, Lock};

use crate::artifacts::Drive;
use crate::cloud::Group;
use crate::simulation::{Depth, Simulation};

const FOLDER: &str = "_studies";
const FILE: &str = "study.json";
const FORMAT_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 16 << 20;
pub(super) const ID_PREFIX: &str = "study-";

#[derive(Serialize, Deserialize)]
pub(super) struct Study {
    pub(super) id: String,
    pub(super) name: String,
    /// The names of the swept parameters.
    pub(super) parameters: Vec<String>,
    pub(super) tasks: Vec<Task>,
    /// The id of the last result, and the artifacts that it was made from.
    pub(super) result: Option<(String, Vec<Option<String>>)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Task {
    /// What tells this task from the others, in words.
    pub(super) label: String,
    /// One for each of the study's parameters.
    pub(super) values: Vec<f64>,
    pub(super) drive: Option<Drive>,
    pub(super) digest: String,
    pub(super) task_id: Option<String>,
    /// The earlier tasks of this simulation, which ended without a result.
    pub(super) replaced_ids: Vec<String>,
    pub(super) artifact_id: Option<String>,
}

/// A study's folder, which no other call or server changes while this exists.
pub(super) struct Folder {
    path: JailedPath,
    _lock: Lock,
}

pub fn is_study_id(id: &str) -> bool {
    id.trim().starts_with(ID_PREFIX)
}

impl Folder {
    pub(super) fn create(private: &JailedPath, id: &str) -> Result<Self> {
        let path = private.child(FOLDER)?.child(id)?;
        Ok(Self {
            _lock: path.child("study.lock")?.lock()?,
            path,
        })
    }

    /// Fails at once if another call is working on the study.
    pub(super) fn open(private: &JailedPath, id: &str) -> Result<(Self, Study)> {
        let path = private.child(FOLDER)?.child(id.trim())?;
        ensure!(
            path.child(FILE)?.is_file(),
            "there is no such `study_id`; use the one that `plan_study` gave: {id:.60?}"
        );
        ensure!(
            !path.child("study.lock")?.is_locked()?,
            "another call is working on this study; wait for it, or repeat it, and then call again"
        );
        let folder = Self::create(private, id.trim())?;
        let study = folder.read()?;
        Ok((folder, study))
    }

    pub(super) fn has_study(&self) -> Result<bool> {
        Ok(self.path.child(FILE)?.is_file())
    }

    pub(super) fn read(&self) -> Result<Study> {
        self.path
            .child(FILE)?
            .read_stored(MAX_FILE_BYTES, FORMAT_VERSION)
    }

    pub(super) fn write(&self, study: &Study) -> Result<()> {
        self.path.child(FILE)?.write_stored(FORMAT_VERSION, study)
    }

    pub(super) fn add_simulation(&self, position: usize, simulation: &Simulation) -> Result<()> {
        self.simulation_file(position)?
            .write(simulation.file_content())
    }

    pub(super) fn simulation(&self, position: usize, task: &Task) -> Result<Simulation> {
        let file = self.simulation_file(position)?;
        let simulation = Simulation::from_file(&file, Depth::Review)?;
        ensure!(
            simulation.validation().digest == task.digest,
            "`{file}` was changed after the study was planned; call `plan_study` again"
        );
        Ok(simulation)
    }

    /// The file is JSON or HDF5, which its content tells.
    fn simulation_file(&self, position: usize) -> Result<JailedPath> {
        self.path.child(&format!("simulation_{}", position + 1))
    }
}

impl Study {
    /// The tasks that have been uploaded.
    pub(super) fn group(&self) -> Group<'_> {
        Group {
            id: &self.id,
            name: &self.name,
            task_ids: self
                .tasks
                .iter()
                .filter_map(|it| it.task_id.as_deref())
                .collect(),
            replaced_ids: self
                .tasks
                .iter()
                .flat_map(|it| &it.replaced_ids)
                .map(String::as_str)
                .collect(),
        }
    }
}
