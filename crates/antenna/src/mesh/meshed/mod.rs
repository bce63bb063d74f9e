//! The scene as the engine gets it.
//!
//! The engine makes metal of each edge of the grid whose middle lies in a conductor. That leaves
//! stubs along every slanted or round side, which slow the waves, and gives the surface of a cut to
//! the cut. So with the graded mesh we decide each edge ourselves, and hand over boxes that lie on
//! mesh lines, with corrections for the cells that the metal covers in part.

mod copper;
mod film_rims;
mod films;
mod line_probes;
mod media;
mod outline;
mod partial_cells;
mod port_layout;
mod ports;
mod via_section;
mod vias;

pub use self::line_probes::{LineLayout, LineProbe};
use self::outline::{Outline, with_thin_rod_widened};
pub use self::partial_cells::PartialCell;
pub use self::port_layout::PortLayout;
use self::vias::MeshedVias;
use super::graded::simplify;
use super::lines::{RimRule, cell_around, nearest_line};
use super::sub_cell::SubCell;
use super::wiring::Wiring;
use super::{Mesh, growth_ratio};
use crate::geometry::{Axis, Bounds, Point};
use crate::metal::Metal;
use crate::scene::{Material, Mesher, Primitive, Scene};
use crate::shape::Shape;
use crate::signals::PortExcess;

/// A box reaches less than half a cell beyond its last line, so that it holds no further link.
const MAX_EXTENSION: f64 = 0.45;

/// The start of the name of each material that corrects a cell. No drawn body can have it.
pub const PARTIAL_CELL_NAME: &str = "partial cell";

/// What the engine solves in place of a drawn scene.
#[derive(Clone, Debug)]
pub struct MeshedScene {
    pub scene: Scene,
    /// For each port, what it has on the mesh beyond the drawn port.
    pub port_excesses: Vec<PortExcess>,
    pub port_layouts: Vec<PortLayout>,
    /// Boxes of material that round off the staircases. Each outranks every body and every earlier box.
    pub partial_cells: Vec<PartialCell>,
    /// The longest time step at which the engine is stable, in seconds.
    pub timestep_s: f64,
}

impl Mesh {
    /// The scene that the engine solves on this mesh.
    pub fn meshed(&self, scene: &Scene) -> MeshedScene {
        self.drawn_and_meshed(scene).1
    }

    /// The scene that the metal on the mesh must match, and the one that the engine solves. With the
    /// graded mesh, the first is simplified and has each via and each wire of zero radius on a line.
    pub(super) fn drawn_and_meshed(&self, scene: &Scene) -> (Scene, MeshedScene) {
        if scene.method.parts().mesher == Mesher::Uniform {
            let drawn = scene.rounded();
            let meshed = MeshedScene {
                port_excesses: vec![PortExcess::default(); drawn.ports.len()],
                port_layouts: line_probes::layouts(self, &drawn, &drawn.ports, &drawn.primitives),
                partial_cells: Vec::new(),
                timestep_s: self.stable_timestep_s(&drawn),
                scene: drawn.clone(),
            };
            return (drawn, meshed);
        }
        let scene = self.with_wires_on_lines(simplify(scene).scene);
        let (sub_cell, ratio) = (SubCell::of(&scene), growth_ratio(&scene));
        let vias = MeshedVias::on(self, &scene, &sub_cell);
        let with_bodies = |primitives| Scene {
            primitives,
            ..scene.clone()
        };
        let drawn = with_bodies(
            sub_cell
                .without_vias(&scene)
                .chain(&vias.wires)
                .cloned()
                .collect(),
        );
        // The dielectrics are those that the engine gets, and the conductors are still as drawn.
        let resolved = sub_cell
            .resolved(&scene)
            .filter(|body| body.material.conducts() || scene.fills_space(body));
        let filled = with_bodies(
            resolved
                .cloned()
                .chain(films::slabs(self, &scene, &sub_cell.films))
                .collect(),
        );

        let bodies: Vec<_> = drawn
            .primitives
            .iter()
            .map(|body| with_thin_rod_widened(self, body))
            .collect();
        let outline = Outline::new(self, &bodies, &drawn, &scene);
        let (conductors, wiring) = self.conductors_on_lines(&outline, ratio);
        let at_rims =
            film_rims::added_permittivities(self, &scene, &sub_cell.films, &wiring, ratio);
        let (mut partial_cells, via_factor) = vias.sleeves(self, &filled, &wiring);
        let (cut_cells, outline_factor) =
            partial_cells::of(self, &filled, &outline, &wiring, &at_rims);
        partial_cells.extend(cut_cells);
        let (ports, port_excesses) = ports::on_lines(self, &scene, &conductors);
        let meshed = MeshedScene {
            port_layouts: line_probes::layouts(self, &scene, &ports, &conductors),
            partial_cells,
            timestep_s: via_factor * outline_factor * self.stable_timestep_s(&scene),
            scene: Scene {
                primitives: in_order_of_priority(&filled, conductors),
                ports,
                ..filled
            },
            port_excesses,
        };
        (drawn, meshed)
    }

