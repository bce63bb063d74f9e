"""Solves the guides of `cases.json` with femwell, and writes `references.csv`.

Each guide is solved on two meshes of second-order triangles. The finer gives the reference, and
their difference its error. A case that `references.csv` already holds is skipped.
"""

import csv
import json
import math
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from femwell.maxwell.waveguide import compute_modes
from femwell.mesh import mesh_from_OrderedDict
from skfem import Basis, ElementTriP0
from skfem.io.meshio import from_meshio

FOLDER = Path(__file__).parent
LIGHT_UM_PER_S = 2.99792458e14
VACUUM_PERMITTIVITY_F_PER_UM = 8.8541878e-18
FAR_UM = 1e3
# A core's cells are this share of the thinnest body, times each of the two factors.
CELL_SHARE = 0.2
FACTORS = (1.0, 0.5)

# A body is its outline and its permittivity. Earlier bodies cover later ones.
Body = tuple[shapely.Polygon, complex]


def bodies_of_guide(guide: dict[str, Any]) -> tuple[list[Body], complex]:
    """The bodies of a `guide` argument, and the permittivity around them."""
    core = complex(guide["core"] ** 2)
    thickness = guide.get("thickness_um", guide["width_um"])
    bottom, top = -thickness / 2, thickness / 2
    foot = bottom + guide.get("slab_um", 0)
    lean = math.tan(math.radians(guide.get("sidewall_angle_deg", 0))) * (top - foot) / 2
    widths = [guide["width_um"]]
    if "gap_um" in guide:
        widths.append(guide.get("second_width_um", widths[0]))
    left = -(sum(widths) + guide.get("gap_um", 0)) / 2
    bodies: list[Body] = []
    for width in widths:
        right = left + width
        corners = [
            (left - lean, foot),
            (right + lean, foot),
            (right - lean, top),
            (left + lean, top),
        ]
        bodies.append((shapely.Polygon(corners), core))
        left = right + guide.get("gap_um", 0)
    if foot > bottom:
        bodies.append((shapely.box(-FAR_UM, bottom, FAR_UM, foot), core))
    if "substrate" in guide:
        bodies.append((shapely.box(-FAR_UM, -FAR_UM, FAR_UM, bottom), guide["substrate"] ** 2))
    return bodies, complex(guide["cladding"] ** 2)


def permittivity(medium: dict[str, Any], wavelength_um: float) -> complex:
    frequency = LIGHT_UM_PER_S / wavelength_um
    if medium["type"] == "Drude":
        [(plasma, damping)] = medium["coeffs"]
        return complex(1 - plasma**2 / (frequency**2 + 1j * frequency * damping))
    loss = medium.get("conductivity", 0) / (2 * math.pi * frequency * VACUUM_PERMITTIVITY_F_PER_UM)
    return complex(medium["permittivity"], loss)


def bodies_of_simulation(
    simulation: dict[str, Any], wavelength_um: float
) -> tuple[list[Body], complex]:
    """The bodies of a simulation whose structures are polygons that are extruded along x."""
    bodies = [
        (shapely.Polygon(it["geometry"]["vertices"]), permittivity(it["medium"], wavelength_um))
        for it in reversed(simulation["structures"])
    ]
    return bodies, permittivity(simulation["medium"], wavelength_um)


def solve(case: dict[str, Any], factor: float) -> list[complex]:
    wavelength = case["wavelength_um"]
    if "guide" in case:
        bodies, cladding = bodies_of_guide(case["guide"])
    else:
        bodies, cladding = bodies_of_simulation(case["simulation"], wavelength)
    cores = [outline for outline, _ in bodies if outline.length < FAR_UM]
    left, bottom, right, top = shapely.union_all(cores).bounds
    margin = case["margin_um"]
    window = shapely.box(left - margin, bottom - margin, right + margin, top + margin)
    bodies.append((window, cladding))
    shapes = OrderedDict((f"body{n}", it & window) for n, (it, _) in enumerate(bodies))
    thinnest = min(min(it.bounds[2] - it.bounds[0], it.bounds[3] - it.bounds[1]) for it in cores)
    largest = factor * margin / 4
    resolutions = {}
    for name, (outline, _) in zip(shapes, bodies[:-1], strict=False):
        is_core = outline.length < FAR_UM
        size = case.get("cell_um", CELL_SHARE * thinnest) * (1 if is_core else 4)
        resolutions[name] = {
            "resolution": factor * size,
            "distance": margin / 2,
            "SizeMax": largest,
        }
    mesh = from_meshio(mesh_from_OrderedDict(shapes, resolutions, default_resolution_max=largest))
    # The field is singular at a corner, so the triangles there are divided several times.
    corners = np.concatenate([np.array(it.exterior.coords) for it in cores])
    for _ in range(4):
        distances = np.abs(mesh.p.T[:, None, :] - corners[None, :, :]).sum(axis=2).min(axis=1)
        mesh = mesh.refined(np.flatnonzero((distances[mesh.t] < 1e-9).any(axis=0)))
    basis = Basis(mesh, ElementTriP0())
    x, y = mesh.p[:, mesh.t].mean(axis=1)
    values = np.full(len(x), cladding)
    for outline, value in reversed(bodies):
        values[shapely.contains_xy(outline, x, y)] = value
    modes = compute_modes(
        basis,
        values if values.imag.any() else values.real,
        wavelength,
        num_modes=case["num_modes"],
        order=2,
        metallic_boundaries=True,
        n_guess=case.get("near"),
    )
    return sorted((complex(mode.n_eff) for mode in modes), key=lambda index: -index.real)


def main() -> None:
    table = FOLDER / "references.csv"
    if not table.exists():
        table.write_text("case,mode,n_eff,n_eff_error,k_eff,k_eff_error\n", encoding="utf-8")
    with table.open(encoding="utf-8") as file:
        done = {row["case"] for row in csv.DictReader(file)}
    for name, case in json.loads((FOLDER / "cases.json").read_text(encoding="utf-8")).items():
        if name in done:
            continue
        coarse, fine = (solve(case, factor) for factor in FACTORS)
        with table.open("a", encoding="utf-8") as file:
            for mode, (rough, index) in enumerate(zip(coarse, fine, strict=True)):
                error = index - rough
                file.write(f"{name},{mode},{index.real:.6f},{abs(error.real):.1e},")
                file.write(f"{abs(index.imag):.4e},{abs(error.imag):.1e}\n")


if __name__ == "__main__":
    main()
