//! Turns a layout into a simulation: ports that hold their modes, a grid that resolves the gaps, the
//! symmetry of the wanted mode, and a run in which the light leaves.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use simgate_jail::JailedPath;
use simgate_modes::Wall;
use simgate_verifier::Finding;

use super::coupling::{Optics, PortMode};
use super::layouts::{Designer, Estimates, Layout, PortPlace};
use super::stack::{INFINITY, Layers, Stack};
use super::{ATTRIBUTE, Device, check_length};
use crate::materials::shortened;
use crate::model::{LIGHT_UM_PER_S, Polarization};

/// The default band is 100 nm at 1.55 µm.
const DEFAULT_RELATIVE_BAND: f64 = 0.1 / 1.55;
const MAX_RELATIVE_BAND: f64 = 0.5;
const DEFAULT_STEPS: f64 = 20.0;
/// In wavelengths: the least that a port's plane reaches beyond its core, the straight lead before a
/// port, the way from a port to the boundary, and the length of a guide beyond the device.
const LEAST_TAIL: f64 = 0.5;
const LEAD: f64 = 0.65;
const PORT_TO_BOUNDARY: f64 = 0.65;
const OVERRUN: f64 = 4.0;
/// The domain reaches this many wavelengths beyond the ports' planes.
const SPARE: f64 = 0.05;
/// A source stands this many cells behind its monitor.
const SOURCE_CELLS: f64 = 3.0;
const CELLS_ACROSS_GAP: f64 = 4.0;
const CELLS_ACROSS_LAYER: f64 = 3.0;
/// The pulse's spectral width is at least this share of its frequency.
const LEAST_PULSE_WIDTH: f64 = 0.1;
/// The run allows for the pulse, which lasts this many of its widths, and for this many passes.
const PULSE_WIDTHS: f64 = 15.0;
const PASSES: f64 = 4.0;
const FREQUENCY_COUNTS: [f64; 2] = [51.0, 1501.0];
const POINTS_PER_LINEWIDTH: f64 = 4.0;

pub(super) struct Assembled {
    pub(super) json: Value,
    pub(super) port_names: Vec<String>,
    pub(super) estimates: Estimates,
    pub(super) warnings: Vec<Finding>,
}

struct Assembly<'a> {
    stack: &'a Stack,
    layout: &'a Layout,
    /// The mode at each port, at the longest wavelength, where it is widest.
    modes: Vec<PortMode>,
    polarization: Polarization,
    wavelength_um: f64,
    band: [f64; 2],
    steps_per_wavelength: f64,
}

pub(super) fn assemble(workspace: &JailedPath, device: &Device) -> Result<Assembled> {
    let wavelength_um = check_length("wavelength_um", device.wavelength_um)?;
    check_length("width_um", device.width_um)?;
    let bandwidth_um = device
        .bandwidth_um
        .unwrap_or(DEFAULT_RELATIVE_BAND * wavelength_um);
    ensure!(
        bandwidth_um > 0.0 && bandwidth_um <= MAX_RELATIVE_BAND * wavelength_um,
        "`bandwidth_um` must be above 0 and at most half the wavelength, but it is: {bandwidth_um}"
    );
    let steps_per_wavelength = device.steps_per_wavelength.unwrap_or(DEFAULT_STEPS);
    ensure!(
        (10.0..=100.0).contains(&steps_per_wavelength),
        "`steps_per_wavelength` must be from 10 to 100, but it is: {steps_per_wavelength}"
    );
    let band = [
        wavelength_um - bandwidth_um / 2.0,
        wavelength_um + bandwidth_um / 2.0,
    ];
    let stack = Stack::of(&device.layers(), workspace, band)?;
    let polarization = device.polarization.unwrap_or(Polarization::Te);
    let optics = |wavelength_um| Optics {
        stack: &stack,
        wavelength_um,
        polarization,
    };
    let (mode, widest) = (
        optics(wavelength_um).port_mode(device.width_um)?,
        optics(band[1]).port_mode(device.width_um)?,
    );
    let designer = Designer {
        device,
        optics: &optics(wavelength_um),
        mode,
        pitch_um: device.width_um + 2.0 * tail_um(&widest, 0, wavelength_um),
        lead_um: LEAD * wavelength_um,
        overrun_um: OVERRUN * wavelength_um,
    };
    let layout = designer.layout()?;
    let at_port = |port: &PortPlace| {
        if port.width_um == device.width_um {
            Ok(widest)
        } else {
            optics(band[1]).port_mode(port.width_um)
        }
    };
    let assembly = Assembly {
        stack: &stack,
        layout: &layout,
        modes: layout.ports.iter().map(at_port).collect::<Result<_>>()?,
        polarization,
        wavelength_um,
        band,
        steps_per_wavelength,
    };
    let mut json = assembly.simulation(optics(wavelength_um).walls(), mode.group_index);
    let mut arguments = serde_json::to_value(device)?;
    if let Value::Object(members) = &mut arguments {
        members.retain(|_, value| !value.is_null());
    }
    json["attrs"] = json!({ ATTRIBUTE: arguments });
    let mut estimates = layout.estimates.clone();
    (estimates.n_eff, estimates.n_group) = (mode.n_eff, mode.group_index);
    Ok(Assembled {
        json,
        port_names: layout.ports.iter().map(|it| it.name.to_owned()).collect(),
        estimates,
        warnings: stack.warnings.clone(),
    })
}

