//! Waves at a port, and the minima and bandwidths of its reflection.

use num_complex::Complex64;

/// The voltage across a port and the current into it, at one frequency, as peak values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PortState {
    pub voltage: Complex64,
    pub current: Complex64,
    pub reference_ohm: f64,
}

impl PortState {
    /// The incident wave a = (U + R·I)/√(8R), scaled so that |a|² is its power.
    pub fn incident(&self) -> Complex64 {
        (self.voltage + self.reference_ohm * self.current) / (8.0 * self.reference_ohm).sqrt()
    }

    /// The outgoing wave b = (U − R·I)/√(8R).
    pub fn outgoing(&self) -> Complex64 {
        (self.voltage - self.reference_ohm * self.current) / (8.0 * self.reference_ohm).sqrt()
    }

    /// The sum of this state and `factor` times another of the same port.
    #[must_use]
    pub fn plus(self, factor: Complex64, other: &Self) -> Self {
        Self {
            voltage: self.voltage + factor * other.voltage,
            current: self.current + factor * other.current,
            ..self
        }
    }

    /// The power into the port, ½·Re(U·I*). It is negative at a port that only receives.
    pub fn accepted_power(&self) -> f64 {
        (self.voltage * self.current.conj()).re / 2.0
    }
}

/// A reflection coefficient at evenly spaced, ascending frequencies, in any unit of frequency.
#[derive(Clone, Copy, Debug)]
pub struct Reflection<'a> {
    frequencies: &'a [f64],
    values: &'a [Complex64],
}

impl<'a> Reflection<'a> {
    /// Returns `None` unless there is at least one frequency, and one value for each.
    pub fn new(frequencies: &'a [f64], values: &'a [Complex64]) -> Option<Self> {
        (!values.is_empty() && values.len() == frequencies.len()).then_some(Self {
            frequencies,
            values,
        })
    }

    /// The index of the smallest |Γ|.
    pub fn deepest_index(&self) -> usize {
        let by_size = |a: &usize, b: &usize| self.db(*a).total_cmp(&self.db(*b));
        (0..self.values.len()).min_by(by_size).unwrap_or_default()
    }

    /// The indices of the deepest minimum, and of each minimum from which the curve rises by
    /// `prominence_db` on both sides before it falls lower.
    pub fn minima(&self, prominence_db: f64) -> Vec<usize> {
        let (points, deepest) = (self.values.len(), self.deepest_index());
        let is_prominent = |point: usize| {
            self.rises_by(prominence_db, point, (0..point).rev())
                && self.rises_by(prominence_db, point, point + 1..points)
        };
        (0..points)
            .filter(|&point| point == deepest || is_prominent(point))
            .collect()
    }

    /// The frequency and value of the minimum near index `point`, from a parabola through |Γ|².
    pub fn interpolated_minimum(&self, point: usize) -> (f64, Complex64) {
        let around = point
            .checked_sub(1)
            .and_then(|before| self.values.get(before..point + 2));
        let Some(&[before, at, after]) = around else {
            return (self.frequencies[point], self.values[point]);
        };
        let curvature = before.norm_sqr() - 2.0 * at.norm_sqr() + after.norm_sqr();
        let slope = (after.norm_sqr() - before.norm_sqr()) / 2.0;
        let offset = if curvature > 0.0 {
            (-slope / curvature).clamp(-0.5, 0.5)
        } else {
            0.0
        };
        let step = self.frequencies[point + 1] - self.frequencies[point];
        let value = at
            + offset * (after - before) / 2.0
            + offset * offset * (before - 2.0 * at + after) / 2.0;
        (self.frequencies[point] + offset * step, value)
    }

    /// The frequencies `[lower, upper]` at which the curve crosses `level_db` on either side of
    /// index `point`. A side on which the curve stays under the level is `None`.
    ///
    /// Returns `None` if the curve is above the level at `point`.
    pub fn crossings(&self, point: usize, level_db: f64) -> Option<[Option<f64>; 2]> {
        let is_above = |other: &usize| self.db(*other) > level_db;
        let between = |above: usize, below: usize| {
            let fraction = (self.db(above) - level_db) / (self.db(above) - self.db(below));
            self.frequencies[above] + fraction * (self.frequencies[below] - self.frequencies[above])
        };
        if is_above(&point) {
            return None;
        }
        let lower = (0..point).rev().find(is_above);
        let upper = (point..self.values.len()).find(is_above);
        Some([
            lower.map(|above| between(above, above + 1)),
            upper.map(|above| between(above, above - 1)),
        ])
    }

    /// True if, along the indices of `side`, the curve rises `rise_db` above its level at `start`
    /// before it falls back to that level.
    fn rises_by(&self, rise_db: f64, start: usize, side: impl Iterator<Item = usize>) -> bool {
        side.map(|point| self.db(point) - self.db(start))
            .take_while(|&rise| rise > 0.0)
            .any(|rise| rise >= rise_db)
    }

    fn db(&self, point: usize) -> f64 {
        20.0 * self.values[point].norm().log10()
    }
}

#[cfg(test)]
mod tests {
    use simgate_testkit::assert_near;

    use super::*;

    /// A series resonator of resistance `r` and quality `q` at `centre`, on a 50 Ω line.
    fn resonator(frequency: f64, centre: f64, r: f64, q: f64) -> Complex64 {
        let voltage = r * Complex64::new(1.0, q * (frequency / centre - centre / frequency));
        let port = PortState {
            voltage,
            current: Complex64::ONE,
            reference_ohm: 50.0,
        };
        let balance = port.incident().norm_sqr() - port.outgoing().norm_sqr();
        assert_near(port.accepted_power(), balance, 1e-6);
        port.outgoing() / port.incident()
    }

    fn grid() -> Vec<f64> {
        (0..=1000)
            .map(|point| 0.6 + 0.0008 * f64::from(point))
            .collect()
    }

    #[test]
    fn a_resonators_centre_depth_and_bandwidth_match_the_closed_form() {
        let frequencies = grid();
        let values: Vec<_> = frequencies
            .iter()
            .map(|&f| resonator(f, 1.0003, 45.0, 20.0))
            .collect();
        let reflection = Reflection::new(&frequencies, &values).unwrap();
        let (centre, value) = reflection.interpolated_minimum(reflection.deepest_index());
        assert_near(centre, 1.0003, 1e-5);
        assert_near(value.norm(), 5.0 / 95.0, 1e-5);
        // |Γ|² = (5² + X²)/(95² + X²) = 0.1, and X = r·q·Δf/f between the two crossings.
        let width = 1.0003 * ((902.5_f64 - 25.0) / 0.9).sqrt() / (45.0 * 20.0);
        let [low, high] = reflection
            .crossings(reflection.deepest_index(), -10.0)
            .unwrap();
        assert_near(high.unwrap() - low.unwrap(), width, 2e-5);
        assert_eq!(reflection.crossings(0, -10.0), None);
    }

    #[test]
    fn two_resonators_give_two_minima_and_ripple_gives_none() {
        let frequencies = grid();
        let both = |f: f64| resonator(f, 0.8, 40.0, 50.0) * resonator(f, 1.2, 20.0, 90.0);
        let values: Vec<_> = frequencies
            .iter()
            .map(|&f| both(f) * (1.0 + 0.002 * (300.0 * f).sin()))
            .collect();
        assert_eq!(
            Reflection::new(&frequencies, &values).unwrap().minima(1.0),
            [250, 750]
        );
    }
}
