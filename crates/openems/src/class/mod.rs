//! Running a class or a study: templates, prompts, and the set-up and collection of a session.

mod attribution;
mod collection;
mod manifest;
mod material;
mod register;
mod session;
mod transcript;

use std::path::PathBuf;

use anyhow::{Context, Result};

pub use self::collection::{Collected, Collection};
pub use self::manifest::check_collection;
pub use self::material::{Role, Task};
pub use self::session::{Prepared, SessionSetup};

/// Where Claude Code keeps its files: the folder of transcripts, and the file of the user's servers.
struct ClientFiles {
    folder: PathBuf,
    settings: PathBuf,
}

impl ClientFiles {
    fn locate() -> Result<Self> {
        let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|it| !it.is_empty());
        Ok(match chosen.map(PathBuf::from) {
            Some(folder) => Self {
                settings: folder.join(".claude.json"),
                folder,
            },
            None => {
                let home = dirs::home_dir()
                    .context("cannot find the home folder; set `CLAUDE_CONFIG_DIR`")?;
                Self {
                    folder: home.join(".claude"),
                    settings: home.join(".claude.json"),
                }
            }
        })
    }
}
