//! From a scene to the lines of a rectilinear grid and what closes its six faces.

mod article;
pub(crate) mod fast;
mod features;
mod grading;
#[cfg(test)]
pub(crate) mod samples;
#[cfg(test)]
mod tests;
mod timestep;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_verifier::Finding;

use crate::scene::{Axis, Boundary, Bounds, LIGHT_SPEED, Material, Method, Port, Primitive, Scene};

use crate::engine::Pulse;
pub(crate) use fast::effective_divisor;
pub(crate) use features::{is_bare_wire, largest_index};

/// The cells of a `PML_8` face.
const PML_CELLS: usize = 8;
/// Far above any mesh that fits in memory, and a bound on the work of making the lines.
const MAX_LINES: usize = 20_000;
/// What openEMS holds for each cell while it sets up its operator.
const BYTES_PER_CELL: u64 = 160;
const SMALLER_MESH: &str = "lower the mesh divisor, the air margin or the top of the band, and check that lengths are in millimetres";

/// A grid. A sheet, wire or port has the very same coordinate as its line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mesh {
    /// In millimetres, rising, and at least two on each axis.
    pub(crate) lines: [Vec<f64>; 3],
    /// In the order xmin, xmax, ymin, ymax, zmin, zmax.
    pub(crate) boundaries: [Boundary; 6],
    /// The shortest vacuum wavelength over the divisor.
    pub(crate) resolution_mm: f64,
    pub(crate) air_margin_mm: f64,
}

