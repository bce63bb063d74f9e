//! Variants of a simulation that differ only in the grid or the length of the run.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use simgate_jail::JailedPath;

use super::{Depth, Problem, Simulation, Summary};
use crate::grid;
use crate::model::{AXES, AxisGrid, MeshOverride, Model, OverrideKind, StepTarget};

/// With the original simulation these make three grids, the minimum that shows a trend.
const DEFAULT_GRID_FACTORS: [f64; 2] = [1.5, 2.0];
const DEFAULT_RUN_TIME_FACTOR: f64 = 2.0;
/// Without a lower `shutoff`, the longer run would stop where the first did.
const SHUTOFF_DIVISOR: f64 = 100.0;
const MAX_GRID_FACTORS: usize = 6;
const MAX_FACTOR: f64 = 10.0;
/// The number of characters of the digest that name a study's folder.
const FOLDER_NAME_LENGTH: usize = 12;
const MAX_ERRORS_PER_VARIANT: usize = 2;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Study {
    /// The original simulation comes first.
    pub variants: Vec<Variant>,
    /// The summed size of all variants; the original is 1.
    pub total_relative_size: f64,
    pub next_step: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Variant {
    /// The file to upload.
    pub relative_path: String,
    pub digest: String,
    /// How many times finer the grid is.
    pub grid_factor: f64,
    /// How many times longer the run is.
    pub run_time_factor: f64,
    pub valid: bool,
    /// Why the variant cannot run, usually a size limit.
    pub errors: Vec<Problem>,
    pub num_cells: Option<u64>,
    pub num_time_steps: Option<u64>,
    /// Cells times steps, relative to the original. The cost grows with it.
    pub relative_size: Option<f64>,
}

/// A variant before it is written.
struct Plan {
    name: String,
    grid_factor: f64,
    run_time_factor: f64,
    json: Value,
}

impl Simulation {
    /// Writes the simulation, one variant for each grid factor and one with a longer run into a
    /// folder of the workspace that is named after the digest.
    pub fn plan_study(
        &self,
        workspace: &JailedPath,
        grid_factors: Option<&[f64]>,
        run_time_factor: Option<f64>,
    ) -> Result<Study> {
        let grid_factors = grid_factors.unwrap_or(&DEFAULT_GRID_FACTORS);
        let run_time_factor = run_time_factor.unwrap_or(DEFAULT_RUN_TIME_FACTOR);
        self.ensure_valid()?;
        ensure!(
            self.container.is_none(),
            "a simulation with array data cannot be varied here; make the variants with the official client and give their results to `compare_results`"
        );
        let (model, summary) = self
            .examined
            .model
            .as_ref()
            .zip(self.validation.summary.as_ref())
            .context(
                "the simulation's size is not known; see `not_checked` of `validate_simulation`",
            )?;
        check_factors(grid_factors, run_time_factor)?;
        let folder = workspace
            .child("studies")?
            .child(&self.validation.digest[..FOLDER_NAME_LENGTH])?;
        let mut variants = Vec::new();
        for plan in self.plans(model, summary, grid_factors, run_time_factor) {
            variants.push(plan.write(&folder, summary)?);
        }
        Ok(Study {
            total_relative_size: variants
                .iter()
                .filter_map(|variant| variant.relative_size)
                .sum(),
            variants,
            next_step: "Nothing was uploaded. Run the variants that the user agrees to pay for, singly or with `plan_study`, then give their artifacts to `compare_results`.",
        })
    }
    fn plans(
        &self,
        model: &Model,
        summary: &Summary,
        grid_factors: &[f64],
        run_time_factor: f64,
    ) -> Vec<Plan> {
        let mut plans = vec![Plan {
            name: "base".to_owned(),
            grid_factor: 1.0,
            run_time_factor: 1.0,
            json: self.json.clone(),
        }];
        plans.extend(grid_factors.iter().map(|&grid_factor| Plan {
            name: format!("grid_x{grid_factor}"),
            grid_factor,
            run_time_factor: 1.0,
            json: finer(&self.json, model, grid_factor),
        }));
        let mut longer = self.json.clone();
        longer["run_time"] = json!(summary.run_time_s * run_time_factor);
        longer["shutoff"] = json!(model.time_stepping.shutoff / SHUTOFF_DIVISOR);
        plans.push(Plan {
            name: format!("run_time_x{run_time_factor}"),
            grid_factor: 1.0,
            run_time_factor,
            json: longer,
        });
        plans
    }
}
impl Plan {
    /// Writes the variant into `folder` and validates it. `base` summarizes the original.
    fn write(self, folder: &JailedPath, base: &Summary) -> Result<Variant> {
        let simulation = Simulation::of_value(&self.json, Depth::Review);
        let file = folder.child(&format!("{}.json", self.name))?;
        simulation.save_as(&file)?;
        let validation = simulation.validation;
        let summary = validation.summary.as_ref();
        Ok(Variant {
            relative_path: file.relative(),
            grid_factor: self.grid_factor,
            run_time_factor: self.run_time_factor,
            valid: validation.valid,
            num_cells: summary.map(|summary| summary.num_cells),
            num_time_steps: summary.map(|summary| summary.num_time_steps),
            relative_size: summary.map(|summary| summary.cell_steps / base.cell_steps),
            digest: validation.digest,
            errors: validation
                .errors
                .into_iter()
                .take(MAX_ERRORS_PER_VARIANT)
                .collect(),
        })
    }
}

fn check_factors(grid_factors: &[f64], run_time_factor: f64) -> Result<()> {
    let is_in_range = |factor: &f64| *factor > 1.0 && *factor <= MAX_FACTOR;
    ensure!(
        grid_factors.len() <= MAX_GRID_FACTORS
            && grid_factors.iter().all(is_in_range)
            && grid_factors.is_sorted_by(|a, b| a < b),
        "`grid_factors` must be up to {MAX_GRID_FACTORS} rising numbers above 1 and at most {MAX_FACTOR}"
    );
    ensure!(
        is_in_range(&run_time_factor),
        "`run_time_factor` must be above 1 and at most {MAX_FACTOR}, but it is: {run_time_factor}"
    );
    Ok(())
}

/// The JSON with every step, in the grid and in its overrides, divided by `factor`.
fn finer(json: &Value, model: &Model, factor: f64) -> Value {
    let mut json = json.clone();
    let specs = &mut json["grid_spec"];
    for (axis, spec) in model.grid_spec.axes.iter().enumerate() {
        let settings = &mut specs[format!("grid_{}", AXES[axis])];
        // An axis that was left at its default has no type yet.
        if settings.is_null() {
            settings["type"] = "AutoGrid".into();
        }
        if model.size[axis] > 0.0 {
            refine_axis(settings, spec, factor);
        }
    }
    for (position, region) in model.grid_spec.overrides.iter().enumerate() {
        if let OverrideKind::Mesh(mesh) = &region.kind {
            refine_override(&mut specs["override_structures"][position], mesh, factor);
        }
    }
    // The model does not hold layer refinements. Their other settings follow the grid by themselves.
    let layers = specs.get_mut("layer_refinement_specs");
    for layer in layers.and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(steps) = layer["min_steps_along_axis"].as_f64() {
            layer["min_steps_along_axis"] = json!(steps * factor);
        }
        for part in ["bounds_refinement", "corner_refinement"] {
            if let Some(step) = layer[part]["dl"].as_f64() {
                layer[part]["dl"] = json!(step / factor);
            }
        }
    }
    json
}

