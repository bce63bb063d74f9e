//! Sets figures side by side, each under its title and legend, and makes the PNG.

use anyhow::{Result, ensure};

use super::canvas::{Canvas, LARGE};
use super::geometry::Area;
use super::legend::Legend;
use super::style::Entry;

const PANELS_PER_ROW: usize = 3;
const MOST_PANELS: usize = 24;
const NARROW: f64 = 0.42;
const TITLE_HEIGHT: f64 = 42.0;

/// What the layout needs from a figure. Lengths are in pixels.
pub(super) trait Draw {
    fn title(&self) -> &str;

    fn legend(&self) -> Vec<Entry<'_>>;

    /// Refuses data that would be drawn wrongly.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The height wanted at this width, without title and legend.
    fn height(&self, width: f64) -> f64;

    fn draw(&self, canvas: &mut Canvas, room: Area);
}

/// Any of the figures, as a panel. Each converts with `into`.
pub struct Figure(Box<dyn Draw + Send + Sync>);

impl Figure {
    pub(super) fn new(figure: impl Draw + Send + Sync + 'static) -> Self {
        Self(Box::new(figure))
    }
}

/// Figures side by side in one picture, up to three in a row. Charts in a row line up.
#[derive(Default)]
pub struct Panels {
    figures: Vec<(Figure, f64)>,
}

/// A figure and its width relative to its neighbours.
type Panel<'a> = (&'a dyn Draw, f64);

impl Panels {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn panel(mut self, figure: impl Into<Figure>) -> Self {
        self.figures.push((figure.into(), 1.0));
        self
    }

    /// A panel under half as wide as the others.
    pub fn narrow_panel(mut self, figure: impl Into<Figure>) -> Self {
        self.figures.push((figure.into(), NARROW));
        self
    }

    /// Fails with no panel, or more than 24.
    pub fn png(&self) -> Result<Vec<u8>> {
        let panels: Vec<Panel<'_>> = self
            .figures
            .iter()
            .map(|(figure, weight)| (&*figure.0 as &dyn Draw, *weight))
            .collect();
        render(&panels)
    }

    pub(super) fn single(figure: &dyn Draw) -> Result<Vec<u8>> {
        render(&[(figure, 1.0)])
    }
}

fn render(panels: &[Panel<'_>]) -> Result<Vec<u8>> {
    let count = panels.len();
    ensure!(
        (1..=MOST_PANELS).contains(&count),
        "A picture holds 1 to {MOST_PANELS} panels, not {count}"
    );
    panels.iter().try_for_each(|panel| panel.0.check())?;
    let per_row = count.div_ceil(count.div_ceil(PANELS_PER_ROW));
    let widest = panels.chunks(per_row).map(total_weight).fold(0.0, f64::max);
    let width = (580.0 * widest).clamp(1000.0, 1500.0).round();

    let ruler = Canvas::new(1.0, 1.0)?;
    let rows: Vec<Row<'_>> = panels
        .chunks(per_row)
        .map(|row| Row::new(&ruler, row, width / widest))
        .collect();
    let mut canvas = Canvas::new(width, rows.iter().map(|row| row.header + row.body).sum())?;
    let mut top = 0.0;
    for row in &rows {
        row.draw(&mut canvas, top);
        top += row.header + row.body;
    }
    canvas.png()
}

fn total_weight(row: &[Panel<'_>]) -> f64 {
    row.iter().map(|panel| panel.1).sum()
}

/// Panels with their widths and legends. They share the heights of header and body.
struct Row<'a> {
    panels: Vec<(&'a dyn Draw, f64, Legend)>,
    title_height: f64,
    header: f64,
    body: f64,
}

impl<'a> Row<'a> {
    fn new(ruler: &Canvas, panels: &[Panel<'a>], full_width: f64) -> Self {
        let titled = panels.iter().any(|panel| !panel.0.title().is_empty());
        let title_height = if titled { TITLE_HEIGHT } else { 10.0 };
        let mut row = Self {
            panels: Vec::new(),
            title_height,
            header: 0.0,
            body: 0.0,
        };
        for &(figure, weight) in panels {
            let width = (full_width * weight).floor();
            let legend = Legend::new(ruler, figure.legend(), width - 20.0);
            row.header = row.header.max(title_height + legend.height() + 8.0);
            row.body = row.body.max(figure.height(width).round());
            row.panels.push((figure, width, legend));
        }
        row
    }

    fn draw(&self, canvas: &mut Canvas, top: f64) {
        let mut left = 0.0;
        for (figure, width, legend) in &self.panels {
            let middle = left + width / 2.0;
            let title = canvas.fitted_text(figure.title(), LARGE, width - 20.0);
            canvas.write(&title, (middle, top + 23.0));
            legend.draw(canvas, (middle, top + self.title_height));
            figure.draw(
                canvas,
                Area::new(
                    left,
                    top + self.header,
                    left + width,
                    top + self.header + self.body,
                ),
            );
            left += width;
        }
    }
}
