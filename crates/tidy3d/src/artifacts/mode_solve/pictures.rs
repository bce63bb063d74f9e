//! The fields of a mode solve in their file, and pictures of them and of the dispersion.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use serde_json::json;
use simgate_report::{Chart, HeatMap, Picture, Series};
use strum::IntoEnumIterator;

use super::judge::Judged;
use super::{FIELDS_FILE, FILE, Stored};
use crate::artifacts::artifact::Artifact;
use crate::artifacts::metadata::require_known;
use crate::artifacts::picture::{INTENSITY, Part, Plot, View, with_unit};
use crate::dataset::check_wavelength;
use crate::hdf5::{self, Container, NamedArray};
use crate::model::{AXES, LIGHT_UM_PER_S, Polarization};
use crate::modes::{COMPONENTS, Figure, PointFigures, SampledField};
use crate::notes::rounded;

/// The names of the coordinates in `fields.hdf5`.
const COORDINATES: [&str; 2] = ["first_um", "second_um"];
const COUPLING_LENGTH: &str = "coupling_length";

/// One mode through a sweep: its polarizations, and the points of its curve.
type Branch = (Vec<Polarization>, Vec<(f64, f64)>);

fn group(point: usize, mode: usize) -> String {
    format!("point_{point}_mode_{mode}")
}

/// The content of `fields.hdf5`: one array for each mode, over the component and the two axes.
pub(super) fn container(fields: &[Vec<SampledField>]) -> Result<Vec<u8>> {
    let modes = fields.iter().enumerate().flat_map(|(point, modes)| {
        modes
            .iter()
            .enumerate()
            .map(move |(mode, field)| (group(point, mode), field))
    });
    let arrays = modes.map(|(name, field)| NamedArray {
        name,
        shape: vec![
            COMPONENTS.len(),
            field.coordinates[0].len(),
            field.coordinates[1].len(),
        ],
        values: &field.values,
        coordinates: COORDINATES
            .into_iter()
            .zip(field.coordinates.iter().map(Vec::as_slice))
            .collect(),
    });
    hdf5::container_of_arrays(arrays)
}

/// The pictures of an artifact's page: the dispersion of a sweep, and the first mode's field.
pub(super) fn overview(
    stored: &Stored,
    fields: &[Vec<SampledField>],
    judged: &Judged,
) -> Vec<Picture> {
    let view = View::default();
    let painter = Painter {
        stored,
        mark: mark(judged),
        view: &view,
    };
    let dispersion = (stored.points.len() > 1).then(|| {
        (
            "Effective index",
            painter.curves(&Figure::NEff.to_string(), 0),
        )
    });
    let field = fields.iter().position(|it| !it.is_empty()).map(|point| {
        (
            "|E|² of mode 0",
            painter.field(&fields[point][0], INTENSITY, point, 0),
        )
    });
    let drawn = dispersion.into_iter().chain(field);
    drawn
        .filter_map(|(caption, png)| Some(Picture::embedded(caption, &png.ok()?)))
        .collect()
}

/// A picture may be passed on without its verdict.
fn mark(judged: &Judged) -> &'static str {
    if judged.is_all_final() {
        ""
    } else {
        "PROVISIONAL, "
    }
}

