//! `results/`, and each tag's folder in it: a copy of the latest run with that tag.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_antenna::check::Check;
use simgate_antenna::quantities::{Figures, Requested};
use simgate_antenna::review::sort_by_severity;
use simgate_jail::JailedPath;
use simgate_report::record;
use simgate_verifier::{Finding, QuantityValue, Run, Verdict};

use super::convergence::Convergence;
use super::latest_run::unsteered;
use super::mesh_files::{MESH_INFO_FILE, MODEL_XML_FILE};
use super::project::Project;
use super::requested::SealedSolution;
use super::solved_index::IndexEntry;
use super::summary::{SUMMARY_FILE, Summary};
use super::tables::{BAND_FILE, LINES_FILE, S_PARAMETERS_FILE, Table};
use super::{evidence, mended_faults, revision, script_file};
use crate::check::ProjectCheck;

/// The folder that holds the latest results with one tag.
#[derive(Debug)]
pub struct ResultFolder<'a> {
    pub(crate) project: &'a Project,
    pub(crate) tag: String,
    pub(crate) path: JailedPath,
}

/// A run's summary, checked against the current project.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    /// The quantities that were asked for by name. `not_final` lists any that is not final.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    requested: IndexMap<String, QuantityValue>,
    /// True if `oems_check_convergence` has examined this model.
    convergence_checked: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) convergence: Option<Convergence>,
    /// The run's page, for a browser.
    record_html: Option<String>,
    folder: String,
    pub(crate) files: Vec<String>,
}

impl<'a> ResultFolder<'a> {
    /// The empty tag stands for `results/` itself.
    pub fn of(project: &'a Project, tag: &str) -> Result<Self> {
        Ok(Self {
            project,
            tag: tag.to_owned(),
            path: project.results(tag)?,
        })
    }

    pub fn results(&self) -> Result<Results> {
        let mut summary = self.summary()?;
        if summary.checks.is_empty() {
            let detail = "another program wrote these results, so nothing has checked them";
            summary
                .checks
                .push(Finding::skip(Check::Solved, detail).with_fix("run the simulation here"));
        }
        let convergence = self.convergence_of(&summary);
        summary
            .checks
            .extend(self.findings_since(&summary, convergence.as_ref()));
        if summary.script.is_none() && summary.scene_sha256.is_some() {
            summary.checks.extend(
                script_file::check_unused(self.project)
                    .into_iter()
                    .chain(self.check_own_files()),
            );
        }
        // A run whose folder is missing or damaged still has results. `verify_claims` reports the
        // damage.
        let run = self.open_run(summary.run_id.as_deref());
        let later_warnings = run.and_then(|run| evidence::later_warnings(&run).ok());
        summary.checks.extend(later_warnings.unwrap_or_default());
        sort_by_severity(&mut summary.checks);
        summary.verdict = Verdict::of(&summary.checks);

        let page = match &summary.run_id {
            Some(id) => Some(self.project.runs()?.child(&record::page_name(id))?),
            None => None,
        };
        Ok(Results {
            record_html: page.map(|file| file.absolute().display().to_string()),
            summary,
            requested: IndexMap::new(),
            convergence_checked: convergence.is_some(),
            convergence,
            folder: self.path.absolute().display().to_string(),
            files: self.files()?,
        })
    }

    /// The results with the quantities of these names.
    pub fn results_with(&self, names: &[String]) -> Result<Results> {
        let all = Requested::all(names)?;
        let mut results = self.results()?;
        if all.is_empty() {
            return Ok(results);
        }
        let run = self.open_run(self.successful_summary()?.run_id.as_deref());
        let run = run.context("these results have no sealed run; run the simulation here first")?;
        let solution = SealedSolution::read(&run)?;
        for requested in all {
            let quantity = solution.quantity(&requested)?;
            let unmet = solution.record.judgement.unmet(&quantity.gate);
            if !unmet.is_empty() {
                let unmet = unmet.into_iter().map(str::to_owned).collect();
                (results.summary.not_final).insert(quantity.name.clone(), unmet);
            }
            results.requested.insert(quantity.name, quantity.value);
        }
        Ok(results)
    }

