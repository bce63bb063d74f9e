//! The shape and the ports of each kind of device.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::coupling::{Optics, PortMode};
use super::outline::{Corner, Course, s_bend_length, s_bend_share};
use super::{Device, Kind, check_length, refuse_unused, required};
use crate::model::Direction;

/// Without `radius_um`, S-bends are no tighter than this many widths.
const DEFAULT_RADIUS_IN_WIDTHS: f64 = 20.0;
/// An MMI's tapers are this many times longer than the width that they gain, which keeps each wall
/// under 3°.
const TAPER_LENGTH_PER_WIDTH: f64 = 10.0;
/// The field must fall by this exponent, which is that of the default `shutoff`.
const DECAY_EXPONENT: f64 = 11.5;

/// What the mode solver expects of a device.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub(super) struct Estimates {
    pub(super) n_eff: f64,
    pub(super) n_group: f64,
    /// The length of parallel guides over which all power crosses.
    #[serde(skip_serializing_if = "Option::is_none")]
    coupling_length_um: Option<f64>,
    /// The share of the power that crosses a coupler with its bends, or from a bus to its ring.
    #[serde(skip_serializing_if = "Option::is_none")]
    cross_coupling: Option<f64>,
    /// The length at which an MMI's body forms two images.
    #[serde(skip_serializing_if = "Option::is_none")]
    imaging_length_um: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    free_spectral_range_um: Option<f64>,
}

pub(super) struct PortPlace {
    pub(super) name: &'static str,
    pub(super) position: Corner,
    pub(super) axis: usize,
    /// The direction that leads into the device.
    pub(super) inwards: Direction,
    pub(super) width_um: f64,
}

#[derive(Default)]
pub(super) struct Layout {
    pub(super) cores: Vec<Value>,
    /// The first is driven.
    pub(super) ports: Vec<PortPlace>,
    /// Points that the domain must hold with a margin, beside the ports.
    pub(super) extremes: Vec<Corner>,
    /// The spans along x and y of each narrow gap between two guides.
    pub(super) gaps: Vec<[[f64; 2]; 2]>,
    /// The way that the light travels until it has left, with a resonator's round trips.
    pub(super) path_um: f64,
    /// The width of the narrowest feature of the spectrum.
    pub(super) linewidth_um: Option<f64>,
    pub(super) is_symmetric_in_y: bool,
    pub(super) estimates: Estimates,
}

/// What the layouts need to know of the guide and of the domain.
pub(super) struct Designer<'a> {
    pub(super) device: &'a Device,
    pub(super) optics: &'a Optics<'a>,
    pub(super) mode: PortMode,
    /// The distance between the centres of two guides whose ports just touch.
    pub(super) pitch_um: f64,
    /// The straight length between a port and the device, and that from the device to a guide's end
    /// beyond the absorbing layers.
    pub(super) lead_um: f64,
    pub(super) overrun_um: f64,
}