impl Artifact {
    pub(in crate::artifacts) fn mode_picture(&self, view: &View) -> Result<Plot> {
        let stored = Stored::read(&self.intact_file(FILE)?)?;
        ensure!(
            view.axis.is_none() && view.position_um.is_none() && view.time_s.is_none(),
            "a mode has one plane and no time; leave out `axis`, `position_um` and `time_s`"
        );
        let has_coupling = stored.points.iter().any(|it| !it.couplings.is_empty());
        let mut offered: Vec<String> = [INTENSITY]
            .into_iter()
            .chain(COMPONENTS)
            .map(str::to_owned)
            .collect();
        offered.extend(
            Figure::iter()
                .map(|it| it.to_string())
                .chain(has_coupling.then(|| COUPLING_LENGTH.to_owned())),
        );
        let shows_sweep = stored.points.len() > 1 && view.mode_index.is_none();
        let default = if shows_sweep {
            Figure::NEff.to_string()
        } else {
            INTENSITY.to_owned()
        };
        let quantity = view.quantity.as_ref().unwrap_or(&default);
        require_known("quantity", quantity, offered.iter().map(String::as_str))?;
        let point = chosen_point(&stored, view)?;
        let painter = Painter {
            stored: &stored,
            mark: mark(&Judged::of(&stored)),
            view,
        };
        let png = if quantity == INTENSITY || COMPONENTS.contains(&quantity.as_str()) {
            let mode = view.mode_index.unwrap_or(0) as usize;
            let count = stored.points[point].modes.len();
            ensure!(
                mode < count,
                "`mode_index` must be under {count}, the number of guided modes here, but it is: {mode}"
            );
            painter.field(&self.read_field(point, mode)?, quantity, point, mode)?
        } else {
            painter.curves(quantity, point)?
        };
        let details = json!({
            "artifact_id": self.id(),
            "verdict": self.record.verdict,
            "checks": self.problems(),
            "monitor": stored.monitor_of(&stored.points[point]),
            "shows": quantity,
            "quantities": offered,
        });
        Ok(Plot { png, details })
    }

    fn read_field(&self, point: usize, mode: usize) -> Result<SampledField> {
        let container = Container::open(self.intact_file(FIELDS_FILE)?.open()?)?;
        let pointer = group(point, mode);
        let array = container.array(&pointer)?;
        let mut values = vec![Complex64::ZERO; array.shape.iter().product()];
        array.read(0, &mut values)?;
        let [first, second] = COORDINATES.map(|name| container.coordinate(&pointer, name));
        Ok(SampledField {
            coordinates: [first?, second?],
            values,
        })
    }
}

/// The point of the named width that is nearest to the wavelength, or else the first.
fn chosen_point(stored: &Stored, view: &View) -> Result<usize> {
    let names: Vec<String> = stored
        .points
        .iter()
        .map(|it| stored.monitor_of(it))
        .collect();
    let name = view.monitor.as_ref().unwrap_or(&names[0]);
    require_known("monitor", name, names.iter().map(String::as_str))?;
    let wavelength_um = view.wavelength_um.unwrap_or(stored.points[0].wavelength_um);
    check_wavelength(
        wavelength_um,
        stored
            .points
            .iter()
            .map(|it| LIGHT_UM_PER_S / it.wavelength_um),
    )?;
    let distance = |point: &usize| (stored.points[*point].wavelength_um - wavelength_um).abs();
    let of_width = (0..names.len()).filter(|&point| names[point] == *name);
    of_width
        .min_by(|left, right| distance(left).total_cmp(&distance(right)))
        .context("the solve has no point")
}

struct Painter<'a> {
    stored: &'a Stored,
    mark: &'static str,
    view: &'a View,
}

