//! Fits Lorentz oscillators to optical constants.
//!
//! The parameters are logarithms, so every strength and damping is positive and ε∞ is at least 1.
//! The model is therefore passive and causal at all frequencies, not only in the band.

use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;

use crate::constants::{Band, Constants};

/// Each oscillator slows an FDTD run, so one is added only while the fit misses its tolerances,
/// and only if it lowers the squared error by this factor.
const MAX_OSCILLATORS: usize = 6;
const WORTHWHILE: f64 = 0.8;
const SAMPLES: usize = 48;
/// The error is measured at this many wavelengths, most of which the fit did not see.
const CHECKED_SAMPLES: usize = 400;
/// The tolerance on n is that of a formula or of a table's last digit, plus a share of k.
const FORMULA_TOLERANCE: f64 = 2e-5;
const TABLE_TOLERANCE: f64 = 1e-4;
const SHARE_OF_EXTINCTION: f64 = 0.003;
/// The tolerance on k is a share of k and of its largest value in the band, but at most that on n.
const RELATIVE_EXTINCTION_TOLERANCE: f64 = 0.02;
const SHARE_OF_LARGEST_EXTINCTION: f64 = 0.002;
/// A smaller k, about 0.01 dB/cm, counts as no loss.
const NEGLIGIBLE_EXTINCTION: f64 = 3e-8;
/// Resonances stay within these multiples of the band's ends, and dampings under the second.
const RESONANCE_LIMITS: [f64; 2] = [0.01, 12.0];
/// A resonance in the band is at least this wide, as a share of the band, so that it cannot hide
/// between two samples.
const LEAST_WIDTH: f64 = 1.0 / SAMPLES as f64;
const MAX_ITERATIONS: usize = 60;
/// This many of the best new oscillators are refined before one is chosen.
const TRIED_STARTS: usize = 3;

/// ε(f) = ε∞ + Σ strength·f₀²/(f₀² − 2i·f·damping − f²), where a frequency is 1/λ in 1/µm.
#[derive(Clone, Debug)]
pub struct Fit {
    pub at_infinity: f64,
    pub oscillators: Vec<Oscillator>,
    /// The largest differences from the data in the band.
    pub index_error: f64,
    pub extinction_error: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Oscillator {
    pub strength: f64,
    pub resonance: f64,
    pub damping: f64,
}

/// The data at one frequency, and the tolerances on n and on k.
struct Sample {
    frequency: f64,
    index: Complex64,
    tolerances: [f64; 2],
}

struct Problem {
    samples: Vec<Sample>,
    /// The lowest and the highest frequency.
    band: [f64; 2],
    is_lossy: bool,
}

/// ln(ε∞ − 1), then for each oscillator the logarithms of strength·f₀², of f₀ and of the damping.
type Parameters = DVector<f64>;

impl Fit {
    /// The band must be within the range of the constants.
    pub fn of(constants: &Constants, band: Band) -> Self {
        let problem = Problem::of(constants, band);
        let lowest = problem
            .samples
            .iter()
            .map(|it| it.index.powi(2).re)
            .fold(f64::MAX, f64::min);
        let mut best = problem.refined(DVector::from_element(1, (lowest - 1.0).max(1e-3).ln()));
        while best.len() / 3 < MAX_OSCILLATORS && problem.residuals(&best).amax() > 1.0 {
            let refined = problem
                .starts(&best)
                .into_iter()
                .map(|it| problem.refined(it));
            match refined.min_by(|left, right| problem.cost(left).total_cmp(&problem.cost(right))) {
                Some(next) if problem.cost(&next) < WORTHWHILE * problem.cost(&best) => best = next,
                _ => break,
            }
        }
        let mut fit = problem.model(&best);
        for frequency in frequencies(problem.band, CHECKED_SAMPLES) {
            let error = fit.index(frequency.recip()) - constants.index(frequency.recip());
            fit.index_error = fit.index_error.max(error.re.abs());
            fit.extinction_error = fit.extinction_error.max(error.im.abs());
        }
        fit
    }

    pub fn index(&self, wavelength_um: f64) -> Complex64 {
        let terms = self
            .oscillators
            .iter()
            .map(|it| it.permittivity(wavelength_um.recip()));
        (self.at_infinity + terms.sum::<Complex64>()).sqrt()
    }
}

impl Oscillator {
    fn denominator(&self, frequency: f64) -> Complex64 {
        Complex64::new(
            self.resonance.powi(2) - frequency.powi(2),
            -2.0 * frequency * self.damping,
        )
    }

