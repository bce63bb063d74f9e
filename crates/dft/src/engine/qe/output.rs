//! The XML that `pw.x` writes, from release 6.3 on. It is in Hartree and bohr; we give eV and Å.

use anyhow::{Context, Result, ensure};
use nalgebra::Vector3;
use serde::Deserialize;
use simgate_bands::Sample;

use super::RYDBERG_EV;

const HARTREE_EV: f64 = 2.0 * RYDBERG_EV;
/// CODATA 2018, as in Quantum ESPRESSO.
const BOHR_ANGSTROM: f64 = 0.529_177_210_903;

/// What a run of `pw.x` left in `data-file-schema.xml`, whether or not it succeeded.
#[derive(Debug)]
pub(super) struct Output {
    /// 0 for success, 2 for an unconverged loop, 3 for an unfinished relaxation, 255 for a stop.
    pub(super) exit_status: i32,
    /// It is also false after a sound run at fixed density.
    pub(super) scf_converged: bool,
    pub(super) functional: String,
    /// Extrapolated to no smearing.
    pub(super) energy_ev: f64,
    /// With fixed occupations or a fixed moment, there may be none.
    pub(super) fermi_ev: Option<f64>,
    pub(super) electrons: f64,
    pub(super) magnetic_moment: f64,
    pub(super) forces_ev_per_a: Option<Vec<[f64; 3]>>,
    /// Negative when the cell is compressed.
    pub(super) stress_ev_per_a3: Option<[[f64; 3]; 3]>,
    pub(super) samples: Vec<Sample>,
}

#[derive(Deserialize)]
struct Document {
    #[serde(alias = "status")]
    exit_status: i32,
    output: Results,
}

#[derive(Deserialize)]
struct Results {
    convergence_info: Option<Convergence>,
    atomic_structure: AtomicStructure,
    dft: Functional,
    magnetization: Option<Magnetization>,
    total_energy: TotalEnergy,
    band_structure: BandStructure,
    forces: Option<Numbers>,
    stress: Option<Numbers>,
}

#[derive(Deserialize)]
struct Convergence {
    scf_conv: ScfConvergence,
}

#[derive(Deserialize)]
struct ScfConvergence {
    /// The oldest releases say this only by their exit status.
    convergence_achieved: Option<bool>,
}

#[derive(Deserialize)]
struct AtomicStructure {
    #[serde(rename = "@alat")]
    alat: f64,
    cell: Cell,
}

#[derive(Deserialize)]
struct Cell {
    a1: Numbers,
    a2: Numbers,
    a3: Numbers,
}

#[derive(Deserialize)]
struct Functional {
    functional: String,
}

#[derive(Deserialize)]
struct Magnetization {
    total: Option<f64>,
}

#[derive(Deserialize)]
struct TotalEnergy {
    /// The free energy E − TS.
    etot: f64,
    /// −TS.
    demet: Option<f64>,
}

#[derive(Deserialize)]
struct BandStructure {
    lsda: bool,
    noncolin: bool,
    nelec: f64,
    fermi_energy: Option<f64>,
    ks_energies: Vec<KohnShamEnergies>,
}

#[derive(Deserialize)]
struct KohnShamEnergies {
    /// Cartesian, in 2π/alat.
    k_point: Numbers,
    /// With spin, all up and then all down.
    eigenvalues: Numbers,
}

/// An element that holds a list of numbers.
#[derive(Deserialize)]
pub(super) struct Numbers {
    #[serde(rename = "$text")]
    text: String,
}

impl Output {
    pub(super) fn parse(xml: &str) -> Result<Self> {
        let Document {
            exit_status,
            output,
        } = quick_xml::de::from_str(xml)
            .context("it is not the XML of a finished `pw.x` run; it may be cut off")?;
        let bands = &output.band_structure;
        ensure!(
            !bands.noncolin,
            "non-collinear spin and spin-orbit coupling are not supported"
        );
        let force_unit = HARTREE_EV / BOHR_ANGSTROM;
        let stress = output
            .stress
            .map(|stress| stress.triples(-HARTREE_EV / BOHR_ANGSTROM.powi(3)))
            .transpose()?;
        let energy = output.total_energy.etot - output.total_energy.demet.unwrap_or(0.0) / 2.0;
        ensure!(energy.is_finite(), "its total energy is not a number");
        Ok(Self {
            exit_status,
            scf_converged: output.convergence_info.is_some_and(|info| {
                info.scf_conv
                    .convergence_achieved
                    .unwrap_or(exit_status == 0)
            }),
            functional: output.dft.functional,
            energy_ev: energy * HARTREE_EV,
            fermi_ev: bands.fermi_energy.map(|energy| energy * HARTREE_EV),
            electrons: bands.nelec,
            magnetic_moment: output
                .magnetization
                .and_then(|magnetization| magnetization.total)
                .unwrap_or(0.0),
            forces_ev_per_a: output
                .forces
                .map(|forces| forces.triples(force_unit))
                .transpose()?,
            stress_ev_per_a3: stress
                .map(|rows| {
                    rows.try_into()
                        .ok()
                        .context("the stress must have 9 numbers")
                })
                .transpose()?,
            samples: samples(bands, &output.atomic_structure)?,
        })
    }
}

fn samples(bands: &BandStructure, structure: &AtomicStructure) -> Result<Vec<Sample>> {
    let Cell { a1, a2, a3 } = &structure.cell;
    let axes = [a1.vector()?, a2.vector()?, a3.vector()?];
    let spins = if bands.lsda { 2 } else { 1 };
    let sample = |energies: &KohnShamEnergies| {
        let (k, values) = (
            energies.k_point.vector()?,
            energies.eigenvalues.scaled(HARTREE_EV)?,
        );
        ensure!(
            !values.is_empty() && values.len() % spins == 0,
            "a k-point has an incomplete list of eigenvalues"
        );
        Ok(Sample {
            point: axes.map(|axis| axis.dot(&k) / structure.alat),
            energies_ev: values
                .chunks(values.len() / spins)
                .map(<[f64]>::to_vec)
                .collect(),
        })
    };
    bands.ks_energies.iter().map(sample).collect()
}

impl Numbers {
    pub(super) fn scaled(&self, unit: f64) -> Result<Vec<f64>> {
        let number = |word: &str| {
            let value = word.parse::<f64>().ok().filter(|value| value.is_finite());
            value
                .map(|value| value * unit)
                .with_context(|| format!("it holds {word:?} where a number belongs"))
        };
        self.text.split_whitespace().map(number).collect()
    }

    fn triples(&self, unit: f64) -> Result<Vec<[f64; 3]>> {
        let values = self.scaled(unit)?;
        let (triples, rest) = values.as_chunks();
        ensure!(rest.is_empty(), "a list of vectors is incomplete");
        Ok(triples.to_vec())
    }

    fn vector(&self) -> Result<Vector3<f64>> {
        Ok((*self.triples(1.0)?.first().context("a vector is empty")?).into())
    }
}
