//! One crystal has one standard cell, however it is written.

use nalgebra::{Matrix3, Rotation3, Vector3};
use simgate_testkit::assert_near;

use crate::builders::{self, Coordination, FccPrototype};
use crate::{FileFormat, Site, Structure};

const HEXAGONAL_LAYER: i32 = 191;

fn poscar(cell: &str, sites: &str) -> Structure {
    FileFormat::Poscar
        .read(&format!("title\n1\n{cell}\n{sites}\n"))
        .unwrap()
}

fn group_of(structure: &Structure) -> i32 {
    let standard = structure.standard_cell().unwrap().structure;
    standard.space_group_number(1e-6).unwrap()
}

/// The same crystal in a skewed supercell, rotated, shifted and with its atoms in another order.
fn disguised(structure: &Structure, random: &mut fastrand::Rng) -> Structure {
    let mut doubled = structure.doubled(false).unwrap();
    let mut shear = Matrix3::identity();
    for _ in 0..3 {
        let (mut step, row) = (Matrix3::identity(), random.usize(..3));
        step[(row, (row + random.usize(1..3)) % 3)] = f64::from(random.i8(-1..=1));
        shear *= step;
    }
    doubled = doubled.in_lattice(doubled.lattice() * shear).unwrap();
    let [axis, origin] = [(); 2].map(|()| Vector3::from_fn(|_, _| random.f64()));
    doubled.cell = (Rotation3::new(3.0 * axis) * doubled.lattice()).into();
    for site in &mut doubled.sites {
        site.position = (Vector3::from(site.position) + origin).into();
    }
    random.shuffle(&mut doubled.sites);
    doubled
}

#[test]
fn another_cell_origin_order_and_orientation_give_the_same_standard_cell() {
    let mut random = fastrand::Rng::with_seed(12);
    for structure in [
        builders::face_centred_cubic(FccPrototype::Zincblende("Ga", "As"), 5.652),
        builders::rutile("Ti", "O", 4.594, 2.959, 0.305),
        builders::layered_oxide("Li", "Co", 2.816, 14.054, 0.2604),
        builders::dichalcogenide_layer("Mo", "S", Coordination::TrigonalPrismatic, 3.18, 3.17),
    ] {
        let expected = structure.standard_cell().unwrap().structure;
        for _ in 0..8 {
            let found = disguised(&structure, &mut random)
                .standard_cell()
                .unwrap()
                .structure;
            assert_eq!(found.sites.len(), structure.sites.len());
            assert_eq!(found.periodic_axes(), structure.periodic_axes());
            assert_eq!(group_of(&found), group_of(&structure));
            for (found, expected) in found.lengths().into_iter().zip(expected.lengths()) {
                assert_near(found, expected, 1e-8);
            }
        }
    }
}

#[test]
fn typed_graphene_is_hexagonal() {
    for (cell, sites) in [
        (
            "2.467 0 0\n-1.233 2.136 0\n0 0 10",
            "Direct\n0.333 0.667 0.5\n0.667 0.333 0.5",
        ),
        (
            "2.467 0 0\n-1.233 2.136 0\n0 0 10",
            "Direct\n0.333 0.666 0.5\n0.666 0.333 0.5",
        ),
        (
            "2.47 0 0\n-1.23 2.14 0\n0 0 15",
            "Direct\n0.33 0.67 0\n0.67 0.33 0",
        ),
        (
            "2.46 0 0\n1.23 2.13 0\n0 0 20",
            "Cartesian\n0 0 0\n1.23 0.71 0",
        ),
        (
            "2.467 0 0\n-1.233 2.136 0\n0.7 0.2 7",
            "Direct\n0 0 0\n0.333 0.667 0",
        ),
    ] {
        let graphene = poscar(cell, &format!("C\n2\n{sites}"));
        assert_eq!(group_of(&graphene), HEXAGONAL_LAYER, "{cell}\n{sites}");
    }
}

