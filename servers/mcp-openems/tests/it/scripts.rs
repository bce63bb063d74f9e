//! Generated and hand-written scripts, on the real binding.

use std::net::{TcpListener, UdpSocket};
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::assert_near;
use crate::classroom::{Classroom, finding, finish, write};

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
fn run_alone(room: &Classroom, project: &str, arguments: &str) -> Output {
    let doctor = room.command("doctor").unwrap();
    let python = doctor
        .split_once("python: `")
        .unwrap()
        .1
        .split_once('`')
        .unwrap()
        .0;
    let script = room.path(project).join("simulate.py");
    Command::new(python)
        .arg(script)
        .args(arguments.split_whitespace())
        .output()
        .unwrap()
}

fn printed_json(output: &Output, label: &str) -> Value {
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().find_map(|line| line.strip_prefix(label));
    assert!(line.is_some(), "{output:?}");
    serde_json::from_str(line.unwrap()).unwrap()
}

fn mesh_lines(room: &Classroom, project: &str) -> [Vec<f64>; 3] {
    let xml = room.read(&format!("{project}/results/model.xml"));
    ["<XLines", "<YLines", "<ZLines"].map(|tag| {
        let text = xml
            .split_once(tag)
            .unwrap()
            .1
            .split(['>', '<'])
            .nth(1)
            .unwrap();
        text.split(',')
            .map(|line| line.trim().parse().unwrap())
            .collect()
    })
}

#[test]
fn a_generated_script_runs_alone_and_gives_the_servers_results() {
    let room = Classroom::new();
    room.add_monopole("whip", "article");
    let mut client = room.start("full");
    let server = finish(
        &mut client,
        "oems_run_simulation",
        json!({ "project": "whip" }),
    );
    // The MUR faces are near enough to reflect. Theory gives a quarter-wave monopole 5.16 dBi.
    let doubt = finding(&server, "pattern_power", "warn");
    let shape_dbi = doubt.rsplit(' ').nth(1).unwrap().parse::<f64>().unwrap();
    assert_near(&json!(shape_dbi), 5.16, 0.05);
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

    let alone = printed_json(&run_alone(&room, "whip", "--tag alone"), "RESUMEN_JSON:");
    assert_eq!(alone, room.json("whip/results/alone/summary.json"));
    assert_eq!(alone["cells"], server["cells"]);
    let number = |pointer| server.pointer(pointer).and_then(Value::as_f64).unwrap();
    assert_near(
        &alone["f_res_ghz"],
        number("/f_res_ghz"),
        0.0011 * number("/f_res_ghz"),
    );
    assert_near(&alone["s11_min_db"], number("/s11_min_db"), 0.3);
    // The binding misses part of the power beside a ground plane, which the gain does not depend on.
    assert_near(
        &alone["farfield"][0]["gain_dBi"],
        number("/farfield/0/gain_dBi"),
        0.02,
    );
    assert_near(
        &alone["farfield"][0]["Dmax_dBi"],
        number("/farfield/0/Dmax_dBi"),
        0.15,
    );
    let label = |name: &str| name.split('_').next().unwrap().to_owned();
    let files = room.path("whip/results/alone").read_dir().unwrap();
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
    let header = |name: &str| room.read(name).lines().next().unwrap().to_owned();
    assert_eq!(
        header("whip/results/alone/s11.csv"),
        header("whip/results/s11.csv")
    );

    let escape = run_alone(&room, "whip", "--dry --tag ../out");
    assert!(!escape.status.success() && !room.path("whip/out").exists());
}

#[test]
fn a_script_builds_the_servers_mesh_with_either_method() {
    let room = Classroom::new();
    let mut client = room.start("full");
    for (method, tolerance_mm) in [("article", 1e-6), ("fast", 0.05)] {
        // Every kind of body, two ports, and names that Python or the script has taken.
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
                { "number": 2, "resistance": 75, "direction": "z", "start": [0, 5, "np"], "stop": [0, 5, 0], "excite": false },
                { "number": 1, "resistance": 50, "direction": "z", "start": [-6, 0, 0], "stop": [-6, 0, "np"], "excite": true },
            ],
        });
        room.write(&format!("{method}/model.json"), model.to_string());
        let here = json!({ "project": method });
        client.call("oems_preview_mesh", here.clone()).unwrap();
        let expected = mesh_lines(&room, method);
        let review = client.call("oems_design_check", here.clone()).unwrap();
        client.call("oems_generate_script", here).unwrap();
        let dry = finish(
            &mut client,
            "oems_run_script",
            json!({ "file_name": format!("{method}/simulate.py"), "script_args": ["--dry"] }),
        );
        assert!(
            dry["output"].as_str().unwrap().contains("MALLA_JSON:"),
            "{dry:#}"
        );
        assert_eq!(
            finding(&dry, "port_contact", "pass"),
            finding(&review, "port_contact", "pass")
        );
        assert_ne!(dry["verdict"], "fail", "{dry:#}");
        for (found, expected) in mesh_lines(&room, method).iter().zip(&expected) {
            let is_near = found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() < tolerance_mm);
            assert!(
                found.len() == expected.len() && is_near,
                "{method}:\n{found:?}\n{expected:?}"
            );
        }
    }
}

