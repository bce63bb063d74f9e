//! Power over all ports, S-parameters, and the mode that carries the light.

use serde_json::{Value, json};
use simgate_testkit::{assert_contains, assert_near};

use crate::replies::{check, file_of, number, reals, select, table};
use crate::server::Server;
use crate::synthetic::{Synthetic, guide};

const GUIDED: f64 = 2.4;

/// Two guides leave a block at y = ±1.
fn splitter() -> Synthetic {
    Synthetic::chip(&[
        guide([-9.0, -1.0], 0.0, 0.5),
        guide([-1.0, 1.0], 0.0, 3.0),
        guide([1.0, 9.0], 1.0, 0.5),
        guide([1.0, 9.0], -1.0, 0.5),
    ])
}

/// A ring between a through guide at y = 0 and a drop guide at y = 4.
fn add_drop() -> Synthetic {
    let disc = |radius| json!({ "type": "Cylinder", "center": [0, 2, 0], "radius": radius, "length": 0.22 });
    let ring = json!({
        "type": "ClipOperation", "operation": "difference", "geometry_a": disc(1.6), "geometry_b": disc(1.1),
    });
    Synthetic::chip(&[
        guide([-9.0, 9.0], 0.0, 0.5),
        guide([-9.0, 9.0], 4.0, 0.5),
        ring,
    ])
}

fn cavity() -> Synthetic {
    let mirror = |x: f64| guide([x, x + 0.3], 0.0, 2.0);
    Synthetic::chip(&[guide([-9.0, 9.0], 0.0, 0.5), mirror(-2.0), mirror(2.0)])
}

#[test]
fn power_is_added_over_ports_but_not_in_series_or_in_a_resonator() {
    let wave = |forward: f64, backward: f64| [(GUIDED, forward, backward)];
    let outputs = |power: f64| {
        splitter().modes("up", [4.0, 1.0], &wave(power, 0.0)).modes(
            "down",
            [4.0, -1.0],
            &wave(power, 0.0),
        )
    };
    let with_input =
        |file: Synthetic, reflected| file.modes("in", [-4.7, 0.0], &wave(1.0, reflected));
    let dropping = |power| {
        with_input(add_drop(), 0.0)
            .modes("through", [4.0, 0.0], &wave(0.3, 0.0))
            .modes("drop", [-4.0, 4.0], &wave(0.0, power))
    };
    let stack = |reflected: f64| {
        let file = Synthetic::new().flux("T", &[0.7]).flux("R", &[-reflected]);
        file.with("/data/1/monitor/center", json!([0, 0, -2]))
    };
    let mut server = Server::new();
    for (case, file, status) in [
        ("two outputs", outputs(0.655), "fail"),
        ("sound outputs", with_input(outputs(0.48), 0.02), "pass"),
        (
            "outputs and reflection",
            with_input(outputs(0.48), 0.2),
            "fail",
        ),
        (
            "flux in series",
            outputs(0.49).port_flux("T", [4.5, 1.0], 0.5),
            "pass",
        ),
        (
            "modes in series",
            outputs(0.49).modes("later", [5.0, 1.0], &wave(0.49, 0.0)),
            "pass",
        ),
        (
            "staggered flux",
            splitter()
                .port_flux("a", [4.0, 1.0], 0.6)
                .port_flux("b", [4.5, -1.0], 0.6),
            "fail",
        ),
        ("sound add-drop", dropping(0.65), "pass"),
        ("add-drop with gain", dropping(0.9), "fail"),
        (
            "flux in a ring",
            dropping(0.65).port_flux("ring", [0.0, 1.0], 14.0),
            "pass",
        ),
        (
            "mode in a ring",
            dropping(0.65).modes("ring", [0.0, 1.0], &wave(14.0, 0.0)),
            "pass",
        ),
        (
            "flux behind a ring",
            add_drop().port_flux("T", [4.0, 0.0], 1.3),
            "fail",
        ),
        (
            "waves in a cavity",
            cavity().modes("inside", [0.0, 0.0], &wave(40.0, 39.2)),
            "pass",
        ),
        ("sound stack", stack(0.3), "pass"),
        ("stack with gain", stack(0.5), "fail"),
        (
            "a field of a later release",
            outputs(0.655).with("/simulation/structures/0/new_field", json!(1)),
            "fail",
        ),
        (
            "`allow_gain` without gain",
            outputs(0.655).with("/simulation/medium/allow_gain", json!(true)),
            "fail",
        ),
    ] {
        let result = server.normalize_bytes(&file.bytes());
        let finding = check(&result, "power_balance");
        assert_eq!(finding["status"], status, "{case}: {finding:#}");
    }
    let result = server.normalize_bytes(&outputs(0.655).bytes());
    assert_contains(&check(&result, "power_balance")["detail"], "1.3100");
}

