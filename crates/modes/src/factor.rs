//! Sparse symmetric factors of A + σB.
//!
//! `faer` factors Hermitian matrices, and a lossy guide's K = A + σB is complex symmetric. It is
//! therefore factored as the real matrix [Re K, −Im K; −Im K, −Re K].

use anyhow::{Context, Result, bail};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::supernodal::SupernodalLdltRef;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, IntranodeLbltRef, LdltRef, SymbolicCholesky, SymbolicCholeskyRaw,
    SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{Conj, Mat, Par, Side};
use num_complex::Complex64;

use crate::matrices::Matrices;
use crate::scalar::Scalar;

const OUT_OF_MEMORY: &str = "there is not enough memory for the mode solver";

/// The matrices, with what all their factors share.
pub(crate) struct Pencil<T> {
    pub(crate) matrices: Matrices<T>,
    pattern: SymbolicSparseColMat<u32>,
    symbolic: SymbolicCholesky<u32>,
}

pub(crate) struct Factor<'a, T> {
    pub(crate) pencil: &'a Pencil<T>,
    pub(crate) shift: Complex64,
    values: Vec<f64>,
    /// Only a complex matrix needs pivoting, since its real part can vanish on the diagonal.
    pivots: Option<Pivots>,
}

struct Pivots {
    subdiagonal: Vec<f64>,
    forward: Vec<u32>,
    inverse: Vec<u32>,
}

impl<T: Scalar> Pencil<T> {
    pub(crate) fn of(matrices: Matrices<T>) -> Result<Self> {
        let (mut starts, mut rows) = (Vec::new(), Vec::new());
        for_each_real_entry(&matrices, |row, column, _, _| {
            if column == starts.len() {
                starts.push(rows.len() as u32);
            }
            rows.push(row as u32);
        });
        let size = starts.len();
        starts.push(rows.len() as u32);
        let pattern = SymbolicSparseColMat::new_checked(size, size, starts, None, rows);
        let parameters = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
            ..Default::default()
        };
        let symbolic = factorize_symbolic_cholesky(
            pattern.as_ref(),
            Side::Upper,
            SymmetricOrdering::Amd,
            parameters,
        );
        Ok(Self {
            matrices,
            pattern,
            symbolic: symbolic.ok().context(OUT_OF_MEMORY)?,
        })
    }

    pub(crate) fn factor(&self, shift: Complex64) -> Result<Factor<'_, T>> {
        let Self {
            matrices, symbolic, ..
        } = self;
        let mut entries = Vec::with_capacity(self.pattern.row_idx().len());
        for_each_real_entry(matrices, |_, _, entry, part| {
            entries.push(part(
                (matrices.a[entry] + T::of(shift) * matrices.b[entry]).into(),
            ));
        });
        let matrix = SparseColMatRef::new(self.pattern.as_ref(), &entries);
        let mut values = vec![0.0; symbolic.len_val()];
        let mut pivots = None;
        if T::IS_COMPLEX {
            let size = symbolic.nrows();
            let pivots = pivots.insert(Pivots {
                subdiagonal: vec![0.0; size],
                forward: vec![0; size],
                inverse: vec![0; size],
            });
            let scratch = symbolic
                .factorize_numeric_intranode_lblt_scratch::<f64>(Par::Seq, Default::default());
            symbolic.factorize_numeric_intranode_lblt(
                &mut values,
                &mut pivots.subdiagonal,
                &mut pivots.forward,
                &mut pivots.inverse,
                matrix,
                Side::Upper,
                Par::Seq,
                MemStack::new(&mut MemBuffer::new(scratch)),
                Default::default(),
            );
        } else {
            let scratch =
                symbolic.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default());
            let mut buffer = MemBuffer::new(scratch);
            let stack = MemStack::new(&mut buffer);
            let outcome = symbolic.factorize_numeric_ldlt(
                &mut values,
                matrix,
                Side::Upper,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            );
            outcome
                .ok()
                .context("the mode solver met a singular matrix; change the wavelength slightly")?;
        }
        Ok(Factor {
            pencil: self,
            shift,
            values,
            pivots,
        })
    }
}

impl<T: Scalar> Factor<'_, T> {
    /// Replaces each vector x by (A + σB)⁻¹x.
    pub(crate) fn solve(&self, vectors: &mut [Vec<T>]) {
        let symbolic = &self.pencil.symbolic;
        let mut sides = Mat::from_fn(symbolic.nrows(), vectors.len(), |row, column| {
            let vector = &vectors[column];
            match (T::IS_COMPLEX, row % 2) {
                (false, _) => vector[row].into().re,
                (true, 0) => vector[row / 2].into().re,
                (true, _) => -vector[row / 2].into().im,
            }
        });
        let mut buffer =
            MemBuffer::new(symbolic.solve_in_place_scratch::<f64>(vectors.len(), Par::Seq));
        let stack = MemStack::new(&mut buffer);
        match &self.pivots {
            None => LdltRef::new(symbolic, &self.values).solve_in_place_with_conj(
                Conj::No,
                sides.as_mut(),
                Par::Seq,
                stack,
            ),
            Some(pivots) => {
                let order =
                    PermRef::new_checked(&pivots.forward, &pivots.inverse, symbolic.nrows());
                IntranodeLbltRef::new(symbolic, &self.values, &pivots.subdiagonal, order)
                    .solve_in_place_with_conj(Conj::No, sides.as_mut(), Par::Seq, stack);
            }
        }
        for (column, vector) in vectors.iter_mut().enumerate() {
            let parts = sides
                .col_as_slice(column)
                .chunks(1 + usize::from(T::IS_COMPLEX));
            for (value, parts) in vector.iter_mut().zip(parts) {
                *value = T::of(Complex64::new(parts[0], parts[parts.len() - 1]));
            }
        }
    }
}

impl Factor<'_, f64> {
    /// By Sylvester's law of inertia, this grows by one as the shift falls past each mode's n².
    pub(crate) fn negative_pivots(&self) -> Result<usize> {
        let SymbolicCholeskyRaw::Supernodal(symbolic) = self.pencil.symbolic.raw() else {
            bail!("the mode solver's mesh is too small to count its modes; use a larger plane");
        };
        let factor = SupernodalLdltRef::new(symbolic, &self.values);
        let in_supernode = |index: usize| {
            let block = factor.supernode(index).val();
            (0..block.ncols())
                .filter(|&it| block[(it, it)] < 0.0)
                .count()
        };
        Ok((0..symbolic.n_supernodes()).map(in_supernode).sum())
    }
}

/// Visits the upper triangle of the real matrix column by column. `visit` gets the row, the column,
/// the entry of `matrices` that belongs there, and the part of that entry.
fn for_each_real_entry<T: Scalar>(
    matrices: &Matrices<T>,
    mut visit: impl FnMut(usize, usize, usize, fn(Complex64) -> f64),
) {
    for column in 0..matrices.size() {
        let entries = || {
            matrices
                .entries(column)
                .map(|it| (matrices.rows[it] as usize, it))
        };
        if !T::IS_COMPLEX {
            entries().for_each(|(row, entry)| visit(row, column, entry, |it| it.re));
            continue;
        }
        for (row, entry) in entries() {
            visit(2 * row, 2 * column, entry, |it| it.re);
            if row < column {
                visit(2 * row + 1, 2 * column, entry, |it| -it.im);
            }
        }
        for (row, entry) in entries() {
            visit(2 * row, 2 * column + 1, entry, |it| -it.im);
            visit(2 * row + 1, 2 * column + 1, entry, |it| -it.re);
        }
    }
}
