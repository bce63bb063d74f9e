//! A tool call with a progress bar.

use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use simgate_testkit::Client;

const STEPS: u64 = 1000;

/// Calls `tool`, drawing the server's progress notifications.
pub(crate) fn call(client: &mut Client, tool: &str, arguments: Value) -> Result<Value> {
    let style = ProgressStyle::with_template(
        "  {prefix} [{bar:24}] {percent:>3}% {elapsed:>4} {wide_msg}",
    )?;
    let bar = ProgressBar::new(STEPS)
        .with_style(style.progress_chars("=> "))
        .with_prefix(tool.to_owned());
    bar.enable_steady_tick(Duration::from_millis(250));
    let result = client.call_with_progress(tool, arguments, |fraction, message| {
        bar.set_position((fraction * STEPS as f64) as u64);
        bar.set_message(message.to_owned());
    });
    bar.finish_and_clear();
    result.with_context(|| format!("`{tool}` failed"))
}
