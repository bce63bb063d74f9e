//! Time and memory for an input of the usual size, for ten times that, and for one past its limit.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use simgate_testkit::{measure, repository};

use super::target::print_growth;
use crate::servers::Servers;

const REPEATS: usize = 3;

/// The least wall time and peak memory of several calls.
struct Cost {
    wall_s: f64,
    peak_mib: f64,
}

struct Input {
    what: &'static str,
    server: &'static str,
    tool: &'static str,
    /// A size that is large for what users bring.
    size: usize,
    size_past_limit: usize,
    /// Writes a file of a size into the workspace, and gives the tool's arguments.
    write: fn(&Path, usize) -> Result<Value>,
}

const INPUTS: [Input; 6] = [
    Input {
        what: "model, primitives",
        server: "mcp-openems",
        tool: "oems_design_check",
        size: 200,
        size_past_limit: 5001,
        write: boxes,
    },
    Input {
        what: "polygon, points",
        server: "mcp-openems",
        tool: "oems_design_check",
        size: 200,
        size_past_limit: 100_001,
        write: polygon,
    },
    Input {
        what: "Touchstone, points",
        server: "mcp-openems",
        tool: "oems_compare_measurement",
        size: 10_000,
        size_past_limit: 2_000_000,
        write: touchstone,
    },
    Input {
        what: "simulation, structures",
        server: "tidy3d-research-mcp",
        tool: "validate_simulation",
        size: 900,
        size_past_limit: 20_001,
        write: posts,
    },
    Input {
        what: "POSCAR, atoms",
        server: "matmcp",
        tool: "fetch_structure",
        size: 100,
        size_past_limit: 1001,
        write: crystal,
    },
    Input {
        what: "vasprun.xml, k-points",
        server: "matmcp",
        tool: "import_calculation",
        size: 500,
        size_past_limit: 50_000,
        write: vasprun,
    },
];

pub(crate) fn run(servers: &Servers, arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "this benchmark takes no arguments");
    println!("Each `call` as a whole process, least of {REPEATS}; 10× is ten times the size");
    println!(
        "{:<24}{:>7}{:>8}{:>8}{:>7}{:>9}{:>12}",
        "input", "size", "s", "10× s", "MiB", "10× MiB", "refusal s"
    );
    let (folder, mut worst) = (tempfile::tempdir()?, 0.0_f64);
    let workspace = folder.path();
    let demo = servers.launch_in("mcp-openems", workspace);
    simgate_testkit::output_of(demo.command().arg("demo"))?;
    let call = |input: &Input, size: usize| {
        let mut command = servers.launch_in(input.server, workspace).command();
        let arguments = (input.write)(workspace, size)?.to_string();
        command.args(["call", input.tool, &arguments]);
        anyhow::Ok(command)
    };
    // Writing the inputs past the limits swells this process, and Linux starts a child's peak
    // memory from its parent's. So they come last.
    let mut rows = Vec::new();
    for input in &INPUTS {
        let cost = |size: usize| {
            let mut command = call(input, size)?;
            let mut least = Cost {
                wall_s: f64::MAX,
                peak_mib: f64::MAX,
            };
            for _ in 0..REPEATS {
                let usage = measure(&mut command)?;
                ensure!(
                    !is_refusal(&usage.stdout),
                    "{}: {}",
                    input.what,
                    usage.stdout
                );
                least.wall_s = least.wall_s.min(usage.wall_s);
                least.peak_mib = least.peak_mib.min(usage.peak_mib);
            }
            anyhow::Ok(least)
        };
        rows.push((cost(input.size)?, cost(10 * input.size)?));
    }
    for (input, (base, tenfold)) in INPUTS.iter().zip(rows) {
        let (mut command, began) = (call(input, input.size_past_limit)?, Instant::now());
        let answer = String::from_utf8(command.output()?.stdout)?;
        let refusal_s = began.elapsed().as_secs_f64();
        ensure!(
            is_refusal(&answer),
            "{} was not refused: {answer}",
            input.what
        );
        println!(
            "{:<24}{:>7}{:>8.3}{:>8.3}{:>7.0}{:>9.0}{refusal_s:>12.3}",
            input.what, input.size, base.wall_s, tenfold.wall_s, base.peak_mib, tenfold.peak_mib
        );
        worst = worst
            .max(tenfold.wall_s / base.wall_s)
            .max(tenfold.peak_mib / base.peak_mib);
    }
    print_growth(worst);
    Ok(())
}

fn is_refusal(answer: &str) -> bool {
    [
        r#""ok": false"#,
        r#""valid": false"#,
        r#""verdict": "fail""#,
    ]
    .iter()
    .any(|mark| answer.contains(mark))
}

/// The demo's patch, with more metal on top of it.
fn model(workspace: &Path, added: impl Iterator<Item = Value>) -> Result<Value> {
    let mut model: Value =
        serde_json::from_slice(&fs::read(workspace.join("demo_patch/model.json"))?)?;
    let own = model["primitives"].as_array().cloned().unwrap_or_default();
    model["primitives"] = own.into_iter().chain(added).collect();
    fs::create_dir_all(workspace.join("large"))?;
    fs::write(workspace.join("large/model.json"), model.to_string())?;
    Ok(json!({ "project": "large" }))
}

