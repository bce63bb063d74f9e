//! The metal on a mesh, against the metal as drawn.

use simgate_verifier::Status;

use crate::geometry::Axis;
use crate::mesh::Mesh;
use crate::mesh::lines::{RimRule, reaching};
use crate::samples::{block, board, gap, port, scene, tuned_patch};
use crate::scene::{Material, Method, Primitive, Scene};
use crate::shape::{Polygon, Shape};

/// A board with one polygon on top, fed at the polygon's first vertex.
fn printed(points: Vec<[f64; 2]>) -> Scene {
    let [x, y] = points[0];
    let mut primitives = board(0.0, [30.0, 30.0]);
    primitives.push(Primitive {
        shape: Shape::Polygon(Polygon {
            normal: Axis::Z,
            points: points.into(),
            elevation: 1.6,
            length: 0.0,
        }),
        ..block("trace", Material::Metal, [0.0; 3], [0.0; 3])
    });
    scene(
        [1.5, 3.5],
        primitives,
        vec![port(1, gap([x, y, 0.0], [x, y, 1.6]))],
    )
}

fn turned(points: &[[f64; 2]], angle: f64) -> Vec<[f64; 2]> {
    let (sine, cosine) = angle.sin_cos();
    points
        .iter()
        .map(|[x, y]| [x * cosine - y * sine, x * sine + y * cosine])
        .collect()
}

/// Two pads that a neck of this width joins.
fn dumbbell(width: f64) -> [[f64; 2]; 13] {
    let half = width / 2.0;
    [
        [-9.0, 0.0],
        [-9.0, -3.0],
        [-4.0, -3.0],
        [-4.0, -half],
        [4.0, -half],
        [4.0, -3.0],
        [9.0, -3.0],
        [9.0, 3.0],
        [4.0, 3.0],
        [4.0, half],
        [-4.0, half],
        [-4.0, 3.0],
        [-9.0, 3.0],
    ]
}

/// A plate with a slit of this width that reaches almost through it. Closing the slit leaves the
/// number of conductors as it is.
fn slit_plate(width: f64) -> [[f64; 2]; 9] {
    let half = width / 2.0;
    [
        [-8.0, 0.0],
        [-8.0, -4.0],
        [8.0, -4.0],
        [8.0, -half],
        [-6.0, -half],
        [-6.0, half],
        [8.0, half],
        [8.0, 4.0],
        [-8.0, 4.0],
    ]
}

#[test]
fn narrow_necks_and_slits_at_any_angle_survive_the_graded_mesh_and_are_named_on_a_coarse_one() {
    let mut random = fastrand::Rng::with_seed(12);
    for case in 0..6 {
        let (width, angle) = (0.25 + 0.2 * random.f64(), 0.2 + 1.1 * random.f64());
        let (outline, fault) = match case % 2 {
            0 => (turned(&dumbbell(width), angle), "cuts `trace`"),
            _ => (turned(&slit_plate(width), angle), "closes a gap in `trace`"),
        };
        let fast = printed(outline);
        let finding = Mesh::of(&fast).unwrap().check_connections(&fast);
        assert_eq!(finding.status, Status::Pass, "{case}: {finding:?}");

        // The mesh of the bare board knows nothing of the trace.
        let mut coarse = Scene {
            method: Method::Article,
            ..fast
        };
        coarse.mesh.divisor = 60.0;
        let mut bare = coarse.clone();
        bare.primitives.pop();
        let finding = Mesh::of(&bare).unwrap().check_connections(&coarse);
        assert!(finding.detail.contains(fault), "{case}: {finding:?}");
    }
}

#[test]
fn a_wedge_that_ends_in_a_point_is_no_fault() {
    let wedge = printed(turned(
        &[[-10.0, 0.0], [-10.0, -2.0], [12.0, 0.0], [-10.0, 2.0]],
        0.3,
    ));
    assert_eq!(
        Mesh::of(&wedge).unwrap().check_connections(&wedge).status,
        Status::Pass
    );
}

#[test]
fn no_via_elsewhere_on_the_board_moves_the_edge_of_a_patch() {
    for step in -12..=12 {
        let x = 14.0 + 0.08 * f64::from(step);
        for half_width in [0.0, 0.2] {
            let mut scene = tuned_patch();
            let via = block(
                "via",
                Material::Metal,
                [x - half_width, 22.0, 0.0],
                [x + half_width, 22.0 + half_width, 1.6],
            );
            scene.primitives.push(via);
            let mesh = Mesh::of(&scene).unwrap();
            let lines = &mesh.lines[Axis::X];
            let inner = reaching(lines, [0.0, 14.0]).end - 2;
            let acts_at =
                lines[inner] + RimRule::new(0.4, 1.4).depth(lines[inner + 1] - lines[inner]);
            // A solid's face has a line of its own, which leaves half a per cent of the patch's length.
            let tolerance = if half_width > 0.0 { 0.15 } else { 0.06 };
            assert!(
                (acts_at - 14.0).abs() < tolerance,
                "via at {x} ± {half_width}: {acts_at}"
            );
        }
    }
}

#[test]
fn a_patch_drawn_whole_in_parts_or_cut_from_a_sheet_gets_one_mesh() {
    let whole = tuned_patch();
    let top = |name: &str, [x0, x1]: [f64; 2]| {
        block(name, Material::Metal, [x0, -18.79, 1.6], [x1, 18.79, 1.6])
    };
    let mut in_parts = whole.clone();
    in_parts.primitives.splice(
        2..,
        [
            top("a", [-14.0, 3.3]),
            top("b", [3.3, 3.4]),
            top("c", [1.0, 14.0]),
        ],
    );
    let mut cut = whole.clone();
    let air = Material::Dielectric {
        eps_r: 1.0,
        tan_d: 0.0,
        tan_d_freq_ghz: 1.0,
    };
    let cutter = Primitive {
        priority: 20,
        ..block("cut", air, [14.0, -20.0, 1.6], [18.0, 20.0, 1.61])
    };
    cut.primitives
        .splice(2.., [top("sheet", [-14.0, 15.0]), cutter]);

    let expected = Mesh::of(&whole).unwrap().lines;
    for scene in [in_parts, cut] {
        let lines = Mesh::of(&scene).unwrap().lines;
        for axis in [Axis::X, Axis::Y] {
            let on_patch = |lines: &[f64]| lines[reaching(lines, [-14.0, 14.0])].to_vec();
            assert_eq!(on_patch(&lines[axis]), on_patch(&expected[axis]));
        }
    }
}
