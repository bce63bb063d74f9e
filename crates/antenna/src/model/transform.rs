//! Mirroring, turning and moving parts of a model, whose coordinates stay expressions.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::{Matrix3, Rotation3, Vector3};
use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::{is_meant, not_found};
use super::{Expression, Model, ShapeDefinition};
use crate::geometry::Axis;

type Position = [Expression; 3];

/// Some parts of a model, and where they go.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Placement {
    /// Or elements. A final `*` matches any ending.
    pub primitives: Vec<String>,
    /// Port numbers.
    pub ports: Option<Vec<u32>>,
    /// The coordinate to negate.
    pub mirror: Option<Axis>,
    /// Anticlockwise.
    pub turn_deg: Option<f64>,
    /// Of the turn (default z).
    pub axis: Option<Axis>,
    /// [x, y, z] in mm.
    pub shift: Option<Position>,
}

/// The map from a point to `matrix` times that point, plus `shift`.
struct Motion {
    matrix: Matrix3<f64>,
    shift: Position,
    turning_axis: Axis,
}

impl Model {
    /// Mirrors, then turns about the origin, then moves. Returns the number of parts.
    pub fn place(&mut self, placement: &Placement) -> Result<usize> {
        let motion = Motion::of(placement)?;
        let is_chosen = |name: &str| placement.primitives.iter().any(|it| is_meant(it, name));
        for pattern in &placement.primitives {
            let elements = || self.elements.iter().map(|it| &it.name);
            let names = || self.primitives.iter().map(|it| &it.name).chain(elements());
            if !names().any(|name| is_meant(pattern, name)) {
                return Err(not_found("primitive", pattern, names()));
            }
        }
        let ports = placement.ports.as_deref().unwrap_or_default();
        for number in ports {
            let numbers = || self.ports.iter().map(|port| port.number);
            if !numbers().any(|it| it == *number) {
                return Err(not_found("port", &number.to_string(), numbers()));
            }
        }
        let mut count = 0;
        for primitive in self.primitives.iter_mut().filter(|it| is_chosen(&it.name)) {
            (motion.apply(&mut primitive.shape))
                .with_context(|| format!("`{}`", primitive.name))?;
            count += 1;
        }
        for port in self
            .ports
            .iter_mut()
            .filter(|it| ports.contains(&it.number))
        {
            let ends = [&mut port.start, &mut port.stop];
            port.direction = (motion.apply_to_gap(ends, port.direction))
                .with_context(|| format!("port {}", port.number))?;
            count += 1;
        }
        for element in self.elements.iter_mut().filter(|it| is_chosen(&it.name)) {
            let ends = [&mut element.start, &mut element.stop];
            element.direction = (motion.apply_to_gap(ends, element.direction))
                .with_context(|| format!("`{}`", element.name))?;
            count += 1;
        }
        ensure!(count > 0, "name the `primitives` or the `ports` that move");
        // A pad is a rectangle along the axes, in a layer at right angles to z.
        let keeps_pads =
            motion.keeps_axes() && matches!(motion.image_of(Axis::Z), Some((Axis::Z, _)));
        self.pads
            .retain(|pad| keeps_pads || !is_chosen(&pad.primitive));
        for pad in self.pads.iter_mut().filter(|pad| is_chosen(&pad.primitive)) {
            motion.move_all([&mut pad.start, &mut pad.stop]);
        }
        Ok(count)
    }
}

impl Motion {
    fn of(placement: &Placement) -> Result<Self> {
        let degrees = placement.turn_deg.unwrap_or(0.0);
        ensure!(
            degrees.abs() <= 360.0,
            "`turn_deg` must be from -360 to 360: {degrees}"
        );
        ensure!(
            placement.mirror.is_some() || placement.turn_deg.is_some() || placement.shift.is_some(),
            "pass `mirror`, `turn_deg` or `shift`"
        );
        let turning_axis = placement.axis.unwrap_or(Axis::Z);
        let turn = Rotation3::from_axis_angle(
            &Vector3::ith_axis(turning_axis.index()),
            degrees.to_radians(),
        );
        let signs = Axis::ALL.map(|axis| {
            if placement.mirror == Some(axis) {
                -1.0
            } else {
                1.0
            }
        });
        let mut shift = placement
            .shift
            .clone()
            .unwrap_or([0.0; 3].map(Expression::from));
        shift.iter_mut().for_each(Expression::simplify);
        Ok(Self {
            // Rounding makes a right angle exact.
            matrix: (turn * Matrix3::from_diagonal(&signs.into()))
                .map(|it| (it * 1e12).round() / 1e12),
            shift,
            turning_axis,
        })
    }

