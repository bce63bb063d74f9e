//! Reviews plane waves against their unit cell, and TFSF boxes against what they should hold.

use super::Review;
use super::structures::samples;
use crate::model::{
    AXES, Bounds, Geometry, Monitor, MonitorKind, Source, Wave, WaveShape, transverse_axes,
};
use crate::notes::{ReviewCheck, rounded};

/// A plane may fall short of the cell by this share, for rounding.
const FULL: f64 = 0.999;
const MAX_SOLIDS: usize = 64;

impl Review<'_> {
    pub(super) fn waves(&mut self) {
        for source in &self.model.sources {
            match source.wave() {
                Some(wave) if wave.shape == WaveShape::Plane => self.unit_cell(source, wave),
                Some(wave) if wave.shape == WaveShape::TotalField => self.total_field(source, wave),
                _ => {}
            }
        }
    }

    fn unit_cell(&mut self, source: &Source, wave: &Wave) {
        let model = self.model;
        let shortfall = |bounds: &Bounds| {
            let size = bounds.intersection(&model.domain)?.size();
            let mut periodic = transverse_axes(wave.axis)
                .into_iter()
                .filter(|&axis| model.is_periodic(axis));
            let axis = periodic.find(|&axis| size[axis] < FULL * model.size[axis])?;
            Some(format!(
                "covers {} of the cell's {} µm along {}",
                rounded(size[axis]),
                rounded(model.size[axis]),
                AXES[axis]
            ))
        };
        let fix = "make its `size` \"Infinity\" along the periodic axes";
        if let Some(shortfall) = shortfall(&source.bounds) {
            let detail = format!(
                "{} {shortfall}, so it is an array of apertures, not a plane wave",
                source.path
            );
            self.notes
                .fail(ReviewCheck::PlaneWaveSmallerThanCell, detail, fix);
        }
        let is_across = |it: &&Monitor| {
            matches!(it.kind, MonitorKind::Flux(_)) && it.bounds.normal_axis() == Some(wave.axis)
        };
        let fluxes = || model.monitors.iter().filter(is_across);
        // Beside a monitor of the whole cell, a smaller one is taken to be meant.
        if fluxes().all(|it| shortfall(&it.bounds).is_some())
            && let Some((monitor, shortfall)) =
                fluxes().find_map(|it| Some((it, shortfall(&it.bounds)?)))
        {
            let detail = format!(
                "{} {shortfall}, so its flux is not the cell's transmission or reflection",
                monitor.label()
            );
            self.notes
                .warn(ReviewCheck::MonitorSmallerThanCell, detail, fix);
        }
    }

    fn total_field(&mut self, source: &Source, wave: &Wave) {
        let (model, region) = (self.model, &source.bounds);
        let is_particle = |bounds: &Bounds| {
            self.extended_axes()
                .filter(|&it| it != wave.axis)
                .any(|it| self.is_bounded(bounds, it))
        };
        let parts = model
            .structures
            .iter()
            .flat_map(|it| it.geometry.parts().into_iter().map(move |part| (it, part)));
        let particles: Vec<_> = parts
            .filter(|(_, part)| is_particle(&part.bounds))
            .take(MAX_SOLIDS)
            .collect();
        let fix = "enlarge the TFSF box until it holds every scatterer with a few cells to spare";
        let is_inside = |point: [f64; 3]| {
            self.extended_axes()
                .all(|it| (region.low[it]..=region.high[it]).contains(&point[it]))
        };
        let is_cut = |(_, part): &&(_, &Geometry)| {
            let points = samples(part, &model.domain);
            points.iter().any(|&it| is_inside(it)) && !points.iter().all(|&it| is_inside(it))
        };
        if let Some((structure, _)) = particles.iter().find(is_cut) {
            let detail = format!(
                "{} reaches through the TFSF box of {}, and the part outside is not lit",
                structure.label(),
                source.path
            );
            self.notes.fail(ReviewCheck::TfsfCutsStructure, detail, fix);
        } else if !particles.is_empty()
            && particles.len() < MAX_SOLIDS
            && !particles.iter().any(|(_, it)| it.bounds.intersects(region))
        {
            let detail = format!(
                "{} lies outside the TFSF box of {}, which holds no scatterer",
                particles[0].0.label(),
                source.path
            );
            self.notes
                .fail(ReviewCheck::TfsfMissesStructure, detail, fix);
        }
        let boxes = model
            .monitors
            .iter()
            .filter(|it| it.surfaces().is_some() && it.bounds.flat_axes().is_empty());
        for monitor in boxes.filter(|it| it.bounds.intersects(region)) {
            let encloses = |outer: &Bounds, inner: &Bounds| {
                let mut axes = self
                    .extended_axes()
                    .filter(|&it| self.is_bounded(region, it));
                axes.all(|it| outer.low[it] < inner.low[it] && inner.high[it] < outer.high[it])
            };
            if !encloses(&monitor.bounds, region) && !encloses(region, &monitor.bounds) {
                let detail = format!(
                    "the box of {} touches or crosses the TFSF box of {}, so it mixes total and scattered fields",
                    monitor.label(),
                    source.path
                );
                let fix = "put it wholly outside for scattering, or wholly inside for absorption";
                self.notes.fail(ReviewCheck::TfsfCutsMonitor, detail, fix);
            }
        }
    }
}
