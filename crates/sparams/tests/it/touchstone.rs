//! Touchstone files against closed forms and against scikit-rf.

use std::path::{Path, PathBuf};
use std::process::Command;

use num_complex::Complex64;
use serde_json::Value;
use simgate_sparams::Network;

/// Prints each file as scikit-rf reads it, with S as [to][from][point][re, im].
const SCIKIT_RF: &str = "
import json, sys, numpy, skrf
pairs = lambda a: numpy.stack([a.real, a.imag], -1).tolist()
networks = [skrf.Network(path) for path in sys.argv[1:]]
print(json.dumps([
    {'f': n.f.tolist(), 's': pairs(n.s.transpose(1, 2, 0)), 'z0': pairs(n.z0.T)} for n in networks
]))";

fn read(name: &str, text: &str) -> anyhow::Result<Network> {
    Network::from_touchstone(name, text.as_bytes())
}

fn assert_close(found: &[Complex64], expected: &Value, what: &str) {
    let expected: Vec<[f64; 2]> = serde_json::from_value(expected.clone()).unwrap();
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, [re, im]) in found.iter().zip(expected) {
        assert!(
            (found - Complex64::new(re, im)).norm() < 1e-8,
            "{what}: {found}, {re}, {im}"
        );
    }
}

fn assert_scikit_rf_agrees(cases: &[(PathBuf, Network)]) {
    let output = simgate_testkit::output_of(
        Command::new(simgate_testkit::oracle("python").unwrap())
            .args(["-W", "ignore", "-c", SCIKIT_RF])
            .args(cases.iter().map(|(path, _)| path)),
    )
    .unwrap();
    // scikit-rf may print a notice about plotting first.
    let printed = String::from_utf8(output).unwrap();
    let theirs: Vec<Value> = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert_eq!(theirs.len(), cases.len());
    for ((path, ours), theirs) in cases.iter().zip(theirs) {
        let what = path.display().to_string();
        let frequencies: Vec<f64> = serde_json::from_value(theirs["f"].clone()).unwrap();
        assert_eq!(ours.frequencies_hz().len(), frequencies.len(), "{what}");
        assert!(
            ours.frequencies_hz()
                .iter()
                .zip(frequencies)
                .all(|(a, b)| (a - b).abs() < 1e-2)
        );
        assert_eq!(
            ours.ports(),
            theirs["z0"].as_array().unwrap().len(),
            "{what}"
        );
        for to in 0..ours.ports() {
            assert_close(&ours.reference_ohm(to), &theirs["z0"][to], &what);
            for from in 0..ours.ports() {
                assert_close(&ours.trace(to, from), &theirs["s"][to][from], &what);
            }
        }
    }
}

fn read_file(path: &Path) -> anyhow::Result<Network> {
    let name = path.file_name().unwrap().to_str().unwrap();
    Network::from_touchstone(name, &std::fs::read(path).unwrap())
}