    /// What has come up since any run or convergence study of the project was sealed.
    pub(crate) fn findings_on(&self, run: &Run) -> Vec<Finding> {
        if let Ok(study) = evidence::CONVERGENCE.read(run) {
            // A study is as old as its run on the model's own mesh, and has measured that mesh.
            let own_mesh = study
                .meshes
                .first()
                .and_then(|mesh| self.open_run(mesh.run_id.as_deref()));
            let mut findings = own_mesh
                .map(|run| self.findings_on(&run))
                .unwrap_or_default();
            findings.retain(|finding| !finding.is_of(ProjectCheck::MeshConvergence));
            return findings;
        }
        if let Ok(study) = evidence::TOLERANCES.read(run) {
            let nominal = self.open_run(study.runs.first().map(String::as_str));
            let Some(mut summary) = nominal.and_then(|run| Summary::read(run.folder()).ok()) else {
                return Vec::new();
            };
            summary.scene_sha256 = Some(study.scene_sha256);
            return self.findings_since(&summary, self.convergence_of(&summary).as_ref());
        }
        // The latest results may reuse a run that was made under a tag.
        let latest = self
            .summary()
            .ok()
            .filter(|latest| latest.run_id.as_deref() == Some(run.id()));
        let Some(summary) = latest.or_else(|| Summary::read(run.folder()).ok()) else {
            return Vec::new();
        };
        self.findings_since(&summary, self.convergence_of(&summary).as_ref())
    }

    /// Warnings if the design or our method has changed since the run, and a finding on the error
    /// of its mesh.
    fn findings_since(&self, summary: &Summary, convergence: Option<&Convergence>) -> Vec<Finding> {
        let mut findings = self.design_warnings_on(summary);
        if summary.figures.is_some() {
            let run = self.open_run(summary.run_id.as_deref());
            findings.extend(run.and_then(|run| mended_faults::check(&run, summary).ok()?));
            let mesh_error = Convergence::finding(convergence);
            findings.push(match summary.script {
                Some(_) => mesh_error.with_fix("run the script again on a finer mesh, and compare"),
                None => mesh_error,
            });
        }
        findings
    }

    /// The summary of the latest run, or an error if that run failed.
    pub(crate) fn successful_summary(&self) -> Result<Summary> {
        let summary = self.summary()?;
        ensure!(
            summary.figures.is_some(),
            "the latest run failed, so it has no results; mend this and run again: {}",
            summary.failure_cause()
        );
        Ok(summary)
    }

    /// The figures of a run that did not fail.
    pub(crate) fn figures(&self) -> Result<Figures> {
        self.successful_summary()?
            .figures
            .context("the run has no figures")
    }

    pub(crate) fn files(&self) -> Result<Vec<String>> {
        let files = self
            .path
            .list()?
            .into_iter()
            .filter(|entry| !entry.is_folder);
        Ok(files.map(|entry| entry.path.name().to_owned()).collect())
    }

    /// The S-parameters in dB, if the model has several ports.
    pub(crate) fn s_parameters(&self) -> Result<Option<Table>> {
        let file = self.path.child(S_PARAMETERS_FILE)?;
        file.is_file().then(|| Table::read(&file)).transpose()
    }

    /// Replaces the files of the previous run with those of `run`. Unless the run failed, its
    /// curves are copied and `draw` is called to add the pictures.
    pub(crate) fn replace_with(
        &self,
        run: &Run,
        summary: &Summary,
        draw: impl FnOnce(&Figures) -> Result<()>,
    ) -> Result<()> {
        let _lock = self.project.lock()?;
        let mut old_files = self.files()?;
        old_files.retain(|name| is_result_file(name));
        let mut own_files = Vec::new();
        for name in old_files {
            let file = self.path.child(&name)?;
            if !self.project.is_users(&file)? {
                own_files.push(file);
            } else if !is_touchstone(&name) {
                // A Touchstone file stays, since it may be a measurement and nothing reads it back.
                self.project.vacate(&file)?;
            }
        }
        // The summary is removed first and written last, so that it never appears with another
        // run's files.
        own_files.sort_by_key(|file| file.name() != SUMMARY_FILE);
        own_files.iter().try_for_each(JailedPath::remove)?;
        for entry in run.folder().list()? {
            let name = entry.path.name();
            if describes_mesh(name) || (holds_curves(name) && summary.figures.is_some()) {
                let content = entry.path.read(entry.bytes)?;
                self.project
                    .write_beside(&self.path.child(name)?, &content)?;
            }
        }
        if let Some(figures) = &summary.figures {
            draw(figures)?;
        }
        let text = serde_json::to_string_pretty(summary)? + "\n";
        self.project
            .write_in_place(&self.path.child(SUMMARY_FILE)?, text.as_bytes())
    }

