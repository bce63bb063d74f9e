//! What differs between the releases of Quantum ESPRESSO.

use std::fmt;

use anyhow::{Result, ensure};

use crate::engine::Method;

/// The oldest release that the tests run on, which is Debian 12's.
const OLDEST: Release = Release(6, 7);
/// Earlier releases ignore the `HUBBARD` card with only a warning.
const FIRST_WITH_HUBBARD_CARD: Release = Release(7, 1);
/// Earlier releases save no density with `disk_io = 'nowf'`.
const FIRST_WITH_DENSITY_ALONE: Release = Release(7, 3);

/// The major and the minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Release(u32, u32);

impl Release {
    /// Reads a release as the banner gives it, such as `6.7MaX` or `7.3.1`.
    pub(super) fn parse(text: &str) -> Self {
        let mut numbers = text.split(|character: char| !character.is_ascii_digit());
        let mut next = || numbers.next().and_then(|it| it.parse().ok()).unwrap_or(0);
        Self(next(), next())
    }

    pub(super) fn ensure_supports(self, method: &Method) -> Result<()> {
        let (needed, purpose) = if method.hubbard_u_ev.is_empty() {
            (OLDEST, "matmcp")
        } else {
            (FIRST_WITH_HUBBARD_CARD, "a Hubbard U")
        };
        ensure!(
            self >= needed,
            "{purpose} needs Quantum ESPRESSO {needed} or later, but this is {self}; run `matmcp setup`, or use `gpaw`"
        );
        Ok(())
    }

    /// The `disk_io` that writes the least and still saves the density.
    pub(super) fn least_disk_io(self) -> &'static str {
        if self >= FIRST_WITH_DENSITY_ALONE {
            "nowf"
        } else {
            "low"
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}
