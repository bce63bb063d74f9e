//! The XML that openEMS reads.
//!
//! Numbers are printed in full, so that a sheet or a wire lies exactly on its mesh line. The only
//! text from a user is a primitive's name, reduced to letters, digits and underscores.

use simgate_antenna::geometry::{Axis, Bounds, Face, Point};
use simgate_antenna::mesh::{Mesh, MeshedScene, PARTIAL_CELL_NAME, PortLayout};
use simgate_antenna::scene::{
    LumpedPort, Material, Primitive, Pulse, Scene, StopCriterion, SurfaceSampling, TimeStep,
};
use simgate_antenna::shape::{Cylinder, Polygon, Shape, Sphere};
use simgate_antenna::units::VACUUM_PERMITTIVITY;
use std::f64::consts::TAU;

use super::dump::Field;
use super::probes::{current_file, line_probe_files, voltage_file};

/// Added to a radius or an extrusion length, so that a mesh line on the surface counts as inside
/// despite rounding in the engine.
const SURFACE_MARGIN_MM: f64 = 1e-9;
/// Samples per shortest wavelength on the recording surface, where the mesh is finer than that.
const SAMPLES_PER_WAVELENGTH: f64 = 20.0;
const MAX_NAME_LENGTH: usize = 80;

/// The input that drives the first excited port, and records the fields if the far field is on.
pub(crate) fn model_xml(scene: &Scene, mesh: &Mesh) -> String {
    let driven = scene.ports.iter().position(|port| port.excite);
    let surface = mesh
        .recording_box(scene)
        .ok()
        .filter(|_| scene.far_field.enabled);
    let with_loss = scene
        .loss_frequency_ghz()
        .map(|f_ghz| scene.with_loss_at(f_ghz));
    let meshed = mesh.meshed(with_loss.as_ref().unwrap_or(scene));
    run_xml(&meshed, mesh, driven.unwrap_or_default(), surface, &[])
}

/// The input of one run of a [meshed](Mesh::meshed) scene, which drives the port with this index
/// and records on `surface`.
pub(super) fn run_xml(
    meshed: &MeshedScene,
    mesh: &Mesh,
    driven: usize,
    surface: Option<Bounds>,
    further_dumps: &[String],
) -> String {
    let scene = &meshed.scene;
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        "<openEMS>".to_owned(),
        fdtd_settings(scene, mesh, meshed.timestep_s),
        r#" <ContinuousStructure CoordSystem="0">"#.to_owned(),
        "  <Properties>".to_owned(),
    ];
    lines.extend(
        scene
            .primitives
            .iter()
            .enumerate()
            .map(|(index, primitive)| primitive_property(index, primitive)),
    );
    lines.extend(partial_cell_properties(meshed));
    for (index, port) in meshed.port_layouts.iter().enumerate() {
        lines.extend(port_properties(port, index == driven));
    }
    if let Some(surface) = surface {
        lines.extend(
            [Field::Electric, Field::Magnetic].map(|field| dump_box(scene, mesh, surface, field)),
        );
    }
    lines.extend_from_slice(further_dumps);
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

