"""The waveguides of the mode series, and how Tidy3D's local mode solver solves them.

`python waveguides.py CASE FOLDER` writes the result of each grid of a series. Lengths are in µm,
and light travels along x. The local solver has no subpixel averaging, so it staircases.
"""

import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tidy3d as td
from tidy3d.plugins.mode import ModeSolver

SILICON, NITRIDE, OXIDE = 3.476, 1.996, 1.444
# A mode whose main electric field lies along y is odd in y and even in z.
QUARTER, HALF, WHOLE = (0, -1, 1), (0, -1, 0), (0, 0, 0)


@dataclass(frozen=True)
class Bar:
    """A rectangle that is centred on y = 0. One of infinite width is a layer."""

    index: float
    bottom: float
    top: float
    width: float = np.inf


@dataclass(frozen=True)
class Rod:
    index: float
    radius: float


@dataclass(frozen=True)
class Series:
    # A later body covers an earlier one.
    bodies: tuple[Bar | Rod, ...]
    cladding_index: float
    # The width and height of the plane. A slab has no width.
    plane: tuple[float, float]
    # A level is the steps per wavelength of `auto`, the cells per µm of `uniform`, or the cells
    # between two interfaces of `graded`.
    grid: Literal["auto", "uniform", "graded"]
    levels: tuple[float, ...]
    symmetry: tuple[int, int, int] = WHOLE
    modes: int = 1
    wavelength: float = 1.55


SERIES = {
    "slab_silicon": Series(
        (Bar(SILICON, -0.125, 0.125),), OXIDE, (0, 6), "auto", (150, 300, 600, 1200, 2400), modes=2
    ),
    "slab_nitride_in_air": Series(
        (Bar(OXIDE, -9, 0), Bar(NITRIDE, 0, 0.33)),
        1.0,
        (0, 7),
        "uniform",
        (170, 290, 530, 910),
        modes=2,
        wavelength=0.85,
    ),
    "slab_polymer": Series(
        (Bar(1.53, -1.1, 1.1),), 1.51, (0, 24), "auto", (15, 25, 40), wavelength=1.31
    ),
    "slab_slot": Series(
        (Bar(SILICON, -0.19, 0.19), Bar(OXIDE, -0.03, 0.03)),
        OXIDE,
        (0, 6),
        "graded",
        (20, 30, 45, 68),
    ),
    "fibre_single_mode": Series(
        (Rod(1.4492, 4.1),), OXIDE, (56, 56), "uniform", (1.5, 2.2, 3.3, 5), QUARTER
    ),
    "fibre_in_air": Series(
        (Rod(OXIDE, 0.6),), 1.0, (6, 6), "uniform", (16, 24, 36, 54, 80), QUARTER
    ),
    "strip_doped_silica": Series(
        (Bar(1.466, -1.75, 1.75, 4.5),), OXIDE, (22, 20), "auto", (6, 9, 13), HALF
    ),
    "strip_nitride": Series(
        (Bar(NITRIDE, -0.35, 0.35, 1.4),), OXIDE, (4.4, 3.6), "auto", (30, 45, 68, 100), QUARTER
    ),
    "rib_silicon": Series(
        (Bar(SILICON, -0.11, -0.02), Bar(SILICON, -0.11, 0.11, 0.65)),
        OXIDE,
        (4, 2.6),
        "graded",
        (12, 18, 27, 40),
        HALF,
    ),
    "slot_silicon": Series(
        (Bar(SILICON, -0.15, 0.15, 0.56), Bar(OXIDE, -0.15, 0.15, 0.1)),
        OXIDE,
        (4, 3.6),
        "graded",
        (12, 18, 28, 42),
        QUARTER,
    ),
}


def structure(body: Bar | Rod) -> Any:
    geometry: Any
    if isinstance(body, Rod):
        geometry = td.Cylinder(axis=0, radius=body.radius, length=td.inf)
    else:
        geometry = td.Box(
            center=(0, 0, (body.bottom + body.top) / 2),
            size=(td.inf, body.width, body.top - body.bottom),
        )
    return td.Structure(geometry=geometry, medium=td.Medium(permittivity=body.index**2))


def graded_grid(interfaces: set[float], size: float, cells: int) -> Any:
    """Grid lines on every interface, with cells that shrink quadratically towards it."""
    inner = sorted(place for place in interfaces if abs(place) < size / 2)
    steps = np.linspace(0, 1, cells + 1)
    lines = [
        inner[0] - (size / 2 + inner[0]) * steps**2,
        inner[-1] + (size / 2 - inner[-1]) * steps**2,
        *(low + (high - low) * np.sin(steps * np.pi / 2) ** 2 for low, high in pairwise(inner)),
    ]
    return td.CustomGridBoundaries(coords=np.unique(np.concatenate(lines).round(12)))


def grid_spec(series: Series, level: float) -> Any:
    if series.grid == "auto":
        return td.GridSpec.auto(min_steps_per_wvl=level, wavelength=series.wavelength)
    if series.grid == "uniform":
        return td.GridSpec.uniform(1 / level)
    bars = [body for body in series.bodies if isinstance(body, Bar)]
    width, height = series.plane
    sides = {sign * bar.width / 2 for bar in bars for sign in (-1, 1)}
    faces = {face for bar in bars for face in (bar.bottom, bar.top)}
    one_cell = td.UniformGrid(dl=0.1)
    return td.GridSpec(
        grid_x=one_cell,
        grid_y=graded_grid(sides, width, round(level)) if width else one_cell,
        grid_z=graded_grid(faces, height, round(level)),
    )


def solve(series: Series, level: float) -> Any:
    simulation = td.Simulation(
        size=(0.1, *series.plane),
        run_time=1e-13,
        medium=td.Medium(permittivity=series.cladding_index**2),
        structures=[structure(body) for body in series.bodies],
        grid_spec=grid_spec(series, level),
        boundary_spec=td.BoundarySpec.all_sides(td.Periodic()),
        symmetry=series.symmetry,
    )
    highest_index = max(body.index for body in series.bodies)
    return ModeSolver(
        simulation=simulation,
        plane=td.Box(size=(0, td.inf, td.inf)),
        mode_spec=td.ModeSpec(
            num_modes=series.modes, target_neff=highest_index, precision="double"
        ),
        freqs=[td.C_0 / series.wavelength],
    ).solve()


def main(case: str, folder: Path) -> None:
    for number, level in enumerate(SERIES[case].levels, start=1):
        solve(SERIES[case], level).to_file(str(folder / f"grid_{number}.hdf5"))


if __name__ == "__main__":
    td.config.logging.level = "ERROR"
    main(sys.argv[1], Path(sys.argv[2]))
