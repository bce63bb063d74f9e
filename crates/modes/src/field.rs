//! A mode's field, and what is integrated from it.

use std::array::from_fn;
use std::sync::Arc;

use num_complex::Complex64;

use crate::basis::{Basis, VECTOR_COUNT};
use crate::krylov::Eigenpair;
use crate::matrices::Weights;
use crate::scalar::Scalar;
use crate::section::Form;
use crate::space::Space;
use crate::waveguide::{Point, Span, Wall};

const VACUUM_IMPEDANCE_OHM: f64 = 376.730_313;

/// The field of one mode. It carries 1 W, or for a slab 1 W for each µm of its width.
#[derive(Clone)]
pub struct Field {
    pub(crate) space: Arc<Space>,
    coefficients: Vec<Complex64>,
    pub(crate) figures: Figures,
    samples: Vec<Sample>,
}

/// In V/µm and A/µm.
#[derive(Clone, Copy, Debug, Default)]
pub struct FieldValue {
    pub electric: [Complex64; 3],
    pub magnetic: [Complex64; 3],
}

/// The numbers that one mesh gives for a mode.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Figures {
    pub(crate) index: Complex64,
    pub(crate) group_index: f64,
    pub(crate) te_fraction: f64,
    pub(crate) effective_area: f64,
}

/// A quadrature point outside the absorbers.
#[derive(Clone, Copy)]
struct Sample {
    position: Point,
    /// The point's share of ∫|E|².
    share: f64,
    area: f64,
}

/// The unknowns u and φ, and what is derived from them, at one place.
#[derive(Default)]
struct Potentials {
    vector: [Complex64; 2],
    curl: Complex64,
    scalar: Complex64,
    transverse_field: [Complex64; 2],
}

impl Field {
    pub(crate) fn of(space: &Arc<Space>, pair: Eigenpair) -> Self {
        let mut field = Self {
            space: Arc::clone(space),
            coefficients: pair.vector,
            figures: Figures {
                index: pair.index_squared.sqrt(),
                ..Figures::default()
            },
            samples: Vec::new(),
        };
        field.integrate();
        field
    }

    /// The field at any point. It is zero beyond the mesh and in the absorbers.
    pub fn at(&self, mut point: Point) -> FieldValue {
        let mut signs = [1.0; 3];
        let mut handedness = 1.0;
        for (axis, position) in point.iter_mut().enumerate() {
            if let Form::UpperHalf(mirror) = self.space.forms[axis]
                && *position < mirror
            {
                *position = 2.0 * mirror - *position;
                let parity = if self.space.class[axis][0] == Wall::Electric {
                    -1.0
                } else {
                    1.0
                };
                signs = from_fn(|it| signs[it] * if it == axis { -parity } else { parity });
                handedness = -handedness;
            }
        }
        let located = self
            .locate(point)
            .filter(|_| !self.space.is_in_absorber(point));
        let Some((element, basis)) = located else {
            return FieldValue::default();
        };
        let value = self.value(&self.potentials(element, &basis), basis.position);
        // H is a pseudovector, so each reflection gives it one more sign than E.
        FieldValue {
            electric: from_fn(|it| value.electric[it] * signs[it]),
            magnetic: from_fn(|it| value.magnetic[it] * signs[it] * handedness),
        }
    }

    /// The mean of `value` over the cross-section, weighted by |E|².
    pub fn mean(&self, mut value: impl FnMut(Point) -> f64) -> f64 {
        self.all_samples()
            .map(|it| it.share * value(it.position))
            .sum()
    }

    /// The span along `axis` outside which lies only the given share of |E|² on each side.
    pub fn span(&self, axis: usize, share_outside: f64) -> Span {
        let mut samples: Vec<(f64, f64)> = self
            .all_samples()
            .map(|it| (it.position[axis], it.share))
            .collect();
        samples.sort_by(|left, right| left.0.total_cmp(&right.0));
        let end = |samples: &mut dyn Iterator<Item = &(f64, f64)>| {
            let mut passed = 0.0;
            let mut inner = samples.skip_while(|(_, share)| {
                passed += share;
                passed < share_outside
            });
            inner.next().map_or(0.0, |&(position, _)| position)
        };
        [end(&mut samples.iter()), end(&mut samples.iter().rev())]
    }

