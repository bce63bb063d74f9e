//! Pictures, the report, the mesh preview, and the comparison with a measurement.

mod charts;
mod geometry;
mod measurement;
mod page;
mod pictures;
mod preview;
mod report;

pub use self::measurement::{MeasurementComparison, compare_measurement};
pub(crate) use self::page::write_page;
pub(crate) use self::pictures::publish;
pub use self::pictures::{
    Plot, SavedPicture, draw_geometry, draw_plot, draw_sweep, measurement_picture,
};
pub use self::preview::{MeshPreview, Viewer, write_preview};
pub use self::report::write_report;
