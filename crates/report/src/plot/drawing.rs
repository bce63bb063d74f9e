//! To-scale drawings of a geometry and its mesh.

use anyhow::Result;

use super::axis::{AUTOMATIC, Axis, Limits};
use super::canvas::Canvas;
use super::frame::{Frame, Labels};
use super::geometry::{Area, Point, circle};
use super::panels::{Draw, Figure, Panels};
use super::style::{Color, DASHED, Entry, Look, Pen, Rgba, WHITE, assign_colors};

const MESH: Rgba = [40, 40, 40, 56];

/// Shapes on axes of equal scale, later ones on top, under optional mesh lines.
#[derive(Clone, Debug)]
pub struct Drawing {
    labels: Labels,
    shapes: Vec<Shape>,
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
    closed: bool,
    color: Option<Color>,
    opacity: Option<u8>,
    dashes: &'static [f32],
}

impl Shape {
    pub fn polygon(label: &str, corners: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut shape = Self::line(label, corners);
        shape.points.extend(shape.points.first().copied());
        Self {
            closed: true,
            opacity: Some(255),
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
            closed: false,
            color: None,
            opacity: None,
            dashes: &[],
        }
    }

    pub fn point(label: &str, at: (f64, f64)) -> Self {
        Self::line(label, [at])
    }

    pub fn color(mut self, color: Color) -> Self {
        self.color = Some(color);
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
        self.opacity = self.opacity.map(|_| 80);
        self
    }

    fn look(&self, color: Color) -> Look {
        if self.points.len() == 1 {
            return Look {
                dot: Some(color.opaque()),
                ..Look::default()
            };
        }
        let width = if self.opacity.is_some() {
            1.2
        } else if self.closed {
            2.0
        } else {
            3.0
        };
        let pen = Pen {
            color: color.opaque(),
            width,
            dashes: self.dashes,
        };
        Look {
            fill: self.opacity.map(|opacity| color.with_opacity(opacity)),
            pen: Some(pen),
            dot: None,
        }
    }

    fn draw(&self, canvas: &mut Canvas, frame: &Frame, look: Look) {
        let bounded = |value: f64| value.clamp(f64::MIN, f64::MAX);
        let pixels: Vec<Point> = self
            .points
            .iter()
            .map(|&(x, y)| frame.pixel((bounded(x), bounded(y))))
            .collect();
        let Some(&first) = pixels.first() else { return };
        let near = |a: f64, b: f64| (a - b).abs() < 1.5;
        let no_width = pixels.iter().all(|pixel| near(pixel.0, first.0));
        let no_height = pixels.iter().all(|pixel| near(pixel.1, first.1));
        if let Some(fill) = look.fill {
            canvas.polygon(&pixels, fill, frame.area);
        }
        // What is too small or thin to see at this scale is shown as a dot or a bold line.
        match (look.dot.or(look.pen.map(|pen| pen.color)), look.pen) {
            (Some(color), _) if no_width && no_height && frame.area.contains(first) => {
                canvas.dot(first, 6.5, WHITE);
                canvas.dot(first, 5.0, color);
            }
            (_, Some(pen)) if self.closed && (no_width || no_height) => {
                // One way only, or the way back would fill the gaps between dashes.
                let along = |a: &&Point, b: &&Point| (a.0 + a.1).total_cmp(&(b.0 + b.1));
                let ends = [pixels.iter().min_by(along), pixels.iter().max_by(along)];
                canvas.line(
                    &ends.map(|end| *end.unwrap_or(&first)),
                    Pen { width: 3.0, ..pen },
                    frame.area,
                );
            }
            (_, Some(pen)) => canvas.line(&pixels, pen, frame.area),
            (_, None) => {}
        }
    }
}

impl Drawing {
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        Self {
            labels: Labels::new(title, x_label, y_label),
            shapes: Vec::new(),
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

    /// Thin lines at these values of x and of y.
    pub fn mesh(mut self, x_lines: &[f64], y_lines: &[f64]) -> Self {
        (self.x_lines, self.y_lines) = (x_lines.to_vec(), y_lines.to_vec());
        self
    }

    /// Clips to this range instead of fitting every shape and mesh line.
    pub fn x_range(mut self, low: f64, high: f64) -> Self {
        self.x_limits = (low, high);
        self
    }

    /// Clips to this range instead of fitting every shape and mesh line.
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
            (xs, &self.x_lines, self.x_limits),
            (ys, &self.y_lines, self.y_limits),
        ]
        .map(|(values, lines, limits)| {
            let axis = Axis::linear(
                values.into_iter().chain(lines.iter().copied()),
                AUTOMATIC,
                0.0,
            );
            let fitted = axis.widened(if lines.is_empty() { 1.08 } else { 1.0 });
            Axis::linear([fitted.low, fitted.high], limits, 0.0)
        })
    }
}

impl Draw for Drawing {
    fn title(&self) -> &str {
        &self.labels.title
    }

    fn legend(&self) -> Vec<Entry<'_>> {
        let wishes: Vec<_> = self
            .shapes
            .iter()
            .map(|shape| (&*shape.label, shape.color))
            .collect();
        self.shapes
            .iter()
            .zip(assign_colors(&wishes))
            .map(|(shape, color)| (&*shape.label, shape.look(color)))
            .collect()
    }

    fn height(&self, width: f64) -> f64 {
        let [x, y] = self.axes();
        Frame::height_to_scale(width, x, y)
    }

    fn draw(&self, canvas: &mut Canvas, room: Area) {
        let [x, y] = self.axes();
        let frame = Frame::new(canvas, room, x, y, true);
        for (shape, (_, look)) in self.shapes.iter().zip(self.legend()) {
            shape.draw(canvas, &frame, look);
        }
        for &x in &self.x_lines {
            frame.rule(canvas, frame.vertical(x), MESH);
        }
        for &y in &self.y_lines {
            frame.rule(canvas, frame.horizontal(y), MESH);
        }
        frame.draw_axes(canvas, &self.labels, room);
    }
}

impl From<Drawing> for Figure {
    fn from(drawing: Drawing) -> Self {
        Self::new(drawing)
    }
}
