//! The evaluated antenna: numbers only, with lengths in millimetres.
//!
//! Meshing, solving, the design review and the pictures all take a [`Scene`] and never see a
//! parameter or an expression, so they work alike whatever described the antenna.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The speed of light in millimetres times gigahertz, so that λ = `LIGHT_SPEED` / f.
pub(crate) const LIGHT_SPEED: f64 = 299.792_458;

/// A position in millimetres, indexed by [`Axis::index`].
pub(crate) type Point = [f64; 3];

/// Everything that decides the outcome of a simulation. Every number is finite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scene {
    pub(crate) band: Band,
    pub(crate) method: Method,
    /// In the order xmin, xmax, ymin, ymax, zmin, zmax. `None` leaves the choice to the method.
    pub(crate) boundaries: Option<[Boundary; 6]>,
    /// Air between the structure and each absorbing face. `None` leaves it to the method.
    pub(crate) air_margin_mm: Option<f64>,
    pub(crate) fdtd: FdtdSettings,
    pub(crate) mesh: MeshSettings,
    pub(crate) far_field: FarFieldSettings,
    pub(crate) primitives: Vec<Primitive>,
    /// In ascending order of their numbers, which are distinct.
    pub(crate) ports: Vec<Port>,
}

impl Scene {
    /// The box around every primitive and port, or `None` if there is none.
    pub(crate) fn bounds(&self) -> Option<Bounds> {
        let primitives = self.primitives.iter().map(|it| it.shape.bounds());
        let ports = self.ports.iter().map(Port::bounds);
        primitives.chain(ports).reduce(Bounds::union)
    }

    /// With every coordinate on a whole nanometre, so that 0.1 + 0.2 and 0.3 share a mesh line.
    pub(crate) fn rounded(&self) -> Self {
        let mut scene = self.clone();
        let mut lengths: Vec<&mut f64> = Vec::new();
        for primitive in &mut scene.primitives {
            match &mut primitive.shape {
                Shape::Box(Bounds { min, max }) => lengths.extend(min.iter_mut().chain(max)),
                Shape::Cylinder {
                    start,
                    stop,
                    radius,
                } => {
                    lengths.extend(start.iter_mut().chain(stop).chain([radius]));
                }
                Shape::Polygon {
                    points,
                    elevation,
                    length,
                    ..
                } => {
                    lengths.extend(points.iter_mut().flatten().chain([elevation, length]));
                }
            }
        }
        for port in &mut scene.ports {
            lengths.extend(port.start.iter_mut().chain(&mut port.stop));
        }
        lengths
            .into_iter()
            .for_each(|length| *length = to_nanometre(*length));
        scene
    }
}

fn to_nanometre(millimetres: f64) -> f64 {
    (millimetres * 1e6).round() / 1e6
}

/// The simulated frequencies, with 0 < `fmin_ghz` < `fmax_ghz`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Band {
    pub fmin_ghz: f64,
    pub fmax_ghz: f64,
}

/// How a model is meshed and when its run stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    // The uniform mesh and the energy criterion of Flores Córdova 2026.
    Article,
    // A graded mesh, and an early stop once fitted poles predict the tail.
    Fast,
}

impl std::str::FromStr for Method {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        match name {
            "article" => Ok(Self::Article),
            "fast" => Ok(Self::Fast),
            _ => anyhow::bail!("use `article` or `fast`"),
        }
    }
}

/// What closes one face of the domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Boundary {
    #[serde(rename = "MUR")]
    Mur,
    #[serde(rename = "PML_8")]
    Pml8,
    #[serde(rename = "PEC")]
    Pec,
    #[serde(rename = "PMC")]
    Pmc,
}

impl Boundary {
    /// Whether waves leave through this face. The others are mirrors and get no air margin.
    pub(crate) fn absorbs(self) -> bool {
        matches!(self, Self::Mur | Self::Pml8)
    }
}

/// When the time stepping ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FdtdSettings {
    pub max_timesteps: u32,
    /// The energy, relative to its peak, at which the signal counts as decayed.
    pub end_criteria_db: f64,
}

impl Default for FdtdSettings {
    fn default() -> Self {
        Self {
            max_timesteps: 30_000,
            end_criteria_db: -40.0,
        }
    }
}

/// How fine the mesh is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MeshSettings {
    /// Cells in the shortest vacuum wavelength.
    pub divisor: f64,
    /// The largest ratio of neighbouring cells.
    pub smooth_ratio: f64,
    /// Cells across a dielectric that is thinner than one cell.
    pub thin_layer_cells: u32,
}

impl Default for MeshSettings {
    fn default() -> Self {
        Self {
            divisor: 20.0,
            smooth_ratio: 1.4,
            thin_layer_cells: 4,
        }
    }
}

/// Whether and where the far field is computed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FarFieldSettings {
    pub enabled: bool,
    /// Empty means at the resonance.
    pub freqs_ghz: Vec<f64>,
    pub theta_step_deg: f64,
}

impl Default for FarFieldSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            freqs_ghz: Vec::new(),
            theta_step_deg: 2.0,
        }
    }
}

