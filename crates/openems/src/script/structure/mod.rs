//! The bodies, ports and grid in the XML that CSXCAD exports, in millimetres.

mod shapes;

use std::collections::HashSet;
use std::f64::consts::TAU;

use anyhow::{Context, Result, ensure};
use simgate_antenna::geometry::{Axis, Bounds, Point};
use simgate_antenna::mesh::PARTIAL_CELL_NAME;
use simgate_antenna::model::{MAX_LENGTH_MM, MAX_PORTS, MAX_PRIMITIVES};
use simgate_antenna::scene::{LumpedPort, Material, Port, PortKind, Primitive};

use super::xml::{Element, parse_finite};

/// The permittivity of vacuum in F/m. It enters the digests of scripts' scenes, so its digits must
/// not change.
const VACUUM_PERMITTIVITY: f64 = 8.854_187_817e-12;
/// The relative distance within which a coordinate counts as on a mesh line. Bodies are exported to
/// 7 digits and the mesh to 15.
const EXPORT_ROUNDING: f64 = 5.1e-7;

const MAX_LINES: usize = 20_000;
/// CSXCAD's code in the attribute `CoordSystem`.
const CYLINDRICAL_COORDINATES: &str = "1";
/// CSXCAD's code in the attribute `DumpType`.
const TIME_DOMAIN_E_FIELD: &str = "0";
/// The binding names the two dumps of a far-field box with the box's name and `_E` or `_H`.
const E_FIELD_SUFFIX: &str = "_E";

/// A dump of the electric field on the faces of a box.
#[derive(Clone, Debug)]
pub(super) struct FieldDump {
    pub(super) name: String,
    pub(super) is_in_time: bool,
    pub(super) faces: Vec<Bounds>,
}

/// What a script has built.
#[derive(Debug, Default)]
pub(super) struct Structure {
    /// The mesh lines in ascending order, at least three on each axis.
    pub(super) lines: [Vec<f64>; 3],
    pub(super) primitives: Vec<Primitive>,
    pub(super) ports: Vec<Port>,
    /// The dumps of the electric field that a far field may be computed from.
    pub(super) field_dumps: Vec<FieldDump>,
    /// The lumped elements whose inductance the script's openEMS does not simulate.
    pub(super) ignored_inductors: Vec<String>,
    /// The objects that the engine simulates but a scene cannot represent.
    pub(super) omitted: Vec<String>,
    /// The export's unit of length.
    unit_mm: f64,
}

impl Structure {
    /// Parses an export. A dielectric's conductivity is converted to a loss tangent at
    /// `centre_ghz`.
    pub(super) fn read(text: &str, centre_ghz: f64) -> Result<Self> {
        let document =
            roxmltree::Document::parse(text).context("the exported structure is not XML")?;
        let root = Element(document.root_element());
        let grid = root.child("RectilinearGrid")?;
        ensure!(
            grid.attribute("CoordSystem") != CYLINDRICAL_COORDINATES,
            "only a Cartesian mesh can be reviewed"
        );
        let mut structure = Self {
            unit_mm: grid.number("DeltaUnit")? * 1e3,
            ..Self::default()
        };
        for (axis, name) in Axis::ALL.into_iter().zip(["XLines", "YLines", "ZLines"]) {
            structure.lines[axis] = structure.mesh_lines(grid, name, axis)?;
        }
        let properties = root.child("Properties")?;
        for property in properties.children() {
            let added = structure.add_property(property, properties, centre_ghz);
            added.with_context(|| format!("`{:.80}` is faulty", property.attribute("Name")))?;
        }
        structure.name_uniquely();
        structure.ports.sort_by_key(|port| port.number);
        ensure!(
            structure.ports.len() <= MAX_PORTS,
            "a script may have {MAX_PORTS} ports at most"
        );
        for [port, next] in structure.ports.array_windows() {
            ensure!(
                port.number != next.number,
                "two ports have the number {}, so one would overwrite the other",
                port.number
            );
        }
        Ok(structure)
    }

