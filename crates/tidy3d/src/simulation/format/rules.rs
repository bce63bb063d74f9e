//! Rules that tie the fields of one object together.

use std::f64::consts::{FRAC_PI_2, PI};

use super::node::Node;

/// Anything lower is taken for a mistake of units.
const MIN_FREQUENCY_HZ: f64 = 1e5;
/// The nearest that a mode may come to travelling along its own plane, in radians.
const GLANCING_MARGIN: f64 = 0.1;
/// The solver keeps poles in single precision.
const MAX_POLE: f64 = 1e38;

/// The field at fault, and why.
type Outcome = Result<(), (&'static str, &'static str)>;

fn require(holds: bool, field: &'static str, message: &'static str) -> Outcome {
    if holds { Ok(()) } else { Err((field, message)) }
}

pub(super) fn check(node: &Node) -> Outcome {
    match node.kind() {
        "Boundary" => boundary(node),
        "ABCBoundary" => require(
            node["conductivity"].is_null() || !node["permittivity"].is_null(),
            "conductivity",
            "needs `permittivity` beside it",
        ),
        "CustomGridBoundaries" => {
            let coords = node["coords"].numbers();
            let rises = coords.len() > 1 && coords.is_sorted_by(|a, b| a < b);
            require(rises, "coords", "must hold two or more rising values")
        }
        "MeshOverrideStructure" => require(
            node["shadow"].is_true() || !node["enforce"].is_true(),
            "enforce",
            "needs `shadow` to be true",
        ),
        "ApodizationSpec" => {
            let (start, end) = (node["start"].optional(), node["end"].optional());
            let ordered = start.zip(end).is_none_or(|(start, end)| start <= end);
            require(ordered, "end", "must not come before `start`")?;
            let needless = start.or(end).is_none();
            require(
                needless || !node["width"].is_null(),
                "width",
                "is needed with `start` or `end`",
            )
        }
        "ModeSpec" => mode_spec(node),
        "ModeSortSpec" => mode_sorting(node),
        "ModeInterpSpec" => {
            let sampling = &node["sampling_spec"];
            let points = sampling["num_points"].whole() + sampling["freqs"].items().len();
            let needed = match node["method"].text() {
                "cubic" => 4,
                "poly" => 3,
                _ => 2,
            };
            require(
                points >= needed,
                "sampling_spec",
                "needs 2 points for `linear`, 3 for `poly` and 4 for `cubic`",
            )
        }
        kind if kind.ends_with("Monitor") => monitor(node),
        _ if !node["source_time"].is_null() => source(node),
        _ => medium(node),
    }
}

fn boundary(node: &Node) -> Outcome {
    let sides = [node["minus"].kind(), node["plus"].kind()];
    let count = |kinds: &[&str]| sides.iter().filter(|side| kinds.contains(side)).count();
    require(
        count(&["BlochBoundary"]) != 1,
        "plus",
        "a Bloch boundary must be on both sides of its axis",
    )?;
    require(
        count(&["Periodic"]) != 1 || count(&["PECBoundary", "PMCBoundary"]) == 1,
        "plus",
        "a periodic side cannot face an absorbing one; give both sides the same type",
    )
}

