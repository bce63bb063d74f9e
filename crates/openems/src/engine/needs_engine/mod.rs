//! Solves on the real engine, against publications, closed forms and nec2c.

mod faults;
mod printed;
mod symmetry;
mod wires;

use simgate_antenna::check::Check;
use simgate_antenna::farfield::FarField;
use simgate_antenna::mesh::Mesh;
use simgate_antenna::response::Resonance;
use simgate_antenna::scene::Scene;
use simgate_antenna::solution::Solution;
use simgate_jail::JailedPath;
use simgate_verifier::{Finding, Status, Verdict};

use super::process::Process;
use super::{Engine, RecordedFields, SolveOptions, solve};

/// A solution with its raw data.
struct Simulated {
    scene: Scene,
    solution: Solution,
    folder: JailedPath,
    _guard: tempfile::TempDir,
}

impl Simulated {
    fn new(scene: &Scene) -> Self {
        Self::with(
            scene,
            SolveOptions {
                threads: 1,
                all_ports: false,
                method_revision: 1,
            },
        )
    }

    fn with(scene: &Scene, options: SolveOptions) -> Self {
        Self::on(scene, &Mesh::of(scene).unwrap(), options)
    }

    fn on(scene: &Scene, mesh: &Mesh, options: SolveOptions) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let folder = JailedPath::root(guard.path())
            .unwrap()
            .child("sim")
            .unwrap();
        let solution = solve(
            &Engine::find().unwrap(),
            scene,
            mesh,
            &folder,
            options,
            &|_, _| {},
        )
        .unwrap();
        Self {
            scene: scene.clone(),
            solution,
            folder,
            _guard: guard,
        }
    }

    /// Asserts that the verdict is `pass`.
    #[track_caller]
    fn passing(self) -> Self {
        let checks = &self.solution.checks;
        assert_eq!(Verdict::of(checks), Verdict::Pass, "{checks:#?}");
        self
    }

    /// The far field from the raw data.
    fn far_field_at(&self, f_ghz: f64) -> anyhow::Result<FarField> {
        let fields = RecordedFields::open(&self.folder)?;
        Ok(fields.far_field(&self.scene, f_ghz)?.0)
    }

    fn resonance(&self) -> Resonance {
        self.solution.response().unwrap().resonance
    }

    /// Asserts that the check gave this status, and returns its finding.
    #[track_caller]
    fn finding(&self, check: Check, status: Status) -> &Finding {
        let checks = &self.solution.checks;
        let found = checks
            .iter()
            .find(|finding| finding.is_of(check) && finding.status == status);
        found.unwrap_or_else(|| panic!("no {status} for {check} in {checks:#?}"))
    }
}

/// Runs the engine on this input until it ends by itself, and returns its log.
fn run_to_end(folder: &JailedPath, xml: &str) -> String {
    let mut process = Process::start(&Engine::find().unwrap(), folder, xml, 1).unwrap();
    while !process.has_ended().unwrap() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    process.log().unwrap()
}