#[test]
fn a_hand_edited_script_is_replaced_only_when_asked_and_is_kept() {
    let room = Classroom::new();
    room.add_monopole("whip", "fast");
    let mut client = room.start("full");
    let here = json!({ "project": "whip" });
    client.call("oems_generate_script", here.clone()).unwrap();
    room.write(
        "whip/simulate.py",
        format!(
            "\u{feff}{}",
            room.read("whip/simulate.py").replace('\n', "\r\n")
        ),
    );
    assert_eq!(
        client.call("oems_generate_script", here.clone()).unwrap()["previous_script"],
        Value::Null
    );

    room.edit("whip/simulate.py", "H = 72.0", "H = 70.5");
    let edited = room.read("whip/simulate.py");
    assert!(
        client
            .refusal("oems_generate_script", here.clone())
            .unwrap()
            .contains("overwrite_edited")
    );
    assert!(
        finding(
            &client.call("oems_design_check", here).unwrap(),
            "script_unused",
            "warn"
        )
        .contains("edited")
    );
    assert_eq!(room.read("whip/simulate.py"), edited);
    let replaced = client
        .call(
            "oems_generate_script",
            json!({ "project": "whip", "overwrite_edited": true }),
        )
        .unwrap();
    assert_eq!(
        std::fs::read_to_string(replaced["previous_script"].as_str().unwrap()).unwrap(),
        edited
    );
    assert!(room.read("whip/simulate.py").contains("H = 72.0"));
}