/// One body. Where bodies overlap, the highest priority wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Primitive {
    /// Distinct within a scene.
    pub(crate) name: String,
    pub(crate) material: Material,
    pub(crate) priority: i32,
    pub(crate) shape: Shape,
}

/// What a primitive is made of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Material {
    /// A perfect conductor.
    Metal,
    /// A lossy conductor, for flat primitives. `sigma` is in S/m.
    ConductingSheet { sigma: f64, thickness_um: f64 },
    /// The loss is a constant conductivity that gives `tan_d` at `tan_d_freq_ghz`.
    Dielectric {
        eps_r: f64,
        tan_d: f64,
        tan_d_freq_ghz: f64,
    },
}

impl Material {
    pub(crate) fn conducts(self) -> bool {
        !matches!(self, Self::Dielectric { .. })
    }

    /// The priority of a primitive that states none.
    pub(crate) fn default_priority(self) -> i32 {
        if self.conducts() { 10 } else { 0 }
    }
}

/// The space that a primitive fills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// Flat along one axis it is a sheet, and along two a wire of zero radius.
    Box(Bounds),
    /// The axis runs from `start` to `stop`, in any direction, and `radius` is positive.
    Cylinder {
        start: Point,
        stop: Point,
        radius: f64,
    },
    /// An outline in the axes [`Axis::across`] `normal`, extruded from `elevation` to
    /// `elevation + length`. `length` is not negative, and zero gives a sheet.
    Polygon {
        normal: Axis,
        points: Vec<[f64; 2]>,
        elevation: f64,
        length: f64,
    },
}

impl Shape {
    pub(crate) fn bounds(&self) -> Bounds {
        match self {
            Self::Box(bounds) => *bounds,
            Self::Cylinder {
                start,
                stop,
                radius,
            } => {
                let along: Point = std::array::from_fn(|i| stop[i] - start[i]);
                let length_squared: f64 = along.iter().map(|it| it * it).sum();
                let mut bounds = Bounds::between(*start, *stop);
                for (i, component) in along.into_iter().enumerate() {
                    // An end cap reaches r·sin(angle between the cylinder and this axis).
                    let sine = (1.0 - component * component / length_squared)
                        .max(0.0)
                        .sqrt();
                    bounds.min[i] = to_nanometre(bounds.min[i] - radius * sine);
                    bounds.max[i] = to_nanometre(bounds.max[i] + radius * sine);
                }
                bounds
            }
            Self::Polygon {
                normal,
                points,
                elevation,
                length,
            } => {
                let mut bounds = Bounds {
                    min: [f64::INFINITY; 3],
                    max: [f64::NEG_INFINITY; 3],
                };
                bounds.min[normal.index()] = to_nanometre(*elevation);
                bounds.max[normal.index()] = to_nanometre(elevation + length);
                for point in points {
                    for (axis, value) in normal.across().into_iter().zip(point) {
                        bounds.min[axis.index()] = bounds.min[axis.index()].min(*value);
                        bounds.max[axis.index()] = bounds.max[axis.index()].max(*value);
                    }
                }
                bounds
            }
        }
    }
}

/// A lumped port: a resistor, and a source if `excite`, across a gap along `direction`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Port {
    pub(crate) number: u32,
    /// In ohms, and positive.
    pub(crate) resistance: f64,
    pub(crate) direction: Axis,
    /// As the user gave them: they differ along `direction`, and their order is the polarity.
    pub(crate) start: Point,
    pub(crate) stop: Point,
    pub(crate) excite: bool,
}

impl Port {
    /// Above a dielectric and below a metal.
    pub(crate) const PRIORITY: i32 = 5;

    pub(crate) fn bounds(&self) -> Bounds {
        Bounds::between(self.start, self.stop)
    }
}

/// A box along the axes, with `min` ≤ `max` on each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bounds {
    pub(crate) min: Point,
    pub(crate) max: Point,
}

impl Bounds {
    /// The box with two opposite corners, given in any order.
    pub(crate) fn between(a: Point, b: Point) -> Self {
        Self {
            min: std::array::from_fn(|i| a[i].min(b[i])),
            max: std::array::from_fn(|i| a[i].max(b[i])),
        }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            min: std::array::from_fn(|i| self.min[i].min(other.min[i])),
            max: std::array::from_fn(|i| self.max[i].max(other.max[i])),
        }
    }

    pub(crate) fn size(&self) -> Point {
        std::array::from_fn(|i| self.max[i] - self.min[i])
    }
}

/// A Cartesian axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub(crate) const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    pub(crate) fn index(self) -> usize {
        self as usize
    }

    pub(crate) fn name(self) -> &'static str {
        ["x", "y", "z"][self.index()]
    }

    /// The other two axes, in the cyclic order that polygons use: z gives (x, y).
    pub(crate) fn across(self) -> [Self; 2] {
        [
            Self::ALL[(self.index() + 1) % 3],
            Self::ALL[(self.index() + 2) % 3],
        ]
    }
}
