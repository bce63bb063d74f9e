//! Cuts an axis at the faces of the structures' bounding boxes, and finds the step of each piece.

use crate::simulation::format::Node;
use crate::simulation::model::{Bounds, BoxIndex, LIGHT_UM_PER_S, Model, Structure, across};

/// Boxes that differ by less than single precision count as equal.
const SLACK: f64 = f32::EPSILON as f64;
/// A feature exactly one step wide still gets its own lines.
const NEARLY: f64 = 0.9998;

#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub(super) start: f64,
    pub(super) end: f64,
    /// The largest step allowed in it.
    pub(super) step: f64,
    is_enforced: bool,
}

/// A box that asks for a step.
struct Request {
    bounds: Bounds,
    step: f64,
    rank: Rank,
}

/// Requests of a higher rank are served first, and hide those below.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Background,
    /// It hides nothing and is never hidden.
    Transparent,
    Ordinary,
    Enforced,
}

/// The intervals of the domain, or of its upper half along an axis of symmetry.
pub(super) fn along(model: &Model, axis: usize, wavelength: f64) -> Vec<Interval> {
    let requests = requests(model, axis, wavelength);
    let domain = requests[0].bounds;
    let mut intervals = vec![Interval {
        start: domain.low[axis],
        end: domain.high[axis],
        step: f64::INFINITY,
        is_enforced: false,
    }];
    if model.size()[axis] == 0.0 {
        intervals[0].step = requests[0].step;
        return intervals;
    }
    let finest = requests
        .iter()
        .map(|request| request.step)
        .fold(f64::INFINITY, f64::min);
    let (mut served, mut index) = (Vec::<Bounds>::new(), BoxIndex::default());
    for request in requests.iter().rev() {
        let is_opaque = request.rank != Rank::Transparent;
        // The served boxes near `at` on the axis that cover the request's whole cross-section.
        let covers = |at: f64| {
            let mut corner = request.bounds.low;
            corner[axis] = at;
            let around = Bounds::around([-SLACK, SLACK].map(|by| corner.map(|it| it + by)));
            let near = index.meeting(&around).map(|place| &served[place]);
            near.filter(|other| {
                is_opaque && (across(axis).iter()).all(|&side| spans(other, &request.bounds, side))
            })
        };
        if covers(request.bounds.low[axis]).any(|cover| spans(cover, &request.bounds, axis)) {
            continue;
        }
        let is_hidden =
            |at: f64| covers(at).any(|cover| cover.low[axis] <= at && at <= cover.high[axis]);
        if serve(&mut intervals, request, axis, NEARLY * finest, is_hidden) && is_opaque {
            served.push(request.bounds);
            index.push(&request.bounds);
        }
    }
    for interval in intervals
        .iter_mut()
        .filter(|interval| interval.step.is_infinite())
    {
        interval.step = requests[0].step;
    }
    let floor = super::spec(model, axis)["dl_min"]
        .optional()
        .filter(|floor| *floor > 0.0);
    for point in model.node["grid_spec"]["snapping_points"].items() {
        if let Some(position) = point[axis].optional() {
            snap(&mut intervals, position, floor.unwrap_or(finest / 2.0));
        }
    }
    intervals
}

fn spans(outer: &Bounds, inner: &Bounds, axis: usize) -> bool {
    outer.low[axis] <= inner.low[axis] + SLACK && inner.high[axis] <= outer.high[axis] + SLACK
}

/// Cuts at the box's faces and lowers the step between them. False if the box is too thin for that.
fn serve(
    intervals: &mut Vec<Interval>,
    request: &Request,
    axis: usize,
    finest: f64,
    is_hidden: impl Fn(f64) -> bool,
) -> bool {
    let faces = [request.bounds.low[axis], request.bounds.high[axis]];
    let is_transparent = request.rank == Rank::Transparent;
    let is_wide = faces[1] - faces[0] > 2.0 * request.step;
    let reach = if is_transparent && is_wide {
        2.0 * request.step
    } else {
        finest
    };
    let [from, to] = [0, 1].map(|side| {
        let at = holding(intervals, faces[side]);
        let Interval {
            start, end, step, ..
        } = intervals[at];
        let face = faces[side].max(start).min(end);
        // Of two near cuts, the one that widens the box is taken.
        let near = [[start, end][side], [end, start][side]];
        if let Some(cut) = near.into_iter().find(|cut| (cut - face).abs() <= reach) {
            cut
        } else if is_transparent && step < request.step {
            near[0]
        } else if is_hidden(face) {
            near[1]
        } else {
            split(intervals, at, face);
            face
        }
    });
    let first = intervals.partition_point(|interval| interval.start < from);
    for interval in intervals[first..]
        .iter_mut()
        .take_while(|interval| interval.end <= to)
    {
        if !interval.is_enforced && !is_hidden((interval.start + interval.end) / 2.0) {
            interval.step = interval.step.min(request.step);
            interval.is_enforced = request.rank == Rank::Enforced;
        }
    }
    from < to || faces[0] == faces[1]
}

