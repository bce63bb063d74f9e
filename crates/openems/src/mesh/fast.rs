//! The graded mesh: fine at conductors' edges, by wavelength in dielectrics, and coarse in air.

use std::collections::HashSet;

use anyhow::Result;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::features::{self, Edge, Lie, is_bare_wire, largest_index, refractive_index};
use super::grading::{Grading, Zone};
use super::{Lines, Mesh, PML_CELLS, check_line_count};
use crate::scene::{Axis, Boundary, Bounds, LIGHT_SPEED, Point, Primitive, Scene, Shape};

/// The divisor at which the cell counts below apply. They grow in step with it.
pub(crate) const USUAL_DIVISOR: f64 = 20.0;
/// The same for an antenna of bare wires, whose cell beside the wire is λ/divisor as in the article.
pub(crate) const WIRE_DIVISOR: f64 = 80.0;

/// Cells in the shortest wavelength: in air, along conductors, and at their edges.
pub(crate) const AIR_CELLS: f64 = 10.0;
pub(crate) const CONDUCTOR_CELLS: f64 = 24.0;
pub(crate) const EDGE_CELLS: f64 = 80.0;
/// Cells in the shortest wavelength within a dielectric: in its bulk, and at conductors' edges.
pub(crate) const DIELECTRIC_CELLS: f64 = 20.0;
pub(crate) const DIELECTRIC_EDGE_CELLS: f64 = 36.0;

/// The divisor that the mesh really has: bare wires are never meshed coarser than λ/80.
pub(crate) fn effective_divisor(scene: &Scene) -> f64 {
    if is_wire_antenna(scene) && scene.method == crate::scene::Method::Fast {
        scene.mesh.divisor.max(WIRE_DIVISOR)
    } else {
        scene.mesh.divisor
    }
}

pub(crate) fn is_wire_antenna(scene: &Scene) -> bool {
    let primitives = &scene.primitives;
    primitives.iter().any(is_bare_wire) && primitives.iter().all(|it| it.material.conducts())
}

pub(super) fn mesh(scene: &Scene, bounds: Bounds) -> Result<Mesh> {
    let shortest = LIGHT_SPEED / scene.band.fmax_ghz;
    let longest = LIGHT_SPEED / scene.band.fmin_ghz;
    let usual = [USUAL_DIVISOR, WIRE_DIVISOR][usize::from(is_wire_antenna(scene))];
    let fineness = effective_divisor(scene) / usual;
    let edge_cells = EDGE_CELLS.max(DIELECTRIC_EDGE_CELLS * largest_index(scene));
    let sizes = Sizes {
        wavelength: shortest / fineness,
        edge: shortest / fineness / edge_cells,
        fineness,
    };
    let boundaries = (scene.boundaries).unwrap_or_else(|| [absorber_for(scene); 6]);
    // Mur's condition absorbs only waves that have left the near field; a PML may stand in it.
    let margin = longest / [8.0, 4.0][usize::from(boundaries.contains(&Boundary::Mur))];
    let mut mesh = Mesh {
        lines: Default::default(),
        boundaries,
        resolution_mm: shortest / effective_divisor(scene),
        air_margin_mm: scene.air_margin_mm.unwrap_or(margin),
    };
    for axis in Axis::ALL {
        let i = axis.index();
        let mut plan = Plan::new(scene, axis, sizes);
        let faces = [boundaries[2 * i], boundaries[2 * i + 1]];
        mesh.lines[i] = plan.lines([bounds.min[i], bounds.max[i]], faces, mesh.air_margin_mm)?;
    }
    Ok(mesh)
}

/// Mur's condition steps four times faster than a PML, but detunes an antenna whose near field
/// reaches it. That of a printed antenna over a full ground plane does not.
fn absorber_for(scene: &Scene) -> Boundary {
    let conductors = || {
        let conductors = scene.primitives.iter().filter(|it| it.material.conducts());
        conductors.map(|it| it.shape.bounds())
    };
    let thin = LIGHT_SPEED / scene.band.fmax_ghz / 20.0;
    let backs_all = |ground: Bounds, normal: Axis| {
        let covers = |other: Bounds| {
            let within = |i: usize| ground.min[i] <= other.min[i] && other.max[i] <= ground.max[i];
            normal.across().iter().all(|axis| within(axis.index()))
        };
        scene.ports.iter().all(|port| port.direction == normal)
            && (scene.bounds()).is_some_and(|all| all.size()[normal.index()] < thin)
            && conductors().all(covers)
    };
    let is_backed = (scene.primitives.iter())
        .filter(|it| it.material.conducts() && matches!(it.shape, Shape::Box(_)))
        .any(|ground| {
            Axis::ALL
                .iter()
                .any(|&it| backs_all(ground.shape.bounds(), it))
        });
    if is_backed && largest_index(scene) > 1.0 {
        Boundary::Mur
    } else {
        Boundary::Pml8
    }
}

