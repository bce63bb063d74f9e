//! Variables of `mcp-openems`.

use crate::variable::{Kind, Variable};

pub const WORKSPACE: Variable = Variable {
    name: "OPENEMS_WORKSPACE",
    kind: Kind::Folder,
    meaning: "The folder of all projects",
    default: "`~/openems-mcp-work`; on Windows `C:\\OPENEMS_MCP_WORK`",
};

pub const MODE: Variable = Variable {
    name: "OPENEMS_MCP_MODE",
    kind: Kind::Setting,
    meaning: "`full` or `tutor`. Any other value stops the server",
    default: "`full`",
};

pub const PARTICIPANT: Variable = Variable {
    name: "OPENEMS_MCP_PARTICIPANT",
    kind: Kind::Setting,
    meaning: "A student's code, which is written to the call log",
    default: "None",
};

pub const ISOLATE: Variable = Variable {
    name: "OPENEMS_MCP_ISOLATE",
    kind: Kind::Setting,
    meaning: "`1` shows only that participant's `<code>_*` projects and the templates",
    default: "`0`",
};

pub const TIME_LIMIT_S: Variable = Variable {
    name: "OPENEMS_MCP_TIME_LIMIT_S",
    kind: Kind::Setting,
    meaning: "The seconds after which a job is stopped",
    default: "43200",
};

pub const METHOD: Variable = Variable {
    name: "OPENEMS_MCP_METHOD",
    kind: Kind::Setting,
    meaning: "The method of new projects: `fast` or `article`",
    default: "`fast`",
};

pub const PYTHON: Variable = Variable {
    name: "OPENEMS_MCP_PYTHON",
    kind: Kind::Program,
    meaning: "The interpreter for scripts",
    default: "The first of `python3`, `python`, `/usr/bin/python3` and `py` that has openEMS's binding",
};

pub const ENGINE_FOLDER: Variable = Variable {
    name: "CSXCAD_INSTALL_PATH",
    kind: Kind::Folder,
    meaning: "The folder of the openEMS program",
    default: "`OPENEMS_INSTALL_PATH`",
};

pub const INSTALL_FOLDER: Variable = Variable {
    name: "OPENEMS_INSTALL_PATH",
    kind: Kind::Folder,
    meaning: "The same, under the name that openEMS 0.0.36 gives it",
    default: "The program on `PATH`",
};

pub const ALLOW_UNCONFINED: Variable = Variable {
    name: "OPENEMS_MCP_ALLOW_UNCONFINED",
    kind: Kind::Setting,
    meaning: "`1` lets scripts run on a Linux without Landlock, with all of your rights",
    default: "`0`",
};

pub const PROMPTS: Variable = Variable {
    name: "OPENEMS_PROMPTS",
    kind: Kind::Ambient,
    meaning: "A folder of the teacher's own prompts for a class session",
    default: "The built-in prompts",
};

pub const CLAUDE_CONFIG_DIR: Variable = Variable {
    name: "CLAUDE_CONFIG_DIR",
    kind: Kind::Ambient,
    meaning: "Where Claude Code keeps the transcripts that are collected after a class",
    default: "`~/.claude`",
};

pub const DISPLAY: Variable = Variable {
    name: "DISPLAY",
    kind: Kind::Ambient,
    meaning: "Tells whether a window can be opened under X11",
    default: "None",
};

pub const WAYLAND_DISPLAY: Variable = Variable {
    name: "WAYLAND_DISPLAY",
    kind: Kind::Ambient,
    meaning: "Tells whether a window can be opened under Wayland",
    default: "None",
};

pub const ALL: &[Variable] = &[
    WORKSPACE,
    MODE,
    PARTICIPANT,
    ISOLATE,
    TIME_LIMIT_S,
    METHOD,
    PYTHON,
    ENGINE_FOLDER,
    INSTALL_FOLDER,
    ALLOW_UNCONFINED,
    PROMPTS,
    CLAUDE_CONFIG_DIR,
    DISPLAY,
    WAYLAND_DISPLAY,
];
