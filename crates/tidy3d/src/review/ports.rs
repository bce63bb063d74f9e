//! Reviews each mode source and monitor by the modes that it will find.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_modes::Wall;

use super::Review;
use super::port_modes::{MAX_MODES, PortMode, PortModes};
use crate::model::{AXES, ModeSpec, MonitorKind, Point, Polarization, SourceKind, transverse_axes};
use crate::notes::{ReviewCheck, rounded};
use crate::ports::{Cut, Port, Role};

/// These keep validation brief. Ports with the same cross-section are solved once.
const MAX_PORTS: usize = 40;
const MAX_DIFFERENT_PORTS: usize = 8;
/// The shares of |E|² outside the plane at which a port warns and fails.
const WARNING_SHARE: f64 = 0.01;
const FAILING_SHARE: f64 = 0.2;
/// A mode or a beam that is centred this near to a plane is centred on it.
const ON_PLANE_UM: f64 = 1e-6;
/// A smaller component of a unit vector is taken for rounding.
const NEGLIGIBLE: f64 = 1e-3;
/// A finite solid that is this many times wider than the domain was probably given in nm.
const OVERSIZE: f64 = 20.0;

/// The mode that a port launches or lists first, without an error bar.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PortSummary {
    /// The place in the JSON, such as `sources[0]`.
    pub(crate) path: String,
    /// A rough value; `solve_modes` gives one with an error bar.
    pub(crate) n_eff: f64,
    pub(crate) n_group: f64,
    pub(crate) polarization: Polarization,
}

/// A port that has the guided mode that it asks for.
pub(super) struct GuidedPort<'a> {
    pub(super) port: &'a Port<'a>,
    pub(super) mode: PortMode,
    /// The centre of the mode's |E|².
    pub(super) centroid: Point,
    modes: Rc<PortModes>,
}

