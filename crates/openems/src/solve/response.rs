//! S-parameters, impedance and resonances from the states of the ports.

use num_complex::Complex64;
use simgate_sparams::{Network, PortState, Reflection};

use super::solution::{Bandwidth, Resonance, Response};
use crate::scene::{Method, Scene};

/// A lesser minimum counts as a resonance if the reflection rises by this much on both sides.
const PROMINENCE_DB: f64 = 1.0;
const MATCHED_DB: f64 = -10.0;

/// One response for each driven port, from `states[run][port][point]`. `None` if any is not finite.
pub(super) fn responses(
    scene: &Scene,
    frequencies_ghz: &[f64],
    driven: &[usize],
    states: &[Vec<Vec<PortState>>],
) -> Option<Vec<Response>> {
    // The capacitance of its gap makes an idle port reflect a little, which only runs for all
    // ports can take out.
    let network = if driven.len() == scene.ports.len() {
        Some(Network::from_states(
            frequencies_ghz.iter().map(|ghz| ghz * 1e9).collect(),
            states,
        )?)
    } else {
        None
    };
    let of_run = |(&port, states): (&usize, &Vec<Vec<PortState>>)| {
        let trace = |to: usize| match &network {
            Some(network) => network.trace(to, port),
            None => (states[to].iter().zip(&states[port]))
                .map(|(to, from)| to.outgoing() / from.incident())
                .collect(),
        };
        response(
            scene,
            frequencies_ghz,
            port,
            (0..states.len()).map(trace).collect(),
        )
    };
    driven.iter().zip(states).map(of_run).collect()
}

fn response(
    scene: &Scene,
    frequencies_ghz: &[f64],
    port: usize,
    s: Vec<Vec<Complex64>>,
) -> Option<Response> {
    let impedance = |gamma: Complex64| scene.ports[port].resistance * (1.0 + gamma) / (1.0 - gamma);
    let zin_ohm: Vec<_> = s[port].iter().copied().map(impedance).collect();
    if !s
        .iter()
        .flatten()
        .chain(&zin_ohm)
        .all(|value| value.is_finite())
    {
        return None;
    }
    let reflection = Reflection::new(frequencies_ghz, &s[port])?;
    let resonance = |point: usize| {
        let (f_res_ghz, gamma) = match scene.method {
            Method::Article => (frequencies_ghz[point], s[port][point]),
            Method::Fast => reflection.interpolated_minimum(point),
        };
        let bw_10db = reflection.crossings(point, MATCHED_DB).map(|[low, high]| {
            let f_low_ghz = low.unwrap_or(scene.band.fmin_ghz);
            let f_high_ghz = high.unwrap_or(scene.band.fmax_ghz);
            Bandwidth {
                f_low_ghz,
                f_high_ghz,
                bw_mhz: (f_high_ghz - f_low_ghz) * 1e3,
                fbw_pct: (f_high_ghz - f_low_ghz) / f_res_ghz * 100.0,
                touches_band_edge: low.is_none() || high.is_none(),
            }
        });
        Resonance {
            f_res_ghz,
            s11_min_db: 20.0 * gamma.norm().max(f64::EPSILON).log10(),
            zin_at_fres_ohm: [impedance(gamma).re, impedance(gamma).im],
            bw_10db,
        }
    };
    Some(Response {
        port,
        resonance: resonance(reflection.deepest()),
        resonances: reflection
            .minima(PROMINENCE_DB)
            .into_iter()
            .map(resonance)
            .collect(),
        zin_ohm,
        s,
    })
}
