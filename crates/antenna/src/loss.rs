//! Makes each loss tangent hold at the frequencies of use.
//!
//! The engine's dielectrics have a constant conductivity, so their loss tangent falls as 1/f and is
//! right at one frequency only. A real laminate's is nearly constant. So a scene is solved with its
//! loss set for the frequency that matters most. If a second one matters, it is solved for that
//! too, and the S-parameters are interpolated between the two solves.

use simgate_verifier::Finding;

use crate::check::Check;
use crate::farfield::Radiation;
use crate::response::{self, Resonance, Response};
use crate::scene::{Material, Primitive, Scene};

/// A minimum of the reflection that is deeper than this is taken to be in use.
const USED_MINIMUM_DB: f64 = -3.0;
/// The share of an antenna's power by which its loss may be off. That is 0.13 dB.
const MAX_POWER_ERROR: f64 = 0.03;
/// A circuit's loss is a figure of its own, so its loss tangent may be off by only this fraction.
const MAX_CIRCUIT_MISMATCH: f64 = 0.05;

/// The response of a solve, with its frequencies.
pub struct Curve<'a> {
    pub frequencies_ghz: &'a [f64],
    pub response: &'a Response,
}

/// The frequency to solve again for, if the loss set for `loss_ghz` is not right at the one that
/// matters most: the first of the far field, or else the resonance of an antenna.
pub fn better_frequency_ghz(scene: &Scene, loss_ghz: f64, curve: &Curve<'_>) -> Option<f64> {
    let Resonance {
        f_res_ghz,
        s11_min_db,
        ..
    } = curve.response.resonance;
    // The values of elements move the resonance, and must not decide which solves are made.
    let is_wanted = far_field_frequency_ghz(scene).is_none()
        && scene.elements.is_empty()
        && !curve.response.is_circuit()
        && s11_min_db < USED_MINIMUM_DB;
    (is_wanted && curve.is_off(scene, f_res_ghz, loss_ghz)).then_some(f_res_ghz)
}

/// The frequency for which a scene is solved first.
pub fn first_frequency_ghz(scene: &Scene) -> Option<f64> {
    let named_ghz = scene.loss_frequency_ghz()?;
    Some(far_field_frequency_ghz(scene).unwrap_or(named_ghz))
}

/// The frequency in use that is farthest from `loss_ghz`, if the loss is not right there. A circuit
/// uses its whole band, and an antenna each of its matched resonances. With elements it is the end
/// of the band on that side, which serves for other values of them too.
pub fn second_frequency_ghz(scene: &Scene, loss_ghz: f64, curve: &Curve<'_>) -> Option<f64> {
    let response = curve.response;
    let in_use: Vec<f64> = if response.is_circuit() {
        let ends = [scene.band.fmin_ghz, scene.band.fmax_ghz].into_iter();
        ends.filter(|&f_ghz| mismatch(f_ghz, loss_ghz) > MAX_CIRCUIT_MISMATCH)
            .collect()
    } else {
        let is_used = |minimum: &&Resonance| {
            let is_main = **minimum == response.resonance && minimum.s11_min_db < USED_MINIMUM_DB;
            (is_main || minimum.bw_10db.is_some())
                && curve.is_off(scene, minimum.f_res_ghz, loss_ghz)
        };
        response
            .resonances
            .iter()
            .filter(is_used)
            .map(|minimum| minimum.f_res_ghz)
            .collect()
    };
    let farthest_ghz = (in_use.into_iter())
        .max_by(|a, b| (a - loss_ghz).abs().total_cmp(&(b - loss_ghz).abs()))?;
    Some(if scene.elements.is_empty() {
        farthest_ghz
    } else if farthest_ghz < loss_ghz {
        scene.band.fmin_ghz
    } else {
        scene.band.fmax_ghz
    })
}

