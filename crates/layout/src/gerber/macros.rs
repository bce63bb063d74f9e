//! Aperture macros: shapes made of primitives, with arithmetic on the aperture's values.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::aperture::corner_count;
use super::syntax::plain;
use crate::Unit;
use crate::budget::Budget;
use crate::plane::{
    Paint, Rectangle, Region, Ring, Transform, anticlockwise, circle, direction, distance, paint,
    regular_polygon,
};
use crate::unit::number;

const MAX_NESTING: usize = 50;
const MAX_MOIRE_RINGS: f64 = 100.0;

/// The statements of a macro, without its comments.
#[derive(Debug)]
pub(super) struct Macro(Vec<String>);

impl Macro {
    pub(super) fn new<'a>(statements: impl Iterator<Item = &'a str>) -> Self {
        let is_comment = |statement: &&str| {
            let after_zero = statement.trim_start().strip_prefix('0');
            after_zero.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let code = statements.filter(|it| !is_comment(it)).map(plain);
        Self(code.filter(|it| !it.is_empty()).collect())
    }

    pub(super) fn shape(&self, values: &[f64], unit: Unit, budget: &mut Budget) -> Result<Region> {
        let mut variables: HashMap<u32, f64> = (1..).zip(values.iter().copied()).collect();
        let mut areas = Vec::new();
        for statement in &self.0 {
            budget.spend(statement.len())?;
            if let Some((name, formula)) = statement.split_once('=') {
                let number = name.strip_prefix('$').and_then(|it| it.parse().ok());
                let number =
                    number.context("a macro may only assign to a variable such as `$1`")?;
                variables.insert(number, evaluate(formula, &variables)?);
                continue;
            }
            let fields = statement.split_terminator(',');
            let values = fields.map(|formula| evaluate(formula, &variables));
            let area = primitive(&values.collect::<Result<Vec<_>>>()?, unit)
                .with_context(|| format!("the macro's `{statement:.40}`"))?;
            budget.spend(area.rings.iter().map(Vec::len).sum())?;
            areas.push(area);
        }
        paint(&Vec::from_iter(&areas))
    }
}

/// `values` begins with the primitive's code. Each turns about the macro's origin, and not its own.
fn primitive(values: &[f64], unit: Unit) -> Result<Paint> {
    let mm = |length: f64| length * unit.millimetres;
    let point = |x: f64, y: f64| [mm(x), mm(y)];
    let (exposure, rings, rest): (f64, Vec<Ring>, &[f64]) = match *values {
        [1.0, exposure, diameter, x, y, ref rest @ ..] => (
            exposure,
            vec![circle(point(x, y), mm(diameter) / 2.0)],
            rest,
        ),
        [2.0 | 20.0, exposure, width, x0, y0, x1, y1, ref rest @ ..] => {
            let (start, end) = (point(x0, y0), point(x1, y1));
            let half = mm(width) / 2.0;
            let bar = Rectangle::between([0.0, -half], [distance(start, end), half]);
            let place = Transform::rotation(direction(start, end).to_degrees())
                .then(Transform::translation(start));
            (exposure, vec![place.ring(&bar.ring())], rest)
        }
        [21.0, exposure, width, height, x, y, ref rest @ ..] => {
            let bar = Rectangle::centred(point(x, y), mm(width), mm(height));
            (exposure, vec![bar.ring()], rest)
        }
        [22.0, exposure, width, height, x, y, ref rest @ ..] => {
            let bar = Rectangle::between(point(x, y), point(x + width, y + height));
            (exposure, vec![bar.ring()], rest)
        }
        [4.0, exposure, corners, ref rest @ ..] => {
            let (coordinates, rest) = (rest.split_at_checked((2.0 * (corners + 1.0)) as usize))
                .context("the outline has fewer corners than it states")?;
            let (pairs, _) = coordinates.as_chunks();
            let ring = pairs.iter().map(|&[x, y]| point(x, y)).collect();
            (
                exposure,
                Region::within_alternate(&[ring])?.into_rings(),
                rest,
            )
        }
        [5.0, exposure, corners, x, y, diameter, ref rest @ ..] => {
            let corners = corner_count(corners)?;
            let ring = regular_polygon(point(x, y), mm(diameter) / 2.0, corners, 0.0);
            (exposure, vec![anticlockwise(ring)], rest)
        }
        [
            6.0,
            x,
            y,
            diameter,
            width,
            gap,
            count,
            bar,
            length,
            ref rest @ ..,
        ] => {
            let mut rings = crosshair(point(x, y), mm(length), mm(bar));
            for index in 0..count.min(MAX_MOIRE_RINGS) as u32 {
                let outer = mm(diameter / 2.0 - f64::from(index) * (width + gap)).max(0.0);
                rings.extend(annulus(point(x, y), outer, outer - mm(width))?.into_rings());
            }
            (1.0, rings, rest)
        }
        [7.0, x, y, outer, inner, gap, ref rest @ ..] => {
            let gaps = Region::within(&crosshair(point(x, y), 2.0 * mm(outer), mm(gap)))?;
            let ring = annulus(point(x, y), mm(outer) / 2.0, mm(inner) / 2.0)?;
            (1.0, ring.without(&gaps)?.into_rings(), rest)
        }
        _ => bail!("it is no known primitive, or it lacks values"),
    };
    ensure!(rest.len() <= 1, "it has too many values");
    ensure!(
        exposure == 0.0 || exposure == 1.0,
        "its exposure must be 0 or 1: {exposure}"
    );
    let turn = Transform::rotation(rest.first().copied().unwrap_or(0.0));
    Ok(Paint {
        is_dark: exposure == 1.0,
        rings: rings.iter().map(|ring| turn.ring(ring)).collect(),
    })
}

