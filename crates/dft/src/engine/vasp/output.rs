//! Interprets a `vasprun.xml`. The file does not state convergence, so that is inferred.

use anyhow::{Context, Result, ensure};
use nalgebra::Vector3;
use simgate_bands::{Point, Sample};
use simgate_crystal::{Site, Structure};

use super::vasprun::{Geometry, State, Table, Vasprun};
use super::xml::Ending;
use crate::engine::parsed::{Levels, LoopOutcome, Motion, Overflow, ParsedOutput};

/// The allowance for rounding: the file prints energies and tolerances with eight decimals.
const ROUNDING_EV: f64 = 1e-7;
/// Values of `ALGO` that start from finished orbitals and make no density.
const NON_ITERATIVE_ALGORITHMS: [&str; 6] = ["exact", "diag", "eigenval", "none", "nothing", "chi"];

impl Vasprun {
    pub(super) fn interpret(&self, ending: &Ending) -> Result<ParsedOutput> {
        let steps = self.finished_steps;
        let interruption = match ending {
            Ending::CutOff => Some(format!(
                "the XML is cut off (finished ionic steps: {steps}), so VASP was killed, crashed or is still running"
            )),
            Ending::Damaged(byte) => Some(format!("the XML is damaged near byte {byte}")),
            Ending::Complete if steps == 0 => Some("VASP finished no ionic step".to_owned()),
            Ending::Complete => None,
        };
        let is_unusable = interruption.is_some() || self.overflow == Some(Overflow::Persistent);
        let header = ParsedOutput {
            release: self.word("version").map(str::to_owned),
            functional: self.functional(),
            ecut_ev: self.number("ENMAX"),
            structure: self.structure(&self.initial_geometry),
            interruption,
            overflow: self.overflow,
            ..ParsedOutput::default()
        };
        if is_unusable {
            return Ok(header);
        }
        let step = &self.step;
        // A GW step moves nothing, and repeats no structure.
        let structure = self.structure(if self.is_gw() && step.geometry.positions.is_empty() {
            &self.initial_geometry
        } else {
            &step.geometry
        });
        let structure = structure.context("its last step has no complete structure")?;
        let forces = self.free_forces(&structure);
        // VASP 5 prints a wrong `e_0_energy` for the step, and the right one for each iteration.
        let energy = || {
            let smearing = step.last_iteration_extrapolated_ev? - step.last_iteration_energy_ev?;
            Some(step.free_energy_ev? + smearing)
        };
        Ok(ParsedOutput {
            structure: Some(structure),
            electronic: Some(self.electronic_convergence()),
            is_fixed_density: self.number("ICHARG").is_some_and(|icharg| icharg >= 10.0),
            motion: self.motion(forces.as_deref()),
            energy_ev: energy(),
            forces_ev_per_a: forces,
            magnetic_moment: self.magnetic_moment(),
            levels: self.levels()?,
            ..header
        })
    }

    fn functional(&self) -> Option<String> {
        let gradient = self.word("GGA").map(str::to_uppercase);
        let base = match (self.meta_gga(), gradient.as_deref()) {
            (Some(name), _) => name.to_uppercase(),
            (None, Some("PE")) => "PBE".to_owned(),
            (None, Some("PS")) => "PBEsol".to_owned(),
            (None, Some(tag)) => format!("GGA={tag}"),
            (None, None) if self.has_pbe_data? => "PBE".to_owned(),
            (None, None) => "the POTCAR's own, not PBE".to_owned(),
        };
        let if_set = |name, words| if self.is_set(name) { words } else { "" };
        Some(format!(
            "{}{base}{}{}{}",
            if self.is_gw() {
                "GW on "
            } else {
                if_set("LHFCALC", "hybrid on ")
            },
            self.dispersion()
                .map_or_else(String::new, |name| format!("+{name}")),
            if_set("LDAU", "+U"),
            if_set("LSORBIT", " with spin-orbit coupling")
        ))
    }

    fn is_gw(&self) -> bool {
        let algorithm = self.word("ALGO").unwrap_or_default().to_uppercase();
        algorithm.contains("GW") || algorithm.contains("G0W0")
    }

