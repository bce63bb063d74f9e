//! Whether each port spans a gap between two conductors.
//!
//! A loop or an inverted-F joins the ends of its port on purpose. So a short is not any path of
//! metal between them, but one that is tiny against the wavelength.

use std::collections::HashSet;

use simgate_verifier::Finding;

use super::solid::{Solids, TOLERANCE, is_within};
use crate::mesh::FACE_NAMES;
use crate::scene::{Boundary, Bounds, LIGHT_SPEED, Material, Point, Port, Primitive, Scene, Shape};

/// A path of metal that stays within this part of the shortest wavelength is a short.
const SHORT_REACH: f64 = 1.0 / 200.0;
/// Within this part it is suspect.
const NEAR_REACH: f64 = 1.0 / 40.0;
/// Evenly spaced lines across a neighbourhood, which follow curved and slanted outlines.
const EVEN_LINES: u32 = 12;
/// Bounds the work where very many primitives meet at a port.
const MAX_OUTLINE_LINES: usize = 32;

pub(super) fn check(scene: &Scene) -> Vec<Finding> {
    let excited = scene.ports.iter().filter(|port| port.excite).count();
    let mut findings = vec![match (scene.ports.len(), excited) {
        (0, _) => Finding::fail("excitation", "the model has no port, so nothing feeds it")
            .with_fix("add a lumped port across the feed gap"),
        (_, 0) => Finding::fail(
            "excitation",
            "no port is excited, so every field stays zero",
        )
        .with_fix("excite one port"),
        (_, 1) => Finding::pass("excitation", "one port is excited"),
        _ => Finding::warn(
            "excitation",
            "several ports are excited: each is driven in turn, never together as in an array, \
             and the summary describes the first",
        )
        .with_fix("excite one port; `all_ports` gives the whole S-matrix"),
    }];
    let walls = walls(scene, Boundary::Pec);
    for port in &scene.ports {
        findings.extend(check_port(scene, &walls, port));
    }
    findings
}

fn check_port(scene: &Scene, electric_walls: &[Primitive], port: &Port) -> Vec<Finding> {
    let number = port.number;
    let wavelength = LIGHT_SPEED / scene.band.fmax_ghz;
    let around = |reach: f64| {
        Neighbourhood::new(
            scene.primitives.iter().chain(electric_walls),
            port,
            reach * wavelength,
        )
    };
    let close = around(SHORT_REACH);
    let ends = [port.start, port.stop].map(|end| close.conductor_on_end(end));
    let mut findings = vec![match ends {
        [Some(first), Some(second)] => Finding::pass(
            "port_contact",
            format!("port {number} joins `{}` and `{}`", first.name, second.name),
        ),
        _ => {
            let loose = match ends {
                [None, None] => "neither end touches a conductor",
                [None, _] => "its `start` end touches no conductor",
                _ => "its `stop` end touches no conductor",
            };
            Finding::fail(
                "port_contact",
                format!("port {number} is an open circuit: {loose}"),
            )
            .with_fix(
                "a port applies a voltage between two conductors, so each end must lie on \
                     metal in x, y and z, where no dielectric of higher priority replaces it",
            )
        }
    }];

    findings.push(if let Some(bridge) = close.bridge() {
        Finding::fail(
            "port_short",
            format!("port {number} is shorted: `{bridge}` joins its ends"),
        )
        .with_fix("a voltage needs a gap: the two conductors must not meet at the port")
    } else if let Some(bridge) = around(NEAR_REACH).bridge() {
        Finding::warn(
            "port_short",
            format!("port {number} is nearly shorted: `{bridge}` joins its ends close by"),
        )
        .with_fix("a short path of metal is a small inductance across the port; is it meant?")
    } else if let Some(inside) = close.conductor_in_gap() {
        Finding::warn(
            "port_short",
            format!("`{inside}` reaches into the gap of port {number}"),
        )
        .with_fix("a port should span only the space between its two conductors")
    } else {
        Finding::pass("port_short", format!("no metal bridges port {number}"))
    });

    let bounds = port.bounds();
    let holds_port = |wall: &Primitive| {
        [bounds.min, bounds.max]
            .iter()
            .all(|end| is_within(&wall.shape.bounds(), *end))
    };
    if let Some(wall) = walls(scene, Boundary::Pmc).into_iter().find(holds_port) {
        findings.push(
            Finding::fail(
                "port_contact",
                format!(
                    "port {number} lies in the `{}`, where no current is measured",
                    wall.name
                ),
            )
            .with_fix("keep the port off the magnetic wall, or model both halves"),
        );
    }
    findings
}

/// The mirror faces of one kind, as sheets. They have no margin, so they touch the structure.
fn walls(scene: &Scene, kind: Boundary) -> Vec<Primitive> {
    let (Some(faces), Some(structure)) = (scene.boundaries, scene.bounds()) else {
        return Vec::new();
    };
    let label = if kind == Boundary::Pec { "PEC" } else { "PMC" };
    let wall = |face: usize| {
        let (axis, side) = (face / 2, face % 2);
        let position = [structure.min, structure.max][side][axis];
        let mut sheet = Bounds {
            min: [f64::MIN; 3],
            max: [f64::MAX; 3],
        };
        (sheet.min[axis], sheet.max[axis]) = (position, position);
        Primitive {
            name: format!("{label} face at {}", FACE_NAMES[face]),
            material: Material::Metal,
            priority: i32::MAX,
            shape: Shape::Box(sheet),
        }
    };
    (0..6)
        .filter(|face| faces[*face] == kind)
        .map(wall)
        .collect()
}

