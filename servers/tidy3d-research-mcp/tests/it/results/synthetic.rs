//! Result files with chosen numbers, in the layout that the official client writes.

use hdf5_pure::FileBuilder;
use serde_json::{Value, json};

const SPEED_OF_LIGHT: f64 = 2.997_924_58e14;

/// A plane wave along z, and monitors that are added one by one.
#[derive(Clone)]
pub(super) struct Synthetic {
    pub(super) root: Value,
    arrays: Vec<Array>,
}

#[derive(Clone)]
struct Array {
    name: &'static str,
    coordinates: Vec<(&'static str, Vec<f64>)>,
    values: Vec<f64>,
}

impl Synthetic {
    pub(super) fn new() -> Self {
        let periodic = json!({ "plus": { "type": "Periodic" }, "minus": { "type": "Periodic" } });
        let simulation = json!({
            "type": "Simulation",
            "size": [1.0, 1.0, 6.0],
            "run_time": 1e-12,
            "boundary_spec": { "x": periodic, "y": periodic },
            "grid_spec": { "wavelength": 1.5 },
            "sources": [{
                "type": "PlaneWave",
                "center": [0, 0, -1.5],
                "size": ["Infinity", "Infinity", 0],
                "direction": "+",
                "source_time": { "type": "GaussianPulse", "freq0": 2e14, "fwidth": 4e13 },
            }],
            "monitors": [],
        });
        let root = json!({ "type": "SimulationData", "simulation": simulation, "data": [], "diverged": false });
        Self {
            root,
            arrays: Vec::new(),
        }
        .ended([20, 20, 100], "1.00e-06")
    }

    /// Writes the log of a run on this grid that ended at this field decay.
    pub(super) fn ended(self, grid: [u32; 3], decay: &str) -> Self {
        let log = format!(
            "Nx, Ny, Nz: {grid:?}\n- Time step 900 / time 1e-13s ( 10 % done), field decay: {decay}\n"
        );
        self.with("/log", log.into())
    }

    /// Sets or adds the member at a JSON pointer.
    pub(super) fn with(mut self, pointer: &str, value: Value) -> Self {
        let (parent, name) = pointer.rsplit_once('/').unwrap();
        self.root.pointer_mut(parent).unwrap()[name] = value;
        self
    }

    /// A flux monitor behind the source, with one value for each nanometre from 1.5 µm on.
    pub(super) fn flux(self, name: &str, values: &[f64]) -> Self {
        let frequencies: Vec<f64> = (0..values.len())
            .map(|step| SPEED_OF_LIGHT / (1.5 + step as f64 * 1e-3))
            .collect();
        let monitor = json!({
            "type": "FluxMonitor", "name": name, "center": [0, 0, 1.5], "size": ["Infinity", "Infinity", 0], "freqs": frequencies,
        });
        let array = Array {
            name: "flux",
            coordinates: vec![("f", frequencies)],
            values: values.to_vec(),
        };
        self.add(
            json!({ "type": "FluxData", "monitor": monitor, "flux": "FluxDataArray" }),
            array,
        )
    }

    /// `Ex` at 1.5 µm on a cube of points 0.01 µm apart, as a function of their indices.
    pub(super) fn volume(self, name: &str, side: usize, field: impl Fn([usize; 3]) -> f64) -> Self {
        let frequencies = vec![SPEED_OF_LIGHT / 1.5];
        let monitor = json!({ "type": "FieldMonitor", "name": name, "size": [1, 1, 1], "freqs": frequencies });
        let axis: Vec<f64> = (0..side).map(|step| step as f64 / 100.0).collect();
        let array = Array {
            name: "Ex",
            coordinates: vec![
                ("x", axis.clone()),
                ("y", axis.clone()),
                ("z", axis),
                ("f", frequencies),
            ],
            values: (0..side.pow(3))
                .map(|at| field([at / side / side, at / side % side, at % side]))
                .collect(),
        };
        self.add(
            json!({ "type": "FieldData", "monitor": monitor, "Ex": "ScalarFieldDataArray" }),
            array,
        )
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        let mut file = FileBuilder::new();
        file.create_dataset("JSON_STRING")
            .with_vlen_strings(&[self.root.to_string().as_str()])
            .with_shape(&[]);
        let mut data = file.create_group("data");
        for (position, array) in self.arrays.iter().enumerate() {
            let mut monitor = data.create_group(&position.to_string());
            let mut group = monitor.create_group(array.name);
            let shape: Vec<u64> = array
                .coordinates
                .iter()
                .map(|(_, points)| points.len() as u64)
                .collect();
            group
                .create_dataset("__xarray_dataarray_variable__")
                .with_f64_data(&array.values)
                .with_shape(&shape);
            for (name, points) in &array.coordinates {
                group.create_dataset(name).with_f64_data(points);
            }
            monitor.add_group(group.finish());
            data.add_group(monitor.finish());
        }
        file.add_group(data.finish());
        file.finish().unwrap()
    }

    fn add(mut self, data: Value, array: Array) -> Self {
        self.root["simulation"]["monitors"]
            .as_array_mut()
            .unwrap()
            .push(data["monitor"].clone());
        self.root["data"].as_array_mut().unwrap().push(data);
        self.arrays.push(array);
        self
    }
}
