//! The gap and the band edges, as they appear in replies and on the run's page.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use simgate_bands::{Edge, Gap, GapKind, LabelledPoint, Path, Point};
use simgate_report::Cell;

use super::method_error::MethodError;
use super::{BAND_PLOT, BAND_TABLE, Bands, DOS_PLOT, DOS_TABLE};
use crate::properties::{Gated, RunView, convergence, rounded};

#[derive(Debug, Serialize, JsonSchema)]
pub struct BandsReply {
    engine: &'static str,
    params_verified: bool,
    kpts_scf: [usize; 3],
    ecut_ev: f64,
    #[serde(flatten)]
    values: Gated<BandValues>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct BandValues {
    /// The method of every number here, such as `PBE` or `HSE06+SOC`.
    method: String,
    band_gap_ev: f64,
    /// From the cutoff, k-grid, vacuum, relaxed geometry and edge search; the method's own error is far larger.
    gap_uncertainty_ev: Option<f64>,
    /// How far the method's gaps typically are from measured ones. Quote it with the gap.
    #[serde(skip_serializing_if = "Option::is_none")]
    method_error: Option<MethodError>,
    gap_type: GapType,
    direct_gap_ev: Option<f64>,
    indirect_gap_ev: Option<f64>,
    /// The direct and indirect gaps are too close to tell apart.
    near_direct: bool,
    character_certain: bool,
    vbm: Option<BandEdge>,
    cbm: Option<BandEdge>,
    /// An indirect gap that is smaller than the direct one by less than the uncertainty.
    #[serde(skip_serializing_if = "Option::is_none")]
    rival_gap: Option<String>,
    /// How far spin-orbit coupling spreads the top of the valence band.
    #[serde(skip_serializing_if = "Option::is_none")]
    split_off_ev: Option<f64>,
    fermi_ev: f64,
    /// The zero of the plots and tables.
    energy_zero_ev: f64,
    /// Absent for GLLB-SC and HSE06, which give only gaps here.
    #[serde(skip_serializing_if = "Option::is_none")]
    total_energy_ev: Option<f64>,
    dos_at_fermi_per_ev: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dos_uncertainty_per_ev: Option<f64>,
    /// In Bohr magnetons per cell.
    #[serde(skip_serializing_if = "Option::is_none")]
    magnetic_moment: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moment_uncertainty: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metallic_evidence: Option<&'static str>,
    band_path: String,
    bands_png: String,
    dos_png: String,
    bands_csv: String,
    dos_csv: String,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum GapType {
    Direct,
    Indirect,
    ZeroGap,
    Metallic,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct BandEdge {
    /// In fractions of the reciprocal lattice vectors.
    k: Point,
    /// `null` away from the band path.
    label: Option<String>,
    /// Counted from 0.
    band: usize,
    spin: usize,
    energy_ev: f64,
}

impl BandsReply {
    pub(super) fn new(bands: &Bands, view: RunView<'_>) -> Result<Self> {
        let conditions = &bands.conditions;
        Ok(Self {
            engine: conditions.engine.label(),
            params_verified: view.release.has_passed(convergence::Check::ConvergenceGate),
            kpts_scf: conditions.kpts(),
            ecut_ev: conditions.parameters.ecut_ev,
            values: bands.gated_values(view)?,
        })
    }
}

impl BandValues {
    pub(super) fn new(bands: &Bands, view: RunView<'_>) -> Result<Self> {
        let described_gap = bands.described_gap(view.run);
        let (structure, gap) = (&bands.conditions.structure, described_gap.as_ref());
        let zone = structure.zone()?;
        let edge = |edge: Edge| {
            let on_path = bands.path.locate(&zone, edge.point);
            let point = on_path
                .as_ref()
                .map_or(edge.point, |labelled| labelled.point);
            BandEdge::new(edge, point, on_path.map(|labelled| labelled.label))
        };
        let file = |name| view.file_path::<Bands>(name);
        let near_direct = bands.is_near_direct(view.run);
        let uncertainty = bands.gap_uncertainty_ev(view.run);
        let method = &bands.conditions.method;
        Ok(Self {
            method: method.label(),
            split_off_ev: bands
                .split_off
                .map(|split_off| rounded(split_off.energy_ev)),
            band_gap_ev: rounded(bands.gap_ev()),
            gap_uncertainty_ev: uncertainty.map(rounded),
            method_error: gap.and_then(|_| MethodError::of(method)),
            gap_type: GapType::of(gap),
            direct_gap_ev: gap.map(|gap| rounded(gap.direct_gap_ev)),
            indirect_gap_ev: gap.and_then(|gap| gap.indirect_gap_ev).map(rounded),
            near_direct,
            character_certain: uncertainty.is_some() && !near_direct,
            vbm: gap.map(|gap| edge(gap.valence)),
            cbm: gap.map(|gap| edge(gap.conduction)),
            rival_gap: bands.rival_edges(view.run).map(|edges| {
                let [from, to] = edges.map(|rival| edge(rival).place());
                format!("from {from} to {to}")
            }),
            dos_uncertainty_per_ev: bands.dos_uncertainty_per_ev().map(rounded),
            moment_uncertainty: Bands::moment_uncertainty(view.run).map(rounded),
            fermi_ev: rounded(bands.fermi_ev()),
            energy_zero_ev: rounded(bands.zero_ev()),
            total_energy_ev: (!method.functional.corrects_gap())
                .then(|| rounded(bands.ground.energy_ev)),
            dos_at_fermi_per_ev: rounded(bands.dos_at_fermi_per_ev),
            magnetic_moment: bands
                .conditions
                .method
                .has_spin()
                .then(|| rounded(bands.ground.magnetic_moment)),
            metallic_evidence: gap
                .is_none()
                .then_some("the cell's electrons leave a band partly filled"),
            band_path: path_label(&bands.path),
            bands_png: file(BAND_PLOT.file)?,
            dos_png: file(DOS_PLOT.file)?,
            bands_csv: file(BAND_TABLE)?,
            dos_csv: file(DOS_TABLE)?,
        })
    }

    /// The gap and its edges in words, for the run's page.
    pub(super) fn facts(&self) -> Vec<(&'static str, Cell)> {
        let error_bar = match (self.gap_type, self.gap_uncertainty_ev) {
            (GapType::Metallic, _) | (_, None) => String::new(),
            (_, Some(uncertainty)) => format!(" ± {uncertainty:.3}"),
        };
        let near_direct_note = if self.near_direct {
            " (near-direct: the two gaps are too close to tell apart)"
        } else {
            ""
        };
        let mut facts = vec![
            (
                "Band gap",
                Cell::number(format!("{:.3}{error_bar} eV", self.band_gap_ev)),
            ),
            (
                "Character",
                format!("{}{near_direct_note}", self.gap_type).into(),
            ),
        ];
        let typical = self
            .method_error
            .as_ref()
            .map(|error| error.meaning.clone());
        facts.extend(typical.map(|meaning| ("Against experiment", meaning.into())));
        facts.extend(BandEdge::facts(self.vbm.as_ref(), self.cbm.as_ref()));
        facts
    }
}

/// The high-symmetry points of `path`, with a comma where it jumps, as in `Γ-X-U, K-Γ`.
fn path_label(path: &Path) -> String {
    let branch_label = |branch: &Vec<LabelledPoint>| {
        let labels: Vec<_> = branch
            .iter()
            .map(|labelled| labelled.label.as_str())
            .collect();
        labels.join("-")
    };
    let branches: Vec<_> = path.branches().iter().map(branch_label).collect();
    branches.join(", ")
}

impl GapType {
    pub(crate) fn of(gap: Option<&Gap>) -> Self {
        match gap.map(|gap| gap.kind) {
            Some(GapKind::Direct) => Self::Direct,
            Some(GapKind::Indirect) => Self::Indirect,
            Some(GapKind::Zero) => Self::ZeroGap,
            None => Self::Metallic,
        }
    }
}

impl BandEdge {
    /// `point` is the k-point of `edge`, or one that is equivalent by symmetry.
    pub(crate) fn new(edge: Edge, point: Point, label: Option<String>) -> Self {
        Self {
            k: point.map(rounded),
            label,
            band: edge.band,
            spin: edge.spin,
            energy_ev: rounded(edge.energy_ev),
        }
    }

    /// The edge's label, or else its k-point.
    fn place(self) -> String {
        self.label.unwrap_or_else(|| format!("k = {:?}", self.k))
    }

    /// The k-points of the band edges, for the run's page.
    pub(crate) fn facts(
        valence: Option<&Self>,
        conduction: Option<&Self>,
    ) -> Vec<(&'static str, Cell)> {
        let location = |edge: &Self| {
            let fractions = edge.k.map(|fraction| format!("{fraction:.3}")).join(", ");
            format!(
                "{}, k = ({fractions})",
                edge.label.as_deref().unwrap_or("off the path")
            )
        };
        [("Valence top", valence), ("Conduction bottom", conduction)]
            .into_iter()
            .filter_map(|(name, edge)| Some((name, location(edge?).into())))
            .collect()
    }
}
