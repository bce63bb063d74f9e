//! `results/`, and each tag's folder in it: a copy of the latest run, with its pictures.

use anyhow::{Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_report::{Picture, record};
use simgate_verifier::{Finding, Run, Verdict};

use super::preview::{MESH_INFO_FILE, MODEL_XML_FILE};
use super::summary::{SUMMARY_FILE, Summary};
use super::tables::S_PARAMETERS_FILE;
use super::{Curve, Excerpt, Figures, Pattern, Table, write_page};
use crate::pictures::charts;
use crate::review::sort_by_gravity;
use crate::runs::{SolvedScene, digest_of};
use crate::study::Convergence;
use crate::workspace::Project;

/// The results with one tag.
#[derive(Debug)]
pub struct Shown<'a> {
    pub(crate) project: &'a Project,
    pub(super) tag: String,
    pub(crate) folder: JailedPath,
}

/// A run's summary, judged against what is known now.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    /// Whether `oems_check_convergence` has examined this very model.
    convergence_checked: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) convergence: Option<Convergence>,
    /// The run's page, for a browser.
    record_html: Option<String>,
    folder: String,
    pub(super) files: Vec<String>,
}

impl Project {
    /// The plain run has the empty tag.
    pub fn shown(&self, tag: &str) -> Result<Shown<'_>> {
        Ok(Shown {
            project: self,
            tag: tag.to_owned(),
            folder: self.results(tag)?,
        })
    }

    /// Rows of a CSV file under `results/`.
    pub fn read_table(&self, file_name: &str, max_rows: usize) -> Result<Excerpt> {
        let results = self.results("")?;
        let own = format!("{}/", self.name());
        let name = file_name.strip_prefix(&own).unwrap_or(file_name);
        let file = results.join(name.strip_prefix("results/").unwrap_or(name))?;
        if !file.is_file() || !file.name().to_lowercase().ends_with(".csv") {
            let mut tables: Vec<_> = results
                .list_files()?
                .into_iter()
                .map(|(name, _)| name)
                .collect();
            tables.retain(|name| name.ends_with(".csv"));
            anyhow::bail!(
                "there is no table {file_name:?}; `results/` has: [{:.600}]",
                tables.join(", ")
            );
        }
        Excerpt::of(&file, max_rows)
    }
}

