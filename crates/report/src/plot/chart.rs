//! Line charts on rectangular axes.

use anyhow::Result;

use super::axis::{AUTOMATIC, Axis, Limits};
use super::canvas::{Canvas, NORMAL};
use super::frame::{Frame, Labels};
use super::geometry::{Area, Point, is_finite};
use super::markers::{Marker, Space};
use super::panels::{Draw, Figure, Panels};
use super::series::{self, Kind, Series};
use super::style::{Color, Entry, GRID, Look, Pen, RULE};

/// Series on rectangular axes, with reference lines, shaded spans and markers.
#[derive(Clone, Debug)]
pub struct Chart {
    labels: Labels,
    series: Vec<Series>,
    x_limits: Limits,
    y_limits: Limits,
    log_y: bool,
    guides: Vec<(String, Guide)>,
    markers: Vec<Marker>,
    named_ticks: Vec<(f64, String)>,
}

#[derive(Clone, Copy, Debug)]
enum Guide {
    Horizontal(f64),
    Vertical(f64),
    XSpan(f64, f64),
    YSpan(f64, f64),
}

impl Chart {
    /// Each axis label carries its unit, as in "Frequency (GHz)".
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        Self {
            labels: Labels::new(title, x_label, y_label),
            series: Vec::new(),
            x_limits: AUTOMATIC,
            y_limits: AUTOMATIC,
            log_y: false,
            guides: Vec::new(),
            markers: Vec::new(),
            named_ticks: Vec::new(),
        }
    }

    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// Clips to this range. An end that is not finite follows the data.
    pub fn x_range(mut self, low: f64, high: f64) -> Self {
        self.x_limits = (low, high);
        self
    }

    /// Clips to this range. An end that is not finite follows the data.
    pub fn y_range(mut self, low: f64, high: f64) -> Self {
        self.y_limits = (low, high);
        self
    }

    /// Makes the y axis logarithmic, which leaves out values that are not positive.
    pub fn log_y(mut self) -> Self {
        self.log_y = true;
        self
    }

    /// A reference line, named in the legend.
    pub fn horizontal_line(self, label: &str, y: f64) -> Self {
        self.guide(label, Guide::Horizontal(y))
    }

    /// A reference line, named in the legend.
    pub fn vertical_line(self, label: &str, x: f64) -> Self {
        self.guide(label, Guide::Vertical(x))
    }

    /// Shades a range of x, named in the legend.
    pub fn x_span(self, label: &str, low: f64, high: f64) -> Self {
        self.guide(label, Guide::XSpan(low, high))
    }

    /// Shades a range of y, named in the legend.
    pub fn y_span(self, label: &str, low: f64, high: f64) -> Self {
        self.guide(label, Guide::YSpan(low, high))
    }

    /// A dot whose label is placed clear of the data.
    pub fn marker(mut self, label: &str, x: f64, y: f64) -> Self {
        self.markers.push(Marker::new(label, (x, y)));
        self
    }

    /// A named tick with a vertical rule. Named ticks replace the numbered ones.
    pub fn named_x_tick(mut self, name: &str, x: f64) -> Self {
        self.named_ticks.push((x, name.to_owned()));
        self
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        Panels::single(self)
    }

    fn guide(mut self, label: &str, guide: Guide) -> Self {
        self.guides.push((label.to_owned(), guide));
        self
    }

    /// Each axis fits the data that the other's limits leave in view.
    fn axes(&self) -> (Axis, Axis) {
        let hidden = |value: f64, (low, high): Limits| {
            (value < low && value < high) || (value > low && value > high)
        };
        let data = self.series.iter().flat_map(|series| &series.points);
        let points = data
            .chain(self.markers.iter().map(|marker| &marker.at))
            .filter(|&&point| is_finite(point));
        let mut xs: Vec<f64> = points
            .clone()
            .filter(|point| !hidden(point.1, self.y_limits))
            .map(|point| point.0)
            .collect();
        let mut ys: Vec<f64> = points
            .clone()
            .filter(|point| !hidden(point.0, self.x_limits))
            .map(|point| point.1)
            .collect();
        if ys.is_empty() {
            // The view may lie between two samples.
            ys.extend(points.clone().map(|point| point.1));
        }
        let has = |kind| self.series.iter().any(|series| series.kind == kind);
        if has(Kind::FilledSideways) {
            xs.push(0.0);
        } else {
            // A curve that leaves through the top keeps its whole x range.
            xs.extend(points.map(|point| point.0));
        }
        ys.extend(has(Kind::Filled).then_some(0.0));
        xs.extend(self.named_ticks.iter().map(|tick| tick.0));
        for (_, guide) in &self.guides {
            match *guide {
                Guide::Horizontal(y) => ys.push(y),
                Guide::Vertical(x) => xs.push(x),
                Guide::XSpan(..) | Guide::YSpan(..) => {}
            }
        }
        let padded = has(Kind::FilledSideways)
            || (self.named_ticks.is_empty() && self.series.iter().any(Series::has_dots));
        let x = Axis::linear(xs, self.x_limits, if padded { 0.04 } else { 0.0 });
        let y = if self.log_y {
            Axis::logarithmic(ys, self.y_limits)
        } else {
            Axis::linear(ys, self.y_limits, 0.06)
        };
        (x, y)
    }

    /// Lines with different labels differ in their dashes, and spans in their tint.
    fn guide_entries(&self) -> Vec<Entry<'_>> {
        const DASHES: [&[f32]; 4] = [
            &[7.0, 5.0],
            &[2.0, 3.0],
            &[12.0, 4.0, 2.0, 4.0],
            &[18.0, 5.0],
        ];
        const TINTS: [Color; 4] = [Color::Green, Color::Orange, Color::Purple, Color::Sky];
        let (mut lines, mut spans) = (Vec::new(), Vec::new());
        let mut entries = Vec::new();
        for (label, guide) in &self.guides {
            let is_line = matches!(guide, Guide::Horizontal(_) | Guide::Vertical(_));
            let seen = if is_line { &mut lines } else { &mut spans };
            if !seen.contains(&label) {
                seen.push(label);
            }
            let index = seen.iter().position(|&other| other == label).unwrap_or(0) % 4;
            let pen = is_line.then_some(Pen {
                color: [80, 80, 80, 255],
                width: 1.4,
                dashes: DASHES[index],
            });
            let fill = (!is_line).then(|| TINTS[index].with_opacity(40));
            entries.push((
                label.as_str(),
                Look {
                    fill,
                    pen,
                    dot: None,
                },
            ));
        }
        entries
    }

    fn draw_guides(&self, canvas: &mut Canvas, frame: &Frame, space: &mut Space) {
        // Zero has no place on a logarithmic axis, but a span that ends there reaches the bottom.
        let level = |y: f64| {
            frame.horizontal(if self.log_y && y <= 0.0 {
                f64::MIN_POSITIVE
            } else {
                y
            })
        };
        let band = |[a, b]: [Point; 2], [c, d]: [Point; 2]| vec![a, b, d, c];
        for ((_, guide), (_, look)) in self.guides.iter().zip(self.guide_entries()) {
            let points = match *guide {
                Guide::Horizontal(y) => frame.horizontal(y).to_vec(),
                Guide::Vertical(x) => frame.vertical(x).to_vec(),
                Guide::XSpan(low, high) => band(frame.vertical(low), frame.vertical(high)),
                Guide::YSpan(low, high) => band(level(low), level(high)),
            };
            if let Some(fill) = look.fill {
                canvas.polygon(&points, fill, frame.area);
            }
            if let Some(pen) = look.pen {
                canvas.line(&points, pen, frame.area);
                space.take_line(&points);
            }
        }
    }
}

