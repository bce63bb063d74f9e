//! The model as a search solves it: with its own settings, and with rough ones that cost less.

use simgate_antenna::goals::{Fidelity, Specification};
use simgate_antenna::mesh::Mesh;
use simgate_antenna::model::Model;
use simgate_antenna::review::Review;
use simgate_antenna::scene::{Boundary, Method};

use crate::engine;

/// A rough mesh has this share of the model's cells along each axis.
const ROUGH_SHARE: f64 = 0.6;
/// With fewer cells in a wavelength, or across a board, a response is too unlike the real one.
const MIN_DIVISOR: f64 = 10.0;
const MIN_THIN_LAYER_CELLS: u32 = 2;
/// Rough settings that cost more than this share of the model's own are not worth their error.
const MAX_COST_SHARE: f64 = 0.7;

pub(super) struct Variants {
    rough: Model,
    /// The model as it would be saved, whose far field has the goals' frequencies.
    full: Model,
}

impl Variants {
    /// The choice depends only on the arguments, so every round of a search makes the same.
    pub(super) fn new(model: &Model, specification: &Specification, varied: &[String]) -> Self {
        // Where only the values of elements vary, one solve on the model's own mesh serves for all.
        let needs_solves = !(varied.iter()).all(|name| model.sets_only_element_values(name));
        let mut rough =
            (needs_solves.then(|| cheaper(model)).flatten()).unwrap_or_else(|| model.clone());
        specification.set_wide_far_fields(rough.far_field_mut());
        let mut full = model.clone();
        specification.add_far_fields(full.far_field_mut());
        Self { rough, full }
    }

    pub(super) fn model(&self, fidelity: Fidelity) -> &Model {
        match fidelity {
            Fidelity::Rough => &self.rough,
            Fidelity::Earlier | Fidelity::Full => &self.full,
        }
    }
}

/// The model on a coarser mesh of the `fast` method, with MUR faces if they cost less than a PML.
/// `None` if that fails the review or saves too little.
fn cheaper(model: &Model) -> Option<Model> {
    let own_mesh = mesh_of(model)?;
    let mut coarse = model.clone();
    coarse.set_method(Method::Fast);
    let settings = coarse.mesh_mut();
    settings.divisor = (ROUGH_SHARE * settings.divisor)
        .max(MIN_DIVISOR)
        .min(settings.divisor);
    let layer_cells = (ROUGH_SHARE * f64::from(settings.thin_layer_cells)) as u32;
    settings.thin_layer_cells = layer_cells
        .max(MIN_THIN_LAYER_CELLS)
        .min(settings.thin_layer_cells);

    let mut with_mur = coarse.clone();
    let faces = (own_mesh.boundaries).map(|face| if face.absorbs() { Boundary::Mur } else { face });
    with_mur.set_boundaries(Some(faces), model.walls_mm().clone());
    // A margin that was set for a PML is too small for MUR faces.
    with_mur.set_air_margin(0.0);

    let candidates = [coarse, with_mur].into_iter();
    let (least_cost, cheapest) = candidates
        .filter_map(|candidate| Some((cost(&mesh_of(&candidate)?), candidate)))
        .min_by(|(a, _), (b, _)| a.total_cmp(b))?;
    // The other method also steps for several times as long, which its mesh does not show.
    let is_worthwhile =
        model.method() != Method::Fast || least_cost <= MAX_COST_SHARE * cost(&own_mesh);
    is_worthwhile.then_some(cheapest)
}

fn mesh_of(model: &Model) -> Option<Mesh> {
    let review = Review::of_model(model);
    review.failure().is_none().then_some(review.mesh)?
}

/// The work for one second of the fields' time.
fn cost(mesh: &Mesh) -> f64 {
    let size = mesh.info();
    engine::step_cost(&size) as f64 / size.dt_courant_s
}