impl Device {
    fn layers(&self) -> Layers<'_> {
        Layers {
            thickness_um: self.thickness_um,
            slab_um: self.slab_um,
            sidewall_angle_deg: self.sidewall_angle_deg,
            core: &self.core,
            cladding: &self.cladding,
            substrate: self.substrate.as_ref(),
            optic_axis: self.optic_axis,
        }
    }
}

/// How far a port's plane reaches beyond the core, in steps of a twentieth of the wavelength.
fn tail_um(mode: &PortMode, axis: usize, wavelength_um: f64) -> f64 {
    ((mode.tails_um[axis] / wavelength_um).max(LEAST_TAIL) * 20.0).ceil() / 20.0 * wavelength_um
}

impl Assembly<'_> {
    fn simulation(&self, walls: [Wall; 2], group_index: f64) -> Value {
        let (center, size) = self.domain();
        let mut json = self
            .stack
            .simulation(center, size, self.layout.cores.clone());
        let [lateral, vertical] = walls.map(|wall| if wall == Wall::Electric { -1 } else { 1 });
        json["symmetry"] = json!([
            0,
            lateral * i32::from(self.layout.is_symmetric_in_y),
            vertical * i32::from(self.stack.is_symmetric())
        ]);
        json["grid_spec"] = self.grid();
        let ports = self.layout.ports.iter().zip(&self.modes);
        json["monitors"] = ports.map(|(port, mode)| self.monitor(port, mode)).collect();
        let frequency_hz = LIGHT_UM_PER_S / self.wavelength_um;
        let width_hz =
            (LIGHT_UM_PER_S / self.band[0] - frequency_hz).max(LEAST_PULSE_WIDTH * frequency_hz);
        json["sources"] = json!([self.source(frequency_hz, width_hz)]);
        // A resonator's path already holds its round trips.
        let passes = if self.layout.linewidth_um.is_some() {
            1.1
        } else {
            PASSES
        };
        let flight_s = passes
            * group_index
            * (self.layout.path_um + 2.0 * PORT_TO_BOUNDARY * self.wavelength_um)
            / LIGHT_UM_PER_S;
        json["run_time"] = json!(shortened(PULSE_WIDTHS / (TAU * width_hz) + flight_s));
        json
    }

    fn port_size(&self, port: &PortPlace, mode: &PortMode) -> [f64; 3] {
        let [lateral, vertical] = [0, 1].map(|axis| 2.0 * tail_um(mode, axis, self.wavelength_um));
        let mut size = [
            port.width_um + lateral,
            port.width_um + lateral,
            self.stack.thickness_um.map_or(0.0, |it| it + vertical),
        ];
        size[port.axis] = 0.0;
        size.map(shortened)
    }

    fn domain(&self) -> ([f64; 2], [f64; 3]) {
        let spare = SPARE * self.wavelength_um;
        let mut spans = [[f64::INFINITY, f64::NEG_INFINITY]; 3];
        let mut hold = |center: [f64; 2], reach: [f64; 3]| {
            for (axis, [low, high]) in spans.iter_mut().enumerate() {
                let center = center.get(axis).unwrap_or(&0.0);
                (*low, *high) = (
                    low.min(center - reach[axis]),
                    high.max(center + reach[axis]),
                );
            }
        };
        for (port, mode) in self.layout.ports.iter().zip(&self.modes) {
            let mut reach = self
                .port_size(port, mode)
                .map(|it| it / 2.0 + spare + self.stack.wall_overhang_um());
            reach[port.axis] = PORT_TO_BOUNDARY * self.wavelength_um;
            hold(port.position, reach);
        }
        let margin =
            tail_um(&self.modes[0], 0, self.wavelength_um) + spare + self.stack.wall_overhang_um();
        for &point in &self.layout.extremes {
            hold(point, [margin, margin, 0.0]);
        }
        let mut size = spans.map(|[low, high]| shortened(high - low));
        if self.stack.thickness_um.is_none() {
            size[2] = 0.0;
        }
        (
            [0, 1].map(|axis| shortened(spans[axis][0].midpoint(spans[axis][1]))),
            size,
        )
    }

    /// A cell that is at least as large as those in the core.
    fn cell_um(&self) -> f64 {
        self.wavelength_um / self.steps_per_wavelength / self.modes[0].n_eff
    }

    fn grid(&self) -> Value {
        let refine = self.steps_per_wavelength / DEFAULT_STEPS;
        let region = |center: [f64; 3], size: Value, axis: usize, step: f64| {
            let mut steps = [None; 3];
            steps[axis] = Some(shortened(step));
            let geometry = json!({ "type": "Box", "center": center, "size": size });
            (step < self.cell_um()).then(|| json!({ "type": "MeshOverrideStructure", "geometry": geometry, "dl": steps, "shadow": false }))
        };
        let mut overrides = Vec::new();
        for &[[left, right], [low, high]] in &self.layout.gaps {
            let size = json!([
                right - left,
                high - low,
                self.stack.thickness_um.map_or(json!(INFINITY), Value::from)
            ]);
            overrides.extend(region(
                [left.midpoint(right), low.midpoint(high), 0.0],
                size,
                1,
                (high - low) / (CELLS_ACROSS_GAP * refine.max(1.0)),
            ));
        }
        if let Some(thickness) = self.stack.thickness_um {
            let [bottom, top] = self.stack.ridge();
            for [low, high] in [[-thickness / 2.0, bottom], [bottom, top]]
                .into_iter()
                .filter(|[low, high]| low < high)
            {
                let size = json!([INFINITY, INFINITY, high - low]);
                overrides.extend(region(
                    [0.0, 0.0, low.midpoint(high)],
                    size,
                    2,
                    (high - low) / (CELLS_ACROSS_LAYER * refine.max(1.0)),
                ));
            }
        }
        let automatic =
            json!({ "type": "AutoGrid", "min_steps_per_wvl": self.steps_per_wavelength });
        json!({ "grid_x": automatic, "grid_y": automatic, "grid_z": automatic, "wavelength": self.wavelength_um, "override_structures": overrides })
    }

    /// The members that a port's source and monitor share. Mode 0 is the wanted one.
    fn plane(&self, position: [f64; 2], port: &PortPlace, mode: &PortMode) -> Value {
        let mut size = json!(self.port_size(port, mode));
        if self.stack.thickness_um.is_none() {
            size[2] = INFINITY.into();
        }
        let mut spec = json!({ "type": "ModeSpec", "num_modes": mode.rank + 1 });
        if mode.rank > 0 {
            spec["sort_spec"] = json!({ "filter_key": format!("{}_fraction", self.polarization), "filter_reference": 0.5 });
        }
        json!({ "center": [shortened(position[0]), shortened(position[1]), 0.0], "size": size, "mode_spec": spec })
    }

    fn monitor(&self, port: &PortPlace, mode: &PortMode) -> Value {
        let [shortest, longest] = self.band;
        let wanted = self
            .layout
            .linewidth_um
            .map_or(0.0, |it| POINTS_PER_LINEWIDTH * (longest - shortest) / it);
        // An even number of steps puts a point on the central wavelength.
        let steps = 2.0 * (wanted.clamp(FREQUENCY_COUNTS[0], FREQUENCY_COUNTS[1]) / 2.0).floor();
        let wavelengths =
            (0..=steps as usize).map(|it| longest - (longest - shortest) * it as f64 / steps);
        let mut monitor = self.plane(port.position, port, mode);
        monitor["type"] = "ModeMonitor".into();
        monitor["name"] = port.name.into();
        monitor["freqs"] = wavelengths
            .map(|it| (LIGHT_UM_PER_S / it).round())
            .collect();
        monitor
    }

    fn source(&self, frequency_hz: f64, width_hz: f64) -> Value {
        /// The mode is solved at one frequency for each such share of the wavelength in the band.
        const BAND_PER_SAMPLE: f64 = 0.025;
        let port = &self.layout.ports[0];
        let mut position = port.position;
        position[port.axis] -= port.inwards.sign() * SOURCE_CELLS * self.cell_um();
        let mut source = self.plane(position, port, &self.modes[0]);
        source["type"] = "ModeSource".into();
        source["direction"] = port.inwards.to_string().into();
        source["num_freqs"] =
            (((self.band[1] - self.band[0]) / self.wavelength_um / BAND_PER_SAMPLE)
                .ceil()
                .min(11.0) as u32)
                .into();
        source["source_time"] = json!({ "type": "GaussianPulse", "freq0": frequency_hz.round(), "fwidth": width_hz.round() });
        source
    }
}
