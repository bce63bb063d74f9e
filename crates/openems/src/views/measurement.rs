//! Compares a network analyser's Touchstone file or table with the simulated reflection.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use schemars::JsonSchema;
use serde::Serialize;
use simgate_antenna::response::{MATCHED_DB, magnitude_at};
use simgate_antenna::units::decibels;
use simgate_jail::JailedPath;
use simgate_sparams::{Network, Reflection};
use simgate_verifier::{Finding, Verdict};

use super::charts;
use super::pictures::MEASUREMENT_FILE;
use crate::check::ProjectCheck;
use crate::store::tables::Curve;
use crate::store::{MAX_FILE_BYTES, ResultFolder, Workspace};

/// The shift of the resonance that a laminate's permittivity tolerance of ±4 % can cause.
const SHIFT_TOLERANCE_PCT: f64 = 2.0;
const MIN_SHARED_POINTS: usize = 3;
/// A measurement with more points in the band is thinned. Few analysers give more.
const MAX_SHARED_POINTS: usize = 100_001;
const TABLE_EXTENSIONS: [&str; 3] = [".csv", ".tsv", ".txt"];
/// Noise and a drifting calibration keep a measured |S11| below this, which is +0.8 dB.
const MAX_MEASURED_REFLECTION: f64 = 1.1;
/// A curve whose linear |S11| varies by less than this has no resonance.
const LEAST_DIP: f64 = 0.05;
/// The difference in linear |S11| between two minima that tolerances of manufacture can cause.
const MATCH_TOLERANCE: f64 = 0.25;

/// Measurement against simulation, over the frequencies that both cover.
#[derive(Debug, Serialize, JsonSchema)]
pub struct MeasurementComparison {
    verdict: Verdict,
    checks: Vec<Finding>,
    overlap_ghz: [f64; 2],
    /// Both reflections refer to this resistance.
    reference_ohm: f64,
    measured: Minimum,
    simulated: Minimum,
    /// Each delta is measured minus simulated.
    delta_f_mhz: f64,
    delta_f_pct: f64,
    delta_s11_min_db: f64,
    delta_bw_mhz: Option<f64>,
    /// In linear |S11|, which a cable's delay does not affect.
    rms_magnitude_difference: f64,
    picture: String,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Minimum {
    f_res_ghz: f64,
    s11_min_db: f64,
    /// Null unless the curve crosses −10 dB on both sides.
    bw_mhz: Option<f64>,
    #[serde(skip)]
    is_at_edge: bool,
    /// How far linear |S11| rises from the minimum.
    #[serde(skip)]
    rise: f64,
}

/// The measured reflection at one port, within the simulated band.
struct Measurement {
    frequencies_ghz: Vec<f64>,
    s11: Vec<Complex64>,
}

/// Compares the reflection at the file's `port`, counted from 1, and draws both curves.
pub fn compare_measurement(
    results: &ResultFolder<'_>,
    workspace: &Workspace,
    file_name: &str,
    port: usize,
) -> Result<MeasurementComparison> {
    results.successful_summary()?;
    let file = workspace.input(results.project, file_name)?;
    let (measurement, curve) = Measurement::read(&file, port, Curve::read(&results.path)?)?;

    let frequencies = &measurement.frequencies_ghz;
    let low_ghz = frequencies[0];
    let high_ghz = frequencies[frequencies.len() - 1];
    let shared = covering_range(&curve.frequencies_ghz, low_ghz, high_ghz);
    let simulated = Minimum::of(&curve.frequencies_ghz[shared.clone()], &curve.s11[shared])?;
    let measured = Minimum::of(frequencies, &measurement.s11)?;
    let delta_f_pct = 100.0 * (measured.f_res_ghz / simulated.f_res_ghz - 1.0);

    let picture = results.path.child(MEASUREMENT_FILE)?;
    let chart = charts::comparison(
        results.project.name(),
        &curve,
        frequencies,
        &measurement.s11,
    );
    results.project.write_in_place(&picture, &chart.png()?)?;
    let mut checks = results.design_warnings();
    checks.extend([
        measurement.check_passivity(),
        check_resonance(&measured, &simulated, delta_f_pct),
        check_match(&measured, &simulated),
    ]);
    Ok(MeasurementComparison {
        verdict: Verdict::of(&checks),
        checks,
        overlap_ghz: [low_ghz, high_ghz],
        reference_ohm: curve.reference_ohm(),
        delta_f_mhz: 1e3 * (measured.f_res_ghz - simulated.f_res_ghz),
        delta_f_pct,
        delta_s11_min_db: measured.s11_min_db - simulated.s11_min_db,
        delta_bw_mhz: measured.bw_mhz.zip(simulated.bw_mhz).map(|(a, b)| a - b),
        rms_magnitude_difference: measurement.rms_difference_from(&curve),
        measured,
        simulated,
        picture: picture.absolute().display().to_string(),
    })
}

impl Measurement {
    /// The measurement, and the simulated curve for the same reference resistance.
    fn read(file: &JailedPath, port: usize, curve: Curve) -> Result<(Self, Curve)> {
        let name = file.name().to_lowercase();
        if !TABLE_EXTENSIONS
            .iter()
            .any(|extension| name.ends_with(extension))
        {
            let network = Network::from_touchstone(file.name(), &file.read(MAX_FILE_BYTES)?)
                .with_context(|| format!("cannot read `{file}` as a Touchstone file"))?;
            return Ok((Self::of(&network, port, &curve)?, curve));
        }
        let (low, high) = first_and_last(&curve.frequencies_ghz);
        let network =
            Network::from_table(&file.read(MAX_FILE_BYTES)?, port, [low * 1e9, high * 1e9])
                .with_context(|| format!("cannot read `{file}` as a table"))?;
        // Without its phase the measurement cannot be renormalised, but the simulation can.
        let curve = curve.referred_to(network.reference_ohm(0)[0].re);
        Ok((Self::of(&network, 1, &curve)?, curve))
    }

