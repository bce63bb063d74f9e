//! What surrounds a source or a monitor: its cladding, and where its light can go.

use std::array::from_fn;
use std::collections::BTreeSet;

use super::{
    BACKGROUND, Bounds, Face, Geometry, Medium, Model, Permittivity, Point, Side, Solid, Structure,
    WorkLimit, transverse_axes,
};

/// A solid that ends this near to the end of a region counts as reaching it.
const TOUCHING_UM: f64 = 1e-6;
/// The samples along each side of a solid's cross-section, and along its length.
const SAMPLES_ACROSS: usize = 24;
const SAMPLES_ALONG: usize = 6;
/// A sample's place in its interval. It is off the middle, where faces often lie.
const SAMPLE_OFFSET: f64 = 0.37;

/// The media on a mode's plane.
pub(crate) struct ModePlaneMedia<'a> {
    all: Vec<&'a Medium>,
    /// The media along each edge of the plane.
    edges: Vec<Vec<&'a Medium>>,
}

impl ModePlaneMedia<'_> {
    /// The index that a guided mode must exceed, or `None` if a medium has no index.
    ///
    /// An edge counts with its lowest index, since a rib's slab crosses it. An edge in the plane's
    /// densest medium is a substrate behind a buffer, whose leakage only the field can show.
    pub(crate) fn cladding_index(&self, frequency_hz: f64) -> Option<f64> {
        let indices = |media: &[&Medium]| -> Option<Vec<f64>> {
            let index = |medium: &&Medium| lowest_index(medium, frequency_hz);
            media.iter().map(index).collect()
        };
        let densest = indices(&self.all)?.into_iter().reduce(f64::max)?;
        let mut cladding: Option<f64> = None;
        for edge in &self.edges {
            let index = indices(edge)?.into_iter().reduce(f64::min)?;
            if index < densest {
                cladding = Some(cladding.map_or(index, |other| other.max(index)));
            }
        }
        cladding.or((self.all.len() == 1).then_some(densest))
    }
}

/// The lowest real index that any polarization sees.
fn lowest_index(medium: &Medium, frequency_hz: f64) -> Option<f64> {
    let permittivities = match medium.permittivity(frequency_hz) {
        Permittivity::Scalar(permittivity) => vec![permittivity],
        Permittivity::Diagonal(parts) => parts.to_vec(),
        Permittivity::Tensor(_) | Permittivity::NotModelled => return None,
    };
    let indices = permittivities.into_iter().map(|part| part.sqrt().re);
    indices.reduce(f64::min)
}

impl Medium {
    /// True for a conductor, or a medium of negative permittivity at this frequency.
    pub(crate) fn is_metal(&self, frequency_hz: f64) -> bool {
        let mut parts = self.components().iter();
        parts.any(|part| {
            part.permittivity(frequency_hz)
                .is_none_or(|permittivity| permittivity.re < 0.0)
        })
    }

    /// True if the medium can add power at this frequency, by gain or from other frequencies.
    pub(crate) fn may_amplify(&self, frequency_hz: f64) -> bool {
        let has_gain = || match self.permittivity(frequency_hz) {
            Permittivity::Scalar(permittivity) => permittivity.im < 0.0,
            Permittivity::Diagonal(parts) => parts.iter().any(|part| part.im < 0.0),
            Permittivity::Tensor(_) | Permittivity::NotModelled => true,
        };
        self.is_nonlinear_or_modulated || (self.allows_gain && has_gain())
    }
}

