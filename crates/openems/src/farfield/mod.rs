//! Directivity, efficiency and gain from the fields that a run recorded around the antenna.

mod pattern;
mod surface;

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_sparams::Signal;
use simgate_verifier::Finding;

use crate::engine::{Cut, PortSignals, Spectra, Terminal};
use crate::scene::Band;
use pattern::Pattern;
pub(crate) use pattern::Wall;
use surface::Face;

const RECORDING_FILE: &str = "recording.json";
pub(crate) const FORMAT_VERSION: u32 = 1;
const MAX_RECORDING_BYTES: u64 = 1 << 20;
/// What a null, or the far side of a wall, is shown as.
const FLOOR_DBI: f64 = -100.0;
/// Lossless antennas read within the first of these, and beyond the second the result is wrong.
const EFFICIENCY_LIMITS_PCT: [f64; 2] = [102.0, 105.0];
/// Twice the tolerance to which published directivities are reproduced.
const MAX_PATTERN_EXCESS_DB: f64 = 0.2;

/// The radiation at one frequency, with its cuts through the z axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FarField {
    pub(crate) figures: Radiation,
    /// The power in the pattern over that through the recording box. In open space they are equal.
    pattern_excess_db: f64,
    /// From −180 to 180.
    pub(crate) theta_deg: Vec<f64>,
    pub(crate) phi0_dbi: Vec<f64>,
    pub(crate) phi90_dbi: Vec<f64>,
}

/// How an antenna radiates at one frequency.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Radiation {
    pub f_ghz: f64,
    /// The largest directivity over the whole sphere.
    #[serde(rename = "Dmax_dBi")]
    pub dmax_dbi: f64,
    pub rad_efficiency_pct: f64,
    #[serde(rename = "gain_dBi")]
    pub gain_dbi: f64,
    #[serde(rename = "realized_gain_dBi")]
    pub realized_gain_dbi: f64,
    /// On the scale of the pulse's spectrum, so only ratios of powers have meaning.
    #[serde(rename = "Prad_W")]
    pub prad_w: f64,
    #[serde(rename = "Pacc_W")]
    pub pacc_w: f64,
    /// Where the directivity is largest. The original server does not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_theta_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_phi_deg: Option<f64>,
}

/// What it takes to turn the raw data of a run into a far field, then or later.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recording {
    pub(crate) format_version: u32,
    /// The run's folder within the simulation's, if it has one of its own.
    pub(crate) run: Option<String>,
    pub(crate) band: Band,
    pub(crate) theta_step_deg: f64,
    pub(crate) terminals: Vec<Terminal>,
    /// The indices of the ports that were driven together.
    pub(crate) driven: Vec<usize>,
    pub(crate) cut: Cut,
    /// From when on the whole surface sees nothing but the ring-down.
    pub(crate) quiet_from_s: f64,
    /// Every other face was recorded.
    pub(crate) walls: Vec<Wall>,
}

impl Recording {
    pub(crate) fn save(&self, sim_folder: &JailedPath) -> Result<()> {
        sim_folder.child(RECORDING_FILE)?.write_json(self)
    }

    fn folder(&self, sim_folder: &JailedPath) -> Result<JailedPath> {
        (self.run.as_ref()).map_or(Ok(sim_folder.clone()), |name| sim_folder.child(name))
    }

    /// `None` if the port accepts no power there, or none leaves the surface.
    pub(crate) fn far_field(
        &self,
        sim_folder: &JailedPath,
        spectra: &Spectra,
        f_ghz: f64,
    ) -> Result<Option<FarField>> {
        let folder = self.folder(sim_folder)?;
        let (_, clocks) = spectra
            .signals
            .ports
            .first()
            .context("the run has no port")?;
        let weights = clocks
            .each_ref()
            .map(|clock| self.weights(spectra, clock, f_ghz * 1e9));
        let faces = (0..6)
            .filter(|&face| self.walls.iter().all(|wall| wall.face != face))
            .map(|face| Face::read(&folder, face, clocks, &weights, &self.walls))
            .collect::<Result<Vec<_>>>()?;
        let prad_w: f64 = faces.iter().map(|face| face.power).sum();
        let states = spectra.states(&[f_ghz]);
        let driven = self
            .driven
            .iter()
            .filter_map(|&port| states.get(port))
            .flatten();
        let pacc_w: f64 = driven.clone().map(|port| port.accepted_power()).sum();
        let incident_w: f64 = driven.map(|port| port.incident().norm_sqr()).sum();
        if !(prad_w > 0.0 && prad_w.is_finite() && pacc_w > 0.0) {
            return Ok(None);
        }

        let pattern = Pattern::new(faces, &self.walls, f_ghz);
        let dbi = |intensity: f64| (10.0 * (4.0 * PI * intensity / prad_w).log10()).max(FLOOR_DBI);
        let steps = (360.0 / self.theta_step_deg).round().clamp(4.0, 3600.0);
        let theta_deg: Vec<f64> = (0..=steps as u32)
            .map(|step| 360.0 * f64::from(step) / steps - 180.0)
            .collect();
        let cut = |phi: f64| -> Vec<f64> {
            theta_deg
                .iter()
                .map(|theta| dbi(pattern.intensity(theta.to_radians(), phi)))
                .collect()
        };
        let (phi0_dbi, phi90_dbi) = (cut(0.0), cut(FRAC_PI_2));
        let (peak, pattern_w) = pattern.peak_and_power();
        let dmax_dbi = dbi(peak.intensity);
        let figures = Radiation {
            f_ghz,
            dmax_dbi,
            rad_efficiency_pct: 100.0 * prad_w / pacc_w,
            gain_dbi: dmax_dbi + 10.0 * (prad_w / pacc_w).log10(),
            realized_gain_dbi: dmax_dbi + 10.0 * (prad_w / incident_w).log10(),
            prad_w,
            pacc_w,
            max_theta_deg: Some(peak.theta.to_degrees().round()),
            max_phi_deg: Some(peak.phi.to_degrees().round().rem_euclid(360.0)),
        };
        Ok(Some(FarField {
            figures,
            pattern_excess_db: 10.0 * (pattern_w / prad_w).log10(),
            theta_deg,
            phi0_dbi,
            phi90_dbi,
        }))
    }

