//! Pictures, the report, the mesh preview, and the comparison with a measurement.

mod charts;
mod current;
mod field_pictures;
mod geometry;
mod goals;
mod layers;
mod matching;
mod measurement;
mod page;
mod patterns;
mod pictures;
mod preview;
mod report;

pub(crate) use self::field_pictures::draw_current;
pub use self::field_pictures::{FarFieldPlot, current_picture, draw_far_field};
pub(crate) use self::goals::draw_optimization;
pub use self::goals::optimization_picture;
pub(crate) use self::layers::draw_layers;
pub use self::matching::{MatchProposal, MatchRequest, matching_picture, propose_match};
pub use self::measurement::{MeasurementComparison, compare_measurement};
pub(crate) use self::page::write_page;
pub use self::patterns::Cut;
pub(crate) use self::pictures::publish;
pub use self::pictures::{
    Plot, SavedPicture, draw_geometry, draw_plot, draw_sweep, measurement_picture,
};
pub use self::preview::{MeshPreview, Viewer, write_preview};
pub use self::report::write_report;
