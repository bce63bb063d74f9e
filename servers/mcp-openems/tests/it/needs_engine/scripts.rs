//! Generated and hand-written scripts, on the real binding.

use std::process::{Command, Output};

use serde_json::{Value, json};
use simgate_testkit::assert_near;

use crate::classroom::Classroom;
use crate::replies::{finding, quoted_after};
use crate::workspace::{Workspace, call_and_wait, model};

/// A dipole as openEMS's tutorials write one, with the calls that fail on 0.0.35 as it is shipped.
const TUTORIAL_STYLE: &str = r#"
import tempfile
from CSXCAD import ContinuousStructure
from openEMS import openEMS
FDTD = openEMS(NrTS=1500, EndCriteria=1e-4)
FDTD.SetGaussExcite(1e9, 0.5e9)
FDTD.SetBoundaryCond(["MUR"] * 6)
CSX = ContinuousStructure()
FDTD.SetCSX(CSX)
mesh = CSX.GetGrid()
mesh.SetDeltaUnit(1e-3)
for axis in "xyz":
    mesh.AddLine(axis, [-150.1, 150.1])
arms = CSX.AddMetal("arms")
arms.AddBox([0, 0, 4.1], [0, 0, 66.7], priority=10)
arms.AddBox([0, 0, -4.1], [0, 0, -66.7], priority=10)
FDTD.AddEdges2Grid(dirs="xyz", properties=arms)
FDTD.AddLumpedPort(1, 73, [0, 0, 4.1], [0, 0, -4.1], "z", 1.0, priority=5)
mesh.SmoothMeshLines("all", 13, 1.4)
FDTD.Run(tempfile.gettempdir() + "/dipole", cleanup=True)
"#;

/// Runs a script with no server, on the Python that `doctor` finds.
fn run_alone(classroom: &Classroom, project: &str, arguments: &str) -> Output {
    let doctor = classroom.command("doctor").unwrap();
    let python = quoted_after(&doctor, "python: ");
    let script = classroom.path(project).join("simulate.py");
    Command::new(python)
        .arg(script)
        .args(arguments.split_whitespace())
        .output()
        .unwrap()
}

/// The JSON that a script printed on the line that begins with `label`.
fn printed_json(output: &Output, label: &str) -> Value {
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().find_map(|line| line.strip_prefix(label));
    assert!(line.is_some(), "{output:?}");
    serde_json::from_str(line.unwrap()).unwrap()
}

/// The mesh lines along x, y and z in the project's latest XML file.
fn mesh_lines(classroom: &Classroom, project: &str) -> [Vec<f64>; 3] {
    let xml = classroom.read(&format!("{project}/results/model.xml"));
    ["<XLines", "<YLines", "<ZLines"].map(|tag| {
        let (_, element) = xml.split_once(tag).unwrap();
        let (_, content) = element.split_once('>').unwrap();
        let (text, _) = content.split_once('<').unwrap();
        text.split(',')
            .map(|line| line.trim().parse().unwrap())
            .collect()
    })
}

