//! The ladders as a plot and a table. Both give only changes, so they reveal no withheld gap.

use anyhow::Result;
use simgate_report::{Cell, Chart, Page, Panels, Series};

use super::{Convergence, ENERGY_PER_ATOM, GAP, GAP_TOLERANCE_EV, LEVELS, STRESS};
use crate::converge::{Ladder, Ladders, Rung};

/// A logarithmic axis cannot show zero, so smaller changes are drawn at this value.
const SMALLEST_CHANGE_MEV: f64 = 0.01;
const MEV_PER_EV: f64 = 1e3;
const STEP_COLUMNS: [&str; 7] = [
    "Ladder",
    "From",
    "To",
    "Δ energy",
    "Δ gap",
    "Δ levels",
    "Δ stress",
];

pub(super) fn plot(convergence: &Convergence) -> Result<Vec<u8>> {
    let Ladders { cutoff, k_grid, .. } = &convergence.ladders;
    let energy_changes = change_points(k_grid, |rung| rung.change(ENERGY_PER_ATOM));
    let by_grid = ladder_chart(k_grid, "k-grid", grid_label)
        .series(Series::line_with_points("Energy per atom", energy_changes))
        .horizontal_line("Limit of the energy", convergence.energy_tolerance_mev);
    let by_cutoff = ladder_chart(cutoff, "Cutoff (eV)", |rung| {
        format!("{:.0}", rung.parameters.ecut_ev)
    });
    let mut panels = Panels::new().panel(by_cutoff).panel(by_grid);
    if let Some(vacuum) = &convergence.ladders.vacuum {
        panels = panels.panel(ladder_chart(vacuum, "Extra vacuum (Å)", |rung| {
            format!("{:.0}", rung.parameters.extra_vacuum_a)
        }));
    }
    panels.png()
}

pub(super) fn add_step_table(page: Page, ladders: &Ladders) -> Page {
    let settings =
        |rung: &Rung| Cell::number(ladders.conditions.with_parameters(rung.parameters).label());
    let mut rows = Vec::new();
    for (axis, ladder) in ladders.by_axis() {
        let rungs = || ladder.below.iter().chain(&ladder.rungs);
        for (from, to) in rungs().zip(rungs().skip(1)) {
            let change = |name, decimals: usize, unit| {
                let text = from
                    .change(name)
                    .map(|change| format!("{change:.decimals$} {unit}"));
                Cell::number(text.unwrap_or_default())
            };
            rows.push(vec![
                axis.to_string().into(),
                settings(from),
                settings(to),
                change(ENERGY_PER_ATOM, 2, "meV/atom"),
                change(GAP, 4, "eV"),
                change(LEVELS, 4, "eV"),
                change(STRESS, 2, "GPa"),
            ]);
        }
    }
    page.table("Convergence steps", &STEP_COLUMNS, rows)
}

fn grid_label(rung: &Rung) -> String {
    rung.kpts.map(|count| count.to_string()).join("×")
}

/// Plots the changes of the gap or the levels. Rung `i` is the tick at x = `i`.
fn ladder_chart(ladder: &Ladder, x_label: &str, tick_label: fn(&Rung) -> String) -> Chart {
    let band_changes = change_points(ladder, |rung| {
        Some(MEV_PER_EV * rung.change(GAP).or(rung.change(LEVELS))?)
    });
    let title = if ladder.has_converged() {
        "Converged on the last step"
    } else {
        "Not converged"
    };
    let mut chart = Chart::new(title, x_label, "Change to the next setting (meV)")
        .log_y()
        .x_range(-0.3, ladder.rungs.len() as f64 - 0.7)
        .series(Series::line_with_points("Gap or levels", band_changes))
        .horizontal_line("Limit of gap or levels", MEV_PER_EV * GAP_TOLERANCE_EV);
    for (index, rung) in ladder.rungs.iter().enumerate() {
        chart = chart.named_x_tick(&tick_label(rung), index as f64);
    }
    chart
}

/// One point for each step, halfway between the ticks of its two rungs.
fn change_points(ladder: &Ladder, change_mev: fn(&Rung) -> Option<f64>) -> Vec<(f64, f64)> {
    let point = |(index, rung)| {
        Some((
            f64::from(index) + 0.5,
            change_mev(rung)?.max(SMALLEST_CHANGE_MEV),
        ))
    };
    (0..).zip(&ladder.rungs).filter_map(point).collect()
}
