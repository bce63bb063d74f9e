//! How far the mesh of a mode must reach, and where its light leaves the guide.

use std::f64::consts::FRAC_PI_4;

use crate::lines::{Absorber, Margin, Margins};
use crate::search::{Search, widest_margin};
use crate::waveguide::outwards;

/// A wall stands where the field has fallen by this exponent, which shifts n² by exp(-12) of the
/// contrast. Radiation spreads sideways, so a leaky mode gets more room.
const WALL_EXPONENT: f64 = 6.0;
const WALL_EXPONENT_IF_LEAKY: f64 = 9.0;
/// Light that tunnels through a higher barrier loses under 1e-6 dB/cm, which counts as nothing.
const OPAQUE_EXPONENT: f64 = 14.0;
/// An absorber is this many radians of the outgoing wave deep.
const ABSORBER_DEPTH_RAD: f64 = 10.0;
/// A slab's absorber starts this many decay lengths from the guide.
const DECAY_LENGTHS_BEFORE_ABSORBER: f64 = 4.0;
/// The coarsest cell on the way to an absorber, in radians or in decay lengths.
const CELL_RAD: f64 = 1.5;
/// The path away from the guide is followed in steps of this share of a radian or decay length.
const STEP_RAD: f64 = 0.05;
/// The wider window's size, and its absorbers' angle, relative to the usual one's.
const WIDER: f64 = 1.5;
const OTHER_ANGLE: f64 = 0.8;

/// The margins of a mesh, and those of a wider one that shows their error.
pub(crate) struct Window {
    pub(crate) usual: Margins,
    pub(crate) wider: Margins,
    pub(crate) is_leaky: bool,
}

/// The way out of the guide through one end of an axis.
struct Path<'a> {
    search: &'a Search<'a>,
    axis: usize,
    end: usize,
    index_squared: f64,
    start: f64,
}

impl Window {
    /// The window for modes whose n² is at least `lowest`.
    pub(crate) fn of(search: &Search<'_>, lowest: f64) -> Self {
        let paths: Vec<Path<'_>> = (search.bare.open_ends())
            .map(|(axis, end)| Path {
                search,
                axis,
                end,
                index_squared: lowest,
                start: search.bare.extent(axis)[end],
            })
            .collect();
        let is_leaky = paths.iter().any(|path| path.turning_point().is_some());
        let mut window = Self {
            usual: Margins::default(),
            wider: Margins::default(),
            is_leaky,
        };
        for path in &paths {
            let (usual, wider) = path.margins(is_leaky);
            window.usual[path.axis][path.end] = usual;
            window.wider[path.axis][path.end] = wider;
        }
        window
    }
}

impl Path<'_> {
    fn margins(&self, is_leaky: bool) -> (Margin, Margin) {
        let Some(turning_point) = self.turning_point() else {
            let exponent = if is_leaky {
                WALL_EXPONENT_IF_LEAKY
            } else {
                WALL_EXPONENT
            };
            let reach = self.advance(0.0, exponent, |_| false);
            let usual = Margin {
                reach: self.position(reach),
                ..Margin::default()
            };
            let extension =
                Some(self.position(self.advance(reach, (WIDER - 1.0) * exponent, |_| false)));
            return (usual, Margin { extension, ..usual });
        };
        let decay_length = self.search.decay_length(self.index_squared);
        let clearance = (DECAY_LENGTHS_BEFORE_ABSORBER * decay_length)
            .max(self.search.bare.guide.wavelength_um / 2.0);
        let margin = |size: f64, angle_rad: f64| {
            let start = self
                .substrate_distance()
                .unwrap_or(turning_point.max(size * clearance));
            let first_radian = self.advance(start, 1.0, |_| false) - start;
            let depth = (self.advance(start, ABSORBER_DEPTH_RAD, |_| false) - start)
                .max(ABSORBER_DEPTH_RAD * decay_length);
            Margin {
                reach: self.position(start + size * depth),
                absorber: Some(Absorber {
                    start: self.position(start),
                    angle_rad,
                    cell_um: CELL_RAD * first_radian.min(decay_length),
                }),
                ..Margin::default()
            }
        };
        (
            margin(1.0, FRAC_PI_4),
            margin(WIDER, OTHER_ANGLE * FRAC_PI_4),
        )
    }

    /// The distance from which the light travels on, unless the barrier before it is opaque.
    fn turning_point(&self) -> Option<f64> {
        let is_travelling = |distance: f64| self.excess(distance) < 0.0;
        Some(self.advance(0.0, OPAQUE_EXPONENT, is_travelling)).filter(|&it| is_travelling(it))
    }

    /// The distance at which the field's exponent or phase has grown by `exponent` since `from`,
    /// or at which `is_done` holds.
    fn advance(&self, from: f64, exponent: f64, is_done: impl Fn(f64) -> bool) -> f64 {
        let bare = &self.search.bare;
        let limit = from + widest_margin(bare);
        let (mut distance, mut gained) = (from, 0.0);
        while gained < exponent && distance < limit && !is_done(distance) {
            let rate = bare.wavenumber() * self.excess(distance).abs().sqrt();
            let step = (STEP_RAD / rate).min(STEP_RAD * bare.guide.wavelength_um.max(distance));
            distance += step;
            gained += rate * step;
        }
        distance
    }

    /// By how much the mode's n² exceeds that of the light which the surroundings carry here.
    fn excess(&self, distance: f64) -> f64 {
        let Search { whole, escapes, .. } = self.search;
        let is_in_substrate = self
            .substrate_distance()
            .is_some_and(|surface| distance >= surface);
        let escape = match self.search.substrates[self.axis][self.end] {
            Some(permittivity) if is_in_substrate => permittivity,
            _ => escapes[self.axis][self.end],
        };
        let stretch = whole.guide.bend.map_or(1.0, |bend| {
            let outer_edge = self.search.bare.extent(bend.axis)[bend.outer_end()];
            let position = if bend.axis == self.axis {
                self.position(distance)
            } else {
                outer_edge
            };
            bend.stretch(position.into()).re.max(0.0)
        });
        self.index_squared - escape * stretch * stretch
    }

    fn substrate_distance(&self) -> Option<f64> {
        let surface = self.search.whole.extent(self.axis)[self.end];
        self.search.substrates[self.axis][self.end].map(|_| (surface - self.start).abs())
    }

    fn position(&self, distance: f64) -> f64 {
        self.start + outwards(self.end) * distance
    }
}