fn medium(node: &Node) -> Outcome {
    const GAIN: &str = "is negative, which means gain; correct the sign or set `allow_gain`";
    let kind = node.kind();
    let gain_allowed = node["allow_gain"].is_true();
    let terms = node["coeffs"].items();
    if ["Medium", "PerturbationMedium"].contains(&kind) {
        let passive = node["conductivity"].number() >= 0.0;
        require(gain_allowed || passive, "conductivity", GAIN)?;
    }
    if ["Sellmeier", "Lorentz", "Debye"].contains(&kind) {
        let passive = terms.iter().all(|term| term[0].number() >= 0.0);
        require(
            gain_allowed || passive,
            "coeffs",
            "has a negative strength, which means gain; correct the sign or set `allow_gain`",
        )?;
    }
    if kind == "Lorentz" {
        let critical = |term: &Node| term[1].number().abs() == term[2].number();
        require(
            !terms.iter().any(critical),
            "coeffs",
            "has a term whose damping equals its frequency; change one of them slightly",
        )?;
    }
    for pole in node["poles"].items() {
        require(
            pole[0][0].number() <= 0.0,
            "poles",
            "has a pole with a positive real part, which grows without bound",
        )?;
        let modest = |value: &Node| value[0].number().hypot(value[1].number()) <= MAX_POLE;
        require(
            pole.items().iter().all(modest),
            "poles",
            "has a value above 1e38",
        )?;
    }
    if kind == "FullyAnisotropicMedium" {
        tensor(&node["permittivity"])?;
    }
    if kind == "CustomMedium" {
        require(
            node["permittivity"].is_null() != node["eps_dataset"].is_null(),
            "permittivity",
            "give the array either here or as `eps_dataset`, in a `.hdf5` file",
        )?;
    }
    require(
        node["nonlinear_spec"].is_null() || node["modulation_spec"].is_null(),
        "modulation_spec",
        "cannot be combined with `nonlinear_spec`",
    )
}

fn tensor(rows: &Node) -> Outcome {
    // No eigenvalue is below 1 if the tensor less just under the identity is positive definite.
    let [[a, b, c], [d, e, f], [g, h, i]]: [[f64; 3]; 3] = std::array::from_fn(|row| {
        let mut values: [f64; 3] = rows[row].array();
        values[row] -= 1.0 - f64::from(f32::EPSILON);
        values
    });
    let mirrored = |(x, y): (f64, f64)| (x - y).abs() <= 2e-7 + 1e-5 * y.abs();
    let symmetric = [(b, d), (c, g), (f, h)].into_iter().all(mirrored);
    require(symmetric, "permittivity", "must be a symmetric tensor")?;
    let determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g);
    require(
        a > 0.0 && a * e > b * d && determinant > -1e-12,
        "permittivity",
        "has a principal value below 1",
    )
}

fn zero_sides(node: &Node) -> usize {
    let size: [f64; 3] = node["size"].array();
    size.iter().filter(|side| **side == 0.0).count()
}

fn planar(node: &Node) -> Outcome {
    require(
        zero_sides(node) == 1,
        "size",
        "must be a plane: exactly one side is 0",
    )
}

fn source(node: &Node) -> Outcome {
    match node.kind() {
        "PointDipole" | "UniformCurrentSource" | "CustomCurrentSource" => {}
        "TFSF" => require(
            zero_sides(node) == 0,
            "size",
            "must be a volume: no side is 0",
        )?,
        _ => planar(node)?,
    }
    let samples = node["num_freqs"].whole();
    let enough = match node["broadband_method"].text() {
        "chebyshev" => samples <= 20,
        "pole_residue" => samples >= 3,
        _ => true,
    };
    require(
        enough,
        "num_freqs",
        "must be at most 20 for `chebyshev` and at least 3 for `pole_residue`",
    )?;
    let pulse = &node["source_time"];
    let highest = pulse["freq0"].number() + pulse["fwidth"].number();
    require(
        highest.is_nan() || (MIN_FREQUENCY_HZ..f64::INFINITY).contains(&highest),
        "source_time",
        "must be centred on a finite frequency of at least 1e5 Hz; for a wavelength in µm use 2.99792458e14 / wavelength",
    )
}