    /// How alike two fields are: |∫E₁*·E₂|² over the product of their norms, from 0 to 1.
    pub fn overlap(&self, other: &Self) -> f64 {
        let (mut product, mut own_norm, mut other_norm) = (Complex64::ZERO, 0.0, 0.0);
        for sample in self.all_samples() {
            let [own, other] = [self, other].map(|it| it.at(sample.position).electric);
            for (own, other) in own.into_iter().zip(other) {
                product += sample.area * own.conj() * other;
                own_norm += sample.area * own.norm_sqr();
                other_norm += sample.area * other.norm_sqr();
            }
        }
        product.norm_sqr() / (own_norm * other_norm).max(f64::MIN_POSITIVE)
    }

    /// The wall on the plane of symmetry across `axis`, if the guide has one. A slab has one across
    /// the axis along which nothing varies.
    pub fn symmetry(&self, axis: usize) -> Option<Wall> {
        (self.space.forms[axis] != Form::Whole).then_some(self.space.class[axis][0])
    }

    /// True if nothing varies along `axis`.
    pub fn is_uniform_along(&self, axis: usize) -> bool {
        self.space.forms[axis] == Form::Uniform
    }

    /// B times this field, on another mesh of the same class.
    pub(crate) fn source_on<T: Scalar>(&self, space: &Space) -> Vec<T> {
        let mut source = vec![T::default(); space.unknown_count];
        for (element, unknowns) in space.mesh.elements.iter().zip(&space.unknowns) {
            for basis in element.outline.quadrature() {
                let Some((index, own_basis)) = self.locate(basis.position) else {
                    continue;
                };
                let own = self.potentials(index, &own_basis);
                let weights = Weights::<T>::at(space, element, &basis);
                let [x, y] = [0, 1].map(|axis| weights.vector[axis] * T::of(own.vector[axis]));
                let scalar = weights.scalar * T::of(own.scalar);
                let vectors = basis.vectors.iter().map(|it| x * it[0] + y * it[1]);
                let values = vectors.chain(basis.scalars.iter().map(|&it| scalar * it));
                for (unknown, value) in unknowns.iter().zip(values) {
                    if let Some(unknown) = unknown {
                        source[*unknown as usize] += value;
                    }
                }
            }
        }
        source
    }

    /// The samples with their mirror images.
    fn all_samples(&self) -> impl Iterator<Item = Sample> {
        let mirrors = |axis: usize| match self.space.forms[axis] {
            Form::UpperHalf(mirror) => vec![None, Some(mirror)],
            Form::Whole | Form::Uniform => vec![None],
        };
        let images = mirrors(0)
            .into_iter()
            .flat_map(move |first| mirrors(1).into_iter().map(move |second| [first, second]));
        images.flat_map(|mirrors| {
            self.samples.iter().map(move |sample| Sample {
                position: from_fn(|axis| {
                    let at = sample.position[axis];
                    mirrors[axis].map_or(at, |mirror| 2.0 * mirror - at)
                }),
                ..*sample
            })
        })
    }

    fn locate(&self, mut point: Point) -> Option<(usize, Basis)> {
        let mesh = &self.space.mesh;
        for axis in (0..2).filter(|&axis| self.is_uniform_along(axis)) {
            point[axis] = mesh.lines[axis][0].midpoint(mesh.lines[axis][1]);
        }
        let (index, place) = mesh.locate(point)?;
        Some((index, mesh.elements[index].outline.basis(place)))
    }

    fn potentials(&self, element: usize, basis: &Basis) -> Potentials {
        let local = self.space.unknowns[element]
            .map(|it| it.map_or(Complex64::ZERO, |it| self.coefficients[it as usize]));
        let (of_vectors, of_scalars) = local.split_at(VECTOR_COUNT);
        let mut sum = Potentials::default();
        for ((coefficient, vector), curl) in of_vectors.iter().zip(basis.vectors).zip(basis.curls) {
            sum.vector = from_fn(|axis| sum.vector[axis] + coefficient * vector[axis]);
            sum.curl += coefficient * curl;
        }
        sum.transverse_field = sum.vector;
        for ((coefficient, gradient), scalar) in
            of_scalars.iter().zip(basis.gradients).zip(basis.scalars)
        {
            sum.transverse_field =
                from_fn(|axis| sum.transverse_field[axis] + coefficient * gradient[axis]);
            sum.scalar += coefficient * scalar;
        }
        sum
    }

