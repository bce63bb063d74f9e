//! The scientific review: what the service would run and bill, although the result would mislead.

mod absorbers;
mod beams;
mod excitation;
mod guides;
mod materials;
mod paths;
mod port_modes;
mod ports;
mod resolution;
mod structures;
mod timing;
mod waves;

pub use ports::PortSummary;

use crate::checks::Size;
use crate::grid::Grid;
use crate::model::{Bounds, LIGHT_UM_PER_S, Model};
use crate::notes::Notes;

struct Review<'a> {
    model: &'a Model,
    grid: &'a Grid,
    size: &'a Size,
    /// The highest central frequency of a source.
    frequency_hz: f64,
    notes: &'a mut Notes,
}

/// Notes the flags, and returns what the mode solver found at each port.
pub(crate) fn review(
    model: &Model,
    grid: &Grid,
    size: &Size,
    notes: &mut Notes,
) -> Vec<PortSummary> {
    let Some(pulses) = model.pulses() else {
        notes.unchecked(
            "sources",
            "the review, since a source's spectrum is not modelled",
        );
        return Vec::new();
    };
    let frequency_hz = pulses
        .iter()
        .map(|pulse| pulse.frequency_hz)
        .fold(0.0, f64::max);
    let mut review = Review {
        model,
        grid,
        size,
        frequency_hz,
        notes,
    };
    let ports = review.ports();
    review.timing(&ports);
    review.excitation();
    review.beams();
    review.waves();
    review.paths();
    review.materials();
    review.resolution();
    review.structures();
    review.absorbers();
    ports
}

impl Review<'_> {
    /// The vacuum wavelength at the highest central frequency.
    fn wavelength_um(&self) -> f64 {
        LIGHT_UM_PER_S / self.frequency_hz
    }

    /// The axes along which the domain has a size.
    fn extended_axes(&self) -> impl Iterator<Item = usize> + use<> {
        let size = self.model.size;
        (0..3).filter(move |&axis| size[axis] > 0.0)
    }

    /// True if a box ends within the domain on both sides along `axis`.
    fn is_bounded(&self, bounds: &Bounds, axis: usize) -> bool {
        let domain = &self.model.domain;
        domain.low[axis] < bounds.low[axis] && bounds.high[axis] < domain.high[axis]
    }
}
