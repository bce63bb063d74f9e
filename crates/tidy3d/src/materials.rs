//! Optical constants by name or from a table, as Tidy3D media.

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simgate_jail::JailedPath;
use simgate_materials::{Band, Constants, Entry, Fit, LIBRARY, Material};
use simgate_text::listed;
use simgate_verifier::{Finding, Verdict};

use crate::model::{Axis, LIGHT_UM_PER_S};
use crate::notes::rounded;

const MAX_TABLE_BYTES: u64 = 8 << 20;
const TABLE_ENDINGS: [&str; 4] = [".csv", ".txt", ".tsv", ".dat"];
/// Without a band, a medium is fitted this share of the wavelength to each side.
const DEFAULT_HALF_BAND: f64 = 0.05;
/// A fit is poor if n or k is off by more than this, plus a share of the largest k.
const FAIR_ERROR: f64 = 1e-3;
const FAIR_SHARE_OF_EXTINCTION: f64 = 0.01;

#[derive(Deserialize, JsonSchema)]
pub struct MaterialRequest {
    /// Si, SiO2, Si3N4, LiNbO3, InP, GaAs, Ge, Al2O3, Al2O3_film, TiO2, TiO2_rutile, AlN, Au, Ag, Al, Cu or water; or a `.csv` or `.txt` table of wavelength, n and k in the workspace.
    name: String,
    /// The vacuum wavelength, in um.
    wavelength_um: f64,
    /// The shortest and longest wavelength that the medium must hold for (default: 5 % to each side).
    band_um: Option<[f64; 2]>,
    /// The optic axis of a uniaxial crystal (default z).
    optic_axis: Option<Axis>,
}

#[derive(Serialize, JsonSchema)]
pub struct MaterialReply {
    name: String,
    wavelength_um: f64,
    /// For a uniaxial crystal, `n`, `k` and `n_group` are the ordinary ones.
    n: f64,
    k: f64,
    n_group: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    n_extraordinary: Option<f64>,
    source: String,
    /// The range of the data.
    range_um: [f64; 2],
    /// The band of the fit.
    band_um: [f64; 2],
    /// A passive Tidy3D medium, to paste into a simulation.
    medium: Value,
    /// The medium's largest differences from the data in the band.
    fit_error: FitError,
    verdict: Verdict,
    checks: Vec<Finding>,
}

#[derive(Serialize, JsonSchema)]
struct FitError {
    n: f64,
    k: f64,
}

/// A medium of a guide or a device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a material's name or a refractive index")]
#[schemars(description = "")]
pub(crate) enum MediumChoice {
    Index(f64),
    Name(String),
}

/// A material with the fit of each of its constants.
struct Fitted {
    material: Material,
    band: Band,
    ordinary: Fit,
    extraordinary: Option<Fit>,
}

pub fn get_material(workspace: &JailedPath, request: &MaterialRequest) -> Result<MaterialReply> {
    let wavelength_um = request.wavelength_um;
    ensure!(
        wavelength_um > 0.0,
        "`wavelength_um` must be above 0, but it is: {wavelength_um}"
    );
    let mut band = request.band_um.unwrap_or([wavelength_um; 2]);
    band.sort_by(f64::total_cmp);
    ensure!(
        band[0] > 0.0 && (band[0]..=band[1]).contains(&wavelength_um),
        "`band_um` must be two wavelengths above 0, with `wavelength_um` between them"
    );
    let margin = if band[0] < band[1] {
        0.0
    } else {
        DEFAULT_HALF_BAND
    };
    let fitted = Fitted::of(find(workspace, &request.name, band)?, band, margin);
    let Material {
        ordinary,
        extraordinary,
        ..
    } = &fitted.material;
    let index = ordinary.index(wavelength_um);
    let checks = vec![fitted.finding()];
    Ok(MaterialReply {
        name: fitted.material.name.clone(),
        wavelength_um,
        n: index.re,
        k: index.im,
        n_group: fitted.group_index(wavelength_um),
        n_extraordinary: extraordinary.as_ref().map(|it| it.index(wavelength_um).re),
        source: fitted.material.source.clone(),
        range_um: ordinary.range(),
        band_um: fitted.band,
        medium: fitted.medium(request.optic_axis.unwrap_or(Axis::Z)),
        fit_error: fitted.error(),
        verdict: Verdict::of(&checks),
        checks,
    })
}

impl MediumChoice {
    /// The Tidy3D medium, which holds over `band` and a little beyond. A fit that is poor adds a
    /// warning to `findings`.
    pub(crate) fn medium(
        &self,
        workspace: &JailedPath,
        band: Band,
        optic_axis: Option<Axis>,
        findings: &mut Vec<Finding>,
    ) -> Result<Value> {
        /// The group index needs the slope at the band's ends.
        const MARGIN: f64 = 0.01;
        let name = match self {
            Self::Index(index) => {
                ensure!(
                    (1.0..=100.0).contains(index),
                    "a refractive index must be from 1 to 100, but it is: {index}"
                );
                return Ok(json!({ "type": "Medium", "permittivity": index * index }));
            }
            Self::Name(name) => name.trim(),
        };
        if let Ok(index) = name.parse() {
            return Self::Index(index).medium(workspace, band, optic_axis, findings);
        }
        if ["air", "vacuum"].contains(&name.to_lowercase().as_str()) {
            return Ok(json!({ "type": "Medium", "name": "air", "permittivity": 1.0 }));
        }
        let fitted = Fitted::of(find(workspace, name, band)?, band, MARGIN);
        findings.extend(Some(fitted.finding()).filter(Finding::is_problem));
        let axis = match optic_axis {
            // Lithium niobate is cut in several ways, which give modes of different indices.
            None if fitted.material.name == "LiNbO3" => {
                bail!("give `optic_axis` for LiNbO3: `y` for an x-cut film, `z` for a z-cut one")
            }
            axis => axis.unwrap_or(Axis::Z),
        };
        Ok(fitted.medium(axis))
    }
}

