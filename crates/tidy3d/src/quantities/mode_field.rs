//! The fields of single modes on their plane, with all components at the same points.

use std::ops::Range;

use anyhow::Result;
use num_complex::Complex64;

use crate::dataset::StoredArray::{Hx, Hy, Hz};
use crate::dataset::{Axis, Dimension, MonitorData, Observable, Point, StoredArray};
use crate::model::transverse_axes;

pub(super) const VACUUM_IMPEDANCE_OHM: f64 = 376.730_313_668;
/// The number of values of one component that are read at once, unless one mode has more.
const BATCH_VALUES: usize = 250_000;
/// The solver pads a plane that ends on a grid line with zeros, by up to this many rows.
const MAX_PADDING: usize = 3;

/// The components along the plane's first axis, its second axis and its normal.
pub(super) type Vector = [Complex64; 3];

/// One mode at one frequency, without the solver's padding.
pub(super) struct ModeField {
    /// The coordinates along the plane's two axes, in µm.
    pub(super) lines: [Vec<f64>; 2],
    /// E at each point, in row-major order.
    pub(super) electric: Vec<Vector>,
    /// H times the impedance of vacuum, signed so that the three axes are right-handed.
    pub(super) magnetic: Option<Vec<Vector>>,
}

/// A monitor's stored components, in the order of a [`Vector`].
pub(super) struct StoredModes<'a> {
    electric: [&'a Observable; 3],
    magnetic: Option<[&'a Observable; 3]>,
    pub(super) normal: usize,
}

impl<'a> StoredModes<'a> {
    /// Gives `None` unless the monitor holds all of E for each of its modes, on a plane.
    pub(super) fn of(monitor: &'a MonitorData) -> Option<Self> {
        let normal = monitor.header.settings.as_ref()?.bounds.normal_axis()?;
        let [first, second] = transverse_axes(normal);
        let [e_x, ..] = monitor.arrays(StoredArray::ELECTRIC_FIELD)?;
        let is_usable = |array: &&Observable| {
            let dimensions = array.axes.iter().map(|axis| axis.dimension);
            let expected = Dimension::SPACE
                .into_iter()
                .chain([Dimension::Frequency, Dimension::Mode]);
            dimensions.eq(expected)
                && array.len() > 0
                && array.axes[normal].len() == 1
                && array.axes.get(3..) == e_x.axes.get(3..)
        };
        let ordered = |names| {
            let arrays: [&Observable; 3] = monitor.arrays(names)?;
            let ordered = [first, second, normal].map(|axis| arrays[axis]);
            arrays.iter().all(is_usable).then_some(ordered)
        };
        Some(Self {
            electric: ordered(StoredArray::ELECTRIC_FIELD)?,
            magnetic: ordered([Hx, Hy, Hz]),
            normal,
        })
    }

    /// The axes of frequency and mode.
    pub(super) fn axes(&self) -> [&'a Axis; 2] {
        let axes = &self.electric[0].axes;
        [&axes[3], &axes[4]]
    }

    /// Visits every mode with its frequency and its number, in row-major order over both.
    pub(super) fn for_each(&self, mut visit: impl FnMut(f64, u32, ModeField)) -> Result<()> {
        let [frequencies, modes] = self.axes().map(|axis| axis.points().collect::<Vec<_>>());
        let points = self.electric[0].len() / (frequencies.len() * modes.len());
        let modes_at_once = (BATCH_VALUES / points).max(1);
        let frequencies_at_once = (modes_at_once / modes.len()).max(1);
        for frequencies in frequencies.chunks(frequencies_at_once) {
            for modes in modes.chunks(modes_at_once) {
                let read = |arrays: [&Observable; 3]| -> Result<Vec<Batch>> {
                    let batch = |array| Batch::read(array, self.normal, frequencies, modes);
                    arrays.into_iter().map(batch).collect()
                };
                let electric = read(self.electric)?;
                let magnetic = self.magnetic.map(read).transpose()?;
                for case in 0..frequencies.len() * modes.len() {
                    visit(
                        frequencies[case / modes.len()].coordinate,
                        modes[case % modes.len()].coordinate as u32,
                        self.field(&electric, magnetic.as_deref(), case),
                    );
                }
            }
        }
        Ok(())
    }

    fn field(&self, electric: &[Batch], magnetic: Option<&[Batch]>, case: usize) -> ModeField {
        // The normal component of E lies on the grid lines, whether or not the fields are colocated.
        let lines = electric[2].lines.clone();
        let vectors = |components: &[Batch], scale: f64| -> Vec<Vector> {
            let [first, second, normal] = [0, 1, 2].map(|it| components[it].at(&lines, case));
            let values = first.into_iter().zip(second).zip(normal);
            values
                .map(|((first, second), normal)| [first * scale, second * scale, normal * scale])
                .collect()
        };
        // The axes x, z, y of a plane normal to y are left-handed.
        let handedness = if self.normal == 1 { -1.0 } else { 1.0 };
        let field = ModeField {
            electric: vectors(electric, 1.0),
            magnetic: magnetic.map(|parts| vectors(parts, handedness * VACUUM_IMPEDANCE_OHM)),
            lines,
        };
        field.within([0, 1].map(|axis| field.unpadded(axis)))
    }
}

/// One component of several modes.
struct Batch {
    lines: [Vec<f64>; 2],
    /// In row-major order over the two axes, the frequency and the mode.
    values: Vec<Complex64>,
    case_count: usize,
}

impl Batch {
    fn read(
        array: &Observable,
        normal: usize,
        frequencies: &[Point],
        modes: &[Point],
    ) -> Result<Self> {
        let in_space = array.axes[..3].iter().map(|axis| axis.points().collect());
        let mut chosen: Vec<Vec<Point>> = in_space.collect();
        let lines = transverse_axes(normal)
            .map(|axis| chosen[axis].iter().map(|point| point.coordinate).collect());
        chosen.extend([frequencies.to_vec(), modes.to_vec()]);
        Ok(Self {
            lines,
            values: array.sample(&chosen)?,
            case_count: frequencies.len() * modes.len(),
        })
    }

    /// One mode's values, interpolated linearly to the points of `lines`.
    fn at(&self, lines: &[Vec<f64>; 2], case: usize) -> Vec<Complex64> {
        let value = |row: usize, column: usize| {
            self.values[(row * self.lines[1].len() + column) * self.case_count + case]
        };
        if *lines == self.lines {
            return self.values[case..]
                .iter()
                .step_by(self.case_count)
                .copied()
                .collect();
        }
        let [rows, columns] = [0, 1].map(|axis| {
            let of = |&position: &f64| neighbours(&self.lines[axis], position);
            lines[axis].iter().map(of).collect::<Vec<_>>()
        });
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for near_rows in &rows {
            for near_columns in &columns {
                let mut sum = Complex64::ZERO;
                for &(row, row_weight) in near_rows {
                    for &(column, column_weight) in near_columns {
                        sum += value(row, column) * (row_weight * column_weight);
                    }
                }
                values.push(sum);
            }
        }
        values
    }
}

/// The indices of the points on either side of `position`, each with its weight.
fn neighbours(points: &[f64], position: f64) -> [(usize, f64); 2] {
    let above = points
        .partition_point(|&point| point < position)
        .min(points.len() - 1);
    let below = above.saturating_sub(1);
    let step = points[above] - points[below];
    let share = if step > 0.0 {
        ((position - points[below]) / step).clamp(0.0, 1.0)
    } else {
        1.0
    };
    [(below, 1.0 - share), (above, share)]
}

impl ModeField {
    /// The index of the point that is number `row` along `axis` and number `across` on the other.
    pub(super) fn index(&self, axis: usize, row: usize, across: usize) -> usize {
        let width = self.lines[1].len();
        match axis {
            0 => row * width + across,
            _ => across * width + row,
        }
    }

    /// The part of the field in these ranges of points.
    pub(super) fn within(&self, [rows, columns]: [Range<usize>; 2]) -> Self {
        let cropped = |values: &Vec<Vector>| {
            let row = |row: usize| &values[self.index(0, row, 0)..][columns.clone()];
            rows.clone().flat_map(row).copied().collect()
        };
        Self {
            electric: cropped(&self.electric),
            magnetic: self.magnetic.as_ref().map(cropped),
            lines: [
                self.lines[0][rows.clone()].to_vec(),
                self.lines[1][columns.clone()].to_vec(),
            ],
        }
    }

    /// The norm of E on the outermost points along `axes`, over its norm on all points.
    pub(super) fn edge_field(&self, axes: &[usize]) -> f64 {
        let mut on_edge = 0.0;
        let mut whole = 0.0;
        for (index, field) in self.electric.iter().enumerate() {
            let place = [index / self.lines[1].len(), index % self.lines[1].len()];
            let is_outermost =
                |&axis: &usize| [0, self.lines[axis].len() - 1].contains(&place[axis]);
            whole += intensity(field);
            if axes.iter().any(is_outermost) {
                on_edge += intensity(field);
            }
        }
        (on_edge / whole).sqrt()
    }

    /// The points along `axis` that lie on or inside the solver's walls.
    fn unpadded(&self, axis: usize) -> Range<usize> {
        let count = self.lines[axis].len();
        let is_zero = |&row: &usize| {
            (0..self.lines[1 - axis].len()).all(|across| {
                let index = self.index(axis, row, across);
                let mut fields = [&self.electric].into_iter().chain(&self.magnetic);
                fields.all(|field| intensity(&field[index]) == 0.0)
            })
        };
        let most = MAX_PADDING.min((count - 1) / 2);
        let below = (0..most).take_while(is_zero).count();
        let above = (count - most..count).rev().take_while(is_zero).count();
        below..count - above
    }
}

pub(super) fn intensity(field: &Vector) -> f64 {
    field.iter().map(Complex64::norm_sqr).sum()
}
