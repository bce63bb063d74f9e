//! The XML that openEMS reads.
//!
//! Numbers are printed in full, so that a sheet or a wire has the very coordinate of its line.
//! The only text that comes from a user is a primitive's name, cut down to letters and digits.

use std::f64::consts::TAU;

use super::Pulse;
use super::dump::Field;
use crate::mesh::{FACE_NAMES, Mesh};
use crate::scene::{
    Boundary, Bounds, LIGHT_SPEED, Material, Method, Point, Port, Primitive, Scene, Shape,
};

/// In F/m.
const VACUUM_PERMITTIVITY: f64 = 8.854_187_812_8e-12;
/// A line on a surface that the engine computes must count as inside, however the sum rounds.
const SKIN_MM: f64 = 1e-9;
/// Points in the shortest wavelength at which `fast` records the far field, where the mesh has more.
const RECORDED_POINTS: f64 = 20.0;

/// The input that drives the first excited port and, if it is on, records the far field.
pub(crate) fn model_xml(scene: &Scene, mesh: &Mesh) -> String {
    let driven = scene.ports.iter().position(|port| port.excite);
    let surface = (mesh.recording_box(scene).ok()).filter(|_| scene.far_field.enabled);
    run_xml(scene, mesh, driven.unwrap_or_default(), surface)
}

/// The input of one run, which drives the port with this index and records on `surface`.
pub(crate) fn run_xml(
    scene: &Scene,
    mesh: &Mesh,
    driven: usize,
    surface: Option<Bounds>,
) -> String {
    let scene = &scene.rounded();
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        "<openEMS>".to_owned(),
        settings(scene, mesh),
        r#" <ContinuousStructure CoordSystem="0">"#.to_owned(),
        "  <Properties>".to_owned(),
    ];
    lines.extend(
        scene
            .primitives
            .iter()
            .enumerate()
            .map(|(index, it)| body(index, it)),
    );
    for (index, port) in scene.ports.iter().enumerate() {
        lines.extend(lumped_port(port, index == driven));
    }
    if let Some(surface) = surface {
        lines.extend([Field::Electric, Field::Magnetic].map(|it| dump(scene, mesh, surface, it)));
    }
    lines.push("  </Properties>".to_owned());
    lines.push(r#"  <RectilinearGrid DeltaUnit="0.001" CoordSystem="0">"#.to_owned());
    for (axis, positions) in ["X", "Y", "Z"].into_iter().zip(&mesh.lines) {
        let positions: Vec<_> = positions.iter().map(f64::to_string).collect();
        lines.push(format!(
            "   <{axis}Lines>{}</{axis}Lines>",
            positions.join(",")
        ));
    }
    lines.push("  </RectilinearGrid>\n </ContinuousStructure>\n</openEMS>\n".to_owned());
    lines.join("\n")
}

