//! What the mode solver says of a device's guides.

use anyhow::{Context, Result, bail};
use simgate_modes::{CoarseMode, Mirror, Wall, Waveguide, search, solve};

use super::stack::Stack;
use crate::model::Polarization;
use crate::ports::Cut;
use crate::simulation::{Depth, Simulation};

/// A port's plane leaves out this share of |E|² on each side.
const SHARE_OUTSIDE: f64 = 1e-4;
/// The wanted mode is sought among this many.
const MAX_MODES: usize = 8;

/// A device's stack, for one wavelength and polarization.
pub(super) struct Optics<'a> {
    pub(super) stack: &'a Stack,
    pub(super) wavelength_um: f64,
    pub(super) polarization: Polarization,
}

/// The fundamental mode of one guide.
#[derive(Clone, Copy)]
pub(super) struct PortMode {
    pub(super) n_eff: f64,
    pub(super) group_index: f64,
    /// Its position by falling index, among the modes that the vertical symmetry admits.
    pub(super) rank: usize,
    /// How far the field reaches beyond the core, along y and z.
    pub(super) tails_um: [f64; 2],
}

/// The difference between the even and the odd index of two guides, which falls exponentially with
/// their gap.
pub(super) struct Splitting {
    pub(super) at_gap: f64,
    pub(super) decay_length_um: f64,
}

impl Optics<'_> {
    /// The walls of the fundamental mode across y and across z.
    pub(super) fn walls(&self) -> [Wall; 2] {
        match self.polarization {
            Polarization::Te => [Wall::Electric, Wall::Magnetic],
            Polarization::Tm => [Wall::Magnetic, Wall::Electric],
        }
    }

    pub(super) fn port_mode(&self, width_um: f64) -> Result<PortMode> {
        self.with_guide(&[width_um], 0.0, None, |guide| {
            let (rank, mode) = self.first_polarized(guide)?;
            let halves = [width_um, self.stack.thickness_um.unwrap_or(0.0)].map(|it| it / 2.0);
            let tail = |axis: usize| {
                let [low, high] = mode.field.span(axis, SHARE_OUTSIDE);
                high.max(-low) - halves[axis]
            };
            Ok(PortMode {
                n_eff: mode.n_eff,
                group_index: mode.group_index,
                rank,
                tails_um: [0, 1].map(tail),
            })
        })
    }

    /// The indices of the two highest modes that have the fundamental's symmetry.
    pub(super) fn even_indices(&self, width_um: f64) -> Result<[f64; 2]> {
        self.with_guide(&[width_um], 0.0, Some(self.walls()[0]), |guide| {
            let indices = self.indices(guide, 2)?;
            indices.first_chunk().copied().context("the body is too narrow to guide a third mode, so it forms no images; raise `body_width_um`")
        })
    }

    pub(super) fn splitting(&self, width_um: f64, gap_um: f64) -> Result<Splitting> {
        /// The decay is measured over this many wavelengths.
        const STEP: f64 = 0.08;
        let at = |gap_um: f64| -> Result<f64> {
            let index = |wall| {
                self.with_guide(&[width_um; 2], gap_um, Some(wall), |guide| {
                    self.indices(guide, 1)?.first().copied().context(
                        "the two guides are so close that they have no odd mode; raise `gap_um`",
                    )
                })
            };
            Ok((index(Wall::Electric)? - index(Wall::Magnetic)?).abs())
        };
        let step_um = STEP * self.wavelength_um;
        let (at_gap, further) = (at(gap_um)?, at(gap_um + step_um)?);
        // Where rounding hides the splitting, nothing couples, and any decay length will do.
        let decay_length_um = if at_gap > further && further > 0.0 {
            step_um / (at_gap / further).ln()
        } else {
            step_um
        };
        Ok(Splitting {
            at_gap,
            decay_length_um,
        })
    }

    /// The refined indices of the first `count` modes of the polarization, or as many as there are.
    fn indices(&self, guide: &Waveguide<'_>, count: usize) -> Result<Vec<f64>> {
        let is_wanted = |mode: &CoarseMode| Polarization::of(mode.te_fraction) == self.polarization;
        let mut found = search(guide, count)?;
        if !found.modes.iter().all(is_wanted) {
            found = search(guide, MAX_MODES)?;
        }
        found.modes.retain(is_wanted);
        found.modes.truncate(count);
        Ok(solve(&found)?
            .modes
            .iter()
            .map(|it| it.n_eff.value)
            .collect())
    }

    fn first_polarized(&self, guide: &Waveguide<'_>) -> Result<(usize, CoarseMode)> {
        for count in [1, 2, MAX_MODES] {
            let mut modes = search(guide, count)?.modes.into_iter().enumerate();
            if let Some(found) =
                modes.find(|(_, it)| Polarization::of(it.te_fraction) == self.polarization)
            {
                return Ok(found);
            }
        }
        bail!(
            "the guide has no guided {} mode at {:.4} µm; enlarge it, or check its media",
            self.polarization,
            self.wavelength_um
        )
    }

    /// Runs `work` on parallel guides, with the stack's vertical symmetry and perhaps a lateral one.
    fn with_guide<T>(
        &self,
        widths_um: &[f64],
        gap_um: f64,
        lateral: Option<Wall>,
        work: impl FnOnce(&Waveguide<'_>) -> Result<T>,
    ) -> Result<T> {
        let json = self
            .stack
            .cross_section(widths_um, gap_um, self.wavelength_um)?;
        let simulation = Simulation::of_value(&json, Depth::Model);
        let model = simulation.model()?;
        let planes = model.planes();
        let cut = Cut::of(
            model,
            planes.first().context("the guide has no plane")?,
            self.wavelength_um,
        )?;
        let mut guide = cut.waveguide()?;
        let vertical = self.stack.is_symmetric().then_some(self.walls()[1]);
        guide.mirrors = [lateral, vertical].map(|wall| {
            Some(Mirror {
                position: 0.0,
                wall: wall?,
            })
        });
        work(&guide)
    }
}
