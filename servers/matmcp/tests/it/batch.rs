//! Many materials in one call, and many runs in one workspace.

use std::fs;

use serde_json::{Value, json};
use simgate_testkit::eventually;

use crate::{Workspace, assert_contains, assert_near, builtin, finish};

/// Rock-salt LiH with this lattice constant in Å.
fn lithium_hydride(constant: f64) -> String {
    format!("LiH\n{constant}\n0 .5 .5\n.5 0 .5\n.5 .5 0\nLi H\n1 1\nDirect\n0 0 0\n.5 .5 .5\n")
}

fn column<'a>(batch: &'a Value, name: &str) -> Vec<&'a Value> {
    let rows = batch["rows"].as_array().unwrap();
    rows.iter().map(|row| &row[name]).collect()
}

#[test]
fn one_failure_stops_no_other_and_a_second_call_does_only_what_is_missing() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let hostile = "=1+1<script>.cif";
    let request = json!({ "queries": [hostile, " C ", "", "C"], "npoints": 0 });
    let first = finish(&mut client, "run_batch", request.clone());
    assert_eq!(
        (&first["status"], &first["total"]),
        (&json!("finished"), &json!(2))
    );
    let [missing, diamond] = &first["rows"].as_array().unwrap()[..] else {
        panic!("{first:#}");
    };
    assert_eq!(
        (&missing["status"], &missing["run_id"]),
        (&json!("error"), &Value::Null)
    );
    assert_contains(&missing["root_cause"], hostile);
    // The published PBE gap of `simulaciones/dft-reference-gaps`.
    assert_near(&diamond["band_gap_ev"], 4.15, 0.1);
    assert_eq!(diamond["gap_type"], "indirect");

    let table = fs::read_to_string(workspace.path(&first["csv"])).unwrap();
    assert_contains(&table, "\n'=1+1<script>.cif,,,,error,,,,,,");
    assert_contains(&table, &format!(",{},", diamond["band_gap_ev"]));
    let page = fs::read_to_string(workspace.path(&first["record_html"])).unwrap();
    assert!(page.contains("1 of 2 materials") && !page.contains("<script>"));
    let index = fs::read_to_string(workspace.folder.path().join("runs/index.html")).unwrap();
    assert_contains(index, first["batch_id"].as_str().unwrap());

    let sealed = workspace.run_folder(&diamond["run_id"]).join("record.json");
    let record = fs::read(&sealed).unwrap();
    assert_eq!(finish(&mut client, "run_batch", request), first);
    let more = finish(
        &mut client,
        "run_batch",
        json!({ "queries": ["C", "x.cif"], "npoints": 0 }),
    );
    assert_eq!(more["rows"][0], *diamond);
    assert_eq!(fs::read(&sealed).unwrap(), record);

    fs::write(sealed.with_file_name("bands.csv"), "").unwrap();
    let altered = finish(
        &mut client,
        "get_batch_status",
        json!({ "batch_id": first["batch_id"] }),
    );
    assert_contains(&altered["rows"][1]["root_cause"], "bands.csv");
    assert!(altered["rows"][1]["band_gap_ev"].is_null());
}

#[test]
fn a_cancelled_batch_carries_on_and_a_changed_file_is_a_new_material() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let write = |name: &str, constant| {
        fs::write(
            workspace.folder.path().join(name),
            lithium_hydride(constant),
        )
        .unwrap();
    };
    let names = ["a.vasp", "b.vasp", "c.vasp", "d.vasp"];
    for (index, name) in names.iter().enumerate() {
        write(name, 4.0 + 0.01 * index as f64);
    }
    let mut request = json!({
        "queries": names, "ecut": 100, "kpts_density": 1, "max_retries": 0, "hubbard_u": { "Fe": 4 }, "max_wait_s": 0,
    });
    let started = client.call("run_batch", request.clone()).unwrap();
    assert_eq!(started["counts"], json!({ "running": 4 }), "{started:#}");
    let cancelled = client
        .call("cancel_batch", json!({ "batch_id": started["batch_id"] }))
        .unwrap();
    assert_eq!(cancelled["counts"], json!({ "cancelled": 4 }));

    write("b.vasp", 4.1);
    request["queries"] = json!(names[..2]);
    let resumed = client.call("run_batch", request).unwrap();
    let (before, after) = (column(&started, "run_id"), column(&resumed, "run_id"));
    assert!(before[0] == after[0] && before[1] != after[1]);
    // The jobs complete the table with no server there.
    client.kill().unwrap();
    eventually(|| {
        let table = fs::read_to_string(workspace.path(&resumed["csv"])).unwrap();
        table.matches(",rejected_unconverged,fail,,,,,").count() == 2
    });
}

#[test]
fn faulty_batches_are_refused_before_anything_starts() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let many: Vec<_> = (0..2001).map(|number| format!("mp-{number}")).collect();
    for (request, cause) in [
        (json!({ "queries": [" "] }), "1 to 2000 materials"),
        (json!({ "queries": many }), "it names 2001"),
        (json!({ "queries": ["Si"], "ecut": 1 }), "`ecut` must be"),
        (
            json!({ "queries": ["Si"], "hubbard_u": { "iron": 4 } }),
            "symbols of elements",
        ),
    ] {
        assert_contains(client.refusal("run_batch", request).unwrap(), cause);
    }
    for (id, cause) in [("batch-0", "no such batch"), ("../x", "not allowed")] {
        let refusal = client.refusal("get_batch_status", json!({ "batch_id": id }));
        assert_contains(refusal.unwrap(), cause);
    }
    assert_eq!(client.call("list_runs", json!({})).unwrap()["total"], 0);
}

#[test]
fn every_run_is_on_one_page_of_a_long_list() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let (model, runs) = (
        builtin(&mut client, "Si"),
        workspace.folder.path().join("runs"),
    );
    let name = |number: usize| format!("20200101-000000_si_{number:04}");
    for number in 0..1600 {
        simgate_testkit::copy_folder(&workspace.run_folder(&model), &runs.join(name(number)))
            .unwrap();
    }
    let mut listed = || {
        builtin(&mut client, "Si");
        let pages = ["index.html", "index-1.html", "index-2.html"];
        pages.map(|page| fs::read_to_string(runs.join(page)).unwrap_or_default())
    };
    let rows = |pages: &[String; 3]| {
        pages
            .each_ref()
            .map(|it| it.matches("<td>Si</td><td>Si").count())
    };
    let pages = listed();
    assert_eq!(rows(&pages), [602, 500, 500]);
    assert!(pages[0].contains("1602 in all") && pages[0].contains("./index-2.html"));

    for number in 100..250 {
        fs::remove_dir_all(runs.join(name(number))).unwrap();
    }
    let pages = listed();
    assert_eq!(rows(&pages), [953, 500, 0]);
    assert!(pages[1].contains(&name(649)) && !pages[1].contains(&name(100)));
}