    /// The name of the correction for van der Waals forces, if there is one.
    fn dispersion(&self) -> Option<String> {
        if self.is_set("LUSE_VDW") {
            // Before `IVDW_NL` existed, a meta-GGA could only be paired with rVV10.
            let is_rvv10 = match self.word("IVDW_NL") {
                Some("1") => false,
                Some("2") => true,
                _ => self.meta_gga().is_some(),
            };
            return Some(if is_rvv10 { "rVV10" } else { "vdW-DF" }.to_owned());
        }
        let name = match self.word("IVDW").unwrap_or("0") {
            "0" if self.is_set("LVDW") => "D2",
            "0" => return None,
            "1" | "10" => "D2",
            "11" => "D3",
            "12" => "D3(BJ)",
            "13" => "D4",
            "2" | "20" => "TS",
            "21" => "TS/HI",
            "202" => "MBD",
            "4" => "dDsC",
            other => return Some(format!("vdW (IVDW={other})")),
        };
        Some(name.to_owned())
    }

    fn meta_gga(&self) -> Option<&str> {
        let name = self.word("METAGGA");
        name.filter(|name| !matches!(name.to_lowercase().as_str(), "f" | "none"))
    }

    fn structure(&self, geometry: &Geometry) -> Option<Structure> {
        let sites = self.elements.iter().zip(&geometry.positions);
        let structure = Structure {
            cell: geometry.cell.as_slice().try_into().ok()?,
            sites: sites
                .map(|(element, &position)| Site::new(element, position))
                .collect(),
        };
        (self.elements.len() == geometry.positions.len()).then_some(structure)
    }

    /// The forces without their fixed components.
    ///
    /// Selective dynamics holds an atom along lattice vectors, not along Cartesian axes.
    fn free_forces(&self, structure: &Structure) -> Option<Vec<[f64; 3]>> {
        let mut forces = self.step.forces_ev_per_a.clone();
        let lattice = structure.lattice();
        let to_fractions = lattice.try_inverse()?;
        for (force, may_move) in forces.iter_mut().zip(&self.may_move) {
            let along_axes = to_fractions * Vector3::from(*force);
            *force = (lattice * along_axes.component_mul(&Vector3::from(may_move.map(f64::from))))
                .into();
        }
        (forces.len() == structure.sites.len()).then_some(forces)
    }

    fn electronic_convergence(&self) -> LoopOutcome {
        let unknown = |detail: &str| LoopOutcome {
            converged: None,
            detail: detail.to_owned(),
        };
        let algorithm = self.word("ALGO").unwrap_or_default().to_lowercase();
        let has_response = self.is_set("LEPSILON")
            || self.is_set("LCALCEPS")
            || matches!(self.number("IBRION"), Some(7.0 | 8.0));
        let count = self.step.iterations;
        let Some(limit) = self.number("NELM").filter(|_| count > 0) else {
            return unknown("the last step lists no electronic iterations");
        };
        if has_response {
            return unknown(
                "the file does not tell the iterations of linear response from those of the ground state",
            );
        }
        if limit == 1.0 && NON_ITERATIVE_ALGORITHMS.contains(&algorithm.as_str()) {
            return unknown("the run took its orbitals from an earlier one");
        }
        if count as f64 >= limit {
            return LoopOutcome::new(false, format!("it used all {limit} iterations of NELM"));
        }
        if let (Some(before), Some(last), Some(tolerance)) = (
            self.step.previous_iteration_energy_ev,
            self.step.last_iteration_energy_ev,
            self.number("EDIFF"),
        ) && (last - before).abs() > tolerance + ROUNDING_EV
        {
            return unknown(&format!(
                "the loop ended before NELM, yet its last energy change of {:.1e} eV exceeds EDIFF; it may have been stopped",
                (last - before).abs()
            ));
        }
        LoopOutcome::new(
            true,
            format!("it took {count} of {limit} iterations (NELM)"),
        )
    }

