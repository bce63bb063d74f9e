//! An array of a result, stored or derived, that is read in chunks and never held whole.

use std::rc::Rc;

use anyhow::{Result, ensure};
use num_complex::Complex64;

use super::axis::{Axis, Dimension, Point};

/// The number of values in a chunk. They take 256 KiB, which fits in the processor's cache.
const CHUNK_LEN: usize = 1 << 14;
/// The limit on the values that remain after a sum over some dimensions. For scale, 2000 frequencies
/// of 100 modes in two directions make 400,000.
const MAX_REDUCED_VALUES: usize = 1_000_000;

/// Fills a slice with consecutive stored values, starting at a row-major index.
type Reader = Rc<dyn Fn(usize, &mut [Complex64]) -> Result<()>>;

/// An observable's unit and meaning.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Label {
    pub(crate) unit: &'static str,
    /// The definition of a derived quantity. A stored array has none.
    pub(crate) meaning: Option<&'static str>,
}

#[derive(Clone)]
pub(crate) struct Observable {
    pub(crate) name: String,
    pub(crate) label: Label,
    pub(crate) is_complex: bool,
    pub(crate) axes: Vec<Axis>,
    reader: Reader,
}

/// What a pass over all stored values found. Values that are not finite are only counted.
pub(crate) struct Extremes {
    pub(crate) non_finite: usize,
    pub(crate) peak: Option<Peak>,
    /// The minimum and maximum. A complex or mirrored array has none.
    pub(crate) range: Option<[f64; 2]>,
}

/// The value of the largest magnitude.
pub(crate) struct Peak {
    pub(crate) magnitude: f64,
    /// The coordinate on each axis.
    pub(crate) coordinates: Vec<f64>,
}

/// The maximum number of points that thinning keeps on a continuous and on a discrete axis.
#[derive(Clone, Copy)]
struct PointLimits {
    continuous: usize,
    discrete: usize,
}

impl PointLimits {
    fn points_kept(self, axis: &Axis) -> usize {
        if axis.dimension.is_discrete() {
            axis.len().min(self.discrete)
        } else {
            axis.len().min(self.continuous)
        }
    }
}

/// Where a sampled value is stored, and the sign that symmetry gives it.
#[derive(Clone, Copy)]
struct StoredPlace {
    index: usize,
    sign: f64,
}

