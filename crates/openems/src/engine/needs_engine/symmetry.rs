//! A solve of one side of each plane of symmetry, against the solve of the whole.

use simgate_antenna::check::Check;
use simgate_antenna::geometry::{Axis, Face, Point};
use simgate_antenna::mesh::Mesh;
use simgate_antenna::samples::{block, board, dipole, gap, patch, port, scene};
use simgate_antenna::scene::{Boundary, LumpedPort, Material, Primitive, Scene};
use simgate_antenna::shape::{Cylinder, Polygon, Shape};
use simgate_testkit::assert_near;
use simgate_verifier::Status;

use super::Simulated;
use crate::engine::{LOG_FILE, SolveOptions};

/// A conductor so poor that an error in the loss of one mesh line shows in the results.
const RESISTIVE: Material = Material::ConductingSheet {
    sigma: 2e4,
    thickness_um: 35.0,
};

/// The scene on a coarse mesh and between MUR faces, which solves in about a second.
fn cheap(mut scene: Scene) -> Scene {
    scene.mesh.divisor = 10.0;
    scene.mesh.thin_layer_cells = 2;
    scene.boundaries.get_or_insert([Boundary::Mur; 6]);
    scene
}

fn cheap_patch(feed_y: f64) -> Scene {
    cheap(patch(0.02, [28.0, 37.58], [-6.8, feed_y]))
}

/// The number of lines on each axis of the mesh that the engine got last.
fn engine_lines(solved: &Simulated) -> Vec<usize> {
    let log = solved
        .folder
        .child(LOG_FILE)
        .unwrap()
        .read_text(1 << 20)
        .unwrap();
    let (_, rest) = log.rsplit_once("FDTD simulation size: ").unwrap();
    let size = rest.split_whitespace().next().unwrap();
    size.split('x')
        .map(|lines| lines.parse().unwrap())
        .collect()
}

#[track_caller]
fn assert_solved_whole(solved: &Simulated) {
    assert_eq!(engine_lines(solved), solved.solution.mesh.lines);
    assert!(
        !solved
            .solution
            .checks
            .iter()
            .any(|finding| finding.is_of(Check::Symmetry))
    );
}

/// Asserts that the scene is solved with these planes, and gives the results of the whole.
#[track_caller]
fn assert_same_as_whole(scene: &Scene, planes: &str) {
    assert_same_on(scene, &Mesh::of(scene).unwrap(), planes);
}

#[track_caller]
fn assert_same_on(scene: &Scene, mesh: &Mesh, planes: &str) {
    let options = SolveOptions {
        threads: 1,
        all_ports: false,
        method_revision: 1,
    };
    let [part, whole] =
        [scene, &scene.clone().without_symmetry()].map(|scene| Simulated::on(scene, mesh, options));
    assert_solved_whole(&whole);
    let note = &part.finding(Check::Symmetry, Status::Info).detail;
    assert!(note.contains(&format!("in {planes};")), "{note}");
    let cells = |solved| engine_lines(solved).into_iter().product::<usize>() as f64;
    assert!(cells(&part) < 0.6 * cells(&whole));

    let (part, whole) = (part.solution, whole.solution);
    assert_eq!(part.mesh, whole.mesh);
    for ((name, own), (_, expected)) in part.traces(scene).zip(whole.traces(scene)) {
        let differences = own.iter().zip(expected).map(|(a, b)| (a - b).norm());
        let largest = differences.fold(0.0, f64::max);
        assert!(largest < 1e-3, "{name} differs by {largest}");
    }
    let [own, expected] = [&part, &whole].map(|solution| solution.response().unwrap());
    assert_near(
        own.resonance.f_res_ghz / expected.resonance.f_res_ghz,
        1.0,
        1e-3,
    );
    let at_resonance =
        (whole.frequencies_ghz).partition_point(|&f_ghz| f_ghz < expected.resonance.f_res_ghz);
    assert_near(
        (own.zin_ohm[at_resonance] / expected.zin_ohm[at_resonance] - 1.0).norm(),
        0.0,
        1e-3,
    );

    assert_eq!(part.far_fields.len(), usize::from(scene.far_field.enabled));
    for (own, expected) in part.far_fields.iter().zip(&whole.far_fields) {
        assert_near(own.figures.dmax_dbi, expected.figures.dmax_dbi, 0.05);
        let efficiencies = own.figures.rad_efficiency_pct / expected.figures.rad_efficiency_pct;
        assert_near(10.0 * efficiencies.log10(), 0.0, 0.05);
        let cuts = [
            (&own.phi0_dbi, &expected.phi0_dbi),
            (&own.phi90_dbi, &expected.phi90_dbi),
        ];
        for (own_dbi, expected_dbi) in cuts.into_iter().flat_map(|(a, b)| a.iter().zip(b)) {
            // The two solves sample the recording box on different lines, which shows in a null.
            if *expected_dbi > expected.figures.dmax_dbi - 10.0 {
                assert_near(*own_dbi, *expected_dbi, 0.05);
            }
        }
    }
}

