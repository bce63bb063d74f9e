//! The fields on a box around the antenna, as recorded in one pass of the engine.

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use simgate_antenna::farfield::{Drive, Pattern, TangentialFields, Wall};
use simgate_antenna::geometry::{Axis, Bounds, Face, Side};
use simgate_antenna::mesh::{Mesh, MeshedScene, Plane};
use simgate_antenna::scene::{Boundary, Pulse};
use simgate_antenna::signals::{SignalCut, Spectra};
use simgate_antenna::units::LIGHT_SPEED;
use simgate_jail::JailedPath;
use simgate_sparams::Signal;

use super::dump::{Dump, Field};
use super::probes::{Probes, read_signals};
use super::unfolding::{is_hidden, whole_face};

const FORMAT_VERSION: u32 = 1;
const MAX_RECORDING_BYTES: u64 = 1 << 20;

/// The stored settings that are needed to compute a far field from a run's raw data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Recording {
    /// The subfolder of the simulation's folder that holds the engine's output, if there is one.
    #[serde(rename = "run")]
    subfolder: Option<String>,
    #[serde(rename = "terminals")]
    probes: Vec<Probes>,
    /// The indices of the ports that were driven together.
    pub(super) driven: Vec<usize>,
    cut: SignalCut,
    /// The time after which the pulse has passed the whole surface, leaving only the ring-down.
    quiet_from_s: f64,
    /// The PEC and PMC faces. Every other face was recorded, unless it is behind one of `planes`.
    pub(super) walls: Vec<Wall>,
    /// The planes of symmetry, of which the engine solved only one side.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) planes: Vec<Plane>,
    /// The frequency at which the loss tangents were right, if nothing but dielectrics has loss.
    #[serde(default)]
    pub(super) dielectric_loss_ghz: Option<f64>,
}

/// The Fourier transform of one field at one frequency.
struct Transform<'a> {
    field: Field,
    /// A port signal that is sampled at the same times as the field.
    port_signal: &'a Signal,
    weights: Vec<Complex64>,
}

impl Recording {
    /// `driven` must not be empty.
    pub(super) fn new(
        meshed: &MeshedScene,
        mesh: &Mesh,
        surface: Bounds,
        driven: &[usize],
        subfolder: Option<String>,
        cut: SignalCut,
    ) -> Self {
        let scene = &meshed.scene;
        let wall = |face: Face| Wall {
            face,
            position_mm: mesh.wall_position(face),
            is_electric: mesh.boundaries[face] == Boundary::Pec,
        };
        let source = scene.ports[driven[0]].source_point();
        let [x, y, z] = Axis::ALL
            .map(|axis| (source[axis] - surface.min[axis]).max(surface.max[axis] - source[axis]));
        // The speed of light is in millimetres per nanosecond.
        let to_farthest_corner_s = x.hypot(y).hypot(z) / LIGHT_SPEED * 1e-9;
        Self {
            subfolder,
            probes: Probes::of(meshed),
            driven: driven.to_vec(),
            cut,
            quiet_from_s: Pulse::of(scene).faded_s() + to_farthest_corner_s,
            walls: mesh.mirror_faces().map(wall).collect(),
            planes: Vec::new(),
            dielectric_loss_ghz: None,
        }
    }

    /// Stores the recording of the pass with this index. The first excited port's pass is the first.
    pub(super) fn save(&self, sim_folder: &JailedPath, pass: usize) -> Result<()> {
        recording_file(sim_folder, pass)?.write_stored(FORMAT_VERSION, self)
    }

    /// The recording of the pass with this index, if there is one.
    pub(super) fn read(sim_folder: &JailedPath, pass: usize) -> Result<Option<Self>> {
        let file = recording_file(sim_folder, pass)?;
        file.is_file()
            .then(|| file.read_stored(MAX_RECORDING_BYTES, FORMAT_VERSION))
            .transpose()
    }

    /// The spectra of the pass's port signals.
    pub(super) fn spectra(&self, sim_folder: &JailedPath) -> Result<Spectra> {
        let signals = read_signals(&self.folder(sim_folder)?, &self.probes)?;
        ensure!(
            signals.sample_count() >= self.cut.samples.max(2),
            "the raw data in `{sim_folder}` are incomplete; run the simulation again"
        );
        Ok(signals.spectra(self.cut))
    }

    /// The currents on the box and the states of the ports, at one frequency.
    pub(super) fn drive(
        &self,
        sim_folder: &JailedPath,
        spectra: &Spectra,
        f_ghz: f64,
    ) -> Result<Drive> {
        let folder = self.folder(sim_folder)?;
        let port = spectra
            .signals
            .ports
            .first()
            .context("the run has no port")?;
        let transform = |field, port_signal| Transform {
            field,
            port_signal,
            weights: spectra.sample_weights(port_signal, f_ghz * 1e9, self.quiet_from_s),
        };
        let electric = transform(Field::Electric, &port.voltage);
        let magnetic = transform(Field::Magnetic, &port.scaled_current);

        let is_recorded = |&face: &Face| {
            !is_hidden(face, &self.planes) && self.walls.iter().all(|wall| wall.face != face)
        };
        let mut faces = Vec::new();
        for (face_index, face) in Face::ALL.into_iter().filter(is_recorded).enumerate() {
            let (e_dump, e_phasors) = electric.apply(&folder, face_index)?;
            let (h_dump, h_phasors) = magnetic.apply(&folder, face_index)?;
            ensure!(
                e_dump.lines == h_dump.lines && e_dump.lines[face.axis()].len() == 1,
                "the recorded fields in `{folder}` do not lie on one plane; run the simulation again"
            );
            let components = face.axis().across();
            let fields_at = |point| TangentialFields {
                electric: components.map(|axis| e_phasors[e_dump.index(axis, point)]),
                magnetic: components.map(|axis| h_phasors[h_dump.index(axis, point)]),
            };
            let opposite = face.axis().face(Side::Low);
            let images = Some(opposite).filter(|&opposite| is_hidden(opposite, &self.planes));
            for whole in images.into_iter().chain([face]) {
                faces.push(whole_face(
                    whole,
                    &self.planes,
                    &self.walls,
                    &e_dump.lines,
                    fields_at,
                ));
            }
        }

        Ok(Drive {
            pattern: Pattern::new(faces, self.walls.clone(), f_ghz),
            driven: self.driven.clone(),
            ports: spectra.states(&[f_ghz]).concat(),
        })
    }

    fn folder(&self, sim_folder: &JailedPath) -> Result<JailedPath> {
        match &self.subfolder {
            Some(name) => sim_folder.child(name),
            None => Ok(sim_folder.clone()),
        }
    }
}

impl Transform<'_> {
    /// The dump of one of the recorded faces, and its phasors.
    fn apply(&self, folder: &JailedPath, face_index: usize) -> Result<(Dump, Vec<Complex64>)> {
        let dump = Dump::open(folder, face_index, self.field)?;
        let last = self.weights.len().saturating_sub(1);
        ensure!(
            (dump.time_s(last)? - self.port_signal.time_s(last)).abs()
                < self.port_signal.step_s / 4.0,
            "this openEMS records fields and ports at different times; use version 0.0.35 to 0.37"
        );
        let phasors = dump.weighted_sum(&self.weights)?;
        Ok((dump, phasors))
    }
}

fn recording_file(sim_folder: &JailedPath, pass: usize) -> Result<JailedPath> {
    match pass {
        0 => sim_folder.child("recording.json"),
        _ => sim_folder.child(&format!("recording_{pass}.json")),
    }
}
