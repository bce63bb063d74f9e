//! Crystals that need no database, each with a published PBE gap.

use anyhow::{Context, Result};

use super::{Material, Reference};
use crate::structure::{Site, Structure};
use Prototype::{Antifluorite, Diamond, Fcc, Rocksalt, Zincblende};

const BENCHMARK: &str =
    "github.com/MaxGrossmann/mbpt_benchmark, PBE with norm-conserving potentials";
const ORIGINAL: &str = "github.com/Crystalhihihi/matmcp";
/// On each side of a layer, in Å.
const VACUUM_ANGSTROM: f64 = 10.0;

/// Formula, prototype, elements, measured lattice constant in Å, Materials Project id and PBE gap
/// in eV, all but the prototype from [`BENCHMARK`].
const CUBIC: [(&str, Prototype, &str, f64, &str, f64); 25] = [
    ("Si", Diamond, "Si", 5.4305, "mp-149", 0.56),
    ("C", Diamond, "C", 3.5666, "mp-66", 4.19),
    ("Ge", Diamond, "Ge", 5.6522, "mp-32", 0.07),
    ("SiC", Zincblende, "Si C", 4.3581, "mp-8062", 1.38),
    ("BN", Zincblende, "B N", 3.6246, "mp-1639", 4.53),
    ("BP", Zincblende, "B P", 4.543, "mp-1479", 1.28),
    ("AlP", Zincblende, "Al P", 5.4625, "mp-1550", 1.58),
    ("AlAs", Zincblende, "Al As", 5.662, "mp-2172", 1.43),
    ("AlSb", Zincblende, "Al Sb", 6.135, "mp-2624", 1.22),
    ("GaP", Zincblende, "Ga P", 5.448, "mp-2490", 1.6),
    ("GaAs", Zincblende, "Ga As", 5.652, "mp-2534", 0.52),
    ("InP", Zincblende, "In P", 5.869, "mp-20351", 0.69),
    ("ZnS", Zincblende, "Zn S", 5.395, "mp-10695", 2.13),
    ("ZnSe", Zincblende, "Zn Se", 5.674, "mp-1190", 1.26),
    ("CdTe", Zincblende, "Cd Te", 6.4778, "mp-406", 0.78),
    ("BeTe", Zincblende, "Be Te", 5.6269, "mp-252", 1.99),
    ("MgO", Rocksalt, "Mg O", 4.217, "mp-1265", 4.73),
    ("CaO", Rocksalt, "Ca O", 4.8171, "mp-2605", 3.65),
    ("LiH", Rocksalt, "Li H", 4.0832, "mp-23703", 3.03),
    ("LiCl", Rocksalt, "Li Cl", 5.1295, "mp-22905", 6.34),
    ("LiF", Rocksalt, "Li F", 4.027, "mp-1138", 9.13),
    ("NaCl", Rocksalt, "Na Cl", 5.6418, "mp-22862", 5.11),
    ("Ar", Fcc, "Ar", 5.256, "mp-23155", 8.7),
    ("Mg2Si", Antifluorite, "Mg Si", 6.354, "mp-1367", 0.2),
    ("InAs", Zincblende, "In As", 6.058, "mp-20305", 0.0),
];

/// Arrangements on a face-centred cubic lattice.
#[derive(Clone, Copy)]
enum Prototype {
    Fcc,
    Diamond,
    Zincblende,
    Rocksalt,
    Antifluorite,
}

/// The built-in crystal called `name`, in any letter case.
pub(crate) fn find(name: &str) -> Result<Material> {
    let key = name.trim().to_lowercase().replace(['_', ' '], "-");
    let material = match key.as_str() {
        "mos2" | "mos2-monolayer" | "mos2-2h" | "2h-mos2" => Some(mos2_2h()),
        "mos2-1t" | "1t-mos2" | "mos2-1t-monolayer" => Some(mos2_1t()),
        "tio2" | "rutile" | "tio2-rutile" => Some(rutile()),
        "licoo2" => Some(lithium_cobalt_oxide()),
        "li" => Some(lithium()),
        _ => cubic(&key),
    };
    material.with_context(|| {
        let names = CUBIC.map(|(formula, ..)| formula).join(", ");
        format!("there is no built-in crystal {name:?}; the names are {names}, Li, TiO2, LiCoO2, MoS2 and MoS2-1T")
    })
}

fn material(
    structure: Structure,
    mp_id: Option<&str>,
    gap_ev: f64,
    source: &str,
    note: String,
) -> Material {
    Material {
        source: "builtin".to_owned(),
        structure,
        mp_id: mp_id.map(str::to_owned),
        reference: Some(Reference {
            gap_ev,
            source: source.to_owned(),
            caveat: None,
        }),
        is_stable: None,
        candidates: Vec::new(),
        note: Some(note),
    }
}

