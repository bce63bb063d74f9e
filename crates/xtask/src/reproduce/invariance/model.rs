//! The parts of a `model.json` that a change of coordinates touches. Other keys are kept.

use std::array::from_fn;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(super) type Point = [f64; 3];

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Model {
    frequency: Map<String, Value>,
    /// In the order xmin, xmax, ymin, ymax, zmin, zmax.
    boundaries: Option<[String; 6]>,
    pub(super) materials: Map<String, Value>,
    pub(super) primitives: Vec<Primitive>,
    ports: Vec<Port>,
    nf2ff: Value,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Primitive {
    pub(super) name: String,
    pub(super) material: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) priority: Option<i64>,
    #[serde(flatten)]
    pub(super) shape: Shape,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Shape {
    Box {
        start: Point,
        stop: Point,
    },
    /// A flat polygon.
    Polygon {
        points: Vec<[f64; 2]>,
        normal: Axis,
        elevation: f64,
    },
}

#[derive(Clone, Deserialize, Serialize)]
struct Port {
    direction: Axis,
    start: Point,
    stop: Point,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Axis {
    X,
    Y,
    Z,
}

impl Model {
    pub(super) fn is_metal(&self, primitive: &Primitive) -> bool {
        let material = self.materials.get(&primitive.material);
        material.is_some_and(|material| material["type"] == "metal")
    }

    /// Moves every point by `map`, which must take each axis to an axis.
    pub(super) fn transform(&mut self, map: impl Fn(Point) -> Point) {
        let image = |axis: Axis| -> Point {
            let (tail, head) = (map([0.0; 3]), map(axis.point([0.0; 2], 1.0)));
            from_fn(|axis| head[axis] - tail[axis])
        };
        for port in &mut self.ports {
            (port.start, port.stop) = (map(port.start), map(port.stop));
            port.direction = Axis::nearest_to(image(port.direction));
        }
        for primitive in &mut self.primitives {
            match &mut primitive.shape {
                Shape::Box { start, stop } => (*start, *stop) = (map(*start), map(*stop)),
                Shape::Polygon {
                    points,
                    normal,
                    elevation,
                } => {
                    let (old_normal, old_elevation) = (*normal, *elevation);
                    *normal = Axis::nearest_to(image(old_normal));
                    for point in points {
                        let moved = map(old_normal.point(*point, old_elevation));
                        (*point, *elevation) = normal.in_plane_and_along(moved);
                    }
                }
            }
        }
        if let Some(faces) = &mut self.boundaries {
            let old_faces = faces.clone();
            for (axis, old_pair) in Axis::ALL.into_iter().zip(old_faces.chunks(2)) {
                let new_axis = Axis::nearest_to(image(axis)) as usize;
                let pair = &mut faces[2 * new_axis..][..2];
                pair.clone_from_slice(old_pair);
                if image(axis)[new_axis] < 0.0 {
                    pair.reverse();
                }
            }
        }
    }

    pub(super) fn divide_frequencies(&mut self, divisor: f64) {
        let losses = (self.materials.values_mut()).filter_map(|it| it.get_mut("tan_d_freq_ghz"));
        let far_fields = self.nf2ff["freqs_ghz"].as_array_mut().into_iter().flatten();
        for frequency in self.frequency.values_mut().chain(losses).chain(far_fields) {
            *frequency = json!(frequency.as_f64().map(|ghz| ghz / divisor));
        }
    }
}

impl Axis {
    const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    pub(super) fn nearest_to(vector: Point) -> Self {
        match vector.map(f64::abs) {
            [x, y, z] if x >= y && x >= z => Self::X,
            [_, y, z] if y >= z => Self::Y,
            _ => Self::Z,
        }
    }

    /// The corner of a polygon that has this normal.
    fn point(self, [u, v]: [f64; 2], elevation: f64) -> Point {
        match self {
            Self::X => [elevation, u, v],
            Self::Y => [v, elevation, u],
            Self::Z => [u, v, elevation],
        }
    }

    /// The inverse of [`Self::point`].
    fn in_plane_and_along(self, [x, y, z]: Point) -> ([f64; 2], f64) {
        match self {
            Self::X => ([y, z], x),
            Self::Y => ([z, x], y),
            Self::Z => ([x, y], z),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reproduce::cases::folder;

    #[test]
    fn a_turn_takes_the_ground_face_the_port_and_a_polygon_along() {
        let text = std::fs::read(folder().join("antennas/monopole_slanted.json")).unwrap();
        let mut model: Model = serde_json::from_slice(&text).unwrap();
        model.transform(|[x, y, z]| [x, -z, y]);
        let turned = json!(model);
        let faces = json!(["PML_8", "PML_8", "PML_8", "PEC", "PML_8", "PML_8"]);
        assert_eq!(turned["boundaries"], faces);
        assert_eq!(turned["ports"][0]["direction"], "y");
        assert_eq!(turned["ports"][0]["stop"], json!([2.0, -2.0, 0.0]));
        assert_eq!(turned["primitives"][0]["normal"], "z");
        assert_eq!(turned["primitives"][0]["points"][2], json!([16.4, -27.0]));
    }
}