#[test]
fn a_deliberate_distortion_is_kept() {
    let carbon = "C\n2\nDirect\n0.333 0.667 0.5\n0.667 0.333 0.5";
    let strained_layer = poscar("2.492 0 0\n-1.246 2.136 0\n0 0 15", carbon);
    assert!(group_of(&strained_layer) < 143);
    let strained_cube = poscar("4.00 0 0\n0 4.00 0\n0 0 4.01", "Po\n1\nDirect\n0 0 0");
    assert_eq!(group_of(&strained_cube), 123);
    let polar = poscar(
        "4 0 0\n0 4 0\n0 0 4",
        "Cs Cl\n1 1\nDirect\n0 0 0\n0.5 0.5 0.502",
    );
    assert_eq!(group_of(&polar), 99);
}

#[test]
fn a_thin_vacuum_is_widened_and_the_layer_keeps_its_thickness() {
    for height in [9.5, 11.1] {
        // The layer is 3 Å thick, and lies across the cell's boundary.
        let sites = "Mo S\n1 2\nCartesian\n0 0 0\n1.5 1.5 1.5\n1.5 1.5 -1.5";
        let given = poscar(&format!("3 0 0\n0 3 0\n0 0 {height}"), sites);
        let standard = given.standard_cell().unwrap();
        assert_near(standard.thin_vacuum.unwrap(), height - 3.0, 1e-9);
        let wider = standard.structure.with_extra_vacuum(5.0);
        assert_near(wider.vacuum().unwrap(), 17.0, 1e-9);
        assert_near(wider.lengths()[2], 20.0, 1e-9);
    }
    let graphite_like = poscar("3 0 0\n0 3 0\n0 0 4.5", "C\n1\nDirect\n0 0 0");
    assert!(graphite_like.standard_cell().unwrap().structure.is_bulk());
}

#[test]
fn constraints_follow_their_atoms_and_axes_into_the_standard_cell() {
    let fixed = |structure: Structure| -> Vec<_> {
        let sites = structure.standard_cell().unwrap().structure.sites;
        sites.iter().map(|site: &Site| site.fixed).collect()
    };
    // The vacuum moves from the first axis to the last.
    let sites = "H\n2\nSelective dynamics\nDirect\n0 0 0 F F F\n0.05 0 0 T .F. f";
    let layer = poscar("20 0 0\n0 3 0\n0 0 3", sites);
    assert_eq!(fixed(layer), [[true; 3], [true, true, false]]);
    // A fixed and a free atom are not merged into a smaller cell.
    let header = "Lattice=\"3 0 0 0 3 0 0 0 3\" Properties=species:S:1:pos:R:3:move_mask:L:1";
    let bcc = FileFormat::ExtendedXyz.read(&format!("2\n{header}\nLi 0 0 0 F\nLi 1.5 1.5 1.5 T\n"));
    assert_eq!(fixed(bcc.unwrap()), [[true; 3], [false; 3]]);
}

#[test]
fn a_thousand_noisy_atoms_reduce_to_their_primitive_cell() {
    let mut random = fastrand::Rng::with_seed(13);
    let side = 5.0 * 5.43;
    let mut sites = Vec::new();
    for cell in (0..125).map(|index| [index % 5, index / 5 % 5, index / 25]) {
        for corner in [
            [0.0, 0.0, 0.0],
            [0.0, 0.5, 0.5],
            [0.5, 0.0, 0.5],
            [0.5, 0.5, 0.0],
        ] {
            for shift in [0.0, 0.25] {
                let mut noise = || 0.0008 * (2.0 * random.f64() - 1.0) / side;
                let position = [0, 1, 2]
                    .map(|axis| (f64::from(cell[axis]) + corner[axis] + shift) / 5.0 + noise());
                sites.push(Site::new("Si", position));
            }
        }
    }
    let cell = [[side, 0.0, 0.0], [0.0, side, 0.0], [0.0, 0.0, side]];
    let mut large = Structure { cell, sites };
    // Folding is what keeps the time near linear.
    assert_eq!(large.folded().unwrap().sites.len(), 2);
    let standard = large.standard_cell().unwrap().structure;
    assert_eq!(standard.space_group_number(1e-5).unwrap(), 227);
    large.sites[7].position[0] += 0.01 / side;
    assert_eq!(large.folded(), None);
}