/// Lengths in millimetres, already scaled by the fineness.
#[derive(Clone, Copy)]
struct Sizes {
    wavelength: f64,
    edge: f64,
    /// The divisor over its usual value.
    fineness: f64,
}

type EdgeTree = RTree<GeomWithData<Rectangle<Point>, Edge>>;

fn rectangle(bounds: Bounds) -> Rectangle<Point> {
    Rectangle::from_corners(bounds.min, bounds.max)
}

/// The demands on one axis.
struct Plan<'a> {
    scene: &'a Scene,
    axis: Axis,
    sizes: Sizes,
    /// Lines on which something lies, to the last bit.
    fixed: Lines,
    /// Faces that get a line unless one is already within the given distance.
    faces: Vec<(f64, f64)>,
    edges: Vec<Edge>,
    grading: Grading,
}

impl<'a> Plan<'a> {
    fn new(scene: &'a Scene, axis: Axis, sizes: Sizes) -> Self {
        let mut plan = Self {
            scene,
            axis,
            sizes,
            fixed: Lines::default(),
            faces: Vec::new(),
            edges: Vec::new(),
            grading: Grading {
                zones: Vec::new(),
                largest: sizes.wavelength / AIR_CELLS,
                // The growth eases as the mesh is refined, so that every cell shrinks in step.
                ratio: scene
                    .mesh
                    .smooth_ratio
                    .powf(sizes.fineness.max(1.0).recip()),
            },
        };
        for port in &scene.ports {
            let (start, stop) = (port.start[axis.index()], port.stop[axis.index()]);
            plan.fixed.add(start, 0.0);
            plan.fixed.add(stop, 0.0);
            if port.direction != axis {
                // The engine reads the voltage on the line nearest the port's middle.
                let clearance = (stop - start).abs() / 8.0;
                plan.faces.push((start.midpoint(stop), clearance));
            }
        }
        // Dielectrics come first, since a foil keeps whichever face lies on one.
        for conducts in [false, true] {
            let primitives = scene.primitives.iter();
            for primitive in primitives.filter(|it| it.material.conducts() == conducts) {
                if conducts {
                    plan.add_conductor(primitive);
                } else {
                    plan.add_dielectric(primitive);
                }
            }
        }
        plan
    }

    fn refine(&mut self, span: [f64; 2], cell: f64) {
        self.grading.zones.push(Zone { span, cell });
    }

    fn add_dielectric(&mut self, primitive: &Primitive) {
        let (bounds, i) = (primitive.shape.bounds(), self.axis.index());
        let (span, thickness) = ([bounds.min[i], bounds.max[i]], bounds.size()[i]);
        let bulk = self.sizes.wavelength / refractive_index(primitive.material) / DIELECTRIC_CELLS;
        let layer = thickness / f64::from(self.scene.mesh.thin_layer_cells);
        let is_layer =
            thickness > 0.0 && layer < bulk && bounds.size().iter().all(|&it| it >= thickness);
        let cell = if is_layer { layer } else { bulk };
        self.refine(span, cell);
        if is_layer {
            span.into_iter().for_each(|face| self.fixed.add(face, 0.0));
        }
        let edges = features::edges(&primitive.shape, self.axis);
        let clearance = cell.min(self.sizes.edge) / 2.0;
        self.faces
            .extend(edges.iter().map(|edge| (edge.position, clearance)));
    }

