"""Prints the reference of a cavity or a parallel-plate line: `python circuits.py CASE`.

The resonance is the minimum of |S11|, so each closed form includes the port. The dimensions are
those of the files in `antennas/`. Lengths are in mm and frequencies in GHz, with exp(+jωt).
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from rows import print_row
from scipy.optimize import minimize_scalar
from scipy.special import hankel2, jv

LIGHT_MM_GHZ = 299.792458
VACUUM_OHM = 376.730313
PORT_OHM = 50.0
# A cavity's port is taken to carry a uniform current. The reactance that this leaves uncertain is
# under 1 Ω, whose effect on the resonance is the reference's uncertainty.
PORT_REACTANCE_OHM = 1.0
LINE_SOURCE = "closed form: transmission lines"


@dataclass(frozen=True)
class Dielectric:
    eps_r: float
    tan_d: float = 0.0
    tan_d_ghz: float = 1.0

    def index(self, ghz: float) -> complex:
        return complex(np.sqrt(self.eps_r * (1 - 1j * self.tan_d * self.tan_d_ghz / ghz)))

    def wavenumber(self, ghz: float) -> complex:
        return 2 * np.pi * ghz / LIGHT_MM_GHZ * self.index(ghz)


AIR = Dielectric(1.0)


def cavity_impedance(green: complex, height: float, ghz: float) -> complex:
    """The impedance of a port from floor to lid, given the plane Green's function at it."""
    return 1j * AIR.wavenumber(ghz) * VACUUM_OHM * height * green


def rectangle_green(
    k: complex,
    size: tuple[float, float],
    source: tuple[float, float],
    width: float,
    place: tuple[float, float],
) -> complex:
    """The field at `place` of a ribbon along x, as a sum over the modes along x."""
    (a, b), (low, high) = size, sorted((source[1], place[1]))
    kx = np.arange(1, 4001) * np.pi / a
    gamma = np.sqrt(kx**2 - k**2)
    along_x = 2 / a * np.sin(kx * source[0]) * np.sin(kx * place[0])
    along_y = np.expm1(-2 * gamma * low) * np.expm1(-2 * gamma * (b - high))
    along_y *= -np.exp(-gamma * (high - low)) / (2 * gamma * np.expm1(-2 * gamma * b))
    return complex((along_x * np.sinc(kx * width / (2 * np.pi)) * along_y).sum())


def cavity_rectangular(ghz: float) -> complex:
    k, port = Dielectric(2.1, 0.01, 4.2).wavenumber(ghz), (19.0, 3.0)
    return cavity_impedance(rectangle_green(k, (41, 31), port, 2, port), 2.5, ghz)


def cavity_long(ghz: float) -> complex:
    k, port = Dielectric(4.4, 0.02, 4.0).wavenumber(ghz), (15.0, 4.0)
    return cavity_impedance(rectangle_green(k, (60, 22), port, 2, port), 3, ghz)


def cavity_ceramic(ghz: float) -> complex:
    k, port = Dielectric(10.2, 0.005, 3.4).wavenumber(ghz), (10.0, 1.5)
    return cavity_impedance(rectangle_green(k, (24, 17), port, 1, port), 1.27, ghz)


def cavity_triangular(ghz: float) -> complex:
    """Half of a square. The wall y = x is replaced by the port's negative image."""
    k, port, size = Dielectric(1.0, 0.01, 7.6).wavenumber(ghz), (30.0, 2.5), (44, 44)
    image = rectangle_green(k, size, (port[1], port[0]), 0, port)
    return cavity_impedance(rectangle_green(k, size, port, 2, port) - image, 2, ghz)


