//! Block Arnoldi iteration on (A + σB)⁻¹B, whose eigenvalues are 1/(σ − n²).
//!
//! A block of vectors finds degenerate modes, of which a single vector would see only one.

use faer::Mat;
use num_complex::Complex64;

use crate::factor::Factor;
use crate::scalar::Scalar;

/// The relative residuals at which a pair has converged. A small loss needs the tighter one.
const REAL_TOLERANCE: f64 = 1e-4;
const COMPLEX_TOLERANCE: f64 = 1e-7;

pub(crate) struct Eigenpair {
    pub(crate) index_squared: Complex64,
    pub(crate) vector: Vec<Complex64>,
}

/// Which eigenpairs are wanted. There are as many as there are starting vectors.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    NearestToShift,
    LikeTheStart,
}

/// `sources` are B times the starting vectors. The pairs come by falling index, or not at all if
/// they have not converged after `max_steps` blocks.
pub(crate) fn eigenpairs<T: Scalar>(
    factor: &Factor<'_, T>,
    mut sources: Vec<Vec<T>>,
    wanted: Wanted,
    max_steps: usize,
) -> Option<Vec<Eigenpair>> {
    let matrices = &factor.pencil.matrices;
    let width = sources.len();
    let mut basis = Basis {
        scales: matrices.scales(),
        vectors: Vec::new(),
    };
    factor.solve(&mut sources);
    for vector in sources {
        basis.add(vector);
    }
    // Column j holds the expansion of the operator times vector j.
    let mut columns: Vec<Vec<Complex64>> = Vec::new();
    for _ in 0..max_steps {
        let newest = columns.len()..columns.len() + width;
        let mut images: Vec<_> = newest
            .map(|it| matrices.times_b(&basis.unscaled(&basis.vectors[it])))
            .collect();
        factor.solve(&mut images);
        columns.extend(images.into_iter().map(|image| basis.add(image)));
        let pairs = ritz_pairs(&columns, width, wanted)?;
        let tolerance = if T::IS_COMPLEX {
            COMPLEX_TOLERANCE
        } else {
            REAL_TOLERANCE
        };
        if pairs.iter().all(|pair| pair.residual < tolerance) {
            let eigenpair = |pair: RitzPair| Eigenpair {
                index_squared: T::of(factor.shift - pair.value.inv()).into(),
                vector: basis.combine(&pair.weights),
            };
            let mut pairs: Vec<Eigenpair> = pairs.into_iter().map(eigenpair).collect();
            pairs.sort_by(|left, right| right.index_squared.re.total_cmp(&left.index_squared.re));
            return Some(pairs);
        }
    }
    None
}

/// Orthonormal vectors. Their entries are multiplied by `scales`, so that small and large elements
/// count by the field that they hold.
struct Basis<T> {
    scales: Vec<f64>,
    vectors: Vec<Vec<T>>,
}

impl<T: Scalar> Basis<T> {
    /// Adds what is new in `vector`, and returns the vector's expansion in the whole basis.
    fn add(&mut self, mut vector: Vec<T>) -> Vec<Complex64> {
        for (value, &scale) in vector.iter_mut().zip(&self.scales) {
            *value = *value * scale;
        }
        let mut expansion = vec![Complex64::ZERO; self.vectors.len()];
        // The second pass removes what rounding left of the first.
        for _ in 0..2 {
            for (known, total) in self.vectors.iter().zip(&mut expansion) {
                let part = dot(known, &vector);
                *total += part.into();
                for (value, &known) in vector.iter_mut().zip(known) {
                    *value -= part * known;
                }
            }
        }
        let norm = dot(&vector, &vector)
            .into()
            .re
            .sqrt()
            .max(f64::MIN_POSITIVE);
        self.vectors
            .push(vector.into_iter().map(|it| it * norm.recip()).collect());
        expansion.push(norm.into());
        expansion
    }

    fn unscaled(&self, vector: &[T]) -> Vec<T> {
        let pairs = vector.iter().zip(&self.scales);
        pairs.map(|(&value, scale)| value * scale.recip()).collect()
    }

    fn combine(&self, weights: &[Complex64]) -> Vec<Complex64> {
        let mut sum = vec![T::default(); self.scales.len()];
        for (vector, &weight) in self.vectors.iter().zip(weights) {
            for (total, &value) in sum.iter_mut().zip(vector) {
                *total += T::of(weight) * value;
            }
        }
        self.unscaled(&sum).into_iter().map(Into::into).collect()
    }
}

fn dot<T: Scalar>(left: &[T], right: &[T]) -> T {
    /// Separate sums let the processor add several products at once.
    const LANES: usize = 8;
    let mut sums = [T::default(); LANES];
    for (left, right) in left.chunks(LANES).zip(right.chunks(LANES)) {
        for ((sum, &left), &right) in sums.iter_mut().zip(left).zip(right) {
            *sum += left.conjugate() * right;
        }
    }
    sums.into_iter().sum()
}

struct RitzPair {
    value: Complex64,
    /// The unit vector's expansion in the basis, with its largest weight real.
    weights: Vec<Complex64>,
    residual: f64,
}

fn ritz_pairs(columns: &[Vec<Complex64>], width: usize, wanted: Wanted) -> Option<Vec<RitzPair>> {
    let size = columns.len();
    let entry = |row: usize, column: usize| columns[column].get(row).copied().unwrap_or_default();
    if !columns.iter().flatten().all(|it| it.is_finite()) {
        return None;
    }
    let decomposition = Mat::from_fn(size, size, entry).eigen().ok()?;
    let pair = |index: usize| {
        let value = decomposition.S()[index];
        let vector = decomposition.U().col(index);
        let largest = vector
            .iter()
            .max_by(|a, b| a.norm_sqr().total_cmp(&b.norm_sqr()))?;
        let divisor = largest / largest.norm() * vector.norm_l2();
        let weights: Vec<Complex64> = vector.iter().map(|it| it / divisor).collect();
        let beyond =
            |row: usize| -> Complex64 { (0..size).map(|it| entry(row, it) * weights[it]).sum() };
        let squares = (size..size + width).map(|row| beyond(row).norm_sqr());
        Some(RitzPair {
            value,
            residual: squares.sum::<f64>().sqrt() / value.norm(),
            weights,
        })
    };
    let merit = |pair: &RitzPair| match wanted {
        Wanted::NearestToShift => pair.value.norm(),
        Wanted::LikeTheStart => pair.weights[..width].iter().map(Complex64::norm_sqr).sum(),
    };
    let mut pairs: Vec<RitzPair> = (0..size).map(pair).collect::<Option<_>>()?;
    pairs.sort_by(|left, right| merit(right).total_cmp(&merit(left)));
    pairs.truncate(width);
    Some(pairs)
}
