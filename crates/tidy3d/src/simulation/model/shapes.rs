//! Builds solids from their JSON, and refuses those that cannot exist.

use std::sync::Arc;

use super::Reader;
use super::geometry::{Geometry, Operation, Solid, Walls};
use super::polygon::{self, Corner, Polygon};
use super::space::{Affine, Bounds, FAR, across};
use crate::simulation::format::{Node, Path};

/// In µm². A smaller outline is taken for a line.
const MIN_AREA: f64 = f32::EPSILON as f64;

impl Reader<'_> {
    /// `None` after an error has been noted.
    pub(super) fn geometry(&mut self, node: &Node, path: &Path<'_>) -> Option<Geometry> {
        match node.kind() {
            "Box" => Some(Geometry::new(Solid::Box, Bounds::of(node))),
            "Sphere" => {
                let (center, radius) = (node["center"].array(), node["radius"].number());
                let bounds = Bounds::centered(center, [2.0 * radius; 3]);
                Some(Geometry::new(Solid::Sphere { center, radius }, bounds))
            }
            "Cylinder" => self.cylinder(node, path),
            "Transformed" => self.transformed(node, path, Affine::shift([0.0; 3])),
            "ClipOperation" => self.clip(node, path),
            "GeometryGroup" => {
                let path = path.field("geometries");
                let members = node["geometries"].items().iter().enumerate();
                let members = members.map(|(at, member)| self.geometry(member, &path.item(at)));
                let members = members.collect::<Option<_>>()?;
                self.group(members, &path)
            }
            "GeometryArray" => self.array(node, path),
            "TriangleMesh" => self.mesh(path),
            _ => self.slab(node, path),
        }
    }

    fn require(&mut self, holds: bool, path: &Path<'_>, message: &str) -> Option<()> {
        if !holds {
            self.notes.error(path, message);
        }
        holds.then_some(())
    }

    fn cylinder(&mut self, node: &Node, path: &Path<'_>) -> Option<Geometry> {
        let (center, radius) = (node["center"].array(), node["radius"].number());
        let (axis, length) = (node["axis"].whole(), node["length"].number());
        let ends = [-0.5, 0.5].map(|half| center[axis] + half * length.min(FAR));
        let walls = walls(node, ends);
        self.require(
            length.is_finite() || walls.slope == 0.0 || node["reference_plane"].text() == "middle",
            &path.field("reference_plane"),
            "must be `middle` for an endless cylinder with slanted walls",
        )?;
        let widest = radius + walls.offset(ends[0]).max(walls.offset(ends[1]));
        let mut size = [2.0 * widest; 3];
        size[axis] = length;
        let solid = Solid::Cylinder {
            center,
            radius,
            walls,
        };
        Some(Geometry::new(solid, Bounds::centered(center, size)))
    }

    fn slab(&mut self, node: &Node, path: &Path<'_>) -> Option<Geometry> {
        let [bottom, top] = node["slab_bounds"].array();
        self.require(
            bottom <= top,
            &path.field("slab_bounds"),
            "must give the lower end first",
        )?;
        let ends = [bottom.max(-FAR), top.min(FAR)];
        let walls = walls(node, ends);
        let vertices: Vec<Corner> = node["vertices"].items().iter().map(Node::array).collect();
        let bulges = node["bulges"].numbers();
        self.require(
            node["bulges"].is_null() || bulges.len() == vertices.len(),
            &path.field("bulges"),
            "must have one value for each vertex",
        )?;
        self.require(
            bulges.iter().all(|bulge| bulge.abs() <= 1e-8)
                || (walls.slope == 0.0 && walls.dilation == 0.0),
            &path.field("bulges"),
            "arcs cannot be combined with `sidewall_angle` or `dilation`",
        )?;
        let polygon = Polygon::new(&vertices, &bulges);
        self.outline(&polygon, &walls, path)?;
        let offsets = ends.map(|height| walls.offset(height));
        if walls.slope != 0.0 && (top - bottom).is_finite() && node.kind() == "PolySlab" {
            let collapsed = polygon.collapsed_edges(walls.dilation);
            let survives = |offset: &f64| {
                let outline = polygon.outline(offset * (1.0 - 1e-7));
                polygon.collapsed_edges(*offset) == 0
                    && polygon::meets_itself(&outline) != Some(true)
            };
            self.require(
                collapsed > 0 || offsets.iter().all(survives),
                &path.field("sidewall_angle"),
                "makes the walls meet within the slab; use a smaller angle or a thinner slab",
            )?;
        }
        let [u, v] = across(walls.axis);
        let outline = polygon.outline(offsets[0].max(offsets[1]).max(0.0));
        let mut bounds = Bounds::around(outline.iter().map(|corner| {
            let mut point = [0.0; 3];
            (point[u], point[v]) = (corner[0], corner[1]);
            point
        }));
        (bounds.low[walls.axis], bounds.high[walls.axis]) = (bottom, top);
        Some(Geometry::new(Solid::Slab { polygon, walls }, bounds))
    }

    fn outline(&mut self, polygon: &Polygon, walls: &Walls, path: &Path<'_>) -> Option<()> {
        let vertices = path.field("vertices");
        let outline = polygon.outline(0.0);
        let tangled = polygon::meets_itself(&outline);
        if tangled.is_none() {
            let what = "whether this very long outline crosses itself";
            self.notes.unchecked(vertices, what);
        }
        self.require(
            tangled != Some(true),
            &vertices,
            "the outline crosses or touches itself; list the corners in order, and cut holes with a `ClipOperation`",
        )?;
        self.require(
            polygon::area(&outline) >= MIN_AREA,
            &vertices,
            "the outline encloses almost no area; give three or more corners, in µm",
        )?;
        if walls.dilation == 0.0 {
            return Some(());
        }
        let dilated = polygon.outline(walls.dilation);
        self.require(
            polygon::area(&dilated) > 0.0
                && polygon.collapsed_edges(walls.dilation) < polygon.corner_count()
                && polygon::meets_itself(&dilated) != Some(true),
            &path.field("dilation"),
            "makes the outline vanish or cross itself; use a smaller value",
        )
    }

    fn transformed(&mut self, node: &Node, path: &Path<'_>, outer: Affine) -> Option<Geometry> {
        let transform = outer.after(&Affine::of(&node["transform"]));
        let (inner, inner_path) = (&node["geometry"], path.field("geometry"));
        self.require(
            node["transform"][3].numbers() != [0.0; 4],
            &path.field("transform"),
            "must end with the row [0, 0, 0, 1]",
        )?;
        if inner.kind() == "Transformed" {
            return self.transformed(inner, &inner_path, transform);
        }
        let inner = Arc::new(self.geometry(inner, &inner_path)?);
        self.moved(inner, &transform, path)
    }

    fn moved(&mut self, inner: Arc<Geometry>, map: &Affine, path: &Path<'_>) -> Option<Geometry> {
        self.require(
            inner.bounds.size().iter().all(|side| side.is_finite()),
            &path.field("geometry"),
            "an endless shape cannot be transformed; make it long but finite",
        )?;
        let keeps = |axis: usize| {
            across(axis)
                .iter()
                .all(|row| map.0[*row][axis].abs() <= 1e-8)
        };
        self.require(
            (0..3).all(|axis| !inner.slanted[axis] || keeps(axis)),
            path,
            "a `PolySlab` with slanted walls can be turned only about its own axis",
        )?;
        let inverse = map.inverse();
        self.require(
            inverse.is_some(),
            path,
            "the transform flattens the shape; give a matrix that has an inverse",
        )?;
        let bounds = map.bounds(&inner.bounds);
        let inverse = inverse?;
        Some(Geometry::new(Solid::Moved { inverse, inner }, bounds))
    }

    fn clip(&mut self, node: &Node, path: &Path<'_>) -> Option<Geometry> {
        let first = self.geometry(&node["geometry_a"], &path.field("geometry_a"))?;
        let second = self.geometry(&node["geometry_b"], &path.field("geometry_b"))?;
        let (a, b) = (first.bounds, second.bounds);
        let (operation, bounds): (Operation, _) = match node["operation"].text() {
            "union" => (|a, b| a || b, a.union(b)),
            "intersection" => (|a, b| a && b, a.overlap(&b).unwrap_or(Bounds::around([]))),
            "difference" => (|a, b| a && !b, a),
            _ => (|a, b| a != b, a.union(b)),
        };
        let solid = Solid::Clip(operation, Box::new([first, second]));
        Some(Geometry::new(solid, bounds))
    }

    fn group(&mut self, members: Vec<Geometry>, path: &Path<'_>) -> Option<Geometry> {
        self.require(!members.is_empty(), path, "must hold at least one shape")?;
        let bounds = members.iter().map(|member| member.bounds);
        let bounds = bounds.reduce(Bounds::union)?;
        Some(Geometry::new(Solid::Group(members), bounds))
    }

    fn array(&mut self, node: &Node, path: &Path<'_>) -> Option<Geometry> {
        let inner = Arc::new(self.geometry(&node["geometry"], &path.field("geometry"))?);
        let (offsets, transforms) = (&node["offsets"], &node["transforms"]);
        let lists = [offsets, transforms]
            .into_iter()
            .filter(|list| !list.is_null());
        let counts: Vec<usize> = lists.map(|list| list.items().len()).collect();
        self.require(
            counts.first() == counts.last(),
            &path.field("transforms"),
            "must have one matrix for each offset",
        )?;
        let is_linear = |matrix: &Node| {
            let shifts = (0..3).flat_map(|k| [&matrix[k][3], &matrix[3][k]]);
            shifts
                .into_iter()
                .all(|entry| entry.number().abs() <= 1e-12)
                && (matrix[3][3].number() - 1.0).abs() <= 1e-5
        };
        self.require(
            transforms.items().iter().all(is_linear),
            &path.field("transforms"),
            "must not shift the shape; use `offsets` for that",
        )?;
        let copies = (0..counts.first().copied().unwrap_or(1)).map(|index| {
            let offset = offsets.items().get(index).map_or([0.0; 3], Node::array);
            let shift = Affine::shift(offset);
            let turn = transforms.items().get(index).map(Affine::of);
            let map = turn.map_or(shift, |turn| shift.after(&turn));
            self.moved(inner.clone(), &map, path)
        });
        let copies = copies.collect::<Option<_>>()?;
        self.group(copies, path)
    }

    fn mesh(&mut self, path: &Path<'_>) -> Option<Geometry> {
        let dataset = path.field("mesh_dataset");
        let path = dataset.field("surface_mesh");
        let values: Vec<f64> = self.values(&path)?.iter().map(|value| value.re).collect();
        self.require(
            !values.is_empty() && values.len().is_multiple_of(9),
            &path,
            "must hold three corners for each triangle",
        )?;
        let corners = values.as_chunks::<3>().0;
        let bounds = Bounds::around(corners.iter().copied());
        self.notes.unchecked(path, "whether the mesh is closed");
        let triangles = corners.as_chunks().0.to_vec();
        Some(Geometry::new(Solid::Mesh(triangles), bounds))
    }
}

fn walls(node: &Node, [bottom, top]: [f64; 2]) -> Walls {
    Walls {
        axis: node["axis"].whole(),
        reference: match node["reference_plane"].text() {
            "bottom" => bottom,
            "top" => top,
            _ => (bottom + top) / 2.0,
        },
        dilation: node["dilation"].optional().unwrap_or(0.0),
        slope: node["sidewall_angle"].number().tan(),
    }
}
