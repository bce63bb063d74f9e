//! A part of an artifact that is small enough for a model to read.

use anyhow::{Result, ensure};
use csv::StringRecord;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simgate_verifier::{Finding, Verdict};

use super::artifact::Artifact;
use super::columns::WAVELENGTH_COLUMN;
use super::metadata::{FORMAT_VERSION, Metadata};
use crate::dataset::check_wavelength;

const DEFAULT_ROWS: usize = 40;
const MAX_ROWS: usize = 200;
/// The limits on a page's rows and metadata. Their sum is below the size at which a tool's result
/// is truncated.
const MAX_TABLE_BYTES: usize = 18_000;
const MAX_METADATA_BYTES: usize = 6000;
const MAX_LINE_BYTES: usize = 4000;

/// Which rows to read.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PageRequest {
    /// From `solve_modes`, `normalize_local_result` or `download_simulation_result`.
    pub artifact_id: String,
    /// Only this monitor.
    monitor: Option<String>,
    /// Only this quantity, such as `transmission`, `s_parameter`, `n_eff` or `Ey`. The metadata then gives its definition, axes and peak.
    quantity: Option<String>,
    /// Only the recorded wavelength nearest to this one, in um. Nothing is interpolated.
    wavelength_um: Option<f64>,
    /// Selected rows to skip: 0 (default), or the `next_offset` of the page before.
    offset: Option<usize>,
    /// Rows to return, 1 to 200 (default 40).
    limit: Option<usize>,
    /// True to read the solver's log in place of the table; `offset` and `limit` (default 200) then count its lines.
    log: Option<bool>,
}

/// Rows of an artifact's table, with the run's verdict.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Page {
    artifact_id: String,
    verdict: Verdict,
    /// Every check on the first page; then only warnings and failures.
    checks: Vec<Finding>,
    notice: &'static str,
    /// On the first page: `metadata.json` for the selection, in as much detail as fits.
    metadata: Option<StoredMetadata>,
    /// Rows of `observables.csv` under a header, without the columns that are empty in all.
    observables_csv: String,
    /// With `log`: lines of the solver's log.
    #[serde(skip_serializing_if = "Option::is_none")]
    solver_log: Option<String>,
    offset: usize,
    /// Rows in the selection.
    total_rows: usize,
    /// Null on the last page.
    next_offset: Option<usize>,
    folder: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct StoredMetadata {
    format_version: u32,
    #[serde(flatten)]
    metadata: Metadata,
}

impl Artifact {
    pub fn page(&self, request: &PageRequest) -> Result<Page> {
        let offset = request.offset.unwrap_or(0);
        let wants_log = request.log == Some(true);
        let limit = request
            .limit
            .unwrap_or(if wants_log { MAX_ROWS } else { DEFAULT_ROWS });
        ensure!(
            (1..=MAX_ROWS).contains(&limit),
            "`limit` must be from 1 to {MAX_ROWS}, but it is: {limit}"
        );
        if wants_log {
            return self.log_page(offset, limit);
        }
        let mut metadata = self.metadata.clone();
        metadata.narrow(request.monitor.as_deref(), request.quantity.as_deref())?;
        let quantities: Vec<_> = metadata.quantities().collect();
        if let Some(wavelength_um) = request.wavelength_um {
            let bands = metadata.frequency_axes().filter_map(|axis| axis.ends);
            check_wavelength(wavelength_um, bands.flatten())?;
        }

        let mut rows = Vec::new();
        let mut total_rows = 0;
        let mut bytes = 0;
        let header = self.for_each_quantity(&quantities, |_, mut quantity_rows| {
            if let Some(wavelength_um) = request.wavelength_um {
                retain_nearest_wavelength(&mut quantity_rows, wavelength_um);
            }
            for row in quantity_rows {
                if total_rows >= offset && rows.len() < limit && bytes < MAX_TABLE_BYTES {
                    // Each field is followed by one byte: a comma or the line's end.
                    bytes += row.as_slice().len() + row.len();
                    rows.push(row);
                }
                total_rows += 1;
            }
        })?;
        ensure!(
            offset == 0 || offset < total_rows,
            "`offset` is past the {total_rows} selected rows: {offset}"
        );
        Ok(Page {
            artifact_id: self.id().to_owned(),
            verdict: self.record.verdict,
            checks: if offset == 0 {
                self.checks()
            } else {
                self.problems()
            },
            notice: self.metadata.notice(self.record.verdict),
            metadata: (offset == 0).then(|| shortened(metadata)).transpose()?,
            observables_csv: without_empty_columns(&header, &rows)?,
            solver_log: None,
            offset,
            total_rows,
            next_offset: Some(offset + rows.len()).filter(|&next| next < total_rows),
            folder: self.folder().absolute().display().to_string(),
        })
    }