#[test]
fn a_generated_script_runs_alone_and_gives_the_servers_results() {
    let classroom = Classroom::new();
    classroom.add_monopole("whip", "article");
    let mut client = classroom.start("full");
    let server = call_and_wait(
        &mut client,
        "oems_run_simulation",
        json!({ "project": "whip" }),
    );
    // The MUR faces are near enough to reflect. Theory gives a quarter-wave monopole 5.16 dBi.
    let warning = finding(&server, "pattern_power", "warn");
    let shape_dbi = warning.rsplit(' ').nth(1).unwrap().parse::<f64>().unwrap();
    assert_near(shape_dbi, 5.16, 0.05);
    let generated = client
        .call(
            "oems_generate_script",
            json!({ "project": "whip", "return_code": true }),
        )
        .unwrap();
    let code = generated["code"].as_str().unwrap();
    assert!(
        code.contains("\nH = 72.0\n")
            && code.contains("AddBox([0, 0, gap], [0, 0, H], priority=10)")
    );

    let alone = printed_json(
        &run_alone(&classroom, "whip", "--tag alone"),
        "RESUMEN_JSON:",
    );
    assert_eq!(alone, classroom.json("whip/results/alone/summary.json"));
    assert_eq!(alone["cells"], server["cells"]);
    let number = |pointer| server.pointer(pointer).and_then(Value::as_f64).unwrap();
    assert_near(
        &alone["f_res_ghz"],
        number("/f_res_ghz"),
        0.0011 * number("/f_res_ghz"),
    );
    assert_near(&alone["s11_min_db"], number("/s11_min_db"), 0.3);
    assert_near(
        &alone["farfield"][0]["gain_dBi"],
        number("/farfield/0/gain_dBi"),
        0.02,
    );
    assert_near(
        &alone["farfield"][0]["Dmax_dBi"],
        number("/farfield/0/Dmax_dBi"),
        0.02,
    );
    let label = |name: &str| name.split('_').next().unwrap().to_owned();
    let files = classroom.path("whip/results/alone").read_dir().unwrap();
    let mut files: Vec<_> = files
        .map(|it| label(it.unwrap().file_name().to_str().unwrap()))
        .collect();
    files.sort();
    assert_eq!(
        files,
        server["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| label(it.as_str().unwrap()))
            .collect::<Vec<_>>()
    );
    let header = |name: &str| classroom.read(name).lines().next().unwrap().to_owned();
    assert_eq!(
        header("whip/results/alone/s11.csv"),
        header("whip/results/s11.csv")
    );

    let escape = run_alone(&classroom, "whip", "--dry --tag ../out");
    assert!(!escape.status.success() && !classroom.path("whip/out").exists());
}

#[test]
fn a_script_builds_the_servers_mesh_with_either_method() {
    let classroom = Classroom::new();
    let mut client = classroom.start("full");
    for (method, tolerance_mm, divides_wide_ports) in
        [("article", 1e-6, false), ("fast", 0.05, true)]
    {
        // The model has every kind of body, two ports of which one is 1 mm wide, and names that
        // Python or the script uses itself.
        let model = json!({
            "name": method, "method": method, "parameters": { "lambda": 28.0, "np": 1.6, "año": 0.1 },
            "frequency": { "fmin_ghz": 1.5, "fmax_ghz": 3.5 },
            "boundaries": ["PML_8", "PML_8", "PML_8", "PML_8", "PML_8", "PML_8"],
            "materials": {
                "pec": { "type": "metal" },
                "cu": { "type": "conducting_sheet", "sigma": 5.8e7, "thickness_um": 35 },
                "fr4": { "type": "dielectric", "eps_r": "4+3*año", "tan_d": 0.02, "tan_d_freq_ghz": 2.45 },
            },
            "primitives": [
                { "name": "board \"1\"\n", "material": "fr4", "kind": "box", "start": [-25, -22, 0], "stop": [25, 23, "np"] },
                { "name": "ground", "material": "pec", "kind": "box", "start": [25, 23, 0], "stop": [-25, -22, 0] },
                { "name": "patch", "material": "cu", "kind": "polygon", "normal": "z", "elevation": "016*año",
                  "points": [["-lambda/2", -15], ["lambda/2", -15], ["lambda/2", 9], [8, 16], ["-lambda/2", 16]] },
                { "name": "post", "material": "pec", "kind": "cylinder", "start": [19, 2, 0], "stop": [19, 2, 9], "radius": 1.1 },
            ],
            "ports": [
                { "number": 2, "resistance": 75, "direction": "z", "start": [3, 5, "np"], "stop": [4, 5, 0], "excite": false },
                { "number": 1, "resistance": 50, "direction": "z", "start": [-6, 0, 0], "stop": [-6, 0, "np"], "excite": true },
            ],
        });
        classroom.write(&format!("{method}/model.json"), model.to_string());
        let here = json!({ "project": method });
        client.call("oems_preview_mesh", here.clone()).unwrap();
        let expected = mesh_lines(&classroom, method);
        let review = client.call("oems_design_check", here.clone()).unwrap();
        client.call("oems_generate_script", here).unwrap();
        let dry = call_and_wait(
            &mut client,
            "oems_run_script",
            json!({ "file_name": format!("{method}/simulate.py"), "script_args": ["--dry"] }),
        );
        assert!(
            dry["output"].as_str().unwrap().contains("MALLA_JSON:"),
            "{dry:#}"
        );
        for reply in [&dry, &review] {
            assert!(
                finding(reply, "port_contact", "pass")
                    .starts_with("port 1 joins `ground` and `patch")
            );
        }
        assert_ne!(dry["verdict"], "fail", "{dry:#}");
        for (found, expected) in mesh_lines(&classroom, method).iter().zip(&expected) {
            let is_near = found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() < tolerance_mm);
            assert!(
                found.len() == expected.len() && is_near,
                "{method}:\n{found:?}\n{expected:?}"
            );
        }

        // The engine reads a port's voltage on the line nearest to its middle, at x = 3.5 mm. A mesh
        // with no line there draws a warning from the script and from the server's review of it.
        let [x_lines, ..] = mesh_lines(&classroom, method);
        let has_middle_line = x_lines.iter().any(|x| (x - 3.5).abs() < 1e-6);
        assert_eq!(has_middle_line, divides_wide_ports, "{method}: {x_lines:?}");
        let script_warns = dry["output"]
            .to_string()
            .contains("un puerto mide una sola celda");
        assert_eq!(script_warns, !divides_wide_ports, "{dry:#}");
        let mut checks = dry["checks"].as_array().unwrap().iter();
        let server_warns = checks.any(|it| it["check"] == "port_width" && it["status"] == "warn");
        assert_eq!(server_warns, !divides_wide_ports, "{dry:#}");
    }
}