#[test]
fn options_reach_a_script_and_old_data_is_not_passed_off_as_new() {
    let room = Classroom::new();
    room.add_monopole("whip", "article");
    let mut client = room.start("full");
    client
        .call("oems_generate_script", json!({ "project": "whip" }))
        .unwrap();
    let mut run = |arguments: &str| {
        let words: Vec<_> = arguments.split(' ').collect();
        finish(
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
    let room = Classroom::new();
    room.write("dipole/simulate.py", TUTORIAL_STYLE);
    let mut client = room.start("full");
    let here = json!({ "project": "dipole" });
    let results = finish(&mut client, "oems_run_simulation", here.clone());
    assert_eq!(
        finding(&results, "port_contact", "pass"),
        "port 1 joins `arms` and `arms (2)`"
    );
    // Half a wave is 1.12 GHz. A dipole as thick as these cells resonates 10 to 20 % lower, near 73 Ω.
    assert_near(&results["f_res_ghz"], 0.955, 0.06);
    assert_near(&results["zin_at_fres_ohm"][0], 73.0, 12.0);

    room.edit(
        "dipole/simulate.py",
        "FDTD.Run",
        "arms.AddSphere([0, 0, 66.7], 9)\nFDTD.Run",
    );
    assert!(
        finding(
            &client.call("oems_get_results", here.clone()).unwrap(),
            "up_to_date",
            "warn"
        )
        .contains("changed")
    );
    room.edit(
        "dipole/simulate.py",
        "FDTD.Run",
        "arms.AddBox([3, 3, 0], [3, 3, 30], priority=10)\nFDTD.Run",
    );
    room.edit(
        "dipole/simulate.py",
        "FDTD.SetBoundaryCond",
        "# FDTD.SetBoundaryCond",
    );
    let review = client.call("oems_design_check", here).unwrap();
    assert!(finding(&review, "script_geometry", "warn").contains("a Sphere of `arms`"));
    assert!(finding(&review, "primitives_on_mesh", "fail").contains("`arms (3)`"));
    assert!(finding(&review, "boundaries", "warn").contains("no face"));
}

#[test]
fn a_python_error_comes_back_with_its_line() {
    let room = Classroom::new();
    let mut client = room.start("tutor");
    let here = json!({ "project": "p" });
    room.write("p/simulate.py", "\u{feff}L = 1\r\n\r\nW = (L +\r\n");
    let review = client.call("oems_design_check", here.clone()).unwrap();
    assert!(
        finding(&review, "script", "fail").starts_with("`simulate.py`, line 3: SyntaxError"),
        "{review:#}"
    );
    assert!(
        client
            .refusal("oems_preview_mesh", here.clone())
            .unwrap()
            .contains("line 3")
    );

    room.write("p/simulate.py", "import ayuda\nayuda.mitad('ñ')\n");
    room.write(
        "p/ayuda.py",
        "import fractions\n\ndef mitad(x):\n    return fractions.Fraction(x) / 2\n",
    );
    let run = finish(&mut client, "oems_run_simulation", here);
    let detail = finding(&run, "script", "fail");
    assert!(
        detail.starts_with("`ayuda.py`, line 4: ValueError") && detail.ends_with("Fraction(x) / 2"),
        "{detail}"
    );
    assert_eq!(run["verdict"], "fail");
}

#[test]
fn a_script_that_never_ends_is_stopped_with_its_children() {
    let room = Classroom::new();
    room.write("p/simulate.py", "import subprocess, time\nprint('child', subprocess.Popen(['sleep', '900']).pid)\ntime.sleep(900)\n");
    let mut client = room
        .launch("tutor")
        .env("OPENEMS_MCP_TIME_LIMIT_S", "40")
        .start()
        .unwrap();
    let run = finish(
        &mut client,
        "oems_run_script",
        json!({ "file_name": "p/simulate.py" }),
    );
    assert!(
        finding(&run, "script", "fail")
            .contains("line 3: the script was stopped at its time limit"),
        "{run:#}"
    );
    let child = run["output"]
        .as_str()
        .unwrap()
        .split_once("child ")
        .unwrap()
        .1
        .trim();
    assert!(!simgate_testkit::is_running(child.parse().unwrap()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_script_is_kept_to_its_project() {
    let room = Classroom::new();
    let (tcp, udp) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    write(&room.outside("private/notes.txt"), "private");
    room.write("other/simulate.py", "L = 1");
    room.write("p/simulate.py", "L = 2");
    room.write("p/data.txt", "mine");
    let script = format!(
        r#"
import json, os, socket
def works(action):
    try:
        action()
        return True
    except OSError:
        return False
open("simulate.py", "w").write("L = 3")
open("model.json", "w").write("{{}}")
json.dump({{
    "read own": works(lambda: open("data.txt").read()),
    "read other": works(lambda: open({other:?}).read()),
    "list workspace": works(lambda: os.listdir({workspace:?})),
    "read private": works(lambda: open({private:?}).read()),
    "write outside": works(lambda: open({outside:?}, "w")),
    "write design": works(lambda: open({design:?}, "w")),
    "tcp": works(lambda: socket.create_connection(("127.0.0.1", {tcp}))),
    "udp": works(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", {udp}))),
    "secret": "made-up" in str(os.environ),
}}, open("tried.json", "w"))
"#,
        other = room.path("other/simulate.py"),
        workspace = room.path(""),
        private = room.outside("private/notes.txt"),
        outside = room.outside("new.txt"),
        design = room.path("p/simulate.py"),
        tcp = tcp.local_addr().unwrap().port(),
        udp = udp.local_addr().unwrap().port(),
    );
    room.write("p/try.py", script);
    let mut client = room
        .launch("tutor")
        .env("SOME_SETTING", "made-up")
        .start()
        .unwrap();
    let status = client.call("oems_status", json!({})).unwrap();
    assert!(
        status["checks"]
            .to_string()
            .contains("Landlock keeps a script"),
        "this test needs Landlock: {status:#}"
    );
    let run = finish(
        &mut client,
        "oems_run_script",
        json!({ "project": "p", "file_name": "try.py" }),
    );
    assert_eq!(run["own_files"], json!(["tried.json"]), "{run:#}");
    let tried = room.json("p/tried.json");
    let worked: Vec<_> = tried
        .as_object()
        .unwrap()
        .iter()
        .filter(|it| *it.1 == true)
        .map(|it| it.0)
        .collect();
    assert_eq!(worked, ["read own"]);
    assert!(room.read("p/simulate.py") == "L = 2" && !room.path("p/model.json").exists());
}

#[test]
fn without_the_binding_the_server_says_how_to_get_it() {
    let room = Classroom::new();
    room.write("p/simulate.py", "");
    let launch = room
        .launch("tutor")
        .env("OPENEMS_MCP_PYTHON", room.outside("no-python"));
    let refusal = launch
        .start()
        .unwrap()
        .refusal("oems_run_simulation", json!({ "project": "p" }))
        .unwrap();
    assert!(
        refusal.contains("no-python") && refusal.contains("python3-openems"),
        "{refusal}"
    );
    let doctor =
        String::from_utf8(launch.command().arg("doctor").output().unwrap().stdout).unwrap();
    assert!(
        doctor.contains("3.13 or 3.14") && doctor.contains("script_sandbox"),
        "{doctor}"
    );
}
