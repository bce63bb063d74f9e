//! A field on a rectilinear grid, in colour.

use anyhow::{Result, ensure};
use plotters::style::RGBColor;
use plotters::style::colors::colormaps::{ColorMap, DerivedColorMap, ViridisRGB};

use super::axis::{AUTOMATIC, Axis, extent};
use super::canvas::{Canvas, NORMAL};
use super::frame::{Frame, Labels, vertical_ticks, widest};
use super::geometry::Area;
use super::panels::{Draw, Figure, Panels};
use super::style::{Entry, INK, RULE, Rgba};

/// Few enough shades to compress well. Odd, so that zero has the middle one.
const SHADES: usize = 95;
/// Room for the colour bar and its label, without its numbers.
const BAR_ROOM: f64 = 66.0;

/// Values interpolated between the points of a grid, which need not be uniform, with a colour bar.
///
/// Values of both signs get a blue and red scale centred on zero. Missing values are grey.
#[derive(Clone, Debug)]
pub struct HeatMap {
    labels: Labels,
    value_label: String,
    x: Vec<f64>,
    y: Vec<f64>,
    values: Vec<f64>,
    to_scale: bool,
}

impl HeatMap {
    pub fn new(title: &str, x_label: &str, y_label: &str, value_label: &str) -> Self {
        Self {
            labels: Labels::new(title, x_label, y_label),
            value_label: value_label.to_owned(),
            x: Vec::new(),
            y: Vec::new(),
            values: Vec::new(),
            to_scale: false,
        }
    }

    /// `values[i * y.len() + j]` is the value at `x[i]`, `y[j]`. The coordinates ascend.
    pub fn samples(mut self, x: &[f64], y: &[f64], values: &[f64]) -> Self {
        (self.x, self.y, self.values) = (x.to_vec(), y.to_vec(), values.to_vec());
        self
    }

    /// Makes a unit as long on one axis as on the other.
    pub fn to_scale(mut self) -> Self {
        self.to_scale = true;
        self
    }

    /// Fails if the samples do not form a grid.
    pub fn png(&self) -> Result<Vec<u8>> {
        Panels::single(self)
    }

    fn axes(&self) -> [Axis; 2] {
        [&self.x, &self.y]
            .map(|coordinates| Axis::linear(coordinates.iter().copied(), AUTOMATIC, 0.0))
    }

    fn color_scale(&self) -> (Axis, Vec<Rgba>) {
        let (low, high) = extent(self.values.iter().copied()).unwrap_or((0.0, 1.0));
        let size = high.max(-low);
        // Rounding noise of the other sign does not make a field signed.
        let signed = high.min(-low) > 1e-6 * size;
        let blue_to_red = [
            (5, 48, 97),
            (67, 147, 195),
            (247, 247, 247),
            (214, 96, 77),
            (103, 0, 31),
        ];
        let diverging = DerivedColorMap::new(&blue_to_red.map(|(r, g, b)| RGBColor(r, g, b)));
        let shades = (0..SHADES).map(|shade| {
            let share = shade as f32 / (SHADES - 1) as f32;
            let RGBColor(r, g, b) = if signed {
                diverging.get_color(share)
            } else {
                ViridisRGB::get_color(share)
            };
            [r, g, b, 255]
        });
        (
            Axis::linear(
                if signed { [-size, size] } else { [low, high] },
                AUTOMATIC,
                0.0,
            ),
            shades.collect(),
        )
    }

    fn draw_field(&self, canvas: &mut Canvas, frame: &Frame, scale: Axis, shades: &[Rgba]) {
        let Area {
            left, top, bottom, ..
        } = frame.area;
        let columns = neighbours(&self.x, frame.x, frame.area.width());
        let rows = neighbours(&self.y, frame.y, bottom - top);
        for (row, along_y) in rows.iter().enumerate() {
            for (column, along_x) in columns.iter().enumerate() {
                let (Some(along_x), Some(along_y)) = (along_x, along_y) else {
                    continue;
                };
                let value = along_x.mix(|i| along_y.mix(|j| self.values[i * self.y.len() + j]));
                let color = shade(shades, scale.share(value));
                canvas.blend(
                    left as i64 + column as i64,
                    bottom as i64 - row as i64,
                    color,
                );
            }
        }
    }
}

