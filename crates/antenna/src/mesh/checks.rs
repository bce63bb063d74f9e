//! Checks on a mesh, made before it is solved.

use simgate_verifier::Finding;

use super::graded::{costliest_feature, merging_distance, simplify};
use super::limits::SMALLER_MESH;
use super::sub_cell::SubCell;
use super::{Mesh, MeshInfo, MeshedScene, PortLayout};
use crate::check::Check;
use crate::geometry::{Axis, Bounds, TOLERANCE, describe};
use crate::scene::{Boundary, Material, Mesher, Port, Primitive, Pulse, Scene};

/// A mesh with at least this many cells gets a warning that the run is slow.
const SLOW_CELLS: u64 = 2_000_000;
/// A ratio of the largest cell to the smallest above this value is reported.
const NOTABLE_CELL_RATIO: f64 = 50.0;
/// A step limit below this many pulse lengths gets a warning.
const MIN_RUN_PULSES: f64 = 2.0;
/// The step limit that the warning suggests, in pulse lengths.
const SUGGESTED_RUN_PULSES: f64 = 5.0;
const MORE_AIR: &str = "widen the air margin or raise the mesh divisor";

impl Mesh {
    pub fn checks(&self, scene: &Scene) -> Vec<Finding> {
        let info = self.info();
        let MeshedScene {
            scene: meshed,
            timestep_s,
            port_layouts,
            ..
        } = &self.meshed(scene);
        let mut checks = vec![check_size(&info), self.check_connections(scene)];
        let scene = &scene.rounded();
        let resolved: Vec<Primitive> = match scene.method.parts().mesher {
            Mesher::Uniform => {
                checks.extend(self.check_edges(scene));
                scene.primitives.clone()
            }
            Mesher::Graded => {
                let simplified = simplify(scene);
                let sub_cell = SubCell::of(&simplified.scene);
                checks.extend(simplified.findings);
                checks.extend(sub_cell.note(scene));
                sub_cell.resolved(&simplified.scene).cloned().collect()
            }
        };
        checks.extend(self.check_refined_regions(scene));
        checks.extend(self.check_air(scene));
        for (port, meshed_port) in scene.ports.iter().zip(&meshed.ports) {
            checks.extend(self.check_port_on_wall(port));
            checks.extend(self.check_port_width(meshed_port));
        }
        checks.extend(self.check_elements_apart(&meshed.ports));
        checks.extend(port_layouts.iter().filter_map(check_line_probes));
        let filling =
            (resolved.iter()).filter(|body| !body.material.conducts() && scene.fills_space(body));
        checks.extend(filling.filter_map(|dielectric| self.check_dielectric(dielectric)));
        checks.extend(
            meshed
                .conductors()
                .find_map(|sheet| self.check_lossy_sheet(sheet)),
        );
        checks.extend(self.check_step_limit(scene, *timestep_s));
        checks.extend(check_cell_ratio(&info));
        checks
    }

    /// What makes a run on this mesh long, in words.
    pub fn costliest_feature(&self, scene: &Scene) -> String {
        let smallest_cell = || {
            let (_, cause) = self.smallest_cell(scene)?;
            Some(format!(
                "no kind of feature stands out; the time step is set by {cause}"
            ))
        };
        let is_graded = scene.method.parts().mesher == Mesher::Graded;
        let feature = is_graded
            .then(|| costliest_feature(&scene.rounded()))
            .flatten();
        feature.or_else(smallest_cell).unwrap_or_default()
    }

    fn check_refined_regions(&self, scene: &Scene) -> Option<Finding> {
        let mut regions = scene.refined_regions.iter().map(|region| region.bounds());
        let outside = regions.find(|region| !region.touches(&self.domain()))?;
        let detail = format!(
            "the refined region around {} lies outside the domain",
            describe(outside.centre())
        );
        Some(Finding::warn(Check::MeshSize, detail).with_fix("move it, or remove it from `refine`"))
    }

