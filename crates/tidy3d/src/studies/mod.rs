//! A sweep of parameters, or a drive of each port, as one study under one cap.
//!
//! A study is a folder of simulations and `study.json`. Its id follows from its simulations, so the
//! same plan is the same study, and is never paid for twice.

mod drives;
mod plan;
mod progress;
mod stored;
mod sweep;

pub use plan::{PlannedStudy, StudyRequest, plan};
pub use progress::{Studies, StudyEstimate, StudyProgress, StudyStarted};
pub use stored::is_study_id;
