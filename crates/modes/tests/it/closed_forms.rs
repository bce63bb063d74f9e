//! Slabs, fibres, plasmons, leaky slabs and bends, whose modes are the roots of known equations.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;
use simgate_modes::{Bend, Estimate, Medium, search};

use crate::drawing::{Drawing, FAR, Shape, modes, rectangle};

/// The root near `start`, by the secant method.
fn root(start: Complex64, function: impl Fn(Complex64) -> Complex64) -> Complex64 {
    let (mut earlier, mut later) = (start + 1e-6, start);
    for _ in 0..100 {
        if (later - earlier).norm() < 1e-13 {
            return later;
        }
        let slope = (function(later) - function(earlier)) / (later - earlier);
        (earlier, later) = (later, later - function(later) / slope);
    }
    panic!("no root near {start}");
}

#[track_caller]
fn assert_covers(estimate: Estimate, exact: f64, tolerance: f64) {
    let error = (estimate.value - exact).abs();
    assert!(error <= tolerance, "{estimate:?} is not {exact}");
    assert!(
        error <= estimate.uncertainty(),
        "{estimate:?} does not cover {exact}"
    );
}

/// Layers along axis 1, from the bottom up. The first and the last are half-spaces.
struct Stack {
    media: Vec<Medium>,
    thicknesses: Vec<f64>,
    wavelength_um: f64,
}

impl Stack {
    fn of(indices: &[Complex64], thicknesses: &[f64], wavelength_um: f64) -> Self {
        Self {
            media: indices.iter().map(|&it| Medium::of_index(it)).collect(),
            thicknesses: thicknesses.to_vec(),
            wavelength_um,
        }
    }

    fn drawing(&self) -> Drawing {
        let mut bottom = 0.013;
        let layers = self
            .thicknesses
            .iter()
            .chain([&0.0])
            .zip(1..)
            .map(|(thickness, medium)| {
                let layer = rectangle([-FAR, FAR], [bottom, FAR]);
                bottom += thickness;
                (layer, medium)
            });
        Drawing(layers.collect())
    }

    /// The root of the transfer matrix's equation. A half-space of higher index carries a wave away.
    fn exact(&self, near: Complex64, is_te: bool) -> Complex64 {
        let k = TAU / self.wavelength_um;
        root(near, |n| {
            // Each layer has a decay rate, and a weight that makes the field's slope continuous.
            let layer = |medium: &Medium| {
                let [x, y, z] = medium.permittivity;
                let squared = if is_te {
                    n * n - x
                } else {
                    z / y * (n * n - y)
                };
                let rate = if squared.re > 0.0 {
                    squared.sqrt()
                } else {
                    -Complex64::I * (-squared).sqrt()
                };
                (k * rate, if is_te { Complex64::ONE } else { z.inv() })
            };
            let layers: Vec<_> = self.media.iter().map(layer).collect();
            let (mut field, mut slope) = (Complex64::ONE, layers[0].0 * layers[0].1);
            for (&(rate, weight), thickness) in layers[1..].iter().zip(&self.thicknesses) {
                let (cosh, sinh) = ((rate * thickness).cosh(), (rate * thickness).sinh());
                (field, slope) = (
                    field * cosh + slope * sinh / (rate * weight),
                    field * rate * weight * sinh + slope * cosh,
                );
            }
            let (rate, weight) = layers[layers.len() - 1];
            slope + rate * weight * field
        })
    }

    fn check(&self, count: usize) {
        let drawing = self.drawing();
        let modes = modes(&drawing.guide(&self.media, self.wavelength_um), 12);
        assert_eq!(modes.len(), count);
        for mode in modes {
            let near = Complex64::new(mode.n_eff.value, mode.k_eff.value);
            let exact = self.exact(near, mode.te_fraction.value > 0.5);
            assert_covers(mode.n_eff, exact.re, 2e-4);
            if exact.im > 1e-9 {
                assert_covers(mode.k_eff, exact.im, 0.03 * exact.im);
            }
        }
    }
}

fn real<const N: usize>(indices: [f64; N]) -> [Complex64; N] {
    indices.map(Complex64::from)
}

#[test]
fn a_slab_has_all_its_modes_at_their_exact_indices() {
    // A symmetric slab has ceil(2d·NA/λ) modes of each polarization.
    Stack::of(&real([1.444, 3.48, 1.444]), &[0.22], 1.55).check(2);
    Stack::of(&real([1.444, 3.48, 1.444]), &[1.0], 1.55).check(10);
    Stack::of(&real([1.5, 1.51, 1.5]), &[5.0], 1.31).check(4);
    Stack::of(&real([1.45, 2.0, 1.0]), &[0.25], 0.85).check(2);
    Stack::of(&real([1.444, 2.0, 1.444]), &[0.02], 1.55).check(2);
}