    /// The axis that `axis` becomes and its sense, unless it becomes slanted.
    fn image_of(&self, axis: Axis) -> Option<(Axis, f64)> {
        let entries = Axis::ALL.map(|row| (row, self.matrix[(row.index(), axis.index())]));
        let mut images = entries.into_iter().filter(|(_, entry)| *entry != 0.0);
        images.next().filter(|_| images.next().is_none())
    }

    fn keeps_axes(&self) -> bool {
        Axis::ALL
            .into_iter()
            .all(|axis| self.image_of(axis).is_some())
    }

    fn moved(&self, point: &Position) -> Position {
        Axis::ALL.map(|row| {
            let terms = Axis::ALL.map(|it| (self.matrix[(row.index(), it.index())], &point[it]));
            Expression::weighted_sum(terms.into_iter().chain([(1.0, &self.shift[row])]))
        })
    }

    fn move_all<'a>(&self, points: impl IntoIterator<Item = &'a mut Position>) {
        for point in points {
            *point = self.moved(point);
        }
    }

    /// Moves the ends of a port or an element, and returns its new direction.
    fn apply_to_gap(&self, ends: [&mut Position; 2], direction: Axis) -> Result<Axis> {
        let is_line = direction
            .across()
            .into_iter()
            .all(|it| ends[0][it] == ends[1][it]);
        let image = self
            .image_of(direction)
            .filter(|_| is_line || self.keeps_axes());
        let (direction, _) = image.context(
            "it must stay along the axes, so it turns only by right angles; place it anew",
        )?;
        self.move_all(ends);
        Ok(direction)
    }

    fn apply(&self, shape: &mut ShapeDefinition) -> Result<()> {
        match shape {
            ShapeDefinition::Box { start, stop } if !self.keeps_axes() => {
                *shape = box_as_polygon(start, stop, self.turning_axis)?;
                self.apply(shape)?;
            }
            ShapeDefinition::Box { start, stop }
            | ShapeDefinition::Cylinder { start, stop, .. } => {
                self.move_all([start, stop]);
            }
            ShapeDefinition::Sphere { centre, .. } => self.move_all([centre]),
            ShapeDefinition::Polyhedron { vertices, .. } => self.move_all(vertices),
            ShapeDefinition::Polygon {
                normal,
                points,
                holes,
                elevation,
                length,
            } => {
                let corners = points.iter_mut().chain(holes.iter_mut().flatten());
                let sense = self.apply_in_plane(normal, elevation, corners)?;
                *length = Expression::weighted_sum([(sense, &*length)]);
            }
            ShapeDefinition::Track {
                normal,
                points,
                elevation,
                ..
            } => {
                self.apply_in_plane(normal, elevation, points.iter_mut())?;
            }
        }
        Ok(())
    }

    /// Moves a plane with its corners, and returns the sense of its new normal.
    fn apply_in_plane<'a>(
        &self,
        normal: &mut Axis,
        elevation: &mut Expression,
        corners: impl Iterator<Item = &'a mut [Expression; 2]>,
    ) -> Result<f64> {
        let (image, sense) = self.image_of(*normal).context(
            "a polygon turns freely only about its normal; a tilted solid can be imported as STL",
        )?;
        let in_space = |corner: &[Expression; 2]| {
            let mut point = Axis::ALL.map(|_| elevation.clone());
            let [u, v] = normal.across();
            [point[u], point[v]] = corner.clone();
            self.moved(&point)
        };
        for corner in corners {
            let point = in_space(corner);
            *corner = image.across().map(|axis| point[axis].clone());
        }
        *elevation = in_space(&[0.0; 2].map(Expression::from))[image].clone();
        *normal = image;
        Ok(sense)
    }
}

fn box_as_polygon(start: &Position, stop: &Position, normal: Axis) -> Result<ShapeDefinition> {
    let [u, v] = normal.across();
    if start[u] == stop[u] || start[v] == stop[v] {
        bail!(
            "a wire of zero radius, or a sheet that would be tilted, turns only by right angles; \
             give it a radius or a thickness"
        );
    }
    let corners = [(start, start), (stop, start), (stop, stop), (start, stop)];
    let length = if start[normal] == stop[normal] {
        Expression::zero()
    } else {
        Expression::weighted_sum([(1.0, &stop[normal]), (-1.0, &start[normal])])
    };
    Ok(ShapeDefinition::Polygon {
        normal,
        points: corners.map(|(a, b)| [a[u].clone(), b[v].clone()]).to_vec(),
        holes: Vec::new(),
        elevation: start[normal].clone(),
        length,
    })
}
