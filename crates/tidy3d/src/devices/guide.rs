//! A straight or bent guide, as a simulation with one mode plane.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

use super::outline::Course;
use super::stack::{INFINITY, Layers, Stack};
use super::{check_length, refuse_unused, required};
use crate::materials::MediumChoice;
use crate::model::{Axis, LIGHT_UM_PER_S};

/// The name of the mode plane.
const MONITOR: &str = "guide";
/// The plane reaches this many wavelengths beyond the cores. The solver chooses its own window.
const MARGIN_IN_WAVELENGTHS: f64 = 1.0;

/// One number, or a list of them to sweep.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a number or a list of numbers")]
#[schemars(description = "")]
pub(crate) enum Numbers {
    One(f64),
    Many(Vec<f64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Strip,
    Rib,
    Slot,
    Pair,
    Fibre,
    Slab,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub(crate) struct Guide {
    kind: Kind,
    /// The width at half height, of each rail of a slot or pair; a fibre's core diameter. A list is swept.
    width_um: Option<Numbers>,
    /// The core layer's thickness.
    thickness_um: Option<f64>,
    /// The thickness that the etch leaves beside a rib or pair.
    slab_um: Option<f64>,
    /// Between the rails of a slot or pair.
    gap_um: Option<f64>,
    /// Of a pair's second guide (default: the same).
    second_width_um: Option<f64>,
    /// The walls' tilt from the vertical (default 0).
    sidewall_angle_deg: Option<f64>,
    /// Bends the guide in the chip's plane.
    bend_radius_um: Option<f64>,
    /// A name for `get_material`, `air` or an index.
    core: MediumChoice,
    /// Likewise.
    cladding: MediumChoice,
    /// Likewise, below the core (default: the cladding).
    substrate: Option<MediumChoice>,
    /// Of uniaxial crystals. Light runs along x, and z is up.
    optic_axis: Option<Axis>,
}

impl Numbers {
    pub(crate) fn values(&self) -> &[f64] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

impl Guide {
    /// The widths to solve. A slab has none.
    pub(crate) fn widths_um(&self) -> Vec<Option<f64>> {
        match &self.width_um {
            Some(widths) => widths.values().iter().copied().map(Some).collect(),
            None => vec![None],
        }
    }

    /// A slot's two rails are one guide, which has no coupling length.
    pub(crate) fn is_slot(&self) -> bool {
        self.kind == Kind::Slot
    }

    /// The simulation at one width, with media for one wavelength, and warnings of poor fits.
    pub(crate) fn simulation(
        &self,
        workspace: &JailedPath,
        width_um: Option<f64>,
        wavelength_um: f64,
    ) -> Result<(Value, Vec<Finding>)> {
        self.check_arguments()?;
        let kind = self.kind;
        let width = if kind == Kind::Slab {
            0.0
        } else {
            required("width_um", width_um, kind)?
        };
        let layers = Layers {
            thickness_um: if kind == Kind::Fibre {
                Some(width)
            } else {
                self.thickness_um
            },
            slab_um: self.slab_um,
            sidewall_angle_deg: self.sidewall_angle_deg,
            core: &self.core,
            cladding: &self.cladding,
            substrate: self.substrate.as_ref(),
            optic_axis: self.optic_axis,
        };
        let stack = Stack::of(&layers, workspace, [wavelength_um; 2])?;
        let widths = match kind {
            Kind::Slot | Kind::Pair => vec![
                width,
                check_length("second_width_um", self.second_width_um.unwrap_or(width))?,
            ],
            Kind::Strip | Kind::Rib | Kind::Fibre | Kind::Slab => vec![width],
        };
        let gap = if widths.len() > 1 {
            required("gap_um", self.gap_um, kind)?
        } else {
            0.0
        };
        let mut simulation = stack.cross_section(&widths, gap, wavelength_um)?;
        let core = simulation["structures"]
            .as_array_mut()
            .and_then(|it| it.last_mut());
        match (kind, core) {
            (Kind::Fibre, Some(core)) => {
                core["geometry"] = json!({ "type": "Cylinder", "axis": 0, "radius": width / 2.0, "length": INFINITY })
            }
            (Kind::Slab, Some(core)) => {
                core["geometry"] =
                    json!({ "type": "Box", "size": [INFINITY, INFINITY, self.thickness_um] })
            }
            _ => {}
        }
        if let Some(radius_um) = self.bend_radius_um {
            let half_width = (widths.iter().sum::<f64>() + gap) / 2.0;
            ensure!(
                radius_um.abs() > 2.0 * half_width,
                "`bend_radius_um` must exceed the guide's width, but it is: {radius_um}"
            );
            simulation["monitors"][0]["mode_spec"] =
                json!({ "bend_radius": radius_um, "bend_axis": 1 });
        }
        Ok((simulation, stack.warnings))
    }

    fn check_arguments(&self) -> Result<()> {
        let kind = self.kind;
        let (has_two_rails, is_etched) = (
            matches!(kind, Kind::Slot | Kind::Pair),
            !matches!(kind, Kind::Fibre | Kind::Slab),
        );
        refuse_unused(
            kind,
            [
                ("width_um", self.width_um.is_some(), kind != Kind::Slab),
                (
                    "thickness_um",
                    self.thickness_um.is_some(),
                    kind != Kind::Fibre,
                ),
                (
                    "slab_um",
                    self.slab_um.is_some_and(|it| it != 0.0),
                    has_two_rails || kind == Kind::Rib,
                ),
                ("gap_um", self.gap_um.is_some(), has_two_rails),
                (
                    "second_width_um",
                    self.second_width_um.is_some(),
                    has_two_rails,
                ),
                (
                    "sidewall_angle_deg",
                    self.sidewall_angle_deg.is_some(),
                    is_etched,
                ),
                (
                    "bend_radius_um",
                    self.bend_radius_um.is_some(),
                    kind != Kind::Slab,
                ),
            ],
        )?;
        if kind != Kind::Fibre {
            required("thickness_um", self.thickness_um, kind)?;
        }
        if kind == Kind::Rib {
            required("slab_um", self.slab_um, kind)?;
        }
        Ok(())
    }
}

impl Stack {
    /// A simulation of parallel guides with a mode plane across them. They are centred on y = 0.
    pub(super) fn cross_section(
        &self,
        widths_um: &[f64],
        gap_um: f64,
        wavelength_um: f64,
    ) -> Result<Value> {
        /// No single-mode guide is this many wavelengths wide, so its size was given in nm.
        const MAX_SIZE_IN_WAVELENGTHS: f64 = 100.0;
        let span = widths_um.iter().sum::<f64>() + gap_um * (widths_um.len() - 1) as f64;
        ensure!(
            span.max(self.thickness_um.unwrap_or(0.0)) <= MAX_SIZE_IN_WAVELENGTHS * wavelength_um,
            "the guide is over {MAX_SIZE_IN_WAVELENGTHS} wavelengths across; give its dimensions in µm, not nm"
        );
        let overhang = self.wall_overhang_um();
        ensure!(
            overhang == 0.0
                || widths_um
                    .iter()
                    .chain((widths_um.len() > 1).then_some(&gap_um))
                    .all(|&it| it > 2.0 * overhang),
            "the slanted walls meet, since each leans {overhang:.3} µm to either side; widen the guide or the gap, or lower `sidewall_angle_deg`"
        );
        let margin = 2.0 * (MARGIN_IN_WAVELENGTHS * wavelength_um + overhang);
        let size = [
            margin,
            span + margin,
            self.thickness_um.map_or(0.0, |it| it + margin),
        ];
        let mut edge = -span / 2.0;
        let cores = widths_um.iter().map(|&width| {
            let course = Course::from([-margin, edge + width / 2.0], width).straight(2.0 * margin);
            edge += width + gap_um;
            self.polygon(&course.outline())
        });
        let mut simulation = self.simulation([0.0; 2], size, cores.collect());
        simulation["run_time"] = json!(1e-12);
        simulation["monitors"] = json!([{
            "type": "ModeSolverMonitor", "name": MONITOR, "size": [0, INFINITY, INFINITY], "freqs": [LIGHT_UM_PER_S / wavelength_um],
        }]);
        Ok(simulation)
    }
}
