//! Tools that check a simulation before it costs anything.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_gate::{Effect, Policy};
use simgate_harness::{Call, Tool};
use simgate_tidy3d::simulation::{Simulation, Study, Validation};

use crate::Tidy3d;

pub(crate) fn tools() -> Vec<Tool<Tidy3d>> {
    vec![
        Tool::new(
            "validate_simulation",
            "Checks a Tidy3D simulation on this machine, for free. Returns the errors that the \
             official client would raise, the grid and data size, review flags for set-ups that run \
             but mislead, the mode at each port, and what was not checked. An invalid simulation is an ordinary result.",
            Policy::new(Effect::Reads),
            validate,
        ),
        Tool::new(
            "plan_convergence_study",
            "Writes variants of a valid simulation with finer grids and a longer run into the \
             workspace, and gives the size of each relative to the original. Uploads nothing.",
            Policy::new(Effect::Updates),
            plan,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// A Tidy3D `Simulation` as JSON text, in um, s, Hz and rad. Give this or `relative_path`.
    simulation_json: Option<String>,
    /// A `.json`, `.hdf5` or `.hdf5.gz` simulation in the workspace. Array data needs `.hdf5`.
    relative_path: Option<String>,
}

impl Input {
    fn load(&self, server: &Tidy3d) -> Result<Simulation> {
        Simulation::load(
            self.simulation_json.as_deref(),
            self.relative_path.as_deref(),
            &server.folders.workspace,
        )
    }
}

fn validate(server: &Tidy3d, _: &Call<'_>, input: Input) -> Result<Validation> {
    Ok(input
        .load(server)?
        .with_second_opinion()
        .validation()
        .clone())
}

#[derive(Deserialize, JsonSchema)]
struct Plan {
    // These two repeat `Input`, because serde's errors do not name a flattened argument.
    /// A Tidy3D `Simulation` as JSON text, in um, s, Hz and rad. Give this or `relative_path`.
    simulation_json: Option<String>,
    /// A `.json`, `.hdf5` or `.hdf5.gz` simulation in the workspace. Array data needs `.hdf5`.
    relative_path: Option<String>,
    /// How many times finer each variant's grid is: up to 6 rising numbers above 1 and at most 10
    /// (default [1.5, 2]). The size grows with up to the fourth power.
    grid_factors: Option<Vec<f64>>,
    /// How many times longer the last variant runs, above 1 and at most 10 (default 2). Its
    /// `shutoff` is 100 times lower.
    run_time_factor: Option<f64>,
}

fn plan(server: &Tidy3d, _: &Call<'_>, plan: Plan) -> Result<Study> {
    let input = Input {
        simulation_json: plan.simulation_json,
        relative_path: plan.relative_path,
    };
    input.load(server)?.plan_study(
        &server.folders.workspace,
        plan.grid_factors.as_deref(),
        plan.run_time_factor,
    )
}