#[test]
fn a_horizontal_slot_and_a_uniaxial_film_are_exact() {
    Stack::of(
        &real([1.444, 3.48, 1.444, 3.48, 1.444]),
        &[0.1, 0.01, 0.1],
        1.55,
    )
    .check(2);
    let mut film = Stack::of(&real([1.444, 2.211, 1.0]), &[0.4], 1.55);
    film.media[1].permittivity[0] = (2.138 * 2.138).into();
    film.check(2);
    film.media[1].permittivity = real([4.9, 4.2, 4.6]);
    film.check(2);
}

#[test]
fn absorption_and_leakage_into_a_substrate_are_exact() {
    let oxide = Complex64::from(1.444);
    Stack::of(&[oxide, Complex64::new(3.48, 1e-5), oxide], &[0.22], 1.55).check(2);
    Stack::of(&[oxide, Complex64::new(3.48, 0.2), oxide], &[0.22], 1.55).check(2);
    Stack::of(&real([3.48, 1.444, 3.48, 1.444]), &[0.6, 0.22], 1.55).check(2);
    Stack::of(&real([3.48, 1.444, 2.0, 1.444]), &[2.0, 0.2], 1.55).check(2);
}

#[test]
fn plasmons_of_a_surface_a_film_and_a_gap_are_exact() {
    let (gold, glass) = (Complex64::new(0.52, 10.7), Complex64::from(1.444));
    Stack::of(&[gold, glass], &[], 1.55).check(1);
    Stack::of(&[glass, gold, glass], &[0.03], 1.55).check(2);
    Stack::of(&[gold, glass, gold], &[0.01], 1.55).check(1);
    Stack::of(&[Complex64::new(0.06, 4.15), Complex64::ONE], &[], 0.633).check(1);
}

#[test]
fn the_group_index_includes_the_dispersion_of_the_media() {
    let index = |wavelength_um: f64| 3.48 - 0.08 * (wavelength_um - 1.55);
    let stack = |it: f64| Stack::of(&real([1.444, index(it), 1.0]), &[0.25], it);
    let mut slab = stack(1.55);
    slab.media[1].dispersion = [(2.0 * 3.48 * 0.08 * 1.55).into(); 3];
    let drawing = slab.drawing();
    for mode in modes(&drawing.guide(&slab.media, 1.55), 2) {
        let exact = |it: f64| {
            stack(it)
                .exact(mode.n_eff.value.into(), mode.te_fraction.value > 0.5)
                .re
        };
        let slope = (exact(1.5501) - exact(1.5499)) / 2e-4;
        assert_covers(mode.group_index, exact(1.55) - 1.55 * slope, 1e-3);
    }
}

/// J_m(x) and K_m(x), from their integrals.
fn bessel_j(order: f64, x: f64) -> f64 {
    let angles = (0..400).map(|it| PI * (f64::from(it) + 0.5) / 400.0);
    angles
        .map(|angle| (order * angle - x * angle.sin()).cos())
        .sum::<f64>()
        / 400.0
}

fn bessel_k(order: f64, x: f64) -> f64 {
    let steps = (0..600).map(|it| 0.02 * (f64::from(it) + 0.5));
    steps
        .map(|t| 0.02 * (-x * t.cosh()).exp() * (order * t).cosh())
        .sum()
}

/// The root near `near` of a step-index fibre's exact equation for the azimuthal `order`.
fn fibre_index([core, cladding]: [f64; 2], size_rad: f64, order: f64, near: f64) -> f64 {
    let equation = |n: Complex64| {
        let u = size_rad * (core * core - n.re * n.re).sqrt();
        let w = size_rad * (n.re * n.re - cladding * cladding).sqrt();
        let j =
            (bessel_j(order - 1.0, u) - bessel_j(order + 1.0, u)) / (2.0 * u * bessel_j(order, u));
        let k =
            -(bessel_k(order - 1.0, w) + bessel_k(order + 1.0, w)) / (2.0 * w * bessel_k(order, w));
        let coupling = order * n.re * (u.powi(-2) + w.powi(-2));
        ((j + k) * (core * core * j + cladding * cladding * k) - coupling * coupling).into()
    };
    root(near.into(), equation).re
}

