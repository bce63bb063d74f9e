//! A simulation as the checks see it: a domain with structures, sources, monitors and boundaries.

mod budget;
mod geometry;
mod index;
mod medium;
mod monitor;
mod polygon;
mod section;
mod shapes;
mod source;
mod space;

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;

pub(crate) use budget::Budget;
pub(crate) use geometry::{Geometry, Solid};
pub(crate) use index::BoxIndex;
pub(crate) use medium::Medium;
pub(crate) use monitor::Monitor;
pub(crate) use section::Section;
pub(crate) use source::{Pulse, Source};
pub(crate) use space::{AXES, Bounds, Point, across};

use super::format::{Node, Path};
use super::notes::Notes;
use crate::hdf5::Container;

pub(crate) const LIGHT_UM_PER_S: f64 = 2.997_924_58e14;
/// Meshing compares every structure with every other.
const MAX_STRUCTURES: usize = 20_000;

pub(crate) struct Model {
    pub(crate) node: Node,
    /// Without the absorbing layers.
    pub(crate) domain: Bounds,
    /// For each axis: 0, 1 (even) or -1 (odd).
    pub(crate) symmetry: [f64; 3],
    /// Each distinct medium once. The first is the background.
    pub(crate) media: Vec<Medium>,
    /// Later ones overwrite earlier ones.
    pub(crate) structures: Vec<Structure>,
    /// Structures that only shape the grid.
    pub(crate) overrides: Vec<Structure>,
    pub(crate) sources: Vec<Source>,
    pub(crate) monitors: Vec<Monitor>,
    /// Shared by all searches for the media on a plane.
    probing: Budget,
}

pub(crate) struct Structure {
    /// Its place in its list.
    pub(crate) position: usize,
    pub(crate) geometry: Geometry,
    /// An index into [`Model::media`].
    pub(crate) medium: usize,
}

/// One of the six sides of the domain.
#[derive(Clone, Copy)]
pub(crate) struct Edge<'a> {
    pub(crate) kind: &'a str,
    pub(crate) node: &'a Node,
}

impl Edge<'_> {
    pub(crate) fn has_layers(&self) -> bool {
        ["PML", "StablePML", "Absorber"].contains(&self.kind)
    }

    pub(crate) fn layers(&self) -> usize {
        if self.has_layers() {
            self.node["num_layers"].whole()
        } else {
            0
        }
    }

    pub(crate) fn is_periodic(&self) -> bool {
        ["Periodic", "BlochBoundary"].contains(&self.kind)
    }
}

struct Reader<'a> {
    notes: &'a mut Notes,
    arrays: Option<&'a Container>,
    media: Vec<Medium>,
    known_media: HashMap<String, usize>,
}

impl Model {
    /// `None` after an error has been noted.
    pub(crate) fn build(node: Node, arrays: Option<&Container>, notes: &mut Notes) -> Option<Self> {
        let lists = [
            &node["structures"],
            &node["grid_spec"]["override_structures"],
        ];
        if lists.iter().map(|list| list.items().len()).sum::<usize>() > MAX_STRUCTURES {
            let fix = "join those of one medium in a `GeometryGroup`";
            notes.error(
                "structures",
                format!("has over {MAX_STRUCTURES} entries; {fix}"),
            );
            return None;
        }
        let mut reader = Reader {
            notes,
            arrays,
            media: Vec::new(),
            known_media: HashMap::new(),
        };
        reader.medium(&node["medium"], &Path::Root.field("medium"))?;
        let structures = reader.structures(lists[0], &Path::Root.field("structures"));
        let grid_spec = Path::Root.field("grid_spec");
        let overrides = reader.structures(lists[1], &grid_spec.field("override_structures"));
        let sources = node["sources"].items().iter().enumerate();
        let monitors = node["monitors"].items().iter().enumerate();
        Some(Self {
            domain: Bounds::of(&node),
            symmetry: node["symmetry"].array(),
            probing: Budget::default(),
            media: reader.media,
            structures: structures?,
            overrides: overrides?,
            sources: sources
                .map(|(index, node)| Source::new(index, node))
                .collect(),
            monitors: monitors
                .filter_map(|(index, node)| Monitor::new(index, node))
                .collect(),
            node,
        })
    }

    pub(crate) fn center(&self) -> Point {
        self.node["center"].array()
    }

    pub(crate) fn size(&self) -> Point {
        self.node["size"].array()
    }

    /// The lower and the upper side as the solver takes them, which is not always as written.
    pub(crate) fn edges(&self, axis: usize) -> [Edge<'_>; 2] {
        let boundary = &self.node["boundary_spec"][AXES[axis]];
        let edges = [&boundary["minus"], &boundary["plus"]].map(|node| Edge {
            kind: node.kind(),
            node,
        });
        let absorbs = |edge: &Edge<'_>| edge.has_layers() || edge.kind.contains("ABC");
        match edges.map(|edge| edge.kind) {
            _ if self.size()[axis] == 0.0 && edges.iter().any(absorbs) => {
                [Edge {
                    kind: "Periodic",
                    node: &Node::Null,
                }; 2]
            }
            ["Periodic", "Periodic"] => edges,
            ["Periodic", _] => [edges[1]; 2],
            [_, "Periodic"] => [edges[0]; 2],
            _ => edges,
        }
    }

    pub(crate) fn is_periodic(&self, axis: usize) -> bool {
        self.edges(axis).iter().all(Edge::is_periodic)
    }

