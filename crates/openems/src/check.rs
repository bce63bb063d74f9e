//! The names of the checks that concern a project, a script or a study and not the physics.

use strum::Display;

/// A check, named in findings by its variant in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ProjectCheck {
    // The installation.
    Openems,
    Python,
    ScriptSandbox,
    Workspace,

    // One run.
    Engine,
    Origin,

    // An import or an export.
    Layout,

    // A script.
    Script,
    ScriptGeometry,
    Boundaries,
    Domain,
    RawData,
    FarFieldBox,
    LumpedElement,

    // Stored results, compared with the current project.
    UpToDate,
    UnknownKeys,
    OwnFiles,
    MethodRevision,
    ScriptUnused,
    MeshConvergence,
    MeasurementPassive,
    ResonanceAgrees,
    MatchAgrees,

    // A matching network.
    LoadKnown,
    BandMatched,

    // Studies.
    Point,
    PointsSolved,
    TargetReached,
    GoalsMet,
    BlockedBy,
    GoalsFinal,
    FrequencyModel,
    ResponseModel,
}