    fn permittivity(&self, frequency: f64) -> Complex64 {
        self.strength * self.resonance.powi(2) / self.denominator(frequency)
    }
}

fn frequencies([low, high]: [f64; 2], count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |step| low * (high / low).powf(step as f64 / (count - 1) as f64))
}

impl Problem {
    fn of(constants: &Constants, [shortest, longest]: Band) -> Self {
        let band = [longest.recip(), shortest.recip()];
        let indices = || frequencies(band, SAMPLES).map(|it| (it, constants.index(it.recip())));
        let largest = indices().map(|(_, index)| index.im).fold(0.0, f64::max);
        let least = match constants {
            Constants::Sellmeier { .. } => FORMULA_TOLERANCE,
            Constants::Table(_) => TABLE_TOLERANCE,
        };
        let sample = |(frequency, index): (f64, Complex64)| {
            let of_index = least + SHARE_OF_EXTINCTION * (index.im + largest) / 2.0;
            let of_extinction = RELATIVE_EXTINCTION_TOLERANCE * index.im
                + SHARE_OF_LARGEST_EXTINCTION * largest
                + NEGLIGIBLE_EXTINCTION;
            Sample {
                frequency,
                index,
                tolerances: [of_index, of_extinction.min(of_index)],
            }
        };
        Self {
            samples: indices().map(sample).collect(),
            band,
            is_lossy: largest > NEGLIGIBLE_EXTINCTION,
        }
    }

    fn model(&self, parameters: &Parameters) -> Fit {
        let (triples, _) = parameters.as_slice()[1..].as_chunks();
        let oscillator = |logarithms: &[f64; 3]| {
            let [numerator, resonance, damping] = logarithms.map(f64::exp);
            Oscillator {
                strength: numerator / resonance.powi(2),
                resonance,
                damping: if self.is_lossy { damping } else { 0.0 },
            }
        };
        Fit {
            at_infinity: 1.0 + parameters[0].exp(),
            oscillators: triples.iter().map(oscillator).collect(),
            index_error: 0.0,
            extinction_error: 0.0,
        }
    }

    /// The errors of n and of k at each sample, over their tolerances.
    fn residuals(&self, parameters: &Parameters) -> DVector<f64> {
        let model = self.model(parameters);
        let errors = self
            .samples
            .iter()
            .flat_map(|it| it.scaled(model.index(it.frequency.recip()) - it.index));
        DVector::from_iterator(2 * self.samples.len(), errors)
    }

    /// The sum of the squared residuals. It is infinite for a resonance that is too sharp.
    fn cost(&self, parameters: &Parameters) -> f64 {
        let [low, high] = self.band;
        let is_too_sharp = |it: &Oscillator| {
            let outside = (low - it.resonance).max(it.resonance - high).max(0.0);
            outside.hypot(it.damping) < LEAST_WIDTH * (high / low).ln() * it.resonance.min(high)
        };
        let cost = self.residuals(parameters).norm_squared();
        if cost.is_nan() || self.model(parameters).oscillators.iter().any(is_too_sharp) {
            return f64::INFINITY;
        }
        cost
    }

    fn jacobian(&self, parameters: &Parameters) -> DMatrix<f64> {
        let model = self.model(parameters);
        let mut jacobian = DMatrix::zeros(2 * self.samples.len(), parameters.len());
        for (position, sample) in self.samples.iter().enumerate() {
            let frequency = sample.frequency;
            let of_oscillators = model.oscillators.iter().flat_map(|it| {
                let term = it.permittivity(frequency);
                let change = -2.0 * term / it.denominator(frequency);
                [
                    term,
                    change * it.resonance.powi(2),
                    -change * Complex64::I * frequency * it.damping,
                ]
            });
            let twice_index = 2.0 * model.index(frequency.recip());
            let derivatives = [(model.at_infinity - 1.0).into()]
                .into_iter()
                .chain(of_oscillators);
            for (column, derivative) in derivatives.enumerate() {
                let [real, imaginary] = sample.scaled(derivative / twice_index);
                jacobian[(2 * position, column)] = real;
                jacobian[(2 * position + 1, column)] = imaginary;
            }
        }
        jacobian
    }

