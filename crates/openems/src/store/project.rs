//! One antenna's folder: its model, its runs and its latest results.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use simgate_antenna::model::{self, Model, Template};
use simgate_antenna::scene::Method;
use simgate_jail::{JailedPath, Lock};
use simgate_verifier::{Finding, Run};

use super::unknown_keys::UnknownKeys;

pub(crate) const MODEL_FILE: &str = "model.json";
pub(super) const RUNS_FOLDER: &str = "runs";
pub(super) const RAW_FOLDER: &str = "sim";
/// The name of a project's script.
pub const SCRIPT_FILE: &str = "simulate.py";
const REPLACED_MODEL_FILE: &str = "model.before-template.json";
pub(super) const MAX_MODEL_BYTES: u64 = 16 << 20;

/// A project's folder.
#[derive(Clone, Debug)]
pub struct Project {
    folder: JailedPath,
    /// True if the script is the design even where there is a model.
    pub(super) prefers_script: bool,
}

impl Project {
    pub(super) fn new(folder: JailedPath) -> Self {
        Self {
            folder,
            prefers_script: false,
        }
    }

    pub fn name(&self) -> &str {
        self.folder.name()
    }

    pub fn folder(&self) -> &JailedPath {
        &self.folder
    }

    pub fn has_model(&self) -> bool {
        self.has_file(MODEL_FILE)
    }

    pub fn model(&self) -> Result<Model> {
        self.model_file().map(|(model, _)| model)
    }

    /// A warning if the model's file has keys that mean nothing.
    pub fn check_keys(&self) -> Option<Finding> {
        let (_, unknown) = self.model_file().ok()?;
        unknown.finding()
    }

    fn model_file(&self) -> Result<(Model, UnknownKeys)> {
        ensure!(
            self.has_model(),
            "project `{}` has no `{MODEL_FILE}`",
            self.name()
        );
        let file = self.folder.child(MODEL_FILE)?;
        let fields: serde_json::Map<_, _> =
            file.read_stored(MAX_MODEL_BYTES, model::FORMAT_VERSION)?;
        let fields = Value::Object(fields);
        let model = serde_path_to_error::deserialize(&fields)
            .with_context(|| format!("`{file}` is not a valid model; mend it or restore it"))?;
        let unknown = UnknownKeys::of(&fields, &model);
        Ok((model, unknown))
    }

    pub fn has_script(&self) -> bool {
        self.has_file(SCRIPT_FILE)
    }

    /// True if the script is the design: where there is no model, or where students write it.
    pub fn is_scripted(&self) -> bool {
        self.has_script() && (self.prefers_script || !self.has_model())
    }

    /// Changes the model and saves it. `change` returns what it did, in words, and so does this. An
    /// invalid change leaves the saved model as it was.
    pub fn edit(&self, change: impl FnOnce(&mut Model) -> Result<String>) -> Result<String> {
        let _lock = self.lock()?;
        let (old, unknown) = self.model_file()?;
        let mut message = String::new();
        let new = old.changed(|model| change(model).map(|done| message = done));
        self.save(new.context("the model is unchanged")?, &unknown, &message)?;
        Ok(message)
    }

    /// Applies a template. If that replaces geometry, the old model is backed up and the name of
    /// the backup is returned.
    pub fn apply_template(
        &self,
        template: Template,
        freq_ghz: f64,
        with_far_field: bool,
    ) -> Result<(Model, Option<&'static str>)> {
        let _lock = self.lock()?;
        let (old, unknown) = self.model_file()?;
        let new = old.changed(|model| {
            model.far_field_mut().enabled = with_far_field;
            model.apply_template(template, freq_ghz)
        });
        let new = new.context("the model is unchanged")?;
        let backup = (!old.primitives.is_empty() && old != new).then_some(REPLACED_MODEL_FILE);
        if let Some(name) = backup {
            let content = self.folder.child(MODEL_FILE)?.read(MAX_MODEL_BYTES)?;
            self.write_in_place(&self.folder.child(name)?, &content)?;
        }
        let change = format!("applied a template for {freq_ghz} GHz");
        Ok((self.save(new, &unknown, &change)?, backup))
    }

    /// The folder that holds a folder for each run.
    pub(crate) fn runs(&self) -> Result<JailedPath> {
        self.folder.child(RUNS_FOLDER)
    }

    /// Makes the folder of a new run, labelled by its tag or else by the project.
    pub(crate) fn create_run(&self, tag: &str) -> Result<Run> {
        let label = if tag.is_empty() { self.name() } else { tag };
        Run::create(&self.runs()?, label)
    }

    /// The folder of the raw data of the latest run with this tag.
    pub(crate) fn raw_data_of(&self, tag: &str) -> Result<JailedPath> {
        self.raw_data()?
            .child(if tag.is_empty() { "base" } else { tag })
    }

    /// The folder that holds the engine's raw data, in a folder for each tag.
    pub(crate) fn raw_data(&self) -> Result<JailedPath> {
        self.folder.child(RAW_FOLDER)
    }

    /// The folder of the results with this tag. The empty tag stands for `results/` itself.
    pub(crate) fn results(&self, tag: &str) -> Result<JailedPath> {
        let results = self.folder.child("results")?;
        if tag.is_empty() {
            Ok(results)
        } else {
            results.child(tag)
        }
    }

    /// Takes the lock that is held while the model or the files in `results/` change.
    pub(crate) fn lock(&self) -> Result<Lock> {
        self.folder.child(".lock")?.lock()
    }

    pub(super) fn exists(&self) -> bool {
        self.has_model() || self.has_script()
    }

    /// Gives the project a copy of the model of `source`, or else an empty one.
    pub(super) fn create(&self, source: Option<&Self>, method: Method) -> Result<()> {
        let ((model, unknown), change) = match source {
            Some(source) => (
                source.model_file()?,
                format!("copied from `{}`", source.name()),
            ),
            None => (
                (Model::new(self.name(), method), UnknownKeys::default()),
                "created".to_owned(),
            ),
        };
        let _lock = self.lock()?;
        ensure!(
            !self.exists(),
            "project `{}` exists already; open it with `oems_open_project`, or choose another name",
            self.name()
        );
        self.save(model.copy_as(self.name()), &unknown, &change)
            .map(drop)
    }

    fn has_file(&self, name: &str) -> bool {
        self.folder.child(name).is_ok_and(|file| file.is_file())
    }

    fn save(&self, mut model: Model, unknown: &UnknownKeys, change: &str) -> Result<Model> {
        model.touch();
        let text = format!("{:#}\n", unknown.added_to(&model));
        ensure!(
            text.len() as u64 <= MAX_MODEL_BYTES,
            "the model is unchanged, since it would outgrow {} MiB; use fewer points",
            MAX_MODEL_BYTES >> 20
        );
        self.replace_model(text.as_bytes(), change)?;
        Ok(model)
    }
}
