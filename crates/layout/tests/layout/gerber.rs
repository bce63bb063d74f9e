use std::f64::consts::PI;

use simgate_layout::Unit;
use simgate_layout::layer::{self, Options};
use simgate_layout::plane::Rectangle;
use simgate_testkit::assert_contains;

use crate::{as_users_save, assert_area, covers, read, refusal};

pub(crate) const FEATURES: &str = include_str!("files/features.gbr");
pub(crate) const OLDER: &str = include_str!("files/older.gbr");

/// A file in millimetres, whose coordinates count micrometres.
pub(crate) fn file(body: &str) -> String {
    format!("%FSLAX33Y33*%\n%MOMM*%\n{body}\nM02*\n")
}

#[test]
fn each_feature_covers_its_closed_form_area() {
    for (body, area) in [
        ("%ADD10C,4X2*%D10*X0Y0D03*", 3.0 * PI),
        ("%ADD10R,4X3X1X2*%D10*X0Y0D03*", 10.0),
        ("%ADD10O,5X2*%D10*X0Y0D03*", 6.0 + PI),
        ("%ADD10P,2X4X45*%D10*X0Y0D03*", 2.0),
        ("%ADD10C,2*%D10*X0Y0D02*X3000Y4000D01*", 10.0 + PI),
        ("%ADD10R,2X1*%D10*X0Y0D02*X3000Y4000D01*", 2.0 + 8.0 + 3.0),
        (
            "%ADD10C,2*%D10*G75*X5000Y0D02*G03X5000Y0I-5000D01*",
            20.0 * PI,
        ),
        (
            "%ADD10C,4*%D10*G75*X1000Y0D02*G02X1000Y0I-1000D01*",
            9.0 * PI,
        ),
        (
            "%ADD10C,2*%D10*G75*X5000Y0D02*G02X0Y5000I-5000D01*",
            16.0 * PI,
        ),
        (
            "%ADD10C,2*%D10*G74*X5000Y0D02*G03X0Y5000I5000D01*",
            6.0 * PI,
        ),
        ("G36*X0Y0D02*X4000D01*Y3000*X0Y0*G37*", 6.0),
        (
            "G91*G36*X1000Y1000D02*X4000D01*Y3000D01*X-4000Y-3000D01*G37*",
            6.0,
        ),
        (
            "%AMA*$3=$1x2-(1+$2)/2*21,1,$3,-$2+5,0,0,30*%%ADD10A,4X3*%D10*X0Y0D03*",
            12.0,
        ),
        ("%AMA*7,0,0,8,4,0,0*%%ADD10A*%D10*X0Y0D03*", 12.0 * PI),
        // A hole in an aperture shows what lies under it, and a clear object does not.
        ("%ADD10R,4X4*%%ADD11C,3X2*%D10*X0Y0D03*D11*D03*", 16.0),
        (
            "%ADD10R,4X4*%%ADD11R,2X2*%D10*X0Y0D03*%LPC*%D11*D03*%LPD*%%LS0.5*%D03*",
            13.0,
        ),
        ("%ADD10R,1X1*%%SRX3Y2I2J0.5*%D10*X0Y0D03*%SR*%", 4.5),
        (
            "%ADD10R,4X4*%%ADD11R,2X2*%%ABD12*%D10*X0Y0D03*%LPC*%D11*D03*%AB*%%LPD*%\
             %ADD13R,6X6*%D13*X0Y0D03*D12*X10000D03*%LPC*%X0D03*",
            12.0 + 24.0,
        ),
    ] {
        assert_area(&read(&file(body)), area, body);
    }
}

#[test]
fn an_aperture_is_mirrored_before_it_is_turned_and_a_primitive_turns_about_the_origin() {
    for (setting, degrees, centre) in [
        ("", 0, [13.0, 1.0]),
        ("", 90, [9.0, 3.0]),
        ("%LMX*%", 0, [7.0, 1.0]),
        ("%LMY*%%LR90*%%LS2*%", 0, [12.0, 6.0]),
    ] {
        let body = format!("%AMA*1,1,1,3,1,{degrees}*%%ADD10A*%{setting}D10*X10000Y0D03*");
        assert_eq!(
            read(&file(&body)).region.bounds().unwrap().centre(),
            centre,
            "{body}"
        );
    }
}