    /// Levenberg and Marquardt's iteration.
    fn refined(&self, mut parameters: Parameters) -> Parameters {
        /// No logarithm changes by more than this in one step.
        const LARGEST_STEP: f64 = 2.0;
        const MAX_RETREATS: usize = 12;
        const STALLED: f64 = 0.9995;
        let mut cost = self.cost(&parameters);
        let mut caution = 1e-3;
        for _ in 0..MAX_ITERATIONS {
            let jacobian = self.jacobian(&parameters);
            let (normal, slope) = (
                jacobian.tr_mul(&jacobian),
                jacobian.tr_mul(&self.residuals(&parameters)),
            );
            let attempt = |_| {
                let damped = &normal + DMatrix::identity(slope.len(), slope.len()) * caution * cost;
                caution *= 5.0;
                let step = damped.cholesky()?.solve(&slope);
                let next =
                    self.within_limits(&parameters - &step * (LARGEST_STEP / step.amax()).min(1.0));
                Some((self.cost(&next), next)).filter(|&(next_cost, _)| next_cost < cost)
            };
            let Some((next_cost, next)) = (0..MAX_RETREATS).find_map(attempt) else {
                break;
            };
            let has_stalled = next_cost > STALLED * cost || next_cost < 1e-3;
            (parameters, cost, caution) = (next, next_cost, caution / 25.0);
            if has_stalled {
                break;
            }
        }
        parameters
    }

    fn limits(&self) -> [f64; 2] {
        [0, 1].map(|end| RESONANCE_LIMITS[end] * self.band[end])
    }

    fn within_limits(&self, mut parameters: Parameters) -> Parameters {
        let [lowest, highest] = self.limits().map(f64::ln);
        let (triples, _) = parameters.as_mut_slice()[1..].as_chunks_mut();
        for [_, resonance, damping] in triples {
            *resonance = resonance.clamp(lowest, highest);
            *damping = damping.min(highest);
        }
        parameters
    }

    /// The model with one more oscillator, for those of a grid that explain most of its error
    /// once the other parameters adapt.
    fn starts(&self, parameters: &Parameters) -> Vec<Parameters> {
        let model = self.model(parameters);
        let jacobian = self.jacobian(parameters);
        let strengths: Vec<usize> = [0]
            .into_iter()
            .chain((1..parameters.len()).step_by(3))
            .collect();
        let basis = jacobian.select_columns(&strengths).qr().q();
        let unexplained = |vector: DVector<f64>| &vector - &basis * basis.tr_mul(&vector);
        let residuals = unexplained(self.residuals(parameters));
        let [low, high] = self.band;
        let resonances =
            frequencies(self.limits(), 24).chain(frequencies([low / 1.05, high * 1.05], 12));
        let widths: &[f64] = if self.is_lossy {
            &[1e-7, 1e-5, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0]
        } else {
            &[0.0]
        };
        let mut ranked = Vec::new();
        for (resonance, width) in
            resonances.flat_map(|it| widths.iter().map(move |width| (it, width)))
        {
            let unit = Oscillator {
                strength: resonance.powi(-2),
                resonance,
                damping: width * resonance.max(low),
            };
            let effects = self.samples.iter().flat_map(|it| {
                it.scaled(
                    unit.permittivity(it.frequency) / (2.0 * model.index(it.frequency.recip())),
                )
            });
            let effect = unexplained(DVector::from_iterator(residuals.len(), effects));
            let numerator = -effect.dot(&residuals) / effect.norm_squared();
            let added = [numerator, resonance, unit.damping.max(f64::MIN_POSITIVE)].map(f64::ln);
            let mut start = DVector::from_iterator(
                parameters.len() + 3,
                parameters.iter().copied().chain(added),
            );
            // The new oscillator takes over its share of the constant part, as far as there is one.
            let constant = numerator * unit.permittivity(low.midpoint(high)).re;
            let rest = start[0].exp();
            start[0] = (rest - constant).max(rest / 10.0).ln();
            if numerator > 0.0 && self.cost(&start).is_finite() {
                ranked.push((numerator * effect.norm(), start));
            }
        }
        ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
        // Neighbours on the grid end in the same fit, so only every third is tried.
        ranked
            .into_iter()
            .step_by(3)
            .take(TRIED_STARTS)
            .map(|(_, start)| start)
            .collect()
    }
}

impl Sample {
    fn scaled(&self, change: Complex64) -> [f64; 2] {
        [
            change.re / self.tolerances[0],
            change.im / self.tolerances[1],
        ]
    }
}
