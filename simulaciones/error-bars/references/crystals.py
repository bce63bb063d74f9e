"""Prints the references of one crystal: `python crystals.py CASE`, in a Python that has GPAW.

Each crystal is built here from its lattice constants, so no file reader or cell reduction is
shared with matmcp. It is solved at two levels. The finer one gives the value, and the change
between them is its uncertainty. Units are eV and angstrom.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from ase import Atoms
from ase.build import bulk, graphene
from band_edges import Edges, find_edges, gaps_at
from fermi_dos import dos_at_fermi_level
from gpaw import GPAW, PW
from rows import print_row

# matmcp's smearing, which is a part of the problem that it solves.
SMEARING_EV = 0.05
# The lattice is scaled by these factors for an equation of state.
SCALES = np.linspace(0.98, 1.02, 5)


@dataclass(frozen=True)
class Level:
    cutoff_ev: int
    # The k-points on the first axis. The other axes get the same spacing.
    kpoints: int
    # The k-points on the first axis of the grid for a metal's density of states.
    dos_kpoints: int = 0
    # The height of a layer's cell.
    height_a: float = 0.0
    # The number of bands, if not GPAW's default.
    bands: int | None = None


@dataclass(frozen=True)
class Crystal:
    # If the cell is relaxed, this is only a guess at the equilibrium.
    atoms: Any
    levels: tuple[Level, Level]
    relax_cell: bool = False
    relax_buckling: bool = False
    initial_moment: float = 0.0


def layer(formula: str, a: float, buckling: float = 0.0) -> Any:
    atoms = graphene(formula, a=a, vacuum=10.0)
    atoms.positions[1, 2] += buckling
    return atoms


def strained_silicon_germanium() -> Any:
    atoms = bulk("SiGe", "zincblende", a=5.5)
    atoms.set_cell(atoms.cell[:] * [1.0, 1.0, 5.62 / 5.5], scale_atoms=True)
    return atoms


COVALENT = (Level(700, 9), Level(1000, 12))
HARD_COVALENT = (Level(1100, 8), Level(1400, 10))
IONIC = (Level(1100, 6), Level(1400, 8))
RARE_GAS = (Level(1200, 4), Level(1600, 6))
LAYER = (Level(600, 9, height_a=18.0), Level(800, 12, height_a=24.0))
HARD_LAYER = (Level(850, 9, height_a=18.0), Level(1100, 12, height_a=22.0))
SIMPLE_METAL = (Level(500, 16, 24), Level(700, 20, 36))
SEMICORE_METAL = (Level(600, 14, 24), Level(800, 18, 32))
# Calcium's atomic orbitals lack the 3d states at its Fermi level. Further bands start at random.
CALCIUM = (Level(600, 14, 24, bands=12), Level(800, 18, 32, bands=12))
# A moment converges slowly with the k-grid, so the ground state itself takes the dense one.
FERROMAGNET = (Level(600, 28, 28), Level(750, 36, 36))

CRYSTALS = {
    "BeS": Crystal(bulk("BeS", "zincblende", a=4.865), COVALENT),
    "MgS": Crystal(bulk("MgS", "rocksalt", a=5.203), IONIC),
    "Li2O": Crystal(bulk("OLi2", "fluorite", a=4.619), IONIC),
    "Be2C": Crystal(bulk("CBe2", "fluorite", a=4.342), HARD_COVALENT),
    "NaF": Crystal(bulk("NaF", "rocksalt", a=4.634), IONIC),
    "SiGe": Crystal(strained_silicon_germanium(), (Level(500, 10), Level(700, 14))),
    "BAs": Crystal(bulk("BAs", "zincblende", a=4.82), COVALENT, relax_cell=True),
    "AlN": Crystal(bulk("AlN", "zincblende", a=4.40), HARD_COVALENT, relax_cell=True),
    "NaH": Crystal(bulk("NaH", "rocksalt", a=4.84), IONIC, relax_cell=True),
    "Kr": Crystal(bulk("Kr", "fcc", a=6.42), (Level(800, 4), Level(1100, 6)), relax_cell=True),
    "Ne": Crystal(bulk("Ne", "fcc", a=4.60), RARE_GAS, relax_cell=True),
    "AlN_layer": Crystal(layer("AlN", 3.126), HARD_LAYER),
    "BP_layer": Crystal(layer("BP", 3.21), (Level(600, 12, 0, 18.0), Level(800, 15, 0, 24.0))),
    "SiC_layer": Crystal(layer("SiC", 3.095), LAYER, relax_cell=True),
    "P_layer": Crystal(layer("P2", 3.28, buckling=1.24), LAYER, relax_buckling=True),
    "Na": Crystal(bulk("Na", "bcc", a=4.20), SEMICORE_METAL, relax_cell=True),
    "Ca": Crystal(bulk("Ca", "fcc", a=5.53), CALCIUM, relax_cell=True),
    "Ag": Crystal(bulk("Ag", "fcc", a=4.086), SEMICORE_METAL),
    "Nb": Crystal(bulk("Nb", "bcc", a=3.30), SEMICORE_METAL),
    "Be": Crystal(bulk("Be", "hcp", a=2.286, c=3.584), SIMPLE_METAL),
    "LiAl": Crystal(bulk("LiAl", "cesiumchloride", a=3.09), SIMPLE_METAL),
    "Si_cubic": Crystal(Atoms("Si", cell=[2.53] * 3, pbc=True), SIMPLE_METAL),
    "Fe": Crystal(bulk("Fe", "bcc", a=2.866), FERROMAGNET, initial_moment=2.5),
    "Ni": Crystal(bulk("Ni", "fcc", a=3.524), FERROMAGNET, initial_moment=0.7),
    "Co": Crystal(bulk("Co", "fcc", a=3.545), FERROMAGNET, initial_moment=1.7),
    "Mg2Si": Crystal(bulk("SiMg2", "fluorite", a=6.351), (Level(800, 8), Level(1100, 10))),
    "LiCl": Crystal(bulk("LiCl", "rocksalt", a=5.15), IONIC, relax_cell=True),
    "Rh": Crystal(bulk("Rh", "fcc", a=3.803), SEMICORE_METAL),
}


def k_grid(atoms: Any, points: int) -> list[int]:
    lengths = atoms.cell.reciprocal().lengths()
    return [
        round(points * length / lengths[0]) if is_periodic else 1
        for length, is_periodic in zip(lengths, atoms.pbc, strict=True)
    ]


def solve(atoms: Any, level: Level, **settings: Any) -> Any:
    """A copy of `atoms` whose calculator holds the ground state."""
    solved = atoms.copy()
    solved.pbc = True
    solved.calc = GPAW(
        mode=PW(level.cutoff_ev),
        xc="PBE",
        nbands=level.bands,
        kpts={"size": k_grid(atoms, level.kpoints), "gamma": True},
        occupations={"name": "fermi-dirac", "width": SMEARING_EV},
        convergence={"density": 1e-5, "eigenstates": 1e-8},
        txt=None,
        **settings,
    )
    solved.get_potential_energy()
    return solved


def scaled(atoms: Any, scale: float) -> Any:
    copy = atoms.copy()
    copy.set_cell(atoms.cell[:] * np.where(atoms.pbc, scale, 1.0)[:, None], scale_atoms=True)
    return copy


def with_relaxed_cell(atoms: Any, level: Level) -> Any:
    """The minimum of a Birch-Murnaghan fit, which is a cubic in the inverse square of the scale.

    It takes energies alone, so it has no Pulay stress.
    """
    # One real-space grid for every volume keeps steps out of the energy curve.
    largest = solve(scaled(atoms, SCALES[-1]), level)
    grid = largest.calc.get_number_of_grid_points()
    states = [solve(scaled(atoms, scale), level, gpts=grid) for scale in SCALES[:-1]] + [largest]
    energies = [state.get_potential_energy(force_consistent=True) for state in states]
    scales = np.linspace(SCALES[0], SCALES[-1], 40001)
    lowest = int(np.polynomial.Polynomial.fit(SCALES**-2, energies, 3)(scales**-2).argmin())
    if lowest in (0, len(scales) - 1):
        raise RuntimeError("the minimum lies outside the scan; correct the guess in `CRYSTALS`")
    return scaled(atoms, scales[lowest])


def with_relaxed_buckling(atoms: Any, level: Level) -> Any:
    """Lifts the second atom to where a line through two forces on it is zero."""
    lifts = [-0.01, 0.01]

    def lifted(lift: float) -> Any:
        copy = atoms.copy()
        copy.positions[1, 2] += lift
        return copy

    forces = [solve(lifted(lift), level).get_forces()[1, 2] for lift in lifts]
    return lifted(float(np.polynomial.Polynomial.fit(forces, lifts, 1)(0.0)))


def measure(
    crystal: Crystal, level: Level, edges: Edges | None
) -> tuple[dict[str, float], Edges | None]:
    """The quantities at one level, and the band edges, which are searched for if not given."""
    atoms = crystal.atoms.copy()
    atoms.set_initial_magnetic_moments([crystal.initial_moment] * len(atoms))
    if level.height_a:
        atoms.cell[2, 2] = level.height_a
    values = {}
    if crystal.relax_buckling:
        atoms = with_relaxed_buckling(atoms, level)
    if crystal.relax_cell:
        atoms = with_relaxed_cell(atoms, level)
        if atoms.pbc.all():
            values["volume_per_atom_a3"] = atoms.get_volume() / len(atoms)
        else:
            values["lattice_a_a"] = atoms.cell.lengths()[0]
    solved = solve(atoms, level)
    if crystal.initial_moment:
        values["magnetic_moment"] = solved.get_magnetic_moment()
    if level.dos_kpoints:
        values["dos_at_fermi_per_ev"] = dos_at_fermi_level(solved, k_grid(atoms, level.dos_kpoints))
    else:
        edges = edges or find_edges(solved, atoms.pbc)
        values["band_gap_ev"], values["direct_gap_ev"] = gaps_at(solved, edges)
    return values, edges


def describe(level: Level) -> str:
    dos = f" ({level.dos_kpoints} for the DOS)" if level.dos_kpoints else ""
    height = f" in a cell {level.height_a:g} Å high" if level.height_a else ""
    return f"{level.cutoff_ev} eV and {level.kpoints} k-points an axis{dos}{height}"


def main(case: str) -> None:
    crystal = CRYSTALS[case]
    fine, finer = crystal.levels
    # A level is stationary at a band edge, so the edges of the cheaper level serve both.
    fine_values, edges = measure(crystal, fine, None)
    finer_values, _ = measure(crystal, finer, edges)
    source = f"GPAW at {describe(finer)}; against {describe(fine)}"
    for quantity, value in finer_values.items():
        print_row(case, quantity, value, abs(value - fine_values[quantity]), source)


if __name__ == "__main__":
    main(sys.argv[1])
