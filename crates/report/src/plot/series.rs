//! A labelled run of points, and how it is drawn on any kind of axes.

use std::collections::HashMap;

use super::canvas::Canvas;
use super::geometry::{Point, is_finite};
use super::markers::Space;
use super::style::{Color, DASHED, Entry, Look, PALETTE_SIZE, Pen, assign_colors};

/// Points with a legend label.
///
/// Series with equal labels share a colour and a legend entry; an empty label has no entry.
/// A point that is not finite breaks the line.
#[derive(Clone, Debug)]
pub struct Series {
    label: String,
    pub(super) points: Vec<Point>,
    pub(super) kind: Kind,
    color: Option<Color>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Line,
    Dashed,
    Points,
    LineWithPoints,
    Filled,
    FilledSideways,
}

impl Series {
    pub fn line(label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(label, points, Kind::Line)
    }

    pub fn dashed(label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(label, points, Kind::Dashed)
    }

    pub fn points(label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(label, points, Kind::Points)
    }

    pub fn line_with_points(label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(label, points, Kind::LineWithPoints)
    }

    /// A line shaded to y = 0.
    pub fn filled(label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(label, points, Kind::Filled)
    }

    /// A line shaded to x = 0, such as a density of states beside its bands.
    pub fn filled_sideways(label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(label, points, Kind::FilledSideways)
    }

    pub fn color(mut self, color: Color) -> Self {
        self.color = Some(color);
        self
    }

    fn new(label: &str, points: impl IntoIterator<Item = Point>, kind: Kind) -> Self {
        Self {
            label: label.to_owned(),
            points: points.into_iter().collect(),
            kind,
            color: None,
        }
    }

    /// `round` counts how often the palette has run out; each round has its own dashes.
    fn look(&self, color: Color, round: usize) -> Look {
        const ROUNDS: [&[f32]; 3] = [&[], &[2.5, 3.0], &[14.0, 4.0, 2.5, 4.0]];
        let dashes = if self.kind == Kind::Dashed {
            DASHED
        } else {
            ROUNDS[round % ROUNDS.len()]
        };
        let filled = matches!(self.kind, Kind::Filled | Kind::FilledSideways);
        Look {
            fill: filled.then(|| color.with_opacity(70)),
            pen: (self.kind != Kind::Points).then(|| Pen {
                color: color.opaque(),
                width: 2.2,
                dashes,
            }),
            dot: self.has_dots().then(|| color.opaque()),
        }
    }

    pub(super) fn has_dots(&self) -> bool {
        matches!(self.kind, Kind::Points | Kind::LineWithPoints)
    }
}

pub(super) fn entries<'a>(all: &'a [Series]) -> Vec<Entry<'a>> {
    let wishes: Vec<_> = all
        .iter()
        .map(|series| (&*series.label, series.color))
        .collect();
    let mut order = HashMap::new();
    let entry = |(series, color): (&'a Series, Color)| {
        let next = order.len();
        let round = *order.entry(&series.label).or_insert(next) / PALETTE_SIZE;
        (&*series.label, series.look(color, round))
    };
    all.iter().zip(assign_colors(&wishes)).map(entry).collect()
}

/// Draws every series. `origin` is the pixel of (0, 0), to which fills reach.
pub(super) fn draw(
    canvas: &mut Canvas,
    space: &mut Space,
    all: &[Series],
    origin: Point,
    pixel: impl Fn(Point) -> Point,
) {
    for (series, (_, look)) in all.iter().zip(entries(all)) {
        let pixels: Vec<Point> = series.points.iter().map(|&point| pixel(point)).collect();
        for run in pixels.split(|&point| !is_finite(point)) {
            if let (Some(fill), [first, .., last]) = (look.fill, run) {
                let feet = [last, first].map(|end| match series.kind {
                    Kind::FilledSideways => (origin.0, end.1),
                    _ => (end.0, origin.1),
                });
                canvas.polygon(&[run, &feet].concat(), fill, space.area);
            }
            if let Some(pen) = look.pen {
                canvas.line(run, pen, space.area);
                space.take_line(run);
            }
            // A lone point of a line would otherwise vanish.
            let lone = look.pen.filter(|_| run.len() == 1).map(|pen| pen.color);
            if let Some(color) = look.dot.or(lone) {
                for &point in run {
                    if space.area.contains(point) {
                        canvas.dot(point, if run.len() > 80 { 2.5 } else { 4.5 }, color);
                        space.take_dot(point);
                    }
                }
            }
        }
    }
}
