//! A structure file gives the crystal that ASE reads in it, or a refusal that names the cause.

use serde_json::{Value, json};
use simgate_testkit::{Client, as_editors_save, assert_contains, corpus};

use crate::support::{Workspace, check};

const CUBIC_CELL: &str = "data_x\n_cell_length_a 5.4305(2)\n_cell_length_b 5.4305\n_cell_length_c 5.4305\n\
    _cell_angle_alpha 90\n_cell_angle_beta 90\n_cell_angle_gamma 90\n";
const SITE_LOOP: &str = "loop_\n_atom_site_label\n_atom_site_fract_x\n_atom_site_fract_y\n_atom_site_fract_z\n_atom_site_occupancy\n";
const FCC_ROWS: &str = "5.4305\n0 .5 .5\n.5 0 .5\n.5 .5 0\n";

/// Writes a file and fetches it. The error is the server's refusal.
pub(crate) fn fetch(
    workspace: &Workspace,
    client: &mut Client,
    name: &str,
    content: impl AsRef<[u8]>,
) -> Result<Value, String> {
    workspace.write(name, content);
    client
        .try_call("fetch_structure", json!({ "query": name }))
        .unwrap()
}

pub(crate) fn cif(group: &str, sites: &str) -> String {
    format!("{CUBIC_CELL}{group}\n{SITE_LOOP}{sites}\n")
}

#[test]
fn every_spelling_of_silicon_gives_its_primitive_cell() {
    let operations = "loop_ _space_group_symop.operation_xyz x,y,z 'X, 1/2+Y, Z+0.5' +x+1/2,y,z-1/2 \"x+1/2,y+1/2,z\"";
    let files = [
        ("first.cif", cif("_symmetry_space_group_name_H-M 'F d -3 m :1'", "Si1 0 0 0 1")),
        ("second.CIF", cif("_space_group_name_H-M_alt Fd-3m:2", "SI 0.125 0.125 0.125 ?")),
        ("bare.cif", cif("_symmetry_space_group_name_H-M F -4 3 m # no quotes", "Si1 0 0 0 1\nSi2 .25 .25 .25 1.0(0)")),
        ("hall.cif", cif("_space_group_name_Hall '-F 4vw 2vw 3'", "Si 0.125 0.125 0.125 1")),
        ("listed.cif", cif(&format!("_title\n;\ndata_ loop_ 'it's\n;\n{operations}"), "Si1 0 0 0 1\nSi1b .5 .5 0 1\nSi2 .25 .25 .25 1")),
        ("POSCAR", format!("\n{FCC_ROWS}Si_sv/6a2f\n2 ! atoms\nSelective dynamics\ndirect\n0 0 0 F F F\n\n2.5D-1\t.25 .25 T T T\n")),
        ("vasp4.vasp", format!("Si2\n{FCC_ROWS}2\nCartesian\n0 0 0\n.25 .25 .25\n")),
        ("si.xyz", "2\nenergy=-1 lattice = \"0 2.71525 2.71525 2.71525 0 2.71525 2.71525 2.71525 0\"\nSi 0 0 0\nsi 1.357625 1.357625 1.357625\n".into()),
    ];
    let workspace = Workspace::new();
    let mut client = workspace.client();
    for (name, text) in files {
        let reply = fetch(&workspace, &mut client, name, text).unwrap();
        assert_eq!(reply["formula"], "Si2", "{name}");
        // The primitive cell has three axes of a/√2, at 60° to each other.
        let written = workspace.text(&reply["cif"]);
        for number in [" 3.83994", " 60.0000"] {
            assert_eq!(written.matches(number).count(), 3, "{name}: {written}");
        }
    }
}

#[test]
fn rounded_coordinates_layers_and_magnetic_order_keep_their_meaning() {
    let hexagonal = CUBIC_CELL.replace("gamma 90", "gamma 120");
    let magnet = "2\nLattice=\"2.9 0 0 0 2.9 0 0 0 2.9\" Properties=species:S:1:pos:R:3:initial_magmoms:R:1\nCr 0 0 0 1\nCr 1.45 1.45 1.45";
    let layer_across_a = "x\n1\n20 0 0\n0 6 0\n0 0 3\nC\n2\nDirect\n.5 0 0\n.5 .5 0\n";
    let files = [
        (
            "hcp.cif",
            format!("{hexagonal}_space_group_IT_number 194\n{SITE_LOOP}Mg 0.333 0.667 0.25 1\n"),
            "Mg2",
            "_cell_angle_gamma 120.0",
        ),
        (
            "ferro.xyz",
            format!("{magnet} 1\n"),
            "Cr",
            "_cell_angle_gamma 109.47",
        ),
        (
            "antiferro.xyz",
            format!("{magnet} -1\n"),
            "Cr2",
            "_cell_angle_gamma 90.0",
        ),
        (
            "layer.vasp",
            layer_across_a.into(),
            "C",
            "_cell_length_c 20.0",
        ),
    ];
    let workspace = Workspace::new();
    let mut client = workspace.client();
    for (name, text, formula, line) in files {
        let reply = fetch(&workspace, &mut client, name, text).unwrap();
        assert_eq!(reply["formula"], formula, "{name}");
        assert_contains(workspace.text(&reply["cif"]), line);
    }
}

