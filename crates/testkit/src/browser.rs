//! Opens the pages of stored runs in Chromium, and reads what they show.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::files::copy_folder;

/// A page that opens the index, follows the link of each run, and prints what each page shows.
const READER_PAGE: &str = r#"<meta charset="utf-8"><iframe width="1200"></iframe><pre></pre><script>
const frame = document.querySelector("iframe");
const visit = (address) => new Promise((done) => {
  frame.onload = () => {
    const page = frame.contentDocument;
    done({
      text: page.body.innerText,
      addresses: [...page.links].map((link) => link.href),
      links: [...page.links].map((link) => decodeURIComponent(link.pathname)),
      plots: [...page.images].filter((image) => image.naturalWidth > 0).map((image) => image.alt),
      forbidden: page.querySelectorAll("script, i, [src^=http], [href^=http]").length,
    });
  };
  frame.src = address;
});
(async () => {
  const pages = { index: await visit("runs/index.html") };
  for (const link of pages.index.addresses) pages[link.split("/").pop().replace(".html", "")] = await visit(link);
  document.querySelector("pre").textContent = JSON.stringify(pages).replace(/[<>&\u00a0]/g, (character) =>
    "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"));
})();
</script>"#;
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync";

/// Chromium with no window and no network, which keeps its files in the new folder `profile`.
pub fn chromium(profile: &Path) -> Command {
    let mut command = Command::new("chromium");
    command
        .args(FLAGS.split(' '))
        .arg("--host-resolver-rules=MAP * ~NOTFOUND")
        .arg(format!("--user-data-dir={}", profile.display()))
        .current_dir(profile);
    #[cfg(unix)]
    if profile
        .metadata()
        .is_ok_and(|it| std::os::unix::fs::MetadataExt::uid(&it) == 0)
    {
        // Chromium does not start as root otherwise.
        command.arg("--no-sandbox");
    }
    command
}

/// The `text` and `plots` of each page in a copy of the folder `runs`, by run id or `index`.
///
/// A dead link is an error. So are a script, a remote resource and an `<i>` element, which tests
/// put into names to find markup that was not escaped.
pub fn browse(runs: &Path) -> Result<Value> {
    let folder = tempfile::tempdir()?;
    let reader = folder.path().join("reader.html");
    fs::write(&reader, READER_PAGE)?;
    copy_folder(runs, &folder.path().join("runs"))?;
    let output = chromium(folder.path())
        .args([
            "--allow-file-access-from-files",
            "--virtual-time-budget=60000",
            "--dump-dom",
        ])
        .arg(&reader)
        .output()
        .context("Chromium is missing; `cargo xtask test` installs it")?;
    let document = String::from_utf8(output.stdout)?;
    let report = document
        .split_once("<pre>")
        .and_then(|(_, rest)| rest.split_once("</pre>"));
    let pages: Value = serde_json::from_str(report.context("Chromium showed no page")?.0)?;
    for page in pages
        .as_object()
        .into_iter()
        .flat_map(|pages| pages.values())
    {
        let mut links = page["links"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        ensure!(
            page["forbidden"] == 0,
            "this page has a forbidden element: {page}"
        );
        ensure!(
            links.all(|link| Path::new(link).is_file()),
            "this page has a dead link: {page}"
        );
    }
    Ok(pages)
}
