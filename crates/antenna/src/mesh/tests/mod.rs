//! Meshes against the published cell counts, and what must hold for any geometry.

mod metal;
mod vias;

use simgate_verifier::Status;

use super::*;
use crate::check::Check;
use crate::samples::{block, dipole, gap, monopole, port, scene, tuned_patch};
use crate::scene::{Material, Method};

fn article_mesh(mut scene: Scene, divisor: f64) -> Mesh {
    scene.method = Method::Article;
    scene.mesh.divisor = divisor;
    scene.boundaries.get_or_insert([Boundary::Pml8; 6]);
    Mesh::of(&scene).unwrap()
}

#[test]
fn the_article_method_gives_the_published_cell_counts() {
    let dipoles =
        [20.0, 40.0, 80.0, 120.0, 160.0].map(|divisor| article_mesh(dipole(), divisor).cells());
    assert_eq!(dipoles, [22_464, 172_800, 1_298_892, 4_312_000, 10_320_448]);
    let patches = [20.0, 30.0, 40.0].map(|divisor| article_mesh(tuned_patch(), divisor).cells());
    assert_eq!(patches, [70_224, 191_268, 394_052]);
}

#[test]
fn refining_shrinks_both_the_largest_cells_and_the_edge_cells() {
    for scene in [dipole(), monopole(), tuned_patch()] {
        let [coarse, fine] =
            [1.0, 2.0].map(|factor| Mesh::of(&refined(&scene, factor)).unwrap().info());
        for axis in Axis::ALL {
            assert!(fine.max_cell_mm[axis] < 0.6 * coarse.max_cell_mm[axis]);
        }
        assert!(fine.min_cell_mm[Axis::X] < 0.6 * coarse.min_cell_mm[Axis::X]);
    }
}

#[test]
fn only_an_antenna_over_a_full_ground_gets_mur_boundaries() {
    assert_eq!(
        Mesh::of(&tuned_patch()).unwrap().boundaries,
        [Boundary::Mur; 6]
    );
    assert_eq!(Mesh::of(&dipole()).unwrap().boundaries, [Boundary::Pml8; 6]);
    let mut overhanging = tuned_patch();
    overhanging.primitives[1] = block(
        "ground",
        Material::Metal,
        [-18.8, -23.0, 0.0],
        [0.0, 23.0, 0.0],
    );
    assert_eq!(
        Mesh::of(&overhanging).unwrap().boundaries,
        [Boundary::Pml8; 6]
    );
}

#[test]
fn a_mesh_too_large_for_memory_is_refused() {
    for method in [Method::Article, Method::Fast] {
        for (divisor, margin) in [(3000.0, None), (1e300, None), (20.0, Some(1e12))] {
            let mut scene = Scene {
                method,
                air_margin_mm: margin,
                ..dipole()
            };
            scene.mesh.divisor = divisor;
            scene.air_margin_mm.get_or_insert(1000.0);
            let error = Mesh::of(&scene).unwrap_err().to_string();
            assert!(error.contains("too large"), "{error}");
        }
    }
}

#[test]
fn a_pml_that_reaches_the_antenna_fails() {
    let mut scene = Scene {
        method: Method::Article,
        air_margin_mm: Some(10.0),
        ..tuned_patch()
    };
    scene.boundaries = Some([Boundary::Pml8; 6]);
    let checks = Mesh::of(&scene).unwrap().checks(&scene);
    assert!(
        checks.iter().any(
            |finding| finding.is_of(Check::AbsorberClearance) && finding.status == Status::Fail
        )
    );
}

#[test]
fn a_dielectric_of_no_thickness_fails() {
    let mut scene = tuned_patch();
    let film = scene.primitives[0].material;
    scene
        .primitives
        .push(block("film", film, [-9.0, -9.0, 5.0], [9.0, 9.0, 5.0]));
    let checks = Mesh::of(&scene).unwrap().checks(&scene);
    let failed: Vec<_> = checks
        .iter()
        .filter(|finding| finding.status == Status::Fail)
        .collect();
    assert!(matches!(failed[..], [only] if only.detail.contains("`film`")));
}

