//! Collects the settings and the last ionic step from `vasprun.xml` while it is being read.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::xml::{Ending, Visitor, walk};
use crate::engine::parsed::{Overflow, element, ensure_within_number_limit};

/// The settings that are kept. The list is fixed, so that no file can fill the memory with names.
const SETTINGS: &str = "version ALGO EDIFF EDIFFG ENMAX GGA IBRION ICHARG ISIF LCALCEPS LDAU LEPSILON \
    IVDW IVDW_NL LHFCALC LNONCOLLINEAR LSORBIT LUSE_VDW LVDW METAGGA NELECT NELM NSW NUPDOWN";
const MAX_SETTING_CHARACTERS: usize = 40;
const GRID_KINDS: [&str; 3] = ["Gamma", "Monkhorst-Pack", "Auto"];

/// One Kohn-Sham state.
pub(super) struct State {
    pub(super) energy_ev: f64,
    pub(super) occupation: f64,
}

/// Values indexed by spin, k-point and band.
pub(super) type Table<T> = Vec<Vec<Vec<T>>>;

#[derive(Default)]
pub(super) struct Vasprun {
    settings: HashMap<&'static str, String>,
    /// True if the first set of atomic data is for PBE.
    pub(super) has_pbe_data: Option<bool>,
    pub(super) elements: Vec<&'static str>,
    pub(super) is_grid: bool,
    pub(super) points: Vec<[f64; 3]>,
    pub(super) weights: Vec<f64>,
    /// Selective dynamics: true where an atom may move along a lattice vector. Empty if all may.
    pub(super) may_move: Vec<[bool; 3]>,
    pub(super) initial_geometry: Geometry,
    pub(super) finished_steps: usize,
    /// The free energy of the ionic step before `step`.
    pub(super) previous_energy_ev: Option<f64>,
    pub(super) step: Step,
    pub(super) overflow: Option<Overflow>,
    wants_projections: bool,
    /// The count of numbers kept from outside the ionic steps.
    numbers_kept: usize,
}

#[derive(Default)]
pub(super) struct Geometry {
    pub(super) cell: Vec<[f64; 3]>,
    pub(super) positions: Vec<[f64; 3]>,
}

/// One ionic step.
#[derive(Default)]
pub(super) struct Step {
    pub(super) iterations: usize,
    /// The free energy of the electronic iteration before the last.
    pub(super) previous_iteration_energy_ev: Option<f64>,
    /// The free energy of the last electronic iteration.
    pub(super) last_iteration_energy_ev: Option<f64>,
    /// The last iteration's energy, extrapolated to zero smearing.
    pub(super) last_iteration_extrapolated_ev: Option<f64>,
    pub(super) free_energy_ev: Option<f64>,
    pub(super) geometry: Geometry,
    pub(super) forces_ev_per_a: Vec<[f64; 3]>,
    /// The rows of the stress, which is positive when the cell is compressed.
    pub(super) stress_kbar: Vec<[f64; 3]>,
    pub(super) fermi_ev: Option<f64>,
    pub(super) states: Table<State>,
    /// The k-points of `KPOINTS_OPT`, which are computed beside the self-consistent ones.
    pub(super) extra_points: Vec<[f64; 3]>,
    pub(super) extra_states: Table<State>,
    /// The shell of each column of the projections.
    shells: Vec<char>,
    /// For each state, its weight on the shells of each element.
    pub(super) projections: Table<BTreeMap<(&'static str, char), f64>>,
    /// The atom of the next row of projections.
    atom: usize,
    numbers_kept: usize,
}

impl Vasprun {
    /// Projections are most of a file, so they are read only if they are wanted.
    pub(super) fn read(source: impl Read, wants_projections: bool) -> Result<(Self, Ending)> {
        let mut run = Self {
            wants_projections,
            ..Self::default()
        };
        let ending = walk(source, &mut run)?;
        Ok((run, ending))
    }

    pub(super) fn word(&self, name: &str) -> Option<&str> {
        let word = self.settings.get(name)?.as_str();
        Some(word).filter(|word| !matches!(*word, "" | "--"))
    }

    pub(super) fn number(&self, name: &str) -> Option<f64> {
        parse_finite(self.word(name)?)
    }

    pub(super) fn is_set(&self, name: &str) -> bool {
        self.word(name).is_some_and(|word| word.contains('T'))
    }

    /// Such a run prints `NaN` for its forces if it has k-points of zero weight, and needs none.
    fn is_static_hybrid(&self) -> bool {
        self.is_set("LHFCALC")
            && self.weights.contains(&0.0)
            && self.number("NSW").is_none_or(|steps| steps == 0.0)
    }

