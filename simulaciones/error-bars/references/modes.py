"""Prints the references of one mode series: `python modes.py CASE`, in a Python that has Tidy3D."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import tidy3d as td
from rows import print_row
from scipy.optimize import brentq
from scipy.special import jv, jvp, kv, kvp
from waveguides import SERIES, Bar, Rod, Series, solve

# The cells between two interfaces. Each is 1.5 times the one before.
FINE_LEVELS = (48, 72, 108)


def roots(function: Callable[[float], float], low: float, high: float) -> list[float]:
    samples = [(x, function(x)) for x in np.linspace(low, high, 4001)[1:-1]]
    return [
        brentq(function, left, right, xtol=1e-13)
        for (left, at_left), (right, at_right) in pairwise(samples)
        if at_left * at_right < 0
    ]


def slab_indices(series: Series) -> list[float]:
    """The guided modes of both polarisations, by the transfer matrix of the layers."""
    bars = [body for body in series.bodies if isinstance(body, Bar)]
    half_height = series.plane[1] / 2
    faces = {face for bar in bars for face in (bar.bottom, bar.top) if abs(face) < half_height}
    bounds = [-half_height, *sorted(faces), half_height]

    def index_at(z: float) -> float:
        covering = [bar.index for bar in bars if bar.bottom < z < bar.top]
        return covering[-1] if covering else series.cladding_index

    layers = [(index_at((low + high) / 2), high - low) for low, high in pairwise(bounds)]
    (below, _), *films, (above, _) = layers
    wavenumber = 2 * np.pi / series.wavelength

    def mismatch(n_eff: float, power: int) -> float:
        """The field and its slope over `index ** power` are continuous: 0 for TE, 2 for TM."""
        field, slope = 1.0, np.sqrt(n_eff**2 - below**2) / below**power
        for index, thickness in films:
            transverse = np.sqrt(complex(index**2 - n_eff**2))
            phase, admittance = wavenumber * transverse * thickness, transverse / index**power
            field, slope = (
                field * np.cos(phase) + slope * np.sin(phase) / admittance,
                slope * np.cos(phase) - field * np.sin(phase) * admittance,
            )
        return float(np.real(slope + field * np.sqrt(n_eff**2 - above**2) / above**power))

    guided = (max(below, above), max(index for index, _ in films))
    indices = [n for power in (0, 2) for n in roots(partial(mismatch, power=power), *guided)]
    return sorted(indices, reverse=True)


def fibre_index(series: Series, core: Rod) -> float:
    """HE11, from the exact characteristic equation of a step-index fibre."""
    size = 2 * np.pi / series.wavelength * core.radius

    def mismatch(n_eff: float) -> float:
        u = size * np.sqrt(core.index**2 - n_eff**2)
        w = size * np.sqrt(n_eff**2 - series.cladding_index**2)
        inside, outside = jvp(1, u) / (u * jv(1, u)), kvp(1, w) / (w * kv(1, w))
        weighted = core.index**2 * inside + series.cladding_index**2 * outside
        return float((inside + outside) * weighted - (n_eff * (u**-2 + w**-2)) ** 2)

    return max(roots(mismatch, series.cladding_index, core.index))


def extrapolated_index(series: Series) -> tuple[float, float]:
    """The limit of graded grids, whose error is of second order, and its uncertainty."""
    graded = replace(series, grid="graded")
    indices = [float(solve(graded, level).n_eff.values.flat[0]) for level in FINE_LEVELS]
    earlier, limit = (fine + (fine - coarse) / (1.5**2 - 1) for coarse, fine in pairwise(indices))
    return limit, 2 * abs(limit - earlier)


def main(case: str) -> None:
    series = SERIES[case]
    core = series.bodies[0]
    if not series.plane[0]:
        results = [(index, 0.0) for index in slab_indices(series)[: series.modes]]
        source = "closed form: transfer matrix"
    elif isinstance(core, Rod):
        results, source = [(fibre_index(series, core), 0.0)], "closed form: HE11"
    else:
        results = [extrapolated_index(series)]
        source = f"Tidy3D's local solver, extrapolated from graded grids of {FINE_LEVELS} cells"
    for mode, (index, uncertainty) in enumerate(results):
        quantity = f"n_eff at wavelength {series.wavelength:g} µm, mode {mode}"
        print_row(case, quantity, index, uncertainty, source)


if __name__ == "__main__":
    td.config.logging.level = "ERROR"
    main(sys.argv[1])
