//! Variables of more than one server.

use crate::variable::{Kind, Variable};

pub const CORES: Variable = Variable {
    name: "SIMGATE_CORES",
    kind: Kind::Setting,
    meaning: "The number of cores that the jobs of one workspace share",
    default: "The physical cores",
};

pub const ENGINE_VARIABLES: Variable = Variable {
    name: "SIMGATE_ENGINE_VARIABLES",
    kind: Kind::Setting,
    meaning: "Further variables that engines inherit, with commas between them. A name that looks like a secret is still dropped",
    default: "None",
};

pub const RESUME_JOBS: Variable = Variable {
    name: "SIMGATE_RESUME_JOBS",
    kind: Kind::Setting,
    meaning: "`1` starts a job again, when it is next asked about, if its processes were killed",
    default: "`1` on Windows, where clients kill jobs as they quit; else `0`",
};

pub const LD_LIBRARY_PATH: Variable = Variable {
    name: "LD_LIBRARY_PATH",
    kind: Kind::Setting,
    meaning: "Folders of the engines' libraries. A sandboxed script may read them",
    default: "None",
};

pub const WSL_DISTRO_NAME: Variable = Variable {
    name: "WSL_DISTRO_NAME",
    kind: Kind::Ambient,
    meaning: "The distribution that `config --wsl` names",
    default: "The default distribution",
};

pub const JOB_MARK: Variable = Variable {
    name: "SIMGATE_JOB",
    kind: Kind::Internal,
    meaning: "Marks every process of a job, so that all of them can be stopped",
    default: "",
};

pub const CHILD_MARK: Variable = Variable {
    name: "SIMGATE_CHILD",
    kind: Kind::Internal,
    meaning: "Marks a short-lived helper program and its children, for the same purpose",
    default: "",
};

pub const ALL: &[Variable] = &[
    CORES,
    ENGINE_VARIABLES,
    RESUME_JOBS,
    LD_LIBRARY_PATH,
    WSL_DISTRO_NAME,
    JOB_MARK,
    CHILD_MARK,
];
