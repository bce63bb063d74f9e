//! The official Tidy3D client as the judge of the fake, of our requests and of our uploads.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};
use simgate_testkit::Request;

use super::fake::{ESTIMATE, Fake, KEY, STORAGE_SECRET, storage_token};
use super::{Account, DOWNLOAD, START, STATUS, confirmed, id, order, upload};
use crate::fixture;

const COMPARED_HEADERS: [&str; 5] = [
    "simcloud-api-key",
    "tidy3d-python-version",
    "source",
    "content-type",
    "content-encoding",
];

/// Both clients do the same on a fake each. It is one test, since the official one loads slowly.
#[test]
fn our_requests_and_uploads_are_those_of_the_official_client() {
    let (ours, theirs) = (Account::new(), Account::new());
    for account in [&ours, &theirs] {
        account.finish("done");
        account.fake.when_submitted(json!({ "status": "running" }));
    }
    let mut server = ours.server();
    let task = upload(&mut server);
    server.call("estimate_task_cost", id(&task)).unwrap();
    server.call(START, order(&task)).unwrap();
    server.call(STATUS, id(&task)).unwrap();
    server.call("abort_simulation", id(&task)).unwrap();
    server.call(DOWNLOAD, confirmed("done")).unwrap();
    let our_requests = distinct_requests(&ours.fake);

    let signed = ours.fake.storage.requests();
    let describe = |request: &Request| {
        let url = ours.fake.storage.url() + &request.target;
        json!({ "method": request.method, "url": url, "date": request.query("X-Amz-Date") })
    };
    let report = run_official_client(
        &theirs,
        json!({
            "simulation": fixture("simulations/valid/minimal_dipole.json"),
            "uploads": upload_valid_fixtures(&ours),
            "signed": signed.iter().map(describe).collect::<Value>(),
            "storage_secret": STORAGE_SECRET,
        }),
    );
    assert_eq!(report["estimate"], ESTIMATE);
    assert_eq!(report["progress"], json!([40.0, 0.01]));
    assert_eq!(report["monitors"], 6);
    assert_eq!(theirs.fake.billed_submissions(), 1);

    assert_eq!(our_requests, distinct_requests(&theirs.fake));
    assert_eq!(our_requests.len(), 13);
    assert_eq!(report["unequal_uploads"], json!([]));
    let signatures = signed
        .iter()
        .map(|request| request.query("X-Amz-Signature"));
    assert_eq!(report["signatures"], signatures.collect::<Value>());
}

/// Every kind of request that a fake has seen, with its body and the headers that carry meaning.
///
/// Left out are the official client's probes: for a batch task, and for a file's size.
fn distinct_requests(fake: &Fake) -> BTreeSet<String> {
    let describe = |request: &Request, target: &str| {
        let headers = COMPARED_HEADERS.map(|name| request.header(name));
        let (method, token, body) = (&request.method, storage_token(request), request.json());
        format!("{method} {target} {headers:?} {token:?} {body}")
    };
    let (api, storage) = (fake.api.requests(), fake.storage.requests());
    let api = api
        .iter()
        .filter(|request| !request.path().starts_with("/rf/"));
    let storage = storage.iter().filter(|request| request.method != "HEAD");
    api.map(|request| describe(request, &request.target))
        .chain(storage.map(|request| describe(request, request.path())))
        .collect()
}

/// Each valid fixture, beside a file with the bytes that the storage got for it.
fn upload_valid_fixtures(account: &Account) -> Vec<(PathBuf, PathBuf)> {
    let mut server = account.server();
    let workspace = account.sandbox.workspace();
    let mut sources = super::all_files(&fixture("simulations/valid"));
    assert!(sources.len() >= 15);
    sources.push(fixture("cloud/custom_medium.hdf5.gz"));
    let upload = |source: PathBuf| {
        let name = source.file_name().unwrap().to_str().unwrap();
        std::fs::copy(&source, workspace.join(name)).unwrap();
        let arguments = json!({ "relative_path": name, "task_name": name, "confirm": true });
        let uploaded = server.call("upload_simulation", arguments).unwrap();
        let task = uploaded["task_id"].as_str().unwrap();
        let stored = workspace.join(format!("{task}.hdf5.gz"));
        std::fs::write(&stored, account.fake.stored(task, "simulation.hdf5.gz")).unwrap();
        (source, stored)
    };
    sources.into_iter().map(upload).collect()
}

fn run_official_client(account: &Account, order: Value) -> Value {
    let workspace = account.sandbox.workspace();
    std::fs::write(workspace.join("order.json"), order.to_string()).unwrap();
    let output = account
        .sandbox
        .official_python()
        .env("AWS_ENDPOINT_URL_S3", account.fake.storage.url())
        .env("SIMCLOUD_APIKEY", KEY)
        .args(["-c", include_str!("official.py")])
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    serde_json::from_slice(&std::fs::read(workspace.join("report.json")).unwrap()).unwrap()
}
