//! Crystal structures, DFT engines and the verified band-structure workflow.

mod bridge;
mod engine;
mod installation;
mod settings;
mod sources;
mod structure;

pub use engine::EngineKind;
pub use installation::{describe_gpaw, set_up};
pub use settings::Settings;
