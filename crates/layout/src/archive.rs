//! The files of a board, as a folder or a zip holds them.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, ensure};
use zip::ZipArchive;

pub const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_TOTAL_BYTES: u64 = 128 << 20;
const MAX_FILES: usize = 500;
const DAMAGED: &str = "the zip cannot be read; pack it again with no password, or unpack it";

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// The path within the folder or the zip, with `/` between its parts.
    pub name: String,
    pub bytes: Vec<u8>,
}

pub fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06")
}

/// Refuses a set of files with these sizes in bytes, if it is past the limits.
pub fn check_sizes(sizes: &[u64]) -> Result<()> {
    ensure!(
        sizes.len() <= MAX_FILES
            && sizes.iter().all(|&size| size <= MAX_FILE_BYTES)
            && sizes.iter().sum::<u64>() <= MAX_TOTAL_BYTES,
        "a board may have {MAX_FILES} files of {} MiB each and {} MiB in all; keep only its \
         Gerber, drill and job files",
        MAX_FILE_BYTES >> 20,
        MAX_TOTAL_BYTES >> 20
    );
    Ok(())
}

/// Unpacks a zip in memory.
pub fn unzip(bytes: &[u8]) -> Result<Vec<File>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).context(DAMAGED)?;
    let mut sizes = Vec::new();
    for index in 0..archive.len().min(MAX_FILES + 1) {
        sizes.push(archive.by_index_raw(index).context(DAMAGED)?.size());
    }
    check_sizes(&sizes)?;
    let mut files = Vec::new();
    for (index, size) in sizes.into_iter().enumerate() {
        let entry = archive.by_index(index).context(DAMAGED)?;
        let name = entry.name().context(DAMAGED)?.replace('\\', "/");
        ensure!(
            !name.starts_with('/')
                && !name.contains(':')
                && name.split('/').all(|part| part != "..")
                && !entry.is_symlink(),
            "the zip holds a link or a path that leads outside it; pack only the board's files: \
             {:?}",
            format!("{name:.100}")
        );
        if entry.is_dir() {
            continue;
        }
        // An entry may hold more than it states, so one byte beyond that is enough to tell.
        let mut bytes = Vec::new();
        (entry.take(size + 1).read_to_end(&mut bytes)).context(DAMAGED)?;
        ensure!(bytes.len() as u64 == size, DAMAGED);
        files.push(File { name, bytes });
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}
