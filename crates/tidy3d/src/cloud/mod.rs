//! Tasks on the Tidy3D service: upload, estimate, start, status, abort and download.
//!
//! Only [`Cloud::start`] spends. It needs the gate's admission, and writes the ledger before it
//! sends the request. None of this has run against the real service: the requests are those of the
//! official client, and the replies are those that the official client accepts.

mod detail;
mod download;
mod estimate;
mod http;
mod list;
mod records;
mod service;
mod settings;
mod start;
mod status;
mod storage;
mod upload;

use std::time::Duration;

use anyhow::Result;
use simgate_gate::Ledger;
use simgate_jail::JailedPath;
use simgate_verifier::Finding;

pub use download::Download;
pub use estimate::Estimate;
pub use list::TaskList;
pub use start::Started;
pub use status::TaskStatus;
pub use upload::Uploaded;

use download::Transfers;
use records::{Records, TaskId};
use settings::Settings;

const MAX_NAME_BYTES: usize = 128;

/// One operator's tasks and spending.
pub struct Cloud {
    private: JailedPath,
    records: Records,
    ledger: Ledger,
    transfers: Transfers,
}

/// The caller of an operation that may have to wait.
pub struct Waiter<'a> {
    pub max_wait: Duration,
    /// Takes a fraction from 0 to 1 and a message.
    pub progress: &'a dyn Fn(f64, &str),
    pub has_left: &'a dyn Fn() -> bool,
}

impl Cloud {
    /// Touches no file and sends nothing. Servers with the same `private` folder share a budget.
    pub fn new(private: &JailedPath, budget_flexcredits: Option<f64>) -> Result<Self> {
        let folder = private.child("_cloud")?;
        Ok(Self {
            private: private.clone(),
            records: Records::new(folder.child("tasks")?),
            ledger: Ledger::new(&folder, budget_flexcredits)?,
            transfers: Transfers::default(),
        })
    }

    pub fn budget_flexcredits(&self) -> Option<f64> {
        self.ledger.budget()
    }

    /// The keys in the official client's configuration, so that they can be kept out of all output.
    pub fn secrets(&self) -> Vec<String> {
        Settings::keys()
    }

    /// The state of the settings, the key and the ledger. It sends nothing.
    pub fn doctor(&self) -> Vec<Finding> {
        let mut findings = match Settings::read() {
            Ok(settings) => vec![key_finding(&settings), endpoint_finding(&settings)],
            Err(error) => vec![Finding::fail("endpoint", format!("{error:#}"))],
        };
        findings.push(match self.ledger.statement() {
            Ok(statement) => {
                let budget = statement.budget.map_or("no budget".to_owned(), |budget| {
                    format!("a budget of {budget}")
                });
                let committed = statement.committed();
                let detail = format!("{committed} FlexCredits spent or reserved, with {budget}");
                Finding::pass("ledger", detail)
            }
            Err(error) => Finding::fail("ledger", format!("{error:#}")),
        });
        findings
    }
}

fn key_finding(settings: &Settings) -> Finding {
    match settings.key() {
        Ok(_) => Finding::pass("key", "one is set; it was not tried on the service"),
        Err(_) => Finding::info("key", "none is set, and only the cloud tools need one").with_fix(
            format!(
                "set `SIMCLOUD_APIKEY`, or run `tidy3d configure`, which writes `{}`",
                settings.file.display()
            ),
        ),
    }
}

fn endpoint_finding(settings: &Settings) -> Finding {
    let endpoint = &settings.api_endpoint;
    if endpoint.scheme() == "https" && settings.verify_certificates {
        return Finding::pass("endpoint", format!("the key goes only to `{endpoint}`"));
    }
    let detail = format!("the key goes to `{endpoint}` without verified TLS");
    Finding::warn("endpoint", detail)
        .with_fix("outside a network that you trust, use `https://` and leave `ssl_verify` on")
}

/// Whether a name means the same in an address, a host name and a file's name.
fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}
