//! The bodies, ports and grid in the XML that CSXCAD exports, in millimetres.

use std::collections::HashSet;
use std::f64::consts::TAU;

use anyhow::{Context, Result, bail, ensure};

use super::xml::{Element, finite};
use crate::scene::{Axis, Bounds, Material, Point, Port, Primitive, Shape};

/// In F/m.
const VACUUM_PERMITTIVITY: f64 = 8.854_187_817e-12;
/// Bodies are exported to 7 digits and the grid to 15, so within this they are on a line.
const EXPORT_ERROR: f64 = 5.1e-7;
const MAX_PRIMITIVES: usize = 5000;
const MAX_LINES: usize = 20_000;
const MAX_PORTS: usize = 32;
const MAX_LENGTH_MM: f64 = 1e6;

/// What a script has built.
#[derive(Debug, Default)]
pub(super) struct Structure {
    /// Rising, and at least three on each axis.
    pub(super) lines: [Vec<f64>; 3],
    pub(super) primitives: Vec<Primitive>,
    pub(super) ports: Vec<Port>,
    /// The faces on which fields are recorded in time, under the binding's usual name.
    pub(super) recorded_faces: usize,
    /// What the engine simulates but a scene cannot hold.
    pub(super) omitted: Vec<String>,
    unit_mm: f64,
}

impl Structure {
    /// A dielectric's conductivity is restated as a loss tangent at `centre_ghz`.
    pub(super) fn read(xml: &str, centre_ghz: f64) -> Result<Self> {
        let root = Element::parse(xml).context("the exported structure is not XML")?;
        let grid = root.child("RectilinearGrid")?;
        ensure!(
            grid.attribute("CoordSystem") != "1",
            "only a Cartesian mesh can be reviewed"
        );
        let mut structure = Self {
            unit_mm: grid.number("DeltaUnit")? * 1e3,
            ..Self::default()
        };
        for (axis, name) in Axis::ALL.into_iter().zip(["XLines", "YLines", "ZLines"]) {
            let text = grid.child(name).map_or("", |lines| lines.text.trim());
            let lines = text
                .split_terminator(',')
                .map(|line| structure.length(finite(line)?));
            let mut lines: Vec<_> = lines
                .collect::<Result<_>>()
                .context("a mesh line is faulty")?;
            lines.sort_by(f64::total_cmp);
            lines.dedup();
            ensure!(
                lines.len() > 2,
                "the mesh has fewer than three lines along {}",
                axis.name()
            );
            ensure!(
                lines.len() <= MAX_LINES,
                "the mesh has over {MAX_LINES} lines along {}",
                axis.name()
            );
            structure.lines[axis.index()] = lines;
        }
        let properties = &root.child("Properties")?.children;
        for property in properties {
            let added = structure.add(property, properties, centre_ghz);
            added.with_context(|| format!("`{:.80}` is faulty", property.attribute("Name")))?;
        }
        structure.name_uniquely();
        structure.ports.sort_by_key(|port| port.number);
        ensure!(
            structure.ports.len() <= MAX_PORTS,
            "a script may have {MAX_PORTS} ports at most"
        );
        if let Some(pair) = structure
            .ports
            .windows(2)
            .find(|pair| pair[0].number == pair[1].number)
        {
            bail!(
                "two ports have the number {}, so one would overwrite the other",
                pair[0].number
            );
        }
        Ok(structure)
    }

