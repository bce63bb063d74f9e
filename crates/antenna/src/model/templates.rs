//! Ready-made parametric antennas, each near resonance and ready to be tuned.
//!
//! Primitives are named in Spanish, as in the patch template of the original mcp-openems.

use anyhow::{Result, ensure};

use super::calculator::{GROUND_EXCESS_THICKNESSES, PatchDesign, round};
use super::values::frequency;
use super::{
    Expression, Laminate, MaterialDefinition, Model, PortDefinition, PrimitiveDefinition,
    ShapeDefinition,
};
use crate::geometry::{Axis, Face, to_nanometre};
use crate::scene::{Band, Boundary};
use crate::units::LIGHT_SPEED;

const METAL: &str = "pec";
const SUBSTRATE: &str = "sustrato";
const PORT_OHM: f64 = 50.0;
const DEFAULT_BOARD_THICKNESS_MM: f64 = 1.6;
/// The ends of a template's band, as multiples of the design frequency.
const BAND_START: f64 = 0.6;
const BAND_STOP: f64 = 1.4;
/// The reactance of a thin dipole that is exactly half a wavelength long.
const HALF_WAVE_REACTANCE_OHM: f64 = 42.5;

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
    /// The parameter that sets the resonance, followed by the one that sets the match, if any.
    pub fn tuning_parameters(self) -> &'static [&'static str] {
        match self {
            Self::Patch { .. } | Self::InvertedF { .. } => &["L", "feed"],
            Self::Dipole { .. } => &["L"],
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
        self.nf2ff.freqs_ghz.clear();
        self.primitives.clear();
        self.ports.clear();
        // PEC and PMC faces are part of the antenna that is being replaced, so they are dropped.
        self.boundaries = self
            .boundaries
            .filter(|faces| faces.iter().all(|face| face.absorbs()));
        self.walls_mm.clear();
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
        }
    }

    fn patch(
        &mut self,
        freq_ghz: f64,
        substrate: Substrate,
        length_mm: f64,
        width_mm: f64,
        feed_mm: f64,
    ) -> Result<()> {
        let design = PatchDesign::new(freq_ghz, substrate.eps_r, substrate.h_mm, PORT_OHM)?;
        let length = given_or("L_mm", length_mm, design.length_mm)?;
        let width = given_or("W_mm", width_mm, design.width_mm)?;
        let feed = given_or("feed_mm", feed_mm, design.feed_from_center_mm)?;
        ensure!(
            feed <= length / 2.0,
            "the feed, {feed} mm from the centre, lies outside a patch {length} mm long"
        );
        let ground = |side: f64| to_nanometre(side + GROUND_EXCESS_THICKNESSES * substrate.h_mm);
        self.define(&[("L", length), ("W", width)])?;
        self.define_substrate(freq_ghz, substrate)?;
        self.define(&[
            ("feed", feed),
            ("gnd_x", ground(length)),
            ("gnd_y", ground(width)),
        ])?;
        let corner = ["-gnd_x/2", "-gnd_y/2", "0"];
        self.add_box(SUBSTRATE, SUBSTRATE, corner, ["gnd_x/2", "gnd_y/2", "h"])?;
        self.add_box("plano_tierra", METAL, corner, ["gnd_x/2", "gnd_y/2", "0"])?;
        self.add_box("parche", METAL, ["-L/2", "-W/2", "h"], ["L/2", "W/2", "h"])?;
        self.add_feed(Axis::Z, ["-feed", "0", "0"], ["-feed", "0", "h"]);
        Ok(())
    }

    fn dipole(&mut self, wavelength: f64, radius_mm: f64) -> Result<()> {
        let ResonantWire { radius, length } = resonant_wire(wavelength, radius_mm)?;
        self.define(&[("L", round(length)), ("radius", radius)])?;
        self.define(&[("gap", round(wavelength / 100.0))])?;
        self.add_rod("brazo_superior", "gap/2", "L/2")?;
        self.add_rod("brazo_inferior", "-L/2", "-gap/2")?;
        self.add_feed(Axis::Z, ["0", "0", "-gap/2"], ["0", "0", "gap/2"]);
        Ok(())
    }

    fn monopole(&mut self, wavelength: f64, radius_mm: f64) -> Result<()> {
        let ResonantWire { radius, length } = resonant_wire(wavelength, radius_mm)?;
        self.define(&[("H", round(length / 2.0)), ("radius", radius)])?;
        self.define(&[("gap", round(wavelength / 200.0))])?;
        self.add_rod("varilla", "gap", "H")?;
        self.add_feed(Axis::Z, ["0", "0", "0"], ["0", "0", "gap"]);
        self.boundaries.get_or_insert([Boundary::Pml8; 6])[Face::ZMin] = Boundary::Pec;
        Ok(())
    }

    /// The ground fills y < 0. The arm runs along x at height `H`, from the short at x = 0.
    fn inverted_f(&mut self, freq_ghz: f64, substrate: Substrate) -> Result<()> {
        let wavelength = LIGHT_SPEED / freq_ghz;
        let Substrate { eps_r, h_mm, .. } = substrate;
        ensure!(
            h_mm > 0.0 && h_mm < wavelength / 10.0,
            "`h_mm` must be positive and below a tenth of a wavelength: {h_mm}"
        );
        self.define_substrate(freq_ghz, substrate)?;
        // With no ground under the arm, the board holds less than half of its field.
        let height = wavelength / 20.0;
        let eps_eff = 1.0 + (eps_r - 1.0) / 2.0 * h_mm / (h_mm + height / 2.0);
        // The factor is fitted on FR-4. It is under a quarter because of the open end and the bend.
        let arm = 0.222 * wavelength / eps_eff.sqrt() - height / 2.0;
        ensure!(
            arm > height,
            "`eps_r` is too high for this template: {eps_r}"
        );
        let wavelengths = |fraction: f64| round(fraction * wavelength);
        self.define(&[
            ("L", round(arm)),
            ("H", round(height)),
            ("feed", wavelengths(0.025)),
        ])?;
        self.define(&[
            ("w", wavelengths(0.01)),
            ("gap", wavelengths(0.01)),
            ("border", wavelengths(0.025)),
        ])?;
        self.define(&[("gnd_x", wavelengths(0.3)), ("gnd_y", wavelengths(0.3))])?;
        let board = ["gnd_x-border", "H+border", "h"];
        self.add_box(SUBSTRATE, SUBSTRATE, ["-border", "-gnd_y", "0"], board)?;
        let ground = ["gnd_x-border", "0", "h"];
        self.add_box("plano_tierra", METAL, ["-border", "-gnd_y", "h"], ground)?;
        self.add_box("brazo", METAL, ["0", "H-w", "h"], ["L", "H", "h"])?;
        self.add_box("cortocircuito", METAL, ["0", "0", "h"], ["w", "H", "h"])?;
        self.add_box(
            "alimentacion",
            METAL,
            ["feed", "gap", "h"],
            ["feed+w", "H", "h"],
        )?;
        self.add_feed(Axis::Y, ["feed", "0", "h"], ["feed+w", "gap", "h"]);
        Ok(())
    }

    fn define(&mut self, parameters: &[(&str, f64)]) -> Result<()> {
        for &(name, value) in parameters {
            self.set_parameter(name, value)?;
        }
        Ok(())
    }

    fn define_substrate(&mut self, tan_d_freq_ghz: f64, substrate: Substrate) -> Result<()> {
        let Substrate { eps_r, tan_d, h_mm } = substrate;
        self.define(&[("h", h_mm), ("eps_r", eps_r), ("tan_d", tan_d)])?;
        self.set_material(
            SUBSTRATE,
            MaterialDefinition::Dielectric {
                eps_r: "eps_r".into(),
                tan_d: "tan_d".into(),
                tan_d_freq_ghz,
            },
        )
    }

    fn add_box(
        &mut self,
        name: &str,
        material: &str,
        start: [&str; 3],
        stop: [&str; 3],
    ) -> Result<()> {
        self.add(
            name,
            material,
            ShapeDefinition::Box {
                start: point(start),
                stop: point(stop),
            },
        )
    }

    fn add_rod(&mut self, name: &str, bottom: &str, top: &str) -> Result<()> {
        self.add(
            name,
            METAL,
            ShapeDefinition::Cylinder {
                start: point(["0", "0", bottom]),
                stop: point(["0", "0", top]),
                radius: "radius".into(),
            },
        )
    }

    fn add(&mut self, name: &str, material: &str, shape: ShapeDefinition) -> Result<()> {
        self.set_primitive(PrimitiveDefinition {
            name: name.to_owned(),
            material: material.to_owned(),
            shape,
            priority: None,
        })
    }

    fn add_feed(&mut self, direction: Axis, start: [&str; 3], stop: [&str; 3]) {
        self.set_port(PortDefinition {
            number: 1,
            resistance: PORT_OHM.into(),
            direction,
            start: point(start),
            stop: point(stop),
            excite: true,
        });
    }
}