    fn with_wires_on_lines(&self, scene: Scene) -> Scene {
        let others = Metal::of(scene.primitives.iter().filter(|body| !body.is_bare_wire()));
        let mut drawn = scene.clone();
        for wire in drawn
            .primitives
            .iter_mut()
            .filter(|body| body.is_bare_wire())
        {
            for axis in Axis::ALL {
                let bounds = wire.shape.bounds();
                if bounds.size()[axis] == 0.0 {
                    let line = self.line_keeping_contacts(&others, [bounds.min, bounds.max], axis);
                    wire.shape.remap(axis, &mut |_| line);
                }
            }
        }
        drawn
    }

    /// The line along `axis` onto which a wire or a port between two `ends` is moved. It is the
    /// nearest one, unless the ends would touch other metal there than they do as drawn.
    fn line_keeping_contacts(&self, metal: &Metal<'_>, ends: [Point; 2], axis: Axis) -> f64 {
        let lines = &self.lines[axis];
        let position = ends[0][axis];
        let nearest = nearest_line(lines, position);
        let other = if position < lines[nearest] {
            nearest.saturating_sub(1)
        } else {
            nearest + 1
        };
        let keeps_contacts = |line: &&f64| {
            ends.iter().all(|&end| {
                let mut moved = end;
                moved[axis] = **line;
                metal.contains(moved) == metal.contains(end)
            })
        };
        let mut choices = [lines.get(nearest), lines.get(other)].into_iter().flatten();
        *choices.find(keeps_contacts).unwrap_or(&lines[nearest])
    }

    /// Each conductor as boxes on mesh lines, from the highest priority down, and the wiring of them
    /// all. A link is metal if its middle and both its ends are.
    fn conductors_on_lines(&self, outline: &Outline<'_>, ratio: f64) -> (Vec<Primitive>, Wiring) {
        let metal = &outline.metal;
        let mut conductors = metal.conductors().to_vec();
        conductors.sort_by_key(|conductor| std::cmp::Reverse(conductor.priority));
        let bounds = conductors.iter().map(|conductor| conductor.shape.bounds());
        let region = bounds
            .reduce(Bounds::union)
            .unwrap_or(Bounds::at(self.domain().min));
        let mut all = Wiring::around(&self.lines, region);
        let mut wirings = Vec::new();
        for &conductor in &conductors {
            let bounds = conductor.shape.bounds();
            let mut own = Wiring::around(&self.lines, bounds);
            own.add_conductor(metal, conductor, |point| outline.contains(point));
            if all.add(bounds, |segment| own.covers(segment)) {
                wirings.push((conductor, own));
            }
        }

        let mut pieces = Vec::new();
        let mut taken = Wiring::around(&self.lines, region);
        for (conductor, own) in &wirings {
            let boxes = match conductor.material {
                Material::ConductingSheet { .. } => {
                    copper::boxes(self, metal, conductor, own, &all)
                }
                material => own
                    .boxes()
                    .into_iter()
                    .map(|piece| (piece, material))
                    .collect(),
            };
            // The engine warns of a box that has no link of its own.
            for (piece, material) in boxes {
                if taken.fill(piece) {
                    pieces.push(Primitive {
                        material,
                        shape: Shape::Box(self.as_it_acts(piece, conductor, ratio)),
                        ..Primitive::clone(conductor)
                    });
                }
            }
        }
        (pieces, all)
    }

    /// A box of `conductor`, which for a sheet is extended to where its rims act. That adds no link.
    /// It lets the input show the metal as drawn, and keeps a lossy box from being a mere line,
    /// which the engine would make perfect.
    fn as_it_acts(&self, piece: Bounds, conductor: &Primitive, ratio: f64) -> Bounds {
        let Some(normal) = conductor.shape.bounds().sheet_normal() else {
            return piece;
        };
        let rule = RimRule::new(cell_around(&self.lines[normal], piece.min[normal]), ratio);
        let extended = Bounds::from_faces(|face| {
            let position = piece.position(face);
            let cell = self.cell_beyond(face.axis(), position, face.side());
            let depth = if face.axis() == normal {
                0.0
            } else {
                rule.depth(cell).min(MAX_EXTENSION * cell)
            };
            position + face.side().outward() * depth
        });
        extended.shared_with(self.domain())
    }
}

/// The dielectrics, then the conductors' boxes. Priorities are numbered anew, so
/// that each box outranks every dielectric and every later box.
fn in_order_of_priority(scene: &Scene, conductors: Vec<Primitive>) -> Vec<Primitive> {
    let mut primitives: Vec<_> = scene.dielectrics().cloned().collect();
    let mut ranks: Vec<i32> = primitives.iter().map(|body| body.priority).collect();
    ranks.sort_unstable();
    for dielectric in &mut primitives {
        dielectric.priority = ranks.partition_point(|&rank| rank < dielectric.priority) as i32;
    }
    let highest = ranks.len() + conductors.len();
    primitives.extend(
        conductors
            .into_iter()
            .enumerate()
            .map(|(index, piece)| Primitive {
                priority: (highest - index) as i32,
                ..piece
            }),
    );
    primitives
}
