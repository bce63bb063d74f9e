//! Materials by name and from a user's table.

use serde_json::json;
use simgate_testkit::{assert_contains, assert_near};

use crate::replies::real;
use crate::server::Server;

#[test]
fn a_material_comes_with_its_source_range_and_fit() {
    let mut server = Server::new();
    let silicon = server.call(
        "get_material",
        json!({ "name": "silicon", "wavelength_um": 1.55, "band_um": [1.3, 1.6] }),
    );
    // Li's table has 3.4799, 3.4757 and 3.4719 at 1.5, 1.55 and 1.6 µm.
    assert_eq!(
        [&silicon["n"], &silicon["k"], &silicon["range_um"]],
        [&json!(3.4757), &json!(0.0), &json!([1.2, 14.0])]
    );
    assert_near(
        real(&silicon["n_group"]),
        3.4757 + 1.55 * (3.4799 - 3.4719) / 0.1,
        3e-3,
    );
    assert_contains(silicon["source"].as_str().unwrap(), "refractiveindex.info");
    assert!(real(&silicon["fit_error"]["n"]) < 2e-4 && silicon["verdict"] == "pass");
    let poor = server.call(
        "get_material",
        json!({ "name": "GaAs", "wavelength_um": 0.6, "band_um": [0.3, 1.6] }),
    );
    assert_eq!(poor["verdict"], "pass_with_warnings");
    for (arguments, cause) in [
        (
            json!({ "name": "SiO2", "wavelength_um": 1550 }),
            "0.21 to 6.7 µm",
        ),
        (
            json!({ "name": "Si", "wavelength_um": 1.55, "band_um": [1, 2] }),
            "outside the range",
        ),
        (
            json!({ "name": "Si", "wavelength_um": 1.55, "band_um": [1.2, 1.4] }),
            "`band_um`",
        ),
        (
            json!({ "name": "../film.csv", "wavelength_um": 1.55 }),
            "..",
        ),
    ] {
        assert_contains(server.refusal("get_material", arguments), cause);
    }
}

#[test]
fn a_users_table_is_fitted_and_can_be_a_core() {
    let mut server = Server::new();
    // This is Cauchy's formula 2 + 0.05/λ², as a Spanish spreadsheet saves it.
    let rows = (12..=18)
        .map(|it| format!("{it}00;{:.6}\r\n", 2.0 + 5.0 / f64::from(it * it)).replace('.', ","));
    server.write_file(
        "Film.CSV",
        format!(
            "\u{feff}Mi película\r\nWavelength (nm);n\r\n{}",
            rows.collect::<String>()
        )
        .as_bytes(),
    );
    let film = server.call(
        "get_material",
        json!({ "name": "Film.CSV", "wavelength_um": 1.55 }),
    );
    assert_near(real(&film["n"]), 2.0 + 0.05 / 1.55_f64.powi(2), 2e-5);
    let mut index = |core| {
        let guide = json!({ "kind": "slab", "thickness_um": 0.3, "core": core, "cladding": "air" });
        real(
            &server.call(
                "solve_modes",
                json!({ "guide": guide, "wavelength_um": 1.55 }),
            )["modes"][0]["n_eff"],
        )
    };
    assert_near(index(json!("Film.CSV")), index(film["n"].clone()), 1e-4);
    assert_contains(
        server.refusal(
            "get_material",
            json!({ "name": "Film.CSV", "wavelength_um": 2 }),
        ),
        "1.2 to 1.8 µm",
    );
}
