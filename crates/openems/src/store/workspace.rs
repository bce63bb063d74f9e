//! The folder that holds every project, and the choice of the active one.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_antenna::scene::Method;
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

use super::project::{self, Project};
use crate::check::ProjectCheck;

const ACTIVE_FILE: &str = "_active_project.json";
const FORMAT_VERSION: u32 = 1;
const MAX_ACTIVE_FILE_BYTES: u64 = 4096;
const MAX_NAME_LENGTH: usize = 80;
const MAX_LISTED_FILES: usize = 400;
pub(crate) const JOBS_FOLDER: &str = "_jobs";
pub(crate) const RUN_STATE_FILE: &str = "_run_state.json";
const LOGS_FOLDER: &str = "_logs";
const TEMPLATES_FOLDER: &str = "_plantillas";
const RESERVED_NAMES: [&str; 5] = [
    ACTIVE_FILE,
    JOBS_FOLDER,
    RUN_STATE_FILE,
    LOGS_FOLDER,
    TEMPLATES_FOLDER,
];
/// Windows gives these names to devices, whatever extension follows.
const DEVICE_NAMES: &str = "con prn aux nul com1 com2 com3 com4 com5 com6 com7 com8 com9 \
    lpt1 lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9";

/// The projects under one root.
#[derive(Debug)]
pub struct Workspace {
    root: JailedPath,
    /// With isolation on, only projects whose names begin with this prefix are visible.
    participant_prefix: Option<String>,
    prefers_scripts: bool,
    /// The method that new projects start with.
    method: Method,
    /// The project that this server activated. Until it activates one it reads the stored choice,
    /// so a restart keeps the project, and a second server cannot switch it mid-conversation.
    active: Mutex<Option<ActiveProject>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ActiveProject {
    project: Option<String>,
}

/// Files of a workspace, without raw engine data.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FileListing {
    files: Vec<ListedFile>,
    /// Matching files left out.
    omitted: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
struct ListedFile {
    path: String,
    bytes: u64,
}

impl Workspace {
    /// With `isolate`, only that participant's projects and the templates can be seen.
    pub fn new(root: JailedPath, isolate: Option<&str>) -> Self {
        let participant_prefix = isolate.map(|participant| format!("{participant}_"));
        Self {
            root,
            participant_prefix,
            prefers_scripts: false,
            method: Method::Fast,
            active: Mutex::new(None),
        }
    }

    /// Sets whether a project's script is its design even where it has a model too.
    #[must_use]
    pub fn preferring_scripts(self, prefers_scripts: bool) -> Self {
        Self {
            prefers_scripts,
            ..self
        }
    }

    /// The method that new projects start with.
    #[must_use]
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    pub fn root(&self) -> &JailedPath {
        &self.root
    }

    pub fn log_folder(&self) -> Result<JailedPath> {
        self.root.child(LOGS_FOLDER)
    }

    /// Where the projects are, for a report on the installation.
    pub fn describe(&self) -> Finding {
        let folder = self.root.absolute();
        Finding::info(
            ProjectCheck::Workspace,
            format!("projects are in `{}`", folder.display()),
        )
    }

    /// The names of all projects.
    pub fn projects(&self) -> Result<Vec<String>> {
        let projects = self
            .root
            .list()?
            .into_iter()
            .map(|entry| Project::new(entry.path));
        let names = projects
            .filter(Project::exists)
            .map(|project| project.name().to_owned());
        Ok(names.filter(|name| self.is_visible(name)).collect())
    }

    /// The named project, or else the active one.
    pub fn project(&self, name: Option<&str>) -> Result<Project> {
        let name = name.filter(|name| !name.is_empty()).map(str::to_owned);
        let name = name.or_else(|| self.active()).context(
            "no project is active; pass `project`, or open one with `oems_open_project`",
        )?;
        let project = self.locate(&name)?;
        ensure!(
            project.exists(),
            "there is no project `{name}` with a `model.json` or `simulate.py`; the workspace \
             has: [{:.400}]",
            self.projects()?.join(", ")
        );
        Ok(project)
    }

    /// The project that holds a file: the named project, or else the one whose name begins the
    /// file's path (as in the original Python server), or else the active project.
    pub fn project_of_file(&self, name: Option<&str>, file_name: &str) -> Result<Project> {
        if name.is_none()
            && let Some((folder, _)) = file_name.split_once(['/', '\\'])
            && let Ok(owner) = self.project(Some(folder))
        {
            return Ok(owner);
        }
        self.project(name)
    }

    /// Makes an existing project the active one, unless its model cannot be read.
    pub fn open(&self, name: &str) -> Result<Project> {
        ensure!(
            !name.is_empty(),
            "`name` is empty; `oems_status` lists the projects"
        );
        let project = self.project(Some(name))?;
        if !project.is_scripted() {
            project.model()?;
        }
        self.activate(Some(&project))?;
        Ok(project)
    }

