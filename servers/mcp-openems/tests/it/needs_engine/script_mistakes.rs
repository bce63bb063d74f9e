//! Scripts that run without an error, and would give a wrong number.

use serde_json::{Value, json};

use crate::classroom::Classroom;
use crate::replies::assert_finding;

const STRIP_DIPOLE: &str = r#"
import os
from CSXCAD import ContinuousStructure
from openEMS import openEMS
sim = openEMS(NrTS=20000, EndCriteria=1e-4)
sim.SetGaussExcite(2e9, 1e9)
sim.SetBoundaryCond(["MUR"] * 6)
geo = ContinuousStructure()
sim.SetCSX(geo)
grid = geo.GetGrid()
grid.SetDeltaUnit(1e-3)
grid.AddLine("x", [-80, -3, -1, 0, 1, 3, 80])
grid.AddLine("y", [-80, -2, 0, 2, 80])
grid.AddLine("z", [side * z for side in (-1, 1) for z in (1, 3, 15, 17, 33, 35, 110)])
grid.SmoothMeshLines("all", 5, 1.4)
arms = geo.AddMetal("arms")
for side in (-1, 1):
    arms.AddBox([-1, 0, side], [1, 0, 33 * side], priority=10)
sim.AddLumpedPort(1, 50, [-1, 0, -1], [1, 0, 1], "z", 1, priority=5)
sim.CreateNF2FFBox()
sim.Run(os.path.abspath("sim"), cleanup=True)
"#;

/// The review of the dipole's script after one replacement.
fn review_with(old: &str, new: &str) -> Value {
    let classroom = Classroom::new();
    classroom.write("p/simulate.py", STRIP_DIPOLE.replace(old, new));
    classroom
        .start("full")
        .call("oems_design_check", json!({ "project": "p" }))
        .unwrap()
}

#[test]
fn a_far_field_box_must_enclose_the_antenna_and_be_readable() {
    let with_box = |arguments: &str| review_with("NF2FFBox()", &format!("NF2FFBox({arguments})"));
    let sound = with_box("");
    assert_eq!(sound["verdict"], "pass", "{sound:#}");
    for (arguments, status, words) in [
        (
            "start=[10, -30, -50], stop=[50, 30, 50]",
            "fail",
            "`nf2ff` does not enclose the antenna at xmin",
        ),
        (
            "start=[-30, -30, -20], stop=[30, 30, 20]",
            "fail",
            "does not enclose the antenna at zmin",
        ),
        ("frequency=[2e9]", "warn", "records in the frequency domain"),
    ] {
        assert_finding(&with_box(arguments), "far_field_box", status, words);
    }
}

#[test]
fn an_inductor_that_the_engine_ignores_is_refused() {
    let coil = "geo.AddLumpedElement('coil', ny=2, R=1e6, L=5e-9).AddBox([-1, 0, 15], [1, 0, 17])\nsim.Run";
    assert_finding(
        &review_with("sim.Run", coil),
        "lumped_element",
        "fail",
        "ignores every inductor",
    );
}

#[test]
fn a_band_in_the_wrong_unit_is_named() {
    assert_finding(
        &review_with("2e9, 1e9", "2e6, 1e6"),
        "units",
        "fail",
        "GHz is taken for MHz",
    );
}
