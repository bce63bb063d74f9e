//! Rectangles in pixels, and clipping to them.

pub(super) type Point = (f64, f64);

/// A rectangle in pixels, with y downwards.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub(super) fn new(left: f64, top: f64, right: f64, bottom: f64) -> Self {
        Self {
            left,
            top,
            right,
            bottom,
        }
    }

    pub(super) fn around((x, y): Point, width: f64, height: f64) -> Self {
        Self::new(
            x - width / 2.0,
            y - height / 2.0,
            x + width / 2.0,
            y + height / 2.0,
        )
    }

    pub(super) fn width(self) -> f64 {
        self.right - self.left
    }

    pub(super) fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub(super) fn center(self) -> Point {
        (
            (self.left + self.right) / 2.0,
            (self.top + self.bottom) / 2.0,
        )
    }

    pub(super) fn grown(self, margin: f64) -> Self {
        Self::around(
            self.center(),
            self.width() + 2.0 * margin,
            self.height() + 2.0 * margin,
        )
    }

    /// The corners as a closed line.
    pub(super) fn outline(self) -> [Point; 5] {
        let Self {
            left,
            top,
            right,
            bottom,
        } = self;
        [
            (left, top),
            (right, top),
            (right, bottom),
            (left, bottom),
            (left, top),
        ]
    }

    pub(super) fn contains(self, point: Point) -> bool {
        (0..4).all(|side| self.depth(side, point) >= 0.0)
    }

    /// How far a point lies inside one of the four sides. The slack keeps data that ends on the frame.
    fn depth(self, side: usize, (x, y): Point) -> f64 {
        [x - self.left, self.right - x, y - self.top, self.bottom - y][side] + 0.01
    }

    /// The pieces of a line that lie inside. A point that is not finite breaks the line.
    pub(super) fn clip_line(self, points: &[Point]) -> Vec<Vec<Point>> {
        let mut pieces: Vec<Vec<Point>> = Vec::new();
        let mut joined = false;
        for pair in points.windows(2) {
            let inside = self.clip_segment(pair[0], pair[1]);
            match (inside, pieces.last_mut()) {
                (Some((_, end)), Some(piece)) if joined => piece.push(end),
                (Some((start, end)), _) => pieces.push(vec![start, end]),
                (None, _) => {}
            }
            joined = inside.is_some_and(|(_, end)| end == pair[1]);
        }
        pieces
    }

    fn clip_segment(self, mut start: Point, mut end: Point) -> Option<(Point, Point)> {
        if !is_finite(start) || !is_finite(end) {
            return None;
        }
        for side in 0..4 {
            match (self.depth(side, start) < 0.0, self.depth(side, end) < 0.0) {
                (true, true) => return None,
                (true, false) => start = self.crossing(side, start, end),
                (false, true) => end = self.crossing(side, start, end),
                (false, false) => {}
            }
        }
        Some((start, end))
    }

    /// The part of a polygon that lies inside, by the method of Sutherland and Hodgman.
    pub(super) fn clip_polygon(self, points: &[Point]) -> Vec<Point> {
        let mut polygon: Vec<Point> = points.iter().copied().filter(|&p| is_finite(p)).collect();
        for side in 0..4 {
            let mut kept = Vec::with_capacity(polygon.len());
            for (&start, &end) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
                let inside = self.depth(side, start) >= 0.0;
                if inside {
                    kept.push(start);
                }
                if inside != (self.depth(side, end) >= 0.0) {
                    kept.push(self.crossing(side, start, end));
                }
            }
            polygon = kept;
        }
        polygon
    }

    fn crossing(self, side: usize, start: Point, end: Point) -> Point {
        let share = self.depth(side, start) / (self.depth(side, start) - self.depth(side, end));
        between(start, end, share)
    }
}

pub(super) fn is_finite((x, y): Point) -> bool {
    x.is_finite() && y.is_finite()
}

pub(super) fn between(start: Point, end: Point, share: f64) -> Point {
    (
        start.0 + share * (end.0 - start.0),
        start.1 + share * (end.1 - start.1),
    )
}

pub(super) fn distance(start: Point, end: Point) -> f64 {
    (end.0 - start.0).hypot(end.1 - start.1)
}

/// A closed line around a circle.
pub(super) fn circle((x, y): Point, radius: f64) -> Vec<Point> {
    (0..=120)
        .map(|step| f64::from(step % 120 * 3).to_radians().sin_cos())
        .map(|(sine, cosine)| (x + radius * cosine, y + radius * sine))
        .collect()
}

/// Keeps the ends and extremes of each run within one pixel column, so that a line of any
/// length draws quickly and loses no spike.
pub(super) fn thinned(points: &[Point]) -> Vec<Point> {
    let mut kept = Vec::new();
    for run in points.chunk_by(|a, b| a.0.floor() == b.0.floor()) {
        let by_height = |a: &usize, b: &usize| run[*a].1.total_cmp(&run[*b].1);
        let highest = (0..run.len()).min_by(by_height).unwrap_or(0);
        let lowest = (0..run.len()).max_by(by_height).unwrap_or(0);
        let order = [0, highest.min(lowest), highest.max(lowest), run.len() - 1];
        kept.extend(order.map(|index| run[index]));
    }
    kept.dedup();
    kept
}
