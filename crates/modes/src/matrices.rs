//! The eigenproblem (A + n²B)x = 0 for the effective index n.
//!
//! The unknowns are a transverse vector u and a scalar φ, with E_t = u + ∇φ and E_z = iβφ. Then
//!
//! xᵀAx = ∫ (∇×u)²/(k²μ_z) − E_t·εE_t,  xᵀBx = ∫ u_0²/μ_1 + u_1²/μ_0 − k²ε_zφ².
//!
//! Both matrices are symmetric, and xᵀBx is proportional to the mode's power.

use crate::basis::{Basis, SCALAR_COUNT, VECTOR_COUNT};
use crate::element::Element;
use crate::scalar::Scalar;
use crate::space::{LOCAL_COUNT, Space};

/// The upper triangles of A and B, in compressed columns.
pub(crate) struct Matrices<T> {
    pub(crate) column_starts: Vec<u32>,
    pub(crate) rows: Vec<u32>,
    pub(crate) a: Vec<T>,
    pub(crate) b: Vec<T>,
}

type Local<T> = [[T; LOCAL_COUNT]; LOCAL_COUNT];

/// The factors of the integrands at one place, times the area that it stands for.
pub(crate) struct Weights<T> {
    curl: T,
    permittivity: [T; 2],
    pub(crate) vector: [T; 2],
    pub(crate) scalar: T,
}

impl<T: Scalar> Weights<T> {
    pub(crate) fn at(space: &Space, element: &Element, basis: &Basis) -> Self {
        let area = basis.area;
        let metric = space.metric(basis.position);
        let permittivity = space.media[element.medium].permittivity;
        let squared = space.wavenumber.powi(2);
        Self {
            curl: T::of(area / squared / metric[2]),
            permittivity: [0, 1].map(|axis| T::of(area * permittivity[axis] * metric[axis])),
            vector: [1, 0].map(|axis| T::of(area / metric[axis])),
            scalar: T::of(-area * squared * permittivity[2] * metric[2]),
        }
    }
}

impl<T: Scalar> Matrices<T> {
    pub(crate) fn of(space: &Space) -> Self {
        let mut matrices = Self::empty(space);
        for (element, unknowns) in space.mesh.elements.iter().zip(&space.unknowns) {
            let (a, b) = local::<T>(space, element);
            let mut free: Vec<(u32, usize)> = Vec::with_capacity(LOCAL_COUNT);
            free.extend(
                unknowns
                    .iter()
                    .zip(0..)
                    .filter_map(|(it, local)| Some(((*it)?, local))),
            );
            free.sort_unstable();
            for (position, &(column, j)) in free.iter().enumerate() {
                let mut entry = matrices.column_starts[column as usize] as usize;
                for &(row, i) in &free[..=position] {
                    while matrices.rows[entry] != row {
                        entry += 1;
                    }
                    matrices.a[entry] += a[i.max(j)][i.min(j)];
                    matrices.b[entry] += b[i.max(j)][i.min(j)];
                }
            }
        }
        matrices
    }

    pub(crate) fn size(&self) -> usize {
        self.column_starts.len() - 1
    }

    /// The positions of a column's entries. The diagonal entry is the last.
    pub(crate) fn entries(&self, column: usize) -> std::ops::Range<usize> {
        self.column_starts[column] as usize..self.column_starts[column + 1] as usize
    }

    pub(crate) fn times_b(&self, vector: &[T]) -> Vec<T> {
        let mut product = vec![T::default(); vector.len()];
        for (column, &value) in vector.iter().enumerate() {
            let entries = self.entries(column);
            let diagonal = entries.end - 1;
            let mut sum = self.b[diagonal] * value;
            let above = entries.start..diagonal;
            for (&row, &entry) in self.rows[above.clone()].iter().zip(&self.b[above]) {
                product[row as usize] += entry * value;
                sum += entry * vector[row as usize];
            }
            product[column] += sum;
        }
        product
    }

    /// The size of each basis function, as the root of B's diagonal.
    pub(crate) fn scales(&self) -> Vec<f64> {
        let diagonal = (0..self.size()).map(|column| self.b[self.entries(column).end - 1]);
        diagonal
            .map(|it| it.into().norm_sqr().sqrt().sqrt().max(f64::MIN_POSITIVE))
            .collect()
    }

    fn empty(space: &Space) -> Self {
        let mut memberships: Vec<(u32, u32)> = Vec::new();
        for (unknowns, element) in space.unknowns.iter().zip(0..) {
            memberships.extend(unknowns.iter().flatten().map(|&unknown| (unknown, element)));
        }
        memberships.sort_unstable();
        let (mut column_starts, mut rows, mut own_rows) = (vec![0], Vec::new(), Vec::new());
        for group in memberships.chunk_by(|left, right| left.0 == right.0) {
            for &(column, element) in group {
                let neighbours = space.unknowns[element as usize].iter().flatten();
                own_rows.extend(neighbours.filter(|&&row| row <= column));
            }
            own_rows.sort_unstable();
            own_rows.dedup();
            rows.append(&mut own_rows);
            column_starts.push(rows.len() as u32);
        }
        Self {
            a: vec![T::default(); rows.len()],
            b: vec![T::default(); rows.len()],
            column_starts,
            rows,
        }
    }
}

/// The lower triangles of one element's A and B.
fn local<T: Scalar>(space: &Space, element: &Element) -> (Local<T>, Local<T>) {
    let mut a = [[T::default(); LOCAL_COUNT]; LOCAL_COUNT];
    let mut b = a;
    for basis in element.outline.quadrature() {
        let weights = Weights::<T>::at(space, element, &basis);
        let mut electric = [[0.0; 2]; LOCAL_COUNT];
        electric[..VECTOR_COUNT].copy_from_slice(&basis.vectors);
        electric[VECTOR_COUNT..].copy_from_slice(&basis.gradients);
        for i in 0..LOCAL_COUNT {
            let [x, y] = [0, 1].map(|axis| weights.permittivity[axis] * electric[i][axis]);
            for j in 0..=i {
                a[i][j] -= x * electric[j][0] + y * electric[j][1];
            }
        }
        for i in 0..VECTOR_COUNT {
            let [x, y] = [0, 1].map(|axis| weights.vector[axis] * basis.vectors[i][axis]);
            let curl = weights.curl * basis.curls[i];
            for j in 0..=i {
                a[i][j] += curl * basis.curls[j];
                b[i][j] += x * basis.vectors[j][0] + y * basis.vectors[j][1];
            }
        }
        for i in 0..SCALAR_COUNT {
            let scalar = weights.scalar * basis.scalars[i];
            for j in 0..=i {
                b[VECTOR_COUNT + i][VECTOR_COUNT + j] += scalar * basis.scalars[j];
            }
        }
    }
    (a, b)
}