    /// The air must keep the absorber, and the far field's surface, clear of the structure.
    fn check_air(&self, scene: &Scene) -> Option<Finding> {
        let reached = self.faces_reaching(scene, self.free_space());
        if !reached.is_empty() {
            let faces: Vec<_> = reached.iter().map(ToString::to_string).collect();
            let detail = format!(
                "the absorbing layer reaches the structure at {}",
                faces.join(", ")
            );
            return Some(Finding::fail(Check::AbsorberClearance, detail).with_fix(MORE_AIR));
        }
        if !scene.far_field.enabled {
            return None;
        }
        let reason = self.recording_box(scene).err()?;
        let fix = format!("turn the far field off, or use absorbing faces and {MORE_AIR}");
        Some(Finding::warn(Check::FarFieldSurface, reason).with_fix(fix))
    }

    /// The engine gives no warning for a port that lies flat in a wall, where it cannot work.
    fn check_port_on_wall(&self, port: &Port) -> Option<Finding> {
        let face = self.mirror_faces().find(|&face| {
            let [low, high] = port.bounds().span(face.axis());
            let behind = |end: f64| (end - self.wall_position(face)) * face.side().outward();
            behind(low).min(behind(high)) > -TOLERANCE
        })?;
        let consequence = if self.boundaries[face] == Boundary::Pec {
            "PEC face, which shorts it"
        } else {
            "PMC face, where it carries no current"
        };
        let detail = format!("{} lies in {face}, a {consequence}", port.label());
        Some(
            Finding::fail(Check::PortOnWall, detail)
                .with_fix("make that face absorbing, or move the port away from it"),
        )
    }

    /// Across a single cell the engine reads the voltage at the port's edge, where the field is not
    /// the mean. The power that the port seems to accept is then off by up to a sixth.
    fn check_port_width(&self, port: &Port) -> Option<Finding> {
        let is_one_cell = |&axis: &Axis| {
            let [low, high] = port.bounds().span(axis);
            low < high
                && !self.lines[axis]
                    .iter()
                    .any(|&line| low < line && line < high)
        };
        port.voltage_axis().across().into_iter().find(is_one_cell)?;
        let detail = format!(
            "{} is one cell wide, so its voltage is read on its rim; its impedance and the efficiency may be off",
            port.label()
        );
        let fix = "use the `fast` method, give the port no width, or raise the mesh divisor";
        Some(Finding::warn(Check::PortWidth, detail).with_fix(fix))
    }

    /// The engine keeps only one resistor on a link of the grid, with no warning.
    fn check_elements_apart(&self, ports: &[Port]) -> Option<Finding> {
        let share_a_link = |first: &Port, second: &Port| {
            let axis = first.voltage_axis();
            let [a, b] = [first, second].map(|port| self.snapped(port.bounds()));
            axis == second.voltage_axis() && a.touches(&b) && a.shared_with(b).size()[axis] > 0.0
        };
        let mut elements = ports.iter().filter(|port| port.element.is_some());
        let (element, other) = elements.find_map(|element| {
            let mut others = ports.iter().filter(|other| other.number < element.number);
            Some((element, others.find(|other| share_a_link(element, other))?))
        })?;
        let detail = format!(
            "{} and {} lie on the same line of the mesh",
            element.label(),
            other.label()
        );
        let fix = "put them side by side with space between, or give one element both values with `parallel`";
        Some(Finding::fail(Check::PortsOnMesh, detail).with_fix(fix))
    }

    /// The engine takes a cell's permittivity from its centre, yet counts as used a dielectric
    /// that only touches a line.
    fn check_dielectric(&self, dielectric: &Primitive) -> Option<Finding> {
        let bounds = dielectric.shape.bounds();
        let fills_a_cell = |axis: Axis| {
            let mut centres = self.lines[axis]
                .windows(2)
                .map(|pair| pair[0].midpoint(pair[1]));
            centres.any(|centre| bounds.min[axis] < centre && centre < bounds.max[axis])
        };
        if Axis::ALL.into_iter().all(fills_a_cell) {
            return None;
        }
        let detail = format!(
            "the engine would ignore `{}`, which fills no cell",
            dielectric.name
        );
        Some(
            Finding::fail(Check::PrimitivesUsed, detail)
                .with_fix("give the dielectric some thickness, or refine the mesh"),
        )
    }