    pub(super) fn summary(&self) -> Result<Summary> {
        if !self.path.child(SUMMARY_FILE)?.is_file() {
            let entries = self.project.results("")?.list()?;
            let tags: Vec<_> = entries
                .iter()
                .filter(|entry| entry.is_folder)
                .map(|entry| entry.path.name())
                .collect();
            anyhow::bail!(
                "there are no results in `{}`; run the simulation, or choose one of the tags: [{:.400}]",
                self.path,
                tags.join(", ")
            );
        }
        Summary::read(&self.path)
    }

    /// A note if a Touchstone file has the name of the run's own, but is the user's.
    fn check_own_files(&self) -> Option<Finding> {
        let mut names = self.files().ok()?;
        names.retain(|name| {
            let is_users = self
                .path
                .child(name)
                .and_then(|file| self.project.is_users(&file));
            is_touchstone(name) && name.split('.').count() == 2 && is_users.unwrap_or(false)
        });
        let detail = format!(
            "`{}` is not from this run and was left as it is; the run's own file has a number in its name",
            names.first()?
        );
        Some(Finding::info(ProjectCheck::OwnFiles, detail))
    }

    /// The convergence study of the run's scene. A study by another revision of our method or on
    /// another engine, or of other weights, does not measure this run's error, so it is left out.
    fn convergence_of(&self, summary: &Summary) -> Option<Convergence> {
        if summary
            .tag
            .as_deref()
            .is_some_and(|tag| unsteered(tag) != tag)
        {
            return None;
        }
        let study = IndexEntry::read(self.project, summary.scene_sha256.as_ref()?).convergence?;
        let study_run = self.open_run(study.run_id.as_deref())?;
        let run = self.open_run(summary.run_id.as_deref())?;
        let applies = revision::have_same_method_and_engine(&study_run, &run).ok()?;
        applies.then_some(study)
    }

    fn open_run(&self, id: Option<&str>) -> Option<Run> {
        Run::open(&self.project.runs().ok()?, id?).ok()
    }
}

/// True if only the server may write a file of this name under `results/`.
pub(crate) fn is_result_file(name: &str) -> bool {
    name.eq_ignore_ascii_case(SUMMARY_FILE) || describes_mesh(name) || holds_curves(name)
}

fn describes_mesh(name: &str) -> bool {
    [MODEL_XML_FILE, MESH_INFO_FILE].contains(&name)
}

fn holds_curves(name: &str) -> bool {
    let is_pattern = [
        "farfield_",
        "pattern_",
        "axial_ratio_",
        "current_",
        "fields_",
    ]
    .iter()
    .any(|prefix| name.starts_with(prefix));
    let is_port_curve = [
        "s11.csv",
        S_PARAMETERS_FILE,
        "s11.png",
        "zin.png",
        "smith.png",
        "measurement.png",
        LINES_FILE,
        BAND_FILE,
        "farfield_band.png",
    ]
    .contains(&name);
    let is_at_frequency = ["GHz.csv", "GHz.png", "GHz.vtk"]
        .iter()
        .any(|ending| name.ends_with(ending));
    is_port_curve || is_touchstone(name) || (is_pattern && is_at_frequency)
}

/// True for `s11.s1p` or `s_params.s3p`, also with a number before the extension.
fn is_touchstone(name: &str) -> bool {
    let ports = name
        .rsplit_once(".s")
        .and_then(|(_, rest)| rest.strip_suffix('p'));
    (name.starts_with("s11.") || name.starts_with("s_params."))
        && ports.is_some_and(|ports| ports.parse::<u32>().is_ok())
}
