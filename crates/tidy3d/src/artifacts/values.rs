//! Reads an artifact's quantities back as arrays.

use anyhow::Result;
use csv::StringRecord;
use num_complex::Complex64;
use simgate_jail::JailedPath;

use super::artifact::Artifact;
use super::columns::{self, IMAGINARY_COLUMN, REAL_COLUMN};
use super::metadata::QuantityEntry;
use crate::dataset::{Axis, Dimension, Label, Observable};

/// The name of a monitor, and that of one of its quantities.
pub(super) type Name<'a> = (&'a str, &'a str);

impl Artifact {
    /// Each quantity at the points that the table keeps, or `None` if the run lacks it.
    pub(super) fn tabulated(&self, names: &[Name<'_>]) -> Result<Vec<Option<Observable>>> {
        let present = names.iter().enumerate();
        let (positions, entries): (Vec<usize>, Vec<_>) = present
            .filter_map(|(position, &name)| Some((position, self.entry(name)?)))
            .unzip();
        let mut arrays = vec![None; names.len()];
        if !entries.is_empty() {
            self.for_each_quantity(&entries, |index, rows| {
                arrays[positions[index]] = array_of(entries[index], &rows);
            })?;
        }
        Ok(arrays)
    }

    /// Each quantity at all its points. One that the table has thinned comes from the solver's file.
    /// If that file is gone, the quantity is `None`, and the cause is returned too.
    pub(super) fn whole_quantities(
        &self,
        names: &[Name<'_>],
        workspace: &JailedPath,
    ) -> Result<(Vec<Option<Observable>>, Option<String>)> {
        let mut arrays = self.tabulated(names)?;
        let is_thinned = |&name: &Name<'_>| self.entry(name).is_some_and(|it| it.rows < it.values);
        if !names.iter().any(is_thinned) {
            return Ok((arrays, None));
        }
        let file = self.result_file(workspace);
        for (name, array) in names
            .iter()
            .zip(&mut arrays)
            .filter(|(name, _)| is_thinned(name))
        {
            let mut monitors = file.iter().flat_map(|file| &file.monitors);
            let monitor = monitors.find(|monitor| monitor.name == name.0);
            *array = monitor
                .and_then(|monitor| monitor.observable(name.1))
                .cloned();
        }
        let cause = file
            .err()
            .map(|error| format!("its table is thinned, and {error:#}"));
        Ok((arrays, cause))
    }

    pub(super) fn entry(&self, (monitor, quantity): Name<'_>) -> Option<&QuantityEntry> {
        let mut monitors = self.metadata.monitors.iter();
        monitors.find(|it| it.name == monitor)?.quantity(quantity)
    }
}

/// The rows are in row-major order over the quantity's axes.
fn array_of(entry: &QuantityEntry, rows: &[StringRecord]) -> Option<Observable> {
    let mut axes = Vec::new();
    let mut stride = rows.len();
    for axis in &entry.details.as_ref()?.axes {
        let dimension = axis.dimension()?;
        stride = stride.checked_div(axis.kept)?;
        let coordinate = |point: usize| {
            Dimension::parse_coordinate(rows.get(point * stride)?.get(columns::of(dimension))?)
        };
        axes.push(Axis {
            dimension,
            stored: (0..axis.kept).map(coordinate).collect::<Option<_>>()?,
            mirrored: None,
        });
    }
    let value = |row: &StringRecord| {
        let imaginary = row.get(IMAGINARY_COLUMN)?.parse().unwrap_or(0.0);
        Some(Complex64::new(
            row.get(REAL_COLUMN)?.parse().ok()?,
            imaginary,
        ))
    };
    let values: Vec<Complex64> = rows.iter().map(value).collect::<Option<_>>()?;
    let read = move |start: usize, chunk: &mut [Complex64]| {
        chunk.copy_from_slice(&values[start..start + chunk.len()]);
        Ok(())
    };
    let label = Label::derived("", "the values in the table");
    (stride == 1).then(|| Observable::new(&entry.name, label, true, axes, read))
}
