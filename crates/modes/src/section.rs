//! A waveguide's cross-section as the solver sees it: its edges, its symmetry and its surroundings.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};

use crate::edges::{INSET_UM, edges};
use crate::waveguide::{Medium, Span, Trace, Wall, Waveguide, across, outwards};

/// Interfaces that are this close to each other's mirror images are symmetric.
const SYMMETRY_UM: f64 = 1e-6;
const MAX_EDGES: usize = 80;
/// Traces are compared at these fractions of the distance between two edges.
const PROBES: [f64; 3] = [0.07, 0.46, 0.91];

#[derive(Clone)]
pub(crate) struct Section<'a> {
    pub(crate) guide: Waveguide<'a>,
    /// The edges in the part that is solved.
    pub(crate) edges: [Vec<f64>; 2],
    pub(crate) forms: [Form; 2],
    /// The media that occur in the window.
    media: Vec<Medium>,
}

/// How much of an axis is solved.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Whole,
    /// The part above this plane of symmetry.
    UpperHalf(f64),
    /// One thin cell, since nothing varies along the axis.
    Uniform,
}

/// The walls at the lower and the upper end of each axis of a mesh. Modes of different classes do
/// not mix.
pub(crate) type Class = [[Wall; 2]; 2];

impl<'a> Section<'a> {
    pub(crate) fn of(guide: Waveguide<'a>) -> Result<Self> {
        Self::with_forms(guide, Self::form)
    }

    fn with_forms(mut guide: Waveguide<'a>, form: impl Fn(&Self, usize) -> Form) -> Result<Self> {
        for axis in 0..2 {
            if let Some(mirror) = guide.mirrors[axis] {
                guide.window[axis][0] = mirror.position;
            }
        }
        let mut section = Self {
            edges: edges(guide.profile, guide.window)?,
            guide,
            forms: [Form::Whole; 2],
            media: Vec::new(),
        };
        ensure!(
            section.edges.iter().all(|edges| edges.len() <= MAX_EDGES),
            "the cross-section has more than {MAX_EDGES} edges along one axis; use a smaller plane"
        );
        for axis in 0..2 {
            section.add_cut_sides(axis);
        }
        section.media = section.occurring_media();
        section.forms = [0, 1].map(|axis| form(&section, axis));
        for (edges, form) in section.edges.iter_mut().zip(section.forms) {
            if let Form::UpperHalf(mirror) = form {
                edges.retain(|&edge| edge > mirror - SYMMETRY_UM);
            }
        }
        Ok(section)
    }

    pub(crate) fn wavenumber(&self) -> f64 {
        TAU / self.guide.wavelength_um
    }

    /// The media on a line along `axis`, which may lie outside the window.
    pub(crate) fn trace(&self, axis: usize, position: f64) -> Trace {
        let [low, high] = self.guide.window[across(axis)];
        let inset = INSET_UM.min((high - low) / 2.0);
        let position = position.max(low + inset).min(high - inset);
        self.guide
            .profile
            .trace(axis, position, self.guide.window[axis])
    }

    /// The media along the window's side at one `end` of `axis`.
    pub(crate) fn side(&self, axis: usize, end: usize) -> Trace {
        self.trace(across(axis), outwards(end) * f64::INFINITY)
    }

    /// The position of the wall or mirror at this end, or `None` if the end is open.
    pub(crate) fn closed_at(&self, axis: usize, end: usize) -> Option<f64> {
        match self.forms[axis] {
            Form::UpperHalf(mirror) if end == 0 => Some(mirror),
            _ => self.guide.walls[axis][end].map(|_| self.guide.window[axis][end]),
        }
    }

    /// Each axis and end through which the field extends for ever.
    pub(crate) fn open_ends(&self) -> impl Iterator<Item = (usize, usize)> {
        let ends = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter();
        ends.filter(|&(axis, end)| {
            self.forms[axis] != Form::Uniform && self.closed_at(axis, end).is_none()
        })
    }

    /// The span from the first edge or wall to the last.
    pub(crate) fn extent(&self, axis: usize) -> Span {
        let edges = &self.edges[axis];
        let outermost = [edges.first().copied(), edges.last().copied()];
        let [low, high] = [0, 1].map(|end| self.closed_at(axis, end).or(outermost[end]));
        let start = self.guide.window[axis][0];
        [low.or(high), high.or(low)].map(|end| end.unwrap_or(start))
    }

    /// True if an interface is slanted or curved between these positions along `axis`.
    pub(crate) fn varies_within(&self, axis: usize, [low, high]: Span) -> bool {
        let [first, .., last] = PROBES.map(|it| self.trace(across(axis), low + it * (high - low)));
        !first.is_like(&last, SYMMETRY_UM)
    }

    pub(crate) fn media(&self) -> impl Iterator<Item = &Medium> {
        self.media.iter()
    }

    /// The largest difference of permittivity, which sets how fast a field can vary.
    pub(crate) fn contrast(&self) -> f64 {
        let highest = self.media().map(Medium::highest).fold(f64::MIN, f64::max);
        highest - self.media().map(Medium::lowest).fold(f64::MAX, f64::min)
    }

