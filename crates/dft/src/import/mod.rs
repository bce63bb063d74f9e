//! Reads and checks a VASP or Quantum ESPRESSO calculation that was made elsewhere.

mod checks;
mod figures;
mod files;
mod layout;
mod levels;
mod parts;

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use simgate_bands::{GapKind, Point};
use simgate_crystal::Structure;
use simgate_verifier::{Finding, Judgement, Rules, Status, Verdict, sha256_of_file};
use strum::IntoEnumIterator;

use self::checks::Check;
use self::files::CalculationFiles;
use self::layout::KPointLayout;
pub(crate) use self::levels::{FilledBands, Filling};
use crate::cache::{METHOD_REVISION, first_revision};
use crate::engine::EngineKind;
use crate::engine::parsed::ParsedOutput;
use crate::properties::{METHOD_REVISION_CHECK, OutputFile, method_revision_warning};
use crate::settings::Settings;

/// An electron count outside this range means that the file is damaged.
const PLAUSIBLE_ELECTRONS: Range<f64> = 1e-3..1e7;

/// The values that a run stores from an imported calculation. The files themselves are not copied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ImportedCalculation {
    /// The path of the file that was read, as replies show it.
    pub(crate) file: String,
    pub(crate) sha256: String,
    pub(crate) engine: EngineKind,
    pub(crate) functional: Option<String>,
    pub(crate) ecut_ev: Option<f64>,
    /// A log or a truncated file may contain no structure.
    pub(crate) structure: Option<Structure>,
    pub(crate) energy_ev: Option<f64>,
    pub(crate) max_force_ev_per_a: Option<f64>,
    pub(crate) magnetic_moment: Option<f64>,
    pub(crate) filled: Option<FilledBands>,
    checks: Vec<Finding>,
    /// The revision of our method that read the calculation.
    #[serde(default = "first_revision")]
    method_revision: u32,
}

/// The result of reading a calculation.
pub(crate) struct Import {
    pub(crate) calculation: ImportedCalculation,
    /// Empty if the output does not state it.
    pub(crate) engine_version: String,
    /// Plots and tables, made now because the run does not store the eigenvalues. Empty if a check
    /// failed.
    pub(crate) figures: Vec<OutputFile>,
}

/// Reads the folder or output file at `path`. A failed calculation gives failing findings. Only a
/// path that cannot be read as a calculation gives an error.
pub(crate) fn read(settings: &Settings, path: &str) -> Result<Import> {
    let source = CalculationFiles::at(&match path.trim_end_matches(['/', '\\']) {
        "." => settings.repository().clone(),
        _ => settings.repository().join(path)?,
    })?;
    let mut output = source.read()?;
    let layout = prepare(&mut output, &source.point_names())
        .with_context(|| format!("cannot use `{}`", source.file))?;
    let filled = (output.levels.as_ref().zip(layout.as_ref()))
        .map(|(levels, layout)| FilledBands::new(levels, layout));
    let calculation = ImportedCalculation {
        engine: source.engine,
        file: settings.display_path(&source.file),
        sha256: sha256_of_file(&source.file)?,
        checks: checks::all(&output, filled.as_ref(), &source.log_failures()?),
        functional: output.functional.take(),
        ecut_ev: output.ecut_ev,
        max_force_ev_per_a: checks::max_force(&output),
        // In a non-self-consistent run, the energy and moment are missing or come from k-points
        // that need not sample the zone.
        energy_ev: output.energy_ev.filter(|_| !output.is_fixed_density),
        magnetic_moment: (output.magnetic_moment).filter(|_| !output.is_fixed_density),
        structure: output.structure,
        filled,
        method_revision: METHOD_REVISION,
    };
    let figures = match output.levels.zip(layout) {
        Some((levels, layout)) if Verdict::of(&calculation.checks) != Verdict::Fail => {
            figures::draw(&calculation, &levels, &layout)?
        }
        _ => Vec::new(),
    };
    Ok(Import {
        calculation,
        engine_version: output.release.unwrap_or_default(),
        figures,
    })
}

impl ImportedCalculation {
    /// Judges the findings made at import, together with the finding `evidence`.
    pub(crate) fn judge(&self, evidence: Option<Finding>) -> Judgement {
        let findings = self
            .checks
            .iter()
            .cloned()
            .chain(self.earlier_faults())
            .chain(evidence);
        let rules = Rules::of(Check::iter()).including([METHOD_REVISION_CHECK]);
        Judgement::new(findings.collect(), rules)
    }

