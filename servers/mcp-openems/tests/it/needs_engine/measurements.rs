//! A measurement as analysers and spreadsheets save it.

use serde_json::{Value, json};
use simgate_testkit::{as_editors_save, assert_contains, assert_near};

use crate::workspace::Workspace;

/// The reflection of a series resonator that has 40 Ω and a Q of 30 at 2450 MHz.
fn reflection(mhz: f64) -> (f64, f64) {
    let reactance = 40.0 * 30.0 * (mhz / 2450.0 - 2450.0 / mhz);
    let denominator = 90.0_f64.powi(2) + reactance.powi(2);
    (
        (reactance.powi(2) - 900.0) / denominator,
        100.0 * reactance / denominator,
    )
}

fn table(heading: &str, row: impl Fn(f64, f64, f64) -> String) -> String {
    let rows = (2000..3000).step_by(5).map(f64::from).map(|mhz| {
        let (real, imaginary) = reflection(mhz);
        row(mhz, real, imaginary) + "\n"
    });
    format!("{heading}\n{}", String::from_iter(rows))
}

fn compare(workspace: &mut Workspace, name: &str, content: &[u8]) -> Result<Value, String> {
    std::fs::write(workspace.path(name), content).unwrap();
    let arguments = json!({ "file_name": name });
    workspace
        .client
        .try_call("oems_compare_measurement", arguments)
        .unwrap()
}

#[test]
fn every_kind_of_table_gives_the_resonators_dip() {
    let (mut workspace, _) = Workspace::with_solved_rough_patch();
    let db = |real: f64, imaginary: f64| 20.0 * real.hypot(imaginary).log10();
    let keysight = "!CSV A.01.01\n!Date: today\n\nBEGIN CH1_DATA\nFreq(Hz),S11(DB),S11(DEG)";
    let tables = [
        table(keysight, |mhz, re, im| {
            format!("{},{},12", mhz * 1e6, db(re, im))
        }) + "END\n",
        table(
            "# Version 1.00\nfreq[Hz];re:Trc1_S11;im:Trc1_S11;",
            |mhz, re, im| format!("{:e};{re};{im};", mhz * 1e6),
        ),
        table("Antena 2\nFrecuencia (GHz);S11 (dB)", |mhz, re, im| {
            format!("{};{}", mhz / 1e3, db(re, im)).replace('.', ",")
        }),
        table("\"FREQUENCY\"\t\"Return Loss\"", |mhz, re, im| {
            format!("{mhz}\t{}", -db(re, im))
        }),
        table("Freq [MHz] VSWR", |mhz, re, im| {
            format!("{mhz}  {}", (1.0 + re.hypot(im)) / (1.0 - re.hypot(im)))
        }),
        table("f/MHz,S21 (dB),S11 (dB)\n", |mhz, re, im| {
            format!("{mhz},-40,{}", db(re, im))
        }),
    ];
    let files = tables.iter().map(|text| text.clone().into_bytes());
    for content in files.chain(as_editors_save(&tables[2])) {
        let reply = compare(&mut workspace, "measured.CSV", &content).unwrap();
        assert_near(&reply["measured"]["f_res_ghz"], 2.45, 1e-3);
        // |40 − 50| / |40 + 50| is −19.08 dB.
        assert_near(&reply["measured"]["s11_min_db"], -19.08, 0.05);
    }
    for (text, cause) in [
        (table("", |mhz, re, _| format!("{mhz},{re}")), "no headings"),
        (
            table("MHz,value", |mhz, re, _| format!("{mhz},{re}")),
            "in which form",
        ),
        (
            table("MHz,dB", |mhz, re, im| {
                format!("{mhz},{}", db(re, im)).replace('.', ",")
            }),
            "semicolons",
        ),
    ] {
        assert_contains(
            compare(&mut workspace, "bad.csv", text.as_bytes()).unwrap_err(),
            cause,
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_touchstone_file_takes_memory_near_its_size() {
    use std::fmt::Write;

    let (mut workspace, _) = Workspace::with_solved_rough_patch();
    let mut text = "# MHz S RI R 50\n".to_owned();
    for step in 0..400_000 {
        let mhz = 2000.0 + f64::from(step) / 400.0;
        let (real, imaginary) = reflection(mhz);
        writeln!(text, "{mhz:.6} {real:.9} {imaginary:.9}").unwrap();
    }
    let peak_kib = |workspace: &Workspace| {
        simgate_testkit::memory_kib(workspace.client.pid(), "VmHWM").unwrap()
    };
    let small = table("# MHz S RI R 50", |mhz, re, im| format!("{mhz} {re} {im}"));
    compare(&mut workspace, "small.s1p", small.as_bytes()).unwrap();
    let before = peak_kib(&workspace);
    let reply = compare(&mut workspace, "large.s1p", text.as_bytes()).unwrap();
    assert_near(&reply["measured"]["f_res_ghz"], 2.45, 1e-3);
    let grown_bytes = (peak_kib(&workspace) - before) * 1024;
    assert!(
        grown_bytes < 3 * text.len() as u64,
        "{grown_bytes} for {}",
        text.len()
    );
}