    /// The smallest distance between two edges, with the mirror images of the edges.
    pub(crate) fn thinnest_um(&self) -> f64 {
        let mut thinnest = f64::INFINITY;
        for (edges, form) in self.edges.iter().zip(self.forms) {
            let mut gaps: Vec<f64> = edges.array_windows().map(|[a, b]| b - a).collect();
            if let (Form::UpperHalf(mirror), Some(first)) = (form, edges.first()) {
                gaps.push(2.0 * (first - mirror));
            }
            gaps.retain(|&gap| gap > 2.0 * SYMMETRY_UM);
            thinnest = gaps.into_iter().fold(thinnest, f64::min);
        }
        thinnest
    }

    /// Every combination of walls that the symmetries admit.
    pub(crate) fn classes(&self) -> Vec<Class> {
        let choices = |axis: usize| match (self.forms[axis], self.guide.mirrors[axis]) {
            (_, Some(mirror)) => vec![mirror.wall],
            (Form::Whole, _) => vec![Wall::Electric],
            (Form::Uniform, _) if let Some(wall) = self.guide.walls[axis][0] => vec![wall],
            _ => vec![Wall::Electric, Wall::Magnetic],
        };
        let mut classes = Vec::new();
        for first in choices(0) {
            for second in choices(1) {
                let chosen = [first, second];
                classes.push([0, 1].map(|axis| self.walls(axis, chosen)));
            }
        }
        classes
    }

    fn walls(&self, axis: usize, chosen: [Wall; 2]) -> [Wall; 2] {
        // Electric walls around a slab's TM modes would guide a plane wave of their own.
        let far = match self.forms[across(axis)] {
            Form::Uniform => chosen[across(axis)],
            _ => Wall::Electric,
        };
        let [lower, upper] = self.guide.walls[axis].map(|wall| wall.unwrap_or(far));
        match self.forms[axis] {
            Form::Whole => [lower, upper],
            Form::UpperHalf(_) => [chosen[axis], upper],
            Form::Uniform => [chosen[axis]; 2],
        }
    }

    /// The section without each half-space that is denser than the buffer before it, or `None` if
    /// it has no such substrate.
    pub(crate) fn without_substrates(&self) -> Result<Option<Self>> {
        let mut guide = self.guide.clone();
        for (axis, end) in self
            .open_ends()
            .filter(|&(axis, _)| !self.edges[axis].is_empty())
        {
            let surface = self.extent(axis)[end] - outwards(end) * SYMMETRY_UM;
            let inside = self.trace(across(axis), surface);
            if let ([substrate], [buffer]) = (&self.side(axis, end).media[..], &inside.media[..]) {
                let [substrate, buffer] = [substrate, buffer].map(|&it| guide.media[it].highest());
                if 0.0 < buffer && buffer < substrate {
                    guide.window[axis][end] = surface;
                    if let (Form::UpperHalf(mirror), None) = (self.forms[axis], guide.mirrors[axis])
                    {
                        guide.window[axis][0] = 2.0 * mirror - surface;
                    }
                }
            }
        }
        if guide.window == self.guide.window {
            return Ok(None);
        }
        // A symmetry that the substrate breaks is not used, since the modes are followed into it.
        Self::with_forms(guide, |section, axis| {
            match (section.form(axis), self.forms[axis]) {
                (Form::Uniform, _) => Form::Uniform,
                (_, form) => form,
            }
        })
        .map(Some)
    }

    /// A side that cuts a slanted or curved interface is an edge, since the interface runs straight
    /// from there on.
    fn add_cut_sides(&mut self, axis: usize) {
        let [low, high] = self.guide.window[axis];
        let first = self.edges[axis].first().copied().unwrap_or(high);
        let last = self.edges[axis].last().copied().unwrap_or(low);
        if self.varies_within(axis, [last, high]) {
            self.edges[axis].push(high);
        }
        if self.varies_within(axis, [low, first]) {
            self.edges[axis].insert(0, low);
        }
    }

    /// Positions along `axis` in every stretch between the edges.
    fn probes(&self, axis: usize) -> Vec<f64> {
        let [low, high] = self.guide.window[axis];
        let ends = [&[low], &self.edges[axis][..], &[high]].concat();
        let spans = ends.array_windows();
        spans
            .flat_map(|[a, b]| PROBES.map(|it| a + it * (b - a)))
            .collect()
    }

    fn occurring_media(&self) -> Vec<Medium> {
        let traces = self.probes(0).into_iter().map(|at| self.trace(1, at));
        let mut indices: Vec<usize> = traces.flat_map(|trace| trace.media).collect();
        indices.sort_unstable();
        indices.dedup();
        indices
            .into_iter()
            .map(|index| self.guide.media[index])
            .collect()
    }

    fn form(&self, axis: usize) -> Form {
        let [low, high] = self.guide.window[axis];
        let [lower_wall, upper_wall] = self.guide.walls[axis];
        let is_bent = self.guide.bend.is_some_and(|bend| bend.axis == axis);
        let edges = &self.edges[axis];
        if low == high || (edges.is_empty() && lower_wall.or(upper_wall).is_none()) {
            return Form::Uniform;
        }
        if let Some(mirror) = self.guide.mirrors[axis] {
            return Form::UpperHalf(mirror.position);
        }
        let [first, last] = self.extent(axis);
        let mirror = first.midpoint(last);
        let is_own_image = |at: f64| {
            let [own, image] = [at, 2.0 * mirror - at].map(|it| self.trace(across(axis), it));
            own.is_like(&image, SYMMETRY_UM)
        };
        if !is_bent && lower_wall == upper_wall && self.probes(axis).into_iter().all(is_own_image) {
            Form::UpperHalf(mirror)
        } else {
            Form::Whole
        }
    }
}