    fn log_page(&self, offset: usize, limit: usize) -> Result<Page> {
        let log = self.log()?;
        let lines: Vec<&str> = log
            .lines()
            .flat_map(|line| pieces(line.trim_end()))
            .collect();
        ensure!(
            offset == 0 || offset < lines.len(),
            "`offset` is past the {} lines of the log: {offset}",
            lines.len()
        );
        let mut bytes = 0;
        let fits = |line: &&str| {
            bytes += line.len() + 1;
            bytes <= MAX_TABLE_BYTES
        };
        let shown: Vec<&str> = lines[offset..]
            .iter()
            .copied()
            .take(limit)
            .take_while(fits)
            .collect();
        Ok(Page {
            artifact_id: self.id().to_owned(),
            verdict: self.record.verdict,
            checks: self.problems(),
            notice: self.metadata.notice(self.record.verdict),
            metadata: None,
            observables_csv: String::new(),
            solver_log: Some(shown.join("\n")),
            offset,
            total_rows: lines.len(),
            next_offset: Some(offset + shown.len()).filter(|&next| next < lines.len()),
            folder: self.folder().absolute().display().to_string(),
        })
    }
}

/// Splits a line that is too long for a page.
fn pieces(mut line: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while line.len() > MAX_LINE_BYTES {
        let (piece, rest) = line.split_at(line.floor_char_boundary(MAX_LINE_BYTES));
        pieces.push(piece);
        line = rest;
    }
    pieces.push(line);
    pieces
}

fn retain_nearest_wavelength(rows: &mut Vec<StringRecord>, wavelength_um: f64) {
    let recorded = |row: &StringRecord| row.get(WAVELENGTH_COLUMN)?.parse::<f64>().ok();
    let distance = |other: &f64| (other - wavelength_um).abs();
    let nearest = rows
        .iter()
        .filter_map(recorded)
        .min_by(|left, right| distance(left).total_cmp(&distance(right)));
    rows.retain(|row| nearest.is_some() && recorded(row) == nearest);
}

/// Drops first the details, and then the quantities, until the metadata is small.
fn shortened(mut metadata: Metadata) -> Result<StoredMetadata> {
    let is_long = |metadata: &Metadata| {
        serde_json::to_vec(metadata).map(|text| text.len() > MAX_METADATA_BYTES)
    };
    if is_long(&metadata)? {
        for monitor in &mut metadata.monitors {
            for quantity in &mut monitor.quantities {
                quantity.details = None;
            }
        }
    }
    if is_long(&metadata)? {
        for monitor in &mut metadata.monitors {
            monitor.quantities.clear();
            monitor.unconfined_modes.clear();
        }
    }
    Ok(StoredMetadata {
        format_version: FORMAT_VERSION,
        metadata,
    })
}

fn without_empty_columns(header: &StringRecord, rows: &[StringRecord]) -> Result<String> {
    let is_used =
        |&column: &usize| rows.is_empty() || rows.iter().any(|row| !row[column].is_empty());
    let columns: Vec<usize> = (0..header.len()).filter(is_used).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in std::iter::once(header).chain(rows) {
        writer.write_record(columns.iter().map(|&column| &row[column]))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