#[test]
fn a_hubbard_term_is_refused_for_an_element_without_a_d_or_f_shell() {
    let request = json!({ "query": "MgO", "use_builtin": true, "hubbard_u": { "O": 5 } });
    let workspace = Workspace::new();
    let refusal = workspace.client().refusal("fetch_structure", request);
    assert_contains(refusal.unwrap(), "O has no d or f shell");
}

#[test]
fn an_actinide_gets_the_warning_on_spin_orbit_coupling() {
    let workspace = Workspace::new();
    let mut client = workspace.client();
    let thorium = format!("Th\n{FCC_ROWS}Th\n1\nDirect\n0 0 0\n");
    let reply = fetch(&workspace, &mut client, "POSCAR", thorium).unwrap();
    let verdict = client.call("verify_run", json!({ "run_id": reply["run_id"] }));
    assert_eq!(check(&verdict.unwrap(), "spin_orbit")["status"], "warn");
}

#[test]
fn a_faulty_file_is_refused_with_its_cause_and_makes_no_run() {
    let poscar = |rest: &str| format!("title\n{FCC_ROWS}{rest}");
    let xyz = |count: u32, rest: &str| format!("{count}\nLattice=\"4 0 0 0 4 0 0 0 4\" {rest}");
    let files = [
        (
            "a.cif",
            cif("", "Fe1 0 0 0 0.5\nNi1 0 0 0 0.5"),
            "partial occupancy cannot be calculated; give an ordered supercell with whole atoms in place of: Fe1 (0.5), Ni1 (0.5)",
        ),
        (
            "a.cif",
            cif("", "Fe1 0 0 0 1\nNi1 0.999 0 0 1"),
            "overlapping atoms: atom 1 (Fe) and atom 2 (Ni) are 0.005 Å apart",
        ),
        (
            "a.cif",
            cif("_space_group_name_H-M_alt 'F d -3 m'", "Si 0 0 0 1"),
            "has several settings",
        ),
        (
            "a.cif",
            cif("_space_group_IT_number 191", "Si 0 0 0 1"),
            "does not have the symmetry of its space group",
        ),
        (
            "a.cif",
            cif("_chemical_formula_sum 'H2 O'", "O 0 0 0 1"),
            "its atoms make O, but",
        ),
        (
            "a.cif",
            cif("_symmetry_equiv_pos_as_xyz 'x,x,z'", "Si 0 0 0 1"),
            "expected a symmetry operation",
        ),
        (
            "a.cif",
            cif("", "Si 0 0 0 1").repeat(2),
            "it holds 2 structures",
        ),
        ("a.cif", cif("", "Si 0 0 0 1\nSi 0.25"), "may be cut off"),
        (
            "a.cif",
            cif("", "Si 0,5 0 0 1"),
            "expected a number, but found \"0,5\"",
        ),
        (
            "a.cif",
            cif("_title 'open", "Si 0 0 0 1"),
            "the quote that opens on line 8 is not closed",
        ),
        (
            "a.cif",
            cif("", "Si 0 0 0 1").replace("beta 90", "beta 180"),
            "the cell must span",
        ),
        ("a.cif", String::new(), "it lists no atoms"),
        ("a.cif", " ".repeat(17 << 20), "over the limit"),
        (
            "POSCAR",
            poscar("2\nDirect\n0 0 0\n.25 .25 .25\n"),
            "it does not name its elements",
        ),
        (
            "POSCAR",
            poscar("Ga As\n2\nDirect\n"),
            "it names 2 elements but gives 1 counts",
        ),
        (
            "POSCAR",
            poscar("Xx\n1\nDirect\n0 0 0\n"),
            "line 6 should hold the elements or their counts: expected a chemical symbol",
        ),
        (
            "POSCAR",
            poscar("Si\n2\nDirect\n0 0 0\n"),
            "the file ends before an atom's position",
        ),
        (
            "POSCAR",
            poscar("Si\n1\nDirect\n0 NaN 0\n"),
            "line 9 should hold an atom's position",
        ),
        (
            "POSCAR",
            poscar("Si\n99999999999\nDirect\n"),
            "more atoms than the limit of 1000",
        ),
        ("a.xyz", "1\nwater\nO 0 0 0\n".into(), "it gives no cell"),
        (
            "a.xyz",
            xyz(1, "\nPo 0 0 0\n").repeat(2),
            "keep only one frame",
        ),
        (
            "a.xyz",
            xyz(1, "pbc=\"T T F\"\nPo 0 0 0\n"),
            "axis c as not periodic",
        ),
        (
            "a.xyz",
            xyz(
                1,
                "Properties=species:S:1:pos:R:3:occupancy:R:1\nPo 0 0 0 0.9\n",
            ),
            "partial occupancy",
        ),
    ];
    let workspace = Workspace::new();
    let mut client = workspace.client();
    for (name, text, cause) in files {
        assert_contains(
            fetch(&workspace, &mut client, name, text).unwrap_err(),
            cause,
        );
    }
    for (query, cause) in [
        ("../a.cif", "are not allowed"),
        ("/a.cif", "absolute paths"),
        ("none.cif", "check the name"),
        ("data/a.pdb", "no known format"),
    ] {
        assert_contains(
            client
                .refusal("fetch_structure", json!({ "query": query }))
                .unwrap(),
            cause,
        );
    }
    assert_eq!(
        client.call("list_runs", json!({})).unwrap()["runs"],
        json!([])
    );
    assert!(workspace.databases.requests().is_empty());
}

