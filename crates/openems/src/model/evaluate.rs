//! Turns a model into a scene, and finds every value that no simulation could use.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, anyhow, ensure};

use super::{
    Expression, MaterialDefinition, Model, PortDefinition, PrimitiveDefinition, ShapeDefinition,
};
use crate::scene::{Band, Bounds, Material, Point, Port, Primitive, Scene, Shape};

const MAX_PARAMETERS: usize = 1000;
const MAX_MATERIALS: usize = 1000;
const MAX_PRIMITIVES: usize = 5000;
const MAX_POLYGON_POINTS: usize = 5000;
const MAX_PORTS: usize = 32;
pub(crate) const MAX_FAR_FIELD_FREQUENCIES: usize = 32;
/// One kilometre.
const MAX_LENGTH_MM: f64 = 1e6;
/// From 100 kHz to 10 THz, which also catches a frequency given in hertz.
const FREQUENCY_GHZ: RangeInclusive<f64> = 1e-4..=1e4;

/// One part of a model that cannot be simulated.
#[derive(Debug)]
pub(crate) struct Fault {
    /// Such as "primitive `patch`".
    pub(crate) subject: String,
    pub(crate) cause: anyhow::Error,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {:#}", self.subject, self.cause)
    }
}

impl Model {
    /// The scene, or the first reason why there is none.
    pub(crate) fn scene(&self) -> Result<Scene> {
        let (primitives, mut ports, faults) = self.evaluate();
        if let Some(fault) = faults.first() {
            return Err(anyhow!("{fault}"));
        }
        ports.sort_by_key(|port| port.number);
        Ok(Scene {
            band: self.frequency.context("the model has no frequency band")?,
            method: self.method(),
            boundaries: self.boundaries,
            air_margin_mm: self.air_margin_mm.filter(|margin| *margin > 0.0),
            fdtd: self.fdtd,
            mesh: self.mesh,
            far_field: self.nf2ff.clone(),
            primitives,
            ports,
        })
    }

    /// What is wrong. What is merely missing, such as the band of a new model, is no fault.
    pub(crate) fn faults(&self) -> Vec<Fault> {
        self.evaluate().2
    }

    fn evaluate(&self) -> (Vec<Primitive>, Vec<Port>, Vec<Fault>) {
        let mut faults = Vec::new();
        let mut fault = |subject: String, cause| faults.push(Fault { subject, cause });
        for (subject, outcome) in [
            ("model", self.check_counts()),
            ("band", self.frequency.map_or(Ok(()), check_band)),
            ("air margin", self.check_margin()),
            ("FDTD settings", self.check_fdtd()),
            ("mesh settings", self.check_mesh()),
            ("far-field settings", self.check_far_field()),
        ] {
            if let Err(cause) = outcome {
                fault(subject.to_owned(), cause);
            }
        }
        for (name, definition) in &self.materials {
            if let Err(cause) = self.material(definition) {
                fault(format!("material `{name}`"), cause);
            }
        }
        let (mut primitives, mut names) = (Vec::new(), HashSet::new());
        for definition in self.primitives.iter().take(MAX_PRIMITIVES) {
            let subject = || format!("primitive `{}`", definition.name);
            match self.primitive(definition) {
                _ if !names.insert(&definition.name) => {
                    fault(subject(), anyhow!("it occurs twice"))
                }
                Ok(primitive) => primitives.push(primitive),
                Err(cause) => fault(subject(), cause),
            }
        }
        let (mut ports, mut numbers) = (Vec::new(), HashSet::new());
        for definition in self.ports.iter().take(MAX_PORTS) {
            let subject = || format!("port {}", definition.number);
            match self.port(definition) {
                _ if !numbers.insert(definition.number) => {
                    fault(subject(), anyhow!("it occurs twice"));
                }
                Ok(port) => ports.push(port),
                Err(cause) => fault(subject(), cause),
            }
        }
        (primitives, ports, faults)
    }