#[test]
fn options_reach_a_script_and_old_data_is_not_passed_off_as_new() {
    let classroom = Classroom::new();
    classroom.add_monopole("whip", "article");
    let mut client = classroom.start("full");
    client
        .call("oems_generate_script", json!({ "project": "whip" }))
        .unwrap();
    let mut run = |arguments: &str| {
        let words: Vec<_> = arguments.split(' ').collect();
        call_and_wait(
            &mut client,
            "oems_run_script",
            json!({ "project": "whip", "file_name": "simulate.py", "script_args": words }),
        )
    };
    let long = run("--set H=90 --tag long --ff-freq 0.8");
    assert_eq!(
        (&long["params"]["H"], &long["farfield"][0]["f_ghz"]),
        (&json!(90.0), &json!(0.8)),
        "{long:#}"
    );
    // A quarter wave is 0.83 GHz, and the thick wire of a coarse mesh resonates some way below.
    assert_near(&long["f_res_ghz"], 0.74, 0.07);
    let again = run("--set H=90 --tag long --post-only --no-ff");
    assert_eq!(
        (&again["f_res_ghz"], &again["farfield"]),
        (&long["f_res_ghz"], &json!([])),
        "{again:#}"
    );
    let stale = run("--tag long --post-only --no-ff");
    assert!(
        finding(&stale, "raw_data", "fail").contains("as it is now")
            && stale["f_res_ghz"].is_null()
    );
}

#[test]
fn a_script_in_the_tutorials_style_is_reviewed_and_judged() {
    let classroom = Classroom::new();
    classroom.write("dipole/simulate.py", TUTORIAL_STYLE);
    let mut client = classroom.start("full");
    let here = json!({ "project": "dipole" });
    let results = call_and_wait(&mut client, "oems_run_simulation", here.clone());
    assert_eq!(
        finding(&results, "port_contact", "pass"),
        "port 1 joins `arms` and `arms (2)`"
    );
    // Half a wave is 1.12 GHz. A dipole as thick as these cells resonates 10 to 20 % lower, near 73 Ω.
    assert_near(&results["f_res_ghz"], 0.955, 0.06);
    assert_near(&results["zin_at_fres_ohm"][0], 73.0, 12.0);

    classroom.edit(
        "dipole/simulate.py",
        "FDTD.Run",
        "arms.AddSphericalShell([0, 0, 66.7], 8, 2)\nFDTD.Run",
    );
    assert!(
        finding(
            &client.call("oems_get_results", here.clone()).unwrap(),
            "up_to_date",
            "warn"
        )
        .contains("changed")
    );
    classroom.edit(
        "dipole/simulate.py",
        "FDTD.Run",
        "arms.AddBox([3, 3, 0], [3, 3, 30], priority=10)\nFDTD.Run",
    );
    classroom.edit(
        "dipole/simulate.py",
        "FDTD.SetBoundaryCond",
        "# FDTD.SetBoundaryCond",
    );
    let review = client.call("oems_design_check", here).unwrap();
    assert!(finding(&review, "script_geometry", "warn").contains("a SphericalShell of `arms`"));
    assert!(finding(&review, "primitives_on_mesh", "fail").contains("`arms (3)`"));
    assert!(finding(&review, "boundaries", "warn").contains("no face"));
}

#[test]
fn a_generated_script_solves_the_servers_mesh_until_it_is_changed() {
    let mut model = model("inset_aircut");
    model["mesh"] = json!({ "divisor": 15, "thin_layer_cells": 3 });
    model["nf2ff"]["enabled"] = false.into();
    let mut workspace = Workspace::with_model(&model);
    let server = workspace.run();
    workspace.call("oems_generate_script", json!({}));
    let script = workspace.finish("oems_run_script", json!({ "file_name": "simulate.py" }));
    assert_eq!(
        (&script["verdict"], &script["cells"]),
        (&json!("pass"), &server["cells"]),
        "{script:#}"
    );
    assert_near(
        &script["f_res_ghz"],
        server["f_res_ghz"].as_f64().unwrap(),
        0.003,
    );

    let changed = json!({ "file_name": "simulate.py", "script_args": ["--dry", "--set", "L=20"] });
    workspace.finish("oems_run_script", changed);
    let mesh = workspace.json("results/mesh_info.json");
    assert!(mesh["params"]["L"] == 20.0 && mesh["cells"] != server["cells"]);
}
