//! The power and efficiency of each order of a grating.

use anyhow::{Result, bail, ensure};

use super::mode_field::VACUUM_IMPEDANCE_OHM;
use super::{Conditions, Definition, Family, Quoted, RunCheck};
use crate::dataset::StoredArray::{Ephi, Etheta};
use crate::dataset::{
    Axis, Dimension, Excitation, Grating, Label, MonitorData, Observable, Periodicity,
};
use crate::model::{LIGHT_UM_PER_S, Permittivity};

pub(super) const FAMILY: Family = Family {
    definitions: &[EFFICIENCY, TOTAL_EFFICIENCY, POWER],
    derive,
    checks: &[],
};

pub(super) const EFFICIENCY: Definition = Definition {
    is_main: true,
    is_relative_to_input: true,
    rests_on: &[&RunCheck::FieldDecay],
    ..Definition::named("diffraction_efficiency")
};
pub(super) const TOTAL_EFFICIENCY: Definition = Definition {
    quoted: Quoted::Always,
    is_relative_to_input: true,
    rests_on: &[&RunCheck::FieldDecay],
    ..Definition::named("total_diffraction_efficiency")
};
pub(super) const POWER: Definition = Definition {
    is_main: true,
    ..Definition::named("diffraction_power")
};

/// Below this cosine an order runs along the grating and carries no power away.
const GRAZING_COSINE: f64 = 1e-5;

fn derive(monitor: &mut MonitorData, conditions: &Conditions<'_>) -> Result<Vec<Observable>> {
    let (Some(grating), Some([e_theta, e_phi])) =
        (&monitor.header.grating, monitor.arrays([Etheta, Ephi]))
    else {
        return Ok(Vec::new());
    };
    let Some(orders) = Orders::new(&e_theta.axes, grating)? else {
        let note =
            "the power of the orders, as the monitor's medium is of a kind that is not modelled";
        monitor.left_out.push(note.to_owned());
        return Ok(Vec::new());
    };
    let label = Label::derived(
        "W",
        "(|Etheta|^2 + |Ephi|^2) / (2 eta cos theta); 0 for an order that does not propagate",
    );
    let power = Observable::combine(
        POWER.name,
        label,
        [e_theta, e_phi],
        move |flat_index, [theta, phi]| orders.power(flat_index, theta.norm_sqr() + phi.norm_sqr()),
    )?;
    let Excitation::Wave(wave) = *conditions.excitation_at(monitor) else {
        return Ok(vec![power]);
    };
    let label = Label::derived("", "an order's power over the input power");
    let efficiency = power.map(EFFICIENCY.name, label, move |power| {
        power.re / wave.power_w()
    });
    let (axes, sums) = efficiency.sum_keeping(&[Dimension::Frequency])?;
    let label = Label::derived("", "diffraction_efficiency summed over the orders");
    let total = Observable::of_values(TOTAL_EFFICIENCY.name, label, axes, sums);
    Ok(vec![efficiency, total, power])
}

/// Tells by its index whether a value of `array` belongs to an order that does not propagate. The
/// solver writes NaN there. Gives `None` for other arrays.
pub(crate) fn evanescent_orders(
    monitor: &MonitorData,
    array: &Observable,
) -> Result<Option<impl Fn(usize) -> bool + use<>>> {
    let (Some(grating), Some(order_x_at), Some(order_y_at)) = (
        &monitor.header.grating,
        array.coordinate_on(Dimension::OrderX),
        array.coordinate_on(Dimension::OrderY),
    ) else {
        return Ok(None);
    };
    let orders = Orders::new(&array.axes, grating)?;
    Ok(Some(move |point: usize| match &orders {
        Some(orders) => orders.cosine(point).is_none(),
        // In a medium of unknown index, only the zeroth order is sure to propagate.
        None => order_x_at(point) != 0.0 || order_y_at(point) != 0.0,
    }))
}

/// The orders of a monitor at all its frequencies.
struct Orders {
    along_x: OrderAxis,
    along_y: OrderAxis,
    frequencies_hz: Vec<f64>,
    refractive_indices: Vec<f64>,
}

/// The orders along one of the monitor's two local axes.
struct OrderAxis {
    numbers: Vec<f64>,
    periodicity: Periodicity,
}

impl Orders {
    /// Gives `None` unless the medium's permittivity is a scalar.
    fn new(axes: &[Axis], grating: &Grating) -> Result<Option<Self>> {
        let [orders_x, orders_y, frequency] = axes else {
            bail!("the diffraction data lacks its orders; save or download the file again");
        };
        let frequencies_hz = frequency.stored.clone();
        let fits =
            |axis: &Periodicity| [1, frequencies_hz.len()].contains(&axis.bloch_vectors.len());
        ensure!(
            fits(&grating.along_x) && fits(&grating.along_y),
            "`bloch_vecs` does not fit the frequencies; save or download the file again"
        );
        let refractive_index_at =
            |&frequency_hz: &f64| match grating.medium.as_ref()?.permittivity(frequency_hz) {
                Permittivity::Scalar(permittivity) => Some(permittivity.sqrt().re),
                Permittivity::Diagonal(_) | Permittivity::Tensor(_) | Permittivity::NotModelled => {
                    None
                }
            };
        let indices: Option<Vec<f64>> = frequencies_hz.iter().map(refractive_index_at).collect();
        let along = |orders: &Axis, periodicity| OrderAxis {
            numbers: orders.stored.clone(),
            periodicity,
        };
        Ok(indices.map(|refractive_indices| Self {
            along_x: along(orders_x, grating.along_x.clone()),
            along_y: along(orders_y, grating.along_y.clone()),
            frequencies_hz,
            refractive_indices,
        }))
    }

    /// The power of the order at a row-major index over x order, y order and frequency.
    fn power(&self, flat_index: usize, field_squared: f64) -> f64 {
        let refractive_index = self.refractive_indices[flat_index % self.frequencies_hz.len()];
        self.cosine(flat_index).map_or(0.0, |cosine| {
            field_squared * refractive_index / (2.0 * VACUUM_IMPEDANCE_OHM * cosine)
        })
    }

    /// The cosine of that order's angle to the normal, or `None` if it does not propagate.
    fn cosine(&self, flat_index: usize) -> Option<f64> {
        let frequency_count = self.frequencies_hz.len();
        let order_count_y = self.along_y.numbers.len();
        let order = flat_index / frequency_count;
        let frequency = flat_index % frequency_count;
        let refractive_index = self.refractive_indices[frequency];
        let wavelength_um = LIGHT_UM_PER_S / self.frequencies_hz[frequency] / refractive_index;
        let u_x = self
            .along_x
            .direction_cosine(order / order_count_y, frequency, wavelength_um);
        let u_y = self
            .along_y
            .direction_cosine(order % order_count_y, frequency, wavelength_um);
        let cosine = (1.0 - u_x * u_x - u_y * u_y).sqrt();
        (cosine > GRAZING_COSINE).then_some(cosine)
    }
}

impl OrderAxis {
    /// An order's direction cosine, by the grating equation. `order` and `frequency` are indices.
    fn direction_cosine(&self, order: usize, frequency: usize, wavelength_um: f64) -> f64 {
        let period_um = self.periodicity.period_um;
        if period_um == 0.0 {
            return 0.0;
        }
        let bloch_vector = match self.periodicity.bloch_vectors.as_slice() {
            [constant] => *constant,
            by_frequency => by_frequency[frequency],
        };
        (self.numbers[order] + bloch_vector) * wavelength_um / period_um
    }
}
