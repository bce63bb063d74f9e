//! Patches, lines and a cavity.

use std::sync::LazyLock;

use simgate_antenna::check::Check;
use simgate_antenna::geometry::Axis;
use simgate_antenna::mesh::Mesh;
use simgate_antenna::samples::{block, board, gap, patch, port, scene, tuned_patch};
use simgate_antenna::scene::{Boundary, LumpedPort, Material, Method, Scene};
use simgate_antenna::shape::{Polygon, Shape};
use simgate_antenna::signals::SignalCut;
use simgate_antenna::solution::Solution;
use simgate_antenna::units::LIGHT_SPEED;
use simgate_testkit::assert_near;
use simgate_verifier::{Status, Verdict};

use super::{Simulated, run_to_end};
use crate::engine::probes::{Probes, read_signals};
use crate::engine::{LOG_FILE, SolveOptions, model_xml};

fn coarse(mut scene: Scene) -> Scene {
    scene.mesh.divisor = 10.0;
    scene.mesh.thin_layer_cells = 2;
    scene
}

fn lossless_patch() -> Scene {
    coarse(patch(0.0, [28.0, 37.58], [-5.0, 0.0]))
}

/// The lossless patch, solved once for the tests that compare with it.
static LOSSLESS_PATCH: LazyLock<Solution> =
    LazyLock::new(|| Simulated::new(&lossless_patch()).passing().solution);

#[test]
fn the_tuned_patch_gives_the_published_limit() {
    let solved = Simulated::new(&tuned_patch()).passing();
    assert_near(solved.resonance().f_res_ghz, 2.473, 0.005 * 2.473);
    assert!(solved.resonance().s11_min_db < -25.0);
    let figures = &solved.solution.far_fields[0].figures;
    assert_near(figures.dmax_dbi, 5.671, 0.15);
    // The article's figure from CST.
    assert_near(figures.rad_efficiency_pct, 46.0, 2.0);
    assert!(figures.max_theta_deg.unwrap() < 5.0);
}

/// The thread count also changes how far the engine gets between two readings of its signals.
#[test]
fn another_thread_count_gives_the_same_numbers() {
    // Only a mesh of this cost gets a second thread.
    let mut scene = lossless_patch().without_symmetry();
    scene.boundaries = Some([Boundary::Pml8; 6]);
    let [mut first, second] = [1, 2].map(|threads| {
        Simulated::with(
            &scene,
            SolveOptions {
                threads,
                all_ports: false,
                method_revision: 1,
            },
        )
    });
    let log = second
        .folder
        .child(LOG_FILE)
        .unwrap()
        .read_text(1 << 20)
        .unwrap();
    assert!(log.contains("number of threads: 2"), "{log}");
    first.solution.engine_s = second.solution.engine_s;
    assert!(first.solution == second.solution);
}

#[test]
fn a_port_with_width_leaves_the_efficiency_as_published() {
    let mut scene = tuned_patch();
    scene.ports[0] = port(1, gap([-7.3, -0.5, 0.0], [-6.3, 0.5, 1.6]));
    let solved = Simulated::new(&scene).passing();
    let figures = &solved.solution.far_fields[0].figures;
    assert_near(figures.rad_efficiency_pct, 46.0, 2.0);

    scene.method = Method::Article;
    let checks = Mesh::of(&scene).unwrap().checks(&scene);
    let warning = checks
        .iter()
        .find(|finding| finding.is_of(Check::PortWidth))
        .unwrap();
    assert_eq!(warning.status, Status::Warn);
}

#[test]
fn an_early_stop_gives_both_modes_of_a_patch_as_a_full_run_does() {
    let mut scene = coarse(patch(0.002, [28.0, 31.0], [-4.0, 4.0]));
    scene.far_field.enabled = false;
    let solved = Simulated::new(&scene).passing();
    let response = solved.solution.response().unwrap();
    let matched = response
        .resonances
        .iter()
        .filter(|resonance| resonance.bw_10db.is_some());
    let found: Vec<f64> = matched.map(|resonance| resonance.f_res_ghz).collect();
    assert_eq!(found.len(), 2, "{found:?}");
    for (found, [length, width]) in found.into_iter().zip([[31.0, 28.0], [28.0, 31.0_f64]]) {
        // The transmission-line model, which is good to a few per cent.
        let eps_eff = 2.65 + 1.65 / (1.0 + 12.0 * 1.6 / width).sqrt();
        let shape = (width / 1.6 + 0.264) / (width / 1.6 + 0.8);
        let fringe = 0.412 * 1.6 * (eps_eff + 0.3) / (eps_eff - 0.258) * shape;
        let expected = LIGHT_SPEED / (2.0 * (length + 2.0 * fringe) * eps_eff.sqrt());
        assert_near(found, expected, 0.05 * expected);
    }

    // The reference is the same input run until it has decayed, with a plain Fourier transform.
    scene.fdtd.max_timesteps = 15 * solved.solution.timesteps as u32;
    let folder = solved.folder.child("whole").unwrap();
    let mesh = Mesh::of(&scene).unwrap();
    let scene = scene.with_loss_at(solved.solution.loss_ghz.unwrap());
    run_to_end(&folder, &model_xml(&scene, &mesh));
    let signals = read_signals(&folder, &Probes::of(&mesh.meshed(&scene))).unwrap();
    let level = signals.final_level_db(50);
    assert!(level < -70.0, "{level}");
    let whole = signals.spectra(SignalCut::without_tail(signals.sample_count()));
    let states = whole.states(&solved.solution.frequencies_ghz);
    for (predicted, state) in response.s[0].iter().zip(&states[0]) {
        assert_near(
            (predicted - state.outgoing() / state.incident()).norm(),
            0.0,
            0.003,
        );
    }
}

