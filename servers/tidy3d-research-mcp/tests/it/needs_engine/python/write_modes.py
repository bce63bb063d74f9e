"""Writes real mode solves with the official client, as `<case>_<number of the grid>.hdf5`.

`indices.json` gets the closed-form indices of the cases that have one, mode by mode.
"""

import json
from typing import Any

import numpy as np
import tidy3d as td
from scipy.optimize import brentq
from scipy.special import jv, jvp, kv, kvp
from tidy3d.plugins.mode import ModeSolver

td.config.logging.level = "ERROR"
WAVELENGTH_UM = 1.55
FREQUENCY_HZ = td.C_0 / WAVELENGTH_UM
WAVENUMBER = 2 * np.pi / WAVELENGTH_UM
SILICA = 1.444
SILICON = 3.48
TE_SYMMETRY = (0, -1, 1)


def medium(index: float) -> Any:
    return td.Medium(permittivity=index**2)


def box(width: float, height: float, material: Any, z: float = 0) -> Any:
    geometry = td.Box(center=(0, 0, z), size=(td.inf, width, height))
    return td.Structure(geometry=geometry, medium=material)


def rod(radius: float, index: float) -> Any:
    geometry = td.Cylinder(axis=0, radius=radius, length=td.inf)
    return td.Structure(geometry=geometry, medium=medium(index))


def uniform(step_y: float, step_z: float) -> Any:
    steps = {"grid_x": 0.1, "grid_y": step_y, "grid_z": step_z}
    return td.GridSpec(**{axis: td.UniformGrid(dl=step) for axis, step in steps.items()})


def solve(
    case: str,
    structures: list[Any],
    cladding: float,
    size: tuple[float, float],
    grids: list[Any],
    *,
    symmetry: tuple[int, int, int] = (0, 0, 0),
    keeps_structures: bool = False,
    **options: Any,
) -> None:
    """A grid is a `GridSpec`, or the step of a uniform one."""
    for number, grid in enumerate(grids):
        scene = {
            "size": (1, *size),
            "medium": medium(cladding),
            "structures": structures,
            "symmetry": symmetry,
            "grid_spec": uniform(grid, grid) if isinstance(grid, float) else grid,
            "boundary_spec": td.BoundarySpec.all_sides(td.Periodic()),
        }
        task = {
            "plane": td.Box(size=(0, td.inf, td.inf)),
            "freqs": [FREQUENCY_HZ],
            "mode_spec": td.ModeSpec(),
            **options,
        }
        if keeps_structures:
            data = td.ModeSimulation(**scene, **task).run_local()
        else:
            data = ModeSolver(simulation=td.Simulation(run_time=1e-12, **scene), **task).solve()
        data.to_file(f"{case}_{number}.hdf5")


def slab_indices(core: float, cladding: float, thickness: float) -> list[float]:
    """TE0 and TM0, from tan(κd/2) = γ/κ with the ratio of permittivities for TM."""

    def mismatch(index: float, ratio: float) -> Any:
        inside, outside = np.sqrt(core**2 - index**2), np.sqrt(index**2 - cladding**2)
        return inside * WAVENUMBER * thickness / 2 - np.arctan(ratio * outside / inside)

    ends = (cladding + 1e-9, core - 1e-9)
    return [brentq(mismatch, *ends, args=(ratio,)) for ratio in (1, (core / cladding) ** 2)]


def fibre_index(core: float, cladding: float, radius: float) -> float:
    """HE11 of a single-mode step-index fibre, from the exact characteristic equation."""

    def mismatch(index: float) -> Any:
        u = WAVENUMBER * radius * np.sqrt(core**2 - index**2)
        w = WAVENUMBER * radius * np.sqrt(index**2 - cladding**2)
        inside, outside = jvp(1, u) / (u * jv(1, u)), kvp(1, w) / (w * kv(1, w))
        product = (inside + outside) * (core**2 * inside + cladding**2 * outside)
        return product - index**2 * (u**-2 + w**-2) ** 2

    margin = (core - cladding) / 100
    return float(brentq(mismatch, cladding + margin, core - margin))


strip = [box(0.5, 0.22, medium(SILICON))]
two_modes = td.ModeSpec(num_modes=2)
gold = td.medium_from_nk(0.55, 11.5, FREQUENCY_HZ)
gold_permittivity = gold.eps_model(FREQUENCY_HZ)

# On these nested grids the staircase makes the slab 0.22 µm thick every time.
slab = [box(td.inf, 0.2238, medium(SILICON))]
solve("slab", slab, SILICA, (0, 4), [0.02, 0.01, 0.005], mode_spec=two_modes)
wide = [box(td.inf, 0.3, medium(2))]
wide_grids = [uniform(0.1, step) for step in (0.043, 0.029, 0.019)]
solve("slab_between_walls", wide, 1, (0.3, 4), wide_grids, keeps_structures=True)
solve("fibre", [rod(4.1, 1.4504)], 1.4447, (36, 36), [0.9, 0.7, 0.45], symmetry=TE_SYMMETRY)
wire = [rod(0.2, SILICON)]
solve("wire", wire, SILICA, (2, 2), [0.035, 0.025, 0.017], symmetry=TE_SYMMETRY, colocate=False)
surface = [box(td.inf, 10, gold, z=-5)]
solve("plasmon", surface, 2, (0, 8), [0.02, 0.014, 0.01], mode_spec=td.ModeSpec(target_neff=2.05))
indices = {
    "slab": slab_indices(SILICON, SILICA, 0.2238),
    "slab_between_walls": slab_indices(2, 1, 0.3)[:1],
    "fibre": [fibre_index(1.4504, 1.4447, 4.1)],
    "wire": [fibre_index(SILICON, SILICA, 0.2)],
    "plasmon": [float(np.sqrt(4 * gold_permittivity / (4 + gold_permittivity)).real)],
}
with open("indices.json", "w", encoding="utf-8") as file:
    json.dump(indices, file)

width_only = [uniform(step, 0.055) for step in (0.02, 0.01, 0.005)]
solve("width_only", strip, SILICA, (2, 1.76), width_only, symmetry=TE_SYMMETRY)
core = td.MeshOverrideStructure(geometry=td.Box(size=(1, 0.7, 0.4)), dl=(None, 0.02, 0.02))
cladding_only = [
    td.GridSpec.auto(min_steps_per_wvl=steps, wavelength=WAVELENGTH_UM, override_structures=[core])
    for steps in (8, 12, 18)
]
solve("cladding_only", strip, SILICA, (2.4, 2), cladding_only, symmetry=TE_SYMMETRY)
steps = [0.04, 0.029, 0.02]
solve("unguided", strip, SILICA, (2, 1.6), steps, symmetry=TE_SYMMETRY, mode_spec=two_modes)
solve("cramped", strip, SILICA, (0.8, 0.6), steps, symmetry=TE_SYMMETRY)
thicker = [box(td.inf, 0.26, medium(SILICON))]
solve("thicker_slab", thicker, SILICA, (0, 4), [0.01], mode_spec=two_modes)
film = [*wide, box(td.inf, 0.004, medium(SILICON), z=0.2)]
solve("film", film, 1, (0, 4), [0.043, 0.029, 0.019], keeps_structures=True)
