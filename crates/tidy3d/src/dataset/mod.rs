//! The arrays of a result file, with their coordinates and their monitors' settings.

mod axis;
mod excitation;
mod file;
mod header;
pub(crate) mod log;
mod modes;
mod observable;
mod stored;
mod symmetry;

pub(crate) use axis::{
    Axis, DECIMALS, Dimension, PS_PER_S, Point, check_wavelength, middle, nearest,
};
pub(crate) use excitation::Excitation;
pub(crate) use file::{MonitorData, ResultFile};
pub(crate) use header::{DataKind, Grating, Periodicity};
pub(crate) use modes::{CellSizes, ModeCells, UnconfinedMode};
pub(crate) use observable::{Extremes, Label, Observable, largest_that_fits};
pub(crate) use stored::StoredArray;