/// The size of a mesh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct MeshInfo {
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
    pub(crate) fn of(scene: &Scene) -> Result<Self> {
        let scene = &scene.rounded();
        let bounds = scene
            .bounds()
            .context("the model is empty; add a primitive and a port")?;
        let mesh = match scene.method {
            Method::Article => article::mesh(scene, bounds)?,
            Method::Fast => fast::mesh(scene, bounds)?,
        };
        for (lines, axis) in mesh.lines.iter().zip(["x", "y", "z"]) {
            ensure!(
                lines.len() > 2,
                "the domain has no room along {axis}; make one of those faces absorbing"
            );
        }
        mesh.ensure_fits()?;
        Ok(mesh)
    }

    /// Refuses a mesh that the engine could not hold in memory.
    pub(crate) fn ensure_fits(&self) -> Result<()> {
        let needed = self.cells().saturating_mul(BYTES_PER_CELL);
        let memory = memory_bytes()?;
        ensure!(
            needed <= memory,
            "the mesh is too large: its {} cells need about {:.1} GiB of memory and this machine has {:.1} GiB; {SMALLER_MESH}",
            self.cells(),
            needed as f64 / f64::from(1 << 30),
            memory as f64 / f64::from(1 << 30),
        );
        Ok(())
    }

    pub(crate) fn cells(&self) -> u64 {
        let intervals = self.lines.iter().map(|lines| lines.len() as u64 - 1);
        intervals.product()
    }

    pub(crate) fn info(&self) -> MeshInfo {
        let extreme = |pick: fn(f64, f64) -> f64| {
            self.lines.each_ref().map(|lines| {
                let cells = lines.windows(2).map(|pair| pair[1] - pair[0]);
                cells.reduce(pick).unwrap_or_default()
            })
        };
        let min_cell_mm = extreme(f64::min);
        let stiffness: f64 = min_cell_mm.iter().map(|cell| cell.powi(-2)).sum();
        MeshInfo {
            lines: self.lines.each_ref().map(Vec::len),
            cells: self.cells(),
            min_cell_mm,
            max_cell_mm: extreme(f64::max),
            mesh_res_mm: self.resolution_mm,
            air_margin_mm: self.air_margin_mm,
            sim_box_mm: [0, 1].map(|side| [0, 1, 2].map(|axis| self.line_from(2 * axis + side, 0))),
            dt_courant_s: 1e-9 / (LIGHT_SPEED * stiffness.sqrt()),
            boundaries: self.boundaries,
        }
    }

    /// The line that is `depth` cells in from a face, or the farthest one.
    pub(crate) fn line_from(&self, face: usize, depth: usize) -> f64 {
        let lines = &self.lines[face / 2];
        let depth = depth.min(lines.len() - 1);
        lines[[depth, lines.len() - 1 - depth][face % 2]]
    }

    /// Where a PEC or PMC face mirrors. A magnetic wall lies midway between the outer two lines.
    pub(crate) fn wall_position(&self, face: usize) -> f64 {
        let depth = usize::from(self.boundaries[face] == Boundary::Pmc);
        self.line_from(face, 0)
            .midpoint(self.line_from(face, depth))
    }

    /// The surface on which the far field is recorded, just clear of each face, or why there is none.
    pub(crate) fn recording_box(&self, scene: &Scene) -> Result<Bounds, &'static str> {
        let plane = |face: usize| {
            let depth = match self.boundaries[face] {
                Boundary::Mur => 2,
                Boundary::Pml8 => PML_CELLS + 1,
                Boundary::Pec | Boundary::Pmc => 1,
            };
            self.line_from(face, depth)
        };
        if (self.boundaries.chunks(2)).any(|pair| pair.iter().all(|face| !face.absorbs())) {
            return Err("between two facing PEC or PMC walls there is no far field");
        }
        if !self.faces_reaching(scene, plane).is_empty() {
            return Err("the air around the structure has no room to record the far field");
        }
        Ok(Bounds {
            min: [0, 2, 4].map(plane),
            max: [1, 3, 5].map(plane),
        })
    }

    /// The time step of a `fast` run.
    pub(crate) fn stable_timestep_s(&self, scene: &Scene) -> f64 {
        let lowest_eps_r = scene
            .primitives
            .iter()
            .fold(1.0, |lowest, it| match it.material {
                Material::Dielectric { eps_r, .. } => eps_r.min(lowest),
                _ => lowest,
            });
        timestep::in_vacuum(&self.lines) * lowest_eps_r.sqrt()
    }

    /// What can be said of a mesh before it is solved.
    pub(crate) fn checks(&self, scene: &Scene) -> Vec<Finding> {
        let (scene, info) = (&scene.rounded(), self.info());
        let [x, y, z] = info.lines;
        let size = format!("{} cells on {x} × {y} × {z} lines", info.cells);
        let mut checks = vec![if info.cells < 2_000_000 {
            Finding::pass("mesh_size", size)
        } else {
            Finding::warn("mesh_size", format!("{size} make a slow run")).with_fix(SMALLER_MESH)
        }];

        let in_absorber = self.faces_reaching(scene, |face| match self.boundaries[face] {
            Boundary::Pml8 => self.line_from(face, PML_CELLS),
            _ => self.line_from(face, 0),
        });
        let wider = "widen the air margin or raise the mesh divisor";
        if !in_absorber.is_empty() {
            let faces = in_absorber.join(", ");
            let detail = format!("the absorbing layer reaches the structure at {faces}");
            checks.push(Finding::fail("absorber_clearance", detail).with_fix(wider));
        } else if let (true, Err(reason)) = (scene.far_field.enabled, self.recording_box(scene)) {
            let fix = format!("turn the far field off, or use absorbing faces and {wider}");
            checks.push(Finding::warn("far_field_surface", reason).with_fix(fix));
        }
        for port in &scene.ports {
            checks.extend(self.port_on_wall(port));
            checks.extend(self.port_without_middle(port));
        }

        checks.extend(
            scene
                .primitives
                .iter()
                .filter_map(|it| self.unresolved_dielectric(it)),
        );

        let pulse_steps = (Pulse::of(scene).duration_s() / self.stable_timestep_s(scene)).ceil();
        let limit = scene.fdtd.max_timesteps;
        if 2.0 * pulse_steps > f64::from(limit) {
            let detail =
                format!("the pulse alone takes {pulse_steps} or more of the {limit} steps allowed");
            let fix = format!(
                "raise `max_timesteps` to {}, or remove the tiny feature that sets the time step",
                5.0 * pulse_steps
            );
            checks.push(Finding::warn("step_limit", detail).with_fix(fix));
        }

        let smallest = info.min_cell_mm.into_iter().fold(f64::INFINITY, f64::min);
        let largest = info.max_cell_mm.into_iter().fold(0.0, f64::max);
        if largest > 50.0 * smallest {
            let detail = format!(
                "cells range from {smallest:.3} to {largest:.3} mm, and the smallest sets the time step"
            );
            checks.push(Finding::info("cell_ratio", detail));
        }
        checks
    }

    /// The engine takes a cell's permittivity from its middle, yet counts as used a dielectric
    /// that only touches a line.
    fn unresolved_dielectric(&self, primitive: &Primitive) -> Option<Finding> {
        let bounds = primitive.shape.bounds();
        let fills_a_cell = |axis: usize| {
            let mut middles = self.lines[axis]
                .windows(2)
                .map(|pair| pair[0].midpoint(pair[1]));
            middles.any(|middle| bounds.min[axis] < middle && middle < bounds.max[axis])
        };
        (!primitive.material.conducts() && !(0..3).all(fills_a_cell)).then(|| {
            let detail = format!(
                "the engine would ignore `{}`, which fills no cell",
                primitive.name
            );
            Finding::fail("primitives_used", detail)
                .with_fix("give the dielectric some thickness, or refine the mesh")
        })
    }

    /// The engine gives no warning for a port that lies flat in a wall, where it cannot work.
    fn port_on_wall(&self, port: &Port) -> Option<Finding> {
        let bounds = port.bounds();
        let face = (0..6).find(|&face| {
            let line = self.line_from(face, 0);
            !self.boundaries[face].absorbs()
                && bounds.min[face / 2] == line
                && bounds.max[face / 2] == line
        })?;
        let fault = match self.boundaries[face] {
            Boundary::Pec => "PEC face, which shorts it",
            _ => "PMC face, where it carries no current",
        };
        let detail = format!(
            "port {} lies in {}, a {fault}",
            port.number, FACE_NAMES[face]
        );
        Some(
            Finding::fail("port_on_wall", detail)
                .with_fix("make that face absorbing, or move the port away from it"),
        )
    }

    /// Across a single cell the engine reads the voltage on the port's rim, where the field is not
    /// the mean. The power that the port seems to accept is then off by up to a sixth.
    fn port_without_middle(&self, port: &Port) -> Option<Finding> {
        let bounds = port.bounds();
        let is_one_cell = |axis: &Axis| {
            let (low, high) = (bounds.min[axis.index()], bounds.max[axis.index()]);
            low < high && !(self.lines[axis.index()].iter()).any(|&it| low < it && it < high)
        };
        port.direction.across().into_iter().find(is_one_cell)?;
        let detail = format!(
            "port {} is one cell wide, so its voltage is read on its rim; its impedance and the efficiency may be off",
            port.number
        );
        let fix = "use the `fast` method, give the port no width, or raise the mesh divisor";
        Some(Finding::warn("port_width", detail).with_fix(fix))
    }

    /// The absorbing faces whose `plane` touches or cuts the structure.
    fn faces_reaching(&self, scene: &Scene, plane: impl Fn(usize) -> f64) -> Vec<&'static str> {
        let Some(bounds) = scene.bounds() else {
            return Vec::new();
        };
        (0..6)
            .filter(|&face| self.boundaries[face].absorbs())
            .filter(|&face| match face % 2 {
                0 => plane(face) >= bounds.min[face / 2],
                _ => plane(face) <= bounds.max[face / 2],
            })
            .map(|face| FACE_NAMES[face])
            .collect()
    }
}