    /// The warning for an import that a fault of an earlier revision could have touched.
    fn earlier_faults(&self) -> Option<Finding> {
        let filled = self
            .filled
            .as_ref()
            .filter(|_| self.method_revision < METHOD_REVISION)?;
        let mut faults = Vec::new();
        if let Some(gap) = filled.filling.gap() {
            if self.magnetic_moment.is_some() || gap.valence.spin + gap.conduction.spin > 0 {
                faults.push("could pair opposite spins in the direct gap");
            }
            if gap.kind == GapKind::Zero {
                faults.push("could take a sparsely sampled metal for bands that touch");
            }
        }
        if filled.has_path && !filled.covers_zone && self.energy_ev.is_some() {
            faults.push("accepted a density that was made self-consistent on a band path");
        }
        method_revision_warning(&faults, "import it again")
    }

    /// True if the electronic loop or the relaxation failed to converge.
    pub(crate) fn is_unconverged(&self) -> bool {
        let mut failures = self
            .checks
            .iter()
            .filter(|finding| finding.status == Status::Fail);
        failures.any(|finding| {
            finding.is_of(Check::ScfConvergence) || finding.is_of(Check::IonicConvergence)
        })
    }

    /// The formula of the cell, or an empty string if there is no structure.
    pub(crate) fn formula(&self) -> String {
        self.structure
            .as_ref()
            .map(Structure::formula)
            .unwrap_or_default()
    }
}

/// Drops an unusable structure, validates and sorts the eigenvalues, and finds the layout of the
/// k-points. Returns `None` if the output has no eigenvalues.
fn prepare(output: &mut ParsedOutput, names: &[(Point, String)]) -> Result<Option<KPointLayout>> {
    output.structure.take_if(|structure| {
        let mut positions = structure.sites.iter().flat_map(|site| site.position);
        !(structure.volume().is_normal() && positions.all(f64::is_finite))
    });
    let Some(levels) = &mut output.levels else {
        return Ok(None);
    };
    let structure = output.structure.as_ref().context("it has no usable cell")?;
    let first = levels.samples.first().context("it has no k-points")?;
    let spins = first.energies_ev.len();
    let bands = first.energies_ev.first().map_or(0, Vec::len);
    for sample in &mut levels.samples {
        ensure!(
            (1..=2).contains(&spins)
                && bands > 0
                && sample.energies_ev.len() == spins
                && sample.energies_ev.iter().all(|spin| spin.len() == bands),
            "some of its eigenvalues are missing, so it is damaged; copy it again"
        );
        // Some eigensolvers leave the bands unsorted.
        for energies in &mut sample.energies_ev {
            energies.sort_by(f64::total_cmp);
        }
    }
    ensure!(
        PLAUSIBLE_ELECTRONS.contains(&levels.electrons),
        "it states {} electrons, so it is damaged; copy it again",
        levels.electrons
    );
    Ok(Some(KPointLayout::new(levels, structure, names)))
}

#[cfg(test)]
mod tests {
    use simgate_bands::Sample;
    use simgate_crystal::builders::body_centred_cubic;
    use simgate_jail::JailedPath;
    use simgate_testkit::{corpus, fuzz};

    use super::*;
    use crate::engine::parsed::{Levels, LoopOutcome};
    use crate::engine::{qe, text, vasp};

    /// Runs every step of an import except drawing. Returns true if the output has eigenvalues.
    fn import_without_figures(output: Result<ParsedOutput>) -> bool {
        let Ok(mut output) = output else {
            return false;
        };
        let Ok(layout) = prepare(&mut output, &[]) else {
            return false;
        };
        let filled = output.levels.as_ref().zip(layout).map(|(levels, layout)| {
            let filled = FilledBands::new(levels, &layout);
            let _ = filled.covers_zone.then(|| filled.densities(levels));
            filled
        });
        assert!(!checks::all(&output, filled.as_ref(), &[]).is_empty());
        output
            .structure
            .inspect(|structure| drop(structure.to_cif()));
        filled.is_some()
    }

    /// The filled bands and findings of a converged run of a cubic crystal with these `levels`.
    fn judged(levels: Levels) -> (FilledBands, Vec<Finding>) {
        let mut output = ParsedOutput {
            structure: Some(body_centred_cubic("Fe", 2.87)),
            electronic: Some(LoopOutcome {
                converged: Some(true),
                detail: String::new(),
            }),
            levels: Some(levels),
            ..ParsedOutput::default()
        };
        let layout = prepare(&mut output, &[]).unwrap().unwrap();
        let filled = FilledBands::new(output.levels.as_ref().unwrap(), &layout);
        let findings = checks::all(&output, Some(&filled), &[]);
        (filled, findings)
    }

