//! Reviews where the light goes: from each source, through the monitors, and out of the domain.

use super::Review;
use crate::model::{
    AXES, Bounds, Direction, Face, Monitor, MonitorKind, Side, Source, SourceKind, WaveShape,
};
use crate::notes::{ReviewCheck, rounded};

/// Each pair of a source and a monitor is compared, so the first few sources stand for all.
const MAX_SOURCES: usize = 20;

impl Review<'_> {
    pub(super) fn paths(&mut self) {
        let model = self.model;
        for source in model.sources.iter().take(MAX_SOURCES) {
            if let Some((axis, direction)) = source.heading()
                && source
                    .wave()
                    .is_none_or(|wave| wave.shape != WaveShape::TotalField)
            {
                self.monitors_on_plane(source, axis);
                self.way_ahead(source, axis, direction);
            }
            if matches!(source.kind, SourceKind::Current(_)) {
                self.point_in_metal(&source.path, &source.bounds);
            }
        }
        for monitor in model.monitors.iter().filter(|it| !it.records_medium()) {
            self.point_in_metal(&monitor.label(), &monitor.bounds);
            self.facing(monitor);
        }
        self.way_out();
    }

    /// In a source's own plane, the grid holds half of the wave.
    fn monitors_on_plane(&mut self, source: &Source, axis: usize) {
        let step = self.grid.step_at(source.center, axis);
        for monitor in self.model.monitors.iter().filter(|it| it.measures_power()) {
            let distance = (monitor.center[axis] - source.center[axis]).abs();
            let overlaps = source
                .bounds
                .slice(axis, monitor.center[axis])
                .contains(monitor.center);
            if monitor.bounds.normal_axis() == Some(axis) && overlaps && distance < step {
                let detail = format!(
                    "{} is {} µm from the plane of {}, within the cell in which the wave starts, so it reads neither the incident nor the reflected power",
                    monitor.label(),
                    rounded(distance),
                    source.path
                );
                let fix = format!(
                    "move it at least {} µm from the source",
                    rounded(2.0 * step)
                );
                self.notes.fail(ReviewCheck::MonitorOnSource, detail, &fix);
            }
        }
    }

    fn way_ahead(&mut self, source: &Source, axis: usize, direction: Direction) {
        let model = self.model;
        if model.is_periodic(axis) && model.size[axis] > 0.0 {
            let detail = format!(
                "{} sends its wave along {}, whose boundaries are periodic, so it comes round again for ever",
                source.path, AXES[axis]
            );
            return self.notes.warn(
                ReviewCheck::PeriodicAlongSource,
                detail,
                "use a `PML` on that axis",
            );
        }
        let [ahead, behind] =
            [direction.side(), direction.side().opposite()].map(|side| Face { axis, side });
        let reaches = |monitor: &Monitor, face: Face| {
            (monitor.bounds.position_of(face) - source.center[axis]) * face.side.outwards().sign()
                >= 0.0
        };
        let measuring = || model.monitors.iter().filter(|it| it.measures_power());
        if model.is_symmetric(axis) || measuring().any(|it| reaches(it, ahead)) {
            return;
        }
        let has_device_behind =
            || !model.is_uniform_along(&model.beyond(&source.bounds, behind), axis, &source.bounds);
        let is_watched = model.monitors.iter().any(|it| reaches(it, ahead));
        if (measuring().next().is_some() || !is_watched || has_device_behind())
            && model.monitor_count() > 0
            && model.is_open_beyond(&source.bounds, ahead)
        {
            let detail = format!(
                "{} sends its light straight into the {ahead} boundary, away from the device and the monitors",
                source.path
            );
            self.notes.fail(
                ReviewCheck::SourcePointsAway,
                detail,
                "reverse its `direction`",
            );
        }
    }

    fn point_in_metal(&mut self, label: &str, bounds: &Bounds) {
        /// A point this close to a metal's surface, in cells, may be meant to lie on it.
        const DEPTH_IN_CELLS: f64 = 1.0;
        let model = self.model;
        let is_metal = |medium: usize| model.media[medium].is_metal(self.frequency_hz);
        if bounds.size() != [0.0; 3] || !(0..model.used_media().len()).any(is_metal) {
            return;
        }
        let around = Bounds::centered(
            bounds.low,
            [0, 1, 2].map(|axis| {
                (2.0 * DEPTH_IN_CELLS * self.grid.step_at(bounds.low, axis)).min(model.size[axis])
            }),
        );
        let solids = model.solids_in(&around);
        if around
            .corners()
            .chain([bounds.low])
            .all(|point| is_metal(solids.medium_at(point)))
        {
            let detail = format!(
                "{label} lies inside {}, a metal, where the field vanishes",
                model.media[solids.medium_at(bounds.low)].label()
            );
            self.notes
                .warn(ReviewCheck::InsideMetal, detail, "move it out of the metal");
        }
    }

    /// A diffraction or projection plane keeps only the light that travels along its `normal_dir`.
    fn facing(&mut self, monitor: &Monitor) {
        let model = self.model;
        let normal = match &monitor.kind {
            MonitorKind::Diffraction(normal) => *normal,
            MonitorKind::Projection(projection) => projection.surfaces.normal,
            _ => return,
        };
        let Some(axis) = monitor.bounds.normal_axis() else {
            return;
        };
        let behind = Face {
            axis,
            side: normal.side().opposite(),
        };
        let is_ahead = |source: &Source| {
            (source.bounds.position_of(behind) - monitor.center[axis]) * normal.sign() > 0.0
        };
        if model.sources.iter().all(is_ahead) && model.is_open_beyond(&monitor.bounds, behind) {
            let detail = format!(
                "all light crosses {} towards {behind}, against its `normal_dir`",
                monitor.label()
            );
            let sign = if behind.side == Side::Lower { "-" } else { "+" };
            self.notes.warn(
                ReviewCheck::MonitorFacesAway,
                detail,
                &format!("set `normal_dir` to \"{sign}\""),
            );
        }
    }

    /// In a closed, lossless box the fields never decay, so every spectrum is that of a cut signal.
    fn way_out(&mut self) {
        let model = self.model;
        let absorbs = Face::all().any(|face| model.boundary(face).absorbs())
            || model.has_internal_absorbers
            || model.has_lumped_elements;
        let is_lossless = || {
            model
                .used_media()
                .iter()
                .all(|it| it.is_lossless_constant() || it.is_pec())
        };
        let needs_decay = |monitor: &&Monitor| {
            monitor.measures_power() && !monitor.records_in_time() && !monitor.is_apodized
        };
        if !absorbs
            && is_lossless()
            && let Some(monitor) = model.monitors.iter().find(needs_decay)
        {
            let detail = format!(
                "no boundary and no medium absorbs, so the fields never decay, and the spectrum of {} is that of a cut signal",
                monitor.label()
            );
            self.notes.warn(
                ReviewCheck::NoAbsorber,
                detail,
                "use a `PML` where the light should leave",
            );
        }
    }
}
