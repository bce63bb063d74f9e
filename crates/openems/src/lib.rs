//! Antenna models, meshes, openEMS runs and their checks.
//!
//! A [`Project`] holds a parametric [`Model`], which evaluates to a scene of plain numbers. The
//! review, the mesh, the solver and the pictures take only that scene. A [`Runner`] does the work
//! that needs the engine as background jobs, each of whose runs is sealed in a folder of its own.

pub mod class;
mod engine;
mod farfield;
mod mesh;
mod model;
mod pictures;
mod results;
mod review;
mod runs;
mod scene;
mod script;
mod solve;
mod study;
mod workspace;

pub use model::{
    Expression, MaterialDefinition, Model, PatchDesign, PortDefinition, PrimitiveDefinition,
    ShapeDefinition, Substrate, Template,
};
pub use pictures::{Drawn, Plot};
pub use results::{Comparison, Excerpt, MeshPreview, Results, Shown, judge_again};
pub use review::Review;
pub use runs::{FarFieldRequest, FarFieldResults, Runner, Task, check_engine};
pub use scene::{Axis, Band, Boundary, FarFieldSettings, FdtdSettings, MeshSettings, Method};
pub use script::{
    GeneratedScript, ScriptOutput, ScriptRun, ScriptText, script_interpreter, script_sandbox,
};
pub use study::{Convergence, Sweep, SweepResults, Tuned, Tuning};
pub use workspace::{Listing, Project, SCRIPT_FILE, Workspace};
