//! Whether the run is long enough, and whether anything useful is recorded.

use super::Review;
use crate::simulation::model::{LIGHT_UM_PER_S, Monitor};
use crate::simulation::notes::rounded;

/// This many widths after its peak, a pulse is down to 3e-4 of its amplitude.
const TAIL_WIDTHS: f64 = 4.0;
/// A suggested run time over the pulse's length, which leaves the light time to pass and leave.
const SPARE_FACTOR: f64 = 3.0;
/// The sizes from which the official client also warns.
const MANY_STEPS: f64 = 1e6;
const MUCH_DATA_BYTES: f64 = 10e9;

impl Review<'_> {
    pub(super) fn timing(&mut self) {
        let model = self.model;
        if model.node["monitors"].items().is_empty() {
            let detail = "there is no monitor, so the run is billed and records nothing";
            self.notes
                .fail("no_monitors", detail.to_owned(), "add a monitor");
        }
        if self.pulses_fit() {
            let indices = model
                .used_media()
                .iter()
                .flat_map(|medium| medium.indices(self.frequency));
            let densest = indices
                .filter(|n| n.im < 0.1 * n.re)
                .map(|n| n.re)
                .fold(1.0, f64::max);

            model
                .monitors
                .iter()
                .for_each(|monitor| self.arrival(monitor, densest));
        }
        let band = model.band();
        for monitor in &model.monitors {
            if monitor.node["start"].number() > self.size.run_time {
                let detail = format!("{} starts after the run has ended", monitor.path);
                self.notes.fail(
                    "monitor_starts_late",
                    detail,
                    "lower `start` or raise `run_time`",
                );
            }
            if let Some([low, high]) = band.filter(|_| !monitor.records_medium())
                && let Some(hz) = monitor
                    .frequencies
                    .iter()
                    .find(|hz| !(low..=high).contains(hz))
            {
                let [hz, low, high] = [*hz, low, high].map(rounded);
                let detail = format!(
                    "{} asks for {hz} Hz, but the sources cover {low} to {high} Hz, so it would hold normalized noise",
                    monitor.path
                );
                self.notes.warn(
                    "monitor_outside_source_band",
                    detail,
                    "drop that frequency or widen `fwidth`",
                );
            }
        }
        if self.size.steps > MANY_STEPS {
            let detail = format!("the run has {} time steps", rounded(self.size.steps));
            self.notes.warn(
                "long_run",
                detail,
                "check `run_time` (in s) and the smallest cell",
            );
        }
        if self.size.data_bytes > MUCH_DATA_BYTES {
            let detail = format!(
                "the monitors store {} GB",
                rounded(self.size.data_bytes / 1e9)
            );
            self.notes
                .warn("large_data", detail, "record fewer points or frequencies");
        }
    }

    fn pulses_fit(&mut self) -> bool {
        const CHECK: &str = "run_time_shorter_than_pulse";
        let run_time = self.size.run_time;
        let mut all_fit = true;
        for source in &self.model.sources {
            let Some((peak, width)) = source
                .pulse
                .and_then(|pulse| Some((pulse.peak?, pulse.width)))
            else {
                self.notes.unchecked(
                    &source.path,
                    "whether the run is long enough for its signal",
                );
                continue;
            };
            let end = peak + TAIL_WIDTHS * width;
            if run_time < end {
                all_fit = false;
                let detail = format!(
                    "the run ends at {} s, but the pulse of {} peaks at {} s and lasts until {} s",
                    rounded(run_time),
                    source.path,
                    rounded(peak),
                    rounded(end)
                );
                let fix = &format!(
                    "raise `run_time` to {} s or more, and far more for a resonator; `shutoff` ends a run early once the fields have decayed",
                    rounded(SPARE_FACTOR * end)
                );
                if run_time < peak + width {
                    self.notes.fail(CHECK, detail, fix);
                } else {
                    self.notes.warn(CHECK, detail, fix);
                }
            }
        }
        all_fit
    }

    /// Light takes at least the straight way in vacuum, and often that way in the densest medium.
    fn arrival(&mut self, monitor: &Monitor, densest: f64) {
        const CHECK: &str = "run_time_shorter_than_transit";
        if monitor.records_medium() || monitor.kind() == "ModeSolverMonitor" {
            return;
        }
        let model = self.model;
        let regions = monitor.regions();
        let arrival = |index: f64, widths: f64| {
            let times = model.sources.iter().filter_map(|source| {
                let pulse = source.pulse?;
                let distances = regions.iter().map(|region| source.bounds.distance(region));
                let flight = index * distances.reduce(f64::min)? / LIGHT_UM_PER_S;
                Some(pulse.peak? + widths * pulse.width + flight)
            });
            times.reduce(f64::min).unwrap_or(0.0)
        };
        let (earliest, passed) = (arrival(1.0, 0.0), arrival(densest, TAIL_WIDTHS));
        if self.size.run_time >= passed {
            return;
        }
        let detail = format!(
            "the run ends at {} s, but the pulse reaches {} after {} s at the earliest, and at index {} it has passed only after {} s",
            rounded(self.size.run_time),
            monitor.path,
            rounded(earliest),
            rounded(densest),
            rounded(passed)
        );
        let fix = "raise `run_time` to a few times the last figure, and more for a resonator";
        if self.size.run_time < earliest {
            self.notes.fail(CHECK, detail, fix);
        } else {
            self.notes.warn(CHECK, detail, fix);
        }
    }
}
