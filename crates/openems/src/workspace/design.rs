//! A project's design, whether its model or its script describes it.

use anyhow::Result;
use indexmap::IndexMap;
use simgate_verifier::Finding;

use super::{Project, SCRIPT_FILE};
use crate::mesh::Mesh;
use crate::model::Model;
use crate::review::Review;
use crate::scene::Scene;
use crate::script;

impl Project {
    /// Whether the script is the design: where there is no model, or where students write it.
    pub fn is_scripted(&self) -> bool {
        self.has_script() && (self.prefers_script || !self.has_model())
    }

    /// The model, or what the script builds in the layout of one.
    pub fn setup(&self) -> Result<Model> {
        if !self.is_scripted() {
            return self.model();
        }
        let mut built = script::inspect(self)??;
        built.scene.boundaries = Some(built.mesh.boundaries);
        let mut model = Model::describing(self.name(), &built.scene, built.parameters);
        model
            .unknown
            .insert("built_by".to_owned(), SCRIPT_FILE.into());
        model
            .unknown
            .insert("left_out".to_owned(), built.omitted.into());
        Ok(model)
    }

    /// The design review of the project as it is now.
    pub fn review(&self) -> Result<Review> {
        if self.is_scripted() {
            let faulty =
                |error| Review::new(vec![script::failure(format_args!("{error:#}"))], None);
            return Ok(script::inspect(self)?.map_or_else(faulty, |built| built.review()));
        }
        let Review {
            mut checks, mesh, ..
        } = Review::of_model(&self.model()?);
        checks.extend(self.unused_script());
        Ok(Review::new(checks, mesh))
    }

    /// The design's geometry, its mesh and its parameters.
    pub(crate) fn meshed_scene(&self) -> Result<(Scene, Mesh, IndexMap<String, f64>)> {
        if self.is_scripted() {
            let built = script::inspect(self)??;
            return Ok((built.scene, built.mesh, built.parameters));
        }
        let model = self.model()?;
        let scene = model.scene()?;
        let mesh = Mesh::of(&scene)?;
        Ok((scene, mesh, model.parameters().clone()))
    }

    /// Warns one who has edited the script that the model was used instead.
    pub(crate) fn unused_script(&self) -> Option<Finding> {
        let generated = self.model().ok()?.generated_script_sha;
        self.script_differs_from(generated.as_deref())
            .ok()?
            .then(|| {
                Finding::warn(
                    "script_unused",
                    "`simulate.py` was edited by hand, but this is about `model.json`",
                )
                .with_fix("to simulate the script, use `oems_run_script`")
            })
    }
}
