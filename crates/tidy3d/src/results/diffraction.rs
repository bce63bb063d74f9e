//! The power and efficiency of each order of a grating.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::axis::{Axis, Dimension, SPEED_OF_LIGHT};
use super::excitation::Excitation;
use super::file::{MonitorData, numbers};
use super::observable::{Label, Observable};
use crate::simulation::permittivity;

/// In Ω.
const VACUUM_IMPEDANCE: f64 = 376.730_313_668;
/// Below this cosine an order runs along the grating and carries no power away.
const GRAZING: f64 = 1e-5;

pub(super) fn quantities(
    monitor: &mut MonitorData,
    data: &Value,
    excitation: &Excitation,
) -> Result<Vec<Observable>> {
    let (Some(e_theta), Some(e_phi)) = (monitor.observable("Etheta"), monitor.observable("Ephi"))
    else {
        return Ok(Vec::new());
    };
    let Some(orders) = Orders::read(&e_theta.axes, data)? else {
        monitor.left_out.push(
            "the power of the orders, as the monitor's medium is of a kind that is not modelled"
                .to_owned(),
        );
        return Ok(Vec::new());
    };
    let label = Label::derived(
        "W",
        "(|Etheta|^2 + |Ephi|^2) / (2 eta cos theta); 0 for an order that does not propagate",
    );
    let power = Observable::combine(
        "diffraction_power",
        label,
        [e_theta, e_phi],
        move |at, [theta, phi]| orders.power(at, theta.norm_sqr() + phi.norm_sqr()),
    )?;
    let Excitation::Wave(wave) = *excitation else {
        return Ok(vec![power]);
    };
    let label = Label::derived("", "an order's power over the input power");
    let efficiency = power.map("diffraction_efficiency", label, move |power| {
        power.re / wave.amplitude.norm_sqr()
    });
    let (axes, sums) = efficiency.sum_keeping(&[Dimension::Frequency])?;
    let label = Label::derived("", "diffraction_efficiency summed over the orders");
    let total = Observable::of_values("total_diffraction_efficiency", label, axes, sums);
    Ok(vec![efficiency, total, power])
}

/// What fixes the direction of each order. Pairs are for the monitor's local x and y.
struct Orders {
    numbers: [Vec<f64>; 2],
    periods_um: [f64; 2],
    /// In units of 2π over the period: one value, or one for each frequency.
    bloch_vectors: [Vec<f64>; 2],
    frequencies_hz: Vec<f64>,
    refractive_indices: Vec<f64>,
}

impl Orders {
    /// `None` if the medium's index cannot be computed.
    fn read(axes: &[Axis], data: &Value) -> Result<Option<Self>> {
        let periods = numbers(&data["sim_size"]);
        let bloch_vectors = [0, 1].map(|axis| numbers(&data["bloch_vecs"][axis]));
        let ([along_x, along_y, frequency], &[period_x, period_y]) = (axes, periods.as_slice())
        else {
            bail!("the diffraction data lacks its orders or `sim_size`");
        };
        let frequencies_hz = frequency.stored.clone();
        ensure!(
            bloch_vectors
                .iter()
                .all(|vector| vector.len() == 1 || vector.len() == frequencies_hz.len()),
            "`bloch_vecs` does not fit the frequencies"
        );
        let index = |&frequency: &f64| Some(permittivity(&data["medium"], frequency)?.sqrt().re);
        let indices: Option<Vec<f64>> = frequencies_hz.iter().map(index).collect();
        Ok(indices.map(|refractive_indices| Self {
            numbers: [along_x.stored.clone(), along_y.stored.clone()],
            periods_um: [period_x, period_y],
            bloch_vectors,
            frequencies_hz,
            refractive_indices,
        }))
    }

    /// The power of the order at a row-major index, from the grating equation.
    fn power(&self, at: usize, field_squared: f64) -> f64 {
        let (order, frequency) = (
            at / self.frequencies_hz.len(),
            at % self.frequencies_hz.len(),
        );
        let orders = [order / self.numbers[1].len(), order % self.numbers[1].len()];
        let index = self.refractive_indices[frequency];
        let wavelength = SPEED_OF_LIGHT / self.frequencies_hz[frequency] / index;
        let [u_x, u_y] = [0, 1].map(|axis| {
            let bloch = &self.bloch_vectors[axis];
            let shifted = self.numbers[axis][orders[axis]] + bloch[frequency % bloch.len()];
            let period = self.periods_um[axis];
            if period == 0.0 {
                0.0
            } else {
                shifted * wavelength / period
            }
        });
        let cosine = (1.0 - u_x * u_x - u_y * u_y).sqrt();
        if cosine > GRAZING {
            field_squared * index / (2.0 * VACUUM_IMPEDANCE * cosine)
        } else {
            0.0
        }
    }
}
