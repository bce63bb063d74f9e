//! The steps that need an engine. They return what they found, and release nothing.

mod conditions;
mod convergence;
mod densities;
mod laboratory;
mod relaxation;
mod spectrum;
mod watch;

pub(crate) use conditions::{Conditions, MAX_CUTOFF_EV, MAX_DENSITY, Parameters};
pub(crate) use convergence::{
    Convergence, ENERGY_TOLERANCE_MEV, GAP_TOLERANCE_EV, Sweep, SweepRow, converge,
};
pub(crate) use densities::{Curves, DBandCenter, Projected, Resolution, evenly, project};
pub(crate) use laboratory::{CALCULATIONS_FOLDER, Laboratory};
pub(crate) use relaxation::{
    FORCE_LIMIT_EV_PER_A, Goal, Relaxation, STRESS_LIMIT_GPA, max_force, max_stress_gpa, relax,
};
pub(crate) use spectrum::{Spectrum, survey};
