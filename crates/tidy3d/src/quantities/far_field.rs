//! The power density of a projected field: the radial part of the time-averaged Poynting vector.

use anyhow::Result;

use super::{Conditions, Definition, Family};
use crate::dataset::StoredArray::{Ephi, Etheta, Hphi, Htheta};
use crate::dataset::{DataKind, Label, MonitorData, Observable};

pub(super) const FAMILY: Family = Family {
    definitions: &[POWER],
    derive,
    checks: &[],
};

pub(super) const POWER: Definition = Definition {
    is_main: true,
    has_fixed_points: true,
    ..Definition::named("far_field_power")
};

fn derive(monitor: &mut MonitorData, _: &Conditions<'_>) -> Result<Vec<Observable>> {
    // Diffraction data has the same components, but they are amplitudes of orders.
    let (DataKind::Other, Some(components)) = (
        monitor.header.kind,
        monitor.arrays([Etheta, Ephi, Htheta, Hphi]),
    ) else {
        return Ok(Vec::new());
    };
    Ok(vec![Observable::combine(
        POWER.name,
        Label::derived("W/um^2", "Re(Etheta Hphi* - Ephi Htheta*) / 2"),
        components,
        |_, [e_theta, e_phi, h_theta, h_phi]| {
            (e_theta * h_phi.conj() - e_phi * h_theta.conj()).re / 2.0
        },
    )?])
}
