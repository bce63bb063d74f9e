//! Spectra, time signals, profiles and fields as pictures, drawn from the solver's own file.

mod slice;
mod view;

use anyhow::{Context, Result};
use num_complex::Complex64;
use serde_json::{Value, json};
use simgate_jail::JailedPath;
use simgate_report::Picture;
use simgate_verifier::Verdict;

pub(super) use view::with_unit;
pub(crate) use view::{Part, View};

use super::artifact::Artifact;
use super::metadata::require_known;
use super::study_result;
use crate::dataset::{Label, MonitorData, Observable, ResultFile, StoredArray};
use crate::folders::Folders;
pub(super) use slice::INTENSITY;
use slice::Slice;

const MAX_OVERVIEW_PICTURES: usize = 4;
const MAX_OVERVIEW_VALUES: usize = 250_000;
/// The marks that start a title, because a picture may be passed on without its verdict.
const PROVISIONAL_MARK: &str = "PROVISIONAL";
const FAILED_MARK: &str = "FAILED RUN";

pub(super) fn mark(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Fail => FAILED_MARK,
        Verdict::Pass | Verdict::PassWithWarnings => PROVISIONAL_MARK,
    }
}

/// A picture of a result.
pub(crate) struct Plot {
    pub(crate) png: Vec<u8>,
    /// A JSON object that says what is drawn, and under which verdict.
    pub(crate) details: Value,
}

/// Draws the artifact or the study's result with this `id`.
pub(crate) fn picture_of(folders: &Folders, id: &str, view: &View) -> Result<Plot> {
    if let Some(run) = study_result::find(&folders.private, id) {
        return study_result::picture(&run, view);
    }
    let artifact = Artifact::open(&folders.private, id)?;
    if artifact.metadata.is_mode_solve() {
        artifact.mode_picture(view)
    } else {
        artifact.picture(&folders.workspace, view)
    }
}

impl Artifact {
    /// Draws `view`. The solver's file is in `workspace`, unless the artifact was downloaded.
    pub(crate) fn picture(&self, workspace: &JailedPath, view: &View) -> Result<Plot> {
        let file = self.result_file(workspace)?;
        if let Some(name) = &view.monitor {
            require_known(
                "monitor",
                name,
                file.monitors.iter().map(|monitor| monitor.name.as_str()),
            )?;
        }
        let is_named = |monitor: &&MonitorData| {
            view.monitor
                .as_ref()
                .is_none_or(|name| *name == monitor.name)
        };
        let offered: Vec<(&str, Observable)> = file
            .monitors
            .iter()
            .filter(is_named)
            .flat_map(drawable)
            .collect();
        if let Some(name) = &view.quantity {
            require_known(
                "quantity",
                name,
                offered
                    .iter()
                    .map(|(_, observable)| observable.name.as_str()),
            )?;
        }
        let (monitor, observable) = offered
            .iter()
            .find(|(_, observable)| {
                view.quantity
                    .as_ref()
                    .is_none_or(|name| *name == observable.name)
            })
            .context(
                "there is no data to draw; `read_normalized_artifact` says what was left out",
            )?;

        let slice = Slice::of(observable, view)?;
        let verdict = self.record.verdict;
        let quantities = offered
            .iter()
            .filter(|(name, _)| name == monitor)
            .map(|(_, observable)| &observable.name);
        Ok(Plot {
            png: slice.draw(mark(verdict), monitor)?,
            details: json!({
                "artifact_id": self.id(),
                "verdict": verdict,
                "checks": self.problems(),
                "notice": self.metadata.notice(verdict),
                "monitor": monitor,
                "shows": slice.value_label(),
                "at": slice.fixed_coordinates(),
                "thinned": slice.is_thinned(),
                "lines_left_out": slice.lines_left_out(),
                "quantities": quantities.collect::<Vec<_>>(),
            }),
        })
    }
}

/// Draws the main quantity of the first monitors for an artifact's page. Large arrays are left out.
///
/// The page of a failed run shows no picture, so every picture is marked provisional.
pub(super) fn overview(file: &ResultFile) -> Vec<Picture> {
    let pictures = overview_images(file).map(|(caption, png)| Picture::embedded(caption, &png));
    pictures.collect()
}

/// The caption and the PNG of each picture of the overview.
pub(super) fn overview_images(file: &ResultFile) -> impl Iterator<Item = (String, Vec<u8>)> {
    let main = file
        .monitors
        .iter()
        .filter_map(|monitor| drawable(monitor).into_iter().next());
    let draw = |(monitor, observable): (&str, Observable)| {
        let slice = Slice::of(&observable, &View::default()).ok()?;
        let png = slice.draw(PROVISIONAL_MARK, monitor).ok()?;
        let monitor = monitor.replace(super::subject::MODE_SOLVER_MONITOR, "Mode solver");
        Some((
            format!("{monitor}: {}", observable.name.replace(INTENSITY, "|E|²")),
            png,
        ))
    };
    main.filter(|(_, observable)| observable.len() <= MAX_OVERVIEW_VALUES)
        .take(MAX_OVERVIEW_PICTURES)
        .filter_map(draw)
}

/// A monitor's quantities, with |E|² before the components where they share their points.
fn drawable(monitor: &MonitorData) -> Vec<(&str, Observable)> {
    let mut observables = monitor.derived.clone();
    if let Some(field) = monitor.arrays(StoredArray::ELECTRIC_FIELD) {
        let label = Label::derived("V^2/um^2", "|E|^2");
        observables.extend(Observable::combine(INTENSITY, label, field, |_, field| {
            field.iter().map(Complex64::norm_sqr).sum()
        }));
    }
    observables.extend(monitor.stored.iter().cloned());
    observables
        .into_iter()
        .filter(|observable| observable.len() > 0)
        .map(|observable| (monitor.name.as_str(), observable))
        .collect()
}
