//! Follows each mode through finer meshes and a wider window, which gives its error bars.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use simgate_verifier::Extrapolation;

use crate::factor::Pencil;
use crate::field::{Field, Figures};
use crate::krylov::{Wanted, eigenpairs};
use crate::lines::Margins;
use crate::matrices::Matrices;
use crate::scalar::Scalar;
use crate::search::{CoarseMode, Search};
use crate::space::{Physics, Space};
use crate::window::Window;

/// Each mesh has cells this many times smaller than the last, along both axes.
const RATIO: f64 = 1.5;
const MIN_MESHES: usize = 3;
const MAX_MESHES: usize = 7;
/// Meshes are added until the index's error bar is under this, and under this share of its
/// distance from the cladding's.
const INDEX_TARGET: f64 = 1e-3;
const SHARE_OF_GUIDANCE: f64 = 0.01;
/// The same, for the relative error bars of the loss and of the effective area.
const LOSS_TARGET: f64 = 0.1;
const AREA_TARGET: f64 = 0.03;
/// An imaginary index under this, about 0.001 dB/cm, needs no relative accuracy.
const SLIGHT_LOSS: f64 = 3e-9;
/// A real problem of this size takes about 170 MiB.
const MAX_UNKNOWNS: usize = 110_000;
/// A complex matrix takes this many times the memory of a real one.
const COMPLEX_COST: usize = 3;
const TOO_INTRICATE: &str = "the cross-section is too intricate for an error bar within the mode solver's memory; use a smaller plane";
/// The window's error is taken as this many times the change that the wider one makes.
const WINDOW_SAFETY: f64 = 2.0;
/// The relative error that rounding and the iteration's tolerance leave.
const ROUNDING: f64 = 1e-6;
/// The error at a corner falls slowly, and can cancel the rest between two meshes. The index's error
/// bar therefore gets this share of its distance from the cladding's.
const CORNER_ALLOWANCE: f64 = 1e-4;
/// A mode that keeps less overlap once loss and radiation are added has become another wave.
const MIN_OVERLAP: f64 = 0.5;
/// Leaky modes lie among other waves, so only those this close in n² share a shift.
const LEAKY_GROUP: f64 = 0.02;
const MAX_STEPS: usize = 30;

/// A value on the finest mesh, with the errors that the mesh and the window leave in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub mesh_error: f64,
    pub window_error: f64,
}

#[derive(Clone)]
pub struct Mode {
    pub n_eff: Estimate,
    /// The imaginary part of the index, from absorption and radiation.
    pub k_eff: Estimate,
    pub group_index: Estimate,
    /// The share of the transverse |E|² that is along axis 0.
    pub te_fraction: Estimate,
    /// (∫|E|²)²/∫|E|⁴ in µm², or for a slab in µm.
    pub effective_area: Estimate,
    /// True if light escapes into a substrate or a slab, or out of a bend.
    pub is_leaky: bool,
    pub field: Field,
    series: Series,
}

pub struct Solution {
    /// The guided modes, by falling index.
    pub modes: Vec<Mode>,
    /// The modes of the search that radiate or absorb so fast that they could not be followed.
    pub lost: Vec<CoarseMode>,
}

/// A mode's figures on each mesh.
#[derive(Clone, Default)]
struct Series {
    meshes: Vec<Figures>,
    /// The figures in the usual and in the wider window, on one mesh.
    windows: [Figures; 2],
}

/// Refines the modes of a search.
pub fn solve(search: &Search<'_>) -> Result<Solution> {
    let mut solution = Solution {
        modes: Vec::new(),
        lost: Vec::new(),
    };
    for group in groups(search) {
        match refine(search, &group)? {
            Some(modes) => solution.modes.extend(modes),
            None => solution.lost.extend(group.into_iter().cloned()),
        }
    }
    let modes = &mut solution.modes;
    modes.sort_by(|left, right| right.n_eff.value.total_cmp(&left.n_eff.value));
    // A leaky mode that the search saw mixed with a wave of the slab can be found twice.
    modes.dedup_by(|later, earlier| {
        later.is_leaky && later.field.overlap(&earlier.field) > MIN_OVERLAP
    });
    Ok(solution)
}

