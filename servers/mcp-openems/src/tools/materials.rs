//! Dielectrics and conductors.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use simgate_antenna::model::{Expression, Laminate, MaterialDefinition};
use simgate_gate::Effect;
use simgate_harness::{Call, Tool};

use super::{Named, Saved, full_mode_only};
use crate::OpenEms;

const DEFAULT_TAN_D_FREQ_GHZ: f64 = 1.0;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    let updates = full_mode_only(Effect::Updates);
    vec![
        Tool::new(
            "oems_create_dielectric",
            "Creates or replaces a dielectric. Its loss tangent holds at the frequencies of use.",
            updates,
            create_dielectric,
        ),
        Tool::new(
            "oems_create_fr4_material",
            "Creates or replaces FR-4.",
            updates,
            create_fr4,
        ),
        Tool::new(
            "oems_create_metal",
            "Creates or replaces a perfect conductor or, given `sigma` and `thickness_um`, a lossy \
             sheet for flat primitives.",
            updates,
            create_metal,
        ),
        Tool::new(
            "oems_delete_material",
            "Deletes a material that no primitive uses.",
            full_mode_only(Effect::Destroys),
            |server, _, Named { name, project }| {
                server.edit_model(project, |model| {
                    model.delete_material(&name)?;
                    Ok(format!("deleted material `{name}`"))
                })
            },
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct CreateDielectric {
    /// Letters, digits and underscores.
    name: String,
    /// The relative permittivity, 1 or more: a number or an expression.
    eps_r: Expression,
    /// The loss tangent: a number or an expression (default 0).
    tan_d: Option<Expression>,
    /// The design frequency in GHz, which can save a second solve.
    tan_d_freq_ghz: Option<f64>,
    /// The project (default: the active one).
    project: Option<String>,
}

fn create_dielectric(server: &OpenEms, _: &Call<'_>, arguments: CreateDielectric) -> Result<Saved> {
    let material = MaterialDefinition::Dielectric {
        eps_r: arguments.eps_r,
        tan_d: arguments.tan_d.unwrap_or(0.0.into()),
        tan_d_freq_ghz: arguments.tan_d_freq_ghz.unwrap_or(DEFAULT_TAN_D_FREQ_GHZ),
    };
    save_material(server, arguments.project, &arguments.name, material)
}

#[derive(Deserialize, JsonSchema)]
struct CreateFr4 {
    /// Letters, digits and underscores (default `FR4`).
    name: Option<String>,
    /// The relative permittivity (default 4.3).
    eps_r: Option<Expression>,
    /// The loss tangent (default 0.025).
    tan_d: Option<Expression>,
    /// The design frequency in GHz, which can save a second solve.
    tan_d_freq_ghz: Option<f64>,
    /// The project (default: the active one).
    project: Option<String>,
}

fn create_fr4(server: &OpenEms, _: &Call<'_>, arguments: CreateFr4) -> Result<Saved> {
    let material = MaterialDefinition::Dielectric {
        eps_r: arguments.eps_r.unwrap_or(Laminate::FR4.eps_r.into()),
        tan_d: arguments.tan_d.unwrap_or(Laminate::FR4.tan_d.into()),
        tan_d_freq_ghz: arguments
            .tan_d_freq_ghz
            .unwrap_or(Laminate::FR4.tan_d_freq_ghz),
    };
    save_material(
        server,
        arguments.project,
        arguments.name.as_deref().unwrap_or("FR4"),
        material,
    )
}

#[derive(Deserialize, JsonSchema)]
struct CreateMetal {
    /// Letters, digits and underscores (default `pec`).
    name: Option<String>,
    /// The conductivity in S/m, such as 5.8e7 for copper (default 0: a perfect conductor).
    #[serde(default)]
    sigma: f64,
    /// The sheet's thickness in micrometres, such as 35 (default 0: a perfect conductor).
    #[serde(default)]
    thickness_um: f64,
    /// The project (default: the active one).
    project: Option<String>,
}

fn create_metal(server: &OpenEms, _: &Call<'_>, arguments: CreateMetal) -> Result<Saved> {
    let material = MaterialDefinition::conductor(arguments.sigma, arguments.thickness_um)?;
    save_material(
        server,
        arguments.project,
        arguments.name.as_deref().unwrap_or("pec"),
        material,
    )
}

fn save_material(
    server: &OpenEms,
    project: Option<String>,
    name: &str,
    material: MaterialDefinition,
) -> Result<Saved> {
    let message = format!("material `{name}` is {}", json!(material));
    server.edit_model(project, |model| {
        model.set_material(name, material)?;
        Ok(message)
    })
}
