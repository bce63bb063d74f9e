//! The Brillouin zone: its metric and its symmetry.

use std::array::from_fn;
use std::f64::consts::TAU;

use crate::{Grid, Point};

/// Keys resolve about 10⁻⁷ of the zone, and usual fractions such as thirds exactly.
const KEY_STEPS: f64 = 5_045_040.0;

/// Equal for points that symmetry makes equivalent.
pub(crate) type Key = [i64; 3];

/// The reciprocal cell of a crystal.
#[derive(Clone, Debug)]
pub struct Zone {
    reciprocal: [[f64; 3]; 3],
    periodic: [bool; 3],
    rotations: Vec<[[i32; 3]; 3]>,
    /// The reciprocal lattice vectors that bound the first zone.
    neighbours: Vec<Point>,
}

impl Zone {
    /// `cell` has the lattice vectors as rows, in Å. Bands are flat along an axis that is not
    /// `periodic`. `rotations` are the crystal's point group as it acts on fractional positions;
    /// time reversal is added.
    pub fn new(cell: [[f64; 3]; 3], periodic: [bool; 3], rotations: &[[[i32; 3]; 3]]) -> Self {
        let volume = dot(cell[0], cross(cell[1], cell[2]));
        let identity = from_fn(|row| from_fn(|column| i32::from(row == column)));
        let mut rotations: Vec<_> = rotations
            .iter()
            .chain([&identity])
            .flat_map(|&rotation| [rotation, rotation.map(|row| row.map(|entry| -entry))])
            .collect();
        rotations.sort_unstable();
        rotations.dedup();
        let mut zone = Self {
            reciprocal: from_fn(|axis| {
                scale(
                    cross(cell[(axis + 1) % 3], cell[(axis + 2) % 3]),
                    TAU / volume,
                )
            }),
            periodic,
            rotations,
            neighbours: Vec::new(),
        };
        zone.neighbours = zone.neighbour_steps([1; 3]);
        zone
    }

    /// The Γ-centred grid of this size.
    pub fn grid(&self, size: [usize; 3]) -> Grid {
        Grid::new(self, size)
    }

    /// The Γ-centred grid whose steps are about `spacing`. Its sizes are even, so that it holds
    /// the centres of the zone's faces.
    pub fn grid_with_spacing(&self, spacing: f64) -> Grid {
        self.grid(from_fn(|axis| {
            let pairs = (norm(self.reciprocal[axis]) / spacing / 2.0).round() as usize;
            if self.periodic[axis] {
                2 * pairs.max(1)
            } else {
                1
            }
        }))
    }

    /// The length of the longest reciprocal vector along which bands disperse.
    pub fn width(&self) -> f64 {
        let axes = (0..3).filter(|&axis| self.periodic[axis]);
        axes.map(|axis| norm(self.reciprocal[axis]))
            .fold(0.0, f64::max)
    }

    /// The shortest distance between any equivalents of two points.
    pub fn distance(&self, first: Point, second: Point) -> f64 {
        self.star(first)
            .map(|image| self.length(self.fold(add(image, second, -1.0))))
            .fold(f64::INFINITY, f64::min)
    }

    pub(crate) fn cartesian(&self, point: Point) -> [f64; 3] {
        from_fn(|direction| dot(point, self.reciprocal.map(|vector| vector[direction])))
    }

    pub(crate) fn length(&self, point: Point) -> f64 {
        norm(self.cartesian(point))
    }

    /// The point under each rotation.
    pub(crate) fn star(&self, point: Point) -> impl Iterator<Item = Point> {
        self.rotations.iter().map(move |rotation| {
            from_fn(|column| dot(point, rotation.map(|row| f64::from(row[column]))))
        })
    }

    /// Equal for points that symmetry makes equivalent.
    pub fn key(&self, point: Point) -> [i64; 3] {
        let steps = |fraction: f64| (fraction * KEY_STEPS).round().rem_euclid(KEY_STEPS) as i64;
        self.star(point)
            .map(|image| image.map(steps))
            .min()
            .unwrap_or_default()
    }

    /// The equivalent by translation that lies nearest to Γ.
    pub(crate) fn fold(&self, point: Point) -> Point {
        let mut point = point.map(|fraction| fraction - fraction.round());
        loop {
            let length = self.length(point);
            let mut shifted = self.neighbours.iter().map(|&step| add(point, step, 1.0));
            match shifted.find(|&other| self.length(other) < length - 1e-9) {
                Some(nearer) => point = nearer,
                None => return point,
            }
        }
    }

    /// The steps from a point of a grid to those whose Voronoi cells touch its own. They surround
    /// the point in any lattice, and run along its lines of symmetry.
    pub(crate) fn neighbour_steps(&self, size: [usize; 3]) -> Vec<Point> {
        let steps: Vec<Point> = (0..125)
            .map(|code| [code / 25 - 2, code / 5 % 5 - 2, code % 5 - 2])
            .filter(|&step| {
                step != [0; 3] && (0..3).all(|axis| self.periodic[axis] || step[axis] == 0)
            })
            .map(|step| from_fn(|axis| f64::from(step[axis]) / size[axis] as f64))
            .collect();
        let touches = |step: &Point| {
            let middle = scale(*step, 0.5);
            let reach = self.length(middle) * (1.0 - 1e-6);
            steps
                .iter()
                .all(|&other| self.length(add(middle, other, -1.0)) > reach)
        };
        steps.iter().copied().filter(touches).collect()
    }
}

pub(crate) fn dot(first: [f64; 3], second: [f64; 3]) -> f64 {
    first
        .iter()
        .zip(second)
        .map(|(first, second)| first * second)
        .sum()
}

/// `start` + `factor` × `step`.
pub(crate) fn add(start: [f64; 3], step: [f64; 3], factor: f64) -> [f64; 3] {
    from_fn(|axis| start[axis] + factor * step[axis])
}

pub(crate) fn scale(vector: [f64; 3], factor: f64) -> [f64; 3] {
    vector.map(|component| component * factor)
}

fn norm(vector: [f64; 3]) -> f64 {
    dot(vector, vector).sqrt()
}

fn cross(first: [f64; 3], second: [f64; 3]) -> [f64; 3] {
    from_fn(|axis| {
        let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
        first[next] * second[last] - first[last] * second[next]
    })
}