fn holding(intervals: &[Interval], position: f64) -> usize {
    let after = intervals.partition_point(|interval| interval.end < position);
    after.min(intervals.len() - 1)
}

fn split(intervals: &mut Vec<Interval>, at: usize, position: f64) {
    intervals.insert(at, intervals[at]);
    (intervals[at].end, intervals[at + 1].start) = (position, position);
}

/// Puts a cut at `position`, moving an inner cut that is nearer than `reach`.
fn snap(intervals: &mut Vec<Interval>, position: f64, reach: f64) {
    let at = holding(intervals, position);
    let moved = match (
        position - intervals[at].start < reach,
        intervals[at].end - position < reach,
    ) {
        (false, false) => return split(intervals, at, position),
        (true, false) if at > 0 => at,
        (false, true) if at + 1 < intervals.len() => at + 1,
        _ => return,
    };
    (intervals[moved - 1].end, intervals[moved].start) = (position, position);
}

/// In rising rank, starting with the background.
fn requests(model: &Model, axis: usize, wavelength: f64) -> Vec<Request> {
    let spec = super::spec(model, axis);
    let mut domain = model.domain;
    for side in (0..3).filter(|&side| model.symmetry[side] != 0.0) {
        domain.low[side] = model.center()[side];
    }
    let longest = model.size().into_iter().fold(0.0, f64::max);
    let floor = spec["dl_min"].optional().unwrap_or(0.0);
    let limited = |step: f64| match spec["dl"].optional() {
        Some(quasi_uniform) => quasi_uniform.max(floor),
        None => step
            .min(longest / spec["min_steps_per_sim_size"].number())
            .max(floor),
    };
    let medium_steps: Vec<f64> = (model.media.iter())
        .map(|medium| {
            let indices = medium.indices(LIGHT_UM_PER_S / wavelength).into_iter();
            let index = indices
                .map(|n| n.re.abs().max(n.im.abs()))
                .fold(0.0, f64::max);
            limited(wavelength / index / spec["min_steps_per_wvl"].number())
        })
        .collect();
    let request = |structure: &Structure, node: &Node| {
        let bounds = structure.geometry.bounds;
        let is_override = node.kind() == "MeshOverrideStructure";
        let projects = is_override && !node["drop_outside_sim"].is_true();
        let reaches =
            bounds.low[axis] <= domain.high[axis] && domain.low[axis] <= bounds.high[axis];
        if !(bounds.meets(&domain) || projects && reaches) {
            return None;
        }
        let step = match is_override {
            true => limited(override_step(node, &bounds, axis)?),
            false => medium_steps[structure.medium],
        };
        let rank = match is_override {
            true if node["enforce"].is_true() => Rank::Enforced,
            true if !node["shadow"].is_true() => Rank::Transparent,
            _ => Rank::Ordinary,
        };
        Some(Request { bounds, step, rank })
    };
    let listed = &model.node["grid_spec"]["override_structures"];
    let mut overrides: Vec<_> = model
        .overrides
        .iter()
        .map(|each| (each, &listed[each.position]))
        .collect();
    overrides.sort_by_key(|(_, node)| node["priority"].number() as i64);
    let structures = model
        .painting_order()
        .into_iter()
        .map(|each| (each, &Node::Null));
    let mut requests = vec![Request {
        bounds: domain,
        step: medium_steps[0],
        rank: Rank::Background,
    }];
    requests.extend(
        structures
            .chain(overrides)
            .filter_map(|(each, node)| request(each, node)),
    );
    requests.sort_by_key(|request| request.rank);
    requests
}

fn override_step(node: &Node, bounds: &Bounds, axis: usize) -> Option<f64> {
    let by_count = bounds.size()[axis] / node["min_steps_per_size"][axis].number();
    let steps = [
        node["dl"][axis].optional(),
        by_count.is_normal().then_some(by_count),
    ];
    steps.into_iter().flatten().reduce(f64::min)
}
