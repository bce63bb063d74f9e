//! The artifact of a mode solve: its numbers with their error bars, its fields and its table.

mod judge;
mod pictures;
mod reply;
mod rows;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;
use simgate_report::record::{self, Subject};
use simgate_report::{Cell, Picture};
use simgate_verifier::{Engine, Judgement, Record, Run, sha256};

pub use reply::ModeReply;

use super::artifact::SETUP_FILE;
use super::columns::TABLE_FILE;
use super::metadata::{self, MAX_JSON_BYTES, Metadata, Source};
use super::normalize::{LIST_TITLE, staged};
use super::{subject, table};
use crate::modes::{ModeFigures, PointFigures, Solved};
use crate::quantities::METHOD_REVISION;
use crate::simulation::{Depth, Simulation};
use judge::Judged;

/// The `result_type` in the metadata of such an artifact.
pub(super) const RESULT_TYPE: &str = "SolvedModes";
const FILE: &str = "modes.json";
const FIELDS_FILE: &str = "fields.hdf5";
const FORMAT_VERSION: u32 = 1;

/// What `modes.json` holds.
#[derive(Serialize, Deserialize)]
struct Stored {
    /// The name of the plane.
    plane: String,
    /// The simulation's axes along the plane's two.
    axes: [usize; 2],
    /// By width, then by wavelength.
    points: Vec<PointFigures>,
}

/// Judges and seals a solve as an artifact under `artifacts`.
pub fn from_mode_solve(artifacts: &JailedPath, solved: Solved) -> Result<ModeReply> {
    let Solved {
        plane,
        axes,
        simulation,
        position,
        points,
        fields,
    } = solved;
    let stored = Stored {
        plane,
        axes,
        points,
    };
    let judged = Judged::of(&stored);
    let label = format!("modes {}", stored.plane);
    let (run, record) = staged(artifacts, &label, |run| {
        run.folder().child(SETUP_FILE)?.write_json(&simulation)?;
        run.folder()
            .child(FIELDS_FILE)?
            .write(pictures::container(&fields)?)?;
        stored.seal(run, &judged, sha256(simulation.to_string()))
    })?;
    let section = Simulation::of_value(&simulation, Depth::Model)
        .cross_section(Some(position.0), Some(position.1));
    let mut subject = stored.subject();
    subject
        .pictures
        .extend(section.map(|it| Picture::embedded("The simulation at the plane, in µm", &it.png)));
    // A failure to write the page is ignored, since an error would hide the artifact's id.
    let page = record::publish(
        &run,
        &label,
        LIST_TITLE,
        subject,
        pictures::overview(&stored, &fields, &judged),
    );
    Ok(ModeReply::of(
        &stored,
        &judged,
        &record,
        run.folder(),
        page.ok(),
    ))
}

/// Judges the stored numbers again, or gives `None` for another kind of run.
pub(super) fn recheck(run: &Run) -> Result<Option<Judgement>> {
    let file = run.folder().child(FILE)?;
    let stored = file.is_file().then(|| Stored::read(&file)).transpose()?;
    Ok(stored.map(|stored| Judged::of(&stored).judgement))
}

impl Stored {
    fn read(file: &JailedPath) -> Result<Self> {
        file.read_stored(MAX_JSON_BYTES, FORMAT_VERSION)
    }

    fn seal(&self, run: &Run, judged: &Judged, sha256: String) -> Result<Record> {
        let folder = run.folder();
        folder.child(FILE)?.write_stored(FORMAT_VERSION, self)?;
        let monitors = rows::monitors(self);
        let contents = folder
            .child(TABLE_FILE)?
            .write_with(|output| table::write(&monitors, output))?;
        let metadata = Metadata {
            method_revision: METHOD_REVISION,
            source: Source {
                task_id: None,
                relative_path: None,
                sha256,
            },
            result_type: RESULT_TYPE.to_owned(),
            rows: contents.rows,
            thinning: contents.thinning,
            monitors: contents.monitors,
            ..Metadata::default()
        };
        metadata.write(&folder.child(metadata::FILE)?)?;
        let engine = Engine {
            name: "SimGate's mode solver".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        };
        run.seal(engine, judged.judgement.clone(), judged.quantities.clone())
    }

    fn has_several_widths(&self) -> bool {
        self.points
            .iter()
            .any(|it| it.width_um != self.points[0].width_um)
    }

    /// The points of each width.
    fn by_width(&self) -> impl Iterator<Item = &[PointFigures]> {
        self.points
            .chunk_by(|left, right| left.width_um == right.width_um)
    }

    /// The name under which the table lists a point's width.
    fn monitor_of(&self, point: &PointFigures) -> String {
        match point.width_um.filter(|_| self.has_several_widths()) {
            Some(width_um) => format!("width {width_um} um"),
            None => self.plane.clone(),
        }
    }

    fn subject(&self) -> Subject {
        let modes = || self.points.iter().flat_map(|it| &it.modes);
        let largest = |count: fn(&ModeFigures) -> usize| modes().map(count).max().unwrap_or(0);
        let meshes = format!(
            "Up to {}, the finest with {} unknowns",
            largest(|it| it.mesh_count),
            largest(|it| it.unknown_count)
        );
        let facts = [
            ("Calculation", "Full-vector finite elements".to_owned()),
            ("Plane", self.plane.clone()),
            ("Points", self.points.len().to_string()),
            ("Meshes", meshes),
        ];
        let facts = facts.map(|(name, value)| (name.to_owned(), Cell::from(value)));
        subject::with_facts(
            facts.into(),
            vec![
                "Scattering by rough walls, and the loss of media that are given as lossless."
                    .to_owned(),
            ],
        )
    }
}
