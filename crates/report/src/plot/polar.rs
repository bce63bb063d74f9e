//! Polar charts in decibels, for radiation patterns.

use anyhow::Result;

use super::axis::{AUTOMATIC, Axis, Limits, extent};
use super::canvas::{Canvas, NORMAL, SMALL};
use super::geometry::{Area, Point, circle};
use super::markers::{Marker, Space};
use super::panels::{Draw, Figure, Panels};
use super::series::{self, Series};
use super::style::{Entry, INK, Pen, RULE};

const DEFAULT_DEPTH_DB: f64 = 40.0;

/// Series of (degrees, dB), with 0° at the top and angles running clockwise.
///
/// A level below the range, −∞ included, is drawn at the centre, and one above it on the rim.
#[derive(Clone, Debug)]
pub struct Polar {
    title: String,
    radial_label: String,
    series: Vec<Series>,
    limits: Limits,
    markers: Vec<Marker>,
}

impl Polar {
    pub fn new(title: &str, radial_label: &str) -> Self {
        Self {
            title: title.to_owned(),
            radial_label: radial_label.to_owned(),
            series: Vec::new(),
            limits: AUTOMATIC,
            markers: Vec::new(),
        }
    }

    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// The levels at the centre and the rim. By default the chart shows the top 40 dB.
    pub fn range(mut self, low_db: f64, high_db: f64) -> Self {
        self.limits = (low_db, high_db);
        self
    }

    /// A dot whose label is placed clear of the data.
    pub fn marker(mut self, label: &str, degrees: f64, level_db: f64) -> Self {
        self.markers.push(Marker::new(label, (degrees, level_db)));
        self
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        Panels::single(self)
    }
}

impl Draw for Polar {
    fn title(&self) -> &str {
        &self.title
    }

    fn legend(&self) -> Vec<Entry<'_>> {
        series::entries(&self.series)
    }

    fn height(&self, width: f64) -> f64 {
        width.min(740.0)
    }

    fn draw(&self, canvas: &mut Canvas, room: Area) {
        let levels = self
            .series
            .iter()
            .flat_map(|series| &series.points)
            .map(|point| point.1);
        let rim = extent(levels).map_or(0.0, |(_, peak)| (peak / 5.0).ceil() * 5.0);
        let axis = Axis::linear([rim - DEFAULT_DEPTH_DB, rim], self.limits, 0.0);
        let area = Area {
            bottom: room.bottom - 40.0,
            ..room
        };
        let (center, radius) = (
            area.center(),
            (area.width() / 2.0 - 62.0).min(area.height() / 2.0 - 30.0),
        );
        let at = |degrees: f64, reach: f64| {
            let (sine, cosine) = degrees.to_radians().sin_cos();
            (center.0 + reach * sine, center.1 - reach * cosine)
        };
        let pixel = |(degrees, level): Point| {
            at(
                degrees,
                radius * axis.share(level.clamp(axis.low, axis.high)),
            )
        };

        let mut space = Space::new(area.grown(-2.0));
        let grid = Pen::solid(RULE, 0.6);
        let rings = axis.ticks(if radius > 200.0 { 7 } else { 5 });
        for (level, _) in &rings {
            canvas.line(&circle(center, radius * axis.share(*level)), grid, area);
        }
        let signed = self
            .series
            .iter()
            .flat_map(|series| &series.points)
            .any(|point| point.0 < 0.0);
        for degrees in (0..360).step_by(30) {
            canvas.line(&[center, at(f64::from(degrees), radius)], grid, area);
            let name = if signed && degrees > 180 {
                format!("−{}°", 360 - degrees)
            } else {
                format!("{degrees}°")
            };
            let text = canvas.text(&name, SMALL, 80.0);
            let sideways = f64::from(degrees).to_radians().sin().abs();
            let place = at(
                f64::from(degrees),
                radius + 15.0 + sideways * (text.width / 2.0 - 6.0),
            );
            canvas.write(&text, place);
            space.take_text(&text, place);
        }
        canvas.line(&circle(center, radius), Pen::solid(INK, 1.2), area);
        space.take_line(&circle(center, radius));
        for (level, name) in rings.iter().filter(|ring| axis.share(ring.0) > 0.05) {
            let (text, place) = (
                canvas.text(name, SMALL - 2.0, 120.0),
                pixel((105.0, *level)),
            );
            canvas.write_backed(&text, place);
            space.take_text(&text, place);
        }
        series::draw(canvas, &mut space, &self.series, center, pixel);
        space.draw_markers(canvas, &self.markers, pixel);
        let label = canvas.fitted_text(&self.radial_label, NORMAL, room.width() - 20.0);
        canvas.write(&label, (center.0, center.1 + radius + 48.0));
    }
}

impl From<Polar> for Figure {
    fn from(polar: Polar) -> Self {
        Self::new(polar)
    }
}
