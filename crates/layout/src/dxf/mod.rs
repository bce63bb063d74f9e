//! Reads the areas of a DXF drawing in its text form.

mod curves;
mod entities;
mod hatch;
mod records;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use self::entities::{Figures, Sketch};
use self::records::Drawing;
use crate::budget::Budget;
use crate::plane::{Region, contours, describe};
use crate::{Notes, Unit, counted};

/// The ends of two lines are joined if they are this close.
const JOINING_TOLERANCE_MM: f64 = 0.005;
const BINARY_SIGNATURE: &str = "AutoCAD Binary DXF";
const MAX_NAMED_LAYERS: usize = 30;

/// True if the text begins as a DXF file does.
pub fn is_dxf(text: &str) -> bool {
    let mut lines = simgate_text::lines(text).map(str::trim).take(100);
    text.starts_with(BINARY_SIGNATURE) || lines.any(|line| line.eq_ignore_ascii_case("SECTION"))
}

/// The area of one layer, or of all if `layer` is `*`. A given `unit` overrules the file's.
pub fn read(
    text: &str,
    unit: Option<Unit>,
    layer: Option<&str>,
    notes: &mut Notes,
) -> Result<Region> {
    ensure!(
        !text.starts_with(BINARY_SIGNATURE),
        "the DXF file is binary; save it as ASCII DXF"
    );
    let drawing = Drawing::parse(text)?;
    if let Some((given, stated)) = unit.zip(drawing.unit).filter(|(a, b)| a != b) {
        notes.warnings.push(format!(
            "the file's unit is {} mm, and `unit` made it {} mm",
            stated.millimetres, given.millimetres
        ));
    }
    let mut budget = Budget::default();
    let sketch = Sketch::of(&drawing, Unit::known(unit.or(drawing.unit))?, &mut budget)?;
    for (kind, count) in &sketch.annotations {
        notes.left_out.push(format!("{count} × {kind}"));
    }
    let mut rings = Vec::new();
    for figures in chosen(sketch.layers, layer, notes)? {
        rings.extend(area_of(figures, &mut budget, notes)?.into_rings());
    }
    Region::within(&rings)
}

/// Layers are never united unasked, since one of them is often the board's outline.
fn chosen(
    mut layers: BTreeMap<String, Figures>,
    wanted: Option<&str>,
    notes: &mut Notes,
) -> Result<Vec<Figures>> {
    let names = |layers: &BTreeMap<String, Figures>| {
        let quoted = layers.keys().map(|name| format!("`{name:.60}`"));
        simgate_text::listed(quoted, MAX_NAMED_LAYERS)
    };
    match wanted {
        None if layers.len() > 1 => bail!(
            "the drawing has shapes on several layers; pass `layer` as `*` for all, or as one of: {}",
            names(&layers)
        ),
        None | Some("*") => Ok(layers.into_values().collect()),
        Some(wanted) => {
            let figures = layers.remove(&wanted.to_uppercase()).with_context(|| {
                let known = names(&layers);
                format!("`layer` must be one of {known}, or `*` for all: `{wanted:.60}`")
            })?;
            if !layers.is_empty() {
                notes
                    .left_out
                    .push(format!("the layers {}", names(&layers)));
            }
            Ok(vec![figures])
        }
    }
}

fn area_of(figures: Figures, budget: &mut Budget, notes: &mut Notes) -> Result<Region> {
    if let Some(kind) = figures.unread.first() {
        bail!(
            "the layer has a {kind:.40} that cannot be read as a flat shape; explode it into \
             polylines in the xy plane, or move it to another layer"
        );
    }
    let chains = contours::chain(figures.paths, JOINING_TOLERANCE_MM, budget)?;
    if chains.widest_gap > 1e-6 {
        let micrometres = 1e3 * chains.widest_gap;
        let note = format!("ends of lines up to {micrometres:.3} µm apart were joined");
        notes.merged.push(note);
    }
    let outlines = [figures.outlines, chains.closed].concat();
    if let Some(&end) = chains.loose_ends.first() {
        let (lines, end) = (counted(chains.loose_ends.len(), "open line"), describe(end));
        ensure!(
            !outlines.is_empty() || !figures.filled.is_empty(),
            "no outline is closed, and one ends at {end}; close it, or give the polyline a width"
        );
        notes.left_out.push(format!("{lines} of no width"));
        notes.warnings.push(format!(
            "a line that ends at {end} encloses nothing; if it is copper, close it or give it a width"
        ));
    }
    let outline_count = outlines.len();
    let (enclosed, hole_count) = contours::fill(outlines, budget)?;
    let region = Region::within(enclosed.rings().chain(&figures.filled))?;
    if outline_count + figures.filled.len() > 1 {
        let pieces = counted(region.pieces.len(), "piece");
        notes.merged.push(format!("the shapes form {pieces}"));
    }
    if hole_count > 0 {
        let outlines = counted(hole_count, "outline");
        notes
            .merged
            .push(format!("cut out, as lying inside another: {outlines}"));
    }
    Ok(region)
}
