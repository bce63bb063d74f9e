//! The requests of Tidy3D's API, as the official client 2.12.1 makes them.
//!
//! This is the only module that sends the key.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{HeaderMap, HeaderValue};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use simgate_gate::Reservation;
use simgate_variables::tidy3d::API_KEY;

use super::TaskId;
use super::detail::TaskDetail;
use super::http::{self, Failure};
use super::settings::Settings;
use super::storage::StoredFile;
use crate::format::CLIENT_VERSION;

pub(super) const TASK_TYPE: &str = "FDTD";
/// The account's folder for tasks, which is also the official client's default.
const ACCOUNT_FOLDER: &str = "default";
const MAX_QUOTED_CHARACTERS: usize = 500;
const MAX_WARNINGS: usize = 5;
/// A request gets this long even if its caller will not wait.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Service {
    settings: Settings,
    client: Client,
    headers: HeaderMap,
    deadline: Option<Instant>,
    /// What the service has warned of in its replies so far.
    warnings: RefCell<Vec<String>>,
}

/// Why a submission was not acknowledged.
pub(super) struct Unacknowledged {
    /// True if the task certainly did not start.
    pub(super) had_no_effect: bool,
    pub(super) cause: String,
    pub(super) advice: String,
}

/// How far a running task is. A field is `None` if the service does not report it.
#[derive(Default)]
pub(super) struct Progress {
    pub(super) percent_done: Option<f64>,
    pub(super) field_decay: Option<f64>,
}

impl Service {
    /// Reads the settings and sends nothing.
    pub(super) fn new() -> Result<Self> {
        let settings = Settings::read()?;
        let mut key = HeaderValue::from_str(settings.key()?.expose_secret())?;
        key.set_sensitive(true);
        let mut headers = HeaderMap::new();
        headers.insert("simcloud-api-key", key);
        // The service may choose its behaviour by these two headers.
        headers.insert("tidy3d-python-version", CLIENT_VERSION.try_into()?);
        headers.insert("source", "Python".try_into()?);
        Ok(Self {
            client: http::client(&settings, &settings.api_endpoint)?,
            settings,
            headers,
            deadline: None,
            warnings: RefCell::default(),
        })
    }

