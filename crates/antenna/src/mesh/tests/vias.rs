//! Vias that are finer than the mesh, among copper that must stay joined or apart.

use std::f64::consts::TAU;

use simgate_verifier::Status;

use crate::geometry::{Axis, Bounds};
use crate::mesh::Mesh;
use crate::mesh::wiring::Wiring;
use crate::samples::{block, board, gap, port, scene};
use crate::scene::{Material, Primitive, Scene};
use crate::shape::{Cylinder, Polygon, Shape};

fn cylinder(name: &str, [x, y]: [f64; 2], [low, high]: [f64; 2], radius: f64) -> Primitive {
    Primitive {
        shape: Shape::Cylinder(Cylinder {
            start: [x, y, low],
            stop: [x, y, high],
            radius,
        }),
        ..block(name, Material::Metal, [0.0; 3], [0.0; 3])
    }
}

fn disc(name: &str, [x, y]: [f64; 2], elevation: f64, radius: f64) -> Primitive {
    let vertex = |index: u32| {
        let (sine, cosine) = (TAU * (f64::from(index) + 0.5) / 32.0).sin_cos();
        [x + radius * cosine, y + radius * sine]
    };
    Primitive {
        shape: Shape::Polygon(Polygon {
            normal: Axis::Z,
            points: Vec::from_iter((0..32).map(vertex)).into(),
            elevation,
            length: 0.0,
        }),
        ..block(name, Material::Metal, [0.0; 3], [0.0; 3])
    }
}

/// A board with an inner plane. A via joins a track on top to the ground, through a round clearance.
fn through_clearance(centre: [f64; 2], radius: f64, clearance: f64) -> Scene {
    let mut primitives = board(0.0, [20.0, 20.0]);
    primitives.extend([
        block(
            "inner",
            Material::Metal,
            [-10.0, -10.0, 0.8],
            [10.0, 10.0, 0.8],
        ),
        Primitive {
            material: primitives[0].material,
            priority: 11,
            ..cylinder("clearance", centre, [0.4, 1.2], radius + clearance)
        },
        disc("pad", centre, 1.6, radius + 0.15),
        block(
            "track",
            Material::Metal,
            [centre[0], centre[1] - 0.2, 1.6],
            [9.0, centre[1] + 0.2, 1.6],
        ),
        Primitive {
            priority: 12,
            ..cylinder("via", centre, [0.0, 1.6], radius)
        },
    ]);
    scene(
        [1.5, 3.5],
        primitives,
        vec![port(1, gap([8.0, 8.0, 0.0], [8.0, 8.0, 0.8]))],
    )
}

/// The heights of the layers that the engine's metal joins to the ground.
fn joined_to_ground(scene: &Scene, mesh: &Mesh) -> Vec<f64> {
    let wiring: Wiring = mesh.engine_wiring(&mesh.meshed(scene).scene, mesh.domain());
    let on_ground = wiring
        .metal_links()
        .find(|&link| wiring.bounds(link).max[Axis::Z] == 0.0);
    let mut pending = vec![on_ground.unwrap().node];
    let mut reached = std::collections::HashSet::new();
    let mut heights = Vec::new();
    while let Some(node) = pending.pop() {
        for next in wiring.neighbours(node).filter(|&next| reached.insert(next)) {
            let link = Bounds::between(wiring.point(node), wiring.point(next));
            // A wire's own links run along z, and the others belong to a layer.
            heights.extend((link.size()[Axis::Z] == 0.0).then_some(link.min[Axis::Z]));
            pending.push(next);
        }
    }
    heights.sort_by(f64::total_cmp);
    heights.dedup();
    heights
}

#[test]
fn a_via_anywhere_joins_its_pad_and_stays_clear_of_an_inner_plane() {
    let mut random = fastrand::Rng::with_seed(17);
    for case in 0..8 {
        let centre = [(); 2].map(|()| 10.0 * random.f64() - 5.0);
        let scene = through_clearance(centre, 0.1 + 0.3 * random.f64(), 0.15 + 0.2 * random.f64());
        let mesh = Mesh::of(&scene).unwrap();
        let finding = mesh.check_connections(&scene);
        assert_eq!(finding.status, Status::Pass, "{case}: {finding:?}");
        assert_eq!(joined_to_ground(&scene, &mesh), [0.0, 1.6], "{case}");
    }
}

#[test]
fn a_via_whose_pad_a_mesh_misses_is_named() {
    let scene = through_clearance([3.1, 2.3], 0.1, 0.15);
    let mut without = scene.clone();
    without.primitives.truncate(3);
    without.primitives.push(block(
        "far",
        Material::Metal,
        [-9.0, -9.0, 1.6],
        [-6.0, -6.0, 1.6],
    ));
    let finding = Mesh::of(&without).unwrap().check_connections(&scene);
    assert_eq!(finding.status, Status::Fail, "{finding:?}");
}
