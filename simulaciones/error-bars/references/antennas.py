"""Prints the references of an antenna or a circuit by finite elements: `python antennas.py CASE`.

NGSolve solves the case's `model.json` at two levels. The finer one gives the value, and the change
between them is its uncertainty. Lengths are in mm and frequencies in GHz.
"""

import csv
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ngsolve as ng
import numpy as np
from antenna_fields import VACUUM_OHM, Fields, Port, wavenumber
from antenna_mesh import Domain, Json, Level, build
from rows import print_row
from scipy.optimize import minimize_scalar

FOLDER = Path(__file__).parent.parent
# Half of a case is solved where it is its own mirror image. That holds in y for those not listed.
MIRROR_AXES = {
    "monopole_printed": 0,
    "slot_cut": 2,
    "loop_square": 2,
    "dipole_folded": 2,
    "dipole_reflector": 2,
    "pifa": None,
    "microstrip_stub": None,
}
# A field is read this far above a wall, so that the point lies in the mesh.
WALL_CLEARANCE_MM = 1e-7
LEVELS = (
    Level(order=3, layers=2, elements_per_wavelength=4.5, air_wavelengths=0.2),
    Level(order=3, layers=3, elements_per_wavelength=5.5, air_wavelengths=0.15),
)


def sample(field: Any, points: Any, domain: Domain, is_magnetic: bool = False) -> Any:
    """A field at any points. Behind a wall it is that of the image."""
    points, signs = points.copy(), np.ones_like(points)
    # An electric field's tangential part is even at a magnetic wall, and odd at a ground.
    for axis, parity in [(domain.mirror_axis, 1), (2 if domain.has_ground else None, -1)]:
        if axis is not None:
            mirror = np.where(np.arange(3) == axis, -parity, parity) * (-1 if is_magnetic else 1)
            signs[points[:, axis] < 0] *= mirror
            points[:, axis] = np.maximum(np.abs(points[:, axis]), WALL_CLEARANCE_MM)
    return field(domain.mesh(*points.T)) * signs


def mean_in_port(fields: Fields, domain: Domain, port: Port, axes: list[int]) -> Any:
    """Each basis field along the port, averaged over `axes` through the port's middle."""
    nodes, weights = np.polynomial.legendre.leggauss(24)
    points, shares = np.array([port.low + port.size / 2]), np.ones(1)
    for axis in axes:
        steps = np.outer(nodes / 2 * port.size[axis], np.eye(3)[axis])
        points = (points[:, None] + steps).reshape(-1, 3)
        shares = np.outer(shares, weights / 2).ravel()
    return np.array(
        [shares @ sample(fields.field(row), points, domain)[:, port.axis] for row in fields.basis]
    )


def scattering(fields: Fields, domain: Domain) -> Callable[[float], Any]:
    """The column of S for port 1, as a function of frequency.

    As in openEMS, a voltage is taken along the port's middle, and a current through its middle.
    """
    readings = []
    for port in fields.ports:
        across = [axis for axis in range(3) if axis != port.axis and port.size[axis] > 0]
        readings.append([mean_in_port(fields, domain, port, it) for it in ([port.axis], across)])

    def column(ghz: float) -> Any:
        weights = fields.weights(ghz)
        waves = []
        for port, (along, across) in zip(fields.ports, readings, strict=True):
            impressed = 1 if port is fields.ports[0] else 0
            displacement = 0 if port.is_sheet else 1j * wavenumber(ghz)
            density = port.conductivity * impressed - (port.conductivity + displacement) * (
                across @ weights
            )
            voltage = along @ weights * port.size[port.axis]
            drop = port.ohm * density * port.section / VACUUM_OHM
            waves.append(np.array([voltage + drop, voltage - drop]) / np.sqrt(port.ohm))
        incident, outgoing = np.transpose(waves)
        return outgoing / incident[0]

    return column


