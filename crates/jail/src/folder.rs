//! Creating, listing, moving and removing files and folders.

use std::io;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::path::{JailedPath, Missing};
use crate::write::PARTIAL_SUFFIX;

/// A regular file or a folder in a listing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    pub path: JailedPath,
    pub is_folder: bool,
    pub bytes: u64,
    pub modified: SystemTime,
}

impl JailedPath {
    /// True if this is a regular file, and no part of its path is a link.
    pub fn is_file(&self) -> bool {
        self.with_parent(Missing::Fail, |parent, name| parent.symlink_metadata(name))
            .is_ok_and(|metadata| metadata.is_file())
    }

    /// True if this is a folder, and no part of its path is a link.
    pub fn is_folder(&self) -> bool {
        self.open_folder(Missing::Fail).is_ok()
    }

    /// Creates this folder and its parents, unless they exist.
    pub fn create_folder(&self) -> Result<()> {
        self.open_folder(Missing::Create)
            .map(drop)
            .map_err(|error| self.io_error("create", error))
    }

    /// Creates this folder, or returns `false` if it exists. Of concurrent callers, exactly one
    /// gets `true`.
    pub fn claim_folder(&self) -> Result<bool> {
        let claim = self.with_parent(Missing::Create, |parent, name| {
            match parent.create_dir(name) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
                other => other.map(|()| true),
            }
        });
        claim.map_err(|error| self.io_error("create", error))
    }

    /// The files and folders directly in this folder, sorted by name. A missing folder is empty.
    ///
    /// Links, devices, unfinished writes and names that a jailed path does not allow are left out.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let io_error = |error| self.io_error("list", error);
        let folder = match self.open_folder(Missing::Fail) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.map_err(io_error)?,
        };
        let mut entries = Vec::new();
        for entry in folder.entries().map_err(io_error)? {
            entries.extend(self.describe(&entry.map_err(io_error)?));
        }
        entries.sort_by(|left, right| left.path.name().cmp(right.path.name()));
        Ok(entries)
    }

    /// Every file at any depth below this folder, with its path relative to it, sorted by name.
    pub fn list_files(&self) -> Result<Vec<(String, Entry)>> {
        let mut files = Vec::new();
        for entry in self.list()? {
            let name = entry.path.name().to_owned();
            if entry.is_folder {
                for (path, file) in entry.path.list_files()? {
                    files.push((format!("{name}/{path}"), file));
                }
            } else {
                files.push((name, entry));
            }
        }
        Ok(files)
    }

    /// Moves this file or folder atomically. A file at `target` is replaced.
    pub fn rename_to(&self, target: &Self) -> Result<()> {
        self.with_parent(Missing::Fail, |parent, name| {
            target.with_parent(Missing::Create, |new_parent, new_name| {
                parent.rename(name, new_parent, new_name)
            })
        })
        .map_err(|error| self.io_error("move", error))
    }

    /// Renames a user's file that is in the way of one of ours, as to `kept-1-s11.csv`.
    pub fn keep_aside(&self) -> Result<()> {
        let folder = self.parent().context("the file is in no folder")?;
        let mut number = 1;
        loop {
            let place = folder.child(&format!("kept-{number}-{}", self.name()))?;
            if !place.is_file() {
                return self.rename_to(&place);
            }
            number += 1;
        }
    }

    /// Removes this file, or this folder with its content. A missing one is not an error.
    pub fn remove(&self) -> Result<()> {
        let removal = self.with_parent(Missing::Fail, |parent, name| {
            if parent.symlink_metadata(name)?.is_dir() {
                parent.remove_dir_all(name)
            } else {
                parent.remove_file(name)
            }
        });
        match removal {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(self.io_error("remove", error))
            }
            _ => Ok(()),
        }
    }

    /// Returns `None` for an entry that listings leave out.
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
