"""Silicon on GPAW by the original matmcp's fixed schedule, or fully converged.

Both print the gap in eV. The schedule has the original's default settings and no
retry: a relaxation, two whole ladders from cold starts, then the bands.
"""

import sys
from typing import Any

from ase.build import bulk
from ase.optimize import BFGS
from gpaw import GPAW, PW

VALENCE_BANDS = 4


def grid(density: float) -> int:
    return round(density / (5.4305 / 2**0.5))


def silicon(cutoff_ev: float, points: int) -> Any:
    atoms = bulk("Si", a=5.4305)
    atoms.calc = GPAW(
        mode=PW(cutoff_ev),
        xc="PBE",
        kpts={"size": [points] * 3, "gamma": True},
        occupations={"name": "fermi-dirac", "width": 0.05},
        txt=None,
    )
    atoms.get_potential_energy()
    return atoms


def gap(calculator: Any) -> float:
    points = range(len(calculator.get_ibz_k_points()))
    levels = [calculator.get_eigenvalues(point) for point in points]
    top = max(energies[VALENCE_BANDS - 1] for energies in levels)
    return float(min(energies[VALENCE_BANDS] for energies in levels) - top)


def bands(atoms: Any, points: Any) -> Any:
    return atoms.calc.fixed_density(
        kpts=points, symmetry="off", nbands=12, convergence={"bands": 8}, txt=None
    )


def fixed_schedule() -> float:
    BFGS(silicon(400, grid(25)), logfile=None).run(fmax=0.05)
    for cutoff_ev in 300, 400, 500, 600, 800:
        silicon(cutoff_ev, grid(15))
    for density in 10, 15, 20, 25, 35, 45:
        silicon(400, grid(density))
    atoms = silicon(400, grid(30))
    bands(atoms, atoms.cell.bandpath(npoints=60).kpts)
    # The original takes its gap from the SCF grid.
    return gap(atoms.calc)


def converged() -> float:
    valley = [[fraction / 200, 0, fraction / 200] for fraction in range(81, 89)]
    return gap(bands(silicon(600, 12), [[0, 0, 0], *valley]))


print({"fixed": fixed_schedule, "converged": converged}[sys.argv[1]]())
