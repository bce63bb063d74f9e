//! Tools that answer questions of design on this machine.

use anyhow::{Context, Result};
use simgate_gate::{Effect, Policy};
use simgate_harness::{Call, Tool};
use simgate_tidy3d::artifacts::{self, ModeReply};
use simgate_tidy3d::modes::{ModeRequest, Plan};
use simgate_tidy3d::{devices, materials};

use crate::Tidy3d;

pub(crate) fn tools() -> Vec<Tool<Tidy3d>> {
    vec![
        Tool::new(
            "get_material",
            "Gives a material's n and k with their source and range, and a passive Tidy3D `medium` \
             fitted over the band, to paste into a simulation. Outside the data's range it refuses.",
            Policy::new(Effect::Reads),
            |server: &Tidy3d, _, request| {
                materials::get_material(&server.folders.workspace, &request)
            },
        ),
        Tool::new(
            "solve_modes",
            "Solves waveguide modes on this machine, for free: at a plane of a simulation, or of a \
             simple `guide`. Gives each mode's n_eff with its error bar, group index, loss, TE \
             fraction and area, and two guides' coupling length. Values are final unless listed as \
             `provisional`; the `artifact_id` works with `show` and `verify_claims`. If `status` is \
             `running`, repeat the call.",
            Policy::new(Effect::Creates),
            solve_modes,
        ),
        Tool::new(
            "build_device",
            "Writes a validated simulation of a device into the workspace, from its dimensions in \
             um. Ports, grid, symmetry and run time follow from its modes. Gives the file, and the \
             mode solver's estimates, such as a coupler's cross coupling.",
            Policy::new(Effect::Updates),
            |server: &Tidy3d, _, device| devices::build(&server.folders.workspace, &device),
        ),
    ]
}

fn solve_modes(server: &Tidy3d, call: &Call<'_>, request: ModeRequest) -> Result<ModeReply> {
    const ACTIVITY: &str = "solving the modes";
    let deadline = call.deadline(request.max_wait_s)?;
    let plan = Plan::of(request, &server.folders.workspace)?;
    let (name, private) = (plan.identity().to_owned(), server.folders.private.clone());
    server
        .mode_solves
        .start(&name, ACTIVITY, ModeReply::running(), move |control| {
            let solved = plan.solve(|fraction| control.progress(fraction, ACTIVITY))?;
            artifacts::from_mode_solve(&private, solved)
        });
    let reply = server.mode_solves.wait(&name, call, deadline)?;
    reply.context("another call has the outcome of this solve; call again")
}