    fn of(network: &Network, port: usize, curve: &Curve) -> Result<Self> {
        let ports = network.ports();
        ensure!(
            (1..=ports).contains(&port),
            "`port` must be from 1 to {ports}, the file's ports: {port}"
        );
        let (low, high) = first_and_last(&curve.frequencies_ghz);
        let (start_hz, stop_hz) = first_and_last(network.frequencies_hz());
        let (start, stop) = (start_hz / 1e9, stop_hz / 1e9);
        let shared = network.excerpt(port - 1, [low * 1e9, high * 1e9], MAX_SHARED_POINTS);
        ensure!(
            shared.frequencies_hz().len() >= MIN_SHARED_POINTS,
            "the file covers {start} to {stop} GHz and the simulation {low} to {high} GHz, so they \
             share fewer than {MIN_SHARED_POINTS} points; simulate the measured band"
        );

        Ok(Self {
            frequencies_ghz: shared
                .frequencies_hz()
                .iter()
                .map(|hertz| hertz / 1e9)
                .collect(),
            s11: reflection_on(&shared, port - 1, curve.reference_ohm())?,
        })
    }

    fn check_passivity(&self) -> Finding {
        let largest = self.s11.iter().map(|s| s.norm()).fold(0.0, f64::max);
        let detail = format!("the measured |S11| reaches {:+.1} dB", decibels(largest));
        if largest <= MAX_MEASURED_REFLECTION {
            return Finding::pass(ProjectCheck::MeasurementPassive, detail);
        }
        Finding::fail(ProjectCheck::MeasurementPassive, detail + ", and no antenna exceeds 0 dB").with_fix(
            "check that the file's option line or heading gives the format of its numbers, and the analyser's calibration",
        )
    }

