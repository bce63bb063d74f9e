//! Streams a result into an artifact.

use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};
use reqwest::blocking::Response;
use schemars::JsonSchema;
use serde::Serialize;

use super::detail::Stage;
use super::service::{Service, TASK_TYPE};
use super::{Cloud, TaskId};
use crate::artifacts::{self, Normalized};

/// The names of a result in storage, in the order in which the official client tries them.
const RESULT_FILES: [&str; 2] = [
    "output/simulation_data.hdf5.gz",
    "output/simulation_data.hdf5",
];

/// A judged result, or its download's progress.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Download {
    task_id: String,
    /// `done`, or `running`: repeat the call to keep waiting.
    status: &'static str,
    downloaded_bytes: u64,
    total_bytes: Option<u64>,
    #[serde(flatten)]
    pub(crate) result: Option<Normalized>,
    #[serde(skip_serializing_if = "Option::is_none")]
    billing_warning: Option<String>,
}

impl Download {
    /// The answer before anything has arrived. Fails if the id is not usable.
    pub fn running(task_id: &str) -> Result<Self> {
        Ok(Self {
            task_id: TaskId::new(task_id)?.to_string(),
            status: "running",
            downloaded_bytes: 0,
            total_bytes: None,
            result: None,
            billing_warning: None,
        })
    }

    pub fn task_id(&self) -> &str {
        &self.task_id
    }

    /// The share of the file that has arrived, which stays near 0 if its size is unknown.
    pub fn fraction_done(&self) -> f64 {
        self.downloaded_bytes as f64 / self.total_bytes.unwrap_or(u64::MAX).max(1) as f64
    }
}

impl Cloud {
    /// Downloads the result of any FDTD task of the account that has succeeded or diverged.
    /// `report` is told of the progress.
    pub fn download(&self, mut download: Download, report: impl Fn(&Download)) -> Result<Download> {
        let task = &TaskId::new(&download.task_id)?;
        let service = Service::new()?;
        let detail = service.detail(task)?;
        download.billing_warning = self.reconcile(&service, task, &detail);
        if let Some(task_type) = detail.task_type.filter(|task_type| task_type != TASK_TYPE) {
            bail!(
                "only {TASK_TYPE} results are downloaded, and `{task}` is {task_type:?}; save it with the official client and call `normalize_local_result`"
            );
        }
        ensure!(
            detail.stage.has_result(),
            "`{task}` is {:?}, so it has no result; call `get_simulation_status`",
            detail.status
        );
        let response = open_result(&service, task)?;
        download.total_bytes = response.content_length();
        report(&download);
        let stream = CountingReader {
            response,
            download: &mut download,
            report,
        };
        let diverged = detail.stage == Stage::Diverged;
        let result = artifacts::from_download(&self.private, task.as_str(), diverged, stream)
            .context("no artifact was made, and downloading again costs nothing")?;
        Ok(Download {
            status: "done",
            result: Some(result),
            ..download
        })
    }
}

fn open_result(service: &Service, task: &TaskId) -> Result<Response> {
    for name in RESULT_FILES {
        if let Some(response) = service.file(task, name)?.get()? {
            return Ok(response);
        }
    }
    bail!(
        "Tidy3D's storage has no result for `{task}`, or denies access to it; try again in a minute, then look at the task on Tidy3D's web site"
    )
}

/// A response that counts the bytes read from it.
struct CountingReader<'a, F> {
    response: Response,
    download: &'a mut Download,
    report: F,
}

impl<F: Fn(&Download)> Read for CountingReader<'_, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The library's own error may name the address, which holds the storage's credentials.
        let count = self.response.read(buffer).map_err(|_| {
            let bytes = self.download.downloaded_bytes;
            io::Error::other(format!("the download broke off after {bytes} bytes"))
        })?;
        self.download.downloaded_bytes += count as u64;
        (self.report)(self.download);
        Ok(count)
    }
}
