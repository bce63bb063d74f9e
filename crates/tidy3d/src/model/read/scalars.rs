//! Reads the small values that several kinds of object share.

use crate::format::{FromNode, Misread, Node, Object};
use crate::model::mode_spec::{Bend, PlaneAxis};
use crate::model::source::FieldComponent;
use crate::model::{AXES, Bounds, Direction, Face, ModeSpec, Parity, Side};

#[derive(PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Precision {
    Auto,
    Single,
    Double,
}

/// The object's name. An empty name counts as none.
pub(super) fn name(object: &Object) -> Result<Option<String>, Misread> {
    let name: Option<String> = object.get("name")?;
    Ok(name.filter(|name| !name.is_empty()))
}

pub(super) fn bounds(object: &Object) -> Result<Bounds, Misread> {
    Ok(Bounds::centered(object.get("center")?, object.get("size")?))
}

/// Tidy3D writes 1 for an even symmetry, -1 for an odd one and 0 for none.
pub(crate) fn symmetry(signs: [i64; 3]) -> [Option<Parity>; 3] {
    signs.map(|sign| match sign {
        0 => None,
        1.. => Some(Parity::Even),
        _ => Some(Parity::Odd),
    })
}

pub(super) fn mode_spec(spec: &Object) -> Result<ModeSpec, Misread> {
    let radius: Option<f64> = spec.get("bend_radius")?;
    let axis = spec
        .get::<Option<usize>>("bend_axis")?
        .map(|axis| match axis {
            0 => PlaneAxis::First,
            _ => PlaneAxis::Second,
        });
    Ok(ModeSpec {
        mode_count: spec.get("num_modes")?,
        pml_layers: spec.get("num_pml")?,
        has_double_precision: Precision::Double == spec.choice("precision")?,
        theta_rad: spec.number("angle_theta")?,
        phi_rad: spec.number("angle_phi")?,
        rotates_structures: spec.flag("angle_rotation")?,
        bend: radius
            .zip(axis)
            .map(|(radius_um, axis)| Bend { radius_um, axis }),
    })
}

fn axis_named(name: &str) -> Option<usize> {
    AXES.iter().position(|axis| *axis == name)
}

impl FromNode<'_> for Direction {
    fn from_node(node: &Node) -> Option<Self> {
        <&str>::from_node(node)?.parse().ok()
    }
}

/// Reads a face that is written as in `x-`.
impl FromNode<'_> for Face {
    fn from_node(node: &Node) -> Option<Self> {
        let (axis, sign) = <&str>::from_node(node)?.split_at_checked(1)?;
        let side = match sign.parse().ok()? {
            Direction::Backward => Side::Lower,
            Direction::Forward => Side::Upper,
        };
        let axis = axis_named(axis)?;
        Some(Self { axis, side })
    }
}

/// Reads a component that is written as in `Ex`.
impl FromNode<'_> for FieldComponent {
    fn from_node(node: &Node) -> Option<Self> {
        let text = <&str>::from_node(node)?;
        let (field, axis) = text.split_at_checked(text.len().checked_sub(1)?)?;
        Some(Self {
            field: field.parse().ok()?,
            axis: axis_named(axis)?,
        })
    }
}