fn find(workspace: &JailedPath, name: &str, band: Band) -> Result<Material> {
    let name = name.trim();
    if let Some(entry) = Entry::named(name) {
        return entry.over(band);
    }
    ensure!(
        TABLE_ENDINGS
            .iter()
            .any(|ending| name.to_lowercase().ends_with(ending)),
        "there is no material {name:.60?}; give a `.csv` table in the workspace, or one of: {}",
        listed(LIBRARY.iter().map(|it| it.name), LIBRARY.len())
    );
    let file = workspace.join(name)?;
    let text = file.read_text(MAX_TABLE_BYTES)?;
    let ordinary =
        Constants::from_table(&text, band[0]).with_context(|| format!("cannot read `{file}`"))?;
    let [low, high] = ordinary.range().map(rounded);
    ensure!(
        ordinary.covers(band),
        "the wavelength is outside the range of `{file}`, which is {low} to {high} µm; stay within it, or extend the table"
    );
    Ok(Material {
        name: file.name().to_owned(),
        source: format!("the table `{}`", file.relative()),
        ordinary,
        extraordinary: None,
    })
}

impl Fitted {
    /// Fits over `band`, widened by the share `margin` as far as the data reach.
    fn of(material: Material, [shortest, longest]: Band, margin: f64) -> Self {
        let [low, high] = material.ordinary.range();
        let band = [
            (shortest * (1.0 - margin)).max(low).min(shortest),
            (longest * (1.0 + margin)).min(high).max(longest),
        ];
        Self {
            ordinary: Fit::of(&material.ordinary, band),
            extraordinary: material.extraordinary.as_ref().map(|it| Fit::of(it, band)),
            material,
            band,
        }
    }

    fn group_index(&self, wavelength_um: f64) -> f64 {
        const STEP: f64 = 1e-4;
        let index = |factor: f64| self.ordinary.index(factor * wavelength_um).re;
        index(1.0) - (index(1.0 + STEP) - index(1.0 - STEP)) / (2.0 * STEP)
    }

    fn error(&self) -> FitError {
        let largest = |error: fn(&Fit) -> f64| {
            self.extraordinary
                .iter()
                .map(error)
                .fold(error(&self.ordinary), f64::max)
        };
        FitError {
            n: largest(|it| it.index_error),
            k: largest(|it| it.extinction_error),
        }
    }

    fn finding(&self) -> Finding {
        const CHECK: &str = "material_fit";
        let FitError { n, k } = self.error();
        let extinctions = self.band.map(|it| self.material.ordinary.index(it).im);
        let detail = format!(
            "the medium for {} is within {n:.1e} of its n and {k:.1e} of its k, from {} to {} µm",
            self.material.name,
            rounded(self.band[0]),
            rounded(self.band[1])
        );
        if n.max(k) <= FAIR_ERROR + FAIR_SHARE_OF_EXTINCTION * extinctions[0].max(extinctions[1]) {
            Finding::pass(CHECK, detail)
        } else {
            Finding::warn(CHECK, detail).with_fix("ask for a narrower band, or check the data: no few passive oscillators follow them better")
        }
    }

    fn medium(&self, optic_axis: Axis) -> Value {
        let name = &self.material.name;
        let Some(extraordinary) = &self.extraordinary else {
            return self.lorentz(&self.ordinary, name);
        };
        let [xx, yy, zz] = [Axis::X, Axis::Y, Axis::Z].map(|axis| {
            if axis == optic_axis {
                self.lorentz(extraordinary, &format!("{name} (e)"))
            } else {
                self.lorentz(&self.ordinary, &format!("{name} (o)"))
            }
        });
        json!({ "type": "AnisotropicMedium", "name": name, "xx": xx, "yy": yy, "zz": zz })
    }

    fn lorentz(&self, fit: &Fit, name: &str) -> Value {
        /// The range is widened by this share, so that a frequency rounded at its end is inside.
        const SLACK: f64 = 1e-4;
        let range = [
            LIGHT_UM_PER_S / self.band[1] * (1.0 - SLACK),
            LIGHT_UM_PER_S / self.band[0] * (1.0 + SLACK),
        ]
        .map(shortened);
        if fit.oscillators.is_empty() {
            return json!({ "type": "Medium", "name": name, "permittivity": shortened(fit.at_infinity), "frequency_range": range });
        }
        let terms = fit.oscillators.iter().map(|it| {
            [
                it.strength,
                it.resonance * LIGHT_UM_PER_S,
                it.damping * LIGHT_UM_PER_S,
            ]
            .map(shortened)
        });
        json!({ "type": "Lorentz", "name": name, "eps_inf": shortened(fit.at_infinity), "coeffs": Value::from_iter(terms), "frequency_range": range })
    }
}

/// Nine digits are far finer than any fit, and shorter to paste.
pub(crate) fn shortened(value: f64) -> f64 {
    format!("{value:.8e}").parse().unwrap_or(value)
}
