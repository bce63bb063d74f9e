//! Converts the bodies of an export to the shapes of a scene.

use anyhow::{Context, Result, ensure};
use simgate_antenna::geometry::{Axis, Bounds, Point};
use simgate_antenna::shape::{Cylinder, Polygon, Polyhedron, Shape, Sphere};

use super::{Structure, axis_attribute};
use crate::script::xml::{Element, parse_finite};

impl Structure {
    /// The shapes that make up a body, or `None` if a scene cannot represent the body.
    pub(super) fn shapes(&self, body: Element<'_>) -> Result<Option<Vec<Shape>>> {
        if body
            .child("Transformation")
            .is_ok_and(Element::has_children)
        {
            return Ok(None);
        }
        Ok(match body.name() {
            "Box" => {
                let (start, stop) = self.end_points(body)?;
                ensure!(start != stop, "the two corners of a box are the same point");
                Some(vec![Shape::Box(Bounds::between(start, stop))])
            }
            "Cylinder" => {
                let (start, stop) = self.end_points(body)?;
                Some(vec![self.cylinder(start, stop, body.number("Radius")?)?])
            }
            "Sphere" => {
                let centre = self.point(body.child("Center")?)?;
                let radius = self.length_mm(body.number("Radius")?)?;
                ensure!(radius > 0.0, "a sphere needs a radius");
                Some(vec![Shape::Sphere(Sphere { centre, radius })])
            }
            "Polyhedron" => self
                .polyhedron(body)
                .ok()
                .map(|it| vec![Shape::Polyhedron(it)]),
            "Wire" => Some(self.wire(body)?),
            "Curve" => self.curve(body)?,
            "Polygon" => Some(vec![self.polygon(body, 0.0)?]),
            "LinPoly" => Some(vec![self.polygon(body, body.number("Length")?)?]),
            _ => None,
        })
    }

    fn cylinder(&self, start: Point, stop: Point, exported_radius: f64) -> Result<Shape> {
        let radius = self.length_mm(exported_radius)?;
        ensure!(
            radius > 0.0 && start != stop,
            "a cylinder needs a radius and a length"
        );
        Ok(Shape::Cylinder(Cylinder {
            start,
            stop,
            radius,
        }))
    }

    /// One cylinder for each segment of a wire.
    fn wire(&self, body: Element<'_>) -> Result<Vec<Shape>> {
        self.path(body)?
            .array_windows()
            .map(|&[start, stop]| self.cylinder(start, stop, body.number("WireRadius")?))
            .collect()
    }

    /// One thin wire for each segment of a curve, snapped to the mesh as the engine does.
    ///
    /// Returns `None` if a segment is slanted, since the engine turns that into a staircase.
    fn curve(&self, body: Element<'_>) -> Result<Option<Vec<Shape>>> {
        let snap = |point: Point| Axis::ALL.map(|axis| self.nearest_line(axis, point[axis]));
        let mut nodes: Vec<Point> = self.path(body)?.into_iter().map(snap).collect();
        nodes.dedup();
        let segments: Vec<_> = nodes
            .array_windows()
            .map(|&[start, stop]| Bounds::between(start, stop))
            .collect();
        let follows_axes = segments
            .iter()
            .all(|segment| segment.flat_axis_count() == 2);
        if segments.is_empty() || !follows_axes {
            return Ok(None);
        }
        Ok(Some(segments.into_iter().map(Shape::Box).collect()))
    }

    /// A polygon, extruded along its normal by `exported_length`, which may be zero or negative.
    fn polygon(&self, body: Element<'_>, exported_length: f64) -> Result<Shape> {
        let normal = axis_attribute(body, "NormDir")?;
        let [u, v] = normal.across();
        let mut points = Vec::new();
        for vertex in vertices(body) {
            points.push([
                self.position(u, vertex.number("X1")?)?,
                self.position(v, vertex.number("X2")?)?,
            ]);
        }
        ensure!(points.len() > 2, "a polygon needs three points");
        let exported_elevation = body.number("Elevation")?;
        let base = self.position(normal, exported_elevation)?;
        let top = self.position(normal, exported_elevation + exported_length)?;
        Ok(Shape::Polygon(Polygon {
            normal,
            points: points.into(),
            elevation: base.min(top),
            length: (top - base).abs(),
        }))
    }

    /// It fails unless the faces are triangles that close.
    fn polyhedron(&self, body: Element<'_>) -> Result<Polyhedron> {
        let triple = |element: Element<'_>| {
            let numbers: Result<Vec<_>> = element.text().split(',').map(parse_finite).collect();
            <[f64; 3]>::try_from(numbers?)
                .ok()
                .context("three numbers were expected")
        };
        let mut points = Vec::new();
        for vertex in vertices(body) {
            let [x, y, z] = triple(vertex)?;
            points.push([
                self.position(Axis::X, x)?,
                self.position(Axis::Y, y)?,
                self.position(Axis::Z, z)?,
            ]);
        }
        let faces = body.children().filter(|child| child.name() == "Face");
        let triangles = faces.map(|face| Ok(triple(face)?.map(|corner| corner as usize)));
        Polyhedron::new(points, triangles.collect::<Result<_>>()?)
    }

    fn path(&self, body: Element<'_>) -> Result<Vec<Point>> {
        vertices(body).map(|vertex| self.point(vertex)).collect()
    }
}

fn vertices(body: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    body.children().filter(|child| child.name() == "Vertex")
}