fn cubic(key: &str) -> Option<Material> {
    let &(_, prototype, elements, a, mp_id, gap_ev) = CUBIC
        .iter()
        .find(|(formula, ..)| formula.eq_ignore_ascii_case(key))?;
    let (first, second) = elements.split_once(' ').unwrap_or((elements, elements));
    let (name, sites) = match prototype {
        Fcc => ("fcc", vec![(first, 0.0)]),
        Diamond => ("diamond", vec![(first, 0.0), (first, 0.25)]),
        Zincblende => ("zincblende", vec![(first, 0.0), (second, 0.25)]),
        Rocksalt => ("rocksalt", vec![(first, 0.0), (second, 0.5)]),
        Antifluorite => (
            "antifluorite",
            vec![(first, 0.25), (first, 0.75), (second, 0.0)],
        ),
    };
    let half = a / 2.0;
    let structure = Structure {
        cell: [[0.0, half, half], [half, 0.0, half], [half, half, 0.0]],
        sites: sites
            .into_iter()
            .map(|(element, x)| Site::new(element, [x; 3]))
            .collect(),
    };
    let note = format!("{name} structure at the measured a = {a} Å");
    Some(material(structure, Some(mp_id), gap_ev, BENCHMARK, note))
}

fn lithium() -> Material {
    let half = 3.4395 / 2.0;
    let structure = Structure {
        cell: [
            [-half, half, half],
            [half, -half, half],
            [half, half, -half],
        ],
        sites: vec![Site::new("Li", [0.0; 3])],
    };
    let source =
        "a PBE calculation among the test files of github.com/materialsproject/pymatgen-core";
    material(
        structure,
        None,
        0.0,
        source,
        "bcc structure at a = 3.4395 Å".to_owned(),
    )
}

/// The lower sulphur lies below the upper one (2H) or below the other hollow (1T).
fn mos2_layer(a: f64, thickness: f64, lower_sulphur: [f64; 2]) -> Structure {
    let height = thickness + 2.0 * VACUUM_ANGSTROM;
    let offset = thickness / 2.0 / height;
    Structure {
        cell: [
            [a, 0.0, 0.0],
            [-a / 2.0, a * 0.75_f64.sqrt(), 0.0],
            [0.0, 0.0, height],
        ],
        sites: vec![
            Site::new("Mo", [0.0, 0.0, 0.5]),
            Site::new("S", [2.0 / 3.0, 1.0 / 3.0, 0.5 + offset]),
            Site::new("S", [lower_sulphur[0], lower_sulphur[1], 0.5 - offset]),
        ],
    }
}

fn mos2_2h() -> Material {
    let structure = mos2_layer(3.18, 3.17, [2.0 / 3.0, 1.0 / 3.0]);
    let note = "2H monolayer at a = 3.18 Å; the bulk crystal needs a database id or a file";
    Material {
        source: "ase-mx2-builtin".to_owned(),
        ..material(
            structure,
            Some("mp-1023924"),
            1.66,
            ORIGINAL,
            note.to_owned(),
        )
    }
}

fn mos2_1t() -> Material {
    let structure = mos2_layer(3.2275, 3.089, [1.0 / 3.0, 2.0 / 3.0]);
    let note = "undistorted 1T monolayer at a = 3.2275 Å; the id is that of the bulk 1T phase";
    Material {
        source: "ase-mx2-builtin".to_owned(),
        is_stable: Some(false),
        ..material(
            structure,
            Some("mp-1238797"),
            0.0,
            ORIGINAL,
            note.to_owned(),
        )
    }
}

fn rutile() -> Material {
    let (a, c, u) = (4.594, 2.959, 0.305);
    let structure = Structure {
        cell: [[a, 0.0, 0.0], [0.0, a, 0.0], [0.0, 0.0, c]],
        sites: vec![
            Site::new("Ti", [0.0; 3]),
            Site::new("Ti", [0.5; 3]),
            Site::new("O", [u, u, 0.0]),
            Site::new("O", [1.0 - u, 1.0 - u, 0.0]),
            Site::new("O", [0.5 + u, 0.5 - u, 0.5]),
            Site::new("O", [0.5 - u, 0.5 + u, 0.5]),
        ],
    };
    let note = format!("rutile at the measured a = {a} Å and c = {c} Å");
    let mut rutile = material(structure, Some("mp-2657"), 1.875, ORIGINAL, note);
    if let Some(reference) = &mut rutile.reference {
        reference.caveat = Some("it was computed in the Materials Project's cell".to_owned());
    }
    rutile
}

fn lithium_cobalt_oxide() -> Material {
    let (a, c, z) = (2.816, 14.054, 0.2604);
    let (radius, rise) = (a / 3.0_f64.sqrt(), c / 3.0);
    let structure = Structure {
        cell: [
            [a / 2.0, radius / 2.0, rise],
            [-a / 2.0, radius / 2.0, rise],
            [0.0, -radius, rise],
        ],
        sites: vec![
            Site::new("Li", [0.5; 3]),
            Site::new("Co", [0.0; 3]),
            Site::new("O", [z; 3]),
            Site::new("O", [1.0 - z; 3]),
        ],
    };
    let note = format!("layered R-3m structure at the measured a = {a} Å and c = {c} Å");
    material(structure, Some("mp-22526"), 0.97, BENCHMARK, note)
}
