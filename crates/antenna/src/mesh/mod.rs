//! Meshing: the lines of a rectilinear grid for a scene, and the boundary at each of its faces.

mod checks;
mod connections;
mod displacement;
pub mod graded;
mod grading;
mod limits;
mod lines;
mod meshed;
mod smoothing;
mod sub_cell;
mod symmetry;
#[cfg(test)]
mod tests;
mod timestep;
mod uniform;
mod via_walls;
mod wiring;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::lines::{cell_widths, nearest_line, reaching};
pub use self::meshed::{
    LineLayout, LineProbe, MeshedScene, PARTIAL_CELL_NAME, PartialCell, PortLayout,
};
pub use self::sub_cell::with_sub_cell_errors;
pub use self::symmetry::{Part, Plane};
use crate::geometry::{Axis, Bounds, Face, Side};
use crate::scene::{Boundary, Mesher, Scene};
use crate::units::LIGHT_SPEED;

/// The thickness of a `PML_8` boundary, in cells.
const PML_CELLS: usize = 8;

/// A rectilinear grid. A sheet, wire or port has exactly the coordinate of its mesh line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mesh {
    /// The line coordinates in millimetres, ascending. Each axis has at least two.
    pub lines: [Vec<f64>; 3],
    /// The boundary condition at each [`Face`].
    pub boundaries: [Boundary; 6],
    /// The shortest vacuum wavelength over the divisor.
    pub resolution_mm: f64,
    pub air_margin_mm: f64,
}

/// The size of a mesh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MeshInfo {
    pub lines: [usize; 3],
    pub cells: u64,
    pub min_cell_mm: [f64; 3],
    pub max_cell_mm: [f64; 3],
    pub mesh_res_mm: f64,
    pub air_margin_mm: f64,
    /// The lowest and the highest corner.
    pub sim_box_mm: [[f64; 3]; 2],
    pub dt_courant_s: f64,
    pub boundaries: [Boundary; 6],
}

impl Mesh {
    /// Meshes a scene by its method, unless the result would not fit in memory.
    pub fn of(scene: &Scene) -> Result<Self> {
        let scene = &scene.rounded();
        let bounds = scene
            .extent()
            .context("the model is empty; add a primitive and a port")?;
        let mesh = match scene.method.parts().mesher {
            Mesher::Uniform => uniform::mesh(scene, bounds)?,
            Mesher::Graded => graded::mesh(scene, bounds)?,
        };
        mesh.ensure_solvable()?;
        Ok(mesh)
    }

    fn ensure_solvable(&self) -> Result<()> {
        for axis in Axis::ALL {
            ensure!(
                self.lines[axis].len() > 2,
                "the domain has no room along {axis}; make one of those faces absorbing"
            );
        }
        self.ensure_fits()
    }

    /// Refuses a mesh that the engine could not hold in this machine's memory.
    pub fn ensure_fits(&self) -> Result<()> {
        limits::check_cell_count(self.cells())
    }

    pub fn cells(&self) -> u64 {
        let intervals = self.lines.iter().map(|lines| lines.len() as u64 - 1);
        intervals.product()
    }

    pub fn info(&self) -> MeshInfo {
        let domain = self.domain();
        let cell_on_each_axis = |pick: fn(f64, f64) -> f64| {
            self.lines
                .each_ref()
                .map(|lines| cell_widths(lines).reduce(pick).unwrap_or_default())
        };
        let min_cell_mm = cell_on_each_axis(f64::min);
        let inverse_squares: f64 = min_cell_mm.iter().map(|cell| cell.powi(-2)).sum();
        MeshInfo {
            lines: self.lines.each_ref().map(Vec::len),
            cells: self.cells(),
            min_cell_mm,
            max_cell_mm: cell_on_each_axis(f64::max),
            mesh_res_mm: self.resolution_mm,
            air_margin_mm: self.air_margin_mm,
            sim_box_mm: [domain.min, domain.max],
            dt_courant_s: 1e-9 / (LIGHT_SPEED * inverse_squares.sqrt()),
            boundaries: self.boundaries,
        }
    }

    /// The box that the outermost lines enclose.
    pub fn domain(&self) -> Bounds {
        Bounds::from_faces(|face| self.line_from(face, 0))
    }

    /// The faces through which waves leave.
    pub fn absorbing_faces(&self) -> impl Iterator<Item = Face> {
        Face::ALL
            .into_iter()
            .filter(|&face| self.boundaries[face].absorbs())
    }

    /// The PEC and PMC faces.
    pub fn mirror_faces(&self) -> impl Iterator<Item = Face> {
        Face::ALL
            .into_iter()
            .filter(|&face| !self.boundaries[face].absorbs())
    }

    /// The coordinate of a PEC or PMC wall. A magnetic wall lies midway between the outer two
    /// lines.
    pub fn wall_position(&self, face: Face) -> f64 {
        let outermost = self.line_from(face, 0);
        if self.boundaries[face] == Boundary::Pmc {
            outermost.midpoint(self.line_from(face, 1))
        } else {
            outermost
        }
    }

    /// The part of the domain that is outside every PML.
    pub fn free_space(&self) -> Bounds {
        Bounds::from_faces(|face| match self.boundaries[face] {
            Boundary::Pml8 => self.line_from(face, PML_CELLS),
            Boundary::Mur | Boundary::Pec | Boundary::Pmc => self.line_from(face, 0),
        })
    }