    /// The engine makes a lossy sheet perfect where it lies in a face of the domain, with no warning.
    fn check_lossy_sheet(&self, sheet: &Primitive) -> Option<Finding> {
        let bounds = sheet.shape.bounds();
        let normal = bounds.sheet_normal()?;
        let is_lossy = matches!(sheet.material, Material::ConductingSheet { .. });
        (is_lossy && self.domain().span(normal).contains(&bounds.min[normal])).then(|| {
            let detail = format!(
                "`{}` lies in a wall of the domain, which has no loss",
                sheet.name
            );
            Finding::fail(Check::MaterialsApplied, detail)
                .with_fix("move the wall away with `walls_mm`, or use a perfect metal")
        })
    }

    fn check_step_limit(&self, scene: &Scene, timestep_s: f64) -> Option<Finding> {
        let pulse_steps = (Pulse::of(scene).duration_s() / timestep_s).ceil();
        let limit = scene.fdtd.max_timesteps;
        if MIN_RUN_PULSES * pulse_steps <= f64::from(limit) {
            return None;
        }
        let (width, cause) = self.smallest_cell(scene)?;
        let detail = format!(
            "the pulse alone takes {pulse_steps} or more of the {limit} steps allowed, because of {cause}"
        );
        Some(if width < merging_distance(scene) {
            Finding::fail(Check::NearlyCoincident, detail)
                .with_fix("give both the same coordinate, or make the gap or the layer thicker")
        } else {
            Finding::warn(Check::StepLimit, detail).with_fix(format!(
                "raise `max_timesteps` to {}, or remove the tiny feature that sets the time step",
                SUGGESTED_RUN_PULSES * pulse_steps
            ))
        })
    }

    /// The width of the smallest cell, and a phrase that names the bodies nearest to its two lines.
    fn smallest_cell(&self, scene: &Scene) -> Option<(f64, String)> {
        let cells = Axis::ALL.into_iter().flat_map(|axis| {
            self.lines[axis]
                .array_windows()
                .map(move |&[low, high]| (high - low, axis, [low, high]))
        });
        let (width, axis, cell) = cells.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let bodies =
            (scene.primitives.iter()).map(|body| (format!("`{}`", body.name), body.shape.bounds()));
        let ports = scene.ports.iter().map(|port| (port.label(), port.bounds()));
        let owners: Vec<_> = bodies.chain(ports).collect();
        let nearest = |line: f64| {
            let distance = |bounds: &Bounds| {
                let [low, high] = bounds.span(axis);
                (low - line).abs().min((high - line).abs())
            };
            let owner = owners
                .iter()
                .min_by(|a, b| distance(&a.1).total_cmp(&distance(&b.1)));
            owner.map(|(name, _)| name.as_str())
        };
        let mut names: Vec<_> = cell.into_iter().filter_map(nearest).collect();
        names.dedup();
        let cause = format!(
            "a cell of {:.1} µm along {axis} at {}",
            1e3 * width,
            names.join(" and ")
        );
        Some((width, cause))
    }
}

fn check_line_probes(port: &PortLayout) -> Option<Finding> {
    let layout = port.line.as_ref().filter(|line| line.voltages.is_empty())?;
    let detail = format!(
        "the mesh has no {} line with room for probes in port {}",
        layout.line.kind, port.number
    );
    let fix = "fit the port's box to the line, or raise the mesh divisor; a coaxial pin may be 0.7 of the dielectric's diameter at most";
    Some(Finding::fail(Check::LinePort, detail).with_fix(fix))
}

fn check_size(info: &MeshInfo) -> Finding {
    let [x, y, z] = info.lines;
    let size = format!("{} cells on {x} × {y} × {z} lines", info.cells);
    if info.cells < SLOW_CELLS {
        Finding::pass(Check::MeshSize, size)
    } else {
        Finding::warn(Check::MeshSize, format!("{size} make a slow run")).with_fix(SMALLER_MESH)
    }
}

fn check_cell_ratio(info: &MeshInfo) -> Option<Finding> {
    let smallest = info.min_cell_mm.into_iter().fold(f64::INFINITY, f64::min);
    let largest = info.max_cell_mm.into_iter().fold(0.0, f64::max);
    (largest > NOTABLE_CELL_RATIO * smallest).then(|| {
        let detail = format!(
            "cells range from {smallest:.3} to {largest:.3} mm, and the smallest sets the time step"
        );
        Finding::info(Check::CellRatio, detail)
    })
}
