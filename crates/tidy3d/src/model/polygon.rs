//! The outline of a `PolySlab`, which dilation and slanted walls move inwards or outwards.

use std::f64::consts::PI;

/// A point or a vector in the plane of the outline, in µm.
#[derive(Clone, Copy)]
pub(crate) struct Corner {
    pub(crate) x: f64,
    pub(crate) y: f64,
}

/// An edge with a bulge of at most this magnitude is straight.
pub(crate) const NEGLIGIBLE_BULGE: f64 = 1e-8;
/// An offset is scaled by this to test the outline just before it, where edges may still vanish.
pub(crate) const JUST_SHORT: f64 = 1.0 - 1e-7;
/// Corners that are this close along both axes are the same corner.
const SAME_CORNER_UM: f64 = 1e-8;
/// This keeps the mitre finite at a corner where the outline folds straight back.
const MIN_MITRE_DIVISOR: f64 = 1e-12;
/// Arcs become chords of at most this angle.
const ARC_STEP_RAD: f64 = PI / 90.0;
/// The search for a self-intersection gives up after comparing this many pairs of edges.
const MAX_COMPARISONS: usize = 50_000_000;

pub(crate) struct Polygon {
    /// The corners run anticlockwise, and none repeats.
    corners: Vec<Corner>,
    /// How far each corner moves when every edge moves outwards by 1.
    mitres: Vec<Corner>,
}

impl Polygon {
    /// A bulge is the tangent of a quarter of the angle of the arc that replaces an edge.
    pub(crate) fn new(vertices: &[Corner], bulges: &[f64]) -> Self {
        let mut corners = Vec::with_capacity(vertices.len());
        for (index, (start, end)) in edges(vertices).enumerate() {
            corners.push(start);
            if let Some(&bulge) = bulges
                .get(index)
                .filter(|bulge| bulge.abs() > NEGLIGIBLE_BULGE)
            {
                corners.extend(arc(start, end, bulge));
            }
        }
        let same =
            |a: &Corner, b: &Corner| (a.x - b.x).abs().max((a.y - b.y).abs()) <= SAME_CORNER_UM;
        corners.dedup_by(|a, b| same(a, b));
        if let [first, .., last] = &corners[..]
            && same(first, last)
        {
            corners.pop();
        }
        if area(&corners) < 0.0 {
            corners.reverse();
        }
        let outward = |(start, end): (Corner, Corner)| {
            let Corner { x, y } = minus(end, start);
            let length = x.hypot(y);
            Corner {
                x: y / length,
                y: -x / length,
            }
        };
        let normals: Vec<Corner> = edges(&corners).map(outward).collect();
        let mitre = |(before, after): (Corner, Corner)| {
            let divisor = (1.0 + dot(before, after)).max(MIN_MITRE_DIVISOR);
            Corner {
                x: (before.x + after.x) / divisor,
                y: (before.y + after.y) / divisor,
            }
        };
        let mut mitres: Vec<Corner> = edges(&normals).map(mitre).collect();
        // The normals of edges `i` and `i + 1` meet at corner `i + 1`.
        mitres.rotate_right(corners.len().min(1));
        Self { corners, mitres }
    }

    pub(crate) fn corner_count(&self) -> usize {
        self.corners.len()
    }

    pub(crate) fn outline(&self, offset: f64) -> Vec<Corner> {
        self.moved(offset).collect()
    }

    fn moved(&self, offset: f64) -> impl DoubleEndedIterator<Item = Corner> {
        let corners = self.corners.iter().zip(&self.mitres);
        corners.map(move |(corner, mitre)| Corner {
            x: corner.x + offset * mitre.x,
            y: corner.y + offset * mitre.y,
        })
    }

    /// True if the point is inside the outline moved outwards by `offset`, by the even-odd rule.
    pub(crate) fn contains(&self, Corner { x, y }: Corner, offset: f64) -> bool {
        let Some(mut previous) = self.moved(offset).next_back() else {
            return false;
        };
        let mut inside = false;
        for corner in self.moved(offset) {
            if (corner.y > y) != (previous.y > y) {
                let fraction = (y - corner.y) / (previous.y - corner.y);
                inside ^= x < corner.x + fraction * (previous.x - corner.x);
            }
            previous = corner;
        }
        inside
    }