    fn add(&mut self, property: &Element, all: &[Element], centre_ghz: f64) -> Result<()> {
        let name = property.attribute("Name");
        let Some(bodies) = property
            .child("Primitives")
            .ok()
            .filter(|it| !it.children.is_empty())
        else {
            return Ok(());
        };
        let port_number = |prefix| name.strip_prefix(prefix)?.parse::<u32>().ok();
        let material = match (property.name.as_str(), port_number("port_resist_")) {
            ("LumpedElement", Some(number)) => {
                let source = format!("port_excite_{number}");
                let excite = all.iter().any(|other| other.attribute("Name") == source);
                return self.add_port(number, property, bodies.child("Box")?, excite);
            }
            ("Metal", _) => Material::Metal,
            ("ConductingSheet", _) => Material::ConductingSheet {
                sigma: property.number("Conductivity")?,
                thickness_um: property.number("Thickness")? * 1e6,
            },
            ("Material", _) => dielectric(property.child("Property")?, centre_ghz)?,
            ("DumpBox", _) => {
                if name == "nf2ff_E" && property.attribute("DumpType") == "0" {
                    self.recorded_faces = bodies.children.len();
                }
                return Ok(());
            }
            ("ProbeBox", _) => return Ok(()),
            ("Excitation", _)
                if self
                    .ports
                    .iter()
                    .any(|it| Some(it.number) == port_number("port_excite_")) =>
            {
                return Ok(());
            }
            (kind, _) => {
                self.omitted.push(format!("`{name:.80}` ({kind:.40})"));
                return Ok(());
            }
        };
        for body in &bodies.children {
            let Some(shapes) = self.shapes(body)? else {
                self.omitted
                    .push(format!("a {:.40} of `{name:.80}`", body.name));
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
        resistor: &Element,
        gap: &Element,
        excite: bool,
    ) -> Result<()> {
        let (start, stop) = self.ends(gap)?;
        let (direction, resistance) = (axis(resistor, "Direction")?, resistor.number("R")?);
        ensure!(resistance > 0.0, "a port's resistance must be positive");
        ensure!(
            start[direction.index()] != stop[direction.index()],
            "a port must span a gap"
        );
        self.ports.push(Port {
            number,
            resistance,
            direction,
            start,
            stop,
            excite,
        });
        Ok(())
    }

    /// `None` for a kind of body that a scene cannot hold.
    fn shapes(&self, body: &Element) -> Result<Option<Vec<Shape>>> {
        if body
            .child("Transformation")
            .is_ok_and(|it| !it.children.is_empty())
        {
            return Ok(None);
        }
        let vertices = || body.children.iter().filter(|child| child.name == "Vertex");
        let path = || {
            vertices()
                .map(|it| self.point(it))
                .collect::<Result<Vec<_>>>()
        };
        let rod = |start: Point, stop: Point, radius: &str| {
            let radius = self.length(body.number(radius)?)?;
            ensure!(
                radius > 0.0 && start != stop,
                "a cylinder needs a radius and a length"
            );
            Ok(Shape::Cylinder {
                start,
                stop,
                radius,
            })
        };
        Ok(Some(match body.name.as_str() {
            "Box" => {
                let (start, stop) = self.ends(body)?;
                ensure!(start != stop, "the two corners of a box are the same point");
                vec![Shape::Box(Bounds::between(start, stop))]
            }
            "Cylinder" => {
                let (start, stop) = self.ends(body)?;
                vec![rod(start, stop, "Radius")?]
            }
            "Wire" => path()?
                .windows(2)
                .map(|it| rod(it[0], it[1], "WireRadius"))
                .collect::<Result<_>>()?,
            "Curve" => {
                // The engine moves a curve onto the nearest lines, and makes a staircase of a slant.
                let snap = |point: Point| std::array::from_fn(|i| self.nearest_line(i, point[i]));
                let mut nodes: Vec<Point> = path()?.into_iter().map(snap).collect();
                nodes.dedup();
                let is_straight =
                    |it: &[Point]| (0..3).filter(|&i| it[0][i] != it[1][i]).count() == 1;
                if nodes.len() < 2 || !nodes.windows(2).all(is_straight) {
                    return Ok(None);
                }
                nodes
                    .windows(2)
                    .map(|it| Shape::Box(Bounds::between(it[0], it[1])))
                    .collect()
            }
            "Polygon" | "LinPoly" => {
                let normal = axis(body, "NormDir")?;
                let [u, v] = normal.across().map(Axis::index);
                let corner = |it: &Element| {
                    Ok([
                        self.position(u, it.number("X1")?)?,
                        self.position(v, it.number("X2")?)?,
                    ])
                };
                let points = vertices().map(corner).collect::<Result<Vec<_>>>()?;
                ensure!(points.len() > 2, "a polygon needs three points");
                let base = body.number("Elevation")?;
                let top = base
                    + if body.name == "LinPoly" {
                        body.number("Length")?
                    } else {
                        0.0
                    };
                let (base, top) = (
                    self.position(normal.index(), base)?,
                    self.position(normal.index(), top)?,
                );
                vec![Shape::Polygon {
                    normal,
                    points,
                    elevation: base.min(top),
                    length: (top - base).abs(),
                }]
            }
            _ => return Ok(None),
        }))
    }

    fn ends(&self, body: &Element) -> Result<(Point, Point)> {
        Ok((
            self.point(body.child("P1")?)?,
            self.point(body.child("P2")?)?,
        ))
    }

    fn point(&self, element: &Element) -> Result<Point> {
        let along = |axis, name| self.position(axis, element.number(name)?);
        Ok([along(0, "X")?, along(1, "Y")?, along(2, "Z")?])
    }

    fn position(&self, axis: usize, exported: f64) -> Result<f64> {
        let position = self.length(exported)?;
        let line = self.nearest_line(axis, position);
        Ok(
            if (line - position).abs() <= EXPORT_ERROR * position.abs() {
                line
            } else {
                position
            },
        )
    }

    fn nearest_line(&self, axis: usize, position: f64) -> f64 {
        let lines = &self.lines[axis];
        let next = lines
            .partition_point(|&line| line < position)
            .clamp(1, lines.len() - 1);
        lines[next - usize::from(position - lines[next - 1] < lines[next] - position)]
    }

    fn length(&self, exported: f64) -> Result<f64> {
        let length = exported * self.unit_mm + 0.0;
        ensure!(
            length.abs() <= MAX_LENGTH_MM,
            "a length may be 1 km at most; check the mesh's unit"
        );
        Ok(length)
    }

    /// The export names only materials, so the second body of `pec` becomes `pec (2)`.
    fn name_uniquely(&mut self) {
        let mut taken = HashSet::new();
        for primitive in &mut self.primitives {
            let (base, mut count) = (primitive.name.clone(), 1);
            while !taken.insert(primitive.name.clone()) {
                count += 1;
                primitive.name = format!("{base} ({count})");
            }
        }
    }
}

fn axis(element: &Element, name: &str) -> Result<Axis> {
    let axis = Axis::ALL.get(element.number(name)? as usize);
    axis.copied()
        .with_context(|| format!("`{name}` is not an axis"))
}

fn dielectric(values: &Element, centre_ghz: f64) -> Result<Material> {
    let (eps_r, conductivity) = (values.number("Epsilon")?, values.number("Kappa")?);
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
mod tests {
    use super::*;

    fn read(properties: &str) -> Result<Structure> {
        Structure::read(&export(properties), 1.0)
    }

    /// A grid in micrometres, with a line that seven digits cannot spell.
    fn export(properties: &str) -> String {
        let lines = "-1000,0,333.333333333333,1000";
        format!(
            r#"<?xml version="1.0"?><ContinuousStructure><RectilinearGrid DeltaUnit="1e-06">
            <XLines>{lines}</XLines><YLines>{lines}</YLines><ZLines>{lines}</ZLines></RectilinearGrid>
            <Properties>{properties}</Properties></ContinuousStructure>"#
        )
    }

    fn metal(bodies: &str) -> String {
        format!(r#"<Metal Name="a&amp;b"><Primitives>{bodies}</Primitives></Metal>"#)
    }

    fn sheet(z: &str) -> String {
        format!(r#"<Box Priority="1"><P1 X="900" Y="0" Z="{z}"/><P2 X="0" Y="900" Z="{z}"/></Box>"#)
    }

    #[test]
    fn a_body_is_on_a_line_only_within_the_exports_rounding() {
        let structure = read(&metal(&(sheet("3.333333e+02") + &sheet("3.333300e+02")))).unwrap();
        let [on, off] = &structure.primitives[..] else {
            panic!("{structure:?}")
        };
        assert_eq!([&on.name, &off.name], ["a&b", "a&b (2)"]);
        assert_eq!(on.shape.bounds().min[2], structure.lines[2][2]);
        assert_ne!(off.shape.bounds().min[2], structure.lines[2][2]);
        assert!((on.shape.bounds().max[0] - 0.9).abs() < 1e-12);
    }

    #[test]
    fn what_a_scene_cannot_hold_is_named() {
        let turned = sheet("0").replace(
            "<P1",
            r#"<Transformation><Rotate_Z Argument="1"/></Transformation><P1"#,
        );
        let structure = read(&metal(&(turned + r#"<Sphere Priority="0" Radius="1"/>"#))).unwrap();
        assert_eq!(structure.omitted, ["a Box of `a&b`", "a Sphere of `a&b`"]);
        assert!(structure.primitives.is_empty());
    }

    #[test]
    fn a_faulty_export_names_its_cause() {
        for (properties, cause) in [
            (metal(&sheet("nan")), "not a finite number"),
            (metal(&sheet("1e30")), "1 km at most"),
            (metal(&sheet("0").repeat(5001)), "5000 bodies at most"),
            ("<a>".repeat(100_000), "nested"),
        ] {
            let message = format!("{:#}", read(&properties).unwrap_err());
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn fuzz_exports() {
        let bodies = r#"<Cylinder Priority="2" Radius="30"><P1 X="0" Y="0" Z="0"/><P2 X="0" Y="0" Z="900"/></Cylinder>
            <LinPoly Priority="1" Elevation="0" NormDir="2" Length="100"><Vertex X1="0" X2="0"/><Vertex X1="500" X2="0"/><Vertex X1="0" X2="500"/></LinPoly>
            <Curve Priority="1"><Vertex X="0" Y="0" Z="0"/><Vertex X="0" Y="0" Z="1000"/></Curve>"#;
        let wire = r#"<Primitives><Box Priority="5"><P1 X="0" Y="0" Z="0"/><P2 X="0" Y="0" Z="1000"/></Box></Primitives>"#;
        let others = format!(
            r#"<Material Name="m">{wire}<Property Epsilon="4.3,1,1" Mue="1,1,1" Kappa="0.01,0,0" Sigma="0,0,0"/></Material>
            <LumpedElement Name="port_resist_1" Direction="2" R="50">{wire}</LumpedElement>
            <Excitation Name="port_excite_1" Type="0" Excite="0,0,-1">{wire}</Excitation>"#
        );
        let samples = [metal(&sheet("0")), metal(bodies), others].map(|it| export(&it));
        simgate_testkit::fuzz(&samples, |text| Structure::read(text, 1.0).is_ok()).unwrap();
    }
}
