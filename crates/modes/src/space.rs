//! A mesh with its unknowns and its media.

use std::array::from_fn;

use num_complex::Complex64;

use crate::basis::{SCALAR_COUNT, VECTOR_COUNT};
use crate::element::Outline;
use crate::lines::{Margins, lines};
use crate::mesh::Mesh;
use crate::section::{Class, Form, Section};
use crate::waveguide::{Bend, Medium, Point, Span, Wall};

pub(crate) const LOCAL_COUNT: usize = VECTOR_COUNT + SCALAR_COUNT;

/// A cell has one vertex, two sides and an interior of its own.
const UNKNOWNS_PER_CELL: usize = 12;

/// The unknown of each basis function of an element, vectors first. An electric wall leaves none,
/// and a triangle has fewer.
pub(crate) type Unknowns = [Option<u32>; LOCAL_COUNT];

pub(crate) struct Space {
    pub(crate) mesh: Mesh,
    /// One entry for each element.
    pub(crate) unknowns: Vec<Unknowns>,
    pub(crate) unknown_count: usize,
    pub(crate) class: Class,
    pub(crate) forms: [Form; 2],
    pub(crate) wavenumber: f64,
    pub(crate) media: Vec<Medium>,
    pub(crate) bend: Option<Bend>,
    /// Outside this span, the radius of the bend stays as it is at the span's end.
    bent_span: Span,
    margins: Margins,
}

/// What the mesh stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Physics {
    /// The guide without its loss, and with a cladding that is flat outside a bend, so that every
    /// confined mode is bound.
    Lossless,
    Whole,
}

impl Space {
    /// Gives `None` if there would be more than about `max_unknowns`.
    pub(crate) fn of(
        section: &Section<'_>,
        class: Class,
        margins: Margins,
        fineness: f64,
        physics: Physics,
        max_unknowns: usize,
    ) -> Option<Self> {
        let lines: [Vec<f64>; 2] = from_fn(|axis| lines(section, axis, &margins, fineness));
        let cell_count: usize = lines.iter().map(|it| it.len().saturating_sub(1)).product();
        if cell_count == 0 || cell_count * UNKNOWNS_PER_CELL > max_unknowns {
            return None;
        }
        let mesh = Mesh::of(section, lines);
        let (unknowns, unknown_count) = number(&mesh, class);
        let mut media = section.guide.media.clone();
        let mut bent_span = [f64::NEG_INFINITY, f64::INFINITY];
        let bend = section
            .guide
            .bend
            .filter(|it| section.forms[it.axis] != Form::Uniform);
        if physics == Physics::Lossless {
            for medium in &mut media {
                medium.permittivity = medium.lossless().map(Complex64::from);
            }
            if let Some(bend) = bend {
                bent_span[bend.outer_end()] = section.extent(bend.axis)[bend.outer_end()];
            }
        }
        Some(Self {
            mesh,
            unknowns,
            unknown_count,
            class,
            forms: section.forms,
            wavenumber: section.wavenumber(),
            media,
            bend,
            bent_span,
            margins,
        })
    }

    /// True if nothing is lost, in a medium or in an absorber.
    pub(crate) fn is_real(&self) -> bool {
        /// A smaller imaginary permittivity costs under 1e-6 dB/cm.
        const NEGLIGIBLE_LOSS: f64 = 1e-12;
        let mut media = self.mesh.elements.iter().map(|it| &self.media[it.medium]);
        self.margins
            .as_flattened()
            .iter()
            .all(|it| it.absorber.is_none())
            && media.all(|it| {
                it.permittivity
                    .iter()
                    .all(|it| it.im.abs() < NEGLIGIBLE_LOSS)
            })
    }

    pub(crate) fn is_in_absorber(&self, point: Point) -> bool {
        (0..2).any(|axis| self.in_absorber(axis, point).is_some())
    }

    /// The factors by which a bend and the absorbers multiply both ε and μ along each axis.
    pub(crate) fn metric(&self, point: Point) -> [Complex64; 3] {
        /// The mesh may reach past the centre of a tight bend, where the field is long gone.
        const LEAST_STRETCH: f64 = 0.05;
        let mapped = [0, 1].map(|axis| self.in_absorber(axis, point));
        let [first, second] = mapped.map(|it| it.map_or(Complex64::ONE, |(_, rate)| rate));
        let third = self.bend.map_or(Complex64::ONE, |bend| {
            let real = point[bend.axis].clamp(self.bent_span[0], self.bent_span[1]);
            let stretch = bend.stretch(mapped[bend.axis].map_or(real.into(), |(at, _)| at));
            Complex64::new(stretch.re.max(LEAST_STRETCH), stretch.im)
        });
        [
            second * third / first,
            first * third / second,
            first * second / third,
        ]
    }

    fn in_absorber(&self, axis: usize, point: Point) -> Option<(Complex64, Complex64)> {
        let mut ends = self.margins[axis].iter().enumerate();
        ends.find_map(|(end, margin)| margin.absorber?.map(end, point[axis]))
    }
}

/// Gives the unknowns of each element, and their total number.
fn number(mesh: &Mesh, class: Class) -> (Vec<Unknowns>, usize) {
    let is_on_electric_wall = |vertices: &[usize]| {
        (0..2).any(|axis| {
            let lines = &mesh.lines[axis];
            let mut walls = [lines[0], lines[lines.len() - 1]]
                .into_iter()
                .zip(class[axis]);
            walls.any(|(position, wall)| {
                wall == Wall::Electric
                    && vertices
                        .iter()
                        .all(|&it| mesh.vertices[it][axis] == position)
            })
        })
    };
    let mut count = 0;
    let mut next = |is_free: bool| {
        let unknown = is_free.then_some(count);
        count += u32::from(is_free);
        unknown
    };
    let vertices = 0..mesh.vertices.len();
    let of_vertices: Vec<_> = vertices
        .map(|it| next(!is_on_electric_wall(&[it])))
        .collect();
    let of_side = |side: &[usize; 2]| [!is_on_electric_wall(side); 3].map(&mut next);
    let of_sides: Vec<[Option<u32>; 3]> = mesh.sides.iter().map(of_side).collect();
    let unknowns = mesh.elements.iter().map(|element| {
        let [v0, v1, v2, v3] = from_fn(|it| of_vertices[*element.vertices.get(it)?]);
        let [[w0, g0, b0], [w1, g1, b1], [w2, g2, b2], [w3, g3, b3]] = from_fn(|it| {
            element
                .sides
                .get(it)
                .map_or([None; 3], |&side| of_sides[side])
        });
        let is_rectangle = matches!(element.outline, Outline::Rectangle(_));
        let [i0, i1, i2, i3, i4] =
            [true, true, is_rectangle, is_rectangle, is_rectangle].map(&mut next);
        [
            w0, w1, w2, w3, g0, g1, g2, g3, i0, i1, i2, i3, v0, v1, v2, v3, b0, b1, b2, b3, i4,
        ]
    });
    (unknowns.collect(), count as usize)
}
