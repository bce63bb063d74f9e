//! The bodies that are finer than the graded mesh, and get a model in place of cells of their own.

use std::collections::HashSet;

use simgate_verifier::Finding;

use super::graded::{foil_thickness, simplify};
use crate::check::Check;
use crate::geometry::{Axis, Bounds};
use crate::metal::Via;
use crate::scene::{Material, Mesher, Primitive, Scene};
use crate::shape::Shape;

/// The relative errors that an error bar allows for: of a via's radius, and of a film's effect.
const VIA_RADIUS_ERROR: f64 = 0.1;
const FILM_ERROR: f64 = 0.15;

/// The vias and the films of a simplified scene.
pub(super) struct SubCell {
    pub(super) vias: Vec<Via>,
    pub(super) films: Vec<Film>,
    bodies: HashSet<usize>,
}

/// A dielectric layer as thin as a foil, such as solder mask.
#[derive(Clone, Copy, Debug)]
pub(super) struct Film {
    /// The position of the layer among the scene's primitives.
    pub(super) body: usize,
    pub(super) normal: Axis,
    pub(super) bounds: Bounds,
}

impl SubCell {
    pub(super) fn of(scene: &Scene) -> Self {
        let vias = Via::all_in(scene);
        let thickest = foil_thickness(scene);
        let films: Vec<Film> = (0..scene.primitives.len())
            .filter_map(|body| Film::of(scene, body, thickest))
            .collect();
        let bodies = (vias.iter().map(|via| via.body)).chain(films.iter().map(|film| film.body));
        Self {
            bodies: bodies.collect(),
            vias,
            films,
        }
    }

    /// The bodies that the mesh resolves.
    pub(super) fn resolved<'a>(&self, scene: &'a Scene) -> impl Iterator<Item = &'a Primitive> {
        let indexed = scene.primitives.iter().enumerate();
        indexed.filter_map(|(index, body)| (!self.bodies.contains(&index)).then_some(body))
    }

    /// The resolved bodies and the films, which may cut metal like any dielectric.
    pub(super) fn without_vias<'a>(&self, scene: &'a Scene) -> impl Iterator<Item = &'a Primitive> {
        let films = self.films.iter().map(|film| &scene.primitives[film.body]);
        self.resolved(scene).chain(films)
    }

    /// A note on what is modelled, if anything is.
    pub(super) fn note(&self, scene: &Scene) -> Option<Finding> {
        let describe = |kind: &str, bodies: Vec<usize>| {
            let first = &scene.primitives[*bodies.first()?].name;
            Some(match bodies.len() {
                1 => format!("the {kind} `{first}`"),
                count => format!("{count} {kind}s such as `{first}`"),
            })
        };
        let parts = [
            describe("via", self.vias.iter().map(|via| via.body).collect()),
            describe(
                "thin layer",
                self.films.iter().map(|film| film.body).collect(),
            ),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        let detail = format!(
            "a model finer than the mesh stands for {}",
            parts.join(" and ")
        );
        (!parts.is_empty()).then(|| Finding::info(Check::SubCellModels, detail))
    }
}

impl Film {
    /// The body as a film. One that parts two conductors or holds a port's gap is a substrate,
    /// however thin.
    fn of(scene: &Scene, body: usize, thickest: f64) -> Option<Self> {
        let layer = &scene.primitives[body];
        let bounds = layer.shape.bounds();
        let size = bounds.size();
        let is_normal = |&axis: &Axis| {
            (f64::MIN_POSITIVE..thickest).contains(&size[axis])
                && axis
                    .across()
                    .iter()
                    .all(|&side| size[side] > 2.0 * size[axis])
        };
        let normal = Axis::ALL.into_iter().find(is_normal)?;
        if layer.material.conducts() || !scene.fills_space(layer) {
            return None;
        }
        let has_metal_on = |face: f64| {
            let mut conductors = scene.conductors().map(|body| body.shape.bounds());
            conductors.any(|metal| metal.touches(&bounds) && metal.span(normal).contains(&face))
        };
        let holds_port = scene
            .ports
            .iter()
            .any(|port| port.voltage_axis() == normal && bounds.encloses(port.bounds()));
        let is_resolved = (scene.refined_regions.iter()).any(|region| {
            region.bounds().touches(&bounds) && region.cell_mm[normal] <= size[normal]
        });
        let is_substrate = bounds.span(normal).into_iter().all(has_metal_on) || holds_port;
        (!is_substrate && !is_resolved).then_some(Self {
            body,
            normal,
            bounds,
        })
    }

    pub(super) fn thickness(&self) -> f64 {
        self.bounds.size()[self.normal]
    }
}

/// The scene with each via and film changed by the error of its model, or `None` if it has neither.
///
/// A finer mesh need not show that error. Both changes lower a resonance, so they do not cancel.
pub fn with_sub_cell_errors(scene: &Scene) -> Option<Scene> {
    if scene.method.parts().mesher != Mesher::Graded {
        return None;
    }
    let SubCell { vias, films, .. } = SubCell::of(&simplify(scene).scene);
    let mut changed = scene.clone();
    for via in &vias {
        if let Shape::Cylinder(cylinder) = &mut changed.primitives[via.body].shape {
            cylinder.radius *= 1.0 - VIA_RADIUS_ERROR;
        }
    }
    for film in &films {
        if let Material::Dielectric { eps_r, .. } = &mut changed.primitives[film.body].material {
            *eps_r *= 1.0 + FILM_ERROR;
        }
    }
    (!vias.is_empty() || !films.is_empty()).then_some(changed)
}
