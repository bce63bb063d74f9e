//! The numbers of an eigenproblem. A lossless, closed guide needs only real ones, at a fraction of
//! the cost.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

use num_complex::Complex64;

pub(crate) trait Scalar:
    Copy
    + Default
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Mul<f64, Output = Self>
    + AddAssign
    + SubAssign
    + Sum
    + Into<Complex64>
{
    const IS_COMPLEX: bool;

    /// A real type keeps the real part.
    fn of(value: Complex64) -> Self;

    fn conjugate(self) -> Self;
}

impl Scalar for f64 {
    const IS_COMPLEX: bool = false;

    fn of(value: Complex64) -> Self {
        value.re
    }

    fn conjugate(self) -> Self {
        self
    }
}

impl Scalar for Complex64 {
    const IS_COMPLEX: bool = true;

    fn of(value: Complex64) -> Self {
        value
    }

    fn conjugate(self) -> Self {
        self.conj()
    }
}
