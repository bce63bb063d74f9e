//! The planes of mode sources and monitors, and their cross-sections for the mode solver.

mod cut;
mod profile;

pub(crate) use cut::Cut;

use crate::model::{
    Bounds, LIGHT_UM_PER_S, ModeSource, ModeSpec, Model, Monitor, Point, Source, SourceKind,
};

/// A plane on which modes are solved.
pub(crate) struct Port<'a> {
    /// The place in the JSON and the name, for messages.
    pub(crate) label: String,
    /// The name, or else the place in the JSON.
    pub(crate) name: &'a str,
    pub(crate) path: &'a str,
    pub(crate) center: Point,
    pub(crate) bounds: Bounds,
    pub(crate) normal: usize,
    /// `None` for a plane that is not one of optical modes.
    pub(crate) spec: Option<ModeSpec>,
    /// The source's central frequency, or the monitor's middle one.
    pub(crate) frequency_hz: Option<f64>,
    pub(crate) role: Role<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    Source(&'a Source),
    Monitor(&'a Monitor),
}

impl Model {
    /// Every source and monitor that is a plane, the sources first.
    pub(crate) fn planes(&self) -> Vec<Port<'_>> {
        let sources = self.sources.iter().filter_map(Port::of_source);
        sources
            .chain(
                self.monitors
                    .iter()
                    .filter_map(|it| Port::of_monitor(it, self)),
            )
            .collect()
    }
}

impl<'a> Port<'a> {
    fn of_source(source: &'a Source) -> Option<Self> {
        Some(Self {
            label: source.path.clone(),
            name: source.name.as_deref().unwrap_or(&source.path),
            path: &source.path,
            center: source.center,
            bounds: source.bounds,
            normal: source.bounds.normal_axis()?,
            spec: match &source.kind {
                SourceKind::Mode(mode) => mode.spec,
                _ => None,
            },
            frequency_hz: source.pulse().map(|pulse| pulse.frequency_hz),
            role: Role::Source(source),
        })
    }

    fn of_monitor(monitor: &'a Monitor, model: &Model) -> Option<Self> {
        let frequencies = || monitor.frequencies_hz().iter().copied();
        let middle = frequencies()
            .fold(f64::MAX, f64::min)
            .midpoint(frequencies().fold(0.0, f64::max));
        let nearest = frequencies()
            .min_by(|left, right| (left - middle).abs().total_cmp(&(right - middle).abs()));
        let of_source = || Some(model.pulses()?.first()?.frequency_hz);
        Some(Self {
            label: monitor.label(),
            name: &monitor.name,
            path: &monitor.path,
            center: monitor.center,
            bounds: monitor.bounds,
            normal: monitor.bounds.normal_axis()?,
            spec: monitor.mode_spec(),
            frequency_hz: nearest.or_else(of_source),
            role: Role::Monitor(monitor),
        })
    }

    pub(crate) fn wavelength_um(&self) -> Option<f64> {
        self.frequency_hz.map(|hz| LIGHT_UM_PER_S / hz)
    }

    pub(crate) fn mode_source(&self) -> Option<&'a ModeSource> {
        match self.role {
            Role::Source(Source {
                kind: SourceKind::Mode(mode),
                ..
            }) => Some(mode),
            _ => None,
        }
    }
}
