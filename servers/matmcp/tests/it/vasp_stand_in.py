"""Stands in for VASP on silicon, by replaying a real band structure run.

Arguments: that run's `vasprun.xml.gz`, and optionally a real log of a failure with the INCAR line
that cures it. Each k-point gets the energies of the nearest real one under cubic symmetry.
"""

import gzip
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

incar = Path("INCAR").read_text()
assert "LICENSED" in Path("POTCAR").read_text()
Path("OUTCAR").write_text(Path("POTCAR").read_text())
if len(sys.argv) > 2 and sys.argv[3].replace("=", " = ") not in incar:
    sys.exit(print(Path(sys.argv[2]).read_text()))
tags = dict(line.split(" = ") for line in incar.splitlines())
if tags["ICHARG"] == "11":
    assert Path("CHGCAR").is_file()
else:
    Path("CHGCAR").write_text("density")


def folded(points, cell):
    """Cartesian, in 2 pi / a, and in the irreducible wedge of the fcc zone."""
    side = (4 * abs(np.linalg.det(cell))) ** (1 / 3)
    cartesian = side * points @ np.linalg.inv(cell).T
    images = [np.sort(abs((cartesian + shift + 1) % 2 - 1), axis=1) for shift in (0, 1)]
    is_first = np.linalg.norm(images[0], axis=1) <= np.linalg.norm(images[1], axis=1)
    return np.where(is_first[:, None], *images)


def numbers(rows):
    return np.array([row.split() for row in rows], float)


def refill(parent, tag, rows):
    parent[:] = []
    for row in rows:
        ElementTree.SubElement(parent, tag).text = " ".join(f"{value:.8f}" for value in row)


with gzip.open(sys.argv[1]) as recorded:
    run = ElementTree.parse(recorded).getroot()
lines = Path("KPOINTS").read_text().splitlines()
if lines[2] == "Gamma":
    grid = np.array(lines[3].split(), int)
    points = np.array(list(np.ndindex(*grid))) / grid
else:
    points = numbers(lines[3:])[:, :3]
listed = run.find("kpoints/varray[@name='kpointlist']")
real_cell = numbers(row.text for row in run.find("structure/crystal/varray[@name='basis']"))
real = folded(numbers(row.text for row in listed), real_cell)
asked = folded(points, numbers(Path("POSCAR").read_text().splitlines()[2:5]))
nearest = np.linalg.norm(asked[:, None] - real[None], axis=2).argmin(axis=1)

step = run.find("calculation")
spins = step.find("eigenvalues/array/set")
states = [numbers(row.text for row in point) for point in spins[0]]
spins[:] = [ElementTree.Element("set")]
for index in nearest:
    bands = np.minimum(np.arange(int(tags["NBANDS"])), len(states[index]) - 1)
    refill(ElementTree.SubElement(spins[0], "set"), "r", states[index][bands])
refill(listed, "v", points)
refill(run.find("kpoints/varray[@name='weights']"), "v", [[1 / len(points)]] * len(points))
step.find("dos")[1:] = []
step[:] = [part for part in step if part.tag != "projected"]
for setting in run.iter("i"):
    if setting.get("name") in ("ICHARG", "ISPIN", "NELM", "NBANDS"):
        setting.text = tags[setting.get("name")]
ElementTree.ElementTree(run).write("vasprun.xml")
