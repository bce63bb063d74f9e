//! Whether the sources agree with the symmetry, the boundaries and the media.

use super::Review;
use crate::simulation::model::{AXES, LIGHT_UM_PER_S, Source, across};
use crate::simulation::notes::rounded;

/// A smaller component of a unit vector is taken for rounding.
const NEGLIGIBLE: f64 = 1e-3;

impl Review<'_> {
    pub(super) fn excitation(&mut self) {
        let model = self.model;
        for source in &model.sources {
            for axis in (0..3).filter(|&axis| model.symmetry[axis] != 0.0) {
                self.parity(source, axis);
            }
            if ["PlaneWave", "TFSF"].contains(&source.kind()) && !source.has_fixed_angle() {
                self.bloch_phase(source);
            }
            let modes = source.node["mode_spec"]["num_modes"].number();
            if source.node["mode_index"].number() >= modes {
                let detail = format!(
                    "{} launches a mode beyond the {modes} that it solves for",
                    source.path
                );
                self.notes.fail(
                    "mode_index_out_of_range",
                    detail,
                    "raise `mode_spec.num_modes` above `mode_index`",
                );
            }
            if source.kind() == "ModeSource" {
                let what =
                    "whether the mode is guided, fits its plane and is the one that you mean";
                self.notes.unchecked(&source.path, what);
            }
        }
        let reference = model.node["normalize_index"].optional();
        if let Some(source) = reference.and_then(|index| model.sources.get(index as usize))
            && source.node["source_time"].kind() == "ContinuousWave"
            && model
                .monitors
                .iter()
                .any(|monitor| !monitor.frequencies.is_empty())
        {
            let detail = format!(
                "spectra are divided by that of {}, which never decays",
                source.path
            );
            self.notes.warn(
                "continuous_wave_normalization",
                detail,
                "use a `GaussianPulse`",
            );
        }
        self.fitted_ranges();
    }

    /// With symmetry +1 the tangential E and the normal H are even; with -1 the others are.
    fn parity(&mut self, source: &Source, axis: usize) {
        const CHECK: &str = "source_breaks_symmetry";
        let (path, name, symmetry) = (&source.path, AXES[axis], self.model.symmetry[axis]);
        let plane = self.model.center()[axis];
        if source.bounds.high[axis] < plane - 1e-9 {
            let image = |other: &Source| {
                (other.bounds.middle(axis) + source.bounds.middle(axis) - 2.0 * plane).abs() < 1e-9
            };
            if !self.model.sources.iter().any(image) {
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
        if source.bounds.low[axis] > plane + 1e-9 {
            let detail = format!(
                "{path} lies off the {name} symmetry plane, so its mirror image radiates too"
            );
            return self.notes.warn(
                "source_is_mirrored",
                detail,
                "drop that symmetry unless you want both",
            );
        }
        let (field, is_magnetic) = match source.node["polarization"].text().split_at_checked(1) {
            Some((letter, along)) => (AXES.map(|name| f64::from(name == along)), letter == "H"),
            None if source.node["pol_angle"].is_null() => return,
            None => (source.polarization(), false),
        };
        let is_wave = !source.node["pol_angle"].is_null();
        let is_odd = |component: usize| (symmetry > 0.0) == ((component == axis) != is_magnetic);
        if is_wave && source.heading()[axis].abs() > NEGLIGIBLE {
            let detail =
                format!("{path} travels across the {name} symmetry plane, which reflects it");
            self.notes.fail(CHECK, detail, "drop that symmetry");
        } else if let Some(odd) =
            (0..3).find(|&each| is_odd(each) && field[each].abs() > NEGLIGIBLE)
        {
            let detail = format!(
                "symmetry {symmetry} along {name} makes {}{} odd, which cancels that component of {path}",
                if is_magnetic { "H" } else { "E" },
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
    fn bloch_phase(&mut self, source: &Source) {
        let model = self.model;
        let media = model.media_on(&source.injection_plane(), source.axis());
        let (Some(pulse), Some(&medium)) = (source.pulse, media.iter().flatten().next()) else {
            return self
                .notes
                .unchecked(&source.path, "whether the Bloch vector matches the wave");
        };
        let waves_per_um =
            model.media[medium].index(pulse.frequency) * pulse.frequency / LIGHT_UM_PER_S;
        for axis in across(source.axis()) {
            let reaches_side = source.bounds.low[axis] <= model.domain.low[axis];
            let needed = waves_per_um * model.size()[axis] * source.heading()[axis];
            let given = model.edges(axis)[0].node["bloch_vec"]
                .optional()
                .unwrap_or(0.0);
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
                self.notes.fail("bloch_vector_mismatch", detail, fix);
            }
        }
    }

    fn fitted_ranges(&mut self) {
        let model = self.model;
        let asked = || {
            model
                .monitors
                .iter()
                .flat_map(|monitor| &monitor.frequencies)
        };
        for medium in model
            .used_media()
            .iter()
            .filter(|medium| !medium.node["frequency_range"].is_null())
        {
            let [low, high] = medium.node["frequency_range"].array();
            if let Some(hz) = asked().find(|hz| !(low..=high).contains(hz)) {
                let [hz, low, high] = [*hz, low, high].map(rounded);
                let detail = format!(
                    "a monitor asks for {hz} Hz, but the {} {:.40} holds from {low} to {high} Hz",
                    medium.node.kind(),
                    medium.node["name"].text()
                );
                self.notes.warn(
                    "medium_outside_its_range",
                    detail,
                    "use a model fitted over the whole band",
                );
            }
        }
    }
}
