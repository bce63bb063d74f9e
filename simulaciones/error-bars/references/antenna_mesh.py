"""The finite-element mesh of a `model.json`: its bodies in a ball of air and an absorbing shell.

It takes what the cases in `antennas/` use: plain numbers, perfect metal, and no wall but a ground
at z = 0. Lengths are in mm.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from netgen import occ
from ngsolve import Mesh

Json = dict[str, Any]

LIGHT_MM_GHZ = 299.792458
# The priorities that a body has if the model gives it none.
METAL_PRIORITY = 10
DIELECTRIC_PRIORITY = 0
# These lengths are in wavelengths at the centre of the band.
SHELL_WAVELENGTHS = 0.5
EDGE_ELEMENT_WAVELENGTHS = 0.05
# Each layer of elements towards a metal edge is this share of the one around it.
LAYER_RATIO = 0.18
# The elements are this many times smaller where the shell begins. The field decays quickly there,
# and ordinary elements reflect enough of it to move a broad resonance by 0.7 %.
SHELL_REFINEMENT = 1.8


@dataclass(frozen=True)
class Level:
    order: int
    # The layers of ever thinner elements around each metal edge, where the field is singular.
    layers: int
    elements_per_wavelength: float
    air_wavelengths: float


@dataclass(frozen=True)
class Domain:
    mesh: Any
    centre: Any
    # The radius of the least ball around the bodies, and the inner radius of the shell.
    body_radius: float
    air_radius: float
    has_ground: bool
    # The plane where this coordinate is 0 is a magnetic wall, and only the half above it is meshed.
    mirror_axis: int | None


def centre_wavelength(model: Json) -> float:
    band = model["frequency"]
    return float(2 * LIGHT_MM_GHZ / (band["fmin_ghz"] + band["fmax_ghz"]))


def polygon(points: list[Any]) -> Any:
    corners = [occ.Pnt(*point) for point in points]
    ends = corners[1:] + corners[:1]
    return occ.Face(occ.Wire([occ.Segment(a, b) for a, b in zip(corners, ends, strict=True)]))


def in_plane(normal: int, elevation: float, points: list[Any]) -> Any:
    """A polygon whose coordinates follow `normal` in cyclic order, as in openEMS."""
    return polygon([np.roll([elevation, *point], normal) for point in points])


def box(body: Json) -> Any:
    low, high = np.minimum(body["start"], body["stop"]), np.maximum(body["start"], body["stop"])
    if (high > low).all():
        return occ.Box(occ.Pnt(*low), occ.Pnt(*high))
    normal = int(np.argmin(high - low))
    (elevation, u0, v0), (_, u1, v1) = np.roll(low, -normal), np.roll(high, -normal)
    return in_plane(normal, elevation, [(u0, v0), (u1, v0), (u1, v1), (u0, v1)])


def shape_of(body: Json) -> Any:
    if body["kind"] == "polygon":
        return in_plane("xyz".index(body["normal"]), body["elevation"], body["points"])
    if body["kind"] == "cylinder":
        axis = np.subtract(body["stop"], body["start"])
        length = float(np.linalg.norm(axis))
        return occ.Cylinder(occ.Pnt(*body["start"]), occ.Dir(*axis), r=body["radius"], h=length)
    return box(body)


def is_metal(model: Json, body: Json) -> bool:
    return bool(model["materials"][body["material"]]["type"] == "metal")


def metal_shapes(model: Json, edge_element: float) -> list[Any]:
    """Each metal body, less the dielectrics that take priority over it."""
    dielectrics = [body for body in model["primitives"] if not is_metal(model, body)]
    shapes = []
    for body in model["primitives"]:
        if is_metal(model, body):
            shape, priority = shape_of(body), body.get("priority", METAL_PRIORITY)
            for other in dielectrics:
                if other.get("priority", DIELECTRIC_PRIORITY) > priority:
                    shape -= shape_of(other)
            shape.faces.name = "metal"
            shape.edges.hpref = 1
            shape.edges.maxh = edge_element
            shapes.append(shape)
    return shapes


def port_shape(port: Json, edge_element: float) -> Any:
    shape, name = box(port), f"port_{port['number']}"
    longest_side = np.abs(np.subtract(port["stop"], port["start"])).max()
    shape.edges.hpref = 1
    shape.faces.maxh = min(edge_element, longest_side / 2)
    if not shape.solids:
        shape.faces.name = name
        return shape
    direction = {"x": occ.X, "y": occ.Y, "z": occ.Z}[port["direction"]]
    shape.faces.Min(direction).name = shape.faces.Max(direction).name = "metal"
    return shape.mat(name)


def dielectric_solids(model: Json, element_in_air: float) -> list[Any]:
    solids = []
    for body in model["primitives"]:
        eps_r = model["materials"][body["material"]].get("eps_r", 1)
        if eps_r != 1:
            solid = shape_of(body).mat(body["material"])
            solid.maxh = element_in_air / np.sqrt(eps_r)
            solids.append(solid)
    return solids


def ball_around(model: Json, has_ground: bool) -> tuple[Any, float]:
    boxes = [shape_of(body).bounding_box for body in model["primitives"]]
    corners = np.array([[point.x, point.y, point.z] for pair in boxes for point in pair])
    low, high = corners.min(axis=0).round(3), corners.max(axis=0).round(3)
    if has_ground:
        low[2] = -high[2]
    return (low + high) / 2, float(np.linalg.norm(high - low) / 2)


def build(model: Json, mirror_axis: int | None, level: Level) -> Domain:
    wavelength = centre_wavelength(model)
    element = wavelength / level.elements_per_wavelength
    edge_element = EDGE_ELEMENT_WAVELENGTHS * wavelength
    has_ground = "PEC" in (model["boundaries"] or [])
    centre, body_radius = ball_around(model, has_ground)
    air_radius = body_radius + level.air_wavelengths * wavelength
    outer_radius = air_radius + SHELL_WAVELENGTHS * wavelength
    far = 2 * (outer_radius + float(np.abs(centre).max()))
    walls = [mirror_axis, 2 if has_ground else None]
    corner = [0 if axis in walls else -far for axis in range(3)]
    kept = occ.Box(occ.Pnt(*corner), occ.Pnt(far, far, far))
    if has_ground:
        kept.faces.Min(occ.Z).name = "metal"

    air = occ.Sphere(occ.Pnt(*centre), air_radius)
    air.faces.maxh = element / SHELL_REFINEMENT
    outside = occ.Sphere(occ.Pnt(*centre), outer_radius)
    outside.faces.name = "metal"
    shell = (outside - air).mat("shell")
    metal = metal_shapes(model, edge_element)
    ports = [port_shape(port, edge_element) for port in model["ports"]]
    solids = [port for port in ports if port.solids] + dielectric_solids(model, element)
    sheets = [shape for shape in metal + ports if not shape.solids]
    for solid in solids + [shape for shape in metal if shape.solids]:
        air -= solid
    parts = [shell, air.mat("air"), *solids, *sheets]
    geometry = occ.OCCGeometry(occ.Glue([part * kept for part in parts]))
    mesh = Mesh(geometry.GenerateMesh(maxh=element, grading=0.7, curvaturesafety=1.0))
    mesh.RefineHP(level.layers, factor=LAYER_RATIO)
    mesh.Curve(3)
    return Domain(mesh, centre, body_radius, air_radius, has_ground, mirror_axis)
