"""Prints the seconds that Tidy3D's local solver needs for a silicon strip, and its first index."""

import json
import time

import tidy3d as td
from tidy3d.plugins.mode import ModeSolver

WAVELENGTH_UM = 1.55
STEPS_PER_WAVELENGTH = 60

started = time.perf_counter()
core = td.Structure(
    geometry=td.Box(size=(td.inf, 0.5, 0.22)), medium=td.Medium(permittivity=3.48**2)
)
simulation = td.Simulation(
    size=(2, 3, 2.5),
    medium=td.Medium(permittivity=1.444**2),
    structures=[core],
    grid_spec=td.GridSpec.auto(min_steps_per_wvl=STEPS_PER_WAVELENGTH, wavelength=WAVELENGTH_UM),
    run_time=1e-12,
)
solver = ModeSolver(
    simulation=simulation,
    plane=td.Box(size=(0, 2, 1.6)),
    mode_spec=td.ModeSpec(num_modes=2, target_neff=3.48),
    freqs=[td.C_0 / WAVELENGTH_UM],
)
index = float(solver.solve().n_eff.max())
print(json.dumps([time.perf_counter() - started, index]))
