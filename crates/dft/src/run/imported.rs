//! The reply, quantities and page section of an imported calculation. Its quantities have no
//! gate, so they are never final.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_bands::{Edge, GapKind};
use simgate_report::{Cell, Page};

use super::replies::STRUCTURE_FILE;
use super::{Origin, RunReport, Verification, pages};
use crate::import::{Filling, ImportedCalculation};
use crate::properties::bands::{BAND_PLOT, BAND_TABLE, BandEdge, DOS_PLOT, DOS_TABLE, GapType};
use crate::properties::convergence::GAP_TOLERANCE_EV;
use crate::properties::{PROVISIONAL_FOLDER, QuantityField, rounded};

pub(super) const IMPORT_FILE: &str = "import.json";

#[derive(Debug, Serialize, JsonSchema)]
pub struct ImportReply {
    /// The file that was read, and its digest.
    file: String,
    sha256: String,
    engine: &'static str,
    engine_version: Option<String>,
    functional: Option<String>,
    formula: Option<String>,
    n_atoms: Option<usize>,
    ecut_ev: Option<f64>,
    n_kpoints: Option<usize>,
    /// The last structure; of a run that broke off, the first.
    cif: Option<String>,
    /// From before any gate. Do not quote it as a verified result.
    #[serde(skip_serializing_if = "Option::is_none")]
    provisional: Option<ImportedValues>,
    verification_note: Option<String>,
    #[serde(flatten)]
    verification: Verification,
    /// The run's page, for a browser.
    record_html: String,
}

/// What the output does not show is null.
#[derive(Debug, Serialize, JsonSchema)]
struct ImportedValues {
    /// Between the run's own k-points, so the true gap may be smaller.
    band_gap_ev: Option<f64>,
    gap_type: Option<GapType>,
    direct_gap_ev: Option<f64>,
    /// The gap is indirect by under 0.02 eV.
    near_direct: bool,
    vbm: Option<BandEdge>,
    cbm: Option<BandEdge>,
    /// The zero of the plots and tables: the valence top, or else the run's own Fermi level.
    energy_zero_ev: Option<f64>,
    total_energy_ev: Option<f64>,
    max_force_ev_per_a: Option<f64>,
    /// Of the cell, in Bohr magnetons.
    magnetic_moment: Option<f64>,
    bands_png: Option<String>,
    bands_csv: Option<String>,
    dos_png: Option<String>,
    dos_csv: Option<String>,
}

pub(super) fn quantities() -> Vec<QuantityField> {
    vec![
        QuantityField::number("band_gap_ev", "eV"),
        QuantityField::number("direct_gap_ev", "eV"),
        QuantityField::number("total_energy_ev", "eV"),
        QuantityField::number("max_force_ev_per_a", "eV/Å"),
        QuantityField::number("magnetic_moment", "µB"),
        QuantityField::label("gap_type"),
    ]
}

impl RunReport {
    pub fn imported(&self) -> Result<ImportReply> {
        let Origin::Imported(import) = &self.state.origin else {
            bail!("the run was not imported");
        };
        let structure = import.structure.as_ref();
        let (provisional, note) = if self.release.is_withheld() {
            (None, self.release.withholding_note())
        } else {
            let note =
                "an imported run has passed no gate, so these numbers are no verified result";
            (Some(self.imported_values(import)?), note.to_owned())
        };
        Ok(ImportReply {
            file: import.file.clone(),
            sha256: import.sha256.clone(),
            engine: import.engine.label(),
            engine_version: Some(self.state.engine_version.clone()).filter(|text| !text.is_empty()),
            functional: import.functional.clone(),
            formula: structure.map(|structure| structure.formula()),
            n_atoms: structure.map(|structure| structure.sites.len()),
            ecut_ev: import.ecut_ev.map(rounded),
            n_kpoints: import.filled.as_ref().map(|filled| filled.points),
            cif: structure
                .map(|_| self.release.display_path(STRUCTURE_FILE))
                .transpose()?,
            provisional,
            verification_note: Some(note),
            verification: self.verification(),
            record_html: pages::display_path(self)?,
        })
    }

    fn imported_values(&self, import: &ImportedCalculation) -> Result<ImportedValues> {
        let filled = import.filled.as_ref();
        let gap = filled.and_then(|filled| filled.filling.gap());
        let is_metal = filled.is_some_and(|filled| matches!(filled.filling, Filling::Metal));
        let gap_is_known = gap.is_some() || is_metal;
        let edge =
            |edge: Edge, label: &Option<String>| BandEdge::new(edge, edge.point, label.clone());
        let edges = gap.zip(filled);
        let path_if = |name, exists: bool| {
            let path = self
                .release
                .display_path(&format!("{PROVISIONAL_FOLDER}/{name}"))?;
            anyhow::Ok(exists.then_some(path))
        };
        let has_dos = filled.is_some_and(|filled| filled.covers_zone);
        Ok(ImportedValues {
            band_gap_ev: gap_is_known.then(|| gap.map_or(0.0, |gap| rounded(gap.gap_ev))),
            gap_type: gap_is_known.then(|| GapType::of(gap)),
            direct_gap_ev: gap.map(|gap| rounded(gap.direct_gap_ev)),
            near_direct: gap.is_some_and(|gap| {
                gap.kind == GapKind::Indirect
                    && gap.vertical_gap_ev() - gap.gap_ev <= GAP_TOLERANCE_EV
            }),
            vbm: edges.map(|(gap, filled)| edge(gap.valence, &filled.valence_label)),
            cbm: edges.map(|(gap, filled)| edge(gap.conduction, &filled.conduction_label)),
            energy_zero_ev: filled.map(|filled| rounded(filled.zero_ev)),
            total_energy_ev: import.energy_ev.map(rounded),
            max_force_ev_per_a: import.max_force_ev_per_a.map(rounded),
            magnetic_moment: import.magnetic_moment.map(rounded),
            bands_png: path_if(BAND_PLOT.file, filled.is_some())?,
            bands_csv: path_if(BAND_TABLE, filled.is_some())?,
            dos_png: path_if(DOS_PLOT.file, has_dos)?,
            dos_csv: path_if(DOS_TABLE, has_dos)?,
        })
    }
}

impl ImportReply {
    pub(super) fn page_section(self, mut page: Page) -> Page {
        if let Some(values) = &self.provisional {
            page = page.facts(
                "Provisional band edges",
                BandEdge::facts(values.vbm.as_ref(), values.cbm.as_ref()),
            );
        }
        let facts = [
            ("File", Some(self.file)),
            ("SHA-256", Some(self.sha256)),
            ("Engine", Some(self.engine.to_owned())),
            ("Release", self.engine_version),
            ("Functional", self.functional),
            (
                "Cutoff",
                self.ecut_ev.map(|cutoff| format!("{cutoff:.0} eV")),
            ),
            ("k-points", self.n_kpoints.map(|count| count.to_string())),
            ("Atoms", self.n_atoms.map(|count| count.to_string())),
        ];
        let known = facts
            .into_iter()
            .filter_map(|(name, value)| Some((name, Cell::from(value?))));
        page.facts("Imported calculation", known)
    }
}
