//! Variables of `matmcp`.

use crate::variable::{Kind, Variable};

pub const REPO: Variable = Variable {
    name: "MATMCP_REPO",
    kind: Kind::Folder,
    meaning: "The base folder of structure files and of the paths in replies",
    default: "The current folder",
};

pub const RUNS: Variable = Variable {
    name: "MATMCP_RUNS",
    kind: Kind::Setting,
    meaning: "The folder of the runs, absolute or under the base folder",
    default: "`runs`",
};

pub const PYTHON: Variable = Variable {
    name: "MATMCP_PYTHON",
    kind: Kind::Program,
    meaning: "A Python with GPAW 22.8 to 26.x and ASE. Every engine needs it, for ASE's band paths",
    default: "The one from `matmcp setup`, else the `python3` of a GPAW on `PATH` or `PYTHONPATH`",
};

pub const TIME_LIMIT_S: Variable = Variable {
    name: "MATMCP_TIME_LIMIT_S",
    kind: Kind::Setting,
    meaning: "The seconds after which a job is stopped",
    default: "86400",
};

pub const QE_COMMAND: Variable = Variable {
    name: "MATMCP_QE_COMMAND",
    kind: Kind::Setting,
    meaning: "A command such as `mpirun -np 8 pw.x -nk 4`, quoted as in a shell and run without one. `projwfc.x` must be beside `pw.x`",
    default: "The `pw.x` from `matmcp setup` on the job's cores, else the one on `PATH` on one core",
};

pub const QE_PSEUDO_DIR: Variable = Variable {
    name: "MATMCP_QE_PSEUDO_DIR",
    kind: Kind::Folder,
    meaning: "A folder with one PBE UPF file for each element, named with the element's symbol first",
    default: "SSSP 1.1 efficiency from `matmcp setup`, else `~/qe-pseudo/pslibrary`",
};

pub const QE_LDA_PSEUDO_DIR: Variable = Variable {
    name: "MATMCP_QE_LDA_PSEUDO_DIR",
    kind: Kind::Folder,
    meaning: "Such a folder of LDA files, for `functional: lda`",
    default: "None",
};

pub const QE_RELATIVISTIC_PSEUDO_DIR: Variable = Variable {
    name: "MATMCP_QE_RELATIVISTIC_PSEUDO_DIR",
    kind: Kind::Folder,
    meaning: "Such a folder of fully relativistic files, for `spin_orbit`",
    default: "None",
};

pub const VASP_COMMAND: Variable = Variable {
    name: "MATMCP_VASP_COMMAND",
    kind: Kind::Setting,
    meaning: "A command such as `srun vasp_std`, quoted as in a shell and run without one. It sets the number of ranks. For `spin_orbit`, `vasp_ncl` replaces its `vasp_std`",
    default: "`vasp_std`, under Slurm after the launcher",
};

pub const VASP_POTCAR_DIR: Variable = Variable {
    name: "MATMCP_VASP_POTCAR_DIR",
    kind: Kind::Folder,
    meaning: "Your PBE library, with `<symbol>/POTCAR` or `POTCAR.<symbol>`, plain or gzipped. pymatgen's and ASE's subfolders are found, those for LDA too",
    default: "`PMG_VASP_PSP_DIR`, else `VASP_PP_PATH`",
};

pub const VASP_SCRATCH: Variable = Variable {
    name: "MATMCP_VASP_SCRATCH",
    kind: Kind::Folder,
    meaning: "The folder in which VASP runs. Several nodes must share it",
    default: "`matmcp/vasp` in your cache folder",
};

pub const PMG_VASP_PSP_DIR: Variable = Variable {
    name: "PMG_VASP_PSP_DIR",
    kind: Kind::Folder,
    meaning: "pymatgen's POTCAR library",
    default: "Its value in pymatgen's `.pmgrc.yaml`",
};

pub const VASP_PP_PATH: Variable = Variable {
    name: "VASP_PP_PATH",
    kind: Kind::Folder,
    meaning: "ASE's POTCAR library",
    default: "None",
};

pub const XDG_DATA_HOME: Variable = Variable {
    name: "XDG_DATA_HOME",
    kind: Kind::Setting,
    meaning: "On Linux, the data folder in which `matmcp setup` installs the engines",
    default: "`~/.local/share`",
};

pub const OPTIMADE_URL: Variable = Variable {
    name: "MATMCP_OPTIMADE_URL",
    kind: Kind::Setting,
    meaning: "The base address of an OPTIMADE 1 provider",
    default: "`https://optimade.materialsproject.org`",
};

pub const MP_API_ENDPOINT: Variable = Variable {
    name: "MP_API_ENDPOINT",
    kind: Kind::Setting,
    meaning: "The Materials Project's address. It must be https, except on this machine",
    default: "`https://api.materialsproject.org`",
};

pub const MP_API_KEY: Variable = Variable {
    name: "MP_API_KEY",
    kind: Kind::Secret,
    meaning: "The Materials Project key",
    default: "`PMG_MAPI_KEY`",
};

pub const PMG_MAPI_KEY: Variable = Variable {
    name: "PMG_MAPI_KEY",
    kind: Kind::Secret,
    meaning: "The Materials Project key, as pymatgen names it",
    default: "Its value in pymatgen's `.pmgrc.yaml`",
};

pub const ALL: &[Variable] = &[
    REPO,
    RUNS,
    PYTHON,
    TIME_LIMIT_S,
    QE_COMMAND,
    QE_PSEUDO_DIR,
    QE_LDA_PSEUDO_DIR,
    QE_RELATIVISTIC_PSEUDO_DIR,
    VASP_COMMAND,
    VASP_POTCAR_DIR,
    VASP_SCRATCH,
    PMG_VASP_PSP_DIR,
    VASP_PP_PATH,
    XDG_DATA_HOME,
    OPTIMADE_URL,
    MP_API_ENDPOINT,
    MP_API_KEY,
    PMG_MAPI_KEY,
];