    /// Each t at which `origin + t · direction` is on the outline, while the outline moves outwards
    /// by `offset + t · rate`.
    pub(crate) fn crossings(
        &self,
        origin: Corner,
        direction: Corner,
        [offset, rate]: [f64; 2],
    ) -> impl Iterator<Item = f64> {
        /// A crossing this share of an edge beyond its end still counts, so that no corner is missed.
        const OVERHANG: f64 = 1e-6;
        edges(&self.corners).zip(edges(&self.mitres)).filter_map(
            move |((start, end), (start_mitre, end_mitre))| {
                let along = minus(end, start);
                let length = dot(along, along).sqrt();
                let t = (offset * length - cross(minus(origin, start), along))
                    / (cross(direction, along) - rate * length);
                let reached = dot(minus(origin, start), along) + t * dot(direction, along);
                let moved = offset + t * rate;
                let (first, last) = (
                    moved * dot(start_mitre, along),
                    length * length + moved * dot(end_mitre, along),
                );
                let overhang = OVERHANG * length * length;
                (first.min(last) - overhang..=first.max(last) + overhang)
                    .contains(&reached)
                    .then_some(t)
            },
        )
    }

    /// The number of edges that shrink to nothing before the outline reaches this offset.
    pub(crate) fn collapsed_edges(&self, offset: f64) -> usize {
        let outline = self.outline(offset * JUST_SHORT);
        let pairs = edges(&self.corners).zip(edges(&outline));
        pairs
            .filter(|&((start, end), (moved_start, moved_end))| {
                dot(minus(end, start), minus(moved_end, moved_start)) < 0.0
            })
            .count()
    }
}

/// The signed area, which is positive if the corners run anticlockwise.
pub(crate) fn area(corners: &[Corner]) -> f64 {
    edges(corners).map(|(a, b)| cross(a, b)).sum::<f64>() / 2.0
}

/// True if the outline touches or crosses itself. `None` after [`MAX_COMPARISONS`] comparisons.
pub(crate) fn intersects_itself(corners: &[Corner]) -> Option<bool> {
    let count = corners.len();
    let mut sorted: Vec<_> = edges(corners).enumerate().collect();
    let left = |(start, end): &(Corner, Corner)| start.x.min(end.x);
    sorted.sort_by(|(_, a), (_, b)| left(a).total_cmp(&left(b)));
    let mut comparisons = 0;
    for (rank, &(index, (a, b))) in sorted.iter().enumerate() {
        let later = sorted[rank + 1..].iter();
        for &(other, (c, d)) in later.take_while(|(_, edge)| left(edge) <= a.x.max(b.x)) {
            comparisons += 1;
            if c.y.max(d.y) < a.y.min(b.y) || a.y.max(b.y) < c.y.min(d.y) {
                continue;
            }
            let side = |from, to, point| cross(minus(to, from), minus(point, from));
            let separation = index.abs_diff(other);
            let are_neighbours = separation == 1 || separation == count - 1;
            let meet = if are_neighbours {
                // Neighbours share a corner anyway, so only folding straight back counts.
                let first = minus(b, a);
                let second = minus(d, c);
                cross(first, second) == 0.0 && dot(first, second) < 0.0
            } else {
                side(a, b, c) * side(a, b, d) <= 0.0 && side(c, d, a) * side(c, d, b) <= 0.0
            };
            if meet {
                return Some(true);
            }
        }
        if comparisons > MAX_COMPARISONS {
            return None;
        }
    }
    Some(false)
}

/// The points between the ends of an arc.
fn arc(start: Corner, end: Corner, bulge: f64) -> impl Iterator<Item = Corner> {
    let angle = 4.0 * bulge.atan();
    let chord = minus(end, start);
    // The distance from the middle of the chord to the centre, in chord lengths.
    let apothem = 0.5 / (angle / 2.0).tan();
    let center = Corner {
        x: start.x + chord.x / 2.0 - apothem * chord.y,
        y: start.y + chord.y / 2.0 + apothem * chord.x,
    };
    let radius = minus(start, center);
    let steps = (angle.abs() / ARC_STEP_RAD).ceil().max(2.0);
    (1..steps as usize).map(move |step| {
        let (sine, cosine) = (angle * step as f64 / steps).sin_cos();
        Corner {
            x: center.x + radius.x * cosine - radius.y * sine,
            y: center.y + radius.x * sine + radius.y * cosine,
        }
    })
}

fn edges(corners: &[Corner]) -> impl Iterator<Item = (Corner, Corner)> {
    let following = corners.iter().cycle().skip(1);
    corners.iter().copied().zip(following.copied())
}

fn minus(a: Corner, b: Corner) -> Corner {
    Corner {
        x: a.x - b.x,
        y: a.y - b.y,
    }
}

fn dot(a: Corner, b: Corner) -> f64 {
    a.x * b.x + a.y * b.y
}

fn cross(a: Corner, b: Corner) -> f64 {
    a.x * b.y - a.y * b.x
}