/// The same scene with every cell `factor` times narrower, and as much more time to run.
pub(crate) fn refined(scene: &Scene, factor: f64) -> Scene {
    let scaled = |count: u32| (f64::from(count) * factor).round().max(1.0) as u32;
    let mut refined = scene.clone();
    refined.mesh.divisor = effective_divisor(scene) * factor;
    refined.mesh.thin_layer_cells = scaled(scene.mesh.thin_layer_cells);
    refined.fdtd.max_timesteps = scaled(scene.fdtd.max_timesteps);
    refined
}

/// In the order of [`Mesh::boundaries`].
pub(crate) const FACE_NAMES: [&str; 6] = ["xmin", "xmax", "ymin", "ymax", "zmin", "zmax"];

/// Refuses a number of lines before they are made.
fn check_line_count(count: f64) -> Result<()> {
    ensure!(
        count <= MAX_LINES as f64,
        "the mesh is too large for memory: it needs over {MAX_LINES} lines on one axis; {SMALLER_MESH}"
    );
    Ok(())
}

fn memory_bytes() -> Result<u64> {
    let mut system = sysinfo::System::new().context("cannot read this machine's memory size")?;
    system.refresh_memory();
    let limits = system.cgroup_limits();
    Ok(limits.map_or(system.total_memory(), |limits| limits.total_memory))
}

/// Rising lines, to which one is added only if it keeps its distance from those already there.
#[derive(Default)]
struct Lines(Vec<f64>);

impl Lines {
    fn has_near(&self, position: f64, distance: f64) -> bool {
        let next = self.0.partition_point(|&line| line < position - distance);
        self.0
            .get(next)
            .is_some_and(|&line| line <= position + distance)
    }

    fn add(&mut self, position: f64, clearance: f64) {
        if !self.has_near(position, clearance) {
            let place = self.0.partition_point(|&line| line < position);
            self.0.insert(place, position);
        }
    }
}
