//! The record's pages, as Chromium shows them from the disk.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::{Workspace, assert_contains, finish};

/// Opens the list, follows the link of each run, and reports what each page then shows.
const READER: &str = r#"<iframe></iframe><pre></pre><script>
const frame = document.querySelector("iframe");
const visit = (address) => new Promise((done) => {
  frame.onload = () => {
    const page = frame.contentDocument;
    done({
      text: page.body.innerText,
      links: [...page.links].map((link) => decodeURIComponent(link.pathname)),
      plots: [...page.images].filter((image) => image.naturalWidth > 0).map((image) => image.alt),
      foreign: page.querySelectorAll("script, i, [src^=http], [href^=http]").length,
    });
  };
  frame.src = address;
});
(async () => {
  const pages = { index: await visit("runs/index.html") };
  for (const link of pages.index.links) pages[link.split("/").pop().replace(".html", "")] = await visit(link);
  document.querySelector("pre").textContent = JSON.stringify(pages).replace(/[<>&\u00a0]/g, (character) =>
    "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"));
})();
</script>"#;
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --allow-file-access-from-files --virtual-time-budget=60000 --dump-dom";

/// What Chromium finds on each page, by run id, and on the list under `index`.
fn browse(workspace: &Path) -> Value {
    let (reader, profile) = (workspace.join("reader.html"), tempfile::tempdir().unwrap());
    fs::write(&reader, READER).unwrap();
    let mut chromium = Command::new("chromium");
    chromium
        .args(FLAGS.split(' '))
        .arg(format!("--user-data-dir={}", profile.path().display()));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&reader.metadata().unwrap()) == 0 {
        // Chromium does not start as root otherwise.
        chromium.arg("--no-sandbox");
    }
    let output = chromium
        .arg(&reader)
        .output()
        .expect("`chromium` must be on PATH");
    let document = String::from_utf8(output.stdout).unwrap();
    let report = document
        .split_once("<pre>")
        .and_then(|(_, rest)| rest.split_once("</pre>"));
    let pages: Value = serde_json::from_str(report.expect("Chromium showed no page").0).unwrap();
    for page in pages.as_object().unwrap().values() {
        assert_eq!(page["foreign"], 0, "{page}");
        let links = page["links"].as_array().unwrap();
        assert!(
            links
                .iter()
                .all(|link| Path::new(link.as_str().unwrap()).is_file()),
            "{page}"
        );
    }
    pages
}

#[test]
fn every_run_has_a_page_and_only_a_verified_one_shows_a_gap() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let passed = finish(
        &mut client,
        "run_verified_workflow",
        json!({ "query": "LiH", "use_builtin": true, "npoints": 0 }),
    );
    let gap = format!("{:.3}", passed["band_gap_ev"].as_f64().unwrap());
    assert!(workspace.path(&passed["record_html"]).is_file());
    // GPAW has no data for actinium, so this run fails.
    let name = "<i>&amp;\"#1.vasp";
    fs::write(
        workspace.folder.path().join(name),
        "x\n5.3\n0 .5 .5\n.5 0 .5\n.5 .5 0\nAc\n1\nDirect\n0 0 0\n",
    )
    .unwrap();
    let failed = finish(
        &mut client,
        "run_verified_workflow",
        json!({ "query": name }),
    );
    let [passed_id, failed_id] = [&passed, &failed].map(|reply| reply["run_id"].as_str().unwrap());

    let pages = browse(workspace.folder.path());
    let list = pages["index"]["text"].as_str().unwrap();
    assert!(
        list.find(failed_id).unwrap() < list.find(passed_id).unwrap(),
        "{list}"
    );
    assert_contains(list, &format!("{gap} eV\tdirect"));
    assert_contains(list, name);
    assert_eq!(
        pages[passed_id]["plots"],
        json!([
            "Band structure",
            "Density of states",
            "The change from each setting to the next"
        ])
    );
    for part in [&gap, "convergence_gate", "Attempts", "bands.csv"] {
        assert_contains(&pages[passed_id]["text"], part);
    }
    let failure = pages[failed_id]["text"].as_str().unwrap();
    for part in [
        "error",
        "No result",
        name,
        failed["root_cause"]
            .as_str()
            .unwrap()
            .lines()
            .next()
            .unwrap(),
    ] {
        assert_contains(failure, part);
    }

    // A tolerance that no calculation meets turns the verdict to `fail`.
    let verdict = client
        .call(
            "verify_run",
            json!({ "run_id": passed_id, "gap_tol_ev": 1e-6 }),
        )
        .unwrap();
    assert_eq!(verdict["verdict"], "fail");
    let pages = browse(workspace.folder.path());
    assert_contains(&pages["index"]["text"], "rejected_by_verifier");
    assert_contains(&pages[passed_id]["text"], "band_gap_vs_mp");
    assert_eq!(
        pages[passed_id]["plots"],
        json!(["The change from each setting to the next"])
    );
    for hidden in [&gap, "bands.csv", "dos.csv"] {
        assert!(!pages.to_string().contains(hidden), "{hidden}: {pages}");
    }
}
