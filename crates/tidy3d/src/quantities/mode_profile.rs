//! The polarization and area of guided modes, as integrals over their plane.

use anyhow::Result;
use num_complex::Complex64;

use super::{Conditions, Definition, Family, Quoted};
use crate::dataset::{Axis, DataKind, Dimension, Label, MonitorData, Observable, StoredArray};
use crate::model::{Bounds, Monitor, transverse_axes};

pub(super) const FAMILY: Family = Family {
    definitions: &[TE_FRACTION, AREA],
    derive,
    checks: &[],
};

pub(super) const TE_FRACTION: Definition = Definition {
    quoted: Quoted::Always,
    ..Definition::named("te_fraction")
};
pub(super) const AREA: Definition = Definition::named("mode_area");

fn derive(monitor: &mut MonitorData, _: &Conditions<'_>) -> Result<Vec<Observable>> {
    let field = monitor.arrays(StoredArray::ELECTRIC_FIELD);
    let (DataKind::Modes, Some([e_x, e_y, e_z])) = (monitor.header.kind, field) else {
        return Ok(Vec::new());
    };
    let is_tilted = |settings: &Monitor| settings.mode_spec().is_some_and(|spec| spec.is_tilted());
    let is_colocated = e_x.has_same_points(e_y) && e_x.has_same_points(e_z);
    let has_modes = e_x.axis(Dimension::Mode).is_some() && e_x.axis(Dimension::X).is_some();
    let plane = monitor
        .header
        .settings
        .as_ref()
        .filter(|settings| is_colocated && has_modes && !is_tilted(settings))
        .and_then(|settings| Some((settings.bounds, settings.bounds.normal_axis()?)));
    let Some((bounds, normal)) = plane else {
        let note =
            "te_fraction and mode_area, which need colocated fields and a mode along an axis";
        monitor.left_out.push(note.to_owned());
        return Ok(Vec::new());
    };
    Ok(te_fraction_and_area([e_x, e_y, e_z], &bounds, normal)?.into())
}

/// Integrates the electric `field` over the plane within `bounds` whose normal is the axis `normal`.
fn te_fraction_and_area(
    field: [&Observable; 3],
    bounds: &Bounds,
    normal: usize,
) -> Result<[Observable; 2]> {
    let [e_x, ..] = field;
    let widths_um = [0, 1, 2].map(|axis| widths(&e_x.axes[axis], bounds, axis));
    let integral =
        |integrand: Box<dyn Fn([f64; 3]) -> f64>| weighted_sum(field, widths_um.clone(), integrand);
    let [first, second] = transverse_axes(normal);
    let (axes, along_first) = integral(Box::new(move |squares| squares[first]))?;
    let (_, in_plane) = integral(Box::new(move |squares| squares[first] + squares[second]))?;
    let (_, intensity) = integral(Box::new(|squares| squares.iter().sum()))?;
    let (_, intensity_squared) = integral(Box::new(|squares| squares.iter().sum::<f64>().powi(2)))?;

    let fraction = along_first
        .iter()
        .zip(in_plane)
        .map(|(part, whole)| part / whole);
    let area = intensity
        .iter()
        .zip(intensity_squared)
        .map(|(sum, intensity_squared)| sum * sum / intensity_squared);
    // A mode of a slab has a width, not an area.
    let is_slab = [first, second]
        .iter()
        .any(|&axis| e_x.axes[axis].len() == 1);
    let fraction_label = Label::derived(
        "",
        "share of the in-plane |E|^2 along the plane's first axis",
    );
    let area_label = Label::derived(
        if is_slab { "um" } else { "um^2" },
        "(integral of |E|^2)^2 over the integral of |E|^4",
    );
    Ok([
        Observable::of_values(
            TE_FRACTION.name,
            fraction_label,
            axes.clone(),
            fraction.collect(),
        ),
        Observable::of_values(AREA.name, area_label, axes, area.collect()),
    ])
}

/// For each frequency and mode, the sum over space of a function of |Ex|², |Ey|² and |Ez|².
fn weighted_sum(
    field: [&Observable; 3],
    [along_x, along_y, along_z]: [Vec<f64>; 3],
    integrand: impl Fn([f64; 3]) -> f64 + 'static,
) -> Result<(Vec<Axis>, Vec<f64>)> {
    let [e_x, ..] = field;
    let others = e_x.axes.iter().filter(|axis| !axis.dimension.is_spatial());
    let values_per_point: usize = others.map(Axis::len).product();
    let weighted = move |flat_index: usize, field: [Complex64; 3]| {
        // The values are in row-major order over x, y, z, and then frequency and mode.
        let point = flat_index / values_per_point;
        let z = point % along_z.len();
        let y = point / along_z.len() % along_y.len();
        let x = point / along_z.len() / along_y.len();
        let weight = along_x[x] * along_y[y] * along_z[z];
        weight * integrand(field.map(|component| component.norm_sqr()))
    };
    Observable::combine(AREA.name, e_x.label, field, weighted)?
        .sum_keeping(&[Dimension::Frequency, Dimension::Mode])
}

/// The length in µm that each stored point stands for inside the monitor, its mirror image included.
fn widths(axis: &Axis, bounds: &Bounds, axis_index: usize) -> Vec<f64> {
    if axis.len() <= 1 {
        return vec![1.0; axis.stored.len()];
    }
    let edge = |below: usize, above: usize| {
        let between = axis
            .point(below)
            .coordinate
            .midpoint(axis.point(above).coordinate);
        between
            .max(bounds.low[axis_index])
            .min(bounds.high[axis_index])
    };
    let mut widths = vec![0.0; axis.stored.len()];
    for (position, point) in axis.points().enumerate() {
        widths[point.stored_index] += edge(position, (position + 1).min(axis.len() - 1))
            - edge(position.saturating_sub(1), position);
    }
    widths
}
