//! Solves each point of a plan, and follows the modes from one point to the next.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use simgate_modes::{Field, Mode, search, solve};

use super::figures::{ModeFigures, PointFigures};
use super::pair::Divide;
use super::plan::{Plan, Subject, find_port};
use super::sampling::SampledField;
use crate::model::LIGHT_UM_PER_S;
use crate::notes::rounded;
use crate::ports::Cut;
use crate::simulation::{Depth, Simulation};

/// A mode continues the one of the previous point that it overlaps most, if by more than this.
const MIN_OVERLAP: f64 = 0.3;
/// Two guides need this many modes for the coupling of both polarizations.
const MODES_OF_A_PAIR: usize = 4;

/// The outcome of a plan, before it is judged.
pub struct Solved {
    /// The name of the plane.
    pub(crate) plane: String,
    /// The simulation's axes along the plane's two.
    pub(crate) axes: [usize; 2],
    /// The simulation of the first point.
    pub(crate) simulation: Value,
    /// The position of the plane along its normal.
    pub(crate) position: (usize, f64),
    /// By width, then by wavelength.
    pub(crate) points: Vec<PointFigures>,
    /// The field of each guided mode of each point.
    pub(crate) fields: Vec<Vec<SampledField>>,
}

/// The modes of one point, each with its branch.
type Branches = Vec<(usize, Field)>;

struct Sweep<'a> {
    plan: &'a Plan,
    solved: Solved,
    branch_count: usize,
}

impl Plan {
    /// `report` is told the share of the points that is done.
    pub fn solve(&self, report: impl Fn(f64)) -> Result<Solved> {
        let mut sweep = Sweep {
            plan: self,
            solved: Solved {
                plane: String::new(),
                axes: [0; 2],
                simulation: Value::Null,
                position: (0, 0.0),
                points: Vec::new(),
                fields: Vec::new(),
            },
            branch_count: 0,
        };
        let count = self.widths_um.len() * self.wavelengths_um.len();
        let mut at_previous_width = Branches::new();
        for &width_um in &self.widths_um {
            let mut previous = at_previous_width.clone();
            for (position, &wavelength_um) in self.wavelengths_um.iter().enumerate() {
                previous = sweep
                    .add(width_um, wavelength_um, &previous)
                    .with_context(|| match width_um {
                        Some(width_um) => {
                            format!("cannot solve the width {width_um} µm at {wavelength_um} µm")
                        }
                        None => format!("cannot solve at {wavelength_um} µm"),
                    })?;
                if position == 0 {
                    at_previous_width.clone_from(&previous);
                }
                report(sweep.solved.points.len() as f64 / count as f64);
            }
        }
        Ok(sweep.solved)
    }
}

impl Sweep<'_> {
    fn add(
        &mut self,
        width_um: Option<f64>,
        wavelength_um: f64,
        previous: &Branches,
    ) -> Result<Branches> {
        let plan = self.plan;
        let built;
        let mut doubtful_media = Vec::new();
        let (simulation, name, may_be_pair) = match &plan.subject {
            Subject::Port { simulation, path } => (&**simulation, Some(path.as_str()), true),
            Subject::Guide(guide) => {
                let (json, poor_fits) =
                    guide.simulation(&plan.workspace, width_um, wavelength_um)?;
                doubtful_media.extend(poor_fits.into_iter().map(|it| it.detail));
                built = Simulation::of_value(&json, Depth::Model);
                (&built, None, !guide.is_slot())
            }
        };
        let model = simulation.model()?;
        let port = find_port(model, name)?;
        ensure!(
            port.spec.is_some() || port.mode_source().is_none(),
            "microwave modes are not solved; use the official client"
        );
        let cut = Cut::of(model, &port, wavelength_um)?;
        let guide = cut.waveguide()?;
        for medium in cut.media()?.into_iter().map(|index| &model.media[index]) {
            let band = medium
                .valid_band
                .filter(|it| !it.contains(LIGHT_UM_PER_S / wavelength_um));
            doubtful_media.extend(band.map(|it| {
                format!(
                    "{} holds from {}, not at {} µm",
                    medium.label(),
                    it.in_micrometres(),
                    rounded(wavelength_um)
                )
            }));
        }
        let divide = Divide::of(&cut)?.filter(|_| may_be_pair);
        let found = search(
            &guide,
            if divide.is_some() {
                plan.mode_count.max(MODES_OF_A_PAIR)
            } else {
                plan.mode_count
            },
        )?;
        let solution = solve(&found)?;
        let missing = if plan.lists_unguided {
            plan.mode_count.saturating_sub(found.modes.len())
        } else {
            0
        };
        let unguided = solution
            .lost
            .iter()
            .cloned()
            .chain(found.unguided_modes(missing)?);
        let branches = self.branches(&solution.modes, previous);
        let figures = |(mode, &(branch, _)): (&Mode, &(usize, Field))| {
            ModeFigures::of(
                mode,
                wavelength_um,
                cut.shift_by_surroundings(&mode.field, mode.group_index.value),
                branch,
            )
        };
        let solved = &mut self.solved;
        solved.points.push(PointFigures {
            width_um,
            wavelength_um,
            cladding_index: found.cladding_index,
            is_slab: solution
                .modes
                .iter()
                .any(|it| (0..2).any(|axis| it.field.is_uniform_along(axis))),
            modes: solution.modes.iter().zip(&branches).map(figures).collect(),
            unguided: unguided.map(|it| [it.n_eff, it.te_fraction]).collect(),
            couplings: divide.map_or(Vec::new(), |it| {
                it.couplings(&solution.modes, wavelength_um)
            }),
            doubtful_media,
        });
        let [first, second] = cut.profile.axes;
        let stretches = [cut.stretches(0)?, cut.stretches(1)?];
        let sampled = solution
            .modes
            .iter()
            .map(|it| SampledField::of(&it.field, &stretches, [first, second, port.normal]));
        solved.fields.push(sampled.collect());
        if solved.points.len() == 1 {
            (solved.plane, solved.axes) = (port.name.to_owned(), cut.profile.axes);
            (solved.simulation, solved.position) = (
                simulation.json().clone(),
                (port.normal, port.center[port.normal]),
            );
        }
        Ok(branches)
    }

    /// Pairs the modes with those of the previous point, the largest overlaps first. A mode that is
    /// left over starts a new branch.
    fn branches(&mut self, modes: &[Mode], previous: &Branches) -> Branches {
        let mut overlaps = Vec::new();
        for (position, mode) in modes.iter().enumerate() {
            overlaps.extend(
                previous
                    .iter()
                    .map(|(branch, field)| (mode.field.overlap(field), position, *branch)),
            );
        }
        overlaps.sort_by(|left, right| right.0.total_cmp(&left.0));
        let mut branches = vec![None; modes.len()];
        for (overlap, position, branch) in overlaps {
            if overlap > MIN_OVERLAP
                && branches[position].is_none()
                && !branches.contains(&Some(branch))
            {
                branches[position] = Some(branch);
            }
        }
        let mut new_branch = || {
            self.branch_count += 1;
            self.branch_count - 1
        };
        let pairs = branches.into_iter().zip(modes);
        pairs
            .map(|(branch, mode)| (branch.unwrap_or_else(&mut new_branch), mode.field.clone()))
            .collect()
    }
}