    fn keep_setting(&mut self, path: &str, text: &str) {
        let name = path.rsplit_once("/i[").map(|(_, name)| name);
        let name = name.and_then(|name| name.strip_suffix(']'));
        let Some(name) = SETTINGS.split(' ').find(|&known| Some(known) == name) else {
            return;
        };
        // The first occurrence of a setting counts, as a later `NELM` belongs to response functions.
        // VASP copies a comment from the INCAR along with its value.
        let value = text.split(['!', '#', '(', ' ']).next().unwrap_or_default();
        let value = value.chars().take(MAX_SETTING_CHARACTERS).collect();
        self.settings.entry(name).or_insert(value);
    }

    /// The first `N` numbers of a row.
    fn row<const N: usize>(&mut self, text: &str) -> Result<[f64; N]> {
        let mut words = text.split_ascii_whitespace();
        let row = [(); N].map(|()| words.next().and_then(parse_finite));
        if row.contains(&None) {
            ensure!(
                has_overflow(text),
                "it has a row that lacks its numbers, so it is damaged; copy it again"
            );
            self.overflow = Some(Overflow::Persistent);
        }
        Ok(row.map(|number| number.unwrap_or(f64::NAN)))
    }

    /// Reads a row of the ionic step, and counts it towards the limit on numbers.
    fn counted_row<const N: usize>(&mut self, text: &str) -> Result<[f64; N]> {
        self.step.numbers_kept += N;
        self.row(text)
    }

    fn iteration_energy(&mut self, text: &str) -> Option<f64> {
        let energy = parse_finite(text);
        if energy.is_none() {
            self.overflow = self.overflow.max(Some(Overflow::Transient));
        }
        energy
    }

    fn leave_header(&mut self, path: &str, text: &str) -> Result<()> {
        match path {
            "/kpoints/varray[kpointlist]/v" => {
                let point = self.row(text)?;
                self.points.push(point);
            }
            "/kpoints/varray[weights]/v" => {
                let [weight] = self.row(text)?;
                self.weights.push(weight);
            }
            "/structure[initialpos]/crystal/varray[basis]/v" => {
                let vector = self.row(text)?;
                self.initial_geometry.cell.push(vector);
            }
            "/structure[initialpos]/varray[positions]/v" => {
                let position = self.row(text)?;
                self.initial_geometry.positions.push(position);
            }
            "/structure[initialpos]/varray[selective]/v"
            | "/structure[finalpos]/varray[selective]/v" => {
                let mut flags = text.split_ascii_whitespace();
                self.may_move
                    .push([(); 3].map(|()| flags.next() != Some("F")));
            }
            // An atom's row holds its element, then the number of its type.
            "/atominfo/array[atoms]/set/rc/c" if text.parse::<usize>().is_err() => {
                self.elements.push(match text {
                    // Some releases truncate these two symbols.
                    "X" => "Xe",
                    "r" => "Zr",
                    symbol => element(symbol),
                });
            }
            "/atominfo/array[atomtypes]/set/rc/c" if text.contains(' ') => {
                self.has_pbe_data.get_or_insert(text.starts_with("PAW_PBE"));
            }
            _ if ["/generator/", "/incar/", "/parameters/"]
                .iter()
                .any(|part| path.starts_with(part)) =>
            {
                self.keep_setting(path, text);
            }
            _ => return Ok(()),
        }
        self.numbers_kept += 3;
        Ok(())
    }

