//! Predicts the ring-down of a linear system from poles fitted to the end of its record.
//!
//! The matrix pencil method: Hua and Sarkar, IEEE Trans. ASSP 38(5), 1990.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;

/// Singular values below this share of the largest are the noise of single-precision fields.
const NOISE: f64 = 1e-5;
/// A pole that grows by more than this factor over the window is no mode of a passive system.
/// Slighter growth is the error of a fit to a mode that hardly decays.
const MAX_GROWTH: f64 = 1.5;
const RIDGE: f64 = 1e-7;
const MAX_ITERATIONS: usize = 10_000;

/// Damped oscillations x[n] = Σ aₖ·zₖⁿ that continue any signal of one system past its last sample.
#[derive(Clone, Debug)]
pub struct Ringdown {
    poles: Vec<Complex64>,
    /// Takes the last samples of a signal to each pole's amplitude at the first missing sample.
    projection: DMatrix<Complex64>,
    misfit: f64,
}

impl Ringdown {
    /// Fits common poles to windows of equal length, in which no source acts any more.
    ///
    /// `None` if the windows are too short, empty of signal or not finite.
    pub fn fit(windows: &[&[f64]]) -> Option<Self> {
        let length = windows.first()?.len();
        let is_usable = |it: &&[f64]| it.len() == length && it.iter().all(|it| it.is_finite());
        let largest = windows
            .iter()
            .copied()
            .flatten()
            .fold(0.0, |all, it| it.abs().max(all));
        if length < 6 || largest == 0.0 || !windows.iter().all(is_usable) {
            return None;
        }
        let width = length / 2;
        let shifts = length - width;
        let hankel = DMatrix::from_fn(windows.len() * shifts, width + 1, |row, column| {
            windows[row / shifts][row % shifts + column] / largest
        });
        // The right singular vectors, which the squared matrix gives accurately down to the noise.
        let squared = hankel
            .tr_mul(&hankel)
            .try_symmetric_eigen(f64::EPSILON, MAX_ITERATIONS)?;
        let powers = &squared.eigenvalues;
        let floor = (NOISE * NOISE * powers.max()).max(powers.min());
        let strong: Vec<usize> = (0..=width).filter(|&it| powers[it] > floor).collect();
        if strong.is_empty() {
            return None;
        }
        let basis = squared.eigenvectors.select_columns(&strong);
        // One sample later, the signal space is the same space with each mode times its pole.
        let (earlier, later) = (basis.rows(0, width), basis.rows(1, width));
        let shift = earlier
            .tr_mul(&earlier)
            .lu()
            .solve(&earlier.tr_mul(&later))?;
        let eigenvalues = shift
            .try_schur(f64::EPSILON, MAX_ITERATIONS)?
            .complex_eigenvalues();
        let poles = (eigenvalues.iter().copied())
            .filter(|pole| pole.norm().powi(length as i32) < MAX_GROWTH)
            .collect();
        let mut ringdown = Self::over(poles, length)?;

        let modes = modes(&ringdown.poles, length);
        let inverse = pseudo_inverse(modes.clone())?;
        let (mut missed, mut whole) = (0.0, 0.0);
        for window in windows {
            let samples = complex(window);
            missed += (&modes * (&inverse * &samples) - &samples).norm_squared();
            whole += samples.norm_squared();
        }
        ringdown.misfit = (missed / whole).sqrt();
        Some(ringdown)
    }

    /// The same poles, with amplitudes taken from only the last `length` samples.
    pub fn shortened(&self, length: usize) -> Option<Self> {
        let ringdown = Self::over(self.poles.clone(), length.min(self.window()))?;
        Some(Self {
            misfit: self.misfit,
            ..ringdown
        })
    }

    fn over(poles: Vec<Complex64>, length: usize) -> Option<Self> {
        if poles.is_empty() || length == 0 {
            return None;
        }
        let mut projection = pseudo_inverse(modes(&poles, length))?;
        for (mut row, pole) in projection.row_iter_mut().zip(&poles) {
            row *= pole.powi(length as i32);
        }
        Some(Self {
            poles,
            projection,
            misfit: 0.0,
        })
    }

    /// The number of last samples that a prediction rests on.
    pub fn window(&self) -> usize {
        self.projection.ncols()
    }