#[test]
fn a_tiny_cell_that_exhausts_the_step_limit_gives_a_warning() {
    let is_warned = |scene: &Scene| {
        Mesh::of(scene)
            .unwrap()
            .checks(scene)
            .iter()
            .any(|finding| finding.is_of(Check::StepLimit))
    };
    let mut scene = Scene {
        method: Method::Article,
        ..tuned_patch()
    };
    let feed_up_to = |z: f64| port(1, gap([-6.8, 0.0, 0.0], [-6.8, 0.0, z]));
    assert!(!is_warned(&scene));
    // A rounding error makes no tiny cell.
    scene.ports[0] = feed_up_to(1.6_f64.next_up());
    assert!(!is_warned(&scene));
    scene.ports[0] = feed_up_to(1.61);
    assert!(is_warned(&scene));
}

#[test]
fn lines_ascend_and_pass_through_every_sheet_wire_and_port() {
    let mut random = fastrand::Rng::with_seed(7);
    for case in 0..100 {
        let mut corners = |flat_axis_count: &[Axis]| {
            let mut point = || Axis::ALL.map(|_| f64::from(random.i32(-60..60)) * 0.3);
            let (start, mut stop) = (point(), point());
            for axis in Axis::ALL {
                stop[axis] = if flat_axis_count.contains(&axis) {
                    start[axis]
                } else {
                    stop[axis] + 0.1
                };
            }
            (start, stop)
        };
        let normal = Axis::ALL[case % 3];
        let [next_axis, _] = normal.across();
        let glass = Material::Dielectric {
            eps_r: 6.0,
            tan_d: 0.0,
            tan_d_freq_ghz: 1.0,
        };
        let kinds: [(Material, &[Axis]); 5] = [
            (glass, &[]),
            (Material::Metal, &[]),
            (Material::Metal, &[Axis::Z]),
            (Material::Metal, &[normal]),
            (Material::Metal, &[normal, next_axis]),
        ];
        let primitives = kinds.map(|(material, flat)| {
            let (start, stop) = corners(flat);
            block("body", material, start, stop)
        });
        let (start, stop) = corners(&[Axis::X, Axis::Y]);
        let mut scene = scene(
            [1.0, 3.0],
            primitives.to_vec(),
            vec![port(1, gap(start, stop))],
        );
        scene.method = if case % 2 == 0 {
            Method::Article
        } else {
            Method::Fast
        };
        let mesh = Mesh::of(&scene).unwrap();
        let Scene {
            primitives, ports, ..
        } = mesh.meshed(&scene).scene;
        if scene.method == Method::Fast {
            assert_eq!(
                mesh.check_connections(&scene).status,
                Status::Pass,
                "{case}"
            );
        }
        for axis in Axis::ALL {
            let lines = &mesh.lines[axis];
            assert!(
                cell_widths(lines).all(|cell| cell > 1e-3),
                "{case}: {lines:?}"
            );
            let bounds = primitives.iter().map(|primitive| primitive.shape.bounds());
            let flat = bounds
                .filter(|bounds| bounds.size()[axis] == 0.0)
                .map(|bounds| bounds.min[axis]);
            for position in flat.chain(
                ports
                    .iter()
                    .filter(|_| axis != Axis::Z)
                    .map(|port| port.bounds().min[axis]),
            ) {
                assert!(
                    lines.contains(&position),
                    "{case}: {position} is not in {lines:?}"
                );
            }
        }
    }
}

#[test]
fn a_port_in_a_wall_fails() {
    for wall in [Boundary::Pmc, Boundary::Pec] {
        let mut scene = monopole();
        scene.boundaries.as_mut().unwrap()[Face::XMin] = wall;
        let checks = Mesh::of(&scene).unwrap().checks(&scene);
        assert!(
            checks
                .iter()
                .any(|finding| finding.is_of(Check::PortOnWall) && finding.status == Status::Fail)
        );
    }
}