impl Review<'_> {
    pub(super) fn ports(&mut self) -> Vec<PortSummary> {
        let planes = self.model.planes();
        let mut known = HashMap::new();
        let mut guided = Vec::new();
        let is_port = |port: &&Port<'_>| port.spec.is_some() || port.mode_source().is_some();
        for (position, port) in planes.iter().filter(is_port).enumerate() {
            match self.port(port, position, &mut known) {
                Ok(port) => guided.extend(port),
                Err(error) => self
                    .notes
                    .unchecked(port.path, format!("its modes: {error:#}")),
            }
        }
        self.polarization_at_monitors(&guided);
        self.connections(&guided);
        let to_thousandths = |value: f64| (value * 1e3).round() / 1e3;
        let summary = |it: &GuidedPort<'_>| PortSummary {
            path: it.port.path.to_owned(),
            n_eff: to_thousandths(it.mode.n_eff),
            n_group: to_thousandths(it.mode.group_index),
            polarization: it.mode.polarization(),
        };
        guided.iter().map(summary).collect()
    }

    fn port<'p>(
        &mut self,
        port: &'p Port<'p>,
        position: usize,
        known: &mut HashMap<String, Rc<PortModes>>,
    ) -> Result<Option<GuidedPort<'p>>> {
        const TOO_MANY: &str =
            "there are too many ports to solve them all; give this one to `solve_modes`";
        ensure!(position < MAX_PORTS, TOO_MANY);
        let spec = port.spec.context("microwave modes are not solved")?;
        let (frequency_hz, wavelength_um) = port
            .frequency_hz
            .zip(port.wavelength_um())
            .context("it has no frequency")?;
        let cut = Cut::of(self.model, port, wavelength_um)?;
        let key = PortModes::key(&cut, &spec, frequency_hz)?;
        if !known.contains_key(&key) {
            ensure!(known.len() < MAX_DIFFERENT_PORTS, TOO_MANY);
            known.insert(key.clone(), Rc::new(PortModes::of(&cut, &spec)?));
        }
        let modes = Rc::clone(&known[&key]);
        let index = port.mode_source().map_or(0, |source| source.mode_index);
        ensure!(
            index < MAX_MODES,
            "only the first {MAX_MODES} are solved here; see `solve_modes`"
        );
        ensure!(
            spec.target_index
                .is_none_or(|it| it >= modes.cladding_index)
                || !modes.listed.is_empty(),
            "`target_neff` asks for a leaky mode below the cladding's index, and those are not sought"
        );
        let Some(&mode) = modes
            .listed
            .get(if spec.has_other_order { 0 } else { index })
        else {
            if index < spec.mode_count {
                self.no_guided_mode(port, &cut, &modes);
            }
            return Ok(None);
        };
        if spec.has_other_order {
            self.notes.unchecked(
                port.path,
                "which mode `sort_spec` puts first; the highest was reviewed",
            );
        }
        self.choice_of_mode(port, &spec, &modes, index);
        self.plane_holds(port, &cut, &modes, &mode);
        let center = cut.profile.center();
        let centroid = [0, 1].map(|axis| center[axis] + mode.centroid[axis]);
        self.guide_direction(port, &cut, centroid);
        Ok(Some(GuidedPort {
            port,
            mode,
            centroid: cut.profile.point(centroid, 0.0),
            modes,
        }))
    }

    fn no_guided_mode(&mut self, port: &Port<'_>, cut: &Cut<'_>, modes: &PortModes) {
        let label = &port.label;
        let (detail, fix) = if !modes.listed.is_empty() {
            let detail = format!(
                "{label} launches a mode that is not guided, since the plane has only {}",
                modes.listed.len()
            );
            (detail, "lower `mode_index`, or widen the guide")
        } else if let Some(hidden) = modes.without_symmetry.first() {
            let detail = format!(
                "`symmetry` admits no guided mode at {label}; it rules out the {}",
                described(hidden)
            );
            return self.notes.fail(
                ReviewCheck::NoGuidedMode,
                detail,
                &symmetry_for(cut.profile.axes, hidden),
            );
        } else if let Some(oversize) = self.oversize_solid(port) {
            (
                format!("{label} has no guided mode, since it lies wholly within {oversize}"),
                "give lengths in µm, not nm",
            )
        } else if !modes.has_core {
            let detail = format!(
                "{label} has no guided mode, since its plane holds no core that is denser than the cladding's index of {}",
                rounded(modes.cladding_index)
            );
            (
                detail,
                "centre the plane on the guide, run the guide through it, and check the core's medium",
            )
        } else {
            let detail = format!(
                "{label} has no guided mode: the core is below its cutoff in a cladding of index {}",
                rounded(modes.cladding_index)
            );
            (
                detail,
                "enlarge the core, and check the media and the wavelength",
            )
        };
        self.notes.fail(ReviewCheck::NoGuidedMode, detail, fix);
    }

    /// The last solid that covers the plane and has the shape of a guide in the wrong unit.
    fn oversize_solid(&self, port: &Port<'_>) -> Option<String> {
        let axes = transverse_axes(port.normal);
        let order = self.model.painting_order();
        let top = order.iter().rfind(|it| it.geometry.contains(port.center))?;
        let [width, height] = axes.map(|axis| top.geometry.bounds.size()[axis]);
        let is_oversize = |(axis, size): (usize, f64)| {
            self.model.size[axis] == 0.0
                || (size.is_finite() && size > OVERSIZE * self.model.size[axis])
        };
        (axes.into_iter().zip([width, height]).all(is_oversize)).then(|| {
            format!(
                "{}, which is {} × {} µm",
                top.label(),
                rounded(width),
                rounded(height)
            )
        })
    }

    /// Flags a first mode that is not the one meant.
    fn choice_of_mode(
        &mut self,
        port: &Port<'_>,
        spec: &ModeSpec,
        modes: &PortModes,
        index: usize,
    ) {
        let (label, first) = (&port.label, &modes.listed[0]);
        let axes = transverse_axes(port.normal);
        let hidden = |wanted: Polarization| {
            let mut others = modes.without_symmetry.iter();
            others.find(|it| it.polarization() == wanted && it.symmetry != first.symmetry)
        };
        if let Some(n_eff) = modes.substrate_mode {
            let detail = format!(
                "the plane of {label} reaches into the substrate, so its mode 0 is a wave of the substrate (n_eff {}), not the guide's {}",
                rounded(n_eff),
                described(first)
            );
            let fix = format!(
                "end the plane before the substrate, or set `mode_spec.target_neff` to {}",
                rounded(first.n_eff)
            );
            self.notes.fail(ReviewCheck::ModeInSubstrate, detail, &fix);
        }
        if let Some(wanted) = spec.polarization.filter(|&it| it != first.polarization()) {
            let (cause, fix) = match hidden(wanted) {
                Some(mode) => ("`symmetry` rules that out", symmetry_for(axes, mode)),
                None => (
                    "its filter only reorders the modes that were solved",
                    "raise `mode_spec.num_modes`, and check that the guide has such a mode"
                        .to_owned(),
                ),
            };
            let detail = format!(
                "{label} asks for {wanted}, but gets the {}, since {cause}",
                described(first)
            );
            self.notes
                .fail(ReviewCheck::WrongPolarization, detail, &fix);
        } else if let Some(fundamental) =
            hidden(first.polarization()).filter(|it| it.n_eff > first.n_eff)
            && index == 0
            && spec.target_index.is_none()
            && modes.cores.iter().all(|cores| cores.len() < 2)
        {
            let detail = format!(
                "`symmetry` rules out the fundamental {} at {label}, so mode 0 is the higher-order {}",
                described(fundamental),
                described(first)
            );
            self.notes.warn(
                ReviewCheck::HigherOrderMode,
                detail,
                &symmetry_for(axes, fundamental),
            );
        }
    }

    fn plane_holds(&mut self, port: &Port<'_>, cut: &Cut<'_>, modes: &PortModes, mode: &PortMode) {
        let label = &port.label;
        let is_solver =
            matches!(port.role, Role::Monitor(it) if matches!(it.kind, MonitorKind::ModeSolver(_)));
        for (axis, cores) in modes.cores.iter().enumerate().filter(|_| !is_solver) {
            let center = cut.profile.center()[axis];
            let plane = cut.plane[axis].map(|it| it - center);
            let holds = |[low, high]: &[f64; 2], at: f64| (*low..=*high).contains(&at);
            let own = cores.iter().find(|core| holds(core, 0.0));
            let is_cut = |core: &&[f64; 2]| {
                Some(*core) != own && plane.iter().any(|&side| holds(core, side))
            };
            let cuts_other = own.is_some()
                && cores.iter().any(|core| is_cut(&core))
                && mode.share_outside > WARNING_SHARE;
            if cuts_other
                || (cores.len() > 1 && own.is_some_and(|own| !holds(own, mode.centroid[axis])))
            {
                let verb = if cuts_other { "cuts" } else { "holds" };
                let detail = format!(
                    "the plane of {label} {verb} a second guide along {}, so its mode is not that of the guide on which it is centred",
                    AXES[cut.profile.axes[axis]]
                );
                let fix = "end the plane in the gap between the guides, or lead them apart before the port";
                return self
                    .notes
                    .warn(ReviewCheck::ModePlaneHoldsOtherGuide, detail, fix);
            }
        }
        if mode.share_outside > WARNING_SHARE {
            let [width, height] = cut.plane.map(|[low, high]| rounded(high - low));
            let detail = format!(
                "{} % of the mode's |E|² lies outside the plane of {label}, which is {width} × {height} µm",
                rounded(100.0 * mode.share_outside)
            );
            let fix = "centre the plane on the guide, and enlarge it and the domain until the field has died away at its sides";
            self.notes.flag_as(
                mode.share_outside > FAILING_SHARE,
                ReviewCheck::ModePlaneTooSmall,
                detail,
                fix,
            );
        }
    }

    /// Flags mode monitors that list only modes which the sources cannot excite.
    fn polarization_at_monitors(&mut self, guided: &[GuidedPort<'_>]) {
        let model = self.model;
        let [source] = &model.sources[..] else {
            return;
        };
        let launched = guided.iter().find(|it| it.port.path == source.path);
        for monitor in guided {
            let is_whole_list = monitor
                .port
                .spec
                .is_some_and(|it| it.mode_count <= MAX_MODES && !it.has_other_order);
            if !matches!(monitor.port.role, Role::Monitor(it) if it.records_mode_spectra())
                || !is_whole_list
            {
                continue;
            }
            for (local, axis) in transverse_axes(monitor.port.normal).into_iter().enumerate() {
                let is_flat = model.size[axis] == 0.0;
                let mirror = monitor.centroid[axis];
                let wall = match (&source.kind, launched) {
                    (SourceKind::Mode(_), Some(it))
                        if is_flat || (it.centroid[axis] - mirror).abs() < ON_PLANE_UM =>
                    {
                        let mut axes = transverse_axes(it.port.normal).into_iter();
                        axes.position(|it| it == axis)
                            .and_then(|local| it.mode.symmetry[local])
                    }
                    (SourceKind::Wave(wave), _)
                        if (is_flat || (source.center[axis] - mirror).abs() < ON_PLANE_UM)
                            && wave.propagation()[axis].abs() < NEGLIGIBLE =>
                    {
                        wall_of(wave.polarization()[axis])
                    }
                    _ => None,
                };
                let is_opposite = |mode: &PortMode| {
                    mode.symmetry[local]
                        .zip(wall)
                        .is_some_and(|(own, wall)| own != wall)
                };
                if monitor.modes.listed.iter().all(is_opposite)
                    && self.is_mirror_symmetric(axis, mirror)
                {
                    let detail = format!(
                        "{} lists only the {}, whose symmetry along {} is opposite to that of {}; the device keeps that symmetry, so the monitor will read zero",
                        monitor.port.label,
                        described(&monitor.mode),
                        AXES[axis],
                        source.path
                    );
                    let fix = "change the source's `pol_angle` or `mode_index`, or raise the monitor's `num_modes`";
                    self.notes.fail(ReviewCheck::WrongPolarization, detail, fix);
                    break;
                }
            }
        }
    }
}

/// The wall that fits a wave whose unit field has this component along the wall's normal.
fn wall_of(normal_component: f64) -> Option<Wall> {
    const NEARLY_ALL: f64 = 0.999;
    match normal_component.powi(2) {
        share if share > NEARLY_ALL => Some(Wall::Electric),
        share if share < 1.0 - NEARLY_ALL => Some(Wall::Magnetic),
        _ => None,
    }
}

fn described(mode: &PortMode) -> String {
    format!(
        "{} mode of n_eff {}",
        mode.polarization(),
        rounded(mode.n_eff)
    )
}

/// Advice on the symmetry that admits `mode`, in a plane with these axes.
fn symmetry_for(axes: [usize; 2], mode: &PortMode) -> String {
    let signs = axes.into_iter().zip(mode.symmetry).map(|(axis, wall)| {
        let sign = match wall {
            Some(Wall::Electric) => -1,
            Some(Wall::Magnetic) => 1,
            None => 0,
        };
        format!("{sign} along {}", AXES[axis])
    });
    format!(
        "set `symmetry` to {}, or drop it",
        Vec::from_iter(signs).join(" and ")
    )
}
