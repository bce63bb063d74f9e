//! Compares everything that the engine gets with its mirror image in one plane.

use simgate_space::BoxIndex;

use super::{MIRROR_TOLERANCE, Plane};
use crate::geometry::{Axis, Bounds, Point};
use crate::mesh::lines::cell_widths;
use crate::mesh::wiring::{Link, Wiring};
use crate::mesh::{Mesh, MeshedScene, PartialCell};
use crate::metal::Metal;
use crate::scene::{Material, Port, Primitive, Scene};
use crate::shape::Shape;

/// A line may differ from its mirror image by at most this fraction of the smallest cell.
const LINE_TOLERANCE: f64 = 1e-3;
/// The relative difference up to which two properties that follow from the cells count as equal.
const PROPERTY_TOLERANCE: f64 = 1e-4;

/// True if the plane mirrors the mesh, the bodies, the ports and the field of each driven port.
pub(super) fn is_symmetric(
    plane: Plane,
    mesh: &Mesh,
    meshed: &MeshedScene,
    driven: &[usize],
) -> bool {
    let scene = &meshed.scene;
    mirrors_lines(plane, &mesh.lines[plane.axis])
        && mirrors_ports(plane, mesh, &scene.ports, driven)
        && mirrors_dielectrics(plane, scene)
        && mirrors_metal(plane, mesh, scene)
        && mirrors_lossy_sheets(plane, mesh, scene)
        && mirrors_partial_cells(plane, &meshed.partial_cells)
}

fn mirrors_lines(plane: Plane, lines: &[f64]) -> bool {
    let smallest_cell = cell_widths(lines).fold(f64::INFINITY, f64::min);
    let tolerance = MIRROR_TOLERANCE.min(LINE_TOLERANCE * smallest_cell);
    let mut pairs = lines.iter().zip(lines.iter().rev());
    pairs.all(|(low, high)| (low + high - 2.0 * plane.position_mm).abs() <= tolerance)
}

/// A port that the plane cuts must have the field of the driven ports. Any other port must not be
/// driven, and needs a twin.
fn mirrors_ports(plane: Plane, mesh: &Mesh, ports: &[Port], driven: &[usize]) -> bool {
    let on_lines = |port: &Port| mesh.snapped(port.bounds());
    ports.iter().enumerate().all(|(index, port)| {
        let (own, image) = (on_lines(port), plane.mirrored(on_lines(port)));
        if is_same_box(own, image) {
            return plane.electric_parity(port.voltage_axis()) > 0.0;
        }
        let is_twin = |other: &Port| {
            is_same_box(on_lines(other), image)
                && other.voltage_axis() == port.voltage_axis()
                && other.reference_ohm() == port.reference_ohm()
        };
        !driven.contains(&index)
            && (plane.hides(own) || plane.hides(image))
            && ports.iter().any(is_twin)
    })
}

/// Each dielectric needs a twin. Where two of one priority overlap, their order decides, and the
/// mirror need not keep that order.
fn mirrors_dielectrics(plane: Plane, scene: &Scene) -> bool {
    let index: BoxIndex<&Primitive> = (scene.dielectrics())
        .map(|body| (body.shape.bounds(), body))
        .collect();
    scene.dielectrics().all(|body| {
        let bounds = body.shape.bounds();
        let is_twin = |other: &&Primitive| {
            other.material == body.material
                && other.priority == body.priority
                && is_image(plane, &body.shape, &other.shape)
        };
        let competes = |other: &&Primitive| {
            other.priority == body.priority
                && other.material != body.material
                && other
                    .shape
                    .bounds()
                    .shared_with(bounds)
                    .size()
                    .iter()
                    .all(|&side| side > MIRROR_TOLERANCE)
        };
        let image = plane.mirrored(bounds).grown(MIRROR_TOLERANCE);
        index.intersecting(&image).any(is_twin) && !index.intersecting(&bounds).any(competes)
    })
}

