//! Dielectrics and conductors.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use simgate_antenna::model::{Expression, Laminate, MaterialDefinition, Model};

use super::{EditTool, Named};

const DEFAULT_TAN_D_FREQ_GHZ: f64 = 1.0;

pub(super) fn tools() -> Vec<EditTool> {
    vec![
        EditTool::new(
            "oems_create_dielectric",
            "Creates or replaces a dielectric. Its loss tangent holds at the frequencies of use.",
            create_dielectric,
        ),
        EditTool::new(
            "oems_create_fr4_material",
            "Creates or replaces FR-4.",
            create_fr4,
        ),
        EditTool::new(
            "oems_create_metal",
            "Creates or replaces a perfect conductor or, given `sigma` and `thickness_um`, a lossy \
             sheet for flat primitives.",
            create_metal,
        ),
        EditTool::new(
            "oems_delete_material",
            "Deletes a material that no primitive uses.",
            |model, Named { name }| {
                model.delete_material(&name)?;
                Ok(format!("deleted material `{name}`"))
            },
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct CreateDielectric {
    /// Letters, digits and underscores.
    name: String,
    /// The relative permittivity, 1 or more.
    eps_r: Expression,
    /// The loss tangent (default 0).
    tan_d: Option<Expression>,
    /// The design frequency, which can save a solve.
    tan_d_freq_ghz: Option<f64>,
}

fn create_dielectric(model: &mut Model, arguments: CreateDielectric) -> Result<String> {
    let material = MaterialDefinition::Dielectric {
        eps_r: arguments.eps_r,
        tan_d: arguments.tan_d.unwrap_or(0.0.into()),
        tan_d_freq_ghz: arguments.tan_d_freq_ghz.unwrap_or(DEFAULT_TAN_D_FREQ_GHZ),
    };
    save_material(model, &arguments.name, material)
}

#[derive(Deserialize, JsonSchema)]
struct CreateFr4 {
    /// Default `FR4`.
    name: Option<String>,
    /// The relative permittivity (default 4.3).
    eps_r: Option<Expression>,
    /// The loss tangent (default 0.025).
    tan_d: Option<Expression>,
    /// The design frequency, which can save a solve.
    tan_d_freq_ghz: Option<f64>,
}

fn create_fr4(model: &mut Model, arguments: CreateFr4) -> Result<String> {
    let material = MaterialDefinition::Dielectric {
        eps_r: arguments.eps_r.unwrap_or(Laminate::FR4.eps_r.into()),
        tan_d: arguments.tan_d.unwrap_or(Laminate::FR4.tan_d.into()),
        tan_d_freq_ghz: arguments
            .tan_d_freq_ghz
            .unwrap_or(Laminate::FR4.tan_d_freq_ghz),
    };
    save_material(model, arguments.name.as_deref().unwrap_or("FR4"), material)
}

#[derive(Deserialize, JsonSchema)]
struct CreateMetal {
    /// Default `pec`.
    name: Option<String>,
    /// In S/m, such as 5.8e7 for copper.
    #[serde(default)]
    sigma: f64,
    /// In micrometres, such as 35.
    #[serde(default)]
    thickness_um: f64,
}

fn create_metal(model: &mut Model, arguments: CreateMetal) -> Result<String> {
    let material = MaterialDefinition::conductor(arguments.sigma, arguments.thickness_um)?;
    save_material(model, arguments.name.as_deref().unwrap_or("pec"), material)
}

fn save_material(model: &mut Model, name: &str, material: MaterialDefinition) -> Result<String> {
    let message = format!("material `{name}` is {}", json!(material));
    model.set_material(name, material)?;
    Ok(message)
}
