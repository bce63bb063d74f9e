//! VASP's common failures: how its log shows each, and which tags a retry changes.
//!
//! The corrections follow custodian's handlers, as far as they apply to a run that moves no atoms.

/// A tag of the INCAR with its value.
pub(super) type Tag = (&'static str, &'static str);

#[derive(Debug)]
pub(crate) struct Failure {
    /// The failure has occurred if the log contains any of these.
    messages: &'static [&'static str],
    pub(crate) cause: &'static str,
    /// What a user can do about it in a run of their own.
    pub(crate) advice: &'static str,
    /// The tags that the first retry sets.
    pub(super) first_retry: &'static [Tag],
    /// The tags that the last retry sets in addition.
    pub(super) last_retry: &'static [Tag],
}

/// This failure has no message in the log. It is found by counting the iterations.
pub(super) const UNCONVERGED: Failure = Failure {
    messages: &[],
    cause: "the electronic loop did not converge within NELM",
    advice: "",
    first_retry: &[("ALGO", "Normal"), ("NELM", "200")],
    last_retry: &[
        ("ALGO", "All"),
        ("NELM", "300"),
        ("BMIX", "0.001"),
        ("NELMDL", "-6"),
    ],
};

/// Every retry has more bands, so this failure needs no tag.
pub(super) const TOO_FEW_BANDS: Failure = Failure {
    messages: &["TOO FEW BANDS"],
    cause: "TOO FEW BANDS: the highest band is occupied",
    advice: "raise NBANDS by 10 %",
    first_retry: &[],
    last_retry: &[],
};

const LOGGED_FAILURES: [Failure; 15] = [
    Failure {
        messages: &["ZBRENT: fatal"],
        cause: "ZBRENT: the line search of the relaxation found no minimum",
        advice: "carry on from CONTCAR with a tighter EDIFF and NELMIN=8, then with IBRION=1",
        first_retry: &[("EDIFF", "1E-8"), ("NELMIN", "8")],
        last_retry: &[("ALGO", "Normal")],
    },
    Failure {
        messages: &["BRMIX: very serious"],
        cause: "BRMIX: the mixing of the density broke down",
        advice: "set IMIX=1, or ISYM=0 without CHGCAR and WAVECAR",
        first_retry: &[("IMIX", "1"), ("NELM", "200")],
        last_retry: &[("ISYM", "0")],
    },
    Failure {
        messages: &["Error EDDDAV"],
        cause: "EDDDAV: the Davidson eigensolver failed",
        advice: "remove CHGCAR and set ALGO=All",
        first_retry: &[("ALGO", "All"), ("NELM", "200")],
        last_retry: &[("ISYM", "0")],
    },
    Failure {
        messages: &["WARNING in EDDRMM"],
        cause: "EDDRMM: the RMM-DIIS eigensolver failed",
        advice: "set ALGO=Normal, or halve POTIM",
        first_retry: &[("ALGO", "Normal")],
        last_retry: &[("ALGO", "All"), ("NELM", "200")],
    },
    Failure {
        messages: &["ZPOTRF failed"],
        cause: "ZPOTRF: the orbitals could not be made orthogonal",
        advice: "check for atoms that are too close; set ISYM=0 and NCORE=1, or halve POTIM",
        first_retry: &[("ISYM", "0"), ("NCORE", "1")],
        last_retry: &[("ALGO", "Normal")],
    },
    Failure {
        messages: &["DENTET", "Tetrahedron method fails"],
        cause: "DENTET: the tetrahedron method could not place the Fermi level",
        advice: "use a denser Γ-centred grid, or ISMEAR=0 with SIGMA=0.05",
        first_retry: &[("ISMEAR", "0")],
        last_retry: &[("ALGO", "Normal")],
    },
    TOO_FEW_BANDS,
    Failure {
        messages: &["REAL_OPTLAY", "Sub-Space-Matrix is not hermitian"],
        cause: "REAL_OPTLAY or Sub-Space-Matrix: the projectors or the subspace are inconsistent",
        advice: "set LREAL=.FALSE.",
        first_retry: &[("ALGO", "Normal")],
        last_retry: &[("ALGO", "All"), ("NELM", "200")],
    },
    Failure {
        messages: &["SGRCON", "RHOSYG", "POSMAP", "Inconsistent Bravais"],
        cause: "SGRCON, RHOSYG, POSMAP or the Bravais lattice: the symmetry analysis failed",
        advice: "use a Γ-centred grid or another SYMPREC, then ISYM=0",
        first_retry: &[("SYMPREC", "1E-4")],
        last_retry: &[("ISYM", "0")],
    },
    Failure {
        messages: &[
            "internal error in subroutine PRICEL",
            "rotation matrix was not found (increase SYMPREC)",
        ],
        cause: "PRICEL or the rotation matrices: the primitive cell or its symmetry was not found",
        advice: "set SYMPREC=1E-8 and ISYM=0",
        first_retry: &[("SYMPREC", "1E-8"), ("ISYM", "0")],
        last_retry: &[],
    },
    Failure {
        messages: &["group operation missing"],
        cause: "the point group is incomplete",
        advice: "set ISYM=0",
        first_retry: &[("ISYM", "0")],
        last_retry: &[],
    },
    Failure {
        messages: &[
            "Fatal error detecting k-mesh",
            "Fatal error: unable to match k-point",
            "not all point group operations",
        ],
        cause: "IBZKPT: the k-grid does not have the symmetry of the cell",
        advice: "use another SYMPREC, then ISYM=0",
        first_retry: &[("SYMPREC", "1E-4")],
        last_retry: &[("ISYM", "0")],
    },
    Failure {
        messages: &[
            "EDDIAG: Call to routine ZHEEV failed",
            "ERROR in EDDIAG: call to ZHEEV",
        ],
        cause: "EDDIAG: the subspace could not be diagonalised",
        advice: "set ALGO=Normal, then ALGO=Exact",
        first_retry: &[("ALGO", "Normal")],
        last_retry: &[("ALGO", "Exact")],
    },
    Failure {
        messages: &["subspace rotation PDSYEVX", "subspace rotation PSSYEVX"],
        cause: "PDSYEVX: the parallel rotation of the subspace failed",
        advice: "set ALGO=Normal, or LSCALAPACK=.FALSE.",
        first_retry: &[("ALGO", "Normal")],
        last_retry: &[("LSCALAPACK", ".FALSE.")],
    },
    Failure {
        messages: &["EDWAV: internal error, the gradient is not orthogonal"],
        cause: "EDWAV: the gradient of the all-band solver is not orthogonal",
        advice: "set ALGO=Fast or Normal, or build VASP with less optimisation",
        first_retry: &[("ALGO", "Normal"), ("NELM", "200")],
        last_retry: &[],
    },
];

/// The failures that VASP's standard output or OUTCAR shows. Nothing of the log is passed on,
/// because an OUTCAR repeats parts of the POTCAR.
pub(crate) fn failures_in(log: &str) -> impl Iterator<Item = &'static Failure> {
    LOGGED_FAILURES
        .iter()
        .filter(|failure| failure.messages.iter().any(|message| log.contains(message)))
}