    /// The media of the background and the structures, without those that only shape the grid.
    pub(crate) fn used_media(&self) -> &[Medium] {
        let last = self
            .structures
            .iter()
            .map(|structure| structure.medium)
            .max();
        &self.media[..=last.unwrap_or(0)]
    }

    /// The structures in the order in which the solver lays them down.
    pub(crate) fn painting_order(&self) -> Vec<&Structure> {
        let conductors_win = self.node["structure_priority_mode"].text() == "conductor";
        let mut order: Vec<_> = self.structures.iter().collect();
        order.sort_by_cached_key(|structure| {
            let medium = &self.media[structure.medium];
            match self.node["structures"][structure.position]["priority"].optional() {
                Some(priority) => priority as i64,
                None if conductors_win && medium.is_pec() => 100,
                None if conductors_win && medium.node.kind() == "LossyMetalMedium" => 90,
                None => 0,
            }
        });
        order
    }

    /// A structure's place and name, for messages.
    pub(crate) fn label(&self, structure: &Structure) -> String {
        let position = structure.position;
        match self.node["structures"][position]["name"].text() {
            "" => format!("structures[{position}]"),
            name => format!("structures[{position}] ({name:.40})"),
        }
    }

    /// The pulses of all sources, unless there is none or one is not modelled.
    pub(crate) fn pulses(&self) -> Option<Vec<Pulse>> {
        let pulses = self.sources.iter().map(|source| source.pulse);
        pulses
            .collect::<Option<Vec<_>>>()
            .filter(|pulses| !pulses.is_empty())
    }

    /// From the lowest to the highest frequency that a source sends.
    pub(crate) fn band(&self) -> Option<[f64; 2]> {
        let bands = self.pulses()?.into_iter().map(|pulse| pulse.band());
        bands.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    /// In s. `None` if a `RunTimeSpec` has no pulse whose end is known.
    pub(crate) fn run_time(&self) -> Option<f64> {
        let spec = &self.node["run_time"];
        if let Some(seconds) = spec.optional() {
            return Some(seconds);
        }
        let pulses = self.pulses()?;
        let end = pulses.iter().filter_map(Pulse::end).reduce(f64::max)?;
        let mean_index = |pulse: &Pulse| {
            let media = self
                .structures
                .iter()
                .map(|structure| structure.medium)
                .chain([0]);
            let sum: f64 = media
                .map(|medium| self.media[medium].index(pulse.frequency))
                .sum();
            sum / (self.structures.len() + 1) as f64
        };
        let index = pulses.iter().map(mean_index).fold(1.0, f64::max);
        let crossing = index * self.size().into_iter().fold(0.0, f64::max) / LIGHT_UM_PER_S;
        Some(spec["source_factor"].number() * end + spec["quality_factor"].number() * crossing)
    }
}

impl Reader<'_> {
    fn structures(&mut self, list: &Node, path: &Path<'_>) -> Option<Vec<Structure>> {
        let structure = |(position, node): (usize, &Node)| {
            let path = path.item(position);
            let geometry = self.geometry(&node["geometry"], &path.field("geometry"))?;
            let medium = match &node["medium"] {
                Node::Null => 0,
                medium => self.medium(medium, &path.field("medium"))?,
            };
            Some(Structure {
                position,
                geometry,
                medium,
            })
        };
        let all: Vec<_> = list.items().iter().enumerate().map(structure).collect();
        all.into_iter().collect()
    }

    fn medium(&mut self, node: &Node, path: &Path<'_>) -> Option<usize> {
        if node.kind() == "MultiPhysicsMedium" && !node["optical"].is_null() {
            return self.medium(&node["optical"], &path.field("optical"));
        }
        let other_physics = ["Multi", "Fluid", "Solid", "Charge", "Semiconductor"];
        if other_physics
            .iter()
            .any(|start| node.kind().starts_with(start))
        {
            self.notes.error(
                path,
                "has no optical properties; give a medium such as `Medium`",
            );
            return None;
        }
        // Equal JSON says nothing about the arrays beside it.
        let is_custom = node.kind().starts_with("Custom");
        let key = if is_custom {
            path.pointer()
        } else {
            format!("{node:?}")
        };
        if let Some(&known) = self.known_media.get(&key) {
            return Some(known);
        }
        let mut medium = Medium {
            node: node.clone(),
            peak_permittivity: None,
        };
        if is_custom && node["permittivity"].text().ends_with("DataArray") {
            let path = path.field("permittivity");
            let values = self.values(&path)?;
            if values.iter().any(|value| value.re < 1.0 || value.im != 0.0) {
                self.notes
                    .error(path, "must hold real values of at least 1");
            }
            medium.peak_permittivity = values.iter().map(|value| value.re).reduce(f64::max);
        }
        if !medium.is_modelled() {
            let what = "the permittivity; the grid and the review take it as 1, so the true cell count may be higher";
            self.notes.unchecked(path, what);
        }
        self.known_media.insert(key, self.media.len());
        self.media.push(medium);
        Some(self.media.len() - 1)
    }

    fn values(&mut self, path: &Path<'_>) -> Option<Vec<Complex64>> {
        let read = || -> Result<_> {
            let array = self.arrays.context("has no data")?.array(&path.pointer())?;
            let mut values = vec![Complex64::ZERO; array.shape.iter().product()];
            array.read(0, &mut values)?;
            ensure!(
                values.iter().all(|value| value.is_finite()),
                "holds NaN or infinity"
            );
            Ok(values)
        };
        read()
            .map_err(|error| self.notes.error(path, format!("{error:#}")))
            .ok()
    }
}