type Node = [usize; 3];

/// A grid around a port, with a line on every face there, along whose edges metal is traced.
struct Neighbourhood<'a> {
    port: &'a Port,
    solids: Solids<'a>,
    lines: [Vec<f64>; 3],
}

impl<'a> Neighbourhood<'a> {
    fn new(primitives: impl Iterator<Item = &'a Primitive>, port: &'a Port, reach: f64) -> Self {
        let gap = port.bounds();
        let region = Bounds {
            min: gap.min.map(|it| it - reach),
            max: gap.max.map(|it| it + reach),
        };
        let solids = Solids::near(primitives, region);
        let lines = std::array::from_fn(|i| {
            let centre = gap.min[i].midpoint(gap.max[i]);
            let mut lines: Vec<f64> = solids
                .iter()
                .flat_map(|it| outline(it.0, &it.1, i))
                .collect();
            lines.retain(|line| (region.min[i]..=region.max[i]).contains(line));
            lines.sort_by(|a, b| {
                (a - centre)
                    .abs()
                    .total_cmp(&(b - centre).abs())
                    .then(a.total_cmp(b))
            });
            lines.dedup();
            lines.truncate(MAX_OUTLINE_LINES);
            lines.extend([gap.min[i], centre, gap.max[i]]);
            let step = region.size()[i] / f64::from(EVEN_LINES);
            lines.extend((0..=EVEN_LINES).map(|k| region.min[i] + f64::from(k) * step));
            lines.sort_by(f64::total_cmp);
            lines.dedup_by(|a, b| (*a - *b).abs() < TOLERANCE / 2.0);
            lines
        });
        Self {
            port,
            solids,
            lines,
        }
    }

    fn point(&self, node: Node) -> Point {
        std::array::from_fn(|i| self.lines[i][node[i]])
    }

    fn nodes_in(&self, bounds: Bounds) -> Vec<Node> {
        let range = |i: usize| {
            self.lines[i].partition_point(|line| *line < bounds.min[i] - TOLERANCE)
                ..self.lines[i].partition_point(|line| *line <= bounds.max[i] + TOLERANCE)
        };
        let plane = |x| range(1).flat_map(move |y| range(2).map(move |z| [x, y, z]));
        range(0).flat_map(plane).collect()
    }

    /// The nodes of the port's face at `end`.
    fn face(&self, end: Point) -> Vec<Node> {
        let (mut face, axis) = (self.port.bounds(), self.port.direction.index());
        (face.min[axis], face.max[axis]) = (end[axis], end[axis]);
        self.nodes_in(face)
    }

    fn conductor_on_end(&self, end: Point) -> Option<&'a Primitive> {
        self.face(end)
            .into_iter()
            .find_map(|node| self.solids.conductor_at(self.point(node)))
    }

    fn conductor_in_gap(&self) -> Option<&'a str> {
        let (mut gap, axis) = (self.port.bounds(), self.port.direction.index());
        gap.min[axis] += 3.0 * TOLERANCE;
        gap.max[axis] -= 3.0 * TOLERANCE;
        let mut points = self.nodes_in(gap).into_iter().map(|node| self.point(node));
        points
            .find_map(|point| self.solids.conductor_at(point))
            .map(|it| it.name.as_str())
    }

    /// If metal leads from one end to the other, the conductor on which it crosses mid-gap.
    fn bridge(&self) -> Option<&'a str> {
        let axis = self.port.direction.index();
        let middle = self.port.start[axis].midpoint(self.port.stop[axis]);
        let conductor = |point| self.solids.conductor_at(point);
        let goal: HashSet<Node> = self.face(self.port.stop).into_iter().collect();
        let mut seen: HashSet<Node> = self.face(self.port.start).into_iter().collect();
        let mut open: Vec<_> = self
            .face(self.port.start)
            .into_iter()
            .map(|it| (it, None))
            .collect();
        while let Some((node, crossing)) = open.pop() {
            let here = self.point(node);
            let Some(metal) = conductor(here) else {
                continue;
            };
            let is_middle = (here[axis] - middle).abs() <= TOLERANCE;
            let crossing = if is_middle {
                Some(metal.name.as_str())
            } else {
                crossing
            };
            if goal.contains(&node) {
                return crossing.or(Some(&metal.name));
            }
            for (i, step) in (0..3).flat_map(|i| [(i, -1), (i, 1)]) {
                let mut next = node;
                next[i] = node[i].wrapping_add_signed(step);
                let Some(line) = self.lines[i].get(next[i]) else {
                    continue;
                };
                let mut between = here;
                between[i] = here[i].midpoint(*line);
                if !seen.contains(&next) && conductor(between).is_some() {
                    seen.insert(next);
                    open.push((next, crossing));
                }
            }
        }
        None
    }
}

/// The coordinates along one axis at which a primitive begins, ends or turns.
fn outline(primitive: &Primitive, bounds: &Bounds, axis: usize) -> Vec<f64> {
    let mut lines = vec![bounds.min[axis], bounds.max[axis]];
    match &primitive.shape {
        Shape::Box(_) => {}
        Shape::Cylinder { start, stop, .. } => lines.extend([start[axis], stop[axis]]),
        Shape::Polygon { normal, points, .. } => {
            if let Some(k) = normal.across().iter().position(|it| it.index() == axis) {
                lines.extend(points.iter().map(|point| point[k]));
            }
        }
    }
    lines
}
