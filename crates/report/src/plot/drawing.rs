//! To-scale drawings of a geometry and its mesh.

use anyhow::Result;

use super::axis::{AUTOMATIC, Axis, Limits};
use super::canvas::Canvas;
use super::frame::{Frame, Labels, Scale};
use super::geometry::{Area, Point, circle};
use super::markers::{Marker, Occupancy};
use super::panels::{Draw, Figure, Panels};
use super::style::{Color, DASHED, LegendEntry, Pen, Rgba, Style, assign_colors};

const MESH_COLOR: Rgba = [40, 40, 40, 56];
const TRANSLUCENT_OPACITY: u8 = 80;
/// The widths, in pixels, of the edge of a filled shape, of an outlined shape, and of a line.
const EDGE_WIDTH: f32 = 1.2;
const OUTLINE_WIDTH: f32 = 2.0;
const LINE_WIDTH: f32 = 3.0;
/// A shape thinner than this, in pixels, is drawn as a line or a dot.
const MIN_VISIBLE_SIZE: f64 = 1.5;
/// Without mesh lines, the axes span this much more than the shapes.
const VIEW_ENLARGEMENT: f64 = 1.08;

/// Shapes on axes of equal scale. Later shapes cover earlier ones, and mesh lines cover all.
#[derive(Clone, Debug)]
pub struct Drawing {
    labels: Labels,
    shapes: Vec<Shape>,
    markers: Vec<Marker>,
    x_lines: Vec<f64>,
    y_lines: Vec<f64>,
    x_limits: Limits,
    y_limits: Limits,
}

/// A part of a [`Drawing`].
///
/// Shapes with equal labels share a colour and a legend entry; an empty label has no entry.
/// An infinite coordinate reaches the edge of the drawing.
#[derive(Clone, Debug)]
pub struct Shape {
    label: String,
    points: Vec<Point>,
    holes: Vec<Vec<Point>>,
    closed: bool,
    color: Option<Color>,
    /// The opacity of the fill, or `None` for no fill.
    opacity: Option<u8>,
    dashes: &'static [f32],
}

impl Shape {
    pub fn polygon(label: &str, corners: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut shape = Self::line(label, corners);
        shape.points.extend(shape.points.first().copied());
        Self {
            closed: true,
            opacity: Some(u8::MAX),
            ..shape
        }
    }

