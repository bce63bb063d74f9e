//! The cross-section of the guide at a port.
//!
//! It is what the port's plane holds, with the whole of each core that the plane cuts. Beyond that,
//! the outermost media continue for ever, so a neighbouring guide is left out.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use num_complex::Complex64;
use simgate_modes::{Bend, Field, Medium, Mirror, Profile, Span, Trace, Wall, Waveguide, edges};

use super::Port;
use super::profile::PlaneProfile;
use crate::model::{
    self, Boundary, Bounds, Face, LIGHT_UM_PER_S, Model, Parity, Permittivity, Side,
};

/// A core's end is sought this many wavelengths beyond the plane.
const REACH_IN_WAVELENGTHS: f64 = 8.0;
/// The window ends this far past the end of a core.
const PAST_EDGE_UM: f64 = 1e-3;
/// A plane's centre or side that is this close to a symmetry plane or a boundary lies on it.
const TOUCHING_UM: f64 = 1e-6;
/// The solver asks for some thousands of lines, so each may cost this many steps at most.
const MAX_COST: f64 = 1e5;
/// The relative step of the frequency by which dispersion is measured.
const FREQUENCY_STEP: f64 = 1e-4;
/// A conductor disturbs a field about as much as a medium of this permittivity.
const CONDUCTOR_PERMITTIVITY: f64 = -1e3;
/// Smaller relative entries of a tensor are taken for rounding.
const NEGLIGIBLE: f64 = 1e-9;

pub(crate) struct Cut<'a> {
    model: &'a Model,
    pub(crate) profile: PlaneProfile<'a>,
    frequency_hz: f64,
    /// The part of the port's plane that lies in the domain.
    pub(crate) plane: [Span; 2],
    pub(crate) window: [Span; 2],
    /// The part of the domain in which bodies beyond the window count.
    reach: [Span; 2],
    pub(crate) mirrors: [Option<Mirror>; 2],
    walls: [[Option<Wall>; 2]; 2],
    bend: Option<Bend>,
    /// The real permittivity of each of the model's media, as a mean over the axes.
    densities: Vec<f64>,
}