/// The two samples on either side of a pixel, and how near it is to the second.
struct Neighbours(usize, usize, f64);

impl Neighbours {
    fn mix(&self, value: impl Fn(usize) -> f64) -> f64 {
        value(self.0) * (1.0 - self.2) + value(self.1) * self.2
    }
}

/// For each pixel along an axis, its neighbours, or nothing outside the grid.
fn neighbours(coordinates: &[f64], axis: Axis, length: f64) -> Vec<Option<Neighbours>> {
    let places: Vec<f64> = coordinates
        .iter()
        .map(|&value| axis.share(value) * length)
        .collect();
    let find = |pixel: f64| {
        let after = places.partition_point(|&place| place < pixel);
        let before = after.checked_sub(1).filter(|_| after < places.len());
        match before {
            Some(before) => Some(Neighbours(
                before,
                after,
                (pixel - places[before]) / (places[after] - places[before]),
            )),
            // A single sample has no extent, so it fills the axis.
            None => (places.len() == 1).then_some(Neighbours(0, 0, 0.0)),
        }
    };
    (0..length as u32)
        .map(|pixel| find(f64::from(pixel)))
        .collect()
}

fn shade(shades: &[Rgba], share: f64) -> Rgba {
    if share.is_nan() {
        RULE
    } else {
        shades[((share * SHADES as f64) as usize).min(SHADES - 1)]
    }
}

impl Draw for HeatMap {
    fn title(&self) -> &str {
        &self.labels.title
    }

    fn legend(&self) -> Vec<Entry<'_>> {
        Vec::new()
    }

    fn check(&self) -> Result<()> {
        let (columns, rows, count) = (self.x.len(), self.y.len(), self.values.len());
        ensure!(
            columns * rows == count,
            "A heat map of {columns} by {rows} points cannot show {count} values"
        );
        let ascends =
            |values: &[f64]| values.is_sorted() && values.iter().all(|value| value.is_finite());
        ensure!(
            ascends(&self.x) && ascends(&self.y),
            "The coordinates of a heat map must be finite and ascending"
        );
        Ok(())
    }

    fn height(&self, width: f64) -> f64 {
        let [x, y] = self.axes();
        if self.to_scale {
            Frame::height_to_scale(width - BAR_ROOM - 30.0, x, y)
        } else {
            (0.8 * width).clamp(440.0, 600.0)
        }
    }

    fn draw(&self, canvas: &mut Canvas, room: Area) {
        let ([x, y], (scale, shades)) = (self.axes(), self.color_scale());
        let numbers = widest(&vertical_ticks(canvas, scale, room.height()));
        let field_room = Area {
            right: (room.right - BAR_ROOM - numbers).max(room.left + 200.0),
            ..room
        };
        let frame = Frame::new(canvas, field_room, x, y, self.to_scale);
        self.draw_field(canvas, &frame, scale, &shades);
        frame.draw_axes(canvas, &self.labels, room);

        let bar = Area {
            left: frame.area.right + 20.0,
            right: frame.area.right + 40.0,
            ..frame.area
        };
        for step in 0..bar.height() as u32 {
            let y = bar.bottom - f64::from(step);
            canvas.rule(
                (bar.left, y),
                (bar.right, y),
                shade(&shades, f64::from(step) / bar.height()),
            );
        }
        canvas.border(bar, INK);
        let ticks = vertical_ticks(canvas, scale, bar.height());
        for (value, text) in &ticks {
            let y = bar.bottom - scale.share(*value) * bar.height();
            canvas.rule((bar.right, y), (bar.right + 4.0, y), INK);
            canvas.write(text, (bar.right + 8.0 + text.width / 2.0, y));
        }
        let label = canvas.fitted_text(&self.value_label, NORMAL, room.height() - 30.0);
        canvas.write_upwards(&label, (bar.right + widest(&ticks) + 28.0, bar.center().1));
    }
}

impl From<HeatMap> for Figure {
    fn from(heat_map: HeatMap) -> Self {
        Self::new(heat_map)
    }
}
