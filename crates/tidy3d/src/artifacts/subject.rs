//! What the page of an artifact or a comparison says was solved.

use simgate_report::record::{Labels, Subject};
use simgate_report::{Cell, Picture};

use super::artifact::Artifact;
use super::metadata::Metadata;
use crate::simulation::Simulation;

/// The name that the official client gives the monitor of its mode solver.
pub(super) const MODE_SOLVER_MONITOR: &str = "<<<MODE_SOLVER_MONITOR>>>";
const SPELLINGS: Labels = &[
    ("<<<MODE_SOLVER_MONITOR>>>: ", ""),
    (MODE_SOLVER_MONITOR, "mode solver"),
    ("n_eff", "effective index"),
    ("k_eff", "imaginary effective index"),
    ("n_group", "group index"),
    ("te_fraction", "TE fraction"),
    ("effective_area", "effective area"),
    ("coupling_length", "coupling length"),
    (" um", " µm"),
];
const NEVER_CHECKED: &str =
    "Measured materials and the tolerances of fabrication. No error bar covers them.";

pub(super) fn of_run(metadata: &Metadata, simulation: Option<&Simulation>) -> Subject {
    describe(metadata, simulation, Vec::new())
}

/// `not_covered` names the sources of error that the study did not refine.
pub(super) fn of_study(finest: &Artifact, run_count: usize, not_covered: &[&str]) -> Subject {
    let setup = finest
        .setup()
        .ok()
        .filter(|_| finest.metadata.shutoff.is_some());
    let simulation = setup.map(|setup| Simulation::from_json(&setup.to_string()));
    let not_checked = not_covered
        .iter()
        .map(|source| format!("The error that comes from the {source}."));
    let mut subject = describe(&finest.metadata, simulation.as_ref(), not_checked.collect());
    let runs = format!("{run_count}, of which the finest is described here");
    subject.facts.insert(0, ("Runs".to_owned(), runs.into()));
    subject
}

fn describe(
    metadata: &Metadata,
    simulation: Option<&Simulation>,
    not_checked: Vec<String>,
) -> Subject {
    let cells = metadata
        .grid_shape
        .map(|[x, y, z]| format!("{x} × {y} × {z}"));
    let kind = if simulation.is_some() {
        "Time domain (FDTD)"
    } else {
        "Mode solver"
    };
    let facts = [
        ("Calculation", Some(kind.to_owned())),
        ("File", metadata.source.relative_path.clone()),
        ("Cloud task", metadata.source.task_id.clone()),
        ("Cells", cells),
        ("Source", metadata.normalization.clone()),
        (
            "Final field decay",
            metadata
                .final_field_decay
                .map(|decay| format!("{decay:.1e}")),
        ),
    ];
    let known = |(name, value): (&str, Option<String>)| Some((name.to_owned(), Cell::from(value?)));
    let section = simulation.and_then(|simulation| simulation.cross_section(None, None).ok());
    let mut subject = with_facts(facts.into_iter().filter_map(known).collect(), not_checked);
    subject
        .pictures
        .extend(section.map(|it| Picture::embedded("Cross-sections, in µm", &it.png)));
    subject
}

pub(super) fn with_facts(facts: Vec<(String, Cell)>, mut not_checked: Vec<String>) -> Subject {
    not_checked.push(NEVER_CHECKED.to_owned());
    Subject {
        pictures: Vec::new(),
        facts,
        not_checked,
        labels: &[],
        spellings: SPELLINGS,
    }
}
