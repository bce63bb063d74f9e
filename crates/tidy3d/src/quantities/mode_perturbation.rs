//! How far the grid and the walls of the plane can move a mode's index, by first-order
//! perturbation theory.
//!
//! A mode solver's file holds no structures, so εE is taken from Ampère's law. A change δε moves
//! the index by ∫δε|E|² dA / 2P, where P = ∫Re(E × η₀H*)·n dA.

use num_complex::Complex64;

use super::mode_field::{ModeField, Vector, intensity};

/// A mode is uniform along an axis that has less than this share of its squared gradient.
const UNIFORM_SHARE: f64 = 1e-6;
/// The stress on a wall is taken this many rows inside it, where the differences are central.
const WALL_ROWS: usize = 2;

/// How a mode varies across its plane.
pub(super) struct Variation {
    /// The mean squared wavenumber along each axis of the plane, in 1/µm².
    pub(super) wavenumber_squared: [f64; 2],
    /// The mean cell size along each axis in µm, weighted by the squared gradient.
    pub(super) cell_um: [f64; 2],
}

/// The interfaces that cross one axis.
#[derive(Clone, Copy, Default)]
pub(super) struct Interfaces {
    /// The change of the index, in 1/µm, if each interface moves in its worst direction.
    pub(super) sensitivity: f64,
    /// That change if each interface moves by half of its own cell.
    pub(super) staircase_error: f64,
}

pub(super) struct Perturbation<'a> {
    field: &'a ModeField,
    magnetic: &'a [Vector],
    /// εE at each point.
    displacement: Vec<Vector>,
    widths_um: [Vec<f64>; 2],
    /// 2P.
    norm: f64,
    wavenumber: f64,
    effective_index: f64,
}

impl Variation {
    pub(super) fn of(field: &ModeField) -> Self {
        // Unlike E, H is continuous at interfaces.
        let values = field.magnetic.as_ref().unwrap_or(&field.electric);
        let widths_um = field.lines.each_ref().map(|lines| widths(lines));
        let norm = integral(&widths_um, |index| intensity(&values[index]));
        let mut gradient = [0.0; 2];
        let mut weighted_cells = [0.0; 2];
        for axis in [0, 1] {
            for (row, [start, end]) in field.lines[axis].array_windows().enumerate() {
                for (across, width) in widths_um[1 - axis].iter().enumerate() {
                    let [below, above] =
                        [row, row + 1].map(|it| values[field.index(axis, it, across)]);
                    let change = intensity(&[0, 1, 2].map(|it| above[it] - below[it])) * width;
                    gradient[axis] += change / (end - start);
                    weighted_cells[axis] += change;
                }
            }
        }
        Self {
            wavenumber_squared: gradient.map(|gradient| gradient / norm),
            cell_um: [0, 1].map(|axis| weighted_cells[axis] / gradient[axis]),
        }
    }

    /// The axes along which the mode varies. A slab's mode has one.
    pub(super) fn axes(&self) -> Vec<usize> {
        let total: f64 = self.wavenumber_squared.iter().sum();
        let varies = |&axis: &usize| self.wavenumber_squared[axis] > UNIFORM_SHARE * total;
        [0, 1].into_iter().filter(varies).collect()
    }
}

impl<'a> Perturbation<'a> {
    /// `wavenumber` is that of vacuum, in 1/µm. Gives `None` if the field lacks H.
    pub(super) fn of(field: &'a ModeField, wavenumber: f64, index: Complex64) -> Option<Self> {
        let magnetic = field.magnetic.as_deref()?;
        let widths_um = field.lines.each_ref().map(|lines| widths(lines));
        let power = integral(&widths_um, |point| {
            let ([e_1, e_2, _], [h_1, h_2, _]) = (field.electric[point], magnetic[point]);
            (e_1 * h_2.conj() - e_2 * h_1.conj()).re
        });
        let along_normal = Complex64::I * index * wavenumber * power.signum();
        let width = field.lines[1].len();
        let displacement = |point: usize| {
            let place = [point / width, point % width];
            let derivative = |axis: usize, component: usize| {
                slope(&field.lines[axis], place[axis], |row| {
                    magnetic[field.index(axis, row, place[1 - axis])][component]
                })
            };
            let [h_1, h_2, _] = magnetic[point];
            let curl = [
                derivative(1, 2) - along_normal * h_2,
                along_normal * h_1 - derivative(0, 2),
                derivative(0, 1) - derivative(1, 0),
            ];
            curl.map(|part| part * Complex64::I / wavenumber)
        };
        Some(Self {
            field,
            magnetic,
            displacement: (0..magnetic.len()).map(displacement).collect(),
            widths_um,
            norm: 2.0 * power.abs(),
            wavenumber,
            effective_index: index.re,
        })
    }