impl Painter<'_> {
    fn field(
        &self,
        field: &SampledField,
        quantity: &str,
        point: usize,
        mode: usize,
    ) -> Result<Vec<u8>> {
        let [first, second] = &field.coordinates;
        let components: Vec<&[Complex64]> =
            field.values.chunks(first.len() * second.len()).collect();
        let (label, values): (String, Vec<f64>) =
            match COMPONENTS.iter().position(|it| *it == quantity) {
                Some(component) => {
                    let part = self.view.part.unwrap_or(Part::Magnitude);
                    let unit = if quantity.starts_with('E') {
                        "V/µm"
                    } else {
                        "A/µm"
                    };
                    (
                        part.label(quantity, unit),
                        components[component]
                            .iter()
                            .map(|&it| part.of(it))
                            .collect(),
                    )
                }
                None => {
                    let intensity =
                        |index: usize| components[..3].iter().map(|it| it[index].norm_sqr()).sum();
                    (
                        "|E|² (V²/µm²)".to_owned(),
                        (0..components[0].len()).map(intensity).collect(),
                    )
                }
            };
        let point = &self.stored.points[point];
        let figures = &point.modes[mode];
        let width = point
            .width_um
            .filter(|_| self.stored.has_several_widths())
            .map_or(String::new(), |it| format!(", width {it} µm"));
        let title = format!(
            "{}Mode {mode} ({}) at {} µm{width}: n_eff {:.4}",
            self.mark,
            Polarization::of(figures.te_fraction.value),
            rounded(point.wavelength_um),
            figures.n_eff.value
        );
        let [first_label, second_label] =
            self.stored.axes.map(|axis| format!("{} (µm)", AXES[axis]));
        let profile = |name: &str, positions: &[f64]| {
            Chart::new(&title, name, &label)
                .series(Series::line(
                    "",
                    positions.iter().copied().zip(values.iter().copied()),
                ))
                .png()
        };
        match (first.len(), second.len()) {
            (1, _) => profile(&second_label, second),
            (_, 1) => profile(&first_label, first),
            _ => HeatMap::new(&title, &first_label, &second_label, &label)
                .samples(first, second, &values)
                .to_scale()
                .png(),
        }
    }

    /// One line for each branch: against the width at the wavelength of `point`, unless one width is
    /// named or there is only one.
    fn curves(&self, quantity: &str, point: usize) -> Result<Vec<u8>> {
        let chosen = &self.stored.points[point];
        let is_by_width = self.stored.has_several_widths() && self.view.monitor.is_none();
        let abscissa = |it: &PointFigures| match is_by_width {
            true => it
                .width_um
                .filter(|_| it.wavelength_um == chosen.wavelength_um),
            false => (it.width_um == chosen.width_um).then_some(it.wavelength_um),
        };
        let figure = quantity.parse::<Figure>().ok();
        let mut lines: BTreeMap<usize, Branch> = BTreeMap::new();
        for (x, point) in self
            .stored
            .points
            .iter()
            .filter_map(|it| Some((abscissa(it)?, it)))
        {
            for (index, mode) in
                point.modes.iter().enumerate().filter(|(index, _)| {
                    self.view.mode_index.is_none_or(|it| it as usize == *index)
                })
            {
                let coupling = || {
                    Some(
                        point
                            .couplings
                            .iter()
                            .find(|it| it.modes[0] == index)?
                            .length_um,
                    )
                };
                if let Some(value) = figure.map_or_else(coupling, |it| Some(mode.get(it))) {
                    let (polarizations, points) = lines.entry(mode.branch).or_default();
                    polarizations.push(Polarization::of(mode.te_fraction.value));
                    points.push((x, value.value));
                }
            }
        }
        let (title, x_label) = match is_by_width {
            true => (
                format!("{}Modes at {} µm", self.mark, rounded(chosen.wavelength_um)),
                "Width (µm)",
            ),
            false => (
                format!(
                    "{}Modes of {:.40}",
                    self.mark,
                    self.stored.monitor_of(chosen).replace(" um", " µm")
                ),
                "Wavelength (µm)",
            ),
        };
        let unit = figure.map_or("um", |it| it.unit(chosen.is_slab));
        let name = if quantity.starts_with("n_") {
            quantity.to_owned()
        } else {
            quantity.replace('_', " ")
        };
        let mut chart = Chart::new(&title, x_label, &with_unit(&name, unit));
        for (branch, (mut polarizations, points)) in lines {
            polarizations.dedup();
            let kinds =
                Vec::from_iter(polarizations.iter().map(Polarization::to_string)).join(" to ");
            chart = chart.series(Series::line_with_points(
                &format!("Branch {branch} ({kinds})"),
                points,
            ));
        }
        chart.png()
    }
}
