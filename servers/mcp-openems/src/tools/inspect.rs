//! Looking at a design without solving it.

use simgate_gate::Effect;
use simgate_harness::Tool;
use simgate_openems::design;

use super::{InProject, both_modes};
use crate::OpenEms;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    vec![
        Tool::new(
            "oems_query_setup",
            "Gives the whole model: parameters, band, settings, materials, primitives and ports. \
             For a script, it gives what the script builds.",
            both_modes(Effect::Reads),
            |server, _, InProject { project }| design::setup(&server.find_project(project)?),
        ),
        Tool::new(
            "oems_design_check",
            "Reviews the design without solving it: open or shorted ports, primitives that the mesh \
             would miss, doubtful settings. A run is refused while the verdict is `fail`.",
            both_modes(Effect::Reads),
            |server, _, InProject { project }| design::review(&server.find_project(project)?),
        ),
        Tool::new(
            "oems_preview_mesh",
            "Meshes the design without solving it, and gives its cells, the run's time and what costs most.",
            both_modes(Effect::Updates),
            |server, _, InProject { project }| design::preview_mesh(&server.find_project(project)?),
        ),
        Tool::new(
            "oems_open_viewer",
            "Opens the geometry in AppCSXCAD on the user's screen. To see it yourself, use `oems_show`.",
            both_modes(Effect::Creates),
            |server, _, InProject { project }| design::open_viewer(&server.find_project(project)?),
        ),
    ]
}
