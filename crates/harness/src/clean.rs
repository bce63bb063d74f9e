//! The `clean` subcommand, which shows and removes files that no result rests on.

use anyhow::Result;
use indicatif::DecimalBytes;
use simgate_jail::JailedPath;

use crate::server::{Disposable, Server, Session};
use crate::terminal::print;
use crate::truncate;

#[derive(clap::Args)]
pub(crate) struct Clean {
    /// Remove the files; without this, only their sizes are shown
    #[arg(long)]
    remove: bool,
}

impl Clean {
    pub(crate) fn run<S: Server>(&self, session: &Session<S>) -> Result<()> {
        let mut kinds = session.server().disposable()?;
        kinds.push(Disposable {
            description: "whole copies of replies that were too large to send",
            paths: truncate::saved_results(&session.log_folder)?,
        });
        let mut total = 0;
        for Disposable { description, paths } in kinds {
            let bytes = paths.iter().map(bytes_of).sum::<Result<u64>>()?;
            print(format_args!(
                "{:>10}  {description}",
                DecimalBytes(bytes).to_string()
            ));
            if self.remove {
                paths.iter().try_for_each(JailedPath::remove)?;
            }
            total += bytes;
        }
        let total = DecimalBytes(total);
        print(if self.remove {
            format!("Removed {total}.")
        } else {
            format!("`{} clean --remove` frees {total}.", S::NAME)
        });
        Ok(())
    }
}

fn bytes_of(path: &JailedPath) -> Result<u64> {
    if path.is_file() {
        return Ok(path.open()?.metadata()?.len());
    }
    Ok(path.list_files()?.iter().map(|(_, file)| file.bytes).sum())
}
