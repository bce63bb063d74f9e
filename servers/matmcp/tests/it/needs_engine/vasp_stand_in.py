"""Stands in for VASP on silicon, by replaying the band structure run in a `vasprun.xml.gz`.

Each requested k-point gets the energies of the nearest recorded one under cubic symmetry. A hybrid
opens the gap by a fixed amount, and spin-orbit coupling gives each band twice.
"""

import copy
import gzip
import sys
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, fromstring

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FILLED_BANDS = 4
# What the hybrid adds to the filled and to the empty bands, in eV.
HYBRID_SHIFTS_EV = (-0.2, 0.4)


def child(parent: Element, path: str) -> Element:
    found = parent.find(path)
    assert found is not None, path
    return found


def numbers(rows: Iterable[str]) -> Array:
    return np.array([row.split() for row in rows], float)


def table(parent: Element) -> Array:
    return numbers(row.text or "" for row in parent)


def replace_rows(parent: Element, tag: str, rows: Array) -> None:
    parent[:] = []
    for row in rows:
        SubElement(parent, tag).text = " ".join(f"{value:.8f}" for value in row)


def in_irreducible_wedge(points: Array, cell: Array) -> Array:
    """Folds k-points of an fcc lattice. The result is Cartesian, in units of 2 pi / a."""
    side = (4 * abs(np.linalg.det(cell))) ** (1 / 3)
    cartesian = side * points @ np.linalg.inv(cell).T
    # The reciprocal lattice is bcc: the nearest lattice point is a cube's corner or its centre.
    from_corner = np.sort(abs((cartesian + 1) % 2 - 1), axis=1)
    from_centre = np.sort(abs(cartesian % 2 - 1), axis=1)
    corner_is_nearer = np.linalg.norm(from_corner, axis=1) <= np.linalg.norm(from_centre, axis=1)
    return np.where(corner_is_nearer[:, None], from_corner, from_centre)


def requested_points(file: str) -> Array:
    _, _, style, *rows = Path(file).read_text().splitlines()
    if style == "Gamma":
        grid = np.array(rows[0].split(), int)
        return np.array([index / grid for index in np.ndindex(*grid)])
    return numbers(rows)[:, :3]


def recorded_run(file: str) -> Element:
    """The run without its projections, which fill most of the file."""
    text = gzip.decompress(Path(file).read_bytes())
    for start, end in [(b"<projected>", b"</projected>"), (b"<total>", b"</partial>")]:
        text = text.partition(start)[0] + text.partition(end)[2]
    return fromstring(text)


tags = dict(line.split(" = ") for line in Path("INCAR").read_text().splitlines())
assert "LICENSED" in Path("POTCAR").read_text()
if tags["ICHARG"] != "2":
    assert Path("CHGCAR").is_file()
else:
    Path("CHGCAR").write_text("density")

run = recorded_run(sys.argv[1])
point_list = child(run, "kpoints/varray[@name='kpointlist']")
recorded_cell = table(child(run, "structure/crystal/varray[@name='basis']"))
recorded = in_irreducible_wedge(table(point_list), recorded_cell)
spins = child(run, "calculation/eigenvalues/array/set")
states = [table(point) for point in spins[0]]


def answer(file: str) -> None:
    """Gives the run the k-points of `file`, and their states."""
    points = requested_points(file)
    cell = numbers(Path("POSCAR").read_text().splitlines()[2:5])
    distances = np.linalg.norm(in_irreducible_wedge(points, cell)[:, None] - recorded, axis=2)
    orbitals = np.arange(int(tags["NBANDS"])) // (2 if "LSORBIT" in tags else 1)
    only_spin = Element("set")
    spins[:] = [only_spin]
    for index in distances.argmin(axis=1):
        # Bands beyond the recorded ones repeat the highest.
        rows = states[index][np.minimum(orbitals, len(states[index]) - 1)]
        if "LHFCALC" in tags:
            rows[:, 0] += np.where(orbitals < FILLED_BANDS, *HYBRID_SHIFTS_EV)
        replace_rows(SubElement(only_spin, "set"), "r", rows)
    replace_rows(point_list, "v", points)
    weights = np.full((len(points), 1), 1 / len(points))
    replace_rows(child(run, "kpoints/varray[@name='weights']"), "v", weights)


if Path("KPOINTS_OPT").is_file():
    answer("KPOINTS_OPT")
    parts = [copy.deepcopy(child(run, path)) for path in ("kpoints", "calculation/eigenvalues")]
    SubElement(child(run, "calculation"), "eigenvalues_kpoints_opt").extend(parts)
answer("KPOINTS")
for setting in run.iter("i"):
    name = setting.get("name")
    if name in ("ICHARG", "ISPIN", "NELM", "NBANDS", "LHFCALC", "LSORBIT") and name in tags:
        setting.text = tags[name]
ElementTree(run).write("vasprun.xml")
