//! Reads the small values that several kinds of object share.

use crate::format::{FromNode, Misread, Node, Object};
use crate::model::mode_spec::{Bend, PlaneAxis};
use crate::model::source::FieldComponent;
use crate::model::{AXES, Bounds, Direction, Face, ModeSpec, Parity, Polarization, Side};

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
    let (polarization, has_other_order) = mode_order(spec)?;
    Ok(ModeSpec {
        target_index: spec.get("target_neff")?,
        polarization,
        has_other_order,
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

/// The polarization that comes first, and whether anything else changes the order by falling index.
fn mode_order(spec: &Object) -> Result<(Option<Polarization>, bool), Misread> {
    let named = spec
        .get::<Option<&str>>("filter_pol")?
        .and_then(|it| it.parse().ok());
    let Some(sorting) = spec.get::<Option<&Object>>("sort_spec")? else {
        return Ok((named, false));
    };
    let key = |field: &str| sorting.get::<Option<&str>>(field);
    let of_fraction = |it: &str| match it {
        "TE_fraction" => Some([Polarization::Te, Polarization::Tm]),
        "TM_fraction" => Some([Polarization::Tm, Polarization::Te]),
        _ => None,
    };
    let is_over = key("filter_order")? == Some("over");
    let divides = (0.1..=0.9).contains(&sorting.number("filter_reference")?);
    let filtered = key("filter_key")?.and_then(of_fraction).filter(|_| divides);
    let filtered = filtered.map(|[over, under]| if is_over { over } else { under });
    let is_by_index = key("sort_key")?.is_none_or(|it| it == "n_eff")
        && key("sort_order")? != Some("ascending")
        && !sorting.is_set("sort_reference")?;
    let has_other_filter = filtered.is_none() && sorting.is_set("filter_key")?;
    Ok((named.or(filtered), has_other_filter || !is_by_index))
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