/// True if `other` is the mirror image of `shape`, and is drawn as the same kind of shape.
fn is_image(plane: Plane, shape: &Shape, other: &Shape) -> bool {
    let is_image_point =
        |point: Point, image: Point| is_same_point(plane.mirrored_point(point), image);
    is_same_box(plane.mirrored(shape.bounds()), other.bounds())
        && match (shape, other) {
            (Shape::Box(_), Shape::Box(_)) => true,
            (Shape::Cylinder(rod), Shape::Cylinder(image)) => {
                let has_ends = |start, stop| {
                    is_image_point(rod.start, start) && is_image_point(rod.stop, stop)
                };
                rod.radius == image.radius
                    && (has_ends(image.start, image.stop) || has_ends(image.stop, image.start))
            }
            (Shape::Polygon(polygon), Shape::Polygon(image)) => {
                let images: Vec<_> = image.rings().collect();
                let has_image = |ring: Vec<Point>| {
                    let mirrored = |vertex: Point| {
                        let mut vertex = plane.mirrored_point(vertex);
                        vertex[image.normal] = image.elevation;
                        vertex
                    };
                    let ring: Vec<_> = ring.into_iter().map(mirrored).collect();
                    let mut alike = images.iter().filter(|other| other.len() == ring.len());
                    alike.any(|other| is_same_ring(&ring, other.clone()))
                };
                polygon.normal == image.normal
                    && polygon.rings().count() == images.len()
                    && polygon.rings().all(has_image)
            }
            (Shape::Sphere(_), Shape::Sphere(_)) => true,
            // A symmetric surface is seldom divided into symmetric triangles.
            (Shape::Polyhedron(_), _) => false,
            (Shape::Box(_) | Shape::Cylinder(_) | Shape::Polygon(_) | Shape::Sphere(_), _) => false,
        }
}

/// True if both outlines pass through the same vertices, from any start and in either direction.
fn is_same_ring(first: &[Point], mut second: Vec<Point>) -> bool {
    let follows = |ring: &[Point]| {
        (0..ring.len()).any(|start| {
            let mut pairs = first.iter().zip(ring.iter().cycle().skip(start));
            pairs.all(|(&a, &b)| is_same_point(a, b))
        })
    };
    let follows_forwards = follows(&second);
    second.reverse();
    first.len() == second.len() && (follows_forwards || follows(&second))
}

/// The boxes of the metal need not be symmetric where its links are, so the links are compared.
fn mirrors_metal(plane: Plane, mesh: &Mesh, scene: &Scene) -> bool {
    let boxes = || scene.conductors().map(|conductor| conductor.shape.bounds());
    let Some(mut region) = boxes().reduce(Bounds::union) else {
        return true;
    };
    let (axis, domain) = (plane.axis, mesh.domain());
    (region.min[axis], region.max[axis]) = (domain.min[axis], domain.max[axis]);
    let mut wiring = Wiring::around(&mesh.lines, region);
    for bounds in boxes() {
        wiring.fill(bounds);
    }
    let last_line = wiring.lines[axis].len() - 1;
    wiring.metal_links().all(|link| {
        let mut node = link.node;
        node[axis] = last_line - link.end()[axis];
        wiring.has(Link { node, ..link })
    })
}

fn mirrors_lossy_sheets(plane: Plane, mesh: &Mesh, scene: &Scene) -> bool {
    let metal = Metal::of(scene.conductors());
    let material_at = |point: Point| metal.conductor_at(point).map(|body| body.material);
    let mut sheets = scene
        .conductors()
        .filter(|body| body.material != Material::Metal);
    sheets.all(|sheet| {
        let mut wiring = Wiring::around(&mesh.lines, sheet.shape.bounds());
        wiring.fill(sheet.shape.bounds());
        wiring.metal_links().all(|link| {
            let segment = wiring.bounds(link);
            let image = mesh.snapped(plane.mirrored(segment));
            match (material_at(segment.centre()), material_at(image.centre())) {
                (
                    Some(Material::ConductingSheet {
                        sigma,
                        thickness_um,
                    }),
                    Some(Material::ConductingSheet {
                        sigma: other_sigma,
                        thickness_um: other_thickness_um,
                    }),
                ) => {
                    is_same_property(sigma, other_sigma)
                        && is_same_property(thickness_um, other_thickness_um)
                }
                (own, other) => own == other,
            }
        })
    })
}

fn mirrors_partial_cells(plane: Plane, cells: &[PartialCell]) -> bool {
    let index: BoxIndex<&PartialCell> = cells.iter().map(|cell| (cell.bounds, cell)).collect();
    cells.iter().all(|cell| {
        let image = plane.mirrored(cell.bounds);
        index.intersecting(&image).any(|other| {
            is_same_box(image, other.bounds)
                && is_same_property(cell.eps_r, other.eps_r)
                && is_same_property(cell.tan_d, other.tan_d)
                && is_same_property(cell.mu_r, other.mu_r)
        })
    })
}

fn is_same_point(first: Point, second: Point) -> bool {
    (Axis::ALL.into_iter()).all(|axis| (first[axis] - second[axis]).abs() <= MIRROR_TOLERANCE)
}

fn is_same_box(first: Bounds, second: Bounds) -> bool {
    is_same_point(first.min, second.min) && is_same_point(first.max, second.max)
}

fn is_same_property(first: f64, second: f64) -> bool {
    (first - second).abs() <= PROPERTY_TOLERANCE * first.abs()
}
