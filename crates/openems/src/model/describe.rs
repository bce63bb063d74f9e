//! A scene in the layout of a model, which is how a script's design is shown.

use indexmap::IndexMap;

use super::{
    Expression, MaterialDefinition, Model, PortDefinition, PrimitiveDefinition, ShapeDefinition,
};
use crate::scene::{Material, Point, Port, Primitive, Scene, Shape};

impl Model {
    /// Every body has a material of its own, and numbers in place of expressions.
    pub(crate) fn describing(name: &str, scene: &Scene, parameters: IndexMap<String, f64>) -> Self {
        Self {
            format_version: super::FORMAT_VERSION,
            name: name.to_owned(),
            parameters,
            frequency: Some(scene.band),
            boundaries: scene.boundaries,
            air_margin_mm: scene.air_margin_mm,
            fdtd: scene.fdtd,
            mesh: scene.mesh,
            materials: scene
                .primitives
                .iter()
                .map(|it| (it.name.clone(), material(it.material)))
                .collect(),
            primitives: scene.primitives.iter().map(primitive).collect(),
            ports: scene.ports.iter().map(port).collect(),
            nf2ff: scene.far_field.clone(),
            ..Self::default()
        }
    }
}

fn material(material: Material) -> MaterialDefinition {
    match material {
        Material::Metal => MaterialDefinition::Metal,
        Material::ConductingSheet {
            sigma,
            thickness_um,
        } => MaterialDefinition::ConductingSheet {
            sigma,
            thickness_um,
        },
        Material::Dielectric {
            eps_r,
            tan_d,
            tan_d_freq_ghz,
        } => MaterialDefinition::Dielectric {
            eps_r: eps_r.into(),
            tan_d: tan_d.into(),
            tan_d_freq_ghz,
        },
    }
}

fn primitive(primitive: &Primitive) -> PrimitiveDefinition {
    let shape = match primitive.shape.clone() {
        Shape::Box(bounds) => ShapeDefinition::Box {
            start: point(bounds.min),
            stop: point(bounds.max),
        },
        Shape::Cylinder {
            start,
            stop,
            radius,
        } => ShapeDefinition::Cylinder {
            start: point(start),
            stop: point(stop),
            radius: radius.into(),
        },
        Shape::Polygon {
            normal,
            points,
            elevation,
            length,
        } => ShapeDefinition::Polygon {
            normal,
            points: points
                .into_iter()
                .map(|it| it.map(Expression::from))
                .collect(),
            elevation: elevation.into(),
            length: length.into(),
        },
    };
    let name = primitive.name.clone();
    PrimitiveDefinition {
        material: name.clone(),
        name,
        shape,
        priority: Some(primitive.priority),
    }
}

fn port(port: &Port) -> PortDefinition {
    PortDefinition {
        number: port.number,
        resistance: port.resistance.into(),
        direction: port.direction,
        start: point(port.start),
        stop: point(port.stop),
        excite: port.excite,
    }
}

fn point(point: Point) -> [Expression; 3] {
    point.map(Expression::from)
}