    fn check_counts(&self) -> Result<()> {
        for (what, count, limit) in [
            ("parameters", self.parameters.len(), MAX_PARAMETERS),
            ("materials", self.materials.len(), MAX_MATERIALS),
            ("primitives", self.primitives.len(), MAX_PRIMITIVES),
            ("ports", self.ports.len(), MAX_PORTS),
        ] {
            ensure!(
                count <= limit,
                "it may have {limit} {what} at most: {count}"
            );
        }
        Ok(())
    }

    fn check_margin(&self) -> Result<()> {
        within(
            "margin_mm",
            self.air_margin_mm.unwrap_or(0.0),
            0.0..=MAX_LENGTH_MM,
        )
        .map(drop)
    }

    fn check_fdtd(&self) -> Result<()> {
        within("max_timesteps", self.fdtd.max_timesteps.into(), 1e3..=1e8)?;
        let decibels = self.fdtd.end_criteria_db;
        ensure!(
            (-300.0..0.0).contains(&decibels),
            "`end_criteria_db` must be negative, and -300 or more: {decibels}"
        );
        Ok(())
    }

    fn check_mesh(&self) -> Result<()> {
        within("divisor", self.mesh.divisor, 5.0..=1e4)?;
        within(
            "thin_layer_cells",
            self.mesh.thin_layer_cells.into(),
            1.0..=1e3,
        )?;
        let ratio = self.mesh.smooth_ratio;
        ensure!(
            ratio > 1.0 && ratio <= 2.0,
            "`smooth_ratio` must be above 1 and at most 2: {ratio}"
        );
        Ok(())
    }

    fn check_far_field(&self) -> Result<()> {
        within("theta_step_deg", self.nf2ff.theta_step_deg, 0.1..=90.0)?;
        ensure!(
            self.nf2ff.freqs_ghz.len() <= MAX_FAR_FIELD_FREQUENCIES,
            "`freqs_ghz` may list {MAX_FAR_FIELD_FREQUENCIES} frequencies at most"
        );
        self.nf2ff
            .freqs_ghz
            .iter()
            .try_for_each(|f| frequency("freqs_ghz", *f).map(drop))
    }

    fn material(&self, definition: &MaterialDefinition) -> Result<Material> {
        Ok(match definition {
            MaterialDefinition::Metal => Material::Metal,
            MaterialDefinition::ConductingSheet {
                sigma,
                thickness_um,
            } => Material::ConductingSheet {
                sigma: within("sigma", *sigma, 1e-3..=1e12)?,
                thickness_um: within("thickness_um", *thickness_um, 1e-4..=1e5)?,
            },
            MaterialDefinition::Dielectric {
                eps_r,
                tan_d,
                tan_d_freq_ghz,
            } => Material::Dielectric {
                eps_r: within("eps_r", eps_r.evaluate(&self.parameters)?, 1.0..=1e4)?,
                tan_d: within("tan_d", tan_d.evaluate(&self.parameters)?, 0.0..=1e3)?,
                tan_d_freq_ghz: frequency("tan_d_freq_ghz", *tan_d_freq_ghz)?,
            },
        })
    }

    fn primitive(&self, definition: &PrimitiveDefinition) -> Result<Primitive> {
        let material = self.materials.get(&definition.material).with_context(|| {
            format!(
                "there is no material `{:.80}`; create it first",
                definition.material
            )
        })?;
        let material = self.material(material).context("its material is faulty")?;
        Ok(Primitive {
            name: definition.name.clone(),
            material,
            priority: definition.priority.unwrap_or(material.default_priority()),
            shape: self.shape(&definition.shape)?,
        })
    }

