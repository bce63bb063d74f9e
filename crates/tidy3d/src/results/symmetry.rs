//! Restores the side of a symmetry plane that the solver does not store.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::axis::{Axis, Dimension, Point};
use super::file::numbers;

/// Two coordinates nearer than this, in µm, are one point. The smallest grid step is 1e-6 µm.
const SAME_POINT: f64 = 1e-7;

/// Mirrors the space axes of the array `name` in the monitor data `data`.
pub(super) fn expand(data: &Value, name: &str, axes: &mut [Axis]) -> Result<()> {
    for (index, dimension) in Dimension::SPACE.into_iter().enumerate() {
        let symmetry = data["symmetry"][index].as_f64().unwrap_or(0.0);
        let axis = axes.iter_mut().find(|axis| axis.dimension == dimension);
        let Some(axis) = axis.filter(|axis| symmetry != 0.0 && !axis.stored.is_empty()) else {
            continue;
        };
        let unusable = || format!("`{name}` has symmetry but not the grid needed to mirror it");
        let centre = data["symmetry_center"][index]
            .as_f64()
            .with_context(unusable)?;
        let boundaries = numbers(&data["grid_expanded"]["boundaries"][dimension.stored_name()]);
        let component = Component::named(name).with_context(unusable)?;
        ensure!(boundaries.len() > 1 && axis.stored.is_sorted(), unusable());

        let colocated = component.field != Field::Material && data["monitor"]["colocate"] != false;
        let centred = !colocated && component.sits_at_cell_centres(index);
        let targets: Vec<f64> = boundaries
            .windows(2)
            .map(|cell| {
                if centred {
                    cell[0].midpoint(cell[1])
                } else {
                    cell[0]
                }
            })
            .collect();
        let sign = component.mirror_sign(index, symmetry);
        axis.mirrored = Some(mirror(&axis.stored, &targets, centre, sign));
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Electric,
    Magnetic,
    /// Permittivity or permeability, which no mirror turns over.
    Material,
}

struct Component {
    field: Field,
    on_magnetic_grid: bool,
    along: usize,
}

impl Component {
    fn named(name: &str) -> Option<Self> {
        let along = "xyz".find(name.chars().last()?)?;
        let (field, on_magnetic_grid) = match name.trim_end_matches(['x', 'y', 'z']) {
            "E" => (Field::Electric, false),
            "H" => (Field::Magnetic, true),
            "eps_" => (Field::Material, false),
            "mu_" => (Field::Material, true),
            _ => return None,
        };
        Some(Self {
            field,
            on_magnetic_grid,
            along,
        })
    }

    /// On Yee's grid, E lies along the edges of a cell and H across its faces.
    fn sits_at_cell_centres(&self, axis: usize) -> bool {
        (axis == self.along) != self.on_magnetic_grid
    }

    /// E mirrors as a vector and H as a pseudovector.
    fn mirror_sign(&self, axis: usize, symmetry: f64) -> f64 {
        match (self.field, axis == self.along) {
            (Field::Material, _) => 1.0,
            (Field::Electric, true) | (Field::Magnetic, false) => -symmetry,
            _ => symmetry,
        }
    }
}

/// Gives each target the stored point at its mirror image, as the official client does.
///
/// A monitor that skips grid points stores none at many targets. The stored points themselves are
/// then mirrored, so that no value is interpolated or moved.
fn mirror(stored: &[f64], targets: &[f64], centre: f64, sign: f64) -> Vec<Point> {
    let image = |coordinate: f64| coordinate.max(2.0 * centre - coordinate);
    let point = |coordinate: f64| {
        let wanted = image(coordinate);
        let above = stored
            .partition_point(|&other| other < wanted)
            .min(stored.len() - 1);
        let below = above.saturating_sub(1);
        let nearer_below = wanted - stored[below] < stored[above] - wanted;
        Point {
            coordinate,
            stored_index: if nearer_below { below } else { above },
            sign: if coordinate < centre { sign } else { 1.0 },
        }
    };
    let span = |all: &[f64]| all[0] - SAME_POINT..=all[all.len() - 1] + SAME_POINT;
    let points: Vec<Point> = targets.iter().copied().map(point).collect();
    let lands = |point: &Point| {
        let wanted = image(point.coordinate);
        !span(stored).contains(&wanted) || (stored[point.stored_index] - wanted).abs() < SAME_POINT
    };
    if points.iter().all(lands) {
        return points;
    }
    let lower = stored
        .iter()
        .rev()
        .filter(|&&upper| upper > centre + SAME_POINT);
    let upper = stored.iter().copied().filter(|&upper| upper >= centre);
    lower
        .map(|upper| 2.0 * centre - upper)
        .chain(upper)
        .filter(|coordinate| span(targets).contains(coordinate))
        .map(point)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::mirror;

    fn table(stored: &[f64], targets: &[f64]) -> Vec<(f64, usize, f64)> {
        mirror(stored, targets, 1.0, -1.0)
            .iter()
            .map(|point| (point.coordinate, point.stored_index, point.sign))
            .collect()
    }

    #[test]
    fn a_monitor_below_the_plane_reads_its_image() {
        assert_eq!(
            table(&[3.0, 4.0], &[-2.0, -1.0]),
            [(-2.0, 1, -1.0), (-1.0, 0, -1.0)]
        );
    }

    #[test]
    fn skipped_grid_points_are_not_invented() {
        assert_eq!(
            table(&[1.0, 3.0], &[-1.0, 0.0, 1.0, 2.0, 3.0]),
            [(-1.0, 1, -1.0), (1.0, 0, 1.0), (3.0, 1, 1.0)]
        );
    }
}
