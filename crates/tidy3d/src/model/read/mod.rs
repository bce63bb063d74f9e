//! Builds the model from the checked tree.

mod boundaries;
mod geometry;
mod grid_spec;
mod media;
mod monitors;
mod scalars;
mod solved;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use anyhow::{Context, ensure};
use num_complex::Complex64;

pub(crate) use media::medium;
pub(crate) use monitors::monitor;
pub(crate) use scalars::symmetry;
pub(crate) use solved::{SolvedSetup, SolvedSources, solved_monitors};

use super::{Bounds, Medium, MediumType, Model, RunTime, Structure, TimeStepping, WorkLimit};
use crate::format::{Misread, Node, Object, Path};
use crate::hdf5::Container;
use crate::notes::Notes;

/// The mesher compares every structure with every other, so their number is limited.
const MAX_STRUCTURES: usize = 20_000;
/// The official client's default priorities when `structure_priority_mode` is `conductor`.
const PEC_PRIORITY: i64 = 100;
const LOSSY_METAL_PRIORITY: i64 = 90;
/// The default time step reduction of `PECConformal`, which `subpixel: true` selects.
const DEFAULT_PEC_REDUCTION: f64 = 0.3;

#[derive(PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum PriorityMode {
    Equal,
    Conductor,
}

/// Why a part of the model was not built.
enum Stop {
    /// The simulation has an error, which is in the notes.
    Noted,
    Misread(Misread),
}

impl From<Misread> for Stop {
    fn from(misread: Misread) -> Self {
        Self::Misread(misread)
    }
}

struct Reader<'a> {
    notes: &'a mut Notes,
    arrays: Option<&'a Container>,
    media: Vec<Medium>,
    /// The position in `media` of each medium that has been read, by a text that identifies it.
    known_media: HashMap<String, usize>,
}

/// Builds the model. Returns `None` after noting an error that prevents this.
pub(crate) fn model(
    simulation: &Object,
    arrays: Option<&Container>,
    notes: &mut Notes,
) -> Option<Model> {
    let reader = Reader {
        notes,
        arrays,
        media: Vec::new(),
        known_media: HashMap::new(),
    };
    match reader.model(simulation) {
        Ok(model) => Some(model),
        Err(Stop::Noted) => None,
        Err(Stop::Misread(misread)) => {
            notes.internal_error(Path::Root, misread);
            None
        }
    }
}