    fn mesh_lines(&self, grid: Element<'_>, name: &str, axis: Axis) -> Result<Vec<f64>> {
        let text = grid.child(name).map_or("", |lines| lines.text().trim());
        let mut lines = text
            .split_terminator(',')
            .map(|line| self.length_mm(parse_finite(line)?))
            .collect::<Result<Vec<_>>>()
            .context("a mesh line is faulty")?;
        lines.sort_by(f64::total_cmp);
        lines.dedup();
        ensure!(
            lines.len() > 2,
            "the mesh has fewer than three lines along {axis}"
        );
        ensure!(
            lines.len() <= MAX_LINES,
            "the mesh has over {MAX_LINES} lines along {axis}"
        );
        Ok(lines)
    }

    /// Adds one CSXCAD property: a material with its bodies, a port, or a field dump.
    fn add_property(
        &mut self,
        property: Element<'_>,
        properties: Element<'_>,
        centre_ghz: f64,
    ) -> Result<()> {
        let name = property.attribute("Name");
        let Some(bodies) = property
            .child("Primitives")
            .ok()
            .filter(|bodies| bodies.has_children())
        else {
            return Ok(());
        };
        let port_number = |prefix| name.strip_prefix(prefix)?.parse::<u32>().ok();
        let is_port_source = port_number("port_excite_")
            .is_some_and(|number| self.ports.iter().any(|port| port.number == number));
        let material = match (property.name(), port_number("port_resist_")) {
            ("LumpedElement", Some(number)) => {
                let source = format!("port_excite_{number}");
                let excite = properties
                    .children()
                    .any(|other| other.attribute("Name") == source);
                return self.add_port(number, property, bodies.child("Box")?, excite);
            }
            ("Metal", _) => Material::Metal,
            ("ConductingSheet", _) => Material::ConductingSheet {
                sigma: property.number("Conductivity")?,
                thickness_um: property.number("Thickness")? * 1e6,
            },
            ("Material", _) if name.starts_with(PARTIAL_CELL_NAME) => return Ok(()),
            ("Material", _) => dielectric(property.child("Property")?, centre_ghz)?,
            ("DumpBox", _) => {
                let Some(name) = name.strip_suffix(E_FIELD_SUFFIX) else {
                    return Ok(());
                };
                let face = |body| {
                    self.end_points(body)
                        .map(|(start, stop)| Bounds::between(start, stop))
                };
                let boxes = bodies.children().filter(|body| body.name() == "Box");
                let dump = FieldDump {
                    name: format!("{name:.80}"),
                    is_in_time: property.attribute("DumpType") == TIME_DOMAIN_E_FIELD,
                    faces: boxes.map(face).collect::<Result<_>>()?,
                };
                self.field_dumps.push(dump);
                return Ok(());
            }
            ("ProbeBox", _) => return Ok(()),
            ("Excitation", _) if is_port_source => return Ok(()),
            (kind, _) => {
                // Only the versions that simulate an inductance export the element's type.
                let has_inductance = property.number("L").is_ok_and(|henries| henries > 0.0);
                if has_inductance && property.attribute("LEtype").is_empty() {
                    self.ignored_inductors.push(format!("`{name:.80}`"));
                }
                self.omitted.push(format!("`{name:.80}` ({kind:.40})"));
                return Ok(());
            }
        };
        self.add_bodies(name, material, bodies)
    }

    fn add_bodies(&mut self, name: &str, material: Material, bodies: Element<'_>) -> Result<()> {
        for body in bodies.children() {
            let Some(shapes) = self.shapes(body)? else {
                self.omitted
                    .push(format!("a {:.40} of `{name:.80}`", body.name()));
                continue;
            };
            let priority = body.number("Priority")? as i32;
            let primitive = |shape| Primitive {
                name: format!("{name:.80}"),
                material,
                priority,
                shape,
            };
            self.primitives.extend(shapes.into_iter().map(primitive));
            ensure!(
                self.primitives.len() <= MAX_PRIMITIVES,
                "a script may have {MAX_PRIMITIVES} bodies at most"
            );
        }
        Ok(())
    }

