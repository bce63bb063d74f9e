//! The elements of a mesh.

use crate::basis::{Basis, Place};
use crate::rectangle::{self, Rectangle};
use crate::triangle::{self, Triangle};
use crate::waveguide::Point;

pub(crate) struct Element {
    /// In ascending order, so that neighbours agree on the direction of the side that they share.
    pub(crate) vertices: Vec<usize>,
    /// In the order of [`Outline::sides`].
    pub(crate) sides: Vec<usize>,
    pub(crate) outline: Outline,
    pub(crate) medium: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Outline {
    Rectangle(Rectangle),
    Triangle(Triangle),
}

impl Outline {
    /// The corners of each side.
    pub(crate) fn sides(&self) -> &'static [[usize; 2]] {
        match self {
            Self::Rectangle(_) => &Rectangle::SIDES,
            Self::Triangle(_) => &Triangle::SIDES,
        }
    }

    pub(crate) fn basis(&self, place: Place) -> Basis {
        match self {
            Self::Rectangle(rectangle) => rectangle.basis(place),
            Self::Triangle(triangle) => triangle.basis(place),
        }
    }

    /// The basis at each point of a quadrature rule, with the area that the point stands for.
    pub(crate) fn quadrature(&self) -> impl Iterator<Item = Basis> {
        let rule: &[(Place, f64)] = match self {
            Self::Rectangle(_) => &rectangle::QUADRATURE,
            Self::Triangle(_) => &triangle::QUADRATURE,
        };
        rule.iter().map(|&(place, share)| {
            let mut basis = self.basis(place);
            basis.area *= share;
            basis
        })
    }

    /// The place of `point`, which has a negative entry if the point is outside a triangle.
    pub(crate) fn place_of(&self, point: Point) -> Place {
        match self {
            Self::Rectangle(rectangle) => rectangle.place_of(point),
            Self::Triangle(triangle) => triangle.place_of(point),
        }
    }
}
