//! The Materials Project and OPTIMADE, against their loopback fake.

use std::fs;

use serde_json::{Value, json};
use simgate_testkit::{
    Client, DatabaseEntry, Loopback, Response, StructureDatabases, assert_contains, files_under,
};

use crate::support::{Workspace, finish};

const KEY: &str = StructureDatabases::KEY;

fn with_key(workspace: &Workspace) -> Client {
    workspace.client_with("MP_API_KEY", KEY)
}

/// The rocksalt structure in its cubic cell of eight atoms.
fn rocksalt(number: u64, [first, second]: [&str; 2], energy_above_hull_ev: f64) -> DatabaseEntry {
    let corners = [[0.0; 3], [0.0, 0.5, 0.5], [0.5, 0.0, 0.5], [0.5, 0.5, 0.0]];
    let pair = |corner: [f64; 3]| {
        [
            (first.to_owned(), 1.0, corner),
            (second.to_owned(), 1.0, corner.map(|x| x + 0.5)),
        ]
    };
    DatabaseEntry {
        number,
        formula: format!("{first}{second}"),
        cell: [[5.2, 0.0, 0.0], [0.0, 5.2, 0.0], [0.0, 0.0, 5.2]],
        sites: corners.into_iter().flat_map(pair).collect(),
        band_gap_ev: 3.27,
        energy_above_hull_ev,
        run_types: ["GGA"; 2],
    }
}

fn fetch(client: &mut Client, query: &str) -> Value {
    client
        .call("fetch_structure", json!({ "query": query }))
        .unwrap()
}

fn refusal(client: &mut Client, query: &str) -> String {
    client
        .refusal("fetch_structure", json!({ "query": query }))
        .unwrap()
}

#[test]
fn the_stable_entry_is_found_on_the_last_page_of_both_databases() {
    let workspace = Workspace::new();
    for number in 1..=230 {
        workspace
            .databases
            .add(rocksalt(number, ["O", "Sr"], 0.01 * (230 - number) as f64));
    }
    for (mut client, source) in [
        (with_key(&workspace), "materials-project"),
        (workspace.client(), "optimade"),
    ] {
        let reply = fetch(&mut client, "Sr2O2");
        assert_eq!(reply["source"], source);
        assert_eq!(reply["mp_id"], "mp-230");
        assert_eq!(reply["n_atoms"], 2);
        assert_eq!(reply["is_stable"], true);
        assert_contains(
            &reply["note"],
            "reduced from 8 atoms to the primitive cell of 2; the most stable of 230 entries",
        );
        assert_eq!(reply["candidates"].as_array().unwrap().len(), 5);
        for id in ["mp-149", "MP-ft", "mp-aaaaaaft", "optimade:mp-149"] {
            let reply = fetch(&mut client, id);
            assert_eq!(reply["mp_id"], "mp-149", "{id}");
            assert_eq!(reply["is_stable"], false, "{id}");
        }
    }
    for request in workspace.databases.requests() {
        let is_for_materials_project = request.path().starts_with("/mp/");
        assert_eq!(
            request.header("x-api-key").is_some(),
            is_for_materials_project
        );
    }
}