def cavity_round(ghz: float) -> complex:
    k, radius, offset, width = Dielectric(1.0, 0.01, 6.0).wavenumber(ghz), 19.0, 16.5, 2.0
    across = (np.arange(40) + 0.5) / 40 * width / 2
    orders = np.arange(-60, 61)[:, None]
    ribbon = jv(orders, k * np.hypot(offset, across)) * np.cos(orders * np.arctan2(across, offset))
    wall = jv(orders, k * offset) / jv(orders, k * radius) * hankel2(orders, k * radius)
    # The geometric mean of the distances from a ribbon's middle is its width over 2e.
    direct = hankel2(0, k * width / (2 * np.e))
    return cavity_impedance(complex(direct - (wall * ribbon).mean(axis=1).sum()) / 4j, 2, ghz)


def through_plates(load: complex, sections: list[tuple[Dielectric, float]], ghz: float) -> complex:
    """The impedance of `load` behind sections of a line 15 mm wide and 2 mm high, nearest first."""
    for dielectric, length in reversed(sections):
        line = VACUUM_OHM * 2 / 15 / dielectric.index(ghz)
        tangent = 1j * np.tan(dielectric.wavenumber(ghz) * length)
        load = line * (load + line * tangent) / (line + load * tangent)
    return load


def beside_shorted_stub(impedance: complex, ghz: float) -> complex:
    """Each port of a plate line has 15 mm of shorted line behind it."""
    return 1 / (1 / impedance + 1 / through_plates(0, [(AIR, 15)], ghz))


def plate_line_stub(ghz: float) -> complex:
    sections = [(AIR, 11.0), (Dielectric(9.8, 0.08, 5.0), 14.0)]
    return beside_shorted_stub(through_plates(0, sections, ghz), ghz)


def plate_line_filter(ghz: float) -> complex:
    mirror = (Dielectric(6.15), 5.0)
    sections = [(AIR, 9.0), mirror, (AIR, 31.0), mirror, (AIR, 9.0)]
    load = beside_shorted_stub(PORT_OHM, ghz)
    return beside_shorted_stub(through_plates(load, sections, ghz), ghz)


CIRCUITS: dict[str, tuple[Callable[[float], complex], float, float]] = {
    "cavity_rectangular": (cavity_rectangular, 3.6, 4.8),
    "cavity_long": (cavity_long, 3.75, 4.4),
    "cavity_ceramic": (cavity_ceramic, 3.0, 3.8),
    "cavity_triangular": (cavity_triangular, 6.8, 8.4),
    "cavity_round": (cavity_round, 5.2, 6.8),
    "plate_line_stub": (plate_line_stub, 4.0, 6.0),
    "plate_line_filter": (plate_line_filter, 4.0, 6.0),
}


def reflected_power(impedance: complex) -> float:
    return abs((impedance - PORT_OHM) / (impedance + PORT_OHM)) ** 2


def resonance(case: str, added_reactance: float) -> float:
    impedance, low, high = CIRCUITS[case]

    def reflection(ghz: float) -> float:
        return reflected_power(impedance(ghz) + 1j * added_reactance)

    step = (high - low) / 400
    nearest = min(np.arange(low, high, step), key=reflection)
    bounds = (nearest - step, nearest + step)
    return float(minimize_scalar(reflection, bounds=bounds, options={"xatol": 1e-9}).x)


def main(case: str) -> None:
    ghz = resonance(case, 0)
    if case.startswith("cavity"):
        uncertainty = abs(resonance(case, PORT_REACTANCE_OHM) - ghz)
        print_row(case, "f_res_ghz", ghz, uncertainty, "closed form: the cavity's Green's function")
    else:
        print_row(case, "f_res_ghz", ghz, 0, LINE_SOURCE)
    if case == "plate_line_filter":
        # The filter has no loss, so it transmits what it does not reflect.
        impedance, low, high = CIRCUITS[case]
        transmission = np.sqrt(1 - reflected_power(impedance((low + high) / 2)))
        print_row(case, "transmission_at_centre", transmission, 0, LINE_SOURCE)


if __name__ == "__main__":
    main(sys.argv[1])
