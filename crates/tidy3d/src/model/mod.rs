//! A simulation as types: a domain with structures, sources, monitors and boundaries.
//!
//! [`read`] builds these types from the checked tree, and nothing else looks at the JSON. Whatever
//! is not modelled has an explicit variant and never falls back to a default.

mod boundary;
mod crossings;
mod dispersion;
mod geometry;
mod grid_spec;
mod medium;
mod mode_spec;
mod monitor;
mod polygon;
pub(crate) mod read;
mod section;
mod sides;
mod source;
mod space;
mod surroundings;
mod waveform;
mod work_limit;

pub(crate) use boundary::{AxisBoundaries, Boundary, LayerKind, Layers};
pub(crate) use crossings::{Line, Solids};
pub(crate) use geometry::{Geometry, Solid};
pub(crate) use grid_spec::{AxisGrid, Grading, GridSpec, MeshOverride, OverrideKind, StepTarget};
pub(crate) use medium::{Isotropic, Material, Medium, MediumType, Permittivity};
pub(crate) use mode_spec::{ModeSpec, Polarization};
pub(crate) use monitor::{Monitor, MonitorKind, ObservationPoints, Projection, Sampling};
pub(crate) use section::Section;
pub(crate) use sides::{AXES, Axis, Direction, Face, Parity, Side, Sides};
pub(crate) use source::{Field, ModeSource, Source, SourceKind, Wave, WaveShape};
pub(crate) use space::{Bounds, Point, transverse_axes};
pub(crate) use waveform::{Band, Envelope, Pulse};
pub(crate) use work_limit::WorkLimit;

pub(crate) const LIGHT_UM_PER_S: f64 = simgate_sparams::SPEED_OF_LIGHT * 1e6;
/// A final decay above this warns, however loose the `shutoff`. Decay is a ratio of intensities, so
/// at this value 1 % of the amplitude is left.
pub(crate) const WARNING_DECAY: f64 = 1e-4;
/// A final decay above this fails. At this value 3 % of the amplitude is left.
pub(crate) const FAILING_DECAY: f64 = 1e-3;

/// The position of the background in [`Model::media`].
pub(crate) const BACKGROUND: usize = 0;

pub(crate) struct Model {
    /// The release of the official client that wrote the simulation.
    pub(crate) version: String,
    pub(crate) center: Point,
    pub(crate) size: Point,
    /// The domain without its absorbing layers.
    pub(crate) domain: Bounds,
    pub(crate) symmetry: [Option<Parity>; 3],
    pub(crate) boundaries: [AxisBoundaries; 3],
    /// Each distinct medium once: the background, those of the structures, then those that only
    /// shape the grid.
    pub(crate) media: Vec<Medium>,
    /// The structures in the order of the JSON. [`Self::painting_order`] applies their priorities.
    pub(crate) structures: Vec<Structure>,
    pub(crate) sources: Vec<Source>,
    pub(crate) monitors: Vec<Monitor>,
    /// The number of monitors without a box, such as point clouds. They are not in `monitors`.
    pub(crate) boxless_monitor_count: usize,
    /// The names of the monitors whose low frequencies are smoothed.
    pub(crate) smoothed_monitors: Vec<String>,
    pub(crate) grid_spec: GridSpec,
    pub(crate) time_stepping: TimeStepping,
    /// The position of the source by whose spectrum the results are divided.
    pub(crate) normalize_index: Option<usize>,
    /// False if `subpixel` staircases the interfaces between dielectrics.
    pub(crate) averages_dielectrics: bool,
    pub(crate) has_lumped_elements: bool,
    pub(crate) has_internal_absorbers: bool,
    /// The limit that all calls of [`Self::media_on`] share.
    plane_search_limit: WorkLimit,
}

pub(crate) struct Structure {
    /// The structure's position in `structures`.
    pub(crate) position: usize,
    pub(crate) name: Option<String>,
    pub(crate) geometry: Geometry,
    /// An index into [`Model::media`].
    pub(crate) medium: usize,
    /// A structure overwrites structures of lower priority, and earlier ones of equal priority.
    priority: i64,
}

pub(crate) struct TimeStepping {
    pub(crate) run_time: RunTime,
    /// The run ends early once the field's intensity has fallen to this fraction of its peak.
    pub(crate) shutoff: f64,
    pub(crate) courant: f64,
    pub(crate) relaxes_courant: bool,
    /// The fraction by which the subpixel method shortens the time step if there is a PEC.
    pub(crate) pec_reduction: f64,
    /// The fraction by which the time step is shortened if a lossy metal has a surface impedance.
    pub(crate) lossy_metal_reduction: f64,
}

#[derive(Clone, Copy)]
pub(crate) enum RunTime {
    Seconds(f64),
    /// A multiple of the pulse's length plus a multiple of the time to cross the domain.
    Estimated {
        source_factor: f64,
        quality_factor: f64,
    },
}

impl Model {
    pub(crate) fn background(&self) -> &Medium {
        &self.media[BACKGROUND]
    }

    pub(crate) fn medium_of(&self, structure: &Structure) -> &Medium {
        &self.media[structure.medium]
    }

    /// The media of the background and the structures, without those that only shape the grid.
    pub(crate) fn used_media(&self) -> &[Medium] {
        let used = self.structures.iter().map(|structure| structure.medium);
        &self.media[..=used.max().unwrap_or(BACKGROUND)]
    }

    pub(crate) fn boundary(&self, face: Face) -> Boundary {
        self.boundaries[face.axis].sides[face.side]
    }

    pub(crate) fn is_periodic(&self, axis: usize) -> bool {
        self.boundaries[axis].sides.all(Boundary::is_periodic)
    }

    pub(crate) fn is_symmetric(&self, axis: usize) -> bool {
        self.symmetry[axis].is_some()
    }

    pub(crate) fn symmetric_axes(&self) -> impl Iterator<Item = usize> {
        (0..3).filter(|&axis| self.is_symmetric(axis))
    }

    pub(crate) fn longest_side(&self) -> f64 {
        self.size.into_iter().fold(0.0, f64::max)
    }

    pub(crate) fn monitor_count(&self) -> usize {
        self.monitors.len() + self.boxless_monitor_count
    }

    /// The structures by rising priority: each overwrites those before it.
    pub(crate) fn painting_order(&self) -> Vec<&Structure> {
        let mut order: Vec<_> = self.structures.iter().collect();
        order.sort_by_key(|structure| structure.priority);
        order
    }

    /// The pulses of all sources. `None` if there is no source, or if a waveform is not modelled.
    pub(crate) fn pulses(&self) -> Option<Vec<Pulse>> {
        let pulses: Option<Vec<_>> = self.sources.iter().map(Source::pulse).collect();
        pulses.filter(|pulses| !pulses.is_empty())
    }

    /// The band from the lowest to the highest frequency that any source sends.
    pub(crate) fn source_band(&self) -> Option<Band> {
        self.pulses()?.iter().map(Pulse::band).reduce(Band::union)
    }
}

impl Structure {
    pub(crate) fn path(&self) -> String {
        format!("structures[{}]", self.position)
    }

    /// The structure's path and name, for messages.
    pub(crate) fn label(&self) -> String {
        match &self.name {
            Some(name) => format!("{} ({name:.40})", self.path()),
            None => self.path(),
        }
    }
}
