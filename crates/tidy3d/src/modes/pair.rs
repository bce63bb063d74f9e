//! The coupling of two guides that lie side by side or one above the other.

use anyhow::Result;
use simgate_modes::Mode;

use super::figures::{Coupling, Value};
use crate::model::Polarization;
use crate::ports::Cut;

/// Two modes belong together if their shares in one guide add up to 1 within this.
const MAX_IMBALANCE: f64 = 0.2;

/// The line that divides two guides.
#[derive(Clone, Copy)]
pub(super) struct Divide {
    axis: usize,
    position: f64,
}

impl Divide {
    /// `None` unless the window holds just two cores, and the symmetry admits both their modes.
    pub(super) fn of(cut: &Cut<'_>) -> Result<Option<Self>> {
        for axis in (0..2).filter(|&axis| cut.mirrors[axis].is_none()) {
            if let [[_, end], [start, _]] = cut.cores(axis)?[..] {
                return Ok(Some(Self {
                    axis,
                    position: end.midpoint(start),
                }));
            }
        }
        Ok(None)
    }

    /// The coupling of the two highest modes of each polarization.
    pub(super) fn couplings(self, modes: &[Mode], wavelength_um: f64) -> Vec<Coupling> {
        let coupling = |polarization: Polarization| {
            let mut indices = (0..modes.len())
                .filter(|&it| Polarization::of(modes[it].te_fraction.value) == polarization);
            let pair = [indices.next()?, indices.next()?];
            let [first, second] = pair.map(|it| {
                modes[it]
                    .field
                    .mean(|point| f64::from(point[self.axis] < self.position))
            });
            let difference = modes[pair[0]].index_above(&modes[pair[1]]);
            let length_um = wavelength_um / (2.0 * difference.value);
            ((first + second - 1.0).abs() <= MAX_IMBALANCE && length_um.is_finite()).then(|| {
                Coupling {
                    polarization,
                    modes: pair,
                    length_um: Value::scaled(difference, length_um / difference.value),
                    max_transfer: (2.0 * (first * (1.0 - first) + second * (1.0 - second)))
                        .min(1.0),
                }
            })
        };
        let mut couplings: Vec<Coupling> = [Polarization::Te, Polarization::Tm]
            .into_iter()
            .filter_map(coupling)
            .collect();
        couplings.sort_by_key(|it| it.modes);
        couplings
    }
}