impl Model {
    /// Gives `None` unless `plane` is a plane in the domain.
    pub(crate) fn media_of_mode_plane(&self, plane: &Bounds) -> Option<ModePlaneMedia<'_>> {
        let normal = plane.normal_axis()?;
        let mut plane = plane.intersection(&self.domain)?;
        let sides: Vec<usize> = transverse_axes(normal)
            .into_iter()
            .filter(|&axis| plane.size()[axis] > 2.0 * TOUCHING_UM)
            .collect();
        for &axis in &sides {
            plane.low[axis] += TOUCHING_UM;
            plane.high[axis] -= TOUCHING_UM;
        }
        let media = |region: &Bounds| {
            let found: BTreeSet<usize> = self.media_on(region, normal)?;
            Some(found.into_iter().map(|index| &self.media[index]).collect())
        };
        let edges = sides.into_iter().flat_map(Face::of_axis);
        Some(ModePlaneMedia {
            all: media(&plane)?,
            edges: edges
                .map(|face| media(&plane.face(face)))
                .collect::<Option<_>>()?,
        })
    }

    /// The part of the domain between `plane` and one of the domain's faces.
    pub(crate) fn beyond(&self, plane: &Bounds, face: Face) -> Bounds {
        let mut region = self.domain;
        match face.side {
            Side::Lower => region.high[face.axis] = plane.low[face.axis],
            Side::Upper => region.low[face.axis] = plane.low[face.axis],
        }
        region
    }

    /// True if light that crosses `plane` towards `face` is absorbed there, and meets nothing on
    /// its way that could send it back.
    pub(crate) fn is_open_beyond(&self, plane: &Bounds, face: Face) -> bool {
        self.boundary(face).absorbs()
            && self.is_uniform_along(&self.beyond(plane, face), face.axis, plane)
    }

    /// True if the cross-section is the same all along `axis` within `region`. It is false also if
    /// the solids are too many to tell.
    ///
    /// Each solid is sampled across its box and across `window`, since a guide can be thin beside
    /// the box of the whole device.
    pub(crate) fn is_uniform_along(&self, region: &Bounds, axis: usize, window: &Bounds) -> bool {
        let Some(region) = region.intersection(&self.domain) else {
            return true;
        };
        let start = region.low[axis] + TOUCHING_UM;
        let end = region.high[axis] - TOUCHING_UM;
        let work = WorkLimit::default();
        let painted = self.painting_order();
        let parts = painted.iter().flat_map(|it| it.geometry.parts());
        let mut inside = parts.filter_map(|part| Some((part, part.bounds.intersection(&region)?)));
        inside.all(|(part, bounds)| {
            let (low, high) = (bounds.low[axis], bounds.high[axis]);
            let is_outside = high < start || low > end;
            if is_outside || (matches!(part.solid, Solid::Box) && low <= start && high >= end) {
                return true;
            }
            let mut positions = spaced(low, high, SAMPLES_ALONG);
            positions.extend([low - TOUCHING_UM, high + TOUCHING_UM, end]);
            positions.retain(|position| (start..=end).contains(position));
            let in_window = window.slice(axis, low).intersection(&bounds);
            let mut points = [bounds]
                .into_iter()
                .chain(in_window)
                .flat_map(|bounds| cross_section_samples(&bounds, axis));
            points.all(|mut point| {
                let mut medium_at = |position: f64| {
                    point[axis] = position;
                    topmost_medium(&painted, point, &work)
                };
                let first = medium_at(start);
                first.is_some() && positions.iter().all(|&at| medium_at(at) == first)
            })
        })
    }

    /// True if a wall or a whole solid faces `window` on each side, as in a cavity.
    pub(crate) fn has_mirrors_around(&self, window: &Bounds, normal: usize) -> bool {
        Face::of_axis(normal).into_iter().all(|face| {
            let in_line = window.union(window.slice(normal, self.domain.position_of(face)));
            let is_mirror = |part: &Geometry| {
                let mut along = [part.bounds.low[normal], part.bounds.high[normal]].into_iter();
                let outwards = face.side.outwards().sign();
                part.bounds.intersects(&in_line)
                    && along.all(|end| (end - window.low[normal]) * outwards > 0.0)
            };
            let mut parts = self.structures.iter().flat_map(|it| it.geometry.parts());
            !self.boundary(face).absorbs() || parts.any(is_mirror)
        })
    }

    /// True if light could cross `window` and come back around it, as in a ring. That takes a solid
    /// of finite length that crosses the window's plane outside the window, or a periodic axis.
    pub(crate) fn has_return_path(&self, window: &Bounds, normal: usize) -> bool {
        let plane = self.domain.slice(normal, window.low[normal]);
        let is_way_back = |part: &Geometry| {
            let is_finite = part.bounds.low[normal] > self.domain.low[normal]
                || part.bounds.high[normal] < self.domain.high[normal];
            let leaves_window =
                |cut: Bounds| !window.contains(cut.low) || !window.contains(cut.high);
            // One solid that is no box can be a whole device, with its leads.
            (is_finite || !matches!(part.solid, Solid::Box))
                && part.bounds.intersection(&plane).is_some_and(leaves_window)
        };
        let covers_plane = window.contains(plane.low) && window.contains(plane.high);
        let mut parts = self.structures.iter().flat_map(|it| it.geometry.parts());
        self.is_periodic(normal) || (!covers_plane && parts.any(is_way_back))
    }
}

/// The index of the medium at `point`, or `None` once the work limit is exceeded.
fn topmost_medium(painted: &[&Structure], point: Point, work: &WorkLimit) -> Option<usize> {
    for structure in painted.iter().rev() {
        let geometry = &structure.geometry;
        let is_near = geometry.bounds.contains(point);
        if !work.try_take(if is_near { geometry.cost } else { 1.0 }) {
            return None;
        }
        if is_near && geometry.contains(point) {
            return Some(structure.medium);
        }
    }
    Some(BACKGROUND)
}

fn spaced(low: f64, high: f64, count: usize) -> Vec<f64> {
    let count = if high > low { count } else { 1 };
    let at = |step: usize| low + (high - low) * (step as f64 + SAMPLE_OFFSET) / count as f64;
    (0..count).map(at).collect()
}

fn cross_section_samples(bounds: &Bounds, axis: usize) -> Vec<Point> {
    let [xs, ys, zs] = from_fn(|along| {
        let count = if along == axis { 1 } else { SAMPLES_ACROSS };
        spaced(bounds.low[along], bounds.high[along], count)
    });
    let mut points = Vec::new();
    for &x in &xs {
        for &y in &ys {
            points.extend(zs.iter().map(|&z| [x, y, z]));
        }
    }
    points
}