    fn add_port(
        &mut self,
        number: u32,
        resistor: Element<'_>,
        gap: Element<'_>,
        excite: bool,
    ) -> Result<()> {
        let (start, stop) = self.end_points(gap)?;
        let direction = axis_attribute(resistor, "Direction")?;
        let resistance = resistor.number("R")?;
        ensure!(resistance > 0.0, "a port's resistance must be positive");
        ensure!(
            start[direction] != stop[direction],
            "a port must span a gap"
        );
        self.ports.push(Port {
            number,
            kind: PortKind::Lumped(LumpedPort {
                resistance,
                direction,
                start,
                stop,
            }),
            excite,
            element: None,
            line: None,
        });
        Ok(())
    }

    fn end_points(&self, body: Element<'_>) -> Result<(Point, Point)> {
        Ok((
            self.point(body.child("P1")?)?,
            self.point(body.child("P2")?)?,
        ))
    }

    fn point(&self, element: Element<'_>) -> Result<Point> {
        let along = |axis, name| self.position(axis, element.number(name)?);
        Ok([
            along(Axis::X, "X")?,
            along(Axis::Y, "Y")?,
            along(Axis::Z, "Z")?,
        ])
    }

    /// Converts an exported coordinate to mm, and snaps it to a mesh line within the rounding error.
    fn position(&self, axis: Axis, exported: f64) -> Result<f64> {
        let position = self.length_mm(exported)?;
        let line = self.nearest_line(axis, position);
        let is_on_line = (line - position).abs() <= EXPORT_ROUNDING * position.abs();
        Ok(if is_on_line { line } else { position })
    }

    fn nearest_line(&self, axis: Axis, position: f64) -> f64 {
        let lines = &self.lines[axis];
        let next = lines
            .partition_point(|&line| line < position)
            .clamp(1, lines.len() - 1);
        let (below, above) = (lines[next - 1], lines[next]);
        if position - below < above - position {
            below
        } else {
            above
        }
    }

    fn length_mm(&self, exported: f64) -> Result<f64> {
        // Adding 0.0 turns -0.0 into 0.0, so that equal scenes have equal digests.
        let length_mm = exported * self.unit_mm + 0.0;
        ensure!(
            length_mm.abs() <= MAX_LENGTH_MM,
            "a length may be 1 km at most; check the mesh's unit"
        );
        Ok(length_mm)
    }

    /// The export names only materials, so the second body of `pec` becomes `pec (2)`.
    fn name_uniquely(&mut self) {
        let mut taken = HashSet::new();
        for primitive in &mut self.primitives {
            let base = primitive.name.clone();
            let mut count = 1;
            while !taken.insert(primitive.name.clone()) {
                count += 1;
                primitive.name = format!("{base} ({count})");
            }
        }
    }
}

fn axis_attribute(element: Element<'_>, name: &str) -> Result<Axis> {
    let axis = Axis::ALL.get(element.number(name)? as usize);
    axis.copied()
        .with_context(|| format!("`{name}` is not an axis"))
}

fn dielectric(values: Element<'_>, centre_ghz: f64) -> Result<Material> {
    let eps_r = values.number("Epsilon")?;
    let conductivity = values.number("Kappa")?;
    ensure!(eps_r >= 1.0, "a relative permittivity is 1 or more");
    ensure!(conductivity >= 0.0, "a conductivity cannot be negative");
    let tan_d = conductivity / (TAU * centre_ghz * 1e9 * VACUUM_PERMITTIVITY * eps_r);
    Ok(Material::Dielectric {
        eps_r,
        tan_d,
        tan_d_freq_ghz: centre_ghz,
    })
}

#[cfg(test)]
mod tests;
