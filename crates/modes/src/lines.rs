//! The lines of a mesh: one on every edge, fine beside the edges and ever coarser away from them.

use num_complex::Complex64;

use crate::section::{Form, Section};
use crate::waveguide::outwards;

/// On the coarsest mesh, a cell's size grows by this share of its distance from an edge.
const GROWTH: f64 = 1.0;
/// The coarsest cell sizes, as shares of the wavelength over the root of the contrast: at an edge,
/// the least at an edge, and the most between two edges.
const AT_EDGE: f64 = 0.035;
const LEAST_AT_EDGE: f64 = 0.001;
const BETWEEN_EDGES: f64 = 0.35;
/// The most that a cell at an edge may be of the thinnest feature.
const SHARE_OF_THINNEST: f64 = 0.3;
/// The low modes of a core that is many wavelengths wide are smooth, so this many cells suffice.
const MAX_EVEN_CELLS: f64 = 12.0;
const MIN_CELLS_ON_A_CURVE: f64 = 2.5;
/// The cell size is integrated in steps of this share of a cell.
const INTEGRATION_STEP: f64 = 0.1;
/// A wall that is this close to an edge lies on it.
const TOUCHING_UM: f64 = 1e-5;

/// How the mesh ends on an open side.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Margin {
    /// The position of the last line.
    pub(crate) reach: f64,
    /// The end of a few more cells after that line. They leave the rest of the mesh as it is, so
    /// they show the error of the window alone.
    pub(crate) extension: Option<f64>,
    /// The coarsest cell, where a wave must be able to travel to the last line.
    pub(crate) largest_cell_um: Option<f64>,
    pub(crate) absorber: Option<Absorber>,
}

/// A region in which the coordinate turns into the complex plane, so that outgoing waves decay.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Absorber {
    pub(crate) start: f64,
    pub(crate) angle_rad: f64,
    /// The coarsest cell that resolves the wave on its way to `start`.
    pub(crate) cell_um: f64,
}

/// The margins at the lower and the upper end of each axis.
pub(crate) type Margins = [[Margin; 2]; 2];

impl Absorber {
    /// The complex coordinate and its derivative, if `position` lies in the absorber at this `end`.
    pub(crate) fn map(&self, end: usize, position: f64) -> Option<(Complex64, Complex64)> {
        let rate = Complex64::cis(self.angle_rad);
        let depth = position - self.start;
        (outwards(end) * depth > 0.0).then(|| (self.start + rate * depth, rate))
    }
}

/// A position that gets a line, and the cell size there.
#[derive(Clone, Copy)]
struct Anchor {
    position: f64,
    cell_um: f64,
}

/// The lines along `axis`, for a mesh that is `fineness` times finer than the coarsest.
pub(crate) fn lines(
    section: &Section<'_>,
    axis: usize,
    margins: &Margins,
    fineness: f64,
) -> Vec<f64> {
    let scale_um = section.guide.wavelength_um / section.contrast().max(f64::EPSILON).sqrt();
    let at_edge = (AT_EDGE * scale_um)
        .min(SHARE_OF_THINNEST * section.thinnest_um())
        .max(LEAST_AT_EDGE * scale_um.min(section.guide.wavelength_um));
    if section.forms[axis] == Form::Uniform {
        let start = section.guide.window[axis][0];
        return vec![
            start,
            start + at_edge.min(AT_EDGE * section.guide.wavelength_um) / fineness,
        ];
    }
    let anchors = anchors(section, axis, &margins[axis], at_edge);
    let [first_edge, last_edge] = section.extent(axis);
    let mut lines = vec![anchors[0].position];
    for &[lower, upper] in anchors.array_windows() {
        let span = [lower.position, upper.position];
        let length = upper.position - lower.position;
        let largest = if span[0] < first_edge {
            lower.cell_um
        } else if span[1] > last_edge {
            upper.cell_um
        } else if section.varies_within(axis, span) {
            (BETWEEN_EDGES * scale_um).min(length / MIN_CELLS_ON_A_CURVE)
        } else {
            BETWEEN_EDGES * scale_um
        };
        let is_within_guide = first_edge <= span[0] && span[1] <= last_edge;
        let least = if is_within_guide {
            length / MAX_EVEN_CELLS
        } else {
            0.0
        };
        lines.extend(between(lower, upper, largest.max(least), fineness));
    }
    for (end, anchor) in [anchors[0], anchors[anchors.len() - 1]]
        .into_iter()
        .enumerate()
    {
        if section.closed_at(axis, end).is_none() {
            let margin = &margins[axis][end];
            lines.extend(beyond(anchor, end, margin, fineness));
            end_at(&mut lines, end, margin, fineness);
        }
    }
    lines
}

