//! The plot of a study: its main quantities against the swept parameter, or else their spectra.

use anyhow::Result;
use simgate_report::{Chart, Series};
use simgate_verifier::Verdict;

use super::curves::{Curve, Table};
use crate::artifacts::picture::{mark, with_unit};

const MAX_LINES: usize = 12;

pub(super) fn draw(name: &str, table: &Table<'_>, verdict: Verdict) -> Result<Vec<u8>> {
    let first = table.curves.first();
    // Curves in another unit need an axis of their own, and a sweep shows only its first drive.
    let is_shown = |curve: &&Curve<'_>| {
        first.is_some_and(|first| first.unit == curve.unit)
            && (table.parameters.is_empty() || curve.member.drive.is_none_or(|it| it.driven == 0))
    };
    let curves = table.curves.iter().filter(is_shown);
    let y_label = match first {
        Some(it) if it.member.drive.is_some() => "|S|²".to_owned(),
        Some(it) => with_unit(
            &it.quantity
                .split(' ')
                .take(1)
                .collect::<String>()
                .replace('_', " "),
            &it.unit,
        ),
        None => String::new(),
    };
    let mut lines: Vec<(String, Vec<(f64, f64)>)> = Vec::new();
    let (title, x_label) = match (table.parameters.split_last(), first) {
        (Some((swept, others)), Some(first)) => {
            for curve in curves {
                let values = others
                    .iter()
                    .zip(curve.member.values)
                    .map(|(name, value)| format!(", {name} {value}"));
                let label = format!("{:.30}{}", curve.monitor, values.collect::<String>());
                let point = (curve.member.values[others.len()], curve.middle().1);
                match lines.iter_mut().find(|(known, _)| *known == label) {
                    Some((_, points)) => points.push(point),
                    None => lines.push((label, vec![point])),
                }
            }
            (
                format!("{name} at {:.4} µm", first.middle().0),
                swept.as_str(),
            )
        }
        _ => {
            lines.extend(curves.map(|it| {
                (
                    format!("{:.30} {:.40}", it.monitor, it.member.label),
                    it.points.clone(),
                )
            }));
            (name.to_owned(), "Wavelength (µm)")
        }
    };
    let mut chart = Chart::new(&format!("{}, {title}", mark(verdict)), x_label, &y_label);
    for (label, mut points) in lines.into_iter().take(MAX_LINES) {
        points.sort_by(|left, right| left.0.total_cmp(&right.0));
        let is_spectrum = table.parameters.is_empty() && points.len() > 1;
        chart = chart.series(if is_spectrum {
            Series::line(&label, points)
        } else {
            Series::line_with_points(&label, points)
        });
    }
    chart.png()
}
