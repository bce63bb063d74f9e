//! Variables of `tidy3d-research-mcp`.

use crate::variable::{Kind, Variable};

pub const WORKSPACE_DIR: Variable = Variable {
    name: "TIDY3D_MCP_WORKSPACE_DIR",
    kind: Kind::Folder,
    meaning: "The only folder whose files a call can name",
    default: "`~/tidy3d-workspace`",
};

pub const ARTIFACT_DIR: Variable = Variable {
    name: "TIDY3D_MCP_ARTIFACT_DIR",
    kind: Kind::Folder,
    meaning: "The folder of artifacts, comparisons, pictures, the call log, task records and the ledger",
    default: "`tidy3d-research-mcp` in your local data folder",
};

pub const ALLOW_CLOUD_SUBMISSION: Variable = Variable {
    name: "TIDY3D_MCP_ALLOW_CLOUD_SUBMISSION",
    kind: Kind::Setting,
    meaning: "`1` allows upload, start and abort",
    default: "`0`",
};

pub const BUDGET_FLEXCREDITS: Variable = Variable {
    name: "TIDY3D_MCP_BUDGET_FLEXCREDITS",
    kind: Kind::Setting,
    meaning: "The most that all started tasks may cost together; `0` allows none",
    default: "10 if the client cannot ask the user before spending, otherwise none",
};

pub const PYTHON: Variable = Variable {
    name: "TIDY3D_MCP_PYTHON",
    kind: Kind::Program,
    meaning: "A Python with `tidy3d`, whose verdict is added to validation and upload",
    default: "None",
};

pub const API_KEY: Variable = Variable {
    name: "SIMCLOUD_APIKEY",
    kind: Kind::Secret,
    meaning: "The Tidy3D key. It overrides the official client's configuration",
    default: "The key of that configuration",
};

pub const BASE_DIR: Variable = Variable {
    name: "TIDY3D_BASE_DIR",
    kind: Kind::Folder,
    meaning: "The folder whose `config` subfolder holds the official client's configuration",
    default: "See `XDG_CONFIG_HOME`",
};

pub const XDG_CONFIG_HOME: Variable = Variable {
    name: "XDG_CONFIG_HOME",
    kind: Kind::Setting,
    meaning: "The folder whose `tidy3d` subfolder holds that configuration",
    default: "`~/.config`",
};

pub const CONFIG_PROFILE: Variable = Variable {
    name: "TIDY3D_CONFIG_PROFILE",
    kind: Kind::Setting,
    meaning: "The official client's profile",
    default: "`TIDY3D_PROFILE`",
};

pub const PROFILE: Variable = Variable {
    name: "TIDY3D_PROFILE",
    kind: Kind::Setting,
    meaning: "The official client's profile",
    default: "`TIDY3D_ENV`",
};

pub const ENV: Variable = Variable {
    name: "TIDY3D_ENV",
    kind: Kind::Setting,
    meaning: "The official client's profile",
    default: "The configuration's default",
};

pub const WEB_PREFIX: Variable = Variable {
    name: "TIDY3D_WEB__",
    kind: Kind::Ambient,
    meaning: "With a setting's name after it, overrides that setting of the configuration's `[web]` section",
    default: "None",
};

pub const RUN_PREFIX: Variable = Variable {
    name: "TIDY3D_RUN__",
    kind: Kind::Ambient,
    meaning: "With `PAY_TYPE` after it, overrides that setting of the `[run]` section",
    default: "None",
};

pub const VGPU_PREFIX: Variable = Variable {
    name: "TIDY3D_VGPU__",
    kind: Kind::Ambient,
    meaning: "With a setting's name after it, overrides that setting of the `[vgpu]` section",
    default: "None",
};

pub const AUTH_PREFIX: Variable = Variable {
    name: "TIDY3D_AUTH__",
    kind: Kind::Secret,
    meaning: "The same for `[auth]`, as in `TIDY3D_AUTH__APIKEY`",
    default: "None",
};

pub const API_ENDPOINT: Variable = Variable {
    name: "TIDY3D_WEB__API_ENDPOINT",
    kind: Kind::Setting,
    meaning: "The service's address",
    default: "The profile's",
};

pub const WEBSITE_ENDPOINT: Variable = Variable {
    name: "TIDY3D_WEB__WEBSITE_ENDPOINT",
    kind: Kind::Setting,
    meaning: "The web site's address, for the official client",
    default: "The profile's",
};

pub const S3_REGION: Variable = Variable {
    name: "TIDY3D_WEB__S3_REGION",
    kind: Kind::Setting,
    meaning: "The storage's region",
    default: "The profile's",
};

pub const SSL_VERIFY: Variable = Variable {
    name: "TIDY3D_WEB__SSL_VERIFY",
    kind: Kind::Setting,
    meaning: "Whether certificates are checked",
    default: "The profile's",
};

pub const AWS_ENDPOINT_URL_S3: Variable = Variable {
    name: "AWS_ENDPOINT_URL_S3",
    kind: Kind::Setting,
    meaning: "The storage's address, where the configuration names none",
    default: "`AWS_ENDPOINT_URL`",
};

pub const AWS_ENDPOINT_URL: Variable = Variable {
    name: "AWS_ENDPOINT_URL",
    kind: Kind::Setting,
    meaning: "The storage's address, where nothing else names one",
    default: "Amazon's S3",
};

pub const AWS_EC2_METADATA_DISABLED: Variable = Variable {
    name: "AWS_EC2_METADATA_DISABLED",
    kind: Kind::Ambient,
    meaning: "Passed on to the official client",
    default: "None",
};

pub const ALL: &[Variable] = &[
    WORKSPACE_DIR,
    ARTIFACT_DIR,
    ALLOW_CLOUD_SUBMISSION,
    BUDGET_FLEXCREDITS,
    PYTHON,
    API_KEY,
    BASE_DIR,
    XDG_CONFIG_HOME,
    CONFIG_PROFILE,
    PROFILE,
    ENV,
    WEB_PREFIX,
    RUN_PREFIX,
    VGPU_PREFIX,
    AUTH_PREFIX,
    API_ENDPOINT,
    WEBSITE_ENDPOINT,
    S3_REGION,
    SSL_VERIFY,
    AWS_ENDPOINT_URL_S3,
    AWS_ENDPOINT_URL,
    AWS_EC2_METADATA_DISABLED,
];