#[test]
fn a_cavity_with_a_q_of_5000_needs_only_a_few_periods() {
    let filling = Material::Dielectric {
        eps_r: 2.0,
        tan_d: 2e-4,
        tan_d_freq_ghz: 2.76,
    };
    let cavity = block("filling", filling, [0.0; 3], [60.0, 50.0, 8.0]);
    let mut scene = scene(
        [2.74, 2.77],
        vec![cavity],
        vec![port(1, gap([4.0, 4.0, 0.0], [4.0, 4.0, 8.0]))],
    );
    scene.boundaries = Some([Boundary::Pec; 6]);
    scene.mesh.divisor = 40.0;
    let solved = Simulated::new(&scene);
    solved.finding(Check::SignalDecay, Status::Pass);
    solved.finding(Check::Efficiency, Status::Skip);
    let Solution {
        frequencies_ghz,
        timesteps,
        ..
    } = &solved.solution;
    assert!(*timesteps < 10_000, "{timesteps}");

    // The TM₁₁₀ mode has its closed-form frequency, and a resistance peak as wide as tan δ.
    let resistance: Vec<f64> = solved.solution.responses[0]
        .zin_ohm
        .iter()
        .map(|impedance| impedance.re)
        .collect();
    let peak = resistance.iter().copied().fold(0.0, f64::max);
    let points = frequencies_ghz.iter().zip(resistance);
    let above: Vec<f64> = points
        .filter(|(_, ohm)| *ohm > peak / 2.0)
        .map(|(ghz, _)| *ghz)
        .collect();
    let expected = LIGHT_SPEED / 2.0 * f64::hypot(1.0 / 60.0, 1.0 / 50.0) / 2.0_f64.sqrt();
    assert_near(above[above.len() / 2], expected, 0.002 * expected);
    let frequency_step_ghz = 3e-5;
    assert_near(
        above.len() as f64 * frequency_step_ghz / expected,
        2e-4,
        2e-5,
    );
}

#[test]
fn an_asymmetric_two_port_is_reciprocal_and_passive() {
    let mut primitives = board(0.0, [40.0, 20.0]);
    primitives.push(block(
        "strip",
        Material::Metal,
        [-15.0, -1.5, 1.6],
        [15.0, 1.5, 1.6],
    ));
    let ports = vec![
        port(1, gap([-14.0, 0.0, 0.0], [-14.0, 0.0, 1.6])),
        port(
            2,
            LumpedPort {
                resistance: 75.0,
                ..gap([11.0, 0.0, 1.6], [11.0, 0.0, 0.0])
            },
        ),
    ];

    let mut scene = coarse(scene([0.1, 3.0], primitives, ports));
    scene.far_field.enabled = false;
    scene.air_margin_mm = Some(40.0);
    let solved = Simulated::with(
        &scene,
        SolveOptions {
            threads: 1,
            all_ports: true,
            method_revision: 1,
        },
    );
    assert_ne!(Verdict::of(&solved.solution.checks), Verdict::Fail);
    solved.finding(Check::Reciprocity, Status::Pass);
    let network = solved.solution.network(&scene).unwrap();
    let s11 = network.trace(0, 0);
    let s21 = network.trace(1, 0);
    let s12 = network.trace(0, 1);
    let s22 = network.trace(1, 1);
    for point in 0..s11.len() {
        assert_near((s21[point] - s12[point]).norm(), 0.0, 0.01);
        for power in [
            s11[point].norm_sqr() + s21[point].norm_sqr(),
            s22[point].norm_sqr() + s12[point].norm_sqr(),
        ] {
            assert!((0.95..1.005).contains(&power), "{power}");
        }
    }
    // At 100 MHz the line is a wire from 50 Ω to 75 Ω, and port 2 has the opposite polarity.
    assert_near(s11[0].re, 0.2, 0.02);
    assert_near(s21[0].re, -(0.96_f64.sqrt()), 0.02);
}

#[test]
fn polygons_agree_with_boxes_and_a_poor_conductor_radiates_less() {
    let mut polygons = lossless_patch();
    for primitive in &mut polygons.primitives {
        let bounds = primitive.shape.bounds();
        let [x0, y0, elevation] = bounds.min;
        let [x1, y1, _] = bounds.max;
        let points = vec![[x0, y0], [x0, y1], [x1, y1], [x1, y0]].into();
        primitive.shape = Shape::Polygon(Polygon {
            normal: Axis::Z,
            points,
            elevation,
            length: bounds.size()[Axis::Z],
        });
    }
    polygons.boundaries = Some([Boundary::Mur; 6]);
    let mut lossy = lossless_patch();
    for conductor in &mut lossy.primitives[1..] {
        conductor.material = Material::ConductingSheet {
            sigma: 1e6,
            thickness_um: 35.0,
        };
    }
    let boxes = &*LOSSLESS_PATCH;
    let [polygons, lossy] =
        [polygons, lossy].map(|scene| Simulated::new(&scene).passing().solution);
    let f_res_ghz = |solution: &Solution| solution.response().unwrap().resonance.f_res_ghz;
    assert_near(f_res_ghz(&polygons), f_res_ghz(boxes), 1e-3);
    let efficiency = |solution: &Solution| solution.far_fields[0].figures.rad_efficiency_pct;
    assert_near(efficiency(boxes), 100.0, 5.0);
    // The conductor's Q is h/δ = 157 and that of radiation about 55, by the cavity model.
    assert_near(efficiency(&lossy) / efficiency(boxes), 0.75, 0.12);
}
