//! Ready-made parametric antennas, each near resonance and ready to be tuned.
//!
//! Primitives are named in Spanish, as in the patch template of the original mcp-openems.

mod drawing;
mod inverted_f;
mod patches;
mod sizing;
mod wires;

use anyhow::Result;

use super::values::frequency;
use super::{Laminate, MaterialDefinition, Model};
use crate::scene::Band;
use crate::units::LIGHT_SPEED;

const METAL: &str = "pec";
const SUBSTRATE: &str = "sustrato";
const PORT_OHM: f64 = 50.0;
const DEFAULT_BOARD_THICKNESS_MM: f64 = 1.6;
/// The ends of a template's band, as multiples of the design frequency.
const BAND_START: f64 = 0.6;
const BAND_STOP: f64 = 1.4;

/// A kind of antenna. A dimension of zero is calculated.
#[derive(Clone, Copy, Debug)]
pub enum Template {
    /// A probe-fed patch, with its length along x.
    Patch {
        substrate: Substrate,
        length_mm: f64,
        width_mm: f64,
        feed_mm: f64,
    },
    /// A half-wave dipole along z.
    Dipole { radius_mm: f64 },
    /// A quarter-wave monopole over an infinite ground plane.
    Monopole { radius_mm: f64 },
    /// An inverted-F, printed beside the ground plane, at the edge of a board.
    InvertedF { substrate: Substrate },
    /// A patch with its length along x, fed by a microstrip line that reaches into it.
    InsetPatch { substrate: Substrate },
    /// A nearly square patch, fed on a diagonal, that radiates circular polarisation along +z.
    CircularPatch { substrate: Substrate, hand: Hand },
    /// Probe-fed patches in a row along y, each with a port of its own.
    PatchArray { substrate: Substrate, elements: u32 },
    /// A reflector, a driven dipole and directors, all along z, with the beam along +x.
    Yagi { radius_mm: f64, elements: u32 },
}

/// The hand of a circular polarisation, by the IEEE definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hand {
    Right,
    Left,
}

/// The board of a printed antenna.
#[derive(Clone, Copy, Debug)]
pub struct Substrate {
    pub eps_r: f64,
    pub tan_d: f64,
    pub h_mm: f64,
}

impl Substrate {
    /// A board whose missing values default to the 1.6 mm FR-4 of Flores Córdova 2026.
    pub fn or_fr4(eps_r: Option<f64>, tan_d: Option<f64>, h_mm: Option<f64>) -> Self {
        Self {
            eps_r: eps_r.unwrap_or(Laminate::FR4_OF_ARTICLE.eps_r),
            tan_d: tan_d.unwrap_or(Laminate::FR4_OF_ARTICLE.tan_d),
            h_mm: h_mm.unwrap_or(DEFAULT_BOARD_THICKNESS_MM),
        }
    }
}

impl Template {
    /// The parameter that sets the resonance, followed by those that set the match and the
    /// polarisation, if any.
    pub fn tuning_parameters(self) -> &'static [&'static str] {
        match self {
            Self::Patch { .. } | Self::InvertedF { .. } | Self::PatchArray { .. } => &["L", "feed"],
            Self::InsetPatch { .. } => &["L", "inset"],
            Self::CircularPatch { .. } => &["L", "feed", "delta"],
            Self::Dipole { .. } | Self::Yagi { .. } => &["L"],
            Self::Monopole { .. } => &["H"],
        }
    }
}

impl Model {
    /// Replaces the geometry, the ports and the band. Mesh and FDTD settings stay.
    pub fn apply_template(&mut self, template: Template, freq_ghz: f64) -> Result<()> {
        let wavelength = LIGHT_SPEED / frequency("freq_ghz", freq_ghz)?;
        let band_edge = |factor: f64| (factor * freq_ghz * 1e9).round() / 1e9;
        self.frequency = Some(Band {
            fmin_ghz: band_edge(BAND_START),
            fmax_ghz: band_edge(BAND_STOP),
        });
        // The frequencies, weights and polarisation were chosen for the antenna that is replaced.
        self.nf2ff.freqs_ghz.clear();
        self.nf2ff.weights.clear();
        self.nf2ff.co_polar_deg = None;
        self.remove_primitives(|_| true);
        self.ports.clear();
        self.elements.clear();
        // PEC and PMC faces are part of the antenna that is being replaced, so they are dropped.
        self.boundaries = self
            .boundaries
            .filter(|faces| faces.iter().all(|face| face.absorbs()));
        self.walls_mm.clear();
        self.refined_regions.clear();
        self.set_material(METAL, MaterialDefinition::Metal)?;
        match template {
            Template::Patch {
                substrate,
                length_mm,
                width_mm,
                feed_mm,
            } => self.patch(freq_ghz, substrate, length_mm, width_mm, feed_mm),
            Template::Dipole { radius_mm } => self.dipole(wavelength, radius_mm),
            Template::Monopole { radius_mm } => self.monopole(wavelength, radius_mm),
            Template::InvertedF { substrate } => self.inverted_f(freq_ghz, substrate),
            Template::InsetPatch { substrate } => self.inset_patch(freq_ghz, substrate),
            Template::CircularPatch { substrate, hand } => {
                self.circular_patch(freq_ghz, substrate, hand)
            }
            Template::PatchArray {
                substrate,
                elements,
            } => self.patch_array(freq_ghz, substrate, elements),
            Template::Yagi {
                radius_mm,
                elements,
            } => self.yagi(wavelength, radius_mm, elements),
        }
    }
}
