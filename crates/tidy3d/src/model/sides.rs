//! Sides, faces and directions along an axis, and the parity of a mirror plane.

use std::fmt;
use std::ops::{Index, IndexMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const AXES: [&str; 3] = ["x", "y", "z"];

/// An axis as a caller names it. Its value is its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
pub(crate) enum Axis {
    X,
    Y,
    Z,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Lower,
    Upper,
}

/// One value for each side of an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sides<T> {
    pub(crate) lower: T,
    pub(crate) upper: T,
}

/// One of the six faces of a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Face {
    pub(crate) axis: usize,
    pub(crate) side: Side,
}

/// A direction along an axis.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Direction {
    #[strum(serialize = "+")]
    Forward,
    #[strum(serialize = "-")]
    Backward,
}

/// The parity of the tangential electric field in a mirror plane through the domain's centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parity {
    Even,
    Odd,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    pub(crate) fn opposite(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }

    /// The direction that leads out of a box through this side.
    pub(crate) fn outwards(self) -> Direction {
        match self {
            Self::Lower => Direction::Backward,
            Self::Upper => Direction::Forward,
        }
    }
}

impl<T> Sides<T> {
    /// Builds the pair, calling `value` for the lower side first.
    pub(crate) fn from_fn(mut value: impl FnMut(Side) -> T) -> Self {
        Self {
            lower: value(Side::Lower),
            upper: value(Side::Upper),
        }
    }

    pub(crate) fn any(&self, predicate: impl Fn(&T) -> bool) -> bool {
        predicate(&self.lower) || predicate(&self.upper)
    }

    pub(crate) fn all(&self, predicate: impl Fn(&T) -> bool) -> bool {
        predicate(&self.lower) && predicate(&self.upper)
    }
}

impl Sides<f64> {
    pub(crate) fn min(self) -> f64 {
        self.lower.min(self.upper)
    }

    pub(crate) fn max(self) -> f64 {
        self.lower.max(self.upper)
    }

    /// The side with the smaller value, which is the lower side if they are equal.
    pub(crate) fn smaller_side(self) -> Side {
        if self.upper < self.lower {
            Side::Upper
        } else {
            Side::Lower
        }
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Lower => &self.lower,
            Side::Upper => &self.upper,
        }
    }
}

impl<T> IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Lower => &mut self.lower,
            Side::Upper => &mut self.upper,
        }
    }
}

impl Face {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..3).flat_map(Self::of_axis)
    }

    pub(crate) fn of_axis(axis: usize) -> [Self; 2] {
        Side::BOTH.map(|side| Self { axis, side })
    }
}

/// Writes a face as in `-x`.
impl fmt::Display for Face {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.side {
            Side::Lower => write!(formatter, "-{}", AXES[self.axis]),
            Side::Upper => write!(formatter, "+{}", AXES[self.axis]),
        }
    }
}

impl Direction {
    /// The side of a box that this direction leads out through.
    pub(crate) fn side(self) -> Side {
        match self {
            Self::Forward => Side::Upper,
            Self::Backward => Side::Lower,
        }
    }

    pub(crate) fn sign(self) -> f64 {
        match self {
            Self::Forward => 1.0,
            Self::Backward => -1.0,
        }
    }
}

impl Parity {
    /// The value of Tidy3D's `symmetry`.
    pub(crate) fn sign(self) -> f64 {
        match self {
            Self::Even => 1.0,
            Self::Odd => -1.0,
        }
    }
}
