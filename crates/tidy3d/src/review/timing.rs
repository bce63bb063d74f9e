//! Reviews the length of the run and what the monitors record.

use std::f64::consts::PI;

use super::{PortSummary, Review};
use crate::grid::sizing;
use crate::model::{
    FAILING_DECAY, Geometry, LIGHT_UM_PER_S, Line, Monitor, MonitorKind, Sampling, Solid, Solids,
    WARNING_DECAY, transverse_axes,
};
use crate::notes::{ReviewCheck, rounded};

/// This many widths after its peak, a pulse is down to 3e-4 of its amplitude.
const TAIL_WIDTHS: f64 = 4.0;
/// A run of this many pulse lengths gives the light time to pass and leave.
const SUGGESTED_PULSE_LENGTHS: f64 = 3.0;
/// The official client also warns above these two sizes.
const MANY_STEPS: f64 = 1e6;
const MUCH_DATA_BYTES: f64 = 10e9;
/// Light does not travel far in a medium whose ratio k/n is this large or larger.
const OPAQUE_LOSS_RATIO: f64 = 0.1;
/// A ring that couples out half its power in each round trip needs 17 to decay by 1e-5.
const MIN_ROUND_TRIPS: f64 = 10.0;
const MAX_RINGS: usize = 64;

impl Review<'_> {
    pub(super) fn timing(&mut self, ports: &[PortSummary]) {
        let model = self.model;
        if model.monitor_count() == 0 {
            let detail = "there is no monitor, so the run is billed and records nothing";
            self.notes
                .fail(ReviewCheck::NoMonitors, detail.to_owned(), "add a monitor");
        }
        if self.pulses_fit() {
            let indices = model
                .used_media()
                .iter()
                .flat_map(|medium| sizing::indices(medium, self.frequency_hz));
            // An opaque medium cannot delay the light that reaches a monitor.
            let max_index = indices
                .filter(|index| index.im < OPAQUE_LOSS_RATIO * index.re)
                .map(|index| index.re)
                .chain(ports.iter().map(|port| port.n_group))
                .fold(1.0, f64::max);
            for monitor in &model.monitors {
                self.arrival(monitor, max_index);
            }
            if !ports.is_empty() {
                self.rings(max_index);
            }
        }
        self.monitor_sampling();
        self.shutoff();
        self.run_size();
    }

    fn shutoff(&mut self) {
        let shutoff = self.model.time_stepping.shutoff;
        let is_spectral = |it: &Monitor| !it.frequencies_hz().is_empty() && !it.records_medium();
        if shutoff > WARNING_DECAY && self.model.monitors.iter().any(is_spectral) {
            let detail = format!(
                "`shutoff` of {shutoff} ends the run while {} % of the field's amplitude is left, which puts ripples in every spectrum",
                rounded(100.0 * shutoff.sqrt())
            );
            self.notes.flag_as(
                shutoff > FAILING_DECAY,
                ReviewCheck::ShutoffTooLoose,
                detail,
                "keep it at 1e-5 or less",
            );
        }
    }

    /// Flags a run that ends within the first few round trips of a ring or a disc.
    fn rings(&mut self, index: f64) {
        let model = self.model;
        for structure in &model.structures {
            for part in structure.geometry.parts().into_iter().take(MAX_RINGS) {
                let Some(length_um) = self.loop_length_um(part) else {
                    continue;
                };
                let round_trip = index * length_um / LIGHT_UM_PER_S;
                if self.size.run_time_s < MIN_ROUND_TRIPS * round_trip {
                    let detail = format!(
                        "light takes {} s to go round {}, so the run of {} s ends long before its resonances have rung down",
                        rounded(round_trip),
                        structure.label(),
                        rounded(self.size.run_time_s)
                    );
                    let fix = "raise `run_time` to about 12 round trips divided by the share of the power that is coupled out in each";
                    return self
                        .notes
                        .warn(ReviewCheck::RunTimeShorterThanRingDown, detail, fix);
                }
            }
        }
    }

    /// The perimeter of a flat disc or ring of several wavelengths that lies within the domain.
    fn loop_length_um(&self, part: &Geometry) -> Option<f64> {
        let size = part.bounds.size();
        let thinnest = (0..3).min_by(|&a, &b| {
            size[a]
                .min(self.model.size[a])
                .total_cmp(&size[b].min(self.model.size[b]))
        })?;
        let axes = transverse_axes(thinnest);
        let is_large = |axis: usize| {
            self.is_bounded(&part.bounds, axis) && size[axis] > 2.0 * self.wavelength_um()
        };
        if matches!(part.solid, Solid::Box) || !axes.into_iter().all(is_large) {
            return None;
        }
        // A ring's own box is hollow, and has the ring at the middle of each of its sides.
        let alone = Solids(vec![(part, 1)]);
        let middle = [0, 1, 2].map(|axis| part.bounds.middle(axis));
        let is_crossed_twice = |axis: usize| {
            let span = [part.bounds.low[axis] - 1.0, part.bounds.high[axis] + 1.0];
            alone.trace(&Line::along(axis, middle), span).media == [0, 1, 0, 1, 0]
        };
        let is_loop =
            matches!(part.solid, Solid::Cylinder { .. }) || axes.into_iter().all(is_crossed_twice);
        let [first, second] = axes.map(|axis| size[axis]);
        is_loop.then_some(PI * first.min(second) + 2.0 * (first - second).abs())
    }

    /// Flags monitors that record outside the run or outside the sources' band.
    fn monitor_sampling(&mut self) {
        let band = self.model.source_band();
        for monitor in &self.model.monitors {
            if let Sampling::Times { start_s, .. } = monitor.sampling
                && start_s > self.size.run_time_s
            {
                let detail = format!("{} starts after the run has ended", monitor.path);
                self.notes.fail(
                    ReviewCheck::MonitorStartsLate,
                    detail,
                    "lower `start` or raise `run_time`",
                );
            }
            if let Some(start_s) = monitor
                .apodization_start_s
                .filter(|&it| it >= self.size.run_time_s)
            {
                let detail = format!(
                    "the apodization of {} cuts off everything before {} s, and the run ends at {} s",
                    monitor.label(),
                    rounded(start_s),
                    rounded(self.size.run_time_s)
                );
                self.notes.fail(
                    ReviewCheck::ApodizationAfterRun,
                    detail,
                    "lower its `start` (in s), or raise `run_time`",
                );
            }
            if let Some(band) = band.filter(|_| !monitor.records_medium())
                && let Some(hz) = monitor
                    .frequencies_hz()
                    .iter()
                    .find(|hz| !band.contains(**hz))
            {
                let detail = format!(
                    "{} asks for {} µm, but the sources cover {}, so it would hold normalized noise",
                    monitor.path,
                    rounded(LIGHT_UM_PER_S / hz),
                    band.in_micrometres()
                );
                self.notes.warn(
                    ReviewCheck::MonitorOutsideSourceBand,
                    detail,
                    "drop that frequency or widen `fwidth`",
                );
            }
        }
    }

    fn run_size(&mut self) {
        if self.size.steps > MANY_STEPS {
            let detail = format!("the run has {} time steps", rounded(self.size.steps));
            self.notes.warn(
                ReviewCheck::LongRun,
                detail,
                "check `run_time` (in s) and the smallest cell",
            );
        }
        if self.size.data_bytes > MUCH_DATA_BYTES {
            let detail = format!(
                "the monitors store {} GB",
                rounded(self.size.data_bytes / 1e9)
            );
            self.notes.warn(
                ReviewCheck::LargeData,
                detail,
                "record fewer points or frequencies",
            );
        }
    }

    /// Flags each pulse that the run cuts short. Returns true if there is none.
    fn pulses_fit(&mut self) -> bool {
        const CHECK: ReviewCheck = ReviewCheck::RunTimeShorterThanPulse;
        let run_time = self.size.run_time_s;
        let mut all_fit = true;
        for source in &self.model.sources {
            let Some((peak, width)) = source
                .pulse()
                .and_then(|pulse| Some((pulse.peak_s()?, pulse.width_s())))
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
                    rounded(SUGGESTED_PULSE_LENGTHS * end)
                );
                self.notes
                    .flag_as(run_time < peak + width, CHECK, detail, fix);
            }
        }
        all_fit
    }

    /// Flags a run that ends before the pulse reaches a monitor. Light needs at least the straight
    /// path in vacuum, and often that path in the medium of the highest index.
    fn arrival(&mut self, monitor: &Monitor, max_index: f64) {
        const CHECK: ReviewCheck = ReviewCheck::RunTimeShorterThanTransit;
        if monitor.records_medium() || matches!(monitor.kind, MonitorKind::ModeSolver(_)) {
            return;
        }
        let model = self.model;
        let regions = monitor.regions();
        let arrival = |index: f64, widths: f64| {
            let times = model.sources.iter().filter_map(|source| {
                let pulse = source.pulse()?;
                let distances = regions.iter().map(|region| source.bounds.distance(region));
                let flight = index * distances.reduce(f64::min)? / LIGHT_UM_PER_S;
                Some(pulse.peak_s()? + widths * pulse.width_s() + flight)
            });
            times.reduce(f64::min).unwrap_or(0.0)
        };
        let earliest = arrival(1.0, 0.0);
        let passed = arrival(max_index, TAIL_WIDTHS);
        if self.size.run_time_s >= passed {
            return;
        }
        let detail = format!(
            "the run ends at {} s, but the pulse reaches {} after {} s at the earliest, and at index {} it has passed only after {} s",
            rounded(self.size.run_time_s),
            monitor.path,
            rounded(earliest),
            rounded(max_index),
            rounded(passed)
        );
        let fix = "raise `run_time` to a few times the last figure, and more for a resonator";
        self.notes
            .flag_as(self.size.run_time_s < earliest, CHECK, detail, fix);
    }
}
