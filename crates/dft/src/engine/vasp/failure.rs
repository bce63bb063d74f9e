//! VASP's common failures: how its log shows each, and what is changed against it.
//!
//! The cures follow custodian's handlers, as far as they apply to a run that moves no atoms.

/// A tag of the INCAR with its value.
pub(super) type Tag = (&'static str, &'static str);

#[derive(Debug)]
pub(crate) struct Failure {
    /// Any of them in the log shows the failure.
    marks: &'static [&'static str],
    pub(crate) cause: &'static str,
    /// What a user can do about it in a run of their own.
    pub(crate) advice: &'static str,
    /// The changes for the first retry, and those that the last one adds.
    pub(super) cures: [&'static [Tag]; 2],
}

/// The log does not show it: it takes counting the iterations.
pub(super) const UNCONVERGED: Failure = Failure {
    marks: &[],
    cause: "the electronic loop did not converge within NELM",
    advice: "",
    cures: [
        &[("ALGO", "Normal"), ("NELM", "200")],
        &[
            ("ALGO", "All"),
            ("NELM", "300"),
            ("BMIX", "0.001"),
            ("NELMDL", "-6"),
        ],
    ],
};

/// Every retry has more bands, so this needs no tag.
pub(super) const TOO_FEW_BANDS: Failure = Failure {
    marks: &["TOO FEW BANDS"],
    cause: "TOO FEW BANDS: the highest band is occupied",
    advice: "raise NBANDS by 10 %",
    cures: [&[], &[]],
};

const IN_LOG: [Failure; 9] = [
    Failure {
        marks: &["ZBRENT: fatal"],
        cause: "ZBRENT: the line search of the relaxation found no minimum",
        advice: "carry on from CONTCAR with a tighter EDIFF and NELMIN=8, then with IBRION=1",
        cures: [&[("EDIFF", "1E-8"), ("NELMIN", "8")], &[("ALGO", "Normal")]],
    },
    Failure {
        marks: &["BRMIX: very serious"],
        cause: "BRMIX: the mixing of the density broke down",
        advice: "set IMIX=1, or ISYM=0 without CHGCAR and WAVECAR",
        cures: [&[("IMIX", "1"), ("NELM", "200")], &[("ISYM", "0")]],
    },
    Failure {
        marks: &["Error EDDDAV"],
        cause: "EDDDAV: the Davidson eigensolver failed",
        advice: "remove CHGCAR and set ALGO=All",
        cures: [&[("ALGO", "All"), ("NELM", "200")], &[("ISYM", "0")]],
    },
    Failure {
        marks: &["WARNING in EDDRMM"],
        cause: "EDDRMM: the RMM-DIIS eigensolver failed",
        advice: "set ALGO=Normal, or halve POTIM",
        cures: [&[("ALGO", "Normal")], &[("ALGO", "All"), ("NELM", "200")]],
    },
    Failure {
        marks: &["ZPOTRF failed"],
        cause: "ZPOTRF: the orbitals could not be made orthogonal",
        advice: "check for atoms that are too close; set ISYM=0 and NCORE=1, or halve POTIM",
        cures: [&[("ISYM", "0"), ("NCORE", "1")], &[("ALGO", "Normal")]],
    },
    Failure {
        marks: &["DENTET", "Tetrahedron method fails"],
        cause: "DENTET: the tetrahedron method could not place the Fermi level",
        advice: "use a denser Γ-centred grid, or ISMEAR=0 with SIGMA=0.05",
        cures: [&[("ISMEAR", "0")], &[("ALGO", "Normal")]],
    },
    TOO_FEW_BANDS,
    Failure {
        marks: &["REAL_OPTLAY", "Sub-Space-Matrix is not hermitian"],
        cause: "REAL_OPTLAY or Sub-Space-Matrix: the projectors or the subspace are inconsistent",
        advice: "set LREAL=.FALSE.",
        cures: [&[("ALGO", "Normal")], &[("ALGO", "All"), ("NELM", "200")]],
    },
    Failure {
        marks: &["SGRCON", "RHOSYG", "POSMAP", "Inconsistent Bravais"],
        cause: "SGRCON, RHOSYG, POSMAP or the Bravais lattice: the symmetry analysis failed",
        advice: "use a Γ-centred grid or another SYMPREC, then ISYM=0",
        cures: [&[("SYMPREC", "1E-4")], &[("ISYM", "0")]],
    },
];

/// The failures that VASP's standard output or OUTCAR shows. Nothing of the log is passed on,
/// because an OUTCAR repeats parts of the POTCAR.
pub(crate) fn failures_in(log: &str) -> impl Iterator<Item = &'static Failure> {
    IN_LOG
        .iter()
        .filter(|failure| failure.marks.iter().any(|mark| log.contains(mark)))
}