    /// The largest box on which the boundaries do not disturb the engine's fields.
    pub fn inside_boundaries(&self) -> Bounds {
        Bounds::from_faces(|face| {
            let depth = match self.boundaries[face] {
                Boundary::Mur => 2,
                Boundary::Pml8 => PML_CELLS + 1,
                Boundary::Pec | Boundary::Pmc => 1,
            };
            self.line_from(face, depth)
        })
    }

    /// The surface on which the far field is recorded, just inside each boundary. The error is the
    /// reason why the mesh has no such surface.
    pub fn recording_box(&self, scene: &Scene) -> Result<Bounds, &'static str> {
        let is_closed = |axis: Axis| {
            Side::BOTH
                .iter()
                .all(|&side| !self.boundaries[axis.face(side)].absorbs())
        };
        if Axis::ALL.into_iter().any(is_closed) {
            return Err("between two facing PEC or PMC walls there is no far field");
        }
        let surface = self.inside_boundaries();
        if !self.faces_reaching(scene, surface).is_empty() {
            return Err("the air around the structure has no room to record the far field");
        }
        Ok(surface)
    }

    /// The longest time step at which the scene's materials are stable on this mesh, in seconds.
    fn stable_timestep_s(&self, scene: &Scene) -> f64 {
        let lowest_eps_r = scene.permittivities().fold(1.0, f64::min);
        timestep::in_vacuum(&self.lines) * lowest_eps_r.sqrt()
    }

    /// The digest of a scene that is solved on this mesh, regardless of its mesh settings.
    ///
    /// Stored results depend on every byte of this form, as on that of [`Scene::digest`].
    pub fn digest_with(&self, scene: &Scene) -> String {
        let Self {
            lines,
            boundaries,
            resolution_mm,
            air_margin_mm,
        } = self;
        scene.digest_on(json!({
            "lines": lines,
            "boundaries": boundaries,
            "resolution_mm": resolution_mm,
            "air_margin_mm": air_margin_mm,
        }))
    }

    /// The line that is `depth` cells in from a face, or the opposite face if the axis is shorter.
    fn line_from(&self, face: Face, depth: usize) -> f64 {
        let lines = &self.lines[face.axis()];
        let last = lines.len() - 1;
        match face.side() {
            Side::Low => lines[depth.min(last)],
            Side::High => lines[last.saturating_sub(depth)],
        }
    }

    /// The width of the cell on one side of the line nearest to `position`. Beyond the domain it is
    /// that of the outermost cell.
    fn cell_beyond(&self, axis: Axis, position: f64, side: Side) -> f64 {
        let lines = &self.lines[axis];
        let line = nearest_line(lines, position);
        let cell = [line.saturating_sub(1), line][side].min(lines.len() - 2);
        lines[cell + 1] - lines[cell]
    }

    /// The width of the widest cell that reaches into `span`.
    fn widest_cell(&self, axis: Axis, span: [f64; 2]) -> f64 {
        let lines = &self.lines[axis];
        cell_widths(&lines[reaching(lines, span)]).fold(0.0, f64::max)
    }

    /// The box with each face on the nearest line, as the engine takes a port.
    fn snapped(&self, bounds: Bounds) -> Bounds {
        Bounds::from_faces(|face| {
            let lines = &self.lines[face.axis()];
            lines[nearest_line(lines, bounds.position(face))]
        })
    }

    /// The absorbing faces at which `surface` touches or cuts the structure.
    fn faces_reaching(&self, scene: &Scene, surface: Bounds) -> Vec<Face> {
        let Some(structure) = scene.bounds() else {
            return Vec::new();
        };
        self.absorbing_faces()
            .filter(|&face| surface.clearance(&structure, face) <= 0.0)
            .collect()
    }
}

/// The divisor that the mesher uses. A graded mesh of bare wires has at least 80.
pub fn effective_divisor(scene: &Scene) -> f64 {
    if scene.method.parts().mesher == Mesher::Graded && scene.is_bare_wire_antenna() {
        scene.mesh.divisor.max(graded::WIRE_DIVISOR)
    } else {
        scene.mesh.divisor
    }
}

/// The scene with each coordinate as its mesher takes it.
pub(crate) fn simplified(scene: &Scene) -> Scene {
    match scene.method.parts().mesher {
        Mesher::Uniform => scene.rounded(),
        Mesher::Graded => graded::simplify(scene).scene,
    }
}

/// The names of the dielectrics of a simplified scene that get a model in place of cells.
pub(crate) fn film_names(scene: &Scene) -> Vec<&str> {
    let films = sub_cell::SubCell::of(scene).films.into_iter();
    films
        .map(|film| scene.primitives[film.body].name.as_str())
        .collect()
}

/// The ratio of neighbouring cells in a graded mesh. It falls as the mesh is refined, so that all
/// cells shrink in proportion.
fn growth_ratio(scene: &Scene) -> f64 {
    let refinement = graded::refinement(scene).max(1.0);
    scene.mesh.smooth_ratio.powf(refinement.recip())
}

/// The same scene with every cell `factor` times narrower, and `factor` times the step limit.
pub fn refined(scene: &Scene, factor: f64) -> Scene {
    let scaled = |count: u32| (f64::from(count) * factor).round().max(1.0) as u32;
    let mut refined = scene.clone();
    refined.mesh.divisor = effective_divisor(scene) * factor;
    refined.mesh.thin_layer_cells = scaled(scene.mesh.thin_layer_cells);
    for region in &mut refined.refined_regions {
        region.cell_mm = region.cell_mm.map(|cell| cell / factor);
    }
    refined.fdtd.max_timesteps = scaled(scene.fdtd.max_timesteps);
    refined
}
