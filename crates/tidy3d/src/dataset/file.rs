//! A result file: its monitors, and the arrays that each of them stored.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::axis::{Axis, Dimension};
use super::excitation::Excitation;
use super::header::{self, FileHeader, MonitorHeader, NamedArray, ResultKind};
use super::modes::ModeFacts;
use super::observable::{Label, Observable};
use super::stored::StoredArray;
use super::{log, symmetry};
use crate::hdf5::Container;
use crate::model::read::SolvedSetup;

const MAX_MONITORS: usize = 2000;
/// A monitor's name is limited because every row of the table repeats it.
const MAX_NAME_BYTES: usize = 256;

pub(crate) struct ResultFile {
    pub(crate) kind: ResultKind,
    /// The JSON of the simulation, or the monitor of a mode solver's result.
    pub(crate) setup_json: Value,
    pub(crate) setup: SolvedSetup,
    pub(crate) log: Option<String>,
    pub(crate) diverged: bool,
    pub(crate) excitation: Excitation,
    pub(crate) monitors: Vec<MonitorData>,
}

pub(crate) struct MonitorData {
    pub(crate) name: String,
    pub(crate) header: MonitorHeader,
    /// The quantities that have been derived from the stored arrays.
    pub(crate) derived: Vec<Observable>,
    pub(crate) stored: Vec<Observable>,
    /// One note, with the reason, for each stored array or expected quantity that is not available.
    pub(crate) left_out: Vec<String>,
    pub(crate) modes: ModeFacts,
}

impl ResultFile {
    /// Reads the JSON and the coordinates. The values are read when they are asked for.
    pub(crate) fn read(container: &Container) -> Result<Self> {
        let root: Value = serde_json::from_str(&container.json()?)
            .context("the file's `JSON_STRING` is not JSON; save or download the file again")?;
        let header = FileHeader::read(&root)?;
        ensure!(
            header.monitors.len() <= MAX_MONITORS,
            "the file has more than {MAX_MONITORS} monitors, the most that are read"
        );
        let mut monitors: Vec<MonitorData> = Vec::new();
        for (position, (pointer, data)) in header.monitors.iter().enumerate() {
            let name = header::monitor_name(data)?;
            ensure!(
                (1..=MAX_NAME_BYTES).contains(&name.len())
                    && monitors.iter().all(|monitor| monitor.name != name),
                "the monitor at `{pointer}/monitor` needs a name of its own, of at most {MAX_NAME_BYTES} bytes"
            );
            let monitor = MonitorData::read(container, name, position, pointer, data)
                .with_context(|| format!("cannot read monitor {name:?}"))?;
            monitors.push(monitor);
        }
        let setup = SolvedSetup::read(header.setup)?;
        Ok(Self {
            kind: header.kind,
            setup_json: header.setup.clone(),
            excitation: Excitation::of(&setup),
            setup,
            log: header.log,
            diverged: header.diverged,
            monitors,
        })
    }

    pub(crate) fn is_time_domain(&self) -> bool {
        self.kind == ResultKind::TimeDomain
    }

    /// The number of cells along x, y and z, if the solver recorded it.
    pub(crate) fn grid_shape(&self) -> Option<[u64; 3]> {
        if self.is_time_domain() {
            return log::grid_shape(self.log.as_ref()?);
        }
        let [x, y, z] = self.monitors.first()?.header.grid_lines.as_ref()?;
        let cells = |lines: &[f64]| (lines.len() as u64).checked_sub(1);
        Some([cells(x)?, cells(y)?, cells(z)?])
    }
}

impl MonitorData {
    /// Reads the monitor's `data`, which is at the JSON `pointer` and at `position` in the file.
    fn read(
        container: &Container,
        name: &str,
        position: usize,
        pointer: &str,
        data: &Value,
    ) -> Result<Self> {
        let mut monitor = Self {
            name: name.to_owned(),
            header: MonitorHeader::read(position, data)?,
            derived: Vec::new(),
            stored: Vec::new(),
            left_out: Vec::new(),
            modes: ModeFacts::default(),
        };
        for array in header::named_arrays(data) {
            monitor.add_stored(container, pointer, &array)?;
        }
        Ok(monitor)
    }

    /// Data that were computed here, and come from no file.
    pub(crate) fn of_values(name: String, type_name: &str, derived: Vec<Observable>) -> Self {
        Self {
            name,
            header: MonitorHeader::of_type(type_name),
            derived,
            stored: Vec::new(),
            left_out: Vec::new(),
            modes: ModeFacts::default(),
        }
    }

    /// The derived quantities, then the stored arrays.
    pub(crate) fn observables(&self) -> impl Iterator<Item = &Observable> {
        self.derived.iter().chain(&self.stored)
    }

    pub(crate) fn observable(&self, name: &str) -> Option<&Observable> {
        self.observables()
            .find(|observable| observable.name == name)
    }

    pub(crate) fn array(&self, array: StoredArray) -> Option<&Observable> {
        self.observable(array.as_ref())
    }

    /// True if the monitor cuts off a part of the signal, so that its spectrum is not the source's.
    pub(crate) fn is_apodized(&self) -> bool {
        let settings = self.header.settings.as_ref();
        settings.is_some_and(|settings| settings.is_apodized)
    }

    /// All of the arrays, or `None` if one of them is missing.
    pub(crate) fn arrays<const N: usize>(
        &self,
        arrays: [StoredArray; N],
    ) -> Option<[&Observable; N]> {
        let found: Option<Vec<_>> = arrays.iter().map(|array| self.array(*array)).collect();
        found?.try_into().ok()
    }

    fn add_stored(
        &mut self,
        container: &Container,
        monitor_pointer: &str,
        &NamedArray { name, class }: &NamedArray<'_>,
    ) -> Result<()> {
        let (Some(dimensions), Ok(array)) = (Dimension::of_class(class), name.parse()) else {
            let note = format!("`{name:.60}` is of a kind that is not read");
            self.left_out.push(note);
            return Ok(());
        };
        let pointer = format!("{monitor_pointer}/{name}");
        let values = container.array(&pointer)?;
        let mut axes = read_axes(container, &pointer, dimensions, &values.shape)?;
        symmetry::expand(&self.header, array, &mut axes)?;
        let label = Label {
            unit: array.unit(),
            meaning: None,
        };
        let is_complex = values.is_complex();
        let reader = move |start, chunk: &mut _| values.read(start, chunk);
        self.stored
            .push(Observable::new(name, label, is_complex, axes, reader));
        Ok(())
    }
}

fn read_axes(
    container: &Container,
    pointer: &str,
    dimensions: &[Dimension],
    shape: &[usize],
) -> Result<Vec<Axis>> {
    let axis = |&dimension: &Dimension| {
        Ok(Axis {
            dimension,
            stored: container.coordinate(pointer, dimension.stored_name())?,
            mirrored: None,
        })
    };
    let axes: Vec<Axis> = dimensions.iter().map(axis).collect::<Result<_>>()?;
    let mut coordinates = axes.iter().flat_map(|axis| &axis.stored);
    ensure!(
        axes.iter().map(Axis::len).eq(shape.iter().copied())
            && coordinates.all(|value| value.is_finite()),
        "the coordinates of `{pointer}` do not fit its values; save or download the file again"
    );
    Ok(axes)
}