    /// The root mean square of what the poles leave unexplained, relative to that of the windows.
    pub fn misfit(&self) -> f64 {
        self.misfit
    }

    /// The `tail` of [`crate::Signal::transform`] for a record, as a function of f·Δt.
    pub fn tail<'a>(&'a self, values: &[f64]) -> impl Fn(f64) -> Complex64 + use<'a> {
        let mut last = vec![0.0; self.window().saturating_sub(values.len())];
        last.extend(&values[values.len().saturating_sub(self.window())..]);
        let amplitudes = &self.projection * complex(&last);
        move |cycles| {
            self.series(cycles)
                .zip(&amplitudes)
                .map(|(sum, it)| sum * it)
                .sum()
        }
    }

    /// The same tail as one weight for each of the last samples, for many signals at one frequency.
    pub fn tail_weights(&self, cycles: f64) -> Vec<Complex64> {
        let series = DVector::from_iterator(self.poles.len(), self.series(cycles));
        self.projection.tr_mul(&series).iter().copied().collect()
    }

    /// Σₙ (z·e^(−j2π·cycles))ⁿ for each pole.
    fn series(&self, cycles: f64) -> impl Iterator<Item = Complex64> {
        let delay = Complex64::cis(-TAU * cycles);
        self.poles
            .iter()
            .map(move |pole| (1.0 - pole * delay).inv())
    }
}

fn modes(poles: &[Complex64], length: usize) -> DMatrix<Complex64> {
    DMatrix::from_fn(length, poles.len(), |sample, pole| {
        poles[pole].powi(sample as i32)
    })
}

/// Least squares with a slight ridge, which keeps poles that a window cannot tell apart in bounds.
fn pseudo_inverse(matrix: DMatrix<Complex64>) -> Option<DMatrix<Complex64>> {
    let ((rows, columns), ridge) = (matrix.shape(), RIDGE * matrix.norm());
    let mut stacked = matrix.resize_vertically(rows + columns, Complex64::ZERO);
    stacked.rows_mut(rows, columns).fill_diagonal(ridge.into());
    let (q, r) = stacked.qr().unpack();
    r.solve_upper_triangular(&q.rows(0, rows).adjoint())
}

fn complex(values: &[f64]) -> DVector<Complex64> {
    DVector::from_iterator(values.len(), values.iter().map(Complex64::from))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Signal;

    /// Cycles in one sample, quality factor and amplitude: two close modes and a broad one.
    const MODES: [(f64, f64, f64); 3] = [(0.100, 500.0, 1.0), (0.108, 80.0, 0.6), (0.21, 6.0, 2.0)];

    fn record(length: usize) -> Signal {
        let sample = |n: f64| {
            let mode = |(f, q, a): (f64, f64, f64)| {
                a * (-TAU * f * n / q / 2.0).exp() * (TAU * f * n).cos()
            };
            MODES.into_iter().map(mode).sum()
        };
        Signal {
            start_s: 0.0,
            step_s: 1.0,
            values: (0..length).map(|n| sample(n as f64)).collect(),
        }
    }

    #[test]
    fn six_periods_predict_the_spectrum_of_the_whole_decay() {
        let (short, whole) = (record(60), record(60_000));
        let ringdown = Ringdown::fit(&[&short.values[10..]]).unwrap();
        assert!(ringdown.misfit() < 1e-8);
        for frequency in [0.05, 0.1, 0.104, 0.108, 0.2] {
            let expected = whole.transform(frequency, Complex64::ZERO);
            let tail = ringdown.tail(&short.values)(frequency);
            assert!((short.transform(frequency, tail) / expected - 1.0).norm() < 1e-6);

            let weights = ringdown.shortened(30).unwrap().tail_weights(frequency);
            let weighed: Complex64 = weights
                .iter()
                .zip(&short.values[30..])
                .map(|(w, x)| w * x)
                .sum();
            assert!((weighed / tail - 1.0).norm() < 1e-6);
        }
    }

    #[test]
    fn silence_growth_and_nan_give_no_prediction() {
        let growing: Vec<f64> = (0..20).map(|n| 1.2_f64.powi(n)).collect();
        for window in [&[0.0; 20][..], &[f64::NAN; 20], &[1.0; 3], &growing] {
            assert!(Ringdown::fit(&[window]).is_none());
        }
    }
}
