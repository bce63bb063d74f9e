//! Crystals that need no database, each with a published PBE gap.

use anyhow::{Context, Result};
use simgate_crystal::Structure;
use simgate_crystal::builders::FccPrototype::{
    self, Antifluorite, Diamond, Element, Rocksalt, Zincblende,
};
use simgate_crystal::builders::{self, Coordination};

use super::{Material, Reference};

const BENCHMARK_SOURCE: &str =
    "github.com/MaxGrossmann/mbpt_benchmark, PBE with norm-conserving potentials";
const ORIGINAL_MATMCP_SOURCE: &str = "github.com/Crystalhihihi/matmcp";

/// The lattice constants, ids and gaps come from [`BENCHMARK_SOURCE`].
const CUBIC_CRYSTALS: [CubicCrystal; 25] = [
    cubic("Si", Diamond("Si"), 5.4305, "mp-149", 0.56),
    cubic("C", Diamond("C"), 3.5666, "mp-66", 4.19),
    cubic("Ge", Diamond("Ge"), 5.6522, "mp-32", 0.07),
    cubic("SiC", Zincblende("Si", "C"), 4.3581, "mp-8062", 1.38),
    cubic("BN", Zincblende("B", "N"), 3.6246, "mp-1639", 4.53),
    cubic("BP", Zincblende("B", "P"), 4.543, "mp-1479", 1.28),
    cubic("AlP", Zincblende("Al", "P"), 5.4625, "mp-1550", 1.58),
    cubic("AlAs", Zincblende("Al", "As"), 5.662, "mp-2172", 1.43),
    cubic("AlSb", Zincblende("Al", "Sb"), 6.135, "mp-2624", 1.22),
    cubic("GaP", Zincblende("Ga", "P"), 5.448, "mp-2490", 1.6),
    cubic("GaAs", Zincblende("Ga", "As"), 5.652, "mp-2534", 0.52),
    cubic("InP", Zincblende("In", "P"), 5.869, "mp-20351", 0.69),
    cubic("ZnS", Zincblende("Zn", "S"), 5.395, "mp-10695", 2.13),
    cubic("ZnSe", Zincblende("Zn", "Se"), 5.674, "mp-1190", 1.26),
    cubic("CdTe", Zincblende("Cd", "Te"), 6.4778, "mp-406", 0.78),
    cubic("BeTe", Zincblende("Be", "Te"), 5.6269, "mp-252", 1.99),
    cubic("MgO", Rocksalt("Mg", "O"), 4.217, "mp-1265", 4.73),
    cubic("CaO", Rocksalt("Ca", "O"), 4.8171, "mp-2605", 3.65),
    cubic("LiH", Rocksalt("Li", "H"), 4.0832, "mp-23703", 3.03),
    cubic("LiCl", Rocksalt("Li", "Cl"), 5.1295, "mp-22905", 6.34),
    cubic("LiF", Rocksalt("Li", "F"), 4.027, "mp-1138", 9.13),
    cubic("NaCl", Rocksalt("Na", "Cl"), 5.6418, "mp-22862", 5.11),
    cubic("Ar", Element("Ar"), 5.256, "mp-23155", 8.7),
    cubic("Mg2Si", Antifluorite("Mg", "Si"), 6.354, "mp-1367", 0.2),
    cubic("InAs", Zincblende("In", "As"), 6.058, "mp-20305", 0.0),
];

struct CubicCrystal {
    formula: &'static str,
    prototype: FccPrototype<'static>,
    /// The measured lattice constant in Å.
    a: f64,
    mp_id: &'static str,
    gap_ev: f64,
}

const fn cubic(
    formula: &'static str,
    prototype: FccPrototype<'static>,
    a: f64,
    mp_id: &'static str,
    gap_ev: f64,
) -> CubicCrystal {
    CubicCrystal {
        formula,
        prototype,
        a,
        mp_id,
        gap_ev,
    }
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
        _ => find_cubic(&key),
    };
    material.with_context(|| {
        let names = CUBIC_CRYSTALS.map(|crystal| crystal.formula).join(", ");
        format!("there is no built-in crystal {name:?}; the names are {names}, Li, TiO2, LiCoO2, MoS2 and MoS2-1T")
    })
}

/// A built-in material whose reference gap `gap_ev` comes from `source`.
fn material(
    structure: Structure,
    mp_id: Option<&str>,
    gap_ev: f64,
    source: &str,
    note: String,
) -> Material {
    Material {
        mp_id: mp_id.map(str::to_owned),
        reference: Some(Reference {
            gap_ev,
            source: source.to_owned(),
            caveat: None,
        }),
        note: Some(note),
        ..Material::new("builtin", structure)
    }
}

fn find_cubic(formula: &str) -> Option<Material> {
    let crystal = CUBIC_CRYSTALS
        .iter()
        .find(|crystal| crystal.formula.eq_ignore_ascii_case(formula))?;
    let structure = builders::face_centred_cubic(crystal.prototype, crystal.a);
    let note = format!(
        "{} structure at the measured a = {} Å",
        crystal.prototype.name(),
        crystal.a
    );
    Some(material(
        structure,
        Some(crystal.mp_id),
        crystal.gap_ev,
        BENCHMARK_SOURCE,
        note,
    ))
}

fn lithium() -> Material {
    let structure = builders::body_centred_cubic("Li", 3.4395);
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

fn mos2_2h() -> Material {
    let structure =
        builders::dichalcogenide_layer("Mo", "S", Coordination::TrigonalPrismatic, 3.18, 3.17);
    let note = "2H monolayer at a = 3.18 Å; the bulk crystal needs a database id or a file";
    Material {
        source: "ase-mx2-builtin".to_owned(),
        ..material(
            structure,
            Some("mp-1023924"),
            1.66,
            ORIGINAL_MATMCP_SOURCE,
            note.to_owned(),
        )
    }
}

fn mos2_1t() -> Material {
    let structure =
        builders::dichalcogenide_layer("Mo", "S", Coordination::Octahedral, 3.2275, 3.089);
    let note = "undistorted 1T monolayer at a = 3.2275 Å; the id is that of the bulk 1T phase";
    Material {
        source: "ase-mx2-builtin".to_owned(),
        is_stable: Some(false),
        ..material(
            structure,
            Some("mp-1238797"),
            0.0,
            ORIGINAL_MATMCP_SOURCE,
            note.to_owned(),
        )
    }
}

fn rutile() -> Material {
    let (a, c, u) = (4.594, 2.959, 0.305);
    let structure = builders::rutile("Ti", "O", a, c, u);
    let note = format!("rutile at the measured a = {a} Å and c = {c} Å");
    let mut rutile = material(
        structure,
        Some("mp-2657"),
        1.875,
        ORIGINAL_MATMCP_SOURCE,
        note,
    );
    if let Some(reference) = &mut rutile.reference {
        reference.caveat = Some("it was computed in the Materials Project's cell".to_owned());
    }
    rutile
}

fn lithium_cobalt_oxide() -> Material {
    let (a, c, z) = (2.816, 14.054, 0.2604);
    let structure = builders::layered_oxide("Li", "Co", a, c, z);
    let note = format!("layered R-3m structure at the measured a = {a} Å and c = {c} Å");
    material(structure, Some("mp-22526"), 0.97, BENCHMARK_SOURCE, note)
}