fn fdtd_settings(scene: &Scene, mesh: &Mesh, timestep_s: f64) -> String {
    let Pulse {
        centre_hz,
        half_width_hz,
    } = Pulse::of(scene);
    let method = scene.method.parts();
    let stop = match method.stop {
        StopCriterion::Energy => format!(
            r#"endCriteria="{:e}""#,
            10_f64.powf(scene.fdtd.end_criteria_db / 10.0)
        ),
        // The engine tests its energy criterion at wall-clock intervals, which is not repeatable,
        // so the criterion is disabled.
        StopCriterion::Prediction => r#"endCriteria="1e-30" OverSampling="2""#.to_owned(),
    };
    let time_step = match method.time_step {
        TimeStep::EngineEstimate => String::new(),
        TimeStep::StabilityLimit => format!(r#" TimeStep="{timestep_s:e}""#),
    };
    let faces = Face::ALL.map(|face| format!(r#" {face}="{}""#, mesh.boundaries[face]));
    format!(
        r#" <FDTD NumberOfTimesteps="{}" {stop}{time_step} f_max="{}">
  <Excitation Type="0" f0="{centre_hz}" fc="{half_width_hz}"/>
  <BoundaryCond{}/>
 </FDTD>"#,
        scene.fdtd.max_timesteps,
        centre_hz + half_width_hz,
        faces.concat(),
    )
}

/// Each primitive is a property of its own, since the engine's warnings name only the property.
pub(super) fn property_name(index: usize, primitive: &Primitive) -> String {
    let plain = primitive
        .name
        .chars()
        .filter(|&character| character.is_ascii_alphanumeric() || character == '_');
    format!(
        "body_{index}_{}",
        plain.take(MAX_NAME_LENGTH).collect::<String>()
    )
}

fn primitive_property(index: usize, primitive: &Primitive) -> String {
    let name = property_name(index, primitive);
    let shape = primitives_element(&primitive.shape, primitive.priority);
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
            let kappa = conductivity(eps_r, tan_d, tan_d_freq_ghz);
            let content = format!(r#"<Property Epsilon="{eps_r}" Kappa="{kappa:e}"/>{shape}"#);
            property("Material", &name, "", &content)
        }
    }
}

fn partial_cell_properties(meshed: &MeshedScene) -> impl Iterator<Item = String> {
    let loss_ghz = meshed.scene.loss_frequency_ghz().unwrap_or_default();
    let priorities = meshed.scene.primitives.iter().map(|body| body.priority);
    let lowest_priority = priorities.max().unwrap_or_default().saturating_add(1);
    (meshed.partial_cells.iter().zip(lowest_priority..i32::MAX)).map(move |(cell, priority)| {
        let kappa = conductivity(cell.eps_r, cell.tan_d, loss_ghz);
        let content = format!(
            r#"<Property Epsilon="{}" Mue="{}" Kappa="{kappa:e}"/>{}"#,
            cell.eps_r,
            cell.mu_r,
            primitives_element(&Shape::Box(cell.bounds), priority)
        );
        property("Material", PARTIAL_CELL_NAME, "", &content)
    })
}

/// The conductivity in S/m that gives a loss tangent at one frequency.
fn conductivity(eps_r: f64, tan_d: f64, f_ghz: f64) -> f64 {
    TAU * f_ghz * 1e9 * VACUUM_PERMITTIVITY * eps_r * tan_d
}

/// The resistor, probes and source of a lumped port. Each box is written from its minimum to its
/// maximum corner, since openEMS versions read a reversed box differently. The weights give the
/// polarity.
fn port_properties(port: &PortLayout, is_driven: bool) -> Vec<String> {
    let number = port.number;
    let box_element = |bounds| primitives_element(&Shape::Box(bounds), LumpedPort::PRIORITY);
    let gap = box_element(port.gap);
    let along = port.direction.index();
    let mut properties = Vec::new();
    if port.is_solved {
        let resistor = format!(r#" Direction="{along}" Caps="1" R="{}""#, port.resistance);
        properties.push(property(
            "LumpedElement",
            &format!("port_resist_{number}"),
            &resistor,
            &gap,
        ));
    }
    let voltage = format!(r#" Type="0" Weight="{}""#, port.voltage_weight);
    let current = format!(
        r#" Type="1" Weight="{}" NormDir="{along}""#,
        port.current_weight
    );
    properties.extend([
        property(
            "ProbeBox",
            &voltage_file(number),
            &voltage,
            &box_element(port.voltage_line),
        ),
        property(
            "ProbeBox",
            &current_file(number),
            &current,
            &box_element(port.current_section),
        ),
    ]);
    if let Some(layout) = &port.line {
        let normal = layout.line.axis.index();
        for (name, probe, is_current) in line_probe_files(number, layout) {
            let attributes = if is_current {
                format!(r#" Type="1" Weight="{}" NormDir="{normal}""#, probe.weight)
            } else {
                format!(r#" Type="0" Weight="{}""#, probe.weight)
            };
            properties.push(property(
                "ProbeBox",
                &name,
                &attributes,
                &box_element(probe.bounds),
            ));
        }
    }
    if is_driven {
        let profile = port
            .line
            .as_ref()
            .and_then(|layout| layout.line.source_profile());
        let weight = profile.map(|it| format!(r#"<Weight X="{it}" Y="{it}" Z="{it}"/>"#));
        let [x, y, z] = Axis::ALL.map(|axis| {
            if axis == port.direction {
                port.source_sign
            } else {
                0
            }
        });
        let source = format!(r#" Type="0" Excite="{x},{y},{z}""#);
        properties.push(property(
            "Excitation",
            &format!("port_excite_{number}"),
            &source,
            &(weight.unwrap_or_default() + &gap),
        ));
    }
    properties
}

/// Records a field on the surface in the time domain. The engine's frequency-domain dumps alias
/// near the top of the band, and cannot be extended by a predicted tail.
fn dump_box(scene: &Scene, mesh: &Mesh, surface: Bounds, field: Field) -> String {
    let faces = mesh.absorbing_faces().map(|face| {
        shape_element(
            &Shape::Box(surface.flattened(face.axis(), surface.position(face))),
            0,
        )
    });
    let content = format!("<Primitives>{}</Primitives>", faces.collect::<String>());
    let dump_type = match field {
        Field::Electric => 0,
        Field::Magnetic => 1,
    };
    let mut attributes = format!(r#" DumpType="{dump_type}" DumpMode="1" FileType="1""#);
    if scene.method.parts().surface_sampling == SurfaceSampling::ByWavelength {
        let spacing = scene.band.shortest_wavelength() / SAMPLES_PER_WAVELENGTH;
        attributes += &format!(r#" OptResolution="{spacing},{spacing},{spacing}""#);
    }
    property("DumpBox", field.dump_name(), &attributes, &content)
}

/// Records a field in the time domain at every node of a volume. `kind` is the engine's dump type.
pub(super) fn volume_dump(name: &str, kind: u8, volume: Bounds) -> String {
    let attributes = format!(r#" DumpType="{kind}" DumpMode="1" FileType="1""#);
    property(
        "DumpBox",
        name,
        &attributes,
        &primitives_element(&Shape::Box(volume), 0),
    )
}

fn property(kind: &str, name: &str, attributes: &str, content: &str) -> String {
    format!(r#"   <{kind} Name="{name}"{attributes}>{content}</{kind}>"#)
}

fn primitives_element(shape: &Shape, priority: i32) -> String {
    format!(
        "<Primitives>{}</Primitives>",
        shape_element(shape, priority)
    )
}

fn shape_element(shape: &Shape, priority: i32) -> String {
    let ends = |[x1, y1, z1]: Point, [x2, y2, z2]: Point| {
        format!(r#"<P1 X="{x1}" Y="{y1}" Z="{z1}"/><P2 X="{x2}" Y="{y2}" Z="{z2}"/>"#)
    };
    let (kind, attributes, content) = match shape {
        Shape::Box(bounds) => ("Box", String::new(), ends(bounds.min, bounds.max)),
        Shape::Cylinder(Cylinder {
            start,
            stop,
            radius,
        }) => (
            "Cylinder",
            format!(r#" Radius="{}""#, radius + SURFACE_MARGIN_MM),
            ends(*start, *stop),
        ),
        Shape::Polygon(Polygon {
            normal,
            points,
            elevation,
            length,
        }) => {
            let points = points.single_ring();
            let mut attributes = format!(
                r#" Elevation="{elevation}" NormDir="{}" QtyVertices="{}""#,
                normal.index(),
                points.len()
            );
            if *length > 0.0 {
                attributes += &format!(r#" Length="{}""#, length + SURFACE_MARGIN_MM);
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
        Shape::Sphere(Sphere {
            centre: [x, y, z],
            radius,
        }) => (
            "Sphere",
            format!(r#" Radius="{}""#, radius + SURFACE_MARGIN_MM),
            format!(r#"<Center X="{x}" Y="{y}" Z="{z}"/>"#),
        ),
        Shape::Polyhedron(body) => {
            let vertices = body.vertices().iter().copied().chain(body.outer_vertex());
            let vertices = vertices.map(|[x, y, z]| format!("<Vertex>{x},{y},{z}</Vertex>"));
            let faces = body
                .triangles()
                .iter()
                .map(|[a, b, c]| format!("<Face>{a},{b},{c}</Face>"));
            ("Polyhedron", String::new(), vertices.chain(faces).collect())
        }
    };
    format!(r#"<{kind} Priority="{priority}"{attributes}>{content}</{kind}>"#)
}
