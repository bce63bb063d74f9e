//! The Materials Project and OPTIMADE, against their loopback fake.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use simgate_testkit::{Client, DatabaseEntry, Launch, Loopback, Response, StructureDatabases};

use crate::{Workspace, assert_contains};

const KEY: &str = StructureDatabases::KEY;

/// A home of its own keeps the key file of whoever runs the tests out of them.
fn without_key(workspace: &Workspace) -> Launch {
    workspace
        .launch
        .clone()
        .env("HOME", workspace.folder.path().join("home"))
}

fn with_key(workspace: &Workspace) -> Client {
    without_key(workspace)
        .env("MP_API_KEY", KEY)
        .start()
        .unwrap()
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

fn assert_no_key_under(folder: &Path) {
    for entry in fs::read_dir(folder).unwrap() {
        match entry.unwrap().path() {
            path if path.is_dir() => assert_no_key_under(&path),
            path => assert!(
                !String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(KEY),
                "{path:?}"
            ),
        }
    }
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
        (without_key(&workspace).start().unwrap(), "optimade"),
    ] {
        let reply = fetch(&mut client, "Sr2O2");
        assert_eq!(
            (&reply["source"], &reply["mp_id"]),
            (&json!(source), &json!("mp-230"))
        );
        assert_eq!(
            (&reply["n_atoms"], &reply["is_stable"]),
            (&json!(2), &json!(true))
        );
        assert_contains(
            &reply["note"],
            "reduced from 8 atoms to the primitive cell of 2; the most stable of 230 entries",
        );
        assert_eq!(reply["candidates"].as_array().unwrap().len(), 5);
        for id in ["mp-149", "MP-ft", "mp-aaaaaaft", "optimade:mp-149"] {
            let reply = fetch(&mut client, id);
            assert_eq!(
                (&reply["mp_id"], &reply["is_stable"]),
                (&json!("mp-149"), &json!(false)),
                "{id}"
            );
        }
    }
    let requests = workspace.databases.requests();
    assert!(
        requests
            .iter()
            .all(|request| request.header("x-api-key").is_some()
                == request.path().starts_with("/mp/"))
    );
}

#[test]
fn a_reference_says_when_it_is_not_plain_pbe() {
    let workspace = Workspace::new();
    workspace.databases.add(rocksalt(1, ["O", "Sr"], 0.0));
    workspace.databases.add(DatabaseEntry {
        run_types: ["r2SCAN", "GGA+U"],
        ..rocksalt(2, ["Ni", "O"], 0.0)
    });
    let mut client = with_key(&workspace);
    let mut caveat = |query| {
        let reply = fetch(&mut client, query);
        assert_eq!(reply["band_gap_ref"], 3.27);
        let state = fs::read(
            workspace
                .run_folder(&reply["run_id"])
                .join("calculations/state.json"),
        )
        .unwrap();
        serde_json::from_slice::<Value>(&state).unwrap()["material"]["reference"]["caveat"].take()
    };
    assert_eq!(caveat("SrO"), Value::Null);
    assert_eq!(
        caveat("NiO"),
        "its cell comes from a r2SCAN calculation and its gap from a GGA+U one"
    );
}

#[test]
fn no_other_material_is_ever_swapped_in() {
    let workspace = Workspace::new();
    workspace.databases.add(DatabaseEntry {
        formula: "BaO".into(),
        ..rocksalt(1, ["O", "Sr"], 0.0)
    });
    let mut alloy = rocksalt(2, ["Cl", "K"], 0.0);
    alloy.sites[1].1 = 0.75;
    workspace.databases.add(alloy);
    for mut client in [
        with_key(&workspace),
        without_key(&workspace).start().unwrap(),
    ] {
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
    let (mut keyed, mut plain) = (
        with_key(&workspace),
        without_key(&workspace).start().unwrap(),
    );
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
fn passing_faults_are_retried_and_lasting_ones_named() {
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
    let settings = workspace.folder.path().join("home/.config/matmcp");
    fs::create_dir_all(&settings).unwrap();
    fs::write(
        settings.join("env"),
        format!("\u{feff}# Materials Project\r\nMP_API_KEY=\"{KEY}\"\r\n"),
    )
    .unwrap();
    let mut client = without_key(&workspace).start().unwrap();
    assert_eq!(fetch(&mut client, "SrO")["source"], "materials-project");

    let elsewhere = Loopback::start(|_| Response::new(404, "")).unwrap();
    let echo = Response::json(401, &json!({ "message": format!("{KEY} has expired") }));
    workspace.databases.interrupt([
        echo,
        Response::new(302, "").with_header("Location", &elsewhere.url()),
    ]);
    assert_contains(
        refusal(&mut client, "SrO"),
        "correct `MP_API_KEY`: 401 Unauthorized, \"[secret] has expired\"",
    );
    assert_contains(refusal(&mut client, "SrO"), "302");
    assert!(elsewhere.requests().is_empty());
    assert_no_key_under(&workspace.folder.path().join("runs"));

    let mut overridden = without_key(&workspace)
        .env("MP_API_KEY", "another-key")
        .start()
        .unwrap();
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
    let mut client = without_key(&workspace).start().unwrap();
    assert_contains(
        refusal(&mut client, "SrO"),
        "it lacks a cell or atomic positions",
    );
    assert_eq!(
        (
            workspace.databases.requests().len(),
            elsewhere.requests().len()
        ),
        (2, 0)
    );
}
