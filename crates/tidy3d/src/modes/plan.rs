//! What a caller asks the mode solver, checked before any work starts.

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use simgate_jail::JailedPath;
use simgate_text::listed;
use simgate_verifier::sha256;

use crate::devices::{Guide, Numbers};
use crate::model::Model;
use crate::ports::Port;
use crate::simulation::{Depth, Simulation};

const MAX_POINTS: usize = 100;
const MAX_MODES: usize = 12;
/// A port is solved for at least both polarizations, and a guide for its first higher modes too.
const LEAST_AT_PORT: usize = 2;
const DEFAULT_FOR_GUIDE: usize = 4;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ModeRequest {
    /// A Tidy3D `Simulation` as JSON text. Give this, `relative_path` or `guide`.
    simulation_json: Option<String>,
    /// A simulation file in the workspace.
    relative_path: Option<String>,
    /// The name of a planar monitor or source, or a place such as `sources[0]` (default: the first mode plane).
    monitor: Option<String>,
    /// A guide by its dimensions, in um.
    guide: Option<Guide>,
    /// The vacuum wavelength in um (default: the plane's middle one). A list is swept, up to 100 points with the widths.
    wavelength_um: Option<Numbers>,
    /// From 1 to 12 (default: the plane's and at least 2; for a `guide`, up to 4 guided ones).
    num_modes: Option<usize>,
    /// Seconds to wait before answering `running` (default 45).
    #[serde(skip_serializing)]
    pub max_wait_s: Option<f64>,
}

/// A solve that is ready to start.
pub struct Plan {
    pub(super) subject: Subject,
    pub(super) workspace: JailedPath,
    pub(super) widths_um: Vec<Option<f64>>,
    pub(super) wavelengths_um: Vec<f64>,
    pub(super) mode_count: usize,
    /// True if modes that are not guided make up the count.
    pub(super) lists_unguided: bool,
    identity: String,
}

pub(super) enum Subject {
    /// The plane is named by its place in the JSON.
    Port {
        simulation: Box<Simulation>,
        path: String,
    },
    Guide(Box<Guide>),
}

impl Plan {
    pub fn of(request: ModeRequest, workspace: &JailedPath) -> Result<Self> {
        let mut identity = json!(request).to_string();
        let mut wavelengths_um = request
            .wavelength_um
            .as_ref()
            .map(|it| it.values().to_vec());
        let (json, path) = (
            request.simulation_json.as_deref(),
            request.relative_path.as_deref(),
        );
        let (subject, widths_um, default_count) = match (request.guide, json.or(path)) {
            (Some(guide), None) => {
                ensure!(
                    request.monitor.is_none(),
                    "a `guide` has no `monitor`; leave it out"
                );
                let widths_um = guide.widths_um();
                (
                    Subject::Guide(Box::new(guide)),
                    widths_um,
                    DEFAULT_FOR_GUIDE,
                )
            }
            (None, Some(_)) => {
                let simulation =
                    Box::new(Simulation::load_to(Depth::Model, json, path, workspace)?);
                identity += &simulation.validation().digest;
                let port = find_port(simulation.model()?, request.monitor.as_deref())?;
                wavelengths_um = wavelengths_um.or_else(|| Some(vec![port.wavelength_um()?]));
                let count = port
                    .spec
                    .map_or(0, |it| it.mode_count)
                    .clamp(LEAST_AT_PORT, MAX_MODES);
                let path = port.path.to_owned();
                (Subject::Port { simulation, path }, vec![None], count)
            }
            _ => bail!("give exactly one of `simulation_json`, `relative_path` and `guide`"),
        };
        let mut plan = Self {
            lists_unguided: request.num_modes.is_some() || matches!(subject, Subject::Port { .. }),
            subject,
            workspace: workspace.clone(),
            widths_um,
            wavelengths_um: wavelengths_um.context("give `wavelength_um`")?,
            mode_count: request.num_modes.unwrap_or(default_count),
            identity: sha256(identity),
        };
        plan.check()?;
        Ok(plan)
    }

    /// A text that is the same for every repeat of this solve.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Sorts the lists, since each mode is followed from one point to the next.
    fn check(&mut self) -> Result<()> {
        ensure!(
            (1..=MAX_MODES).contains(&self.mode_count),
            "`num_modes` must be from 1 to {MAX_MODES}, but it is: {}",
            self.mode_count
        );
        let count = self
            .widths_um
            .len()
            .saturating_mul(self.wavelengths_um.len());
        ensure!(
            (1..=MAX_POINTS).contains(&count),
            "`wavelength_um` and `width_um` must make from 1 to {MAX_POINTS} points together, but they make: {count}"
        );
        ensure!(
            self.wavelengths_um.iter().all(|&it| it > 0.0),
            "`wavelength_um` must be above 0"
        );
        self.wavelengths_um.sort_by(f64::total_cmp);
        self.wavelengths_um.dedup();
        self.widths_um
            .sort_by(|left, right| left.unwrap_or(0.0).total_cmp(&right.unwrap_or(0.0)));
        self.widths_um.dedup();
        Ok(())
    }
}

pub(super) fn find_port<'a>(model: &'a Model, name: Option<&str>) -> Result<Port<'a>> {
    const MAX_OFFERED: usize = 20;
    let mut planes = model.planes();
    // A monitor and a source may share a name, and the monitors come last.
    let position = match name {
        Some(name) => planes
            .iter()
            .rposition(|it| it.path == name)
            .or_else(|| planes.iter().rposition(|it| it.name == name)),
        None => planes.iter().position(|it| it.spec.is_some()),
    };
    match position {
        Some(position) => Ok(planes.swap_remove(position)),
        None if planes.is_empty() => bail!(
            "the simulation has no planar monitor or source; add a `ModeSolverMonitor` across the guide"
        ),
        None => bail!(
            "`monitor` must name a plane of the simulation, which has: {}",
            listed(planes.iter().map(|it| it.name), MAX_OFFERED)
        ),
    }
}
