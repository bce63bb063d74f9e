//! The bound on the work that one file can cause, however it repeats or nests its parts.

use anyhow::{Result, ensure};

const MAX_CORNERS: usize = 2_000_000;

/// The corners that a file has drawn so far. Work that draws nothing is counted in corners too.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    pub(crate) fn spend(&mut self, corners: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(corners);
        ensure!(
            self.spent <= MAX_CORNERS,
            "the file draws more than {MAX_CORNERS} corners, counting its repeats; export one \
             board in place of a panel, or only the part around the antenna"
        );
        Ok(())
    }
}
