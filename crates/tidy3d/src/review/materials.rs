//! Reviews the media against their ranges and their names.

use simgate_materials::Entry;

use super::Review;
use crate::model::{LIGHT_UM_PER_S, Material, Medium, Permittivity};
use crate::notes::{ReviewCheck, rounded};

/// A permittivity within this share of a material's index is taken for that index.
const SAME_VALUE: f64 = 0.02;
/// An index within this share of a material's is that material's, or a fair guess at it.
const FAIR_INDEX: f64 = 0.15;
/// The indices of silica and of silicon. As permittivities, no optical material has them.
const USUAL_INDICES: [std::ops::RangeInclusive<f64>; 2] = [1.43..=1.47, 3.44..=3.5];
const OPTICAL_WAVELENGTHS_UM: std::ops::Range<f64> = 0.3..2.5;
/// A fit's range is often written to a few digits.
const RANGE_SLACK: f64 = 1e-9;

impl Review<'_> {
    pub(super) fn materials(&mut self) {
        for (index, medium) in self.model.used_media().iter().enumerate() {
            self.fitted_range(medium, index);
            if let Material::Sampled {
                peak_permittivity: 1.0,
                sample_count: 1,
            } = medium.material
            {
                let detail = format!(
                    "{} is one cell of vacuum, which is what the official client makes of a custom medium that went through JSON",
                    self.placed(index)
                );
                let fix = "build the medium again from its array, and save the simulation only as `.hdf5`";
                self.notes.fail(ReviewCheck::CustomMediumLost, detail, fix);
            }
            if let Permittivity::Scalar(permittivity) = medium.permittivity(self.frequency_hz)
                && medium.is_lossless_constant()
            {
                self.constant(medium, index, permittivity.re);
            }
        }
    }

    /// The medium and where it is first used.
    fn placed(&self, index: usize) -> String {
        let user = self
            .model
            .structures
            .iter()
            .find(|it| it.medium == index && index > 0);
        format!(
            "{} of {}",
            self.model.media[index].label(),
            user.map_or("the background".to_owned(), |it| it.path())
        )
    }

    fn fitted_range(&mut self, medium: &Medium, index: usize) {
        let (model, Some(band)) = (self.model, medium.valid_band) else {
            return;
        };
        let recorded = model
            .monitors
            .iter()
            .flat_map(|it| it.frequencies_hz())
            .map(|&hz| ("a monitor records", hz));
        let sent = model
            .sources
            .iter()
            .filter_map(|it| Some(("a source is centred on", it.pulse()?.frequency_hz)));
        let is_outside = |&(_, hz): &(&str, f64)| {
            !band.contains(hz * (1.0 + RANGE_SLACK)) && !band.contains(hz * (1.0 - RANGE_SLACK))
        };
        if let Some((what, hz)) = recorded.chain(sent).find(is_outside) {
            let detail = format!(
                "{what} {} µm, but {} holds from {}",
                rounded(LIGHT_UM_PER_S / hz),
                self.placed(index),
                band.in_micrometres()
            );
            let fix = "use a model fitted over the whole band, as `get_material` gives";
            self.notes
                .warn(ReviewCheck::MediumOutsideItsRange, detail, fix);
        }
    }

    fn constant(&mut self, medium: &Medium, index: usize, permittivity: f64) {
        let wavelength_um = self.wavelength_um();
        let named = medium
            .name
            .as_deref()
            .and_then(named_material)
            .and_then(|it| it.over([wavelength_um; 2]).ok());
        let Some(material) = named else {
            if OPTICAL_WAVELENGTHS_UM.contains(&wavelength_um)
                && USUAL_INDICES.iter().any(|it| it.contains(&permittivity))
            {
                self.index_as_permittivity(index, permittivity, "silica or silicon", false);
            }
            return;
        };
        let (name, expected) = (&material.name, material.ordinary.index(wavelength_um));
        let is_near = |value: f64, tolerance: f64| (value / expected.re - 1.0).abs() <= tolerance;
        if is_near(permittivity, SAME_VALUE) {
            return self.index_as_permittivity(index, permittivity, name, true);
        }
        // In two dimensions, a core has the lower effective index of its slab.
        let may_be_effective = self.model.size.contains(&0.0)
            && permittivity > 1.0
            && permittivity.sqrt() < expected.re;
        if !may_be_effective
            && (permittivity == 1.0
                || expected.im > expected.re
                || !is_near(permittivity.sqrt(), FAIR_INDEX))
        {
            let actual = if permittivity == 1.0 {
                "is vacuum".to_owned()
            } else {
                format!("has the index {}", rounded(permittivity.sqrt()))
            };
            let detail = format!(
                "{} {actual}, but {name} has n = {} and k = {} at {} µm; a name does not select a material",
                self.placed(index),
                rounded(expected.re),
                rounded(expected.im),
                rounded(wavelength_um)
            );
            self.notes.flag_as(
                permittivity == 1.0,
                ReviewCheck::MediumUnlikeItsName,
                detail,
                "paste the medium that `get_material` gives, or rename this one",
            );
        }
    }

    fn index_as_permittivity(
        &mut self,
        index: usize,
        permittivity: f64,
        material: &str,
        is_certain: bool,
    ) {
        let detail = format!(
            "{} has the permittivity {permittivity}, which is the refractive index of {material}",
            self.placed(index)
        );
        let fix = format!("give its square, {:.4}", permittivity * permittivity);
        self.notes
            .flag_as(is_certain, ReviewCheck::IndexAsPermittivity, detail, &fix);
    }
}

/// The material that a name such as `cSi` or `Si3N4 core` stands for. A name with any other word,
/// such as `Si etch` or `porous silica`, stands for none.
fn named_material(name: &str) -> Option<&'static Entry> {
    const ROLES: [&str; 12] = [
        "core",
        "cladding",
        "clad",
        "substrate",
        "box",
        "waveguide",
        "wg",
        "medium",
        "material",
        "mat",
        "layer",
        "slab",
    ];
    let name = name.to_lowercase();
    let words = name
        .split([' ', '_', '-'])
        .filter(|word| !ROLES.contains(word));
    Entry::named(&words.collect::<String>())
}
