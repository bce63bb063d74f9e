//! The polarization, area and confinement of guided modes, as integrals over their plane.

use anyhow::Result;
use num_complex::Complex64;
use serde_json::Value;

use super::axis::{Axis, Dimension};
use super::file::{MonitorData, normal_axis, number, numbers};
use super::observable::{Label, Observable};

pub(super) fn quantities(monitor: &mut MonitorData, data: &Value) -> Result<Vec<Observable>> {
    let settings = &data["monitor"];
    let [Some(e_x), Some(e_y), Some(e_z)] = ["Ex", "Ey", "Ez"].map(|name| monitor.observable(name))
    else {
        return Ok(Vec::new());
    };
    let is_tilted = ["angle_theta", "angle_phi"]
        .iter()
        .any(|angle| number(&settings["mode_spec"][angle]).is_some_and(|angle| angle != 0.0));
    let is_usable =
        !is_tilted && e_x.axes.len() == 5 && e_x.has_points_of(e_y) && e_x.has_points_of(e_z);
    let Some(normal) = normal_axis(settings).filter(|_| is_usable) else {
        monitor.left_out.push("te_fraction, mode_area and edge_field, which need colocated fields and a mode along an axis".to_owned());
        return Ok(Vec::new());
    };
    let areas = [0, 1, 2].map(|axis| widths(&e_x.axes[axis], settings, axis));
    let integral = |integrand: Box<dyn Fn([f64; 3]) -> f64>| {
        weighted_sum([e_x, e_y, e_z], areas.clone(), integrand)
    };
    let [first, second] = [[1, 2], [0, 2], [0, 1]][normal];
    let (axes, along_first) = integral(Box::new(move |squares| squares[first]))?;
    let (_, in_plane) = integral(Box::new(move |squares| squares[first] + squares[second]))?;
    let (_, intensity) = integral(Box::new(|squares| squares.iter().sum()))?;
    let (_, squared) = integral(Box::new(|squares| squares.iter().sum::<f64>().powi(2)))?;

    let fraction = along_first
        .iter()
        .zip(in_plane)
        .map(|(part, whole)| part / whole);
    let area = intensity
        .iter()
        .zip(squared)
        .map(|(sum, squared)| sum * sum / squared);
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
    Ok(vec![
        Observable::of_values(
            "te_fraction",
            fraction_label,
            axes.clone(),
            fraction.collect(),
        ),
        Observable::of_values("mode_area", area_label, axes, area.collect()),
        edge_field([e_x, e_y, e_z])?,
    ])
}

/// How much of each mode the edge of its plane cuts off.
fn edge_field(field: [&Observable; 3]) -> Result<Observable> {
    let axes = &field[0].axes;
    let sum = |margin: usize| {
        // How often each stored point occurs on the whole axis, less `margin` points at each end.
        let counts = [0, 1, 2].map(|axis| {
            let axis = &axes[axis];
            let margin = if axis.len() > 1 { margin } else { 0 };
            let mut counts = vec![0.0; axis.stored.len()];
            for point in axis.points().take(axis.len() - margin).skip(margin) {
                counts[point.stored_index] += 1.0;
            }
            counts
        });
        weighted_sum(field, counts, |squares| squares.iter().sum())
    };
    let ((axes, whole), (_, inner)) = (sum(0)?, sum(1)?);
    let shares = whole
        .iter()
        .zip(inner)
        .map(|(whole, inner)| (1.0 - inner / whole).abs().sqrt());
    let label = Label::derived(
        "",
        "norm of E on the outermost points of the plane over its norm on all",
    );
    Ok(Observable::of_values(
        "edge_field",
        label,
        axes,
        shares.collect(),
    ))
}

/// For each frequency and mode, the sum over space of a function of |Ex|², |Ey|² and |Ez|².
fn weighted_sum(
    field: [&Observable; 3],
    [along_x, along_y, along_z]: [Vec<f64>; 3],
    integrand: impl Fn([f64; 3]) -> f64 + 'static,
) -> Result<(Vec<Axis>, Vec<f64>)> {
    let modes = field[0].axes[3].len() * field[0].axes[4].len();
    let weighted = move |at: usize, field: [Complex64; 3]| {
        let (line, z) = (at / modes / along_z.len(), at / modes % along_z.len());
        let weight = along_x[line / along_y.len()] * along_y[line % along_y.len()] * along_z[z];
        weight * integrand(field.map(|component| component.norm_sqr()))
    };
    Observable::combine("mode_area", field[0].label, field, weighted)?
        .sum_keeping(&[Dimension::Frequency, Dimension::Mode])
}

/// The length in µm that each stored point stands for inside the monitor, its mirror image included.
fn widths(axis: &Axis, settings: &Value, index: usize) -> Vec<f64> {
    if axis.len() <= 1 {
        return vec![1.0; axis.stored.len()];
    }
    let component = |name: &str| numbers(&settings[name]).get(index).copied();
    let centre = component("center").unwrap_or(0.0);
    let half = component("size").unwrap_or(f64::INFINITY) / 2.0;
    let edge = |below: usize, above: usize| {
        let between = axis
            .point(below)
            .coordinate
            .midpoint(axis.point(above).coordinate);
        between.max(centre - half).min(centre + half)
    };
    let mut widths = vec![0.0; axis.stored.len()];
    for (at, point) in axis.points().enumerate() {
        widths[point.stored_index] +=
            edge(at, (at + 1).min(axis.len() - 1)) - edge(at.saturating_sub(1), at);
    }
    widths
}