#[test]
fn step_index_fibres_have_their_exact_vector_modes() {
    // The orders are those of HE11 twice, then TE01, TM01 and HE21 twice in the order of their index.
    let fibres: [([f64; 2], f64, &[f64]); 5] = [
        ([1.4504, 1.4447], 4.1, &[1.0, 1.0]),
        ([1.444, 1.0], 0.5, &[1.0, 1.0]),
        ([3.48, 1.0], 0.17, &[1.0, 1.0]),
        ([1.444, 1.0], 0.85, &[1.0, 1.0, 0.0, 0.0, 2.0, 2.0]),
        ([3.48, 1.444], 0.3, &[1.0, 1.0, 0.0, 2.0, 2.0, 0.0]),
    ];
    for (indices, radius, orders) in fibres {
        let drawing = Drawing(vec![(Shape::Circle([0.3, -0.17], radius), 1)]);
        let media = [indices[1], indices[0]].map(Medium::of_index);
        let modes = modes(&drawing.guide(&media, 1.55), 6);
        assert_eq!(modes.len(), orders.len());
        for (mode, &order) in modes.iter().zip(orders) {
            let exact = fibre_index(indices, TAU / 1.55 * radius, order, mode.n_eff.value);
            assert_covers(mode.n_eff, exact, 2e-4);
        }
    }
}

/// Integrates Bessel's equation of a bent slab's TE field outwards from the inner cladding, and
/// inwards from a complex radius at which the outgoing wave has died away.
fn bent_slab_index(
    [core, cladding]: [f64; 2],
    width: f64,
    radius: f64,
    near: Complex64,
) -> Complex64 {
    let k = TAU / 1.55;
    root(near, |n| {
        // The state is the field and r times its slope.
        let integrate = |mut state: [Complex64; 2], from: Complex64, to: Complex64, index: f64| {
            let step = (to - from) / 4000.0;
            let rate = |r: Complex64, [field, slope]: [Complex64; 2]| {
                [
                    slope / r,
                    k * k * ((n * radius).powi(2) / r - index * index * r) * field,
                ]
            };
            for count in 0..4000 {
                let r = from + step * f64::from(count);
                let moved = |by: [Complex64; 2], share: f64| {
                    [0, 1].map(|it| state[it] + share * step * by[it])
                };
                let a = rate(r, state);
                let b = rate(r + step / 2.0, moved(a, 0.5));
                let c = rate(r + step / 2.0, moved(b, 0.5));
                let d = rate(r + step, moved(c, 1.0));
                state = moved(
                    [0, 1].map(|it| a[it] + 2.0 * b[it] + 2.0 * c[it] + d[it]),
                    1.0 / 6.0,
                );
            }
            state
        };
        let [inner, outer] = [radius - width / 2.0, radius + width / 2.0].map(Complex64::from);
        let start = [Complex64::ZERO, Complex64::ONE];
        let inside = integrate(
            integrate(start, inner * 0.4, inner, cladding),
            inner,
            outer,
            core,
        );
        let caustic = Complex64::from(radius * near.re / cladding);
        let far = integrate(
            start,
            caustic + Complex64::new(12.0, 12.0),
            caustic,
            cladding,
        );
        let outside = integrate(far, caustic, outer, cladding);
        inside[1] / inside[0] - outside[1] / outside[0]
    })
}

#[test]
fn a_bent_slab_has_the_index_and_radiation_of_its_radial_equation() {
    for (indices, width, radius) in [
        ([1.7, 1.444], 1.0, 8.0),
        ([1.7, 1.444], 1.0, -20.0),
        ([2.85, 1.444], 0.45, 1.0),
    ] {
        let drawing = Drawing(vec![(
            rectangle([-width / 2.0, width / 2.0], [-FAR, FAR]),
            1,
        )]);
        let mut guide = drawing.guide(&[indices[1], indices[0]].map(Medium::of_index), 1.55);
        guide.bend = Some(Bend {
            axis: 0,
            position: 0.0,
            radius_um: radius,
        });
        let mode = &modes(&guide, 1)[0];
        let near = Complex64::new(mode.n_eff.value, mode.k_eff.value);
        let exact = bent_slab_index(indices, width, f64::abs(radius), near);
        assert_covers(mode.n_eff, exact.re, 2e-4);
        assert_covers(mode.k_eff, exact.im, 0.03 * exact.im);
    }
}

#[test]
fn a_slab_below_its_cutoff_and_a_uniform_medium_guide_nothing() {
    // The TE cutoff of this asymmetric slab is at 0.116 µm.
    let thin = Stack::of(&real([1.444, 2.0, 1.0]), &[0.11], 1.55);
    let uniform = Stack::of(&real([1.444]), &[], 1.55);
    for (drawing, stack) in [(thin.drawing(), &thin), (Drawing(Vec::new()), &uniform)] {
        let found = search(&drawing.guide(&stack.media, 1.55), 2).unwrap();
        assert!(found.modes.is_empty());
        assert!((found.cladding_index - 1.444).abs() < 1e-9);
    }
}
