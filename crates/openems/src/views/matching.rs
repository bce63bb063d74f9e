//! Proposes matching networks for a simulated or a measured antenna, and draws the best.

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use schemars::JsonSchema;
use serde::Serialize;
use simgate_antenna::response::{MATCHED_DB, value_at};
use simgate_antenna::units::{decibels, to_significant_digits};
use simgate_report::{Chart, Panels, Series, Smith};
use simgate_sparams::{LadderPart, LoadPoint, Match, Matcher, Network, Placement, Reactance};
use simgate_verifier::{Finding, Verdict};

use super::pictures::SavedPicture;
use crate::check::ProjectCheck;
use crate::store::tables::Curve;
use crate::store::{MAX_FILE_BYTES, Project, ResultFolder, Workspace};

const PICTURE_FILE: &str = "matching.png";
/// The frequencies at which the search judges a network. Its figures use every frequency.
const SEARCH_POINTS: usize = 41;
const MAX_MEASURED_POINTS: usize = 10_001;
/// A network with more parts is preferred only if it delivers this much more power.
const WORTH_A_PART_DB: f64 = 0.1;
/// An antenna that accepts less of the power has a resistance that an error of 0.002 in its
/// reflection changes by over a tenth.
const LEAST_ACCEPTED_SHARE: f64 = 0.04;
const DIGITS: usize = 4;

/// What is to be matched.
#[derive(Debug)]
pub struct MatchRequest {
    pub band_ghz: [f64; 2],
    /// A measurement, which is used in place of the latest run.
    pub file_name: Option<String>,
    pub inductor_q: f64,
    pub capacitor_q: f64,
}

