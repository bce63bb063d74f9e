//! The copy of a project in which a script runs.
//!
//! With a copy, a script cannot change the design or the sealed runs, a review leaves no files
//! behind, and the student can go on editing while the engine runs.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use simgate_jail::{Entry, JailedPath, Lock};
use simgate_verifier::Run;

use super::file::is_python;
use crate::store::Project;
use crate::store::project::MODEL_FILE;
use crate::store::results::is_result_file;

const WORK_FOLDER: &str = ".work";
const LOCK_FILE: &str = "in-use.lock";
const MAX_COPIED_BYTES: u64 = 256 << 20;
/// The folders of earlier runs' output, which are not copied.
const OUTPUT_FOLDERS: [&str; 3] = ["runs", "results", "sim"];

/// A temporary copy of a project. It is removed when dropped or, if the process was killed, when
/// the next copy is made.
pub(super) struct StagedProject {
    /// The only folder that the script may write to, apart from `cache`.
    pub(super) folder: JailedPath,
    /// The copy, inside `folder` and with the project's name.
    pub(super) project: JailedPath,
    pub(super) original: Project,
    /// A folder that is kept between scripts, for matplotlib's font cache.
    pub(super) cache: JailedPath,
    /// The stamp of each file before the script began, by its path in the project.
    stamps: HashMap<String, FileStamp>,
    in_use: Option<Lock>,
}

/// The size and modification time of a file, which show whether the script changed it.
#[derive(PartialEq)]
struct FileStamp {
    bytes: u64,
    modified: SystemTime,
}

impl FileStamp {
    fn of(file: &Entry) -> Self {
        Self {
            bytes: file.bytes,
            modified: file.modified,
        }
    }
}

impl StagedProject {
    pub(super) fn new(project: &Project) -> Result<Self> {
        let work = project.folder().child(WORK_FOLDER)?;
        // A lock shows that a stage is in use only on the machine that holds it.
        let stages = work.child("stages")?.child(&simgate_jobs::host_name())?;
        let mut stage = {
            let _lock = work.child("stages.lock")?.lock()?;
            for old in stages.list()? {
                if !old.path.child(LOCK_FILE)?.is_locked().unwrap_or(false) {
                    let _ = old.path.remove();
                }
            }
            let folder = Run::create(&stages, "script")?.folder().clone();
            Self {
                project: folder.child("copy")?.child(project.name())?,
                original: project.clone(),
                cache: work.child("cache")?,
                stamps: HashMap::new(),
                in_use: Some(folder.child(LOCK_FILE)?.lock()?),
                folder,
            }
        };
        let files = input_files(project.folder())?;
        ensure!(
            files.iter().map(|(_, file)| file.bytes).sum::<u64>() <= MAX_COPIED_BYTES,
            "a script runs on a copy of its project, which may hold {} MiB beside `sim`, `results` and `runs`; \
             move large files out of `{}`",
            MAX_COPIED_BYTES >> 20,
            project.name()
        );
        for (name, file) in files {
            file.path.copy_to(&stage.project.join(&name)?)?;
        }
        stage.cache.create_folder()?;
        stage.record_stamps()?;
        Ok(stage)
    }

    /// Copies in one of the folders that earlier runs wrote.
    pub(super) fn copy_in(&mut self, folder: &str) -> Result<()> {
        let target = self.project.join(folder)?;
        let files = self.original.folder().join(folder)?.list_files()?;
        for (name, file) in files {
            file.path.copy_to(&target.join(&name)?)?;
        }
        self.record_stamps()
    }

    /// The staged file or folder at a path that the script reported.
    pub(super) fn locate(&self, path: &Path) -> Option<JailedPath> {
        let path = path.canonicalize().ok()?;
        let stage = self.folder.absolute().canonicalize().ok()?;
        let relative = path.strip_prefix(stage).ok()?.to_str()?;
        self.folder.join(relative).ok()
    }

    /// Moves new and changed files into the real project, and returns their names, without those of
    /// raw data.
    ///
    /// Files of the design and the result files, which only the server writes, are not moved.
    pub(super) fn move_outputs_to_project(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (name, file) in self.project.list_files()? {
            let is_unchanged = self.stamps.get(&name) == Some(&FileStamp::of(&file));
            if is_unchanged || is_protected(&name, &file) {
                continue;
            }
            let target = self.original.folder().join(&name)?;
            if name.to_lowercase().starts_with("sim/") {
                file.path.rename_to(&target)?;
            } else {
                self.original.move_in_place(&file.path, &target)?;
                names.push(name);
            }
        }
        Ok(names)
    }

    fn record_stamps(&mut self) -> Result<()> {
        let files = self.project.list_files()?.into_iter();
        self.stamps = files
            .map(|(name, file)| (name, FileStamp::of(&file)))
            .collect();
        Ok(())
    }
}

impl Drop for StagedProject {
    fn drop(&mut self) {
        // Windows does not remove a folder that holds an open file.
        self.in_use = None;
        let _ = self.folder.remove();
    }
}

/// A project's files, without hidden files and the output folders.
pub(super) fn input_files(project: &JailedPath) -> Result<Vec<(String, Entry)>> {
    let mut files = Vec::new();
    for entry in project.list()? {
        let name = entry.path.name().to_owned();
        if name.starts_with('.') || OUTPUT_FOLDERS.contains(&name.to_lowercase().as_str()) {
            continue;
        }
        if entry.is_folder {
            for (inner, file) in entry.path.list_files()? {
                files.push((format!("{name}/{inner}"), file));
            }
        } else {
            files.push((name, entry));
        }
    }
    Ok(files)
}

/// True if a script may not write this file in the real project.
fn is_protected(name: &str, file: &Entry) -> bool {
    let name = name.to_lowercase();
    // Windows drops a trailing dot or space, so such a name could stand for a protected file.
    let is_alias = name.ends_with(['.', ' ']);
    is_alias
        || name.starts_with('.')
        || name.starts_with("runs/")
        || name == MODEL_FILE
        || is_python(&name)
        || (name.starts_with("results/") && is_result_file(file.path.name()))
}
