//! Determines whether a run's k-points form a band path, sample the Brillouin zone, or both.

use std::f64::consts::TAU;

use nalgebra::Vector3;
use simgate_bands::Point;
use simgate_crystal::Structure;

use crate::engine::parsed::Levels;

/// Steps between k-points that differ by less than this, in 1/Å, are equal. A log prints k-points
/// with four decimals.
const STEP_TOLERANCE: f64 = 1e-3;
/// A k-point matches a named point if each fractional coordinate differs by less than this.
const POINT_TOLERANCE: f64 = 1e-3;
/// A step that is this many times longer than its neighbours is a jump to another line.
const JUMP_RATIO: f64 = 1.5;
/// In a band path, at least this fraction of the steps equals a neighbouring step.
const MIN_STRAIGHT_FRACTION: f64 = 0.75;
const DENSE_POINTS: usize = 1000;

pub(super) struct KPointLayout {
    /// The unbroken lines of the band path. Empty if the k-points form no path.
    pub(super) lines: Vec<Vec<PathPoint>>,
    /// The k-points where a line starts, turns or ends, sorted by index.
    pub(super) corners: Vec<Corner>,
    /// True if the points of non-zero weight sample the zone, as a density of states needs.
    pub(super) covers_zone: bool,
    /// See [`sampling_density`].
    pub(super) density_a: Option<f64>,
}

pub(super) struct PathPoint {
    /// The index into [`Levels::samples`].
    pub(super) index: usize,
    /// The distance along the path in 1/Å.
    pub(super) distance: f64,
}

pub(super) struct Corner {
    index: usize,
    point: Point,
    name: String,
}

struct CartesianPoint {
    index: usize,
    /// The wave vector in 1/Å.
    k: Vector3<f64>,
}

#[derive(Default)]
struct BandPath {
    lines: Vec<Vec<PathPoint>>,
    corner_indices: Vec<usize>,
}

impl KPointLayout {
    pub(super) fn new(levels: &Levels, structure: &Structure, names: &[(Point, String)]) -> Self {
        let weights = &levels.weights;
        let all = 0..weights.len();
        // A run with a hybrid functional appends its path to the grid as points of zero weight.
        let mut path_indices: Vec<_> = all.clone().filter(|&index| weights[index] == 0.0).collect();
        let has_mixed_weights = !path_indices.is_empty() && path_indices.len() < weights.len();
        let has_equal_weights = weights.windows(2).all(|pair| pair[0] == pair[1]);
        if !has_mixed_weights && !levels.is_grid && has_equal_weights {
            path_indices = all.collect();
        }
        let reciprocal = structure
            .lattice()
            .try_inverse()
            .unwrap_or_default()
            .transpose()
            * TAU;
        let cartesian = |index: usize| CartesianPoint {
            index,
            k: reciprocal * Vector3::from(levels.samples[index].point),
        };
        let path = find_path(path_indices.into_iter().map(cartesian).collect()).unwrap_or_default();
        let corner = |index: usize| Corner {
            index,
            point: levels.samples[index].point,
            name: corner_name(index, levels.samples[index].point, names),
        };
        Self {
            covers_zone: (has_mixed_weights || path.lines.is_empty())
                && weights.iter().sum::<f64>() > 0.0,
            density_a: sampling_density(levels, structure),
            lines: path.lines,
            corners: path.corner_indices.into_iter().map(corner).collect(),
        }
    }

    /// The name of the k-point at `index`, if it is a corner of the path.
    pub(super) fn name(&self, index: usize) -> Option<&str> {
        let position = self
            .corners
            .binary_search_by_key(&index, |corner| corner.index);
        Some(&self.corners[position.ok()?].name)
    }

    /// The name of the corner at `point`. A hybrid run has its corners in its grid as well.
    pub(super) fn name_at(&self, point: Point) -> Option<&str> {
        let corner = self
            .corners
            .iter()
            .find(|corner| is_same_point(corner.point, point));
        Some(&corner?.name)
    }
}