    fn add_conductor(&mut self, primitive: &Primitive) {
        let (shape, i) = (&primitive.shape, self.axis.index());
        let Sizes { edge, fineness, .. } = self.sizes;
        let bounds = shape.bounds();
        let (span, size) = ([bounds.min[i], bounds.max[i]], bounds.size());
        self.refine(span, self.sizes.wavelength / CONDUCTOR_CELLS);
        let rounded = |radius: f64| edge.min(radius / fineness);
        match (features::lie(shape, self.axis), self.sheet_normal(shape)) {
            (Some(Lie::Across { centre, radius }), _) => {
                self.fixed.add(centre, 0.0);
                self.faces
                    .extend(span.map(|side| (side, rounded(radius) / 4.0)));
                self.refine(span, rounded(radius));
            }
            (Some(Lie::Slanted { radius }), _) => self.refine(span, rounded(radius)),
            (None, Some(normal)) if normal == i => {
                let on_top = self.fixed.has_near(span[1], 0.0);
                self.fixed.add(span[usize::from(on_top)], 0.0);
                self.refine(span, edge);
            }
            (None, Some(_)) => self.edges.extend(features::edges(shape, self.axis)),
            // A wire's tip or a solid's face is where its line is.
            _ => {
                let cell = match shape {
                    Shape::Cylinder { radius, .. } => rounded(2.0 * radius),
                    _ if size[i] > 0.0 => rounded(size[i]),
                    _ => edge,
                };
                for face in features::edges(shape, self.axis) {
                    self.fixed.add(face.position, 0.0);
                    self.refine([face.position; 2], cell);
                }
            }
        }
        for span in features::slanted_spans(shape, self.axis) {
            self.refine(span, edge / 2.0);
        }
    }

    /// The axis along which a conductor is flat, or is a foil too thin to be worth a cell.
    fn sheet_normal(&self, shape: &Shape) -> Option<usize> {
        let size = shape.bounds().size();
        let foil = self.sizes.edge * self.sizes.fineness / 8.0;
        (0..3).find(|&i| size[i] < foil && (0..3).all(|j| j == i || size[j] > 2.0 * size[i]))
    }

    /// The cell for an edge: small enough to resolve the strip behind it and the slot before it.
    fn cell_at(&self, edge: &Edge, edges: &EdgeTree) -> f64 {
        let reach = self.sizes.edge * self.sizes.fineness;
        let is_beside = |other: &Edge| {
            self.axis.across().iter().map(|axis| axis.index()).all(|j| {
                other.rim.min[j] < edge.rim.max[j] + reach
                    && edge.rim.min[j] < other.rim.max[j] + reach
            })
        };
        // An edge farther off than this asks for no smaller cell.
        let far = 2.0 * reach.max(self.sizes.edge);
        let around = AABB::from_corners(
            edge.rim.min.map(|it| it - far),
            edge.rim.max.map(|it| it + far),
        );
        let near = (edges.locate_in_envelope_intersecting(&around)).map(|it| &it.data);
        let opposite = near.filter(|it| it.outward != edge.outward && is_beside(it));
        let limits = opposite.map(|other| {
            let ahead = (other.position - edge.position) * edge.outward;
            // A strip then has three equal cells, and a slot a shared line down its middle.
            (if ahead < 0.0 { -0.6 } else { 0.75 }) * ahead / self.sizes.fineness.max(1.0)
        });
        limits
            .filter(|&cell| cell > 0.0)
            .fold(self.sizes.edge, f64::min)
    }

    /// The edges that lie in no wall, and beyond the whole of which no box of metal continues.
    fn open_edges(&self, walls: &[f64]) -> Vec<Edge> {
        let metal = (self.scene.primitives.iter()).filter(|it| it.material.conducts());
        let boxes = metal.filter_map(|it| match it.shape {
            Shape::Box(bounds) => Some(GeomWithData::new(rectangle(bounds), bounds)),
            _ => None,
        });
        let boxes = RTree::bulk_load(boxes.collect());
        let is_buried = |edge: &Edge| {
            let mut beyond = edge.rim;
            beyond.min[self.axis.index()] += edge.outward * 1e-6;
            beyond.max[self.axis.index()] += edge.outward * 1e-6;
            (boxes.locate_in_envelope_intersecting(&AABB::from_point(beyond.min)))
                .any(|it| it.data.union(beyond) == it.data)
        };
        let is_open = |edge: &Edge| !walls.contains(&edge.position) && !is_buried(edge);
        self.edges.iter().copied().filter(is_open).collect()
    }