impl Observable {
    /// See [`Reader`] for what `reader` must do.
    pub(crate) fn new(
        name: &str,
        label: Label,
        is_complex: bool,
        axes: Vec<Axis>,
        reader: impl Fn(usize, &mut [Complex64]) -> Result<()> + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            label,
            is_complex,
            axes,
            reader: Rc::new(reader),
        }
    }

    /// A real quantity that is already in memory.
    pub(crate) fn of_values(name: &str, label: Label, axes: Vec<Axis>, reals: Vec<f64>) -> Self {
        Self::new(name, label, false, axes, move |start, values| {
            for (value, &real) in values.iter_mut().zip(&reals[start..]) {
                *value = real.into();
            }
            Ok(())
        })
    }

    /// A real quantity computed from the index and the values of `inputs` at each point. It
    /// must be even under every symmetry of the inputs, as a power is.
    pub(crate) fn combine<const N: usize>(
        name: &str,
        label: Label,
        inputs: [&Self; N],
        formula: impl Fn(usize, [Complex64; N]) -> f64 + 'static,
    ) -> Result<Self> {
        let mut axes = inputs[0].axes.clone();
        for point in axes
            .iter_mut()
            .flat_map(|axis| &mut axis.mirrored)
            .flatten()
        {
            point.sign = 1.0;
        }
        ensure!(
            inputs.iter().all(|input| input.has_same_points(inputs[0])),
            "the arrays needed for `{name}` do not share their coordinates"
        );
        let readers = inputs.map(|input| input.reader.clone());
        Ok(Self::new(name, label, false, axes, move |start, values| {
            let mut chunks = readers
                .each_ref()
                .map(|_| vec![Complex64::ZERO; values.len()]);
            for (reader, chunk) in readers.iter().zip(&mut chunks) {
                reader(start, chunk)?;
            }
            for (index, value) in values.iter_mut().enumerate() {
                *value = formula(start + index, chunks.each_ref().map(|chunk| chunk[index])).into();
            }
            Ok(())
        }))
    }

    /// A complex quantity computed from each value.
    pub(crate) fn map_complex(
        &self,
        name: &str,
        label: Label,
        formula: impl Fn(Complex64) -> Complex64 + 'static,
    ) -> Self {
        self.map_indexed(name, label, move |_, value| formula(value))
    }

    /// A real quantity computed from each value.
    pub(crate) fn map(
        &self,
        name: &str,
        label: Label,
        formula: impl Fn(Complex64) -> f64 + 'static,
    ) -> Self {
        Self {
            is_complex: false,
            ..self.map_complex(name, label, move |value| formula(value).into())
        }
    }

    /// A complex quantity computed from each value and its index, as [`Self::combine`] gives it.
    pub(crate) fn map_indexed(
        &self,
        name: &str,
        label: Label,
        formula: impl Fn(usize, Complex64) -> Complex64 + 'static,
    ) -> Self {
        let reader = self.reader.clone();
        let axes = self.axes.clone();
        Self::new(name, label, true, axes, move |start, values| {
            reader(start, values)?;
            for (index, value) in (start..).zip(values) {
                *value = formula(index, *value);
            }
            Ok(())
        })
    }

    /// The real part summed over every dimension except those in `kept`, which must be adjacent.
    pub(crate) fn sum_keeping(&self, kept: &[Dimension]) -> Result<(Vec<Axis>, Vec<f64>)> {
        let is_kept = |axis: &&Axis| kept.contains(&axis.dimension);
        let axes: Vec<Axis> = self.axes.iter().filter(is_kept).cloned().collect();
        let count = stored_len(axes.iter());
        ensure!(
            count <= MAX_REDUCED_VALUES,
            "`{}` has more than {MAX_REDUCED_VALUES} frequencies and modes; record fewer",
            self.name
        );
        // The stride is the number of consecutive values that belong to one sum.
        let stride = stored_len(self.axes.iter().rev().take_while(|axis| !is_kept(axis)));
        let mut sums = vec![0.0; count];
        self.for_each_chunk(|start, values| {
            for (index, value) in (start..).zip(values) {
                sums[index / stride % count] += value.re;
            }
        })?;
        Ok((axes, sums))
    }

    pub(crate) fn axis(&self, dimension: Dimension) -> Option<&Axis> {
        self.axes.iter().find(|axis| axis.dimension == dimension)
    }

    /// A look-up from a value's index, as [`Self::combine`] gives it, to its coordinate on `dimension`.
    pub(crate) fn coordinate_on(
        &self,
        dimension: Dimension,
    ) -> Option<impl Fn(usize) -> f64 + use<>> {
        let coordinates = self.axis(dimension)?.stored.clone();
        let later_axes = self.axes.iter().rev();
        let stride = stored_len(later_axes.take_while(|axis| axis.dimension != dimension));
        Some(move |flat_index: usize| coordinates[flat_index / stride % coordinates.len()])
    }

    /// The number of values once symmetry is expanded.
    pub(crate) fn len(&self) -> usize {
        self.axes
            .iter()
            .map(Axis::len)
            .fold(1, usize::saturating_mul)
    }

    /// True for an array that the solver stored, and false for a derived quantity.
    pub(crate) fn is_stored(&self) -> bool {
        self.label.meaning.is_none()
    }

    pub(crate) fn is_mirrored(&self) -> bool {
        self.axes.iter().any(|axis| axis.mirrored.is_some())
    }

    /// True if the array varies over space or angle, unlike a spectrum or a probe at one point.
    pub(crate) fn is_field(&self) -> bool {
        self.axes
            .iter()
            .any(|axis| axis.dimension.is_spatial() && axis.len() > 1)
    }

    /// True if both arrays are stored at the same coordinates.
    pub(crate) fn has_same_points(&self, other: &Self) -> bool {
        let same = |(left, right): (&Axis, &Axis)| {
            left.dimension == right.dimension && left.stored == right.stored
        };
        self.axes.len() == other.axes.len() && self.axes.iter().zip(&other.axes).all(same)
    }

    /// Reads every stored value once.
    pub(crate) fn extremes(&self) -> Result<Extremes> {
        let has_range = !self.is_complex && !self.is_mirrored();
        let mut non_finite = 0;
        // The magnitude and the index of the peak so far.
        let mut peak: Option<(f64, usize)> = None;
        // The start is negative so that a first value of zero counts as a peak.
        let mut peak_squared = -1.0;
        let mut minimum = f64::INFINITY;
        let mut maximum = f64::NEG_INFINITY;
        self.for_each_chunk(|start, values| {
            for (index, value) in (start..).zip(values) {
                // This fast path skips nearly every value. It is false for NaN and infinity, because
                // `peak_squared` stays finite.
                if value.norm_sqr() <= peak_squared {
                    continue;
                }
                if !value.is_finite() {
                    non_finite += 1;
                } else if peak.is_none_or(|(magnitude, _)| value.norm() > magnitude) {
                    peak = Some((value.norm(), index));
                    peak_squared = value.norm_sqr().min(f64::MAX);
                }
            }
            if has_range {
                for real in values
                    .iter()
                    .map(|value| value.re)
                    .filter(|real| real.is_finite())
                {
                    minimum = minimum.min(real);
                    maximum = maximum.max(real);
                }
            }
        })?;
        Ok(Extremes {
            non_finite,
            peak: peak.map(|(magnitude, index)| Peak {
                magnitude,
                coordinates: self.coordinates_of(index),
            }),
            range: (minimum <= maximum).then_some([minimum, maximum]),
        })
    }

    /// The values at every combination of the chosen points of each axis, in row-major order.
    pub(crate) fn sample(&self, chosen: &[Vec<Point>]) -> Result<Vec<Complex64>> {
        /// Reading through a gap of this many values costs about as much as a new read.
        const MAX_GAP: usize = 256;
        if chosen.iter().any(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let mut places = vec![StoredPlace {
            index: 0,
            sign: 1.0,
        }];
        for (axis, points) in self.axes.iter().zip(chosen) {
            let step = |&StoredPlace { index, sign }: &StoredPlace| {
                points.iter().map(move |point| StoredPlace {
                    index: index * axis.stored.len() + point.stored_index,
                    sign: sign * point.sign,
                })
            };
            places = places.iter().flat_map(step).collect();
        }
        // The values are read in stored order, with one read for each run of nearby values.
        let mut order: Vec<usize> = (0..places.len()).collect();
        order.sort_by_key(|&place| places[place].index);
        let share_a_read = |&left: &usize, &right: &usize| {
            let (left, right) = (places[left].index, places[right].index);
            right - left <= MAX_GAP && left / CHUNK_LEN == right / CHUNK_LEN
        };
        let mut values = vec![Complex64::ZERO; places.len()];
        let mut chunk = Vec::new();
        for run in order.chunk_by(share_a_read) {
            let first = places[run[0]].index;
            let last = places[run[run.len() - 1]].index;
            chunk.resize(last - first + 1, Complex64::ZERO);
            (self.reader)(first, &mut chunk)?;
            for &place in run {
                let StoredPlace { index, sign } = places[place];
                values[place] = chunk[index - first].scale(sign);
            }
        }
        Ok(values)
    }

    /// The points of each axis to keep so that at most `max_values` remain. The longest axes are
    /// thinned first, and modes and orders only when nothing else is left.
    pub(crate) fn thinned(&self, max_values: usize) -> Vec<Vec<Point>> {
        let fits = |continuous, discrete| {
            let limits = PointLimits {
                continuous,
                discrete,
            };
            let counts = self.axes.iter().map(|axis| limits.points_kept(axis));
            counts.fold(1, usize::saturating_mul) <= max_values
        };
        let discrete = largest_that_fits(max_values, |limit| fits(1, limit));
        let continuous = largest_that_fits(max_values, |limit| fits(limit, discrete));
        let limits = PointLimits {
            continuous,
            discrete,
        };
        self.axes
            .iter()
            .map(|axis| axis.thinned(limits.points_kept(axis)))
            .collect()
    }

    /// The coordinate on each axis of the value at `index` of a sample at the `chosen` points.
    pub(crate) fn place_of(&self, chosen: &[Vec<Point>], index: usize) -> Vec<(Dimension, f64)> {
        let axes = self.axes.iter().zip(chosen).zip(positions(chosen, index));
        axes.map(|((axis, points), position)| (axis.dimension, points[position].coordinate))
            .collect()
    }

    /// Every stored value, in row-major order. This is for spectra, which are small.
    pub(crate) fn values(&self) -> Result<Vec<Complex64>> {
        let mut values = Vec::new();
        self.for_each_chunk(|_, chunk| values.extend(chunk))?;
        Ok(values)
    }

    /// Fills `values` with consecutive stored values, from the row-major index `start` on.
    pub(crate) fn read(&self, start: usize, values: &mut [Complex64]) -> Result<()> {
        (self.reader)(start, values)
    }

    pub(crate) fn for_each_chunk(&self, mut visit: impl FnMut(usize, &[Complex64])) -> Result<()> {
        let count = stored_len(self.axes.iter());
        let mut chunk = vec![Complex64::ZERO; CHUNK_LEN.min(count)];
        for start in (0..count).step_by(CHUNK_LEN) {
            let values = &mut chunk[..CHUNK_LEN.min(count - start)];
            (self.reader)(start, values)?;
            visit(start, values);
        }
        Ok(())
    }

    /// The coordinate on each axis of the stored value at a row-major `index`.
    fn coordinates_of(&self, mut index: usize) -> Vec<f64> {
        let mut coordinates = vec![0.0; self.axes.len()];
        for (coordinate, axis) in coordinates.iter_mut().zip(&self.axes).rev() {
            *coordinate = axis.coordinate_of(index % axis.stored.len());
            index /= axis.stored.len();
        }
        coordinates
    }
}

impl Label {
    pub(crate) const fn derived(unit: &'static str, meaning: &'static str) -> Self {
        Self {
            unit,
            meaning: Some(meaning),
        }
    }
}

/// The position on each axis of the value at `index` of a sample.
fn positions(chosen: &[Vec<Point>], mut index: usize) -> Vec<usize> {
    let mut positions = vec![0; chosen.len()];
    for (position, points) in positions.iter_mut().zip(chosen).rev() {
        *position = index % points.len();
        index /= points.len();
    }
    positions
}

/// The largest count from 1 to `max_count` that `fits`, or else 1, found by bisection.
pub(crate) fn largest_that_fits(max_count: usize, fits: impl Fn(usize) -> bool) -> usize {
    let mut fitting = 1;
    let mut too_many = max_count + 1;
    while too_many - fitting > 1 {
        let count = fitting.midpoint(too_many);
        if fits(count) {
            fitting = count;
        } else {
            too_many = count;
        }
    }
    fitting
}

fn stored_len<'a>(axes: impl Iterator<Item = &'a Axis>) -> usize {
    axes.map(|axis| axis.stored.len())
        .fold(1, usize::saturating_mul)
}
