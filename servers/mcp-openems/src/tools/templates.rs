//! The patch calculator, and templates that build a whole antenna in one call.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_antenna::model::{
    Hand, Laminate, LineDesign, LineRequest, LineSection, PatchDesign, Substrate, Template,
};
use simgate_antenna::review::check_frequency;
use simgate_antenna::scene::Band;
use simgate_gate::Effect;
use simgate_harness::{Call, Tool};
use simgate_verifier::Finding;

use super::full_mode_only;
use crate::OpenEms;

const DEFAULT_Z0_OHM: f64 = 50.0;
const DEFAULT_YAGI_ELEMENTS: u32 = 3;
const DEFAULT_ARRAY_ELEMENTS: u32 = 2;

pub(super) fn tools() -> Vec<Tool<OpenEms>> {
    vec![
        Tool::new(
            "oems_patch_calculator",
            "Gives the textbook dimensions and feed point of a rectangular patch, which usually \
             resonates a few per cent low. With `line`, gives that line's width instead.",
            full_mode_only(Effect::Reads),
            calculate_patch,
        ),
        Tool::new(
            "oems_create_microstrip_patch_template",
            "Replaces the geometry, ports and band with a parametric probe-fed patch, \
             ready to run or to tune by `L` and `feed`.",
            full_mode_only(Effect::Replaces),
            create_patch,
        ),
        Tool::new(
            "oems_create_antenna_template",
            "Replaces the geometry, ports and band with a parametric antenna near \
             resonance, ready to run or to tune.",
            full_mode_only(Effect::Replaces),
            create_antenna,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct CalculatePatch {
    /// The frequency in GHz.
    freq_ghz: f64,
    /// The substrate's permittivity (default 4.3).
    eps_r: Option<f64>,
    /// The substrate's thickness in mm (default 1.6).
    h_mm: Option<f64>,
    /// The target impedance in ohms (default 50).
    z0_ohm: Option<f64>,
    /// For `coaxial`, `h_mm` is the dielectric's diameter.
    line: Option<LineSection>,
    /// A coplanar line's slots.
    gap_mm: Option<f64>,
}

/// A patch, or else a line.
#[derive(Serialize, JsonSchema)]
struct Calculated {
    #[serde(flatten)]
    patch: Option<PatchDesign>,
    #[serde(flatten)]
    line: Option<LineDesign>,
}

fn calculate_patch(_: &OpenEms, _: &Call<'_>, arguments: CalculatePatch) -> Result<Calculated> {
    let Substrate { eps_r, h_mm, .. } = Substrate::or_fr4(arguments.eps_r, None, arguments.h_mm);
    let z0_ohm = arguments.z0_ohm.unwrap_or(DEFAULT_Z0_OHM);
    let CalculatePatch {
        freq_ghz, gap_mm, ..
    } = arguments;
    let Some(section) = arguments.line else {
        ensure!(gap_mm.is_none(), "`gap_mm` needs a coplanar `line`");
        return Ok(Calculated {
            patch: Some(PatchDesign::new(freq_ghz, eps_r, h_mm, z0_ohm)?),
            line: None,
        });
    };
    let request = LineRequest {
        section,
        freq_ghz,
        eps_r,
        h_mm,
        gap_mm,
        z0_ohm,
    };
    Ok(Calculated {
        patch: None,
        line: Some(request.design()?),
    })
}

#[derive(Deserialize, JsonSchema)]
struct CreatePatch {
    /// The frequency in GHz (default 2.45). The band is 0.6 to 1.4 times it.
    freq_ghz: Option<f64>,
    /// The substrate's permittivity (default 4.3).
    eps_r: Option<f64>,
    /// The substrate's loss tangent (default 0.02).
    tan_d: Option<f64>,
    /// The substrate's thickness in mm (default 1.6).
    h_mm: Option<f64>,
    /// The resonant length, along x, in mm (default 0: calculated).
    #[serde(default, rename = "L_mm")]
    length_mm: f64,
    /// The width, along y, in mm (default 0: calculated).
    #[serde(default, rename = "W_mm")]
    width_mm: f64,
    /// The feed's distance from the centre in mm (default 0: calculated).
    #[serde(default)]
    feed_mm: f64,
    /// Computes the far field (default true).
    with_farfield: Option<bool>,
    /// Default: active.
    project: Option<String>,
}

fn create_patch(server: &OpenEms, _: &Call<'_>, arguments: CreatePatch) -> Result<AppliedTemplate> {
    let CreatePatch {
        length_mm,
        width_mm,
        feed_mm,
        ..
    } = arguments;
    let substrate = Substrate::or_fr4(arguments.eps_r, arguments.tan_d, arguments.h_mm);
    let template = Template::Patch {
        substrate,
        length_mm,
        width_mm,
        feed_mm,
    };
    let freq_ghz = arguments
        .freq_ghz
        .unwrap_or(Laminate::FR4_OF_ARTICLE.tan_d_freq_ghz);
    apply_template(
        server,
        arguments.project,
        template,
        freq_ghz,
        arguments.with_farfield,
    )
}

#[derive(Deserialize, JsonSchema)]
struct CreateAntenna {
    /// The antenna.
    kind: Kind,
    /// The frequency in GHz. The band is 0.6 to 1.4 times it.
    freq_ghz: f64,
    /// A wire's radius in mm (default: a 400th of the wavelength).
    radius_mm: Option<f64>,
    /// Yagi: 3 to 12 (default 3). Array: 2 to 16 (default 2).
    elements: Option<u32>,
    /// The substrate's permittivity (default 4.3).
    eps_r: Option<f64>,
    /// The substrate's loss tangent (default 0.02).
    tan_d: Option<f64>,
    /// The substrate's thickness in mm (default 1.6).
    h_mm: Option<f64>,
    /// Computes the far field (default true).
    with_farfield: Option<bool>,
    /// Default: active.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// half a wavelength along z.
    Dipole,
    /// a quarter of a wavelength over an infinite ground plane.
    Monopole,
    /// printed beside the ground plane at the edge of a board.
    InvertedF,
    /// rectangular and probe-fed.
    Patch,
    /// fed by a microstrip line.
    InsetPatch,
    /// right-hand circular along +z.
    RhcpPatch,
    /// left-hand.
    LhcpPatch,
    /// a row along y, with a port each.
    PatchArray,
    /// beam along +x.
    Yagi,
}

fn create_antenna(
    server: &OpenEms,
    _: &Call<'_>,
    arguments: CreateAntenna,
) -> Result<AppliedTemplate> {
    ensure!(
        arguments.elements.is_none() || matches!(arguments.kind, Kind::Yagi | Kind::PatchArray),
        "only a Yagi and an array have `elements`; leave it out"
    );
    if matches!(arguments.kind, Kind::Dipole | Kind::Monopole | Kind::Yagi) {
        let has_substrate =
            arguments.eps_r.is_some() || arguments.tan_d.is_some() || arguments.h_mm.is_some();
        ensure!(
            !has_substrate,
            "a wire has no substrate; leave out `eps_r`, `tan_d` and `h_mm`"
        );
    } else {
        ensure!(
            arguments.radius_mm.is_none(),
            "a printed antenna has no wire; leave out `radius_mm`"
        );
    }
    let substrate = Substrate::or_fr4(arguments.eps_r, arguments.tan_d, arguments.h_mm);
    let radius_mm = arguments.radius_mm.unwrap_or_default();
    let template = match arguments.kind {
        Kind::Dipole => Template::Dipole { radius_mm },
        Kind::Monopole => Template::Monopole { radius_mm },
        Kind::InvertedF => Template::InvertedF { substrate },
        // A dimension of zero is calculated from the frequency.
        Kind::Patch => Template::Patch {
            substrate,
            length_mm: 0.0,
            width_mm: 0.0,
            feed_mm: 0.0,
        },
        Kind::InsetPatch => Template::InsetPatch { substrate },
        Kind::RhcpPatch => Template::CircularPatch {
            substrate,
            hand: Hand::Right,
        },
        Kind::LhcpPatch => Template::CircularPatch {
            substrate,
            hand: Hand::Left,
        },
        Kind::PatchArray => Template::PatchArray {
            substrate,
            elements: arguments.elements.unwrap_or(DEFAULT_ARRAY_ELEMENTS),
        },
        Kind::Yagi => Template::Yagi {
            radius_mm,
            elements: arguments.elements.unwrap_or(DEFAULT_YAGI_ELEMENTS),
        },
    };
    apply_template(
        server,
        arguments.project,
        template,
        arguments.freq_ghz,
        arguments.with_farfield,
    )
}

#[derive(Serialize, JsonSchema)]
struct AppliedTemplate {
    project: String,
    /// Lengths are in mm.
    parameters: IndexMap<String, f64>,
    frequency: Option<Band>,
    /// What to pass to `oems_tune` or `oems_optimize`.
    tune_with: &'static [&'static str],
    /// The copy of the replaced model, if it had geometry. `oems_model_history` has every version.
    replaced_model: Option<&'static str>,
    /// A note if the frequency seems to be in the wrong unit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Finding>,
}

fn apply_template(
    server: &OpenEms,
    project: Option<String>,
    template: Template,
    freq_ghz: f64,
    with_farfield: Option<bool>,
) -> Result<AppliedTemplate> {
    let project = server.find_project(project)?;
    let (model, replaced_model) =
        project.apply_template(template, freq_ghz, with_farfield.unwrap_or(true))?;
    Ok(AppliedTemplate {
        project: project.name().to_owned(),
        parameters: model.parameters().clone(),
        frequency: model.band(),
        tune_with: template.tuning_parameters(),
        replaced_model,
        checks: Vec::from_iter(model.band().and_then(check_frequency)),
    })
}