fn settings(scene: &Scene, mesh: &Mesh) -> String {
    let Pulse {
        centre_hz,
        half_width_hz,
    } = Pulse::of(scene);
    let by_method = match scene.method {
        Method::Article => format!(
            r#"endCriteria="{:e}""#,
            10_f64.powf(scene.fdtd.end_criteria_db / 10.0)
        ),
        // The engine tests its energy criterion by the wall clock, so that is turned off.
        Method::Fast => format!(
            r#"endCriteria="1e-30" OverSampling="2" TimeStep="{:e}""#,
            mesh.stable_timestep_s(scene)
        ),
    };
    let faces = FACE_NAMES
        .iter()
        .zip(mesh.boundaries)
        .map(|(face, boundary)| {
            let name = match boundary {
                Boundary::Mur => "MUR",
                Boundary::Pml8 => "PML_8",
                Boundary::Pec => "PEC",
                Boundary::Pmc => "PMC",
            };
            format!(r#" {face}="{name}""#)
        });
    format!(
        r#" <FDTD NumberOfTimesteps="{}" {by_method} f_max="{}">
  <Excitation Type="0" f0="{centre_hz}" fc="{half_width_hz}"/>
  <BoundaryCond{}/>
 </FDTD>"#,
        scene.fdtd.max_timesteps,
        centre_hz + half_width_hz,
        faces.collect::<String>(),
    )
}

/// Each primitive is a property of its own, since the engine's warnings name only the property.
pub(super) fn body_name(index: usize, primitive: &Primitive) -> String {
    let plain = primitive
        .name
        .chars()
        .filter(|&it| it.is_ascii_alphanumeric() || it == '_');
    format!("body_{index}_{}", plain.take(80).collect::<String>())
}

fn body(index: usize, primitive: &Primitive) -> String {
    let name = body_name(index, primitive);
    let shape = shape(&primitive.shape, primitive.priority);
    match primitive.material {
        Material::Metal => property("Metal", &name, "", &shape),
        Material::ConductingSheet {
            sigma,
            thickness_um,
        } => {
            let attributes = format!(
                r#" Conductivity="{sigma:e}" Thickness="{:e}""#,
                thickness_um / 1e6
            );
            property("ConductingSheet", &name, &attributes, &shape)
        }
        Material::Dielectric {
            eps_r,
            tan_d,
            tan_d_freq_ghz,
        } => {
            let kappa = TAU * tan_d_freq_ghz * 1e9 * VACUUM_PERMITTIVITY * eps_r * tan_d;
            let content = format!(r#"<Property Epsilon="{eps_r}" Kappa="{kappa:e}"/>{shape}"#);
            property("Material", &name, "", &content)
        }
    }
}

pub(super) fn voltage_file(port: u32) -> String {
    format!("port_ut_{port}")
}

pub(super) fn current_file(port: u32) -> String {
    format!("port_it_{port}")
}

/// Boxes always rise, because versions differ on what a falling one means; the weights carry
/// the polarity.
fn lumped_port(port: &Port, is_driven: bool) -> Vec<String> {
    let (number, along, gap) = (port.number, port.direction.index(), port.bounds());
    let sign = if port.stop[along] > port.start[along] {
        1
    } else {
        -1
    };
    let (mut line, mut section) = (gap, gap);
    for axis in 0..3 {
        let flat = if axis == along {
            &mut section
        } else {
            &mut line
        };
        let middle = gap.min[axis].midpoint(gap.max[axis]);
        (flat.min[axis], flat.max[axis]) = (middle, middle);
    }
    let [gap, line, section] =
        [gap, line, section].map(|it| shape(&Shape::Box(it), Port::PRIORITY));
    let resistor = format!(r#" Direction="{along}" Caps="1" R="{}""#, port.resistance);
    let voltage = format!(r#" Type="0" Weight="{}""#, -sign);
    let current = format!(r#" Type="1" Weight="{sign}" NormDir="{along}""#);
    let mut properties = vec![
        property(
            "LumpedElement",
            &format!("port_resist_{number}"),
            &resistor,
            &gap,
        ),
        property("ProbeBox", &voltage_file(number), &voltage, &line),
        property("ProbeBox", &current_file(number), &current, &section),
    ];
    if is_driven {
        let [x, y, z] = [0, 1, 2].map(|axis| if axis == along { -sign } else { 0 });
        let source = format!(r#" Type="0" Excite="{x},{y},{z}""#);
        properties.push(property(
            "Excitation",
            &format!("port_excite_{number}"),
            &source,
            &gap,
        ));
    }
    properties
}

/// Records in time: frequency dumps alias near the top of the band and cannot be extended.
fn dump(scene: &Scene, mesh: &Mesh, surface: Bounds, field: Field) -> String {
    let faces = (0..6)
        .filter(|&face| mesh.boundaries[face].absorbs())
        .map(|face| {
            let (mut flat, axis) = (surface, face / 2);
            let plane = [surface.min[axis], surface.max[axis]][face % 2];
            (flat.min[axis], flat.max[axis]) = (plane, plane);
            element(&Shape::Box(flat), 0)
        });
    let content = format!("<Primitives>{}</Primitives>", faces.collect::<String>());
    let kind = u8::from(field == Field::Magnetic);
    let mut attributes = format!(r#" DumpType="{kind}" DumpMode="1" FileType="1""#);
    if scene.method == Method::Fast {
        let spacing = LIGHT_SPEED / scene.band.fmax_ghz / RECORDED_POINTS;
        attributes += &format!(r#" OptResolution="{spacing},{spacing},{spacing}""#);
    }
    property("DumpBox", field.dump_name(), &attributes, &content)
}

fn property(kind: &str, name: &str, attributes: &str, content: &str) -> String {
    format!(r#"   <{kind} Name="{name}"{attributes}>{content}</{kind}>"#)
}

fn shape(shape: &Shape, priority: i32) -> String {
    format!("<Primitives>{}</Primitives>", element(shape, priority))
}

fn element(shape: &Shape, priority: i32) -> String {
    let ends = |[x1, y1, z1]: Point, [x2, y2, z2]: Point| {
        format!(r#"<P1 X="{x1}" Y="{y1}" Z="{z1}"/><P2 X="{x2}" Y="{y2}" Z="{z2}"/>"#)
    };
    let (kind, attributes, content) = match shape {
        Shape::Box(bounds) => ("Box", String::new(), ends(bounds.min, bounds.max)),
        Shape::Cylinder {
            start,
            stop,
            radius,
        } => (
            "Cylinder",
            format!(r#" Radius="{}""#, radius + SKIN_MM),
            ends(*start, *stop),
        ),
        Shape::Polygon {
            normal,
            points,
            elevation,
            length,
        } => {
            let mut attributes = format!(
                r#" Elevation="{elevation}" NormDir="{}" QtyVertices="{}""#,
                normal.index(),
                points.len()
            );
            if *length > 0.0 {
                attributes += &format!(r#" Length="{}""#, length + SKIN_MM);
            }
            let vertices = points
                .iter()
                .map(|[a, b]| format!(r#"<Vertex X1="{a}" X2="{b}"/>"#));
            (
                if *length > 0.0 { "LinPoly" } else { "Polygon" },
                attributes,
                vertices.collect(),
            )
        }
    };
    format!(r#"<{kind} Priority="{priority}"{attributes}>{content}</{kind}>"#)
}
