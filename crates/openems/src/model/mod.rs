//! `model.json`: the antenna as its designer wrote it, with parameters and expressions.
//!
//! The layout is that of the original mcp-openems, plus `format_version` and `method`.

mod calculator;
mod describe;
mod edit;
mod evaluate;
mod expression;
mod templates;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_jail::JailedPath;

pub use self::calculator::PatchDesign;
pub(crate) use self::evaluate::MAX_FAR_FIELD_FREQUENCIES;
pub use self::expression::Expression;
pub use self::templates::{Substrate, Template};
use crate::scene::{Axis, Band, Boundary, FarFieldSettings, FdtdSettings, MeshSettings, Method};

const FORMAT_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 16 << 20;

/// A parametric antenna and its simulation settings. Lengths are in millimetres.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Model {
    format_version: u32,
    pub(crate) name: String,
    created: String,
    modified: String,
    unit: Unit,
    parameters: IndexMap<String, f64>,
    frequency: Option<Band>,
    /// Absent in the original's files, where it means `article`.
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<Method>,
    boundaries: Option<[Boundary; 6]>,
    air_margin_mm: Option<f64>,
    fdtd: FdtdSettings,
    mesh: MeshSettings,
    pub(crate) materials: IndexMap<String, MaterialDefinition>,
    pub(crate) primitives: Vec<PrimitiveDefinition>,
    pub(crate) ports: Vec<PortDefinition>,
    nf2ff: FarFieldSettings,
    pub(crate) generated_script_sha: Option<String>,
    /// Keys that mean nothing here, kept so that saving loses none of them.
    #[serde(flatten)]
    #[schemars(skip)]
    pub(crate) unknown: IndexMap<String, serde_json::Value>,
}

impl Model {
    /// An empty model that will use the `fast` method.
    pub(crate) fn new(name: &str) -> Self {
        Self {
            method: Some(Method::Fast),
            ..Self::default()
        }
        .copy_as(name)
    }

    pub(crate) fn with_method(self, method: Method) -> Self {
        Self {
            method: Some(method),
            ..self
        }
    }

    /// The same design under another name, with no history.
    pub(crate) fn copy_as(&self, name: &str) -> Self {
        let mut copy = Self {
            name: name.to_owned(),
            created: local_time(),
            generated_script_sha: None,
            ..self.clone()
        };
        copy.touch();
        copy
    }

    pub(crate) fn read(file: &JailedPath) -> Result<Self> {
        let object: serde_json::Map<_, _> = file.read_stored(MAX_FILE_BYTES, FORMAT_VERSION)?;
        serde_path_to_error::deserialize(serde_json::Value::Object(object))
            .with_context(|| format!("`{file}` is not a valid model; mend it or restore it"))
    }

    /// Marks the model as saved now, by this version.
    pub(crate) fn touch(&mut self) {
        self.format_version = FORMAT_VERSION;
        self.modified = local_time();
    }

    pub fn parameters(&self) -> &IndexMap<String, f64> {
        &self.parameters
    }

    pub fn band(&self) -> Option<Band> {
        self.frequency
    }

    pub fn method(&self) -> Method {
        self.method.unwrap_or(Method::Article)
    }
}

/// The time as the original writes it: local, to the second.
pub(crate) fn local_time() -> String {
    jiff::ZonedDateTime::now()
        .strftime("%Y-%m-%dT%H:%M:%S")
        .to_string()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Unit {
    #[default]
    #[serde(rename = "mm")]
    Millimetre,
}

/// A named material. `sigma` is in S/m.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum MaterialDefinition {
    Metal,
    ConductingSheet {
        sigma: f64,
        thickness_um: f64,
    },
    Dielectric {
        eps_r: Expression,
        #[serde(default = "zero")]
        tan_d: Expression,
        #[serde(default = "one_gigahertz")]
        tan_d_freq_ghz: f64,
    },
}

/// A named body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PrimitiveDefinition {
    pub name: String,
    pub material: String,
    #[serde(flatten)]
    pub shape: ShapeDefinition,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
}

/// The space that a body fills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ShapeDefinition {
    Box {
        start: [Expression; 3],
        stop: [Expression; 3],
    },
    Cylinder {
        start: [Expression; 3],
        stop: [Expression; 3],
        radius: Expression,
    },
    Polygon {
        normal: Axis,
        points: Vec<[Expression; 2]>,
        #[serde(default = "zero")]
        elevation: Expression,
        #[serde(default = "zero")]
        length: Expression,
    },
}

/// A lumped port. `resistance` is in ohms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PortDefinition {
    pub number: u32,
    pub resistance: Expression,
    pub direction: Axis,
    pub start: [Expression; 3],
    pub stop: [Expression; 3],
    pub excite: bool,
}

fn zero() -> Expression {
    Expression::Number(0.0)
}

fn one_gigahertz() -> f64 {
    1.0
}
