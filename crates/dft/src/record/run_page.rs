//! The page of one run.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_report::{Cell, Page, Picture};

use super::{measure, or_blank, published, text};
use crate::results::IMPORT_FILE;

const RESULT_PLOTS: [(&str, &str); 3] = [
    ("bands.png", "Band structure"),
    ("dos.png", "Density of states"),
    ("pdos.png", "Projected density of states"),
];
const IMPORT_PLOTS: [(&str, &str); 2] = [
    ("provisional/bands.png", "Band energies"),
    ("provisional/dos.png", "Density of states"),
];
const STEP_COLUMNS: [&str; 7] = [
    "Ladder",
    "From",
    "To",
    "Δ energy",
    "Δ gap",
    "Δ levels",
    "Δ stress",
];
const ATTEMPT_COLUMNS: [&str; 6] = [
    "Attempt",
    "Cutoff",
    "k density",
    "Relaxed",
    "Converged",
    "Cause and change",
];

type Fact = (&'static str, Option<Cell>);

pub(super) fn page(folder: &JailedPath) -> Result<Page> {
    let read = |name| published(folder, name);
    let (summary, convergence) = (read("status.json"), read("convergence.json"));
    let picture = |&(name, caption): &(&str, &str)| {
        let file = folder.join(name).ok().filter(JailedPath::is_file)?;
        Some(Picture::file(caption, &file.relative()))
    };
    let import = read(IMPORT_FILE);
    // A log names no atoms.
    let formula = summary["formula"].as_str().filter(|name| !name.is_empty());
    let title = formula.unwrap_or(text(&summary["query"]));
    let mut page = Page::of_run(title, text(&summary["status"]), folder.name());
    page = if summary["standing"] == "final" {
        page.facts(
            "Result",
            known(result(&read("summary.json"), &read("pdos.json"))),
        )
        .pictures("Plots", RESULT_PLOTS.iter().filter_map(picture))
    } else if import["provisional"].is_object() {
        page.notice("No verified result", text(&import["verification_note"]))
            .facts("Provisional numbers", known(gap(&import["provisional"])))
            .pictures("Provisional plots", IMPORT_PLOTS.iter().filter_map(picture))
    } else {
        page.notice("No result", why_no_result(&summary))
    };
    page.checks(&Vec::deserialize(&read("verify.json")["checks"]).unwrap_or_default())
        .pictures(
            "Convergence",
            picture(&(
                "convergence.png",
                "The change from each setting to the next",
            )),
        )
        .table(
            "Convergence steps",
            &STEP_COLUMNS,
            steps("cutoff", &convergence["ecut_sweep"])
                .chain(steps("k-grid", &convergence["kpts_sweep"])),
        )
        .table(
            "Attempts",
            &ATTEMPT_COLUMNS,
            items(&read("attempts.json")["attempts"]).map(attempt),
        )
        .facts(
            "Structure",
            known(structure(&read("fetch.json"), &read("relax.json"))),
        )
        .facts("Imported calculation", known(origin(&import)))
        .files(folder)
}

fn why_no_result(summary: &Value) -> &str {
    summary["root_cause"].as_str().unwrap_or(
        match (text(&summary["status"]), text(&summary["standing"])) {
            ("running", _) => "The run is still computing. Reload this page when it has ended.",
            ("cancelled", _) => "The run was cancelled. Its finished calculations are kept.",
            (_, "provisional") => "The run has bands, but their convergence has not been checked.",
            _ => "The run has no verified bands yet.",
        },
    )
}

fn known(facts: Vec<Fact>) -> impl Iterator<Item = (&'static str, Cell)> {
    facts
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn words(value: &Value) -> Option<Cell> {
    value.as_str().map(Cell::from)
}

fn yes_or_no(value: &Value) -> Cell {
    if *value == true { "yes" } else { "no" }.into()
}

/// Such as `400 eV, 7×7×7`.
fn setting(cutoff_ev: &Value, grid: &Value) -> Option<Cell> {
    let grid: Vec<_> = items(grid).map(Value::to_string).collect();
    Some(Cell::number(format!(
        "{:.0} eV, {}",
        cutoff_ev.as_f64()?,
        grid.join("×")
    )))
}

fn gap(bands: &Value) -> Vec<Fact> {
    let is_metal = bands["gap_type"] == "metallic";
    let unit = match bands["gap_uncertainty_ev"].as_f64().filter(|_| !is_metal) {
        Some(uncertainty) => format!("± {uncertainty:.3} eV"),
        None => "eV".to_owned(),
    };
    let doubt = if bands["near_direct"] == true {
        " (near-direct: the two gaps are too close to tell apart)"
    } else {
        ""
    };
    vec![
        ("Band gap", measure(&bands["band_gap_ev"], 3, &unit)),
        (
            "Character",
            (bands["gap_type"].as_str()).map(|kind| format!("{kind}{doubt}").into()),
        ),
        ("Direct gap", measure(&bands["direct_gap_ev"], 3, "eV")),
        ("Indirect gap", measure(&bands["indirect_gap_ev"], 3, "eV")),
        ("Valence top", edge(&bands["vbm"])),
        ("Conduction bottom", edge(&bands["cbm"])),
        (
            "DOS at the Fermi level",
            measure(&bands["dos_at_fermi_per_ev"], 3, "states/eV").filter(|_| is_metal),
        ),
        (
            "Magnetic moment",
            measure(&bands["magnetic_moment"], 2, "µB"),
        ),
    ]
}

fn result(bands: &Value, projected: &Value) -> Vec<Fact> {
    let mut facts = gap(bands);
    facts.extend([
        (
            "d-band centre",
            measure(&projected["d_band_center"]["value_ev"], 3, "eV"),
        ),
        ("Engine", words(&bands["engine"])),
        (
            "Cutoff and grid",
            setting(&bands["ecut_ev"], &bands["kpts_scf"]),
        ),
        (
            "Meaning",
            Some("Converged within PBE, which underestimates measured gaps".into()),
        ),
    ]);
    facts
}

fn origin(import: &Value) -> Vec<Fact> {
    vec![
        ("File", words(&import["file"])),
        ("SHA-256", words(&import["sha256"])),
        ("Engine", words(&import["engine"])),
        ("Release", words(&import["engine_version"])),
        ("Functional", words(&import["functional"])),
        ("Cutoff", measure(&import["ecut_ev"], 0, "eV")),
        ("k-points", measure(&import["n_kpoints"], 0, "")),
        ("Atoms", measure(&import["n_atoms"], 0, "")),
    ]
}

fn edge(edge: &Value) -> Option<Cell> {
    let fractions: Vec<_> = edge["k"]
        .as_array()?
        .iter()
        .filter_map(Value::as_f64)
        .map(|fraction| format!("{fraction:.3}"))
        .collect();
    Some(
        format!(
            "{}, k = ({})",
            edge["label"].as_str().unwrap_or("off the path"),
            fractions.join(", ")
        )
        .into(),
    )
}

fn structure(fetched: &Value, relaxed: &Value) -> Vec<Fact> {
    let reference = fetched["band_gap_ref"]
        .as_f64()
        .map(|gap| format!("{gap} eV ({})", text(&fetched["reference_source"])).into());
    vec![
        ("Query", words(&fetched["query"])),
        ("Source", words(&fetched["source"])),
        ("Note", words(&fetched["note"])),
        ("Materials Project id", words(&fetched["mp_id"])),
        ("Atoms", measure(&fetched["n_atoms"], 0, "")),
        ("Published reference", reference),
        ("Relaxation steps", measure(&relaxed["n_steps"], 0, "")),
        (
            "Largest force",
            measure(&relaxed["max_force_ev_per_a"], 3, "eV/Å"),
        ),
        (
            "Largest stress",
            measure(&relaxed["max_stress_gpa"], 2, "GPa"),
        ),
    ]
}

/// Only changes are shown, since a rung's own gap is no result.
fn steps<'a>(ladder: &'a str, rungs: &'a Value) -> impl Iterator<Item = Vec<Cell>> {
    items(rungs)
        .zip(items(rungs).skip(1))
        .map(move |(from, to)| {
            let cells = [
                Some(ladder.into()),
                setting(&from["ecut_ev"], &from["kpts"]),
                setting(&to["ecut_ev"], &to["kpts"]),
                measure(&from["delta_mev_per_atom"], 2, "meV/atom"),
                measure(&from["delta_gap_ev"], 4, "eV"),
                measure(&from["delta_levels_ev"], 4, "eV"),
                measure(&from["delta_stress_gpa"], 2, "GPa"),
            ];
            cells.map(or_blank).into()
        })
}

fn attempt(attempt: &Value) -> Vec<Cell> {
    let remarks: Vec<_> = ["error", "note"]
        .into_iter()
        .filter_map(|name| attempt[name].as_str())
        .collect();
    vec![
        or_blank(measure(&attempt["attempt"], 0, "")),
        or_blank(measure(&attempt["ecut_ev"], 0, "eV")),
        or_blank(measure(&attempt["kpts_density"], 0, "Å")),
        yes_or_no(&attempt["relax_converged"]),
        yes_or_no(&attempt["params_converged"]),
        remarks.join("; ").into(),
    ]
}