    fn leave_step(&mut self, path: &str, text: &str) -> Result<()> {
        match path {
            "" => self.finished_steps += 1,
            "/scstep" => self.step.iterations += 1,
            "/scstep/energy/i[e_fr_energy]" => {
                self.step.previous_iteration_energy_ev = self.step.last_iteration_energy_ev;
                self.step.last_iteration_energy_ev = self.iteration_energy(text);
            }
            "/scstep/energy/i[e_0_energy]" => {
                self.step.last_iteration_extrapolated_ev = self.iteration_energy(text);
            }
            "/energy/i[e_fr_energy]" => {
                let [energy] = self.row(text)?;
                self.step.free_energy_ev = Some(energy);
            }
            "/dos/i[efermi]" => self.step.fermi_ev = self.step.fermi_ev.or(parse_finite(text)),
            "/structure/crystal/varray[basis]/v" => {
                let vector = self.counted_row(text)?;
                self.step.geometry.cell.push(vector);
            }
            "/structure/varray[positions]/v" => {
                let position = self.counted_row(text)?;
                self.step.geometry.positions.push(position);
            }
            "/varray[forces]/v" | "/varray[stress]/v"
                if text.contains("NaN") && self.is_static_hybrid() => {}
            "/varray[forces]/v" => {
                let force = self.counted_row(text)?;
                self.step.forces_ev_per_a.push(force);
            }
            "/varray[stress]/v" => {
                let stress = self.counted_row(text)?;
                self.step.stress_kbar.push(stress);
            }
            "/eigenvalues/array/set/set/set/r" => {
                let [energy_ev] = self.counted_row(text)?;
                let occupation = text.split_ascii_whitespace().nth(1).and_then(parse_finite);
                current_bands(&mut self.step.states)?.push(State {
                    energy_ev,
                    occupation: occupation.unwrap_or_default(),
                });
            }
            "/eigenvalues_kpoints_opt/kpoints/varray[kpointlist]/v" => {
                let point = self.counted_row(text)?;
                self.step.extra_points.push(point);
            }
            "/eigenvalues_kpoints_opt/eigenvalues/array/set/set/set/r" => {
                let [energy_ev] = self.counted_row(text)?;
                current_bands(&mut self.step.extra_states)?.push(State {
                    energy_ev,
                    occupation: 0.0,
                });
            }
            "/projected/array/field" if self.wants_projections => {
                // `x2-y2` is the one column that does not start with its shell.
                let letter = text.chars().next().filter(|&letter| letter != 'x');
                self.step.shells.push(letter.unwrap_or('d'));
            }
            "/projected/array/set/set/set/set/r" if self.wants_projections => {
                self.add_projections(text)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_projections(&mut self, row: &str) -> Result<()> {
        let step = &mut self.step;
        let element = self.elements.get(step.atom);
        let state = current_bands(&mut step.projections)?.last_mut();
        let (element, state) = element.zip(state).context("a projection has no atom")?;
        for (&shell, word) in step.shells.iter().zip(row.split_ascii_whitespace()) {
            *state.entry((element, shell)).or_default() +=
                parse_finite(word).context("a projection is no number")?;
        }
        step.atom += 1;
        Ok(())
    }
}

impl Visitor for Vasprun {
    fn enter(&mut self, path: &str) {
        let step = &mut self.step;
        match path {
            "/calculation" => {
                self.previous_energy_ev = std::mem::take(step).free_energy_ev;
            }
            "/structure[finalpos]/varray[selective]" => self.may_move.clear(),
            "/calculation/eigenvalues" => step.states.clear(),
            "/calculation/projected/array/set/set/set/set" if self.wants_projections => {
                step.atom = 0;
                if let Ok(bands) = current_bands(&mut step.projections) {
                    bands.push(BTreeMap::new());
                }
            }
            _ => {
                let below = |table| path.strip_prefix(table);
                if let Some(sets) = below("/calculation/eigenvalues/array") {
                    step.numbers_kept += open_set(&mut step.states, sets);
                } else if let Some(sets) =
                    below("/calculation/eigenvalues_kpoints_opt/eigenvalues/array")
                {
                    step.numbers_kept += open_set(&mut step.extra_states, sets);
                } else if let Some(sets) = below("/calculation/projected/array") {
                    step.numbers_kept += open_set(&mut step.projections, sets);
                } else if let Some(kind) = below("/kpoints/generation[") {
                    self.is_grid = GRID_KINDS.iter().any(|grid| kind.starts_with(grid));
                }
            }
        }
    }

    fn leave(&mut self, path: &str, text: &str) -> Result<()> {
        match path.strip_prefix("/calculation") {
            Some(path) => self.leave_step(path, text)?,
            None => self.leave_header(path, text)?,
        }
        ensure_within_number_limit(self.numbers_kept + self.step.numbers_kept)
    }
}

/// Starts a spin or a k-point, and returns the memory that this takes, as a count of numbers.
fn open_set<T>(table: &mut Table<T>, sets: &str) -> usize {
    match (sets, table.last_mut()) {
        ("/set/set", _) => table.push(Vec::new()),
        ("/set/set/set", Some(spin)) => spin.push(Vec::new()),
        _ => return 0,
    }
    3
}

/// The bands of the k-point that is being read.
fn current_bands<T>(table: &mut Table<T>) -> Result<&mut Vec<T>> {
    let bands = table.last_mut().and_then(|spin| spin.last_mut());
    bands.context("a state belongs to no k-point")
}

fn parse_finite(word: &str) -> Option<f64> {
    word.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A number that is too wide for its field becomes asterisks, or runs into the one before it.
fn has_overflow(row: &str) -> bool {
    let is_fused = |word: &str| word.matches('.').count() > 1;
    ["*", "NaN", "Inf"].iter().any(|mark| row.contains(mark))
        || row.split_ascii_whitespace().any(is_fused)
}
