//! The numbers of a mode solve as the arrays of `observables.csv`, with one monitor for each width.

use strum::IntoEnumIterator;

use super::Stored;
use crate::dataset::{Axis, Dimension, Label, MonitorData, Observable};
use crate::model::LIGHT_UM_PER_S;
use crate::modes::{Figure, ModeFigures, PointFigures};

pub(super) fn monitors(stored: &Stored) -> Vec<MonitorData> {
    let monitor = |points: &[PointFigures]| {
        MonitorData::of_values(
            stored.monitor_of(&points[0]),
            super::RESULT_TYPE,
            observables(points),
        )
    };
    stored.by_width().map(monitor).collect()
}

/// A mode that a wavelength does not guide is NaN there.
fn observables(points: &[PointFigures]) -> Vec<Observable> {
    let mode_count = points.iter().map(|it| it.modes.len()).max().unwrap_or(0);
    if mode_count == 0 {
        return Vec::new();
    }
    let axis = |dimension, stored| Axis {
        dimension,
        stored,
        mirrored: None,
    };
    let axes = vec![
        axis(
            Dimension::Frequency,
            points
                .iter()
                .map(|it| LIGHT_UM_PER_S / it.wavelength_um)
                .collect(),
        ),
        axis(
            Dimension::Mode,
            (0..mode_count).map(|it| it as f64).collect(),
        ),
    ];
    let array = |name: &str, label: Label, value: &dyn Fn(&PointFigures, usize) -> Option<f64>| {
        let places = points
            .iter()
            .flat_map(|point| (0..mode_count).map(move |mode| (point, mode)));
        let values = places.map(|(point, mode)| value(point, mode).unwrap_or(f64::NAN));
        Observable::of_values(name, label, axes.clone(), values.collect())
    };
    let of_modes = |name: &str, label: Label, value: &dyn Fn(&ModeFigures) -> f64| {
        array(name, label, &|point, mode| point.modes.get(mode).map(value))
    };
    let is_slab = points.iter().any(|it| it.is_slab);
    let mut arrays = Vec::new();
    for figure in Figure::iter() {
        let unit = figure.unit(is_slab);
        arrays.push(of_modes(
            &figure.to_string(),
            Label::derived(unit, figure.meaning()),
            &|it| it.get(figure).value,
        ));
        let label = Label::derived(unit, "the error bar, from the mesh and the window");
        arrays.push(of_modes(&format!("{figure}_uncertainty"), label, &|it| {
            it.get(figure).uncertainty()
        }));
    }
    let label = Label::derived("", "the number that marks one mode all through the sweep");
    arrays.push(of_modes("branch", label, &|it| it.branch as f64));
    if points.iter().any(|it| !it.couplings.is_empty()) {
        let label = Label::derived(
            "um",
            "the length over which power crosses, under the first of its two modes",
        );
        arrays.push(array("coupling_length", label, &|point, mode| {
            let coupling = point.couplings.iter().find(|it| it.modes[0] == mode);
            coupling.map(|it| it.length_um.value)
        }));
    }
    arrays
}
