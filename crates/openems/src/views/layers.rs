//! The design from above with one panel for each layer of copper, which needs no mesh.

use anyhow::Result;
use simgate_antenna::geometry::Axis;
use simgate_antenna::scene::Primitive;
use simgate_report::{Color, Drawing, Panels};

use super::SavedPicture;
use super::geometry::outlines_of;
use crate::store::Project;

const MAX_PANELS: usize = 6;

/// A body that reaches no layer is in every panel. A design with no layers is shown from three sides.
pub(crate) fn draw_layers(project: &Project, bodies: &[Primitive]) -> Result<SavedPicture> {
    let sheets = bodies.iter().filter(|body| is_copper(body));
    let mut levels: Vec<_> = sheets
        .map(|body| body.shape.bounds().min[Axis::Z])
        .collect();
    levels.sort_by(|a, b| b.total_cmp(a));
    levels.dedup();
    let mut panels = Panels::new();
    for &z in levels.iter().take(MAX_PANELS) {
        let is_shown = |body: &&Primitive| {
            let [low, high] = body.shape.bounds().span(Axis::Z);
            let is_on_any = levels.iter().any(|level| (low..=high).contains(level));
            (low..=high).contains(&z) || !is_on_any
        };
        let title = format!("Copper at z = {z} mm");
        panels = panels.panel(view(
            &title,
            bodies.iter().filter(is_shown),
            [Axis::X, Axis::Y],
        ));
    }
    if levels.is_empty() {
        for (title, axes) in [
            ("From above", [Axis::X, Axis::Y]),
            ("From the front", [Axis::X, Axis::Z]),
            ("From the side", [Axis::Y, Axis::Z]),
        ] {
            panels = panels.panel(view(title, bodies.iter(), axes));
        }
    }
    SavedPicture::save(project, project.folder(), "layout.png", panels.png()?)
}

fn is_copper(body: &Primitive) -> bool {
    body.material.conducts() && body.shape.bounds().sheet_normal() == Some(Axis::Z)
}

fn view<'a>(
    title: &str,
    bodies: impl Iterator<Item = &'a Primitive>,
    [right, up]: [Axis; 2],
) -> Drawing {
    let mut bodies: Vec<_> = bodies.collect();
    bodies.sort_by_key(|body| (body.material.conducts(), !is_copper(body)));
    let mut drawing = Drawing::new(title, &format!("{right} (mm)"), &format!("{up} (mm)"));
    for body in bodies {
        let (label, color) = match (body.material.conducts(), is_copper(body)) {
            (false, _) => ("Dielectric", Color::Green),
            (true, true) => ("Copper", Color::Orange),
            (true, false) => ("Vias and solid metal", Color::Blue),
        };
        for outline in outlines_of(label, body.shape.silhouette(right, up)) {
            let outline = outline.color(color);
            drawing = drawing.shape(match color {
                Color::Green => outline.outlined(),
                Color::Orange => outline,
                _ => outline.translucent(),
            });
        }
    }
    drawing
}
