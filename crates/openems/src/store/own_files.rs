//! Writes results into a project without ever replacing a file that somebody else wrote.
//!
//! `.written/` mirrors the project's files, and lists for each the digests of what the server has
//! put there. A file with any other content is the user's.

use std::io::Write;

use anyhow::{Context, Result};
use simgate_jail::JailedPath;
use simgate_verifier::{Run, sha256, sha256_of_file};

use super::MAX_FILE_BYTES;
use super::project::Project;
use super::summary::{SUMMARY_FILE, Summary};

const FOLDER: &str = ".written";

impl Project {
    /// Writes `file`, and returns where it went. If the user has a file of that name, theirs stays
    /// and ours gets a number, as in `reporte.2.md`.
    pub(crate) fn write_beside(&self, file: &JailedPath, content: &[u8]) -> Result<JailedPath> {
        let (stem, extension) = file.name().rsplit_once('.').unwrap_or((file.name(), ""));
        let mut place = file.clone();
        for number in 2.. {
            if !self.is_users(&place)? {
                break;
            }
            place = sibling(file, &format!("{stem}.{number}.{extension}"))?;
        }
        self.write_in_place(&place, content)?;
        Ok(place)
    }

    /// Writes a file that readers find by its name. A user's file of that name is renamed first.
    pub(crate) fn write_in_place(&self, file: &JailedPath, content: &[u8]) -> Result<()> {
        self.vacate(file)?;
        self.note_written(file, &sha256(content))?;
        file.write(content)
    }

    /// Like [`Self::write_in_place`], for a file that exists elsewhere in the project.
    pub(crate) fn move_in_place(&self, source: &JailedPath, file: &JailedPath) -> Result<()> {
        self.vacate(file)?;
        self.note_written(file, &sha256_of_file(source)?)?;
        source.rename_to(file)
    }

    /// Renames `file`, as to `kept-1-s11.csv`, if it is the user's.
    pub(crate) fn vacate(&self, file: &JailedPath) -> Result<()> {
        if self.is_users(file)? {
            file.keep_aside()?;
        }
        Ok(())
    }

    /// True if `file` exists, and the server did not write it or it has changed since.
    pub(crate) fn is_users(&self, file: &JailedPath) -> Result<bool> {
        if !file.is_file() {
            return Ok(false);
        }
        let (digest, digests) = (sha256_of_file(file)?, self.digests_file(file)?);
        Ok(if digests.is_file() {
            !digests.read_text(MAX_FILE_BYTES)?.contains(&digest)
        } else {
            !self.is_of_published_run(file, &digest).unwrap_or(false)
        })
    }

    /// Recognises the results of a release that kept no digests, by the run that they are from.
    fn is_of_published_run(&self, file: &JailedPath, digest: &str) -> Result<bool> {
        let folder = file.parent().context("the file is in no folder")?;
        let id = Summary::read(&folder)?.run_id.context("no run is named")?;
        let original = Run::open(&self.runs()?, &id)?.folder().child(file.name())?;
        Ok(file.name() == SUMMARY_FILE || sha256_of_file(&original)? == digest)
    }

    fn note_written(&self, file: &JailedPath, digest: &str) -> Result<()> {
        Ok(writeln!(self.digests_file(file)?.append()?, "{digest}")?)
    }

    fn digests_file(&self, file: &JailedPath) -> Result<JailedPath> {
        // The project's name is left out, so that its folder can be renamed.
        let path = file.relative();
        let (_project, inside) = path.split_once('/').context("the file is in no project")?;
        self.folder().child(FOLDER)?.join(inside)
    }
}

fn sibling(file: &JailedPath, name: &str) -> Result<JailedPath> {
    file.parent()
        .context("the file is in no folder")?
        .child(name)
}
