//! Whether the grid resolves the wavelength and the structures.

use super::Review;
use crate::simulation::model::{AXES, Bounds, Medium, Structure};
use crate::simulation::notes::rounded;

/// The fewest that `AutoGrid` allows, less rounding.
const MIN_STEPS_PER_WAVELENGTH: f64 = 5.99;
/// A solid below this share of the wavelength on every finite side was probably given in metres.
const SPECK: f64 = 1e-5;

impl Review<'_> {
    pub(super) fn resolution(&mut self) {
        let model = self.model;
        self.wavelength_steps("the background", &model.media[0], &model.domain);
        for structure in &model.structures {
            let Some(inside) = structure.geometry.bounds.overlap(&model.domain) else {
                continue;
            };
            let medium = &model.media[structure.medium];
            self.wavelength_steps(&model.label(structure), medium, &inside);
            self.thickness(structure, medium);
        }
    }

    /// The largest step within a region, leaving out cells that it merely touches.
    fn coarsest(&self, region: &Bounds, axis: usize) -> f64 {
        let cells = self.grid.cells(region, axis);
        let trim = usize::from(cells.len() > 2);
        let steps = self.grid.steps(axis, cells.start + trim..cells.end - trim);
        steps.fold(0.0, f64::max)
    }

    fn wavelength_steps(&mut self, label: &str, medium: &Medium, region: &Bounds) {
        let wavelength = self.wavelength() / medium.index(self.frequency);
        let axes = (0..3).filter(|&axis| {
            self.model.size()[axis] > 0.0 && self.grid.cells(region, axis).len() > 2
        });
        let step = axes
            .map(|axis| self.coarsest(region, axis))
            .fold(0.0, f64::max);
        if wavelength / step < MIN_STEPS_PER_WAVELENGTH {
            let detail = format!(
                "{label} has {} steps per wavelength (cells of {} µm)",
                rounded(wavelength / step),
                rounded(step)
            );
            self.notes.warn(
                "coarse_grid",
                detail,
                "use `AutoGrid` with `min_steps_per_wvl` of 10 or more",
            );
        }
    }

    fn thickness(&mut self, structure: &Structure, medium: &Medium) {
        let model = self.model;
        let label = model.label(structure);
        let is_sheet = medium.node.kind() == "Medium2D" || medium.is_impenetrable();
        for part in structure.geometry.parts() {
            let Some(inside) = part.bounds.overlap(&model.domain) else {
                continue;
            };
            let size = part.bounds.size();
            let widest = size
                .into_iter()
                .filter(|side| side.is_finite())
                .fold(0.0, f64::max);
            if widest > 0.0 && widest < SPECK * self.wavelength() {
                let detail = format!(
                    "{label} is at most {} µm across, so the light does not see it",
                    rounded(widest)
                );
                return self.notes.fail(
                    "geometry_in_wrong_units",
                    detail,
                    "give lengths in µm, not metres",
                );
            }
            let mut middle = inside;
            for axis in (0..3).filter(|&axis| model.size()[axis] > 0.0 && !is_sheet) {
                middle = middle.slice(axis, inside.middle(axis));
                let step = self.coarsest(&middle, axis);
                if size[axis] < 0.99 * step {
                    let detail = format!(
                        "{label} is {} µm thick along {}, in a cell of {} µm",
                        rounded(size[axis]),
                        AXES[axis],
                        rounded(step)
                    );
                    let fix = "add a `MeshOverrideStructure` with two or more cells across it, or use a `Medium2D`";
                    return self.notes.warn("thin_structure", detail, fix);
                }
            }
        }
    }
}