/// The dimensions of a resonant dipole, in millimetres.
struct ResonantWire {
    radius: f64,
    length: f64,
}

fn resonant_wire(wavelength: f64, radius_mm: f64) -> Result<ResonantWire> {
    let radius = given_or("radius_mm", radius_mm, round(wavelength / 400.0))?;
    ensure!(
        radius <= wavelength / 50.0,
        "a wire's radius must be under a fiftieth of the wavelength: {radius} mm"
    );
    // Shortening by the fraction δ cancels the half-wave dipole's reactance X when Z₀·πδ/2 = X,
    // with Z₀ = 120·(ln(l/a) − 1) for an arm of length l.
    let line_ohm = 120.0 * ((wavelength / 4.0 / radius).ln() - 1.0);
    let shortening = 2.0 * HALF_WAVE_REACTANCE_OHM / (std::f64::consts::PI * line_ohm);
    Ok(ResonantWire {
        radius,
        length: wavelength / 2.0 * (1.0 - shortening),
    })
}

fn given_or(name: &str, given: f64, calculated: f64) -> Result<f64> {
    ensure!(
        given >= 0.0,
        "`{name}` must be positive, or 0 to calculate it: {given}"
    );
    Ok(if given > 0.0 { given } else { calculated })
}

fn point(coordinates: [&str; 3]) -> [Expression; 3] {
    coordinates.map(Expression::from)
}
