"""The electric field of an antenna over its band, by finite elements, with exp(+jωt).

A port is a resistor spread evenly over its sheet or box, and port 1 also carries an even impressed
current. With k as the vacuum wavenumber in 1/mm, the field solves (K + jkG - k²M) e = jk s.
"""

from dataclasses import dataclass
from typing import Any

import ngsolve as ng
import numpy as np
from antenna_mesh import LIGHT_MM_GHZ, Domain, Json, centre_wavelength

VACUUM_OHM = 376.730313
# Inside the shell the radius gains this imaginary part for each unit of depth.
SHELL_STRETCH = 1.25
# The band is spanned by this many terms of the field's series about the centre frequency.
SERIES_TERMS = 14


def wavenumber(ghz: float) -> float:
    return 2 * np.pi * ghz / LIGHT_MM_GHZ


@dataclass(frozen=True)
class Port:
    name: str
    ohm: float
    axis: int
    low: Any
    size: Any

    @classmethod
    def of(cls, port: Json) -> "Port":
        low = np.minimum(port["start"], port["stop"])
        size = np.abs(np.subtract(port["stop"], port["start"]))
        axis = "xyz".index(port["direction"])
        return cls(f"port_{port['number']}", port["resistance"], axis, low, size)

    @property
    def is_sheet(self) -> bool:
        return bool((self.size == 0).any())

    @property
    def section(self) -> float:
        """The area of a box's cross-section, or the width of a sheet."""
        return float(np.prod(self.size[self.size > 0]) / self.size[self.axis])

    @property
    def conductivity(self) -> float:
        """The conductivity of the resistor, times the impedance of vacuum."""
        return float(VACUUM_OHM * self.size[self.axis] / (self.ohm * self.section))


def shell_permittivity(domain: Domain) -> tuple[Any, Any]:
    """The tensor that stands for the complex radius, and its inverse. Permeability is the same."""
    offset = ng.CF((ng.x, ng.y, ng.z)) - ng.CF(tuple(domain.centre))
    radius = ng.Norm(offset)
    radial = ng.OuterProduct(offset, offset) / radius**2
    across = ng.CF(1 - 1j * SHELL_STRETCH)
    along = (1 + (across - 1) * (1 - domain.air_radius / radius)) ** 2 / across
    tensor = along * radial + across * (ng.Id(3) - radial)
    return tensor.Compile(), (1 / along * radial + 1 / across * (ng.Id(3) - radial)).Compile()


def weak_form(model: Json, domain: Domain, space: Any) -> tuple[Any, Any, Any, Any]:
    """The integrals K, G and M, and s."""
    u, v = space.TnT()
    permittivities = {
        name: material["eps_r"] * (1 - 1j * material["tan_d"])
        for name, material in model["materials"].items()
        if material["type"] == "dielectric"
    }
    permittivity = domain.mesh.MaterialCF(permittivities, default=1)
    inside, shell = ng.dx(~domain.mesh.Materials("shell")), ng.dx("shell", bonus_intorder=2)
    tensor, inverse = shell_permittivity(domain)
    stiffness = ng.curl(u) * ng.curl(v) * inside + inverse * ng.curl(u) * ng.curl(v) * shell
    mass = permittivity * u * v * inside + tensor * u * v * shell
    resistors, sources = [], []
    for port in map(Port.of, model["ports"]):
        region = ng.ds(port.name) if port.is_sheet else ng.dx(port.name)
        trial, test = (u.Trace(), v.Trace()) if port.is_sheet else (u, v)
        # A sheet that lies in the plane of symmetry sends half of its current into each half.
        lies_in_wall = domain.mirror_axis is not None and port.size[domain.mirror_axis] == 0
        conductivity = port.conductivity / (2 if lies_in_wall else 1)
        resistors.append(conductivity * trial[port.axis] * test[port.axis] * region)
        sources.append(conductivity * test[port.axis] * region)
    return stiffness, sum(resistors[1:], resistors[0]), mass, sources[0]


class Fields:
    """The solution at any frequency of the band, from one factorisation at its centre."""

    def __init__(self, model: Json, domain: Domain, order: int) -> None:
        self.ports = [Port.of(port) for port in model["ports"]]
        self.space = ng.HCurl(domain.mesh, order=order, complex=True, dirichlet="metal")
        self.centre_k = k = 2 * np.pi / centre_wavelength(model)
        stiffness, loss, mass, source = weak_form(model, domain, self.space)
        forms = [stiffness + (-k * k) * mass + 1j * k * loss, loss, mass]
        matrices = [ng.BilinearForm(form, symmetric=True).Assemble().mat for form in forms]
        load = ng.LinearForm(source).Assemble().vec.FV().NumPy().copy()
        self.basis = self.series_basis(matrices, load)
        self.matrices = [
            self.basis.conj() @ np.array([self.times(matrix, row) for row in self.basis]).T
            for matrix in matrices
        ]
        self.source = self.basis.conj() @ load

    def times(self, matrix: Any, values: Any) -> Any:
        vector = ng.GridFunction(self.space).vec.CreateVector()
        vector.FV().NumPy()[:] = values
        return (matrix * vector).Evaluate().FV().NumPy().copy()

    def series_basis(self, matrices: list[Any], source: Any) -> Any:
        """Orthonormal rows that span the field's Taylor series in the relative change of k."""
        k, (system, loss, mass) = self.centre_k, matrices
        inverse = system.Inverse(self.space.FreeDofs(), inverse="sparsecholesky")
        # Each term follows from the two before it, so Arnoldi's method runs on pairs of terms.
        first = np.array([self.times(inverse, source), np.zeros_like(source)])
        pairs = [first / np.linalg.norm(first)]
        while len(pairs) < SERIES_TERMS:
            last, before = pairs[-1]
            load = k**2 * self.times(mass, 2 * last + before) - 1j * k * self.times(loss, last)
            pair = np.array([self.times(inverse, load), last])
            for earlier in pairs:
                pair -= np.vdot(earlier, pair) * earlier
            pairs.append(pair / np.linalg.norm(pair))
        return np.linalg.qr(np.array([term for term, _ in pairs]).T)[0].T

    def weights(self, ghz: float) -> Any:
        """The share of each row of the basis in the field, where the impressed field is 1."""
        k, (at_centre, loss, mass) = wavenumber(ghz), self.matrices
        change = 1j * (k - self.centre_k) * loss - (k**2 - self.centre_k**2) * mass
        return np.linalg.solve(at_centre + change, 1j * k * self.source)

    def field(self, values: Any) -> Any:
        field = ng.GridFunction(self.space)
        field.vec.FV().NumPy()[:] = values
        return field
