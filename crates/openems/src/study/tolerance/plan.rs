//! The designs that a tolerance study solves.
//!
//! Every change of a design also changes its mesh, which moves a resonance by up to about 0.1 %. So
//! a variable is changed by enough to stand out from that, however small its spread is.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use simgate_antenna::goals::Specification;
use simgate_antenna::model::Model;
use simgate_antenna::scene::{Port, Scene};

use crate::study::step::Step;

/// A step is at least this many standard deviations, which covers 95 % of the designs.
const DEVIATIONS_PER_STEP: f64 = 2.0;
/// A step is at least this share of a dimension, or of a material's property.
const MIN_DIMENSION_SHARE: f64 = 0.02;
const MIN_PROPERTY_SHARE: f64 = 0.04;
/// A small dimension gets a larger share, up to the second, to move a body by a fifth of an edge
/// cell. That distance is the first, in shortest wavelengths.
const MIN_MOVEMENT_WAVELENGTHS: f64 = 1.0 / 400.0;
const MAX_DIMENSION_SHARE: f64 = 0.1;
/// The distance of the last design from the nominal one, in steps.
const CHECK_DISTANCE: f64 = 0.7;

pub(super) struct Plan {
    pub(super) variables: Vec<Variable>,
}

pub(super) struct Variable {
    pub(super) name: String,
    pub(super) deviation: f64,
    /// How far the variable is raised and lowered.
    pub(super) step: f64,
}

impl Plan {
    pub(super) fn new(model: &Model, spreads: &IndexMap<String, f64>) -> Result<Self> {
        let variable = |(name, &deviation): (&String, &f64)| {
            Ok(Variable {
                step: step_of(model, name, deviation)
                    .with_context(|| format!("cannot vary `{name:.80}`"))?,
                name: name.clone(),
                deviation,
            })
        };
        Ok(Self {
            variables: spreads.iter().map(variable).collect::<Result<_>>()?,
        })
    }

    /// Each design's offsets, in steps: the nominal one, then each variable raised and lowered, and
    /// last the one that tests the prediction.
    pub(super) fn designs(&self) -> Vec<Vec<f64>> {
        let count = self.variables.len();
        let mut designs = vec![vec![0.0; count]];
        for variable in 0..count {
            for offset in [1.0, -1.0] {
                let mut design = vec![0.0; count];
                design[variable] = offset;
                designs.push(design);
            }
        }
        designs.push(vec![self.check_offset(); count]);
        designs
    }

    /// How far the last design raises each variable, in steps.
    pub(super) fn check_offset(&self) -> f64 {
        CHECK_DISTANCE / (self.variables.len() as f64).sqrt()
    }

    pub(super) fn steps(&self, model: &Model, specification: &Specification) -> Result<Vec<Step>> {
        let mut nominal = model.clone();
        specification.set_wide_far_fields(nominal.far_field_mut());
        let step = |(design, number): (&Vec<f64>, usize)| {
            let description = self.describe(design);
            Ok(Step {
                model: (nominal.varied(&self.offsets(design)))
                    .with_context(|| format!("the study cannot solve {description}"))?,
                all_ports: specification.needs_all_ports(),
                tag: format!("tolerance_{number}"),
                label: format!("{description}: "),
            })
        };
        self.designs().iter().zip(1..).map(step).collect()
    }

    /// Such as "the model with L +0.56".
    pub(super) fn describe(&self, design: &[f64]) -> String {
        let change = |(name, offset): (&str, f64)| format!("{name} {offset:+.4}");
        let changes: Vec<_> = self.offsets(design).into_iter().map(change).collect();
        if changes.is_empty() {
            return "the model as it is".to_owned();
        }
        format!("the model with {}", changes.join(", "))
    }

    fn offsets(&self, design: &[f64]) -> Vec<(&str, f64)> {
        (self.variables.iter().zip(design))
            .filter(|(_, steps)| **steps != 0.0)
            .map(|(variable, steps)| (variable.name.as_str(), steps * variable.step))
            .collect()
    }
}

fn step_of(model: &Model, name: &str, deviation: f64) -> Result<f64> {
    let size = model.variable(name)?.abs();
    ensure!(
        deviation > 0.0,
        "its spread must be a positive standard deviation: {deviation:?}"
    );
    let covering = DEVIATIONS_PER_STEP * deviation;
    let scene = model.scene()?;
    let movement = movement(&scene, &model.varied(&[(name, covering)])?.scene()?);
    if movement == 0.0 {
        return Ok(covering.max(MIN_PROPERTY_SHARE * size));
    }
    let wanted_mm = MIN_MOVEMENT_WAVELENGTHS * scene.band.shortest_wavelength();
    let mut moving = covering * wanted_mm / movement;
    if size > 0.0 {
        moving = moving.clamp(MIN_DIMENSION_SHARE * size, MAX_DIMENSION_SHARE * size);
    }
    Ok(covering.max(moving))
}

/// The farthest that a face of the box around any body or port has moved, in millimetres.
fn movement(before: &Scene, after: &Scene) -> f64 {
    let coordinates = |scene: &Scene| -> Vec<f64> {
        let bodies = scene.primitives.iter().map(|body| body.shape.bounds());
        let ports = scene.with_elements_as_ports().ports;
        let boxes = bodies.chain(ports.iter().map(Port::bounds));
        boxes.flat_map(|it| [it.min, it.max]).flatten().collect()
    };
    let pairs = coordinates(before).into_iter().zip(coordinates(after));
    pairs
        .map(|(old, new)| (new - old).abs())
        .fold(0.0, f64::max)
}