    fn rms_difference_from(&self, curve: &Curve) -> f64 {
        let mut sum_of_squares = 0.0;
        for (&f_ghz, measured) in self.frequencies_ghz.iter().zip(&self.s11) {
            let simulated = magnitude_at(&curve.frequencies_ghz, &curve.s11, f_ghz);
            sum_of_squares += (measured.norm() - simulated).powi(2);
        }
        (sum_of_squares / self.s11.len() as f64).sqrt()
    }
}

/// The reflection at the port with this index, renormalised to `reference_ohm`. The other ports
/// keep the loads that they were measured with.
fn reflection_on(network: &Network, port: usize, reference_ohm: f64) -> Result<Vec<Complex64>> {
    let is_same_reference = network
        .reference_ohm(port)
        .iter()
        .all(|ohm| *ohm == Complex64::from(reference_ohm));
    if is_same_reference {
        return Ok(network.trace(port, port));
    }
    let mut references_ohm: Vec<f64> = (0..network.ports())
        .map(|index| network.reference_ohm(index)[0].re)
        .collect();
    references_ohm[port] = reference_ohm;
    Ok(network.renormalized(&references_ohm)?.trace(port, port))
}

/// The indices from the last frequency below `low_ghz` to the first at or above `high_ghz`.
fn covering_range(frequencies_ghz: &[f64], low_ghz: f64, high_ghz: f64) -> Range<usize> {
    let first = frequencies_ghz
        .partition_point(|f| *f < low_ghz)
        .saturating_sub(1);
    let last = frequencies_ghz.partition_point(|f| *f < high_ghz);
    first..frequencies_ghz.len().min(last + 1)
}

fn first_and_last(values: &[f64]) -> (f64, f64) {
    let first = values.first().copied().unwrap_or_default();
    let last = values.last().copied().unwrap_or_default();
    (first, last)
}

impl Minimum {
    fn of(frequencies_ghz: &[f64], s11: &[Complex64]) -> Result<Self> {
        let reflection = Reflection::new(frequencies_ghz, s11).context("the curve is empty")?;
        let point = reflection.deepest_index();
        let crossings = reflection.crossings(point, MATCHED_DB);
        Ok(Self {
            f_res_ghz: frequencies_ghz[point],
            s11_min_db: decibels(s11[point].norm()),
            bw_mhz: crossings.and_then(|[low, high]| Some(1e3 * (high? - low?))),
            is_at_edge: point == 0 || point + 1 == s11.len(),
            rise: s11.iter().map(|s| s.norm()).fold(0.0, f64::max) - s11[point].norm(),
        })
    }
}

fn check_resonance(measured: &Minimum, simulated: &Minimum, shift_pct: f64) -> Finding {
    let detail = format!("the measured resonance is {shift_pct:+.2} % from the simulated one");
    if measured.is_at_edge || simulated.is_at_edge {
        let detail =
            "a curve has its minimum at the edge of the shared band, so that is no resonance";
        Finding::warn(ProjectCheck::ResonanceAgrees, detail)
            .with_fix("measure and simulate a wider band")
    } else if measured.rise.min(simulated.rise) < LEAST_DIP {
        let detail = "a curve is nearly flat over the shared band, so it shows no resonance";
        Finding::warn(ProjectCheck::ResonanceAgrees, detail)
            .with_fix("check that the antenna was connected, and measure a wider band")
    } else if shift_pct.abs() > SHIFT_TOLERANCE_PCT {
        Finding::warn(ProjectCheck::ResonanceAgrees, detail)
            .with_fix("check the built dimensions, the permittivity, the feed and the mesh")
    } else {
        Finding::pass(ProjectCheck::ResonanceAgrees, detail)
    }
}

fn check_match(measured: &Minimum, simulated: &Minimum) -> Finding {
    let detail = format!(
        "the measured reflection falls to {:.1} dB, and the simulated one to {:.1} dB",
        measured.s11_min_db, simulated.s11_min_db
    );
    let linear = |minimum: &Minimum| 10_f64.powf(minimum.s11_min_db / 20.0);
    if (linear(measured) - linear(simulated)).abs() <= MATCH_TOLERANCE {
        return Finding::pass(ProjectCheck::MatchAgrees, detail);
    }
    Finding::warn(ProjectCheck::MatchAgrees, detail)
        .with_fix("check the connector, the feed's position and the board's loss, and that this is the right file")
}