fn boxes(workspace: &Path, count: usize) -> Result<Value> {
    let side = count.isqrt() + 1;
    let pixel = |index: usize| {
        let [x, y] = [index % side, index / side].map(|step| 2 * step);
        json!({ "name": format!("p{index}"), "material": "pec", "kind": "box", "start": [x, y, 10], "stop": [x + 1, y + 1, 10] })
    };
    model(workspace, (0..count).map(pixel))
}

fn polygon(workspace: &Path, count: usize) -> Result<Value> {
    let angles = (0..count).map(|index| std::f64::consts::TAU * index as f64 / count as f64);
    let points: Vec<_> = angles
        .map(|angle| [10.0 * angle.cos(), 10.0 * angle.sin()])
        .collect();
    let disc = json!({ "name": "disc", "material": "pec", "kind": "polygon", "normal": "z", "elevation": 10, "points": points });
    model(workspace, std::iter::once(disc))
}

fn touchstone(workspace: &Path, count: usize) -> Result<Value> {
    let row = |index: usize| {
        let ghz = 2.0 + index as f64 / count as f64;
        format!(
            "{ghz:.12} {:.12} 0.000000000000\n",
            -20.0 / (1.0 + (40.0 * (ghz - 2.47)).powi(2))
        )
    };
    let rows: String = (0..count).map(row).collect();
    fs::write(
        workspace.join("demo_patch/large.s1p"),
        format!("# GHz S DB R 50\n{rows}"),
    )?;
    Ok(json!({ "project": "demo_patch", "file_name": "large.s1p" }))
}

/// A metasurface, in which each hundred posts share a medium.
fn posts(workspace: &Path, count: usize) -> Result<Value> {
    let dipole = "servers/tidy3d-research-mcp/tests/fixtures/simulations/valid/minimal_dipole.json";
    let mut simulation: Value = serde_json::from_slice(&fs::read(repository().join(dipole))?)?;
    let side = count.isqrt() + 1;
    let post = |index: usize| {
        let [x, y] =
            [index % side, index / side].map(|step| 0.5 * (step as f64 - side as f64 / 2.0));
        json!({
            "geometry": { "type": "Cylinder", "center": [x, y, 0], "radius": 0.1 + 0.01 * (index % 7) as f64, "length": 0.6 },
            "medium": { "type": "Medium", "permittivity": 4.0 + (index / 100) as f64 / 1e3 },
        })
    };
    simulation["size"] = json!([side / 2 + 4, side / 2 + 4, 4]);
    simulation["structures"] = (0..count).map(post).collect();
    fs::write(workspace.join("large.json"), simulation.to_string())?;
    Ok(json!({ "relative_path": "large.json" }))
}

/// A supercell with one dopant, which keeps it from being reduced.
fn crystal(workspace: &Path, count: usize) -> Result<Value> {
    let layers = count.div_ceil(25);
    let row = |index: usize| {
        format!(
            "{} {} {}\n",
            3 * (index % 5),
            3 * (index / 5 % 5),
            3 * (index / 25)
        )
    };
    let rows: String = (0..count).map(row).collect();
    let head = format!(
        "x\n1\n15 0 0\n0 15 0\n0 0 {}\nP Si\n1 {}\nCartesian\n",
        3 * layers,
        count - 1
    );
    fs::write(workspace.join("POSCAR"), head + &rows)?;
    Ok(json!({ "query": "POSCAR" }))
}

/// A `vasprun.xml` with a hundred bands at each of `count` k-points.
fn vasprun(workspace: &Path, count: usize) -> Result<Value> {
    let structure = r#"<structure><crystal><varray name="basis"><v>3 0 0</v><v>0 3 0</v><v>0 0 3</v></varray></crystal>
        <varray name="positions"><v>0 0 0</v></varray></structure>"#;
    let fraction = |index: usize| index as f64 / count as f64;
    let points: String = (0..count)
        .map(|index| format!("<v>{} 0 0</v>", fraction(index)))
        .collect();
    let states = |index| {
        let rows = (0..100).map(|band| {
            format!(
                "<r>{:.4} 0</r>",
                0.2 * (f64::from(band) + fraction(index) / 2.0)
            )
        });
        format!("<set>{}</set>", String::from_iter(rows))
    };
    let (states, weights) = (
        String::from_iter((0..count).map(states)),
        "<v>1</v>".repeat(count),
    );
    let xml = format!(
        r#"<modeling><parameters><i name="NELECT">100</i></parameters>
        <kpoints><varray name="kpointlist">{points}</varray><varray name="weights">{weights}</varray></kpoints>
        <atominfo><array name="atoms"><set><rc><c>Si</c></rc></set></array></atominfo>
        <calculation>{structure}<eigenvalues><array><set><set>{states}</set></set></array></eigenvalues></calculation></modeling>"#
    );
    fs::write(workspace.join("vasprun.xml"), xml)?;
    Ok(json!({ "path": "vasprun.xml" }))
}
