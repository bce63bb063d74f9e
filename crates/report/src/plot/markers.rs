//! Labelled points, whose text goes to the nearest place that covers nothing.

use std::collections::HashSet;

use super::canvas::{Canvas, SMALL, Text};
use super::geometry::{Area, Point, between, distance, thinned};
use super::style::{Color, INK, Pen, WHITE};

/// The side of the squares in which taken space is recorded, in pixels.
const CELL: f64 = 6.0;
/// More labels than this cannot be read; later markers get only their dot.
const MOST_LABELS: usize = 40;

#[derive(Clone, Debug)]
pub(super) struct Marker {
    pub label: String,
    pub at: Point,
}

impl Marker {
    pub(super) fn new(label: &str, at: Point) -> Self {
        Self {
            label: label.to_owned(),
            at,
        }
    }
}

/// What has been drawn in a plot's area so far.
pub(super) struct Space {
    pub area: Area,
    lines: HashSet<(i32, i32)>,
    texts: HashSet<(i32, i32)>,
}

impl Space {
    pub(super) fn new(area: Area) -> Self {
        Self {
            area,
            lines: HashSet::new(),
            texts: HashSet::new(),
        }
    }

    pub(super) fn take_line(&mut self, points: &[Point]) {
        for piece in self.area.clip_line(points) {
            for pair in thinned(&piece).windows(2) {
                self.lines.extend(cells_along(pair[0], pair[1]));
            }
        }
    }

    pub(super) fn take_dot(&mut self, center: Point) {
        self.lines.extend(cells_in(Area::around(center, 8.0, 8.0)));
    }

    pub(super) fn take_text(&mut self, text: &Text, center: Point) {
        self.texts.extend(cells_in(Area::around(
            center,
            text.width + 4.0,
            text.height,
        )));
    }

    pub(super) fn draw_markers(
        &mut self,
        canvas: &mut Canvas,
        markers: &[Marker],
        pixel: impl Fn(Point) -> Point,
    ) {
        let mut visible: Vec<(&str, Point)> = markers
            .iter()
            .map(|marker| (&*marker.label, pixel(marker.at)))
            .collect();
        visible.retain(|marker| self.area.contains(marker.1));
        for &(_, at) in &visible {
            self.texts.extend(cells_in(Area::around(at, 10.0, 10.0)));
        }
        for &(label, at) in visible
            .iter()
            .filter(|marker| !marker.0.is_empty())
            .take(MOST_LABELS)
        {
            let text = canvas.fitted_text(label, SMALL, (self.area.width() - 30.0).min(420.0));
            let Some(place) = self.best_place(&text, at) else {
                continue;
            };
            let leader = [at, nearest(place, at)];
            if distance(at, leader[1]) > 14.0 {
                canvas.line(&leader, Pen::solid(INK, 1.0), self.area);
                self.take_line(&leader);
            }
            canvas.write_backed(&text, place.center());
            self.take_text(&text, place.center());
        }
        for &(_, at) in &visible {
            canvas.dot(at, 6.5, WHITE);
            canvas.dot(at, 5.0, Color::Black.opaque());
        }
    }

    /// Tries rings of places round the point. Costs are in pixels of distance.
    fn best_place(&self, text: &Text, at: Point) -> Option<Area> {
        let (width, height) = (text.width + 6.0, text.height + 2.0);
        let mut best: Option<(f64, Area)> = None;
        for gap in [10.0, 22.0, 38.0, 60.0, 90.0, 130.0, 180.0, 250.0] {
            if best.is_some_and(|(cost, _)| cost <= gap) {
                break;
            }
            for degrees in [
                0, 180, 270, 90, 315, 225, 45, 135, 340, 200, 20, 160, 290, 250, 70, 110,
            ] {
                let (sine, cosine) = f64::from(degrees).to_radians().sin_cos();
                let offset =
                    |part: f64, size: f64| part * gap + (1.5 * part).clamp(-1.0, 1.0) * size / 2.0;
                let center = (at.0 + offset(cosine, width), at.1 + offset(sine, height));
                let place = Area::around(center, width, height);
                if !place
                    .grown(2.0)
                    .outline()
                    .iter()
                    .all(|&corner| self.area.contains(corner))
                {
                    continue;
                }
                let covered: f64 = cells_in(place)
                    .map(|cell| self.cost(cell, 300.0, 1e4))
                    .sum();
                let leader = cells_along(at, nearest(place, at)).skip(4);
                let cost =
                    gap + covered + leader.map(|cell| self.cost(cell, 3.0, 100.0)).sum::<f64>();
                if best.is_none_or(|(least, _)| cost < least) {
                    best = Some((cost, place));
                }
            }
        }
        best.map(|(_, place)| place)
    }

    fn cost(&self, cell: (i32, i32), of_line: f64, of_text: f64) -> f64 {
        of_line * f64::from(self.lines.contains(&cell))
            + of_text * f64::from(self.texts.contains(&cell))
    }
}

fn nearest(area: Area, (x, y): Point) -> Point {
    (
        x.clamp(area.left, area.right),
        y.clamp(area.top, area.bottom),
    )
}

fn cell((x, y): Point) -> (i32, i32) {
    ((x / CELL) as i32, (y / CELL) as i32)
}

fn cells_in(area: Area) -> impl Iterator<Item = (i32, i32)> {
    let (first, last) = (cell((area.left, area.top)), cell((area.right, area.bottom)));
    (first.0..=last.0).flat_map(move |column| (first.1..=last.1).map(move |row| (column, row)))
}

fn cells_along(start: Point, end: Point) -> impl Iterator<Item = (i32, i32)> {
    let steps = (2.0 * distance(start, end) / CELL) as u32 + 1;
    (0..=steps).map(move |step| cell(between(start, end, f64::from(step) / f64::from(steps))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_keeps_off_lines_and_other_labels() {
        let text = Canvas::new(1.0, 1.0)
            .unwrap()
            .text("2.45 GHz", SMALL, 200.0);
        let mut space = Space::new(Area::new(0.0, 0.0, 400.0, 400.0));
        space.take_line(&[(0.0, 200.0), (400.0, 200.0)]);
        space.take_text(&text, (200.0, 180.0));
        let place = space.best_place(&text, (200.0, 200.0)).unwrap();
        assert!(
            (201.0..225.0).contains(&place.top),
            "the only near free side is below"
        );
    }
}
