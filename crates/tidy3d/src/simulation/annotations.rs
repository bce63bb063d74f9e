//! The names of monitors, and each source's direction and polarization, in a cross-section.

use simgate_report::{Color, Drawing, Shape};

use super::PortSummary;
use crate::model::{AXES, Bounds, Model, Point, Polarization, Source, SourceKind, transverse_axes};

/// An arrow's length is at most these shares of the drawing's longer and shorter side.
const ARROW_SHARES: [f64; 2] = [0.09, 0.25];
/// A unit vector whose projection is shorter than this points out of the drawing.
const LEAST_PROJECTION: f64 = 0.3;
const MAX_SOURCES: usize = 8;

/// `view` is flat along `axis`.
pub(super) fn add(
    mut drawing: Drawing,
    model: &Model,
    ports: &[PortSummary],
    view: &Bounds,
    axis: usize,
) -> Drawing {
    let [u, v] = transverse_axes(axis);
    let (width, height) = (view.size()[u], view.size()[v]);
    let length = (ARROW_SHARES[0] * width.max(height)).min(ARROW_SHARES[1] * width.min(height));
    let visible = |bounds: &Bounds| {
        bounds
            .slice(axis, view.low[axis])
            .intersection(&model.domain.slice(axis, view.low[axis]))
    };
    for source in model.sources.iter().take(MAX_SOURCES) {
        let Some(region) = visible(&source.bounds) else {
            continue;
        };
        let at = (region.middle(u), region.middle(v));
        let tip = |vector: Point, factor: f64| {
            (
                at.0 + factor * length * vector[u],
                at.1 + factor * length * vector[v],
            )
        };
        let is_in_plane = |vector: &Point| vector[u].hypot(vector[v]) >= LEAST_PROJECTION;
        let launch = Launch::of(source, ports);
        if let Some(direction) = launch.direction.filter(is_in_plane) {
            drawing =
                drawing.shape(Shape::arrow("Direction", at, tip(direction, 1.0)).color(Color::Red));
        }
        let label = format!("Source's {}", launch.field);
        let shapes = match launch.polarization {
            Some(vector) if is_in_plane(&vector) => [-0.7, 0.7]
                .map(|it| Shape::arrow(&label, at, tip(vector, it)))
                .into(),
            Some(_) => vec![
                Shape::circle(&format!("{label}, out of the plane"), at, length / 5.0).outlined(),
            ],
            None => Vec::new(),
        };
        drawing = shapes.into_iter().fold(drawing, |drawing, shape| {
            drawing.shape(shape.color(Color::Green))
        });
        drawing = drawing.marker(&launch.caption, at);
    }
    // Monitors that lie behind each other share a label.
    let mut labels: Vec<((f64, f64), Vec<&str>)> = Vec::new();
    for monitor in &model.monitors {
        if let Some(region) = visible(&monitor.bounds) {
            let corner = (region.high[u], region.high[v]);
            match labels.iter_mut().find(|(at, _)| *at == corner) {
                Some((_, names)) => names.push(&monitor.name),
                None => labels.push((corner, vec![&monitor.name])),
            }
        }
    }
    labels.into_iter().fold(drawing, |drawing, (at, names)| {
        drawing.marker(&format!("{:.40}", names.join(", ")), at)
    })
}

/// What a source sends, as far as that is known.
struct Launch {
    direction: Option<Point>,
    polarization: Option<Point>,
    /// The field that `polarization` describes.
    field: String,
    caption: String,
}

impl Launch {
    fn of(source: &Source, ports: &[PortSummary]) -> Self {
        let along =
            |axis: usize, sign: f64| [0, 1, 2].map(|it| if it == axis { sign } else { 0.0 });
        let name = source.name.as_deref().unwrap_or("source");
        let heading = source.heading();
        let towards = heading.map_or(String::new(), |(axis, direction)| {
            format!(" to {direction}{}", AXES[axis])
        });
        let mut launch = Self {
            direction: heading.map(|(axis, direction)| along(axis, direction.sign())),
            polarization: None,
            field: "E".to_owned(),
            caption: format!("{name:.20}{towards}"),
        };
        match &source.kind {
            SourceKind::Wave(wave) => {
                (launch.direction, launch.polarization) =
                    (Some(wave.propagation()), Some(wave.polarization()))
            }
            SourceKind::Current(component) => {
                (launch.field, launch.polarization) = (
                    component.field.to_string(),
                    Some(along(component.axis, 1.0)),
                )
            }
            SourceKind::Mode(_) => {
                if let (Some(port), Some((normal, _))) =
                    (ports.iter().find(|it| it.path == source.path), heading)
                {
                    let [te, tm] = transverse_axes(normal);
                    launch.polarization = Some(along(
                        if port.polarization == Polarization::Te {
                            te
                        } else {
                            tm
                        },
                        1.0,
                    ));
                    launch.caption = format!("{name:.20}: {}{towards}", port.polarization);
                }
            }
            SourceKind::Sampled | SourceKind::NotModelled => {}
        }
        launch
    }
}
