//! The prompts for the agent and the templates for the student.

use std::str::FromStr;

use anyhow::{Result, bail};
use simgate_antenna::scene::{Boundary, FarFieldSettings, FdtdSettings, MeshSettings, Method};

use crate::script::{ScriptSettings, ScriptSource};

const COMMON_RULES: &str = include_str!("prompts/comun.md");
/// The band of every template in GHz, as Python: 0.6 to 1.4 times the target frequency.
const BAND: &str = "0.6 * f_obj_mhz / 1000, 1.4 * f_obj_mhz / 1000";

/// The agent's role: it designs the antenna itself, or tutors the student who does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Executor,
    Tutor,
}

/// The antenna that the student designs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assignment {
    Dipole,
    Patch,
}

impl Role {
    pub const ALL: [Self; 2] = [Self::Executor, Self::Tutor];

    /// The server's mode.
    pub fn mode(self) -> &'static str {
        match self {
            Self::Executor => "full",
            Self::Tutor => "tutor",
        }
    }

    /// The prompt's name, such as `tutor_dipolo`.
    pub fn prompt_name(self, task: Assignment) -> String {
        format!("{}_{}", self.spanish_name(), task.name())
    }

    /// The prompt's title, in Spanish.
    pub fn prompt_title(self, task: Assignment) -> String {
        format!(
            "Agente {} para la práctica del {}",
            self.spanish_name(),
            task.name()
        )
    }

    pub fn prompt(self, task: Assignment) -> String {
        let role = match self {
            Self::Executor => include_str!("prompts/ejecutor.md"),
            Self::Tutor => include_str!("prompts/tutor.md"),
        };
        let assignment = match task {
            Assignment::Dipole => include_str!("prompts/dipolo.md"),
            Assignment::Patch => include_str!("prompts/parche.md"),
        };
        format!(
            "# {}\n\n{role}\n{assignment}\n{COMMON_RULES}",
            self.prompt_title(task)
        )
    }

    fn spanish_name(self) -> &'static str {
        match self {
            Self::Executor => "ejecutor",
            Self::Tutor => "tutor",
        }
    }
}

impl FromStr for Role {
    type Err = anyhow::Error;

    fn from_str(mode: &str) -> Result<Self> {
        match mode {
            "full" => Ok(Self::Executor),
            "tutor" => Ok(Self::Tutor),
            _ => bail!("use `full` or `tutor`"),
        }
    }
}

impl Assignment {
    pub const ALL: [Self; 2] = [Self::Dipole, Self::Patch];

    /// The Spanish name, as used in the names of folders.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dipole => "dipolo",
            Self::Patch => "parche",
        }
    }

    /// A `simulate.py` with gaps for the parameters, the geometry and the port.
    pub fn template(self, method: Method) -> String {
        let Exercise {
            divisor,
            parameters,
            geometry,
            ports,
        } = match self {
            Self::Dipole => DIPOLE,
            Self::Patch => PATCH,
        };
        let source = ScriptSource {
            elements: None,
            line_probes: None,
            parameters: parameters.to_owned(),
            meshed: None,
            settings: ScriptSettings {
                method,
                band: BAND.to_owned(),
                boundaries: [Boundary::Pml8; 6],
                walls: String::new(),
                air_margin_mm: None,
                mesh: MeshSettings {
                    divisor,
                    ..MeshSettings::default()
                },
                fdtd: FdtdSettings::default(),
                far_field: FarFieldSettings {
                    enabled: true,
                    ..FarFieldSettings::default()
                },
                is_bare_wire: self == Self::Dipole,
            },
            geometry: geometry.to_owned(),
            ports: ports.to_owned(),
        };
        source.to_python()
    }
}

impl FromStr for Assignment {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "dipolo" => Ok(Self::Dipole),
            "parche" => Ok(Self::Patch),
            _ => bail!("use `dipolo` or `parche`"),
        }
    }
}

/// A template's mesh divisor, and its three sections with gaps for the student to fill.
struct Exercise {
    divisor: f64,
    parameters: &'static str,
    geometry: &'static str,
    ports: &'static str,
}

const DIPOLE: Exercise = Exercise {
    divisor: 80.0,
    parameters: "# HUECO 1: cambia cada ... por tu valor, con punto decimal.
f_obj_mhz = ...  # tu frecuencia objetivo, en MHz
L = ...  # longitud total del dipolo, de punta a punta
gap = 2.0  # separación entre los dos brazos
",
    geometry: r#"    # HUECO 2: dibuja los dos brazos sobre el eje z, con el origen en el centro del dipolo.
    # Un hilo delgado es una caja cuyas esquinas solo difieren en una coordenada:
    #     cuerpo = CSX.AddMetal("nombre")
    #     cuerpo.AddBox([x1, y1, z1], [x2, y2, z2], priority=10)
    raise NotImplementedError("falta el HUECO 2: sustituye esta línea por la geometría")
"#,
    ports: r#"    # HUECO 3: alimenta el dipolo con un puerto de 50 Ω. ¿Entre qué dos puntos va?
    #     inicio, fin = [x1, y1, z1], [x2, y2, z2]
    #     return [FDTD.AddLumpedPort(1, resistencia, inicio, fin, "z", excite=1, priority=5)]
    raise NotImplementedError("falta el HUECO 3: sustituye esta línea por el puerto")
"#,
};

const PATCH: Exercise = Exercise {
    divisor: 20.0,
    parameters: "# HUECO 1: cambia cada ... por tu valor, con punto decimal.
f_obj_mhz = ...  # tu frecuencia objetivo, en MHz
L = ...  # largo del parche, en x
W = ...  # ancho del parche, en y
feed = ...  # distancia del centro del parche a la sonda, en x
gnd_x = ...  # largo del sustrato y del plano de tierra
gnd_y = ...  # ancho del sustrato y del plano de tierra
h = 1.6  # espesor del FR-4
eps_r = 4.3  # su permitividad relativa
tan_d = 0.02  # su tangente de pérdidas
",
    geometry: r#"    perdidas = conductividad(eps_r, tan_d, f_obj_mhz / 1000)
    sustrato = CSX.AddMaterial("sustrato", epsilon=eps_r, kappa=perdidas)
    sustrato.AddBox([-gnd_x / 2, -gnd_y / 2, 0], [gnd_x / 2, gnd_y / 2, h], priority=0)
    # HUECO 2: dibuja el plano de tierra y el parche, centrados como el sustrato.
    # Una lámina es una caja cuyas dos esquinas están a la misma altura:
    #     cuerpo = CSX.AddMetal("nombre")
    #     cuerpo.AddBox([x1, y1, z], [x2, y2, z], priority=10)
    raise NotImplementedError("falta el HUECO 2: sustituye esta línea por la geometría")
"#,
    ports: r#"    # HUECO 3: la sonda es un puerto vertical de 50 Ω. ¿Qué dos conductores debe unir?
    #     inicio, fin = [x1, y1, z1], [x2, y2, z2]
    #     return [FDTD.AddLumpedPort(1, resistencia, inicio, fin, "z", excite=1, priority=5)]
    raise NotImplementedError("falta el HUECO 3: sustituye esta línea por el puerto")
"#,
};