fn anchors(section: &Section<'_>, axis: usize, margins: &[Margin; 2], at_edge: f64) -> Vec<Anchor> {
    let edges = section.edges[axis].iter();
    let anchor = |position, cell_um| Anchor { position, cell_um };
    let mut anchors: Vec<Anchor> = edges.map(|&edge| anchor(edge, at_edge)).collect();
    for (end, margin) in margins.iter().enumerate() {
        let wall = section
            .closed_at(axis, end)
            .map(|at| anchor(at, f64::INFINITY));
        let Some(outer) = wall.or(margin.absorber.map(|it| anchor(it.start, it.cell_um))) else {
            continue;
        };
        let is_touching = |it: &&mut Anchor| (it.position - outer.position).abs() < TOUCHING_UM;
        match anchors.iter_mut().find(is_touching) {
            Some(edge) => edge.position = outer.position,
            None => anchors.push(outer),
        }
    }
    anchors.sort_by(|left, right| left.position.total_cmp(&right.position));
    anchors
}

/// The lines after `lower`, up to and including `upper`.
fn between(lower: Anchor, upper: Anchor, largest: f64, fineness: f64) -> Vec<f64> {
    let size = |at: f64| {
        let from = |anchor: Anchor| anchor.cell_um + GROWTH * (at - anchor.position).abs();
        from(lower)
            .min(from(upper))
            .min(largest)
            .min(upper.position - lower.position)
    };
    // Each entry is a position, and the number of coarsest cells before it.
    let mut table = vec![(lower.position, 0.0)];
    let (mut position, mut cells) = (lower.position, 0.0);
    while position < upper.position {
        let next = (position + INTEGRATION_STEP * size(position)).min(upper.position);
        cells += (next - position) / size(position.midpoint(next));
        position = next;
        table.push((position, cells));
    }
    let count = (cells * fineness).round().max(fineness.ceil());
    let line = |index: usize| {
        let wanted = cells * index as f64 / count;
        let after = table.partition_point(|&(_, cells)| cells < wanted);
        let ((start, cells_before), (end, cells_after)) = (table[after - 1], table[after]);
        start + (end - start) * (wanted - cells_before) / (cells_after - cells_before)
    };
    (1..count as usize)
        .map(line)
        .chain([upper.position])
        .collect()
}

/// Lines outwards from the last anchor, until one has passed the margin's reach.
fn beyond(anchor: Anchor, end: usize, margin: &Margin, fineness: f64) -> Vec<f64> {
    let wanted = outwards(end) * (margin.reach - anchor.position);
    let largest = margin.largest_cell_um.unwrap_or(f64::INFINITY) / fineness;
    let mut lines = Vec::new();
    let mut distance = 0.0;
    while distance < wanted {
        let cell_um = anchor.cell_um.min(wanted) + GROWTH * distance;
        distance += (cell_um / GROWTH * (GROWTH / fineness).exp_m1()).min(largest);
        lines.push(anchor.position + outwards(end) * distance);
    }
    lines
}

/// Drops the lines beyond the margin, and adds its own. The lines are then in ascending order.
fn end_at(lines: &mut Vec<f64>, end: usize, margin: &Margin, fineness: f64) {
    /// A line closer than this to the margin's would leave a sliver.
    const SLIVER_UM: f64 = 1e-4;
    const EXTENSION_CELLS: f64 = 2.0;
    lines.retain(|line| outwards(end) * (margin.reach - line) > SLIVER_UM);
    lines.push(margin.reach);
    if let Some(extension) = margin
        .extension
        .filter(|it| (it - margin.reach).abs() > SLIVER_UM)
    {
        let count = (EXTENSION_CELLS * fineness).ceil();
        let step = (extension - margin.reach) / count;
        lines.extend((1..=count as usize).map(|it| margin.reach + step * it as f64));
    }
    lines.sort_by(f64::total_cmp);
}
