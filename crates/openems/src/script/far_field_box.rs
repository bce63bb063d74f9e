//! Checks the box on which a script records the fields for its far field.

use simgate_antenna::geometry::{Bounds, Face};
use simgate_antenna::mesh::Mesh;
use simgate_antenna::scene::{Boundary, Scene};
use simgate_verifier::Finding;

use super::structure::FieldDump;
use crate::check::ProjectCheck;

/// The name that the binding gives a box unless the script chooses one.
const DEFAULT_NAME: &str = "nf2ff";
/// A face may miss its place by this fraction of the box's size.
const ROUNDING: f64 = 1e-3;
const DEFAULT_BOX: &str = "call `CreateNF2FFBox()` with no arguments, after the mesh is complete";

/// True if the server can compute a far field from one of the dumps.
pub(super) fn is_readable(dumps: &[FieldDump], boundaries: [Boundary; 6]) -> bool {
    dumps
        .iter()
        .any(|dump| why_unreadable(dump, boundaries).is_none())
}

/// A failure if a box does not enclose the antenna, or a warning if the server cannot read it.
pub(super) fn check(dumps: &[FieldDump], scene: &Scene, mesh: &Mesh) -> Option<Finding> {
    let readable = dumps
        .iter()
        .find(|dump| why_unreadable(dump, mesh.boundaries).is_none());
    // A dump of one face or of a volume is for looking at the field.
    let dump = readable.or_else(|| dumps.iter().find(|dump| dump.faces.len() > 1))?;
    let name = &dump.name;
    if let Some(problem) = misplacement(dump, scene, mesh) {
        let detail =
            format!("the far-field box `{name}` {problem}, so its far field would be wrong");
        return Some(Finding::fail(ProjectCheck::FarFieldBox, detail).with_fix(DEFAULT_BOX));
    }
    let reason = why_unreadable(dump, mesh.boundaries)?;
    let detail = format!(
        "the server gives no far field, and has not checked the script's own, since the far-field box `{name}` {reason}"
    );
    Some(Finding::warn(ProjectCheck::FarFieldBox, detail).with_fix(DEFAULT_BOX))
}

fn why_unreadable(dump: &FieldDump, boundaries: [Boundary; 6]) -> Option<&'static str> {
    let absorbing_faces = boundaries.iter().filter(|face| face.absorbs()).count();
    if !dump.is_in_time {
        Some(
            "records in the frequency domain, where the engine's samples alias near the top of the band",
        )
    } else if dump.name != DEFAULT_NAME {
        Some("has a name of its own")
    } else if absorbing_faces == 0 || dump.faces.len() != absorbing_faces {
        Some("does not have one face for each absorbing boundary")
    } else {
        None
    }
}

/// How the box fails to lie between the structure and the boundaries, if it does.
fn misplacement(dump: &FieldDump, scene: &Scene, mesh: &Mesh) -> Option<String> {
    let surface = dump.faces.iter().copied().reduce(Bounds::union)?;
    let structure = scene.bounds()?;
    let rounding = ROUNDING * surface.longest_side();
    Face::ALL.into_iter().find_map(|face| {
        if !mesh.boundaries[face].absorbs() {
            let is_closed = dump.faces.len() == Face::ALL.len();
            let gap = mesh.inside_boundaries().clearance(&surface, face);
            (gap > rounding && !is_closed)
                .then(|| format!("is open at {face}, and does not reach the wall there"))
        } else if surface.clearance(&structure, face) <= 0.0 {
            Some(format!("does not enclose the antenna at {face}"))
        } else {
            (mesh.free_space().clearance(&surface, face) < -rounding)
                .then(|| format!("lies in the absorbing layer at {face}"))
        }
    })
}
