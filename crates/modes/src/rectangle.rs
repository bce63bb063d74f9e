//! A rectangle, for the cells that hold one medium.
//!
//! Its two field components are independent. A long, thin triangle couples them, which spoils the
//! field of a slab far from the guide.

use std::array::from_fn;

use crate::basis::{Basis, Place};
use crate::waveguide::{Point, Span};

/// Gauss's rule of 3 × 3 points, which is exact to degree 5: places and their shares of the area.
pub(crate) const QUADRATURE: [(Place, f64); 9] = {
    const OFFSET: f64 = 0.387_298_334_620_741_7;
    const POINTS: [(f64, f64); 3] = [
        (0.5 - OFFSET, 5.0 / 18.0),
        (0.5, 8.0 / 18.0),
        (0.5 + OFFSET, 5.0 / 18.0),
    ];
    let mut rule = [([0.0; 3], 0.0); 9];
    let mut index = 0;
    while index < rule.len() {
        let ((s, s_share), (t, t_share)) = (POINTS[index / 3], POINTS[index % 3]);
        rule[index] = ([s, t, 0.0], s_share * t_share);
        index += 1;
    }
    rule
};

/// The three quadratic functions along one axis.
const LOWER: usize = 0;
const UPPER: usize = 1;
const BUBBLE: usize = 2;
/// The two linear functions along one axis.
const CONSTANT: usize = 0;
const LINEAR: usize = 1;

/// Each scalar function is a product of one quadratic function along each axis.
const SCALARS: [[usize; 2]; 9] = [
    [LOWER, LOWER],
    [LOWER, UPPER],
    [UPPER, LOWER],
    [UPPER, UPPER],
    [BUBBLE, LOWER],
    [BUBBLE, UPPER],
    [LOWER, BUBBLE],
    [UPPER, BUBBLE],
    [BUBBLE, BUBBLE],
];
/// Each vector function has its axis, a linear function along it and a quadratic one across it.
const VECTORS: [(usize, usize, usize); 12] = [
    (0, CONSTANT, LOWER),
    (0, CONSTANT, UPPER),
    (1, CONSTANT, LOWER),
    (1, CONSTANT, UPPER),
    (0, LINEAR, LOWER),
    (0, LINEAR, UPPER),
    (1, LINEAR, LOWER),
    (1, LINEAR, UPPER),
    (0, CONSTANT, BUBBLE),
    (0, LINEAR, BUBBLE),
    (1, CONSTANT, BUBBLE),
    (1, LINEAR, BUBBLE),
];

/// Its corners are the lower left, upper left, lower right and upper right, in that order.
#[derive(Clone, Copy)]
pub(crate) struct Rectangle(pub(crate) [Span; 2]);

impl Rectangle {
    /// The corners of the bottom, top, left and right side.
    pub(crate) const SIDES: [[usize; 2]; 4] = [[0, 2], [1, 3], [0, 1], [2, 3]];

    pub(crate) fn basis(&self, place: Place) -> Basis {
        let sizes = self.0.map(|[low, high]| high - low);
        let quadratic = [0, 1].map(|axis| {
            [
                1.0 - place[axis],
                place[axis],
                place[axis] * (1.0 - place[axis]),
            ]
        });
        let linear = [0, 1].map(|axis| [1.0, 1.0 - 2.0 * place[axis]].map(|it| it / sizes[axis]));
        let slopes = linear.map(|[constant, linear]| [-constant, constant, linear]);
        Basis {
            position: from_fn(|axis| self.0[axis][0] + place[axis] * sizes[axis]),
            area: sizes[0] * sizes[1],
            vectors: VECTORS.map(|(axis, along, across)| {
                let mut vector = [0.0; 2];
                vector[axis] = linear[axis][along] * quadratic[1 - axis][across];
                vector
            }),
            curls: VECTORS.map(|(axis, along, across)| {
                let sign = if axis == 0 { -1.0 } else { 1.0 };
                sign * linear[axis][along] * slopes[1 - axis][across]
            }),
            scalars: SCALARS.map(|[a, b]| quadratic[0][a] * quadratic[1][b]),
            gradients: SCALARS.map(|[a, b]| {
                [
                    slopes[0][a] * quadratic[1][b],
                    quadratic[0][a] * slopes[1][b],
                ]
            }),
        }
    }

    pub(crate) fn place_of(&self, point: Point) -> Place {
        let [s, t] =
            from_fn(|axis| (point[axis] - self.0[axis][0]) / (self.0[axis][1] - self.0[axis][0]));
        [s, t, 0.0]
    }
}