#[test]
fn the_headline_is_the_guided_mode_that_carries_the_light() {
    let unguided = (1.40, 0.0012, 0.0);
    let modes = [
        unguided,
        unguided,
        unguided,
        (GUIDED, 0.1, 0.0),
        (2.0, 0.7, 0.0),
        (1.7, 0.05, 0.0),
    ];
    let straight = || Synthetic::chip(&[guide([-9.0, 9.0], 0.0, 0.5)]);
    let mut server = Server::new();
    let result = server.normalize_bytes(&straight().modes("out", [4.0, 0.0], &modes).bytes());
    assert_eq!(check(&result, "mode_confinement")["status"], "pass");
    let quoted = result["provisional"].as_array().unwrap();
    assert_contains(&quoted[0]["name"], "direction +, wavelength 1.5 µm, mode 4");
    assert_near(&quoted[0]["value"], 0.7, 1e-12);
    let has_mode = |mode: &str| {
        quoted
            .iter()
            .any(|it| it["name"].as_str().unwrap().ends_with(mode))
    };
    assert!(has_mode("mode 3") && has_mode("mode 5") && !has_mode("mode 0"));
    assert!(file_of(&result, "monitor_0_plus_mode_4.s1p").is_file());

    let lost = straight().modes("out", [4.0, 0.0], &[(GUIDED, 0.001, 0.0), (1.40, 0.8, 0.0)]);
    let result = server.normalize_bytes(&lost.bytes());
    let finding = check(&result, "mode_confinement");
    assert_eq!(finding["status"], "warn");
    assert_contains(&finding["detail"], "below the cladding's 1.4440");
}

#[test]
fn s_parameters_are_over_the_wave_at_the_input_monitor() {
    let mut server = Server::new();
    let result = server.normalize_case("synthetic_L5.5_p1");
    assert_contains(&result["artifact_id"], "_synthetic-l5-5-p1_");
    assert_contains(&result["provisional"][0]["name"], "o2:");
    let rows = table(&result);
    for row in select(&rows, "o2", "s_parameter") {
        if row["direction"] == "+" {
            assert_near(number(row, "real"), 0.485_f64.sqrt(), 1e-9);
            assert_near(number(row, "imag"), 0.0, 1e-9);
        }
    }

    // The only monitor on a straight guide is its output.
    let straight = Synthetic::chip(&[guide([-9.0, 9.0], 0.0, 0.5)]);
    let lossy = straight.modes("out", [4.0, 0.0], &[(GUIDED, 0.81, 0.0)]);
    let rows = table(&server.normalize_bytes(&lossy.bytes()));
    assert_near(reals(&rows, "out", "s_parameter")[0], 0.9, 1e-12);
}

#[test]
fn no_transmission_is_given_where_the_input_power_is_another() {
    let through = || splitter().port_flux("T", [4.0, 1.0], 0.5);
    let window = json!({ "start": 1e-13, "width": 1e-14 });
    let mirrored = through()
        .with("/simulation/symmetry", json!([0, 1, 0]))
        .with("/simulation/sources/0/center", json!([-5, 1, 0]));
    let mut server = Server::new();
    for (file, expected) in [
        (through(), vec![0.5]),
        (
            through().with("/data/0/monitor/apodization", window),
            vec![],
        ),
        (mirrored, vec![]),
    ] {
        let result: Value = server.normalize_bytes(&file.bytes());
        assert_eq!(reals(&table(&result), "T", "transmission"), expected);
    }
}
