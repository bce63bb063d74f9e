"""Runs a built device of two dimensions in Meep, and prints the power that leaves each port."""

import json
import sys
from pathlib import Path

import meep as mp

LIGHT_UM_PER_S = 2.99792458e14
PML_UM = 1.0
CELLS_PER_UM = 40

device = json.loads(Path(sys.argv[1]).read_text())
[source] = device["sources"]
frequency = source["source_time"]["freq0"] / LIGHT_UM_PER_S
parity = mp.ODD_Z if device["attrs"]["simgate_device"]["polarization"] == "tm" else mp.EVEN_Z


def vector(values):
    return mp.Vector3(values[0], values[1])


def prism(structure):
    corners = [vector(corner) for corner in structure["geometry"]["vertices"]]
    return mp.Prism(
        corners, mp.inf, material=mp.Medium(epsilon=structure["medium"]["permittivity"])
    )


mp.verbosity(0)
simulation = mp.Simulation(
    cell_size=vector(device["size"]) + mp.Vector3(2 * PML_UM, 2 * PML_UM),
    geometry_center=vector(device["center"]),
    resolution=CELLS_PER_UM,
    default_material=mp.Medium(epsilon=device["medium"]["permittivity"]),
    geometry=[prism(structure) for structure in device["structures"]],
    boundary_layers=[mp.PML(PML_UM)],
    sources=[
        mp.EigenModeSource(
            mp.GaussianSource(frequency, fwidth=0.4 * frequency),
            center=vector(source["center"]),
            size=vector(source["size"]),
            eig_parity=parity,
        )
    ],
)
monitors = {
    it["name"]: simulation.add_mode_monitor(
        frequency, 0, 1, mp.ModeRegion(center=vector(it["center"]), size=vector(it["size"]))
    )
    for it in device["monitors"]
}
simulation.run(until=device["run_time"] * LIGHT_UM_PER_S / 2)
forward = {
    name: abs(simulation.get_eigenmode_coefficients(it, [1], eig_parity=parity).alpha[0, 0, 0]) ** 2
    for name, it in monitors.items()
}
print(json.dumps({name: power / forward["in"] for name, power in forward.items()}))
