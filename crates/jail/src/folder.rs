//! Creating, listing, moving and removing entries.

use std::io;
use std::time::SystemTime;

use anyhow::Result;

use crate::JailedPath;
use crate::write::PARTIAL_SUFFIX;

/// A regular file or a folder that a listing found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    pub path: JailedPath,
    pub is_folder: bool,
    pub bytes: u64,
    pub modified: SystemTime,
}

impl JailedPath {
    /// Whether a regular file is here, reached through no link.
    pub fn is_file(&self) -> bool {
        self.in_parent(false, |parent, name| parent.symlink_metadata(name))
            .is_ok_and(|metadata| metadata.is_file())
    }

    /// Whether a folder is here, reached through no link.
    pub fn is_folder(&self) -> bool {
        self.walk(self.names.len(), false).is_ok()
    }

    /// Creates this folder and its parents, unless they exist.
    pub fn create_folder(&self) -> Result<()> {
        self.walk(self.names.len(), true)
            .map(drop)
            .map_err(|error| self.failed("create", error))
    }

    /// Creates this folder, or answers `false` if it exists. Of racing callers, one gets `true`.
    pub fn claim_folder(&self) -> Result<bool> {
        let claim = self.in_parent(true, |parent, name| match parent.create_dir(name) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            other => other.map(|()| true),
        });
        claim.map_err(|error| self.failed("create", error))
    }

    /// The files and folders directly in this one, by name. A missing folder is empty.
    ///
    /// Links, devices and names that no jailed path can spell are left out.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let failed = |error| self.failed("list", error);
        let folder = match self.walk(self.names.len(), false) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.map_err(failed)?,
        };
        let mut entries = Vec::new();
        for entry in folder.entries().map_err(failed)? {
            entries.extend(self.describe(&entry.map_err(failed)?));
        }
        entries.sort_by(|left, right| left.path.name().cmp(right.path.name()));
        Ok(entries)
    }

    /// Every file at any depth below this folder, with its path from here, by name.
    pub fn list_files(&self) -> Result<Vec<(String, Entry)>> {
        let mut files = Vec::new();
        for entry in self.list()? {
            let name = entry.path.name().to_owned();
            if entry.is_folder {
                let inner = entry.path.list_files()?;
                files.extend(
                    inner
                        .into_iter()
                        .map(|(path, file)| (format!("{name}/{path}"), file)),
                );
            } else {
                files.push((name, entry));
            }
        }
        Ok(files)
    }

    /// Moves this file or folder in one step. A file at `target` is replaced.
    pub fn rename_to(&self, target: &Self) -> Result<()> {
        self.in_parent(false, |parent, name| {
            target.in_parent(true, |new_parent, new_name| {
                parent.rename(name, new_parent, new_name)
            })
        })
        .map_err(|error| self.failed("move", error))
    }

    /// Removes this file, or this folder with all that it holds. A missing one is no error.
    pub fn remove(&self) -> Result<()> {
        let removal = self.in_parent(false, |parent, name| {
            if parent.symlink_metadata(name)?.is_dir() {
                parent.remove_dir_all(name)
            } else {
                parent.remove_file(name)
            }
        });
        match removal {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(self.failed("remove", error))
            }
            _ => Ok(()),
        }
    }

    fn describe(&self, entry: &cap_std::fs::DirEntry) -> Option<Entry> {
        let name = entry
            .file_name()
            .into_string()
            .ok()
            .filter(|name| !name.ends_with(PARTIAL_SUFFIX))?;
        let metadata = entry
            .metadata()
            .ok()
            .filter(|metadata| metadata.is_file() || metadata.is_dir())?;
        Some(Entry {
            path: self.child(&name).ok()?,
            is_folder: metadata.is_dir(),
            bytes: metadata.len(),
            modified: metadata
                .modified()
                .map_or(SystemTime::UNIX_EPOCH, |time| time.into_std()),
        })
    }
}
