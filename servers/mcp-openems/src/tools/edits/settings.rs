//! The band, the boundaries and the numerical settings.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use simgate_antenna::geometry::Face;
use simgate_antenna::model::{Expression, Model};
use simgate_antenna::scene::{Band, Boundary, Method, PortWeight, RefinedRegion};

use super::EditTool;

pub(super) fn tools() -> Vec<EditTool> {
    vec![
        EditTool::new(
            "oems_set_frequency_range",
            "Sets the simulated band. 0.6 to 1.4 times the design frequency suits most antennas.",
            set_frequency_range,
        ),
        EditTool::new(
            "oems_set_boundaries",
            "Sets what closes the six faces of the domain. MUR and PML_8 absorb; PML_8 is slower \
             and better. PEC (an infinite ground plane) and PMC are mirrors, which touch the \
             structure unless `walls_mm` places them.",
            set_boundaries,
        ),
        EditTool::new(
            "oems_set_air_margin",
            "Sets the air between the structure and each absorbing face.",
            set_air_margin,
        ),
        EditTool::new(
            "oems_set_fdtd",
            "Sets when the time stepping ends. What is left out stays.",
            set_fdtd,
        ),
        EditTool::new(
            "oems_set_mesh",
            "Sets the method and the fineness of the mesh. What is left out stays as it is.",
            set_mesh,
        ),
        EditTool::new(
            "oems_set_farfield",
            "Turns the far field (pattern, directivity, efficiency, gain) on or off for later runs.",
            set_farfield,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct SetFrequencyRange {
    /// The lowest frequency in GHz, above 0. It sets the air margin.
    fmin_ghz: f64,
    /// The highest frequency in GHz. It sets the cell size.
    fmax_ghz: f64,
}

fn set_frequency_range(model: &mut Model, arguments: SetFrequencyRange) -> Result<String> {
    let SetFrequencyRange { fmin_ghz, fmax_ghz } = arguments;
    model.set_band(Band { fmin_ghz, fmax_ghz });
    Ok(format!("the band is {fmin_ghz} to {fmax_ghz} GHz"))
}

#[derive(Deserialize, JsonSchema)]
struct SetBoundaries {
    /// One of MUR, PML_8, PEC, PMC for all faces, or six in the order xmin, xmax, ymin, ymax,
    /// zmin, zmax. `auto` leaves the choice to the method.
    boundaries: Faces,
    /// The position of each PEC or PMC face that lies away from the structure, as in
    /// `{"zmin": 0}`.
    #[serde(default)]
    walls_mm: Walls,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Walls {
    xmin: Option<Expression>,
    xmax: Option<Expression>,
    ymin: Option<Expression>,
    ymax: Option<Expression>,
    zmin: Option<Expression>,
    zmax: Option<Expression>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a boundary's name or a list of them")]
enum Faces {
    List(Vec<String>),
    Text(String),
}

fn set_boundaries(model: &mut Model, arguments: SetBoundaries) -> Result<String> {
    let text = match arguments.boundaries {
        Faces::List(names) => names.join(" "),
        Faces::Text(text) => text,
    };
    let faces = Boundary::parse_faces(&text)?;
    let Walls {
        xmin,
        xmax,
        ymin,
        ymax,
        zmin,
        zmax,
    } = arguments.walls_mm;
    let positions = Face::ALL
        .into_iter()
        .zip([xmin, xmax, ymin, ymax, zmin, zmax]);
    let walls = positions.filter_map(|(face, position)| Some((face.to_string(), position?)));
    model.set_boundaries(faces, walls.collect());
    Ok(match faces {
        Some(faces) => format!("xmin, xmax, ymin, ymax, zmin, zmax are {}", json!(faces)),
        None => "the method chooses the boundaries".to_owned(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct SetAirMargin {
    /// The margin in mm (default 0: automatic).
    #[serde(default)]
    margin_mm: f64,
}

fn set_air_margin(model: &mut Model, arguments: SetAirMargin) -> Result<String> {
    let SetAirMargin { margin_mm } = arguments;
    model.set_air_margin(margin_mm);
    let margin = if margin_mm == 0.0 {
        "automatic".into()
    } else {
        format!("{margin_mm} mm")
    };
    Ok(format!("the air margin is {margin}"))
}

#[derive(Deserialize, JsonSchema)]
struct SetFdtd {
    /// The time step limit, 1000 or more (30000 in a new project).
    max_timesteps: Option<u32>,
    /// The energy in dB that counts as decayed (-40 in a new project).
    end_criteria_db: Option<f64>,
}

fn set_fdtd(model: &mut Model, arguments: SetFdtd) -> Result<String> {
    let fdtd = model.fdtd_mut();
    fdtd.max_timesteps = arguments.max_timesteps.unwrap_or(fdtd.max_timesteps);
    fdtd.end_criteria_db = arguments.end_criteria_db.unwrap_or(fdtd.end_criteria_db);
    Ok(format!(
        "a run ends at {} dB or after {} steps",
        fdtd.end_criteria_db, fdtd.max_timesteps
    ))
}

#[derive(Deserialize, JsonSchema)]
struct SetMesh {
    /// Cells per shortest wavelength, 5 or more (20 in a new project).
    divisor: Option<f64>,
    /// The maximum ratio of adjacent cells, above 1 and at most 2 (1.4 in a new project).
    smooth_ratio: Option<f64>,
    /// Cells across a thin dielectric, 1 or more (4 in a new project).
    thin_layer_cells: Option<u32>,
    /// `fast` (as in a new project) grades the mesh and stops early. `article` is the original
    /// mcp-openems's uniform mesh.
    method: Option<Method>,
    /// False makes `fast` solve the whole model even if it has planes of symmetry.
    symmetry: Option<bool>,
    /// Replaces the boxes that get finer cells: `cell_mm` at most, along x, y and z.
    refine: Option<Vec<RefinedRegion>>,
}

fn set_mesh(model: &mut Model, arguments: SetMesh) -> Result<String> {
    if let Some(method) = arguments.method {
        model.set_method(method);
    }
    if let Some(regions) = arguments.refine {
        model.refined_regions = regions;
    }
    let regions = match model.refined_regions.len() {
        0 => String::new(),
        count => format!(", refined regions: {count}"),
    };
    let method = json!(model.method());
    let mesh = model.mesh_mut();
    mesh.divisor = arguments.divisor.unwrap_or(mesh.divisor);
    mesh.smooth_ratio = arguments.smooth_ratio.unwrap_or(mesh.smooth_ratio);
    mesh.thin_layer_cells = arguments.thin_layer_cells.unwrap_or(mesh.thin_layer_cells);
    mesh.symmetry = arguments
        .symmetry
        .or(mesh.symmetry)
        .filter(|&is_used| !is_used);
    let whole = mesh.symmetry.map_or("", |_| ", solved whole");
    Ok(format!(
        "method {method}, divisor {}, ratio {}, {} cells in a thin layer{whole}{regions}",
        mesh.divisor, mesh.smooth_ratio, mesh.thin_layer_cells
    ))
}

#[derive(Deserialize, JsonSchema)]
struct SetFarField {
    /// Default true.
    enabled: Option<bool>,
    /// Frequencies in GHz, inside the band (default: the resonance).
    #[serde(default)]
    freqs_ghz: Vec<f64>,
    /// The step of the pattern cuts in degrees, 0.1 to 90 (2 in a new project).
    theta_step_deg: Option<f64>,
    /// [theta, phi] in degrees, at which each run gives gain and polarisation (default: kept).
    directions: Option<Vec<[f64; 2]>>,
    /// The ports that each run's far field drives together; [] for the first alone (default: kept).
    weights: Option<Vec<PortWeight>>,
    /// The co-polar field's angle from x towards y (default: the main beam's axis).
    co_polar_deg: Option<f64>,
}

fn set_farfield(model: &mut Model, arguments: SetFarField) -> Result<String> {
    let far_field = model.far_field_mut();
    far_field.enabled = arguments.enabled.unwrap_or(true);
    far_field.freqs_ghz = arguments.freqs_ghz;
    far_field.theta_step_deg = arguments.theta_step_deg.unwrap_or(far_field.theta_step_deg);
    if let Some(directions) = arguments.directions {
        far_field.directions = directions;
    }
    if let Some(weights) = arguments.weights {
        far_field.weights = weights;
    }
    far_field.co_polar_deg = arguments.co_polar_deg;
    Ok(match (far_field.enabled, far_field.freqs_ghz.as_slice()) {
        (false, _) => "the far field is off".to_owned(),
        (true, []) => "the far field is computed at the resonance".to_owned(),
        (true, listed) => format!("the far field is computed at {listed:?} GHz"),
    })
}
