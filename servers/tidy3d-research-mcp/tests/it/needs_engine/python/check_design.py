"""Prints the official client's answer to one question about `input.json`."""

import json
import sys
from pathlib import Path

import numpy as np
import tidy3d as td
from tidy3d.plugins.mode import ModeSolver


class Warnings(list):
    def handle(self, level, level_name, message):
        if level_name == "WARNING":
            self.append(message)


def simulations(files):
    verdicts = []
    for file in files:
        warnings = td.log.handlers["warnings"] = Warnings()
        simulation = td.Simulation.model_validate_json(Path(file).read_text())
        simulation.validate_pre_upload()
        verdicts.append({"num_cells": int(simulation.num_cells), "warnings": warnings})
    return verdicts


def media(materials):
    answers = []
    for material in materials:
        box = {"type": "Box", "size": [1, 1, 1]}
        medium = td.Structure.model_validate({"geometry": box, "medium": material["medium"]}).medium
        medium = getattr(medium, "xx", medium)
        n, k = medium.nk_model(td.C_0 / material["wavelength_um"])
        # The poles are what the solver runs.
        poles = medium.pole_residue.updated_copy(frequency_range=None)
        permittivity = poles.eps_model(np.geomspace(1e11, 1e17, 2001))
        answers.append(
            {
                "n": float(n),
                "k": float(k),
                "least_loss": float((permittivity.imag / abs(permittivity)).min().round(9)),
                "fastest_growth": max(complex(pole).real for pole, _ in poles.poles),
            }
        )
    return answers


def bend(radius):
    """The rise of a strip's index in a bend."""
    core = td.Box(size=(td.inf, 0.5, 0.22))
    simulation = td.Simulation(
        size=(0.1, 2, 1.54),
        run_time=1e-12,
        medium=td.Medium(permittivity=1.444**2),
        structures=[td.Structure(geometry=core, medium=td.Medium(permittivity=3.48**2))],
        grid_spec=td.GridSpec.uniform(dl=0.01),
        symmetry=(0, 0, 1),
    )

    def index(**bent):
        spec = td.ModeSpec(target_neff=2.45, **bent)
        plane = td.Box(size=(0, td.inf, td.inf))
        solver = ModeSolver(
            simulation=simulation, plane=plane, mode_spec=spec, freqs=[td.C_0 / 1.55]
        )
        return float(solver.solve().n_eff.values[0, 0])

    # The staircased core lies slightly off centre, which cancels between the two directions.
    left, right = (index(bend_radius=it, bend_axis=1) for it in (radius, -radius))
    return (left + right) / 2 - index()


td.log.handlers = {}
question = {"simulations": simulations, "media": media, "bend": bend}[sys.argv[1]]
print(json.dumps(question(json.loads(Path("input.json").read_text()))))
