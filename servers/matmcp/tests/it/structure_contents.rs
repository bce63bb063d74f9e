//! What a structure file says beyond its atoms: counts, labels, symmetry, blocks and moments.

use serde_json::{Value, json};
use simgate_testkit::{as_editors_save, assert_contains};

use crate::structures::{cif, fetch};
use crate::support::Workspace;

const RUTILE: &str =
    "0 0 0 Ti\n.5 .5 .5 Ti\n.305 .305 0 O\n.695 .695 0 O\n.805 .195 .5 O\n.195 .805 .5 O\n";
const MOMENT_LOOP: &str = "loop_\n_atom_site_moment.label\n_atom_site_moment.crystalaxis_x\n_atom_site_moment.crystalaxis_y\n_atom_site_moment.crystalaxis_z\n";
const MAGNETIC_BCC: &str = "loop_ _space_group_symop_magn_operation.xyz x,y,z,+1\nloop_ _space_group_symop_magn_centering.xyz x,y,z,+1 x+1/2,y+1/2,z+1/2,-1";

fn rutile(species: &str, positions: &str) -> String {
    format!("TiO2\n1\n4.594 0 0\n0 4.594 0\n0 0 2.959\n{species}\nDirect\n{positions}")
}

/// The initial moments of a run's atoms.
fn moments(workspace: &Workspace, reply: &Value) -> Vec<f64> {
    let state = workspace.result_file(&reply["run_id"], "calculations/state.json");
    let sites = &state["origin"]["computed"]["data"]["material"]["structure"]["sites"];
    Vec::from_iter(
        sites
            .as_array()
            .unwrap()
            .iter()
            .map(|site| site["moment"].as_f64().unwrap()),
    )
}

#[test]
fn a_file_that_contradicts_itself_is_refused_with_the_cause() {
    let unlabelled = RUTILE.replace(" Ti", "").replace(" O", "");
    let canted = cif("_space_group_name_H-M 'P 1'", "Cr1 0 0 0 1\nCr2 .5 .5 .5 1")
        + MOMENT_LOOP
        + "Cr1 0 0 2\nCr2 2 0 0\n";
    let workspace = Workspace::new();
    let mut client = workspace.client();
    for (name, text, cause) in [
        (
            "POSCAR",
            rutile("Ti O\n2 3", RUTILE),
            "more positions than the 5",
        ),
        (
            "POSCAR",
            rutile("Ti O\n1 2", &unlabelled.replace('\n', "\n\n")),
            "more positions than the 3",
        ),
        (
            "POSCAR",
            rutile("O Ti\n2 4", RUTILE),
            "atom 1 O, but that atom's line says Ti",
        ),
        (
            "POSCAR",
            rutile("Ti H1.25\n2 4", &unlabelled),
            "pseudo-hydrogen",
        ),
        (
            "POSCAR",
            rutile("Ti H\n2 4", &RUTILE.replace('O', "H.75")),
            "pseudo-hydrogen",
        ),
        (
            "a.cif",
            cif("", "NA1 0 0 0 1\nO1 .5 .5 .5 1\nHO1 .5 .5 .68 1"),
            "can mean H or Ho",
        ),
        (
            "a.cif",
            cif("_space_group_magn.name_BNS \"Im-3m\"", "Fe 0 0 0 1"),
            "cannot be read from",
        ),
        (
            "a.cif",
            cif("", "Si 0 0 0 1") + &cif("", "Ge 0 0 0 1"),
            "as in `file.cif#1`",
        ),
        ("a.mcif", canted, "do not lie along one axis"),
    ] {
        assert_contains(
            fetch(&workspace, &mut client, name, text).unwrap_err(),
            cause,
        );
    }
}