    /// [`Signal::transform`] as one weight for each sample. Every field of a linear system rings
    /// with the poles that its ports show, so the same weights extend them all.
    fn weights(&self, spectra: &Spectra, clock: &Signal, hz: f64) -> Vec<Complex64> {
        let weight = |sample| 2.0 * clock.step_s * Complex64::cis(-TAU * hz * clock.time_s(sample));
        let samples = clock.values.len();
        let mut weights: Vec<_> = (0..samples).map(weight).collect();
        let quiet = samples.saturating_sub((self.quiet_from_s / clock.step_s).ceil() as usize);
        if let Some(ringdown) = spectra.ringdown.as_ref().and_then(|it| it.shortened(quiet)) {
            let tail = ringdown.tail_weights(hz * clock.step_s);
            for (own, extra) in weights.iter_mut().rev().zip(tail.iter().rev()) {
                *own += extra * weight(samples);
            }
        }
        weights
    }
}

/// The far field of the run in `sim_folder`, at frequencies within its band.
pub(crate) fn evaluate(sim_folder: &JailedPath, frequencies_ghz: &[f64]) -> Result<Vec<FarField>> {
    let file = sim_folder.child(RECORDING_FILE)?;
    ensure!(
        file.is_file(),
        "this run recorded no far field; turn it on with `oems_set_farfield` and run the simulation again"
    );
    let recording: Recording = file.read_stored(MAX_RECORDING_BYTES, FORMAT_VERSION)?;
    let Band { fmin_ghz, fmax_ghz } = recording.band;
    for f_ghz in frequencies_ghz {
        ensure!(
            (fmin_ghz..=fmax_ghz).contains(f_ghz),
            "{f_ghz} GHz is outside the simulated band of {fmin_ghz} to {fmax_ghz} GHz; widen the band and run again"
        );
    }
    let signals = PortSignals::read(&recording.folder(sim_folder)?, &recording.terminals)?;
    ensure!(
        signals.len() >= recording.cut.samples.max(2),
        "the raw data in `{sim_folder}` are incomplete; run the simulation again"
    );
    let spectra = signals.spectra(recording.cut);
    let at = |&f_ghz: &f64| {
        let far_field = recording.far_field(sim_folder, &spectra, f_ghz)?;
        far_field
            .with_context(|| format!("{}; choose a frequency nearer a resonance", no_power(f_ghz)))
    };
    frequencies_ghz.iter().map(at).collect()
}

pub(crate) fn no_power(f_ghz: f64) -> String {
    format!("at {f_ghz:.4} GHz the antenna takes or radiates too little power to give a far field")
}

pub(crate) fn checks(far_fields: &[FarField]) -> Vec<Finding> {
    let mut checks = check_efficiency(far_fields);
    checks.extend(check_pattern_power(far_fields));
    checks
}

/// A wave that an absorbing face sends back changes the power through the box, but hardly the
/// pattern. Directivity is relative to that power, as in openEMS itself, and is then off.
fn check_pattern_power(far_fields: &[FarField]) -> Option<Finding> {
    let size = |far_field: &FarField| far_field.pattern_excess_db.abs();
    let worst = far_fields
        .iter()
        .max_by(|a, b| size(a).total_cmp(&size(b)))?;
    let (
        excess_db,
        Radiation {
            f_ghz, dmax_dbi, ..
        },
    ) = (worst.pattern_excess_db, worst.figures);
    let detail = format!(
        "at {f_ghz:.4} GHz the pattern's power differs by {excess_db:+.2} dB from that through the recording box"
    );
    Some(if size(worst) <= MAX_PATTERN_EXCESS_DB {
        Finding::pass("pattern_power", detail)
    } else {
        let detail = format!(
            "{detail}, so directivity and gain are that far off; the pattern's shape alone gives {:.2} dBi",
            dmax_dbi - excess_db
        );
        Finding::warn("pattern_power", detail).with_fix("use PML_8 faces, more air or a finer mesh")
    })
}

/// Whether any of these radiates more than it is given.
fn check_efficiency(far_fields: &[FarField]) -> Vec<Finding> {
    let figures = far_fields.iter().map(|it| it.figures);
    let Some(worst) = figures.max_by(|a, b| a.rad_efficiency_pct.total_cmp(&b.rad_efficiency_pct))
    else {
        return Vec::new();
    };
    let efficiency = worst.rad_efficiency_pct;
    let detail = format!(
        "the radiation efficiency is {efficiency:.1} % at {:.4} GHz",
        worst.f_ghz
    );
    let [doubtful, wrong] = EFFICIENCY_LIMITS_PCT;
    if efficiency <= doubtful {
        return vec![Finding::pass("efficiency", detail)];
    }
    let judge = if efficiency <= wrong {
        Finding::warn
    } else {
        Finding::fail
    };
    vec![
        judge("efficiency", detail + ", and no antenna exceeds 100 %").with_fix(
            "use PML_8 faces, more air or a longer run, or a frequency nearer a resonance",
        ),
    ]
}