#[test]
fn half_a_patch_gives_the_whole() {
    assert_same_as_whole(&cheap_patch(0.0), "y = 0 mm (magnetic)");
}

#[test]
fn a_magnetic_plane_in_the_middle_of_a_cell_gives_the_whole() {
    let mut scene = cheap_patch(0.0);
    scene.primitives[2].material = RESISTIVE;
    scene.ports[0] = port(1, gap([-6.8, -14.0, 0.0], [-6.8, 14.0, 1.6]));
    let mut mesh = Mesh::of(&scene).unwrap();
    mesh.lines[Axis::Y].retain(|&y| y != 0.0);
    assert_same_on(&scene, &mesh, "y = 0 mm (magnetic)");
}

#[test]
fn half_a_round_patch_with_its_partial_cells_gives_the_whole() {
    let vertex = |step: u32| {
        let (sine, cosine) = f64::from(15 * step).to_radians().sin_cos();
        [17.0 * cosine, 17.0 * sine]
    };
    let mut round = cheap(patch(0.02, [36.0, 36.0], [-6.0, 0.0]));
    round.primitives[2].shape = Shape::Polygon(Polygon {
        normal: Axis::Z,
        points: (0..24).map(vertex).collect::<Vec<_>>().into(),
        elevation: 1.6,
        length: 0.0,
    });
    assert_same_as_whole(&round, "y = 0 mm (magnetic)");
}

#[test]
fn an_eighth_of_a_dipole_gives_the_whole() {
    let planes = "x = 0 mm (magnetic), y = 0 mm (magnetic), z = 0 mm (electric)";
    assert_same_as_whole(&dipole(), planes);
}

/// A dipole of two strips along z in the plane x = 0, with a gap of twice `half_gap`.
fn strip_dipole(material: Material, half_gap: f64) -> Scene {
    let arm = |name, sign: f64| {
        block(
            name,
            material,
            [0.0, -2.0, half_gap * sign],
            [0.0, 2.0, 27.0 * sign],
        )
    };
    let feed = port(1, gap([0.0, -2.0, -half_gap], [0.0, 2.0, half_gap]));
    cheap(scene(
        [1.5, 3.3],
        vec![arm("upper", 1.0), arm("lower", -1.0)],
        vec![feed],
    ))
}

#[test]
fn a_lossy_sheet_in_one_plane_and_across_another_keeps_its_loss() {
    let planes = "x = 0 mm (magnetic), y = 0 mm (magnetic), z = 0 mm (electric)";
    assert_same_as_whole(&strip_dipole(RESISTIVE, 1.0), planes);
}

#[test]
fn a_lossy_board_through_an_electric_plane_gives_the_whole() {
    let laminate = Material::Dielectric {
        eps_r: 4.3,
        tan_d: 0.05,
        tan_d_freq_ghz: 2.0,
    };
    let mut printed = strip_dipole(Material::Metal, 1.0);
    printed.primitives.push(block(
        "board",
        laminate,
        [-1.6, -8.0, -32.0],
        [0.0, 8.0, 32.0],
    ));
    assert_same_as_whole(&printed, "y = 0 mm (magnetic), z = 0 mm (electric)");
}

