//! One antenna, written in several ways, must give one answer.

use serde_json::{Value, json};
use simgate_testkit::assert_near;

use crate::replies::number;
use crate::workspace::Workspace;

type Point = [f64; 3];

/// A notched patch with a shorting pin and no symmetry. `place` maps each of its points, and
/// `scale` is the factor by which it does so.
fn antenna(place: impl Fn(Point) -> Point, scale: f64) -> Value {
    let block = |name: &str, material: &str, start: Point, stop: Point| json!({ "name": name, "material": material, "kind": "box", "start": place(start), "stop": place(stop) });
    let (foot, top) = (place([-6.0, 1.0, 0.0]), place([-6.0, 1.0, 1.6]));
    let (direction, _) = ["x", "y", "z"]
        .into_iter()
        .zip(foot.iter().zip(top))
        .find(|(_, (a, b))| *a != b)
        .unwrap();
    json!({
        "method": "fast",
        "frequency": { "fmin_ghz": 2.0 / scale, "fmax_ghz": 2.9 / scale },
        "mesh": { "divisor": 15, "thin_layer_cells": 3 },
        "materials": { "pec": { "type": "metal" }, "fr4": { "type": "dielectric", "eps_r": 4.3, "tan_d": 0.02 } },
        "primitives": [
            block("board", "fr4", [-20.0, -16.0, 0.0], [21.0, 17.0, 1.6]),
            block("ground", "pec", [-20.0, -16.0, 0.0], [21.0, 17.0, 0.0]),
            block("patch", "pec", [-14.0, -12.0, 1.6], [14.0, 6.0, 1.6]),
            block("wing", "pec", [-14.0, 6.0, 1.6], [13.3, 12.0, 1.6]),
            block("pin", "pec", [14.2, 15.0, 0.0], [14.2, 15.0, 1.6]),
        ],
        "ports": [{ "number": 1, "resistance": 50, "direction": direction, "start": foot, "stop": top, "excite": true }],
    })
}

#[test]
fn a_shifted_turned_mirrored_and_scaled_antenna_keeps_its_resonance() {
    let resonance_ghz = |model: Value| number(&Workspace::with_model(&model).run()["f_res_ghz"]);
    let expected = resonance_ghz(antenna(|point| point, 1.0));
    let mut random = fastrand::Rng::with_seed(12);
    for _ in 0..4 {
        let mut axes = [0, 1, 2];
        random.shuffle(&mut axes);
        let scale = 0.3 + 3.0 * random.f64();
        let signs = [(); 3].map(|()| if random.bool() { 1.0 } else { -1.0 });
        let shift = [(); 3].map(|()| 100.0 * random.f64() - 50.0);
        let place = |point: Point| axes.map(|axis| scale * signs[axis] * point[axis] + shift[axis]);
        // The smallest error bar that a convergence check gives is 0.05 %.
        assert_near(
            scale * resonance_ghz(antenna(place, scale)),
            expected,
            0.0005 * expected,
        );
    }
}
