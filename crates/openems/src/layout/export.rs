//! Writes a project's design as the files of a board.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use simgate_antenna::geometry::{Axis, Bounds, Point, TOLERANCE};
use simgate_antenna::shape::single_ring;
use simgate_jail::JailedPath;
use simgate_layout::gerber::Pad;
use simgate_layout::plane::{Rectangle, describe};
use simgate_layout::{Notes, write};

use super::Changes;
use super::artwork::{self, Artwork};
use crate::store::Project;

const FOLDER: &str = "export";
/// The diameter of the pad at each end of a port, which is small so as to stay within the copper.
const PAD_DIAMETER_MM: f64 = 0.2;
/// A port ends on a layer if it ends within a foil's thickness of it.
const ON_LAYER_MM: f64 = 0.11;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Exported {
    folder: String,
    files: Vec<String>,
    #[serde(flatten)]
    changes: Changes,
}

/// Writes every format into a new folder of the project.
pub fn export(project: &Project) -> Result<Exported> {
    let model = project.model()?;
    let mut notes = Notes::default();
    let mut artwork = artwork::of(&model.bodies()?, &mut notes)?;
    for (name, bounds, axis) in model.gaps() {
        let pads = add_pads(&mut artwork, bounds, axis);
        let [x, y, _] = bounds.centre();
        notes.left_out.push(format!(
            "{name} at {}, whose part or connector is yours to add; its pads in the footprint: {}",
            describe([x, y]),
            if pads.is_empty() {
                "none".to_owned()
            } else {
                pads.join(" and ")
            }
        ));
    }
    let faces = model.scene().ok().and_then(|scene| scene.boundaries);
    if faces.is_some_and(|faces| faces.iter().any(|face| !face.absorbs())) {
        let note = "a PEC or PMC face stands for metal or a mirror image, which the files lack";
        notes.warnings.push(note.to_owned());
    }
    if !artwork.board.vias.is_empty() {
        let note =
            "in the KiCad footprint each via is a pad through all layers, with a ring of 0.1 mm";
        notes.simplified.push(note.to_owned());
    }
    if artwork.board.top_mask.is_none() {
        let note =
            "solder mask, which the model lacks; a mask over the antenna lowers its resonance";
        notes.left_out.push(note.to_owned());
    }
    let files = write::files(project.name(), &artwork.board, |piece| {
        single_ring(&piece.outline, &piece.holes, |&point| point)
    })?;
    let folder = new_folder(project)?;
    for file in &files {
        folder.child(&file.name)?.write(&file.bytes)?;
    }
    Ok(Exported {
        folder: folder.absolute().display().to_string(),
        files: files.into_iter().map(|file| file.name).collect(),
        changes: notes.into(),
    })
}

/// `export`, or else the first of `export_2`, `export_3` and so on that does not exist.
fn new_folder(project: &Project) -> Result<JailedPath> {
    let mut folder = project.folder().child(FOLDER)?;
    let mut number = 1;
    while !folder.claim_folder()? {
        number += 1;
        folder = project.folder().child(&format!("{FOLDER}_{number}"))?;
    }
    Ok(folder)
}

/// Gives the footprint a pad on the copper at each end of a gap, and returns the pads' numbers.
fn add_pads(artwork: &mut Artwork, bounds: Bounds, axis: Axis) -> Vec<String> {
    let end = |position: f64| -> Point {
        let mut point = bounds.centre();
        point[axis] = position;
        point
    };
    let reach = if axis == Axis::Z {
        0.0
    } else {
        PAD_DIAMETER_MM / 2.0 + TOLERANCE
    };
    let mut numbers = Vec::new();
    for [x, y, z] in [end(bounds.max[axis] + reach), end(bounds.min[axis] - reach)] {
        let number = 1 + artwork
            .board
            .copper
            .iter()
            .map(|(_, it)| it.pads.len())
            .sum::<usize>();
        let position = artwork
            .levels
            .iter()
            .position(|level| (level - z).abs() <= ON_LAYER_MM);
        if let Some((_, layer)) = position.and_then(|it| artwork.board.copper.get_mut(it)) {
            let radius = PAD_DIAMETER_MM / 2.0;
            layer.pads.push(Pad {
                name: number.to_string(),
                bounds: Rectangle::between([x - radius, y - radius], [x + radius, y + radius]),
                piece: None,
            });
            numbers.push(number.to_string());
        }
    }
    numbers
}