fn monitor(node: &Node) -> Outcome {
    let kind = node.kind();
    if node["size"].is_null() {
        return Ok(());
    }
    require(!node["name"].text().is_empty(), "name", "must not be empty")?;
    if !node["freqs"].is_null() {
        let frequencies = node["freqs"].numbers();
        require(!frequencies.is_empty(), "freqs", "must not be empty")?;
        require(
            frequencies.iter().all(|hz| *hz >= MIN_FREQUENCY_HZ),
            "freqs",
            "must be at least 1e5 Hz; for a wavelength in µm use 2.99792458e14 / wavelength",
        )?;
    }
    let stop = node["stop"].optional().filter(|stop| *stop != 0.0);
    require(
        stop.is_none_or(|stop| stop >= node["start"].number()),
        "stop",
        "must not come before `start`",
    )?;
    require(
        node["use_colocated_integration"].is_true()
            || !node["colocate"].is_true()
            || kind == "ModeTimeMonitor",
        "use_colocated_integration",
        "can be false only if `colocate` is false",
    )?;
    if kind.contains("Mode") || kind.contains("Overlap") || kind == "DiffractionMonitor" {
        planar(node)?;
    }
    require(
        node["exclude_surfaces"].is_null() || zero_sides(node) == 0,
        "exclude_surfaces",
        "is only for a monitor that is a volume",
    )?;
    let windowed = node["window_size"].numbers().iter().any(|side| *side > 0.0);
    require(
        !windowed || zero_sides(node) == 1,
        "window_size",
        "is only for a monitor that is a plane",
    )?;
    match kind {
        "DiffractionMonitor" => {
            let size = node["size"].numbers();
            let endless = size.iter().filter(|side| side.is_infinite()).count();
            require(
                endless == 2,
                "size",
                "must be \"Infinity\" along both sides",
            )
        }
        "ModeSolverMonitor" => require(
            [&Node::Null, &node["direction"]].contains(&&node["store_fields_direction"]),
            "store_fields_direction",
            "must equal `direction`",
        ),
        "FieldProjectionKSpaceMonitor" => ["ux", "uy"].into_iter().try_for_each(|field| {
            let widest = |a: f64, b: f64| if b.abs() > a.abs() { b } else { a };
            let widest = node[field].numbers().into_iter().reduce(widest);
            let fits = widest.is_some_and(|value| value <= 1.0);
            require(fits, field, "must hold values from -1 to 1")
        }),
        _ => Ok(()),
    }
}

fn mode_spec(node: &Node) -> Outcome {
    let sorting = &node["sort_spec"];
    let from_glancing = (node["angle_theta"].number().rem_euclid(PI) - FRAC_PI_2).abs();
    require(
        from_glancing >= GLANCING_MARGIN,
        "angle_theta",
        "is within 0.1 rad of the mode's own plane; turn the plane instead",
    )?;
    if let Some(radius) = node["bend_radius"].optional() {
        require(radius != 0.0, "bend_radius", "must not be 0")?;
        let has_axis = !node["bend_axis"].is_null();
        require(has_axis, "bend_axis", "is needed with `bend_radius`")?;
    }
    require(
        !node["angle_rotation"].is_true() || node["angle_phi"].number() % FRAC_PI_2 == 0.0,
        "angle_phi",
        "must be a multiple of π/2 with `angle_rotation`",
    )?;
    require(
        sorting["keep_modes"].whole() <= node["num_modes"].whole(),
        "sort_spec",
        "keeps more modes than `num_modes`",
    )?;
    let sorts = !sorting["filter_key"].is_null()
        || !sorting["sort_reference"].is_null()
        || !["", "n_eff"].contains(&sorting["sort_key"].text())
        || sorting["sort_order"].text() == "ascending"
        || sorting["keep_modes"].optional().is_some();
    require(
        node["filter_pol"].is_null() || !sorts,
        "filter_pol",
        "cannot be combined with sorting or filtering in `sort_spec`",
    )?;
    let tracks =
        sorting.is_null() || !sorting["track_freq"].is_null() || !node["track_freq"].is_null();
    require(
        node["interp_spec"].is_null() || tracks,
        "interp_spec",
        "needs `sort_spec.track_freq`",
    )
}

fn mode_sorting(node: &Node) -> Outcome {
    require(
        node["keep_modes"].text() != "filtered" || !node["filter_key"].is_null(),
        "filter_key",
        "is needed to keep only filtered modes",
    )?;
    let keys = [node["filter_key"].text(), node["sort_key"].text()];
    require(
        !keys.contains(&"fill_fraction_box") || !node["bounding_box"].is_null(),
        "bounding_box",
        "is needed for `fill_fraction_box`",
    )
}
