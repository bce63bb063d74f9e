"""ASE as the independent reader and writer of structure files.

`write FOLDER` saves one distorted supercell in each format. `describe FILE...` prints
for each file the numbers that no choice of cell or origin can change.
"""

import json
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path


def write(folder: Path) -> None:
    crystal = import_module("ase.spacegroup").crystal
    atoms = crystal(
        ["Zr", "O", "O"],
        [(0.275, 0.040, 0.208), (0.070, 0.332, 0.345), (0.450, 0.757, 0.479)],
        spacegroup=14,
        cellpar=[5.15, 5.21, 5.32, 90, 99.2, 90],
    ).repeat((2, 1, 1))
    atoms.rotate(25, (1, 2, 3), rotate_cell=True)
    atoms.write(folder / "zirconia.cif")
    atoms.write(folder / "zirconia.extxyz")
    atoms.write(folder / "POSCAR_cartesian", format="vasp")
    atoms.write(folder / "direct.vasp", direct=True, sort=True)


def describe(file: str) -> dict[str, float]:
    atoms = import_module("ase.io").read(file)
    neighbour_list = import_module("ase.neighborlist").neighbor_list
    sums: Counter[str] = Counter(atoms.symbols)
    totals = {"volume": atoms.get_volume(), **sums}
    for first, second, distance in zip(*neighbour_list("ijd", atoms, 4.0), strict=True):
        pair = f"{atoms.symbols[first]}-{atoms.symbols[second]}"
        totals[pair] = totals.get(pair, 0.0) + (4.0 - distance) ** 2
    return {name: total / len(atoms) for name, total in totals.items()}


if sys.argv[1] == "write":
    write(Path(sys.argv[2]))
else:
    json.dump([describe(file) for file in sys.argv[2:]], sys.stdout)