#[test]
#[ignore = "needs SIMGATE_CORPUS"]
fn files_of_other_programs_name_their_disordered_sites() {
    let folder = corpus().unwrap().join("structures");
    let workspace = Workspace::new();
    let mut client = workspace.client();
    for (name, site) in [
        ("Li10GeP2S12.cif", "Li1 (0.691)"),
        ("Cod_2100513.cif", "Nb1 ("),
    ] {
        for variant in as_editors_save(&std::fs::read_to_string(folder.join(name)).unwrap()) {
            let refusal = fetch(&workspace, &mut client, name, variant).unwrap_err();
            assert_contains(&refusal, "partial occupancy");
            assert_contains(&refusal, site);
        }
    }
}

mod needs_engine {
    use std::ffi::OsStr;
    use std::path::Path;
    use std::process::Command;

    use simgate_testkit::{assert_near, output_of};

    use super::*;
    use crate::support::gpaw_python;

    /// Runs a subcommand of `ase_oracle.py`, and returns what it printed.
    fn ase(subcommand: &str, arguments: &[impl AsRef<OsStr>]) -> Vec<u8> {
        let mut python = Command::new(gpaw_python());
        python.args(["-c", include_str!("ase_oracle.py"), subcommand]);
        output_of(python.args(arguments)).unwrap()
    }

    /// Each of `files` is a name and the number of atoms in its primitive cell. The server must find
    /// the crystal that ASE finds in it, however an editor has saved it.
    fn assert_read_as_by_ase(folder: &Path, files: &[(&str, u64)]) {
        let workspace = Workspace::new();
        let mut client = workspace.client();
        let mut given_and_written = Vec::new();
        for &(name, atoms) in files {
            let text = std::fs::read_to_string(folder.join(name)).unwrap();
            let reply = fetch(&workspace, &mut client, name, &text).unwrap();
            assert_eq!(reply["n_atoms"], atoms, "{name}");
            assert_eq!(reply["source"], "file");
            let written = workspace.text(&reply["cif"]);
            for variant in as_editors_save(&text) {
                let again = fetch(&workspace, &mut client, name, variant).unwrap();
                assert_eq!(workspace.text(&again["cif"]), written, "{name}");
            }
            given_and_written.extend([folder.join(name), workspace.path(&reply["cif"])]);
        }
        let invariants: Vec<Value> =
            serde_json::from_slice(&ase("describe", &given_and_written)).unwrap();
        assert_eq!(invariants.len(), given_and_written.len());
        let (pairs, _) = invariants.as_chunks();
        for [given, written] in pairs {
            for (name, expected) in given.as_object().unwrap() {
                assert_near(&written[name], expected.as_f64().unwrap(), 2e-3);
            }
        }
    }

    #[test]
    fn a_supercell_that_ase_wrote_is_reduced_to_the_same_crystal() {
        let folder = tempfile::tempdir().unwrap();
        ase("write", &[folder.path()]);
        let names = [
            "zirconia.cif",
            "zirconia.extxyz",
            "POSCAR_cartesian",
            "direct.vasp",
        ];
        assert_read_as_by_ase(folder.path(), &names.map(|name| (name, 12)));
    }

    #[test]
    #[ignore = "needs SIMGATE_CORPUS"]
    fn files_of_other_programs_load_as_in_ase() {
        let files = [
            ("POSCAR", 24),
            ("CONTCAR_Li2O", 3),
            ("Cu_mp-30_conventional_standard.cif", 1),
        ];
        assert_read_as_by_ase(&corpus().unwrap().join("structures"), &files);
    }
}
