//! One crystal gives one gap, however its file is written. This needs no reference.

use std::fmt::Write;

use serde_json::json;
use simgate_testkit::assert_near;

use crate::support::{Workspace, coarse_start, finish, lih_workflow};

const LIH_LATTICE_CONSTANT_A: f64 = 4.0832;

/// LiH in a skewed cell of eight atoms, with a random orientation, origin and order of the atoms.
fn disguised_lithium_hydride(random: &mut fastrand::Rng) -> String {
    let angles = [(); 2].map(|()| 6.0 * random.f64());
    let row = |mut vector: [f64; 3]| {
        for angle in angles {
            let ((sine, cosine), [x, y, z]) = (angle.sin_cos(), vector);
            vector = [z, cosine * x - sine * y, sine * x + cosine * y];
        }
        vector
            .map(|part| (part * LIH_LATTICE_CONSTANT_A).to_string())
            .join(" ")
    };
    let cell = [[1.0, 0.0, 0.0], [2.0, 1.0, 0.0], [-1.0, 1.0, 1.0]].map(row);
    let mut text = format!("8\nLattice=\"{}\"\n", cell.join(" "));
    let origin = [(); 3].map(|()| random.f64());
    let mut corners: Vec<u8> = (0..8).collect();
    random.shuffle(&mut corners);
    for corner in corners {
        let element = if corner.count_ones() % 2 == 0 {
            "Li"
        } else {
            "H"
        };
        let position = [0, 1, 2].map(|axis| origin[axis] + f64::from((corner >> axis) & 1) / 2.0);
        writeln!(text, "{element} {}", row(position)).unwrap();
    }
    text
}

#[test]
fn a_skewed_rotated_shifted_and_shuffled_supercell_has_the_same_gap() {
    let workspace = Workspace::with_shared_gpaw();
    let mut client = workspace.client();
    let plain = finish(&mut client, "run_verified_workflow", lih_workflow());
    workspace.write(
        "LiH.xyz",
        disguised_lithium_hydride(&mut fastrand::Rng::with_seed(7)),
    );
    let request = json!({ "query": "LiH.xyz", "ecut": plain["final_params"]["ecut_ev"], "kpts_density": plain["final_params"]["kpts_density"] });
    let disguised = finish(&mut client, "run_verified_workflow", coarse_start(request));
    assert_eq!(disguised["status"], "pass", "{disguised}");
    let uncertainty_ev = disguised["gap_uncertainty_ev"].as_f64().unwrap();
    assert_near(
        &disguised["band_gap_ev"],
        plain["band_gap_ev"].as_f64().unwrap(),
        uncertainty_ev,
    );
    assert_eq!(disguised["gap_type"], plain["gap_type"]);
    assert_eq!(disguised["cbm"]["label"], plain["cbm"]["label"]);
}
