//! Points, boxes and affine maps. Lengths are in µm.

use std::array::from_fn;

use crate::simulation::format::Node;

pub(crate) type Point = [f64; 3];

pub(crate) const AXES: [&str; 3] = ["x", "y", "z"];
/// Stands for infinity where arithmetic needs a number.
pub(crate) const FAR: f64 = 1e10;

/// The two other axes, in order.
pub(crate) fn across(axis: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][axis.min(2)]
}

/// A box along the axes. It may be flat or endless.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub(crate) low: Point,
    pub(crate) high: Point,
}

impl Bounds {
    pub(crate) fn centered(center: Point, size: Point) -> Self {
        Self {
            low: from_fn(|axis| center[axis] - size[axis] / 2.0),
            high: from_fn(|axis| center[axis] + size[axis] / 2.0),
        }
    }

    /// Of an object with `center` and `size`.
    pub(crate) fn of(node: &Node) -> Self {
        Self::centered(node["center"].array(), node["size"].array())
    }

    pub(crate) fn around(points: impl IntoIterator<Item = Point>) -> Self {
        let boxes = points.into_iter().map(|at| Self { low: at, high: at });
        boxes
            .reduce(Self::union)
            .unwrap_or(Self::centered([0.0; 3], [0.0; 3]))
    }

    pub(crate) fn size(&self) -> Point {
        from_fn(|axis| self.high[axis] - self.low[axis])
    }

    pub(crate) fn middle(&self, axis: usize) -> f64 {
        (self.low[axis].max(-FAR) + self.high[axis].min(FAR)) / 2.0
    }

    /// Side 0 is the lower one.
    pub(crate) fn side(&self, axis: usize, side: usize) -> f64 {
        [self.low, self.high][side][axis]
    }

    /// The axes along which the box has no thickness.
    pub(crate) fn flat_axes(&self) -> Vec<usize> {
        (0..3)
            .filter(|&axis| self.low[axis] == self.high[axis])
            .collect()
    }

    /// The plane at `position` along `axis`, as wide as the box.
    pub(crate) fn slice(mut self, axis: usize, position: f64) -> Self {
        (self.low[axis], self.high[axis]) = (position, position);
        self
    }

    pub(crate) fn face(&self, axis: usize, side: usize) -> Self {
        self.slice(axis, self.side(axis, side))
    }

    pub(crate) fn holds(&self, point: Point) -> bool {
        (0..3).all(|axis| self.low[axis] <= point[axis] && point[axis] <= self.high[axis])
    }

    /// Touching counts.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        (0..3).all(|axis| other.low[axis] <= self.high[axis] && self.low[axis] <= other.high[axis])
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            low: from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    pub(crate) fn overlap(&self, other: &Self) -> Option<Self> {
        self.meets(other).then(|| Self {
            low: from_fn(|axis| self.low[axis].max(other.low[axis])),
            high: from_fn(|axis| self.high[axis].min(other.high[axis])),
        })
    }

    /// The shortest distance between the two boxes.
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        let gap = |axis: usize| {
            let gap = (other.low[axis] - self.high[axis]).max(self.low[axis] - other.high[axis]);
            gap.max(0.0).powi(2)
        };
        (0..3).map(gap).sum::<f64>().sqrt()
    }
}

/// The upper three rows of a 4 × 4 transform.
#[derive(Clone, Copy)]
pub(crate) struct Affine(pub(crate) [[f64; 4]; 3]);

impl Affine {
    pub(crate) fn of(matrix: &Node) -> Self {
        Self(from_fn(|row| matrix[row].array()))
    }

    pub(crate) fn shift(offset: Point) -> Self {
        Self(from_fn(|row| {
            from_fn(|column| match column {
                3 => offset[row],
                _ => f64::from(row == column),
            })
        }))
    }

    pub(crate) fn apply(&self, [x, y, z]: Point) -> Point {
        self.0.map(|[a, b, c, d]| a * x + b * y + c * z + d)
    }

    /// This map, applied after `first`.
    pub(crate) fn after(&self, first: &Self) -> Self {
        Self(self.0.map(|row| {
            from_fn(|column| {
                let product: f64 = (0..3).map(|k| row[k] * first.0[k][column]).sum();
                product + if column == 3 { row[3] } else { 0.0 }
            })
        }))
    }

    pub(crate) fn inverse(&self) -> Option<Self> {
        let at = |row: usize, column: usize| self.0[row % 3][column % 3];
        let cofactor = |r: usize, c: usize| {
            at(r + 1, c + 1) * at(r + 2, c + 2) - at(r + 1, c + 2) * at(r + 2, c + 1)
        };
        let determinant: f64 = (0..3)
            .map(|column| at(0, column) * cofactor(0, column))
            .sum();
        let linear = Self(from_fn(|row| {
            from_fn(|column| match column {
                3 => 0.0,
                _ => cofactor(column, row) / determinant,
            })
        }));
        (determinant != 0.0).then(|| linear.after(&Self::shift(self.0.map(|row| -row[3]))))
    }

    pub(crate) fn bounds(&self, inner: &Bounds) -> Bounds {
        let corner = |bits: usize| from_fn(|axis| inner.side(axis, bits >> axis & 1));
        Bounds::around((0..8).map(|bits| self.apply(corner(bits))))
    }
}
