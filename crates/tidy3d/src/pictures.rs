//! Draws a simulation or a result, and stores the picture under a name made from its content.

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_verifier::sha256;

use crate::artifacts::{self, Part, View};
use crate::folders::Folders;
use crate::model::Axis;
use crate::simulation::Simulation;

const FOLDER: &str = "_pictures";

#[derive(Deserialize, JsonSchema)]
pub struct ShowRequest {
    /// A simulation as JSON text.
    simulation_json: Option<String>,
    /// A simulation file in the workspace.
    relative_path: Option<String>,
    /// The id of a result, a mode solve or a study's result.
    artifact_id: Option<String>,
    /// The cut's normal (default: each useful plane of a simulation; a 3D field's thinnest side).
    axis: Option<Axis>,
    /// Where along `axis` to cut, in um (default: the middle).
    position_um: Option<f64>,
    /// A result's monitor (default: the first with the quantity).
    monitor: Option<String>,
    /// A quantity that the artifact lists, or `E_squared` (default: the monitor's main one).
    quantity: Option<String>,
    /// The part of a complex quantity (default: magnitude; real for a permittivity or index).
    part: Option<Part>,
    /// A field is drawn at the nearest recorded wavelength (default: the middle one).
    wavelength_um: Option<f64>,
    /// The time at which to draw a field, in s (default: its peak).
    time_s: Option<f64>,
    /// The mode, from 0 (default: 0 for a field, all for a spectrum).
    mode_index: Option<u32>,
}

pub struct StoredPicture {
    pub png: Vec<u8>,
    /// A JSON object that says what is drawn, and names the file in `file`.
    pub details: Value,
}

pub fn show(folders: &Folders, request: ShowRequest) -> Result<StoredPicture> {
    let axis = request.axis.map(|axis| axis as usize);
    let cut = View {
        axis,
        position_um: request.position_um,
        ..View::default()
    };
    // `cut` holds the arguments that apply to a simulation, and `view` adds those for a result.
    let view = View {
        monitor: request.monitor,
        quantity: request.quantity,
        part: request.part,
        wavelength_um: request.wavelength_um,
        time_s: request.time_s,
        mode_index: request.mode_index,
        ..cut.clone()
    };
    let json = request.simulation_json.as_deref();
    let path = request.relative_path.as_deref();
    match (request.artifact_id, json, path) {
        (Some(id), None, None) => {
            let plot = artifacts::picture_of(folders, &id, &view)?;
            store(folders, plot.png, plot.details)
        }
        (None, Some(_), None) | (None, None, Some(_)) => {
            ensure!(
                view == cut,
                "a simulation is drawn by `axis` and `position_um` alone; the other arguments need an `artifact_id`"
            );
            let simulation = Simulation::load(json, path, &folders.workspace)?;
            let section = simulation.cross_section(cut.axis, cut.position_um)?;
            store(folders, section.png, section.details)
        }
        _ => bail!("give exactly one of `simulation_json`, `relative_path` and `artifact_id`"),
    }
}

/// The pictures that earlier calls stored.
pub fn stored(folders: &Folders) -> Result<Vec<JailedPath>> {
    let entries = folders.private.child(FOLDER)?.list()?;
    Ok(entries.into_iter().map(|entry| entry.path).collect())
}

fn store(folders: &Folders, png: Vec<u8>, mut details: Value) -> Result<StoredPicture> {
    let name = format!("{:.16}.png", sha256(&png));
    let file = folders.private.child(FOLDER)?.child(&name)?;
    file.write(&png)?;
    details["file"] = file.absolute().display().to_string().into();
    Ok(StoredPicture { png, details })
}
