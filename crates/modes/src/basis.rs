//! The second-order basis of an element.
//!
//! The transverse field has Nédélec's edge functions, and the longitudinal field Lagrange's nodal
//! ones. The gradient of each nodal function is an edge function, which rules out spurious modes.

use crate::waveguide::Point;

/// A place in an element: the weights of a triangle's corners, or the shares of a rectangle's
/// width and height.
pub(crate) type Place = [f64; 3];

/// Four that are constant along a side, four that are linear along it, and four for the interior.
pub(crate) const VECTOR_COUNT: usize = 12;
/// Four for the corners, four for the sides and one for the interior.
pub(crate) const SCALAR_COUNT: usize = 9;

/// The basis functions at one place.
pub(crate) struct Basis {
    pub(crate) position: Point,
    /// The area that the element would have if it were everywhere as it is here.
    pub(crate) area: f64,
    pub(crate) vectors: [Point; VECTOR_COUNT],
    pub(crate) curls: [f64; VECTOR_COUNT],
    pub(crate) scalars: [f64; SCALAR_COUNT],
    pub(crate) gradients: [Point; SCALAR_COUNT],
}