impl Designer<'_> {
    pub(super) fn layout(&self) -> Result<Layout> {
        let Device {
            kind,
            length_um,
            radius_um,
            gap_um,
            end_width_um,
            body_width_um,
            add_drop,
            ..
        } = *self.device;
        refuse_unused(
            kind,
            [
                (
                    "length_um",
                    length_um.is_some(),
                    !matches!(kind, Kind::Bend | Kind::Ring),
                ),
                (
                    "radius_um",
                    radius_um.is_some(),
                    !matches!(kind, Kind::Straight | Kind::Taper),
                ),
                (
                    "gap_um",
                    gap_um.is_some(),
                    matches!(kind, Kind::DirectionalCoupler | Kind::Mmi | Kind::Ring),
                ),
                (
                    "end_width_um",
                    end_width_um.is_some(),
                    matches!(kind, Kind::Taper | Kind::Mmi),
                ),
                ("body_width_um", body_width_um.is_some(), kind == Kind::Mmi),
                ("add_drop", add_drop.is_some(), kind == Kind::Ring),
            ],
        )?;
        match kind {
            Kind::Straight => self.taper(self.device.width_um, 0.0),
            Kind::Taper => self.taper(required("end_width_um", end_width_um, kind)?, self.lead_um),
            Kind::Bend => self.bend(),
            Kind::DirectionalCoupler => self.coupler(),
            Kind::Mmi => self.mmi(),
            Kind::Ring => self.ring(),
        }
    }

    /// A straight guide is a taper of one width, whose ports are its length apart.
    fn taper(&self, end_width_um: f64, lead_um: f64) -> Result<Layout> {
        let length = required("length_um", self.device.length_um, self.device.kind)?;
        let course = self
            .entry([-length / 2.0, 0.0])
            .taper(length, end_width_um)
            .straight(self.overrun_um);
        let reach = length / 2.0 + lead_um;
        Ok(Layout {
            cores: vec![self.optics.stack.polygon(&course.outline())],
            ports: vec![
                self.left("in", [-reach, 0.0]),
                PortPlace {
                    width_um: end_width_um,
                    ..self.right("out", [reach, 0.0])
                },
            ],
            path_um: 2.0 * reach,
            is_symmetric_in_y: true,
            ..Layout::default()
        })
    }

    fn bend(&self) -> Result<Layout> {
        let radius = self.radius(self.device.radius_um)?;
        let course = self
            .entry([0.0; 2])
            .turn_left(radius)
            .straight(self.overrun_um);
        Ok(Layout {
            cores: vec![self.optics.stack.polygon(&course.outline())],
            ports: vec![
                self.left("in", [-self.lead_um, 0.0]),
                PortPlace {
                    axis: 1,
                    ..self.right("out", [radius, radius + self.lead_um])
                },
            ],
            path_um: FRAC_PI_2 * radius + 2.0 * self.lead_um,
            ..Layout::default()
        })
    }

    fn coupler(&self) -> Result<Layout> {
        /// The coupling in each pair of bends is summed at this many places.
        const STEPS: usize = 200;
        let Device {
            kind,
            width_um,
            wavelength_um,
            ..
        } = *self.device;
        let gap = required("gap_um", self.device.gap_um, kind)?;
        let length = if self.device.length_um == Some(0.0) {
            0.0
        } else {
            required("length_um", self.device.length_um, kind)?
        };
        let radius = self.s_bend_radius()?;
        let near = (gap + width_um) / 2.0;
        let far = near.max(self.pitch_um / 2.0);
        let bend = s_bend_length(far - near, radius);
        let start = length / 2.0 + bend;
        let upper = self
            .entry([-start, far])
            .s_bend(near - far, radius)
            .straight(length)
            .s_bend(far - near, radius)
            .straight(self.overrun_um);
        let splitting = self.optics.splitting(width_um, gap)?;
        let weaker = |extra_gap: f64| (-extra_gap / splitting.decay_length_um).exp();
        // A bend pushes each mode outwards, towards the other guide. To first order in the curvature,
        // this is the logarithm of the rise of the two tails' product in the middle of the gap.
        let (decay_um, beta) = (
            splitting.decay_length_um,
            TAU * self.mode.n_eff / wavelength_um,
        );
        let spread = near * (near + decay_um) + width_um * width_um / 4.0;
        let rise = (beta * beta * decay_um * spread / radius).min(1.0);
        let in_bend = (0..STEPS).map(|step| {
            let made = s_bend_share((step as f64 + 0.5) / STEPS as f64);
            let curvature_share = 1.0 - 2.0 * made;
            weaker(2.0 * (far - near) * made) * (rise * curvature_share).exp()
        });
        let effective_length = length
            + 2.0
                * (bend * in_bend.sum::<f64>() / STEPS as f64
                    + self.lead_um * weaker(2.0 * (far - near)));
        let reach = start + self.lead_um;
        Ok(Layout {
            cores: [upper.outline(), upper.mirrored_outline()]
                .iter()
                .map(|it| self.optics.stack.polygon(it))
                .collect(),
            ports: vec![
                self.left("in", [-reach, far]),
                self.left("isolated", [-reach, -far]),
                self.right("through", [reach, far]),
                self.right("cross", [reach, -far]),
            ],
            gaps: vec![[[-start, start], [-gap / 2.0, gap / 2.0]]],
            path_um: 2.0 * reach,
            estimates: Estimates {
                coupling_length_um: Some(wavelength_um / (2.0 * splitting.at_gap)),
                cross_coupling: Some(
                    (PI * splitting.at_gap * effective_length / wavelength_um)
                        .sin()
                        .powi(2),
                ),
                ..Estimates::default()
            },
            ..Layout::default()
        })
    }

    fn mmi(&self) -> Result<Layout> {
        let Device {
            kind,
            width_um,
            wavelength_um,
            ..
        } = *self.device;
        let body = required("body_width_um", self.device.body_width_um, kind)?;
        let access = check_length(
            "end_width_um",
            self.device
                .end_width_um
                .unwrap_or((0.4 * body).clamp(width_um, 3.0 * width_um)),
        )?;
        let [fundamental, third] = self.optics.even_indices(body)?;
        // The two images lie a quarter of the body's effective width from its axis.
        let effective_width = wavelength_um * (2.0 / (fundamental.powi(2) - third.powi(2))).sqrt();
        let gap = self
            .device
            .gap_um
            .unwrap_or((effective_width / 2.0).min(body - access) - access);
        ensure!(
            gap > 2.0 * self.optics.stack.wall_overhang_um()
                && gap + 2.0 * access <= body * (1.0 + 1e-9),
            "two outputs of {access:.3} µm with a gap of {gap:.3} µm do not fit the body; raise `body_width_um`, or lower `end_width_um` or `gap_um`"
        );
        let imaging_length = wavelength_um / (2.0 * (fundamental - third));
        let half =
            check_length("length_um", self.device.length_um.unwrap_or(imaging_length))? / 2.0;
        let (taper, radius) = (
            TAPER_LENGTH_PER_WIDTH * (access - width_um).abs(),
            self.s_bend_radius()?,
        );
        let near = (gap + access) / 2.0;
        let far = near.max(self.pitch_um / 2.0);
        // The guides reach into the body, so that slanted walls leave no notch between them.
        let overlap = half.min(2.0 * self.optics.stack.wall_overhang_um() + width_um);
        let input = self
            .entry([-half - taper, 0.0])
            .taper(taper, access)
            .straight(overlap);
        let output = Course::from([half - overlap, near], access)
            .straight(overlap)
            .taper(taper, width_um)
            .s_bend(far - near, radius)
            .straight(self.overrun_um);
        let body_outline = Course::from([-half, 0.0], body)
            .straight(2.0 * half)
            .outline();
        let (start, end) = (
            -half - taper - self.lead_um,
            half + taper + s_bend_length(far - near, radius) + self.lead_um,
        );
        let outlines = [
            body_outline,
            input.outline(),
            output.outline(),
            output.mirrored_outline(),
        ];
        Ok(Layout {
            cores: outlines
                .iter()
                .map(|it| self.optics.stack.polygon(it))
                .collect(),
            ports: vec![
                self.left("in", [start, 0.0]),
                self.right("out_1", [end, far]),
                self.right("out_2", [end, -far]),
            ],
            extremes: vec![[0.0, body / 2.0], [0.0, -body / 2.0]],
            gaps: vec![[[half, half + taper.max(width_um)], [-gap / 2.0, gap / 2.0]]],
            path_um: end - start,
            // Tidy3D allows no mode monitor below a symmetry plane, where the second output lies.
            is_symmetric_in_y: false,
            estimates: Estimates {
                imaging_length_um: Some(imaging_length),
                ..Estimates::default()
            },
            ..Layout::default()
        })
    }

    fn ring(&self) -> Result<Layout> {
        /// However strongly a ring is coupled, it is given this many round trips.
        const MIN_ROUND_TRIPS: f64 = 12.0;
        let Device {
            kind,
            width_um,
            wavelength_um,
            ..
        } = *self.device;
        let (radius, gap) = (
            self.radius(self.device.radius_um)?,
            required("gap_um", self.device.gap_um, kind)?,
        );
        let (outer, bus) = (radius + width_um / 2.0, radius + width_um + gap);
        let reach = outer + self.lead_um / 2.0;
        let splitting = self.optics.splitting(width_um, gap)?;
        // The gap opens as x²/2R, so the coupling is a Gaussian along the bus.
        let effective_length = (TAU * radius * splitting.decay_length_um).sqrt();
        let coupling = (PI * splitting.at_gap * effective_length / wavelength_um)
            .sin()
            .powi(2);
        let mut layout = Layout {
            cores: vec![self.optics.stack.ring(radius, width_um)],
            extremes: vec![[-outer, -outer], [outer, outer]],
            ..Layout::default()
        };
        let buses = [(-1.0, ["in", "through"]), (1.0, ["drop", "add"])];
        let bus_count = if self.device.add_drop == Some(true) {
            2
        } else {
            1
        };
        for &(sign, [left, right]) in &buses[..bus_count] {
            let course = self
                .entry([-reach, sign * bus])
                .straight(2.0 * reach + self.overrun_um);
            layout
                .cores
                .push(self.optics.stack.polygon(&course.outline()));
            layout.ports.extend([
                self.left(left, [-reach, sign * bus]),
                self.right(right, [reach, sign * bus]),
            ]);
            let middle = sign * (outer + gap / 2.0);
            layout.gaps.push([
                [-effective_length, effective_length],
                [middle - gap / 2.0, middle + gap / 2.0],
            ]);
        }
        let loss_per_trip = -(bus_count as f64) * (-coupling).ln_1p();
        let free_range = wavelength_um.powi(2) / (self.mode.group_index * TAU * radius);
        layout.path_um = TAU * radius * (DECAY_EXPONENT / loss_per_trip).max(MIN_ROUND_TRIPS);
        layout.linewidth_um = Some(free_range * loss_per_trip / TAU);
        layout.estimates.cross_coupling = Some(coupling);
        layout.estimates.free_spectral_range_um = Some(free_range);
        Ok(layout)
    }

    /// A guide that comes from beyond the left boundary to `end`.
    fn entry(&self, [x, y]: Corner) -> Course {
        Course::from([x - self.overrun_um, y], self.device.width_um).straight(self.overrun_um)
    }

    fn left(&self, name: &'static str, position: Corner) -> PortPlace {
        PortPlace {
            name,
            position,
            axis: 0,
            inwards: Direction::Forward,
            width_um: self.device.width_um,
        }
    }

    fn right(&self, name: &'static str, position: Corner) -> PortPlace {
        PortPlace {
            inwards: Direction::Backward,
            ..self.left(name, position)
        }
    }

    fn s_bend_radius(&self) -> Result<f64> {
        self.radius(
            self.device
                .radius_um
                .or(Some(DEFAULT_RADIUS_IN_WIDTHS * self.device.width_um)),
        )
    }

    fn radius(&self, radius_um: Option<f64>) -> Result<f64> {
        let radius = required("radius_um", radius_um, self.device.kind)?;
        ensure!(
            radius > self.device.width_um,
            "`radius_um` must exceed `width_um`, but it is: {radius}"
        );
        Ok(radius)
    }
}