#[test]
fn no_other_material_is_ever_swapped_in() {
    let workspace = Workspace::new();
    workspace.databases.add(DatabaseEntry {
        formula: "BaO".into(),
        ..rocksalt(1, ["O", "Sr"], 0.0)
    });
    let mut alloy = rocksalt(2, ["Cl", "K"], 0.0);
    let (_, occupancy, _) = &mut alloy.sites[1];
    *occupancy = 0.75;
    workspace.databases.add(alloy);
    for mut client in [with_key(&workspace), workspace.client()] {
        let cases = [
            ("BaO", "answered a search for BaO with OSr"),
            ("KCl", "partial occupancy"),
            ("SI", "has no entry for IS"),
            ("bulk MoS2", "has no entry for MoS2"),
            ("mp-7", "has no entry"),
            ("mp-1,mp-2", "looks like `mp-149`"),
            ("gan", "no formula with its capitals"),
            ("optimade:x\" OR id=\"mp-1", "has no entry"),
        ];
        for (query, cause) in cases {
            assert_contains(refusal(&mut client, query), cause);
        }
        let filter = workspace
            .databases
            .requests()
            .pop()
            .unwrap()
            .query("filter");
        assert_eq!(filter.unwrap(), r#"id="x\" OR id=\"mp-1""#);
    }
}

#[test]
fn built_in_crystals_ask_no_database() {
    let workspace = Workspace::new();
    let (mut keyed, mut plain) = (with_key(&workspace), workspace.client());
    assert_eq!(fetch(&mut plain, "GaAs")["source"], "builtin");
    assert_eq!(fetch(&mut keyed, "rutile")["formula"], "Ti2O4");
    assert_eq!(fetch(&mut keyed, "MoS2")["source"], "ase-mx2-builtin");
    let unknown = keyed.refusal(
        "fetch_structure",
        json!({ "query": "GaN", "use_builtin": true }),
    );
    assert_contains(unknown.unwrap(), "there is no built-in crystal");
    assert!(workspace.databases.requests().is_empty());
}

#[test]
fn transient_faults_are_retried_and_persistent_ones_named() {
    let workspace = Workspace::new();
    let databases = &workspace.databases;
    databases.add(rocksalt(1, ["O", "Sr"], 0.0));
    let mut client = with_key(&workspace);
    let busy = |seconds| {
        Response::json(429, &json!({ "message": "slow down" })).with_header("Retry-After", seconds)
    };
    databases.interrupt([
        Response::hang_up(),
        Response::new(200, "{\"data\": []}").cut_after(3),
        busy("0"),
    ]);
    assert_eq!(fetch(&mut client, "mp-1")["mp_id"], "mp-1");

    let cases = [
        (vec![busy("0"); 4], "is not available; try again later"),
        (vec![busy("3600")], "429 Too Many Requests, \"slow down\""),
        (
            vec![Response::json(
                422,
                &json!({ "detail": [{ "msg": "bad value" }] }),
            )],
            "bad value",
        ),
        (
            vec![Response::new(200, "<html>Log in</html>")],
            "did not answer with a list",
        ),
        (
            vec![Response::new(200, vec![b' '; 9 << 20])],
            "more than the limit",
        ),
    ];
    for (responses, cause) in cases {
        let expected = databases.requests().len() + responses.len();
        databases.interrupt(responses);
        assert_contains(refusal(&mut client, "mp-1"), cause);
        assert_eq!(databases.requests().len(), expected, "{cause}");
    }
}

#[test]
fn the_key_comes_from_its_file_and_goes_only_to_its_database() {
    let workspace = Workspace::new();
    workspace.databases.add(rocksalt(1, ["O", "Sr"], 0.0));
    let lines = format!("\u{feff}# Materials Project\r\nMP_API_KEY=\"{KEY}\"\r\n");
    workspace.write("home/.config/matmcp/env", lines);
    let mut client = workspace.client();
    assert_eq!(fetch(&mut client, "SrO")["source"], "materials-project");

    let elsewhere = Loopback::start(|_| Response::new(404, "")).unwrap();
    let repeats_the_key = Response::json(401, &json!({ "message": format!("{KEY} has expired") }));
    workspace.databases.interrupt([
        repeats_the_key,
        Response::new(302, "").with_header("Location", &elsewhere.url()),
    ]);
    assert_contains(
        refusal(&mut client, "SrO"),
        "correct `MP_API_KEY`: 401 Unauthorized, \"[secret] has expired\"",
    );
    assert_contains(refusal(&mut client, "SrO"), "302");
    assert!(elsewhere.requests().is_empty());
    for file in files_under(&workspace.runs_folder()).unwrap() {
        let content = fs::read(&file).unwrap();
        assert!(!String::from_utf8_lossy(&content).contains(KEY), "{file:?}");
    }

    let mut overridden = workspace.client_with("MP_API_KEY", "another-key");
    assert_contains(refusal(&mut overridden, "SrO"), "refused the key");
}

#[test]
fn a_link_to_the_next_page_cannot_lead_to_another_server() {
    let workspace = Workspace::new();
    let elsewhere = Loopback::start(|_| Response::new(404, "")).unwrap();
    let next = json!({ "href": format!("{}/v1/structures?page_offset=1", elsewhere.url()) });
    let first_page = json!({ "data": [{ "id": 9008, "attributes": { "lattice_vectors": null } }], "links": { "next": next } });
    workspace
        .databases
        .interrupt([Response::json(200, &first_page)]);
    let mut client = workspace.client();
    assert_contains(
        refusal(&mut client, "SrO"),
        "it lacks a cell or atomic positions",
    );
    assert_eq!(workspace.databases.requests().len(), 2);
    assert!(elsewhere.requests().is_empty());
}

mod needs_engine {
    use super::*;
    use crate::support::{check, coarse_start, finish};

    /// Both entries hold LiH with a gap that is far from the computed one.
    #[test]
    fn a_reference_that_is_stale_or_not_plain_pbe_only_warns_and_says_why() {
        let workspace = Workspace::with_shared_gpaw();
        // The shared GPAW has the calculations of the built-in crystal's primitive cell.
        let half_a = 4.0832 / 2.0;
        let entry = |number, run_types| DatabaseEntry {
            number,
            formula: "HLi".into(),
            cell: [
                [0.0, half_a, half_a],
                [half_a, 0.0, half_a],
                [half_a, half_a, 0.0],
            ],
            sites: vec![("Li".into(), 1.0, [0.0; 3]), ("H".into(), 1.0, [0.5; 3])],
            band_gap_ev: 8.5,
            energy_above_hull_ev: 0.0,
            run_types,
        };
        workspace.databases.add(entry(1, ["GGA", "GGA"]));
        workspace.databases.add(entry(2, ["r2SCAN", "GGA+U"]));
        let mut client = with_key(&workspace);
        let mut comparison = |query| {
            let fetched = fetch(&mut client, query);
            assert_eq!(fetched["band_gap_ref"], 8.5);
            let request = coarse_start(json!({ "run_id": fetched["run_id"] }));
            let result = finish(&mut client, "run_verified_workflow", request);
            assert!(result["band_gap_ev"].is_number(), "{result}");
            check(&result, "band_gap_vs_mp").clone()
        };
        let stale = comparison("mp-1");
        assert_eq!(stale["status"], "warn");
        assert_contains(&stale["detail"], "the reference may be at fault");
        let unlike = comparison("mp-2");
        assert_eq!(unlike["status"], "warn");
        assert_contains(
            &unlike["detail"],
            "its cell comes from a r2SCAN calculation and its gap from a GGA+U one",
        );
    }
}

#[test]
fn pymatgens_key_is_used_and_the_run_names_the_release_and_the_licence() {
    let workspace = Workspace::new();
    workspace
        .databases
        .add(rocksalt(3_100_000, ["Ca", "S"], 0.0));
    workspace.write(
        "home/.config/.pmgrc.yaml",
        format!("PMG_DEFAULT_FUNCTIONAL: PBE\r\nPMG_MAPI_KEY: '{KEY}'\r\n"),
    );
    let mut client = workspace.client();
    let reply = fetch(&mut client, "CaS");
    assert_eq!(reply["source"], "materials-project");
    assert_eq!(
        [&reply["database_version"], &reply["license"]],
        ["2026.04.13", "BY-NC"]
    );
    assert_contains(&reply["note"], "forbids commercial use");
    assert_contains(refusal(&mut client, "mp-3100001"), "GNoME");
}

#[test]
fn optimade_is_heeded_on_what_its_sites_cover() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let answer = |name: &str, value: Value, meta: Value| {
        let mut attributes = json!({
            "lattice_vectors": [[3, 0, 0], [0, 3, 0], [0, 0, 3]],
            "cartesian_site_positions": [[0, 0, 0]],
            "species_at_sites": ["Po"],
            "species": [{ "name": "Po", "chemical_symbols": ["Po"], "concentration": [1] }],
        });
        attributes[name] = value;
        Response::json(
            200,
            &json!({ "data": [{ "id": "a", "attributes": attributes }], "meta": meta }),
        )
    };
    let newer = json!({ "api_version": "1.3.0" });
    workspace.databases.interrupt([
        answer("nsites", json!(1), newer.clone()),
        answer("site_coordinate_span", json!("asymmetric_unit"), newer),
    ]);
    assert_contains(refusal(&mut client, "optimade:a"), "not a whole cell");
    let fields = workspace.databases.requests()[1]
        .query("response_fields")
        .unwrap();
    for field in [
        "site_coordinate_span",
        "species,",
        "_oqmd_stability",
        "_alexandria_band_gap",
    ] {
        assert_contains(&fields, field);
    }

    workspace
        .databases
        .interrupt([answer("dimension_types", json!([1, 1, 0]), json!({}))]);
    assert_contains(refusal(&mut client, "optimade:a"), "axis c as not periodic");

    let warnings = json!([{ "detail": "unknown field _oqmd_stability" }, { "detail": "this entry is retracted" }]);
    workspace.databases.interrupt([
        Response::json(400, &json!({ "errors": [{ "detail": "unknown field" }] })),
        answer("nsites", json!(1), json!({ "warnings": warnings })),
    ]);
    assert_contains(
        &fetch(&mut client, "optimade:a")["note"],
        "this entry is retracted",
    );
}

#[test]
fn a_silent_database_holds_up_no_reply_and_the_work_goes_on() {
    let workspace = Workspace::new();
    workspace.databases.add(rocksalt(1672, ["Ca", "S"], 0.0));
    let mut client = workspace.client();
    let silence = workspace.databases.hold();
    let run = client
        .call(
            "run_verified_workflow",
            json!({ "query": "CaS", "max_wait_s": 0 }),
        )
        .unwrap();
    let batch = client
        .call("run_batch", json!({ "queries": ["CaS"], "max_wait_s": 0 }))
        .unwrap();
    for reply in [&run, &batch] {
        assert_eq!(reply["status"], "running");
        assert_contains(&reply["message"], "fetching");
    }
    drop(silence);
    // This workspace's engine fails at once, which shows that the jobs were started.
    let run = finish(
        &mut client,
        "get_run_status",
        json!({ "run_id": run["run_id"] }),
    );
    let batch = finish(
        &mut client,
        "get_batch_status",
        json!({ "batch_id": batch["batch_id"] }),
    );
    for row in [&run, &batch["rows"][0]] {
        assert_eq!([&row["formula"], &row["status"]], ["CaS", "error"]);
    }
}
