//! Asks a structure database for JSON, with retries and within limits.

use std::fmt;
use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use backon::{BlockingRetryable, ExponentialBuilder};
use reqwest::blocking::{Client, Response};
use reqwest::header::{HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use simgate_variables::Variable;
use simgate_variables::matmcp::MP_API_KEY;

/// The time for all requests of one query, so that the tool answers before its client gives up.
const TIME_LIMIT: Duration = Duration::from_secs(40);
const MAX_RETRIES: usize = 3;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_REDIRECTS: usize = 5;
const MAX_REPLY_BYTES: u64 = 8 << 20;
const MAX_EXPLANATION_CHARACTERS: usize = 200;
/// The limit on entries that match one formula. Silica has about 300 in the Materials Project.
pub(super) const MAX_ENTRIES: usize = 2000;

/// One database, at the address that the operator chose.
pub(super) struct Database {
    name: String,
    base: Url,
    key: Option<SecretString>,
    client: Client,
    deadline: Instant,
}

/// A failure after which the request is retried.
#[derive(Debug)]
struct TransientFailure {
    cause: String,
    /// The delay that the `Retry-After` header asks for.
    retry_after: Option<Duration>,
}

impl TransientFailure {
    fn of_connection(error: &anyhow::Error) -> Self {
        Self {
            cause: error.root_cause().to_string(),
            retry_after: None,
        }
    }
}

impl fmt::Display for TransientFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for TransientFailure {}

/// The database does not accept the request as it is.
#[derive(Debug)]
pub(super) struct Refusal(String);

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

impl Database {
    /// `variable` is the setting that gave `address`.
    pub(super) fn new(
        name: &str,
        variable: Variable,
        address: &str,
        key: Option<SecretString>,
    ) -> Result<Self> {
        let base = Url::parse(&format!("{}/", address.trim().trim_end_matches('/')))
            .ok()
            .filter(|base| matches!(base.scheme(), "http" | "https"))
            .with_context(|| format!("`{variable}` must be an http or https address"))?;
        let host = base.host_str().unwrap_or_default();
        let mut headers = HeaderMap::new();
        if let Some(key) = &key {
            ensure!(
                base.scheme() == "https" || matches!(host, "localhost" | "127.0.0.1" | "[::1]"),
                "`{variable}` must use https, or the key would travel unencrypted"
            );
            let mut value = HeaderValue::from_str(key.expose_secret())
                .context("the API key is not plain text; copy it again")?;
            value.set_sensitive(true);
            headers.insert("x-api-key", value);
        }
        let origin = base.origin();
        // A redirect to another origin would send the API key there.
        let redirects = Policy::custom(move |attempt| {
            if attempt.url().origin() == origin && attempt.previous().len() < MAX_REDIRECTS {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let client = Client::builder()
            .user_agent(concat!("matmcp/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(redirects)
            .build()?;
        Ok(Self {
            name: format!("{name} at {host}"),
            base,
            key,
            client,
            deadline: Instant::now() + TIME_LIMIT,
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The address of `path` below the base, with `parameters` encoded.
    pub(super) fn address(&self, path: &str, parameters: &[(&str, &str)]) -> Result<Url> {
        let mut address = self.base.join(path)?;
        address.query_pairs_mut().extend_pairs(parameters);
        Ok(address)
    }

    /// Asks for a list of entries.
    pub(super) fn get(&self, address: &Url) -> Result<Value> {
        let reply = self.get_any(address)?;
        ensure!(
            reply["data"].is_array(),
            "{} did not answer with a list under `data`; check its address",
            self.name
        );
        Ok(reply)
    }

    /// Asks once for something that can be done without.
    pub(super) fn get_optional(&self, address: &Url) -> Option<Value> {
        self.try_once(address).ok()
    }

    fn get_any(&self, address: &Url) -> Result<Value> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_RETRY_DELAY)
            .with_max_times(MAX_RETRIES);
        let min_delay = |error: &anyhow::Error| {
            let failure = error.downcast_ref::<TransientFailure>()?;
            Some(failure.retry_after.unwrap_or(FIRST_RETRY_DELAY))
        };
        (|| self.try_once(address))
            .retry(backoff)
            .when(|error| min_delay(error).is_some_and(|delay| delay < self.time_left()))
            // The database may ask for a longer delay than the backoff's own.
            .notify(|error, delay| {
                std::thread::sleep(min_delay(error).unwrap_or_default().saturating_sub(delay));
            })
            .call()
            .map_err(|error| match error.downcast::<TransientFailure>() {
                Ok(failure) => anyhow!(
                    "{} is not available; try again later, or give a built-in crystal or a file: {failure}",
                    self.name
                ),
                Err(error) => error,
            })
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn try_once(&self, address: &Url) -> Result<Value> {
        let request = self.client.get(address.clone()).timeout(self.time_left());
        let response = request
            .send()
            .map_err(|error| TransientFailure::of_connection(&error.without_url().into()))?;
        let (status, retry_after) = (response.status(), retry_after(&response));
        let mut body = Vec::new();
        response
            .take(MAX_REPLY_BYTES + 1)
            .read_to_end(&mut body)
            .map_err(|error| TransientFailure::of_connection(&error.into()))?;
        ensure!(
            body.len() as u64 <= MAX_REPLY_BYTES,
            "{} sent more than the limit of {MAX_REPLY_BYTES} bytes",
            self.name
        );
        let reply = serde_json::from_str(&self.redact_key(&body)).unwrap_or(Value::Null);
        if status.is_success() {
            return Ok(reply);
        }
        let cause = format!("{status}{}", explanation(&reply));
        match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.key.is_some() => {
                bail!(
                    "{} refused the key; ask the operator to correct `{MP_API_KEY}`: {cause}",
                    self.name
                )
            }
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(TransientFailure { cause, retry_after }.into())
            }
            _ => Err(Refusal(format!(
                "{} refused the request; check the query and the database's address: {cause}",
                self.name
            ))
            .into()),
        }
    }

    /// Decodes a reply and masks the API key in it, because the reply's text may reach the caller.
    fn redact_key(&self, body: &[u8]) -> String {
        let text = simgate_text::decode(body);
        self.key.as_ref().map_or_else(
            || text.to_string(),
            |key| text.replace(key.expose_secret(), "[secret]"),
        )
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    response
        .headers()
        .get(RETRY_AFTER)?
        .to_str()
        .ok()?
        .parse()
        .ok()
        .map(Duration::from_secs)
}

/// The message in an error reply of the Materials Project or OPTIMADE, quoted and after a comma.
/// Empty if there is none.
fn explanation(reply: &Value) -> String {
    let pointers = ["/detail", "/detail/0/msg", "/message", "/errors/0/detail"];
    let message = pointers
        .into_iter()
        .find_map(|pointer| reply.pointer(pointer)?.as_str());
    message.map_or_else(String::new, |message| {
        format!(
            ", {:?}",
            message
                .chars()
                .take(MAX_EXPLANATION_CHARACTERS)
                .collect::<String>()
        )
    })
}
