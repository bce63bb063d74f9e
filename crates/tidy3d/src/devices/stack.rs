//! The layers of a chip, which turn outlines into Tidy3D structures.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use simgate_jail::JailedPath;
use simgate_materials::Band;
use simgate_verifier::Finding;

use super::check_length;
use super::outline::Corner;
use crate::materials::MediumChoice;
use crate::model::Axis;

pub(super) const INFINITY: &str = "Infinity";
const MAX_SIDEWALL_DEGREES: f64 = 60.0;
/// This stands for a depth or a length without end.
const FAR_UM: f64 = 1e5;

/// A stack as a caller describes it.
pub(super) struct Layers<'a> {
    pub(super) thickness_um: Option<f64>,
    pub(super) slab_um: Option<f64>,
    pub(super) sidewall_angle_deg: Option<f64>,
    pub(super) core: &'a MediumChoice,
    pub(super) cladding: &'a MediumChoice,
    pub(super) substrate: Option<&'a MediumChoice>,
    pub(super) optic_axis: Option<Axis>,
}

pub(super) struct Stack {
    /// `None` in two dimensions.
    pub(super) thickness_um: Option<f64>,
    pub(super) slab_um: f64,
    sidewall_rad: f64,
    core: Value,
    cladding: Value,
    /// `None` if it is the cladding.
    substrate: Option<Value>,
    /// Poor fits of the materials.
    pub(super) warnings: Vec<Finding>,
}

impl Stack {
    pub(super) fn of(layers: &Layers<'_>, workspace: &JailedPath, band: Band) -> Result<Self> {
        let thickness_um = layers
            .thickness_um
            .map(|it| check_length("thickness_um", it))
            .transpose()?;
        let (slab_um, degrees) = (
            layers.slab_um.unwrap_or(0.0),
            layers.sidewall_angle_deg.unwrap_or(0.0),
        );
        ensure!(
            thickness_um.is_some()
                || (slab_um == 0.0 && degrees == 0.0 && layers.substrate.is_none()),
            "`slab_um`, `sidewall_angle_deg` and `substrate` need `thickness_um`; give it"
        );
        ensure!(
            slab_um == 0.0 || (1e-3..thickness_um.unwrap_or(0.0)).contains(&slab_um),
            "`slab_um` must be from 0.001 to under `thickness_um`, but it is: {slab_um}"
        );
        ensure!(
            degrees.abs() <= MAX_SIDEWALL_DEGREES,
            "`sidewall_angle_deg` counts from the vertical and must be within {MAX_SIDEWALL_DEGREES}, so give 10 for a wall of 80°; it is: {degrees}"
        );
        let mut warnings = Vec::new();
        let mut medium = |name: &str, choice: &MediumChoice| {
            choice
                .medium(workspace, band, layers.optic_axis, &mut warnings)
                .with_context(|| format!("cannot use `{name}`"))
        };
        let (core, cladding) = (
            medium("core", layers.core)?,
            medium("cladding", layers.cladding)?,
        );
        let substrate = layers
            .substrate
            .map(|it| medium("substrate", it))
            .transpose()?;
        Ok(Self {
            thickness_um,
            slab_um,
            sidewall_rad: degrees.to_radians(),
            substrate: substrate.filter(|it| *it != cladding),
            core,
            cladding,
            warnings,
        })
    }

    /// True if the stack has a thickness and is its own image in the plane z = 0.
    pub(super) fn is_symmetric(&self) -> bool {
        self.thickness_um.is_some()
            && self.substrate.is_none()
            && self.slab_um == 0.0
            && self.sidewall_rad == 0.0
    }

    /// How far a slanted wall lies from its outline at the top and at the bottom.
    pub(super) fn wall_overhang_um(&self) -> f64 {
        self.sidewall_rad.tan().abs() * (self.thickness_um.unwrap_or(0.0) - self.slab_um) / 2.0
    }

    /// A simulation without sources or monitors, whose cores have these geometries.
    pub(super) fn simulation(&self, center: Corner, size: [f64; 3], cores: Vec<Value>) -> Value {
        let bottom = -self.thickness_um.unwrap_or(0.0) / 2.0;
        let layer = |name: &str, [low, high]: [f64; 2], medium: &Value| {
            let geometry = json!({ "type": "Box", "center": [0, 0, low.midpoint(high)], "size": [INFINITY, INFINITY, high - low] });
            json!({ "name": name, "geometry": geometry, "medium": medium })
        };
        let depth = size[2].max(1.0) * 4.0;
        let substrate = self
            .substrate
            .iter()
            .map(|it| layer("substrate", [bottom - depth, bottom], it));
        let slab = (self.slab_um > 0.0)
            .then(|| layer("slab", [bottom, bottom + self.slab_um], &self.core));
        let cores = cores
            .into_iter()
            .map(|geometry| json!({ "geometry": geometry, "medium": self.core }));
        let mut simulation = json!({
            "type": "Simulation",
            "center": [center[0], center[1], 0.0],
            "size": size,
            "medium": self.cladding,
            "structures": Value::from_iter(substrate.chain(slab).chain(cores)),
        });
        if self.thickness_um.is_none() {
            let periodic = json!({ "type": "Periodic" });
            simulation["boundary_spec"] = json!({ "z": { "minus": periodic, "plus": periodic } });
        }
        simulation
    }

    pub(super) fn polygon(&self, outline: &[Corner]) -> Value {
        json!({ "type": "PolySlab", "vertices": outline, "slab_bounds": self.ridge(), "sidewall_angle": self.sidewall_rad })
    }

    /// A ring about the origin.
    pub(super) fn ring(&self, radius_um: f64, width_um: f64) -> Value {
        let [bottom, top] = self.ridge();
        // The hole is taller than the ring, and its wall leans the other way.
        let disc = |radius: f64, height: f64, angle: f64| json!({ "type": "Cylinder", "center": [0, 0, bottom.midpoint(top)], "radius": radius, "length": height, "sidewall_angle": angle });
        json!({
            "type": "ClipOperation",
            "operation": "difference",
            "geometry_a": disc(radius_um + width_um / 2.0, top - bottom, self.sidewall_rad),
            "geometry_b": disc(radius_um - width_um / 2.0, 1.1 * (top - bottom), -self.sidewall_rad),
        })
    }

    /// The bottom and the top of what the etch leaves standing.
    pub(super) fn ridge(&self) -> [f64; 2] {
        let half = self.thickness_um.map_or(FAR_UM, |it| it / 2.0);
        [self.slab_um - half, half]
    }
}