    /// Places the lines of the edges, and returns the cells that must stay whole.
    fn place_edges(&mut self, walls: &[f64]) -> Result<Vec<[f64; 2]>> {
        check_line_count(self.edges.len() as f64)?;
        let open = self.open_edges(walls);
        let entries = open
            .iter()
            .map(|it| GeomWithData::new(rectangle(it.rim), *it));
        let tree = RTree::bulk_load(entries.collect());
        // Adding zero makes the two zeros one.
        let side = |position: f64, outward: f64| ((position + 0.0).to_bits(), outward > 0.0);
        let sides: HashSet<_> = open
            .iter()
            .map(|it| side(it.position, it.outward))
            .collect();
        let mut edges: Vec<_> = open
            .iter()
            .map(|it| (*it, self.cell_at(it, &tree)))
            .collect();
        edges.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut whole: Vec<[f64; 2]> = Vec::new();
        for &(edge, cell) in &edges {
            let is_shared = sides.contains(&side(edge.position, -edge.outward));
            let [inside, outside] = edge.thirds(cell);
            let span = [inside.min(outside), inside.max(outside)];
            if is_shared || self.fixed.has_near(edge.position, 0.0) {
                // A line on the edge lengthens the metal by a third of a cell, so halve the cell.
                self.fixed.add(edge.position, 0.0);
                self.refine([edge.position; 2], cell / 2.0);
            } else if !whole
                .iter()
                .any(|it| it[0] < edge.position && edge.position < it[1])
            {
                // A line that stands in for one of the pair is on the same side of the edge.
                span.into_iter()
                    .for_each(|line| self.fixed.add(line, cell / 3.0));
                self.refine(span, cell);
                whole.push(span);
            }
        }
        Ok(whole)
    }

    /// All lines of the axis, for a structure that spans `extent`.
    fn lines(&mut self, extent: [f64; 2], faces: [Boundary; 2], margin: f64) -> Result<Vec<f64>> {
        let walls: Vec<f64> = (0..2)
            .filter(|&i| !faces[i].absorbs())
            .map(|i| extent[i])
            .collect();
        let mut whole = self.place_edges(&walls)?;
        let mut ends = extent;
        for (side, outward) in [(0, -1.0), (1, 1.0)] {
            let wall = extent[side];
            if faces[side].absorbs() {
                ends[side] += outward * margin;
                // The far field is recorded two cells in from the face, and needs air before it.
                let span = [wall.min(ends[side]), wall.max(ends[side])];
                self.refine(span, margin / 4.0 / self.sizes.fineness.max(1.0));
            } else if faces[side] == Boundary::Pmc && !self.fixed.has_near(wall, self.sizes.edge) {
                // The engine puts a magnetic wall midway between the two outermost lines.
                let span = [-0.5, 0.5].map(|half| wall + half * self.sizes.edge);
                self.fixed.add(span[1 - side], 0.0);
                ends[side] = span[side];
                whole.push(span);
            }
            self.fixed.add(ends[side], 0.0);
        }
        let is_whole = |position: f64| whole.iter().any(|it| it[0] < position && position < it[1]);
        for &(face, clearance) in self.faces.iter().filter(|face| !is_whole(face.0)) {
            self.fixed.add(face, clearance);
        }
        self.grading.drop_repeats();
        let mut fixed = std::mem::take(&mut self.fixed.0);
        fixed.retain(|line| (ends[0]..=ends[1]).contains(line));
        for gap in fixed.windows(2) {
            if gap[1] - gap[0] < self.grading.cell_at(gap[0].midpoint(gap[1])) / 2.0 {
                self.refine([gap[0], gap[1]], gap[1] - gap[0]);
            }
        }

        let mut lines = vec![ends[0]];
        for gap in fixed.windows(2) {
            if !is_whole(gap[0].midpoint(gap[1])) {
                lines.extend(self.grading.lines_between(gap[0], gap[1])?);
            }
            lines.push(gap[1]);
            check_line_count(lines.len() as f64)?;
        }
        // Each pass extends the top and turns the list over.
        for face in [faces[1], faces[0]] {
            if let (Boundary::Pml8, &[.., inner, outer]) = (face, &lines[..]) {
                lines.extend((1..=PML_CELLS).map(|cell| outer + (outer - inner) * cell as f64));
            }
            lines.reverse();
        }
        Ok(lines)
    }
}