/// Networks between a source and the antenna. Each figure is the worst over the band.
#[derive(Debug, Serialize, JsonSchema)]
pub struct MatchProposal {
    verdict: Verdict,
    checks: Vec<Finding>,
    /// The run whose impedance was matched, unless a file gave it.
    run_id: Option<String>,
    source_ohm: f64,
    /// The antenna with no network.
    unmatched: Proposed,
    /// The best single part, L and π. The recommended one is first.
    networks: Vec<Proposed>,
    picture: String,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Proposed {
    /// From the source to the antenna.
    parts: Vec<ProposedPart>,
    s11_max_db: f64,
    /// The share of the accepted power that the parts pass on.
    network_efficiency_pct: f64,
    /// The share of the source's available power that reaches the antenna.
    delivered_pct: f64,
    /// The share that is radiated, at each frequency of the band with a final far field.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    total_efficiency: Vec<TotalEfficiency>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct TotalEfficiency {
    f_ghz: f64,
    total_efficiency_pct: f64,
}

/// A part in the terms of `oems_add_element`.
#[derive(Debug, Serialize, JsonSchema)]
struct ProposedPart {
    /// `series` or `shunt`.
    placement: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    inductance_nh: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    capacitance_pf: Option<f64>,
    /// The part's loss, in series with it.
    resistance_ohm: f64,
}

/// An antenna's reflection, and what else is known of it.
struct Antenna {
    frequencies_ghz: Vec<f64>,
    s11: Vec<Complex64>,
    reference_ohm: f64,
    /// Pairs of a frequency in GHz and a final radiation efficiency in per cent.
    efficiencies: Vec<(f64, f64)>,
    run_id: Option<String>,
    checks: Vec<Finding>,
}

pub fn propose_match(
    project: &Project,
    workspace: &Workspace,
    request: &MatchRequest,
) -> Result<MatchProposal> {
    for (name, quality) in [
        ("inductor_q", request.inductor_q),
        ("capacitor_q", request.capacitor_q),
    ] {
        ensure!(
            (1.0..=1e9).contains(&quality),
            "`{name}` must be from 1 to 1e9: {quality}"
        );
    }
    let antenna = match &request.file_name {
        Some(name) => Antenna::measured(project, workspace, name)?,
        None => Antenna::simulated(&ResultFolder::of(project, "")?)?,
    };
    let in_band = antenna.within(request.band_ghz)?;
    let matcher = Matcher {
        source_ohm: antenna.reference_ohm,
        inductor_q: request.inductor_q,
        capacitor_q: request.capacitor_q,
    };
    let stride = in_band.len().div_ceil(SEARCH_POINTS);
    let searched = in_band.iter().step_by(stride).chain(in_band.last());
    let ladders = matcher.best_ladders(&searched.copied().collect::<Vec<_>>());

    let judge = |ladder: &[LadderPart]| Proposed::of(ladder, &matcher, &antenna, &in_band);
    let mut judged: Vec<_> = ladders.iter().map(|it| (judge(it), it)).collect();
    let merit_db = |(proposed, ladder): &(Proposed, &Vec<LadderPart>)| {
        10.0 * proposed.delivered_pct.log10() - WORTH_A_PART_DB * ladder.len() as f64
    };
    judged.sort_by(|a, b| merit_db(b).total_cmp(&merit_db(a)));
    let (best, ladder) = (judged.first()).context("no part has a useful reactance in this band")?;

    let unmatched = judge(&[]);
    let mut checks = antenna.checks.clone();
    checks.extend(check_resistance(&unmatched));
    checks.push(check_match(best, &unmatched));
    let png = draw(project.name(), &matcher, ladder, &antenna, &in_band).png()?;
    let picture = SavedPicture::save(project, project.folder(), PICTURE_FILE, png)?;
    Ok(MatchProposal {
        verdict: Verdict::of(&checks),
        checks,
        run_id: antenna.run_id.clone(),
        source_ohm: antenna.reference_ohm,
        unmatched,
        networks: judged.into_iter().map(|(proposed, _)| proposed).collect(),
        picture: picture.file.absolute().display().to_string(),
    })
}

/// The picture of the latest proposal.
pub fn matching_picture(project: &Project) -> Result<SavedPicture> {
    let file = project.folder().child(PICTURE_FILE)?;
    ensure!(
        file.is_file(),
        "the project has no matching network; call `oems_match` first"
    );
    Ok(SavedPicture {
        png: file.read(MAX_FILE_BYTES)?,
        file,
    })
}

impl Antenna {
    fn simulated(results: &ResultFolder<'_>) -> Result<Self> {
        let summary = results.successful_summary()?;
        let curve = Curve::read(&results.path)?;
        let is_in_doubt = |f_ghz: f64| {
            let label = simgate_antenna::units::frequency_label(f_ghz);
            let mut names = summary.not_final.keys();
            names.any(|name| {
                name == "rad_efficiency_pct" || *name == format!("rad_efficiency_pct@{label}GHz")
            })
        };
        let far_fields = summary.figures.iter().flat_map(|figures| &figures.farfield);
        let mut checks = results.design_warnings();
        checks.extend(summary.checks.iter().filter(|it| it.is_problem()).cloned());
        Ok(Self {
            reference_ohm: curve.reference_ohm(),
            frequencies_ghz: curve.frequencies_ghz,
            s11: curve.s11,
            efficiencies: far_fields
                .filter(|at| !is_in_doubt(at.f_ghz))
                .map(|at| (at.f_ghz, at.rad_efficiency_pct))
                .collect(),
            run_id: summary.run_id.clone(),
            checks,
        })
    }

