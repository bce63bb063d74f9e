//! A triangle with curved sides, for the cells that an interface crosses.

use std::array::from_fn;

use crate::basis::{Basis, Place};
use crate::waveguide::Point;

/// The symmetric six-point rule, which is exact to degree 4: places and their shares of the area.
pub(crate) const QUADRATURE: [(Place, f64); 6] = {
    const A: f64 = 0.445_948_490_915_965;
    const B: f64 = 0.091_576_213_509_771;
    const SHARE_A: f64 = 0.223_381_589_678_011;
    const SHARE_B: f64 = 1.0 / 3.0 - SHARE_A;
    [
        ([1.0 - 2.0 * A, A, A], SHARE_A),
        ([A, 1.0 - 2.0 * A, A], SHARE_A),
        ([A, A, 1.0 - 2.0 * A], SHARE_A),
        ([1.0 - 2.0 * B, B, B], SHARE_B),
        ([B, 1.0 - 2.0 * B, B], SHARE_B),
        ([B, B, 1.0 - 2.0 * B], SHARE_B),
    ]
};
/// A bulge may shrink the local area to this share of the straight triangle's.
const LEAST_AREA_SHARE: f64 = 0.05;
/// This stands for the functions that only a rectangle has.
const NONE: Point = [0.0; 2];

#[derive(Clone, Copy)]
pub(crate) struct Triangle {
    pub(crate) corners: [Point; 3],
    /// The displacement of each side's middle.
    pub(crate) bulges: [Point; 3],
}

impl Triangle {
    /// The corners of each side.
    pub(crate) const SIDES: [[usize; 2]; 3] = [[0, 1], [0, 2], [1, 2]];

    pub(crate) fn basis(&self, place: Place) -> Basis {
        let [first, second] = self.tangents(place);
        let jacobian = cross(first, second);
        let of_second = [second[1] / jacobian, -second[0] / jacobian];
        let of_third = [-first[1] / jacobian, first[0] / jacobian];
        let slopes = [sum(-1.0, of_second, -1.0, of_third), of_second, of_third];
        let whitney = Self::SIDES.map(|[i, j]| sum(place[i], slopes[j], -place[j], slopes[i]));
        let whitney_curls = Self::SIDES.map(|[i, j]| 2.0 * cross(slopes[i], slopes[j]));
        let bubbles = Self::SIDES.map(|[i, j]| place[i] * place[j]);
        let gradients = Self::SIDES.map(|[i, j]| sum(place[i], slopes[j], place[j], slopes[i]));
        // An interior function is a side's Whitney function times the weight of the corner opposite.
        let interior = [(0, 2), (1, 1)].map(|(side, corner): (usize, usize)| {
            let curl = cross(slopes[corner], whitney[side]) + place[corner] * whitney_curls[side];
            (whitney[side].map(|it| place[corner] * it), curl)
        });
        let ([w0, w1, w2], [c0, c1, c2], [g0, g1, g2]) = (whitney, whitney_curls, gradients);
        Basis {
            position: self.position(place),
            area: jacobian.abs() / 2.0,
            vectors: [
                w0,
                w1,
                w2,
                NONE,
                g0,
                g1,
                g2,
                NONE,
                interior[0].0,
                interior[1].0,
                NONE,
                NONE,
            ],
            curls: [
                c0,
                c1,
                c2,
                0.0,
                0.0,
                0.0,
                0.0,
                0.0,
                interior[0].1,
                interior[1].1,
                0.0,
                0.0,
            ],
            scalars: [
                place[0], place[1], place[2], 0.0, bubbles[0], bubbles[1], bubbles[2], 0.0, 0.0,
            ],
            gradients: [
                slopes[0], slopes[1], slopes[2], NONE, g0, g1, g2, NONE, NONE,
            ],
        }
    }

    /// The place of `point`, which has a negative weight if the point is outside.
    pub(crate) fn place_of(&self, point: Point) -> Place {
        /// Each step takes the bulges at the last place into account.
        const STEPS: usize = 3;
        let [first, second] = self.straight_tangents();
        let jacobian = cross(first, second);
        let mut place = [1.0, 0.0, 0.0];
        let is_straight = self.bulges == [[0.0; 2]; 3];
        for _ in 0..if is_straight { 1 } else { STEPS } {
            let miss = sum(1.0, point, -1.0, self.position(place));
            place[1] += cross(miss, second) / jacobian;
            place[2] += cross(first, miss) / jacobian;
            place[0] = 1.0 - place[1] - place[2];
        }
        place
    }

    /// The sine of the largest angle, which governs the error, lowered by any bulge that squeezes
    /// the triangle. It is 0 only for three points on a line.
    pub(crate) fn quality(&self) -> f64 {
        let [first, second] = self.straight_tangents();
        let lengths = [first, second, sum(1.0, first, -1.0, second)].map(|[x, y]| x.hypot(y));
        let longest = lengths.into_iter().fold(0.0, f64::max);
        let sine = cross(first, second).abs() * longest / lengths.iter().product::<f64>();
        if sine == 0.0 {
            return 0.0;
        }
        sine * self.least_area_share().clamp(f64::EPSILON, 1.0)
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.least_area_share() >= LEAST_AREA_SHARE
    }

    fn least_area_share(&self) -> f64 {
        if self.bulges == [[0.0; 2]; 3] {
            return 1.0;
        }
        let area = |[first, second]: [Point; 2]| cross(first, second);
        let shares = QUADRATURE
            .map(|(place, _)| area(self.tangents(place)) / area(self.straight_tangents()));
        shares.into_iter().fold(f64::INFINITY, f64::min)
    }

    fn position(&self, place: Place) -> Point {
        from_fn(|axis| {
            let straight = (0..3).map(|it| place[it] * self.corners[it][axis]);
            let sides = Self::SIDES.iter().zip(&self.bulges);
            let curved = sides.map(|(&[i, j], bulge)| 4.0 * place[i] * place[j] * bulge[axis]);
            straight.chain(curved).sum()
        })
    }

    fn straight_tangents(&self) -> [Point; 2] {
        [1, 2].map(|corner| sum(1.0, self.corners[corner], -1.0, self.corners[0]))
    }

    /// The derivatives of the position by the weights of the second and the third corner.
    fn tangents(&self, [a, b, c]: Place) -> [Point; 2] {
        let [first, second] = self.straight_tangents();
        let [ab, ac, bc] = self.bulges;
        [
            from_fn(|it| first[it] + 4.0 * ((a - b) * ab[it] + c * (bc[it] - ac[it]))),
            from_fn(|it| second[it] + 4.0 * ((a - c) * ac[it] + b * (bc[it] - ab[it]))),
        ]
    }
}

fn sum(first_factor: f64, first: Point, second_factor: f64, second: Point) -> Point {
    from_fn(|axis| first_factor * first[axis] + second_factor * second[axis])
}

fn cross(first: Point, second: Point) -> f64 {
    first[0] * second[1] - first[1] * second[0]
}