#[test]
fn scikit_rf_and_we_read_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let mut cases = Vec::new();
    let references: [&[f64]; 5] = [
        &[50.0],
        &[75.0; 2],
        &[50.0, 25.0],
        &[50.0; 5],
        &[50.0, 60.0, 70.0],
    ];
    for (index, reference) in references.into_iter().enumerate() {
        let network = Network::from_fn(vec![1e9, 1.25e9], reference, |point, to, from| {
            Complex64::new(
                0.1 * to as f64 + 0.01 * point as f64,
                -0.07 * from as f64 - 0.02,
            )
        });
        let path = folder
            .path()
            .join(format!("ours{index}.s{}p", reference.len()));
        std::fs::write(&path, network.to_touchstone().unwrap()).unwrap();
        cases.push((path.clone(), read_file(&path).unwrap()));
        cases.push((path, network));
    }
    for (name, text) in [
        ("db.s2p", "# MHz S DB R 75\n100 -3 10 -20 20 -30 30 -6 40\n"),
        ("z.s1p", "# kHz Z MA R 50\n1 1.5 30\n2 0.5 -60\n"),
        (
            "lower.ts",
            "[Version] 2.0\n# Hz S RI R 50\n[Number of Ports] 3\n[Number of Frequencies] 1\n\
             [Matrix Format] Lower\n[Network Data]\n5 .1 0\n.2 0 .3 0\n.4 0 .5 0 .6 0\n[End]\n",
        ),
        (
            "y.ts",
            "[Version] 2.0\n# Hz Y RI R 50\n[Number of Ports] 2\n[Two-Port Data Order] 12_21\n\
             [Number of Frequencies] 1\n[Reference] 50 20\n[Network Data]\n\
             5 .02 .01 -.01 0 -.005 0 .03 0\n[End]\n",
        ),
    ] {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        cases.push((path, read(name, text).unwrap()));
    }
    let corpus = simgate_testkit::corpus().map(|it| it.join("touchstone").read_dir().unwrap());
    for path in corpus
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
    {
        match read_file(&path) {
            Ok(network) => cases.push((path, network)),
            Err(error) => {
                assert!(
                    path.ends_with("comments.s3p"),
                    "{}: {error:#}",
                    path.display()
                );
                assert!(error.to_string().contains("no data"));
            }
        }
    }
    assert_scikit_rf_agrees(&cases);
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let clean = "! VNA\n# MHz S RI R 50\n100 0.5 -0.25\n200 0.125 0\n";
    let expected = Network::from_fn(vec![1e8, 2e8], &[50.0], |point, _, _| {
        [Complex64::new(0.5, -0.25), Complex64::new(0.125, 0.0)][point]
    });
    for text in [
        clean.to_owned(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " ! note\n\n").replace(' ', "\t"),
        format!("\u{feff}{}", clean.to_uppercase().trim_end()),
        clean.replace("# MHz S RI R 50", "#r 50 ri mhz") + "\u{1a}",
    ] {
        assert_eq!(read("A.S1P", &text).unwrap(), expected, "{text:?}");
    }
    for bytes in simgate_testkit::as_editors_save(clean) {
        assert_eq!(Network::from_touchstone("a.s1p", &bytes).unwrap(), expected);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    for (name, text, cause) in [
        ("a.s1p", "", "no data"),
        ("a.txt", "# GHz S RI\n1 0 0", "number of ports is unknown"),
        ("a.s1p", "1 0.5 0", "units and format"),
        (
            "a.s1p",
            "Antenna 3\n# GHz S RI\n1 0 0",
            "line 1: expected a finite number",
        ),
        (
            "a.s1p",
            "# GHz S RI\n1,5 0,2 0",
            "line 2: Touchstone numbers have a decimal point",
        ),
        ("a.s1p", "# GHz S RI\n1 nan 0", "finite number"),
        ("a.s1p", "# GHz S DB\n1 1e9 0", "too large"),
        ("a.s1p", "# GHz S RI\n2 0 0\n1 0 0", "must rise"),
        ("a.s1p", "# GHz S RI\n1 0 0\n2 0", "cut short"),
        (
            "a.s1p",
            "# GHz S RI\n1 0 0 0 0 0 0 0 0",
            "right number of ports",
        ),
        (
            "a.s2p",
            "# GHz S RI\n1 0 0\n2 0 0\n3 0 0",
            "right number of ports",
        ),
        ("a.s2p", "# GHz H RI\n", "hybrid"),
        ("a.s1p", "# THz S RI\n", "`thz`"),
        ("a.s99999p", "# GHz S RI\n1 0 0", "1 to 256 ports"),
        (
            "a.s1p",
            "[Version] 2.0\n# GHz S RI\n[Number of Frequencies] 2\n1 0 0",
            "declares 2",
        ),
        ("a.s1p", "#\0 \0G\0", "not plain text"),
    ] {
        let message = format!("{:#}", read(name, text).unwrap_err());
        assert!(message.contains(cause), "{text:?}: {message}");
    }
}