    /// Between two neighbouring points, D₂·E₁* − D₁·E₂* is 0 in one medium. Across an interface it
    /// is Δε|E∥|² − Δ(1/ε)|D⊥|², which is what moving the interface adds for each unit of area.
    ///
    /// Each component has grid points of its own, and so sees the interface in another place. Their
    /// terms, which cancel at a metal, are therefore added by magnitude.
    pub(super) fn interfaces(&self, axis: usize) -> Interfaces {
        let field = self.field;
        let mut interfaces = Interfaces::default();
        for (row, [start, end]) in field.lines[axis].array_windows().enumerate() {
            for (across, width) in self.widths_um[1 - axis].iter().enumerate() {
                let [below, above] = [row, row + 1].map(|it| field.index(axis, it, across));
                let jump = |component: usize| {
                    let [d_1, d_2] = [below, above].map(|it| self.displacement[it][component]);
                    let [e_1, e_2] = [below, above].map(|it| field.electric[it][component]);
                    (d_2 * e_1.conj() - d_1 * e_2.conj()).re.abs()
                };
                let sensitivity = (0..3).map(jump).sum::<f64>() * width / self.norm;
                interfaces.sensitivity += sensitivity;
                interfaces.staircase_error += sensitivity * (end - start) / 2.0;
            }
        }
        interfaces
    }

    /// The change of the index if both walls along `axis` moved far away.
    pub(super) fn wall_error(&self, axis: usize) -> f64 {
        let last = self.field.lines[axis].len() - 1;
        let inside = WALL_ROWS.min(last / 2);
        self.error_of_wall_at(axis, inside) + self.error_of_wall_at(axis, last - inside)
    }

    /// The Maxwell stress on a row is the index's change for each µm that the wall moves. It falls
    /// as exp(−2γd) with the wall's distance d, where γ is the field's rate of decay.
    fn error_of_wall_at(&self, axis: usize, row: usize) -> f64 {
        let field = self.field;
        let widths_um = &self.widths_um[1 - axis];
        let along_row = |integrand: &dyn Fn(usize) -> f64| -> f64 {
            let terms = widths_um.iter().enumerate();
            terms
                .map(|(across, width)| width * integrand(field.index(axis, row, across)))
                .sum()
        };
        let electric_energy = |point: usize| dot(&self.displacement[point], &field.electric[point]);
        let stress = along_row(&|point| {
            let (e, d, h) = (
                field.electric[point],
                self.displacement[point],
                self.magnetic[point],
            );
            let normal = (d[axis] * e[axis].conj()).re + h[axis].norm_sqr();
            electric_energy(point) + intensity(&h) - 2.0 * normal
        });
        if stress == 0.0 {
            return 0.0;
        }
        let permittivity =
            along_row(&electric_energy) / along_row(&|point| intensity(&field.electric[point]));
        let mut gradient = 0.0;
        for (across, [start, end]) in field.lines[1 - axis].array_windows().enumerate() {
            let [below, above] =
                [across, across + 1].map(|it| self.magnetic[field.index(axis, row, it)]);
            gradient += intensity(&[0, 1, 2].map(|it| above[it] - below[it])) / (end - start);
        }
        let decay_squared = self.wavenumber.powi(2) * (self.effective_index.powi(2) - permittivity)
            + gradient / along_row(&|point| intensity(&self.magnetic[point]));
        // A field that does not decay has a γ² below 0, and feels the wall across the whole plane.
        let plane_um: f64 = self.widths_um[axis].iter().sum();
        let reach_um = decay_squared.sqrt().recip().min(plane_um);
        stress.abs() / self.norm * reach_um / 2.0
    }
}

/// Re(left · right*).
fn dot(left: &Vector, right: &Vector) -> f64 {
    let products = left.iter().zip(right);
    products.map(|(left, right)| (left * right.conj()).re).sum()
}

/// The length that each point stands for. The only point of a flat axis has the weight 1.
fn widths(lines: &[f64]) -> Vec<f64> {
    let last = lines.len() - 1;
    if last == 0 {
        return vec![1.0];
    }
    let width = |point: usize| (lines[last.min(point + 1)] - lines[point.saturating_sub(1)]) / 2.0;
    (0..=last).map(width).collect()
}

fn integral([heights, widths]: &[Vec<f64>; 2], integrand: impl Fn(usize) -> f64) -> f64 {
    let areas = heights
        .iter()
        .flat_map(|height| widths.iter().map(move |width| height * width));
    areas
        .enumerate()
        .map(|(point, area)| area * integrand(point))
        .sum()
}

/// The derivative at a point of unevenly spaced `lines`: of second order, except at the ends.
fn slope(lines: &[f64], point: usize, value: impl Fn(usize) -> Complex64) -> Complex64 {
    let step = |start: usize| lines[start + 1] - lines[start];
    let secant = |start: usize| (value(start + 1) - value(start)) / step(start);
    match (point.checked_sub(1), point + 1 < lines.len()) {
        (None, false) => Complex64::ZERO,
        (None, true) => secant(point),
        (Some(before), false) => secant(before),
        (Some(before), true) => {
            (secant(before) * step(point) + secant(point) * step(before))
                / (step(before) + step(point))
        }
    }
}