fn is_same_point(first: Point, second: Point) -> bool {
    (0..3).all(|axis| (first[axis] - second[axis]).abs() < POINT_TOLERANCE)
}

/// The equivalent of `kpts_density` for the k-points of non-zero weight, in Å. It is `None` for a
/// molecule, and where there are so many points that they are dense in any cell.
fn sampling_density(levels: &Levels, structure: &Structure) -> Option<f64> {
    let weighted = levels
        .samples
        .iter()
        .zip(&levels.weights)
        .filter(|(_, weight)| **weight > 0.0);
    let points: Vec<_> = weighted.map(|(sample, _)| sample.point).collect();
    let periodic = structure.periodic_axes();
    let dimensions = periodic.iter().filter(|&&is_periodic| is_periodic).count();
    if dimensions == 0 || points.len() > DENSE_POINTS {
        return None;
    }
    // A point of the least weight stands for at least itself.
    let lightest = levels
        .weights
        .iter()
        .copied()
        .filter(|&weight| weight > 0.0)
        .reduce(f64::min)?;
    let by_weight = levels.weights.iter().sum::<f64>() / lightest;
    let by_symmetry = structure
        .zone()
        .map_or(0, |zone| zone.count_with_images(&points));
    let lengths = structure.lengths().into_iter().zip(periodic);
    let size = match dimensions {
        3 => structure.volume(),
        _ => lengths
            .filter(|&(_, is_periodic)| is_periodic)
            .map(|(length, _)| length)
            .product(),
    };
    Some((by_weight.max(by_symmetry as f64) * size).powf(1.0 / dimensions as f64))
}

/// `Γ`, the point's name in `names`, or else its number in the file, such as `k17`.
fn corner_name(index: usize, point: Point, names: &[(Point, String)]) -> String {
    let is_at = |other: &Point| is_same_point(point, *other);
    if is_at(&[0.0; 3]) {
        return "Γ".to_owned();
    }
    match names.iter().find(|(named_point, _)| is_at(named_point)) {
        Some((_, name)) => name.clone(),
        None => format!("k{}", index + 1),
    }
}

/// Splits `points` into lines. Returns `None` if too few of them lie evenly on straight lines.
fn find_path(mut points: Vec<CartesianPoint>) -> Option<BandPath> {
    // VASP's line mode lists each corner twice.
    points.dedup_by(|later, earlier| (later.k - earlier.k).norm() < STEP_TOLERANCE / 10.0);
    let steps: Vec<_> = points
        .windows(2)
        .map(|pair| pair[1].k - pair[0].k)
        .collect();
    let neighbours = |number: usize| {
        let sides = [number.checked_sub(1), Some(number + 1)];
        sides.into_iter().filter_map(|side| steps.get(side?))
    };
    let is_same =
        |first: &Vector3<f64>, second: &Vector3<f64>| (first - second).norm() < STEP_TOLERANCE;
    let is_straight =
        |number: usize| neighbours(number).any(|other| is_same(other, &steps[number]));
    let straight_steps = (0..steps.len())
        .filter(|&number| is_straight(number))
        .count();
    if straight_steps == 0 || (straight_steps as f64) < MIN_STRAIGHT_FRACTION * steps.len() as f64 {
        return None;
    }
    let mut distance = 0.0;
    let start = points[0].index;
    let mut lines = vec![vec![PathPoint {
        index: start,
        distance,
    }]];
    let mut corner_indices = vec![start];
    for (number, step) in steps.iter().enumerate() {
        let is_jump = neighbours(number).all(|other| step.norm() > JUMP_RATIO * other.norm());
        if is_jump {
            lines.push(Vec::new());
        } else {
            distance += step.norm();
        }
        let index = points[number + 1].index;
        lines.last_mut()?.push(PathPoint { index, distance });
        let continues_straight = steps
            .get(number + 1)
            .is_some_and(|next| is_same(next, step));
        if !continues_straight {
            corner_indices.push(index);
        }
    }
    Some(BandPath {
        lines,
        corner_indices,
    })
}