#[test]
fn copper_stays_joined_or_apart() {
    let pads = |gap: u32| file(&format!("%ADD10R,2X2*%D10*X0Y0D03*X{}Y500D03*", 2000 + gap));
    for (gap_um, pieces, is_doubted) in [(0, 1, false), (1, 2, true), (20, 2, false)] {
        let (layer, notes) = layer::read(pads(gap_um).as_bytes(), Options::default()).unwrap();
        assert_eq!(
            (layer.region.pieces.len(), !notes.warnings.is_empty()),
            (pieces, is_doubted)
        );
    }
}

#[test]
fn a_window_says_what_it_parts() {
    let hairpin = file("%ADD10C,1*%D10*X0Y0D02*X10000D01*Y3000D01*X0D01*");
    let options = Options {
        window: Some(Rectangle::between([1.0, -1.0], [5.0, 4.0])),
        ..Options::default()
    };
    let (layer, notes) = layer::read(hairpin.as_bytes(), options).unwrap();
    assert_area(&layer, 8.0, "the two arms");
    assert_contains(&notes.warnings[0], "only outside the window");
}

#[test]
fn pads_have_their_names_and_places() {
    let layer = read(FEATURES);
    let [pad] = &layer.pads[..] else {
        panic!("{:?}", layer.pads)
    };
    assert_eq!(
        (&*pad.name, pad.bounds),
        ("J1.1", Rectangle::between([1.0, 1.5], [3.0, 2.5]))
    );
    assert!(covers(&layer, [11.0, 19.0]) && !covers(&layer, [9.0, 19.0]));
}

#[test]
fn a_file_is_the_same_however_it_is_saved() {
    for text in [FEATURES, OLDER] {
        for bytes in as_users_save(text)
            .into_iter()
            .chain([text.replace('\n', "").into_bytes()])
        {
            assert_eq!(
                layer::read(&bytes, Options::default()).unwrap().0.region,
                read(text).region
            );
        }
    }
}

#[test]
fn a_missing_unit_is_asked_for() {
    let text = "%FSLAX24Y24*%%ADD10R,1X1*%D10*X0Y0D03*M02*";
    assert_contains(refusal(text), "pass `unit`");
    let options = Options {
        unit: Some(Unit::INCH),
        ..Options::default()
    };
    assert_area(
        &layer::read(text.as_bytes(), options).unwrap().0,
        25.4 * 25.4,
        text,
    );
}

#[test]
fn damaged_and_endless_files_are_refused() {
    let doubling = (11..60).map(|code| format!("%ABD{code}*%D{}*X0Y0D03*X1D03*%AB*%", code - 1));
    let grid = (0..3000).map(|line| format!("X{line}0Y0D02*Y30000D01*X0Y{line}0D02*X30000D01*"));
    for (body, cause) in [
        (
            "%ADD10C,1*%%SRX999999Y999999I1J1*%D10*X0Y0D03*%SR*%".to_owned(),
            "corners",
        ),
        (
            "%SRX99999999999999999999Y9I1J1*%%SR*%".to_owned(),
            "corners",
        ),
        (
            format!("%ADD10C,1*%{}", String::from_iter(doubling)),
            "corners",
        ),
        (
            format!("%ADD10C,0.002*%D10*{}", String::from_iter(grid)),
            "cross",
        ),
        (
            format!("%AMA*1,1,{}1,0,0*%%ADD10A*%", "(".repeat(100_000)),
            "nested",
        ),
        (
            "%ADD10R,1X1*%%SRX300Y300I2J2*%D10*X0Y0D03*%LPC*%X500D03*%SR*%".to_owned(),
            "polarity",
        ),
        ("%ABD10*%D10*X0Y0D03*%AB*%".to_owned(), "not defined"),
        ("%ADD10C,1e30*%D10*X0Y0D03*".to_owned(), "1 km"),
        ("G36*X0Y0D02*X1000D01*Y1000D01*".to_owned(), "never closed"),
        (
            "%ADD10C,1*%D10*G75*X0Y0D02*G02X9000Y0I1000D01*".to_owned(),
            "one circle",
        ),
        ("%ADD10C,1*%\nD10*\nX1?0Y0D03*".to_owned(), "line 5"),
        ("%MIA1B0*%".to_owned(), "withdrawn"),
        ("%IPNEG*%%ADD10C,1*%D10*X0Y0D03*".to_owned(), "negative"),
    ] {
        assert_contains(refusal(&file(&body)), cause);
    }
    assert_contains(refusal(&FEATURES[..FEATURES.len() / 2]), "cut short");
}