impl<'a> Cut<'a> {
    pub(crate) fn of(model: &'a Model, port: &Port<'_>, wavelength_um: f64) -> Result<Self> {
        let inside = port
            .bounds
            .intersection(&model.domain)
            .context("the plane lies outside the domain; move it")?;
        let mut region = inside;
        for axis in 0..3 {
            // Along the guide, the region holds a tilted plane and the neighbouring planes.
            let is_tilted = port.spec.is_some_and(|it| it.theta_rad != 0.0);
            let extra = if axis == port.normal && !is_tilted {
                1.0
            } else {
                REACH_IN_WAVELENGTHS
            };
            region.low[axis] =
                (inside.low[axis] - extra * wavelength_um).max(model.domain.low[axis]);
            region.high[axis] =
                (inside.high[axis] + extra * wavelength_um).min(model.domain.high[axis]);
        }
        let profile = PlaneProfile::of(model, port, &region);
        ensure!(
            profile.solids.cost() <= MAX_COST,
            "the geometry at the plane is too intricate for the mode solver"
        );
        let frequency_hz = LIGHT_UM_PER_S / wavelength_um;
        let spans = |bounds: &Bounds| {
            profile
                .axes
                .map(|axis| [bounds.low[axis], bounds.high[axis]])
        };
        let plane = spans(&inside);
        let bend = port.spec.and_then(|it| it.bend).map(|bend| {
            let axis = usize::from(bend.radial_axis(port.normal) == profile.axes[1]);
            Bend {
                axis,
                position: profile.center()[axis],
                radius_um: bend.radius_um,
            }
        });
        let mut cut = Self {
            model,
            frequency_hz,
            plane,
            window: plane,
            reach: spans(&region),
            mirrors: [0, 1].map(|it| mirror(model, profile.axes[it], plane[it])),
            walls: Default::default(),
            bend,
            densities: model
                .media
                .iter()
                .map(|it| density(it, frequency_hz))
                .collect(),
            profile,
        };
        // A core that is cut on two sides is whole only after both have moved.
        for _ in 0..2 {
            for (axis, end) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                cut.widen(axis, end)?;
            }
        }
        cut.walls = [0, 1].map(|axis| [0, 1].map(|end| cut.wall(axis, end)));
        Ok(cut)
    }

    /// Fails, naming the medium, if the window holds one that the solver cannot model.
    pub(crate) fn waveguide(&self) -> Result<Waveguide<'_>> {
        let mut media = vec![Medium::of_index(1.0); self.model.media.len()];
        for index in self.media()? {
            let medium = &self.model.media[index];
            let at = |factor: f64| self.diagonal(medium, factor * self.frequency_hz);
            let (below, above) = (at(1.0 - FREQUENCY_STEP)?, at(1.0 + FREQUENCY_STEP)?);
            media[index] = Medium {
                permittivity: at(1.0)?,
                dispersion: [0, 1, 2].map(|it| (above[it] - below[it]) / (2.0 * FREQUENCY_STEP)),
            };
        }
        Ok(Waveguide {
            profile: &self.profile,
            media,
            wavelength_um: LIGHT_UM_PER_S / self.frequency_hz,
            window: self.window,
            walls: self.walls,
            mirrors: self.mirrors,
            bend: self.bend,
        })
    }

    /// The indices of the media in the window, with those of sheets, which no line would meet.
    pub(crate) fn media(&self) -> Result<BTreeSet<usize>> {
        let mut media = BTreeSet::new();
        for [start, end] in self.stretches(0)? {
            media.extend(self.across(0, start.midpoint(end)).media);
        }
        let corners = self.window[0]
            .into_iter()
            .flat_map(|x| self.window[1].map(|y| [x, y]));
        let window = Bounds::around(corners.map(|it| self.profile.point(it, 0.0)));
        let sheets = self.profile.solids.0.iter().filter(|&&(solid, medium)| {
            let medium = &self.model.media[medium];
            (medium.is_sheet() || medium.is_conductor())
                && !solid.bounds.flat_axes().is_empty()
                && solid.bounds.intersects(&window)
        });
        media.extend(sheets.map(|&(_, medium)| medium));
        Ok(media)
    }

    pub(crate) fn highest_index(&self) -> Result<f64> {
        let densities = self
            .media()?
            .into_iter()
            .map(|medium| self.densities[medium]);
        Ok(densities.fold(0.0, f64::max).sqrt())
    }

    /// The spans along `axis` of the dielectric cores that the window holds side by side.
    pub(crate) fn cores(&self, axis: usize) -> Result<Vec<Span>> {
        let mut cores = Vec::new();
        let (mut start, mut previous) = (None, f64::INFINITY);
        for [low, high] in self.stretches(axis)? {
            let weight = self.weight(axis, low.midpoint(high), |density| density.max(0.0));
            if is_more(weight, previous) {
                start = start.or(Some(low));
            } else if is_more(previous, weight) {
                cores.extend(start.take().map(|start| [start, low]));
            }
            previous = weight;
        }
        Ok(cores)
    }

    /// A bound on the shift of a mode's index by the bodies of the simulation beyond the window, from
    /// first-order perturbation theory.
    pub(crate) fn shift_by_surroundings(&self, field: &Field, group_index: f64) -> f64 {
        /// The field's tail is sampled coarsely, and the theory leaves out how a body draws it in.
        const SAFETY: f64 = 2.0;
        let density = |point: [f64; 2], spans: &[Span; 2]| {
            let inside = [0, 1].map(|it| {
                let [low, high] = spans[it];
                let inset = TOUCHING_UM.min((high - low) / 2.0);
                point[it].clamp(low + inset, (high - inset).max(low + inset))
            });
            self.densities[self
                .profile
                .solids
                .medium_at(self.profile.point(inside, 0.0))]
        };
        let change = field.mean(|it| (density(it, &self.reach) - density(it, &self.window)).abs());
        if change == 0.0 {
            return 0.0;
        }
        SAFETY * group_index.abs() * change
            / (2.0 * field.mean(|it| density(it, &self.window).abs()))
    }

    /// The spans into which the edges divide the window along `axis`.
    pub(crate) fn stretches(&self, axis: usize) -> Result<Vec<Span>> {
        let [low, high] = self.window[axis];
        let ends = [
            &[low],
            &edges(&self.profile, self.window)?[axis][..],
            &[high],
        ]
        .concat();
        Ok(ends.array_windows().copied().collect())
    }

    /// The media across the window, at a position on `axis`.
    pub(crate) fn across(&self, axis: usize, position: f64) -> Trace {
        self.profile
            .trace(1 - axis, position, self.window[1 - axis])
    }

    /// The mean of a function of the permittivity across the window.
    fn weight(&self, axis: usize, position: f64, of: fn(f64) -> f64) -> f64 {
        let (trace, span) = (self.across(axis, position), self.window[1 - axis]);
        let share = |[start, end]: Span| {
            if span[0] < span[1] {
                (end - start) / (span[1] - span[0])
            } else {
                1.0
            }
        };
        trace
            .runs(span)
            .map(|(run, medium)| share(run) * of(self.densities[medium]))
            .sum()
    }

    /// Moves one side of the window past each edge at which a denser medium ends.
    fn widen(&mut self, axis: usize, end: usize) -> Result<()> {
        let (side, limit) = (self.window[axis][end], self.reach[axis][end]);
        if (limit - side).abs() <= TOUCHING_UM {
            return Ok(());
        }
        // An edge that lies on the side itself counts as beyond it.
        let outwards = (limit - side).signum();
        let start = side - outwards * TOUCHING_UM;
        let mut beyond = self.window;
        beyond[axis] = [start.min(limit), start.max(limit)];
        let mut positions = std::mem::take(&mut edges(&self.profile, beyond)?[axis]);
        if end == 0 {
            positions.reverse();
        }
        for &[before, edge, after] in [&[start], &positions[..], &[limit]]
            .concat()
            .array_windows()
        {
            let [inner, outer] =
                [before, after].map(|it| self.weight(axis, it.midpoint(edge), f64::abs));
            if is_more(outer, inner) {
                break;
            }
            self.window[axis][end] = edge + outwards * PAST_EDGE_UM.min((after - edge).abs() / 2.0);
        }
        Ok(())
    }

    fn wall(&self, axis: usize, end: usize) -> Option<Wall> {
        let face = Face {
            axis: self.profile.axes[axis],
            side: Side::BOTH[end],
        };
        let touches =
            (self.window[axis][end] - self.model.domain.position_of(face)).abs() <= TOUCHING_UM;
        match self.model.boundary(face) {
            Boundary::Pec if touches => Some(Wall::Electric),
            Boundary::Pmc if touches => Some(Wall::Magnetic),
            _ => None,
        }
    }

    /// The permittivity along the plane's two axes and along the guide.
    fn diagonal(&self, medium: &model::Medium, frequency_hz: f64) -> Result<[Complex64; 3]> {
        let tensor = match medium.permittivity(frequency_hz) {
            Permittivity::Scalar(value) => return Ok([value; 3]),
            Permittivity::Diagonal(values) => nalgebra::Matrix3::from_diagonal(&values.into()),
            Permittivity::Tensor(tensor) => tensor,
            Permittivity::NotModelled => bail!(
                "the mode solver cannot model {}, which lies in the plane; it takes uniform dielectrics and metals that have a permittivity",
                medium.label()
            ),
        };
        let directions = nalgebra::Matrix3::from(self.profile.directions).map(Complex64::from);
        let turned = directions.transpose() * tensor * directions;
        ensure!(
            (turned - nalgebra::Matrix3::from_diagonal(&turned.diagonal())).norm()
                <= NEGLIGIBLE * turned.norm(),
            "the mode solver cannot model {}, whose principal axes are not those of the guide; turn one of them",
            medium.label()
        );
        Ok(turned.diagonal().into())
    }
}

fn is_more(weight: f64, other: f64) -> bool {
    weight - other > NEGLIGIBLE * weight.abs()
}

fn density(medium: &model::Medium, frequency_hz: f64) -> f64 {
    match medium.permittivity(frequency_hz) {
        Permittivity::Scalar(value) => value.re,
        Permittivity::Diagonal(values) => values.iter().map(|it| it.re).sum::<f64>() / 3.0,
        Permittivity::Tensor(tensor) => tensor.trace().re / 3.0,
        Permittivity::NotModelled => CONDUCTOR_PERMITTIVITY,
    }
}

/// The simulation's symmetry along `axis`, if the plane is centred on it.
fn mirror(model: &Model, axis: usize, [low, high]: Span) -> Option<Mirror> {
    let position = model.center[axis];
    let wall = match model.symmetry[axis]? {
        Parity::Even => Wall::Magnetic,
        Parity::Odd => Wall::Electric,
    };
    (low < high && (low.midpoint(high) - position).abs() <= TOUCHING_UM)
        .then_some(Mirror { position, wall })
}
