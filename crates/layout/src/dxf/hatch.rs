//! The boundary of a `HATCH`, whose groups have a meaning only in their order.

use std::f64::consts::TAU;

use anyhow::{Context, Result, bail};

use super::curves::{Polyline, Spline, Vertex, ellipse, sweep_between};
use super::records::{Group, Record};
use crate::budget::Budget;
use crate::plane::{Point, Ring};
use crate::unit::number;

const POLYLINE_FLAG: usize = 2;

/// The loops of the boundary, with every length multiplied by `scale`.
pub(super) fn loops(hatch: &Record<'_>, scale: f64, budget: &mut Budget) -> Result<Vec<Ring>> {
    let mut groups = Groups {
        rest: &hatch.groups,
        scale,
    };
    let mut loops = Vec::new();
    for _ in 0..groups.count(91)? {
        let mut ring = Vec::new();
        if groups.count(92)? & POLYLINE_FLAG != 0 {
            ring = groups.polyline()?.centre_line(budget)?;
        } else {
            for _ in 0..groups.count(93)? {
                let points = groups.edge(budget)?;
                budget.spend(points.len())?;
                ring.extend(points);
            }
        }
        loops.push(ring);
    }
    Ok(loops)
}

struct Groups<'a> {
    rest: &'a [Group<'a>],
    scale: f64,
}

impl Groups<'_> {
    /// The next value with this code.
    fn number(&mut self, code: u16) -> Result<f64> {
        let position = self.rest.iter().position(|group| group.0 == code);
        let position = position.with_context(|| format!("its boundary lacks a group {code}"))?;
        let value = self.rest[position].1;
        self.rest = &self.rest[position + 1..];
        number(value)
    }

    /// The very next value, if it has this code.
    fn optional(&mut self, code: u16) -> Result<Option<f64>> {
        let is_next = self.rest.first().is_some_and(|group| group.0 == code);
        is_next.then(|| self.number(code)).transpose()
    }

    fn count(&mut self, code: u16) -> Result<usize> {
        Ok(self.number(code)? as usize)
    }

    fn point(&mut self, x_code: u16) -> Result<Point> {
        Ok([self.number(x_code)?, self.number(x_code + 10)?].map(|length| length * self.scale))
    }

    fn polyline(&mut self) -> Result<Polyline> {
        let mut vertices = Vec::new();
        for _ in 0..self.count(93)? {
            vertices.push(Vertex {
                point: self.point(10)?,
                bulge: self.optional(42)?.unwrap_or(0.0),
                widths: [0.0; 2],
            });
        }
        Ok(Polyline {
            vertices,
            is_closed: true,
        })
    }

    fn edge(&mut self, budget: &mut Budget) -> Result<Vec<Point>> {
        match self.count(72)? {
            1 => Ok(vec![self.point(10)?, self.point(11)?]),
            2 => {
                let (centre, radius) = (self.point(10)?, self.number(40)? * self.scale);
                self.elliptic_arc(centre, [radius, 0.0], 1.0)
            }
            3 => {
                let (centre, major, ratio) = (self.point(10)?, self.point(11)?, self.number(40)?);
                self.elliptic_arc(centre, major, ratio)
            }
            4 => self.spline()?.points(budget),
            kind => bail!("its boundary has an edge of the unknown type {kind}"),
        }
    }

    /// The angles of a clockwise edge are measured clockwise. They are true angles, unlike the
    /// parameters of an `ELLIPSE`.
    fn elliptic_arc(&mut self, centre: Point, major: Point, ratio: f64) -> Result<Vec<Point>> {
        let [start, end] = [self.number(50)?, self.number(51)?].map(|degrees| {
            let (sine, cosine) = degrees.to_radians().sin_cos();
            sine.atan2(ratio * cosine).rem_euclid(TAU)
        });
        let sense = if self.count(73)? == 0 { -1.0 } else { 1.0 };
        let sweep = sweep_between(start, end);
        Ok(ellipse(centre, major, ratio, sense * start, sense * sweep))
    }

    fn spline(&mut self) -> Result<Spline> {
        let (degree, knot_count, point_count) = (self.count(94)?, self.count(95)?, self.count(96)?);
        let mut spline = Spline {
            degree,
            knots: (0..knot_count)
                .map(|_| self.number(40))
                .collect::<Result<_>>()?,
            control_points: Vec::new(),
            weights: Vec::new(),
        };
        for _ in 0..point_count {
            spline.control_points.push(self.point(10)?);
            spline.weights.extend(self.optional(42)?);
        }
        while let Some(weight) = self.optional(42)? {
            spline.weights.push(weight);
        }
        Ok(spline)
    }
}