impl Reader<'_> {
    fn model(mut self, simulation: &Object) -> Result<Model, Stop> {
        let listed = simulation.objects("structures")?;
        let grid_spec = simulation.object("grid_spec")?;
        if listed.len() + grid_spec.objects("override_structures")?.len() > MAX_STRUCTURES {
            let fix = "join those of one medium in a `GeometryGroup`";
            let message = format!("has over {MAX_STRUCTURES} entries; {fix}");
            self.notes.error("structures", message);
            return Err(Stop::Noted);
        }
        self.add_medium(simulation.object("medium")?, &Path::Root.field("medium"))?;
        let conductors_have_priority =
            PriorityMode::Conductor == simulation.choice("structure_priority_mode")?;
        // Every structure and override is read before an error is returned, so all are noted.
        let structures: Vec<_> = listed
            .into_iter()
            .enumerate()
            .map(|(position, structure)| {
                self.structure(position, structure, conductors_have_priority)
            })
            .collect();
        let grid_spec = self.grid_spec(grid_spec);

        let listed = simulation.objects("monitors")?;
        let mut monitors = Vec::new();
        for (position, object) in listed.iter().enumerate() {
            monitors.extend(monitor(position, object)?);
        }
        let sources = simulation.objects("sources")?.into_iter().enumerate();
        let sources = sources.map(|(position, object)| sources::source(position, object));
        let center = simulation.get("center")?;
        let size = simulation.get("size")?;
        Ok(Model {
            version: simulation.get("version")?,
            center,
            size,
            domain: Bounds::centered(center, size),
            symmetry: symmetry(simulation.get("symmetry")?),
            boundaries: boundaries::of_all_axes(simulation.object("boundary_spec")?, size)?,
            media: self.media,
            structures: structures.into_iter().collect::<Result<_, _>>()?,
            sources: sources.collect::<Result<_, _>>()?,
            boxless_monitor_count: listed.len() - monitors.len(),
            monitors,
            smoothed_monitors: match simulation.get::<Option<&Object>>("low_freq_smoothing")? {
                Some(smoothing) => smoothing.get("monitors")?,
                None => Vec::new(),
            },
            grid_spec: grid_spec?,
            time_stepping: time_stepping(simulation)?,
            normalize_index: simulation.get("normalize_index")?,
            averages_dielectrics: match simulation.get("subpixel")? {
                &Node::Flag(is_on) => is_on,
                _ => !(simulation.object("subpixel")?.object("dielectric")?).is_a("Staircasing")?,
            },
            has_lumped_elements: !simulation.objects("lumped_elements")?.is_empty(),
            has_internal_absorbers: !simulation.objects("internal_absorbers")?.is_empty(),
            plane_search_limit: WorkLimit::default(),
        })
    }

    fn structure(
        &mut self,
        position: usize,
        structure: &Object,
        conductors_have_priority: bool,
    ) -> Result<Structure, Stop> {
        let list = Path::Root.field("structures");
        let path = list.item(position);
        let geometry = self.geometry(structure.object("geometry")?, &path.field("geometry"))?;
        let medium = self.add_medium(structure.object("medium")?, &path.field("medium"))?;
        let material = &self.media[medium];
        let priority = match structure.get("priority")? {
            Some(priority) => priority,
            None if conductors_have_priority && material.is_pec() => PEC_PRIORITY,
            None if conductors_have_priority
                && material.medium_type == MediumType::LossyMetalMedium =>
            {
                LOSSY_METAL_PRIORITY
            }
            None => 0,
        };
        Ok(Structure {
            position,
            name: scalars::name(structure)?,
            geometry,
            medium,
            priority,
        })
    }

    fn require(&mut self, holds: bool, path: &Path<'_>, message: &str) -> Result<(), Stop> {
        if holds {
            Ok(())
        } else {
            Err(self.refuse(path, message))
        }
    }

    fn refuse(&mut self, path: &Path<'_>, message: &str) -> Stop {
        self.notes.error(path, message);
        Stop::Noted
    }

    /// The values of the array that is stored beside the JSON at `path`.
    fn stored_values(&mut self, path: &Path<'_>) -> Result<Vec<Complex64>, Stop> {
        let read = || -> anyhow::Result<_> {
            let array = self.arrays.context("has no data")?.array(&path.pointer())?;
            let mut values = vec![Complex64::ZERO; array.shape.iter().product()];
            array.read(0, &mut values)?;
            ensure!(
                values.iter().all(|value| value.is_finite()),
                "holds NaN or infinity"
            );
            Ok(values)
        };
        read().map_err(|error| self.refuse(path, &format!("{error:#}")))
    }
}

fn time_stepping(simulation: &Object) -> Result<TimeStepping, Misread> {
    let run_time = match simulation.get("run_time")? {
        &Node::Number(seconds) => RunTime::Seconds(seconds),
        _ => {
            let spec = simulation.object("run_time")?;
            RunTime::Estimated {
                source_factor: spec.number("source_factor")?,
                quality_factor: spec.number("quality_factor")?,
            }
        }
    };
    let (pec_reduction, lossy_metal_reduction) = match simulation.get::<&Node>("subpixel")? {
        Node::Flag(true) => (DEFAULT_PEC_REDUCTION, 0.0),
        Node::Flag(false) => (0.0, 0.0),
        _ => {
            let spec = simulation.object("subpixel")?;
            let reduction = |method: &Object| {
                if method.is_a("PECConformal")? {
                    method.number("timestep_reduction")
                } else {
                    Ok(0.0)
                }
            };
            let pec = reduction(spec.object("pec")?)?;
            (pec, reduction(spec.object("lossy_metal")?)?)
        }
    };
    Ok(TimeStepping {
        run_time,
        shutoff: simulation.number("shutoff")?,
        courant: simulation.number("courant")?,
        relaxes_courant: simulation.flag("relax_courant")?,
        pec_reduction,
        lossy_metal_reduction,
    })
}