impl Estimate {
    pub fn uncertainty(&self) -> f64 {
        self.mesh_error + self.window_error
    }
}

impl Mode {
    /// This mode's index less another's. Their errors largely cancel on the same mesh.
    pub fn index_above(&self, other: &Self) -> Estimate {
        let pairs = self.series.meshes.iter().zip(&other.series.meshes);
        let differences: Vec<f64> = pairs
            .map(|(own, other)| own.index.re - other.index.re)
            .collect();
        estimate(
            &differences,
            self.n_eff.window_error + other.n_eff.window_error,
        )
    }

    /// The number of meshes, and the unknowns of the finest.
    pub fn effort(&self) -> (usize, usize) {
        (self.series.meshes.len(), self.field.space.unknown_count)
    }

    fn of(series: Series, field: Field, is_leaky: bool, cladding_index: f64) -> Self {
        let of = |figure: fn(&Figures) -> f64| {
            let values: Vec<f64> = series.meshes.iter().map(figure).collect();
            let [usual, wider] = series.windows.each_ref().map(figure);
            estimate(&values, WINDOW_SAFETY * (wider - usual).abs())
        };
        let mut n_eff = of(|it| it.index.re);
        n_eff.mesh_error += CORNER_ALLOWANCE * (n_eff.value - cladding_index).abs();
        Self {
            n_eff,
            k_eff: of(|it| it.index.im),
            group_index: of(|it| it.group_index),
            te_fraction: of(|it| it.te_fraction),
            effective_area: of(|it| it.effective_area),
            is_leaky,
            field,
            series,
        }
    }

    fn is_fine_enough(&self, cladding_index: f64) -> bool {
        let guidance = self.n_eff.value - cladding_index;
        self.n_eff.mesh_error <= INDEX_TARGET.min(SHARE_OF_GUIDANCE * guidance)
            && self.k_eff.mesh_error <= SLIGHT_LOSS.max(LOSS_TARGET * self.k_eff.value.abs())
            && self.effective_area.mesh_error <= AREA_TARGET * self.effective_area.value
    }
}

/// `values` run from the coarsest mesh to the finest.
fn estimate(values: &[f64], window_error: f64) -> Estimate {
    let value = values[values.len() - 1];
    let error = values.last_chunk().map_or(f64::INFINITY, |&last| {
        Extrapolation::of(last, RATIO).uncertainty
    });
    Estimate {
        value,
        mesh_error: error + ROUNDING * value.abs(),
        window_error,
    }
}

/// Modes of one class that are nearer to each other than to the cladding share a mesh and a shift.
fn groups<'a>(search: &'a Search<'_>) -> Vec<Vec<&'a CoarseMode>> {
    let mut groups: Vec<Vec<&CoarseMode>> = Vec::new();
    for mode in &search.modes {
        let squared = mode.n_eff.powi(2);
        let escape = search
            .escapes
            .as_flattened()
            .iter()
            .copied()
            .fold(0.0, f64::max);
        let reach = if Window::of(search, squared).is_leaky {
            LEAKY_GROUP
        } else {
            (squared - escape) / 2.0
        };
        let is_close = |group: &&mut Vec<&CoarseMode>| {
            group[0].field.space.class == mode.field.space.class
                && group[0].n_eff.powi(2) - squared < reach
        };
        match groups.iter_mut().find(is_close) {
            Some(group) => group.push(mode),
            None => groups.push(vec![mode]),
        }
    }
    groups
}