impl Curve<'_> {
    /// True if the loss set for `loss_ghz` noticeably changes the resonance at `f_ghz`.
    ///
    /// A dielectric takes at most the share Q·tan δ of the power, where Q = f·|dZ/df|/2R.
    fn is_off(&self, scene: &Scene, f_ghz: f64, loss_ghz: f64) -> bool {
        let (frequencies, impedances) = (self.frequencies_ghz, &self.response.zin_ohm);
        let above = frequencies
            .partition_point(|&f| f < f_ghz)
            .clamp(1, frequencies.len() - 1);
        let slope = (impedances[above] - impedances[above - 1])
            / (frequencies[above] - frequencies[above - 1]);
        let quality = f_ghz * slope.norm() / (2.0 * impedances[above].re.abs());
        let tan_d = |body: &Primitive| match body.material {
            Material::Dielectric { tan_d, .. } => tan_d,
            Material::Metal | Material::ConductingSheet { .. } => 0.0,
        };
        let largest_tan_d = scene.primitives.iter().map(tan_d).fold(0.0, f64::max);
        mismatch(f_ghz, loss_ghz) * (quality * largest_tan_d).min(1.0) > MAX_POWER_ERROR
    }
}

/// The responses with the loss right at every frequency, from two solves that each have it right
/// at one. The conductivity is linear in that frequency, and the S-parameters nearly so.
pub fn interpolate(
    scene: &Scene,
    frequencies_ghz: &[f64],
    (first_ghz, first): (f64, &[Response]),
    (second_ghz, second): (f64, &[Response]),
) -> Option<Vec<Response>> {
    let between = |(first, second): (&Response, &Response)| {
        let mut s = first.s.clone();
        for (trace, other) in s.iter_mut().zip(&second.s) {
            for ((value, other), f_ghz) in trace.iter_mut().zip(other).zip(frequencies_ghz) {
                *value += (other - *value) * (f_ghz - first_ghz) / (second_ghz - first_ghz);
            }
        }
        response::response(scene, frequencies_ghz, first.port, s)
    };
    first.iter().zip(second).map(between).collect()
}

/// True if all the power that is accepted and not radiated is lost in dielectrics. The efficiency
/// at any frequency then follows from one solve.
pub fn is_only_in_dielectrics(scene: &Scene) -> bool {
    scene.has_no_load()
        && scene
            .conductors()
            .all(|conductor| conductor.material == Material::Metal)
}

/// The power that an antenna accepts at `f_ghz` with the loss that its dielectrics have there, from
/// the powers of a solve for `loss_ghz`. One that is nearly right is left as it is, so that it
/// agrees with the S-parameters.
pub fn corrected_accepted_w(f_ghz: f64, loss_ghz: f64, radiated_w: f64, accepted_w: f64) -> f64 {
    let lost_w = accepted_w - radiated_w;
    if mismatch(f_ghz, loss_ghz) * lost_w / accepted_w <= MAX_POWER_ERROR {
        return accepted_w;
    }
    // A constant loss tangent is a conductivity that rises in proportion to the frequency.
    radiated_w + lost_w * f_ghz / loss_ghz
}

/// A warning if a far field lies too far from `loss_ghz` for its efficiency and gains to be right.
pub(crate) fn check_far_field(
    scene: &Scene,
    loss_ghz: Option<f64>,
    figures: &Radiation,
) -> Option<Finding> {
    let loss_ghz = loss_ghz?;
    let lost_share = 1.0 - figures.rad_efficiency_pct / 100.0;
    let mut error = mismatch(figures.f_ghz, loss_ghz) * lost_share;
    if is_only_in_dielectrics(scene) {
        // The efficiency was corrected. The currents change with the loss only near a match.
        error *= figures.accepted_share() / 2.0;
    }
    let detail = format!(
        "at {:.4} GHz the efficiency and the gains are not final: the fields were solved with the loss tangents of {loss_ghz:.4} GHz",
        figures.f_ghz
    );
    let fix = "list that frequency first in `oems_set_farfield`, and run again";
    (error > MAX_POWER_ERROR).then(|| Finding::warn(Check::DielectricLoss, detail).with_fix(fix))
}

fn far_field_frequency_ghz(scene: &Scene) -> Option<f64> {
    let mut listed = scene.far_field.freqs_ghz.iter().copied();
    listed.find(|&f_ghz| scene.far_field.enabled && scene.band.contains(f_ghz))
}

/// The relative error of a loss tangent at `f_ghz`, if it is right at `loss_ghz`.
fn mismatch(f_ghz: f64, loss_ghz: f64) -> f64 {
    (loss_ghz / f_ghz - 1.0).abs()
}
