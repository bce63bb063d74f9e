//! Reviews how the guides run: through each port's plane, away from it, and to the sources.

use simgate_space::BoxIndex;

use super::Review;
use super::ports::GuidedPort;
use crate::model::{AXES, Bounds, Face, Line, SourceKind};
use crate::notes::{ReviewCheck, rounded};
use crate::ports::{Cut, Port, Role};

/// At a smaller angle, a silicon strip's mode loses under about 2 % of its power.
const MAX_TILT_DEGREES: f64 = 6.0;
/// A guide's course is measured over this many wavelengths on each side of the plane.
const BASELINE_IN_WAVELENGTHS: f64 = 0.2;
/// A guide counts as bent if it has this share of the curvature that `bend_radius` gives.
const BENT_SHARE: f64 = 0.3;
/// Evanescent light crosses no wider gap than this many wavelengths.
const MAX_GAP_IN_WAVELENGTHS: f64 = 2.0;
const MAX_SOLIDS: usize = 2000;

impl Review<'_> {
    /// Compares the guide's direction and curvature with those in `mode_spec`.
    pub(super) fn guide_direction(&mut self, port: &Port<'_>, cut: &Cut<'_>, centroid: [f64; 2]) {
        let step = BASELINE_IN_WAVELENGTHS * self.wavelength_um();
        for axis in 0..2 {
            let walls = |ahead: f64| {
                let trace =
                    cut.profile
                        .trace_ahead(axis, centroid[1 - axis], cut.window[axis], ahead);
                let core = trace.interfaces.partition_point(|&it| it < centroid[axis]);
                let walls = trace.interfaces.get(core.checked_sub(1)?..=core)?;
                Some(([walls[0], walls[1]], trace.medium_at(centroid[axis])))
            };
            // The core is found again from the mode's centre, so a steep guide needs a short step.
            let around = |step: f64| {
                let [behind, here, ahead] = [walls(-step)?, walls(0.0)?, walls(step)?];
                (behind.1 == here.1 && ahead.1 == here.1)
                    .then_some((step, [behind.0, here.0, ahead.0]))
            };
            let Some((step, [behind, here, ahead])) = around(step).or_else(|| around(step / 4.0))
            else {
                continue;
            };
            let name = AXES[cut.profile.axes[axis]];
            let [first, second] = [0, 1].map(|it| {
                ((ahead[it] - behind[it]) / (2.0 * step))
                    .atan()
                    .to_degrees()
            });
            if first * second > 0.0 && first.abs().min(second.abs()) > MAX_TILT_DEGREES {
                let detail = format!(
                    "the guide at {} runs {}° off the mode's direction, towards {name}, so the mode does not match it",
                    port.label,
                    rounded(first.midpoint(second))
                );
                let fix = "move the plane to where the guide runs along an axis, or set `angle_theta` and `angle_phi` in `mode_spec`";
                self.notes
                    .warn(ReviewCheck::GuideCrossesPlaneAtAngle, detail, fix);
            }
            let curvature = (0..2)
                .map(|it| ahead[it] + behind[it] - 2.0 * here[it])
                .sum::<f64>()
                / (2.0 * step * step);
            let bend = port
                .spec
                .and_then(|it| it.bend)
                .filter(|it| it.radial_axis(port.normal) == cut.profile.axes[axis]);
            if let Some(bend) = bend.filter(|it| curvature * it.radius_um > BENT_SHARE) {
                let detail = format!(
                    "`bend_radius` of {} bends the mode away from the guide's centre of curvature along {name}",
                    port.label
                );
                self.notes.warn(
                    ReviewCheck::BendRadiusReversed,
                    detail,
                    &format!("set it to {}", -bend.radius_um),
                );
            }
        }
    }

    pub(super) fn connections(&mut self, guided: &[GuidedPort<'_>]) {
        for port in guided {
            self.guide_end(port);
        }
        self.reached_monitors(guided);
    }

    /// Flags a guide that stops in the open on the side where its light should leave.
    fn guide_end(&mut self, guided: &GuidedPort<'_>) {
        let (model, port) = (self.model, guided.port);
        let axis = port.normal;
        let span = [model.domain.low[axis], model.domain.high[axis]];
        let line = Line::along(axis, guided.centroid);
        let trace = model
            .solids_in(&Bounds::around(span.map(|it| line.at(it))))
            .trace(&line, span);
        for face in Face::of_axis(axis) {
            let outwards = face.side.outwards().sign();
            let is_past = |at: f64, other: f64| (at - other) * outwards > 0.0;
            let mut ends = trace
                .interfaces
                .iter()
                .filter(|&&it| is_past(it, port.center[axis]));
            let (Some(&end), None) = (ends.next(), ends.next()) else {
                continue;
            };
            let is_exit = match port.role {
                Role::Source(source) => source
                    .heading()
                    .is_some_and(|(_, it)| it.side() != face.side),
                Role::Monitor(monitor) => {
                    monitor.records_mode_spectra()
                        && model
                            .sources
                            .iter()
                            .all(|it| !is_past(it.center[axis], port.center[axis]))
                }
            };
            let is_watched = model
                .monitors
                .iter()
                .any(|it| is_past(it.center[axis], end));
            let gap = (model.domain.position_of(face) - end).abs();
            let inside = port.bounds.union(port.bounds.slice(axis, end));
            if is_exit
                && !is_watched
                && gap >= self.wavelength_um() / 2.0
                && model.is_uniform_along(&inside, axis, &port.bounds)
                && model.is_open_beyond(&port.bounds.slice(axis, end), face)
                && model
                    .solids_in(&inside)
                    .medium_at(line.at(end.midpoint(model.domain.position_of(face))))
                    != trace.medium_at(port.center[axis])
            {
                let detail = format!(
                    "the guide of {} ends at {} = {} µm, {} µm before the boundary, and that end reflects",
                    port.label,
                    AXES[axis],
                    rounded(end),
                    rounded(gap)
                );
                let fix = "extend the guide through the boundary, unless you study that facet";
                self.notes
                    .warn(ReviewCheck::GuideEndsBehindPort, detail, fix);
            }
        }
    }

    /// Flags a monitor whose guide neither comes near a lit solid nor faces one.
    fn reached_monitors(&mut self, guided: &[GuidedPort<'_>]) {
        let model = self.model;
        let is_mirrored = |bounds: &Bounds| {
            model
                .symmetric_axes()
                .any(|it| bounds.low[it] > model.center[it])
        };
        if guided.is_empty()
            || !model
                .sources
                .iter()
                .all(|it| matches!(it.kind, SourceKind::Mode(_)) && !is_mirrored(&it.bounds))
        {
            return;
        }
        // A layer that fills the domain along two axes guides nothing to a place.
        let is_layer = |bounds: &Bounds| {
            let fills = |&axis: &usize| {
                bounds.low[axis] <= model.domain.low[axis]
                    && bounds.high[axis] >= model.domain.high[axis]
            };
            self.extended_axes().filter(fills).count() >= 2
        };
        let solids = model.solids_in(&model.domain).0;
        let bodies: Vec<Bounds> = solids
            .iter()
            .map(|(it, _)| it.bounds)
            .filter(|it| !is_layer(it))
            .collect();
        if bodies.len() > MAX_SOLIDS {
            return self.notes.unchecked(
                "structures",
                "whether light can reach each monitor, as there are too many solids",
            );
        }
        let index: BoxIndex<usize> = bodies.iter().copied().zip(0..).collect();
        let gap = MAX_GAP_IN_WAVELENGTHS * self.wavelength_um();
        let mut is_lit = vec![false; bodies.len()];
        let mut lit: Vec<Bounds> = model.sources.iter().map(|it| it.bounds).collect();
        let mut visited = 0;
        while let Some(&from) = lit.get(visited) {
            let near = Bounds {
                low: from.low.map(|it| it - gap),
                high: from.high.map(|it| it + gap),
            };
            for &body in index.intersecting(&near) {
                if !std::mem::replace(&mut is_lit[body], true) {
                    lit.push(bodies[body]);
                }
            }
            visited += 1;
        }
        for GuidedPort { port, .. } in guided {
            let axis = port.normal;
            let mut in_line = port.bounds;
            (in_line.low[axis], in_line.high[axis]) =
                (model.domain.low[axis], model.domain.high[axis]);
            let is_measuring = matches!(port.role, Role::Monitor(it) if it.records_mode_spectra());
            if is_measuring
                && index.intersecting(&port.bounds).next().is_some()
                && !lit.iter().any(|it| it.intersects(&in_line))
            {
                let detail = format!(
                    "no light is led to {}: its guide stays over {} µm from every solid that a source lights",
                    port.label,
                    rounded(gap)
                );
                self.notes.warn(
                    ReviewCheck::MonitorNotReached,
                    detail,
                    "move the monitor to the guide that carries the light, or join the guides",
                );
            }
        }
    }
}