/// Gives `None` if the modes do not survive loss and radiation.
fn refine(search: &Search<'_>, group: &[&CoarseMode]) -> Result<Option<Vec<Mode>>> {
    let mut fields: Vec<Field> = group.iter().map(|mode| mode.field.clone()).collect();
    let window = Window::of(search, group[group.len() - 1].n_eff.powi(2));
    let class = fields[0].space.class;
    let space = |margins: Margins, mesh: usize| {
        let space = Space::of(
            &search.whole,
            class,
            margins,
            RATIO.powi(mesh as i32),
            Physics::Whole,
            MAX_UNKNOWNS,
        );
        space.filter(|it| it.is_real() || it.unknown_count * COMPLEX_COST <= MAX_UNKNOWNS)
    };
    // On the coarsest mesh, an absorber's own error would pass for that of the window.
    let window_mesh = usize::from(window.is_leaky);
    let mut series = vec![Series::default(); group.len()];
    let mut modes = Vec::new();
    for mesh in 0..MAX_MESHES {
        let Some(usual) = space(window.usual, mesh) else {
            ensure!(mesh >= MIN_MESHES, TOO_INTRICATE);
            break;
        };
        let is_new_physics = mesh == 0
            && (!usual.is_real() || search.has_substrate || search.whole.guide.bend.is_some());
        let followed = follow(usual, &fields)?;
        if is_new_physics && !followed.as_ref().is_some_and(|it| are_alike(it, &fields)) {
            return Ok(None);
        }
        const NO_CONVERGENCE: &str = "the mode solver did not converge; change the wavelength slightly, or use a plane that holds only the guide";
        fields = followed.context(NO_CONVERGENCE)?;
        if mesh == window_mesh {
            let wider = follow(space(window.wider, mesh).context(TOO_INTRICATE)?, &fields)?
                .context(NO_CONVERGENCE)?;
            for ((series, usual), wider) in series.iter_mut().zip(&fields).zip(wider) {
                series.windows = [usual.figures, wider.figures];
            }
        }
        for (series, field) in series.iter_mut().zip(&fields) {
            series.meshes.push(field.figures);
        }
        if mesh + 1 >= MIN_MESHES {
            let pairs = series.iter().cloned().zip(fields.iter().cloned());
            modes = pairs
                .map(|(series, field)| {
                    Mode::of(series, field, window.is_leaky, search.cladding_index)
                })
                .collect();
            if modes
                .iter()
                .all(|mode| mode.is_fine_enough(search.cladding_index))
            {
                break;
            }
        }
    }
    Ok(Some(modes))
}

fn are_alike(fields: &[Field], earlier: &[Field]) -> bool {
    let overlap = |field: &Field| earlier.iter().map(|it| field.overlap(it)).sum::<f64>();
    fields.iter().all(|field| overlap(field) > MIN_OVERLAP)
}

/// The modes on another mesh that are most like `earlier`, or `None` if they do not converge.
fn follow(space: Space, earlier: &[Field]) -> Result<Option<Vec<Field>>> {
    if space.is_real() {
        follow_in::<f64>(&Arc::new(space), earlier)
    } else {
        follow_in::<Complex64>(&Arc::new(space), earlier)
    }
}

fn follow_in<T: Scalar>(space: &Arc<Space>, earlier: &[Field]) -> Result<Option<Vec<Field>>> {
    /// The shift is moved off the expected eigenvalue, where the matrix would be singular.
    const OFF_EIGENVALUE: f64 = 1.0 + 1e-6;
    let squares = earlier.iter().map(|field| field.figures.index.powi(2));
    let shift = OFF_EIGENVALUE * squares.sum::<Complex64>() / earlier.len() as f64;
    let pencil = Pencil::of(Matrices::<T>::of(space))?;
    let sources = earlier.iter().map(|field| field.source_on(space)).collect();
    let pairs = eigenpairs(
        &pencil.factor(shift)?,
        sources,
        Wanted::LikeTheStart,
        MAX_STEPS,
    );
    Ok(pairs.map(|pairs| {
        pairs
            .into_iter()
            .map(|pair| Field::of(space, pair))
            .collect()
    }))
}