    /// The first port of a Touchstone file. A table is not taken, since it may lack the phase.
    fn measured(project: &Project, workspace: &Workspace, file_name: &str) -> Result<Self> {
        let file = workspace.input(project, file_name)?;
        let network = Network::from_touchstone(file.name(), &file.read(MAX_FILE_BYTES)?)
            .with_context(|| format!("cannot read `{file}` as a Touchstone file"))?
            .excerpt(0, [f64::MIN_POSITIVE, f64::MAX], MAX_MEASURED_POINTS);
        ensure!(
            network.frequencies_hz().len() > 1,
            "`{file}` must give at least two frequencies"
        );
        let reference = |port: usize| network.reference_ohm(port)[0].re;
        let references_ohm: Vec<_> = (0..network.ports()).map(reference).collect();
        Ok(Self {
            frequencies_ghz: network.frequencies_hz().iter().map(|hz| hz / 1e9).collect(),
            s11: network.renormalized(&references_ohm)?.trace(0, 0),
            reference_ohm: references_ohm[0],
            efficiencies: Vec::new(),
            run_id: None,
            checks: Vec::new(),
        })
    }

    fn at(&self, f_ghz: f64) -> LoadPoint {
        let s11 = value_at(&self.frequencies_ghz, &self.s11, f_ghz);
        LoadPoint {
            frequency_hz: f_ghz * 1e9,
            impedance_ohm: self.reference_ohm * (1.0 + s11) / (1.0 - s11),
        }
    }

    /// The impedance at both ends of a band, and at every known frequency between.
    fn within(&self, [low, high]: [f64; 2]) -> Result<Vec<LoadPoint>> {
        let known = &self.frequencies_ghz;
        let (first, last) = (known[0], known[known.len() - 1]);
        ensure!(
            first <= low && low <= high && high <= last,
            "`band_ghz` must be [low, high] within the {first} to {last} GHz at which the impedance \
             is known: [{low}, {high}]"
        );
        let between = known.iter().copied().filter(|&f| low < f && f < high);
        let frequencies = [low].into_iter().chain(between).chain([high]);
        let points: Vec<_> = frequencies.map(|f_ghz| self.at(f_ghz)).collect();
        for point in &points {
            ensure!(
                point.impedance_ohm.re > 0.0 && point.impedance_ohm.is_finite(),
                "at {:.4} GHz the antenna accepts no power, so nothing can match it; choose a band \
                 nearer its resonance, or check the analyser's calibration",
                point.frequency_hz / 1e9
            );
        }
        Ok(points)
    }
}

impl Proposed {
    fn of(
        ladder: &[LadderPart],
        matcher: &Matcher,
        antenna: &Antenna,
        in_band: &[LoadPoint],
    ) -> Self {
        let matches = Vec::from_iter(in_band.iter().map(|load| matcher.through(ladder, load)));
        let least = |figure: fn(&Match) -> f64| matches.iter().map(figure).fold(f64::MAX, f64::min);
        let rounded = |value: f64| to_significant_digits(value, DIGITS);
        let band_hz = in_band[0].frequency_hz..=in_band[in_band.len() - 1].frequency_hz;
        let total = |&(f_ghz, radiated_pct): &(f64, f64)| {
            let delivered = matcher.through(ladder, &antenna.at(f_ghz)).delivered_share;
            band_hz.contains(&(f_ghz * 1e9)).then(|| TotalEfficiency {
                f_ghz,
                total_efficiency_pct: rounded(delivered * radiated_pct),
            })
        };
        let efficiency = least(|it| it.delivered_share / (1.0 - it.reflection.norm_sqr()));
        Self {
            parts: ladder.iter().map(ProposedPart::of).collect(),
            s11_max_db: rounded(-least(|it| -decibels(it.reflection.norm()))),
            network_efficiency_pct: rounded(100.0 * efficiency),
            delivered_pct: rounded(100.0 * least(|it| it.delivered_share)),
            total_efficiency: antenna.efficiencies.iter().filter_map(total).collect(),
        }
    }
}

impl ProposedPart {
    fn of(part: &LadderPart) -> Self {
        let (inductance_nh, capacitance_pf) = match part.reactance {
            Reactance::InductanceNh(value) => (Some(value), None),
            Reactance::CapacitancePf(value) => (None, Some(value)),
        };
        Self {
            placement: placement_name(part.placement),
            inductance_nh,
            capacitance_pf,
            resistance_ohm: to_significant_digits(part.resistance_ohm, DIGITS),
        }
    }
}

fn placement_name(placement: Placement) -> &'static str {
    match placement {
        Placement::Series => "series",
        Placement::Shunt => "shunt",
    }
}

