//! Pictures of a design and of its results.

pub(crate) mod charts;
mod geometry;

use anyhow::{Context, Result};
use simgate_jail::JailedPath;

use crate::results::{Curve, Pattern, Shown};
use crate::workspace::Project;

/// A picture of one run.
#[derive(Clone, Copy, Debug)]
pub enum Plot {
    Reflection,
    Impedance,
    Smith,
    /// At the computed frequency that is nearest to this one, or else to the resonance.
    Pattern {
        frequency_ghz: Option<f64>,
    },
}

/// A picture, and the file that keeps it.
#[derive(Debug)]
pub struct Drawn {
    pub png: Vec<u8>,
    pub file: JailedPath,
}

impl Drawn {
    fn save(folder: &JailedPath, name: &str, png: Vec<u8>) -> Result<Self> {
        let file = folder.child(name)?;
        file.write(&png)?;
        Ok(Self { png, file })
    }
}

impl Project {
    /// The design from three sides, on its mesh.
    pub fn draw_geometry(&self, whole_domain: bool) -> Result<Drawn> {
        let (scene, mesh, _) = self.meshed_scene()?;
        let png = geometry::views(self.name(), &scene, &mesh, whole_domain).png()?;
        Drawn::save(
            self.folder(),
            if whole_domain {
                "mesh.png"
            } else {
                "geometry.png"
            },
            png,
        )
    }

    pub fn draw_sweep(&self, parameter: &str) -> Result<Drawn> {
        let sweep = self.sweep_results(parameter)?;
        let curve = |tag: &str| Curve::read(&self.results(tag).ok()?).ok();
        let curves = sweep
            .rows
            .iter()
            .filter_map(|row| Some((row.value, curve(&row.tag)?)));
        let is_length = self
            .model()
            .is_ok_and(|mut model| model.is_length(parameter));
        let png = charts::sweep(parameter, is_length, &sweep, &curves.collect::<Vec<_>>()).png()?;
        Drawn::save(&self.results("")?, &format!("sweep_{parameter}.png"), png)
    }
}

impl Shown<'_> {
    pub fn draw(&self, plot: Plot) -> Result<Drawn> {
        let figures = self
            .sound_summary()?
            .figures
            .context("the run has no figures")?;
        let (name, curve) = (self.project.name(), Curve::read(&self.folder)?);
        let (file, png) = match plot {
            Plot::Reflection => {
                let others = self.s_parameters()?;
                (
                    "s11.png".to_owned(),
                    charts::reflection(name, &curve, &figures, others.as_ref())?.png()?,
                )
            }
            Plot::Impedance => (
                "zin.png".to_owned(),
                charts::impedance(name, &curve, &figures).png()?,
            ),
            Plot::Smith => (
                "smith.png".to_owned(),
                charts::smith(name, &curve, &figures).png()?,
            ),
            Plot::Pattern { frequency_ghz } => {
                let wanted = frequency_ghz.unwrap_or(figures.resonance.f_res_ghz);
                let distance = |it: &Pattern| {
                    it.label
                        .parse()
                        .map_or(f64::MAX, |f: f64| (f - wanted).abs())
                };
                let patterns = Pattern::read_all(&self.folder)?.into_iter();
                let pattern = patterns.min_by(|a, b| distance(a).total_cmp(&distance(b)));
                let pattern =
                    pattern.context("the run has no far field; turn it on and run again")?;
                (
                    format!("pattern_{}GHz.png", pattern.label),
                    charts::pattern(name, &pattern).png()?,
                )
            }
        };
        Drawn::save(&self.folder, &file, png)
    }

    /// The picture of the latest comparison with a measurement.
    pub fn measurement_picture(&self) -> Result<Drawn> {
        let file = self.folder.child("measurement.png")?;
        anyhow::ensure!(
            file.is_file(),
            "this run has no comparison; call `oems_compare_measurement` first"
        );
        Ok(Drawn {
            png: file.read(16 << 20)?,
            file,
        })
    }
}
