"""A metal's density of states at the Fermi level, from a GPAW ground state.

The bands of a dense grid are interpolated by cubic splines, and integrated by linear tetrahedra.
"""

from itertools import permutations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from scipy.optimize import brentq

Array: TypeAlias = NDArray[np.float64]

# matmcp defines the quantity with the smoothing exp(-(E / width)²).
WIDTH_EV = 0.02
# The Fermi level is looked for this close to where the grid's points alone put it.
WINDOW_EV = 0.15
# A band is computed if it comes this close to the ground state's Fermi level.
BAND_MARGIN_EV = 0.3
SPLINE_POINTS_PER_GRID_STEP = 3


def bands_on_grid(solved: Any, grid: list[int]) -> Array:
    """Each band of each spin on the whole grid, measured from the ground state's Fermi level."""
    levels = solved.calc.dos().eig_skn
    needed = int((levels.min(axis=(0, 1)) < BAND_MARGIN_EV).sum())
    dense = solved.calc
    if len(dense.get_bz_k_points()) != np.prod(grid):
        dense = dense.fixed_density(
            kpts={"size": grid, "gamma": True},
            # Only bands beyond the atomic orbitals can find a state of another symmetry.
            nbands=max(needed + 3, dense.setups.nao + 2),
            convergence={"bands": needed, "eigenstates": 1e-4, "minimum iterations": 4},
            txt=None,
        )
    irreducible = dense.dos(shift_fermi_level=False).eig_skn[:, :, :needed]
    whole = irreducible[:, dense.get_bz_to_ibz_map()] - solved.calc.get_fermi_level()
    return np.array([band.reshape(grid) for spin in whole for band in spin.T])


def interpolated(band: Array) -> Array:
    shape = [SPLINE_POINTS_PER_GRID_STEP * size for size in band.shape]
    places = np.indices(shape) / SPLINE_POINTS_PER_GRID_STEP
    return np.asarray(map_coordinates(band, places, order=3, mode="grid-wrap"))


def tetrahedra(band: Array) -> Array:
    """The sorted energies at the four corners of each tetrahedron, one row for each corner."""
    groups = []
    for axes in permutations(range(3)):
        corners = [band]
        for axis in axes:
            corners.append(np.roll(corners[-1], -1, axis))
        groups.append(np.sort(np.reshape(corners, (4, -1)), axis=0))
    return np.hstack(groups)


def volume_below(corners: Array, energy: float) -> float:
    """The volume below `energy`, in tetrahedra."""
    volume = float((corners[3] <= energy).sum())
    e1, e2, e3, e4 = corners[:, (corners[0] < energy) & (energy <= corners[1])]
    volume += ((energy - e1) ** 3 / ((e2 - e1) * (e3 - e1) * (e4 - e1))).sum()
    e1, e2, e3, e4 = corners[:, (corners[1] < energy) & (energy <= corners[2])]
    above = energy - e2
    cubic = (e3 - e1 + e4 - e2) / ((e3 - e2) * (e4 - e2)) * above**3
    quadratic = (e2 - e1) ** 2 + 3 * (e2 - e1) * above + 3 * above**2
    volume += ((quadratic - cubic) / ((e3 - e1) * (e4 - e1))).sum()
    e1, e2, e3, e4 = corners[:, (corners[2] < energy) & (energy < corners[3])]
    volume += (1 - (e4 - energy) ** 3 / ((e4 - e1) * (e4 - e2) * (e4 - e3))).sum()
    return float(volume)


def dos_at_fermi_level(solved: Any, grid: list[int]) -> float:
    """States per eV and cell, for both spins."""
    bands = np.array([interpolated(band) for band in bands_on_grid(solved, grid)])
    states_per_band = 2 / solved.calc.get_number_of_spins()
    electrons = solved.calc.get_number_of_electrons()
    bands -= np.quantile(bands, electrons / (states_per_band * len(bands)))
    tetrahedra_per_band = 6 * bands[0].size
    states_per_tetrahedron = states_per_band / tetrahedra_per_band
    filled, near = 0, []
    for band in bands:
        if band.max() < -WINDOW_EV:
            filled += tetrahedra_per_band
            continue
        corners = tetrahedra(band)
        filled += int((corners[3] < -WINDOW_EV).sum())
        near.append(corners[:, (corners[3] >= -WINDOW_EV) & (corners[0] < WINDOW_EV)])
    crossing = np.hstack(near)

    def electrons_below(energy: float) -> float:
        return float(states_per_tetrahedron * (filled + volume_below(crossing, energy)))

    reach = WINDOW_EV - 3 * WIDTH_EV
    fermi = brentq(lambda energy: electrons_below(energy) - electrons, -reach, reach, xtol=1e-5)
    offsets = np.linspace(-3 * WIDTH_EV, 3 * WIDTH_EV, 19)
    densities = np.diff([electrons_below(fermi + offset) for offset in offsets]) / np.diff(offsets)
    middles = (offsets[1:] + offsets[:-1]) / 2
    return float(np.average(densities, weights=np.exp(-((middles / WIDTH_EV) ** 2))))