#[test]
fn labels_groups_and_blocks_are_read_as_meant() {
    let velocities = "\n".to_owned() + &"0.001 -0.02 0\n".repeat(6);
    let rock_salt = cif(
        "_space_group_name_H-M 'F m -3 m'",
        "Na1 0 0 0 1\nCL1 .5 .5 .5 1",
    );
    let named = |name: &str, text: &str| text.replace("data_x", &format!("data_{name}"));
    let pauling = named("sd_1-published_cell", &cif("", "Na1 0 0 0 1"))
        + &named("sd_1-standardized_unitcell", &rock_salt)
        + &named("sd_1-niggli_reduced_cell", &cif("", "? ? ? ? ?"));
    let workspace = Workspace::new();
    let mut client = workspace.client();
    for (name, text, formula) in [
        (
            "CONTCAR",
            rutile("Ti O\n2 4", &format!("{RUTILE}{velocities}")),
            "Ti2O4",
        ),
        ("POSCAR", rutile("Ti Ti\nO\n1 1\n4", RUTILE), "Ti2O4"),
        (
            "a.cif",
            cif(
                "_space_group_IT_number 1",
                "Na1 0 0 0 1\nO1 .5 .5 .5 1\nHO1 .5 .5 .68 1",
            ),
            "NaOH",
        ),
        (
            "a.cif",
            cif("_space_group_IT_number 221", "Ho1 0 0 0 1\nOW1 .5 .5 .5 1"),
            "HoO",
        ),
        (
            "a.cif",
            cif("_space_group_IT_number 225", "CO1 0 0 0 1\nO1 .5 .5 .5 1"),
            "CoO",
        ),
        (
            "a.cif",
            cif("_space_group_IT_number 225", "MgM1 0 0 0 1\nOA .5 .5 .5 1"),
            "MgO",
        ),
        ("a.cif", rock_salt, "NaCl"),
        ("a.mcif", cif(MAGNETIC_BCC, "Fe1 0 0 0 1"), "Fe"),
        ("pauling.cif", pauling, "NaCl"),
    ] {
        for content in as_editors_save(&text) {
            let reply = fetch(&workspace, &mut client, name, content).unwrap();
            assert_eq!(reply["formula"], formula, "{text}");
            assert!(
                !reply["note"].to_string().contains("no symmetry"),
                "{reply}"
            );
        }
    }
    for query in ["pauling.cif#1", "pauling.cif#SD_1-published_cell"] {
        let reply = client
            .call("fetch_structure", json!({ "query": query }))
            .unwrap();
        assert_eq!(reply["formula"], "Na");
        assert_contains(&reply["note"], "lists no symmetry operations");
    }
}

#[test]
fn moments_in_a_file_or_for_the_given_cell_keep_both_atoms() {
    let xyz = |property: &str, first: &str, second: &str| {
        format!(
            "2\nLattice=\"2.9 0 0 0 2.9 0 0 0 2.9\" Properties=species:S:1:pos:R:3:{property}\nCr 0 0 0 {first}\nCr 1.45 1.45 1.45 {second}\n"
        )
    };
    let listed = cif("_space_group_name_H-M 'P 1'", "Cr0 0 0 0 1\nCr1 .5 .5 .5 1");
    // A mirror keeps the moment that is normal to it, and time reversal then turns it.
    let glide = "loop_ _space_group_symop_magn_operation.xyz x,y,z,+1 x+1/2,y+1/2,-z+1/2,-1";
    let workspace = Workspace::new();
    let mut client = workspace.client();
    for (name, text) in [
        (
            "a.cif",
            format!("{listed}{MOMENT_LOOP}Cr0 0 0 1.1\nCr1 0 0 -1.1\n"),
        ),
        (
            "a.mcif",
            cif(MAGNETIC_BCC, "Cr1 0 0 0 1") + MOMENT_LOOP + "Cr1 0.66(2) 0.88 0\n",
        ),
        (
            "a.mcif",
            cif(glide, "Cr1 0 0 0 1") + MOMENT_LOOP + "Cr1 0 0 1.1\n",
        ),
        ("a.xyz", xyz("magmoms:R:1", "1.1", "-1.1003")),
        ("a.xyz", xyz("magmoms:R:3", "1.1 0 0", "-1.1 0 0")),
    ] {
        let reply = fetch(&workspace, &mut client, name, &text).unwrap();
        assert_eq!(moments(&workspace, &reply), [1.1, -1.1], "{text}");
    }
    workspace.write("plain.xyz", xyz("tags:I:1", "0", "0"));
    for given in [&[1.0, -1.0][..], &[2.0]] {
        let reply = client.call(
            "fetch_structure",
            json!({ "query": "plain.xyz", "site_moments": given }),
        );
        assert_eq!(moments(&workspace, &reply.unwrap()), given);
    }
    let too_many = json!({ "query": "plain.xyz", "site_moments": [1, 1, 1] });
    assert_contains(
        client.refusal("fetch_structure", too_many).unwrap(),
        "or 2 for the cell as given",
    );
}
