//! The shapes of a model as Python.

use simgate_antenna::model::{Expression, Model, ShapeDefinition};
use simgate_antenna::scene::Primitive;
use simgate_antenna::shape::Shape;

use super::names::PythonNames;

/// The statement that gives the material `cuerpo` this shape.
///
/// A script that has been changed meshes itself with `python/mesh_*.py`, and so `python/bodies.py`
/// must know each shape that is written here.
pub(super) fn code(
    model: &Model,
    shape: &ShapeDefinition,
    evaluated: &Primitive,
    names: &PythonNames<'_>,
) -> String {
    let by_axis = |points: &[[Expression; 2]]| {
        let u = names.list(points.iter().map(|[u, _]| u));
        let v = names.list(points.iter().map(|[_, v]| v));
        format!("[{u}, {v}]")
    };
    let call = match shape {
        ShapeDefinition::Box { start, stop } => {
            format!("cuerpo.AddBox({}, {}", names.list(start), names.list(stop))
        }
        ShapeDefinition::Cylinder {
            start,
            stop,
            radius,
        } => format!(
            "cuerpo.AddCylinder({}, {}, {}",
            names.list(start),
            names.list(stop),
            names.python(radius)
        ),
        ShapeDefinition::Polygon {
            normal,
            points,
            holes,
            elevation,
            length,
        } => {
            let points = by_axis(&model.single_ring(points, holes));
            let outline = format!("{points}, \"{normal}\", {}", names.python(elevation));
            if *length == Expression::Number(0.0) {
                format!("cuerpo.AddPolygon({outline}")
            } else {
                format!("cuerpo.AddLinPoly({outline}, {}", names.python(length))
            }
        }
        ShapeDefinition::Track {
            normal,
            points,
            width,
            elevation,
        } => format!(
            "cuerpo.AddPolygon(pista({}, {}), \"{normal}\", {}",
            by_axis(points),
            names.python(width),
            names.python(elevation)
        ),
        ShapeDefinition::Sphere { centre, radius } => {
            format!(
                "cuerpo.AddSphere({}, {}",
                names.list(centre),
                names.python(radius)
            )
        }
        ShapeDefinition::Polyhedron {
            vertices,
            triangles,
        } => {
            let mut vertices: Vec<_> = vertices.iter().map(|it| names.list(it)).collect();
            if let Shape::Polyhedron(body) = &evaluated.shape {
                vertices.extend(body.outer_vertex().map(|it| format!("{it:?}")));
            }
            format!("poliedro(cuerpo, [{}], {triangles:?}", vertices.join(", "))
        }
    };
    format!("{call}, priority={})", evaluated.priority)
}