    /// Outside the absorbers, the metric's first entry is the relative radius of a bend.
    fn value(&self, potentials: &Potentials, position: Point) -> FieldValue {
        let Potentials {
            vector,
            curl,
            scalar,
            transverse_field: [x, y],
        } = *potentials;
        let (index, wavenumber) = (self.figures.index, self.space.wavenumber);
        let index = index / self.space.metric(position)[0].re;
        let magnetic = [
            -index * vector[1],
            index * vector[0],
            -Complex64::I * curl / wavenumber,
        ];
        FieldValue {
            electric: [x, y, Complex64::I * index * wavenumber * scalar],
            magnetic: magnetic.map(|it| it / VACUUM_IMPEDANCE_OHM),
        }
    }

    /// Fills in the figures and the samples, and scales the field to its power, with its largest
    /// transverse component real and positive.
    fn integrate(&mut self) {
        let space = Arc::clone(&self.space);
        let index = self.figures.index;
        let beta_squared = (index * space.wavenumber).powi(2);
        let whole_area = self.whole_area_per_mesh_area();
        let (mut energy, mut norm, mut peak) = (Complex64::ZERO, Complex64::ZERO, Complex64::ZERO);
        let (mut squares, mut fourth_powers, mut power) = ([0.0; 3], 0.0, 0.0);
        for (position, element) in space.mesh.elements.iter().enumerate() {
            let medium = &space.media[element.medium];
            for basis in element.outline.quadrature() {
                let potentials = self.potentials(position, &basis);
                let Potentials {
                    vector,
                    scalar,
                    transverse_field: [x, y],
                    ..
                } = potentials;
                // The group index follows from the eigenproblem's derivatives by ω and by β.
                let weights = Weights::<Complex64>::at(&space, element, &basis);
                norm += weights.vector[0] * vector[0].powi(2)
                    + weights.vector[1] * vector[1].powi(2)
                    + weights.scalar * scalar.powi(2);
                let metric = space.metric(basis.position);
                for (axis, square) in [x * x, y * y, beta_squared * scalar * scalar]
                    .into_iter()
                    .enumerate()
                {
                    let permittivity = medium.permittivity[axis] + medium.dispersion[axis] / 2.0;
                    energy += basis.area * permittivity * metric[axis] * square;
                }
                if space.is_in_absorber(basis.position) {
                    continue;
                }
                let area = basis.area * whole_area;
                let FieldValue { electric, magnetic } = self.value(&potentials, basis.position);
                let intensity: f64 = electric.iter().map(Complex64::norm_sqr).sum();
                squares = from_fn(|axis| squares[axis] + area * electric[axis].norm_sqr());
                fourth_powers += area * intensity * intensity;
                power += area * (x * magnetic[1].conj() - y * magnetic[0].conj()).re / 2.0;
                peak = [x, y]
                    .into_iter()
                    .fold(peak, |a, b| if b.norm_sqr() > a.norm_sqr() { b } else { a });
                self.samples.push(Sample {
                    position: basis.position,
                    share: basis.area * intensity,
                    area: basis.area,
                });
            }
        }
        self.figures.group_index = (energy / (index * norm)).re;
        self.figures.te_fraction = squares[0] / (squares[0] + squares[1]);
        self.figures.effective_area = squares.iter().sum::<f64>().powi(2) / fourth_powers;
        let total: f64 = self.all_samples().map(|it| it.share).sum();
        for sample in &mut self.samples {
            sample.share /= total;
        }
        let factor = peak.conj() / peak.norm() / power.abs().sqrt();
        for coefficient in &mut self.coefficients {
            *coefficient *= factor;
        }
    }

    /// A half stands for two, and the thin cell of a slab for 1 µm.
    fn whole_area_per_mesh_area(&self) -> f64 {
        let axes = self.space.forms.iter().zip(&self.space.mesh.lines);
        let factors = axes.map(|(form, lines)| match form {
            Form::Whole => 1.0,
            Form::UpperHalf(_) => 2.0,
            Form::Uniform => (lines[1] - lines[0]).recip(),
        });
        factors.product()
    }
}
