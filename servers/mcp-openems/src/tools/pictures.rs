//! Drawing a design or its results.

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use simgate_gate::Effect;
use simgate_harness::{Call, Picture, Tool};
use simgate_openems::design;
use simgate_openems::store::{ResultFolder, SweepResults};
use simgate_openems::views::{self, Cut, FarFieldPlot, Plot};

use super::both_modes;
use crate::OpenEms;

pub(super) fn tool() -> Tool<OpenEms> {
    Tool::picture(
        "oems_show",
        "Draws the geometry with its mesh, or a result, as a PNG.",
        both_modes(Effect::Updates),
        show,
    )
}

#[derive(Deserialize, JsonSchema)]
struct Show {
    /// What to draw (default `geometry`).
    view: Option<View>,
    /// For `sweep`: the parameter that was swept.
    name: Option<String>,
    /// For a field: a frequency in GHz. `pattern` with no cut draws the nearest computed.
    freq_ghz: Option<f64>,
    /// For `pattern` and `axial_ratio`: the cut at this phi, in degrees.
    phi_deg: Option<f64>,
    /// Or the cut at this theta.
    theta_deg: Option<f64>,
    /// The tag of a sweep's point, or `steered` (default: the plain run).
    #[serde(default)]
    tag: String,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum View {
    /// the structure from three sides, with its mesh.
    Geometry,
    /// the whole domain, with its mesh.
    Mesh,
    S11,
    Impedance,
    Smith,
    /// two cuts of the directivity, or one chosen cut with its polarisations.
    Pattern,
    #[serde(rename = "pattern_3d")]
    Pattern3d,
    AxialRatio,
    /// gain and efficiency over the evaluated frequencies.
    Gain,
    /// the current on the metal, after `oems_near_field`.
    Current,
    Sweep,
    Optimization,
    /// the latest comparison with a measurement.
    Measurement,
    Matching,
}

impl Show {
    fn cut(&self) -> Result<Option<Cut>> {
        Ok(match (self.phi_deg, self.theta_deg) {
            (None, None) => None,
            (Some(phi_deg), None) if phi_deg.abs() <= 360.0 => Some(Cut::Phi(phi_deg)),
            (None, Some(theta_deg)) if (0.0..=180.0).contains(&theta_deg) => {
                Some(Cut::Theta(theta_deg))
            }
            _ => {
                bail!("a cut has either `phi_deg`, from -360 to 360, or `theta_deg`, from 0 to 180")
            }
        })
    }
}

fn show(server: &OpenEms, _: &Call<'_>, arguments: Show) -> Result<Picture> {
    let cut = arguments.cut()?;
    let project = server.find_project(arguments.project)?;
    let results = ResultFolder::of(&project, &arguments.tag)?;
    let frequency_ghz = arguments.freq_ghz;
    let design = |whole_domain| {
        let picture = views::draw_geometry(&project, &design::meshed(&project)?, whole_domain)?;
        anyhow::Ok((picture, Vec::new()))
    };
    let plot = |plot| anyhow::Ok((views::draw_plot(&results, plot)?, results.design_warnings()));
    let far_field = |plot| {
        let (picture, problems) = views::draw_far_field(&results, plot, frequency_ghz)?;
        anyhow::Ok((picture, [results.design_warnings(), problems].concat()))
    };
    let (drawn, checks) = match arguments.view.unwrap_or(View::Geometry) {
        View::Geometry => design(false)?,
        View::Mesh => design(true)?,
        View::S11 => plot(Plot::Reflection)?,
        View::Impedance => plot(Plot::Impedance)?,
        View::Smith => plot(Plot::Smith)?,
        View::Pattern => match cut {
            Some(cut) => far_field(FarFieldPlot::Gain(cut))?,
            None => plot(Plot::Pattern { frequency_ghz })?,
        },
        View::Pattern3d => far_field(FarFieldPlot::Solid)?,
        View::AxialRatio => far_field(FarFieldPlot::AxialRatio(cut))?,
        View::Gain => plot(Plot::Band)?,
        View::Current => (
            views::current_picture(&results, frequency_ghz)?,
            results.design_warnings(),
        ),
        View::Sweep => {
            let parameter = arguments
                .name
                .context("pass `name`, the parameter that was swept")?;
            let checks = SweepResults::read(&project, &parameter)?.design_warnings(&project);
            (views::draw_sweep(&project, &parameter)?, checks)
        }
        View::Matching => (views::matching_picture(&project)?, Vec::new()),
        View::Optimization => (views::optimization_picture(&project)?, Vec::new()),
        View::Measurement => (
            views::measurement_picture(&results)?,
            results.design_warnings(),
        ),
    };
    let mut details =
        json!({ "project": project.name(), "file": drawn.file.absolute().display().to_string() });
    if !checks.is_empty() {
        details["checks"] = json!(checks);
    }
    Ok(Picture {
        png: drawn.png,
        details,
    })
}
