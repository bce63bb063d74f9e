"""How HSE06 and the discontinuity of GLLB-SC move the band edges of a semilocal calculation.

Each function gives a pair for each of the first `count` k-points of `states`: the shift
of the highest occupied level there, and that of the lowest empty one, in eV. `occupied`
holds the occupied orbitals on a grid over the zone.
"""

from importlib import import_module
from typing import Any

# A level further than this from the edge at its k-point does not become that edge.
REORDERING_WINDOW_EV = 2.0


def energies_ev(calculator: Any) -> Any:
    """By k-point and band."""
    return calculator.dos(shift_fermi_level=False).eig_skn[0]


def hse06(occupied: Any, states: Any, count: int, filled: int, bands: int) -> list[list[float]]:
    """First-order shifts. Another of the lowest `bands` levels may take over an edge."""
    exchange = import_module("gpaw.new.pw.nschse").NonSelfConsistentHybridXCCalculator
    hybrid = exchange.from_dft_calculation(occupied.dft, "HSE06", log=None)
    shifts = []
    for point, levels in enumerate(energies_ev(states)[:count, :bands]):
        top, bottom = levels[filled - 1], levels[filled]
        first = int((levels < top - REORDERING_WINDOW_EV).sum())
        end = int((levels < bottom + REORDERING_WINDOW_EV).sum())
        _, corrected = hybrid.calculate(states.dft.ibzwfs, first, end, [point])
        valence, conduction = corrected[0, 0, : filled - first], corrected[0, 0, filled - first :]
        shifts.append([valence.max() - top, conduction.min() - bottom])
    return shifts


def gllbsc(occupied: Any, states: Any, count: int, filled: int, _bands: int) -> list[list[float]]:
    """The derivative discontinuity at the lowest empty level, which lifts all empty levels alike.

    The k-points must include both band edges.
    """
    levels = energies_ev(states)
    edges = levels[:, filled - 1].max(), levels[:, filled].min()
    potential = occupied.hamiltonian.xc.response.calculate_discontinuity_potential(*edges)
    # GPAW takes the first level above the Fermi level for the empty one, and smearing can put the
    # Fermi level outside a narrow gap.
    middle_hartree = sum(edges) / 2 / import_module("ase.units").Ha
    states.wfs.fermi_levels = import_module("numpy").array([middle_hartree])
    _, discontinuity = states.hamiltonian.xc.response.calculate_discontinuity(potential)
    return [[0.0, discontinuity] for _ in range(count)]
