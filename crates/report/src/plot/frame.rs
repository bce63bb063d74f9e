//! A pair of rectangular axes: their margins, grid, ticks and labels.

use super::axis::Axis;
use super::canvas::{Canvas, NORMAL, SMALL, Text};
use super::geometry::{Area, Point};
use super::style::{INK, Rgba};

const TICK_LENGTH: f64 = 5.0;
/// Room under the frame for the ticks and the axis label.
const FOOTER: f64 = 66.0;
/// A to-scale frame is never thinner than this; its range is widened instead.
const THINNEST: f64 = 130.0;

#[derive(Clone, Debug)]
pub(super) struct Labels {
    pub title: String,
    pub x: String,
    pub y: String,
}

impl Labels {
    pub(super) fn new(title: &str, x: &str, y: &str) -> Self {
        Self {
            title: title.to_owned(),
            x: x.to_owned(),
            y: y.to_owned(),
        }
    }
}

pub(super) struct Frame {
    pub area: Area,
    pub x: Axis,
    pub y: Axis,
    pub x_ticks: Vec<(f64, Text)>,
    y_ticks: Vec<(f64, Text)>,
}

impl Frame {
    /// Lays the axes out in `room`. With `to_scale`, a unit is as long on one as on the other.
    pub(super) fn new(
        canvas: &Canvas,
        room: Area,
        mut x: Axis,
        mut y: Axis,
        to_scale: bool,
    ) -> Self {
        let margin = 50.0 + widest(&vertical_ticks(canvas, y, room.height() - FOOTER)).max(24.0);
        let mut area = Area::new(
            room.left + margin,
            room.top,
            room.right - 26.0,
            room.bottom - FOOTER,
        );
        if to_scale {
            let per_pixel = (x.span() / area.width()).max(y.span() / area.height());
            let (width, height) = (x.span() / per_pixel, y.span() / per_pixel);
            x = x.widened((THINNEST / width).clamp(1.0, 1e300));
            y = y.widened((THINNEST / height).clamp(1.0, 1e300));
            area = Area::around(area.center(), width.max(THINNEST), height.max(THINNEST));
        }
        let area = Area::new(
            area.left.round(),
            area.top.round(),
            area.right.round(),
            area.bottom.round(),
        );
        let label_width = widest(&tick_texts(canvas, x, 10));
        let x_ticks = tick_texts(
            canvas,
            x,
            (area.width() / (label_width + 30.0)).min(11.0) as usize,
        );
        Self {
            area,
            x,
            y,
            x_ticks,
            y_ticks: vertical_ticks(canvas, y, area.height()),
        }
    }

    /// The height that a to-scale frame of this width wants, with its margins.
    pub(super) fn height_to_scale(width: f64, x: Axis, y: Axis) -> f64 {
        ((width - 110.0) * (y.span() / x.span())).clamp(THINNEST + 20.0, 680.0) + FOOTER
    }

    pub(super) fn pixel_x(&self, x: f64) -> f64 {
        self.area.left + self.x.share(x) * self.area.width()
    }

    pub(super) fn pixel_y(&self, y: f64) -> f64 {
        self.area.bottom - self.y.share(y) * self.area.height()
    }

    pub(super) fn pixel(&self, (x, y): Point) -> Point {
        (self.pixel_x(x), self.pixel_y(y))
    }

    pub(super) fn vertical(&self, x: f64) -> [Point; 2] {
        [self.area.top, self.area.bottom].map(|y| (self.pixel_x(x), y))
    }

    pub(super) fn horizontal(&self, y: f64) -> [Point; 2] {
        [self.area.left, self.area.right].map(|x| (x, self.pixel_y(y)))
    }

    /// Draws a [`Self::vertical`] or [`Self::horizontal`] line if it is in range.
    pub(super) fn rule(&self, canvas: &mut Canvas, [start, end]: [Point; 2], color: Rgba) {
        if self.area.contains(start) {
            canvas.rule(start, end, color);
        }
    }

    pub(super) fn draw_grid(&self, canvas: &mut Canvas, vertical: Rgba, horizontal: Rgba) {
        for (y, _) in &self.y_ticks {
            self.rule(canvas, self.horizontal(*y), horizontal);
        }
        for (x, _) in &self.x_ticks {
            self.rule(canvas, self.vertical(*x), vertical);
        }
    }

    pub(super) fn draw_axes(&self, canvas: &mut Canvas, labels: &Labels, room: Area) {
        let Area { left, bottom, .. } = self.area;
        canvas.border(self.area, INK);
        let mut free_from = room.left;
        for (value, text) in &self.x_ticks {
            let x = self.pixel_x(*value);
            if !self.area.contains((x, bottom)) {
                continue;
            }
            canvas.rule((x, bottom), (x, bottom + TICK_LENGTH), INK);
            // A crowded label moves aside, but never off its tick.
            let start = (x - text.width / 2.0)
                .max(free_from)
                .min(room.right - text.width);
            if start >= free_from && start <= x + 4.0 {
                canvas.write(text, (start + text.width / 2.0, bottom + 19.0));
                free_from = start + text.width + 4.0;
            }
        }
        for (value, text) in &self.y_ticks {
            let y = self.pixel_y(*value);
            if self.area.contains((left, y)) {
                canvas.rule((left - TICK_LENGTH, y), (left, y), INK);
                canvas.write(text, (left - 9.0 - text.width / 2.0, y));
            }
        }
        let (x, y) = self.area.center();
        let x_label = canvas.fitted_text(&labels.x, NORMAL, 2.0 * (room.right - x) - 8.0);
        canvas.write(&x_label, (x, bottom + 46.0));
        let y_label = canvas.fitted_text(&labels.y, NORMAL, 2.0 * (y - room.top) + 8.0);
        canvas.write_upwards(&y_label, (left - widest(&self.y_ticks) - 29.0, y));
    }
}

pub(super) fn vertical_ticks(canvas: &Canvas, axis: Axis, height: f64) -> Vec<(f64, Text)> {
    tick_texts(canvas, axis, (height / 45.0).clamp(5.0, 10.0) as usize)
}

fn tick_texts(canvas: &Canvas, axis: Axis, limit: usize) -> Vec<(f64, Text)> {
    let lay_out = |(value, label): (f64, String)| (value, canvas.text(&label, SMALL, 190.0));
    axis.ticks(limit).into_iter().map(lay_out).collect()
}

pub(super) fn widest(ticks: &[(f64, Text)]) -> f64 {
    ticks.iter().map(|tick| tick.1.width).fold(0.0, f64::max)
}