    fn shape(&self, definition: &ShapeDefinition) -> Result<Shape> {
        let ends = |start, stop| -> Result<(Point, Point)> {
            let (start, stop) = (self.point(start)?, self.point(stop)?);
            ensure!(
                start != stop,
                "`start` and `stop` are the same point, so it has no size"
            );
            Ok((start, stop))
        };
        Ok(match definition {
            ShapeDefinition::Box { start, stop } => {
                let (start, stop) = ends(start, stop)?;
                Shape::Box(Bounds::between(start, stop))
            }
            ShapeDefinition::Cylinder {
                start,
                stop,
                radius,
            } => {
                let ((start, stop), radius) = (ends(start, stop)?, self.length(radius)?);
                ensure!(
                    radius > 0.0,
                    "`radius` must be positive (a thin wire is a box): {radius}"
                );
                Shape::Cylinder {
                    start,
                    stop,
                    radius,
                }
            }
            ShapeDefinition::Polygon {
                normal,
                points,
                elevation,
                length,
            } => {
                ensure!(
                    (3..=MAX_POLYGON_POINTS).contains(&points.len()),
                    "a polygon needs 3 to {MAX_POLYGON_POINTS} points: {}",
                    points.len()
                );
                let points = points
                    .iter()
                    .map(|[u, v]| Ok([self.length(u)?, self.length(v)?]))
                    .collect::<Result<Vec<_>>>()?;
                ensure!(
                    !is_collinear(&points),
                    "its points lie on one line, so it has no area"
                );
                let (elevation, length) = (self.length(elevation)?, self.length(length)?);
                let elevation = snap(elevation + length.min(0.0));
                Shape::Polygon {
                    normal: *normal,
                    points,
                    elevation,
                    length: length.abs(),
                }
            }
        })
    }

    fn port(&self, definition: &PortDefinition) -> Result<Port> {
        let PortDefinition {
            number,
            resistance,
            direction,
            start,
            stop,
            excite,
        } = definition;
        within("number", (*number).into(), 1.0..=999.0)?;
        let (start, stop) = (self.point(start)?, self.point(stop)?);
        ensure!(
            start[direction.index()] != stop[direction.index()],
            "`start` and `stop` must differ along its direction, {}, since a port spans a gap",
            direction.name()
        );
        let resistance = within(
            "resistance",
            resistance.evaluate(&self.parameters)?,
            1e-3..=1e9,
        )?;
        Ok(Port {
            number: *number,
            resistance,
            direction: *direction,
            start,
            stop,
            excite: *excite,
        })
    }

    fn point(&self, [x, y, z]: &[Expression; 3]) -> Result<Point> {
        Ok([self.length(x)?, self.length(y)?, self.length(z)?])
    }

    fn length(&self, expression: &Expression) -> Result<f64> {
        let value = expression.evaluate(&self.parameters)?;
        ensure!(
            value.abs() <= MAX_LENGTH_MM,
            "a length is in mm and at most 1 km: {value:e}"
        );
        Ok(snap(value))
    }
}

/// Rounds to 1e-9 mm, so that `0.1 + 0.2` and `0.3` are one mesh line. Adding zero removes −0.
fn snap(length_mm: f64) -> f64 {
    (length_mm * 1e9).round() / 1e9 + 0.0
}

fn is_collinear(points: &[[f64; 2]]) -> bool {
    let offsets = || {
        points
            .iter()
            .map(|[u, v]| [u - points[0][0], v - points[0][1]])
    };
    let Some([u, v]) = offsets().find(|offset| *offset != [0.0; 2]) else {
        return true;
    };
    offsets().all(|offset| (u * offset[1] - v * offset[0]).abs() <= 1e-9 * u.hypot(v))
}

fn check_band(Band { fmin_ghz, fmax_ghz }: Band) -> Result<()> {
    ensure!(
        frequency("fmin_ghz", fmin_ghz)? < frequency("fmax_ghz", fmax_ghz)?,
        "`fmin_ghz` must be below `fmax_ghz`: {fmin_ghz} and {fmax_ghz}"
    );
    Ok(())
}

pub(super) fn frequency(name: &str, value_ghz: f64) -> Result<f64> {
    within(name, value_ghz, FREQUENCY_GHZ)
}

pub(super) fn within(name: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64> {
    let (low, high) = (range.start(), range.end());
    ensure!(
        range.contains(&value),
        "`{name}` must be from {low} to {high}: {value:?}"
    );
    Ok(value)
}