    /// Makes a project, empty or with a copy of another's model, and makes it the active one.
    pub fn create(&self, name: &str, source: Option<&Project>) -> Result<Project> {
        let project = self.locate(name)?;
        project.create(source, self.method)?;
        self.activate(Some(&project))?;
        Ok(project)
    }

    pub fn active(&self) -> Option<String> {
        let chosen = self
            .active
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let stored = || {
            self.root
                .child(ACTIVE_FILE)
                .ok()?
                .read_stored(MAX_ACTIVE_FILE_BYTES, FORMAT_VERSION)
                .ok()
        };
        chosen
            .or_else(stored)?
            .project
            .filter(|name| self.is_visible(name))
    }

    pub fn activate(&self, project: Option<&Project>) -> Result<()> {
        let project = project.map(|project| project.name().to_owned());
        let active = ActiveProject { project };
        let mut chosen = self.active.lock().unwrap_or_else(PoisonError::into_inner);
        self.root
            .child(ACTIVE_FILE)?
            .write_stored(FORMAT_VERSION, &active)?;
        *chosen = Some(active);
        Ok(())
    }

    /// The files whose names end in `extension`, in one project or in all.
    pub fn files(&self, project: Option<&Project>, extension: &str) -> Result<FileListing> {
        let ending = extension.trim().trim_start_matches('*').to_lowercase();
        let mut files = Vec::new();
        let mut folders = vec![project.map_or(&self.root, Project::folder).clone()];
        while let Some(folder) = folders.pop() {
            for entry in folder.list()? {
                let name = entry.path.name();
                let is_in_project = folder.parent().as_ref() == Some(&self.root);
                let is_run_data =
                    is_in_project && matches!(name, project::RAW_FOLDER | project::RUNS_FOLDER);
                let is_hidden =
                    folder == self.root && name != TEMPLATES_FOLDER && !self.is_visible(name);
                if name.starts_with('.') || name == JOBS_FOLDER || is_run_data || is_hidden {
                    continue;
                }
                if entry.is_folder {
                    folders.push(entry.path);
                } else if name.to_lowercase().ends_with(&ending) {
                    files.push(ListedFile {
                        path: entry.path.relative(),
                        bytes: entry.bytes,
                    });
                }
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let omitted = files.len().saturating_sub(MAX_LISTED_FILES);
        files.truncate(MAX_LISTED_FILES);
        Ok(FileListing { files, omitted })
    }

    /// The content of a file that the user supplied.
    pub fn read_input(&self, project: &Project, path: &str) -> Result<Vec<u8>> {
        self.input(project, path)?.read(super::MAX_FILE_BYTES)
    }

    /// Finds a file that the user supplied, in the project's folder or else in the workspace.
    pub(crate) fn input(&self, project: &Project, path: &str) -> Result<JailedPath> {
        self.find_input(project, path, JailedPath::is_file)
    }

    pub(crate) fn input_or_folder(&self, project: &Project, path: &str) -> Result<JailedPath> {
        self.find_input(project, path, |place| place.is_file() || place.is_folder())
    }

    fn find_input(
        &self,
        project: &Project,
        path: &str,
        exists: fn(&JailedPath) -> bool,
    ) -> Result<JailedPath> {
        let shared = self.root.join(path)?;
        let is_shared_visible = shared
            .relative()
            .split('/')
            .next()
            .is_some_and(|top| self.is_visible(top));
        let places = [
            Some(project.folder().join(path)?),
            is_shared_visible.then_some(shared),
        ];
        places.into_iter().flatten().find(exists).with_context(|| {
            let folder = project.folder().absolute();
            format!(
                "there is no file {path:?}; copy it into `{}`",
                folder.display()
            )
        })
    }

    fn is_visible(&self, name: &str) -> bool {
        self.participant_prefix
            .as_ref()
            .is_none_or(|prefix| name.starts_with(prefix))
    }

    /// The one place where a caller's name becomes a project's folder.
    fn locate(&self, name: &str) -> Result<Project> {
        ensure!(
            (1..=MAX_NAME_LENGTH).contains(&name.len())
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
                && !name.starts_with('.')
                && !name.ends_with('.'),
            "a project's name has 1 to {MAX_NAME_LENGTH} of `A-Z a-z 0-9 _ . -`, with no dot at \
             either end: {:?}",
            format!("{name:.100}")
        );
        let lower = name.to_ascii_lowercase();
        let stem = lower.split('.').next().unwrap_or_default();
        ensure!(
            !RESERVED_NAMES.contains(&lower.as_str())
                && !DEVICE_NAMES.split(' ').any(|device| device == stem),
            "this name is reserved; choose another: `{name}`"
        );
        ensure!(
            self.is_visible(name),
            "only projects whose names begin with `{}` can be used here: `{name}`",
            self.participant_prefix.as_deref().unwrap_or_default()
        );
        let mut project = Project::new(self.root.child(name)?);
        project.prefers_script = self.prefers_scripts;
        Ok(project)
    }
}
