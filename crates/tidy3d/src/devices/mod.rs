//! Guides and whole devices, built from their dimensions.
//!
//! Light runs along x, the chip lies in the x-y plane, and the core's layer is centred on z = 0.

mod assembly;
mod coupling;
mod guide;
mod layouts;
mod outline;
mod stack;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

pub(crate) use guide::{Guide, Numbers};

use crate::materials::MediumChoice;
use crate::model::{Axis, Polarization};
use crate::simulation::{Depth, Simulation, Validation};
use layouts::Estimates;

const FOLDER: &str = "devices";
/// The member of a simulation's `attrs` that holds the device from which it was built.
const ATTRIBUTE: &str = "simgate_device";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Straight,
    Bend,
    Taper,
    DirectionalCoupler,
    Mmi,
    Ring,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Device {
    /// A bend turns by 90 degrees. An `mmi` splits one guide into two.
    kind: Kind,
    /// The central vacuum wavelength, in um.
    wavelength_um: f64,
    /// The recorded band's width (default: 6.5 % of the wavelength).
    bandwidth_um: Option<f64>,
    /// The guide's width at half its height.
    width_um: f64,
    /// The core layer's thickness. Without it, the device has two dimensions and `core` is an effective index.
    thickness_um: Option<f64>,
    /// The thickness that the etch leaves beside a rib (default 0).
    slab_um: Option<f64>,
    /// The walls' tilt from the vertical (default 0).
    sidewall_angle_deg: Option<f64>,
    /// A name for `get_material`, `air` or an index.
    core: MediumChoice,
    /// Likewise.
    cladding: MediumChoice,
    /// Likewise, below the core (default: the cladding).
    substrate: Option<MediumChoice>,
    /// Of uniaxial crystals. Light runs along x, and z is up.
    optic_axis: Option<Axis>,
    /// Default `te`.
    polarization: Option<Polarization>,
    /// Of a straight guide, a taper, a coupler's parallel part, or an MMI's body (default: its imaging length).
    length_um: Option<f64>,
    /// Of a bend or ring, to the guide's centre; or a coupler's or MMI's tightest (default 20 widths).
    radius_um: Option<f64>,
    /// Between the guides of a coupler, a ring and its bus, or an MMI's outputs.
    gap_um: Option<f64>,
    /// At a taper's end, or where an MMI's guides meet its body.
    end_width_um: Option<f64>,
    /// Of an MMI's body.
    body_width_um: Option<f64>,
    /// True to give a ring a second bus.
    add_drop: Option<bool>,
    /// Grid steps per wavelength in each medium, 10 to 100 (default 20).
    steps_per_wavelength: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub struct BuiltDevice {
    /// The simulation's file in the workspace.
    relative_path: String,
    /// The mode monitors. The first is the one that the source drives.
    port_names: Vec<String>,
    /// What the mode solver expects of the device. These are design estimates, with no error bar.
    estimates: Estimates,
    /// Poor fits of materials.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Finding>,
    #[serde(flatten)]
    validation: Validation,
    next_step: &'static str,
}

/// Builds and validates the device, and writes it to a file that is named after its digest.
pub fn build(workspace: &JailedPath, device: &Device) -> Result<BuiltDevice> {
    let built = assembly::assemble(workspace, device)?;
    let simulation = Simulation::of_value(&built.json, Depth::Review);
    simulation
        .ensure_valid()
        .context("these dimensions give no valid simulation")?;
    let validation = simulation.validation().clone();
    let file = workspace
        .child(FOLDER)?
        .child(&format!("{}_{:.8}.json", device.kind, validation.digest))?;
    simulation.save_as(&file)?;
    Ok(BuiltDevice {
        relative_path: file.relative(),
        port_names: built.port_names,
        estimates: built.estimates,
        warnings: built.warnings,
        validation,
        next_step: "look at it with `show`; then `upload_simulation`, or `plan_study` for a sweep or an S-matrix",
    })
}

/// The simulation of the device that `original` was built from, with some parameters changed.
pub(crate) fn rebuilt(
    workspace: &JailedPath,
    original: &Value,
    changes: &[(&str, f64)],
) -> Result<Value> {
    let mut arguments = original["attrs"][ATTRIBUTE].clone();
    ensure!(
        arguments.is_object(),
        "only a simulation from `build_device` has named parameters; name a place in the JSON instead, such as `structures[0].geometry.size[1]`"
    );
    for &(name, value) in changes {
        arguments[name] = value.into();
    }
    let device: Device = serde_json::from_value(arguments)
        .context("a swept parameter must be a number that `build_device` takes")?;
    Ok(assembly::assemble(workspace, &device)?.json)
}

/// Fails unless `value` is a length that a photonic device can have.
fn check_length(name: &str, value: f64) -> Result<f64> {
    const LENGTHS_UM: std::ops::RangeInclusive<f64> = 1e-3..=1e4;
    ensure!(
        LENGTHS_UM.contains(&value),
        "`{name}` must be from {} to {} µm, but it is: {value}",
        LENGTHS_UM.start(),
        LENGTHS_UM.end()
    );
    Ok(value)
}

/// Like [`check_length`], for a length that this kind of guide or device needs.
fn required(name: &str, value: Option<f64>, kind: impl std::fmt::Display) -> Result<f64> {
    check_length(
        name,
        value.with_context(|| format!("a `{kind}` needs `{name}`; give it"))?,
    )
}

/// Fails for an argument that is given although this kind has no use for it.
fn refuse_unused<const N: usize>(
    kind: impl std::fmt::Display,
    arguments: [(&str, bool, bool); N],
) -> Result<()> {
    for (name, is_given, is_used) in arguments {
        ensure!(
            is_used || !is_given,
            "a `{kind}` has no `{name}`; leave it out"
        );
    }
    Ok(())
}
