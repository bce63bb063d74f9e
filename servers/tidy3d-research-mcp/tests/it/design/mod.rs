//! `solve_modes`, `get_material` and `build_device`.

pub(crate) mod devices;
mod materials;
mod modes;
mod references;
