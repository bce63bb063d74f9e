//! The pages for a browser: `index.html` in a folder of runs, and `<run id>.html` for each run.
//!
//! The pages lie outside the runs' own folders, because those are sealed.

mod list;
mod run_page;
mod sealed;

pub use self::list::RunList;
pub use self::run_page::{Labels, RunPage, Subject};
pub use self::sealed::publish;

pub const INDEX_FILE: &str = "index.html";

pub fn page_name(run_id: &str) -> String {
    format!("{run_id}.html")
}