fn check_resistance(unmatched: &Proposed) -> Option<Finding> {
    let detail = format!(
        "the bare antenna accepts only {} % of the power, so its resistance is too uncertain for these figures to be quoted",
        unmatched.delivered_pct
    );
    let fix = "bring the antenna nearer to resonance with an element, and match what is left";
    (unmatched.delivered_pct < 100.0 * LEAST_ACCEPTED_SHARE)
        .then(|| Finding::warn(ProjectCheck::LoadKnown, detail).with_fix(fix))
}

fn check_match(best: &Proposed, unmatched: &Proposed) -> Finding {
    let mut detail = format!(
        "the first network gives S11 of {:.1} dB at worst, and delivers {:.1} % of the power against {:.1} % without it",
        best.s11_max_db, best.delivered_pct, unmatched.delivered_pct
    );
    if best.delivered_pct <= unmatched.delivered_pct {
        detail += ", so the antenna is better left as it is";
    }
    if best.s11_max_db.min(unmatched.s11_max_db) <= MATCHED_DB {
        return Finding::pass(ProjectCheck::BandMatched, detail);
    }
    Finding::warn(ProjectCheck::BandMatched, detail)
        .with_fix("narrow the band, or give the antenna more bandwidth of its own")
}

/// The reflection and the delivered power at every known frequency, and the band on a Smith chart.
fn draw(
    name: &str,
    matcher: &Matcher,
    ladder: &[LadderPart],
    antenna: &Antenna,
    in_band: &[LoadPoint],
) -> Panels {
    let describe = |part: &LadderPart| match part.reactance {
        Reactance::InductanceNh(value) => format!("{} {value} nH", placement_name(part.placement)),
        Reactance::CapacitancePf(value) => format!("{} {value} pF", placement_name(part.placement)),
    };
    let parts = Vec::from_iter(ladder.iter().map(describe)).join(", ");
    let ends = [in_band[0], in_band[in_band.len() - 1]];
    let [low_ghz, high_ghz] = ends.map(|end| end.frequency_hz / 1e9);
    let chart = |title: &str, axis: &str, figure: fn(Match) -> f64| {
        let curve = |ladder: &[LadderPart]| -> Vec<(f64, f64)> {
            let point = |&f_ghz: &f64| (f_ghz, figure(matcher.through(ladder, &antenna.at(f_ghz))));
            antenna.frequencies_ghz.iter().map(point).collect()
        };
        Chart::new(title, "Frequency (GHz)", axis)
            .series(Series::line(&parts, curve(ladder)))
            .series(Series::dashed("Unmatched", curve(&[])))
            .x_span("Band", low_ghz, high_ghz)
    };
    let locus = |ladder: &[LadderPart]| -> Vec<(f64, f64)> {
        let reflections = in_band
            .iter()
            .map(|load| matcher.through(ladder, load).reflection);
        reflections.map(|s| (s.re, s.im)).collect()
    };
    let start = matcher.through(ladder, &in_band[0]).reflection;
    let smith = Smith::new(&format!("The band on {} Ω", matcher.source_ohm))
        .series(Series::line(&parts, locus(ladder)))
        .series(Series::dashed("Unmatched", locus(&[])))
        .marker(&format!("{low_ghz} GHz"), start.re, start.im);
    let reflection = chart(&format!("{name}: reflection"), "|S₁₁| (dB)", |it| {
        decibels(it.reflection.norm())
    });
    let delivered = chart("Power that reaches the antenna", "Share (%)", |it| {
        100.0 * it.delivered_share
    });
    Panels::new()
        .panel(reflection.horizontal_line("−10 dB", MATCHED_DB))
        .panel(delivered)
        .panel(smith)
}
