//! Result files with chosen numbers, in the layout that the official client writes.

use std::io::Write;

use hdf5_pure::FileBuilder;
use serde_json::{Value, json};

use crate::fixtures::{WAVEGUIDE, result_bytes};

const SPEED_OF_LIGHT_UM_PER_S: f64 = 2.997_924_58e14;
const PORT_SIZE_UM: [f64; 3] = [0.0, 1.6, 1.6];
const DIRECTION: &str = "direction";

/// The result of a simulation, to which monitors are added one by one.
#[derive(Clone)]
pub(crate) struct Synthetic {
    pub(crate) root: Value,
    /// The arrays of each monitor.
    arrays: Vec<Vec<Array>>,
}

#[derive(Clone)]
struct Array {
    name: &'static str,
    coordinates: Vec<(&'static str, Vec<f64>)>,
    values: Vec<f64>,
    phase_rad: f64,
}

impl Synthetic {
    /// A plane wave along z, in vacuum.
    pub(crate) fn new() -> Self {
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

    /// Silicon of these geometries in silica, with a mode source along x at x = -5 µm.
    pub(crate) fn chip(geometries: &[Value]) -> Self {
        let silicon = json!({ "type": "Medium", "permittivity": 12.11 });
        let structure = |geometry| json!({ "geometry": geometry, "medium": silicon });
        Self::new()
            .with("/simulation/size", json!([12, 12, 2.4]))
            .with("/simulation/boundary_spec", json!({}))
            .with(
                "/simulation/medium",
                json!({ "type": "Medium", "permittivity": 2.085_136 }),
            )
            .with(
                "/simulation/structures",
                geometries.iter().map(structure).collect(),
            )
            .with("/simulation/sources/0/type", json!("ModeSource"))
            .with("/simulation/sources/0/center", json!([-5, 0, 0]))
            .with("/simulation/sources/0/size", json!(PORT_SIZE_UM))
    }

    /// A mode monitor of a chip at 1.5 µm. Each mode has its index, then its power along +x and -x.
    pub(crate) fn modes(self, name: &str, [x, y]: [f64; 2], modes: &[(f64, f64, f64)]) -> Self {
        let frequencies = ("f", vec![SPEED_OF_LIGHT_UM_PER_S / 1.5]);
        let numbers = (
            "mode_index",
            (0..modes.len()).map(|it| it as f64).collect::<Vec<_>>(),
        );
        let monitor = json!({
            "type": "ModeMonitor", "name": name, "center": [x, y, 0], "size": PORT_SIZE_UM,
            "freqs": frequencies.1, "mode_spec": { "num_modes": modes.len() },
        });
        let powers = modes
            .iter()
            .map(|it| it.1)
            .chain(modes.iter().map(|it| it.2));
        let amplitudes = Array {
            phase_rad: 0.0,
            name: "amps",
            coordinates: vec![
                (DIRECTION, vec![1.0, -1.0]),
                frequencies.clone(),
                numbers.clone(),
            ],
            values: powers.map(f64::sqrt).collect(),
        };
        let indices = Array {
            phase_rad: 0.0,
            name: "n_complex",
            coordinates: vec![frequencies, numbers],
            values: modes.iter().map(|it| it.0).collect(),
        };
        let data = json!({
            "type": "ModeData", "monitor": monitor, "amps": "ModeAmpsDataArray", "n_complex": "ModeIndexDataArray",
        });
        self.add(data, vec![amplitudes, indices])
    }

    /// Turns the phase of the last monitor's first array.
    pub(crate) fn with_phase(mut self, phase_rad: f64) -> Self {
        self.arrays.last_mut().unwrap()[0].phase_rad = phase_rad;
        self
    }

    /// A flux monitor of a chip at 1.5 µm, normal to x.
    pub(crate) fn port_flux(self, name: &str, [x, y]: [f64; 2], flux: f64) -> Self {
        let position = self.arrays.len();
        let places = [
            format!("/data/{position}/monitor"),
            format!("/simulation/monitors/{position}"),
        ];
        places.iter().fold(self.flux(name, &[flux]), |file, place| {
            file.with(&format!("{place}/center"), json!([x, y, 0]))
                .with(&format!("{place}/size"), json!(PORT_SIZE_UM))
        })
    }

    /// Writes the log of a run on this grid that ended at this field decay.
    pub(crate) fn ended(self, grid: [u32; 3], decay: &str) -> Self {
        let log = format!(
            "Nx, Ny, Nz: {grid:?}\n- Time step 900 / time 1e-13s ( 10 % done), field decay: {decay}\n"
        );
        self.with("/log", log.into())
    }

    /// Sets or adds the member at a JSON pointer.
    pub(crate) fn with(mut self, pointer: &str, value: Value) -> Self {
        let (parent, name) = pointer.rsplit_once('/').unwrap();
        self.root.pointer_mut(parent).unwrap()[name] = value;
        self
    }

    /// A flux monitor behind the source, with one value for each nanometre from 1.5 µm on.
    pub(crate) fn flux(self, name: &str, values: &[f64]) -> Self {
        let wavelengths_um = (0..values.len()).map(|step| 1.5 + step as f64 * 1e-3);
        self.flux_at(name, &wavelengths_um.collect::<Vec<_>>(), values)
    }

    pub(crate) fn flux_at(self, name: &str, wavelengths_um: &[f64], values: &[f64]) -> Self {
        let frequencies: Vec<f64> = wavelengths_um
            .iter()
            .map(|wavelength| SPEED_OF_LIGHT_UM_PER_S / wavelength)
            .collect();
        let monitor = json!({
            "type": "FluxMonitor", "name": name, "center": [0, 0, 1.5], "size": ["Infinity", "Infinity", 0], "freqs": frequencies,
        });
        let array = Array {
            phase_rad: 0.0,
            name: "flux",
            coordinates: vec![("f", frequencies)],
            values: values.to_vec(),
        };
        self.add(
            json!({ "type": "FluxData", "monitor": monitor, "flux": "FluxDataArray" }),
            vec![array],
        )
    }

    /// `Ex` at 1.5 µm on a cube of points 0.01 µm apart, as a function of their indices.
    pub(crate) fn volume(self, name: &str, side: usize, field: impl Fn([usize; 3]) -> f64) -> Self {
        let frequencies = vec![SPEED_OF_LIGHT_UM_PER_S / 1.5];
        let monitor = json!({ "type": "FieldMonitor", "name": name, "size": [1, 1, 1], "freqs": frequencies });
        let axis: Vec<f64> = (0..side).map(|step| step as f64 / 100.0).collect();
        let array = Array {
            phase_rad: 0.0,
            name: "Ex",
            coordinates: vec![
                ("x", axis.clone()),
                ("y", axis.clone()),
                ("z", axis),
                ("f", frequencies),
            ],
            values: (0..side)
                .flat_map(|x| (0..side).flat_map(move |y| (0..side).map(move |z| [x, y, z])))
                .map(field)
                .collect(),
        };
        self.add(
            json!({ "type": "FieldData", "monitor": monitor, "Ex": "ScalarFieldDataArray" }),
            vec![array],
        )
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let mut file = FileBuilder::new();
        file.create_dataset("JSON_STRING")
            .with_vlen_strings(&[self.root.to_string().as_str()])
            .with_shape(&[]);
        let mut data = file.create_group("data");
        for (position, arrays) in self.arrays.iter().enumerate() {
            let mut monitor = data.create_group(&position.to_string());
            for array in arrays {
                let mut group = monitor.create_group(array.name);
                let shape: Vec<u64> = array
                    .coordinates
                    .iter()
                    .map(|(_, points)| points.len() as u64)
                    .collect();
                let dataset = group.create_dataset("__xarray_dataarray_variable__");
                let (sine, cosine) = array.phase_rad.sin_cos();
                if array.phase_rad == 0.0 {
                    dataset.with_f64_data(&array.values)
                } else {
                    let parts = array.values.iter().flat_map(|it| [it * cosine, it * sine]);
                    let complex = hdf5_pure::CompoundTypeBuilder::new()
                        .f64_field("r")
                        .f64_field("i");
                    dataset.with_compound_data(
                        complex.build().unwrap(),
                        parts.flat_map(f64::to_le_bytes).collect(),
                        array.values.len() as u64,
                    )
                }
                .with_shape(&shape);
                for &(name, ref points) in &array.coordinates {
                    match name {
                        DIRECTION => group.create_dataset(name).with_vlen_strings(&["+", "-"]),
                        _ => group.create_dataset(name).with_f64_data(points),
                    };
                }
                monitor.add_group(group.finish());
            }
            data.add_group(monitor.finish());
        }
        file.add_group(data.finish());
        file.finish().unwrap()
    }

    fn add(mut self, data: Value, arrays: Vec<Array>) -> Self {
        self.root["simulation"]["monitors"]
            .as_array_mut()
            .unwrap()
            .push(data["monitor"].clone());
        self.root["data"].as_array_mut().unwrap().push(data);
        self.arrays.push(arrays);
        self
    }
}

/// A box of a chip, 220 nm thick.
pub(crate) fn guide([start, end]: [f64; 2], y: f64, width: f64) -> Value {
    json!({ "type": "Box", "center": [start.midpoint(end), y, 0], "size": [end - start, width, 0.22] })
}

pub(crate) fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// Files that are no usable result, each with the words that its refusal must contain.
pub(crate) fn unusable_files() -> Vec<(Vec<u8>, &'static str)> {
    let whole = result_bytes(WAVEGUIDE);
    let packed = gzip(&whole);
    let mut foreign = FileBuilder::new();
    foreign.create_dataset("voltage").with_f64_data(&[1.0]);
    let flux = || Synthetic::new().flux("T", &[0.5]);
    let nested = (0..200).fold(json!(0), |inner, _| json!([inner]));
    vec![
        (Vec::new(), "not an HDF5 file"),
        (b"frequency,flux\n1,2\n".to_vec(), "not an HDF5 file"),
        (gzip(&[0; 1 << 16]), "not an HDF5 file"),
        (whole[..20].to_vec(), "cut short"),
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (packed[..packed.len() - 4].to_vec(), "cut short"),
        (foreign.finish().unwrap(), "Tidy3D did not write it"),
        (
            flux().with("/type", json!("Simulation")).bytes(),
            "use `validate_simulation`",
        ),
        (
            flux()
                .with("/type", json!("HeatChargeSimulationData"))
                .bytes(),
            "holds: HeatChargeSimulationData",
        ),
        (flux().with("/attrs", nested).bytes(), "recursion limit"),
        (
            flux()
                .with("/data/0/Ex", json!("ScalarFieldDataArray"))
                .bytes(),
            "lacks `/data/0/Ex",
        ),
        (flux().flux("T", &[0.5]).bytes(), "a name of its own"),
        (
            flux().with("/data", vec![0; 2001].into()).bytes(),
            "more than 2000 monitors",
        ),
    ]
}
