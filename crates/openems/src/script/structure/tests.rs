//! Tests of valid, partly unsupported, invalid and random exports.

use super::*;

fn read(properties: &str) -> Result<Structure> {
    Structure::read(&export(properties), 1.0)
}

/// An export in micrometres, with a mesh line that needs more than seven digits.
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
    let [on_line, off_line] = &structure.primitives[..] else {
        panic!("{structure:?}")
    };
    assert_eq!([&on_line.name, &off_line.name], ["a&b", "a&b (2)"]);
    let [_, _, line_at_one_third, _] = structure.lines[Axis::Z][..] else {
        panic!("{structure:?}")
    };
    assert_eq!(on_line.shape.bounds().min[Axis::Z], line_at_one_third);
    assert_ne!(off_line.shape.bounds().min[Axis::Z], line_at_one_third);
    assert!((on_line.shape.bounds().max[Axis::X] - 0.9).abs() < 1e-12);
}

#[test]
fn unsupported_bodies_are_listed_as_omitted() {
    let rotated = sheet("0").replace(
        "<P1",
        r#"<Transformation><Rotate_Z Argument="1"/></Transformation><P1"#,
    );
    let structure = read(&metal(
        &(rotated + r#"<SphericalShell Priority="0" Radius="1"/>"#),
    ))
    .unwrap();
    assert_eq!(
        structure.omitted,
        ["a Box of `a&b`", "a SphericalShell of `a&b`"]
    );
    assert!(structure.primitives.is_empty());
}

#[test]
fn an_invalid_export_gives_the_cause_of_its_error() {
    for (properties, cause) in [
        (metal(&sheet("nan")), "not a finite number"),
        (metal(&sheet("1e30")), "1 km at most"),
        (metal(&sheet("0").repeat(5001)), "5000 bodies at most"),
        ("<a>".repeat(100_000), "not XML"),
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
    let samples = [metal(&sheet("0")), metal(bodies), others].map(|properties| export(&properties));
    simgate_testkit::fuzz(&samples, |text| Structure::read(text, 1.0).is_ok()).unwrap();
}
