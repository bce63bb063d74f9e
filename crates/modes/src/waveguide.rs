//! A waveguide, as a caller describes it.

use num_complex::Complex64;

/// A position in the cross-section.
pub type Point = [f64; 2];
/// The lower and the upper end of a range along one axis.
pub type Span = [f64; 2];

/// The geometry of a cross-section.
pub trait Profile: Sync {
    /// The media within `span` on the line that runs along `axis`, at `position` on the other axis.
    fn trace(&self, axis: usize, position: f64, span: Span) -> Trace;

    /// Positions along `axis` such that a line across that axis at one of them meets each body.
    fn body_positions(&self, axis: usize) -> Vec<f64>;
}

/// The media along a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The positions at which the medium changes, in ascending order.
    pub interfaces: Vec<f64>,
    /// Indices into [`Waveguide::media`]: one before each interface, and one after the last.
    pub media: Vec<usize>,
}

/// A medium with a diagonal permittivity, at one wavelength.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Medium {
    pub permittivity: [Complex64; 3],
    /// ω·dε/dω, which the group index needs.
    pub dispersion: [Complex64; 3],
}

/// A wall on which the tangential part of that field vanishes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wall {
    Electric,
    Magnetic,
}

/// A plane of symmetry. The cross-section below it is the image of that above it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mirror {
    pub position: f64,
    pub wall: Wall,
}

/// The curvature of a guide. Anisotropic media turn with it.
#[derive(Clone, Copy, Debug)]
pub struct Bend {
    /// The axis that points to or from the centre of curvature.
    pub axis: usize,
    /// The position on that axis along whose arc the effective index is measured.
    pub position: f64,
    /// The radius at `position`. It is positive if the centre lies at lower coordinates.
    pub radius_um: f64,
}

#[derive(Clone)]
pub struct Waveguide<'a> {
    pub profile: &'a dyn Profile,
    pub media: Vec<Medium>,
    pub wavelength_um: f64,
    /// The part of the profile that counts. Beyond a side without a wall, the media on that side
    /// continue for ever. Nothing varies along an axis whose span has no length.
    pub window: [Span; 2],
    /// The walls at the lower and the upper end of each axis.
    pub walls: [[Option<Wall>; 2]; 2],
    /// The symmetries that the modes must have. Others are found and used without being named.
    pub mirrors: [Option<Mirror>; 2],
    pub bend: Option<Bend>,
}

impl Trace {
    /// Builds a trace from positions at which the medium may change, in any order.
    pub fn of(span: Span, mut candidates: Vec<f64>, medium_at: impl Fn(f64) -> usize) -> Self {
        /// Faces that are this close differ only by rounding.
        const SAME_FACE_UM: f64 = 1e-11;
        let [low, high] = span;
        candidates.retain(|&at| low + SAME_FACE_UM < at && at < high - SAME_FACE_UM);
        candidates.sort_by(f64::total_cmp);
        candidates.dedup_by(|later, earlier| *later - *earlier < SAME_FACE_UM);
        candidates.push(high);
        let (mut interfaces, mut media) = (Vec::new(), Vec::new());
        let mut start = low;
        for end in candidates {
            let medium = medium_at(start.midpoint(end));
            if media.last() != Some(&medium) {
                interfaces.extend((!media.is_empty()).then_some(start));
                media.push(medium);
            }
            start = end;
        }
        Self { interfaces, media }
    }

    pub fn medium_at(&self, position: f64) -> usize {
        self.media[self.interfaces.partition_point(|&at| at < position)]
    }

    /// The media at the lower and the upper end.
    pub fn end_media(&self) -> [usize; 2] {
        [f64::NEG_INFINITY, f64::INFINITY].map(|end| self.medium_at(end))
    }

    /// Each stretch of one medium, with its span. The first and the last end where `span` does.
    pub fn runs(&self, span: Span) -> impl Iterator<Item = (Span, usize)> {
        let starts = [span[0]].into_iter().chain(self.interfaces.iter().copied());
        let ends = self.interfaces.iter().copied().chain([span[1]]);
        starts
            .zip(ends)
            .map(Span::from)
            .zip(self.media.iter().copied())
    }

    /// True if both have the same media, and interfaces within `tolerance_um` of each other.
    pub fn is_like(&self, other: &Self, tolerance_um: f64) -> bool {
        let mut pairs = self.interfaces.iter().zip(&other.interfaces);
        self.media == other.media && pairs.all(|(own, other)| (own - other).abs() <= tolerance_um)
    }
}

impl Medium {
    /// An isotropic medium without dispersion.
    pub fn of_index(index: impl Into<Complex64>) -> Self {
        Self {
            permittivity: [index.into().powi(2); 3],
            dispersion: [Complex64::ZERO; 3],
        }
    }

    /// The permittivity without its loss. A medium whose loss dominates shields the field as a
    /// metal does, so it counts as one.
    pub(crate) fn lossless(&self) -> [f64; 3] {
        self.permittivity.map(|it| {
            if it.im.abs() > it.re {
                -it.norm()
            } else {
                it.re
            }
        })
    }

    pub(crate) fn highest(&self) -> f64 {
        self.lossless()
            .into_iter()
            .fold(f64::NEG_INFINITY, f64::max)
    }

    pub(crate) fn lowest(&self) -> f64 {
        self.lossless().into_iter().fold(f64::INFINITY, f64::min)
    }
}

impl Bend {
    /// The radius at `position` over the nominal radius.
    pub(crate) fn stretch(&self, position: Complex64) -> Complex64 {
        1.0 + (position - self.position) / self.radius_um
    }

    /// The end of the axis that faces away from the centre: 0 for the lower, 1 for the upper.
    pub(crate) fn outer_end(&self) -> usize {
        usize::from(self.radius_um > 0.0)
    }
}

/// The other axis of the cross-section.
pub(crate) fn across(axis: usize) -> usize {
    1 - axis
}

/// The direction that leads out through the lower (0) or the upper (1) end of an axis.
pub(crate) fn outwards(end: usize) -> f64 {
    if end == 0 { -1.0 } else { 1.0 }
}
