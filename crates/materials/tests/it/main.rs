//! The library against published values, the fits against their data, and tables as people save them.

use simgate_materials::{Constants, Entry, Fit, LIBRARY};

#[test]
fn the_library_gives_the_published_indices() {
    // These are rows of the cited tables, and the textbook values of the cited formulas.
    for (name, wavelength_um, n, k, tolerance) in [
        ("silicon", 1.55, 3.4757, 0.0, 1e-9),
        ("Fused Silica", 1.55, 1.444, 0.0, 1e-4),
        ("SiO2", 0.5876, 1.4585, 0.0, 1e-4),
        ("SIN", 1.55, 1.996, 0.0, 1e-3),
        ("LiNbO3", 1.55, 2.211, 0.0, 1e-3),
        ("InP", 1.55, 3.17, 0.0, 1e-2),
        ("GaAs", 1.55, 3.37, 0.0, 1e-2),
        ("Ge", 10.6, 4.003, 0.0, 2e-3),
        ("sapphire", 0.5893, 1.768, 0.0, 1e-3),
        ("rutile", 0.5893, 2.613, 0.0, 1e-3),
        ("gold", 1.937, 0.92, 13.78, 1e-9),
        ("water", 0.2, 1.396, 1.1e-7, 1e-9),
    ] {
        let material = Entry::named(name)
            .unwrap()
            .over([wavelength_um; 2])
            .unwrap();
        let index = material.ordinary.index(wavelength_um);
        assert!(
            (index.re - n).abs().max((index.im - k).abs()) <= tolerance,
            "{name}: {index}"
        );
    }
    let refusal = Entry::named("InP")
        .unwrap()
        .over([0.9, 0.9])
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("0.95 to 10 µm or 0.2066 to 0.8266 µm"),
        "{refusal}"
    );
}

#[test]
fn every_fit_is_passive_and_close_and_states_its_true_error() {
    for entry in LIBRARY {
        for band in [
            [1.5, 1.6],
            [1.2, 1.7],
            [0.6, 0.66],
            [0.4, 0.8],
            [0.76, 0.8],
            [3.0, 4.5],
        ] {
            let Ok(material) = entry.over(band) else {
                continue;
            };
            let fit = Fit::of(&material.ordinary, band);
            let everywhere = (0..2000).map(|it| 0.01 * 1.007_f64.powi(it));
            assert!(
                everywhere
                    .map(|it| fit.index(it).powi(2).im)
                    .all(|loss| loss >= 0.0)
            );
            assert!(fit.at_infinity >= 1.0);
            for step in 0..=37 {
                let wavelength_um = band[0] + (band[1] - band[0]) * f64::from(step) / 37.0;
                let index = material.ordinary.index(wavelength_um);
                let error = fit.index(wavelength_um) - index;
                assert!(
                    error.re.abs() <= 1.1 * fit.index_error + 1e-9,
                    "{} {band:?}",
                    entry.name
                );
                assert!(
                    error.im.abs() <= 1.1 * fit.extinction_error + 1e-9,
                    "{} {band:?}",
                    entry.name
                );
                // No few oscillators follow a semiconductor's band edges over a whole octave.
                let allowed = match material.ordinary {
                    Constants::Sellmeier { .. } => 5e-5,
                    Constants::Table(_) if band[1] < 1.5 * band[0] => 0.005 * index.norm(),
                    Constants::Table(_) => 0.08 * index.norm(),
                };
                assert!(error.norm() <= allowed, "{} {band:?}: {error}", entry.name);
            }
        }
    }
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = Constants::from_table("wl,n,k\n1.5,2.1,0.01\n1.6,2,0.02\n", 1.55).unwrap();
    for text in [
        "My film, 2026\r\n\r\nWavelength (nm);n;k\r\n1500;2,1;0,01\r\n\r\n1600;2;0,02\r\n;;\r\n",
        "1600\t2\t2E-2\r1500\t2.1\t1e-2",
        "# lambda [µm]  K  N\n 1.5  0.01  2.1\n 1.6  0.02  2.0\n",
        "\"Wavelength, µm\",\"n\",\"k\"\n\"1,5\",\"2,1\",\"0,01\"\n\"1,6\",\"2\",\"0,02\"",
        "wl,n\n1.5,2.1\n1.6,2\n\nwl,k\n1.5,0.01\n1.6,0.02\n",
        "1,5 2,1 0,01\n1,6 2 0,02",
        "Energy (eV),n,k\n0.826561323,2.1,0.01\n0.77490124,2,0.02",
    ] {
        let read = Constants::from_table(text, 1.55).unwrap();
        assert!(
            (read.index(1.53) - clean.index(1.53)).norm() < 1e-7,
            "{text}"
        );
    }
    for (text, cause) in [
        ("wl,n,k\n1.5,2,-0.1\n1.6,2,-0.1", "change its sign"),
        ("wl,n,k\n1,5,2,1,0,1\n1,6,2,1,0,1", "semicolons"),
        ("wl,n\n1.5,2\n1.55,x\n1.6,2", "line 3"),
        ("wl,n\n1.5,2\n1.5,2.1\n1.6,2", "two different values"),
        ("wl,eps1,eps2\n1.5,4,0\n1.6,4,0", "headings such as"),
        ("400,2\n800,2", "does not reach"),
        ("", "two or more rows"),
    ] {
        let refusal = format!("{:#}", Constants::from_table(text, 1.55).unwrap_err());
        assert!(refusal.contains(cause), "{refusal}");
    }
}