impl Draw for Chart {
    fn title(&self) -> &str {
        &self.labels.title
    }

    fn legend(&self) -> Vec<Entry<'_>> {
        [series::entries(&self.series), self.guide_entries()].concat()
    }

    fn height(&self, width: f64) -> f64 {
        (0.8 * width).clamp(440.0, 570.0)
    }

    fn draw(&self, canvas: &mut Canvas, room: Area) {
        let (x, y) = self.axes();
        let mut frame = Frame::new(canvas, room, x, y, false);
        if self.named_ticks.is_empty() {
            frame.draw_grid(canvas, GRID, GRID);
        } else {
            frame.x_ticks = self
                .named_ticks
                .iter()
                .map(|(x, name)| (*x, canvas.text(name, NORMAL, 140.0)))
                .collect();
            frame.x_ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
            frame.draw_grid(canvas, RULE, GRID);
        }
        let mut space = Space::new(frame.area);
        self.draw_guides(canvas, &frame, &mut space);
        let origin = frame.pixel((0.0, f64::MIN_POSITIVE));
        series::draw(canvas, &mut space, &self.series, origin, |point| {
            frame.pixel(point)
        });
        frame.draw_axes(canvas, &self.labels, room);
        space.draw_markers(canvas, &self.markers, |point| frame.pixel(point));
    }
}

impl From<Chart> for Figure {
    fn from(chart: Chart) -> Self {
        Self::new(chart)
    }
}