fn crosshair(centre: [f64; 2], length: f64, width: f64) -> Vec<Ring> {
    vec![
        Rectangle::centred(centre, length, width).ring(),
        Rectangle::centred(centre, width, length).ring(),
    ]
}

fn annulus(centre: [f64; 2], outer: f64, inner: f64) -> Result<Region> {
    let disc = |radius: f64| Region::within([&circle(centre, radius.max(0.0))]);
    disc(outer)?.without(&disc(inner)?)
}

/// A formula with `+ - X /` and brackets. A variable that was never given is zero.
fn evaluate(formula: &str, variables: &HashMap<u32, f64>) -> Result<f64> {
    let mut parser = Parser {
        rest: formula,
        variables,
    };
    let value = parser.sum(0)?;
    ensure!(
        parser.rest.is_empty() && value.is_finite(),
        "the macro's formula has no value: `{formula:.40}`"
    );
    Ok(value)
}

struct Parser<'a> {
    rest: &'a str,
    variables: &'a HashMap<u32, f64>,
}

impl Parser<'_> {
    fn take(&mut self, symbol: char) -> bool {
        let after = self.rest.strip_prefix(symbol);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn sum(&mut self, depth: usize) -> Result<f64> {
        let mut value = self.product(depth)?;
        loop {
            if self.take('+') {
                value += self.product(depth)?;
            } else if self.take('-') {
                value -= self.product(depth)?;
            } else {
                return Ok(value);
            }
        }
    }

    fn product(&mut self, depth: usize) -> Result<f64> {
        let mut value = self.factor(depth)?;
        loop {
            if self.take('X') {
                value *= self.factor(depth)?;
            } else if self.take('/') {
                value /= self.factor(depth)?;
            } else {
                return Ok(value);
            }
        }
    }

    fn factor(&mut self, depth: usize) -> Result<f64> {
        ensure!(
            depth < MAX_NESTING,
            "a macro's formula is nested too deeply"
        );
        if self.take('-') {
            return Ok(-self.factor(depth + 1)?);
        }
        if self.take('+') {
            return self.factor(depth + 1);
        }
        if self.take('(') {
            let value = self.sum(depth + 1)?;
            ensure!(self.take(')'), "a macro's formula lacks a `)`");
            return Ok(value);
        }
        let is_variable = self.take('$');
        let length = self.rest.find(|c: char| !c.is_ascii_digit() && c != '.');
        let digits;
        (digits, self.rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        let value = number(digits)?;
        if is_variable {
            return Ok(self.variables.get(&(value as u32)).copied().unwrap_or(0.0));
        }
        Ok(value)
    }
}
