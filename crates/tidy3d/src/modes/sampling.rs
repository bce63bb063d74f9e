//! A mode's field on a grid, for its pictures.

use num_complex::Complex64;
use simgate_modes::{Field, Span};

/// The grid leaves out this share of |E|² on each side, and has this many even steps.
const SHARE_OUTSIDE: f64 = 3e-4;
const STEPS: usize = 56;
/// The field jumps at an interface, so it is sampled this share of the grid's size to either side.
const BESIDE_EDGE: f64 = 1e-4;
const MAX_EDGES: usize = 16;

/// The names of the components, by the simulation's axes.
pub(crate) const COMPONENTS: [&str; 6] = ["Ex", "Ey", "Ez", "Hx", "Hy", "Hz"];

pub(crate) struct SampledField {
    /// The coordinates along the plane's two axes. A slab has one along one of them.
    pub(crate) coordinates: [Vec<f64>; 2],
    /// In row-major order over the component and the two axes.
    pub(crate) values: Vec<Complex64>,
}

impl SampledField {
    /// `axes` are the simulation's axes of the plane's two and of the guide.
    pub(super) fn of(field: &Field, stretches: &[Vec<Span>; 2], axes: [usize; 3]) -> Self {
        let coordinates = [0, 1].map(|axis| {
            if field.is_uniform_along(axis) {
                return vec![0.0];
            }
            let [low, high] = field.span(axis, SHARE_OUTSIDE);
            let mut points: Vec<f64> = (0..=STEPS)
                .map(|it| low + (high - low) * it as f64 / STEPS as f64)
                .collect();
            let edges = stretches[axis]
                .iter()
                .map(|it| it[0])
                .filter(|it| (low..high).contains(it));
            let beside = BESIDE_EDGE * (high - low);
            points.extend(
                edges
                    .take(MAX_EDGES)
                    .flat_map(|edge| [edge - beside, edge + beside]),
            );
            points.sort_by(f64::total_cmp);
            points.dedup();
            points
        });
        // A plane normal to y has left-handed axes, in which H has the other sign.
        let handedness = if axes[2] == 1 { -1.0 } else { 1.0 };
        let points = coordinates[0]
            .iter()
            .flat_map(|&x| coordinates[1].iter().map(move |&y| [x, y]));
        let count = coordinates[0].len() * coordinates[1].len();
        let mut values = vec![Complex64::ZERO; COMPONENTS.len() * count];
        let (electric, magnetic) = values.split_at_mut(3 * count);
        for (index, value) in points.map(|it| field.at(it)).enumerate() {
            for (local, axis) in axes.into_iter().enumerate() {
                electric[axis * count + index] = value.electric[local];
                magnetic[axis * count + index] = handedness * value.magnetic[local];
            }
        }
        Self {
            coordinates,
            values,
        }
    }
}