    fn status(findings: &[Finding], check: Check) -> Status {
        findings
            .iter()
            .find(|finding| finding.is_of(check))
            .unwrap()
            .status
    }

    /// Two bands with a direct gap at Γ, on a line of six k-points of this `weight` from there.
    fn band_path(weight: f64) -> Levels {
        let sample = |step: u8| Sample {
            point: [0.1 * f64::from(step), 0.0, 0.0],
            energies_ev: vec![vec![-f64::from(step), 1.0 + f64::from(step)]],
        };
        Levels {
            samples: (0..6).map(sample).collect(),
            weights: vec![weight; 6],
            electrons: 2.0,
            ..Levels::default()
        }
    }

    #[test]
    fn a_density_that_is_self_consistent_on_a_band_path_warns() {
        let (_, findings) = judged(band_path(1.0));
        assert_eq!(status(&findings, Check::ScfConvergence), Status::Warn);
    }

    #[test]
    fn a_hybrid_run_names_an_edge_that_its_grid_holds_too() {
        let mut levels = band_path(0.0);
        let grid = [levels.samples[0].clone(), levels.samples[5].clone()];
        levels.samples.splice(0..0, grid);
        levels.weights.splice(0..0, [1.0, 215.0]);
        let (filled, findings) = judged(levels);
        assert_eq!(filled.valence_label.as_deref(), Some("Γ"));
        assert_eq!(status(&findings, Check::ScfConvergence), Status::Pass);
        assert_eq!(status(&findings, Check::BandEdges), Status::Pass);
    }

    #[test]
    fn a_partly_filled_level_on_two_k_points_is_no_zero_gap() {
        let sample = |point, level_ev: f64| Sample {
            point,
            energies_ev: vec![
                vec![-3.0, level_ev, level_ev, 4.0],
                vec![-2.0, 3.0, 3.5, 5.0],
            ],
        };
        let (filled, findings) = judged(Levels {
            samples: vec![sample([0.0; 3], 0.0), sample([0.5, 0.0, 0.0], 0.001)],
            weights: vec![1.0, 7.0],
            is_grid: true,
            electrons: 3.0,
            ..Levels::default()
        });
        assert!(matches!(filled.filling, Filling::Undecided));
        assert_eq!(status(&findings, Check::BandEdges), Status::Warn);
    }

    fn samples(names: &[&str]) -> Vec<String> {
        let corpus = JailedPath::root(corpus().unwrap()).unwrap();
        names
            .iter()
            .map(|name| text::read_whole(&corpus.join(name).unwrap()).unwrap())
            .collect()
    }

    #[test]
    #[ignore = "needs SIMGATE_CORPUS"]
    fn fuzz_vasp_xml() {
        let samples = samples(&["vasp/vasprun.LiF.xml.gz", "vasp/vasprun.Al.xml.gz"]);
        // Most of a file is its density of states, which is not read.
        let without_dos = |text: &String| {
            let (start, end) = (text.find("<total>").unwrap(), text.rfind("</dos>").unwrap());
            format!("{}{}", &text[..start], &text[end..])
        };
        let folder = tempfile::tempdir().unwrap();
        let file = JailedPath::root(folder.path())
            .unwrap()
            .child("vasprun.xml")
            .unwrap();
        let parse = |text: &str| {
            std::fs::write(file.absolute(), text).unwrap();
            import_without_figures(vasp::read_xml(&file))
        };
        fuzz(&Vec::from_iter(samples.iter().map(without_dos)), parse).unwrap();
    }

    #[test]
    #[ignore = "needs SIMGATE_CORPUS"]
    fn fuzz_qe_xml() {
        let names = [
            "qe/default_xml_211101.xml",
            "qe/tot_magnetization.xml",
            "qe/vcrelax_success.xml",
        ];
        fuzz(&samples(&names), |text| {
            import_without_figures(qe::read_xml(text))
        })
        .unwrap();
    }

    #[test]
    fn fuzz_qe_logs() {
        let sample = include_str!("../../tests/fixtures/silicon_relaxation.out");
        fuzz(&[sample], |text| import_without_figures(qe::read_log(text))).unwrap();
    }
}