#[test]
fn a_quarter_of_a_rod_dipole_over_a_ground_gives_the_whole() {
    let arm = |name: &str, sign: f64| Primitive {
        shape: Shape::Cylinder(Cylinder {
            start: [7.0, 3.0 * sign, 70.0],
            stop: [7.0, 70.0 * sign, 70.0],
            radius: 3.0,
        }),
        ..block(name, Material::Metal, [0.0; 3], [0.0; 3])
    };
    let feed = LumpedPort {
        direction: Axis::Y,
        ..gap([7.0, 3.0, 70.0], [7.0, -3.0, 70.0])
    };
    let mut over_ground = scene(
        [0.7, 1.3],
        vec![arm("a", 1.0), arm("b", -1.0)],
        vec![port(1, feed)],
    );
    let mut faces = [Boundary::Mur; 6];
    faces[Face::ZMin] = Boundary::Pec;
    over_ground.boundaries = Some(faces);
    over_ground.walls_mm[Face::ZMin] = Some(0.0);
    assert_same_as_whole(&over_ground, "x = 7 mm (magnetic), y = 0 mm (electric)");
}

/// A microstrip T over a lossy ground, with its input on the plane y = 0. The second output has
/// reversed polarity.
fn divider() -> Scene {
    let mut primitives = board(0.0, [24.0, 30.0]);
    primitives[1].material = RESISTIVE;
    let strip = |name, start: Point, stop: Point| block(name, Material::Metal, start, stop);
    primitives.push(strip("stem", [-10.0, -1.5, 1.6], [2.0, 1.5, 1.6]));
    primitives.push(strip("bar", [2.0, -12.0, 1.6], [5.0, 12.0, 1.6]));
    let ports = vec![
        port(1, gap([-10.0, -1.5, 0.0], [-10.0, 1.5, 1.6])),
        port(2, gap([2.0, 12.0, 0.0], [5.0, 12.0, 1.6])),
        port(3, gap([2.0, -12.0, 1.6], [5.0, -12.0, 0.0])),
    ];
    let mut divider = cheap(scene([2.0, 5.0], primitives, ports));
    divider.far_field.enabled = false;
    divider
}

#[test]
fn a_port_behind_the_plane_is_read_from_its_twin() {
    assert_same_as_whole(&divider(), "y = 0 mm (magnetic)");
}

#[test]
fn ports_that_are_driven_side_by_side_give_the_numbers_of_ports_driven_in_turn() {
    let [mut in_turn, together] = [1, 3].map(|threads| {
        Simulated::with(
            &divider(),
            SolveOptions {
                threads,
                all_ports: true,
                method_revision: 1,
            },
        )
    });
    // An output that is driven alone has no mirror image.
    assert_solved_whole(&together);
    in_turn.solution.engine_s = together.solution.engine_s;
    assert!(in_turn.solution == together.solution && together.solution.responses.len() == 3);
}

#[test]
fn a_slightly_asymmetric_patch_is_solved_whole() {
    let with_change = |change: fn(&mut Scene)| {
        let mut scene = cheap_patch(0.0);
        change(&mut scene);
        scene
    };
    let wider = with_change(|scene| {
        scene.primitives[2].shape = block(
            "",
            Material::Metal,
            [-14.0, -18.79, 1.6],
            [14.0, 18.81, 1.6],
        )
        .shape
    });
    let unequal_covers = with_change(|scene| {
        for (name, eps_r, y) in [("left", 3.0, -20.0), ("right", 3.01, 20.0)] {
            let material = Material::Dielectric {
                eps_r,
                tan_d: 0.0,
                tan_d_freq_ghz: 2.45,
            };
            scene
                .primitives
                .push(block(name, material, [-14.0, 0.0, 1.6], [14.0, y, 3.2]));
        }
    });
    let one_pml = with_change(|scene| {
        scene
            .boundaries
            .iter_mut()
            .for_each(|faces| faces[Face::YMax] = Boundary::Pml8)
    });
    for mut scene in [cheap_patch(0.02), wider, unequal_covers, one_pml] {
        scene.far_field.enabled = false;
        assert_solved_whole(&Simulated::new(&scene));
    }
}
