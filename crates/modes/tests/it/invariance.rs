//! One guide, written in several ways, has the same modes within their error bars.

use simgate_modes::{Bend, Medium, Mirror, Mode, Wall};

use crate::drawing::{Drawing, FAR, Shape, modes, rectangle};

fn silicon_in_oxide() -> [Medium; 2] {
    [1.444, 3.48].map(Medium::of_index)
}

fn strip(angle_rad: f64) -> Drawing {
    let (sine, cosine) = angle_rad.sin_cos();
    let corners = [[-0.25, -0.11], [0.25, -0.11], [0.25, 0.11], [-0.25, 0.11]];
    let turned = corners.map(|[x, y]| [x * cosine - y * sine, x * sine + y * cosine]);
    Drawing(vec![(Shape::Polygon(turned.to_vec()), 1)])
}

#[track_caller]
fn assert_agree(left: &Mode, right: &Mode) {
    let figures = |it: &Mode| [it.n_eff, it.group_index, it.effective_area];
    for (left, right) in figures(left).into_iter().zip(figures(right)) {
        let allowed = left.uncertainty() + right.uncertainty();
        assert!(
            (left.value - right.value).abs() <= allowed,
            "{left:?} {right:?}"
        );
    }
}

#[test]
fn a_turned_strip_keeps_its_modes() {
    let upright = modes(&strip(0.0).guide(&silicon_in_oxide(), 1.55), 4);
    assert_eq!(upright.len(), 3);
    for angle_rad in [0.02, 0.5, std::f64::consts::FRAC_PI_4] {
        let turned = modes(&strip(angle_rad).guide(&silicon_in_oxide(), 1.55), 2);
        assert_agree(&upright[0], &turned[0]);
        assert_agree(&upright[1], &turned[1]);
    }
}

#[test]
fn a_symmetry_admits_only_its_own_modes() {
    let drawing = strip(0.0);
    let mut guide = drawing.guide(&silicon_in_oxide(), 1.55);
    let all = modes(&guide, 2);
    guide.mirrors = [Wall::Magnetic, Wall::Electric].map(|wall| {
        Some(Mirror {
            position: 0.0,
            wall,
        })
    });
    let admitted = modes(&guide, 1);
    assert_agree(&all[1], &admitted[0]);
    assert!(all[0].te_fraction.value > 0.95 && admitted[0].te_fraction.value < 0.1);
}

#[test]
fn a_gentle_bend_and_a_distant_substrate_change_nothing() {
    let mut drawing = strip(0.0);
    let mut guide = drawing.guide(&silicon_in_oxide(), 1.55);
    let straight = modes(&guide, 2);
    guide.bend = Some(Bend {
        axis: 0,
        position: 0.0,
        radius_um: 200.0,
    });
    let bent = modes(&guide, 2);
    drawing.0.push((rectangle([-FAR, FAR], [-FAR, -2.11]), 1));
    let on_wafer = modes(&drawing.guide(&silicon_in_oxide(), 1.55), 2);
    for index in 0..2 {
        assert_agree(&straight[index], &bent[index]);
        assert_agree(&straight[index], &on_wafer[index]);
    }
    assert!(!on_wafer[0].is_leaky && on_wafer[1].is_leaky && on_wafer[1].k_eff.value > 0.0);
}

#[test]
fn the_field_carries_one_watt_and_its_normal_displacement_is_continuous() {
    let mode = &modes(&strip(0.0).guide(&silicon_in_oxide(), 1.55), 1)[0];
    let steps = || (-150..150).map(|it| 0.01 * (f64::from(it) + 0.5));
    let flux = |point| {
        let value = mode.field.at(point);
        let ([ex, ey, _], [hx, hy, _]) = (value.electric, value.magnetic);
        (ex * hy.conj() - ey * hx.conj()).re / 2.0
    };
    let power: f64 = steps()
        .flat_map(|x| steps().map(move |y| 1e-4 * flux([x, y])))
        .sum();
    assert!((power - 1.0).abs() < 5e-3, "{power}");
    let [inside, outside] = [-0.2499, -0.2501].map(|x| mode.field.at([x, 0.0]).electric[0].re);
    let ratio = outside / inside * (1.444_f64 / 3.48).powi(2);
    assert!((ratio - 1.0).abs() < 0.03, "{ratio}");
}

#[test]
fn the_tm_mode_of_a_shallow_rib_leaks_least_at_its_magic_width() {
    // The TE waves from the two walls cancel where the rib is one of their lateral periods wide.
    let leakage = |width: f64| {
        let slab = rectangle([-FAR, FAR], [0.0, 0.19]);
        let drawing = Drawing(vec![
            (slab, 1),
            (rectangle([-width / 2.0, width / 2.0], [0.0, 0.22]), 1),
        ]);
        let modes = modes(&drawing.guide(&silicon_in_oxide(), 1.55), 4);
        let tm = modes
            .into_iter()
            .find(|it| it.te_fraction.value < 0.5)
            .unwrap();
        assert!(tm.is_leaky);
        tm
    };
    // The 220 nm slab's TE index is 2.852.
    let period = 1.55 / (2.852_f64.powi(2) - leakage(1.5).n_eff.value.powi(2)).sqrt();
    let [magic, worst] = [2.0, 1.5].map(|periods| leakage(periods * period).k_eff.value);
    assert!(magic < worst / 20.0, "{magic} {worst}");
}

#[test]
fn a_hexagon_has_two_equal_modes_however_it_is_turned() {
    let turned = |angle_rad: f64| {
        let angles = (0..6).map(|it| angle_rad + f64::from(it) * std::f64::consts::FRAC_PI_3);
        let corners = angles.map(|it| [0.27 * it.cos(), 0.27 * it.sin()]);
        modes(
            &Drawing(vec![(Shape::Polygon(corners.collect()), 1)]).guide(&silicon_in_oxide(), 1.55),
            2,
        )
    };
    let (upright, leaning) = (turned(0.0), turned(0.3));
    for mode in [&upright[1], &leaning[0], &leaning[1]] {
        assert_agree(&upright[0], mode);
        assert!(mode.n_eff.uncertainty() < 1e-3);
    }
}

#[test]
fn the_index_changes_smoothly_with_the_width() {
    // A staircase would make the steps uneven. They differ by 1 % through the curvature alone.
    let index = |step: u32| {
        let half = 0.25 + 0.0007 * f64::from(step);
        let corners = vec![
            [-half - 0.03, 0.0],
            [half + 0.03, 0.0],
            [half, 0.22],
            [-half, 0.22],
        ];
        modes(
            &Drawing(vec![(Shape::Polygon(corners), 1)]).guide(&silicon_in_oxide(), 1.55),
            1,
        )[0]
        .n_eff
        .value
    };
    let steps: Vec<f64> = Vec::from_iter((0..6).map(index))
        .array_windows()
        .map(|[a, b]| b - a)
        .collect();
    assert!(
        steps
            .array_windows()
            .all(|[a, b]| (b / a - 1.0).abs() < 0.03),
        "{steps:?}"
    );
}