    fn motion(&self, forces: Option<&[[f64; 3]]>) -> Motion {
        let limit = self.number("NSW").unwrap_or_default();
        let ibrion = self.number("IBRION").unwrap_or(-1.0);
        let is_finite_differences = matches!(ibrion, 5.0 | 6.0);
        let is_dynamics = ibrion == 0.0 && limit > 0.0;
        let is_relaxation = matches!(ibrion, 1.0 | 2.0 | 3.0) && limit >= 1.0;
        if is_finite_differences || is_dynamics {
            Motion::Snapshots
        } else if is_relaxation {
            Motion::Relaxation(self.ionic_convergence(forces, limit))
        } else {
            Motion::None
        }
    }

    /// Judges a relaxation of at most `limit` steps. A negative `EDIFFG` limits the forces, and a
    /// positive one the change in energy.
    fn ionic_convergence(&self, forces: Option<&[[f64; 3]]>, limit: f64) -> LoopOutcome {
        let steps = format!("{} of {limit} ionic steps (NSW)", self.finished_steps);
        let has_steps_left = (self.finished_steps as f64) < limit;
        let tolerance = self.number("EDIFFG").unwrap_or_default();
        let isif = self.number("ISIF").unwrap_or(2.0);
        let atoms_are_fixed = (5.0..=7.0).contains(&isif);
        let cell_is_fixed = isif < 3.0;
        let change = self.step.free_energy_ev.zip(self.previous_energy_ev);
        let change = change.map(|(last, before)| (last - before).abs());
        match (forces, change) {
            (Some(forces), _) if tolerance < 0.0 && !atoms_are_fixed => {
                let norms = forces.iter().map(|&force| Vector3::from(force).norm());
                let force = norms.fold(0.0, f64::max);
                // The stress has a limit too, and only an early stop shows that it was met.
                LoopOutcome::new(
                    force <= ROUNDING_EV - tolerance && (has_steps_left || cell_is_fixed),
                    format!(
                        "after {steps} the largest force is {force:.4} eV/Å (EDIFFG {tolerance})"
                    ),
                )
            }
            (_, Some(change)) if tolerance > 0.0 => LoopOutcome::new(
                change <= tolerance + ROUNDING_EV,
                format!(
                    "after {steps} the energy last changed by {change:.1e} eV (EDIFFG {tolerance})"
                ),
            ),
            _ => LoopOutcome::new(has_steps_left, format!("it ended after {steps}")),
        }
    }

    fn magnetic_moment(&self) -> Option<f64> {
        let [up, down] = self.step.states.as_slice() else {
            return None;
        };
        let electrons = |spin: &Vec<Vec<State>>| -> f64 {
            let filled =
                |bands: &Vec<State>| bands.iter().map(|state| state.occupation).sum::<f64>();
            let points = spin.iter().zip(&self.weights);
            points.map(|(bands, weight)| weight * filled(bands)).sum()
        };
        Some((electrons(up) - electrons(down)) / self.weights.iter().sum::<f64>())
    }

    fn levels(&self) -> Result<Option<Levels>> {
        let step = &self.step;
        if step.states.is_empty() {
            return Ok(None);
        }
        ensure!(
            self.weights.len() == self.points.len(),
            "its k-points and their weights differ in number"
        );
        let mut all = samples(&self.points, &step.states)?;
        all.extend(samples(&step.extra_points, &step.extra_states)?);
        let mut weights = self.weights.clone();
        weights.resize(all.len(), 0.0);
        Ok(Some(Levels {
            samples: all,
            weights,
            is_grid: self.is_grid,
            electrons: self.number("NELECT").context("it states no NELECT")?,
            has_spinors: self.is_set("LNONCOLLINEAR") || self.is_set("LSORBIT"),
            fixed_moment: self.number("NUPDOWN").filter(|&moment| moment >= 0.0),
            fermi_ev: step.fermi_ev,
        }))
    }
}

fn samples(points: &[Point], states: &Table<State>) -> Result<Vec<Sample>> {
    ensure!(
        states.iter().all(|spin| spin.len() == points.len()),
        "its eigenvalues and its k-points differ in number"
    );
    let sample = |(index, &point): (usize, &Point)| Sample {
        point,
        energies_ev: states
            .iter()
            .map(|spin| spin[index].iter().map(|state| state.energy_ev).collect())
            .collect(),
    };
    Ok(points.iter().enumerate().map(sample).collect())
}