    /// Gives up requests at `deadline`, or with `None` only at the time-out of the settings.
    pub(super) fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.deadline = deadline;
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        self.warnings.borrow().clone()
    }

    pub(super) fn endpoint(&self) -> &str {
        self.settings.api_endpoint.as_str()
    }

    /// Makes an empty draft.
    pub(super) fn create_task(&self, name: &str) -> Result<TaskId> {
        let mut folder = self.get(&format!("tidy3d/project?projectName={ACCOUNT_FOLDER}"))?;
        if folder.is_null() {
            folder =
                self.post_once("tidy3d/projects", &json!({ "projectName": ACCOUNT_FOLDER }))?;
        }
        let folder = folder["projectId"]
            .as_str()
            .filter(|id| super::is_plain_name(id))
            .context("the Tidy3D service named no usable folder; try again later")?;
        let body = json!({
            "taskName": name,
            "taskType": TASK_TYPE,
            "callbackUrl": null,
            "simulationType": "tidy3d",
            "parentTasks": null,
            "fileType": "Gz",
        });
        let task = self.post_once(&format!("tidy3d/projects/{folder}/tasks"), &body)?;
        task["taskId"]
            .as_str()
            .and_then(|id| TaskId::new(id).ok())
            .context("the Tidy3D service named no usable task; try again later")
    }

    pub(super) fn file(&self, task: &TaskId, name: &str) -> Result<StoredFile<'_>> {
        let grant = self.get(&format!("tidy3d/py/tasks/{task}/file?filename={name}"))?;
        StoredFile::new(&self.settings, &grant)
    }

    pub(super) fn detail(&self, task: &TaskId) -> Result<TaskDetail> {
        let reply = self.get(&format!("tidy3d/tasks/{task}/detail"))?;
        ensure!(
            reply.is_object(),
            "the Tidy3D service does not know `{task}`; check the id with `list_tasks`"
        );
        Ok(TaskDetail::read(&reply, |text| self.quote(text)))
    }

    /// A failed request gives an empty progress, since the status is useful without it.
    pub(super) fn progress(&self, task: &TaskId) -> Progress {
        let reply = self.get(&format!("tidy3d/tasks/{task}/progress"));
        let reply = reply.unwrap_or_default();
        Progress {
            percent_done: reply["perc_done"].as_f64(),
            field_decay: reply["field_decay"].as_f64(),
        }
    }

    /// Asks the service to check and price a draft, which is free.
    pub(super) fn request_estimate(&self, task: &TaskId) -> Result<()> {
        let body = json!({ "solverVersion": null, "protocolVersion": CLIENT_VERSION });
        let request = self.request(Method::POST, &format!("tidy3d/tasks/{task}/metadata"));
        self.explain_failure(http::send_repeatable(request.json(&body)))
            .map(|response| self.heed_warning(response))
    }

    /// Starts a task. This is the only request that spends, so it is never retried.
    pub(super) fn submit(&self, reservation: &Reservation) -> Result<(), Unacknowledged> {
        let payment = &self.settings.payment;
        let body = json!({
            "solverVersion": null,
            "workerGroup": null,
            "protocolVersion": CLIENT_VERSION,
            "enableCaching": self.settings.enable_caching,
            "payType": payment.pay_type,
            "priority": payment.priority,
            "vgpuAllocation": payment.vgpu_allocation,
            "ignoreMemoryLimit": payment.ignore_memory_limit,
        });
        let path = format!("tidy3d/tasks/{}/submit", reservation.id());
        http::send_once(self.request(Method::POST, &path).json(&body))
            .map(|response| self.heed_warning(response))
            .map_err(|failure| Unacknowledged {
                had_no_effect: failure.had_no_effect(),
                cause: self.cause(&failure),
                advice: advice(&failure),
            })
    }

    pub(super) fn abort(&self, task: &TaskId) -> Result<()> {
        let body = json!({ "taskType": TASK_TYPE, "taskId": task.as_str() });
        let request = self.request(Method::PUT, "tidy3d/tasks/abort");
        self.explain_failure(http::send_repeatable(request.json(&body)))
            .map(|response| self.heed_warning(response))
    }

    /// Why the service rejected a simulation, if it says.
    pub(super) fn rejection(&self, task: &TaskId) -> Option<String> {
        self.stored_message(task, "output/tidy3d_validation.json", "validation_error")
    }

    /// Why a run failed, if the service says.
    pub(super) fn run_error(&self, task: &TaskId) -> Option<String> {
        self.stored_message(task, "output/tidy3d_error.json", "msg")
    }

    /// The text in one `member` of a JSON `file` in the task's storage.
    fn stored_message(&self, task: &TaskId, file: &str, member: &str) -> Option<String> {
        let stored = self.file(task, file).ok()?;
        let response = stored.get().ok().flatten()?;
        let body = http::read_limited_body(response).ok()?;
        let report: Value = serde_json::from_slice(&body).ok()?;
        Some(self.quote(report[member].as_str()?))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let time_left = self.deadline.map_or(Duration::MAX, |deadline| {
            deadline
                .saturating_duration_since(Instant::now())
                .max(SHORTEST_TIMEOUT)
        });
        self.client
            .request(method, format!("{}{path}", self.endpoint()))
            .timeout(time_left.min(self.settings.timeout))
            .headers(self.headers.clone())
    }

    fn get(&self, path: &str) -> Result<Value> {
        self.payload(self.explain_failure(http::send_repeatable(self.request(Method::GET, path)))?)
    }

    fn post_once(&self, path: &str, body: &Value) -> Result<Value> {
        self.payload(
            self.explain_failure(http::send_once(self.request(Method::POST, path).json(body)))?,
        )
    }

    /// The `data` member of a reply if it has one, or else the whole reply.
    fn payload(&self, response: Response) -> Result<Value> {
        let body = http::read_limited_body(response)?;
        if body.is_empty() {
            return Ok(Value::Null);
        }
        let mut reply: Value = serde_json::from_slice(&body).ok().context(
            "the Tidy3D service's reply is not JSON of at most 1 MiB; check the setting `api_endpoint`, and whether the network wants a login",
        )?;
        if let Some(text) = reply["warning"].as_str().filter(|text| !text.is_empty()) {
            let warning = format!("the Tidy3D service warns: {:?}", self.quote(text));
            let mut warnings = self.warnings.borrow_mut();
            if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        let data = reply.get_mut("data").map(Value::take);
        Ok(data.unwrap_or(reply))
    }

    /// Keeps the warning of a reply whose status alone shows the success.
    fn heed_warning(&self, response: Response) {
        let _ = self.payload(response);
    }

    fn explain_failure(&self, outcome: Result<Response, Failure>) -> Result<Response> {
        outcome.map_err(|failure| anyhow!("{}; {}", self.cause(&failure), advice(&failure)))
    }

    fn cause(&self, failure: &Failure) -> String {
        let mut cause = format!("the Tidy3D service {failure}");
        if let Failure::Status { body, .. } = failure
            && let Ok(reply) = serde_json::from_slice::<Value>(body)
            && let Some(message) = ["error", "message", "msg", "detail"]
                .into_iter()
                .find_map(|member| reply[member].as_str())
        {
            cause += &format!(" ({:?})", self.quote(message));
        }
        cause
    }

    /// Redacts the key from the service's text, then truncates the text. In the other order a part
    /// of the key could remain.
    fn quote(&self, text: &str) -> String {
        let key = self.settings.key().map(ExposeSecret::expose_secret);
        let text = key.map_or(text.to_owned(), |key| text.replace(key, "[secret]"));
        text.chars().take(MAX_QUOTED_CHARACTERS).collect()
    }
}

fn advice(failure: &Failure) -> String {
    let Failure::Status {
        status,
        retry_after,
        ..
    } = failure
    else {
        return "check the network and the setting `api_endpoint`, then try again".to_owned();
    };
    match (status.as_u16(), retry_after) {
        (300..=399, _) => "redirects are not followed, so that the key reaches no other host; the operator should check the setting `api_endpoint`",
        (401 | 403, _) => return format!("the operator should check the key in `{API_KEY}` or renew it with `tidy3d configure`"),
        (404, _) => "check the task's id with `list_tasks`, and the setting `api_endpoint`",
        (_, Some(pause)) => return format!("wait {} s, then try again", pause.as_secs()),
        (429, _) => "there were too many requests; wait a minute, then try again",
        (500.., _) => "the fault is the service's; try again later",
        _ => "tell the user, who can check the task and the account on Tidy3D's web site",
    }
    .to_owned()
}
