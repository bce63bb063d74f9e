//! Reviews the sources against the symmetry and the boundaries.

use super::Review;
use crate::grid::sizing;
use crate::model::{
    AXES, Envelope, Field, LIGHT_UM_PER_S, Parity, Source, SourceKind, Wave, WaveShape,
    transverse_axes,
};
use crate::notes::ReviewCheck;

/// A smaller component of a unit vector, or mismatch of a Bloch vector, is taken for rounding.
const NEGLIGIBLE: f64 = 1e-3;
/// A source within this distance of a symmetry plane lies on the plane.
const PLANE_TOLERANCE_UM: f64 = 1e-9;

impl Review<'_> {
    pub(super) fn excitation(&mut self) {
        let model = self.model;
        for source in &model.sources {
            for (axis, parity) in model.symmetry.into_iter().enumerate() {
                if let Some(parity) = parity {
                    self.parity(source, axis, parity);
                }
            }
            if let Some(wave) = source.wave()
                && matches!(wave.shape, WaveShape::Plane | WaveShape::TotalField)
                && !wave.has_fixed_angle
            {
                self.bloch_phase(source, wave);
            }
            if let SourceKind::Mode(mode) = &source.kind
                && let Some(spec) = mode.spec.filter(|spec| mode.mode_index >= spec.mode_count)
            {
                let detail = format!(
                    "{} launches a mode beyond the {} that it solves for",
                    source.path, spec.mode_count
                );
                let fix = "raise `mode_spec.num_modes` above `mode_index`";
                self.notes
                    .fail(ReviewCheck::ModeIndexOutOfRange, detail, fix);
            }
        }
        self.continuous_wave_normalization();
    }

    fn continuous_wave_normalization(&mut self) {
        let model = self.model;
        if let Some(source) = model
            .normalize_index
            .and_then(|index| model.sources.get(index))
            && source
                .pulse()
                .is_some_and(|pulse| pulse.envelope == Envelope::Continuous)
            && model
                .monitors
                .iter()
                .any(|monitor| !monitor.frequencies_hz().is_empty())
        {
            let detail = format!(
                "spectra are divided by that of {}, which never decays",
                source.path
            );
            self.notes.warn(
                ReviewCheck::ContinuousWaveNormalization,
                detail,
                "use a `GaussianPulse`",
            );
        }
    }

    /// With even parity the tangential E and the normal H are even; with odd parity they are odd.
    fn parity(&mut self, source: &Source, axis: usize, parity: Parity) {
        const CHECK: ReviewCheck = ReviewCheck::SourceBreaksSymmetry;
        let path = &source.path;
        let name = AXES[axis];
        let plane = self.model.center[axis];
        if source.bounds.high[axis] < plane - PLANE_TOLERANCE_UM {
            let is_mirror_image = |other: &Source| {
                (other.bounds.middle(axis) + source.bounds.middle(axis) - 2.0 * plane).abs()
                    < PLANE_TOLERANCE_UM
            };
            if !self.model.sources.iter().any(is_mirror_image) {
                let detail = format!(
                    "{path} lies below the {name} symmetry plane, in the half that is not computed"
                );
                self.notes.fail(
                    CHECK,
                    detail,
                    "move it above the plane or drop that symmetry",
                );
            }
            return;
        }
        if source.bounds.low[axis] > plane + PLANE_TOLERANCE_UM {
            let detail = format!(
                "{path} lies off the {name} symmetry plane, so its mirror image radiates too"
            );
            return self.notes.warn(
                ReviewCheck::SourceIsMirrored,
                detail,
                "drop that symmetry unless you want both",
            );
        }
        let (field, vector) = match &source.kind {
            SourceKind::Current(component) => {
                let mut vector = [0.0; 3];
                vector[component.axis] = 1.0;
                (component.field, vector)
            }
            SourceKind::Wave(wave) => (Field::Electric, wave.polarization()),
            SourceKind::Mode(_) | SourceKind::Sampled | SourceKind::NotModelled => return,
        };
        let is_odd = |component: usize| field.mirror_sign(component == axis, parity) < 0.0;
        if source
            .wave()
            .is_some_and(|wave| wave.propagation()[axis].abs() > NEGLIGIBLE)
        {
            let detail =
                format!("{path} travels across the {name} symmetry plane, which reflects it");
            self.notes.fail(CHECK, detail, "drop that symmetry");
        } else if let Some(odd) =
            (0..3).find(|&component| is_odd(component) && vector[component].abs() > NEGLIGIBLE)
        {
            let detail = format!(
                "symmetry {} along {name} makes {field}{} odd, which cancels that component of {path}",
                parity.sign(),
                AXES[odd]
            );
            self.notes.fail(
                CHECK,
                detail,
                "change the sign of that symmetry, or drop it",
            );
        }
    }

    /// Across one period a plane wave gains the phase 2π · n · period · sin θ / λ.
    fn bloch_phase(&mut self, source: &Source, wave: &Wave) {
        let model = self.model;
        let media = model.media_on(&wave.injection_plane(&source.bounds), wave.axis);
        let (Some(pulse), Some(&medium)) = (source.pulse(), media.iter().flatten().next()) else {
            return self
                .notes
                .unchecked(&source.path, "whether the Bloch vector matches the wave");
        };
        let waves_per_um = sizing::largest_index(&model.media[medium], pulse.frequency_hz)
            * pulse.frequency_hz
            / LIGHT_UM_PER_S;
        for axis in transverse_axes(wave.axis) {
            let reaches_side = source.bounds.low[axis] <= model.domain.low[axis];
            let needed = waves_per_um * model.size[axis] * wave.propagation()[axis];
            let given = model.boundaries[axis].sides.lower.bloch_vector();
            let mismatch = needed - given;
            if model.is_periodic(axis)
                && reaches_side
                && (mismatch - mismatch.round()).abs() > NEGLIGIBLE
            {
                let detail = format!(
                    "{} needs a Bloch vector of {needed:.6} along {}, but the boundary has {given:.6}",
                    source.path, AXES[axis]
                );
                let fix = "use a `BlochBoundary` with that `bloch_vec` on both sides";
                self.notes
                    .fail(ReviewCheck::BlochVectorMismatch, detail, fix);
            }
        }
    }
}
