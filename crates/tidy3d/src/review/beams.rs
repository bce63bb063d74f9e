//! Reviews Gaussian beams, angles, and the frequencies at which sources are computed.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::Review;
use crate::grid::sizing;
use crate::model::{
    Bounds, Face, LIGHT_UM_PER_S, MonitorKind, ObservationPoints, Pulse, Source, SourceKind, Wave,
    transverse_axes,
};
use crate::notes::{ReviewCheck, rounded};

/// The shares of a beam's power outside its plane at which it warns and fails. A plane of 1.2
/// mode-field diameters, which is common, loses 3 %.
const WARNING_LOSS: f64 = 0.05;
const FAILING_LOSS: f64 = 0.3;
/// A beam misses a device that gets under this share of what a centred beam would give it.
const MIN_SHARE_ON_DEVICE: f64 = 0.2;
/// The official client computes a source over this many `fwidth` on each side of `freq0`.
const SAMPLED_WIDTHS: f64 = 1.5;
/// Further from `freq0` than this share of it, a silicon guide's mode is visibly another.
const MAX_SINGLE_FREQUENCY_OFFSET: f64 = 0.15;
/// This allows for an angle such as 6.2832 for 2π.
const ROUNDING: f64 = 1.001;

impl Review<'_> {
    pub(super) fn beams(&mut self) {
        let model = self.model;
        for source in &model.sources {
            match (&source.kind, source.pulse()) {
                (SourceKind::Wave(wave), Some(pulse)) if self.angles(source, wave) => {
                    self.beam(source, wave, &pulse)
                }
                (SourceKind::Mode(mode), Some(pulse)) if mode.frequency_samples == 1 => {
                    self.single_frequency(source, &pulse)
                }
                _ => {}
            }
        }
        for monitor in &model.monitors {
            if let MonitorKind::Projection(projection) = &monitor.kind
                && let ObservationPoints::Angles { theta_rad, phi_rad } = &projection.points
            {
                for (name, angles) in [("theta", theta_rad), ("phi", phi_rad)] {
                    let largest = angles.iter().map(|it| it.abs()).fold(0.0, f64::max);
                    self.angle(&monitor.label(), name, largest, TAU);
                }
            }
        }
    }

    /// Returns true if every angle is plausible in radians.
    fn angles(&mut self, source: &Source, wave: &Wave) -> bool {
        let angles = [
            ("angle_theta", wave.theta_rad, FRAC_PI_2),
            ("angle_phi", wave.phi_rad, TAU),
            ("pol_angle", wave.polarization_rad, TAU),
        ];
        !angles
            .map(|(name, angle, limit)| self.angle(&source.path, name, angle, limit))
            .contains(&false)
    }

    fn angle(&mut self, label: &str, name: &str, angle: f64, limit: f64) -> bool {
        let is_plausible = angle.abs() <= ROUNDING * limit;
        if !is_plausible {
            let detail = format!(
                "`{name}` of {label} reaches {} rad, which is {}°",
                rounded(angle),
                rounded(angle.to_degrees())
            );
            let fix = format!(
                "give angles in radians: {}° is {:.5}",
                rounded(angle),
                angle.to_radians()
            );
            self.notes.fail(ReviewCheck::AngleInDegrees, detail, &fix);
        }
        is_plausible
    }

    fn single_frequency(&mut self, source: &Source, pulse: &Pulse) {
        let monitors = self.model.monitors.iter().filter(|it| it.measures_power());
        let offsets = monitors
            .flat_map(|it| it.frequencies_hz())
            .filter(|&&hz| pulse.band().contains(hz))
            .map(|hz| (hz / pulse.frequency_hz - 1.0).abs());
        let offset = offsets.fold(0.0, f64::max);
        if offset > MAX_SINGLE_FREQUENCY_OFFSET {
            let detail = format!(
                "{} launches the mode of `freq0` alone, but monitors record {} % away from it, where the mode differs",
                source.path,
                rounded(100.0 * offset)
            );
            self.notes.warn(
                ReviewCheck::TooFewSourceFrequencies,
                detail,
                "set its `num_freqs` to 7 or more",
            );
        }
    }

    fn beam(&mut self, source: &Source, wave: &Wave, pulse: &Pulse) {
        let model = self.model;
        let (Some(waists), Some(plane)) = (wave.waists, source.bounds.intersection(&model.domain))
        else {
            return;
        };
        let medium = model
            .solids_in(&Bounds::around([source.center]))
            .medium_at(source.center);
        let index = sizing::largest_index(&model.media[medium], pulse.frequency_hz);
        let radii = waists.map(|it| it.beam_radius_um(LIGHT_UM_PER_S / pulse.frequency_hz / index));
        let axes = transverse_axes(wave.axis);
        // A tilted beam's footprint is longer along its tilt.
        let footprints =
            [0, 1].map(|it| radii[it] / (1.0 - wave.propagation()[axes[it]].powi(2)).sqrt());
        let share_on = |region: &Bounds, center: [f64; 2]| -> f64 {
            let extended = (0..2).filter(|&it| model.size[axes[it]] > 0.0);
            extended
                .map(|it| {
                    share_within(
                        [region.low[axes[it]], region.high[axes[it]]]
                            .map(|end| (end - center[it]) / footprints[it]),
                    )
                })
                .product()
        };
        let lost = 1.0 - share_on(&plane, axes.map(|it| source.center[it]));
        if lost > WARNING_LOSS {
            let detail = format!(
                "{} % of the power of {} falls outside its plane or the domain, so the beam is cut off and diffracts; its radius there is {} µm",
                rounded(100.0 * lost),
                source.path,
                rounded(radii[0].max(radii[1]))
            );
            let fix = "leave 1.5 radii on each side of the beam's axis, in the source's `size` and in the domain";
            self.notes
                .flag_as(lost > FAILING_LOSS, ReviewCheck::BeamClipped, detail, fix);
        }
        if let Some(device) = self.device_before(source, wave) {
            let travel = (device.middle(wave.axis) - source.center[wave.axis])
                / wave.propagation()[wave.axis];
            let hit = axes.map(|it| source.center[it] + travel * wave.propagation()[it]);
            let share = share_on(&device, hit);
            if share < MIN_SHARE_ON_DEVICE * share_on(&device, axes.map(|it| device.middle(it))) {
                let [first, second] = axes.map(|it| rounded(device.middle(it)));
                let detail = format!(
                    "only {} % of the power of {} falls on the patterned structures, which are centred at ({first}, {second}) µm in its plane",
                    rounded(100.0 * share),
                    source.path
                );
                self.notes.warn(
                    ReviewCheck::BeamMissesDevice,
                    detail,
                    "move the beam's `center`, allowing for its tilt",
                );
            }
        }
        self.tilt_over_band(source, wave, pulse, index * radii[0].max(radii[1]));
    }

    /// The box around the solids ahead of a beam that end on both sides across it.
    fn device_before(&self, source: &Source, wave: &Wave) -> Option<Bounds> {
        let model = self.model;
        let ahead = model.beyond(
            &source.bounds,
            Face {
                axis: wave.axis,
                side: wave.direction.side(),
            },
        );
        let across = || self.extended_axes().filter(|&axis| axis != wave.axis);
        let boxes = model
            .solids_in(&ahead)
            .0
            .into_iter()
            .map(|(solid, _)| solid.bounds);
        let bounded = boxes.filter(|it| across().any(|axis| self.is_bounded(it, axis)));
        bounded
            .filter_map(|it| it.intersection(&ahead))
            .reduce(Bounds::union)
    }

    /// Across a tilted beam the phase changes with the frequency. As in the official client, each
    /// computed frequency can follow one radian of that change.
    fn tilt_over_band(
        &mut self,
        source: &Source,
        wave: &Wave,
        pulse: &Pulse,
        optical_radius_um: f64,
    ) {
        let count = wave.frequency_samples as f64;
        let sampled_hz = 2.0 * SAMPLED_WIDTHS * pulse.bandwidth_hz;
        let phase_rad =
            TAU * optical_radius_um * wave.theta_rad.sin().abs() * sampled_hz / LIGHT_UM_PER_S;
        // The outermost Chebyshev nodes lie within the band.
        if count > 1.0 && phase_rad * (PI / (2.0 * count)).cos() >= count {
            let detail = format!(
                "the phase across the tilted {} changes by {} rad over its band, which {count} frequencies cannot follow",
                source.path,
                rounded(phase_rad)
            );
            let fix = format!(
                "raise `num_freqs` to {}, or lower `fwidth`",
                phase_rad.ceil()
            );
            self.notes
                .warn(ReviewCheck::TooFewSourceFrequencies, detail, &fix);
        }
    }
}

/// The share of a Gaussian beam's power between two distances from its axis, given in radii.
fn share_within(span: [f64; 2]) -> f64 {
    /// Under 1e-8 of the power lies beyond this many radii.
    const REACH: f64 = 3.0;
    const STEPS: usize = 120;
    let [low, high] = span.map(|it| it.clamp(-REACH, REACH));
    let step = (high - low) / STEPS as f64;
    let intensities = (0..STEPS).map(|it| (-2.0 * (low + step * (it as f64 + 0.5)).powi(2)).exp());
    intensities.sum::<f64>() * step / FRAC_PI_2.sqrt()
}
