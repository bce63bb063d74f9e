"""The gaps of an insulator without spin, from a GPAW ground state."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
# The k-points of the valence top, the conduction bottom and the smallest direct gap.
Edges: TypeAlias = tuple[Array, Array, Array]

PATH_POINTS_PER_INVERSE_A = 7
# The steps of the search around the best point of the scan, in 1/Å with the factor 2π.
SEARCH_STEPS = (0.06, 0.03, 0.015)


def objectives(solved: Any, points: Array) -> Array:
    """Three rows, to be minimised: minus the valence level, the conduction level, their gap."""
    filled = round(solved.calc.get_number_of_electrons() / 2)
    bands = solved.calc.fixed_density(
        kpts=points,
        symmetry="off",
        # Bands beyond the atomic orbitals start at random, so they find states of any symmetry.
        nbands=max(filled + 4, solved.calc.setups.nao + 2),
        convergence={"bands": filled + 1, "eigenstates": 1e-5, "minimum iterations": 5},
        txt=None,
    )
    levels = np.array([bands.get_eigenvalues(kpt=index) for index in range(len(points))])
    valence, conduction = levels[:, filled - 1], levels[:, filled]
    return np.array([-valence, conduction, conduction - valence])


def find_edges(solved: Any, periodic: NDArray[np.bool_]) -> Edges:
    """Scans the standard path and the ground state's grid, then steps along x, y and z."""
    path = solved.cell.bandpath(density=PATH_POINTS_PER_INVERSE_A, pbc=periodic)
    points = np.vstack([path.kpts, list(path.special_points.values())])
    points = np.unique(np.vstack([points, solved.calc.get_ibz_k_points()]).round(9), axis=0)
    values = objectives(solved, points)
    directions = (solved.cell[:].T / (2 * np.pi))[periodic]
    for step in SEARCH_STEPS:
        centres = points[np.unique(values.argmin(axis=1))]
        moves = step * np.vstack([directions, -directions])
        trials = np.array([centre + move for centre in centres for move in moves])
        points = np.vstack([points, trials])
        values = np.hstack([values, objectives(solved, trials)])
    valence_top, conduction_bottom, direct = points[values.argmin(axis=1)]
    return valence_top, conduction_bottom, direct


def gaps_at(solved: Any, edges: Edges) -> tuple[float, float]:
    """The band gap and the smallest direct gap."""
    # GPAW fails on a list that holds nothing but Γ more than once.
    points = np.unique(edges, axis=0)
    minus_valence, conduction, direct = objectives(solved, points).min(axis=1)
    return float(conduction + minus_valence), float(direct)