def sphere(rings: int) -> tuple[Any, Any]:
    """Directions and their solid angles."""
    cosines, weights = np.polynomial.legendre.leggauss(rings)
    cosine, phi = np.meshgrid(cosines, (np.arange(2 * rings) + 0.5) * np.pi / rings, indexing="ij")
    sine = np.sqrt(1 - cosine**2)
    directions = np.stack([sine * np.cos(phi), sine * np.sin(phi), cosine], axis=-1)
    return directions.reshape(-1, 3), np.repeat(weights, 2 * rings) * np.pi / rings


def directivity_dbi(fields: Fields, domain: Domain, ghz: float) -> float:
    """The peak directivity, from the equivalent currents on spheres in the air."""
    k, electric = wavenumber(ghz), fields.field(fields.weights(ghz) @ fields.basis)
    normals, angles = sphere(20)
    directions, solid_angles = sphere(60)
    pattern = np.zeros(directions.shape, complex)
    # The mean over several spheres evens out the error of the elements.
    for radius in np.linspace(domain.body_radius, domain.air_radius, 8)[2:-1]:
        points = domain.centre + radius * normals
        e = sample(electric, points, domain)
        h = 1j / k * sample(ng.curl(electric), points, domain, is_magnetic=True)
        phases = np.exp(1j * k * directions @ points.T) * angles * radius**2
        of_h, of_e = phases @ np.cross(normals, h), phases @ np.cross(e, normals)
        pattern += np.cross(directions, np.cross(directions, of_h) + of_e)
    intensity = (np.abs(pattern) ** 2).sum(axis=1)
    # Over a ground, the image's half of the power does not exist.
    power = intensity @ solid_angles / (2 if domain.has_ground else 1)
    return float(10 * np.log10(4 * np.pi * intensity.max() / power))


def lowest(magnitude: Callable[[float], float], low: float, high: float) -> float:
    step = (high - low) / 400
    nearest = min(np.arange(low, high, step), key=magnitude)
    bounds = (nearest - step, nearest + step)
    return float(minimize_scalar(magnitude, bounds=bounds, options={"xatol": 1e-9}).x)


def measure(case: str, quantities: list[str], level: Level) -> list[float]:
    model: Json = json.loads((FOLDER / "antennas" / f"{case}.json").read_text())
    domain = build(model, MIRROR_AXES.get(case, 1), level)
    fields = Fields(model, domain, level.order)
    column = scattering(fields, domain)
    low, high = model["frequency"]["fmin_ghz"], model["frequency"]["fmax_ghz"]
    formulas: dict[str, Callable[[], float]] = {
        "f_res_ghz": lambda: lowest(lambda ghz: abs(column(ghz)[0]), low, high),
        "f_notch_ghz": lambda: lowest(lambda ghz: abs(column(ghz)[1]), low, high),
        "transmission_at_centre": lambda: float(abs(column((low + high) / 2)[1])),
        "Dmax_dBi": lambda: directivity_dbi(fields, domain, model["nf2ff"]["freqs_ghz"][0]),
    }
    return [formulas[quantity]() for quantity in quantities]


def describe(level: Level) -> str:
    return f"{level.elements_per_wavelength} elements a wavelength and {level.layers} edge layers"


def main(case: str) -> None:
    with (FOLDER / "cases.csv").open(encoding="utf-8") as table:
        row = next(row for row in csv.DictReader(table) if row["case"] == case)
    quantities = row["quantities"].split(";")
    # NGSolve's C++ code writes remarks to the standard output, which is for the rows alone.
    rows = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    fine, finer = (measure(case, quantities, level) for level in LEVELS)
    sys.stdout = rows
    source = f"NGSolve with {describe(LEVELS[1])}; against {describe(LEVELS[0])}"
    for quantity, value, other in zip(quantities, finer, fine, strict=True):
        print_row(case, quantity, value, abs(value - other), source)


if __name__ == "__main__":
    main(sys.argv[1])
