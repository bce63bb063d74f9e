//! The Smith chart: reflection coefficients on a grid of normalized impedance.

use anyhow::Result;

use super::canvas::{Canvas, SMALL};
use super::geometry::{Area, Point, circle, is_finite};
use super::markers::{Marker, Space};
use super::panels::{Draw, Figure, Panels};
use super::series::{self, Series};
use super::style::{Entry, INK, Pen, RULE};

/// The normalized resistances and reactances that get a grid line.
const GRID_VALUES: [f64; 5] = [0.2, 0.5, 1.0, 2.0, 5.0];

/// Series of the (real, imaginary) parts of a reflection coefficient.
#[derive(Clone, Debug)]
pub struct Smith {
    title: String,
    series: Vec<Series>,
    markers: Vec<Marker>,
}

impl Smith {
    /// The grid is normalized, so the title should name the reference impedance.
    pub fn new(title: &str) -> Self {
        Self {
            title: title.to_owned(),
            series: Vec::new(),
            markers: Vec::new(),
        }
    }

    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// A dot whose label is placed clear of the data.
    pub fn marker(mut self, label: &str, real: f64, imaginary: f64) -> Self {
        self.markers.push(Marker::new(label, (real, imaginary)));
        self
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        Panels::single(self)
    }
}

/// Γ = (z − 1) / (z + 1) for the normalized impedance z = r + jx.
fn reflection(r: f64, x: f64) -> Point {
    let denominator = (r + 1.0).powi(2) + x * x;
    ((r * r + x * x - 1.0) / denominator, 2.0 * x / denominator)
}

impl Draw for Smith {
    fn title(&self) -> &str {
        &self.title
    }

    fn legend(&self) -> Vec<Entry<'_>> {
        series::entries(&self.series)
    }

    fn height(&self, width: f64) -> f64 {
        (width - 40.0).min(740.0)
    }

    fn draw(&self, canvas: &mut Canvas, room: Area) {
        let (center, radius) = (
            room.center(),
            (room.width() / 2.0 - 56.0).min(room.height() / 2.0 - 36.0),
        );
        let scaled = |(x, y): Point, reach: f64| {
            (
                center.0 + reach * x.clamp(-1e9, 1e9),
                center.1 - reach * y.clamp(-1e9, 1e9),
            )
        };
        let pixel = |point: Point| {
            if is_finite(point) {
                scaled(point, radius)
            } else {
                point
            }
        };

        let grid = Pen::solid(RULE, 0.8);
        let mut names = Vec::new();
        canvas.line(&[pixel((-1.0, 0.0)), pixel((1.0, 0.0))], grid, room);
        for value in GRID_VALUES {
            canvas.line(
                &circle(pixel((value / (1.0 + value), 0.0)), radius / (1.0 + value)),
                grid,
                room,
            );
            let (x, y) = pixel(reflection(value, 0.0));
            names.push((value.to_string(), (x, y + 12.0)));
            for (sign, reactance) in [('+', value), ('−', -value)] {
                // The tangent spreads resistances from 0 to ∞ evenly enough along the arc.
                let resistances =
                    (0..=90).map(|degrees| (1.0 + value) * f64::from(degrees).to_radians().tan());
                let arc: Vec<Point> = resistances
                    .map(|r| pixel(reflection(r, reactance)))
                    .collect();
                canvas.line(&arc, grid, room);
                let rim = reflection(0.0, reactance);
                names.push((
                    format!("{sign}j{value}"),
                    scaled(rim, radius + 16.0 + 16.0 * rim.0.abs()),
                ));
            }
        }
        names.push(("0".to_owned(), scaled((-1.0, 0.0), radius + 14.0)));
        names.push(("∞".to_owned(), scaled((1.0, 0.0), radius + 14.0)));

        let mut space = Space::new(room.grown(-2.0));
        for (name, place) in names {
            let text = canvas.text(&name, SMALL - 1.0, 80.0);
            canvas.write_backed(&text, place);
            space.take_text(&text, place);
        }
        canvas.line(&circle(center, radius), Pen::solid(INK, 1.2), room);
        space.take_line(&circle(center, radius));
        series::draw(canvas, &mut space, &self.series, center, pixel);
        space.draw_markers(canvas, &self.markers, pixel);
    }
}

impl From<Smith> for Figure {
    fn from(smith: Smith) -> Self {
        Self::new(smith)
    }
}
