//! The legend, set in rows above the plot so that it covers no data.

use std::collections::HashSet;

use super::canvas::{Canvas, SMALL, Text};
use super::geometry::{Area, Point};
use super::style::{Entry, Look};

const ROW_HEIGHT: f64 = 24.0;
const MOST_ROWS: usize = 6;
const SWATCH: f64 = 30.0;
const GAP: f64 = 22.0;

pub(super) struct Legend {
    rows: Vec<Vec<(Text, Look)>>,
}

impl Legend {
    /// Takes the first entry of each label. Those that do not fit are counted in a last row.
    pub(super) fn new(canvas: &Canvas, mut entries: Vec<Entry<'_>>, width: f64) -> Self {
        let mut seen = HashSet::from([""]);
        entries.retain(|entry| seen.insert(entry.0));
        let mut rows: Vec<Vec<(Text, Look)>> = Vec::new();
        for (index, &(label, look)) in entries.iter().enumerate() {
            let text = canvas.fitted_text(label, SMALL, width - SWATCH - GAP);
            let is_full = rows.len() == MOST_ROWS;
            match rows.last_mut() {
                Some(row) if row_width(row) + item_width(&text) <= width => row.push((text, look)),
                _ if is_full => {
                    let rest = format!("and {} more", entries.len() - index);
                    rows.push(vec![(canvas.text(&rest, SMALL, width), Look::default())]);
                    break;
                }
                _ => rows.push(vec![(text, look)]),
            }
        }
        Self { rows }
    }

    pub(super) fn height(&self) -> f64 {
        ROW_HEIGHT * self.rows.len() as f64
    }

    /// Draws the rows centred under a point.
    pub(super) fn draw(&self, canvas: &mut Canvas, (middle, top): Point) {
        for (index, row) in self.rows.iter().enumerate() {
            let y = (top + ROW_HEIGHT * (index as f64 + 0.5)).round();
            let mut x = (middle - (row_width(row) - GAP) / 2.0).round();
            for (text, look) in row {
                draw_swatch(canvas, Area::new(x, y - 7.0, x + SWATCH, y + 7.0), *look);
                canvas.write(text, (x + SWATCH + 7.0 + text.width / 2.0, y));
                x += item_width(text).round();
            }
        }
    }
}

fn item_width(text: &Text) -> f64 {
    SWATCH + 7.0 + text.width + GAP
}

fn row_width(row: &[(Text, Look)]) -> f64 {
    row.iter().map(|item| item_width(&item.0)).sum()
}

fn draw_swatch(canvas: &mut Canvas, area: Area, look: Look) {
    let (center, clip) = (area.center(), area.grown(2.0));
    if let Some(fill) = look.fill {
        canvas.polygon(&area.outline(), fill, clip);
    }
    match look.pen {
        Some(pen) if look.fill.is_some() => canvas.line(&area.outline(), pen, clip),
        Some(pen) => canvas.line(&[(area.left, center.1), (area.right, center.1)], pen, clip),
        None => {}
    }
    if let Some(color) = look.dot {
        canvas.dot(center, 4.5, color);
    }
}
