//! Finds the positions at which a profile changes abruptly: faces, corners and tangents.
//!
//! Lines across an axis are compared. Between two lines whose interfaces differ by more than a
//! straight wall explains, a third is drawn, until the change is smooth or has been pinned down.

use anyhow::{Result, ensure};

use crate::waveguide::{Profile, Span, Trace, across};

/// Lines at the window's sides are drawn this far inside it, off any face that lies there.
pub(crate) const INSET_UM: f64 = 1e-9;
/// An abrupt change is pinned down to this.
const PRECISION_UM: f64 = 1e-12;
/// An interface that departs less than this from a straight line is smooth.
const STRAIGHTNESS_UM: f64 = 2e-5;
/// Edges that are closer than this count as one.
const MERGE_UM: f64 = 5e-5;
/// An interface has a corner where it turns by more than this within this distance.
const KINK_RAD: f64 = 0.3;
const KINK_WIDTH_UM: f64 = 2e-4;
const EVEN_LINES: usize = 8;
const MAX_TRACES: usize = 200_000;

/// The edges along each axis within `window`, in ascending order.
pub fn edges(profile: &dyn Profile, window: [Span; 2]) -> Result<[Vec<f64>; 2]> {
    let mut scan = Scan {
        profile,
        window,
        trace_count: 0,
        found: [Vec::new(), Vec::new()],
        kinks: [Vec::new(), Vec::new()],
    };
    for axis in 0..2 {
        let positions = scan.starting_positions(axis);
        let lines: Vec<Line> = positions
            .into_iter()
            .map(|at| scan.line(axis, at))
            .collect();
        let mut drawn = Vec::from_iter(lines.first().cloned());
        for [lower, upper] in lines.array_windows() {
            scan.between(axis, lower, upper, &mut drawn)?;
        }
        for lines in drawn.array_windows() {
            scan.note_kinks(axis, lines);
        }
    }
    // A kink's position is only an estimate, so it yields to an edge that was found beside it.
    for (found, kinks) in scan.found.iter_mut().zip(scan.kinks) {
        for kink in kinks {
            if found.iter().all(|edge| (edge - kink).abs() > KINK_WIDTH_UM) {
                found.push(kink);
            }
        }
    }
    Ok(scan.found.map(merged))
}

struct Scan<'a> {
    profile: &'a dyn Profile,
    window: [Span; 2],
    trace_count: usize,
    found: [Vec<f64>; 2],
    kinks: [Vec<f64>; 2],
}

/// A line across an axis.
#[derive(Clone)]
struct Line {
    position: f64,
    trace: Trace,
}

impl Scan<'_> {
    fn line(&mut self, axis: usize, position: f64) -> Line {
        self.trace_count += 1;
        let along = across(axis);
        let trace = self.profile.trace(along, position, self.window[along]);
        Line { position, trace }
    }

    /// Even positions, those of the bodies, and the middle of every run on lines along the axis.
    fn starting_positions(&mut self, axis: usize) -> Vec<f64> {
        let mut positions = self.seeds(axis);
        for position in self.seeds(across(axis)) {
            let line = self.line(across(axis), position);
            let runs = line.trace.runs(self.window[axis]);
            positions.extend(runs.map(|([start, end], _)| start.midpoint(end)));
        }
        positions.sort_by(f64::total_cmp);
        positions.dedup_by(|later, earlier| *later - *earlier < INSET_UM);
        positions
    }

    fn seeds(&self, axis: usize) -> Vec<f64> {
        let [low, high] = self.window[axis];
        if low == high {
            return vec![low];
        }
        let (low, high) = (low + INSET_UM, high - INSET_UM);
        let mut seeds = self.profile.body_positions(axis);
        seeds.retain(|at| (low..=high).contains(at));
        seeds.extend((0..=EVEN_LINES).map(|it| low + (high - low) * it as f64 / EVEN_LINES as f64));
        seeds.sort_by(f64::total_cmp);
        seeds.dedup();
        seeds
    }

    /// Adds to `drawn` the lines after `lower`, between which every interface is straight.
    fn between(
        &mut self,
        axis: usize,
        lower: &Line,
        upper: &Line,
        drawn: &mut Vec<Line>,
    ) -> Result<()> {
        ensure!(
            self.trace_count < MAX_TRACES,
            "the cross-section has too many bodies; use a smaller plane"
        );
        let position = lower.position.midpoint(upper.position);
        let precision = PRECISION_UM * position.abs().max(1.0);
        if upper.position - lower.position <= precision {
            self.note_change(axis, position, &lower.trace, &upper.trace);
        } else {
            let middle = self.line(axis, position);
            if !is_straight(&lower.trace, &middle.trace, &upper.trace) {
                self.between(axis, lower, &middle, drawn)?;
                return self.between(axis, &middle, upper, drawn);
            }
        }
        drawn.push(upper.clone());
        Ok(())
    }

    /// Notes each corner between the middle two lines, at which an interface turns but goes on.
    fn note_kinks(&mut self, axis: usize, lines: &[Line; 4]) {
        let [a, b, c, d] = lines.each_ref().map(|it| it.position);
        let is_measurable = (b - a).min(d - c) > INSET_UM;
        if !is_measurable
            || lines
                .iter()
                .any(|it| it.trace.media != lines[0].trace.media)
        {
            return;
        }
        for interface in 0..lines[0].trace.interfaces.len() {
            let [at_a, at_b, at_c, at_d] =
                lines.each_ref().map(|it| it.trace.interfaces[interface]);
            let (before, after) = ((at_b - at_a) / (b - a), (at_d - at_c) / (d - c));
            let position = b + (at_c - at_b - after * (c - b)) / (before - after);
            let is_pinned = (position - b).abs().min((position - c).abs()) < KINK_WIDTH_UM;
            if (before.atan() - after.atan()).abs() > KINK_RAD && is_pinned {
                self.kinks[axis].push(position);
                self.kinks[across(axis)].push(at_b + before * (position - b));
            }
        }
    }

    /// Notes the edge at `position`, and the corners at which interfaces begin or end on it.
    fn note_change(&mut self, axis: usize, position: f64, below: &Trace, above: &Trace) {
        if below.is_like(above, STRAIGHTNESS_UM) {
            return;
        }
        self.found[axis].push(position);
        for (own, other) in [(below, above), (above, below)] {
            let continues = |at: f64| other.interfaces.iter().any(|it| (it - at).abs() < INSET_UM);
            let corners = own.interfaces.iter().filter(|&&at| !continues(at));
            self.found[across(axis)].extend(corners);
        }
    }
}

fn is_straight(lower: &Trace, middle: &Trace, upper: &Trace) -> bool {
    let ends = lower.interfaces.iter().zip(&upper.interfaces);
    lower.media == middle.media
        && middle.media == upper.media
        && (ends.zip(&middle.interfaces))
            .all(|((low, high), at)| (low.midpoint(*high) - at).abs() <= STRAIGHTNESS_UM)
}

/// Replaces each group of close positions by its middle.
fn merged(mut positions: Vec<f64>) -> Vec<f64> {
    positions.sort_by(f64::total_cmp);
    let groups = positions.chunk_by(|earlier, later| later - earlier < MERGE_UM);
    groups
        .map(|group| group[0].midpoint(group[group.len() - 1]))
        .collect()
}
