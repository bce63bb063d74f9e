use simgate_layout::stl::{self, Solid};
use simgate_layout::{Notes, Unit};
use simgate_testkit::assert_contains;

use crate::as_users_save;

type Triangle = [[f32; 3]; 3];

/// A cube between two equal coordinates, whose faces point outwards if `low` is the lower.
fn cube(low: f32, high: f32) -> Vec<Triangle> {
    let corner = |number: u8| [1, 2, 4].map(|bit| if number & bit == 0 { low } else { high });
    let faces = [
        [0, 2, 3, 1],
        [4, 5, 7, 6],
        [0, 1, 5, 4],
        [2, 6, 7, 3],
        [0, 4, 6, 2],
        [1, 3, 7, 5],
    ];
    let halves = faces
        .into_iter()
        .flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
    halves.map(|triangle| triangle.map(corner)).collect()
}

fn as_text(triangles: &[Triangle]) -> String {
    let facet = |triangle: &Triangle| {
        let vertices = triangle
            .map(|[x, y, z]| format!("vertex {x:e} {y} {z}\n"))
            .concat();
        format!("facet normal 0 0 0\n outer loop\n{vertices} endloop\nendfacet\n")
    };
    format!(
        "solid part\n{}endsolid part\n",
        String::from_iter(triangles.iter().map(facet))
    )
}

fn as_binary(triangles: &[Triangle]) -> Vec<u8> {
    let mut bytes = format!("{:80}", "solid, but binary").into_bytes();
    bytes.extend((triangles.len() as u32).to_le_bytes());
    for triangle in triangles {
        bytes.extend([0; 12]);
        bytes.extend(triangle.iter().flatten().flat_map(|it| it.to_le_bytes()));
        bytes.extend([0; 2]);
    }
    bytes
}

pub(crate) fn samples() -> [Vec<u8>; 2] {
    [
        as_text(&cube(0.0, 28.1)).into_bytes(),
        as_binary(&cube(0.0, 28.1)),
    ]
}

pub(crate) fn read(bytes: &[u8]) -> anyhow::Result<Vec<Solid>> {
    stl::read(bytes, Some(Unit::MILLIMETRE), 30, &mut Notes::default())
}

#[test]
fn a_cube_is_a_prism_in_every_form_of_the_file() {
    let text = as_text(&cube(0.0, 28.1));
    for bytes in as_users_save(&text).into_iter().chain(samples()) {
        assert!(stl::is_stl(&bytes));
        let prism = read(&bytes).unwrap()[0].as_prism(2).unwrap().unwrap();
        assert_eq!(prism.ends, [0.0, 28.1]);
        assert_eq!(
            prism.section.pieces[0].as_rectangle().unwrap().max,
            [28.1; 2]
        );
    }
}

#[test]
fn an_inner_surface_is_a_hollow_and_an_overlapping_one_a_solid_of_its_own() {
    let with =
        |other: Vec<Triangle>| read((as_text(&cube(0.0, 10.0)) + &as_text(&other)).as_bytes());
    let hollow = with(cube(9.0, 1.0)).unwrap();
    assert_eq!((hollow.len(), hollow[0].triangles.len()), (1, 24));
    assert!(hollow[0].as_prism(2).unwrap().is_none());
    assert_eq!(with(cube(5.0, 15.0)).unwrap().len(), 2);
}

#[test]
fn a_file_that_is_cut_short_too_large_or_of_no_unit_is_refused() {
    for bytes in samples() {
        assert_contains(read(&bytes[..bytes.len() - 60]).unwrap_err(), "cut short");
        assert_contains(
            stl::read(&bytes, None, 30, &mut Notes::default()).unwrap_err(),
            "`unit`",
        );
    }
    assert_contains(
        read(&as_binary(&cube(0.0, 1.0).repeat(3))).unwrap_err(),
        "over 30 triangles",
    );
}