impl Shown<'_> {
    pub fn results(&self) -> Result<Results> {
        let mut summary = self.summary()?;
        let digest = summary.scene_sha256.clone();
        if summary.checks.is_empty() {
            let detail = "another program wrote these results, so nothing has checked them";
            summary
                .checks
                .push(Finding::skip("solved", detail).with_fix("run the simulation here"));
        }
        let changed = match &summary.script {
            Some(script) => (!script.is_unchanged_in(self.project)).then_some("script"),
            None => (self.tag.is_empty() && digest.is_some() && self.present_digest() != digest)
                .then_some("model"),
        };
        if let Some(what) = changed {
            let detail = format!("the {what} has changed since this run");
            summary
                .checks
                .push(Finding::warn("up_to_date", detail).with_fix("run it again"));
        }
        if summary.script.is_none() && digest.is_some() {
            summary.checks.extend(self.project.unused_script());
        }
        let convergence = digest.and_then(|it| SolvedScene::read(self.project, &it).convergence);
        if summary.figures.is_some() {
            let standing = Convergence::standing(convergence.as_ref());
            summary.checks.push(match summary.script {
                Some(_) => standing.with_fix("run the script again on a finer mesh, and compare"),
                None => standing,
            });
        }
        sort_by_gravity(&mut summary.checks);
        summary.verdict = Verdict::of(&summary.checks);
        let page = |id: &String| self.project.runs()?.child(&record::page_name(id));
        let page = summary.run_id.as_ref().map(page).transpose()?;
        Ok(Results {
            record_html: page.map(|file| file.absolute().display().to_string()),
            summary,
            convergence_checked: convergence.is_some(),
            convergence,
            folder: self.folder.absolute().display().to_string(),
            files: self.files()?,
        })
    }

    /// The summary of a run whose figures may be used.
    pub(crate) fn sound_summary(&self) -> Result<Summary> {
        let summary = self.summary()?;
        ensure!(
            summary.figures.is_some(),
            "the latest run failed, so it has no results; mend this and run again: {}",
            summary.cause()
        );
        Ok(summary)
    }

    pub(crate) fn files(&self) -> Result<Vec<String>> {
        let files = self
            .folder
            .list()?
            .into_iter()
            .filter(|entry| !entry.is_folder);
        Ok(files.map(|entry| entry.path.name().to_owned()).collect())
    }

    /// The S-parameters in dB, if the model has several ports.
    pub(crate) fn s_parameters(&self) -> Result<Option<Table>> {
        let file = self.folder.child(S_PARAMETERS_FILE)?;
        file.is_file().then(|| Table::read(&file)).transpose()
    }

    /// Replaces the files of the last run with those of `run`. A failed run shows no curves.
    pub(crate) fn mirror(&self, run: &Run, summary: &Summary) -> Result<()> {
        let _lock = self.project.lock()?;
        // The summary goes first and comes last, so that it never stands beside another run's files.
        self.folder.child(SUMMARY_FILE)?.remove()?;
        for name in self
            .files()?
            .iter()
            .filter(|name| describes_mesh(name) || holds_curves(name))
        {
            self.folder.child(name)?.remove()?;
        }
        for entry in run.folder().list()? {
            let name = entry.path.name();
            if describes_mesh(name) || (holds_curves(name) && summary.figures.is_some()) {
                entry.path.copy_to(&self.folder.child(name)?)?;
            }
        }
        if let Some(figures) = &summary.figures {
            write_page(run, self.project.name(), self.draw_all(figures)?)?;
        }
        self.folder.child(SUMMARY_FILE)?.write_json(summary)
    }

    fn draw_all(&self, figures: &Figures) -> Result<Vec<Picture>> {
        let (name, curve) = (self.project.name(), &Curve::read(&self.folder)?);
        let save = |file: &str, caption: &str, png: Vec<u8>| {
            self.folder.child(file)?.write(&png)?;
            anyhow::Ok(Picture::embedded(caption, &png))
        };
        let curves = || {
            let reflection =
                charts::reflection(name, curve, figures, self.s_parameters()?.as_ref())?;
            anyhow::Ok([
                save("s11.png", "Reflection", reflection.png()?)?,
                save(
                    "zin.png",
                    "Input impedance",
                    charts::impedance(name, curve, figures).png()?,
                )?,
            ])
        };
        let pattern = |pattern: &Pattern| {
            let (label, png) = (&pattern.label, charts::pattern(name, pattern).png()?);
            save(
                &format!("pattern_{label}GHz.png"),
                &format!("Directivity at {label} GHz"),
                png,
            )
        };
        // Drawing is most of the server's own part of a short run.
        std::thread::scope(|scope| {
            let curves = scope.spawn(curves);
            let patterns = Pattern::read_all(&self.folder)?;
            let patterns: Vec<_> = patterns.iter().map(pattern).collect::<Result<_>>()?;
            let curves = curves
                .join()
                .map_err(|_| anyhow!("cannot draw the curves"))??;
            Ok(curves.into_iter().chain(patterns).collect())
        })
    }

    fn summary(&self) -> Result<Summary> {
        if !self.folder.child(SUMMARY_FILE)?.is_file() {
            let entries = self.project.results("")?.list()?;
            let tags: Vec<_> = entries
                .iter()
                .filter(|it| it.is_folder)
                .map(|it| it.path.name())
                .collect();
            anyhow::bail!(
                "there are no results in `{}`; run the simulation, or choose one of the tags: [{:.400}]",
                self.folder,
                tags.join(", ")
            );
        }
        Summary::read(&self.folder)
    }

    fn present_digest(&self) -> Option<String> {
        digest_of(&self.project.model().ok()?.scene().ok()?).ok()
    }
}

/// Whether only the server may write a file of this name under `results/`.
pub(crate) fn is_result_file(name: &str) -> bool {
    name.eq_ignore_ascii_case(SUMMARY_FILE) || describes_mesh(name) || holds_curves(name)
}

fn describes_mesh(name: &str) -> bool {
    [MODEL_XML_FILE, MESH_INFO_FILE].contains(&name)
}

fn holds_curves(name: &str) -> bool {
    let is_pattern = ["farfield_", "pattern_"]
        .iter()
        .any(|start| name.starts_with(start));
    let is_ours = [
        "s11.csv",
        "s11.png",
        "s11.s1p",
        "zin.png",
        "smith.png",
        "measurement.png",
    ]
    .contains(&name);
    is_ours || name.starts_with("s_params.") || (is_pattern && name.contains("GHz."))
}
