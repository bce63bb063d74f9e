//! The command line as the caller of a tool.

use std::cell::OnceCell;
use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::call::{Answer, Caller};

const BAR_STEPS: u64 = 1000;
const BAR_TEMPLATE: &str = "{prefix} [{bar:24}] {percent:>3}% {elapsed:>4} {wide_msg}";
const BAR_REDRAW_INTERVAL: Duration = Duration::from_millis(250);

/// Prints a line of a subcommand's output. A closed pipe, as after `| head`, is not an error.
pub fn print(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Shows a progress bar on standard error, once the tool first reports progress.
pub(crate) struct Terminal {
    tool: String,
    bar: OnceCell<ProgressBar>,
}

impl Terminal {
    pub(crate) fn new(tool: &str) -> Self {
        Self {
            tool: tool.to_owned(),
            bar: OnceCell::new(),
        }
    }

    fn new_bar(&self) -> ProgressBar {
        let style = ProgressStyle::with_template(BAR_TEMPLATE)
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(BAR_STEPS)
            .with_style(style.progress_chars("=> "))
            .with_prefix(self.tool.clone());
        bar.enable_steady_tick(BAR_REDRAW_INTERVAL);
        bar.with_finish(ProgressFinish::AndClear)
    }
}

impl Caller for Terminal {
    fn progress(&self, fraction: f64, message: &str) {
        let bar = self.bar.get_or_init(|| self.new_bar());
        // Without a terminal the bar is hidden, so each new message is printed on a line.
        if bar.is_hidden() && bar.message() != message {
            let _ = writeln!(
                std::io::stderr(),
                "{}: {:3.0}% {message}",
                self.tool,
                100.0 * fraction
            );
        }
        bar.set_position((fraction * BAR_STEPS as f64) as u64);
        bar.set_message(message.to_owned());
    }

    fn has_cancelled(&self) -> bool {
        false
    }

    fn waiting_since(&self) -> Option<Instant> {
        None
    }

    fn end_turn(&self) {}

    /// An agent can type the command too, so nobody is known to be there.
    fn can_ask(&self) -> bool {
        false
    }

    fn ask(&self, _question: &str) -> Answer {
        Answer::CannotAsk
    }
}
