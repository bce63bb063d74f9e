//! Tasks on the Tidy3D service: upload, estimate, start, status, abort and download.
//!
//! Only `start` and `group` spend. Each needs the policy's admission, and writes the ledger before it
//! sends a request. None of this has run against the real service: the requests are those of the
//! official client, and the replies are those that the official client accepts.

mod detail;
mod download;
mod estimate;
mod group;
mod http;
mod list;
mod payment;
mod records;
mod service;
mod settings;
mod start;
mod status;
mod storage;
mod upload;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use simgate_gate::{Ledger, parse_budget, parse_switch};
use simgate_jail::JailedPath;
use simgate_variables::tidy3d::{ALLOW_CLOUD_SUBMISSION, API_KEY, BUDGET_FLEXCREDITS};
use simgate_verifier::Finding;

pub use download::Download;
pub use estimate::Estimate;
pub(crate) use group::{Group, TaskState};
pub use list::TaskList;
pub use start::Started;
pub use status::TaskStatus;
pub use upload::Upload;

use records::{TaskId, TaskRecords};
use settings::Settings;

const MAX_NAME_BYTES: usize = 128;
/// The budget that holds where the operator set none and the client cannot ask the user.
const DEFAULT_BUDGET_FLEXCREDITS: f64 = 10.0;

/// One operator's tasks and spending.
#[derive(Clone)]
pub struct Cloud {
    private: JailedPath,
    records: TaskRecords,
    ledger: Ledger,
    /// The tasks whose price was asked for and had not come when the call ended.
    awaited_prices: Arc<Mutex<HashSet<TaskId>>>,
}

/// The caller of an operation that may have to wait.
pub struct Waiter<'a> {
    pub deadline: Instant,
    /// Reports progress as a fraction from 0 to 1 and a message.
    pub progress: &'a dyn Fn(f64, &str),
    /// Returns true once the caller has cancelled or disconnected.
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Cloud {
    /// Reads the budget from the environment, and touches no file. Servers with the same `private`
    /// folder share a budget.
    ///
    /// A budget that is not understood is an error, so that the server does not start.
    pub fn from_env(private: &JailedPath) -> Result<Self> {
        let budget = BUDGET_FLEXCREDITS.text().unwrap_or_default();
        let budget_flexcredits = parse_budget(BUDGET_FLEXCREDITS.name, &budget)?;
        let folder = private.child("_cloud")?;
        Ok(Self {
            private: private.clone(),
            records: TaskRecords::new(folder.child("tasks")?),
            ledger: Ledger::new(&folder, budget_flexcredits)?,
            awaited_prices: Arc::default(),
        })
    }

    /// The cloud as one caller may use it. Where nobody can be asked, the agent's own cap would be
    /// the only one, so a budget holds even if the operator set none.
    #[must_use]
    pub fn for_caller(&self, can_ask_user: bool) -> Self {
        let mut cloud = self.clone();
        if !can_ask_user {
            let advice = format!(
                "ask the operator to raise it by setting `{BUDGET_FLEXCREDITS}` in the server's environment; this is the default budget, which holds because this client cannot ask the user"
            );
            cloud.ledger = cloud.ledger.or_budget(DEFAULT_BUDGET_FLEXCREDITS, advice);
        }
        cloud
    }

    /// True if the operator lets an agent upload, start and abort.
    pub fn allows_submission() -> bool {
        let switch = ALLOW_CLOUD_SUBMISSION.text().unwrap_or_default();
        parse_switch(ALLOW_CLOUD_SUBMISSION.name, &switch).is_ok_and(|is_on| is_on)
    }

    /// The keys in the official client's configuration, so that they can be kept out of all output.
    pub fn secrets(&self) -> Vec<String> {
        Settings::keys()
    }

    /// Reports on the settings, the key, the ledger and the switch, without sending a request.
    pub fn doctor(&self) -> Vec<Finding> {
        let mut findings = match Settings::read() {
            Ok(settings) => vec![key_finding(&settings), endpoint_finding(&settings)],
            Err(error) => vec![Finding::fail("endpoint", format!("{error:#}"))],
        };
        findings.push(self.ledger_finding());
        findings.push(submission_finding());
        findings
    }

    fn ledger_finding(&self) -> Finding {
        const CHECK: &str = "ledger";
        let statement = match self.ledger.statement() {
            Ok(statement) => statement,
            Err(error) => return Finding::fail(CHECK, format!("{error:#}")),
        };
        let budget = match statement.budget {
            Some(budget) => format!("a budget of {budget}"),
            None => format!(
                "no budget, or {DEFAULT_BUDGET_FLEXCREDITS} for a client that cannot ask the user"
            ),
        };
        let committed = statement.committed();
        let detail = format!("{committed} FlexCredits spent or reserved, with {budget}");
        Finding::pass(CHECK, detail)
    }
}

fn submission_finding() -> Finding {
    const CHECK: &str = "submission";
    if Cloud::allows_submission() {
        Finding::info(CHECK, "on: an agent can upload, start and abort")
    } else {
        Finding::info(CHECK, "off: the server only validates and reads").with_fix(format!(
            "to run simulations, set `{ALLOW_CLOUD_SUBMISSION}=1`"
        ))
    }
}

fn key_finding(settings: &Settings) -> Finding {
    match settings.key() {
        Ok(_) => Finding::pass("key", "one is set; it was not tried on the service"),
        Err(_) => Finding::info("key", "none is set, and only the cloud tools need one").with_fix(
            format!(
                "set `{API_KEY}`, or run `tidy3d configure`, which writes `{}`",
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

/// True if a name needs no escaping in a URL, a host name or a file name.
fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}