    /// A rectangle between opposite corners. A flat one shows as a line.
    pub fn rectangle(label: &str, (x0, y0): (f64, f64), (x1, y1): (f64, f64)) -> Self {
        Self::polygon(label, [(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
    }

    pub fn circle(label: &str, center: (f64, f64), radius: f64) -> Self {
        Self::polygon(label, circle(center, radius))
    }

    pub fn line(label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().collect();
        Self {
            label: label.to_owned(),
            points,
            holes: Vec::new(),
            closed: false,
            color: None,
            opacity: None,
            dashes: &[],
        }
    }

    pub fn arrow(label: &str, from: (f64, f64), to: (f64, f64)) -> Self {
        /// The head's length and half-width, as shares of the arrow's length.
        const HEAD: (f64, f64) = (0.3, 0.17);
        let (x, y) = (to.0 - from.0, to.1 - from.1);
        let barb = |side: f64| {
            (
                to.0 - HEAD.0 * x - side * HEAD.1 * y,
                to.1 - HEAD.0 * y + side * HEAD.1 * x,
            )
        };
        Self::line(label, [from, to, barb(1.0), to, barb(-1.0)])
    }

    pub fn point(label: &str, at: (f64, f64)) -> Self {
        Self::line(label, [at])
    }

    pub fn color(mut self, color: Color) -> Self {
        self.color = Some(color);
        self
    }

    /// Cuts holes into a polygon. They must run the other way round than its corners.
    pub fn with_holes(mut self, holes: Vec<Vec<(f64, f64)>>) -> Self {
        self.holes = holes;
        for hole in &mut self.holes {
            hole.extend(hole.first().copied());
        }
        self
    }

    /// Leaves the inside unfilled.
    pub fn outlined(mut self) -> Self {
        self.opacity = None;
        self
    }

    pub fn dashed(mut self) -> Self {
        self.dashes = DASHED;
        self
    }

    /// Lets what lies under the fill show through.
    pub fn translucent(mut self) -> Self {
        self.opacity = self.opacity.map(|_| TRANSLUCENT_OPACITY);
        self
    }

    fn style(&self, color: Color) -> Style {
        if self.points.len() == 1 {
            return Style {
                dot: Some(color.opaque()),
                ..Style::default()
            };
        }
        let width = if self.opacity.is_some() {
            EDGE_WIDTH
        } else if self.closed {
            OUTLINE_WIDTH
        } else {
            LINE_WIDTH
        };
        let pen = Pen {
            color: color.opaque(),
            width,
            dashes: self.dashes,
        };
        Style {
            fill: self.opacity.map(|opacity| color.with_opacity(opacity)),
            pen: Some(pen),
            dot: None,
        }
    }

    fn pixels(points: &[Point], frame: &Frame) -> Vec<Point> {
        let bounded = |value: f64| value.clamp(f64::MIN, f64::MAX);
        points
            .iter()
            .map(|&(x, y)| frame.pixel((bounded(x), bounded(y))))
            .collect()
    }

    fn draw(&self, canvas: &mut Canvas, frame: &Frame, style: Style) {
        let pixels = Self::pixels(&self.points, frame);
        let holes = Vec::from_iter(self.holes.iter().map(|hole| Self::pixels(hole, frame)));
        let Some(&first @ (first_x, first_y)) = pixels.first() else {
            return;
        };
        let no_width = pixels
            .iter()
            .all(|(x, _)| (x - first_x).abs() < MIN_VISIBLE_SIZE);
        let no_height = pixels
            .iter()
            .all(|(_, y)| (y - first_y).abs() < MIN_VISIBLE_SIZE);
        if let Some(fill) = style.fill {
            // The way to each hole and back encloses nothing.
            let detours = holes.iter().flat_map(|hole| hole.iter().chain([&first]));
            let ring: Vec<_> = pixels.iter().chain(detours).copied().collect();
            canvas.polygon(&ring, fill, frame.area);
        }
        if no_width
            && no_height
            && frame.area.contains(first)
            && let Some(color) = style.dot.or(style.pen.map(|pen| pen.color))
        {
            canvas.marker_dot(first, color);
            return;
        }
        let Some(pen) = style.pen else { return };
        if self.closed && (no_width || no_height) {
            // A flat outline is drawn one way only, since the way back would fill its dashes' gaps.
            let along = |(x0, y0): &&Point, (x1, y1): &&Point| (x0 + y0).total_cmp(&(x1 + y1));
            let ends = [pixels.iter().min_by(along), pixels.iter().max_by(along)];
            let pen = Pen {
                width: LINE_WIDTH,
                ..pen
            };
            canvas.line(&ends.map(|end| *end.unwrap_or(&first)), pen, frame.area);
        } else {
            for ring in [&pixels].into_iter().chain(&holes) {
                canvas.line(ring, pen, frame.area);
            }
        }
    }
}

impl Drawing {
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        Self {
            labels: Labels::new(title, x_label, y_label),
            shapes: Vec::new(),
            markers: Vec::new(),
            x_lines: Vec::new(),
            y_lines: Vec::new(),
            x_limits: AUTOMATIC,
            y_limits: AUTOMATIC,
        }
    }

    pub fn shape(mut self, shape: Shape) -> Self {
        self.shapes.push(shape);
        self
    }

    /// Adds a dot whose label is placed clear of the shapes' outlines.
    pub fn marker(mut self, label: &str, at: (f64, f64)) -> Self {
        self.markers.push(Marker::new(label, at));
        self
    }

    /// Draws mesh lines at these values of x and of y.
    pub fn mesh(mut self, x_lines: &[f64], y_lines: &[f64]) -> Self {
        (self.x_lines, self.y_lines) = (x_lines.to_vec(), y_lines.to_vec());
        self
    }

    /// Limits the x axis, which otherwise fits every shape and mesh line.
    pub fn x_range(mut self, low: f64, high: f64) -> Self {
        self.x_limits = (low, high);
        self
    }

    /// Limits the y axis, which otherwise fits every shape and mesh line.
    pub fn y_range(mut self, low: f64, high: f64) -> Self {
        self.y_limits = (low, high);
        self
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        Panels::single(self)
    }

    fn axes(&self) -> [Axis; 2] {
        let points = self
            .shapes
            .iter()
            .flat_map(|shape| shape.points.iter().copied());
        let (xs, ys): (Vec<f64>, Vec<f64>) = points.unzip();
        [
            fitted_axis(xs, &self.x_lines, self.x_limits),
            fitted_axis(ys, &self.y_lines, self.y_limits),
        ]
    }
}

fn fitted_axis(mut coordinates: Vec<f64>, mesh_lines: &[f64], limits: Limits) -> Axis {
    coordinates.extend(mesh_lines);
    let enlargement = if mesh_lines.is_empty() {
        VIEW_ENLARGEMENT
    } else {
        1.0
    };
    let fitted = Axis::linear(coordinates, AUTOMATIC, 0.0).widened(enlargement);
    Axis::linear([fitted.low, fitted.high], limits, 0.0)
}

impl Draw for Drawing {
    fn title(&self) -> &str {
        &self.labels.title
    }

    fn legend(&self) -> Vec<LegendEntry<'_>> {
        let requested_colors: Vec<_> = self
            .shapes
            .iter()
            .map(|shape| (&*shape.label, shape.color))
            .collect();
        self.shapes
            .iter()
            .zip(assign_colors(&requested_colors))
            .map(|(shape, color)| LegendEntry {
                label: &shape.label,
                style: shape.style(color),
            })
            .collect()
    }

    fn height(&self, width: f64) -> f64 {
        let [x, y] = self.axes();
        Frame::height_to_scale(width, x, y)
    }

    fn draw(&self, canvas: &mut Canvas, bounds: Area) {
        let [x, y] = self.axes();
        let frame = Frame::new(canvas, bounds, x, y, Scale::Equal);
        for (shape, entry) in self.shapes.iter().zip(self.legend()) {
            shape.draw(canvas, &frame, entry.style);
        }
        for &x in &self.x_lines {
            frame.hairline(canvas, frame.vertical(x), MESH_COLOR);
        }
        for &y in &self.y_lines {
            frame.hairline(canvas, frame.horizontal(y), MESH_COLOR);
        }
        if !self.markers.is_empty() {
            let mut occupancy = Occupancy::new(frame.area);
            for shape in &self.shapes {
                occupancy.mark_line(&Shape::pixels(&shape.points, &frame));
            }
            occupancy.draw_markers(canvas, &self.markers, |point| frame.pixel(point));
        }
        frame.draw_axes(canvas, &self.labels, bounds);
    }
}

impl From<Drawing> for Figure {
    fn from(drawing: Drawing) -> Self {
        Self::new(drawing)
    }
}