fn refine_axis(settings: &mut Value, spec: &AxisGrid, factor: f64) {
    let shrink = factor.recip();
    match spec {
        AxisGrid::Uniform { step } => settings["dl"] = json!(step * shrink),
        AxisGrid::Lines(lines) => settings["coords"] = json!(resampled(lines, factor)),
        AxisGrid::Steps { steps, .. } => {
            let lines = resampled(&grid::accumulate(0.0, steps), factor);
            settings["dl"] = lines
                .array_windows()
                .map(|[start, end]| end - start)
                .collect();
        }
        AxisGrid::Graded(grading) => {
            if let StepTarget::QuasiUniform { step } = grading.target {
                settings["dl"] = json!(step * shrink);
            }
            if let Some(min_step) = grading.min_step {
                settings["dl_min"] = json!(min_step * shrink);
            }
            if let StepTarget::Automatic {
                steps_per_wavelength,
                steps_per_domain,
            } = grading.target
            {
                settings["min_steps_per_wvl"] = json!(steps_per_wavelength * factor);
                settings["min_steps_per_sim_size"] = json!(steps_per_domain * factor);
            }
        }
    }
}

fn refine_override(settings: &mut Value, mesh: &MeshOverride, factor: f64) {
    let scaled =
        |values: [Option<f64>; 3], scale: f64| json!(values.map(|value| Some(value? * scale)));
    settings["dl"] = scaled(mesh.steps, factor.recip());
    settings["min_steps_per_size"] = scaled(mesh.min_step_counts, factor);
}

/// Lines with the same ends and the same grading, and `factor` times as many cells.
fn resampled(lines: &[f64], factor: f64) -> Vec<f64> {
    let cells = lines.len() - 1;
    let count = (cells as f64 * factor).round();
    let line = |index: usize| {
        let place = index as f64 * cells as f64 / count;
        let cell = (place as usize).min(cells - 1);
        lines[cell] + (place - cell as f64) * (lines[cell + 1] - lines[cell])
    };
    (0..=count as usize).map(line).collect()
}
